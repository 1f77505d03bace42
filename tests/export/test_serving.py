"""The SavedModel for TensorFlow Serving, and the model files of a run."""

import json
import os
import re
import sys
from dataclasses import astuple
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from click.testing import CliRunner
from google.protobuf import text_format
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from export_samples import (
    BUOY_BOX,
    KUROSHIO,
    assert_agree,
    built_in,
    inputs_and_answers,
    run_elsewhere,
)
from sspkeras import export_model, load_keras
from sspkeras.cli import main
from sspkeras.export import building, serving
from sspkeras.export.signatures import SPECS, Signatures
from sspkeras.fusion.features import FeatureSet
from sspkeras.fusion.layer import Fusion
from sspkeras.models.decoder import Decoder
from sspkeras.models.graph import assemble, build_core, copy_core, runner, stages
from sspkeras.training import model_files as run_files
from sspkeras.training.hardware import choose_hardware
from sspkeras.training.model_files import write_model_files
from sspkeras_edge import Estimator
from sspkeras_edge.inference.model import Model
from sspkeras_edge.profile import Reason, Status
from sspkeras_edge.times import YEAR_DAYS, now, year_of


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A folder that held version 9 and its owner's own config before the export."""
    folder = tmp_path_factory.mktemp("served")
    (folder / "9").mkdir()
    (folder / "models.config").write_text("mine")
    box = ",".join(map(str, astuple(KUROSHIO)))
    with pytest.MonkeyPatch.context() as patch:  # an old export, which must keep up with the rise
        patch.setattr(serving, "Signatures", lambda *given: Signatures(*given[:-1], 1e9))
        result = CliRunner().invoke(main, ["export", "--serving", "--box", box, "--out", folder])
    assert result.output == f"Wrote {folder / '10'}\n"
    return folder


@pytest.fixture(scope="module")
def paper_run(tmp_path_factory):
    """The paper's network with made-up weights in mixed precision, on the built-in tables."""
    folder, tables = tmp_path_factory.mktemp("paper"), stages(built_in())[0].tables
    fusion = Fusion([tables], FeatureSet("paper"))
    with choose_hardware("mixed_bfloat16").scope():
        keras.utils.set_random_seed(0)
        core = build_core(fusion, attention=True)
    random = np.random.default_rng(0)
    core.set_weights([x + random.normal(0, 0.002, x.shape) for x in core.get_weights()])
    model = assemble(fusion, copy_core(core), Decoder(tables.depth, "paper"))
    write_model_files(model, Model().description | {"architecture": "paper"}, [], folder)
    return folder


def serve(version, python=sys.executable, **requests):
    """Each signature's reply, as the server gets it: by the C++ loader, and by tensors' names."""
    if sys.platform != "linux":
        pytest.skip("the C++ loader is called through Linux's shared library")
    (graph,) = SavedModel.FromString((version / "saved_model.pb").read_bytes()).meta_graphs
    signatures, fed = {name: graph.signature_def[name] for name in requests}, {}
    for name, inputs in requests.items():
        assert set(signatures[name].inputs) == set(inputs)
        for key, tensor in signatures[name].inputs.items():
            fed[tensor.name] = np.array(inputs[key], tf.as_dtype(tensor.dtype).as_numpy_dtype)
    fetch = np.array([x.name for one in signatures.values() for x in one.outputs.values()])
    found = run_elsewhere("cpp_loader", version, fed | {"fetch": fetch}, python)
    return {
        name: {key: found[x.name] for key, x in signature.outputs.items()}
        for name, signature in signatures.items()
    }


def risen(inputs, years):
    """The same ocean in these years."""
    rise = Model().sea_level_rise
    lag = np.nan_to_num(inputs["sea_level_age"] + inputs["sea_level_period"] / 2) / 365.25
    metres = rise.metres_a_year * (years - np.where(abs(lag) < 2, lag, 0) - rise.year)
    return inputs | {"sea_level": inputs["sea_level"] + metres[:, None, None]}


def requests():
    """The same rows as of today, and dated 1980 to 2060; and points, some with bad times."""
    inputs = inputs_and_answers()[0]
    day = inputs["day_of_year"].astype(float)
    years = np.arange(len(day)) % 80 - 20 + np.where(abs(day) < 366, day / YEAR_DAYS, np.nan)
    dated = risen(inputs, 2000 + np.nan_to_num(years)) | {
        "time": 946684800 + years * YEAR_DAYS * 86400
    }
    del dated["day_of_year"]
    times = [1785542400] * 3 + [1785542400_000, 20260801, np.nan]
    return {
        "serving_default": risen(inputs, year_of(now())),
        "fields": dated,
        "point": {
            "latitude": [24.5, 35.2, 24.5, 24.5, 24.5, 24.5],
            "longitude": [162.5, -205, 162.5, 162.5, 162.5, 162.5],
            "time": times,
            "sst": [29.1, 26, np.nan, 29.1, 29.1, 29.1],
        },
    }


@pytest.fixture(scope="module")
def replies(served):
    return serve(served / "10", **requests())


@pytest.mark.parametrize("signature", ["serving_default", "fields"])
def test_the_rise_changes_no_answer_and_bad_rows_fail_no_batch(replies, signature):
    assert_agree(replies[signature], inputs_and_answers()[1], rms=0.001, largest=0.01)


def test_a_point_is_answered_as_the_estimator_answers_it(replies):
    found, estimator = replies["point"], Estimator()
    assert found["status"][3:].tolist() == [Status.UNAVAILABLE] * 3
    assert np.isnan(found["sound_speed"][3:]).all()
    for row, (*place, sst) in enumerate(
        [(24.5, 162.5, 29.1), (35.2, 155, 26), (24.5, 162.5, None)]
    ):
        profile = estimator.estimate(*place, "2026-08-01", sst=sst)
        assert found["status"][row] == profile.status
        assert found["reasons"][row] == profile.reasons & ~Reason.SST_READING_USED
        for name in ("sound_speed", "sound_speed_std"):
            expected = np.interp(found["depth"][row], profile.depth, getattr(profile, name))
            np.testing.assert_allclose(found[name][row], expected, rtol=0, atol=0.15)  # it is int8


def test_the_newest_servers_tensorflow_gives_the_same_answers(served, replies):
    if not (python := os.environ.get("SSPKERAS_SERVING_PYTHON")):
        pytest.skip("set SSPKERAS_SERVING_PYTHON to a Python with TensorFlow 2.21")
    assert list(Path(python).parents[1].glob("lib/*/site-packages/tensorflow*-2.21.*"))
    for signature, reply in serve(served / "10", python, **requests()).items():
        for name, values in replies[signature].items():
            np.testing.assert_allclose(reply[name], values, rtol=2e-6, atol=0.001, err_msg=name)


def test_the_signatures_share_one_copy_of_the_tables(served):
    (graph,) = SavedModel.FromString((served / "10/saved_model.pb").read_bytes()).meta_graphs
    sizes = sorted(function.ByteSize() for function in graph.graph_def.library.function)
    assert sizes[-2] < sizes[-1] / 4


def test_a_new_version_leaves_the_rest_of_the_folder_alone(served):
    assert {path.name for path in served.iterdir()} == {"9", "10", "models.config", "request.json"}
    assert (served / "models.config").read_text() == "mine"
    facts = json.loads((served / "10/assets.extra/sspkeras.json").read_text())
    assert (facts["precision"], facts["depth"]) == ("float32", Model().description["depth"])


def test_the_warm_up_and_the_example_requests_can_be_answered(served):
    path = served / "10/assets.extra/tf_serving_warmup_requests"
    batches = {}
    for record in tf.data.TFRecordDataset(path):
        request = PredictionLog.FromString(record.numpy()).predict_log.request
        signature = request.model_spec.signature_name
        inputs = {name: tf.make_ndarray(x) for name, x in request.inputs.items()}
        types = {name: spec.dtype.name for name, spec in SPECS[signature].items()}
        assert {name: x.dtype.name for name, x in inputs.items()} == types
        batches.setdefault(signature, []).append(inputs)
    assert [len(batch["latitude"]) for batch in batches["point"]] == [1, 16, 128]
    page = (Path(__file__).parents[2] / "docs/serving.md").read_text()
    examples = (served / "request.json").read_text(), re.search(r"curl -d '(.*)'", page)[1]
    asked = {"fields": batches["fields"][1]}
    for request in map(json.loads, examples):
        signature, (row,) = request.get("signature_name", "serving_default"), request["instances"]
        asked[signature] = {name: [x, *batches[signature][1][name]] for name, x in row.items()}
    replies = serve(served / "10", **asked)
    assert [np.isfinite(x["sound_speed"]).all() for x in replies.values()] == [True] * 3


def test_the_model_config_is_one_that_the_server_parses(paper_run):
    text = (paper_run / "saved_model/models.config").read_text()
    (config,) = text_format.Parse(text, ModelServerConfig()).model_config_list.config
    assert (config.name, config.base_path) == ("sspkeras", "/models/sspkeras")


def test_the_papers_network_from_mixed_precision_exports_with_no_flex_op(paper_run):
    model, inputs = Model(paper_run), inputs_and_answers()[0]
    assert model.description["precision"] == "int8"
    assert "CUSTOM" not in model.description["op_versions"]
    expected = runner(load_keras(paper_run))(inputs)
    assert np.nanstd(expected["sound_speed"] - expected["history"]) > 0.1, "the network is idle"
    assert_agree(model.run(inputs), expected, rms=0.05, largest=0.3)
    facts = json.loads((paper_run / "saved_model/1/assets.extra/sspkeras.json").read_text())
    assert facts["difference_from_keras"]["largest"] <= 0.01


def test_a_run_of_the_papers_network_is_cropped_and_fully_quantised(paper_run, tmp_path):
    export_model(tmp_path / "model.tflite", model=paper_run, box=BUOY_BOX, precision="int8-full")
    small, whole = (
        Estimator(m).estimate(35, 155, "2020-06-01", sst=21) for m in (tmp_path, paper_run)
    )
    np.testing.assert_allclose(small.sound_speed, whole.sound_speed, rtol=0, atol=0.5)


def test_a_network_too_large_to_export_is_still_saved(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(building, "MOST_WEIGHTS", 1000)
    write_model_files(built_in(), Model().description, [], tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["model.keras"]
    assert "too large to export" in caplog.text


def test_a_run_whose_int8_is_refused_gets_float32_and_a_warning(tmp_path, monkeypatch, caplog):
    def spoil(core, precision):
        for op in (op for op in core.ops if op.name == "CONV_2D"):
            op.inputs[1].data = -3 * op.inputs[1].data

    monkeypatch.setattr(building, "shrink_weights", spoil)
    monkeypatch.setattr(run_files, "add_version", lambda *arguments: None)
    fusion, core, decoder = stages(built_in())
    model = assemble(fusion.with_tables(fusion.tables.cropped(BUOY_BOX)), core, decoder)
    write_model_files(model, Model().description, [], tmp_path)
    assert Model(tmp_path).description["precision"] == "float32"
    assert "so model.tflite is in float32" in caplog.text
