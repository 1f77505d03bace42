"""A 500 km section beside one `predict --at` with the same files, which are simulated.

python benchmarks/sections.py
"""

import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr
from commands import write_sst
from timing import BIN, row

TIME = ["--time", "2026-08-02"]
AT, LINE = ["--at", "39.5,-68", *TIME], ["--from", "39.5,-68", "--to", "35.2,-66.3", *TIME]


def write_bathymetry(path: Path) -> None:
    """A tile of 15 by 15 degrees, as fine as GEBCO."""
    north, east = (start + (np.arange(3600) + 0.5) / 240 for start in (30, -75))
    height = (-4500 + 300 * np.sin(7 * north)[:, None] * np.cos(5 * east)).astype(np.int16)
    xr.Dataset({"elevation": (("lat", "lon"), height)}, {"lat": north, "lon": east}).to_netcdf(path)


def processor_seconds(*arguments: object) -> float:
    """The best of three runs. Unlike the time on the clock, other programs hardly change it."""
    used = [sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])]
    for _ in range(3):
        subprocess.run([BIN / "sspkeras", *map(str, arguments)], check=True, capture_output=True)
        used.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
    return float(np.diff(used).min())


def main(folder: Path) -> None:
    write_sst(sst := folder / "sst.nc")
    write_bathymetry(bathymetry := folder / "gebco.nc")
    cases = [("None", [], ["--bottom-depth", 5000], ".env")]
    files = ["--sst", sst], ["--bathymetry", bathymetry]
    cases += [("SST file; bathymetry", *files, ending) for ending in (".env", ".nc", ".png")]
    for name, inputs, seabed, ending in cases:
        one = processor_seconds("predict", *AT, *inputs, "--out", folder / f"one{ending}")
        whole = processor_seconds(
            "section", *LINE, *inputs, *seabed, "--out", folder / f"all{ending}"
        )
        row(name, f"`{ending}`", f"{one:.2f} s", f"{whole:.2f} s", f"{whole / one:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
