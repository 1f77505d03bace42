"""Which of a file's columns says how deep the samples are."""

import numpy as np

from sspkeras_edge.reading.measurements import Fault, Measurements
from sspkeras_edge.reading.quality import DRY
from sspkeras_edge.reading.quantities import ATMOSPHERE, FOOT

_AIR_DBAR = (9.3, 10.8)  # the weather's range, and a sensor's drift
_METRES_PER_DBAR = 0.99
_SAME_METRES, _SAME_SHARE = 0.2, 0.012
_LIKE_METRES, _LIKE_SHARE = 1.0, 0.025
_STEADY_DBAR, _STEADY_SCANS = 0.1, 3


def with_true_vertical(casts: Measurements) -> Measurements:
    """One file's casts with sea pressure, or depth, or both where they agree. Changes `casts`."""
    columns = casts.columns
    from_absolute(casts)
    for name, other in (("pressure", "depth"), ("depth", "pressure")):
        if name in columns and other in columns and not (columns[name] > 0).any():
            del columns[name]
    if "pressure" in columns and "depth" in columns:
        _cross_check(casts)
    if "pressure" in columns and (air := _air_pressure(casts)):
        columns["pressure"] = columns["pressure"] - air
        columns.pop("depth", None)
        casts.drop(columns["pressure"] < _STEADY_DBAR, Fault.AIR)
        casts.remark(f"the pressure is absolute, so {air:.2f} dbar of air was taken off")
    return casts


def from_absolute(casts: Measurements) -> None:
    """Take the air off a pressure that is known to include it: as measured, if it was."""
    if "absolute_pressure" in casts.columns:
        casts.columns["pressure"] = casts.columns.pop("absolute_pressure")
        air = _air_pressure(casts) or ATMOSPHERE
        casts.columns["pressure"] = casts.columns["pressure"] - air


def _air_pressure(casts: Measurements) -> float:
    """What the sensor read on deck, if that was about an atmosphere. Otherwise 0."""
    pressure = casts["pressure"]
    lowest = np.fmin.reduce(pressure, initial=np.inf)
    if not _AIR_DBAR[0] < lowest < _AIR_DBAR[1] or not (pressure > lowest + 1).any():
        return 0.0
    top = pressure < lowest + 3 * _STEADY_DBAR
    for name in ("salinity", "conductivity", "sound_speed"):
        values = casts[name]
        if (values[~top] > DRY).any() and np.isfinite(values[top]).any():
            dry = top & (values < 0.05 * np.nanmedian(values[~top]))
            return float(np.median(pressure[dry])) if dry.any() else 0.0
    # With nothing to say whether it was wet, a sensor that lay still at this pressure was in air.
    steady = pressure[top]
    lay_still = top[:_STEADY_SCANS].all() or top[-_STEADY_SCANS:].all()
    return float(np.median(steady)) if lay_still and steady.std() < _STEADY_DBAR / 2 else 0.0


def _cross_check(casts: Measurements) -> None:
    columns = casts.columns
    both = (abs(columns["depth"]) < 12_000) & (columns["pressure"] > -5)
    if not both.any():
        columns["depth"] = np.fmax(columns["depth"], columns.pop("pressure") * _METRES_PER_DBAR)
        return
    step = max(1, np.count_nonzero(both) // 200)
    depth, pressure = columns["depth"][both][::step], columns["pressure"][both][::step]
    expected = pressure * (_METRES_PER_DBAR - 2.2e-6 * pressure)
    # Each way in which the two may differ, and the column that is then wrong.
    readings = (
        (expected, "depth"),
        (expected - ATMOSPHERE, "pressure"),
        (expected + ATMOSPHERE, "depth"),
        (pressure * 1.0197, "depth"),  # worked out for fresh water
        (expected / FOOT, "depth"),
    )
    misses = np.median(abs(np.array([reading for reading, _ in readings]) - depth), axis=1)
    best, typical = int(misses.argmin()), float(np.median(abs(depth)))
    if best == 0 and misses[0] <= _SAME_METRES + _SAME_SHARE * typical:
        for name, other, factor in (("depth", "pressure", 1), ("pressure", "depth", -1)):
            converted = columns[other] * _METRES_PER_DBAR**factor
            columns[name] = np.where(columns[name] > -5, columns[name], converted)
        return
    if misses[best] <= _LIKE_METRES + _LIKE_SHARE * typical:
        wrong = readings[best][1]
    else:  # one is in a wrong unit, or is the seabed's depth or the weather's pressure
        moves = _travel(casts, "pressure") > 1.5 * _travel(casts, "depth")
        wrong = "depth" if moves else "pressure"
    del columns[wrong]
    casts.remark(f"the depth and the pressure disagree, and the {wrong} was not used")


def _travel(casts: Measurements, name: str) -> float:
    """How much of its largest value a column spans within a cast."""
    values = np.where(casts[name] > 0, casts[name], np.nan)
    return float(np.nansum(1 - casts.smallest(values) / casts.largest(values)))
