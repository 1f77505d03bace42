"""Reading tables at positions inside a graph, with operations that a microcontroller has."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from sspkeras.fusion.tables import Tables
from sspkeras.history.atlas import FINE, SHELF, UNAVAILABLE
from sspkeras_edge.geo import wrap_longitude
from sspkeras_edge.stencil import OFFSETS

# (north, east) steps, south-west first: the stencil, the nine points read from it, a cell's corners.
BLOCK = np.array([(y, x) for y in OFFSETS for x in OFFSETS], np.float32)
NINE = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)], np.float32)
CORNERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)], np.float32)
CENTRE = 4  # of the nine
_CODES = np.arange(UNAVAILABLE + 1)[:, None]
_COAST = np.hstack([_CODES >> np.arange(4) & 1, _CODES >= SHELF, _CODES < UNAVAILABLE])


class Place:
    """A batch of positions in the tables. With several `folds`, `fold` picks one for each row."""

    def __init__(
        self,
        folds: Sequence[Tables],
        latitude: tf.Tensor,
        longitude: tf.Tensor,
        fold: tf.Tensor | None = None,
    ) -> None:
        self.folds, self.fold, self.tables = folds, fold, folds[0]
        box = self.tables.box
        middle = np.float32([(box.south + box.north) / 2, box.west + box.width / 2])
        position = tf.stack([latitude, longitude], 1)
        # Comparisons are false for NaN, so a bad row is moved somewhere harmless and marked.
        sound = tf.abs(position) <= np.float32([90, 360])
        position = tf.where(sound, position, middle)
        half = np.float32([box.north - box.south, box.width]) / 2 + 1e-4
        within = tf.logical_and(sound, tf.abs(wrap_longitude(position - middle)) <= half)
        self.position = tf.where(within, position, middle)
        whole = tf.floor(self.position)
        self.fraction = tf.reshape(self.position - whole, (-1, 1, 2))
        self.cell = tf.reshape(whole - self.tables.corner.astype(np.float32), (-1, 1, 2)) % 360

        fine = self.cell * FINE + tf.floor(self.fraction * FINE)
        code = tf.cast(tf.reshape(self.read("coast", fine), (-1,)), tf.int32)
        coast = tf.gather(_COAST.astype(np.float32), code)
        self.joined, self.shelf, at_sea = tf.split(coast, [4, 1, 1], 1)
        self.available = at_sea * tf.reduce_min(tf.cast(within, tf.float32), 1, keepdims=True)

    def read(self, name: str, cells: tf.Tensor) -> tf.Tensor:
        """A table's codes, as floats, at (batch, n, 2) whole rows and columns."""
        table = getattr(self.tables, name)
        rows, columns, channels = table.shape
        # Rows stop at the poles; columns wrap.
        limit = np.float32([rows - 1, 2 * columns])
        cells = tf.minimum(tf.maximum(cells, np.float32([0, -columns])), limit) % np.float32(
            [rows, columns]
        )
        index = tf.cast(tf.reduce_sum(cells * np.float32([columns, 1]), 2), tf.int32)
        if self.fold is not None and name in ("mean", "shapes"):
            table = np.stack([getattr(fold, name) for fold in self.folds])
            index += self.fold[:, None] * (rows * columns)
        return tf.cast(tf.gather(table.reshape(-1, channels), index), tf.float32)

    def block(self, name: str) -> tf.Tensor:
        """(batch, 25, channel): a one-degree table at the stencil's cells."""
        return self.read(name, self.cell + BLOCK)

    def between(self, name: str, step: int, *, by_water: bool = False) -> tf.Tensor:
        """(batch, channel): bilinear between the four cells around each position."""
        place = (self.cell + self.fraction) / step - 0.5
        corners = tf.floor(place) + CORNERS
        north, east = tf.unstack(1 - tf.abs(place - corners), axis=2)
        weight = north * east
        if by_water:
            weight = (weight + 1e-4) * self.joined
            weight /= tf.reduce_sum(weight, 1, keepdims=True) + 1e-12
        return tf.reduce_sum(self.read(name, corners) * weight[:, :, None], 1)

    def nine_points(self) -> tf.Tensor:
        """(batch, 9, 25): weights that interpolate a stencil to the position and a degree around."""
        north, east = (
            tf.nn.relu(1 - tf.abs(share + (NINE[:, None, axis] - BLOCK[:, axis] - 0.5)))
            for axis, share in enumerate(tf.split(self.fraction, 2, 2))
        )
        return north * east
