"""What an estimate is."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from sspkeras_edge.errors import InputError

MARK = "sspkeras estimate"  # in every file that we write, so that none is taken for a cast
SPEED_RANGE = (1380.0, 1700.0)  # m/s: from fresh water at freezing to the deepest trench
Z_90 = 1.645  # standard deviations on either side that hold 90% of a normal error


class Status(IntEnum):
    """What an answer rests on. The numbers are those of the graph's `status` output."""

    OK = 0
    STALE = 1
    CLIMATOLOGY = 2
    UNAVAILABLE = 3

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Profile:
    """One estimate: m/s at rising depths in metres, starting at 0.

    `sound_speed_std` is the whole standard deviation. The errors' covariance on the model's own
    `levels` is `factors @ factors.T`, plus a diagonal that makes up the rest of the variance.
    `deep_depth` and `deep_sound_speed` are the atlas below the last level, to 5000 m.
    """

    latitude: float
    longitude: float
    time: np.datetime64
    depth: np.ndarray
    sound_speed: np.ndarray
    sound_speed_std: np.ndarray
    status: Status
    sst_age: float | None  # days since the SST's period ended; None with no SST
    casts_used: int
    levels: np.ndarray
    factors: np.ndarray
    deep_depth: np.ndarray
    deep_sound_speed: np.ndarray

    def speed_at(self, depth: float) -> float:
        self._check_depth(depth)
        return float(np.interp(depth, self.depth, self.sound_speed))

    def harmonic_mean(self, top: float, bottom: float) -> float:
        """Distance over vertical travel time between two depths."""
        top, bottom = sorted((top, bottom))
        self._check_depth(top)
        self._check_depth(bottom)
        if top == bottom:
            return self.speed_at(top)
        between = self.depth[(self.depth > top) & (self.depth < bottom)]
        depth = np.concatenate([[top], between, [bottom]])
        speed = np.interp(depth, self.depth, self.sound_speed)
        layer_speed = (speed[1:] + speed[:-1]) / 2
        return float((bottom - top) / (np.diff(depth) / layer_speed).sum())

    def _check_depth(self, depth: float) -> None:
        if not 0 <= depth <= self.depth[-1]:
            raise InputError(f"depth {depth:g} m is outside the profile, 0 to {self.depth[-1]:g} m")


def interpolation(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The matrix that takes profiles on `source` to `target`: `profiles @ matrix`."""
    return np.array([np.interp(target, source, unit) for unit in np.eye(len(source))], np.float32)
