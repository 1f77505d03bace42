"""Sound speed files of survey software: Kongsberg .asvp, CARIS .svp, Hypack .vel, MB-System."""

import re
from datetime import datetime
from pathlib import Path

import numpy as np

from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.geo import check_position
from sspkeras_edge.profile import LOWEST_SEABED, MARK
from sspkeras_edge.reading.measurements import NO_TIME, NOT_MEASURED, Measurements
from sspkeras_edge.reading.parsing import parse_degrees, parse_number
from sspkeras_edge.reading.quantities import FOOT

SONAR_HEADER = r"\s*(?i:\( *SoundVelocity|Section +\d{4}-|FTP NEW|\[SVP_VERSION|## *MB-SVP)"
_FEET_ABOVE = 4000  # a sound speed; Hypack follows the survey's units

_Place = tuple[float, float, np.datetime64]


def read_sonar_file(path: Path, content: str) -> Measurements:
    places, rows = _sections(path, content)
    sections = [np.array(section) for section in rows]
    for section in sections:
        if np.median(section[:, 1]) > _FEET_ABOVE:
            section *= FOOT
    # Kongsberg's sonars require a last row at that depth.
    sections = [section[section[:, 0] != LOWEST_SEABED] for section in sections]
    latitude, longitude, time = map(np.array, zip(*places, strict=True))
    cast = np.repeat(np.arange(len(rows)), list(map(len, sections)))
    columns = dict(zip(("depth", "sound_speed"), np.concatenate(sections).T, strict=True))
    return Measurements(
        str(path), "survey", latitude, longitude, time, cast, columns, chosen_levels=True
    )


def _sections(path: Path, content: str) -> tuple[list[_Place], list[list]]:
    """Each measured profile's place, NaN and NaT where the file has none, and its rows."""
    places: list[_Place] = [(np.nan, np.nan, NO_TIME)]
    rows: dict[int, list] = {}
    estimated, name_follows = set(), False
    for number, line in enumerate(content.splitlines(), 1):
        words = line.replace("(", " ").replace(")", " ").split()
        if not words:
            continue
        try:
            if is_header := re.match(SONAR_HEADER, line):
                places.append(_place(words))
            elif not (name_follows or words[0].startswith("#")):
                depth, speed = (words if len(words) > 1 else re.split("[,;]", words[0]))[:2]
                row = parse_number(depth.rstrip(",")), parse_number(speed)
                rows.setdefault(len(places) - 1, []).append(row)
        except ValueError as error:
            what = "a header we can read" if is_header else "a depth and a sound speed"
            cause = f"{line.strip()[:60]!r} is not {what}"
            cause = str(error) if isinstance(error, InputError) else cause
            raise InputError(f"{path}, line {number}: {cause}") from None
        name_follows = words[0].startswith("[")
        if MARK in line.lower().replace("_", " "):
            estimated.add(len(places) - 1)
    if not (measured := [n for n in rows if n not in estimated]):
        raise Unsuitable(path, NOT_MEASURED if rows else "no samples")
    return [places[n] for n in measured], [rows[n] for n in measured]


def _place(words: list[str]) -> _Place:
    kind, position, moment = words[0].lower(), [], None
    if kind == "soundvelocity":
        stamp, *position = words[3:6]
        moment = datetime.strptime(stamp.ljust(14, "0"), "%Y%m%d%H%M%S") if int(stamp) else None
    elif kind == "section":
        day, clock, *position = words[1:5]
        moment = datetime.strptime(f"{day} {(clock + ':00')[:8]}", "%Y-%j %H:%M:%S")
    elif kind == "ftp" and len(words) > 4:
        position = words[3:5]
        if len(words) > 6:
            moment = datetime.strptime(f"{words[6]} {(words[5] + ':00')[:8]}", "%m/%d/%Y %H:%M:%S")
    elif kind == "##":
        moment = datetime.strptime(f"{words[2]} {words[3][:8]}", "%Y/%m/%d %H:%M:%S")
        position = words[4:6][::-1]
    latitude = longitude = np.nan
    if len(position) == 2:
        latitude, longitude = map(parse_degrees, position, ("NS", "EW"))
        check_position(latitude, longitude)
    return latitude, longitude, np.datetime64(moment or "NaT", "s")
