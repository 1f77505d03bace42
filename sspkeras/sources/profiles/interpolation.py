"""Sampled profiles, interpolated onto common depths."""

import numpy as np

from sspkeras_edge.reading import Measurements

SURFACE_METRES = 10.5  # a sample this shallow speaks for the surface
_BLOCK_VALUES = 1_000_000
_STRIDE = 2.0**15  # deeper than any sample, so one rising axis can hold every profile in turn
_ABRUPT = 4.0


def widest_step(depth: np.ndarray) -> np.ndarray:
    """The metres below `depth` that a straight line may bridge where samples are missing."""
    return 30 + 0.2 * depth


def on_levels(casts: Measurements, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each profile's sound speed at `levels`, NaN in gaps and past its end; and its surface °C."""
    count = len(casts.time)
    result = np.full((count, len(levels)), np.nan, np.float32)
    order = np.flatnonzero(np.isfinite(casts["sound_speed"]))
    if not order.size:
        return result, np.full(count, np.nan, np.float32)
    profile, depth, speed, order = _rising(casts, order)
    axis = profile * _STRIDE + depth
    first = np.diff(profile, prepend=-1) != 0
    last = np.append(first[1:], True)

    # A NaN just after a sample stops the line there; a copy at 0 m holds the top one up.
    stops = np.flatnonzero(last | _before_gap(depth, order, last, casts.chosen_levels))
    held = np.flatnonzero(first & (depth > 0) & (depth <= SURFACE_METRES))
    at = np.concatenate([stops + 1, held])
    new_axis = np.concatenate([np.nextafter(axis[stops], np.inf), profile[held] * _STRIDE])
    new_speed = np.concatenate([np.full(len(stops), np.nan), speed[held]])
    axis, speed = np.insert(axis, at, new_axis), np.insert(speed, at, new_speed)

    rows = max(1, _BLOCK_VALUES // len(levels))
    for start in range(0, count, rows):
        wanted = np.arange(start, min(start + rows, count))[:, None] * _STRIDE + levels
        result[start : start + rows] = np.interp(wanted, axis, speed, left=np.nan)
    return result, _surface_temperature(casts)


def _rising(casts: Measurements, order: np.ndarray) -> tuple[np.ndarray, ...]:
    """Samples by rising depth. A cast that goes both ways is averaged metre by metre."""
    profile = casts.cast[order]
    depth, speed = casts["depth"][order], casts["sound_speed"][order]
    step, same = np.diff(depth), np.diff(profile) == 0
    if (step[same] > 0).all():
        return profile, depth, speed, order
    both_ways = np.intersect1d(profile[1:][same & (step > 0)], profile[1:][same & (step < 0)])
    bins = profile * _STRIDE + np.where(np.isin(profile, both_ways), np.round(depth), depth)
    _, first, group, size = np.unique(
        bins, return_index=True, return_inverse=True, return_counts=True
    )
    depth, speed = np.bincount(group, depth) / size, np.bincount(group, speed) / size
    return profile[first], depth, speed, order[first]


def _before_gap(
    depth: np.ndarray, order: np.ndarray, last: np.ndarray, chosen_levels: bool
) -> np.ndarray:
    """A gap is a wide step where samples were dropped, or that breaks a cast's usual spacing."""
    step = np.where(last, np.nan, np.diff(depth, append=0))
    missing = np.abs(np.diff(order, append=0)) > 1
    if not chosen_levels:
        missing |= step > _ABRUPT * np.fmin(np.roll(step, 1), np.roll(step, -1))
    return missing & (step > widest_step(depth))


def _surface_temperature(casts: Measurements) -> np.ndarray:
    depth, temperature = casts["depth"], casts["temperature"]
    in_water = np.isfinite(temperature + casts["sound_speed"])
    shallow = np.flatnonzero((depth <= SURFACE_METRES) & in_water)
    shallow = shallow[np.argsort(depth[shallow], kind="stable")]
    profiles, top = np.unique(casts.cast[shallow], return_index=True)
    result = np.full(len(casts.time), np.nan, np.float32)
    result[profiles] = temperature[shallow[top]]
    return result
