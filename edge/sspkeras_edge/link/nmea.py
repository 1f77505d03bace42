"""Position and time from NMEA 0183 sentences: RMC, GGA, GLL and ZDA, from any talker."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import reduce
from operator import xor
from typing import NamedTuple

import numpy as np

from sspkeras_edge.geo import Position

_SENTENCE = re.compile(rb"\$([A-OQ-Z][A-Z](?:RMC|GGA|GLL|ZDA),[ -#%-)+-~]*)\*([0-9A-Fa-f]{2})")
_ANGLE = re.compile(r"(\d{1,3})([0-5]\d(?:\.\d*)?)")
_LONGEST_SENTENCE = 200  # the standard says 82, which survey receivers exceed


class Fix(NamedTuple):
    position: Position | None
    time: np.datetime64 | None


def read_fixes(chunks: Iterable[bytes]) -> Iterator[Fix]:
    """The valid fixes in a stream cut at any points. Damaged and void sentences are passed over."""
    rest, has_fix = b"", False
    for chunk in chunks:
        rest, used = rest + chunk, 0
        for match in _SENTENCE.finditer(rest):
            used = match.end()
            if reduce(xor, match[1]) != int(match[2], 16):
                continue
            address, *fields = match[1].decode().split(",")
            fields += [""] * 12
            if address.endswith("ZDA"):
                # Without a fix a receiver still sends ZDA, with whatever its own clock says.
                day, month, year = fields[1:4]
                if has_fix and (time := _time(year + month + day, fields[0])) is not None:
                    yield Fix(None, time)
                continue
            fix = _fix(address[2:], fields)
            has_fix = fix is not None
            if fix:
                yield fix
        rest = rest[used:][-_LONGEST_SENTENCE:]


def _fix(kind: str, fields: list[str]) -> Fix | None:
    time = None
    if kind == "RMC":
        valid, place, date = fields[1] == "A" and fields[11] != "N", fields[2:6], fields[8]
        if date[4:] < "80":  # a receiver that knows no date says 1980
            time = _time(f"20{date[4:]}{date[2:4]}{date[:2]}", fields[0])
    elif kind == "GGA":
        valid, place = fields[5] not in ("", "0"), fields[1:5]
    else:
        valid, place = fields[5] == "A" and fields[6] != "N", fields[0:4]
    latitude, longitude = _angle(place[:2], "NS", 90), _angle(place[2:], "EW", 180)
    if not valid or latitude is None or longitude is None:
        return None
    return Fix((latitude, longitude), time)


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
