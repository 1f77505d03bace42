"""Reading tables at positions inside a graph, with operations that a microcontroller has."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from sspkeras.fusion.affine import Named, affine, all_of, floats
from sspkeras.fusion.tables import Tables
from sspkeras.history.atlas import ENCLOSED, SHELF, UNAVAILABLE
from sspkeras_edge.inference import OFFSETS

# (north, east) steps, south-west first: the stencil, nine points read from it, a cell's corners.
STENCIL = np.array([(y, x) for y in OFFSETS for x in OFFSETS], np.float32)
NINE = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)], np.float32)
CORNERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)], np.float32)
SOUTH, WEST, CENTRE, EAST, NORTH = 1, 3, 4, 5, 7  # of the nine
# A point's weights are the position's, shifted. What shifts off the stencil reads its first cell,
# whose weight is always 0.
_SHIFTED = (STENCIL[:, None] - NINE[:, None, None] == STENCIL).all(-1).argmax(-1)
# By code of the coast map: the corners that water joins, then three kinds of place.
_CODES = np.arange(ENCLOSED + 16)[:, None]
_JOINED = np.maximum(_CODES >> np.arange(4) & 1, 1e-12)  # so that inland weights still have a sum
_COAST = floats(np.hstack([_JOINED, _CODES >= SHELF, _CODES >= ENCLOSED, _CODES != UNAVAILABLE]))
FITTED_TO_PROFILES = ("mean", "seasons", "shapes")  # of the tables that features are made from
_EDGE = 1e-4  # degrees by which float32 may move a position on the box's edge


@dataclass(frozen=True)
class _Cells:
    """Cells of a grid: `steps` from the one that holds a point, or that is `behind` it."""

    shape: tuple[int, ...]
    steps: np.ndarray
    behind: float = 0.0


class Place:
    """A batch of positions and days in the tables. Attributes are (batch, 1, n) unless they say.

    With several `folds`, the input `fold` picks one for each row.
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
        within = all_of(sound & ((raw - low) % floats([360, 360, 1000]) <= span))
        harmless = floats([box.south, box.west, 0])
        self.where = Named(tf.where(within, raw, harmless), ("latitude", "longitude", "day"))
        self.position, self.day = tf.split(self.where.tensor, [2, 1], 2)

        grids = sorted({table.codes.shape[:2] for table in self.tables.lookups.values()})
        wanted = [
            _Cells(self.tables["surface"].codes.shape, STENCIL),
            _Cells(self.tables.coast.shape, CORNERS[:1]),
            *(_Cells(grid, CORNERS, behind=0.5) for grid in grids),
        ]
        (self._stencil, coast, *corners), weights = self._locate(self.position, wanted)
        code = tf.cast(tf.gather(self.tables.coast.ravel(), coast), tf.int32)
        kinds = tf.split(tf.gather(_COAST, code), [4, 1, 1, 1], 2)
        self._joined, self.on_shelf, self.enclosed, at_sea = kinds
        self.within, self.available = within, tf.where(within, at_sea, 0.0)

        # Bilinear weights on the stencil: (batch, 9, 25) for the position and a degree around it,
        # and (batch, 25, 1) for the position alone.
        self.nine = tf.gather(weights, _SHIFTED, axis=1)
        self.here = tf.gather(weights, _SHIFTED[CENTRE, :, None], axis=1)
        places = len(STENCIL) + 1 + np.arange(4 * len(grids)).reshape(-1, 1, 4)
        self._corners = {
            grid: (index, tf.gather(weights, place, axis=1))
            for grid, index, place in zip(grids, corners, places, strict=True)
        }

    def interpolated(self, name: str) -> tf.Tensor:
        """A table's codes at the position."""
        table = self.tables[name]
        index, weights = self._corners[table.codes.shape[:2]]
        if table.by_water:
            weights = (weights + 1e-4) * self._joined
            weights /= tf.reduce_sum(weights, 2, keepdims=True)
        return weights @ self._read(name, index)

    def channels(self, name: str) -> dict[str, tf.Tensor]:
        """Each channel's (batch, 1, value) at the position."""
        table = self.tables[name]
        values = self.interpolated(name) @ table.matrix + table.offset
        sizes = list(table.channels.values())
        parts = tf.split(values, sizes, 2) if len(sizes) > 1 else [values]
        return dict(zip(table.channels, parts, strict=True))

    def numbers(self, name: str) -> Named:
        """(batch, 1, channel) at the position, for a table whose channels each hold one number."""
        table = self.tables[name]
        return Named(self.interpolated(name) @ table.matrix + table.offset, list(table.channels))

    def nearness(self, *reaches: float) -> list[tf.Tensor]:
        """(batch, 25, 1) weights on the stencil, which fall to 0 at each reach, in degrees."""
        away = tf.abs(self.position - tf.floor(self.position) - floats(STENCIL + 0.5))
        tents = tf.nn.relu(affine(lambda away: [1 - away[:, [n]] / reaches for n in (0, 1)], away))
        north, east = tf.split(tents, 2, 2)
        return tf.split(north * east, len(reaches), 2)

    def profiles(self, name: str) -> Named:
        """(batch, channel, level) at the position, for a table whose channels are all profiles."""
        table = self.tables[name]
        codes = tf.reshape(self.interpolated(name), (-1, table.groups, len(table.matrix)))
        return Named(codes @ table.matrix, list(table.channels), axis=1)

    def stencil(self, name: str) -> tf.Tensor:
        """(batch, 25, code): a one-degree table's codes at the stencil's cells."""
        return self._read(name, self._stencil)

    def at(self, name: str, points: tf.Tensor) -> tf.Tensor:
        """(batch, n, code): a table's codes in the cells that hold (batch, n, 2) positions."""
        cells = _Cells(self.tables[name].codes.shape, np.zeros(points.shape[1:]))
        return self._read(name, self._locate(points, [cells])[0][0])

    def _read(self, name: str, index: tf.Tensor) -> tf.Tensor:
        codes = self.tables[name].codes
        rows, columns, count = codes.shape
        if self.fold is not None and name in FITTED_TO_PROFILES:
            codes = np.stack([fold[name].codes for fold in self.folds])
            index += self.fold[:, None] * (rows * columns)
        return tf.cast(tf.gather(codes.reshape(-1, count), index), tf.float32)

    def _locate(self, points: tf.Tensor, wanted: list[_Cells]) -> tuple[list[tf.Tensor], tf.Tensor]:
        """Each group's (batch, n) indices, and all their bilinear weights. One pass serves all."""
        counts = [len(cells.steps) for cells in wanted]
        size = np.repeat([cells.shape[:2] for cells in wanted], counts, 0)
        behind = np.repeat([[cells.behind] for cells in wanted], counts, 0)
        steps = np.vstack([cells.steps for cells in wanted])
        per_degree = size[:, :1] / self.tables.degrees
        whole, part = np.divmod((-self.tables.corner * per_degree).round(6), 1)
        turn = (360 * per_degree).round() * [0, 1]

        # Whole cells are added only after rounding down, which must match the stencil builder's.
        place = points * floats(per_degree) + floats(part - behind)
        first = tf.floor(place)
        # Rows stop at the poles; columns wrap.
        cells = tf.nn.relu(first + floats(whole + steps + 3 * turn))
        cells = tf.minimum(cells % floats(np.maximum(turn, [1e4, 0])), floats(size - 1))
        index = tf.reduce_sum(cells * floats(size[:, 1:] * [1, 0] + [0, 1]), 2)

        distance = place - first - floats(steps + 0.5 - behind)
        north, east = tf.unstack(tf.nn.relu(1 - tf.abs(distance)), axis=2)
        return tf.split(tf.cast(index, tf.int32), counts, 1), north * east
