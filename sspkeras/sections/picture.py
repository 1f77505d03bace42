"""A section as a picture: the speed to the seabed, the upper ocean, and the spread."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sspkeras.outputs.colours import SAND
from sspkeras.sections.section import Section

_UPPER_OCEAN = 1000.0  # m: fronts and eddies reach about this deep


def write_png(section: Section, path: Path) -> None:
    bottom = float(section.depth[-1])
    panels = [(section.sound_speed, bottom, "Sound speed (m/s)", "viridis")]
    if bottom > 1.5 * _UPPER_OCEAN:
        panels.append((section.sound_speed, _UPPER_OCEAN, "Sound speed (m/s)", "viridis"))
    panels.append((section.sound_speed_std, panels[-1][1], "Spread, 1 std (m/s)", "Purples"))
    figure = Figure(figsize=(10, 1.2 + 2.6 * len(panels)), layout="constrained")
    for axes, panel in zip(figure.subplots(len(panels), sharex=True), panels, strict=True):
        _draw(axes, section, *panel)
    axes.set_xlabel("Range (km)")
    figure.suptitle("\n".join(section.heading), fontsize=10, wrap=True)
    metadata = {"Software": None, "Title": section.heading[0]}
    figure.savefig(path, format="png", dpi=130, metadata=metadata)


def _draw(
    axes: Axes, section: Section, values: np.ndarray, bottom: float, label: str, colours: str
) -> None:
    shown = slice(int(section.depth.searchsorted(bottom)) + 1)
    depth, values = section.depth[shown], values[:, shown]
    in_water = values[depth <= section.seabed[:, None]]  # only this sets the colours
    levels = MaxNLocator(32, steps=[1, 2, 5]).tick_values(in_water.min(), in_water.max() + 0.1)
    filled = axes.contourf(
        section.range / 1000, depth, values.T, levels, cmap=colours, extend="both"
    )
    axes.figure.colorbar(filled, ax=axes, label=label, format="%g", pad=0.01)
    seabed = section.bathymetry
    axes.fill_between(seabed.range / 1000, seabed.depth, section.depth[-1], color=SAND, zorder=3)
    axes.set(ylim=(bottom, 0), ylabel="Depth (m)")
