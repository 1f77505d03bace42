"""Monthly profiles as whole numbers of a few seasonal and vertical shapes, which compress well."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

_STORED_ZERO = 128  # so that small codes of either sign share their high byte, and compress


@dataclass(frozen=True)
class Components:
    """A cell's (month, depth) values are `seasons @ codes[cell] @ shapes`."""

    cells: np.ndarray  # flat indices, ascending
    codes: np.ndarray  # (season, shape, cell), whole numbers
    seasons: np.ndarray  # (month, season)
    shapes: np.ndarray  # (shape, depth)

    @classmethod
    def fit(cls, cells: np.ndarray, values: np.ndarray, step: np.ndarray) -> Self:
        """The principal components of (month, cell, depth) values, rounded to a step at each depth.

        Both sets of components are orthonormal, so the RMS error is at most about 0.3 steps.
        """
        scaled = values / step
        seasons = _principal_axes(scaled.reshape(len(scaled), -1).T)
        shapes = _principal_axes(scaled.reshape(-1, len(step))).T
        codes = np.tensordot(seasons.T, scaled @ shapes.T, 1).swapaxes(1, 2).round()
        matrices = seasons.astype(np.float32), (shapes * step).astype(np.float32)
        return cls(cells, codes.astype(np.int16), *matrices)

    @classmethod
    def read(cls, stored: xr.Dataset, name: str, cells: np.ndarray) -> Self:
        codes, *axes = (stored[f"{name}_{part}"].values for part in ("codes", "seasons", "shapes"))
        return cls(cells, codes - _STORED_ZERO, *axes)

    def variables(self, name: str) -> dict[str, tuple]:
        return {
            f"{name}_codes": (("season", "shape", "sea_cell"), self.codes + _STORED_ZERO),
            f"{name}_seasons": (("month", "season"), self.seasons),
            f"{name}_shapes": (("shape", "depth"), self.shapes),
        }

    def profiles(self, cells: np.ndarray) -> np.ndarray:
        """(month, cell, depth) for some of the cells."""
        codes = self.codes.take(self.cells.searchsorted(cells), axis=2).astype(np.float32)
        return np.tensordot(self.seasons, codes, 1).swapaxes(1, 2) @ self.shapes


def _principal_axes(samples: np.ndarray) -> np.ndarray:
    """Columns, by falling mean square."""
    return np.linalg.eigh(samples.T @ samples)[1][:, ::-1]
