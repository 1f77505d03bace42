"""What a model knows of the ocean before it is told today's SST."""

from dataclasses import dataclass

import numpy as np

from sspkeras.history.atlas import Atlas
from sspkeras.history.filling import COLUMNS, ROWS
from sspkeras.history.normals import Normal
from sspkeras.history.seasons import harmonics
from sspkeras_edge.geo import wrap_longitude

RESPONSE_UNITS = np.array([1.0, 0.1], np.float32)  # per degree of SST, per decimetre of sea level


@dataclass(frozen=True)
class History:
    """Global maps from 90 S, 180 W, in m/s on `depth`.

    `mean` is the annual mean on one-degree cells. `waves`, `responses` and `eofs` are (row, column,
    n, depth) on cells of `step` degrees: the four seasonal waves, the linear responses to SST and
    sea-level anomalies, and three EOFs. `trust` runs from 0, far from any training profile, to 1.
    """

    depth: np.ndarray
    mean: np.ndarray
    waves: np.ndarray
    responses: np.ndarray
    eofs: np.ndarray
    trust: np.ndarray
    sst: Normal
    sea_level: Normal

    @property
    def step(self) -> int:
        return ROWS // len(self.eofs)

    def sound_speed(
        self, atlas: Atlas, latitude: np.ndarray, longitude: np.ndarray, day: np.ndarray
    ) -> np.ndarray:
        """The seasonal mean profile at each position and day of the year."""
        speed = np.zeros((len(latitude), len(self.depth)), np.float32)
        cells, weights = atlas.corners(latitude, longitude)
        for cell, weight in zip(cells.T, weights.T, strict=True):
            speed += self.mean.reshape(ROWS * COLUMNS, -1)[cell] * weight[:, None]
        for wave, amplitude in enumerate(harmonics(day).T[1:]):
            speed += amplitude[:, None] * interpolate(self.waves[:, :, wave], latitude, longitude)
        return speed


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
