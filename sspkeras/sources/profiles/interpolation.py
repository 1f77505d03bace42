"""Sampled profiles, interpolated onto common depths."""

import numpy as np

from sspkeras_edge.reading import Measurements

SURFACE_METRES = 10.5  # a sample this shallow speaks for the surface
_BLOCK_VALUES = 1_000_000
_STRIDE = 2.0**15  # deeper than any sample, so one rising axis can hold every profile in turn
_ABRUPT = 4.0
_FEW_SAMPLES, _SHORT_STEP, _BESIDE = 4, 25.0, 3.0  # the last two in metres


def widest_step(depth: np.ndarray) -> np.ndarray:
    """The metres below `depth` that a straight line may bridge where samples are missing."""
    return 30 + 0.2 * depth


def on_levels(
    casts: Measurements, quantity: str, levels: np.ndarray, *, spots: bool = False
) -> np.ndarray:
    """Each profile's `quantity` at `levels`, NaN in gaps and past its ends.

    With `spots`, a profile of a few samples is bridged over short steps only, and each sample
    stands for a level close beside it.
    """
    count = len(casts.time)
    result = np.full((count, len(levels)), np.nan, np.float32)
    order = np.flatnonzero(np.isfinite(casts[quantity] + casts["depth"]))
    if not order.size:
        return result
    profile, depth, values, order = _rising(casts, quantity, order)
    sparse = spots & (np.bincount(profile)[profile] <= _FEW_SAMPLES)
    axis = profile * _STRIDE + depth
    first = np.diff(profile, prepend=-1) != 0
    last = np.append(first[1:], True)

    # A NaN just after a sample stops the line there; a copy at 0 m holds the top one up.
    gap = _before_gap(depth, order, last, casts.chosen_levels)
    stops = np.flatnonzero(last | gap | (sparse & (np.diff(depth, append=0) > _SHORT_STEP)))
    held = np.flatnonzero(first & (depth > 0) & (depth <= SURFACE_METRES))
    at = np.concatenate([stops + 1, held])
    new_axis = np.concatenate([np.nextafter(axis[stops], np.inf), profile[held] * _STRIDE])
    new_values = np.concatenate([np.full(len(stops), np.nan), values[held]])
    axis, line = np.insert(axis, at, new_axis), np.insert(values, at, new_values)

    rows = max(1, _BLOCK_VALUES // len(levels))
    for start in range(0, count, rows):
        wanted = np.arange(start, min(start + rows, count))[:, None] * _STRIDE + levels
        result[start : start + rows] = np.interp(wanted, axis, line, left=np.nan)

    profile, depth, values = profile[sparse], depth[sparse], values[sparse]
    level = ((levels[1:] + levels[:-1]) / 2).searchsorted(depth)
    stands = (abs(levels[level] - depth) <= _BESIDE) & np.isnan(result[profile, level])
    result[profile[stands], level[stands]] = values[stands]
    return result


def _rising(casts: Measurements, quantity: str, order: np.ndarray) -> tuple[np.ndarray, ...]:
    """Samples by rising depth. A cast that goes both ways is averaged metre by metre."""
    profile = casts.cast[order]
    depth, values = casts["depth"][order], casts[quantity][order]
    step, same = np.diff(depth), np.diff(profile) == 0
    if (step[same] > 0).all():
        return profile, depth, values, order
    both_ways = np.intersect1d(profile[1:][same & (step > 0)], profile[1:][same & (step < 0)])
    bins = profile * _STRIDE + np.where(np.isin(profile, both_ways), np.round(depth), depth)
    _, first, group, size = np.unique(
        bins, return_index=True, return_inverse=True, return_counts=True
    )
    depth, values = np.bincount(group, depth) / size, np.bincount(group, values) / size
    return profile[first], depth, values, order[first]


def _before_gap(
    depth: np.ndarray, order: np.ndarray, last: np.ndarray, chosen_levels: bool
) -> np.ndarray:
    """A gap is a wide step where samples were dropped, or that breaks a cast's usual spacing."""
    step = np.where(last, np.nan, np.diff(depth, append=0))
    missing = np.abs(np.diff(order, append=0)) > 1
    if not chosen_levels:
        missing |= step > _ABRUPT * np.fmin(np.roll(step, 1), np.roll(step, -1))
    return missing & (step > widest_step(depth))


def surface_temperature(casts: Measurements) -> np.ndarray:
    """Each profile's top temperature, or NaN if that lies too deep."""
    depth, temperature = casts["depth"], casts["temperature"]
    shallow = np.flatnonzero((depth <= SURFACE_METRES) & np.isfinite(temperature))
    shallow = shallow[np.argsort(depth[shallow], kind="stable")]
    profiles, top = np.unique(casts.cast[shallow], return_index=True)
    result = np.full(len(casts.time), np.nan, np.float32)
    result[profiles] = temperature[shallow[top]]
    return result
