"""Retraining a core to suit its rounding, with tensorflow-model-optimization.

There are no labels at export, so the float32 core is the teacher.
"""

from typing import Any

import keras
import numpy as np
import tensorflow_model_optimization as tfmot
import tf_keras

from sspkeras.export.probes import Arrays
from sspkeras.fusion.layer import Fusion
from sspkeras.models.graph import build_core, has_attention
from sspkeras.quiet import silenced

STEPS, BATCH_SIZE = 1000, 64
LEARNING_RATES = {"plain": 1e-4, "aware": 1e-4, "pruned": 3e-3, "clustered": 3e-4}
SPARSITY, CLUSTERS = 0.5, 32
_FEWEST_WEIGHTS = 2 * CLUSTERS * 8  # a smaller kernel has little to give, and much to lose
_OTHER_CHANNELS = 0.2  # how much each covariance channel counts, beside the correction


def retrained(fusion: Fusion, teacher: keras.Model, method: str, features: Arrays) -> Any:
    """A `tf_keras` core after `STEPS` steps. `plain` only trains, for a fair comparison."""
    tf_keras.utils.set_random_seed(0)
    student = build_core(fusion, has_attention(teacher), tf_keras)
    for layer in student.layers:
        if layer.weights:
            layer.set_weights(teacher.get_layer(layer.name).get_weights())
    targets = teacher.predict(features, batch_size=256, verbose=0)
    weight = np.float32([1] + [_OTHER_CHANNELS] * (targets.shape[2] - 1))
    with silenced():
        student = tf_keras.models.clone_model(student, clone_function=lambda x: _wrap(x, method))
        if method == "aware":
            student = tfmot.quantization.keras.quantize_apply(student)
        rate = tf_keras.optimizers.schedules.CosineDecay(LEARNING_RATES[method], STEPS)
        student.compile(tf_keras.optimizers.Adam(rate), lambda y, x: weight * (x - y) ** 2)
        rows = np.resize(np.arange(len(targets)), STEPS * BATCH_SIZE).reshape(STEPS, BATCH_SIZE)
        student.fit(
            (({name: x[batch] for name, x in features.items()}, targets[batch]) for batch in rows),
            callbacks=[tfmot.sparsity.keras.UpdatePruningStep()] if method == "pruned" else [],
            verbose=0,
        )
        if method == "pruned":
            return tfmot.sparsity.keras.strip_pruning(student)
        return (
            tfmot.clustering.keras.strip_clustering(student) if method == "clustered" else student
        )


def _wrap(layer: Any, method: str) -> Any:
    layers = tf_keras.layers
    if isinstance(layer, layers.Dropout):  # the teacher has none
        return layers.Activation("linear", name=layer.name)
    # Quantisation-aware training has no rule for attention; calibration sets its ranges instead.
    if method == "aware" and isinstance(layer, layers.Dense | layers.Conv2D):
        return tfmot.quantization.keras.quantize_annotate_layer(layer)
    if max((w.shape.num_elements() for w in layer.weights), default=0) < _FEWEST_WEIGHTS:
        return layer
    if method == "pruned":
        schedule = tfmot.sparsity.keras.PolynomialDecay(0, SPARSITY, 0, STEPS // 2, frequency=25)
        return tfmot.sparsity.keras.prune_low_magnitude(layer, schedule)
    if method == "clustered":
        return tfmot.clustering.keras.cluster_weights(layer, CLUSTERS)
    return layer
