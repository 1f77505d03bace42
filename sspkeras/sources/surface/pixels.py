"""A fine field's own value at a position, which the means of whole-degree cells blur."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sspkeras.sources.surface.regrid import Band, Regridder
from sspkeras_edge.geo import wrap_longitude
from sspkeras_edge.inference import REACH, SIDE, SST_RANGE
from sspkeras_edge.reading import within

# The pixel that holds a position has at least this bilinear weight. With less, it is missing.
_OWN_WEIGHT = 0.25
_AROUND_DEGREES, _AROUND_PIXELS = 0.5, 8  # how far pixels stand in for a missing one: the lesser
_WINDOWS_AT_ONCE = 4000


@dataclass(frozen=True)
class _Axis:
    """A grid's pixels along one axis, in rising order, and repeated a turn either side.

    The repeats join a global grid at its seam. For any other they lie too far off to count.
    """

    centres: np.ndarray
    widths: np.ndarray
    indices: np.ndarray

    @classmethod
    def of(cls, degrees: np.ndarray, step: float) -> Self:
        turned = (wrap_longitude(degrees) + np.array([[-360], [0], [360]])).ravel()
        centres, order = np.unique(turned.round(6), return_index=True)
        gaps = np.diff(centres, prepend=-np.inf, append=np.inf)
        widths = np.minimum(np.minimum(gaps[:-1], gaps[1:]), 2.5 * step)
        return cls(centres, widths, order % len(degrees))

    def tent(self, degrees: np.ndarray, after: np.ndarray, reach: int) -> tuple[np.ndarray, ...]:
        """(pixel, position): indices, and weights that fall to 0 at `reach` pixels away."""
        near = np.clip(after + np.arange(-reach, reach)[:, None], 0, len(self.centres) - 1)
        distance = np.abs(self.centres[near] - degrees) / (reach * self.widths[near])
        return self.indices[near], np.maximum(1 - distance, 0).astype(np.float32)


class PixelGrid:
    """The pixels that a regridder reads."""

    def __init__(self, regridder: Regridder) -> None:
        self.north = _Axis.of(regridder.latitude, regridder.step)
        self.east = _Axis.of(regridder.longitude, regridder.step)
        self.reach = int(np.clip(round(_AROUND_DEGREES / regridder.step), 2, _AROUND_PIXELS))


class PixelSample:
    """Weighted sums of one period's valid pixels at some positions, gathered as its files are read.

    `total` and `weight` are (2, position): bilinear, and over the wider neighbourhood that stands
    in under cloud and at a coast.
    """

    def __init__(self, latitude: np.ndarray, longitude: np.ndarray) -> None:
        self.latitude, self.longitude = latitude, wrap_longitude(longitude)
        self.total, self.weight = np.zeros((2, 2, len(latitude)), np.float32)

    def gathered_from(self, bands: Iterable[Band], grid: PixelGrid) -> Iterator[Band]:
        """Hand a file's bands on, taking from each the pixels around the positions."""
        north = grid.north.centres.searchsorted(self.latitude)
        east = grid.east.centres.searchsorted(self.longitude)
        south_row, north_row = grid.north.indices[north - 1], grid.north.indices[north]
        total, weight = np.zeros((2, *self.total.shape), np.float32)

        def sums(band: Band, first: int, some: np.ndarray, reach: int) -> tuple[np.ndarray, ...]:
            rows, row_weight = grid.north.tent(self.latitude[some], north[some], reach)
            columns, column_weight = grid.east.tent(self.longitude[some], east[some], reach)
            (height, width), rows = band.values.shape, rows - first
            row_weight *= (rows >= 0) & (rows < height)
            at = np.clip(rows, 0, height - 1)[:, None] * width + columns
            share = row_weight[:, None] * column_weight * band.present.take(at)
            values = np.where(share > 0, band.values.take(at), 0)
            return (share * values).sum((0, 1)), share.sum((0, 1))

        first = 0
        for band in bands:
            span = first - grid.reach, first + len(band.values) + grid.reach
            touching = np.flatnonzero(within(south_row, span) | within(north_row, span))
            for start in range(0, len(touching), _WINDOWS_AT_ONCE):
                some = touching[start : start + _WINDOWS_AT_ONCE]
                for level, reach in enumerate((1, grid.reach)):
                    band_total, band_weight = sums(band, first, some, reach)
                    total[level, some] += band_total
                    weight[level, some] += band_weight
                    some = some[band_weight < _OWN_WEIGHT]  # only these need their neighbourhood
            first += len(band.values)
            yield band
        # Tiles add up along their seam. Where files overlap, the first counts, as for cells.
        share = np.clip((1 - self.weight) / np.maximum(weight, 1e-12), 0, 1)
        self.total += share * total
        self.weight += share * weight

    def adjust(self, stencils: np.ndarray, position: np.ndarray) -> None:
        """Shift the stencils' values, so that the bilinear one at each position is the pixels'.

        Where pixels run out, the value passes gradually to the cells', so a track sees no step.
        """
        if not (rows := np.flatnonzero(self.weight.any(0))).size:
            return
        at, weight = _corners(position[:, rows])
        at += rows * SIDE**2
        corners = stencils.take(at)
        present = np.isfinite(corners)
        corners, known = np.where(present, corners, 0), weight * present
        cells = (known * corners).sum(0) / np.maximum(known.sum(0), 1e-12)
        wanted, least = cells, np.where(known.any(0), np.float32(_OWN_WEIGHT), np.float32(1e-12))
        for total, pixels in zip(self.total[::-1, rows], self.weight[::-1, rows], strict=True):
            wanted = wanted + (total - pixels * wanted) / np.maximum(pixels, least)

        shift = np.zeros(len(stencils), np.float32)
        shift[rows] = _shift(corners, known, wanted - cells, wanted) * known.any(0)
        stencils += shift[:, None, None]
        np.clip(stencils, *SST_RANGE, out=stencils)
        # The model would put its own normal in a missing corner, and so miss the value.
        empty = ~present & (weight > 0)
        stencils.put(at[empty], np.broadcast_to(wanted, at.shape)[empty])


def _shift(
    corners: np.ndarray, weight: np.ndarray, shift: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """A cell shifted out of range would count as missing, so it stops, and the others go on."""
    for _ in corners:
        held = np.clip(corners + shift, *SST_RANGE)
        error = (weight * (held - wanted)).sum(0)
        if not (abs(error) > 1e-4).any():
            break
        shift = shift - error / np.maximum((weight * (held == corners + shift)).sum(0), 1e-3)
    return shift


def _corners(position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(4, position): the stencil's cells around each position, and their bilinear weights."""
    place = position - np.floor(position) + (REACH - 0.5)
    first = np.floor(place)
    (row, column), (north, east) = first.astype(int), place - first
    steps = np.array([[0], [1], [SIDE], [SIDE + 1]])
    weight = [(1 - north) * (1 - east), (1 - north) * east, north * (1 - east), north * east]
    return row * SIDE + column + steps, np.array(weight)
