"""The fusion of SST, sea level, position and history into the network's input."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from sspkeras.fusion.affine import affine, floats
from sspkeras.fusion.lookup import BLOCK, CENTRE, NINE, Place
from sspkeras.fusion.surface import FIELDS, Surface
from sspkeras.fusion.tables import Tables
from sspkeras.history.history import RESPONSE_UNITS, SHAPES
from sspkeras.history.prior import PRESSURE_GRADIENT
from sspkeras.history.seasons import FREQUENCY, PHASE
from sspkeras.levels import typical_spread
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import wrap_longitude
from sspkeras_edge.inference import SIDE

INPUT_SHAPES: dict[str, tuple[int, ...]] = {"latitude": (), "longitude": (), "day_of_year": ()} | {
    field + part: shape
    for field in FIELDS
    for part, shape in (("", (SIDE, SIDE)), ("_mask", (SIDE, SIDE)), ("_age", ()), ("_period", ()))
}
Tensors = dict[str, tf.Tensor]
FORMAT_VERSION = 1  # of model.keras
_BOUND = 4.0  # on features, so that strange water can't swamp the network or its int8 range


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
        config = {"name": self.name, "folds": folds, "architecture": self.architecture}
        return config | {"format_version": FORMAT_VERSION}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        options = dict(config)
        if (version := options.pop("format_version")) != FORMAT_VERSION:
            raise InputError(f"model format {version} needs a newer sspkeras")
        return cls(**options)

    def call(self, inputs: Tensors) -> tuple[Tensors, Tensors]:
        tables, levels = self.tables, len(self.tables.depth)
        place = Place(self._folds(), inputs)
        surface, waves = Surface(place, inputs), tf.cos(affine(_angles, place.position_and_day))

        mean = place.mean_codes @ tables.mean_matrix + tables.mean_offset
        annual, deep, trust = tf.split(mean, [levels, mean.shape[2] - levels - 1, 1], 2)
        codes = tf.reshape(place.shape_codes, (-1, SHAPES, len(tables.shape_matrix)))
        cycle, responses, eofs = tf.split(codes @ tables.shape_matrix, [4, 2, 3], 1)
        seasonal = waves[:, :, :4] @ cycle
        linear = surface.here * surface.freshness / RESPONSE_UNITS[:, None] * responses
        floor = (0.2 * typical_spread(tables.depth)).astype(np.float32)
        scale = tf.sqrt(tf.reduce_sum(tf.square(eofs), 1, keepdims=True) + floor**2)
        history = annual + seasonal

        prior = {
            "history": history,
            "deep": deep,
            "scale": scale,
            "trust": trust,
            "shelf": place.shelf,
            "available": place.available,
            "usable": surface.usable,
            "age": surface.age,
            "strangeness": surface.strangeness,
        }
        prior = {name: _flat(x) for name, x in prior.items()}
        if self.architecture == "paper":
            features = {"sample": self._paper_sample(place, surface)}
            return features, prior | {"eofs": eofs}
        poleward = tf.tanh(affine(lambda position: [position[:, :1] / 3], place.position))
        mixing = tf.reshape(affine(_differences, poleward), (-1, len(NINE) + 6, len(NINE)))
        around, across = tf.split(mixing @ place.nine, [len(NINE) + 4, 2], 1)
        surroundings, unseen = _surroundings(surface, around, waves)
        across = (across @ place.block("mean") @ tables.mean_matrix)[:, :, :levels]
        features = {
            "column": self._column(history, scale, [across, seasonal, responses, linear, eofs]),
            "surroundings": surroundings,
            "context": _context(surface, poleward, waves, trust, unseen),
        }
        return features, prior | {"linear": _flat(tf.reduce_sum(linear, 1, keepdims=True))}

    def _column(self, history: tf.Tensor, scale: tf.Tensor, shapes: list[tf.Tensor]) -> tf.Tensor:
        """(batch, depth, 1, 13): the history at each level, and how it changes around the cell."""
        depth = self.tables.depth
        water = history - (1485 + PRESSURE_GRADIENT * depth).astype(np.float32)
        lower = np.minimum(np.arange(len(depth)) + 1, len(depth) - 1)
        upper = np.maximum(np.arange(len(depth)) - 1, 0)
        slope = tf.gather(water, lower, axis=2) - tf.gather(water, upper, axis=2)
        slope *= ((30 + 0.08 * depth) / (depth[lower] - depth[upper])).astype(np.float32)
        relative = tf.concat([slope, *shapes], 1) / scale
        size = tf.math.log(scale / typical_spread(depth).astype(np.float32))
        units = floats([25] + [1] * (1 + relative.shape[1]))[:, None]
        column = _bounded(tf.concat([water, size, relative], 1) / (units * _BOUND))
        return tf.reshape(tf.transpose(column, (0, 2, 1)), (-1, len(depth), 1, len(units)))

    def _paper_sample(self, place: Place, surface: Surface) -> tf.Tensor:
        """(batch, depth, 6, 8): SST, latitude, longitude and three EOFs at each outer cell."""
        tables, outer = self.tables, np.delete(NINE, CENTRE, 0)
        in_block = [BLOCK.tolist().index(step) for step in outer.tolist()]
        sst = tf.reshape(tf.gather(surface.cells[:, 0], in_block, axis=1), (-1, 8, 1))
        centres = tf.floor(place.position) + (outer + 0.5)
        scaled = wrap_longitude(centres, west=floats([-180, 0]))
        scaled = scaled / floats([45, 90]) - floats([0, 2])
        repeated = tf.concat([sst, scaled], 2)[..., None] * np.ones(len(tables.depth), np.float32)
        components = len(tables.shape_matrix)
        codes = place.at("shapes", centres)[:, :, -3 * components :]
        matrix = (tables.shape_matrix / typical_spread(tables.depth)).astype(np.float32)
        eofs = tf.reshape(codes, (-1, 8, 3, components)) @ matrix
        return tf.transpose(tf.concat([repeated, eofs], 2), (0, 3, 2, 1))


def _angles(position_and_day: np.ndarray) -> list[np.ndarray]:
    """Their cosines are the four seasonal waves, one of latitude, two of longitude, and two that
    run from -1 at a cell's centre to 1 at its edge."""
    latitude, longitude, day = np.split(position_and_day, 3, 1)
    east = np.radians(longitude)
    place = [np.radians(2 * latitude), east, east - np.pi / 2, 2 * np.pi * position_and_day[:, :2]]
    return [day * FREQUENCY[1:] + PHASE[1:], *place]


def _differences(poleward: np.ndarray) -> list[np.ndarray]:
    """Fifteen mixtures of the nine points.

    First each less the centre, mirrored in the south so that poleward is up. Then the slopes and
    the curvatures northward and eastward. Last, poleward less equatorward, and east less west.
    """
    points = np.eye(len(NINE))
    mirrored = points.reshape(3, 3, -1)[::-1].reshape(points.shape)
    around = (points - points[CENTRE]).ravel() + (mirrored - points).ravel() * (1 - poleward) / 2
    north, east = points[7] - points[1], points[5] - points[3]
    curvatures = points[[7, 5]] + points[[1, 3]] - 2 * points[CENTRE]
    fixed = np.concatenate([north, east, *curvatures]) + 0 * poleward
    return [around, fixed, north * poleward, east + 0 * poleward]


def _surroundings(
    surface: Surface, around: tf.Tensor, waves: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """(batch, 3, 3, 4): each field's anomaly and normal, less the centre's; poleward is up.

    And (batch, 1, 16), what those miss at the position: slopes times the days for which an eddy
    has drifted, and curvatures times the share of them that bilinear interpolation flattens.
    """

    def multipliers(days: np.ndarray, waves: np.ndarray) -> list[np.ndarray]:
        drift = np.hstack([days / 12, 0 * days])
        return [drift, drift, (1 + waves[:, 7:]).repeat(4, 1) / 2]

    units = np.array([0.5, 0.08, 1.5, 0.15]) * _BOUND
    nine = tf.matmul(around, surface.cells, transpose_b=True)
    nine, shape = tf.split(_bounded(affine(lambda x: [x[:, :4] / units], nine)), [len(NINE), 4], 1)
    by = affine(multipliers, tf.reshape(surface.drift_days, (-1, 1, 2)), waves)
    return tf.reshape(nine, (-1, 3, 3, 4)), tf.reshape(shape, (-1, 1, 16)) * by


def _context(
    surface: Surface, poleward: tf.Tensor, waves: tf.Tensor, trust: tf.Tensor, unseen: tf.Tensor
) -> tf.Tensor:
    """(batch, 35): the fields at the position, how far to believe them, season and place."""

    def features(
        fields: np.ndarray,
        waves: np.ndarray,
        by_poleward: np.ndarray,
        trust: np.ndarray,
        by_trust: np.ndarray,
        unseen: np.ndarray,
    ) -> list[np.ndarray]:
        here, normal, log_spread, fitted, wide, sigmas, *belief, sharpness = np.split(fields, 10, 1)
        parts = [
            here / [1, 0.12],
            sigmas * 0.7,
            (wide - here) / [0.5, 0.1],
            *belief,
            sharpness[:, :1],
            log_spread - np.log([0.7, 0.07]),
            normal[:, :1] / 10 - 1.5,
            by_poleward[:, :2],
            waves[:, 4:5],
            trust,
            by_trust[:, [0, 1, 5, 6, 9]],  # where nothing was measured, longitude must say nothing
            unseen[:, [0, 1, 4, 5]],
            (unseen[:, 8:12] + unseen[:, 12:]) / 2,
            fitted[:, 1:],
        ]
        return [part / _BOUND for part in parts]

    belief = [surface.usable, surface.cover, surface.freshness, surface.sharpness]
    fields = tf.concat([surface.centre, surface.wide, surface.in_spreads, *belief], 1)
    fields = tf.reshape(fields, (-1, 1, 20))
    by_trust = tf.concat([waves, poleward], 2) * trust
    parts = fields, waves, waves * poleward, trust, by_trust, unseen
    return _flat(_bounded(affine(features, *parts)))


def _bounded(share_of_bound: tf.Tensor) -> tf.Tensor:
    return _BOUND * tf.tanh(share_of_bound)


def _flat(tensor: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tensor, (-1, tensor.shape[1] * tensor.shape[2]))
