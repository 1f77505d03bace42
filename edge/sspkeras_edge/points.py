"""A CSV file of places and times."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sspkeras_edge.reading.quality import RANGES, within
from sspkeras_edge.reading.table import Table


@dataclass(frozen=True)
class Points:
    """Degrees north and east, and UTC as datetime64[s], in the file's order.

    `sst` is each row's own reading in Celsius, NaN where it has none, and `sst_time` is when that
    was taken, NaT for the row's own time. Each is None if the table has no such column.
    """

    latitude: np.ndarray
    longitude: np.ndarray
    time: np.ndarray
    sst: np.ndarray | None = None
    sst_time: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.time)


def read_points(path: str | Path, *, time: np.datetime64 | None = None) -> Points:
    """Read places and times from a CSV file.

    Parameters
    ----------
    path : str or pathlib.Path
        A table with the columns `time` (UTC), `latitude` (degrees north) and `longitude`
        (degrees east), in any order and among any others. `sst` (Celsius) and `sst_time`
        (UTC) are optional, and may have blanks.
    time : numpy.datetime64, optional
        UTC, for a table that has no times.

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
    table = Table(path)
    points = points_of(table, time)
    if "sst" not in table:
        return points
    sst = table.numbers("sst")
    if (beyond := ~within(sst, RANGES["sst"]) & ~np.isnan(sst)).any():
        problem = "is not between {:g} and {:g} Celsius; leave it blank".format(*RANGES["sst"])
        raise table.fault(int(beyond.argmax()), "sst", problem)
    sst_time = table.times("sst_time") if "sst_time" in table else None
    return replace(points, sst=sst, sst_time=sst_time)


def points_of(table: Table, time: np.datetime64 | None = None) -> Points:
    timed = time is None or "time" in table
    table.require(*["time"] * timed, "latitude", "longitude")
    latitude, longitude = table.position()
    points = Points(latitude, longitude, table.times() if timed else np.full(len(latitude), time))
    for quantity in ("time", "latitude", "longitude"):
        if (blank := np.isnan(getattr(points, quantity))).any():
            raise table.fault(int(blank.argmax()), quantity, "is missing")
    return points
