"""Reading tables at positions inside a graph, with operations that a microcontroller has."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from sspkeras.fusion.affine import floats
from sspkeras.fusion.tables import Tables
from sspkeras.history.atlas import SHELF, UNAVAILABLE
from sspkeras_edge.inference import OFFSETS

# (north, east) steps, south-west first: the stencil, nine points read from it, a cell's corners.
BLOCK = np.array([(y, x) for y in OFFSETS for x in OFFSETS], np.float32)
NINE = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)], np.float32)
CORNERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)], np.float32)
CENTRE = 4  # of the nine
# A point's weights are the position's, shifted. What shifts off the stencil reads its first cell,
# whose weight is always 0.
_SHIFTED = (BLOCK[:, None] - NINE[:, None, None] == BLOCK).all(-1).argmax(-1)
_CODES = np.arange(UNAVAILABLE + 1)[:, None]
_JOINED = np.maximum(_CODES >> np.arange(4) & 1, 1e-12)  # so that inland weights still have a sum
_COAST = np.hstack([_JOINED, _CODES >= SHELF, _CODES < UNAVAILABLE]).astype(np.float32)
_EDGE = 1e-4  # degrees by which float32 may move a position on the box's edge


@dataclass(frozen=True)
class _Cells:
    """Some of a table's cells: `steps` from the one that holds a point, or that is `behind` it."""

    table: str
    steps: np.ndarray
    behind: float = 0.0


class Place:
    """A batch of positions and days in the tables. Attributes are (batch, 1, n) unless they say.

    With several `folds`, `fold` picks one for each row.
    """

    def __init__(self, folds: Sequence[Tables], inputs: dict[str, tf.Tensor]) -> None:
        self.folds, self.fold, self.tables = folds, inputs.get("fold"), folds[0]
        box = self.tables.box
        raw = tf.stack([inputs[name] for name in ("latitude", "longitude", "day_of_year")], 1)
        raw = tf.reshape(raw, (-1, 1, 3))
        low = floats([box.south - _EDGE, box.west - _EDGE, -1])
        span = floats([box.north - box.south + 2 * _EDGE, box.width + 2 * _EDGE, 368])
        # Comparisons are false for NaN, so a bad row is moved somewhere harmless and marked.
        sound = tf.abs(raw) <= floats([90, 360, 367])
        within = (raw - low) % floats([360, 360, 1000]) <= span
        within = all_of(sound & within)
        harmless = floats([box.south, box.west, 0])
        self.position_and_day = tf.where(within, raw, harmless)
        self.position, self.day = tf.split(self.position_and_day, [2, 1], 2)

        wanted = [
            _Cells("surface", BLOCK),
            _Cells("mean", CORNERS, behind=0.5),
            _Cells("shapes", CORNERS, behind=0.5),
            _Cells("coast", CORNERS[:1]),
        ]
        (self._block, mean, shapes, coast), weights = self._locate(self.position, wanted)
        code = tf.cast(tf.gather(self.tables.coast.ravel(), coast), tf.int32)
        joined, self.shelf, at_sea = tf.split(tf.gather(_COAST, code), [4, 1, 1], 2)
        self.available = tf.where(within, at_sea, 0.0)

        # Bilinear weights on the stencil: (batch, 9, 25) for the position and a degree around it,
        # and (batch, 25, 1) for the position alone.
        self.nine = tf.gather(weights, _SHIFTED, axis=1)
        self.here = tf.gather(weights, _SHIFTED[CENTRE, :, None], axis=1)
        by_mean, by_shapes = (
            tf.gather(weights, places, axis=1)
            for places in len(BLOCK) + np.arange(8).reshape(2, 1, 4)
        )
        by_water = (by_mean + 1e-4) * joined
        by_water /= tf.reduce_sum(by_water, 2, keepdims=True)
        self.mean_codes = by_water @ self._read("mean", mean)
        self.shape_codes = by_shapes @ self._read("shapes", shapes)

    def block(self, name: str) -> tf.Tensor:
        """(batch, 25, channel): a one-degree table's codes at the stencil's cells."""
        return self._read(name, self._block)

    def at(self, name: str, points: tf.Tensor) -> tf.Tensor:
        """(batch, n, channel): a table's codes in the cells that hold (batch, n, 2) positions."""
        (index,), _ = self._locate(points, [_Cells(name, np.zeros(points.shape[1:]))])
        return self._read(name, index)

    def _read(self, name: str, index: tf.Tensor) -> tf.Tensor:
        table = getattr(self.tables, name)
        rows, columns, channels = table.shape
        if self.fold is not None and name in ("mean", "shapes"):
            table = np.stack([getattr(fold, name) for fold in self.folds])
            index += self.fold[:, None] * (rows * columns)
        return tf.cast(tf.gather(table.reshape(-1, channels), index), tf.float32)

    def _locate(self, points: tf.Tensor, wanted: list[_Cells]) -> tuple[list[tf.Tensor], tf.Tensor]:
        """Each group's (batch, n) indices, and all their bilinear weights. One pass serves all."""
        counts = [len(cells.steps) for cells in wanted]
        size = np.repeat([getattr(self.tables, c.table).shape[:2] for c in wanted], counts, 0)
        behind = np.repeat([[cells.behind] for cells in wanted], counts, 0)
        steps = np.vstack([cells.steps for cells in wanted])
        per_degree = size[:, :1] / len(self.tables.surface)
        whole, part = np.divmod((-self.tables.corner * per_degree).round(6), 1)
        turn = (360 * per_degree).round() * [0, 1]

        # Whole cells are added only after rounding down, which must match the stencil builder's.
        place = points * floats(per_degree) + floats(part - behind)
        first = tf.floor(place)
        # Rows stop at the poles; columns wrap.
        cells = tf.nn.relu(first + floats(whole + steps + 3 * turn)) % floats(
            np.maximum(turn, [1e4, 0])
        )
        cells = tf.minimum(cells, floats(size - 1))
        index = tf.reduce_sum(cells * floats(size[:, 1:] * [1, 0] + [0, 1]), 2)

        distance = place - first - floats(steps + 0.5 - behind)
        north, east = tf.unstack(tf.nn.relu(1 - tf.abs(distance)), axis=2)
        return tf.split(tf.cast(index, tf.int32), counts, 1), north * east


def all_of(conditions: tf.Tensor) -> tf.Tensor:
    """`reduce_all` over the last axis, which only the newest tflite-micro has."""
    return tf.reduce_sum(tf.where(conditions, 0.0, 1.0), -1, keepdims=True) <= 0
