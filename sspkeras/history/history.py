"""What a model knows of the ocean before it is told today's SST."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sspkeras.history.atlas import Atlas
from sspkeras.history.filling import COLUMNS, ROWS
from sspkeras.history.normals import Normal
from sspkeras.history.seasons import harmonics
from sspkeras_edge.geo import wrap_longitude

RESPONSES = "per_sst", "per_sea_level"
RESPONSE_UNITS = np.array([1.0, 0.1], np.float32)  # per degree of SST, per decimetre of sea level


class Climate(NamedTuple):
    """How one quantity, sound speed or salinity, goes through the year and with the surface.

    `mean` is the annual mean, (row, column, level), and `waves` the four seasonal waves, (row,
    column, 4, level). `responses`, to SST and to sea-level anomalies, is on coarser cells.
    """

    mean: np.ndarray
    waves: np.ndarray
    responses: np.ndarray

    def at(
        self, atlas: Atlas, latitude: np.ndarray, longitude: np.ndarray, day: np.ndarray
    ) -> np.ndarray:
        """The seasonal mean profile at each position and day of the year."""
        profiles = np.zeros((len(latitude), self.mean.shape[-1]), np.float32)
        (cells, weights), waves = atlas.corners(latitude, longitude), harmonics(day)[:, None, 1:]
        for cell, weight in zip(cells.T, weights.T, strict=True):
            corner = np.divmod(cell, COLUMNS)
            profiles += (self.mean[corner] + (waves @ self.waves[corner])[:, 0]) * weight[:, None]
        return profiles


@dataclass(frozen=True)
class History:
    """Global maps from 90 S, 180 W, on `depth`, of the ocean as it was in `year`.

    `eofs` is (row, column, 3, level) in m/s, on cells of `step` degrees. `trust` runs from 0, far
    from any training profile, to 1. `hints` says how the pattern of SST betrays sea level.
    """

    depth: np.ndarray
    year: float
    speed: Climate
    salinity: Climate
    eofs: np.ndarray
    trust: np.ndarray
    sst: Normal
    sea_level: Normal
    hints: np.ndarray

    @property
    def step(self) -> int:
        return ROWS // len(self.eofs)


def coarsened(values: np.ndarray, step: int) -> np.ndarray:
    """Means of a one-degree (row, column, ...) map over cells of `step` degrees."""
    return values.reshape(ROWS // step, step, COLUMNS // step, step, *values.shape[2:]).mean((1, 3))


def interpolate(values: np.ndarray, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """(position, ...) from a global (row, column, ...) map, bilinear between its cells."""
    rows, columns = values.shape[:2]
    row, north = np.divmod((latitude + 90) * rows / ROWS - 0.5, 1)
    column, east = np.divmod((wrap_longitude(longitude) + 180) * columns / COLUMNS - 0.5, 1)
    total = np.zeros((len(latitude), *values.shape[2:]), np.float32)
    for y, x in np.ndindex(2, 2):
        cells = np.clip(row + y, 0, rows - 1).astype(int), (column + x).astype(int) % columns
        total += (values[cells].T * (abs(1 - y - north) * abs(1 - x - east))).T
    return total
