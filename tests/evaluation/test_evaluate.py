import json
import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

from output_samples import down_to
from sspkeras import Box, InputError, Predictor, evaluate
from sspkeras.cli import main
from sspkeras.dataset.simulation import write_simulated_ocean
from sspkeras.evaluation.report import page
from sspkeras.evaluation.report.page import ReportFolder
from sspkeras.history.atlas import built_in_atlas
from sspkeras_edge.inference.model import Model

YEAR = int(Model().description["training"]["last"][:4]) + 1
STATIONS = pd.DataFrame(
    {
        "time": pd.date_range(f"{YEAR}-04-03T06:00", periods=14, freq="20h"),
        "latitude": 14.2 + 0.23 * np.arange(14),
        "longitude": 115.9 + np.cos(np.arange(14)).round(2),
        "sst": 27.5 + np.sin(np.arange(14)).round(2),
    }
)


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """Casts to 3500 m that are the model's own answers, 1 m/s slow above 2000 m and 3 below."""
    home = tmp_path_factory.mktemp("trial")
    STATIONS.to_csv(home / "stations.csv", index=False)
    predictor, casts = Predictor(sst=home / "stations.csv"), []
    for time, latitude, longitude, _ in STATIONS.itertuples(index=False):
        depth, speed = down_to(3500, predictor.profile(latitude, longitude, time))
        place = {"time": time, "latitude": latitude, "longitude": longitude}
        slow = speed - np.where(depth > 2000, 3, 1)
        casts.append(pd.DataFrame(place | {"depth": depth, "sound_speed": slow}))
    pd.concat(casts).to_csv(home / "casts.csv", index=False)
    return {"profiles": home / "casts.csv", "sst": home / "stations.csv"}


def run(**options):
    words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return CliRunner().invoke(main, ["evaluate", *words])


def written(path):
    return json.loads((path / "metrics.json").read_text())


@pytest.mark.slow
def test_a_sea_trial_goes_through_the_command_without_tensorflow(trial, tmp_path):
    script = "from sspkeras.cli import main; import sys; main(standalone_mode=False); "
    script += "sys.exit('tensorflow' in sys.modules)"
    options = [f"--{name}={path}" for name, path in trial.items()]
    command = [sys.executable, "-c", script, "evaluate", *options, "--out", tmp_path / "a" / "b"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    metrics = written(tmp_path / "a" / "b")
    assert metrics["verdict"]["headline"] in done.stdout
    assert (metrics["format_version"], metrics["data"]["with_sst"]) == (1, 14)
    assert metrics["data"]["within_training"] == 0
    rmse = metrics["methods"]["network"]["rmse"]
    assert [rmse["whole"], rmse["0-200"], rmse["below"]] == pytest.approx([1, 1, 3], abs=0.02)
    assert metrics["by_depth"]["depth"][metrics["by_depth"]["profiles"].index(0) - 1] == 3500
    assert "below" not in metrics["methods"]["history"]["rmse"]
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["b"]


def test_one_shallow_cast_takes_its_place_and_time_from_options(trial, tmp_path):
    (tmp_path / "cast.csv").write_text("depth,sound_speed\n1,1540\n4,1540.2\n8,1540.1\n")
    files = {"profiles": tmp_path / "cast.csv", "sst": trial["sst"], "out": tmp_path / "out"}
    assert "no position" in run(**files).output
    result = run(**files, cast_at="14.2,116.9", cast_time=f"{YEAR}-04-03T07:00")
    assert result.exit_code == 0, result.exception
    metrics = written(tmp_path / "out")
    assert list(metrics["bands"]) == ["whole"]
    assert metrics["verdict"]["against"]["atlas"]["outcome"] == "unknown"


def changed(trial, tmp_path, name, change):
    change(pd.read_csv(trial[name], parse_dates=["time"])).to_csv(tmp_path / name, index=False)
    return trial | {name: (tmp_path / name).rename(tmp_path / f"{name}.csv")}


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.assign(time=rows.time + pd.Timedelta(days=60)),
        lambda rows: rows.assign(time=rows.time - pd.Timedelta(days=60)),
        lambda rows: rows.assign(longitude=rows.longitude + 40),
    ],
)
def test_sst_of_another_time_or_place_is_a_one_line_error(trial, tmp_path, change):
    result = run(**changed(trial, tmp_path, "sst", change), out=tmp_path / "out")
    assert result.exit_code == 1
    [line] = result.output.splitlines()
    assert "sst.csv: the SST" in line
    assert "does not overlap the profiles" in line
    assert not (tmp_path / "out").exists()


def test_a_cast_inland_is_counted_and_not_scored(trial, tmp_path):
    def move(rows):
        return rows.assign(latitude=rows.latitude.where(rows.latitude > 14.3, 40))

    metrics = evaluate(**changed(trial, tmp_path, "profiles", move)).metrics
    assert (metrics["data"]["profiles"], metrics["data"]["unavailable"]) == (13, 1)
    assert any("no estimate for 1 " in warning for warning in metrics["verdict"]["warnings"])


def test_rivals_never_see_the_profiles_being_scored(trial, tmp_path):
    with pytest.raises(InputError, match="but those being scored"):
        evaluate(**trial, history=trial["profiles"])

    def earlier(rows):
        return rows.assign(time=rows.time - pd.Timedelta(days=365))

    history = [trial["profiles"], changed(trial, tmp_path, "profiles", earlier)["profiles"]]
    metrics = evaluate(**trial, history=history).metrics
    assert metrics["data"]["history_profiles"] == 14
    assert {"seof_r", "sitp", "mean"} < set(metrics["methods"])


def test_a_report_replaces_nothing_unasked(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    ReportFolder(tmp_path, False).write({"report.html": "first"})
    with pytest.raises(InputError, match="--overwrite"):
        ReportFolder(tmp_path, False)
    ReportFolder(tmp_path, True).write({"report.html": "second"})
    assert {path.read_text() for path in tmp_path.iterdir()} == {"mine", "second"}
    with pytest.raises(InputError, match="is a file"):
        ReportFolder(tmp_path / "notes.txt", True)
    (tmp_path / "model.keras").touch()
    with pytest.raises(InputError, match="is a run"):
        ReportFolder(tmp_path, True)


def test_a_failed_write_leaves_no_folder_and_keeps_an_old_report(tmp_path):
    files = {page.METRICS: "new", page.REPORT: "\ud800 cannot be encoded"}
    (tmp_path / page.METRICS).write_text("old")
    for out in (tmp_path, tmp_path / "new"):
        with pytest.raises(UnicodeError):
            ReportFolder(out, True).write(files)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.slow
def test_raw_argo_and_oisst_go_through_as_they_are(formats, tmp_path):
    profiles, sst = formats / "argo/2023010?_prof.nc", formats / "oisst/*2023010?.nc"
    result = run(profiles=profiles, sst=sst, out=tmp_path)
    assert result.exit_code == 0, result.output
    metrics = written(tmp_path)
    data = metrics["data"]
    offered = sum(xr.load_dataset(f).sizes["N_PROF"] for f in formats.glob("argo/2023010?_prof.nc"))
    assert data["profiles"] + data["unavailable"] + sum(data["rejected"].values()) == offered
    assert data["with_sst"] == data["profiles"] > 50
    assert (
        metrics["methods"]["network"]["rmse"]["whole"]
        < metrics["methods"]["atlas"]["rmse"]["whole"]
    )


def test_the_scores_agree_with_the_independent_scorer(ocean):
    truth, sst = (
        xr.load_dataset(ocean / "train.nc").isel(profile=slice(0, None, 40)),
        ocean / "sst-monthly.nc",
    )
    truth = truth.assign(region=("profile", np.full(truth.sizes["profile"], "all")))
    truth = truth.dropna("profile", subset=["temperature", "salinity"])
    estimate = Predictor(sst=sst).points(truth)
    theirs = runpy.run_path(ocean / "score.py")["score"](truth, estimate).loc["all"]
    metrics = evaluate(profiles=truth, sst=sst).metrics
    band = metrics["bands"]["5-950"]
    ours = metrics["methods"]["network"]["rmse"]["5-950"], band["inside_90"], band["crps"]
    assert band["profiles"] == theirs["profiles"] > 50
    assert ours == pytest.approx(theirs[["5-950", "inside-90", "crps"]].to_numpy(), abs=5e-4)
    # The built-in model was fitted to these.
    assert metrics["data"]["within_training"] > 0.9 * band["profiles"]
    assert metrics["verdict"]["headline"].startswith("On data that it may have seen")


@pytest.mark.slow
def test_a_simulated_grid_is_labelled_boxed_and_given_in_water_rivals(tmp_path):
    period = np.array([f"{YEAR}-01", f"{YEAR}-03"], "datetime64[s]")
    _, sst = write_simulated_ocean(tmp_path, built_in_atlas(), Box(22, 25, 178, -179), period)
    files = {"profiles": tmp_path / "GDCSM*", "sst": sst, "out": tmp_path / "out"}
    result = run(**files, box="22,25,178,-179", location="23.5,180.5")
    assert "SIMULATED" in result.output
    metrics = written(tmp_path / "out")
    assert metrics["data"]["profiles"] == 18
    [row] = metrics["locations"]["rows"]
    assert (row["longitude"], row["profiles"]) == (-179.5, 2)
    assert metrics["methods"]["mean_same_month"]["needs_in_water_data"]
