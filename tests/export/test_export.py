"""TFLite exports: their precisions, sizes, records and refusals."""

import gzip
import os
import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pytest
from click.testing import CliRunner

from export_samples import (
    KUROSHIO,
    assert_agree,
    built_in,
    exported,
    inputs_and_answers,
    run_elsewhere,
)
from sspkeras import export_model
from sspkeras.cli import main
from sspkeras.export import building, verification
from sspkeras.export.choices import PRECISIONS
from sspkeras.export.equalising import equalised
from sspkeras.export.flatgraph import Graph
from sspkeras.export.verification import Refused, compare
from sspkeras.models.graph import stages
from sspkeras_edge import Estimator, InputError
from sspkeras_edge.inference.model import BUILT_IN, Model, selftest
from sspkeras_edge.profile import Status

# The root mean square and the largest difference from Keras, in m/s, in the Kuroshio Extension.
TOLERANCES = {
    "float32": (0.001, 0.01),
    "float16": (0.005, 0.03),
    "int8": (0.08, 0.6),
    "int8-full": (0.4, 3.0),
}


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_cropped_export_answers_as_the_global_keras_model_bad_rows_and_all(precision):
    inputs, expected = inputs_and_answers()
    assert set(expected["status"]) == set(Status)
    assert_agree(Model(exported(precision).paths[0]).run(inputs), expected, *TOLERANCES[precision])


def test_the_built_in_file_is_the_built_in_keras_model():
    inputs, expected = inputs_and_answers()
    assert_agree(Model().run(inputs), expected, *TOLERANCES["int8"])
    assert BUILT_IN.stat().st_size <= 12_000_000


def test_no_rows_give_no_rows():
    inputs, expected = inputs_and_answers()
    found = Model().run({name: x[:0] for name, x in inputs.items()})
    assert {k: x.shape for k, x in found.items()} == {k: x[:0].shape for k, x in expected.items()}


def test_loading_a_model_prints_nothing_that_would_bury_an_error():
    script = "import sys, sspkeras_edge; sspkeras_edge.Estimator(); sys.exit('mine')"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b"mine\n"


def test_a_bad_place_is_unavailable_and_a_bad_field_is_ignored():
    model, (inputs, expected) = Model(exported("int8").paths[0]), inputs_and_answers()
    good = np.flatnonzero(expected["status"] == Status.OK)[0]
    rows = {name: np.repeat(x[good : good + 1], 5, 0) for name, x in inputs.items()}
    rows["latitude"][1], rows["longitude"][2] = 999, np.nan
    rows["sst"][3], rows["sst_mask"][4] = 300, 0
    found = model.run(rows)
    assert [str(Status(status)) for status in found["status"]] == (
        ["ok"] + ["unavailable"] * 2 + ["climatology"] * 2
    )
    assert np.isnan(found["sound_speed"]).all(1).tolist() == [False, True, True, False, False]
    np.testing.assert_allclose(found["sound_speed"][3], found["sound_speed"][4], atol=1e-3)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_core_is_stored_and_run_in_the_precision_asked_for(precision):
    graph = Graph.read(exported(precision).paths[0].read_bytes())
    unpacked = {op.outputs[0]: op.inputs[0] for op in graph.ops if op.name == "DEQUANTIZE"}
    convolutions = [op for op in graph.ops if op.name == "CONV_2D"]
    data, kernel, _ = max(convolutions, key=lambda op: np.prod(op.inputs[1].shape)).inputs
    assert unpacked.get(kernel, kernel).dtype == precision.removesuffix("-full")
    assert data.dtype == ("int8" if precision == "int8-full" else "float32")


def test_equalising_raises_the_small_channels_and_leaves_the_model_alone():
    fusion, core, _ = stages(built_in())
    features = fusion(inputs_and_answers()[0])[0]
    before = core(features).numpy()
    louder, gains = equalised(core, features)
    np.testing.assert_array_equal(core(features), before)
    np.testing.assert_allclose(louder(features) / gains, before, atol=1e-4)
    assert np.median(gains) > 1.5
    assert np.ptp(louder(features).numpy()) == pytest.approx(np.ptp(before), rel=1e-3)


def test_twenty_degrees_square_fit_one_certus_message():
    content = exported("int8").paths[0].read_bytes()
    assert len(gzip.compress(content, 6)) <= 100_000


def test_the_file_records_what_it_is_and_passes_its_selftest():
    model = Model(exported("int8").paths[0])
    facts = model.description
    assert (facts["format_version"], facts["precision"]) == (2, "int8")
    assert facts["box"] == list(astuple(KUROSHIO))
    assert facts["training"] == Model().description["training"]
    assert facts["difference_from_keras"]["rms"] < facts["difference_from_keras"]["largest"]
    assert facts["op_versions"]["GATHER"] == 2
    assert "CUSTOM" not in facts["op_versions"]
    assert selftest(model) <= 0.01
    with pytest.raises(InputError, match="outside this model's box"):
        Estimator(model.path).estimate(30, 171, "2020-06-01")


@pytest.mark.parametrize("kind", [*((p,) for p in PRECISIONS), ("int8-full", True)], ids=str)
def test_the_last_interpreter_for_32_bit_arm_runs_every_export(kind):
    if not (python := os.environ.get("SSPKERAS_TFLITE_RUNTIME_PYTHON")):
        pytest.skip("set SSPKERAS_TFLITE_RUNTIME_PYTHON to a Python with tflite-runtime 2.14")
    inputs, expected = inputs_and_answers()
    found = run_elsewhere("tflite_runtime", exported(*kind).paths[0], inputs, python)
    assert_agree(found, expected, *TOLERANCES[kind[0]])


@pytest.mark.parametrize(
    ("method", "precision"), [("aware", "int8-full"), ("pruned", "int8"), ("clustered", "int8")]
)
def test_retraining_gives_what_it_promises(tmp_path, monkeypatch, method, precision):
    monkeypatch.setattr(building, "RETRAINING_ROWS", 2000)
    path = tmp_path / "model.tflite"
    made = export_model(path, box=KUROSHIO, precision=precision, method=method, steps=100)
    ops = Graph.read(path.read_bytes()).ops
    kernels = [op.inputs[0].data for op in ops if op.name == "DEQUANTIZE"]
    if method == "aware":
        weighted = [op for op in ops if op.name in ("CONV_2D", "SOFTMAX")]
        assert {op.inputs[0].dtype for op in weighted} == {np.dtype("int8")}
        assert made.description["method"] == "aware"
        return
    largest = max(kernels, key=np.size)
    assert (largest == 0).mean() >= 0.49 if method == "pruned" else len(np.unique(largest)) <= 16
    assert made.gzipped_size < exported("int8").gzipped_size


def test_an_export_that_answers_wrongly_is_refused_and_nothing_is_written(tmp_path, monkeypatch):
    def scramble(core, precision):
        for op in core.ops:
            if op.name == "CONV_2D":
                op.inputs[1].data = -3 * op.inputs[1].data

    monkeypatch.setattr(building, "shrink_weights", scramble)
    (path := tmp_path / "model.tflite").write_bytes(b"the old one")
    with pytest.raises(Refused, match="sound_speed differs from Keras by"):
        export_model(path, box=KUROSHIO, overwrite=True)
    assert [(p, p.read_bytes()) for p in tmp_path.iterdir()] == [(path, b"the old one")]


def test_a_graph_that_litert_cannot_run_is_refused():
    made = exported("int8")
    graph = Graph.read(made.paths[0].read_bytes())
    graph.ops[0].version = 99
    with pytest.raises(Refused, match=r"LiteRT can't run it \(.+\)"):
        verification.verified(graph.write(), made.description, built_in())


@pytest.mark.parametrize(
    ("name", "where", "change", "cause"),
    [
        ("sound_speed", (0, 5), 0.02, "sound_speed differs"),
        ("covariance_factors", (0, 5, 1), 0.02, "covariance_factors differs"),
        ("sound_speed_std", (0, 5), np.nan, "NaN in the wrong places"),
        ("status", slice(2), 1, "statuses"),
    ],
)
def test_float32_is_held_to_a_centimetre_a_second_in_every_output(name, where, change, cause):
    expected = inputs_and_answers()[1]
    found = {key: values.copy() for key, values in expected.items()}
    assert compare(found, expected, "float32")["largest"] == 0
    found[name][where] += change
    with pytest.raises(Refused, match=cause):
        compare(found, expected, "float32")


def test_the_command_writes_a_gzipped_model_across_the_date_line(tmp_path):
    path = tmp_path / "pacific.tflite.gz"
    result = CliRunner().invoke(main, ["export", "--box", "-5,5,175,-175", "--out", str(path)])
    assert f"{path.stat().st_size:,} gzipped" in result.output
    (tmp_path / "model.tflite").write_bytes(gzip.decompress(path.read_bytes()))
    cropped, whole = (
        Estimator(model).estimate(0, 182, "2020-06-01", sst=29).sound_speed
        for model in (tmp_path, None)
    )
    np.testing.assert_allclose(cropped, whole, rtol=0, atol=0.01)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--out model.bin", "ends in .tflite"),
        ("--out absent/model.tflite", "does not exist"),
        ("--model absent --out m.tflite", "no such run"),
        ("--model . --out m.tflite", "has no model.tflite"),
        ("--model run/model.tflite --out m.tflite", "give the run's folder"),
        ("--model run --out run/model.tflite", "would replace"),
        ("--model run --out m.tflite", "model.keras: no such file"),
        ("--box 1,2,3 --out m.tflite", "S,N,W,E"),
        ("--box 22,25,5,15 --out m.tflite", "holds no sea"),
        ("--microcontroller --precision int8 --out m.tflite", "takes int8-full or float32"),
        ("--method aware --out m.tflite", "for the precision int8-full"),
        ("--serving --precision int8 --out served", "writes float32"),
        ("--serving --out m.tflite", "into a folder"),
    ],
)
def test_a_bad_request_gets_one_line_and_writes_nothing(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run").mkdir()
    (tmp_path / "run/model.tflite").write_bytes(BUILT_IN.read_bytes())
    result = CliRunner().invoke(main, ["export", *arguments.split()])
    assert (result.exit_code, len(result.output.splitlines())) == (1, 1)
    assert cause in result.output
    assert [path.name for path in tmp_path.rglob("*")] == ["run", "model.tflite"]
