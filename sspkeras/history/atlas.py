"""The climatology that every model starts from, on one-degree cells from 90 S, 180 W."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

import gsw
import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from sspkeras.history.components import Components
from sspkeras.history.filling import COLUMNS, ROWS, Links, fill
from sspkeras.levels import interpolation, resample
from sspkeras_edge import seawater
from sspkeras_edge.geo import wrap_longitude
from sspkeras_edge.times import YEAR_DAYS

BUILT_IN = Path(__file__).parents[1] / "data" / "atlas.nc"
LATITUDES = np.arange(ROWS) - 89.5
LONGITUDES = np.arange(COLUMNS) - 179.5
MID_MONTHS = (np.arange(12) + 0.5) * YEAR_DAYS / 12
QUANTITIES = ("temperature", "salinity")
# The World Ocean Atlas's monthly levels, then fewer for the deep water, which changes slowly.
DEPTH = np.r_[0:100:5, 100:500:25, 500:1501:50, 1750, 2000:5501:500].astype(float)

# The coast map has FINE cells to a degree. A code is one of these kinds plus four bits, which say
# whether water joins the place to the cell centres south-west, south-east, north-west, north-east.
# Stored models hold the codes, so the kinds are in no order.
FINE = 4
DEEP, SHELF, UNAVAILABLE, ENCLOSED = 0, 16, 32, 48

_CELLS_AT_ONCE = 2000
_Profiles = Callable[[np.ndarray], np.ndarray]  # flat indices of sea cells to (month, cell, depth)


@dataclass(frozen=True)
class Atlas:
    """Monthly water, and maps of the coast and the seabed.

    `temperature` (in situ), `salinity` (practical) and `speed` are (month, row, column, depth), NaN
    inland. Each takes 200 MB, so it is made when first used; `sound_speed` needs none of them.
    """

    depth: np.ndarray
    temperature_at: _Profiles
    salinity_at: _Profiles
    coast: np.ndarray
    seabed: np.ndarray  # metres, on the coast map's cells; 0 on land
    links: Links

    @cached_property
    def sea(self) -> np.ndarray:
        return self.links.floor.reshape(ROWS, COLUMNS) >= 0

    @cached_property
    def temperature(self) -> np.ndarray:
        return self._everywhere(self.temperature_at)

    @cached_property
    def salinity(self) -> np.ndarray:
        return self._everywhere(self.salinity_at)

    @cached_property
    def speed(self) -> np.ndarray:
        return self._everywhere(self.speed_at)

    def speed_at(self, cells: np.ndarray) -> np.ndarray:
        """(month, cell, depth) in m/s, for flat indices of sea cells."""
        water = self.temperature_at(cells), self.salinity_at(cells)
        return speed_in_cells(cells, self.depth, temperature=water[0], salinity=water[1])

    def coast_at(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        return self.coast[cell_of(latitude, longitude, FINE)]

    def at_sea(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        return self.coast_at(latitude, longitude) != UNAVAILABLE

    def corners(self, latitude: np.ndarray, longitude: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The four cells around each position, as flat indices, and their bilinear weights."""
        y, x = latitude + 89.5, wrap_longitude(longitude) + 179.5
        row = np.floor(y).astype(int)[:, None] + [0, 0, 1, 1]
        column = np.floor(x).astype(int)[:, None] + [0, 1, 0, 1]
        weight = (1 - abs(y[:, None] - row)) * (1 - abs(x[:, None] - column)) + 1e-4
        weight *= self.coast_at(latitude, longitude)[:, None] >> np.arange(4) & 1
        with np.errstate(invalid="ignore"):
            weight /= weight.sum(1, keepdims=True)
        return np.clip(row, 0, ROWS - 1) * COLUMNS + column % COLUMNS, weight.astype(np.float32)

    def sound_speed(
        self, latitude: np.ndarray, longitude: np.ndarray, day: np.ndarray, depth: np.ndarray
    ) -> np.ndarray:
        """(position, depth) in m/s, linear between cells, mid-months and levels. NaN inland."""
        cells, weights = self.corners(latitude, longitude)
        earlier, share = np.divmod(day * 12 / YEAR_DAYS - 0.5, 1)
        months = (earlier.astype(int)[:, None] + [0, 1]) % 12
        shares = np.column_stack([1 - share, share])[:, None] * weights[..., None]
        position, corner, side = np.nonzero(shares > 0)
        wanted = cells[position, corner] * 12 + months[position, side]
        needed, which = np.unique(wanted, return_inverse=True)
        blend = shares[position, corner, side].astype(np.float32), (position, which)
        speed = csr_array(blend, shape=(len(cells), len(needed))) @ self._speed_in(needed)
        speed[~self.at_sea(latitude, longitude)] = np.nan
        return speed @ interpolation(self.depth, depth)

    def _speed_in(self, cell_months: np.ndarray) -> np.ndarray:
        """(n, depth) for each 12 x cell + month. TEOS-10 is the slow part, so it sees no others."""
        speed = np.empty((len(cell_months), len(self.depth)), np.float32)
        for first in range(0, len(cell_months), _CELLS_AT_ONCE):
            some = np.s_[first : first + _CELLS_AT_ONCE]
            cell, month = np.divmod(cell_months[some], 12)
            cells, which = np.unique(cell, return_inverse=True)
            water = [at(cells)[month, which] for at in (self.temperature_at, self.salinity_at)]
            speed[some] = speed_in_cells(cell, self.depth, temperature=water[0], salinity=water[1])
        return speed

    def _everywhere(self, profiles: _Profiles) -> np.ndarray:
        values = np.full((12, ROWS * COLUMNS, len(self.depth)), np.nan, np.float32)
        sea = np.flatnonzero(self.sea)
        for cells in np.array_split(sea, len(sea) // _CELLS_AT_ONCE + 1):
            values[:, cells] = profiles(cells)
        return values.reshape(12, ROWS, COLUMNS, -1)


def cell_of(
    latitude: np.ndarray, longitude: np.ndarray, per_degree: float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The row and column of the global cell that holds each position."""
    row = np.minimum((latitude + 90) * per_degree, ROWS * per_degree - 1).astype(int)
    column = (wrap_longitude(longitude) + 180) * per_degree % (COLUMNS * per_degree)
    return row, column.astype(int)


def speed_in_cells(
    cells: np.ndarray, depth: np.ndarray, *, temperature: np.ndarray, salinity: np.ndarray
) -> np.ndarray:
    """Sound speed for (..., cell, depth) water in cells given by flat indices."""
    row, column = np.divmod(cells[:, None], COLUMNS)
    latitude, longitude = np.maximum(LATITUDES[row], -85), LONGITUDES[column]  # gsw ends at 86 S
    pressure = seawater.pressure_at(depth=depth, latitude=latitude)
    # Absolute salinity is linear in practical salinity, so one look-up serves all the months.
    fresh, salty = (gsw.SA_from_SP(s, pressure, longitude, latitude) for s in (0, 35))
    absolute_salinity = fresh + (salty - fresh) / 35 * salinity
    return gsw.sound_speed_t_exact(absolute_salinity, temperature, pressure)


@cache
def built_in_atlas() -> Atlas:
    return load_atlas(BUILT_IN)


def load_atlas(path: Path) -> Atlas:
    """Open a file that scripts/make_atlas.py wrote."""
    stored = xr.load_dataset(path)
    links = Links(stored.ends.values, stored.sill.values, stored.floor.values)
    sea = np.flatnonzero(links.floor >= 0)
    temperature, salinity = (Components.read(stored, name, sea).profiles for name in QUANTITIES)
    coast, seabed = stored.coast.values, stored.seabed.values.astype(np.float32)
    return Atlas(stored.depth.values, temperature, salinity, coast, seabed, links)


def atlas_from(climatology: xr.Dataset) -> Atlas:
    """The built-in atlas, with another climatology's water wherever and as deep as that reaches."""
    base = built_in_atlas()
    water = water_of(climatology)
    background, sea = np.full_like(water, np.nan), np.flatnonzero(base.sea)
    for quantity, profiles in enumerate((base.temperature_at, base.salinity_at)):
        background[..., quantity][:, sea] = profiles(sea).T
    fill(base.links, DEPTH, water, background)
    temperature, salinity = (partial(_profiles_of, field) for field in water.T)
    return replace(base, temperature_at=temperature, salinity_at=salinity)


def water_of(climatology: xr.Dataset) -> np.ndarray:
    """What `read_atlas` gives, on the atlas's levels and laid out for `fill`."""
    depth = climatology.depth.values.astype(float)
    levels = np.where(depth[0] <= 10, np.maximum(DEPTH, depth[0]), DEPTH)  # near enough the surface
    months = climatology.sizes["month"]
    water = np.empty((len(DEPTH), ROWS * COLUMNS, months, len(QUANTITIES)), np.float32)
    for month, quantity in np.ndindex(water.shape[2:]):
        field = climatology[QUANTITIES[quantity]].values[month].reshape(len(depth), -1)
        water[..., month, quantity] = resample(field.T, depth, levels).T
    return water


def _profiles_of(field: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return field[:, cells]
