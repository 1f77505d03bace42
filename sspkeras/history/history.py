"""What a model knows of the ocean before it is told today's SST."""

from dataclasses import dataclass

import numpy as np

from sspkeras.history.atlas import Atlas
from sspkeras.history.filling import COLUMNS, ROWS
from sspkeras.history.seasons import harmonics
from sspkeras.history.surface import Normal
from sspkeras_edge.geo import wrap_longitude

# The nine profiles of `History.shapes`.
WAVES, RESPONSES, EOFS = slice(0, 4), slice(4, 6), slice(6, 9)
SHAPES = 9
RESPONSE_UNITS = np.array([1.0, 0.1], np.float32)  # per degree of SST, per decimetre of sea level


@dataclass(frozen=True)
class History:
    """Global maps from 90 S, 180 W, in m/s on `depth`.

    `mean` is the annual mean on one-degree cells. `shapes` is (row, column, 9, depth) on cells of
    `step` degrees: the four seasonal waves, the linear responses to SST and sea-level anomalies,
    and three EOFs. `trust` runs from 0, far from any training profile, to 1.
    """

    depth: np.ndarray
    mean: np.ndarray
    shapes: np.ndarray
    trust: np.ndarray
    sst: Normal
    sea_level: Normal

    @property
    def step(self) -> int:
        return ROWS // len(self.shapes)

    def shapes_at(self, latitude: np.ndarray, longitude: np.ndarray, which: slice) -> np.ndarray:
        """(position, shape, depth), bilinear between cells."""
        rows, columns = self.shapes.shape[:2]
        row, north = np.divmod((latitude + 90) / self.step - 0.5, 1)
        column, east = np.divmod((wrap_longitude(longitude) + 180) / self.step - 0.5, 1)
        return np.asarray(
            sum(
                self.shapes[
                    np.clip(row + y, 0, rows - 1).astype(int),
                    (column + x).astype(int) % columns,
                    which,
                ]
                * (abs(1 - y - north) * abs(1 - x - east)).astype(np.float32)[:, None, None]
                for y, x in np.ndindex(2, 2)
            )
        )

    def sound_speed(
        self, atlas: Atlas, latitude: np.ndarray, longitude: np.ndarray, day: np.ndarray
    ) -> np.ndarray:
        """The seasonal mean profile at each position and day of the year."""
        speed = np.zeros((len(latitude), len(self.depth)), np.float32)
        cells, weights = atlas.corners(latitude, longitude)
        for cell, weight in zip(cells.T, weights.T, strict=True):
            speed += self.mean.reshape(ROWS * COLUMNS, -1)[cell] * weight[:, None]
        for wave, amplitude in enumerate(harmonics(day).T[1:]):
            shape = self.shapes_at(latitude, longitude, slice(wave, wave + 1))[:, 0]
            speed += amplitude[:, None] * shape
        return speed


def coarsened(values: np.ndarray, step: int) -> np.ndarray:
    """Means of a one-degree (row, column, ...) map over cells of `step` degrees."""
    return values.reshape(ROWS // step, step, COLUMNS // step, step, *values.shape[2:]).mean((1, 3))
