"""Real BELLHOP and PyRAM run a section across the Gulf Stream, from the files as written."""

import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import bellhop
from sspkeras import Predictor, write_section

SCRIPT = Path(__file__).parents[2] / "scripts" / "section_loss.py"
read_ram_input = runpy.run_path(str(SCRIPT))["read_ram_input"]

THORP = 0.0034  # dB/km at 25 Hz. BELLHOP adds it, and RAM's water absorbs nothing.
# In a process of its own, since Numba and TensorFlow each bring an LLVM.
PYRAM = f"""
import pathlib, runpy, numpy as np
ranges, depth, loss = runpy.run_path({str(SCRIPT)!r})["run_pyram"](pathlib.Path("ram.in"))
np.savez("waves.npz", range=ranges, depth=depth, power=10 ** (-loss / 10))
"""


@pytest.fixture(scope="module")
def section():
    """The season's usual water, over a made-up continental rise."""
    north = np.linspace(34, 41, 57)
    height = np.tile(-4300 + 800 * np.tanh(north - 38.5) + 30 * np.sin(9 * north), (2, 1)).T
    grid = xr.Dataset({"elevation": (("lat", "lon"), height)}, {"lat": north, "lon": [-70, -65]})
    ends = [(39.5, -68), (35.2, -66.3)]
    return Predictor().section(ends, "2026-03-15", spacing=20, bathymetry=grid)


def read_shade_file(path, length):
    """Equal records: the receivers' depths in the ninth, and pressures from the eleventh."""
    words = np.fromfile(path, "f4")
    records = words.reshape(-1, words.view("i4")[0])
    depths, ranges = records[2].view("i4")[5:7]
    power = abs(records[10:, : 2 * ranges].copy().view("c8")) ** 2
    along = np.linspace(0, length, ranges)
    return {"depth": records[8, :depths], "range": along, "power": power}


def mean_loss(field, top, bottom):
    """dB in that layer, for each 100 km after the first."""
    layer = field["power"][(field["depth"] > top) & (field["depth"] < bottom)].mean(0)
    return -10 * np.log10([layer[field["range"] // 100_000 == n].mean() for n in range(1, 5)])


@pytest.mark.slow
@pytest.mark.skipif(not bellhop.PYTHON, reason="set SSPKERAS_BELLHOP_PYTHON: see .ci/run")
def test_bellhop_and_pyram_agree_on_the_loss(section, tmp_path):
    for name in ("sea.env", "ram.in"):
        write_section(section, tmp_path / name, frequency=25, source_depth=300)
    subprocess.run([bellhop.program(), "sea"], cwd=tmp_path, check=True, capture_output=True)
    subprocess.run([sys.executable, "-c", PYRAM], cwd=tmp_path, check=True)
    assert "FATAL" not in (tmp_path / "sea.prt").read_text()
    rays = read_shade_file(tmp_path / "sea.shd", section.range[-1])
    waves = np.load(tmp_path / "waves.npz")
    rays["power"] *= 10 ** (THORP * rays["range"] / 10_000)
    for layer in ((0, 3000), (700, 1500)):
        np.testing.assert_allclose(mean_loss(rays, *layer), mean_loss(waves, *layer), atol=1)


def test_the_bellhop_files_hold_the_section(section, tmp_path):
    write_section(section, tmp_path / "a.env")
    ranges, *speed = np.loadtxt(tmp_path / "a.ssp", skiprows=1)
    np.testing.assert_allclose(1000 * ranges[1:-1], section.range, atol=0.01)
    np.testing.assert_allclose(np.transpose(speed)[1:-1], section.sound_speed, atol=0.006)
    seabed = np.interp(section.range / 1000, *np.loadtxt(tmp_path / "a.bty", skiprows=2).T)
    np.testing.assert_allclose(seabed, section.seabed, atol=0.6)


@pytest.mark.parametrize("frequency", [20, 1000])
def test_the_ram_file_keeps_to_rams_own_rules(section, tmp_path, frequency):
    write_section(section, tmp_path / "ram.in", frequency=frequency)
    read = read_ram_input(tmp_path / "ram.in")
    assert len(read["rbzb"]) < 100 and np.diff(read["rbzb"][:, 0]).min() > read["dr"]
    np.testing.assert_allclose(np.interp(section.range, *read["rbzb"].T), section.seabed, atol=5)
    assert (np.diff((read["z_ss"] / read["dz"]).round()) >= 1).all()
    nearest = read["rp_ss"].searchsorted(section.range + 9000, "right") - 1
    assert nearest.tolist() == list(range(len(section.range)))
    for written, speed in zip(read["cw"].T, section.sound_speed, strict=True):
        np.testing.assert_allclose(
            written, np.interp(read["z_ss"], section.depth, speed), atol=0.01
        )


def test_very_fine_depths_are_thinned_for_bellhop(section, tmp_path):
    depth = np.linspace(0, section.depth[-1], 9000)
    speed = np.array([np.interp(depth, section.depth, row) for row in section.sound_speed])
    write_section(replace(section, depth=depth, sound_speed=speed), tmp_path / "a.env")
    rows = (tmp_path / "a.env").read_text().partition("'A*'")[0].splitlines()[5:]
    kept, written = np.loadtxt(rows, usecols=0), np.loadtxt(tmp_path / "a.ssp", skiprows=2)
    assert len(kept) == len(written) <= 2000
    np.testing.assert_allclose(np.interp(depth, kept, written[:, -1]), speed[-1], atol=0.03)
