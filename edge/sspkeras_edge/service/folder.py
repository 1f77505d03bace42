"""A folder into which another program, the owner of the modem, drops messages."""

import logging
from collections.abc import Callable
from pathlib import Path

from sspkeras_edge.errors import InputError
from sspkeras_edge.link.packet import read_message
from sspkeras_edge.store.state import file_version

log = logging.getLogger(__name__)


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
        paths = {p for p in self._folder.iterdir() if p.suffix.lower() in (".sbd", ".hex")}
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


def _read(path: Path) -> bytes:
    try:
        return read_message(path)
    except OSError as error:
        raise InputError(error.strerror) from None
