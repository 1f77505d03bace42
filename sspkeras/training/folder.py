"""A run's folder, which appears whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sspkeras_edge.errors import InputError

_MADE_BY_TRAINING = (
    "config.yaml", "metrics.json", "model.keras", "model.tflite", "report.html", "saved_model",
)  # fmt: skip
_WORTH_KEEPING = 100_000_000  # bytes of work; less is soon done again


class RunFolder:
    """Work goes on in `NAME.partial` beside the run, where a later attempt takes it up."""

    def __init__(self, path: str | Path, overwrite: bool) -> None:
        self.path = Path(path).resolve()
        self.work = self.path.with_name(f"{self.path.name}.partial")
        self.result = self.work / "result"
        self.overwrite, self.given = overwrite, path
        self.check()

    def check(self) -> None:
        if not self.path.exists() or (self.path.is_dir() and not any(self.path.iterdir())):
            return
        if not (self.path / "metrics.json").is_file():
            raise InputError(f"{self.given} exists and is not a run; choose another --out")
        if not self.overwrite:
            raise InputError(f"{self.given} holds a finished run; add --overwrite to replace it")

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A first attempt that is refused early on leaves nothing behind."""
        first = not self.work.exists()
        try:
            yield
        except InputError:
            if first and sum(path.stat().st_size for path in self.work.rglob("*")) < _WORTH_KEEPING:
                shutil.rmtree(self.work, ignore_errors=True)
            raise

    def start(self) -> None:
        shutil.rmtree(self.result, ignore_errors=True)
        self.result.mkdir(parents=True)

    def finish(self) -> None:
        self.check()
        replaced = self.path.with_name(f"{self.path.name}.replaced")
        if self.path.exists():
            self.path.rename(replaced)
        self.result.rename(self.path)
        if replaced.exists():
            for entry in replaced.iterdir():
                if entry.name not in _MADE_BY_TRAINING:  # the user's own files stay
                    entry.rename(self.path / entry.name)
            shutil.rmtree(replaced)
        # Windows and NFS keep a file while it is mapped, which is no reason to fail a whole run.
        shutil.rmtree(self.work, ignore_errors=True)
