"""report.html: one self-contained page, drawn from the metrics alone."""

import base64
import io
import json

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from sspkeras.evaluation.report import figures, maps
from sspkeras.evaluation.report.folder import METRICS, REPORT
from sspkeras.evaluation.report.style import STYLE
from sspkeras.evaluation.tables import Record
from sspkeras.evaluation.verdict import outcome, place_name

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
