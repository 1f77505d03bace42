"""The SavedModel for TensorFlow Serving, and the model files of a run."""

import json
import sys

import numpy as np
import pytest
import tensorflow as tf
from click.testing import CliRunner
from google.protobuf import text_format
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from export_samples import BUOY_BOX, assert_agree, built_in, inputs_and_answers, run_elsewhere
from sspkeras import export_model, load_keras, train
from sspkeras.cli import main
from sspkeras.config import Config
from sspkeras.export import building, verification
from sspkeras.models.graph import assemble, runner, stages
from sspkeras.training import model_files as run_files
from sspkeras.training.model_files import write_model_files
from sspkeras_edge import Estimator
from sspkeras_edge.inference.model import Model


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A folder that held version 9 and its owner's own config before the export."""
    folder = tmp_path_factory.mktemp("served")
    (folder / "9").mkdir()
    (folder / "models.config").write_text("mine")
    result = CliRunner().invoke(main, ["export", "--serving", "--out", str(folder)])
    assert result.output == f"Wrote {folder / '10'}\n"
    return folder


@pytest.fixture(scope="module")
def paper_run(tmp_path_factory):
    """The paper's network, trained in mixed precision on a simulated ocean."""
    config = Config(
        simulate=True,
        box=[16, 30, 152, 168],
        years=[2015, 2018],
        network={"architecture": "paper"},
        depth={"max": 1000, "step": 100},
        training={"epochs": 2, "batch_size": 128, "precision": "mixed_bfloat16"},
    )
    return train(config, tmp_path_factory.mktemp("paper") / "run", quiet=True)


def serve(version, inputs):
    """As the server does: the C++ loader, and tensors found by their names in the signature."""
    if sys.platform != "linux":
        pytest.skip("the C++ loader is called through Linux's shared library")
    (graph,) = SavedModel.FromString((version / "saved_model.pb").read_bytes()).meta_graphs
    signature = graph.signature_def["serving_default"]
    assert set(signature.inputs) == set(inputs)
    fed = {signature.inputs[name].name: values for name, values in inputs.items()}
    fetch = np.array([output.name for output in signature.outputs.values()])
    found = run_elsewhere("cpp_loader", version, fed | {"fetch": fetch})
    return {name: found[output.name] for name, output in signature.outputs.items()}


def test_the_cpp_loader_answers_as_keras_and_bad_rows_fail_no_batch(served):
    inputs, expected = inputs_and_answers()
    assert_agree(serve(served / "10", inputs), expected, rms=0.001, largest=0.01)


def test_a_new_version_leaves_the_rest_of_the_folder_alone(served):
    assert {path.name for path in served.iterdir()} == {"9", "10", "models.config", "request.json"}
    assert (served / "models.config").read_text() == "mine"
    facts = json.loads((served / "10/assets.extra/sspkeras.json").read_text())
    assert (facts["precision"], facts["depth"]) == ("float32", Model().description["depth"])


def test_the_warm_up_and_the_example_request_can_be_answered(served):
    path = served / "10/assets.extra/tf_serving_warmup_requests"
    logs = [PredictionLog.FromString(record.numpy()) for record in tf.data.TFRecordDataset(path)]
    requests = [log.predict_log.request for log in logs]
    assert {request.model_spec.signature_name for request in requests} == {"serving_default"}
    batches = [{name: tf.make_ndarray(x) for name, x in r.inputs.items()} for r in requests]
    assert [len(batch["latitude"]) for batch in batches] == [1, 16, 128]
    (row,) = json.loads((served / "request.json").read_text())["instances"]
    inputs = {name: np.float32([value, *batches[1][name]]) for name, value in row.items()}
    assert np.isfinite(serve(served / "10", inputs)["sound_speed"]).all()


def test_the_model_config_is_one_that_the_server_parses(paper_run):
    text = (paper_run / "saved_model/models.config").read_text()
    (config,) = text_format.Parse(text, ModelServerConfig()).model_config_list.config
    assert (config.name, config.base_path) == ("sspkeras", "/models/sspkeras")


def test_the_papers_network_from_mixed_precision_exports_with_no_flex_op(paper_run):
    model, inputs = Model(paper_run), inputs_and_answers()[0]
    assert model.description["precision"] == "int8"
    assert "CUSTOM" not in model.description["op_versions"]
    expected = runner(load_keras(paper_run))(inputs)
    assert stages(load_keras(paper_run))[1].get_weights()[-2].any(), "it learnt nothing"
    assert_agree(model.run(inputs), expected, rms=0.05, largest=0.3)
    assert_agree(serve(paper_run / "saved_model/1", inputs), expected, rms=0.001, largest=0.01)


def test_a_run_of_the_papers_network_is_cropped_and_fully_quantised(paper_run, tmp_path):
    export_model(tmp_path / "model.tflite", model=paper_run, box=BUOY_BOX, precision="int8-full")
    small, whole = (
        Estimator(m).estimate(35, 155, "2020-06-01", sst=21) for m in (tmp_path, paper_run)
    )
    np.testing.assert_allclose(small.sound_speed, whole.sound_speed, rtol=0, atol=0.5)


def test_a_network_too_large_to_export_is_still_saved(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(building, "MOST_WEIGHTS", 1000)
    write_model_files(built_in(), Model().description, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["model.keras"]
    assert "too large to export" in caplog.text


def test_a_run_whose_int8_is_refused_gets_float32_and_a_warning(tmp_path, monkeypatch, caplog):
    monkeypatch.setitem(verification.SHARE_OF_SPREAD, "int8", 0)
    monkeypatch.setattr(run_files, "add_version", lambda *arguments: None)
    fusion, core, decoder = stages(built_in())
    model = assemble(fusion.with_tables(fusion.tables.cropped(BUOY_BOX)), core, decoder)
    write_model_files(model, Model().description, tmp_path)
    assert Model(tmp_path).description["precision"] == "float32"
    assert "so model.tflite is in float32" in caplog.text
