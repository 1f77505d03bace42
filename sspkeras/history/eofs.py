"""Empirical orthogonal functions: the three main ways in which a cell's profiles vary."""

import numpy as np
from scipy.sparse import csr_array

from sspkeras.history.kernel import totals
from sspkeras.levels import thickness

MODES = 3
PRIOR_PROFILES = 4.0  # how many profiles the prior's covariance is worth


def eofs_of_covariance(covariance: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """(cell, mode, depth) in m/s: each mode's shape at one standard deviation, largest first."""
    root = np.sqrt(thickness(depth))  # as if the levels were evenly spaced
    variance, shapes = np.linalg.eigh(covariance * root * root[:, None])
    modes = shapes[..., -MODES:] * np.sqrt(np.maximum(variance[:, None, -MODES:], 0))
    return _signed(modes[..., ::-1].swapaxes(1, 2) / root)


def eofs_of_shapes(shapes: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The same, for cells whose profiles vary independently along (cell, shape, depth)."""
    _, mixtures = np.linalg.eigh((shapes * thickness(depth)) @ shapes.swapaxes(1, 2))
    return _signed(mixtures[..., : -MODES - 1 : -1].swapaxes(1, 2) @ shapes)


def local_eofs(
    residual: np.ndarray,
    weight: np.ndarray,
    source: np.ndarray,
    nearness: csr_array,
    prior: np.ndarray,
    depth: np.ndarray,
) -> np.ndarray:
    """EOFs at target cells, from residual profiles that lie in the cells numbered `source`.

    `weight` is (profile, depth), 0 where nothing was measured. `nearness` is (target, source).
    """
    count, levels = nearness.shape[1], len(depth)
    members = totals(source, count)
    products, pairs = np.zeros((2, count, levels, levels), np.float32)
    for cell in np.flatnonzero(members @ weight.sum(1)):
        rows = members.indices[members.indptr[cell] : members.indptr[cell + 1]]
        root = np.sqrt(weight[rows])
        scaled = root * residual[rows]
        products[cell], pairs[cell] = scaled.T @ scaled, root.T @ root
    products, pairs = (
        (nearness @ sums.reshape(count, -1)).reshape(-1, levels, levels)
        for sums in (products, pairs)
    )
    guess = PRIOR_PROFILES * prior.swapaxes(1, 2) @ prior
    return eofs_of_covariance((products + guess) / (pairs + PRIOR_PROFILES), depth)


def _signed(modes: np.ndarray) -> np.ndarray:
    """Fix each mode's arbitrary sign, so that neighbouring cells agree and can be interpolated."""
    template = np.cos(np.pi * np.arange(MODES)[:, None] * np.linspace(0, 1, modes.shape[-1]))
    return (modes * np.copysign(1, (modes * template).sum(-1, keepdims=True))).astype(np.float32)
