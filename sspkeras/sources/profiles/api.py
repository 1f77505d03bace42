"""Profiles from any mix of files: on common depths for training, or as sampled."""

from collections import Counter
from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from sspkeras.parallel import map_chunks
from sspkeras.sources.inputs import (
    Files,
)
from sspkeras.sources.profiles.files import ProfileFiles
from sspkeras.sources.profiles.levels import on_levels
from sspkeras.sources.profiles.samples import Period, Samples, with_sound_speed
from sspkeras_edge.cast_files import CastRows
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box, wrap_longitude
from sspkeras_edge.reading import Cast

MOST_VALUES = 1_000_000_000  # profiles times depths: 4 GB


def read_profiles(
    files: Files,
    *,
    depth: np.ndarray,
    box: Box | None = None,
    period: Period | None = None,
    variables: Mapping[str, str] | None = None,
    position: tuple[float, float] | None = None,
    time: np.datetime64 | None = None,
) -> xr.Dataset:
    """`sound_speed(profile, depth)` in m/s at rising depths in metres, NaN where not measured.

    Casts come in the order of the files, then gridded cells. `period` excludes its end.
    `position` and `time` serve casts that have none. `attrs["rejected"]` counts, by reason,
    the profiles left out.
    """
    depth = np.asarray(depth, float)
    if depth.ndim != 1 or not depth.size or not (np.diff(depth) > 0).all() or depth[0] < 0:
        raise InputError("depths must be metres below the surface, in rising order")
    reading = ProfileFiles(files, variables or {}, position, time, box, period)
    tables, speeds, count = [], [], 0
    for table, speed, rejected in map_chunks(partial(_interpolated, depth), reading.samples()):
        reading.rejected += rejected
        tables.append(table)
        speeds.append(speed)
        if (count := count + len(speed)) * len(depth) > MOST_VALUES:
            raise InputError(
                f"over {count:,} profiles at {len(depth):,} depths won't fit in memory; "
                "choose a smaller box, fewer years or a larger depth step"
            )
    reading.finish(count)

    about = {key: np.concatenate([table[key] for table in tables]) for key in tables[0]}
    kept = ~_repeats(about)
    reading.rejected += Counter(duplicate=int(count - kept.sum()))
    sound_speed = np.empty((kept.sum(), len(depth)), np.float32)
    row = filled = 0
    speeds.reverse()
    while speeds:  # freeing each part as it is copied halves the peak
        part = speeds.pop()
        part, row = part[kept[row : row + len(part)]], row + len(part)
        sound_speed[filled : filled + len(part)] = part
        filled += len(part)
    units = {
        "surface_temperature": "degC",
        "latitude": "degrees_north",
        "longitude": "degrees_east",
    }
    each = {
        key: ("profile", values[kept], {"units": units[key]} if key in units else {})
        for key, values in about.items()
        if key not in ("file", "checksum")
    }
    described = {"units": "m s-1", "standard_name": "speed_of_sound_in_sea_water"}
    return xr.Dataset(
        {"sound_speed": (("profile", "depth"), sound_speed, described), **each},
        coords={"depth": ("depth", depth, {"units": "m", "positive": "down"})},
        attrs={"rejected": dict(reading.rejected.most_common())},
    )


def read_casts(
    files: Files, *, position: tuple[float, float] | None = None, time: np.datetime64 | None = None
) -> list[Cast]:
    """Every cast, as sampled. `position` and `time` serve casts that have none."""
    reading = ProfileFiles(files, {}, position, time)
    casts: dict[tuple, Cast] = {}
    for _, samples in reading.samples():
        if samples.gridded:
            raise InputError(f"{samples.source}: a gridded analysis, not measured casts")
        if not {"depth", "sound_speed"} <= samples.values.keys():
            samples = with_sound_speed(samples)
        reading.rejected += samples.rejected()
        samples = samples.keeping((samples.refusal == "")[samples.profile])
        about = samples.latitude, samples.longitude, samples.time, samples.platform
        for cast in CastRows(*about, samples.profile, samples.values).casts():
            place = round(cast.latitude, 2), round(cast.longitude, 2)
            casts.setdefault((cast.time, place, cast.sound_speed.round(2).tobytes()), cast)
    reading.finish(len(casts))
    return list(casts.values())


def _interpolated(
    depth: np.ndarray, batch: tuple[int, Samples]
) -> tuple[dict[str, np.ndarray], np.ndarray, Counter[str]]:
    number, samples = batch
    samples = with_sound_speed(samples)
    samples.refuse(samples.count(np.isfinite(samples.values["sound_speed"])) < 2, "only one sample")
    speed, surface_temperature = on_levels(samples, depth)
    samples.refuse(np.isnan(speed).all(axis=1), "no samples around the depths asked for")
    kept = samples.refusal == ""
    speed = speed[kept]
    table = {
        "surface_temperature": surface_temperature[kept],
        "time": samples.time[kept],
        "latitude": samples.latitude[kept],
        "longitude": wrap_longitude(samples.longitude[kept]),
        "platform": samples.platform[kept],
        "gridded": np.full(len(speed), samples.gridded),
        "file": np.full(len(speed), number),
        "checksum": np.nansum(speed, axis=1, dtype=float).round(1),
    }
    return table, speed, samples.rejected()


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
    if about["file"][0] == about["file"][-1]:
        return np.zeros(len(anonymous), bool)
    return about["file"] != pd.Series(about["file"]).groupby(keys).transform("first").to_numpy()
