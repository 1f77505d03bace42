"""Mistakes in calls and files get a message that names the cause, and lose nothing."""

import io
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import sspkeras
import sspkeras_edge.cli
from sspkeras import InputError, Predictor
from sspkeras_edge import Estimator, Model
from sspkeras_edge.inference import BUILT_IN, read_description

DAY = "2026-02-01"


@pytest.fixture(scope="module")
def predictor():
    return Predictor(step=500)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda p: p.point(np.array([-20, -21]), np.array([80, 81]), DAY), "take many"),
        (lambda p: p.point(None, 80, DAY), "one latitude"),
        (lambda p: p.point(-20, 80, [DAY, DAY]), "one time"),
        (lambda p: p.box((1, 2, 3), DAY), "south, north, west, east"),
        (lambda p: p.box((1, 2, 3, 4), DAY, resolution=1000), "in degrees, 0.01 to 90"),
        (lambda p: p.box((1, 2, 3, 4), DAY, until="9999-01-01", every=0.01), "times; the limit"),
        (lambda p: p.points([(-20, 80, DAY)]), "columns"),
        (lambda p: p.points({"latitude": [1, 2], "longitude": [1, 2, 3], "time": DAY}), "rows"),
        (lambda p: p.points({"latitude": 1, "longitude": 1, "time": DAY, "sst": "warm"}), "sst"),
        (lambda p: p.estimator.estimate(-20, 80, DAY, sea_level=1.0), "must be a field"),
        (lambda p: p.estimator.estimate_many([-20, 99], 80, DAY), "latitude 99"),
    ],
)
def test_a_mistaken_call(predictor, call, cause):
    with pytest.raises(InputError, match=cause):
        call(predictor)


def test_plain_sequences_serve_for_a_box_and_for_rows(predictor):
    assert predictor.box((-22, -20, 80, 83), DAY).sound_speed.shape == (1, 2, 3, 5)
    assert Estimator().estimate_many([-20, -21], 80, DAY, sst=[27, 26]).status.tolist() == [0, 0]


def test_a_deeply_nested_config(tmp_path):
    (tmp_path / "deep.yaml").write_text("box: " + "[" * 600 + "]" * 600)
    with pytest.raises(InputError, match=r"deep\.yaml.*nested too deeply"):
        sspkeras.load_config(tmp_path / "deep.yaml")


def test_a_huge_description_is_refused_without_being_unpacked():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("sspkeras.json", bytes(60 << 20))
    tracemalloc.start()
    with pytest.raises(InputError, match="not an sspkeras model"):
        read_description(file.getvalue(), "big.tflite")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 << 20


@pytest.mark.parametrize(
    ("name", "cause"),
    [("model.tflite", "trained model"), ("other.tflite", "not an earlier export")],
)
def test_an_export_replaces_only_an_export_unasked(tmp_path, name, cause):
    (tmp_path / "model.keras").touch()
    (tmp_path / "model.tflite").write_bytes(BUILT_IN.read_bytes())
    (tmp_path / "other.tflite").write_text("another program's")
    (tmp_path / "link.tflite").symlink_to(name)
    for out in (name, "link.tflite"):
        with pytest.raises(InputError, match=f"{cause}.*--overwrite"):
            sspkeras.export_model(tmp_path / out)


def test_one_speed_from_a_simulated_model_says_so(monkeypatch):
    monkeypatch.setattr(Model, "label", {"model": "demo", "simulated": True})
    result = CliRunner().invoke(sspkeras_edge.cli.main, ["estimate", "--at=-20,80", "--depth=5"])
    assert len(result.stdout.split()) == 2 and "SIMULATED" in result.stderr


def test_a_model_can_be_scored_with_no_sst(tmp_path):
    usual = Estimator().estimate(-20, 80, DAY)
    cast = {"depth": usual.depth, "sound_speed": usual.sound_speed + 1}
    table = pd.DataFrame({"time": DAY, "latitude": -20, "longitude": 80} | cast)
    table.to_csv(tmp_path / "cast.csv", index=False)
    metrics = sspkeras.evaluate(profiles=tmp_path / "cast.csv").metrics
    assert metrics["methods"]["network"]["rmse"]["whole"] == pytest.approx(1, abs=0.05)
