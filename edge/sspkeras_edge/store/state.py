"""Writing to the vehicle's state folder, which several processes may share."""

import errno
import json
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sspkeras_edge.errors import check_format
from sspkeras_edge.files import flush_folder, write_atomically

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT_VERSION = 1
_LOCK_SECONDS = 60  # no write takes nearly so long


class StateError(OSError):
    """The state folder can't be written: no fault of whatever was to be stored in it."""


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Be the folder's only writer. Makes it if need be, and clears what killed writers left."""
    with writing_to(folder):
        make_folder(folder)
        with _lock_of(folder):
            for leftover in folder.glob(".*.partial*"):
                leftover.unlink(missing_ok=True)
            yield
            flush_folder(folder)  # for removals, and a rename whose writer was killed before this


def _lock_of(folder: Path) -> "BaseFileLock":
    """A lock that ends with its process. Any user may take it, so root's use shuts no one out."""
    from filelock import FileLock  # only here: an estimate writes nothing, and it costs 5 MB

    # Named for its kind: one kind leaves its file behind, which another would take for a holder's.
    path = folder.with_name(f".{folder.name}.{FileLock.__name__}")
    return FileLock(path, timeout=_LOCK_SECONDS, mode=0o666)


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Blame a failure on the folder, not on a lock or scratch file that the user never named."""
    try:
        yield
    except StateError:
        raise
    except OSError as error:
        cause = f"cannot be written: {error.strerror or error}"
        raise StateError(error.errno, cause, str(folder)) from None


def make_folder(folder: Path) -> None:
    """Each new folder is synced, or a power cut could take it and the synced files inside."""
    if folder.is_file():
        raise StateError(errno.ENOTDIR, "is a file, and the state needs a folder", str(folder))
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        flush_folder(folder.parent)


def file_version(path: Path) -> tuple[int, ...] | None:
    """Changes when the file does. None for what has gone or is no plain file, such as a pipe."""
    try:
        status = path.stat()
    except OSError:
        return None
    # On Windows, ctime is when the name was first used.
    version = status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino
    return version if stat.S_ISREG(status.st_mode) else None


def write_note(path: Path, **facts: object) -> None:
    with exclusive(path.parent):
        write_atomically(path, json.dumps({"format_version": FORMAT_VERSION, **facts}).encode())


def read_note(path: Path) -> dict[str, Any]:
    """What `write_note` saved; nothing, if the file is absent or damaged."""
    try:
        note = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    if not isinstance(note, dict) or "format_version" not in note:
        return {}
    check_format(note["format_version"], FORMAT_VERSION, f"{path}: note")
    return note
