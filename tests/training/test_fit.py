"""Fitting the core: resumption, precision, several devices, and the paper's network."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from sspkeras.config import Config
from sspkeras.dataset.loading import read_split
from sspkeras.fusion.features import FeatureSet
from sspkeras.fusion.layer import Fusion
from sspkeras.history.atlas import built_in_atlas
from sspkeras.models.decoder import Decoder
from sspkeras.models.graph import assemble, build_core, runner
from sspkeras.models.loss import _after_dive
from sspkeras.models.memory import check_memory
from sspkeras.models.paper import parameter_count
from sspkeras.training.calibration import calibrated_model
from sspkeras.training.checkpoint import Checkpoint
from sspkeras.training.fit import best_epoch, fit_core
from sspkeras.training.folds import fold_tables, prior_history
from sspkeras.training.hardware import best_precision, choose_hardware
from sspkeras_edge.errors import InputError

PAPER = {"network": {"architecture": "paper"}, "depth": {"max": 2000, "step": 100}}


@cache
def prepared(architecture="compact"):
    training = {
        "epochs": 4,
        "batch_size": 32,
        "learning_rate": 1e-3,
        "validation_from": "2018-01-01",
    }
    ocean = {
        "simulate": True,
        "box": [20, 26, 158, 164],
        "years": [2015, 2018],
        "training": training,
    }
    config, atlas = Config(**ocean, **(PAPER if architecture == "paper" else {})), built_in_atlas()
    split = read_split(config, atlas)
    split = replace(split, training=replace(split.training, year=2016), fold=split.fold.clip(1, 2))
    prior = prior_history(atlas, split.training, architecture)
    tables = list(fold_tables(prior, atlas, split.training, split.fold))
    whole = Fusion(tables[:1], FeatureSet(architecture))
    return config, whole.with_tables(*(t.cropped(config.area) for t in tables)), split, whole


def fit(folder, architecture="paper", precision="float32", devices=None, patience=9, **options):
    config, fusion, split, _ = prepared(architecture)
    training = config.training.model_copy(update={"patience": patience})
    config = config.model_copy(update={"training": training})
    checkpoint, hardware = (
        Checkpoint(Path(folder) / "at.npz", "same"),
        choose_hardware(precision, devices),
    )
    core = fit_core(config, fusion, split, hardware, checkpoint, attention=True, seed=0, **options)
    return core, checkpoint.log


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    return fit(tmp_path_factory.mktemp("paper"))


@pytest.fixture(scope="module")
def compact(tmp_path_factory):
    return fit(tmp_path_factory.mktemp("compact"), "compact")


def test_an_interrupted_fit_ends_exactly_as_a_whole_one(paper, tmp_path):
    def interrupt(epoch):
        if epoch["epoch"] == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path, on_epoch=interrupt)
    resumed_after = []
    _, log = fit(tmp_path, on_resume=resumed_after.append)
    assert resumed_after == [2]
    assert [e["validation_loss"] for e in log] == [e["validation_loss"] for e in paper[1]]
    assert log[-1]["loss"] < log[1]["loss"]


def test_a_fit_that_cannot_improve_stops_early_with_its_best_weights(tmp_path, monkeypatch):
    config, fusion, split, _ = prepared("paper")
    misleading = replace(split.training, sound_speed=split.training.sound_speed + 20)
    changed = config, fusion, replace(split, training=misleading), None
    monkeypatch.setitem(globals(), "prepared", lambda architecture: changed)
    core, log = fit(tmp_path, patience=2)
    assert (len(log), best_epoch(log)["epoch"]) == (3, 0)
    assert not core.get_layer("profile").get_weights()[0].any()


@pytest.mark.parametrize("precision", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_ends_near_float32_and_hands_back_float32(compact, tmp_path, precision):
    (core, log), (_, exact) = fit(tmp_path, "compact", precision), compact
    assert log[-1]["loss"] != exact[-1]["loss"]
    assert log[-1]["loss"] == pytest.approx(exact[-1]["loss"], rel=0.02)
    assert log[-1]["validation_rmse"] == pytest.approx(exact[-1]["validation_rmse"], rel=0.02)
    assert {layer.compute_dtype for layer in core.layers} == {"float32"}


def test_float16_scales_its_loss_and_keeps_float32_outputs():
    import keras

    with choose_hardware("mixed_float16").scope():
        core = build_core(prepared()[1], True)
        core.compile("adam", "mse")
    assert isinstance(core.optimizer, keras.optimizers.LossScaleOptimizer)
    assert (core.get_layer("attention").compute_dtype, core.output.dtype) == ("float16", "float32")


def test_precision_follows_the_gpu():
    chosen = [best_precision(capability) for capability in (None, (6, 1), (7, 5), (9, 0))]
    assert chosen == ["float32", "float32", "mixed_float16", "mixed_bfloat16"]


def print_the_first(epoch):
    """Only the first: rounding differences grow from epoch to epoch."""
    if epoch["epoch"] == 1:
        print(epoch["validation_rmse"])
        sys.exit()


def test_two_devices_learn_what_one_does(paper, tmp_path):
    script = f"""
import tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from test_fit import choose_hardware, fit, print_the_first
devices = ["CPU:0", "CPU:1"]
assert choose_hardware("auto", devices).strategy.num_replicas_in_sync == 2
fit({str(tmp_path)!r}, devices=devices, on_epoch=print_the_first)
"""
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])
    }
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, env=environment)
    assert result.returncode == 0, result.stderr.decode()
    assert float(result.stdout) == pytest.approx(paper[1][1]["validation_rmse"], rel=0.002)


def test_the_papers_network_has_its_layout_and_a_calibrated_spread(paper):
    (core, _), (*_, split, fusion) = paper, prepared("paper")
    assert core.input["sample"].shape == (None, 21, 6, 8)
    assert core.count_params() == parameter_count(21)
    assert parameter_count(1976) == pytest.approx(1e9, rel=0.01)
    model = calibrated_model(fusion, core, split, built_in_atlas())
    answer = runner(model)(split.validation.inputs())
    z = abs(answer["sound_speed"] - split.validation.sound_speed) / answer["sound_speed_std"]
    assert np.mean(z[np.isfinite(z)] < 1.645) == pytest.approx(0.9, abs=0.04)


def test_a_model_of_calm_water_is_not_as_sure_of_other_oceans(paper):
    (core, _), (*_, split, fusion) = paper, prepared("paper")
    depth = split.validation.depth
    inputs = split.validation.inputs()
    checked = fusion.tables.changed("local", {"checked": np.ones((180, 360, 1))})
    unguarded = assemble(fusion.with_tables(checked), core, Decoder(depth, "paper"))
    answers = runner(unguarded)(inputs)["sound_speed"]
    calm = replace(split, validation=replace(split.validation, sound_speed=answers + 0.05))
    run = runner(calibrated_model(fusion, core, calm, built_in_atlas()))
    here, far = (run(inputs | {"longitude": inputs["longitude"] - west}) for west in (0, 210))
    assert np.median(here["sound_speed_std"][:, 3]) < 0.3
    assert np.median(far["sound_speed_std"][:, 3]) > 1


def test_a_network_too_large_is_refused_with_a_step_that_fits():
    def config(step):
        return Config(profiles="a", sst="b", **PAPER | {"depth": {"max": 1975, "step": step}})

    with pytest.raises(InputError, match=r"999 M parameters.*step: (\d+)` would fit") as error:
        check_memory(config(1), 16e9, None)
    check_memory(config(int(str(error.value).split("step: ")[1].split("`")[0])), 16e9, None)
    check_memory(config(1), 128e9, 80e9)


def test_the_losss_dive_update_is_the_kalman_update():
    random = np.random.default_rng(0)
    factors, error = random.normal(size=(1, 9, 4)), random.normal(size=(1, 9))
    precision = np.where(np.arange(9) < 5, 10.0, 0)[None]
    shift, variance = _after_dive(*(np.float32(x) for x in (error, factors, precision)))
    covariance = factors[0] @ factors[0].T
    gain = covariance[:, :5] @ np.linalg.inv(covariance[:5, :5] + np.eye(5) / 10)
    np.testing.assert_allclose(shift[0], gain @ error[0, :5], atol=1e-3)
    np.testing.assert_allclose(variance[0], np.diag(covariance - gain @ covariance[:5]), atol=1e-3)
