"""The whole model: fusion, core and decoder, from raw inputs to m/s."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from types import ModuleType
from typing import Any

import keras
import numpy as np

from sspkeras.fusion.layer import INPUT_SHAPES, Fusion
from sspkeras.models.compact import build_compact
from sspkeras.models.decoder import Decoder
from sspkeras.models.paper import build_paper
from sspkeras_edge.inference import Arrays, rows_at_once, run_in_parts

FEWEST_ROUNDED, BIAS_STEP = 256, 2**-7


def raw_inputs() -> dict[str, keras.KerasTensor]:
    return {name: keras.Input(shape, name=name) for name, shape in INPUT_SHAPES.items()}


def build_core(fusion: Fusion, attention: bool) -> keras.Model:
    """An untrained core for this fusion."""
    features, _ = fusion(raw_inputs())
    build = build_paper if fusion.features.architecture == "paper" else build_compact
    return build({name: x.shape[1:] for name, x in features.items()}, attention=attention)


def copy_core(core: keras.Model, library: ModuleType = keras) -> Any:
    """The same layers and weights, in the precision now set, in `keras` or, for tfmot, `tf_keras`.

    It follows the stored layers and not the builder, which may have changed since.
    """
    inputs = {name: library.Input(x.shape[1:], name=name) for name, x in core.input.items()}
    made = {id(core.input[name]): x for name, x in inputs.items()}
    for layer in (layer for layer in core.layers if id(layer.output) not in made):
        kind, config = getattr(library.layers, type(layer).__name__), layer.get_config()
        # The two libraries spell initialisers differently, and the weights replace them anyway.
        known = [key for key in signature(kind.__init__).parameters if "initializer" not in key]
        dtype = "float32" if layer.output is core.output else None
        copy = kind(**{k: config[k] for k in [*known, "name"] if k in config} | {"dtype": dtype})
        given = keras.tree.map_structure(lambda x: made[id(x)], layer.input)
        attends = isinstance(layer, keras.layers.MultiHeadAttention)
        made[id(layer.output)] = copy(*given) if attends else copy(given)
        copy.set_weights(layer.get_weights())
    return library.Model(inputs, made[id(core.output)], name=core.name)


def round_weights(core: Any) -> Any:
    """Put the weights on every fourth int8 code. That costs 0.04 m/s, and saves 10 kB gzipped."""

    def rounded(weights: np.ndarray) -> np.ndarray:
        largest = abs(weights).max() + 1e-9
        step = 4 * largest / 127 if weights.ndim > 1 else BIAS_STEP
        return (np.rint(weights / step) * step).clip(-largest, largest)

    core.set_weights([rounded(x) if x.size >= FEWEST_ROUNDED else x for x in core.get_weights()])
    return core


def has_attention(core: Any) -> bool:
    return any(layer.name == "attention" for layer in core.layers)


def assemble(fusion: Fusion, core: keras.Model, decoder: Decoder) -> keras.Model:
    inputs = raw_inputs()
    features, prior = fusion(inputs)
    return keras.Model(inputs, decoder(core(features), prior), name="sspkeras")


def stages(model: keras.Model) -> tuple[Fusion, keras.Model, Decoder]:
    return model.get_layer("fusion"), model.get_layer("core"), model.get_layer("decoder")


def runner(model: keras.Model) -> Callable[[Arrays], Arrays]:
    """Runs a whole model on any number of rows, as `sspkeras_edge.Model.run` does a TFLite file."""
    # Op by op, a call costs far more than in LiteRT, but tracing a graph would cost seconds.
    rows = 64 * rows_at_once(len(stages(model)[2].depth))

    def run(inputs: Arrays) -> Arrays:
        return {name: x.numpy() for name, x in model(inputs).items()}

    return partial(run_in_parts, run, rows=rows)
