"""Converting a whole model to one TFLite graph."""

import warnings
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

import tensorflow as tf

from sspkeras.export.flatgraph import Graph
from sspkeras.export.simplify import simplify
from sspkeras.fusion.layer import INPUT_SHAPES, Fusion, Tensors
from sspkeras.models.decoder import Decoder
from sspkeras.models.graph import raw_inputs
from sspkeras.quiet import silenced
from sspkeras_edge.inference import Arrays


def convert(fusion: Fusion, core: Graph, decoder: Decoder) -> Graph:
    """The whole graph, around a core that is already converted. The core is used up."""
    _, prior = fusion(raw_inputs())

    def fuse(**inputs: tf.Tensor) -> Tensors:
        return {name: x for part in fusion.call(inputs) for name, x in part.items()}

    def decode(departure: tf.Tensor, **prior: tf.Tensor) -> Tensors:
        return decoder.call(departure, prior)

    shapes = {name: tuple(x.shape[1:]) for name, x in (prior | core.outputs).items()}
    graph = Graph.spliced([_stage(fuse, INPUT_SHAPES), core, _stage(decode, shapes)])
    simplify(graph)
    return graph


def convert_core(core: Any, calibration: Arrays | None = None) -> Graph:
    """A `keras` or `tf_keras` core: in float32, or with `calibration` features all in int8."""
    shapes = {name: tuple(x.shape[1:]) for name, x in core.input.items()}
    weights = [getattr(w, "_value", w) for w in core.weights]
    return _stage(lambda **x: {"departure": core(x)}, shapes, weights, calibration)


def _stage(
    function: Callable[..., Tensors],
    shapes: dict[str, tuple[int, ...]],
    weights: list[tf.Variable] | None = None,
    calibration: Arrays | None = None,
) -> Graph:
    specs = {name: tf.TensorSpec((None, *shape), name=name) for name, shape in shapes.items()}
    module = tf.Module()
    module.kept = weights
    with silenced(), TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"(?s).*tf\.lite\.Interpreter is deprecated")
        concrete = tf.function(function, autograph=False).get_concrete_function(**specs)
        tf.saved_model.save(module, folder, concrete)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        if calibration:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.representative_dataset = lambda: [calibration]
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
            converter._experimental_disable_per_channel_quantization_for_dense_layers = True
        return Graph.read(converter.convert())
