"""Whole runs, on a small simulated ocean read from files as a user's would be."""

import json
import os
import re
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
import xarray as xr
import yaml

import sspkeras
from sspkeras.dataset.simulation import write_simulated_ocean
from sspkeras.history.atlas import built_in_atlas
from sspkeras_edge import Estimator, InputError
from sspkeras_edge.geo import Box

SETTINGS = {"profiles": "GDCSM_*.nc", "sst": "sst.nc", "box": [16, 30, 152, 168]}
TRAIN = [sys.executable, "-c", "from sspkeras.cli import main; main()", "train"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ocean")
    period = np.datetime64("2015-01-01T00:00:00"), np.datetime64("2019-01-01T00:00:00")
    write_simulated_ocean(folder, built_in_atlas(), Box(*SETTINGS["box"]), period)
    return folder


def config(data, name, **settings):
    path = data / f"{name}.yaml"
    path.write_text(yaml.safe_dump(SETTINGS | settings))
    return path


@pytest.fixture(scope="module")
def resumed(data):
    """A run that was killed during training, then started again: its folder and what it printed."""
    training = {"epochs": 2, "teachers": 1, "batch_size": 256}
    command = [*TRAIN, config(data, "run", training=training), "--out", data / "run"]
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        next(line for line in process.stdout if "after epoch 1" in line)
        process.kill()
    assert not (data / "run").exists()
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return data / "run", result


def test_a_killed_run_resumes_and_writes_the_whole_folder(resumed):
    run, result = resumed
    assert "Training on CPU in float32" in result.stdout
    assert "Reading profiles: resuming with 1 of 1 parts done" in result.stdout
    assert "Matching SST: resuming with 2 of 2 parts done" in result.stdout
    assert re.search(r"Fitting the history: resuming with (\d) of \1 parts done", result.stdout)
    assert "teacher 1: resuming after epoch" in result.stdout
    assert "teacher 1: validation RMSE" in result.stdout
    assert result.stderr == ""
    made = {"config.yaml", "metrics.json", "model.keras", "model.tflite", "report.html"}
    assert {path.name for path in run.iterdir()} == made | {"saved_model"}
    assert (run / "saved_model/1/saved_model.pb").is_file()
    assert not run.with_name("run.partial").exists()
    assert sspkeras.load_config(run / "config.yaml").training.epochs == 2
    assert json.loads((run / "metrics.json").read_text())["format_version"] == 1


def test_the_model_beats_the_atlas_here_and_is_guarded_elsewhere(resumed):
    run, _ = resumed
    scores = sspkeras.inspect(run)["validation"]
    assert scores["rmse"] < 0.95 * scores["atlas_rmse"]
    estimator = Estimator(run)
    assert str(estimator.estimate(22, 160, "2019-08-01", sst=29).status) == "ok"
    assert str(estimator.estimate(-30, -20, "2019-08-01", sst=19).status) == "climatology"
    with pytest.raises(InputError, match="trained without sea level"):
        sspkeras.Predictor(run, sea_level=sea_level_field())


def sea_level_field():
    axes = {
        "time": [np.datetime64("2019-08-01")],
        "lat": ("lat", [21.5, 22.5], {"units": "degrees_north"}),
        "lon": ("lon", [159.5, 160.5], {"units": "degrees_east"}),
    }
    return xr.Dataset({"adt": (tuple(axes), np.ones((1, 2, 2)), {"units": "m"})}, axes)


def test_a_finished_run_or_a_strangers_folder_is_not_overwritten(data, resumed):
    with pytest.raises(InputError, match="add --overwrite"):
        sspkeras.train(data / "run.yaml", resumed[0])
    with pytest.raises(InputError, match="is not a run"):
        sspkeras.train(data / "run.yaml", data, overwrite=True)


def test_overwriting_keeps_the_users_own_files(tmp_path):
    from sspkeras.training.folder import RunFolder

    run = tmp_path / "run"
    run.mkdir()
    for name in ("metrics.json", "notes.txt"):
        (run / name).write_text("old")
    folder = RunFolder(run, overwrite=True)
    folder.start()
    (folder.result / "metrics.json").write_text("new")
    folder.finish()
    assert {p.name: p.read_text() for p in run.iterdir()} == {
        "metrics.json": "new",
        "notes.txt": "old",
    }
    assert list(tmp_path.iterdir()) == [run]


def test_a_run_killed_in_its_report_is_not_exported_again(data, tmp_path, monkeypatch):
    from sspkeras.training import run

    export, report = Mock(), Mock(side_effect=[KeyboardInterrupt, KeyboardInterrupt, None])
    monkeypatch.setattr(run, "_from_scratch", Mock())
    monkeypatch.setattr(run, "write_model_files", export)
    monkeypatch.setattr(run, "write_run_report", report)
    for seed in (0, 1):
        path = config(data, "brief", profiles="GDCSM_Argo_20150[123].nc", training={"seed": seed})
        with pytest.raises(KeyboardInterrupt):
            sspkeras.train(path, tmp_path / "run", quiet=True)
    finished = sspkeras.train(path, tmp_path / "run", quiet=True)
    assert export.call_count == 2  # once for each config
    assert [entry.name for entry in finished.iterdir()] == ["config.yaml"]


def test_sst_of_other_years_is_refused_in_one_line(data, tmp_path):
    sst = xr.load_dataset(data / "sst.nc").isel(time=slice(-6, None))
    sst.to_netcdf(data / "late.nc")
    path = config(data, "late", sst="late.nc", years=[2015, 2016])
    result = subprocess.run(
        [*TRAIN, path, "--out", tmp_path / "run"], capture_output=True, text=True
    )
    (line,) = result.stderr.splitlines()
    assert result.returncode != 0
    assert "late.nc" in line
    assert "does not overlap" in line
    assert not any(tmp_path.iterdir())
