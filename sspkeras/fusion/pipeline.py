"""The tf.data pipeline: samples are varied and fused a chunk at a time, never all at once."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from sspkeras.fusion.layer import INPUT_SHAPES, Fusion, Tensors
from sspkeras.fusion.variation import dive_depths, varied_fields
from sspkeras.models.compact import _e
from sspkeras.samples import Samples

Chunk = dict[str, np.ndarray]
LEVELS_PER_CHUNK = 100_000
WITHOUT_HISTORY = _e(
    "NOHIST", 0.12
)  # of samples, which teach the network the ocean far from any profile


def training_batches(
    fusion: Fusion,
    samples: Samples,
    fold: np.ndarray,
    epochs: range,
    batch_size: int,
    steps: int,
    seed: int,
) -> tf.data.Dataset:
    """`steps` batches for each epoch, which depend only on the seed and the epoch's number.

    `fold` is each sample's table in `fusion`. The last table is the prior, which saw no profile.
    """
    rows = max(LEVELS_PER_CHUNK // len(samples.depth) // batch_size, 1) * batch_size
    varied = fusion.architecture == "compact"

    def chunks() -> Iterator[Chunk]:
        for epoch in epochs:
            random = np.random.default_rng([seed, epoch])
            order = np.resize(random.permutation(len(samples)), steps * batch_size)
            for first in range(0, len(order), rows):
                chosen = order[first : first + rows]
                part, table = samples[chosen], fold[chosen]
                if varied:
                    table[random.random(len(part)) < WITHOUT_HISTORY] = fusion.fold_count - 1
                inputs = part.inputs(*varied_fields(part, random)) if varied else part.inputs()
                yield _chunk(part, inputs, table, dive_depths(len(part), random))

    return (
        _fused(fusion, chunks, samples.depth).rebatch(batch_size, drop_remainder=True).prefetch(64)
    )


def validation_batches(fusion: Fusion, samples: Samples) -> tf.data.Dataset:
    """The samples as measured, through the first table; every second one has no sea level."""
    rows = max(LEVELS_PER_CHUNK // 8 // len(samples.depth), 1)

    def chunks() -> Iterator[Chunk]:
        for first in range(0, len(samples), rows):
            part = samples[first : first + rows]
            sea_level = part.stencils(part.sea_level)
            sea_level.values[::2] = np.nan
            table, dive = np.zeros(len(part), np.int32), np.full(len(part), 200)
            yield _chunk(part, part.inputs(sea_level=sea_level), table, dive)

    return _fused(fusion, chunks, samples.depth).prefetch(2)


def _chunk(samples: Samples, inputs: Chunk, fold: np.ndarray, dive: np.ndarray) -> Chunk:
    return inputs | {"fold": fold, "label": samples.sound_speed, "dive": dive}


def _fused(fusion: Fusion, chunks, depth: np.ndarray) -> tf.data.Dataset:
    shapes = INPUT_SHAPES | {"label": (len(depth),), "dive": ()}
    signature = {name: tf.TensorSpec((None, *shape)) for name, shape in shapes.items()}
    signature["fold"] = tf.TensorSpec((None,), tf.int32)

    def fuse(chunk: Tensors) -> tuple[Tensors, tf.Tensor]:
        features, prior = fusion.call(chunk)
        known = tf.math.is_finite(chunk["label"])
        departure = chunk["label"] - prior["history"] - prior.get("linear", 0)
        measured = tf.cast(known, tf.float32)
        dived = measured * tf.cast(depth <= chunk["dive"][:, None], tf.float32)
        target = [tf.where(known, departure / prior["scale"], 0), prior["scale"], measured, dived]
        return features, tf.stack(target, 2)

    return tf.data.Dataset.from_generator(chunks, output_signature=signature).map(fuse)
