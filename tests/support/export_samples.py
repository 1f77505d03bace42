"""What the export tests share: the built-in Keras model, and its exports, each made once."""

import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from sspkeras import export_model
from sspkeras.fusion.probes import draw_inputs
from sspkeras.models.graph import runner, stages
from sspkeras.models.storage import load_keras
from sspkeras_edge.geo import Box

KUROSHIO, BUOY_BOX = Box(24.5, 44.5, 150.5, 170.5), Box(30, 40, 151, 161)
_folder = TemporaryDirectory()
built_in = cache(load_keras)


@cache
def exported(precision, microcontroller=False):
    path = Path(_folder.name) / ("buoy.tflite" if microcontroller else f"{precision}.tflite")
    box = BUOY_BOX if microcontroller else KUROSHIO
    return export_model(path, precision=precision, box=box, microcontroller=microcontroller)


@cache
def inputs_and_answers():
    """Rows in both boxes, other than those that exporting checks, and the global model's answers.

    The last ones are bad: each input in turn is NaN, infinite or absurd.
    """
    inputs = draw_inputs(stages(built_in())[0].tables.cropped(BUOY_BOX), 200, seed=7)
    spoilt = [(name, bad) for name in inputs for bad in (np.nan, np.inf, -1e30, 999)]
    for row, (name, bad) in enumerate(spoilt, 1):
        inputs[name][-row] = bad
    return inputs, runner(built_in())(inputs)


def run_elsewhere(interpreter, path, inputs, python=sys.executable):
    """The outputs under another interpreter, which has a process to itself."""
    with TemporaryDirectory() as folder:
        arrays = Path(folder) / "arrays.npz"
        np.savez(arrays, **inputs)
        script = Path(__file__).with_name("other_interpreters.py")
        result = subprocess.run([python, script, interpreter, path, arrays])
        assert result.returncode == 0
        with np.load(arrays) as outputs:
            return dict(outputs)


def assert_agree(found, expected, rms, largest):
    """Statuses and gaps are the same, and every output is within these m/s."""
    assert found.keys() == expected.keys()
    np.testing.assert_array_equal(found["status"], expected["status"])
    np.testing.assert_allclose(found["seabed"], expected["seabed"], rtol=1e-4)
    for name, values in ((name, x) for name, x in expected.items() if name != "seabed"):
        np.testing.assert_allclose(found[name], values, rtol=0, atol=largest, err_msg=name)
        assert np.sqrt(np.nanmean((found[name] - values) ** 2)) <= rms, name
