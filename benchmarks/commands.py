"""Commands and library calls, small and large, with the built-in model and simulated SST.

python benchmarks/commands.py
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from timing import command, per_call, row

import sspkeras
from sspkeras.history.atlas import LATITUDES, LONGITUDES, built_in_atlas
from sspkeras.sources import open_surface
from sspkeras_edge import Model
from sspkeras_edge.inference import Stencils, model_inputs, rows_at_once

DAYS = pd.date_range("2026-08-01T12:00", periods=10)
AT = ["--at", "24.5,162.5", "--time", "2026-08-02"]


def write_sst(path: Path) -> None:
    usual = built_in_atlas().temperature[7, ..., 0]
    noise = np.random.default_rng(0).normal(0, 0.1, (len(DAYS), *usual.shape)).astype(np.float32)
    axes = {
        "time": DAYS,
        "lat": ("lat", LATITUDES, {"units": "degrees_north"}),
        "lon": ("lon", LONGITUDES, {"units": "degrees_east"}),
    }
    xr.Dataset({"sst": (tuple(axes), usual + noise, {"units": "degC"})}, axes).to_netcdf(path)


def random_points(count: int) -> pd.DataFrame:
    random = np.random.default_rng(count)
    seconds = pd.to_timedelta(random.integers(0, 9 * 86400, count), "s")
    latitude, longitude = random.uniform([-50, -180], [20, -110], (count, 2)).round(4).T
    return pd.DataFrame({"time": DAYS[0] + seconds, "latitude": latitude, "longitude": longitude})


def bare_interpreter(points: pd.DataFrame, sst: Path) -> float:
    """Seconds for LiteRT alone, on one thread, with its inputs ready."""
    place = points.latitude.values, points.longitude.values, points.time.values.astype("M8[s]")
    stencils = open_surface(sst, "sst").stencils(*place)
    inputs, model = model_inputs(*place, stencils, Stencils.missing(len(points))), Model()
    rows = rows_at_once(len(model.depth))
    batch = {name: values[:rows] for name, values in inputs.items()}
    return per_call(lambda: model.run(batch)) * len(points) / rows


def main(folder: Path) -> None:
    sst, table, out = folder / "sst.nc", folder / "points.csv", folder / "out.nc"
    write_sst(sst)

    def show(name: str, *line: object, runs: int = 3, profiles: int = 0) -> None:
        seconds, megabytes = command(*line, runs=runs)
        rate = f", {profiles / seconds:,.0f} a second" * bool(profiles)
        row(name, f"{seconds:.2f} s{rate}", f"{megabytes:,.0f} MB")

    show("importing click and NumPy", "python", "-c", "import click, numpy", runs=7)
    show("`sspkeras --help`", "sspkeras", "--help", runs=7)
    show("importing NumPy and LiteRT", "python", "-c", "import numpy, ai_edge_litert.interpreter")
    show("`sspkeras-edge estimate`", "sspkeras-edge", "estimate", *AT, "--sst", 29.1)
    show("`sspkeras-edge selftest`", "sspkeras-edge", "selftest")
    show("`sspkeras inspect`", "sspkeras", "inspect")
    show("`sspkeras predict --at`, typed SST", "sspkeras", "predict", *AT, "--sst", 29.1)
    show("importing xarray and netCDF4", "python", "-c", "import xarray, netCDF4")
    show("`sspkeras predict --at`, SST from a file", "sspkeras", "predict", *AT, "--sst", sst)
    packet, state = folder / "p.sbd", ["--state", folder / "state"]
    show("`sspkeras pack`", "sspkeras", "pack", *AT, "--sst", sst, "--out", packet)
    show("`sspkeras-edge receive`", "sspkeras-edge", "receive", packet, *state)
    show("`sspkeras-edge install`", "sspkeras-edge", "install", Model().path, *state)
    predict = ["sspkeras", "predict", "--sst", sst, "--out", out]
    for count, runs in ((100, 3), (200_000, 2), (2_000_000, 1)):
        random_points(count).to_csv(table, index=False)
        show(
            f"`predict --points`, {count:,}", *predict, "--points", table, runs=runs, profiles=count
        )
    box = ["--box", "-50,0,-170,-120", "--resolution", 0.25, "--time", DAYS[0], "--until", DAYS[4]]
    show("`predict --box`, 200,000", *predict, *box, runs=2, profiles=200_000)
    points, predictor = random_points(200_000), sspkeras.Predictor(sst=sst)
    row("`Predictor.points`, 200,000", f"{per_call(lambda: predictor.points(points)):.2f} s", "")
    row("the bare interpreter, one thread, 200,000", f"{bare_interpreter(points, sst):.2f} s", "")
    one = per_call(lambda: predictor.point(24.5, 162.5, "2026-08-02"))
    row("`Predictor.point`, SST from a file", f"{one * 1e3:.1f} ms", "")
    crop = ["--box", "5,46,150,171", "--out", folder / "box.tflite"]
    show("`sspkeras export --box`", "sspkeras", "export", *crop, runs=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
