"""The fusion of SST, sea level, position and history into the network's input."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sspkeras.fusion.lookup import BLOCK, CENTRE, NINE, Place
from sspkeras.fusion.surface import FIELDS, Surface, waves
from sspkeras.fusion.tables import Tables
from sspkeras.history.history import RESPONSE_UNITS, SHAPES
from sspkeras.history.prior import PRESSURE_GRADIENT
from sspkeras.levels import typical_spread
from sspkeras_edge.stencil import SIDE

INPUT_SHAPES: dict[str, tuple[int, ...]] = {"latitude": (), "longitude": (), "day_of_year": ()} | {
    field + part: shape
    for field in FIELDS
    for part, shape in (("", (SIDE, SIDE)), ("_mask", (SIDE, SIDE)), ("_age", ()), ("_period", ()))
}
Tensors = dict[str, tf.Tensor]


@keras.saving.register_keras_serializable("sspkeras")
class Fusion(keras.layers.Layer):
    """Raw inputs to `(features, prior)`: the core's input, and what decoding its output needs.

    Training gives several tables, and an input `fold` that picks the one without a row's own label.
    """

    def __init__(self, folds: Sequence[Tables | str], architecture: str, **options: Any) -> None:
        super().__init__(**{"name": "fusion", **options, "dtype": "float32"})
        # A closure keeps Keras from searching the arrays for layers and weights.
        tables = tuple(Tables.from_text(f) if isinstance(f, str) else f for f in folds)
        self._folds, self.architecture = lambda: tables, architecture

    @property
    def tables(self) -> Tables:
        return self._folds()[0]

    @property
    def fold_count(self) -> int:
        return len(self._folds())

    def get_config(self) -> dict[str, Any]:
        folds = [tables.to_text() for tables in self._folds()]
        return {"name": self.name, "folds": folds, "architecture": self.architecture}

    def call(self, inputs: Tensors) -> tuple[Tensors, Tensors]:
        tables, levels = self.tables, len(self.tables.depth)
        place = Place(self._folds(), inputs["latitude"], inputs["longitude"], inputs.get("fold"))
        dated = tf.abs(inputs["day_of_year"] - 183) <= 184
        day = tf.where(dated, inputs["day_of_year"], 0.0)
        surface, season = Surface(place, day, inputs), waves(day)[:, 1:]

        mean = place.between("mean", 1, by_water=True) @ tables.mean_matrix + tables.mean_offset
        annual, deep, trust = tf.split(mean, [levels, mean.shape[1] - levels - 1, 1], 1)
        codes = place.between("shapes", tables.step)
        shapes = tf.reshape(codes, (-1, SHAPES, len(tables.shape_matrix))) @ tables.shape_matrix
        cycle, responses, eofs = tf.split(shapes, [4, 2, 3], 1)
        seasonal = season[:, None] @ cycle
        linear = (surface.here * surface.freshness / RESPONSE_UNITS)[:, :, None] * responses
        floor = (0.2 * typical_spread(tables.depth)).astype(np.float32)
        scale = tf.sqrt(tf.reduce_sum(eofs * eofs, 1) + floor**2)

        prior = {
            "history": annual + tf.reshape(seasonal, (-1, levels)),
            "deep": deep,
            "scale": scale,
            "trust": trust,
            "shelf": place.shelf,
            "available": place.available * tf.cast(dated, tf.float32)[:, None],
            "usable": surface.usable,
            "age": surface.age,
            "strangeness": surface.strangeness,
        }
        if self.architecture == "paper":
            features = {"sample": self._paper_sample(place, surface)}
            return features, prior | {"eofs": eofs}
        poleward = tf.tanh(place.position[:, :1] / 3)
        departures = tf.concat([seasonal, responses, linear, eofs], 1)
        features = {
            "column": self._column(place, surface, poleward, prior, departures),
            "surroundings": _surroundings(surface, poleward),
            "context": _context(place, surface, poleward, season, trust),
        }
        return features, prior | {"linear": tf.reduce_sum(linear, 1)}

    def _column(
        self,
        place: Place,
        surface: Surface,
        poleward: tf.Tensor,
        prior: Tensors,
        departures: tf.Tensor,
    ) -> tf.Tensor:
        """(batch, depth, 1, 13): the history at each level, and how it changes around the cell."""
        depth, history, scale = self.tables.depth, prior["history"], prior["scale"]
        typical = typical_spread(depth).astype(np.float32)
        # North less south and east less west, a degree either side.
        across = tf.gather(surface.nine, [7, 5], axis=1) - tf.gather(surface.nine, [1, 3], axis=1)
        across = across @ place.block("mean") @ self.tables.mean_matrix[:, : len(depth)]
        across *= (poleward * np.float32([1, 0]) + np.float32([0, 1]))[:, :, None]
        water = history - (1485 + PRESSURE_GRADIENT * depth).astype(np.float32)
        lower = np.minimum(np.arange(len(depth)) + 1, len(depth) - 1)
        upper = np.maximum(np.arange(len(depth)) - 1, 0)
        slope = tf.gather(water, lower, axis=1) - tf.gather(water, upper, axis=1)
        slope *= ((30 + 0.08 * depth) / (depth[lower] - depth[upper])).astype(np.float32)
        relative = tf.concat([slope[:, None], across, departures], 1) / scale[:, None]
        absolute = tf.stack([water / 25, tf.math.log(scale / typical)], 1)
        column = tf.transpose(_bounded(tf.concat([absolute, relative], 1)), (0, 2, 1))
        return tf.reshape(column, (-1, len(depth), 1, column.shape[2]))

    def _paper_sample(self, place: Place, surface: Surface) -> tf.Tensor:
        """(batch, depth, 6, 8): SST, latitude, longitude and three EOFs at the eight outer cells."""
        tables, outer = self.tables, np.delete(NINE, CENTRE, 0)
        in_block = [BLOCK.tolist().index(step) for step in outer.tolist()]
        sst = tf.gather(surface.cells[:, :, :1], in_block, axis=1)
        cells = place.cell + outer
        centres = cells + (tables.corner + 0.5).astype(np.float32)
        centres = (centres + np.float32([180, 0])) % 360 / np.float32([45, 90]) - np.float32([4, 2])
        repeated = tf.concat([sst, centres], 2)[..., None] * np.ones(len(tables.depth), np.float32)
        components = len(tables.shape_matrix)
        codes = place.read("shapes", tf.floor(cells / tables.step))[:, :, -3 * components :]
        matrix = (tables.shape_matrix / typical_spread(tables.depth)).astype(np.float32)
        eofs = tf.reshape(codes, (-1, 8, 3, components)) @ matrix
        return tf.transpose(tf.concat([repeated, eofs], 2), (0, 3, 2, 1))


def _surroundings(surface: Surface, poleward: tf.Tensor) -> tf.Tensor:
    """(batch, 3, 3, 4): each field's anomaly and normal, less the centre's; poleward is up."""
    nine = tf.concat([surface.anomaly, surface.normal], 2)
    nine = (nine - nine[:, CENTRE : CENTRE + 1]) / np.float32([0.5, 0.08, 1.5, 0.15])
    mirrored = tf.gather(nine, [6, 7, 8, 3, 4, 5, 0, 1, 2], axis=1)
    nine += (mirrored - nine) * (0.5 - 0.5 * poleward)[:, :, None]
    return tf.reshape(_bounded(nine), (-1, 3, 3, 4))


def _context(
    place: Place, surface: Surface, poleward: tf.Tensor, season: tf.Tensor, trust: tf.Tensor
) -> tf.Tensor:
    """(batch, 24): the fields at the position, how far to believe them, the season and the place."""
    degrees = tf.gather(place.position, [0, 1, 1], axis=1)
    angles = tf.cos(degrees * np.float32(np.radians([2, 1, 1])) - np.float32([0, 0, np.pi / 2]))
    parts = [
        surface.here / np.float32([1, 0.12]),
        surface.here * tf.exp(-surface.log_spread) * 0.7,
        surface.usable,
        surface.cover,
        surface.freshness,
        surface.sharpness[:, :1],
        surface.log_spread - np.float32(np.log([0.7, 0.07])),
        surface.normal_here[:, :1] / 10 - 1.5,
        season[:, :2] * poleward,
        angles[:, :1],
        trust,
        # Where nothing was measured, longitude must say nothing.
        tf.concat([season[:, :2], angles[:, 1:], poleward], 1) * trust,
        surface.fitted[:, 1:],
    ]
    return _bounded(tf.concat(parts, 1))


def _bounded(features: tf.Tensor) -> tf.Tensor:
    """Within 4 either way, so that strange water can't swamp the network or its int8 range."""
    return 4 * tf.tanh(features * 0.25)
