"""The folder where a long job keeps its large arrays, and the pieces that it has finished."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from rich.console import Console
from rich.progress import track

from sspkeras_edge.files import atomic_path

Piece = TypeVar("Piece")


@dataclass(frozen=True)
class Workspace:
    """`scheduler` is the address of a Dask cluster, whose workers need not see `folder`."""

    folder: Path
    scheduler: str | None = None
    console: Console = field(default_factory=lambda: Console(quiet=True))

    def path(self, name: str, *made_from: Any) -> Path:
        """Where a piece is kept. One of that name that was made from anything else is deleted."""
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"{fingerprint(*made_from)[:24]}-{name}"
        for other in self.folder.glob("?" * 24 + f"-{name}"):
            if other != path:
                other.unlink()
        return path

    def mapped(self, name: str, array: np.ndarray) -> np.ndarray:
        """A read-only copy on disk, of which the system keeps in memory what it has room for."""
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"{name}.npy"
        with atomic_path(path) as scratch:
            np.save(scratch, array, allow_pickle=False)
        return np.asarray(np.load(path, mmap_mode="r"))

    def stage(self, title: str, pieces: Iterable[Piece], done: int, total: int) -> Iterator[Piece]:
        """The pieces that are left to do, with a line for the user and a progress bar."""
        self.console.print(title + f": resuming with {done} of {total} parts done" * bool(done))
        hidden = not self.console.is_terminal
        yield from track(
            pieces, title, total, done, console=self.console, transient=True, disable=hidden
        )


def fingerprint(*things: Any) -> str:
    """Of arrays by their values, files by their size and date, and the rest by their `repr`."""
    digest = hashlib.sha256(version("sspkeras").encode())
    for thing in things:
        if isinstance(thing, np.ndarray):
            digest.update(thing.ravel().view(np.uint8).data)
        elif isinstance(thing, Path):
            facts = thing.stat()
            digest.update(repr((thing.absolute(), facts.st_size, facts.st_mtime_ns)).encode())
        else:
            digest.update(repr(thing).encode())
    return digest.hexdigest()
