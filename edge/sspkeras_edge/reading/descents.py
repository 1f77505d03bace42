"""The part of a lowered instrument's record that is the profile: no soak, loops or upcast."""

from itertools import pairwise

import numpy as np

from sspkeras_edge.geo import distance_km
from sspkeras_edge.reading.measurements import Fault, Measurements, Sampling

_SOAK_METRES, _DEEP_SOAK_METRES, _SURFACE_METRES = 10.0, 30.0, 3.0
_DEEPEST_WAIT_METRES = 50.0
_DECK_TEMPERATURE = 1.5  # Celsius lost or gained in a wait, by a sensor that was still settling
_SOAK_SCANS, _FEWEST_SCANS = 20, 10
# How far salinity changes at one depth when a pump starts. A vehicle may meet a front instead.
_PUMP_ON_WIRE, _PUMP_ANYWHERE, _SAME_TEMPERATURE, _SAME_PLACE_KM = 0.5, 2.0, 0.2, 0.2


def drop_soak_and_upcast(casts: Measurements) -> None:
    level, salinity = casts.level, casts[casts.kind_of("salinity")]
    measured = np.isfinite(level + np.fmin(casts["temperature"], casts["sound_speed"]))
    soak, unpumped, loops, upcast = np.zeros((4, len(level)), bool)
    if casts.sampling is Sampling.LOWERED:
        for samples in casts.samples_of(casts.count(measured) > 2, measured):
            for dive in _dives(level[samples], samples):
                dive, after = _split_at_bottom(level[dive], dive)
                steady = _steadily_deeper(level[dive])
                pumped = bool(np.isfinite(salinity[dive]).any())
                start = _after_wait(level[dive], steady, pumped=pumped)
                upcast[after], soak[dive[:start]], loops[dive[~steady]] = True, True, True
                waited, rise, warming = _wait(casts, dive[start:])
                unpumped[waited] = abs(rise) > _PUMP_ON_WIRE
                soak[waited] = abs(warming) > _DECK_TEMPERATURE
    else:
        top = measured & np.isfinite(salinity) & (level < _DEEPEST_WAIT_METRES)
        shallow = np.where(top, salinity, np.nan)
        changes = casts.largest(shallow) - casts.smallest(shallow) > _PUMP_ANYWHERE
        for samples in casts.samples_of(changes, measured):
            samples = samples[: level[samples].argmax() + 1]
            waited, rise, warming = _wait(casts, samples)
            if rise > _PUMP_ANYWHERE and abs(warming) < _SAME_TEMPERATURE:
                unpumped[waited] = _stayed(casts, waited)
    casts.drop(soak, Fault.SOAK)
    casts.drop(unpumped, Fault.SOAK, "salinity", "sound_speed")
    casts.drop(loops, Fault.HEAVE)
    casts.drop(upcast, Fault.UPCAST)


def _dives(level: np.ndarray, samples: np.ndarray) -> list[np.ndarray]:
    """The record, cut wherever it came back up between two descents. A mooring has none."""
    deepest = level.max()
    if deepest - level.min() < max(0.2 * deepest, 0.5):
        return []
    deep = np.flatnonzero(level > max(deepest / 2, min(_DEEP_SOAK_METRES, 0.9 * deepest)))
    cuts = [0]
    for gap in np.flatnonzero(np.diff(deep) > 1):
        top = deep[gap] + level[deep[gap] : deep[gap + 1]].argmin()
        if level[top] < min(deepest / 4, deepest - _SURFACE_METRES):
            cuts.append(top)
    return [samples[first:stop] for first, stop in pairwise([*cuts, len(level)])]


def _split_at_bottom(level: np.ndarray, dive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The descent and the rest; the ascent, from the top down, if that is all there is."""
    deepest = int(level.argmax())
    if np.ptp(level[: deepest + 1]) >= np.ptp(level) / 2:
        return dive[: deepest + 1], dive[deepest + 1 :]
    return dive[deepest:][::-1], dive[:deepest]


def _steadily_deeper(level: np.ndarray) -> np.ndarray:
    """The scans that are shallower than all later ones."""
    return np.diff(np.minimum.accumulate(level[::-1])[::-1], append=np.inf) > 0


def _after_wait(level: np.ndarray, steady: np.ndarray, *, pumped: bool) -> int:
    """What comes before a wait near the surface was logged as the sensors went in."""
    scans = np.flatnonzero(steady)
    gaps, resumed = np.diff(scans), level[scans[1:]]
    if not gaps.size:
        return 0
    dipped = np.maximum.reduceat(level, scans)[:-1] > 2 * resumed + _SURFACE_METRES
    waited = (gaps > _SOAK_SCANS) & (pumped | (resumed < _SURFACE_METRES))
    waits = gaps * ((waited | dipped) & (resumed < min(_SOAK_METRES, level[-1] / 2)))
    return int(scans[waits.argmax() + 1]) if waits.any() else 0


def _wait(casts: Measurements, dive: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The scans up to the end of a wait at one depth, and the change in salinity and temperature.

    With no wait, there are no scans and no change.
    """
    level, none = casts.level[dive], (dive[:0], 0.0, 0.0)
    top = np.flatnonzero(level < min(_DEEPEST_WAIT_METRES, level[-1] - 2))
    if len(top) < _FEWEST_SCANS:
        return none
    rising = np.sort(level[top])
    crowd = rising.searchsorted(rising + 1) - np.arange(len(rising))
    if crowd.max() < max(_FEWEST_SCANS, 4 * (len(level) - crowd.max()) / np.ptp(level)):
        return none
    lowest = rising[crowd.argmax()]
    wait = top[(level[top] >= lowest) & (level[top] < lowest + 1)]
    # The same metre may hold a halocline, so the ends are compared at the wait's own depth.
    wait = dive[wait[abs(level[wait] - np.median(level[wait])) <= 0.3]]
    if len(wait) < 6:
        return none
    water = casts[casts.kind_of("salinity")], casts[casts.kind_of("temperature")]
    rise, warming = (np.median(values[wait[-3:]]) - np.median(values[wait[:3]]) for values in water)
    return dive[: np.flatnonzero(dive == wait[-1])[0]], float(rise), float(warming)


def _stayed(casts: Measurements, samples: np.ndarray) -> bool:
    north, east = (casts.columns.get(f"sample_{name}") for name in ("latitude", "longitude"))
    if north is None or east is None:
        return True
    first, last = samples[[0, -1]]
    return not distance_km(north[first], east[first], north[last], east[last]) > _SAME_PLACE_KM
