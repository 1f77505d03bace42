"""Profiles from any mix of files: on common depths for training, or as sampled."""

from collections import Counter
from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from sspkeras.parallel import map_chunks
from sspkeras.sources.inputs import Files, TimeSpan
from sspkeras.sources.profiles.files import ProfileFiles
from sspkeras.sources.profiles.grids import GRID
from sspkeras.sources.profiles.groups import Levelled, read_in_groups
from sspkeras.sources.profiles.interpolation import on_levels, surface_temperature
from sspkeras.workspace import Workspace
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box, Position, wrap_longitude
from sspkeras_edge.reading import WATER, Cast, Fault, Measurements, checked
from sspkeras_edge.times import Time

MOST_VALUES = 1_000_000_000  # 4 GB: with `water`, 7 million profiles on the standard levels
_DESCRIBED = {
    "sound_speed": {"units": "m s-1", "standard_name": "speed_of_sound_in_sea_water"},
    "temperature": {"units": "degC", "standard_name": "sea_water_temperature"},
    "salinity": {"units": "1", "standard_name": "sea_water_practical_salinity"},
}
_UNITS = {"surface_temperature": "degC", "latitude": "degrees_north", "longitude": "degrees_east"}


def read_profiles(
    files: Files,
    *,
    depth: np.ndarray,
    box: Box | None = None,
    period: TimeSpan | None = None,
    variables: Mapping[str, str] | None = None,
    position: Position | None = None,
    time: Time | None = None,
    override: bool = False,
    water: bool = False,
    workspace: Workspace | None = None,
) -> xr.Dataset:
    """Read casts and gridded analyses onto common depths, as training and evaluation do.

    Parameters
    ----------
    files : path, glob, xarray.Dataset or a list of them
        NetCDF, CSV, instruments' or survey files, or folders of them, in any mix.
    depth : numpy.ndarray
        Rising depths in metres. Profiles are interpolated to them, and never extended.
    box : Box, optional
        Keep only the profiles in this area.
    period : tuple of numpy.datetime64, optional
        Keep only the profiles from the first time up to, but not at, the second (UTC).
    variables : dict, optional
        The files' own names for quantities, such as `{"temperature": "T_obs"}`.
    position : tuple of float, optional
        Degrees north and east, for casts that have no position of their own.
    time : str, datetime.datetime or numpy.datetime64, optional
        UTC, for casts that have no time of their own.
    override : bool, optional
        Let those two replace a wrong header too, in a lone file that holds one station.
    water : bool, optional
        Also give `temperature` (in situ, Celsius) and `salinity` (practical) by profile and depth,
        and keep the profiles that have only temperature, or only a few levels.
    workspace : optional
        Training's own: where what has been read is kept, and which Dask cluster reads it.

    Returns
    -------
    xarray.Dataset
        `sound_speed(profile, depth)` in m/s, NaN where not measured, and each profile's `time`,
        `latitude`, `longitude`, `platform`, `surface_temperature` (Celsius) and `gridded`. Casts
        come in the order of the files, then gridded cells. `attrs["rejected"]` counts, by reason,
        the profiles left out.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("dive.csv").write_text("depth,sound_speed\\n0,1540\\n20,1536")
    >>> where = {"position": (24.5, 162.5), "time": "2026-08-01"}
    >>> print(read_profiles("dive.csv", depth=[0, 10, 30], **where).sound_speed.values)
    [[1540. 1538.   nan]]
    """
    depth = np.asarray(depth, float)
    if depth.ndim != 1 or not depth.size or not (np.diff(depth) > 0).all() or depth[0] < 0:
        raise InputError("depths must be metres below the surface, in rising order")
    reading = ProfileFiles(
        files, variables or {}, position, time, override, box=box, period=period, grids=True
    )
    names = WATER if water else WATER[:1]
    level = partial(_interpolated, depth, names)
    if workspace:
        settings = depth, names, box, period, variables, position, time, override
        batches = read_in_groups(reading, level, settings, workspace)
    else:
        batches = map_chunks(level, reading.batches())
    tables, parts, count = [], [], 0
    for table, part, rejected in batches:
        reading.rejected += rejected
        tables.append(table)
        parts.append(part)
        if (count := count + part.shape[1]) * len(depth) * len(names) > MOST_VALUES:
            raise InputError(
                f"over {count:,} profiles at {len(depth):,} depths won't fit in memory; "
                "choose a smaller box, fewer years or a larger depth step"
            )
    reading.finish(count)

    about = {key: np.concatenate([table[key] for table in tables]) for key in tables[0]}
    kept = ~_repeats(about)
    reading.rejected += Counter(duplicate=int(count - kept.sum()))
    levelled = np.empty((len(names), kept.sum(), len(depth)), np.float32)
    row = filled = 0
    parts.reverse()
    while parts:  # freeing each part as it is copied halves the peak
        part = parts.pop()
        part, row = part[:, kept[row : row + part.shape[1]]], row + part.shape[1]
        levelled[:, filled : filled + part.shape[1]] = part
        filled += part.shape[1]
    each = {
        key: ("profile", values[kept], {"units": _UNITS[key]} if key in _UNITS else {})
        for key, values in about.items()
        if key not in ("source", "checksum")
    }
    by_level = {
        name: (("profile", "depth"), array, _DESCRIBED[name])
        for name, array in zip(names, levelled, strict=True)
    }
    return xr.Dataset(
        by_level | each,
        coords={"depth": ("depth", depth, {"units": "m", "positive": "down"})},
        attrs={"rejected": dict(reading.rejected.most_common())},
    )


def read_casts(
    files: Files,
    *,
    position: Position | None = None,
    time: Time | None = None,
    override: bool = False,
) -> list[Cast]:
    """Read every cast as it was sampled. This adds NetCDF to the on-board reader.

    Parameters
    ----------
    files : path, glob, xarray.Dataset or a list of them
        NetCDF, CSV, instruments' or survey files, or folders of them, in any mix.
    position : tuple of float, optional
        Degrees north and east, for casts that have no position of their own.
    time : str, datetime.datetime or numpy.datetime64, optional
        UTC, for casts that have no time of their own.
    override : bool, optional
        Let those two replace a wrong header too, in a lone file that holds one station.

    Returns
    -------
    list of Cast
        In the order of the files. A cast that comes twice is given once.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("station1.csv").write_text("lat,lon,depth,sv\\n24.5,162.5,5,1541")
    >>> _ = Path("station2.csv").write_text("lat,lon,depth,sv\\n24.9,162.1,5,1542")
    >>> [cast.latitude for cast in read_casts("station*.csv", time="2026-08-01")]
    [24.5, 24.9]
    """
    return ProfileFiles(files, {}, position, time, override).casts()


def _interpolated(
    depth: np.ndarray, names: tuple[str, ...], batch: tuple[np.ndarray, Measurements]
) -> Levelled:
    numbers, casts = batch[0], checked(batch[1])
    water = "temperature" in names
    if not water:
        speeds = casts.count(np.isfinite(casts["sound_speed"]))
        flagged = casts.count(casts.dropped_as(Fault.FLAGGED)) > 0
        casts.refuse((speeds == 0) & flagged, "all salinity flagged bad")
        dead = casts.count(casts.dropped_as(Fault.DEAD_CELL)) > 0
        casts.refuse((speeds == 0) & dead, "a dead conductivity cell")
        casts.refuse(speeds == 0, "no salinity")
        casts.refuse(speeds == 1, "only one sample")
    values = np.array([on_levels(casts, name, depth, spots=water) for name in names])
    casts.refuse(np.isnan(values).all(axis=(0, 2)), "no samples around the depths asked for")
    kept = casts.refusal == ""
    values = values[:, kept]
    table = {
        "surface_temperature": surface_temperature(casts)[kept],
        "time": casts.time[kept],
        "latitude": casts.latitude[kept],
        "longitude": wrap_longitude(casts.longitude[kept]),
        "platform": casts.platform[kept],
        "gridded": np.full(kept.sum(), casts.format == GRID),
        "source": numbers[kept],
        "checksum": np.nansum(values, axis=(0, 2), dtype=float).round(1),
    }
    return Levelled(table, values, casts.rejected())


def _repeats(about: dict[str, np.ndarray]) -> np.ndarray:
    """The profiles that an earlier file already gave.

    Casts with no platform must agree in their values too: one typed position and time may be
    standing in for several.
    """
    anonymous = (about["platform"] == "") & ~about["gridded"]
    keys = [
        about["platform"],
        (about["time"].astype(np.int64) + 30) // 60,
        about["latitude"].round(2),
        about["longitude"].round(2),
        np.where(anonymous, about["checksum"], 0),
    ]
    if about["source"][0] == about["source"][-1]:
        return np.zeros(len(anonymous), bool)
    return about["source"] != pd.Series(about["source"]).groupby(keys).transform("first").to_numpy()
