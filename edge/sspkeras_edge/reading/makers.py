"""What a row in the table of formats can't say about some makers' files."""

import re

import gsw
import numpy as np

from sspkeras_edge.profile import LOWEST_SEABED

_AML_SENSORS = {
    "SV": ["sv"],
    "P": ["pressure"],
    "T": ["temperature"],
    "TEMP": ["temperature"],
    "C": ["conductivity"],
    "CT": ["conductivity", "temperature"],
}
_RBR_NAMES = {"Pres": "absolute pressure", "Pressure": "absolute pressure", "SoSUN": "sv"}
_MOST_SIEMENS, _MOST_MEGAPASCALS, _MEGAPASCAL_STEP = 7.5, 12.0, 0.06


def without_assumed_speed(columns: dict[str, np.ndarray], header: str) -> None:
    """An XBT's sound speed rests on one salinity that the operator typed. An XCTD's is derived."""
    if "temperature" in columns:
        columns.pop("sound_speed", None)


def aml_columns(header: str) -> list[str]:
    """Where SeaCast writes no headings, the sensors' values come in the order of their slots."""
    sensors = re.findall(r"^SensorName=\S+ (\w+)\.X", header, re.M)
    names = [name for sensor in sensors for name in _AML_SENSORS.get(sensor.upper(), [sensor])]
    if "conductivity" in names and "temperature" not in names:
        names.insert(names.index("conductivity") + 1, "temperature")
    return ["date", "time", *names]


def rbr_columns(header: str) -> list[str]:
    """RBR's loggers measure absolute pressure."""
    names = header.rstrip().rpartition("Date & Time")[2].split()
    return ["date", "time", *(_RBR_NAMES.get(name, name) for name in names)]


def kongsberg_columns(columns: dict[str, np.ndarray], text: str) -> None:
    """The datagram's number says whether it holds depth or pressure, salinity or conductivity.

    Its specification has MPa and S/m. An MVP writes dbar and mS/cm, and may put conductivity where
    salinity belongs, which the sound speed then shows.
    """
    found = re.search(r"\$(..)S(\d\d),", text)
    talker, kind = found.groups() if found else ("", "")
    level = columns["depth"] = np.where(columns["depth"] < LOWEST_SEABED, columns["depth"], np.nan)
    if kind[:1] in "45" or kind in ("04", "05"):
        fine = (
            not (level > _MOST_MEGAPASCALS).any()
            and not (abs(np.diff(level)) > _MEGAPASCAL_STEP).any()
        )
        if talker != "MV" or fine:
            air = re.search(r",[EW],(0\.\d+),", text)
            level = 100 * (level - (float(air[1]) if air else 0))
        columns["pressure"] = level
        del columns["depth"]
    if "salinity" not in columns or "temperature" not in columns:
        return
    fourth = columns["salinity"]
    conductivity = fourth if (fourth > _MOST_SIEMENS).any() else 10 * fourth
    is_conductivity = kind[:1] in "35" or kind in ("03", "05")
    if "sound_speed" in columns:
        with np.errstate(all="ignore"):
            options = [fourth, gsw.SP_from_C(conductivity, columns["temperature"], level)]
            speeds = gsw.sound_speed_t_exact(np.array(options), columns["temperature"], level)
        misses = abs(speeds - columns["sound_speed"])
        is_conductivity = (misses[1] < misses[0]).sum() > (misses[0] < misses[1]).sum()
    if is_conductivity:
        columns["conductivity"] = conductivity
        del columns["salinity"]
