"""A leg's water on the filter's nodes."""

from collections.abc import Callable

import numpy as np

from sspkeras_edge.geo import position_of
from sspkeras_edge.inference.assimilation import legs
from sspkeras_edge.inference.assimilation.background import Background
from sspkeras_edge.inference.assimilation.nodes import NODES

# The rows of a gridded leg. `DEPTH` is the node's, but the sample's own at either end. `DOUBT` is
# the variance that no instrument removed, as a share of the internal waves'.
DEPTH, SPEED, SALINITY, X, Y, Z, TIME, DOUBT, COVERED = range(9)
EVENT = slice(X, DOUBT)

_STRAIGHT_GAP = 15.0  # metres; across a wider gap between samples, the model gives the shape
_WIDEST_GAP = 30.0  # metres, plus the depth; a wider one counts as not measured
_NEAR_SURFACE = 6.0  # metres: the top sample of all, if this shallow, speaks for the water above it
_WAVE_METRES = 10.0  # plus 2% of the depth: this far from a sample, the water may have moved
_ASSUMED_SALINITY_DOUBT = 1.0

Lazy = Callable[[], Background | None]  # most legs need no run of the model


def gridded(leg: legs.Leg, background: Lazy) -> np.ndarray | None:
    """(row, node), down to the leg's deepest; None if it gives no sound speed."""
    samples = legs.by_node(leg.samples)
    assumed = np.isnan(samples[legs.SPEED]) & np.isnan(samples[legs.SALINITY])
    speed, salinity = _speed_and_salinity(samples, background)
    rows = [samples[legs.DEPTH], speed, salinity, *samples[legs.EVENT]]
    measured = np.array([*rows, _ASSUMED_SALINITY_DOUBT * assumed])[:, ~np.isnan(speed)]
    if not measured.size:
        return None
    depth = measured[DEPTH]
    over, under = NODES.searchsorted(depth, "right") - 1, NODES.searchsorted(depth)
    nodes = NODES[: under[-1] + 1]
    grid = np.array([*(np.interp(nodes, depth, row) for row in measured), nodes])

    ends = np.concatenate([[-1e9], depth, [1e9]])
    below = ends.searchsorted(nodes)
    top, bottom = ends[below - 1], ends[below]
    gap = bottom - top
    covered = gap <= _WIDEST_GAP + top
    grid[DOUBT] += covered * (nodes - top) * (bottom - nodes) / gap / (_WAVE_METRES + nodes / 50)
    wide = covered & (gap > _STRAIGHT_GAP)
    if wide.any() and (model := background()):
        straight = np.interp(nodes, depth, np.interp(depth, NODES, model.speed))
        grid[SPEED] += wide * (model.speed[: len(nodes)] - straight)
    covered[over] = covered[under] = True
    grid[COVERED] = covered
    return grid


def stacked(grids: list[np.ndarray]) -> np.ndarray:
    """(row, leg, node)."""
    stack = np.zeros((len(grids[0]), len(grids), max(grid.shape[1] for grid in grids)))
    for n, grid in enumerate(grids):
        stack[:, n, : grid.shape[1]] = grid
    top = stack[COVERED].any(0).argmax()
    if NODES[top] <= _NEAR_SURFACE:
        stack[:, :, :top] = stack[:, :, top, None]
        stack[DOUBT, :, :top] += 4 * (NODES[top] - NODES[:top]) / _WAVE_METRES
    return stack


def _speed_and_salinity(samples: np.ndarray, background: Lazy) -> tuple[np.ndarray, np.ndarray]:
    """What was measured, and what follows from temperature and the model's salinity."""
    speed, salinity = samples[legs.SPEED], samples[legs.SALINITY]
    lacking = np.isnan(speed + salinity) & ~np.isnan(samples[legs.TEMPERATURE])
    if not lacking.any():
        return speed, salinity
    from sspkeras_edge import seawater

    depth, (latitude, longitude) = samples[legs.DEPTH], position_of(samples[legs.PLACE])
    pressure = seawater.pressure_at(depth=depth, latitude=latitude)
    water = {"temperature": samples[legs.TEMPERATURE], "pressure": pressure}
    water |= {"latitude": latitude, "longitude": longitude}
    usual = np.interp(depth, NODES, model.salinity) if (model := background()) else np.nan
    guess = np.where(np.isnan(salinity), usual, salinity)
    speed = np.where(np.isnan(speed), seawater.sound_speed(salinity=guess, **water), speed)
    # A velocimeter with a thermometer: find the salinity that reconciles the two.
    guess = np.nan_to_num(guess, nan=35)
    for _ in range(4):
        guess = (guess + (speed - seawater.sound_speed(salinity=guess, **water)) / 1.2).clip(0, 42)
    return speed, np.where(lacking, guess, salinity)
