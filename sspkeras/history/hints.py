"""How the pattern of SST betrays sea level, cell by cell.

Sea level shows the thermocline, but a vehicle often has only SST. The two satellite records give
their relation everywhere, with no profile: a warm core stands high, and an eddy drags warm water
along one of its flanks.
"""

import numpy as np

from sspkeras.history.filling import COLUMNS, ROWS
from sspkeras.history.normals import cells_of, pooled_regression
from sspkeras_edge.inference import OFFSETS, SurfaceGrid
from sspkeras_edge.times import match_periods

_NORTH, _EAST = np.meshgrid(OFFSETS, OFFSETS, indexing="ij")
_AWAY = np.maximum(abs(_NORTH), abs(_EAST))
# Weights on the SST anomalies of the cells around. Each pattern has its metres for a degree.
PATTERNS = {
    "own": 1.0 * (_AWAY == 0),
    "around": (_AWAY == 1) / 8,
    "northward": _NORTH * (_AWAY == 1) / 3,
    "eastward": _EAST * (_AWAY == 1) / 3,
}
HINTS = (*PATTERNS, "reading")  # a lone reading shows no pattern, and has a regression of its own


def fit_hints(sst: SurfaceGrid, sea_level: SurfaceGrid) -> np.ndarray:
    """(row, column, hint) in metres for a degree, from both fields' anomalies on the same cells."""
    period = match_periods(sea_level.start, sst.start + (sst.end - sst.start) / 2)
    together = (period >= 0) & (sea_level.end[period] > sst.start)
    warmth, height = sst.values[together], sea_level.values[period[together]]
    patterns = [np.zeros_like(warmth) for _ in PATTERNS]
    for north, east in np.argwhere(_AWAY <= 1):
        neighbour = np.roll(warmth, (-OFFSETS[north], -OFFSETS[east]), (1, 2))
        neighbour = np.where(np.isnan(neighbour), warmth, neighbour)
        for pattern, weights in zip(patterns, PATTERNS.values(), strict=True):
            pattern += np.float32(weights[north, east]) * neighbour
    patterns[1] -= patterns[0]  # so that shrinking one slope leaves the other alone
    slopes, _ = pooled_regression(patterns, height)
    slopes[..., 0] -= slopes[..., 1]
    hints = np.zeros((ROWS, COLUMNS, len(HINTS)), np.float32)
    hints[cells_of(sst)] = np.dstack([slopes, pooled_regression([warmth], height)[0]])
    return hints
