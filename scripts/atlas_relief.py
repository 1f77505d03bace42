"""What ETOPO5 says about where the sea is, and how deep it joins the atlas's cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
from scipy import ndimage
from scipy.spatial import KDTree

from sspkeras.history.filling import COLUMNS, ROWS, Links

PIXELS = 12  # in a degree
HEIGHT, WIDTH = ROWS * PIXELS, COLUMNS * PIXELS
EVERY_WAY = np.ones((3, 3), bool)
STEPS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, -1), (-1, 0), (-1, -1), (-1, 1))  # north, east
# Straits too narrow for ETOPO5: their ends, and the metres to which the inner sea's water passes.
STRAITS = {
    "Bosporus": ((40.92, 28.92), (41.42, 29.17), 15),
    "Dardanelles, south": ((39.92, 25.75), (40.08, 26.33), 70),
    "Dardanelles, north": ((40.08, 26.33), (40.75, 27.42), 70),
}
GAP = 3.2  # pixels of land that may part two pieces of one fjord
INLAND = 9  # pixels from the sea to the centre of a land cell that still serves as a corner


@dataclass(frozen=True)
class Relief:
    """Maps are (HEIGHT, WIDTH) pixels from 90 S, 180 W, and a pixel's number is its flat index."""

    height: np.ndarray  # metres above sea level
    sea: np.ndarray
    nearest_sea: np.ndarray  # a pixel's number
    anchor: np.ndarray  # (cell,): the pixel whose water a cell stands for; negative inland
    owner: np.ndarray  # the cell whose anchor a pixel is most deeply joined to
    joined: np.ndarray  # the deepest level at which it is; negative on land
    links: Links


def read_relief(path: Path, depth: np.ndarray) -> Relief:
    height = xr.load_dataset(path).ROSE.values[:-1]
    return relief_of(np.roll(height, WIDTH // 2, axis=1), depth)


def relief_of(height: np.ndarray, depth: np.ndarray) -> Relief:
    for start, end, metres in STRAITS.values():
        _dig(height, *(np.add([start, end], [90, 180]) * PIXELS), metres)
    sea = _join_fjords(height)
    floor = np.where(sea, depth.searchsorted(-height, "right") - 1, -1).astype(np.int8)
    anchor = _anchors(sea, height)
    owner, joined = _flood(floor.ravel(), anchor)
    ends, sill = _saddles(owner, joined)
    cell_floor = np.where(anchor >= 0, depth[floor.flat[anchor]], -1)

    away, nearest = ndimage.distance_transform_edt(~sea, return_indices=True)
    nearest_sea = nearest[0] * WIDTH + nearest[1]
    centres = np.s_[PIXELS // 2 :: PIXELS, PIXELS // 2 :: PIXELS]
    ashore = np.flatnonzero((anchor < 0) & (away[centres].ravel() <= INLAND))
    anchor[ashore], cell_floor[ashore] = nearest_sea[centres].flat[ashore], 0
    ends = np.hstack([ends, [ashore, owner[anchor[ashore]]]])
    links = Links(ends, np.append(depth[sill], np.zeros(len(ashore))), cell_floor)
    maps = owner.reshape(sea.shape), joined.reshape(sea.shape)
    return Relief(height, sea, nearest_sea, anchor, *maps, links)


def neighbours(pixels: np.ndarray, steps: tuple = STEPS) -> Iterator[np.ndarray]:
    row, column = np.divmod(pixels, WIDTH)
    for north, east in steps:
        yield np.clip(row + north, 0, HEIGHT - 1) * WIDTH + (column + east) % WIDTH


def blocks(pixels: np.ndarray, size: int) -> np.ndarray:
    """A map as (row, column, pixel within) for squares of `size` pixels."""
    rows, columns = HEIGHT // size, WIDTH // size
    return pixels.reshape(rows, size, columns, size).swapaxes(1, 2).reshape(rows, columns, -1)


def _dig(height: np.ndarray, start: np.ndarray, end: np.ndarray, metres: float) -> None:
    line = tuple(np.linspace(start, end, round(abs(end - start).max()) + 1).round().astype(int).T)
    height[line] = np.minimum(height[line], -metres)


def _join_fjords(height: np.ndarray) -> np.ndarray:
    """The world ocean, with the pieces that ETOPO5 breaks off narrow inlets dug back on to it.

    Each piece gets one channel, so that no isthmus is cut. Lakes and the Caspian are too far.
    """
    while True:
        bodies, _ = ndimage.label(height < 0, EVERY_WAY)
        sea = np.isin(bodies, bodies[:, [0, -1]]) & (bodies > 0)  # the ocean spans the date line
        shore = np.argwhere(sea & ~ndimage.binary_erosion(sea))
        apart = np.argwhere((bodies > 0) & ~sea)
        gap, nearest = KDTree(shore).query(apart, distance_upper_bound=GAP)
        close = np.argsort(gap, kind="stable")[: np.isfinite(gap).sum()]
        if not close.size:
            return sea
        for closest in close[np.unique(bodies[tuple(apart[close].T)], return_index=True)[1]]:
            _dig(height, apart[closest], shore[nearest[closest]], 1)


def _anchors(sea: np.ndarray, height: np.ndarray) -> np.ndarray:
    """The deepest pixel of each cell's largest piece of sea."""
    wet = blocks(sea, PIXELS).reshape(-1, PIXELS, PIXELS)
    pieces, _ = ndimage.label(wet, np.pad(EVERY_WAY[None], ((1, 1), (0, 0), (0, 0))))
    size = (np.bincount(pieces.ravel())[pieces] * wet).reshape(len(wet), -1)
    largest = size == size.max(1, keepdims=True)
    deepest = np.where(largest, blocks(height, PIXELS).reshape(size.shape), np.inf).argmin(1)
    number = blocks(np.arange(sea.size), PIXELS).reshape(size.shape)
    return np.where(size.any(1), number[np.arange(len(wet)), deepest], -1)


def _flood(floor: np.ndarray, anchor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Raise water from every anchor, level by level: whose gets to each pixel first, and when."""
    owner, joined = np.full(floor.size, -1, np.int32), np.full(floor.size, -1, np.int8)
    for level in range(floor.max(), -1, -1):
        cells = np.flatnonzero((anchor >= 0) & (floor[anchor] == level))
        owner[anchor[cells]], joined[anchor[cells]] = cells, level
        free = (floor >= level) & (owner < 0)
        beside = [near[owner[near] >= 0] for near in neighbours(np.flatnonzero(free))]
        front = np.unique(np.concatenate(beside))
        while front.size:
            reached = []
            for near in neighbours(front):
                new = free[near]
                reached.append(near[new])
                owner[near[new]], joined[near[new]] = owner[front[new]], level
                free[near[new]] = False
            front = np.concatenate(reached)
    return owner, joined


def _saddles(owner: np.ndarray, joined: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of cells whose waters meet, and the deepest level at which they do."""
    pixels, pairs, levels = np.flatnonzero(owner >= 0), [], []
    for near in neighbours(pixels, STEPS[:4]):
        meet = (owner[near] >= 0) & (owner[near] != owner[pixels])
        both = np.stack([pixels[meet], near[meet]])
        pairs.append(np.ravel_multi_index(np.sort(owner[both], axis=0), (ROWS * COLUMNS,) * 2))
        levels.append(joined[both].min(0))
    pair, which = np.unique(np.concatenate(pairs), return_inverse=True)
    sill = np.zeros(len(pair), np.int8)
    np.maximum.at(sill, which, np.concatenate(levels))
    return np.stack(np.divmod(pair, ROWS * COLUMNS)), sill
