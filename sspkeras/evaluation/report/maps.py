"""The report's maps and its section."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sspkeras.evaluation.averages import Record
from sspkeras.evaluation.cases import NETWORK
from sspkeras.evaluation.report.style import deepest, depth_axis, numbers, panels
from sspkeras.evaluation.verdict import place_name
from sspkeras.history.atlas import FINE, UNAVAILABLE, built_in_atlas, cell_of
from sspkeras_edge.geo import wrap_longitude

_LAND = ListedColormap(["#f4f8fb", "#d9d6cf"])
_MARGIN = 3  # degrees


def error_maps(metrics: Record) -> Figure:
    cells = metrics["map"]
    figure, (left, right) = panels(_height(cells), 2)
    error, atlas = numbers(cells[NETWORK]), numbers(cells["atlas"])
    top = np.nanquantile(error, 0.98)
    _map(left, cells, error, "Network's RMSE (m/s)", cmap="magma_r", vmin=0, vmax=top)
    ratio, title = (
        error / np.maximum(atlas, 1e-4),
        "Ratio to the atlas's: blue is better, red is worse",
    )
    bar = _map(right, cells, ratio, title, cmap="RdYlBu_r", norm=LogNorm(1 / 3, 3))
    bar.minorticks_off()
    bar.set_ticks([1 / 3, 0.5, 1, 2, 3], labels=["1/3", "1/2", "1", "2", "3"])
    return figure


def sst_and_eofs(metrics: Record) -> Figure:
    cells, eofs = metrics["map"], metrics["training"] and metrics["training"]["eofs"]
    figure, axes = panels(max(_height(cells), 3.6), 2 if eofs else 1)
    title = "Mean SST at the scored profiles (°C)"
    _map(axes[0], cells, numbers(cells["sst"]), title, cmap="plasma")
    if eofs:
        for number, mode in enumerate(eofs["modes"], 1):
            axes[1].plot(mode, eofs["depth"], label=f"EOF {number}")
        depth_axis(axes[1], eofs["depth"][-1])
        axes[1].set_title(f"The model's EOFs at {place_name(eofs['latitude'], eofs['longitude'])}")
        axes[1].set_xlabel("m/s at one standard deviation")
        axes[1].legend()
        axes[1].grid()
    return figure


def section(metrics: Record) -> Figure | None:
    if not (line := metrics["section"]):
        return None
    figure, axes = panels(3.6, 3, sharey=True)
    depth = metrics["by_depth"]["depth"]
    measured, network, atlas = (numbers(line[name]).T for name in ("measured", NETWORK, "atlas"))
    limit = np.nanquantile(abs(measured - atlas), 0.99)
    fields = {
        "Measured, less the atlas": measured - atlas,
        "Network, less the atlas": network - atlas,
        "What the network missed": measured - network,
    }
    by_time = line["along"] == "time"
    along = np.arange(len(line["date"])) if by_time else line["latitude"]
    for panel, (title, field) in zip(axes, fields.items(), strict=True):
        mesh = panel.pcolormesh(along, depth, field, cmap="RdBu_r", vmin=-limit, vmax=limit)
        depth_axis(panel, deepest(depth, measured.T), label=panel is axes[0])
        panel.set(title=title, xlabel="Profiles in order of time" if by_time else "Latitude")
        if by_time:
            ticks = (np.array([0.15, 0.5, 0.85]) * len(along)).astype(int)
            panel.set_xticks(ticks, [line["date"][tick] for tick in ticks])
    figure.colorbar(mesh, ax=axes, label="m/s", pad=0.01)
    return figure


def _longitudes(cells: Record) -> np.ndarray:
    """Running eastward from the widest gap, so that no region is cut at the date line."""
    ordered = np.unique(cells["longitude"])
    west = ordered[np.argmax(np.diff(ordered, prepend=ordered[-1] - 360))]
    return wrap_longitude(numbers(cells["longitude"]), west)


def _height(cells: Record) -> float:
    north, east = (np.ptp(x) + 4 * _MARGIN for x in (cells["latitude"], _longitudes(cells)))
    return float(np.clip(1 + 4.5 * north / east, 2.8, 4.8))


def _map(axes: Axes, cells: Record, values: np.ndarray, title: str, **colouring: Any) -> Any:
    size, latitude, longitude = cells["degrees"], numbers(cells["latitude"]), _longitudes(cells)
    row, column = (((x - x.min()) / size).round().astype(int) for x in (latitude, longitude))
    grid = np.full((row.max() + 1, column.max() + 1), np.nan)
    grid[row, column] = values
    west, east, south, north = (
        edge for x in (longitude, latitude) for edge in (x.min() - size / 2, x.max() + size / 2)
    )
    x = np.arange(west - _MARGIN, east + _MARGIN, 1 / FINE) + 0.5 / FINE
    y = np.arange(max(south - _MARGIN, -90), min(north + _MARGIN, 90), 1 / FINE) + 0.5 / FINE
    land = built_in_atlas().coast[np.ix_(*cell_of(y, x, FINE))] == UNAVAILABLE
    drawing: Any = {"origin": "lower", "interpolation": "nearest"}
    axes.imshow(land, _LAND, vmin=0, vmax=1, extent=(x[0], x[-1], y[0], y[-1]), **drawing)
    image = axes.imshow(grid, extent=(west, east, south, north), **drawing, **colouring)
    axes.set(title=title, xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
    axes.xaxis.set_major_formatter(lambda east, _: place_name(0, wrap_longitude(east)).split()[1])
    axes.yaxis.set_major_formatter(lambda north, _: place_name(north, 0).split()[0])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4, integer=True))
    return axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.04, 1)))
