"""The few rows that stand for a profile in a vendor's file."""

from typing import NamedTuple

import numpy as np

TOLERANCE = 0.02  # m/s, the rounding to two decimals included
MOST_ROWS = 570  # what Kongsberg's older sounders take; the newer ones take 1000
_ROUNDING = 0.005


class Rows(NamedTuple):
    """Straight lines through these are within `tolerance` m/s of the profile."""

    depth: np.ndarray
    sound_speed: np.ndarray
    tolerance: float

    def lines(self, end: str = "") -> list[str]:
        pairs = zip(self.depth.tolist(), self.sound_speed.tolist(), strict=True)
        return [f"{depth:.2f} {speed:.2f}{end}" for depth, speed in pairs]


def thin(depth: np.ndarray, sound_speed: np.ndarray) -> Rows:
    """Rows at whole centimetres, strictly rising. The tolerance doubles if they are too many."""
    rounded = np.unique(depth.round(2))
    speed = np.interp(rounded, depth, sound_speed)
    tolerance = TOLERANCE
    while (kept := _douglas_peucker(rounded, speed, tolerance - _ROUNDING)).sum() > MOST_ROWS:
        tolerance *= 2
    return Rows(rounded[kept], speed[kept], tolerance)


def _douglas_peucker(depth: np.ndarray, speed: np.ndarray, tolerance: float) -> np.ndarray:
    """Which levels to keep. Each round adds the worst level of every span that is too far off."""
    kept = np.zeros(len(depth), bool)
    kept[[0, -1]] = True
    while True:
        miss = np.abs(np.interp(depth, depth[kept], speed[kept]) - speed)
        worst_in_span = np.maximum.reduceat(miss, np.flatnonzero(kept))[kept.cumsum() - 1]
        added = (miss > tolerance) & (miss == worst_in_span)
        if not added.any():
            return kept
        kept |= added
