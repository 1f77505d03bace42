"""What the report's figures have in common."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

WIDTH = 11.5  # inches
COLOURS = {
    "network": "#14568c",
    "network_without_sea_level": "#5b93c4",
    "network_without_sst": "#a3c4e0",
    "cnn": "#8a5fb0",
    "start": "#8a5fb0",
    "seof_r": "#2a9d8f",
    "history": "#e09f3e",
    "atlas": "#c4452d",
}
GREY = "#9aa3ab"
STYLE: Any = {
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#6b747c",
    "axes.formatter.useoffset": False,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "text.parse_math": False,  # a float's name is the user's text
}
_DEPTH_TICKS = np.array([0, 50, 200, 500, 1000, 2000, 3500, 5000])


def panels(height: float, count: int, **options: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False, **options)[0])


def numbers(values: Any) -> np.ndarray:
    """Lists from the metrics as an array, with NaN for null."""
    return np.array(values, float)


def depth_axis(axes: Axes, bottom: float, label: bool = True) -> None:
    """Downward and by the square root, which gives the upper ocean the room that it needs."""
    axes.set_yscale(
        "function", functions=(lambda z: np.sign(z) * abs(z) ** 0.5, lambda r: r * abs(r))
    )
    ticks = _DEPTH_TICKS[0.85 * bottom > _DEPTH_TICKS]
    axes.set(yticks=[*ticks, round(bottom)], ylim=(max(bottom, 1), 0))
    axes.set_ylabel("Depth (m)" * label)


def deepest(depth: Any, values: Any) -> float:
    """The last depth at which any of the (..., depth) values is known."""
    known = np.isfinite(numbers(values)).reshape(-1, len(depth)).any(0)
    return float(numbers(depth)[known].max(initial=10))
