"""The folder that an evaluation is written to."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from sspkeras_edge.errors import InputError
from sspkeras_edge.files import atomic_path

METRICS, REPORT = "metrics.json", "report.html"


class ReportFolder:
    """Checked before the work starts. A new one appears whole; in an old one, other files stay."""

    def __init__(self, path: str | Path, overwrite: bool) -> None:
        self.path = Path(path)
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{path} is a file; --out names a folder")
        if (self.path / "model.keras").exists():
            raise InputError(f"{path} is a run, with a report of its own; choose another --out")
        if not overwrite and any((self.path / name).exists() for name in (METRICS, REPORT)):
            raise InputError(f"{path} already holds a report; add --overwrite to replace it")

    def write(self, files: dict[str, str]) -> None:
        if self.path.is_dir():
            _write_together(self.path, files)
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(".partial", ".", self.path.parent) as scratch:
            folder = Path(scratch, "report")  # with the usual permissions, unlike its parent
            folder.mkdir()
            _write_together(folder, files)
            folder.rename(self.path)


def _write_together(folder: Path, files: dict[str, str]) -> None:
    with ExitStack() as replacements:
        for name, text in files.items():
            replacements.enter_context(atomic_path(folder / name)).write_text(text, "utf-8")
