"""A CSV file of places and times."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sspkeras_edge.reading.table import Table


@dataclass(frozen=True)
class Points:
    """Degrees north and east, and UTC as datetime64[s], in the file's order."""

    latitude: np.ndarray
    longitude: np.ndarray
    time: np.ndarray

    def __len__(self) -> int:
        return len(self.time)


def read_points(path: str | Path) -> Points:
    """Columns `time`, `latitude` and `longitude`, in any order and among any others."""
    return points_of(Table(path))


def points_of(table: Table) -> Points:
    table.require("time", "latitude", "longitude")
    points = Points(*table.position(), table.times())
    for quantity in ("time", "latitude", "longitude"):
        if (blank := np.isnan(getattr(points, quantity))).any():
            raise table.fault(int(blank.argmax()), quantity, "is missing")
    return points
