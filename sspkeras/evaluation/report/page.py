"""report.html, one self-contained page drawn from the metrics alone, and the folder it goes to."""

import base64
import io
import json
from contextlib import ExitStack
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from sspkeras.evaluation.averages import Record
from sspkeras.evaluation.report import figures, maps
from sspkeras.evaluation.report.style import STYLE
from sspkeras.evaluation.verdict import outcome, place_name
from sspkeras_edge.errors import InputError
from sspkeras_edge.files import atomic_path, scratch_folder

METRICS, REPORT = "metrics.json", "report.html"
DOTS_PER_INCH = 130
_FIGURES = {
    "summary": figures.summary,
    "maps": maps.error_maps,
    "examples": figures.examples,
    "section": maps.section,
    "inputs": maps.sst_and_eofs,
    "training": figures.training,
}


def report_files(metrics: Record) -> dict[str, str]:
    return {METRICS: json.dumps(metrics, allow_nan=False) + "\n", REPORT: render(metrics)}


def render(metrics: Record) -> str:
    environment = Environment(
        loader=PackageLoader("sspkeras.evaluation.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["shown"] = lambda value, form=",": (
        "" if value is None else f"{value:{form}}"
    )
    with rc_context(STYLE):
        drawn = ((name, draw(metrics)) for name, draw in _FIGURES.items())
        images = {name: _png(figure, metrics) for name, figure in drawn if figure}
    helpers = {"outcome": outcome, "place_name": place_name}
    return environment.get_template("report.html.jinja").render(metrics, images=images, **helpers)


def _png(figure: Figure, metrics: Record) -> str:
    if metrics["data"]["simulated"]:  # a picture may be copied out of the page
        figure.supxlabel("SIMULATED ocean, not measurements", color="#b3261e", size=9)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=DOTS_PER_INCH, metadata={"Software": None})
    return base64.b64encode(file.getvalue()).decode()


class ReportFolder:
    """Checked before the work starts. A new one appears whole; in an old one, other files stay."""

    def __init__(self, path: str | Path, overwrite: bool) -> None:
        self.path = Path(path).resolve()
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
        with scratch_folder(self.path.parent, self.path.name) as folder:
            _write_together(folder, files)
            folder.rename(self.path)


def _write_together(folder: Path, files: dict[str, str]) -> None:
    with ExitStack() as replacements:
        for name, text in files.items():
            replacements.enter_context(atomic_path(folder / name)).write_text(text, "utf-8")
