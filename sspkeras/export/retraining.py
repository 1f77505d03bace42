"""Retraining a core to suit its rounding, with tensorflow-model-optimization.

There are no labels at export, so the float32 core is the teacher.
"""

from typing import Any

import keras
import numpy as np
import tensorflow_model_optimization as tfmot
import tf_keras

from sspkeras.export.choices import Recipe
from sspkeras.fusion.affine import floats
from sspkeras.models.graph import copy_core, round_weights
from sspkeras.quiet import silenced
from sspkeras_edge.inference import Arrays

BATCH_SIZE = 64
LEARNING_RATES = {"plain": 1e-4, "aware": 1e-4, "pruned": 3e-3, "clustered": 1e-3}
SPARSITY, CLUSTERS = 0.5, 16
_FEWEST_WEIGHTS = 512  # a smaller kernel has little to give, and much to lose
_OTHER_CHANNELS = 0.2  # how much each covariance channel counts, beside the correction


def retrained(teacher: keras.Model, recipe: Recipe, features: Arrays, gains: np.ndarray) -> Any:
    """A `tf_keras` core. The method `plain` only trains, for a fair comparison.

    `gains` are what the teacher's output channels have been multiplied by.
    """
    method, steps = recipe.method, recipe.steps
    tf_keras.utils.set_random_seed(0)
    student = copy_core(teacher, tf_keras)
    targets = teacher.predict(features, batch_size=256, verbose=0)
    weight = floats([1] + [_OTHER_CHANNELS] * (targets.shape[2] - 1)) / floats(gains) ** 2
    rows = np.resize(np.arange(len(targets)), (steps, BATCH_SIZE))
    batches = (({name: x[row] for name, x in features.items()}, targets[row]) for row in rows)
    with silenced():
        student = tf_keras.models.clone_model(student, clone_function=lambda x: _wrap(x, recipe))
        if method == "aware":
            student = tfmot.quantization.keras.quantize_apply(student)
            _start_ranges(student, teacher, features)
        rate = tf_keras.optimizers.schedules.CosineDecay(LEARNING_RATES[method], steps)
        student.compile(tf_keras.optimizers.Adam(rate), lambda y, x: weight * (x - y) ** 2)
        callbacks = [tfmot.sparsity.keras.UpdatePruningStep()] if method == "pruned" else []
        student.fit(batches, callbacks=callbacks, verbose=0)
        if method == "pruned":
            student = tfmot.sparsity.keras.strip_pruning(student)
        if method == "clustered":
            student = tfmot.clustering.keras.strip_clustering(student)
    return student if recipe.precision == "int8-full" else round_weights(student)


def _wrap(layer: Any, recipe: Recipe) -> Any:
    layers = tf_keras.layers
    if isinstance(layer, layers.Dropout):  # the teacher answers without it
        return layers.Activation("linear", name=layer.name)
    # Quantisation-aware training has no rule for attention; calibration sets its ranges instead.
    if recipe.method == "aware" and isinstance(layer, layers.Dense | layers.Conv2D):
        return tfmot.quantization.keras.quantize_annotate_layer(layer)
    if max((w.shape.num_elements() for w in layer.weights), default=0) < _FEWEST_WEIGHTS:
        return layer
    if recipe.method == "pruned":
        sparsity, end = tfmot.sparsity.keras, recipe.steps // 2
        schedule = sparsity.PolynomialDecay(0, SPARSITY, 0, end, frequency=end // 20)
        return sparsity.prune_low_magnitude(layer, schedule)
    if recipe.method == "clustered":
        return tfmot.clustering.keras.cluster_weights(layer, CLUSTERS)
    return layer


def _start_ranges(student: Any, teacher: keras.Model, features: Arrays) -> None:
    """tfmot starts every activation at -6 to 6, and takes thousands of steps to forget that."""
    wrappers = {
        wrapper.layer.name: wrapper for wrapper in student.layers if hasattr(wrapper, "layer")
    }
    outputs = {name: teacher.get_layer(name).output for name in wrappers}
    seen = keras.Model(teacher.input, outputs)({name: x[:500] for name, x in features.items()})
    for name, wrapper in wrappers.items():
        for variable in wrapper.non_trainable_weights:
            for ending, extreme in (("min", np.min), ("max", np.max)):
                if variable.name.endswith(f"post_activation_{ending}:0"):
                    variable.assign(extreme(seen[name].numpy()))
