"""`model.keras`: a Keras archive whose layers hold all their constants, with test vectors added."""

import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sspkeras.fusion.probes import draw_inputs
from sspkeras.models.graph import assemble, stages
from sspkeras.models.migration import from_version_1
from sspkeras_edge import inference
from sspkeras_edge.errors import InputError, check_format

FORMAT_VERSION = 2
BUILT_IN = Path(__file__).parents[1] / "data" / "global.keras"
TOLERANCE = 0.01  # m/s; processors round float32 differently by a fifth of this
_RECORD, _TEST_ROWS = "sspkeras.json", 32


def save_keras(model: keras.Model, path: Path, seen: Sequence[int] | np.ndarray = ()) -> None:
    """`seen` holds the fingerprints of the profiles that it was fitted to."""
    model.save(path)
    inputs = draw_inputs(stages(model)[0].tables, _TEST_ROWS, seed=2)
    record = {
        "format_version": FORMAT_VERSION,
        "inputs": {name: rows.tolist() for name, rows in inputs.items()},
        "answers": _answers(model, inputs).tolist(),
        "seen": np.diff(np.unique(seen), prepend=0).tolist(),  # steps are short, and compress
    }
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_RECORD, json.dumps(record))


def load_keras(run: str | Path | None = None) -> keras.Model:
    """Open a model in Keras, and check that it still gives the answers stored in it.

    Parameters
    ----------
    run
        A run's folder or its `model.keras`, from this release or an earlier one. By default, the
        built-in model.

    Returns
    -------
    keras.Model
        The layers `fusion`, `core` and `decoder`, from the graph's raw inputs to m/s.

    Examples
    --------
    >>> [layer.name for layer in load_keras().layers[-3:]]
    ['fusion', 'core', 'decoder']
    """
    return load_with_profiles(run)[0]


def load_with_profiles(run: str | Path | None) -> tuple[keras.Model, np.ndarray]:
    """The model, and the fingerprints of the profiles that it saw. Format 1 kept none."""
    path = BUILT_IN if run is None or Path(run) == inference.BUILT_IN else Path(run)
    if path.suffix == ".tflite":
        raise InputError(f"{path}: this needs Keras weights, so give the run's folder")
    path = path / "model.keras" if path.is_dir() else path
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path}: {'not a Keras model' if path.exists() else 'no such file'}")
    try:
        model, record = _read(path)
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
        cause = str(error).strip().splitlines()[-1]
        raise InputError(f"{path}: damaged, or not an sspkeras model ({cause})") from None
    if record:
        off = abs(_answers(model, record["inputs"]) - record["answers"]).max()
        if not off <= TOLERANCE:
            raise InputError(
                f"{path}: it answers {off:.3g} m/s away from its own test vectors, so it is "
                "damaged, or this installation computes it wrongly"
            )
    return model, np.cumsum(record.get("seen", []), dtype=np.int64)


def _read(path: Path) -> tuple[keras.Model, dict[str, Any]]:
    """The stages are joined anew, since how they meet has changed between versions."""
    with zipfile.ZipFile(path) as archive:
        record = json.loads(archive.read(_RECORD)) if _RECORD in archive.namelist() else {}
        check_format(record.get("format_version", 1), FORMAT_VERSION, f"{path}: model")
        layers = json.loads(archive.read("config.json"))["config"]["layers"]
    stored = {layer["name"]: layer for layer in layers}
    build = keras.saving.deserialize_keras_object
    if stored["fusion"]["config"].get("format_version") == 1:
        fusion, decoder = from_version_1(stored["fusion"]["config"], stored["decoder"]["config"])
    else:
        fusion, decoder = build(stored["fusion"]), build(stored["decoder"])
    model = assemble(fusion, build(stored["core"]), decoder)
    model.load_weights(path)
    return model, record


def _answers(model: keras.Model, inputs: dict[str, Any]) -> np.ndarray:
    with tf.device("CPU"):  # a GPU may multiply matrices to only ten bits
        found = model({name: np.array(rows, np.float32) for name, rows in inputs.items()})
    return np.nan_to_num(np.hstack([found["sound_speed"], found["sound_speed_std"]]))
