"""From what an instrument reports to depth, sound speed, temperature and salinity, by TEOS-10."""

from dataclasses import replace

import gsw
import numpy as np

from sspkeras_edge import seawater
from sspkeras_edge.reading.measurements import Measurements
from sspkeras_edge.reading.quality import only_possible, within_ranges


def checked(measurements: Measurements) -> Measurements:
    """`with_sound_speed` from possible values only. A cast left with none is refused."""
    result = with_sound_speed(within_ranges(_with_salinity(measurements)))
    speed = only_possible(result["sound_speed"], "sound_speed")
    speed[np.isnan(result["depth"])] = np.nan
    partial = np.isnan(speed) & np.isfinite(result["temperature"])
    few = result.count(partial) < result.count(np.isfinite(speed))
    if (stray := partial & few[result.cast]).any():
        result.columns["temperature"] = np.where(stray, np.nan, result["temperature"])
    result.columns["sound_speed"] = speed
    result.refuse(result.count(result.measured()) == 0, "no possible sound speed")
    return result


def _with_salinity(measurements: Measurements) -> Measurements:
    columns = dict(measurements.columns)
    if "conductivity" in columns and "salinity" not in columns:
        pressure = columns.get("pressure", measurements["depth"])
        conductivity = np.maximum(columns.pop("conductivity"), 0)
        columns["salinity"] = gsw.SP_from_C(conductivity, measurements["temperature"], pressure)
    return replace(measurements, columns=columns)


def with_sound_speed(measurements: Measurements) -> Measurements:
    """Placed casts, with the columns of a `Cast`. A measured speed outranks a computed one."""
    columns = dict(measurements.columns)
    latitude, longitude = measurements["sample_latitude"], measurements["sample_longitude"]
    if "depth" not in columns:
        columns["depth"] = seawater.depth_at(pressure=measurements["pressure"], latitude=latitude)
    temperature_kind, salinity_kind = map(measurements.kind_of, ("temperature", "salinity"))
    if temperature_kind in columns:
        columns["temperature"] = columns.pop(temperature_kind)
    if "temperature" not in columns or salinity_kind not in columns:
        return replace(measurements, columns=columns)

    pressure = columns.get("pressure")
    if pressure is None:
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
