"""Writing files so that a reader, or a power cut, sees the old one or the whole new one."""

import os
import platform
import re
import shutil
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from sspkeras_edge.errors import InputError

_WINDOWS_RETRIES = 40
_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"
_SCRATCH = re.compile(r"\..+\.(?P<pid>\d{1,9})(@(?P<machine>[0-9a-f]{8}))?\.partial(\.\w+)?")
_ABANDONED_SECONDS = 86400


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Give a scratch path with the same ending, which replaces `path` if the block succeeds.

    The file keeps its permissions. A symbolic link stays, and its target is replaced.
    """
    target = file_behind(path)
    scratch = _scratch(target.parent, target.stem, Path(path).suffix)
    try:
        yield scratch
        _flush(scratch, os.O_RDWR)
        with suppress(OSError):  # there is no old file, or its disk has no permissions
            scratch.chmod(target.stat().st_mode)
        replace_file(scratch, target)
        flush_folder(target.parent)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def scratch_folder(parent: Path, name: str) -> Iterator[Path]:
    """A hidden folder, to fill and then rename. If it is not renamed, it is removed."""
    folder = _scratch(parent, name, "")
    _remove(folder)
    folder.mkdir()
    try:
        yield folder
    finally:
        _remove(folder)


def file_behind(path: str | Path) -> Path:
    """The file that writing to `path` would replace or make, past any symbolic links."""
    target = Path(os.path.realpath(path)) if Path(path).is_symlink() else Path(path)
    if not target.parent.is_dir():
        raise InputError(f"{path}: the folder {target.parent} does not exist")
    if target.is_dir():
        raise InputError(f"{path} is a folder; name a file in it")
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is a device or a pipe; name an ordinary file")
    return target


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


def _scratch(folder: Path, stem: str, ending: str) -> Path:
    """Its name tells which process on which machine is writing it."""
    _remove_leftovers(folder.absolute())
    return folder / f".{stem}.{os.getpid()}@{_MACHINE}.partial{ending}"


@lru_cache(maxsize=64)  # once a folder, or writing many files would take quadratic time
def _remove_leftovers(folder: Path) -> None:
    """What killed writers left. Another machine's may still be in use, until it has lain a day."""
    for path in folder.glob(".*.partial*"):
        if writer := _SCRATCH.fullmatch(path.name):
            with suppress(OSError):
                old = time.time() - path.lstat().st_mtime > _ABANDONED_SECONDS
                if old or (writer["machine"] in (_MACHINE, None) and _ended(int(writer["pid"]))):
                    _remove(path)


def _ended(process: int) -> bool:
    if sys.platform == "win32":  # where asking with a signal would end it
        return False
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return False


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
