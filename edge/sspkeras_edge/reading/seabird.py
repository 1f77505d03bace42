"""Sea-Bird .cnv files: the downcast, without the soak."""

import re
from contextlib import suppress
from pathlib import Path

import gsw
import numpy as np

from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.reading.measurements import NO_TIME, Measurements
from sspkeras_edge.reading.parsing import Misspelt, parse_degrees, parse_times
from sspkeras_edge.reading.quality import downcast, in_air
from sspkeras_edge.reading.quantities import SEABIRD_NAMES, to_standard

SEABIRD_HEADER = re.compile(r"\* Sea-Bird")
# The upload time is the computer's local time, often hours after the cast, so it comes last.
_CLOCKS = (
    r"NMEA UTC \(Time\) *= *(.+)",
    r"\bcast +\d+ +(\d\d? \w{3} \d{4} [\d:]+)",
    r"System UTC *= *(.+)",
    r"start_time *= *([^\[\n]+)",
    r"System UpLoad Time *= *(.+)",
)
_ANGLE = r"\d{1,3}(?:[^\w\n.,/]{1,3}\d\d?){0,2}(?:[.,]\d+)?[^\w\n]{0,3}"


def read_cnv(path: Path, content: str) -> Measurements:
    header, end, scans = content.partition("*END*")
    if not end:
        raise InputError(f"{path}: not a Sea-Bird .cnv file, or cut short (no *END* line)")
    logged = _logged(path, header, scans)
    vertical = "pressure" if "pressure" in logged else "depth"
    level = logged[vertical]
    if "temperature" not in logged:
        logged.pop("salinity", None)
    elif "salinity" not in logged and "conductivity" in logged:
        logged["salinity"] = gsw.SP_from_C(logged["conductivity"], logged["temperature"], level)
    good = np.isfinite(level + logged.get("flag", 0))
    if "salinity" in logged:
        good &= ~in_air(logged["salinity"])
    if not good.any():
        raise Unsuitable(path, "no good scans in sea water")
    kept = np.flatnonzero(good)[downcast(level[good])]

    names = vertical, "temperature", "salinity" if "salinity" in logged else "sound_speed"
    columns = {name: logged[name][kept] for name in names if name in logged}
    latitude = np.array([_coordinate(header, "latitude", "NS", logged.get("latitude"))])
    longitude = np.array([_coordinate(header, "longitude", "EW", logged.get("longitude"))])
    time, cast = np.array([_time(header)]), np.zeros(len(kept), int)
    return Measurements(str(path), "Sea-Bird", latitude, longitude, time, cast, columns)


def _logged(path: Path, header: str, scans: str) -> dict[str, np.ndarray]:
    """Each quantity's best column in our units, NaN where it is flagged."""
    if re.search(r"file_type *= *binary", header):
        raise Unsuitable(path, "binary data", "convert it again with ASCII output")
    names = re.findall(r"^# name \d+ *= *([^:\n]+?) *:", header, re.M)
    chosen: dict[str, tuple[int, str]] = {}
    for quantity, unit, known in SEABIRD_NAMES:
        for name in filter(names.__contains__, known.split()):
            chosen.setdefault(quantity, (names.index(name), unit))
    if not chosen.keys() & {"pressure", "depth"}:
        raise Unsuitable(path, "no depth or pressure")
    spaced = re.sub(r"-(?<=\d-)", " -", scans)  # full-width numbers run together
    lines = [line for line in spaced.splitlines() if len(line.split()) == len(names)]
    if not lines:
        raise InputError(f"{path}: no scan has the {len(names)} values that the header names")
    wanted = [column for column, _ in chosen.values()]
    table = np.genfromtxt(lines, usecols=wanted, comments=None, ndmin=2)  # type: ignore[call-overload]
    bad = re.search(r"bad_flag *= *([-+.\de]+)", header)
    table[np.isclose(table, float(bad[1]) if bad else -9.99e-29, atol=0)] = np.nan
    return {
        quantity: to_standard(column, quantity, unit, str(path))
        for (quantity, (_, unit)), column in zip(chosen.items(), table.T, strict=True)
    }


def _time(header: str) -> np.datetime64:
    for pattern in _CLOCKS:
        found = set(re.findall(pattern, header))
        with suppress(Misspelt):
            if len(found) == 1 and not np.isnat(time := parse_times(list(found))[0]):
                return time
    return NO_TIME


def _coordinate(header: str, name: str, hemispheres: str, logged: np.ndarray | None) -> float:
    """From the NMEA line, the scans, or the operator's notes. NaN if none is beyond doubt."""
    notes = "\n".join(re.findall(r"^\*\*.*", header, re.M))
    label = rf"\b{name[:3]}(?:g|{name[3:]})?\b[ .:=]*"
    candidates = re.findall(rf"NMEA {name} *= *(.+)", header, re.I)
    if logged is not None and np.isfinite(logged).any():
        candidates.append(str(logged[np.isfinite(logged)][0]))
    candidates += re.findall(rf"{label}({_ANGLE}[{hemispheres}])\b", notes, re.I)
    candidates += re.findall(
        rf"{label}([{hemispheres}] *{_ANGLE}|[-+]?\d+\.\d+ *$)", notes, re.I | re.M
    )
    unlabelled = re.findall(rf"(?<![\w.,/-])({_ANGLE}[{hemispheres}])\b", notes)
    candidates += [words for words in unlabelled if re.search(r"\d\D+\d", words)]
    for words in candidates:
        with suppress(Misspelt):
            if np.isfinite(degrees := parse_degrees(words, hemispheres)):
                return degrees
    return np.nan
