"""Scans that their neighbours contradict: stray pressures, spikes, stuck or garbled stretches."""

import numpy as np

from sspkeras_edge.reading.measurements import Fault, Measurements, Sampling
from sspkeras_edge.reading.quality import RANGES, SPLASH_DEPTH, within

# About how many m/s one unit of each is worth, so that one limit serves for all.
SPEED_PER_UNIT = {"temperature": 3.5, "salinity": 1.25, "sound_speed": 1.0}
_SPIKE = 1.5  # m/s from the neighbours' median, beyond what the local gradient explains
_EDITED_SPIKE = 8.0  # one level there is the mean of many scans, so a thin layer may fill it
# m/s for each metre to the next sample: water turns gently, but a cast may end in a thermocline
# and start in a river's water.
_GENTLE, _STEEP, _HALOCLINE = 0.2, 1.0, 10.0
_SPLASH = 10.0  # m/s between a reading at the surface and the water just under it
_NEIGHBOUR_SECONDS = 120
_STRAY_METRES, _STRAY_AT_END, _DENSE_METRES = 4.0, 20.0, 5.0
_FAR_METRES = 100.0  # no water is the same so much deeper
_FEWEST_STEPS, _SAME_WATER = 6, 0.3
_STUCK_JUMP, _STUCK_SCANS = 8.0, 3
_GARBLED_REACH, _GARBLED_SCANS, _ZIGZAG = 10, 5, 8.0


def drop_stray_levels(casts: Measurements) -> None:
    """Pressures that leap away from a steady run of scans."""
    temperature = casts[casts.kind_of("temperature")]
    water = np.fmin(temperature * SPEED_PER_UNIT["temperature"], casts["sound_speed"])
    samples = np.flatnonzero(np.isfinite(casts.level + water))
    blocks = _stray_blocks(casts.level[samples], water[samples], _runs(casts, samples))
    if blocks.any():
        casts.drop(_marked(casts, samples[blocks]), Fault.BAD_SCAN)
        samples = samples[~blocks]
    level, cast, water = casts.level[samples], casts.cast[samples], water[samples]
    steps = np.where(cast[1:] == cast[:-1], np.diff(level), 0)
    # A cast that only goes one way, in steps that are never small, has chosen its levels.
    down, up, short, count = (
        np.bincount(cast[1:][marked], minlength=len(casts.time))
        for marked in (steps > 0, steps < 0, abs(steps) <= _DENSE_METRES, cast[1:] == cast[:-1])
    )
    may_stray = (count >= _FEWEST_STEPS) & ((down * up > 0) | (short >= count - 1))
    leaps = np.flatnonzero((abs(steps) > _STRAY_METRES) & may_stray[cast[1:]])
    if leaps.size:
        at = np.union1d(leaps, leaps + 1)
        stray = _strays(at, _around(at, cast, 8), level, water)
        casts.drop(_marked(casts, samples[at[stray]]), Fault.BAD_SCAN)


def _stray_blocks(level: np.ndarray, water: np.ndarray, run: np.ndarray) -> np.ndarray:
    """Several scans in a row: the pressure leaps out and back, while the water goes on as it was.

    A block at either end of a run has only one leap, so it must also stand still.
    """
    stray, steps = np.zeros(len(level), bool), np.diff(level)
    inside = run[1:] == run[:-1]
    # Where levels were chosen, the steps are long too, but they neither turn back nor stop.
    halts = inside[1:] & inside[:-1] & (steps[1:] * steps[:-1] <= 0)
    at = np.flatnonzero(inside & (abs(steps) > _STRAY_METRES))
    at = at[np.isin(run[at], run[1:-1][halts])]
    # Rows in no order turn back all the time.
    turns = at[1:][steps[at[1:]] * steps[at[:-1]] < 0]
    sizes = np.bincount(run)
    at = at[(np.bincount(run[turns], minlength=len(sizes)) <= 2 + sizes / 10)[run[at]]]
    if not at.size:
        return stray
    sides = _around(at, run, 3)[:, :4], _around(at + 1, run, 3)[:, 3:]
    pace, drift = (
        np.maximum(*(np.median(abs(np.diff(values[side])), axis=1) for side in sides))
        for values in (level, water)
    )
    leapt = abs(steps[at]) > _STRAY_METRES + 2 * pace
    leapt &= abs(water[at + 1] - water[at]) <= _SAME_WATER + 3 * drift
    at, pace = at[leapt], pace[leapt]
    firsts, stops = run.searchsorted(run[at]), run.searchsorted(run[at], "right")
    lone, paired = [], -1
    for n, (out, back) in enumerate(zip(at, np.roll(at, -1), strict=True)):
        if n == paired:
            continue
        room = _STRAY_METRES + 2 * (back - out + 1) * pace[n : n + 2].max()
        returns = out < back < stops[n] and steps[out] * steps[back] < 0
        short = 2 * (back - out) < stops[n] - firsts[n]
        if returns and short and abs(level[back + 1] - level[out]) <= room:
            stray[out + 1 : back + 1], paired = True, n + 1
        else:
            lone.append(n)
    for n in lone:
        ends = np.s_[firsts[n] : at[n] + 1], np.s_[at[n] + 1 : stops[n]]
        block, rest = sorted(ends, key=lambda end: end.stop - end.start)
        if block.stop - block.start > 1 and np.ptp(level[block]) < min(pace[n] / 2, 0.05):
            out_of_order = steps[at[n]] * (level[rest][-1] - level[rest][0]) < 0
            stray[block] |= out_of_order or abs(steps[at[n]]) > _FAR_METRES
    return stray


def _strays(at: np.ndarray, wide: np.ndarray, level: np.ndarray, water: np.ndarray) -> np.ndarray:
    """Which of `at` are stray. `wide` holds the eight scans on each side of each."""
    near, before, after = wide[:, 5:-5], wide[:, 7], wide[:, 9]
    step = np.nanmedian(np.where(np.diff(wide) > 0, abs(np.diff(level[wide])), np.nan), axis=1)
    away = abs(level[at] - np.median(level[near], axis=1)) > _STRAY_METRES + 5 * step
    alone = abs(level[at] - (level[before] + level[after]) / 2) > _STRAY_METRES / 2 + 3 * step
    alone &= abs(level[after] - level[before]) <= 3 * step + 0.5
    # Among sparse samples, it may be a row out of its order, unless it has its neighbours' water.
    between = (water[at] - water[before]) * (water[at] - water[after]) <= _SAME_WATER**2
    stray = (away | alone) & ((step <= _DENSE_METRES) | (away & between))
    # A first or last scan has no way back. It is stray if out of order, or if its water is that
    # of the scan beside it.
    first, last = before == at, after == at
    beside, beyond = np.where(first, (after, wide[:, -1]), (before, wide[:, 0]))
    leap = level[at] - level[beside]
    out_of_order = leap * (level[beside] - level[beyond]) < 0
    same_water = (abs(water[at] - water[beside]) < _SAME_WATER) & (leap > _FAR_METRES)
    far = (abs(leap) > _STRAY_AT_END + 10 * step) & (step <= _DENSE_METRES)
    end = first | last
    stray &= ~end
    return stray | (end & far & (out_of_order | same_water) & ~np.isin(beside, at[stray]))


def drop_stuck(casts: Measurements) -> None:
    """One reading over and over, with a jump to it and back. A logger's zero needs only one."""
    for quantity, weight in SPEED_PER_UNIT.items():
        if (kind := casts.kind_of(quantity)) not in casts.columns:
            continue
        samples = np.flatnonzero(np.isfinite(casts[kind]))
        values, cast = casts[kind][samples], casts.cast[samples]
        steps = np.where(cast[1:] == cast[:-1], np.diff(values), np.nan)
        jumps = abs(steps) * weight > _STUCK_JUMP
        if not jumps.any():
            continue
        jumps &= abs(np.diff(casts.level[samples])) <= _DENSE_METRES
        way = np.concatenate([[0], np.where(jumps, np.sign(steps), 0), [0]])
        edges = np.concatenate([[0], np.flatnonzero(steps != 0) + 1, [len(values)]])
        into, out, length = way[edges[:-1]], way[edges[1:]], np.diff(edges)
        # Water has layers too, but it doesn't leave one for the same water as before.
        stuck = (into * out < 0) & (2 * length < np.bincount(cast)[cast[edges[:-1]]])
        stuck |= (values[edges[:-1]] == 0) & (abs(into) + abs(out) > 0)
        marks = _marked(casts, samples[np.repeat(stuck & (length >= _STUCK_SCANS), length)])
        also = ("salinity",) if quantity == "temperature" else ()
        casts.drop(marks, Fault.STUCK, quantity, *also)


def drop_spikes(casts: Measurements) -> None:
    """Readings far from the median of five. A steady gradient or a step is no spike."""
    for quantity, weight in SPEED_PER_UNIT.items():
        if (kind := casts.kind_of(quantity)) in casts.columns:
            spikes = _marked(casts, _spikes(casts, casts[kind] * weight, quantity))
            # Salinity is worked out from temperature, and so may a file's sound speed be.
            also = ("salinity",) if quantity == "temperature" else ()
            casts.drop(spikes, Fault.SPIKE, quantity, *also)
    if "sound_speed" in casts.columns:
        _drop_splash(casts)


def _spikes(casts: Measurements, values: np.ndarray, quantity: str) -> np.ndarray:
    samples = np.flatnonzero(np.isfinite(values))
    values, run = values[samples], _runs(casts, samples)
    least = _EDITED_SPIKE if casts.sampling is Sampling.EDITED else _SPIKE
    jumps = np.flatnonzero((abs(np.diff(values)) > least) & (run[1:] == run[:-1]))
    at = np.union1d(jumps, jumps + 1)
    at = at[run.searchsorted(run[at], "right") - run.searchsorted(run[at]) >= 5]
    if not at.size:
        return at
    near, level = _around(at, run, 2), casts.level[samples]
    window = values[near]
    steps = np.where(np.diff(near) > 0, abs(np.diff(window)), np.inf)
    gaps = np.where(np.diff(near) > 0, abs(np.diff(level[near])), np.inf)[:, 1:3].min(axis=1)
    # Rows in no order are no neighbours.
    moves = np.diff(level[near])
    disorder = (moves.min(axis=1) < 0) & (moves.max(axis=1) > 0)
    floor = least + disorder * _STEEP * np.ptp(level[near], axis=1)
    limit = floor + 4 * np.sort(steps)[:, 1] + _GENTLE * gaps
    spike = abs(window[:, 2] - np.median(window, axis=1)) > limit
    # At an end, the step to the last sample is set against the step before it.
    first, last = near[:, 1] == at, near[:, 3] == at
    own, before = np.where(first, steps[:, [2, 3]].T, steps[:, [1, 0]].T)
    room = _STEEP * gaps
    if quantity != "temperature":
        lighter = window[:, 2] < np.where(first, window[:, 3], window[:, 1])
        room += (lighter & (level[at] < 5)) * _HALOCLINE * np.maximum(gaps - 0.75, 0)
    return samples[at[spike | ((first | last) & (own > floor + 6 * before + room))]]


def _drop_splash(casts: Measurements) -> None:
    """With no salinity to show a river, a speed far from that a metre down was read in air."""
    level, speed = casts.level, casts["sound_speed"]
    top = (
        (level < SPLASH_DEPTH / 2) & np.isfinite(speed) & np.isnan(casts[casts.kind_of("salinity")])
    )
    if not top.any():
        return
    under = np.where((level >= SPLASH_DEPTH / 2) & (level <= 1.5 * SPLASH_DEPTH), speed, np.nan)
    highest, lowest = casts.largest(under)[casts.cast], casts.smallest(under)[casts.cast]
    room = _SPLASH + 2 * (highest - lowest)
    casts.drop(top & ((speed < lowest - room) | (speed > highest + room)), Fault.AIR)


def drop_garbled(casts: Measurements) -> None:
    """Where a failing sensor swings in and out of range, its possible values are no better."""
    for quantity, weight in SPEED_PER_UNIT.items():
        values = casts[casts.kind_of(quantity)]
        beyond = ~within(values, RANGES[quantity]) & ~np.isnan(values)
        if np.count_nonzero(beyond) < 2:
            continue
        garbled = np.zeros(len(values), bool)
        for samples in casts.samples_of(casts.count(beyond) >= 2, ~np.isnan(values)):
            # A fill value repeats itself, and says nothing against its neighbours.
            _, which, count = np.unique(values[samples], return_inverse=True, return_counts=True)
            samples = samples[~beyond[samples] | (count[which] == 1)]
            garbled[samples] = _garbled(values[samples] * weight, beyond[samples])
        also = ("salinity", "sound_speed") if quantity != "sound_speed" else ()
        casts.drop(garbled, Fault.GARBLED, quantity, *also)


def _garbled(values: np.ndarray, beyond: np.ndarray) -> np.ndarray:
    if len(values) <= 2 * _GARBLED_REACH:
        return np.zeros(len(values), bool)
    steps, wild = np.diff(values), beyond.copy()
    wild[1:-1] |= (steps[1:] * steps[:-1] < 0) & (
        np.minimum(abs(steps[1:]), abs(steps[:-1])) > _ZIGZAG
    )
    both_sides, one_side = np.ones(2 * _GARBLED_REACH + 1), np.ones(_GARBLED_REACH + 2)
    before = np.convolve(wild, one_side)[1 : len(wild) + 1] > 0
    after = np.convolve(wild[::-1], one_side)[1 : len(wild) + 1][::-1] > 0
    crowded = np.convolve(wild, both_sides, "same") >= _GARBLED_SCANS
    return before & after & crowded & (np.convolve(beyond, both_sides, "same") >= 2)


def _runs(casts: Measurements, samples: np.ndarray) -> np.ndarray:
    """A rising number for each of these samples, which changes with the cast and at a pause."""
    if "sample_time" not in casts.columns or not samples.size:
        return casts.cast[samples]
    waits = np.diff(casts.columns["sample_time"][samples]) > np.timedelta64(_NEIGHBOUR_SECONDS, "s")
    return casts.cast[samples] + np.append(0, np.cumsum(waits))


def _around(at: np.ndarray, run: np.ndarray, reach: int) -> np.ndarray:
    """The indices on both sides of each of `at`. Past the end of its run, the last one repeats."""
    first, last = run.searchsorted(run[at]), run.searchsorted(run[at], "right") - 1
    return np.clip(at[:, None] + np.arange(-reach, reach + 1), first[:, None], last[:, None])


def _marked(casts: Measurements, samples: np.ndarray) -> np.ndarray:
    marks = np.zeros(len(casts.cast), bool)
    marks[samples] = True
    return marks
