"""Casts as they were read, with the depths at which samples were dropped."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sspkeras.outputs.colours import BLUE, RED
from sspkeras_edge.errors import InputError
from sspkeras_edge.files import atomic_path
from sspkeras_edge.reading import Cast, place_and_time

_LABELS = {
    "sound_speed": "Sound speed (m/s)",
    "temperature": "Temperature (°C)",
    "salinity": "Practical salinity",
}
_MOST_POINTS = 200_000


def write_cast_picture(casts: Sequence[Cast], path: Path, *, overwrite: bool = False) -> None:
    if path.suffix.lower() != ".png":
        raise InputError(f"{path}: the picture's name must end in .png")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; replace it with --overwrite")
    if not casts:
        raise InputError("no cast has a sample to draw")
    shown = [name for name in _LABELS if any(_has(cast, name) for cast in casts)]
    reasons = list(dict.fromkeys(reason for cast in casts for reason in cast.dropped))
    figure = Figure(figsize=(3.2 * len(shown) + 2.5, 7), layout="constrained")
    panels = figure.subplots(1, len(shown) + bool(reasons), sharey=True, squeeze=False)[0]
    for axes, name in zip(panels, shown, strict=False):
        _draw_kept(axes, [cast for cast in casts if _has(cast, name)], name)
    if reasons:
        _draw_dropped(panels[-1], casts, reasons)
    panels[0].set_ylabel("Depth (m)")
    panels[0].invert_yaxis()
    first = casts[0]
    more = f", and {len(casts) - 1:,} more casts" * (len(casts) > 1)
    title = f"{Path(first.source).name} ({first.format})\n{place_and_time(first)}{more}"
    figure.suptitle(title, fontsize=11, parse_math=False)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, format="png", dpi=130, metadata={"Software": None})


def _has(cast: Cast, name: str) -> bool:
    values = getattr(cast, name)
    return values is not None and bool(np.isfinite(values).any())


def _draw_kept(axes: Axes, casts: Sequence[Cast], name: str) -> None:
    values, depth = np.concatenate([[getattr(cast, name), cast.depth] for cast in casts], axis=1)
    step = 1 + len(depth) // _MOST_POINTS
    axes.plot(values[::step], depth[::step], ".", color=BLUE, markersize=3)
    axes.set_xlabel(_LABELS[name])
    axes.locator_params("x", nbins=4)
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.grid(alpha=0.25)


def _draw_dropped(axes: Axes, casts: Sequence[Cast], reasons: list[str]) -> None:
    labels = []
    for place, reason in enumerate(reasons):
        depth = np.concatenate([cast.dropped.get(reason, []) for cast in casts])
        axes.plot(np.full(len(depth), place), depth, "_", color=RED, markersize=14)
        labels.append(f"{len(depth):,} {reason}")
    axes.set_xticks(range(len(reasons)), labels, rotation=40, ha="right", fontsize=8)
    axes.set(title="Dropped", xlim=(-0.6, len(reasons) - 0.4))
