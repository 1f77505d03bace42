"""The climatology that every model starts from, on one-degree cells from 90 S, 180 W."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import gsw
import numpy as np
import xarray as xr

from sspkeras.history.filling import COLUMNS, ROWS, fill, sea_graph
from sspkeras.levels import interpolation, resample
from sspkeras_edge import seawater
from sspkeras_edge.geo import wrap_longitude
from sspkeras_edge.times import YEAR_DAYS

BUILT_IN = Path(__file__).parents[1] / "data" / "atlas.nc"
LATITUDES = np.arange(ROWS) - 89.5
LONGITUDES = np.arange(COLUMNS) - 179.5
MID_MONTHS = (np.arange(12) + 0.5) * YEAR_DAYS / 12

# The coast map has FINE cells to a degree. A code is one of these kinds plus four bits, which say
# whether water joins the place to the cell centres south-west, south-east, north-west, north-east.
FINE = 4
DEEP, SHELF, UNAVAILABLE = 0, 16, 32


@dataclass(frozen=True)
class Atlas:
    """In-situ temperature and practical salinity as (month, row, column, depth); NaN inland."""

    depth: np.ndarray
    temperature: np.ndarray
    salinity: np.ndarray
    coast: np.ndarray
    links: np.ndarray
    speed: np.ndarray

    @property
    def sea(self) -> np.ndarray:
        return np.isfinite(self.temperature[0, ..., 0])

    def coast_at(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        return self.coast[cell_of(latitude, longitude, FINE)]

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
        """(position, depth) in m/s, linear between cells, mid-months and levels."""
        cells, weights = self.corners(latitude, longitude)
        earlier, share = np.divmod(day * 12 / YEAR_DAYS - 0.5, 1)
        table = self.speed.reshape(12, ROWS * COLUMNS, -1)
        speed = np.zeros((len(cells), len(self.depth)), np.float32)
        for month, part in ((earlier, 1 - share), (earlier + 1, share)):
            for cell, weight in zip(cells.T, weights.T, strict=True):
                profile = np.nan_to_num(table[month.astype(int) % 12, cell])
                speed += (part * weight)[:, None] * profile
        return speed @ interpolation(self.depth, depth)


def cell_of(
    latitude: np.ndarray, longitude: np.ndarray, per_degree: float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The row and column of the global cell that holds each position."""
    row = np.minimum((latitude + 90) * per_degree, ROWS * per_degree - 1).astype(int)
    column = (wrap_longitude(longitude) + 180) * per_degree % (COLUMNS * per_degree)
    return row, column.astype(int)


def from_coarse(coarse: np.ndarray, sea: np.ndarray) -> np.ndarray:
    """Interpolate (..., row, column) values, known at every second cell, to every sea cell."""
    padded = np.zeros((coarse[..., 0, 0].size + 1, ROWS, COLUMNS), np.float32)
    padded[:-1, ::2, ::2] = coarse.reshape(-1, *coarse.shape[-2:]) * sea[::2, ::2]
    padded[-1, ::2, ::2] = sea[::2, ::2]
    for axis in (1, 2):
        padded += (np.roll(padded, 1, axis) + np.roll(padded, -1, axis)) / 2
    return (padded[:-1] / np.maximum(padded[-1], 1e-6)).reshape(*coarse.shape[:-2], ROWS, COLUMNS)


@cache
def built_in_atlas() -> Atlas:
    stored = xr.load_dataset(BUILT_IN)
    annual_depth, monthly_depth = stored.depth.values, stored.monthly_depth.values
    depth = np.union1d(annual_depth, [*monthly_depth, 5500])  # the deepest water continues down
    annual, salinity = (
        np.moveaxis(stored[name].values, 0, -1) @ interpolation(annual_depth, depth)
        for name in ("temperature", "salinity")
    )
    departure = from_coarse(stored.monthly_departure.values, np.isfinite(annual[..., 0]))
    temperature = np.repeat(annual[None], 12, axis=0)
    temperature[..., : len(monthly_depth)] += np.moveaxis(departure, 1, -1)
    np.maximum(temperature, -1.9, out=temperature)
    speed = _monthly_speed(depth, temperature=temperature, salinity=salinity[None])
    salinity = np.broadcast_to(salinity, temperature.shape)
    return Atlas(depth, temperature, salinity, stored.coast.values, stored.links.values, speed)


def atlas_from(climatology: xr.Dataset) -> Atlas:
    """The built-in atlas, with another climatology's water wherever and as deep as that reaches."""
    base = built_in_atlas()
    given_depth = climatology.depth.values
    temperature, salinity = (
        climatology[name].values.astype(np.float32).reshape(12, len(given_depth), -1)
        for name in ("temperature", "salinity")
    )
    fill(sea_graph(base.links), given_depth, temperature=temperature, salinity=salinity, reach=2)
    fields = []
    for given, own in ((temperature, base.temperature), (salinity, base.salinity)):
        levelled = resample(given.swapaxes(1, 2), given_depth, base.depth).reshape(own.shape)
        fields.append(np.where(np.isfinite(levelled + own), levelled, own))
    speed = _monthly_speed(base.depth, temperature=fields[0], salinity=fields[1])
    return Atlas(base.depth, fields[0], fields[1], base.coast, base.links, speed)


def _monthly_speed(
    depth: np.ndarray, *, temperature: np.ndarray, salinity: np.ndarray
) -> np.ndarray:
    sea = np.isfinite(temperature[0, ..., 0])
    row, column = np.nonzero(sea)
    latitude, longitude = np.clip(LATITUDES[row, None], -85, 90), LONGITUDES[column, None]
    pressure = seawater.pressure_at(depth=depth, latitude=latitude)
    speed = np.full(temperature.shape, np.nan, np.float32)
    absolute_salinity = gsw.SA_from_SP(salinity[:, sea], pressure, longitude, latitude)
    speed[:, sea] = gsw.sound_speed_t_exact(absolute_salinity, temperature[:, sea], pressure)
    return speed
