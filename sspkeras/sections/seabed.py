"""The seabed under a route: from the user's grid, at one given depth, or else the coarse map."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sspkeras.sections.route import USUAL_SPACING, Route
from sspkeras_edge.acoustics import check_bottom_depth
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference import Estimator
from sspkeras_edge.profile import LOWEST_SEABED, Estimates, Status

if TYPE_CHECKING:
    from sspkeras.sources import Files

COARSE = "the coarse built-in map (a quarter of a degree; not for navigation)"
_COARSE_CELL = 0.25  # degrees
_FINE_SPACING = 200.0  # metres: half of a cell of GEBCO or ETOPO 2022
_FEWEST_SAMPLES, _MOST_SAMPLES = 200, 20_000


class Seabed(NamedTuple):
    """Metres along the route, metres down, and where the depths came from."""

    range: np.ndarray
    depth: np.ndarray
    source: str


def seabed_along(
    route: Route, estimator: Estimator, bathymetry: Files | None, bottom_depth: float | None
) -> Seabed:
    if bathymetry is not None and bottom_depth is not None:
        raise InputError("give --bathymetry or --bottom-depth, not both")
    if bathymetry is not None:
        return _from_files(route, bathymetry)
    ranges = route.ranges(USUAL_SPACING)
    points = route.at(ranges)
    found = estimator.estimate_many(points.latitude, points.longitude, points.time)
    check_at_sea(route, ranges, found, estimator)
    if bottom_depth is not None:
        check_bottom_depth(bottom_depth)
        return Seabed(ranges[[0, -1]], np.full(2, float(bottom_depth)), "a given flat depth")
    depth = _coarse(estimator, points.latitude, points.longitude)
    if np.isnan(depth).any():
        raise InputError("the model has no seabed here; give --bathymetry or --bottom-depth")
    return Seabed(ranges, depth, COARSE)


def check_at_sea(route: Route, ranges: np.ndarray, found: Estimates, estimator: Estimator) -> None:
    if (missing := np.flatnonzero(found.status == Status.UNAVAILABLE)).size:
        row = missing[0]
        cause = estimator.why_unavailable(found.latitude[row], found.longitude[row])
        raise InputError(f"{route.describe(ranges[row])}, the section is {cause}")


def _coarse(estimator: Estimator, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """Bilinear between the centres of the map's sea cells, or each cell's edge would be a cliff."""
    cells = np.array([latitude, longitude])[..., None] / _COARSE_CELL - 0.5
    corners = np.floor(cells) + np.array([[0, 0, 1, 1], [0, 1, 0, 1]])[:, None]
    north, east = (corners + 0.5) * _COARSE_CELL
    found = estimator.estimate_many(north.clip(-90, 90), east, np.array(np.datetime64(0, "s")))
    depth = found.seabed.reshape(-1, 4)
    weight = (np.prod(1 - abs(cells - corners), axis=0) + 1e-6) * np.isfinite(depth)
    with np.errstate(invalid="ignore"):
        return (np.nansum(weight * depth, 1) / weight.sum(1)).round(1)


def _from_files(route: Route, files: Files) -> Seabed:
    from sspkeras.sources.bathymetry import read_depths

    samples = np.clip(route.length // _FINE_SPACING, _FEWEST_SAMPLES, _MOST_SAMPLES)
    ranges = np.linspace(0, route.length, int(samples) + 1)
    depth, source = read_depths(files, *route.position(ranges))
    for wrong, cause in (
        (np.isnan(depth), "has no depth"),
        (depth < 1, "has land, or under 1 m of water,"),
        (depth > LOWEST_SEABED, f"is deeper than any sea, over {LOWEST_SEABED:g} m,"),
    ):
        if wrong.any():
            raise InputError(f"{source} {cause} {route.describe(ranges[wrong.argmax()])}")
    return Seabed(ranges, depth.round(2), Path(source).name)
