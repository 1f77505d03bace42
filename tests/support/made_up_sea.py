"""A made-up sea with a known sound speed, written as providers lay their files out."""

import gsw
import numpy as np
import xarray as xr

LATITUDE, LONGITUDE = np.array([10.5, 11.5, 12.5]), np.array([178.5, 179.5, 180.5, 181.5])
LEVELS = np.concatenate([np.arange(0, 200, 10.0), np.arange(200, 2051, 50.0)])
DEPTH = np.array([0, 50, 300, 1000, 1950.0])


def temperature(depth, latitude=11.5, longitude=180.0, month=1):
    surface = 22 - 0.3 * latitude + 0.1 * (longitude % 360 - 180) + 0.5 * month
    return 2 + surface * np.exp(-depth / 900)


def salinity(depth):
    return 34.2 + depth / 4000


def speed(depth, latitude=11.5, longitude=180.0, month=1):
    pressure = gsw.p_from_z(-depth, latitude)
    absolute = gsw.SA_from_SP(salinity(depth), pressure, longitude, latitude)
    in_situ = temperature(depth, latitude, longitude, month)
    return gsw.sound_speed_t_exact(absolute, in_situ, pressure)


def analysis(month=1, *, dbar=False, potential=False):
    """Variables `t` and `s` on (z, lat, lon), with no attributes. The first cell is land."""
    level, north, east = np.meshgrid(LEVELS, LATITUDE, LONGITUDE, indexing="ij")
    depth = -gsw.z_from_p(level, north) if dbar else level
    warmth, salt = temperature(depth, north, east, month), salinity(depth)
    if potential:
        pressure = gsw.p_from_z(-depth, north)
        warmth = gsw.pt0_from_t(gsw.SA_from_SP(salt, pressure, east, north), warmth, pressure)
    warmth[:, 0, 0] = salt[:, 0, 0] = np.nan
    dims = ("z", "lat", "lon")
    coords = {"z": LEVELS, "lat": LATITUDE, "lon": LONGITUDE}
    return xr.Dataset({"t": (dims, warmth), "s": (dims, salt)}, coords)


def described(dataset, **attributes):
    """A copy in which each named variable has the given attributes, or just the given units."""
    dataset = dataset.copy(deep=True)
    for name, given in attributes.items():
        dataset[name].attrs |= {"units": given} if isinstance(given, str) else given
    return dataset


def saved(dataset, path, **options):
    path.parent.mkdir(exist_ok=True)
    dataset.to_netcdf(path, **options)
    return path


def sst(latitude, longitude, day=0):
    """Linear near the date line, so that a cell's mean is the value at its centre."""
    return 15 + 0.1 * latitude + 0.02 * abs((longitude - 90) % 360 - 180) + 0.05 * day


def sst_field(days=(0,), step=0.25, latitude=(8, 16), longitude=(174, 186)):
    """Daily fields stamped at noon, with days counted from 1 January 2023."""
    north, east = (np.arange(low + step / 2, high, step) for low, high in (latitude, longitude))
    days = np.array(days)
    values = sst(north[:, None], east, days[:, None, None]).astype(np.float32)
    return xr.Dataset(
        {"sst": (("time", "lat", "lon"), values, {"units": "Celsius"})},
        {
            "time": ("time", days, {"units": "days since 2023-01-01 12:00"}),
            "lat": north,
            "lon": east,
        },
    )


def argo_rows(profiles):
    """An ERDDAP table of (float, time, latitude, longitude) profiles, in mode R."""
    count, levels = len(profiles), len(LEVELS)
    platform, time, north, east = (np.repeat(c, levels) for c in zip(*profiles, strict=True))
    depth = np.tile(LEVELS + 1, count)
    columns = {
        "platform_number": platform.astype("S"),
        "cycle_number": np.repeat(np.arange(count, dtype=np.int32), levels),
        "time": time.astype("datetime64[s]").astype(float),
        "latitude": north.astype(float),
        "longitude": east.astype(float),
        "pres": gsw.p_from_z(-depth, north),
        "temp": temperature(depth, north, east),
        "psal": salinity(depth),
    }
    letters = {"data_mode": b"R", "direction": b"A", "time_qc": b"1", "position_qc": b"1"}
    for name in ("pres", "temp", "psal"):
        columns[f"{name}_adjusted"] = depth * np.nan
        letters |= {f"{name}_qc": b"1", f"{name}_adjusted_qc": b" "}
    columns |= {name: np.full(len(depth), letter) for name, letter in letters.items()}
    rows = xr.Dataset({name: ("row", values) for name, values in columns.items()})
    return described(rows, time="seconds since 1970-01-01T00:00:00Z")
