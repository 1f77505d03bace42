"""Draw docs/trust.png: where the built-in model has seen profiles.

python scripts/trust_map.py
"""

from pathlib import Path

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sspkeras.history.atlas import FINE, SHELF, UNAVAILABLE, built_in_atlas
from sspkeras.models.decoder import Guard
from sspkeras.models.graph import stages
from sspkeras.models.storage import load_keras

KINDS = {
    "Profiles nearby: the whole correction": "#1b6ca8",
    "Few profiles: part of it": "#8ec3e6",
    "None: half of it, status climatology": "#f3e9d2",
    "Shelf: status climatology": "#e0a458",
    "Unavailable": "#8a8a8a",
}


def main() -> None:
    trust = stages(load_keras())[0].tables["mean"].channel("trust").repeat(FINE, 0).repeat(FINE, 1)
    coast = built_in_atlas().coast
    kind = np.select(
        [coast == UNAVAILABLE, coast >= SHELF, trust < 0.03, trust < Guard.full_trust], [4, 3, 2, 1]
    )
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    axes, colours = figure.subplots(), ListedColormap(list(KINDS.values()))
    extent = (-180, 180, -90, 90)
    axes.imshow(kind, cmap=colours, origin="lower", extent=extent, interpolation="nearest")
    axes.set(xlabel="Degrees east", ylabel="Degrees north", ylim=(-80, 85))
    patches = [Patch(color=colour, label=label) for label, colour in KINDS.items()]
    figure.legend(handles=patches, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs" / "trust.png", dpi=110)


if __name__ == "__main__":
    main()
