"""Measured water."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Cast:
    """Measured sound speed (m/s) at depths (m), in the order sampled. One sample is enough."""

    latitude: float
    longitude: float
    time: np.datetime64
    depth: np.ndarray
    sound_speed: np.ndarray
