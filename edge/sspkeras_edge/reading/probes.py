"""The faults of a falling probe, whose record goes on after it lands or its wire breaks.

Its depth is worked out from the time. So any cast that only falls, and has neither pressure nor
salinity, may be one.
"""

import gsw
import numpy as np

from sspkeras_edge.geo import Box
from sspkeras_edge.reading.measurements import Fault, Measurements, Sampling

_FEWEST_SAMPLES = 40
_SETTLED_METRES, _UNSETTLED = 3.0, 0.3  # a probe starts at the deck's temperature
# A jump in Celsius, between samples this close in metres, below the sharpest thermoclines
_BREAK, _SHORT_BREAK, _BREAK_STEP, _BREAK_METRES = 5.0, 1.5, 6.0, 60.0
_FROZEN = -1.9
_FLAT, _FLAT_METRES, _FLAT_SAMPLES = 0.15, 200.0, 30
_KNEE, _KNEE_METRES = 0.7, 50.0
# A shorter tail must be flatter, and deeper than a shelf's mixed bottom water.
_DEAD_FLAT, _SHORT_METRES, _SHORT_SAMPLES, _SHELF_METRES = 0.04, 40.0, 8, 200.0
_SHORT_KNEE, _SHORT_KNEE_METRES = 0.5, 20.0
_COLDEST_BED = 5.0  # colder water is often of one temperature all the way down
# The Mediterranean and Black seas, the Red Sea and the Sulu Sea are, and are warm.
_ISOTHERMAL = (Box(30, 42, -5.5, 3), Box(30, 47, 2, 42), Box(12, 30, 32, 44), Box(5, 13, 117, 124))


def drop_probe_faults(casts: Measurements) -> None:
    expendable = casts.sampling is Sampling.EXPENDABLE
    if casts.sampling in (Sampling.LOWERED, Sampling.EDITED) or "pressure" in casts.columns:
        return
    depth = casts.level
    measured = np.isfinite(depth + np.fmin(casts["temperature"], casts["sound_speed"]))
    possible = casts.count(measured) >= _FEWEST_SAMPLES
    if not expendable:
        possible &= casts.count(np.isfinite(casts[casts.kind_of("salinity")])) == 0
    if not possible.any():
        return
    seas = np.any([sea.contains(casts.latitude, casts.longitude) for sea in _ISOTHERMAL], axis=0)
    settling, broken, landed = np.zeros((3, len(depth)), bool)
    for samples in casts.samples_of(possible, measured):
        if (np.diff(depth[samples]) < 0).any() or depth[samples[0]] > _BREAK_METRES:
            continue
        level, warmth = depth[samples], _warmth(casts, samples)
        if expendable and (settled := level.searchsorted(_SETTLED_METRES)) < len(level):
            settling[samples[:settled]] = abs(warmth[:settled] - warmth[settled]) > _UNSETTLED
        end = _wire_break(level, warmth)
        broken[samples[end:]] = True
        if not seas[casts.cast[samples[0]]]:
            record = level[:end], warmth[:end]
            landed[samples[min(_landing(*record), _late_landing(*record)) : end]] = True
    casts.drop(settling, Fault.SETTLING)
    casts.drop(broken, Fault.WIRE_BREAK)
    casts.drop(landed, Fault.LANDED)


def _warmth(casts: Measurements, samples: np.ndarray) -> np.ndarray:
    """Temperature, or else the one that gives the sound speed at a salinity of 35."""
    warmth = casts["temperature"][samples]
    if np.isfinite(warmth).all():
        return warmth
    speed, pressure = casts["sound_speed"][samples], casts.level[samples] * 1.01
    solved = np.full(len(samples), 12.0)
    for _ in range(3):
        miss = speed - gsw.sound_speed_t_exact(35.165, solved, pressure)
        solved = np.clip(solved + miss / (4.6 - 0.085 * solved), -5, 40)
    return np.where(np.isnan(speed), warmth, solved)


def _wire_break(depth: np.ndarray, warmth: np.ndarray) -> int:
    """The first sample of a tail that jumped and never came back; past the end if none did."""
    steps = np.diff(warmth)
    close = (np.diff(depth) <= _BREAK_STEP) & (depth[1:] > _BREAK_METRES)
    for last in np.flatnonzero(close & ((steps > _SHORT_BREAK) | (steps < -_BREAK))):
        tail = (warmth[last + 1 :] - warmth[last]) * np.sign(steps[last])
        if steps[last] > 0:
            off_scale = steps[last] > _BREAK or tail.max() > 3 * _BREAK
        else:  # a front's water may be far colder, but none is frozen
            off_scale = warmth[last + 1 :].min() < _FROZEN
        if tail.min() > 1 and (off_scale or len(tail) <= 10):
            return int(last) + 1
    return len(depth)


def _landing(depth: np.ndarray, warmth: np.ndarray) -> int:
    """The first sample of a long tail of one temperature, which begins at a sharp knee."""
    if len(depth) < _FEWEST_SAMPLES:
        return len(depth)
    smooth = np.median([warmth[:-2], warmth[1:-1], warmth[2:]], axis=0)
    bed = np.median(smooth[-_FLAT_SAMPLES:])
    # The last few samples may be the wire's, as it stretches.
    differs = np.flatnonzero(abs(smooth[:-5] - bed) > 2 * _FLAT)
    if not differs.size or bed < _COLDEST_BED:
        return len(depth)
    knee = differs[-1] + 2
    flat = smooth[knee + 3 : -5]
    long = len(flat) >= _FLAT_SAMPLES and depth[-1] - depth[knee] >= _FLAT_METRES
    if not long or np.ptp(np.percentile(flat, [5, 95])) > _FLAT:
        return len(depth)
    if abs(np.interp(depth[knee] - _KNEE_METRES, depth, warmth) - bed) < _KNEE:
        return len(depth)
    return int(knee + (abs(warmth[knee:] - np.median(flat[:10])) < _FLAT / 3).argmax()) + 1


def _late_landing(depth: np.ndarray, warmth: np.ndarray) -> int:
    """The first sample of a short tail, where steady cooling stops dead."""
    if len(depth) < _FEWEST_SAMPLES:
        return len(depth)
    smooth = np.median([warmth[:-2], warmth[1:-1], warmth[2:]], axis=0)
    bed = np.median(smooth[-_SHORT_SAMPLES:])
    differs = np.flatnonzero(abs(smooth - bed) > _DEAD_FLAT)
    if not differs.size or len(smooth) - differs[-1] <= _SHORT_SAMPLES:
        return len(depth)
    settled = depth[differs[-1] + 2]
    knee = int(np.flatnonzero(abs(smooth - bed) > 3 * _DEAD_FLAT).max(initial=0)) + 2
    if depth[knee] < max(_SHELF_METRES, settled - _SHORT_KNEE_METRES):
        return len(depth)
    if depth[-1] - settled < _SHORT_METRES:
        return len(depth)
    above = np.interp(depth[knee] - _SHORT_KNEE_METRES, depth, warmth)
    return knee if above - bed > _SHORT_KNEE else len(depth)
