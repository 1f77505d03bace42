"""Sea-Bird .cnv files, from SBE Data Processing or Fathom: casts and moorings."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.reading.instruments import Scans, at_station
from sspkeras_edge.reading.measurements import NO_TIME, Fault, Measurements, Sampling
from sspkeras_edge.reading.parsing import Misspelt, parse_degrees, parse_times
from sspkeras_edge.reading.quantities import FOOT, to_standard

_FRESH_DBAR = 1 / 1.019716  # for each metre of Sea-Bird's fresh-water depth
# Each name says its unit: the pattern, the quantity, the unit and a factor. The best come first.
_NAMES = tuple(
    (re.compile(pattern), quantity, unit, factor)
    for pattern, quantity, unit, factor in (
        (r"pr([DdS]?M?|50M)|p", "pressure", "dbar", 1),
        (r"pr([DdS]?|50)E", "pressure", "psi", 1),
        (r"depSM?", "depth", "m", 1),
        (r"depSF", "depth", "ft", 1),
        (r"depFM?", "pressure", "dbar", _FRESH_DBAR),
        (r"depFF", "pressure", "dbar", _FRESH_DBAR * FOOT),
        *(
            (rf"t({sensor}){scale}{letter}", "temperature", unit, 1)
            for sensor in ("0|v2|49|nc|4", "1")
            for scale, letter, unit in (
                ("90", "C?m?", "C"),
                ("68", "C?", "IPTS-68"),
                ("(90|68)", "F", "F"),
            )
        ),
        (r"sal(00)?", "salinity", "", 1),
        (r"sal11", "salinity", "", 1),
        *(
            (rf"c(ond|_)?{sensor}{unit}", "conductivity", unit, 1)
            for sensor in ("0?", "1")
            for unit in ("S/m", "mS/cm", "uS/cm")
        ),
        (r"sv[CDW]M?1?", "sound_speed", "m/s", 1),
        (r"sv[CDW]F1?", "sound_speed", "ft/s", 1),
        (r"timeJ(V2)?", "julian_days", "", 1),
        (r"time[KQ]", "seconds_since_2000", "", 1),
        (r"time[NY]", "seconds_since_1970", "", 1),
        *((f"time{unit}", "elapsed", "", n) for unit, n in (("S", 1), ("M", 60), ("H", 3600))),
        *((name, name, "", 1) for name in ("latitude", "longitude", "flag", "scan")),
    )
)
_DAY_AND_TIME = r"\d\d? \w{3} \d{4} [\d:]+"
_CASTS = re.compile(rf"\bcast +\d+ +({_DAY_AND_TIME}),? samples (\d{{1,9}}) to (\d{{1,9}})")
# The upload time is the computer's local time, often hours after the cast, so it comes last.
_CLOCKS = (
    r"NMEA UTC \(Time\) *= *(.+)",
    rf"\bcast +\d+ +({_DAY_AND_TIME})",
    r"System UTC *= *(.+)",
    r"start_time *= *([^\[\n]+)",
    r"\*\* *(?!.*(?i:local))(?i:date|time|date/time|utc)[^:=\n]{0,12}[:=] *(.*\d:\d\d.*)",
    r"System Up[Ll]oad Time *= *(.+)",
)
_ANGLE = r"\d{1,3}(?:[^\w\n.,/]{1,3}\d\d?){0,2}(?:[.,]\d+)?[^\w\n]{0,3}"
_EPOCHS = {"seconds_since_2000": "2000-01-01", "seconds_since_1970": "1970-01-01"}


def read_cnv(path: Path, content: str) -> Measurements:
    header, end, body = content.partition("*END*")
    if not end:
        raise InputError(f"{path}: not a Sea-Bird .cnv file, or cut short (no *END* line)")
    if re.search(r"file_type *= *binary", header):
        raise Unsuitable(path, "binary data", "convert it again with ASCII output")
    names = re.findall(r"# name \d+ *= *([^:\n]+?) *:", header)
    names = names or re.findall(r"""<Column [^>\n]*ID=['"]([^'"\n]+)""", header)
    if not names:
        raise Unsuitable(path, "no named columns", "convert raw data to a .cnv file first")
    spaced = re.sub(r"-(?<=\d-)", " -", body)  # full-width numbers run together
    scans = Scans(path, spaced, len(names), None)
    logged = _logged(path, header, names, scans)
    vertical = "pressure" if "pressure" in logged else "depth"
    if vertical not in logged:
        raise Unsuitable(path, "no depth or pressure")
    # Sea-Bird's sound speed is worked out from the others, by an older formula.
    salt: list[str] = [
        q for q in ("salinity", "conductivity") if q in logged and "temperature" in logged
    ]
    kept = vertical, "temperature", *(salt[:1] or ["sound_speed"])
    columns = {name: logged[name] for name in (*kept, "flag") if name in logged}
    latitude = _coordinate(header, "latitude", "NS", logged.get("latitude"))
    longitude = _coordinate(header, "longitude", "EW", logged.get("longitude"))
    count = len(logged[vertical])
    if parts := _listed_casts(header, logged.get("scan"), count):
        casts = Measurements.joined(
            [
                at_station(
                    path,
                    "Sea-Bird",
                    Sampling.LOWERED,
                    (latitude, longitude, time),
                    {name: column[rows] for name, column in columns.items()},
                    None,
                )
                for time, rows in parts
            ]
        )
    else:
        start = _time(header)
        times = _scan_times(header, logged, start, count)
        casts = at_station(
            path, "Sea-Bird", Sampling.LOWERED, (latitude, longitude, start), columns, times
        )
    if "flag" in casts.columns:
        casts.drop(np.isnan(casts.columns.pop("flag")), Fault.FLAGGED)
    return scans.noted(casts)


def _logged(path: Path, header: str, names: list[str], scans: Scans) -> dict[str, np.ndarray]:
    """Each quantity's best column that holds anything, in our units; NaN where it is flagged."""
    found = re.search(r"bad_flag *= *(-?\d+\.?\d*(e[-+]?\d+)?)", header)
    bad = float(found[1]) if found else -9.99e-29
    logged: dict[str, np.ndarray] = {}
    for column, quantity, unit, factor in _meanings(tuple(names)):
        if quantity in logged or (
            quantity in ("conductivity", "sound_speed")
            and {"salinity", "temperature"} <= logged.keys()
        ):
            continue
        values = scans.numbers(column)
        values[values == bad] = np.nan
        if quantity == "flag" or not np.isnan(values).all():
            logged[quantity] = to_standard(values * factor, quantity, unit, str(path))
    return logged


@lru_cache(maxsize=16)
def _meanings(names: tuple[str, ...]) -> list[tuple[int, str, str, float]]:
    return [
        (column, quantity, unit, factor)
        for pattern, quantity, unit, factor in _NAMES
        for column, name in enumerate(names)
        if pattern.fullmatch(name)
    ]


def _listed_casts(
    header: str, scan: np.ndarray | None, count: int
) -> list[tuple[np.datetime64, np.ndarray]]:
    """The time and the rows of each cast, where the header lists several that the rows match."""
    listed = _CASTS.findall(header)
    if len(listed) < 2:
        return []
    firsts, lasts = (np.array([int(cast[n]) for cast in listed]) for n in (1, 2))
    if scan is None and count != lasts[-1] - firsts[0] + 1:
        return []
    scan = np.arange(count) + firsts[0] if scan is None else scan
    scan = scan + (firsts[0] - 1) * (scan[0] < firsts[0])
    with suppress(Misspelt):
        times = parse_times([cast[0] for cast in listed])
        rows = [(scan >= first) & (scan <= last) for first, last in zip(firsts, lasts, strict=True)]
        parts = [(time, part) for time, part in zip(times, rows, strict=True) if part.any()]
        # Scans count from 1 in the file of any one cast too, so they must reach past the first.
        return parts if len(parts) > 1 and scan[-1] > firsts[-1] else []
    return []


def _scan_times(
    header: str, logged: dict[str, np.ndarray], start: np.datetime64, count: int
) -> np.ndarray | None:
    interval = re.search(r"# interval = seconds: *(\d+\.?\d*)", header)
    origin: np.datetime64
    if name := next((name for name in _EPOCHS if name in logged), ""):
        origin, seconds = np.datetime64(_EPOCHS[name], "s"), logged[name]
    elif "julian_days" in logged:
        origin, seconds = start.astype("M8[Y]").astype("M8[s]"), (logged["julian_days"] - 1) * 86400
        # Some count from 1 again at New Year, and the header's time may be from the upload.
        seconds = seconds + np.append(0, np.cumsum(np.diff(seconds) < -300 * 86400)) * _year(origin)
        if seconds[0] > (start - origin).astype(float) + 30 * 86400:
            origin = (start.astype("M8[Y]") - 1).astype("M8[s]")
    elif "elapsed" in logged or interval:
        origin = start
        seconds = logged.get("elapsed", np.arange(count) * float(interval[1] if interval else 0))
    else:
        return None
    known = abs(seconds) < 1e10
    times = origin + np.rint(np.where(known, seconds, 0)).astype("m8[s]")
    return np.where(known, times, NO_TIME)


def _year(new_year: np.datetime64) -> float:
    """Its length in seconds."""
    return float(((new_year.astype("M8[Y]") + 1).astype("M8[s]") - new_year).astype(float))


def _time(header: str) -> np.datetime64:
    for pattern in _CLOCKS:
        found = set(re.findall(pattern, header))
        with suppress(Misspelt):
            if len(found) == 1 and not np.isnat(time := parse_times(list(found))[0]):
                return time
    return NO_TIME


def _coordinate(header: str, name: str, hemispheres: str, logged: np.ndarray | None) -> float:
    """From the NMEA line, the scans, or the operator's notes. NaN if none is beyond doubt."""
    limit = 90 if name == "latitude" else 360
    for words in _candidates(header, name, hemispheres, logged):
        with suppress(Misspelt):
            if abs(degrees := parse_degrees(words, hemispheres)) <= limit:
                return degrees
    return np.nan


def _candidates(
    header: str, name: str, hemispheres: str, logged: np.ndarray | None
) -> Iterator[str]:
    if len(re.findall(r"NMEA L\w+ *= *[0 .]+[NSEW]", header)) < 2:  # zeros, until there is a fix
        yield from re.findall(rf"NMEA {name.title()} *= *(.+)", header)
    if logged is not None:
        yield str(logged[np.isfinite(logged)][0])
    notes = "\n".join(re.findall(r"^\*\*.{0,200}", header, re.M))
    word = rf"\b{name[:3]}(?:g|{name[3:]})?\b"
    in_label = rf"{word} *[(\[](?:deg\w* *)?([{hemispheres}])[a-z]{{0,4}}[)\]][ \t:=]*({_ANGLE})$"
    yield from (f"{angle} {side}" for side, angle in re.findall(in_label, notes, re.I | re.M))
    label = rf"{word}(?: *\([^)\n]*\))?[ \t.:=]*"
    yield from re.findall(rf"{label}({_ANGLE}[{hemispheres}])\b", notes, re.I)
    yield from re.findall(
        rf"{label}([{hemispheres}] *{_ANGLE}|[-+]?\d+\.\d+ *$|-\d+ +[\d.]+ *$)", notes, re.I | re.M
    )
    # With no label, it must stand alone or beside the other half: the wind may be 10-15 N too.
    exact = rf"(?=\d+[^\w\n]+\d)(?!\d+-\d+ *[NSEW]){_ANGLE}"
    yield from re.findall(rf"^\*\* *({exact}[{hemispheres}])\s*$", notes, re.M)
    for pair in re.findall(rf"(?<![\w.,/-])({exact}[NS])[^\w\n]+({exact}[EW])\b", notes):
        yield pair[hemispheres == "EW"]
