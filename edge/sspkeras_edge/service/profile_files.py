"""The profile files that the service keeps current."""

import json
from typing import Any

from sspkeras_edge.errors import InputError
from sspkeras_edge.files import write_atomically
from sspkeras_edge.profile import Profile, Status
from sspkeras_edge.service.settings import Settings
from sspkeras_edge.store.state import file_version
from sspkeras_edge.writers import check_output, json_preamble, write_profile


class ProfileFiles:
    """A file that someone else has changed since it was written is treated as theirs."""

    def __init__(self, settings: Settings) -> None:
        self._overwrite = settings.overwrite
        self._ours = {}
        for path in settings.out or (settings.state / "profile.json",):
            own = not settings.out  # whatever a power cut made of it
            check_output(path, settings.overwrite or own, bottom_depth=settings.bottom_depth)
            self._ours[path] = file_version(path) if own else None

    def write(self, profile: Profile, labels: dict[str, Any]) -> None:
        """One file's fault doesn't hold up the others."""
        faults = []
        for path, version in self._ours.items():
            try:
                overwrite = self._overwrite or file_version(path) == version
                write_profile(profile, path, overwrite=overwrite, **labels)
                self._ours[path] = file_version(path)
            except (InputError, OSError) as error:
                faults.append(error)
        if faults:
            raise faults[0]

    def withdraw(self, cause: str, labels: dict[str, Any]) -> None:
        """With no estimate, no file may go on offering one. Only JSON has a way to say so."""
        notice = json_preamble(labels["model"], labels["simulated"])
        content = json.dumps(notice | {"status": str(Status.UNAVAILABLE), "error": cause}) + "\n"
        for path, version in self._ours.items():
            if (found := file_version(path)) is None:
                continue
            try:
                ending = check_output(path, overwrite=found == version)
            except InputError:
                continue
            if ending != ".json":
                path.unlink()
            elif path.read_bytes() != content.encode():
                write_atomically(path, content.encode())
                self._ours[path] = file_version(path)
