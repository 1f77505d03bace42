"""A stored model answers as it did, whatever the installed source now says."""

import json
import shutil
import zipfile
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

from sspkeras import InputError, load_keras
from sspkeras.cli import main
from sspkeras.fusion.features import FeatureSet
from sspkeras.fusion.layer import INPUT_SHAPES
from sspkeras.models.decoder import Guard
from sspkeras.models.storage import FORMAT_VERSION, save_keras

RELEASED = Path(__file__).parents[1] / "released"


def assert_answers_as_released(path):
    recorded = np.load(RELEASED / "box-1-keras-answers.npz")
    found = load_keras(path)({name: recorded[name] for name in INPUT_SHAPES})
    for name in ("sound_speed", "sound_speed_std", "status"):
        np.testing.assert_allclose(found[name], recorded[name], rtol=0, atol=0.005)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The released model, saved again in today's format."""
    path = tmp_path_factory.mktemp("stored") / "model.keras"
    save_keras(load_keras(RELEASED / "box-1.keras"), path)
    return path


def edited(path, folder, member, old, new):
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(folder / "model.keras", "w") as copy:
        assert old in source.read(member)
        for name in source.namelist():
            content = source.read(name)
            copy.writestr(name, content.replace(old, new) if name == member else content)
    return folder


def test_changing_every_default_moves_no_stored_model(saved, monkeypatch):
    for settings in (FeatureSet, Guard):
        unusable = (None,) * len(settings.__init__.__defaults__)
        monkeypatch.setattr(settings.__init__, "__defaults__", unusable)
        assert all(getattr(settings(), field.name) is None for field in fields(settings))
    assert_answers_as_released(RELEASED / "box-1.keras")
    assert_answers_as_released(saved)


def test_a_model_that_misses_its_test_vectors_is_refused(saved, tmp_path):
    run = edited(saved, tmp_path, "config.json", b'"fresh_days": 60', b'"fresh_days": 30')
    with pytest.raises(InputError, match="away from its own test vectors"):
        load_keras(run)


def test_only_a_later_format_is_refused(saved, tmp_path):
    now, later = (json.dumps({"format_version": FORMAT_VERSION + n})[:-1].encode() for n in (0, 1))
    with pytest.raises(InputError, match=f"format {FORMAT_VERSION + 1} needs a newer sspkeras"):
        load_keras(edited(saved, tmp_path, "sspkeras.json", now, later))


def test_the_released_run_exports_a_model_with_its_own_answers(shared, tmp_path):
    run, ocean = (
        shutil.copytree(shared("released") / "3931e50/run", tmp_path / "run"),
        shared("ocean"),
    )

    def command(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)))
        assert result.exit_code == 0, result.output

    def answers(model):
        points = shared("released") / "3931e50/points.csv"
        fields = "--sst", ocean / "sst-monthly.nc", "--sea-level", ocean / "sea-level-monthly.nc"
        command(
            "predict", "--model", model, "--points", points, *fields, "--out", tmp_path / "a.nc"
        )
        return xr.load_dataset(tmp_path / "a.nc").sound_speed

    command("export", "--model", run, "--out", tmp_path / "again.tflite")
    assert abs(answers(tmp_path / "again.tflite") - answers(run)).max() < 0.01
