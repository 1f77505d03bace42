import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

import sspkeras
import sspkeras_edge.cli
from sspkeras import prediction
from sspkeras.cli import main
from sspkeras_edge.inference.model import BUILT_IN

POINT = ["--at", "-20.3,80.4", "--time", "2026-02-01T06:00"]
POINTS = """time,latitude,longitude
2026-02-01T06:00Z,-20.3,80.4
2026-02-01,23,10
2026-02-09,-21,81
2026-01-01,-21,81
"""


def run(*arguments, program=main):
    return CliRunner().invoke(program, [str(a) for a in arguments], catch_exceptions=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    axes = {
        "time": pd.date_range("2026-01-31T12:00", periods=3),
        "lat": ("lat", np.arange(-29.5, -10), {"units": "degrees_north"}),
        "lon": ("lon", np.arange(70.5, 90), {"units": "degrees_east"}),
    }
    sst = (tuple(axes), np.full((3, 20, 20), 27.0), {"units": "degC"})
    xr.Dataset({"sst": sst}, axes).to_netcdf("sst.nc")
    (tmp_path / "points.csv").write_text(POINTS)
    (tmp_path / "empty.nc").touch()
    (tmp_path / "cut.tflite").write_bytes(BUILT_IN.read_bytes()[:100_000])
    return tmp_path


def test_points_come_back_in_order_each_with_its_status():
    result = run("predict", "--points", "points.csv", "--sst", "sst.nc", "--out", "out.nc")
    assert "1 ok, 1 stale, 1 climatology, 1 unavailable" in result.output
    written = xr.load_dataset("out.nc")
    assert written.status.values.tolist() == [0, 3, 1, 2]
    assert written.depth.values[[0, -1]].tolist() == [0, 2000]
    table = pd.DataFrame({"time": written.time, "latitude": written.latitude})
    called = sspkeras.Predictor(sst="sst.nc").points(table.assign(longitude=written.longitude))
    np.testing.assert_allclose(called.sound_speed, written.sound_speed, atol=1e-3)


def test_shore_and_vehicle_write_the_same_profile(folder):
    options = [*POINT, "--sst", 27, "--step", 5, "--out"]
    assert run("predict", *options, "shore.csv").exit_code == 0
    assert run("estimate", *options, "board.csv", program=sspkeras_edge.cli.main).exit_code == 0
    assert (folder / "shore.csv").read_text() == (folder / "board.csv").read_text()
    table = pd.read_csv("shore.csv", comment="#")
    assert (len(table), set(table.status)) == (401, {"ok"})
    one = run("estimate", *POINT, "--sst", 27, "--depth", 50, program=sspkeras_edge.cli.main)
    speed, status = one.output.split()
    assert (float(speed), status) == (pytest.approx(table.sound_speed[10], abs=0.011), "ok")


@pytest.mark.parametrize(
    ("other", "used"), [("sst.nc", "SST field used"), (27, "SST reading used")]
)
def test_each_row_has_its_own_reading_and_blanks_take_the_rest(folder, other, used):
    rows = [
        f"2026-02-01T06:00,-20.3,80.4,{own}" for own in ("25,", "28,", ",", "25,2026-01-25T06:00")
    ]
    (folder / "own.csv").write_text("\n".join(["time,latitude,longitude,sst,sst_time", *rows]))
    assert run("predict", "--points", "own.csv", "--sst", other, "--out", "o.csv").exit_code == 0
    surface = pd.read_csv("o.csv", comment="#").query("depth == 0").reset_index()
    np.testing.assert_allclose(surface.temperature[:3], [25, 28, 27], atol=0.7)
    assert "SST reading used" in surface.reasons[0] and used in surface.reasons[2]
    assert surface.sst_age[3] == (7 if other == 27 else 0)  # a fresher field outranks the reading
    called = sspkeras.Predictor(sst=other).points(pd.read_csv("own.csv", parse_dates=["sst_time"]))
    np.testing.assert_allclose(called.sound_speed[:, 0], surface.sound_speed, atol=0.01)


@pytest.mark.parametrize("command", [("predict", main), ("estimate", sspkeras_edge.cli.main)])
def test_a_dated_reading_ages_and_the_time_defaults_to_now(command, monkeypatch):
    monkeypatch.setattr("sspkeras_edge.times.now", lambda: np.datetime64("2026-02-11T00:00:00"))
    arguments = [command[0], *POINT[:2], "--sst", 27, "--sst-time"]
    old = run(*arguments, "2026-02-01", program=command[1]).output
    assert "Status: stale; SST age 10.0 days" in old and "old SST; SST reading used" in old
    later = run(*arguments, "2026-03-01", program=command[1])
    assert "no SST" in later.stdout and "2026-03-01 was not used" in later.stderr


def test_a_box_crosses_the_date_line_and_spans_days():
    days = ["--time", "2026-02-01", "--until", "2026-02-03"]
    assert run("predict", "--box", "10,12,178,-178", *days, "--out", "box.nc").exit_code == 0
    box = xr.load_dataset("box.nc")
    assert box.sound_speed.shape[:3] == (3, 2, 4)
    point = sspkeras.Predictor().point(11.5, -178.5, "2026-02-03")
    np.testing.assert_allclose(box.sound_speed[2, 1, 3], point.sound_speed, atol=0.01)
    called = sspkeras.Predictor().box(sspkeras.Box(10, 12, 178, -178), days[1], until=days[3])
    np.testing.assert_allclose(called.sound_speed, box.sound_speed, atol=1e-3)


def test_chunks_do_not_change_what_casts_do(folder, monkeypatch):
    rows = [f"2026-02-01T0{n}:00Z,-20.{n},80.4,{z},{1539 - z / 9}" for n in (3, 5) for z in (5, 90)]
    (folder / "casts.csv").write_text(
        "\n".join(["time,latitude,longitude,depth,sound_speed", *rows])
    )
    predictor = sspkeras.Predictor(sst="sst.nc", casts="casts.csv")
    whole = predictor.points("points.csv")
    monkeypatch.setattr(prediction, "_VALUES_PER_CHUNK", 1)
    assert whole.casts_used.values.tolist() == [2, 0, 2, 0]
    xr.testing.assert_allclose(predictor.points("points.csv"), whole, atol=0.01)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--at", "23,10", "--time", "2026-02-01"], "inland"),
        (["--at", "999,10", "--time", "2026-02-01"], "latitude 999"),
        (["--at", "north", "--time", "2026-02-01"], "LAT,LON"),
        ([*POINT, "--sst", "300"], "kelvin"),
        (["--points", "points.csv", "--sst", "nan"], "SST nan"),
        ([*POINT, "--sst", "absent.nc"], "absent.nc"),
        ([*POINT, "--sst", "empty.nc"], "empty.nc.*empty"),
        ([*POINT, "--model", "cut.tflite"], "cut short"),
        ([*POINT, "--model", "absent"], "no such model"),
        (["--points", "absent.csv"], "absent.csv"),
        (["--points", "points.csv", "--time", "2026-02-01"], "leave out --time"),
        ([*POINT, "--sst", "sst.nc", "--sst-time", "2026-02-01"], "needs --sst DEGREES"),
        (["--at", "0,0", "--time", "9999-12-31T23:59:59-05:00"], "years 1 to 9999"),
        ([], "one of"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_no_file(folder, arguments, cause):
    before = set(folder.iterdir())
    result = run("predict", *arguments, "--out", "out.nc")
    assert result.exit_code != 0
    assert len(result.output.splitlines()) == 1
    assert pd.Series([result.output]).str.contains(cause).item()
    assert set(folder.iterdir()) == before


def test_inspect_describes_the_built_in_model():
    facts = json.loads(run("inspect", "--json").output)
    assert facts["parameters"] <= 60_000
    assert facts["bytes"] <= 12_000_000
    assert facts["validation"]["rmse"] < facts["validation"]["atlas_rmse"]
    assert "48 levels, 0 to 2000 m" in run("inspect").output


def test_prediction_is_quiet_and_imports_no_tensorflow():
    script = f"""
import sys
from sspkeras.cli import main
main({["predict", *POINT, "--sst", "sst.nc"]}, standalone_mode=False)
assert not {{"tensorflow", "keras"}} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert "ok" in result.stdout


@pytest.mark.parametrize("bottom", [[], ["--bottom-depth", 1250]])
def test_a_step_changes_no_duct_and_no_sonar_file(bottom, tmp_path):
    (track := tmp_path / "track.csv").write_text("time,latitude,longitude\n2026-02-01,30.5,162.5")
    many, one = ["--points", track], ["--at", "30.5,162.5", "--time", "2026-02-01"]
    found = []
    for step in ([], ["--step", 300]):
        for places, name in ((many, "many.svp"), (many, "many.nc"), (one, "one.nc")):
            assert run("predict", *places, *step, *bottom, "--out", tmp_path / name).exit_code == 0
        files = [xr.load_dataset(tmp_path / name) for name in ("many.nc", "one.nc")]
        ducts = [(file.sonic_layer_depth.item(), file.channel_axis.item()) for file in files]
        found.append((ducts, (tmp_path / "many.svp").read_text()))
    assert found[0] == found[1]
    assert np.isfinite(found[0][0]).all() and files[0].depth[1] == 300
