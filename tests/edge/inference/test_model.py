"""The model file: its versions, its batches and its seasonal history."""

import numpy as np
import pytest

from sspkeras_edge import InputError, Model
from sspkeras_edge.inference import BUILT_IN, Stencils, model_inputs, rows_at_once
from sspkeras_edge.inference import model as model_file

SEAS = np.array([(-20.3, 80.4), (74, 3), (35, 18), (-60, -100), (44, -45), (20, 38.5)])


def inputs_at(places, sst=np.nan):
    time = np.full(len(places), np.datetime64("2026-02-01T00:00:00"))
    readings = Stencils.of_readings(np.full(len(places), sst))
    return model_inputs(*places.T, time, readings, Stencils.missing(len(places)))


def test_many_rows_get_the_answers_that_each_gets_alone():
    model = Model()
    repeats = rows_at_once(len(model.depth)) // 2 + 1  # three whole parts and a short one
    found = model.run(inputs_at(np.tile(SEAS, (repeats, 1))))["sound_speed"]
    alone = [model.run(inputs_at(place[None]))["sound_speed"][0] for place in SEAS]
    np.testing.assert_allclose(found, np.tile(alone, (repeats, 1)), atol=0.01)


def test_the_history_ignores_sst():
    model = Model()
    history = model.history(inputs_at(SEAS))
    np.testing.assert_array_equal(model.history(inputs_at(SEAS, 20)), history)
    assert abs(model.run(inputs_at(SEAS[:1], 29))["sound_speed"] - history[0]).max() > 1


def test_an_older_format_opens_and_a_newer_one_is_refused(monkeypatch):
    content = BUILT_IN.read_bytes()
    version = model_file.read_description(content, "the model")["format_version"]
    monkeypatch.setattr(model_file, "FORMAT_VERSION", version + 1)
    assert Model().description["format_version"] == version
    monkeypatch.setattr(model_file, "FORMAT_VERSION", version - 1)
    with pytest.raises(InputError, match=f"model format {version} needs a newer sspkeras"):
        Model()
