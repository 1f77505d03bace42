"""What SST and sea level normally are in each cell, so that a field can be read as an anomaly."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter

from sspkeras.history.atlas import Atlas, cell_of
from sspkeras.history.filling import COLUMNS, ROWS, fill_land
from sspkeras.history.seasons import fit_months, harmonics
from sspkeras_edge.inference import SurfaceGrid
from sspkeras_edge.times import DAY, day_of_year

# How many months of fields the prior is worth, by term: a guess, and a normal fitted before.
GUESS_MONTHS, FITTED_MONTHS = np.array([1e-6, 3, 3, 3, 3]), 120.0
ENOUGH_MONTHS = 6
POOLING, PRIOR_PERIODS = 1.3, 4.0  # degrees, and periods


@dataclass(frozen=True)
class Normal:
    """A field's seasonal terms (row, column, 5), its anomalies' spread, and where it's fitted."""

    terms: np.ndarray
    spread: np.ndarray
    known: np.ndarray

    @classmethod
    def of_atlas_sst(cls, atlas: Atlas) -> Self:
        terms = fill_land(np.moveaxis(fit_months(atlas.temperature[..., 0]), 0, -1))
        return cls(terms, np.full((ROWS, COLUMNS), 0.8, np.float32), np.zeros_like(atlas.sea))

    @classmethod
    def unknown(cls) -> Self:
        nothing = np.zeros((ROWS, COLUMNS, 5), np.float32)
        return cls(nothing, nothing[..., 0] + 0.08, np.zeros((ROWS, COLUMNS), bool))

    def anomalies(self, grid: SurfaceGrid) -> SurfaceGrid:
        normal = np.tensordot(_mid_period_terms(grid), self.terms[cells_of(grid)], (1, 2))
        return replace(grid, values=np.subtract(grid.values, normal, out=normal))

    def corrected(self, grid: SurfaceGrid) -> "Normal":
        """Fitted to the fields by ridge regression, and faded back to this one where they end."""
        cells, terms = cells_of(grid), _mid_period_terms(grid)
        departure = self.anomalies(grid).values
        days = np.diff(grid.start, append=grid.end[-1:]) / DAY  # that each period stands for
        months = np.minimum(days / 30, 1).astype(np.float32)
        weight = np.isfinite(departure) * months[:, None, None]
        np.nan_to_num(departure, copy=False)
        gram = np.tensordot(weight, terms[:, :, None] * terms[:, None], (0, 0))
        count = gram[..., 0, 0].copy()
        prior = np.where(self.known[cells][..., None], FITTED_MONTHS, GUESS_MONTHS)
        moments = np.tensordot(weight * departure, terms, (0, 0))
        gram += prior[..., None] * np.eye(5)
        change = np.linalg.solve(gram, moments[..., None])[..., 0].astype(np.float32)
        departure -= np.tensordot(terms, change, (1, 2))
        squares = np.einsum("tyx,tyx,tyx->yx", weight, departure, departure)
        spread = np.sqrt((squares + 3 * self.spread[cells] ** 2) / (count + 3))

        fitted = np.zeros((ROWS, COLUMNS), bool)
        fitted[cells] = np.where(self.known[cells], count > 0, count >= ENOUGH_MONTHS)
        changes = np.zeros((ROWS, COLUMNS, 6), np.float32)
        changes[cells] = np.dstack([change, np.log(spread / self.spread[cells])])
        changes = np.where(fitted[..., None], changes, _faded(changes, fitted))
        known, terms = self.known | fitted, self.terms + changes[..., :5]
        if known.any() and not self.terms.any():  # there is nothing to fade back to
            terms = fill_land(np.where(known[..., None], terms, np.nan))
        return Normal(terms, self.spread * np.exp(changes[..., 5]), known)


def pooled_regression(xs: list[np.ndarray], y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's slopes of (period, row, column) anomalies, and the share of variance explained.

    Cells borrow from their neighbours, and slopes from few periods are shrunk toward nothing.
    """
    known = np.isfinite(y + sum(xs))
    *xs, y = (np.where(known, values, np.float32(0)) for values in (*xs, y))

    def pooled(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return gaussian_filter(np.einsum("tyx,tyx->yx", a, b, dtype=float), POOLING, mode="nearest")

    gram = np.array([[pooled(a, b) for a in xs] for b in xs]).transpose(2, 3, 0, 1)
    moments, count = np.dstack([pooled(x, y) for x in xs]), pooled(known, known)
    ridge = np.eye(len(xs)) * (gram * PRIOR_PERIODS / (count[..., None, None] + 1e-9) + 1e-9)
    slopes = np.linalg.solve(gram + ridge, moments[..., None])[..., 0]
    return slopes, (slopes * moments).sum(2) / (pooled(y, y) + 1e-9)


def _faded(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    stacked = np.dstack([values, np.ones(known.shape)]) * known[..., None]
    smooth = gaussian_filter(stacked.astype(np.float32), 1.5, mode=("nearest", "wrap"), axes=(0, 1))
    return smooth[..., :-1] / (smooth[..., -1:] + 0.02)


def cells_of(grid: SurfaceGrid) -> tuple[np.ndarray, np.ndarray]:
    _, rows, columns = grid.values.shape
    row, column = cell_of(grid.south + np.arange(rows) + 0.5, grid.west + np.arange(columns) + 0.5)
    return row[:, None], column


def _mid_period_terms(grid: SurfaceGrid) -> np.ndarray:
    return harmonics(day_of_year(grid.start + (grid.end - grid.start) / 2))
