"""Converting a whole model to one TFLite graph."""

from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

import keras
import tensorflow as tf

from sspkeras.export.splice import splice
from sspkeras.fusion.layer import INPUT_SHAPES, Tensors
from sspkeras.models.graph import raw_inputs, stages
from sspkeras.quiet import silenced


def convert(model: keras.Model, precision: str) -> bytes:
    fusion, core, decoder = stages(model)
    features, prior = fusion(raw_inputs())

    def fuse(**inputs: tf.Tensor) -> Tensors:
        return {name: x for part in fusion.call(inputs) for name, x in part.items()}

    def decode(departure: tf.Tensor, **prior: tf.Tensor) -> Tensors:
        return decoder.call(departure, prior)

    def shapes(tensors: dict[str, Any]) -> dict[str, tuple[int, ...]]:
        return {name: tuple(x.shape[1:]) for name, x in tensors.items()}

    return splice(
        [
            _stage(fuse, INPUT_SHAPES),
            _stage(lambda **x: {"departure": core(x)}, shapes(features), core, precision),
            _stage(decode, shapes(prior | {"departure": core.output})),
        ]
    )


def _stage(
    function: Callable[..., Tensors],
    shapes: dict[str, tuple[int, ...]],
    weights: keras.Model | None = None,
    precision: str = "float32",
) -> bytes:
    specs = {name: tf.TensorSpec((None, *shape), name=name) for name, shape in shapes.items()}
    module = tf.Module()
    module.kept = [v.value for v in weights.weights] if weights else []
    with silenced(), TemporaryDirectory() as folder:
        concrete = tf.function(function, autograph=False).get_concrete_function(**specs)
        tf.saved_model.save(module, folder, concrete)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        if precision == "int8":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        return bytes(converter.convert())
