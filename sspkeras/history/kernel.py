"""How much one cell can tell about another: less with distance, and less if their water differs."""

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.spatial import KDTree

from sspkeras.history.filling import COLUMNS, ROWS
from sspkeras.levels import typical_spread
from sspkeras_edge.profile import interpolation

CUTOFF = 2.5  # in units of the kernel's scale
_ROWS_AT_ONCE = 4000
_TRAIT_DEPTHS = np.array([50, 100, 200, 300, 500, 750, 1000, 1500.0])


def cell_tree(cells: np.ndarray) -> KDTree:
    """Flat cell indices as points in degrees, joined across the date line."""
    return KDTree(np.column_stack(np.divmod(cells, COLUMNS)), boxsize=(10 * ROWS, COLUMNS))


def kernel(targets: np.ndarray, sources: np.ndarray, scale: float, water: np.ndarray) -> csr_array:
    """Gaussian weights (target, source) between flat cell indices, `scale` degrees wide.

    `water` is (cell, trait), scaled so that a distance of 1 in it counts as much as `scale`. It
    keeps the two sides of a front, or of an isthmus, apart.
    """
    source_tree, pieces = cell_tree(sources), []
    for first in range(0, len(targets), _ROWS_AT_ONCE):
        block = targets[first : first + _ROWS_AT_ONCE]
        near = cell_tree(block).sparse_distance_matrix(
            source_tree, CUTOFF * scale, output_type="ndarray"
        )
        unlike = water[block][near["i"]] - water[sources][near["j"]]
        squared = (near["v"] / scale) ** 2 + np.einsum("ij,ij->i", unlike, unlike)
        kept = near[squared < 9]
        weight = np.exp(-squared[squared < 9] / 2).astype(np.float32)
        pieces.append(csr_array((weight, (kept["i"], kept["j"])), (len(block), len(sources))))
    return vstack(pieces, format="csr")


def water_traits(speed: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """What `kernel` tells waters apart by, from a global map of mean profiles."""
    traits = speed.reshape(ROWS * COLUMNS, -1) @ interpolation(depth, _TRAIT_DEPTHS)
    return traits / np.float32(1.2 * typical_spread(_TRAIT_DEPTHS) * np.sqrt(len(_TRAIT_DEPTHS)))


def totals(index: np.ndarray, size: int) -> csr_array:
    """The matrix that sums rows with the same index."""
    ones = np.ones(len(index), np.float32)
    return csr_array((ones, (index, np.arange(len(index)))), (size, len(index)))
