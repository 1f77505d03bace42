"""Any latitude-longitude grid, as means over whole-degree cells."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import floor
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from sspkeras_edge.geo import Box, wrap_longitude

_COARSE = 1.01  # degrees
_SLIVER = 0.1  # of the best-covered cell: a subset's last row shouldn't speak for a whole cell
_LEAST_INTERPOLATED = 0.25  # of the weight: a coarse grid shouldn't reach far across a coast


class Band(NamedTuple):
    """Some consecutive rows of a source grid, and which of their values count."""

    values: np.ndarray
    present: np.ndarray


@dataclass(frozen=True)
class Cells:
    """A block of whole-degree cells; `south` and `west` are its edges."""

    south: int
    west: int
    height: int
    width: int

    @classmethod
    def covering(cls, box: Box) -> Self:
        """Every cell that holds a position in the box."""
        south, west = min(floor(box.south), 89), floor(box.west)
        width = min(floor(box.west + box.width) - west + 1, 360)
        return cls(south, wrap_longitude(west, -180), min(floor(box.north), 89) - south + 1, width)

    @classmethod
    def around(cls, latitude: np.ndarray, longitude: np.ndarray, margin: int) -> Self:
        """The narrowest block that holds these positions, with `margin` cells to spare."""
        return cls.covering(box_around(latitude, np.floor(longitude)).widened(margin))


def box_around(latitude: np.ndarray, longitude: np.ndarray) -> Box:
    """The narrowest box that holds these positions."""
    columns = np.unique(wrap_longitude(longitude))
    widest_gap = np.diff(columns, append=columns[0] + 360).argmax()
    west, east = columns[(widest_gap + 1) % len(columns)], columns[widest_gap]
    return Box(*map(float, (latitude.min(), latitude.max(), west, east)))


class Regridder:
    """Finer grids are averaged by overlap, and coarser ones interpolated, over values present.

    Only `rows` and `columns` of the source grid are needed. They lie at `latitude` and
    `longitude`, and usually `step` degrees apart.
    """

    def __init__(self, latitude: np.ndarray, longitude: np.ndarray, cells: Cells) -> None:
        north, north_step = _weights(latitude, cyclic=False)
        east, east_step = _weights(longitude, cyclic=True)
        north = north[np.arange(cells.height) + cells.south + 90]
        east = east[(np.arange(cells.width) + cells.west + 180) % 360]
        self.rows, self.columns = np.unique(north.indices), np.unique(east.indices)
        self._north, self._east = north[:, self.rows].tocsc(), east[:, self.columns]
        self.latitude, self.longitude = latitude[self.rows], longitude[self.columns]
        self.step = max(north_step, east_step)
        self._least = _LEAST_INTERPOLATED if self.step > _COARSE else 0.0
        self.shape = cells.height, cells.width
        self._parts: dict[tuple[int, int], tuple[slice, sparse.csc_array]] = {}

    def means(self, bands: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """The cells, from successive bands of `rows`: their values, and which are present."""
        (total, weight), first = np.zeros((2, *self.shape), np.float32), 0
        for values, present in bands:
            (touched, north), first = self._part(first, len(values)), first + len(values)
            total[touched] += (self._east @ (north @ np.where(present, values, 0)).T).T
            weight[touched] += (self._east @ (north @ present.astype(np.float32)).T).T
        return total / np.where(weight > self._least, weight, np.float32(np.nan))

    def _part(self, first: int, count: int) -> tuple[slice, sparse.csc_array]:
        """The rows of cells that a band touches, and its weights. Every period has the same."""
        if (first, count) not in self._parts:
            north = self._north[:, first : first + count]
            touched = slice(north.indices.min(), north.indices.max() + 1)
            self._parts[first, count] = touched, north[touched]
        return self._parts[first, count]


def _weights(centres: np.ndarray, *, cyclic: bool) -> tuple[sparse.csr_array, float]:
    """(whole-degree cell of the globe, source point) along one axis, and the usual step."""
    centres = np.round(wrap_longitude(centres) if cyclic else centres, 4)
    centres, source = np.unique(centres, return_index=True)
    beyond = centres[0] + 360 if cyclic else np.inf
    after = np.diff(centres, append=beyond)
    before = np.roll(after, 1)
    # Past a subset's edge, a point reaches as far as it does on its other side.
    usual = np.minimum(np.minimum(before, after), 10 if len(centres) > 1 else 0.25)
    open_before, open_after = before > 2.5 * usual, after > 2.5 * usual
    before, after = np.where(open_before, usual, before), np.where(open_after, usual, after)
    step = float(np.median(usual))

    reach = int(np.ceil(max(before.max(), after.max())))
    edge = np.floor(centres)[:, None] + np.arange(-reach, reach + 1)
    centre, before, after = centres[:, None], before[:, None], after[:, None]
    if step > _COARSE:
        offset = edge + 0.5 - centre
        weight = 1 - np.abs(offset) / np.where(offset < 0, before, after)
        weight[np.where(offset < 0, open_before[:, None], open_after[:, None]) & (weight < 0.5)] = 0
    else:
        weight = np.minimum(edge + 1, centre + after / 2) - np.maximum(edge, centre - before / 2)
        weight[weight < 0.02 * usual[:, None]] = 0  # rounding in single-precision coordinates
    count = 360 if cyclic else 180
    cell = (wrap_longitude(edge) if cyclic else edge).astype(int) + count // 2
    used = (weight > 0) & (cell >= 0) & (cell < count)
    covered = np.bincount(cell[used], weight[used], count)
    weight[used] *= covered[cell[used]] >= _SLIVER * covered.max()  # still read, for their pixels
    points = np.broadcast_to(source[:, None], weight.shape)[used]
    matrix = (weight[used].astype(np.float32), (cell[used], points))
    return sparse.csr_array(matrix, shape=(count, source.max() + 1)), step
