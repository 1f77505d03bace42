"""Writing files so that a reader, or a power cut, sees the old one or the whole new one."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sspkeras_edge.errors import InputError

_WINDOWS_RETRIES = 40


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Give a scratch path with the same ending, which replaces `path` if the block succeeds."""
    path = Path(path)
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield scratch
        _flush(scratch, os.O_RDWR)
        replace_file(scratch, path)
        flush_folder(path.parent)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: str | Path, content: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def replace_file(source: Path, target: Path) -> None:
    """Windows refuses while a reader or a virus scanner has either file open, so there we wait."""
    for _ in range(_WINDOWS_RETRIES if sys.platform == "win32" else 0):
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(0.05)
    source.replace(target)


def flush_folder(folder: Path) -> None:
    """Make its renames and removals outlast a power cut. Windows can't open a folder to do so."""
    if sys.platform != "win32":
        _flush(folder, os.O_RDONLY)


def _flush(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
