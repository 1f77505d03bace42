"""Local ridge regressions of profiles, whose slopes are maps."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sspkeras.history.atlas import Atlas
from sspkeras.history.filling import COLUMNS, ROWS
from sspkeras.history.kernel import CUTOFF, cell_tree, kernel

SWEEPS = 2


class Term(NamedTuple):
    """`scale` is the kernel's, in degrees. `prior` is how many profiles a slope of 0 is worth."""

    regressor: str
    scale: float
    prior: float


class LocalRegression:
    """Fits `terms` in turn, each to what the others leave. Only the `active` cells get slopes."""

    def __init__(
        self,
        atlas: Atlas,
        place: tuple[np.ndarray, np.ndarray],
        water: np.ndarray,
        terms: Sequence[Term],
    ) -> None:
        corners, shares = atlas.corners(*place)
        self.occupied, corner = np.unique(corners, return_inverse=True)
        # (profile, occupied cell): a profile belongs to the cells that it is interpolated from.
        self.shares = csr_array(
            (shares.ravel(), (np.arange(len(shares)).repeat(4), corner.ravel()))
        )
        self.terms, scales, sea = terms, {term.scale for term in terms}, np.flatnonzero(atlas.sea)
        away, _ = cell_tree(self.occupied).query(cell_tree(sea).data)
        self.active = np.union1d(sea[away <= CUTOFF * max(scales)], self.occupied)
        self.kernels = {s: kernel(self.active, self.occupied, s, water) for s in scales}
        self._own = self.active.searchsorted(self.occupied)
        self._among_occupied = {s: weights[self._own] for s, weights in self.kernels.items()}

    def fit(
        self,
        values: np.ndarray,
        regressors: dict[str, np.ndarray],
        weight: np.ndarray,
        depth: np.ndarray,
    ) -> dict[str, np.ndarray]:
        """Each regressor's (active cell, level) slopes.

        `values` is (profile, level), NaN where unmeasured. A profile of no weight is unseen.
        """
        weights, residual = np.isfinite(values) * weight[:, None], np.nan_to_num(values)
        xs = {name: x[:, None].astype(np.float32) for name, x in regressors.items()}
        by_cell = self.shares.T.tocsr()
        counts = {name: by_cell @ (weights * x**2) for name, x in xs.items()}
        nearby = {t: self._among_occupied[t.scale] @ counts[t.regressor] for t in self.terms}
        sums: dict[Term, np.ndarray] = {}
        slopes: dict[Term, np.ndarray] = {}
        for term in (*self.terms,) * SWEEPS:
            x = xs[term.regressor]
            if term in slopes:
                residual += self.shares @ slopes[term] * x
            sums[term] = by_cell @ (weights * x * residual)
            slopes[term] = (
                self._among_occupied[term.scale] @ sums[term] / (nearby[term] + term.prior)
            )
            residual -= self.shares @ slopes[term] * x

        maps = {name: np.zeros((len(self.active), len(depth)), np.float32) for name in xs}
        for term in self.terms:
            moment, count = (
                self.kernels[term.scale] @ x for x in (sums[term], counts[term.regressor])
            )
            maps[term.regressor] += _carried_down(moment, count, term.prior, depth)
        return maps

    def explained(
        self, slopes: dict[str, np.ndarray], regressors: dict[str, np.ndarray]
    ) -> np.ndarray:
        """(profile, level): the part of the values that these regressors stand for."""
        parts = (
            self.shares @ slopes[name][self._own] * x[:, None] for name, x in regressors.items()
        )
        return reduce(np.add, parts)

    def nearby(self, scale: float, values: np.ndarray) -> np.ndarray:
        """(row, column): the profiles' values, summed under the kernel of that scale."""
        return self.on_globe(self.kernels[scale] @ (self.shares.T @ values))

    def on_globe(self, values: np.ndarray) -> np.ndarray:
        """(row, column, ...) from (active cell, ...), and 0 elsewhere."""
        whole = np.zeros((ROWS * COLUMNS, *values.shape[1:]), np.float32)
        whole[self.active] = values
        return whole.reshape(ROWS, COLUMNS, *values.shape[1:])


def _carried_down(
    moment: np.ndarray, count: np.ndarray, prior: float, depth: np.ndarray
) -> np.ndarray:
    """Slopes that fade where the profiles end, so that the correction leaves no step there."""
    slope, support = moment / (count + prior), count / (count + prior)
    for level in range(1, len(depth)):
        lost = np.maximum(1 - support[:, level] / (support[:, level - 1] + 1e-9), 0)
        fade = np.exp((depth[level - 1] - depth[level]) / 500)
        slope[:, level] += np.where(count[:, level] > 0, lost, 1) * fade * slope[:, level - 1]
    return slope
