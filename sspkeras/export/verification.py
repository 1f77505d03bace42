"""Comparing an export with Keras before it is written, and recording the result in it."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sspkeras.fusion.probes import draw_inputs, with_bad_rows
from sspkeras.models.graph import runner, stages
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference import Arrays, with_description

EXACT = 0.01  # m/s; float32 must agree this closely, and no precision need do better
# The root mean square difference allowed, as a share of the model's own spread. Independent noise
# of 0.14 spreads adds 1% to the error, and of 0.24, 3%.
SHARE_OF_SPREAD = {"float32": 0.0, "float16": 0.02, "int8": 0.14, "int8-full": 0.24}
_WORST_OVER_USUAL = 6.0
_LEVELS_CHECKED = 48_000  # 1,000 profiles of the default network
_SELFTEST_ROWS = [0, 1, 2, -1]
_SECONDS = 1800


class Refused(InputError):
    """The export does not run, or does not answer as the Keras model does."""


def verified(graph: bytes, description: dict[str, Any], model: keras.Model) -> bytes:
    """The whole model file, with its measured difference from `model` and its test vectors."""
    inputs, expected = reference(model)
    found = _run_apart(with_description(graph, description), inputs)
    difference = compare(found, expected, description["precision"])
    # Integer kernels round differently on each processor, by about as much as they err.
    slack = difference["largest"] if description["precision"] == "int8-full" else 0
    selftest = {
        "inputs": _as_lists(inputs, list(inputs)),
        "outputs": _as_lists(found, ["sound_speed", "sound_speed_std", "status"]),
        "tolerance": round(2 * EXACT + slack, 2),
    }
    facts = {"difference_from_keras": difference, "selftest": selftest}
    return with_description(graph, description | facts)


def reference(model: keras.Model) -> tuple[Arrays, Arrays]:
    """Inputs, short enough to store, and what Keras answers."""
    tables = stages(model)[0].tables
    inputs = draw_inputs(tables, max(_LEVELS_CHECKED // len(tables.depth), 20), seed=0)
    for name in inputs.keys() - {"latitude", "longitude"}:  # those might round out of a small box
        inputs[name] = inputs[name].round(2)
    inputs = with_bad_rows(inputs)
    with tf.device("CPU"):  # a GPU may multiply matrices to only ten bits
        return inputs, runner(model)(inputs)


def compare(found: Arrays, expected: Arrays, precision: str) -> dict[str, float]:
    """The difference in sound speed, in m/s. Raises `Refused` if any output is too far off."""
    # A row may sit exactly on the threshold between two statuses.
    flags = expected.keys() & {"status", "reasons"}
    if any((found[name] != expected[name]).sum() > 1 for name in flags):
        raise Refused(f"the {precision} export is refused: its statuses are not those of Keras")
    answered, spread = np.isfinite(expected["sound_speed"][:, 0]), expected["sound_speed_std"]
    usual = SHARE_OF_SPREAD[precision] * spread[answered]
    allowances: dict[str, Any] = {
        "sound_speed": usual,
        "sound_speed_std": usual,
        "covariance_factors": usual[:, :, None],
        "deep_sound_speed": 0,
        "history": 0,
        "salinity": 0,
        "mean_topography": 0,
    }
    for name, allowed in ((name, x) for name, x in allowances.items() if name in expected):
        if (np.isfinite(found[name]) != np.isfinite(expected[name])).any():
            raise Refused(f"the {precision} export is refused: {name} is NaN in the wrong places")
        off = np.nan_to_num(abs(found[name] - expected[name])[answered])
        worst = np.maximum(_WORST_OVER_USUAL * allowed, EXACT)
        if _rms(off / np.maximum(allowed, EXACT)) > 1 or (off > worst).any():
            raise Refused(
                f"the {precision} export is refused: {name} differs from Keras by "
                f"{_rms(off):.3f} m/s, and at worst {off.max():.3f}"
            )
    off = abs(found["sound_speed"] - expected["sound_speed"])[answered]
    return {"rms": round(_rms(off), 4), "largest": round(float(off.max()), 4), "profiles": len(off)}


def _run_apart(content: bytes, inputs: Arrays) -> Arrays:
    """In a process without TensorFlow, which a graph that LiteRT can't run may abort."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.tflite").write_bytes(content)
        np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)
        command = [sys.executable, "-P", "-m", "sspkeras.export.apart", name]
        try:
            result = subprocess.run(command, capture_output=True, text=True, timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            raise Refused("the export is refused: LiteRT did not finish running it") from None
        if result.returncode:
            last_line = result.stderr.strip().rpartition("\n")[2]
            cause = last_line if result.returncode > 0 else "it crashed"
            raise Refused(f"the export is refused: LiteRT can't run it ({cause})")
        with np.load(folder / "outputs.npz") as outputs:
            return dict(outputs)


def _as_lists(arrays: Arrays, names: list[str]) -> dict[str, list]:
    """The self-test's rows for JSON, which has no NaN. Only positions need more than 2 decimals."""
    lists = {}
    for name in names:
        rows = arrays[name][_SELFTEST_ROWS].astype(float)
        rows = rows if name in ("latitude", "longitude") else rows.round(2)
        lists[name] = np.where(np.isnan(rows), np.array(None), rows).tolist()
    return lists


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
