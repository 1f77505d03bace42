"""Sea-Bird .cnv files: the downcast, without the soak."""

import io
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import gsw
import numpy as np

from sspkeras.sources.netcdf.periods import NO_TIME
from sspkeras.sources.profiles.samples import SALINITY_RANGE, Samples, no_refusals
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.reading import Misspelt, parse_degrees, parse_times

_IPTS68 = 1 / 1.00024
# Sea-Bird's names, the primary sensor's first, each with its factor to our unit.
_PRESSURE = dict.fromkeys(("prDM", "prdM", "prSM", "prM", "pr", "pr50M"), 1.0)
_PRESSURE |= dict.fromkeys(("prDE", "prdE", "prSE", "prE"), 0.689476)
_DEPTH = {"depSM": 1.0, "depS": 1.0, "depFM": 1.0, "depSF": 0.3048}
_TEMPERATURE = dict.fromkeys(("t090C", "tv290C", "t4990C", "tnc90C", "t090", "t090Cm"), 1.0)
_TEMPERATURE |= dict.fromkeys(("t068C", "tv268C", "t4968C", "tnc68C", "t068"), _IPTS68)
_TEMPERATURE |= {"t190C": 1.0, "t168C": _IPTS68}
_SALINITY = {"sal00": 1.0, "sal": 1.0}
_CONDUCTIVITY = {
    f"{sensor}{unit}": factor
    for sensor in ("c0", "cond0", "c1")
    for unit, factor in (("S/m", 10.0), ("mS/cm", 1.0), ("uS/cm", 0.001))
}
_SPEED = dict.fromkeys(("svCM", "svDM", "svWM", "svC"), 1.0)

# The upload time is the computer's local time, often hours after the cast, so it comes last.
_CLOCKS = (
    r"NMEA UTC \(Time\) *= *(.+)",
    r"\bcast +\d+ +(\d\d? \w{3} \d{4} [\d:]+)",
    r"System UTC *= *(.+)",
    r"start_time *= *([^\[\n]+)",
    r"System UpLoad Time *= *(.+)",
)
_ANGLE = r"\d{1,3}(?:[^\w\n.,/]{1,3}\d\d?){0,2}(?:[.,]\d+)?[^\w\n]{0,3}"
_SOAK_DBAR, _SOAK_SCANS = 10, 20


def read_cnv(path: Path, content: str) -> Samples:
    header, end, scans = content.partition("*END*")
    if not end:
        raise InputError(f"{path}: not a Sea-Bird .cnv file, or cut short (no *END* line)")
    columns = _columns(path, header, scans)
    kind = "pressure" if columns.keys() & _PRESSURE else "depth"
    values = {kind: _first(columns, _PRESSURE | _DEPTH)}
    if columns.keys() & _TEMPERATURE:
        values["temperature"] = _first(columns, _TEMPERATURE)
        if columns.keys() & _SALINITY:
            values["salinity"] = _first(columns, _SALINITY)
        elif columns.keys() & _CONDUCTIVITY:
            conductivity = _first(columns, _CONDUCTIVITY)
            values["salinity"] = gsw.SP_from_C(conductivity, values["temperature"], values[kind])
    if "salinity" not in values and columns.keys() & _SPEED:
        values["sound_speed"] = _first(columns, _SPEED)

    in_water = np.isfinite(values[kind]) & ~(
        values.get("salinity", 35) < np.float64(SALINITY_RANGE[0])
    )
    in_water &= np.isfinite(columns.get("scan_flag", 0))
    if not in_water.any():
        raise Unsuitable(path, "no good scans in sea water")
    kept = np.flatnonzero(in_water)[_downcast(values[kind][in_water])]
    position = [
        _coordinate(header, name, hemispheres, columns.get(name))
        for name, hemispheres in (("latitude", "NS"), ("longitude", "EW"))
    ]
    return Samples(
        str(path),
        np.array(position[:1]),
        np.array(position[1:]),
        np.array([_time(header)]),
        np.array([""]),
        no_refusals(1),
        np.zeros(len(kept), int),
        {name: column[kept] for name, column in values.items()},
    )


def _columns(path: Path, header: str, scans: str) -> dict[str, np.ndarray]:
    """Each column by name, NaN where it is flagged."""
    import ctd  # slow: it brings Matplotlib

    if re.search(r"file_type *= *binary", header):
        raise Unsuitable(path, "binary data", "convert it again with ASCII output")
    names = re.findall(r"^# name \d+ *= *([^:\n]+?) *:", header, re.M)
    vertical = next((name for name in _PRESSURE | _DEPTH if name in names), None)
    if vertical is None:
        raise Unsuitable(path, "no depth or pressure")
    # ctd takes UTC for local time, raises on blank NMEA fields and on repeated names, and makes
    # every flag true. So it is shown plain names only, and the rest of the header is read here.
    plain = [f"column{n}" for n in range(len(names))]
    plain[names.index(vertical)] = "prDM"
    plain_header = "".join(f"# name {n} = {name}: \n" for n, name in enumerate(plain))
    spaced = re.sub(r"(?<=\d)-", " -", scans)  # full-width numbers run together
    lines = [line for line in spaced.splitlines() if len(line.split()) == len(names)]
    if not lines:
        raise InputError(f"{path}: no scan has the {len(names)} values that the header names")
    cast = ctd.from_cnv(io.StringIO(plain_header + "*END*\n" + "\n".join(lines)))
    table = np.insert(
        cast.to_numpy(float), names.index(vertical), cast.index.to_numpy(float), axis=1
    )
    bad = re.search(r"bad_flag *= *([-+.\de]+)", header)
    table[np.isclose(table, float(bad[1]) if bad else -9.99e-29, atol=0)] = np.nan
    names = ["scan_flag" if name == "flag" else name for name in names]
    return dict(reversed(list(zip(names, table.T, strict=True))))


def _first(columns: Mapping[str, np.ndarray], choices: Mapping[str, float]) -> np.ndarray:
    return next(columns[name] * factor for name, factor in choices.items() if name in columns)


def _downcast(pressure: np.ndarray) -> np.ndarray:
    """The scans of the last descent to the deepest point; of the ascent if that is all there is."""
    scans = np.arange(len(pressure))
    deepest = int(pressure.argmax())
    descended = np.ptp(pressure[: deepest + 1]) >= np.ptp(pressure) / 2
    scans = scans[: deepest + 1] if descended else scans[deepest:][::-1]
    shallowest_later = np.minimum.accumulate(pressure[scans][::-1])[::-1]
    scans = scans[np.diff(shallowest_later, append=np.inf) > 0]
    # What comes before a long wait near the surface was logged as the sensors went in.
    waits = np.abs(np.diff(scans)) * (pressure[scans[1:]] < min(_SOAK_DBAR, pressure[deepest] / 2))
    return scans[waits.argmax() + 1 :] if waits.size and waits.max() > _SOAK_SCANS else scans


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
