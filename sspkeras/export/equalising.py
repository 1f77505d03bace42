"""Letting the core's small output channels use the whole int8 range.

All channels share one range, which the correction sets. The covariance factors are several times
smaller, and rounding them so coarsely spoils the assimilation of casts.
"""

from typing import Any

import keras
import numpy as np
from ai_edge_litert.schema_py_generated import MulOptionsT

from sspkeras.export.flatgraph import Graph, Op, Tensor
from sspkeras_edge.inference import Arrays

_PASSING = keras.layers.Add, keras.layers.Reshape, keras.layers.Cropping1D


def equalised(core: keras.Model, features: Arrays) -> tuple[keras.Model, np.ndarray]:
    """A copy of the core whose output is multiplied by a gain for each channel, and the gains."""
    output, last = core(features).numpy(), _last_layers(core.output)
    ends = np.maximum([output.max((0, 1)), -output.min((0, 1))], 1e-3)
    gains = (ends.max(1, keepdims=True) / ends).min(0)
    if not all(_is_linear(layer) for layer in last):
        return core, np.ones_like(gains)
    copy = keras.models.clone_model(core)
    copy.set_weights(core.get_weights())
    for layer in last:
        scaled = [w * np.resize(gains, w.shape[-1]) for w in layer.get_weights()]
        copy.get_layer(layer.name).set_weights(scaled)
    return copy, gains


def undo_gains(core: Graph, gains: np.ndarray) -> None:
    """In float32, after the converted core."""
    ((name, scaled),) = core.outputs.items()
    core.outputs[name] = Tensor(scaled.shape, scaled.dtype)
    factors = [scaled, Tensor.constant(1 / gains)]
    core.ops.append(Op("MUL", factors, [core.outputs[name]], options=MulOptionsT()))


def _last_layers(tensor: Any) -> set[keras.Layer]:
    """The layers whose outputs are only rearranged and added to make this tensor."""
    layer = tensor._keras_history.operation
    if not isinstance(layer, _PASSING):
        return {layer}
    return {last for part in keras.tree.flatten(layer.input) for last in _last_layers(part)}


def _is_linear(layer: keras.Layer) -> bool:
    weighted = isinstance(layer, keras.layers.Dense | keras.layers.Conv2D)
    return weighted and layer.activation is keras.activations.linear
