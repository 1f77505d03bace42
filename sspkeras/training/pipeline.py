"""The tf.data pipeline: samples are varied and fused a chunk at a time, never all at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from sspkeras.dataset.matchups import Matchups
from sspkeras.fusion.layer import INPUT_SHAPES, Fusion, Tensors
from sspkeras.training.variation import dive_depths, varied_fields

Chunk = dict[str, np.ndarray]
LEVELS_PER_CHUNK = 100_000
WITHOUT_HISTORY = 0.12  # of samples, which teach the network the ocean far from any profile


@dataclass(frozen=True)
class Supply:
    """Samples, each one's table in the fusion layer, and how many of them an epoch takes."""

    matchups: Matchups
    fold: np.ndarray
    per_epoch: int

    def order(self, random: np.random.Generator) -> np.ndarray:
        """An epoch's rows. Each comes as often as its rarity asks, give or take one."""
        ends = np.cumsum(self.matchups.rarity())
        evenly = (np.arange(self.per_epoch) + random.random()) / self.per_epoch
        return random.permutation(ends.searchsorted(evenly * ends[-1]))


def training_batches(
    fusion: Fusion, supplies: list[Supply], epochs: range, batch_size: int, seed: int
) -> tf.data.Dataset:
    """Batches that depend only on the seed and the epoch's number. They mix the supplies evenly.

    The supplies' `per_epoch` add up to whole batches. The last table in `fusion` saw no profile.
    """
    depth, total = supplies[0].matchups.depth, sum(supply.per_epoch for supply in supplies)
    pieces = -(-total // max(LEVELS_PER_CHUNK // len(depth), batch_size))

    def draw(supply: Supply, rows: np.ndarray, random: np.random.Generator) -> Chunk:
        part, table = supply.matchups[rows], supply.fold[rows]
        dives = dive_depths(len(part), random)
        if fusion.features.architecture == "paper":
            return _chunk(part, part.inputs(), table, dives)
        table[random.random(len(part)) < WITHOUT_HISTORY] = fusion.fold_count - 1
        chunk = _chunk(part, part.inputs(*varied_fields(part, random)), table, dives)
        # Reversing half the spots' anomalies keeps their season's bias out of the network.
        return chunk | {"sign": np.where(part.spots & (random.random(len(part)) < 0.5), -1, 1)}

    def chunks() -> Iterator[Chunk]:
        for epoch in epochs:
            random = np.random.default_rng([seed, epoch])
            orders = [np.array_split(supply.order(random), pieces) for supply in supplies]
            for rows in zip(*orders, strict=True):
                parts = [draw(s, chosen, random) for s, chosen in zip(supplies, rows, strict=True)]
                mixed = random.permutation(sum(map(len, rows)))
                yield {name: np.concatenate([p[name] for p in parts])[mixed] for name in parts[0]}

    return _fused(fusion, chunks, depth).rebatch(batch_size, drop_remainder=True).prefetch(64)


def validation_batches(fusion: Fusion, matchups: Matchups) -> tf.data.Dataset:
    """The samples as measured, through the first table; every second one has no sea level."""
    rows = max(LEVELS_PER_CHUNK // 8 // len(matchups.depth), 1)

    def chunks() -> Iterator[Chunk]:
        for first in range(0, len(matchups), rows):
            part = matchups[first : first + rows]
            sea_level = part.stencils("sea_level")
            sea_level.values[::2] = np.nan
            table, dive = np.zeros(len(part), np.int32), np.full(len(part), 200)
            yield _chunk(part, part.inputs(sea_level=sea_level), table, dive)

    return _fused(fusion, chunks, matchups.depth).prefetch(2)


def _chunk(matchups: Matchups, inputs: Chunk, fold: np.ndarray, dive: np.ndarray) -> Chunk:
    expected = matchups.sound_speed if matchups.expected is None else matchups.expected
    return inputs | {
        "fold": fold,
        "expected": expected,
        "label": matchups.sound_speed,
        "dive": dive,
        "sign": np.ones(len(fold)),
    }


def _fused(
    fusion: Fusion, chunks: Callable[[], Iterator[Chunk]], depth: np.ndarray
) -> tf.data.Dataset:
    """Features, and (batch, depth, 5) targets: the expected and the labelled departure over the
    scale, the scale, and whether each level was measured, and is taken as dived to."""
    shapes = INPUT_SHAPES | {
        "expected": (len(depth),),
        "label": (len(depth),),
        "dive": (),
        "sign": (),
    }
    signature = {name: tf.TensorSpec((None, *shape)) for name, shape in shapes.items()}
    signature["fold"] = tf.TensorSpec((None,), tf.int32)

    @tf.autograph.experimental.do_not_convert  # converting takes seconds, and gains nothing
    def fuse(chunk: Tensors) -> tuple[Tensors, tf.Tensor]:
        features, prior = fusion.call(chunk)
        known, sign = tf.math.is_finite(chunk["label"]), chunk["sign"][:, None]
        departures = [
            (sign * (chunk[name] - prior["history"]) - prior["response"]) / prior["variability"]
            for name in ("expected", "label")
        ]
        departures = [tf.where(known, departure, 0) for departure in departures]
        measured = tf.cast(known, tf.float32)
        dived = measured * tf.cast(depth <= chunk["dive"][:, None], tf.float32)
        return features, tf.stack([*departures, prior["variability"], measured, dived], 2)

    # The next chunk is drawn while this one is fused.
    return tf.data.Dataset.from_generator(chunks, output_signature=signature).prefetch(1).map(fuse)
