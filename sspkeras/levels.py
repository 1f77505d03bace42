"""Depth levels, in metres, and what is fixed about them before any data is seen."""

from collections.abc import Sequence

import numpy as np

from sspkeras_edge.profile import interpolation

DEEPEST = 5000.0
PRESSURE_GRADIENT = 0.0165  # m/s per metre in uniform water
TYPICAL_SPREAD = 0.4, 4.0, 700.0
STANDARD = np.concatenate(
    [
        np.arange(0, 120, 10),
        [120, 135, 150, 165, 180, 200, 220, 240, 260, 280, 300, 330, 360, 400, 440, 480, 520, 560],
        np.arange(600, 1000, 50),
        np.arange(1000, 1800, 100),
        [1850, 2000, 2250, 2500, 2750, 3000, 3250, 3500, 4000, 4500, DEEPEST],
    ]
).astype(float)
_DEEP = np.array([250, 500, 750, 1000, 1250, 1500, 2000, 2500, 3000, 4000, DEEPEST])


def model_levels(deepest: float, step: float | None = None) -> np.ndarray:
    """The standard levels down to `deepest`, or every `step` metres no further than it."""
    if step:
        return np.arange(deepest // step + 1) * step
    return np.append(STANDARD[deepest > STANDARD], deepest)


def levels_below(depth: np.ndarray) -> np.ndarray:
    """Where the atlas continues a profile. Never empty, so that every graph has one shape."""
    return _DEEP[depth[-1] + 100 < _DEEP] if depth[-1] + 100 < DEEPEST else np.array([5500.0])


def typical_spread(depth: np.ndarray, shape: Sequence[float] = TYPICAL_SPREAD) -> np.ndarray:
    """How much sound speed commonly strays from climatology, in m/s. It scales every profile."""
    at_depth, more_at_surface, metres = shape
    return at_depth + more_at_surface * np.exp(-depth / metres)


def thickness(depth: np.ndarray) -> np.ndarray:
    """The metres of water that each level stands for."""
    return np.diff(np.concatenate([depth[:1], (depth[1:] + depth[:-1]) / 2, depth[-1:]]))


def resample(profiles: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Interpolate along the last axis. A level beside a gap, or beyond the ends, is NaN."""
    matrix = interpolation(source, target)
    unknown = (np.isnan(profiles) @ matrix > 0) | (target < source[0]) | (target > source[-1])
    return np.where(unknown, np.float32(np.nan), np.nan_to_num(profiles) @ matrix)
