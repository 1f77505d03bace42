"""`sspkeras train` on a simulated world's floats and daily fields, stage by stage.

python benchmarks/argo_scale.py [SHARE ...]

A share of 1 is a million profiles and ten years; the default is 0.1 and 1. The settings are those
of configs/argo.yaml, for one epoch. It needs 6 GB of temporary disk, and Linux.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import psutil
import xarray as xr
import yaml
from scipy.ndimage import gaussian_filter
from timing import BIN, row

from sspkeras.config import load_config
from sspkeras.dataset.simulation import EDDY_LIFT, EDDY_WARMTH, LABEL
from sspkeras.history.atlas import built_in_atlas, cell_of
from sspkeras.levels import interpolation, model_levels

PROFILES, DAYS, CYCLE = 1_000_000, 3650, 10
FIRST_DAY = np.datetime64("2010-01-01T12:00:00")
CONFIG = Path(__file__).parents[1] / "configs" / "argo.yaml"
ICE = 66  # degrees, beyond which an altimeter sees nothing
# The line that opens each stage.
STAGES = {
    "Start": "",
    "Profiles": "Reading profiles",
    "SST": "Matching SST",
    "Sea level": "Matching sea level",
    "Split": ".* profiles to train on",
    "History": "Fitting the history",
    "One epoch": "Training on",
    "Calibration": ".* after epoch 1",
    "Export": "Exporting",
    "Report": "Writing the report",
}


def write_world(folder: Path, profiles: int, days: int) -> None:
    """A file a month of each kind. Eddies drift west, lifting the sea and sinking its layers."""
    atlas, random = built_in_atlas(), np.random.default_rng(0)
    depth = model_levels(2000)
    to_levels = interpolation(atlas.depth, depth)
    latitude, longitude = np.arange(-89.5, 90), np.arange(-179.5, 180)
    axes = {
        "lat": ("lat", latitude, {"units": "degrees_north"}),
        "lon": ("lon", longitude, {"units": "degrees_east"}),
    }
    eddies = gaussian_filter(random.standard_normal((180, 360), np.float32), 1.2, mode="wrap")
    eddies *= EDDY_LIFT / eddies.std()
    open_sea = np.argwhere(atlas.sea & (abs(latitude) < ICE + 4)[:, None])
    floats = profiles * CYCLE // days
    for name in ("argo", "sst", "sea-level"):
        (folder / name).mkdir()
    every_day = FIRST_DAY + np.arange(days) * np.timedelta64(1, "D")
    for month in np.unique(every_day.astype("datetime64[M]")):
        day = np.flatnonzero(every_day.astype("datetime64[M]") == month)
        temperature, salinity = (
            x[month.astype(int) % 12] for x in (atlas.temperature, atlas.salinity)
        )
        sinking = np.array([np.roll(eddies, -n // 15, 1) for n in day])
        sst = temperature[..., 0] + EDDY_WARMTH * sinking
        height = np.where(atlas.sea & (abs(latitude) < ICE)[:, None], sinking / 500, np.nan)
        for name, variable, values, units in (
            ("sst", "sst", sst.clip(-1.8), "degC"),
            ("sea-level", "adt", height, "m"),
        ):
            values = (
                values
                + random.standard_normal(values.shape, np.float32) * np.nanstd(values[0]) / 50
            )
            field = {
                variable: (("time", "lat", "lon"), values.astype(np.float32), {"units": units})
            }
            dataset = xr.Dataset(field, axes | {"time": every_day[day]}, LABEL)
            dataset.to_netcdf(folder / name / f"{variable}-{month}.nc")

        # Each float surfaces every tenth day, anywhere: harder on memory than real tracks are.
        when, number = np.nonzero(day[:, None] % CYCLE == np.arange(floats) % CYCLE)
        north, east = (random.choice(open_sea, len(when)) + random.random((len(when), 2))).T
        cell = cell_of(north - 90, east - 180)
        usual, sunk = temperature[cell] @ to_levels, sinking[when, *cell][:, None]
        measured = usual - sunk * np.gradient(usual, depth, axis=1) * (1 - np.exp(-depth / 120))
        measured += EDDY_WARMTH * sunk * np.exp(-depth / 70)
        measured += random.normal(0, 0.1, measured.shape) * np.exp(-depth / 800)
        levels = ("N_PROF", "N_LEVELS")
        samples = {
            "PRES": 1.015 * depth + 0 * usual,
            "TEMP": measured.clip(-1.8, 35),
            "PSAL": salinity[cell] @ to_levels,
        }
        argo = {name: (levels, x.astype(np.float32)) for name, x in samples.items()} | {
            "PLATFORM_NUMBER": ("N_PROF", (5_900_000 + number).astype("S8")),
            "CYCLE_NUMBER": ("N_PROF", day[when] // CYCLE),
            "LATITUDE": ("N_PROF", north - 90),
            "LONGITUDE": ("N_PROF", east - 180),
            "JULD": ("N_PROF", every_day[day[when]]),
        }
        xr.Dataset(argo, attrs=LABEL).to_netcdf(folder / "argo" / f"{month}_prof.nc")


def measured_run(folder: Path) -> dict[str, list[float]]:
    """By stage: processor seconds, and the peak GB with and without mapped files."""
    settings = load_config(CONFIG).model_dump(mode="json", exclude_defaults=True)
    settings["training"]["epochs"] = 1
    settings["variables"] = {"sea_level": "adt"}  # whose zero is made up
    (folder / "argo.yaml").write_text(yaml.safe_dump(settings))
    command = [BIN / "sspkeras", "train", folder / "argo.yaml", "--out", folder / "run"]
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    process = psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
    marks, ended, disk = {"Start": [0.0, 0.0, 0.0]}, threading.Event(), 0

    def watch() -> None:
        while not ended.wait(0.05):
            memory, mark = process.memory_info(), [*marks.values()][-1]
            mark[1:] = np.maximum(
                mark[1:], np.array([memory.rss, memory.rss - memory.shared]) / 1e9
            )

    watcher = threading.Thread(target=watch)
    watcher.start()
    for line in process.stdout:
        for stage, opening in STAGES.items():
            if stage not in marks and re.match(opening, line):
                marks[stage] = [sum(process.cpu_times()[:4]), 0.0, 0.0]
                disk = max(disk, sum(x.stat().st_size for x in folder.glob("run.partial/*.*")))
        print(f"{sum(process.cpu_times()[:4]):5.0f} s  {line}", end="", file=sys.stderr)
    ended.set()
    watcher.join()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("training failed")
    total = usage.ru_utime + usage.ru_stime
    seconds = np.diff([*(mark[0] for mark in marks.values()), total])
    model = json.loads((folder / "run/metrics.json").read_text())["model"]
    print(model["validation"], f"work folder {disk / 1e9:.2f} GB", file=sys.stderr)
    stages = {stage: [s, *marks[stage][1:]] for stage, s in zip(marks, seconds, strict=True)}
    return stages | {"All": [total, *np.max([mark[1:] for mark in marks.values()], 0)]}


if __name__ == "__main__":
    for share in map(float, sys.argv[1:] or ("0.1", "1")):
        with tempfile.TemporaryDirectory() as scratch:
            write_world(Path(scratch), round(share * PROFILES), round(share * DAYS))
            found = measured_run(Path(scratch))
        row(f"{share * PROFILES:,.0f} simulated profiles", "Processor", "Peak", "Less mapped files")
        for stage, (seconds, peak, private) in found.items():
            row(stage, f"{seconds:.1f} s", f"{peak:.2f} GB", f"{private:.2f} GB")
