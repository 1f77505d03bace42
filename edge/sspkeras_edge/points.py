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
    """Read places and times from a CSV file.

    Parameters
    ----------
    path : str or pathlib.Path
        A table with the columns `time` (UTC), `latitude` (degrees north) and `longitude`
        (degrees east), in any order and among any others.

    Returns
    -------
    Points
        One for each row. A blank or impossible value is an `InputError` that names its line.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("track.csv").write_text("Lat;Lon;Time\\n35,5 S;12,25;2026-08-01 14:30")
    >>> points = read_points("track.csv")
    >>> print(points.latitude[0], points.longitude[0], points.time[0])
    -35.5 12.25 2026-08-01T14:30:00
    """
    return points_of(Table(path))


def points_of(table: Table) -> Points:
    table.require("time", "latitude", "longitude")
    points = Points(*table.position(), table.times())
    for quantity in ("time", "latitude", "longitude"):
        if (blank := np.isnan(getattr(points, quantity))).any():
            raise table.fault(int(blank.argmax()), quantity, "is missing")
    return points
