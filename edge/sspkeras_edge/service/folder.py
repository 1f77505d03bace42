"""A folder into which other programs drop packets and cast files."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from sspkeras_edge import reading
from sspkeras_edge.errors import InputError
from sspkeras_edge.link.packet import PACKET_ENDINGS, read_message
from sspkeras_edge.store.state import file_version

log = logging.getLogger(__name__)

REREAD_SECONDS = 10.0


class WatchedFolder:
    """Removes each packet once it is stored. Anything else stays, and is tried again if it changes:
    it may be half written, or meant for another program."""

    def __init__(self, folder: Path, receive: Callable[[bytes], object]) -> None:
        self._folder, self._receive = folder, receive
        self._tried: dict[Path, object] = {}

    def scan(self, *, retry: bool = False) -> None:
        """With `retry`, what was refused is tried again: the fault may have been the clock's.

        Raises OSError if the folder has gone or the store can't be written.
        """
        paths = {p for p in self._folder.iterdir() if p.suffix.lower() in PACKET_ENDINGS}
        self._tried = {path: version for path, version in self._tried.items() if path in paths}
        for path in sorted(paths):
            version = file_version(path)
            seen = self._tried.get(path) == version
            if path.name.startswith(".") or not version or (seen and not retry):
                continue
            try:
                self._receive(_read(path))
            except InputError as error:
                if not seen:
                    log.warning("%s: %s", path, error)
                self._tried[path] = version
                continue
            self._tried[path] = version
            if file_version(path) == version:  # the name may already hold the next message
                path.unlink(missing_ok=True)


class _Reading(NamedTuple):
    version: object
    moment: float
    fault: str | None  # "" if it was taken, and None if it has not been tried


class CastFolder:
    """Reads each cast file once it holds still, and again when it changes. It removes none.

    `take` gets the path, and whether the file is as it was before the service started. `ours` are
    the service's own outputs, some of which bear no mark.
    """

    def __init__(
        self, folder: Path, take: Callable[[Path, bool], None], ours: Iterable[Path]
    ) -> None:
        self._folder, self._take = folder, take
        self._ours = {path.resolve() for path in ours}
        self._at_start = self._seen = self._versions()
        self._read: dict[Path, _Reading] = {}

    def scan(self) -> bool:
        """Whether any was taken. Raises OSError if the folder has gone."""
        before, self._seen = self._seen, self._versions()
        untried = _Reading(None, monotonic(), None)
        self._read = {path: self._read.get(path, untried) for path in self._seen}
        taken = False
        for path, version in self._seen.items():
            last = self._read[path]
            # A log that grows never holds still, and a long one is costly to read.
            settled = last.fault != "" and version == before.get(path)
            if version == last.version or not (
                settled or monotonic() > last.moment + REREAD_SECONDS
            ):
                continue
            started, fault = monotonic(), ""
            try:
                if path.resolve() not in self._ours:
                    self._take(path, version == self._at_start.get(path))
                    taken = True
            except (InputError, OSError) as error:
                if (fault := str(error)) != last.fault:
                    log.warning("%s", fault)
            self._read[path] = _Reading(version, started + 20 * (monotonic() - started), fault)
        return taken

    def _versions(self) -> dict[Path, object]:
        paths = (p for p in self._folder.iterdir() if reading.may_hold_casts(p))
        versions = {path: file_version(path) for path in sorted(paths) if path.name[0] != "."}
        return {path: version for path, version in versions.items() if version}


def _read(path: Path) -> bytes:
    try:
        return read_message(path)
    except OSError as error:
        raise InputError(error.strerror) from None
