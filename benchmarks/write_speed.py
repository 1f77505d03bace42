"""Time `write_estimates` beside xarray's and pandas's own writers, on made-up profiles.

python benchmarks/write_speed.py [PROFILES]

Each method runs in a process of its own, so that the peak memory is its own. Times include
flushing to disk. The rivals are given all the profiles at once, which they need.
"""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import xarray as xr

from sspkeras.outputs import write_estimates

CHUNK, LEVELS = 10_000, 48
PANDAS_MOST = 200_000  # profiles; ten times this takes minutes and several GB


def chunks(count: int) -> Iterator[xr.Dataset]:
    random = np.random.default_rng(0)
    noise = random.random((CHUNK, LEVELS), np.float32)
    chunk = xr.Dataset(
        {
            "sound_speed": (("profile", "depth"), 1480 + 50 * noise),
            "sound_speed_std": (("profile", "depth"), 3 * noise),
            "status": ("profile", np.zeros(CHUNK, np.int8)),
            "sst_age": ("profile", np.ones(CHUNK, np.float32)),
            "casts_used": ("profile", np.zeros(CHUNK, np.int32)),
        },
        {
            "time": ("profile", np.datetime64("2026-08-01", "s") + np.arange(CHUNK)),
            "latitude": ("profile", random.uniform(-60, 60, CHUNK).round(4)),
            "longitude": ("profile", random.uniform(-180, 180, CHUNK).round(4)),
            "depth": np.linspace(0, 2000, LEVELS).round(),
        },
    )
    for start in range(0, count, CHUNK):
        yield chunk.isel(profile=slice(count - start)).copy(deep=True)


def measure(method: str, ending: str, count: int) -> str:
    next(chunks(1))  # xarray imports dask on first use, which is no part of writing
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"estimates{ending}"
        start = time.perf_counter()
        if method == "sspkeras":
            write_estimates(chunks(count), path)
        else:
            whole = xr.concat(list(chunks(count)), "profile")
            if method == "xarray":
                whole.to_netcdf(path)
            else:
                whole.to_dataframe(["profile", "depth"]).round({"sound_speed": 3}).to_csv(path)
            with path.open("ab") as file:
                os.fsync(file.fileno())
        seconds, size = time.perf_counter() - start, path.stat().st_size
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return f"{ending:6}{method:9}{seconds:7.2f} s {peak:6.0f} MB peak {size / 1e6:6.0f} MB written"


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
    methods = [("sspkeras", ".nc"), ("xarray", ".nc"), ("sspkeras", ".json"), ("sspkeras", ".csv")]
    if count <= PANDAS_MOST:
        methods.append(("pandas", ".csv"))
    print(f"{count} profiles of {LEVELS} levels")
    for method, ending in methods:
        with ProcessPoolExecutor(1) as process:
            print(process.submit(measure, method, ending, count).result(), flush=True)


if __name__ == "__main__":
    main()
