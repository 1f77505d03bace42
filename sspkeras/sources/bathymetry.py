"""The seabed's depth from NetCDF grids such as GEBCO and ETOPO, read only along a route."""

import numpy as np
import xarray as xr

from sspkeras.sources.inputs import NETCDF_ENDINGS, Files, expand, summary, warn_passed_over
from sspkeras.sources.netcdf.opening import numbers, opened
from sspkeras.sources.netcdf.variables import Contents, Measure, attribute
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.geo import wrap_longitude
from sspkeras_edge.reading import to_standard

# By a variable's name or standard name. Providers give these heights above sea level.
_HEIGHTS = (
    "elevation z rose topo altitude height band1 surface_altitude height_above_mean_sea_level "
    "height_above_reference_ellipsoid"
)
# These come with either sign.
_DEPTHS = (
    "bathymetry bathy depth deptho sea_floor_depth_below_geoid sea_floor_depth_below_sea_surface "
    "sea_floor_depth_below_mean_sea_level"
)
_POINTS_AT_ONCE = 256  # neighbours on a route, for which one small window is read


def read_depths(
    files: Files, latitude: np.ndarray, longitude: np.ndarray
) -> tuple[np.ndarray, str]:
    """Metres down at each of a route's points, NaN outside the files, and the files' name.

    The files may be tiles. Where they overlap, the first counts.
    """
    sources, unsuitable = expand(files, (*NETCDF_ENDINGS, ".grd")), []
    depth = np.full(len(latitude), np.nan)
    for source in sources:
        if (rows := np.flatnonzero(np.isnan(depth))).size:
            try:
                with opened(source) as dataset:
                    depth[rows] = _depths(Contents(dataset), latitude[rows], longitude[rows])
            except Unsuitable as problem:
                unsuitable.append(problem)
    if len(unsuitable) == len(sources):
        raise unsuitable[0]
    warn_passed_over(unsuitable)
    return depth, summary(sources)


def _depths(contents: Contents, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    (north, east), (relief, is_height) = _axes(contents), _relief(contents)
    units, place = attribute(relief.variable, "units"), f"{relief.source}: {relief.name}"
    metres = to_standard(np.ones(1), "depth", units, place)  # given values, it would guess a sign
    dims = north.dims[0], east.dims[0]
    lone = contents.lone_indices(relief, dims)
    rows, row_share = _neighbours(north.values, latitude)
    columns, column_share = _neighbours(np.unwrap(east.values, period=360), longitude, turn=360)
    values = np.full(len(latitude), np.nan)
    inside = np.flatnonzero(np.isfinite(row_share + column_share))
    for first in range(0, len(inside), _POINTS_AT_ONCE):
        some = inside[first : first + _POINTS_AT_ONCE]
        row, column = rows[some], columns[some]
        window = slice(row.min(), row.max() + 1), slice(column.min(), column.max() + 1)
        part = relief.variable.isel(lone | dict(zip(dims, window, strict=True)))
        cells = metres * numbers(part.load().transpose(*dims))
        corners = cells[row[:, :, None] - row.min(), column[:, None] - column.min()]
        south_north = corners[..., 0] + column_share[some, None] * np.diff(corners)[..., 0]
        values[some] = south_north[:, 0] + row_share[some] * np.diff(south_north)[:, 0]
    direction = attribute(relief.variable, "positive").lower()
    if direction not in ("up", "down"):  # a route is at sea, so most of its values are water
        direction = "up" if is_height or (values < 0).sum() > (values > 0).sum() else "down"
    return -values if direction == "up" else values


def _neighbours(
    axis: np.ndarray, wanted: np.ndarray, turn: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The two indices around each wanted value, and the second's share; NaN off the grid."""
    order = np.argsort(axis)
    axis = axis[order]
    half_cell = np.diff(axis).max() / 2
    if turn and axis[-1] - axis[0] < turn <= axis[-1] - axis[0] + 2.1 * half_cell:
        axis, order = np.append(axis, axis[0] + turn), np.append(order, order[0])
    if turn:
        whole = axis[-1] - axis[0] >= turn
        wanted = wrap_longitude(wanted, axis[0] - (0 if whole else half_cell))
    place = np.interp(wanted, axis, np.arange(len(axis)))
    lower = np.minimum(place.astype(int), len(axis) - 2)
    on_grid = (wanted >= axis[0] - 1.01 * half_cell) & (wanted <= axis[-1] + 1.01 * half_cell)
    return order[lower[:, None] + [0, 1]], np.where(on_grid, place - lower, np.nan)


def _axes(contents: Contents) -> tuple[xr.Variable, xr.Variable]:
    """ETOPO1 calls them x and y, with no units. A projected grid's are in metres."""
    position = contents.position()
    if position is None and {"x", "y"} <= contents.dataset.variables.keys():
        y, x = (xr.Variable(contents[n].dims, numbers(contents[n]).astype(float)) for n in "yx")
        position = (y, x) if abs(y).max() <= 90.1 and abs(x).max() <= 360.1 else None
    if position is None or any(axis.ndim != 1 for axis in position):
        raise Unsuitable(contents.source, "not a grid of latitude and longitude")
    if min(axis.size for axis in position) < 2:
        raise InputError(f"{contents.source}: the grid needs at least 2 by 2 cells")
    return position


def _relief(contents: Contents) -> tuple[Measure, bool]:
    """The variable, and whether it is known to be a height."""
    for key, variable in contents.dataset.variables.items():
        names = {str(key).lower(), attribute(variable, "standard_name")}
        is_depth = bool(names & set(_DEPTHS.split()))
        if variable.ndim >= 2 and (is_depth or names & set(_HEIGHTS.split())):
            return Measure("depth", str(key), variable, contents.source), not is_depth
    held = ", ".join(map(str, list(contents.dataset.data_vars)[:8])) or "nothing"
    raise Unsuitable(contents.source, "no elevation or depth of the seabed", f"it holds {held}")
