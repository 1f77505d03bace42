"""The places and times to be estimated: a table of points, or the cells of a box."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box, as_rows
from sspkeras_edge.points import Points, read_points
from sspkeras_edge.times import DAY, DAY_SECONDS, Time, parse_time

MOST_PROFILES = 1_000_000_000
MOST_TIMES = 10_000_000
ROWS_PER_BATCH = 250_000  # each surface file is read once for this many rows
_READINGS = {"sst": "f8", "sst_time": "datetime64[s]"}


@dataclass(frozen=True)
class Grid:
    """The centres of a box's cells at one or more times; rows run in C order over the three."""

    time: np.ndarray
    latitude: np.ndarray
    longitude: np.ndarray

    @classmethod
    def of(
        cls,
        box: Box | Sequence[float] | str,
        time: Time,
        until: Time | None = None,
        every: float = 1,
        resolution: float = 1,
    ) -> "Grid":
        box, first = Box.of(box), parse_time(time)
        days = (parse_time(until) - first) / DAY if until else 0
        if days < 0:
            raise InputError(f"the last time, {until}, is before the first, {time}")
        if not 0.01 <= resolution <= 90:
            raise InputError(f"the resolution is in degrees, 0.01 to 90, and not {resolution:g}")
        if not 0.01 <= every <= 1e5:
            raise InputError(f"the interval is in days, 0.01 to 100,000, and not {every:g}")

        def centres(start: float, end: float) -> np.ndarray:
            low, high = start / resolution - 0.5 - 1e-9, end / resolution - 0.5 + 1e-9
            inside = (np.arange(np.ceil(low), np.floor(high) + 1) + 0.5) * resolution
            return inside.round(6) if inside.size else np.array([(start + end) / 2])

        west = box.west if box.west + box.width <= 360 else box.west - 360
        if (steps := int(days / every + 1e-9) + 1) > MOST_TIMES:
            raise InputError(f"the box has {steps:,} times; the limit is {MOST_TIMES:,}")
        seconds = (np.arange(steps) * every * DAY_SECONDS).round()
        times = first + seconds.astype("timedelta64[s]")
        grid = cls(times, centres(box.south, box.north), centres(west, west + box.width))
        if len(grid) > MOST_PROFILES:
            raise InputError(f"the box has {len(grid):,} profiles; the limit is {MOST_PROFILES:,}")
        return grid

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.time), len(self.latitude), len(self.longitude)

    def __len__(self) -> int:
        return int(np.prod(self.shape))


def as_points(table: Any, *, time: np.datetime64 | None = None) -> Points:
    """From a CSV file, or anything with the three columns, such as a DataFrame.

    `time` serves for a table that has no times.
    """
    if isinstance(table, str | Path):
        return read_points(table, time=time)
    if isinstance(table, Points):
        return table
    try:
        names = getattr(getattr(table, "dtype", None), "names", table)  # a record array's, too
        times = table["time"] if time is None or "time" in names else time
        columns = table["latitude"], table["longitude"], times
    except (KeyError, IndexError, TypeError, ValueError):
        raise InputError("the points need time, latitude and longitude columns") from None
    points = Points(*as_rows(*columns))
    if not len(points):
        raise InputError("there are no points")
    try:
        readings = {
            name: np.broadcast_to(np.array(table[name], kind), len(points))
            for name, kind in _READINGS.items()
            if name in names
        }
    except (TypeError, ValueError) as error:
        raise InputError(f"the points' sst or sst_time can't be read ({error})") from None
    return replace(points, **readings)


def point_at(latitude: float, longitude: float, time: Time) -> Points:
    return Points(np.array([latitude]), np.array([longitude]), np.array([parse_time(time)]))


def points_among(places: Points | Grid, rows: np.ndarray) -> Points:
    if isinstance(places, Grid):
        time, row, column = np.unravel_index(rows, places.shape)
        return Points(places.latitude[row], places.longitude[column], places.time[time])
    return Points(**{name: x[rows] for name, x in vars(places).items() if x is not None})


def batches_of(places: Points | Grid) -> Iterator[Points]:
    for first in range(0, len(places), ROWS_PER_BATCH):
        yield points_among(places, np.arange(first, min(first + ROWS_PER_BATCH, len(places))))
