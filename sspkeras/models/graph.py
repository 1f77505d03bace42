"""The whole model: fusion, core and decoder, from raw inputs to m/s."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sspkeras.fusion.layer import INPUT_SHAPES, Fusion
from sspkeras.models.compact import build_compact
from sspkeras.models.decoder import Decoder
from sspkeras.models.paper import build_paper
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference import BUILT_IN as BUILT_IN_TFLITE

BUILT_IN = Path(__file__).parents[1] / "data" / "global.keras"
Arrays = dict[str, np.ndarray]


def raw_inputs() -> dict[str, keras.KerasTensor]:
    return {name: keras.Input(shape, name=name) for name, shape in INPUT_SHAPES.items()}


def build_core(fusion: Fusion, attention: bool, library: ModuleType = keras) -> Any:
    """An untrained core for this fusion, in `keras` or, for tfmot, `tf_keras`."""
    features, _ = fusion(raw_inputs())
    build = build_paper if fusion.architecture == "paper" else build_compact
    return build(library, {name: x.shape[1:] for name, x in features.items()}, attention)


def has_attention(core: Any) -> bool:
    return any(layer.name == "attention" for layer in core.layers)


def assemble(fusion: Fusion, core: keras.Model, decoder: Decoder) -> keras.Model:
    inputs = raw_inputs()
    features, prior = fusion(inputs)
    return keras.Model(inputs, decoder(core(features), prior), name="sspkeras")


def stages(model: keras.Model) -> tuple[Fusion, keras.Model, Decoder]:
    return model.get_layer("fusion"), model.get_layer("core"), model.get_layer("decoder")


def load_keras(run: str | Path | None = None) -> keras.Model:
    """A run's Keras model, or the built-in one."""
    path = BUILT_IN if run is None or Path(run) == BUILT_IN_TFLITE else Path(run)
    if path.suffix == ".tflite":
        raise InputError(f"{path}: this needs Keras weights, so give the run's folder")
    path = path / "model.keras" if path.is_dir() else path
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path}: {'not a Keras model' if path.exists() else 'no such file'}")
    try:
        return keras.saving.load_model(path, compile=False)
    except (ValueError, TypeError, KeyError, zipfile.BadZipFile) as error:
        cause = str(error).strip().splitlines()[-1]
        raise InputError(f"{path}: damaged, or not an sspkeras model ({cause})") from None


def runner(model: keras.Model) -> Callable[[Arrays], Arrays]:
    """Runs a whole model on any number of rows, as `sspkeras_edge.Model.run` does a TFLite file."""
    signature = {name: tf.TensorSpec((None, *shape)) for name, shape in INPUT_SHAPES.items()}
    call = tf.function(lambda inputs: model(inputs), input_signature=[signature])
    rows = max(2_500_000 // len(stages(model)[2].depth) ** 2, 1)

    def run(inputs: Arrays) -> Arrays:
        parts = [
            call({name: inputs[name][first : first + rows] for name in signature})
            for first in range(0, len(inputs["latitude"]), rows)
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    return run
