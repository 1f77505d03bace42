"""The one way in: every check, then depth, sound speed, temperature and salinity by TEOS-10."""

from collections.abc import Sequence
from dataclasses import replace

import gsw
import numpy as np

from sspkeras_edge import seawater
from sspkeras_edge.reading import descents, probes, quality, scans
from sspkeras_edge.reading.measurements import VERTICALS, WATER, Cast, Fault, Measurements, Sampling
from sspkeras_edge.reading.quality import RANGES, only_possible, within
from sspkeras_edge.reading.vertical import from_absolute

_MID_LATITUDE = 45.0  # for a cast with no position, which can only be looked at
_NO_CONDUCTIVITY = 0.005  # mS/cm
_ENOUGH = ("temperature", "sound_speed")  # either makes a sample


def checked(measurements: Measurements) -> Measurements:
    """The casts without their faulty samples, and with sound speed. One left empty is refused.

    Only signs of a faulty instrument drop a sample. Strange water that is coherent is believed.
    """
    casts = replace(measurements, columns=dict(measurements.columns))
    from_absolute(casts)
    _add_salinity(casts)
    for name in casts.columns.keys() & {*VERTICALS, *map(casts.kind_of, WATER)}:
        casts.columns[name] = casts[name].astype(float, copy=False)
    given = {q: casts.count(np.isfinite(casts[casts.kind_of(q)])) > 0 for q in _ENOUGH}
    quality.drop_air(casts)
    _drop_impossible_levels(casts)
    if casts.sampling is not Sampling.ANALYSED:
        scans.drop_garbled(casts)
    quality.drop_dead_cell(casts)
    quality.drop_impossible(casts)
    if casts.sampling is not Sampling.ANALYSED:
        scans.drop_stray_levels(casts)
        scans.drop_stuck(casts)
        probes.drop_probe_faults(casts)
        scans.drop_spikes(casts)
        descents.drop_soak_and_upcast(casts)
        quality.drop_unstable(casts)
    casts = _with_possible_speed(casts)
    if (empty := casts.count(casts.measured()) == 0).any():
        for fault in (Fault.FLAGGED, Fault.AIR):
            lost = casts.count(casts.dropped_as(fault))
            casts.refuse(empty & (2 * lost > casts.count(casts.cast >= 0)), f"all samples {fault}")
        for quantity, has in given.items():
            casts.refuse(empty & has, f"{quantity.replace('_', ' ')} out of range")
        casts.refuse(empty, "no sound speed or temperature")
    return casts


def checked_casts(casts: Sequence[Cast]) -> list[Cast]:
    """The usable casts. Those that came from files have been checked, and are left as they are."""
    made = [cast for cast in casts if not cast.format]
    read = [cast for cast in casts if cast.format]
    return read + checked(replace(Measurements.of(made), format="Cast")).casts() if made else read


def _add_salinity(casts: Measurements) -> None:
    if (conductivity := casts.columns.pop("conductivity", None)) is None:
        return
    if "temperature" in casts.columns and np.isnan(casts["salinity"]).all():
        pressure = casts.columns.get("pressure", casts["depth"])
        with np.errstate(all="ignore"):
            salinity = gsw.SP_from_C(conductivity, casts["temperature"], np.maximum(pressure, 0))
        casts.columns["salinity"] = np.where(conductivity < _NO_CONDUCTIVITY, 0, salinity)


def _drop_impossible_levels(casts: Measurements) -> None:
    possible = within(casts.level, RANGES["depth"])
    casts.refuse(casts.count(possible) == 0, "no depth or pressure")
    if not possible.all():
        casts.drop(~possible & ~np.isnan(casts.level), Fault.IMPOSSIBLE)
        for kind in casts.columns.keys() & set(map(casts.kind_of, WATER)):
            casts.columns[kind] = np.where(possible, casts[kind], np.nan)
        for name in casts.columns.keys() & {"depth", "pressure"}:
            near = possible | casts.dropped_as(Fault.AIR) & (casts[name] > -20)
            casts.columns[name] = np.where(near, casts[name], np.nan)


def _with_possible_speed(measurements: Measurements) -> Measurements:
    """A few samples of temperature alone, among whole ones, are left out.

    Those that a cell's fault leaves above or below all the whole ones are the best that there is.
    """
    casts = with_sound_speed(measurements)
    casts.columns["sound_speed"] = speed = only_possible(casts["sound_speed"], "sound_speed")
    partial = np.isnan(speed) & np.isfinite(casts["temperature"])
    if partial.any():
        few = casts.count(partial) < casts.count(np.isfinite(speed))
        stray = partial & few[casts.cast]
        faults = Fault.SOAK, Fault.DEAD_CELL, Fault.UNSTABLE
        failed = stray & np.any([casts.dropped_as(fault) for fault in faults], axis=0)
        if failed.any() and casts.sampling is not Sampling.ANALYSED:
            whole = np.where(np.isnan(speed), np.nan, casts["depth"])
            span = casts.smallest(whole)[casts.cast] - 1, casts.largest(whole)[casts.cast] + 1
            stray &= ~failed | ((casts["depth"] >= span[0]) & (casts["depth"] <= span[1]))
        casts.columns["temperature"] = np.where(stray, np.nan, casts["temperature"])
    return casts


def with_sound_speed(measurements: Measurements) -> Measurements:
    """Placed casts, with the columns of a `Cast`. A measured speed outranks a computed one."""
    columns = dict(measurements.columns)
    latitude = np.nan_to_num(measurements["sample_latitude"], nan=_MID_LATITUDE)
    longitude = np.nan_to_num(measurements["sample_longitude"])
    if "depth" not in columns:
        pressure = measurements["pressure"]  # gsw has no depth for a pressure in air
        depth = seawater.depth_at(pressure=np.maximum(pressure, 0), latitude=latitude)
        columns["depth"] = np.minimum(pressure, 0) + depth
    temperature_kind, salinity_kind = map(measurements.kind_of, ("temperature", "salinity"))
    if temperature_kind in columns:
        columns["temperature"] = columns.pop(temperature_kind)
    if "temperature" not in columns or salinity_kind not in columns:
        return replace(measurements, columns=columns)

    if "pressure" in columns:
        pressure = columns["pressure"]
    else:
        pressure = seawater.pressure_at(depth=np.maximum(columns["depth"], 0), latitude=latitude)
    where = {"pressure": pressure, "latitude": latitude, "longitude": longitude}
    with np.errstate(all="ignore"):
        salinity = columns.pop(salinity_kind)
        if salinity_kind == "absolute_salinity":
            salinity = gsw.SP_from_SA(salinity, pressure, longitude, latitude)
        water = {"temperature": columns["temperature"], "salinity": salinity}
        water["temperature"] = in_situ(temperature_kind, **water, **where)
        speed = seawater.sound_speed(**water, **where)
    if (measured := columns.get("sound_speed")) is not None:
        speed = np.where(np.isnan(measured), speed, measured)
    return replace(measurements, columns=columns | water | {"sound_speed": speed})


def in_situ(
    kind: str,
    *,
    temperature: np.ndarray,
    salinity: np.ndarray,
    pressure: np.ndarray,
    latitude: np.ndarray,
    longitude: np.ndarray,
) -> np.ndarray:
    """In-situ temperature from the potential or conservative kind."""
    if kind not in ("potential_temperature", "conservative_temperature"):
        return temperature
    absolute_salinity = gsw.SA_from_SP(salinity, pressure, longitude, latitude)
    if kind == "conservative_temperature":
        return gsw.t_from_CT(absolute_salinity, temperature, pressure)
    return gsw.pt_from_t(absolute_salinity, temperature, 0, pressure)
