"""Draw docs/trust.png: where the built-in model was checked.

python scripts/trust_map.py
"""

from pathlib import Path

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sspkeras_edge import Estimator
from sspkeras_edge.profile import Reason, Status

KINDS = {
    "Checked, and better than the atlas": "#1b6ca8",
    "Untested": "#f3e9d2",
    "Untested shelf": "#e0a458",
    "Enclosed": "#c4452d",
    "Unavailable": "#8a8a8a",
}


def main() -> None:
    latitude, longitude = np.mgrid[-79.6:85:0.5, -179.6:180:0.5]
    found = Estimator().estimate_many(latitude.ravel(), longitude.ravel(), "2026-01-01", step=2000)
    enclosed, untested, shelf = (
        found.reasons & reason > 0 for reason in (Reason.ENCLOSED, Reason.UNTESTED, Reason.SHELF)
    )
    kinds = [found.status == Status.UNAVAILABLE, enclosed, untested & shelf, untested]
    kind = np.select(kinds, [4, 3, 2, 1]).reshape(latitude.shape)
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    axes, colours = figure.subplots(), ListedColormap(list(KINDS.values()))
    extent = (-180, 180, -80, 85)
    axes.imshow(kind, cmap=colours, origin="lower", extent=extent, interpolation="nearest")
    axes.set(xlabel="Degrees east", ylabel="Degrees north")
    patches = [Patch(color=colour, label=label) for label, colour in KINDS.items()]
    figure.legend(handles=patches, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs" / "trust.png", dpi=110)


if __name__ == "__main__":
    main()
