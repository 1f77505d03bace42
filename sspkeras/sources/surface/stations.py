"""SST or sea level in CSV: readings at scattered stations, or a grid that ERDDAP wrote as rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import xarray as xr

from sspkeras.sources.netcdf.periods import day_around
from sspkeras.sources.surface.fields import ANOMALY_NAMES, TITLES, Kind, check_possible
from sspkeras.sources.surface.regrid import Cells
from sspkeras.sources.surface.screening import GOOD_LEVELS
from sspkeras_edge.errors import Unsuitable
from sspkeras_edge.geo import earth_centred, wrap_longitude
from sspkeras_edge.inference import Stencils
from sspkeras_edge.points import points_of
from sspkeras_edge.reading import Table, within
from sspkeras_edge.times import DAY, DAY_SECONDS

NEAR_KM = 10.0
_KM_PER_DAY = 2.0  # of two readings about as near, the one closer in time wins
_LEAST_GRID_SIDE = 3


@dataclass(frozen=True)
class Stations:
    """Readings in Celsius or metres; NaN where a row has none."""

    latitude: np.ndarray
    longitude: np.ndarray
    time: np.ndarray
    values: np.ndarray

    @classmethod
    def read(cls, path: Path, field: str, variable: str | None) -> tuple[Self, Kind]:
        table, kind = Table(path, {field: variable} if variable else None), Kind.ABSOLUTE
        column = field
        if field not in table and field == "sst" and "temperature" in table:
            if "depth" in table or "pressure" in table:
                raise Unsuitable(path, "casts, not SST")
            column = "temperature"
        if field == "sea_level":
            table, kind = _with_sea_level(table, variable)
        table.require(column)
        points, values = points_of(table), table.numbers(column)
        for number, name in enumerate(map(_name, table.headings)) if field == "sst" else ():
            if name in GOOD_LEVELS:
                values = np.where(within(table.numbers(number), GOOD_LEVELS[name]), values, np.nan)
        possible = check_possible(values, field, str(path))
        if not possible.any():
            raise Unsuitable(path, f"no {TITLES[field]} values")
        values = np.where(possible, values, np.nan)
        return cls(points.latitude, points.longitude, points.time, values), kind

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = [np.concatenate(c) for c in zip(*(vars(p).values() for p in parts), strict=True)]
        return cls(*(column[np.isfinite(columns[-1])] for column in columns))

    def as_grid(self, field: str) -> xr.Dataset | None:
        """The rows as the grid that they fill, if they fill one."""
        axes = {"time": self.time, "latitude": self.latitude, "longitude": self.longitude}
        coords, index = zip(
            *(np.unique(a, return_inverse=True) for a in axes.values()), strict=True
        )
        shape = tuple(map(len, coords))
        if np.prod(shape, dtype=float) != len(self.time) or min(shape[1:]) < _LEAST_GRID_SIDE:
            return None
        values = np.full(shape, np.nan)
        values[index] = self.values
        return xr.Dataset({field: (tuple(axes), values)}, dict(zip(axes, coords, strict=True)))

    def by_day(self) -> Iterator[tuple[np.datetime64, "Stations"]]:
        order = np.argsort(self.time)
        days, first = np.unique(day_around(self.time[order])[0], return_index=True)
        for day, rows in zip(days, np.split(order, first[1:]), strict=True):
            yield day, Stations(*(column[rows] for column in vars(self).values()))

    def means(self, cells: Cells) -> np.ndarray:
        """(south to north, west to east), NaN in cells without a station."""
        size = cells.height * cells.width
        row = np.minimum(np.floor(self.latitude), 89).astype(int) - cells.south
        column = wrap_longitude(np.floor(self.longitude).astype(int) - cells.west, 0)
        inside = (row >= 0) & (row < cells.height) & (column < cells.width)
        cell = (row * cells.width + column)[inside]
        count = np.bincount(cell, minlength=size)
        means = np.bincount(cell, self.values[inside], size) / np.where(count, count, np.nan)
        return means.reshape(cells.height, cells.width)

    def near(
        self, latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray
    ) -> tuple[np.ndarray, Stencils]:
        """The rows that have a reading of the same day within `NEAR_KM`, and those readings."""
        from scipy.spatial import KDTree

        tree = KDTree(_in_space_and_time(self.latitude, self.longitude, self.time))
        reach = np.hypot(NEAR_KM, _KM_PER_DAY)
        gap, nearest = tree.query(
            _in_space_and_time(latitude, longitude, time), distance_upper_bound=reach
        )
        rows = np.flatnonzero(np.isfinite(gap))
        readings = Stencils.of_readings(self.values[nearest[rows]])
        # A reading stands for its whole day, as a daily field does.
        readings.age[:] = abs(time[rows] - self.time[nearest[rows]]) / DAY
        return rows, readings


def _name(heading: str) -> str:
    """Without its unit."""
    return re.split(r"[(\[]", heading)[0].strip().lower().replace(" ", "_")


def _with_sea_level(table: Table, variable: str | None) -> tuple[Table, Kind]:
    """The table with its sea level found, be that an anomaly."""
    names = [variable.lower()] if variable else list(map(_name, table.headings))
    anomaly = next((name for name in names if name in ANOMALY_NAMES), None)
    if anomaly and (variable or "sea_level" not in table):
        return Table(table.path, {"sea_level": anomaly}), Kind.ANOMALY
    return table, Kind.ABSOLUTE if "adt" in names else Kind.HEIGHT


def _in_space_and_time(latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Kilometres in four dimensions, in which different days lie far apart."""
    day, part = np.divmod(time.astype(np.int64) / DAY_SECONDS, 1)
    return np.stack([*earth_centred(latitude, longitude), 1000 * day + _KM_PER_DAY * part], axis=1)
