"""The model's answer for a place, on the filter's nodes."""

from typing import NamedTuple, Self

import numpy as np

from sspkeras_edge.inference.assimilation.nodes import NODES
from sspkeras_edge.profile import PRESSURE_GRADIENT

# Where the model has no answer at all.
_UNKNOWN_SPREAD, _UNKNOWN_SALINITY = 8.0, 30.0


class Background(NamedTuple):
    speed: np.ndarray
    variance: np.ndarray
    salinity: np.ndarray
    factors: np.ndarray  # on the model's levels

    @classmethod
    def of(
        cls,
        levels: np.ndarray,
        deep_depth: np.ndarray,
        speed: np.ndarray,
        deep_speed: np.ndarray,
        spread: np.ndarray,
        salinity: np.ndarray,
        factors: np.ndarray,
    ) -> Self:
        deep = (deep_depth > levels[-1]) & np.isfinite(deep_speed)
        depth = np.concatenate([levels, deep_depth[deep]])
        speed = _carried_down(depth, np.concatenate([speed, deep_speed[deep]]))
        spread, salinity = np.interp(NODES, levels, spread), np.interp(NODES, levels, salinity)
        return cls(speed, spread**2, salinity, factors.astype(float))

    @classmethod
    def from_samples(
        cls, depth: np.ndarray, speed: np.ndarray, salinity: np.ndarray, factors: np.ndarray
    ) -> Self:
        """For a place that the model lacks: the samples themselves, hardly trusted."""
        known = np.isfinite(salinity)
        if known.any():
            salinity = np.interp(NODES, depth[known], salinity[known])
        else:
            salinity = np.full(len(NODES), _UNKNOWN_SALINITY)
        variance = np.full(len(NODES), _UNKNOWN_SPREAD**2)
        return cls(_carried_down(depth, speed), variance, salinity, np.zeros(factors.shape))


def _carried_down(depth: np.ndarray, speed: np.ndarray) -> np.ndarray:
    return np.interp(NODES, depth, speed) + PRESSURE_GRADIENT * np.maximum(NODES - depth[-1], 0)
