"""Writing to the vehicle's state folder, which several processes may share."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sspkeras_edge.errors import InputError, check_format
from sspkeras_edge.files import flush_to_disk, write_atomically

FORMAT_VERSION = 1


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Be the folder's only writer. Makes it if need be, and clears what killed writers left."""
    import fcntl  # POSIX only, and the shore package imports this one on Windows too

    make_folder(folder)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        for leftover in folder.glob(".*.partial*"):
            leftover.unlink(missing_ok=True)
        yield
        os.fsync(descriptor)  # for removals, and for a rename whose writer was killed before this
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Each new folder is synced, or a power cut could take it and the synced files inside."""
    if folder.is_file():
        raise InputError(f"{folder} is a file, and the state needs a folder")
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        flush_to_disk(folder.parent, os.O_RDONLY)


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
