"""Fine-tuning changes a model only near new profiles, and only for a clear gain."""

import json
from dataclasses import replace

import numpy as np
import pytest
import yaml

import sspkeras
from export_samples import built_in
from sspkeras.dataset.loading import read_split
from sspkeras.history.atlas import built_in_atlas
from sspkeras.models.graph import runner, stages
from sspkeras.models.storage import load_keras, load_with_profiles
from sspkeras.training.fine_tuning import fine_tune, unseen
from sspkeras_edge import Estimator
from sspkeras_edge.inference import SurfaceGrid


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """Thirty casts through water 3 m/s faster, at 1000 m, than the built-in model expects."""
    folder = tmp_path_factory.mktemp("survey")
    random, estimator = np.random.default_rng(0), Estimator()
    casts, stations = ["time,latitude,longitude,depth,sound_speed"], ["time,latitude,longitude,sst"]
    for day in range(1, 31):
        place = 15 + random.uniform(-1, 1), 115 + random.uniform(-1, 1), f"2026-04-{day:02}T09:00"
        row = f"{place[2]},{place[0]:.3f},{place[1]:.3f}"
        truth = estimator.estimate(*place, sst=28.5, step=20)
        faster = truth.sound_speed + 3 * np.sin(np.pi * truth.depth / 2000)
        casts += [f"{row},{z},{speed:.2f}" for z, speed in zip(truth.depth, faster, strict=True)]
        stations.append(f"{row},28.5")
    (folder / "casts.csv").write_text("\n".join(casts))
    (folder / "stations.csv").write_text("\n".join(stations))
    settings = {"profiles": "casts.csv", "sst": "stations.csv", "start_from": "global"}
    (folder / "survey.yaml").write_text(yaml.safe_dump(settings))
    return folder / "survey.yaml"


@pytest.fixture(scope="module")
def split(survey):
    return read_split(sspkeras.load_config(survey), built_in_atlas())


def test_a_survey_changes_its_own_water_and_no_other(survey, split, tmp_path, monkeypatch):
    monkeypatch.setattr("sspkeras.training.model_files.add_version", lambda *arguments: None)
    run = sspkeras.train(survey, tmp_path / "run", quiet=True)

    def both(*place, sst):
        return [Estimator(model).estimate(*place, "2026-04-20", sst=sst) for model in (run, None)]

    new, old = both(15, 115, sst=28.5)
    assert new.speed_at(1000) - old.speed_at(1000) == pytest.approx(3, abs=0.8)
    for far in ((-20, 80), (15, 130)):
        new, old = both(*far, sst=27)
        np.testing.assert_allclose(new.sound_speed, old.sound_speed, rtol=0, atol=1e-3)
        np.testing.assert_allclose(new.sound_speed_std, old.sound_speed_std, rtol=0, atol=1e-3)
    metrics = json.loads((run / "metrics.json").read_text())
    assert metrics["verdict"]["against"]["start"]["ratio"] < 0.5
    assert "Starting model" in (run / "report.html").read_text(encoding="utf-8")

    again, dropped = unseen(split, load_with_profiles(run)[1])
    assert dropped == len(split.training)
    assert "under 4 new" in fine_tune(built_in(), 2025, again, built_in_atlas()).outcome


def test_noise_leaves_the_starting_model_as_it_was(split):
    def noisy(part):
        noise = np.random.default_rng(1).normal(0, 2, (len(part), 1))
        answer = runner(built_in())(part.inputs())["sound_speed"]
        return replace(part, sound_speed=(answer + noise).astype(np.float32))

    split = replace(split, training=noisy(split.training), validation=noisy(split.validation))
    tuned = fine_tune(built_in(), 2025, split, built_in_atlas())
    assert (tuned.model, tuned.share) == (built_in(), 0)


def test_a_released_model_is_tuned_too_and_gains_the_sea_level_that_it_lacked(shared, split):
    start = load_keras(shared("released") / "3931e50/run")
    months = np.arange("2025-01", "2026-06", dtype="datetime64[M]").astype("datetime64[s]")
    level = SurfaceGrid(35, 15, np.full((16, 2, 5), -0.1, np.float32), months[:-1], months[1:])
    split = replace(split, training=replace(split.training, sea_level=level))
    tuned = fine_tune(start, 2025.5, split, built_in_atlas())
    before, after = (stages(model)[0].tables["surface"] for model in (start, tuned.model))
    ionian = 125, 198
    assert before.channel("sea_level_fitted")[ionian] == 0
    assert after.channel("sea_level_fitted")[ionian] == 1
    assert after.channel("sea_level_mean")[ionian] == pytest.approx(-0.1, abs=0.01)
