"""The microcontroller export, under tflite-micro, and its C header and example."""

import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from export_samples import assert_agree, exported, inputs_and_answers, run_elsewhere
from sspkeras_edge import Estimator
from sspkeras_edge.inference.model import Model

EXAMPLE = Path(__file__).parents[2] / "edge/microcontroller/estimate.cc"
needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="needs gcc and g++")
# tflite-micro's wheel has no headers. This stands in for them, and prints what it is given.
STAND_IN = """
#pragma once
#include <cstdio>
enum { kTfLiteOk };
namespace tflite {
struct Tensor { union { float* f; int* i32; } data; size_t bytes; };
inline const void* GetModel(const void* model) { return model; }
#define DECLARE(add) void add() {}
template <int> struct MicroMutableOpResolver { SSPKERAS_FOR_EACH_OP(DECLARE) };
struct MicroInterpreter {
  float values[16][SSPKERAS_LEVELS + 25];
  Tensor tensors[16];
  template <class Ops> MicroInterpreter(const void*, Ops&, unsigned char*, size_t) {}
  int AllocateTensors() {
    for (int i = 0; i < 16; ++i) tensors[i] = {{values[i]}, 25 * sizeof(float)};
    for (auto& tensor : values) for (float& value : tensor) value = 7;
    return kTfLiteOk;
  }
  size_t inputs_size() { return 11; }
  Tensor* input(int i) { return &tensors[i]; }
  Tensor* output(int i) { return &tensors[11 + i]; }
  int Invoke() { return fwrite(values, sizeof values[0], 11, stdout) != 11; }
};
}
"""
MAIN = """
#include "estimate.cc"
int main() {
  float speed[SSPKERAS_LEVELS], spread[SSPKERAS_LEVELS];
  return EstimateProfile(35, 155, 152, 21.5, speed, spread) == -1;
}
"""


@pytest.fixture(scope="module")
def buoy():
    return exported("int8-full", True)


def compile_and_run(folder, compiler, source, *options):
    (folder / "main.c").write_text(source)
    command = [compiler, "-Wall", "-Werror", "-I", folder, *options, folder / "main.c"]
    subprocess.run([*command, "-o", folder / "main"], check=True)
    return subprocess.check_output(folder / "main")


def test_ten_degrees_square_fit_256_kb_of_flash(buoy):
    assert buoy.paths[0].stat().st_size == buoy.size <= 256_000


@pytest.mark.skipif(not find_spec("tflite_micro"), reason="needs the tflite-micro wheel")
def test_tflite_micro_runs_it_and_holds_under_96_kb_of_arena(buoy, capfd):
    inputs, expected = inputs_and_answers()
    found = run_elsewhere("tflite_micro", buoy.paths[0], inputs)
    assert int(re.findall(r"allocation total (\d+)", capfd.readouterr().err)[0]) <= 96_000
    assert_agree(found, expected, rms=0.4, largest=3)
    tolerance = buoy.description["selftest"]["tolerance"]
    in_litert = Model(buoy.paths[0]).run(inputs)
    assert_agree(found, in_litert, rms=0.2, largest=2 * tolerance)
    assert np.nanmax(abs(found["sound_speed"] - in_litert["sound_speed"])) <= tolerance


def test_the_estimator_gives_it_one_row_at_a_time(buoy):
    place = (
        np.array([31.0, 35, 50]),
        np.full(3, 155.0),
        np.full(3, np.datetime64("2020-06-01", "s")),
    )
    small, whole = (Estimator(m).estimate_many(*place, sst=21.0) for m in (buoy.paths[0], None))
    assert small.status.tolist() == [*whole.status[:2], 3]
    np.testing.assert_allclose(small.sound_speed[:2], whole.sound_speed[:2], rtol=0, atol=1.5)


@needs_compiler
def test_the_header_is_plain_c_and_holds_the_file(buoy, tmp_path):
    source = """
        #include <stdio.h>
        #include "buoy.tflite.h"
        int main(void) {
          fwrite(sspkeras_model, 1, sizeof sspkeras_model, stdout);
          fwrite(sspkeras_depth, 1, sizeof sspkeras_depth, stdout);
          return (size_t)sspkeras_model % 16;
        }"""
    printed = compile_and_run(tmp_path, "gcc", source, "-std=c11", "-I", buoy.paths[1].parent)
    depth = np.float32(buoy.description["depth"])
    assert printed == buoy.paths[0].read_bytes() + depth.tobytes()
    methods = re.findall(r"X\((\w+)\)", buoy.paths[1].read_text())
    assert {"AddConv2D", "AddBatchMatMul", "AddSelectV2", "AddSplitV"} <= set(methods)


@needs_compiler
def test_the_example_asks_what_the_estimator_asks(buoy, tmp_path):
    (headers := tmp_path / "tensorflow/lite/micro").mkdir(parents=True)
    (headers / "micro_interpreter.h").write_text(STAND_IN)
    (headers / "micro_mutable_op_resolver.h").touch()
    options = "-std=c++17", "-I", buoy.paths[1].parent, "-I", EXAMPLE.parent
    given = np.frombuffer(compile_and_run(tmp_path, "g++", MAIN, *options), np.float32)
    template = sorted(inputs_and_answers()[0].items())
    inputs = {
        name: values[: like[0].size].reshape(1, *like.shape[1:])
        for (name, like), values in zip(template, given.reshape(11, -1), strict=True)
    }
    estimator = Estimator(buoy.paths[0])
    expected = estimator.estimate(35, 155, "2000-06-01", sst=21.5)
    found = estimator.model.run(inputs)
    assert found["status"][0] == expected.status == 0
    np.testing.assert_array_equal(found["sound_speed"][0], expected.sound_speed)
