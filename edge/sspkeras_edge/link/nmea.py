"""NMEA 0183 from any talker: position and time (RMC, GGA, GLL, ZDA); water temperature (MTW)."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import reduce
from operator import xor
from typing import NamedTuple

import numpy as np

from sspkeras_edge.geo import Position

_SENTENCE = re.compile(
    rb"\$([A-OQ-Z][A-Z](?:RMC|GGA|GLL|ZDA|MTW),[ -#%-)+-~]*)\*([0-9A-Fa-f]{2})",
)
_ANGLE = re.compile(r"(\d{1,3})([0-5]\d(?:\.\d*)?)")
_LONGEST_SENTENCE = 200  # the standard says 82, which survey receivers exceed
# How a position was had, in the letters of RMC and GLL, and GGA's numbers for them.
_VOID, _RECKONED, _MANUAL, _SIMULATED = "N", "E", "M", "S"
_MODE_OF_QUALITY = {"": _VOID, "6": _RECKONED, "7": _MANUAL, "8": _SIMULATED}


class Fix(NamedTuple):
    """A `reckoned` position is dead reckoning's, as from an inertial system under water."""

    position: Position | None
    time: np.datetime64 | None
    reckoned: bool = False


class WaterTemperature(NamedTuple):
    celsius: float


def checksum(content: bytes) -> int:
    """Of the bytes between `$` and `*`."""
    return reduce(xor, content, 0)


def read_sentences(chunks: Iterable[bytes]) -> Iterator[Fix | WaterTemperature]:
    """What a stream says, cut at any points. Damaged, void and made-up fixes are passed over."""
    has_fix, made_up = False, False
    for kind, fields in _sentences(chunks):
        if kind == "MTW":
            if re.fullmatch(r" *[-+]?\d+(\.\d*)?", fields[0]) and fields[1] == "C":
                yield WaterTemperature(float(fields[0]))
        elif kind == "ZDA":
            # Without a fix a receiver still sends ZDA, with whatever its own clock says.
            day, month, year = fields[1:4]
            if has_fix and (time := _time(year + month + day, fields[0])) is not None:
                yield Fix(None, time)
        else:
            mode, fix = _fix(kind, fields)
            # An old RMC or GLL has no mode, so it takes that of the sentences around it.
            made_up = mode in (_MANUAL, _SIMULATED) if mode else made_up
            has_fix = fix is not None and not made_up
            if fix and has_fix:
                yield fix


def _sentences(chunks: Iterable[bytes]) -> Iterator[tuple[str, list[str]]]:
    rest = b""
    for chunk in chunks:
        rest, used = rest + chunk, 0
        for match in _SENTENCE.finditer(rest):
            used = match.end()
            if checksum(match[1]) == int(match[2], 16):
                address, *fields = match[1].decode().split(",")
                yield address[2:], fields + [""] * 12
        rest = rest[used:][-_LONGEST_SENTENCE:]


def _fix(kind: str, fields: list[str]) -> tuple[str, Fix | None]:
    time = None
    if kind == "RMC":
        valid, mode, place, date = fields[1] == "A", fields[11], fields[2:6], fields[8]
        if date[4:] < "80":  # a receiver that knows no date says 1980
            time = _time(f"20{date[4:]}{date[2:4]}{date[:2]}", fields[0])
    elif kind == "GGA":
        valid, mode, place = True, _MODE_OF_QUALITY.get(fields[5].lstrip("0"), "A"), fields[1:5]
    else:
        valid, mode, place = fields[5] == "A", fields[6], fields[0:4]
    latitude, longitude = _angle(place[:2], "NS", 90), _angle(place[2:], "EW", 180)
    if not valid or mode == _VOID or latitude is None or longitude is None:
        return mode, None
    if latitude == longitude == 0:  # a receiver's blank, not the Gulf of Guinea
        return mode, None
    return mode, Fix((latitude, longitude), time, mode == _RECKONED)


def _angle(fields: list[str], sides: str, limit: int) -> float | None:
    text, side = fields
    match = _ANGLE.fullmatch(text)
    if not match or side not in tuple(sides):
        return None
    degrees = int(match[1]) + float(match[2]) / 60
    return None if degrees > limit else degrees if side == sides[0] else -degrees


def _time(date: str, clock: str) -> np.datetime64 | None:
    if not re.fullmatch(r"20\d{6} \d{6}(\.\d*)?", f"{date} {clock}"):
        return None
    try:
        return np.datetime64(datetime.fromisoformat(f"{date}T{clock[:6]}"), "s")
    except ValueError:
        return None
