"""Taking out of a cast what is not the sea: readings in air, dropouts and spikes."""

import numpy as np

from sspkeras_edge.profile import SPEED_RANGE
from sspkeras_edge.reading.measurements import Cast

SPIKE = 1.5  # m/s from the neighbours' median, beyond what the local gradient explains
# m/s for each metre to the next sample: water turns gently, but a cast may end in a thermocline.
GENTLE, STEEP = 0.2, 1.0
SPLASH_DEPTH, SPLASH = 1.0, 10.0  # a reading this shallow (m), this far (m/s) from the next metres
_WINDOW = np.arange(-2, 3)


def clean_samples(cast: Cast) -> tuple[np.ndarray, np.ndarray]:
    """Depths, strictly rising, and their sound speeds. Both may be empty."""
    depth, speed = np.asarray(cast.depth, float), np.asarray(cast.sound_speed, float)
    kept = (depth >= 0) & (depth < 12000) & (speed >= SPEED_RANGE[0]) & (speed <= SPEED_RANGE[1])
    depth, speed = depth[kept], speed[kept]
    if len(depth) > 1 and depth[depth.argmin()] < SPLASH_DEPTH:
        below = speed[(depth >= SPLASH_DEPTH) & (depth <= 10)]
        if below.size:
            kept = (depth >= SPLASH_DEPTH) | (abs(speed - _median(below)) < SPLASH)
            depth, speed = depth[kept], speed[kept]
    if np.count_nonzero(depth[1:] <= depth[:-1]):
        depth, speed = _median_by_depth(depth, speed)
    steps = speed[1:] - speed[:-1]
    if len(depth) < len(_WINDOW) or not np.count_nonzero(abs(steps[1:] - steps[:-1]) > SPIKE / 2):
        return depth, speed
    # At either end the window stops sliding, so an end sample may differ by two steps' gradient.
    centre = np.minimum(np.maximum(np.arange(len(depth)), 2), len(depth) - 3)
    windows = speed[centre[:, None] + _WINDOW]
    gradient = np.sort(abs(windows[:, 1:] - windows[:, :-1]))[:, 1]
    gap = np.diff(depth)
    room = np.concatenate(
        [STEEP * gap[:1], GENTLE * np.minimum(gap[1:], gap[:-1]), STEEP * gap[-1:]]
    )
    kept = abs(speed - np.sort(windows)[:, 2]) <= SPIKE + 4 * gradient + room
    return depth[kept], speed[kept]


def _median(values: np.ndarray) -> float:
    return float(np.sort(values)[len(values) // 2])


def _median_by_depth(depth: np.ndarray, speed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A soak, an upcast or a yo-yo passes the same half-metre many times."""
    layer = np.rint(2 * depth)
    order = np.lexsort((speed, layer))
    _, first, count = np.unique(layer[order], return_index=True, return_counts=True)
    middle = order[first + count // 2]
    return depth[middle], speed[middle]
