"""Writing files so that a reader, or a power cut, sees the old one or the whole new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sspkeras_edge.errors import InputError


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Give a scratch path with the same ending, which replaces `path` if the block succeeds."""
    path = Path(path)
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield scratch
        flush_to_disk(scratch, os.O_RDWR)
        scratch.replace(path)
        if os.name == "posix":
            flush_to_disk(path.parent, os.O_RDONLY)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: str | Path, content: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def flush_to_disk(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
