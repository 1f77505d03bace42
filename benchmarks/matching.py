"""Time the readers, and matching to SST beside xarray's `open_mfdataset` with `interp`.

python benchmarks/matching.py [--oisst FILE] [--profiles 10000] [--days 60] [--read 500000]

The days are copies of one NCEI OISST file if it is given, or else simulated in its layout. Each
method runs in a process of its own, after its imports, and the best of three runs is reported.
xarray gives one interpolated value a profile; sspkeras gives a stencil of 25 cell means.
"""

import argparse
import multiprocessing
import resource
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import dask.array  # noqa: F401 (neither method is timed importing these)
import distributed  # noqa: F401
import h5py  # noqa: F401
import netCDF4
import numpy as np
import pandas as pd
import scipy.interpolate  # noqa: F401
import xarray as xr

from sspkeras.sources import open_surface, read_profiles
from sspkeras_edge.points import read_points

FIRST_DAY, FIRST_DAY_NUMBER = np.datetime64("2023-01-01"), 16436
RUNS = 3


def simulate_day(path: Path) -> None:
    north, east = np.arange(-89.875, 90, 0.25), np.arange(0.125, 360, 0.25)
    noise = np.random.default_rng(0).normal(0, 0.1, (720, 1440))
    field = 28 * np.cos(np.radians(north[:, None])) ** 2 + np.sin(east / 3) + noise
    field[:, (east % 120) < 40] = np.nan
    dims, values = ("time", "zlev", "lat", "lon"), field[None, None]
    days = "time", [0.0], {"units": "days since 1978-01-01 12:00:00"}
    dataset = xr.Dataset(
        {name: (dims, values, {"units": "Celsius"}) for name in ("sst", "anom", "err", "ice")},
        {"time": days, "zlev": [0.0], "lat": north, "lon": east},
    )
    packing = {"dtype": "int16", "scale_factor": np.float32(0.01), "_FillValue": -999, "zlib": True}
    dataset.to_netcdf(path, encoding=dict.fromkeys(dataset.data_vars, packing))


def write_matching_inputs(folder: Path, template: Path, days: int, profiles: int) -> None:
    (folder / "sst").mkdir()
    for day in range(days):
        path = folder / f"sst/oisst-avhrr-v02r01.{(FIRST_DAY + day).item():%Y%m%d}.nc"
        shutil.copyfile(template, path)
        with netCDF4.Dataset(path, "a") as file:
            file["time"][0] = FIRST_DAY_NUMBER + day
    sea = xr.load_dataset(template).sst.squeeze()
    random = np.random.default_rng(0)
    row, column = random.choice(np.argwhere(sea.notnull().values), profiles).T
    seconds = random.integers(43_200, days * 86_400 - 43_200, profiles)
    np.savez(
        folder / "points.npz",
        latitude=sea.lat.values[row] + random.uniform(-0.1, 0.1, profiles),
        longitude=sea.lon.values[column] + random.uniform(-0.1, 0.1, profiles),
        time=FIRST_DAY.astype("datetime64[s]") + seconds,
    )


def write_reading_inputs(folder: Path, count: int) -> None:
    random = np.random.default_rng(0)
    pressure = np.linspace(0, 1975, 58)
    warmth = random.uniform(5, 25, (count, 1)).astype("f4") * np.exp(-pressure / 900).astype("f4")
    about = {
        "time": FIRST_DAY.astype("datetime64[s]") + random.integers(0, 10**8, count),
        "latitude": random.uniform(-60, 60, count).round(4),
        "longitude": random.uniform(-180, 180, count).round(4),
    }
    variables = {name: ("profile", values) for name, values in about.items()}
    variables["temperature"] = ("profile", "pressure"), warmth
    variables["salinity"] = ("profile", "pressure"), 34 + warmth / 20
    xr.Dataset(variables, {"pressure": pressure}).to_netcdf(folder / "profiles.nc")
    pd.DataFrame(about).head(200_000).to_csv(folder / "points.csv", index=False)


def match_with_sspkeras(folder: Path) -> np.ndarray:
    stencils = open_surface(folder / "sst", "sst").stencils(**np.load(folder / "points.npz"))
    return stencils.values[:, 2, 2]


def match_with_xarray(folder: Path) -> np.ndarray:
    at = {
        name: xr.DataArray(v, dims="profile") for name, v in np.load(folder / "points.npz").items()
    }
    with xr.open_mfdataset(sorted((folder / "sst").iterdir())) as archive:
        field = archive.sst.squeeze("zlev")
        moments = at["time"].astype("datetime64[ns]")
        return field.interp(time=moments, lat=at["latitude"], lon=at["longitude"]).values


def profiles_onto_50_levels(folder: Path) -> int:
    return read_profiles(folder / "profiles.nc", depth=np.linspace(0, 1950, 50)).sizes["profile"]


def points_with_sspkeras(folder: Path) -> int:
    return len(read_points(folder / "points.csv"))


def points_with_pandas(folder: Path) -> int:
    return len(pd.read_csv(folder / "points.csv", parse_dates=["time"]))


def _timed(method: Callable, folder: Path) -> tuple[float, float, object]:
    start = time.perf_counter()
    result = method(folder)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, result


def apart(function: Callable, *arguments: object) -> tuple:
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        return process.submit(function, *arguments).result()


def report(method: Callable, folder: Path, runs: int = RUNS) -> tuple[float, object]:
    seconds, kilobytes, result = min(
        (apart(_timed, method, folder) for _ in range(runs)), key=lambda r: r[0]
    )
    print(f"  {method.__name__.replace('_', ' '):28}{seconds:7.2f} s{kilobytes / 1000:7.0f} MB")
    return seconds, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--oisst", type=Path, help="a daily global file from NCEI")
    parser.add_argument("--profiles", type=int, default=10_000, help="profiles to match")
    parser.add_argument("--days", type=int, default=60)
    parser.add_argument("--read", type=int, default=500_000, help="profiles to read; 0 to skip")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        template = args.oisst or folder / "simulated.nc"
        if not args.oisst:
            simulate_day(template)
        apart(write_matching_inputs, folder, template, args.days, args.profiles)
        kind = "copies of a real" if args.oisst else "copies of a simulated"
        print(f"Matching {args.profiles:,} profiles to {args.days} {kind} OISST day")
        ours, cells = report(match_with_sspkeras, folder)
        theirs, interpolated = report(match_with_xarray, folder)
        difference = np.nanmedian(np.abs(cells - interpolated))
        print(f"  {theirs / ours:.1f} times as fast; median difference {difference:.2f} C")
        if args.read:
            apart(write_reading_inputs, folder, args.read)
            print(
                f"Reading {args.read:,} simulated profiles, and {min(args.read, 200_000):,} points"
            )
            report(profiles_onto_50_levels, folder, runs=1)
            report(points_with_sspkeras, folder)
            report(points_with_pandas, folder)


if __name__ == "__main__":
    main()
