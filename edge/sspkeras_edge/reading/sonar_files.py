"""Sound speed files of survey software: Kongsberg .asvp, CARIS .svp, Hypack .vel, MB-System."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import check_position
from sspkeras_edge.profile import MARK
from sspkeras_edge.reading.parsing import parse_degrees, parse_number

ENDINGS = (".asvp", ".svp", ".vel", ".mbsvp")
NOT_MEASURED = "an estimate, not a measured cast"
_HEADER = re.compile(r"\s*(\( *SoundVelocity|Section\b|FTP NEW|\[SVP_VERSION|## *MB-SVP)", re.I)
_BELOW_ANY_SEABED = 11_100  # metres: Kongsberg's files are padded to 12,000
_FEET_ABOVE, _FOOT = 4000, 0.3048


@dataclass
class Section:
    """One profile. Its position is NaN and its time NaT where the file doesn't give them."""

    latitude: float = np.nan
    longitude: float = np.nan
    time: np.datetime64 = field(default_factory=lambda: np.datetime64("NaT", "s"))
    estimated: bool = False
    rows: list[tuple[float, float]] = field(default_factory=list)

    def depth_and_speed(self) -> np.ndarray:
        rows = np.array(self.rows)
        if np.median(rows[:, 1]) > _FEET_ABOVE:  # Hypack follows the survey's units
            rows *= _FOOT
        return rows[rows[:, 0] < _BELOW_ANY_SEABED]


def is_sonar_file(path: Path, content: str) -> bool:
    return path.suffix.lower() in ENDINGS or _HEADER.match(content) is not None


def read_sections(path: Path, content: str) -> list[Section]:
    sections, name_follows = [Section()], False
    for number, line in enumerate(content.splitlines(), 1):
        words = line.replace("(", " ").replace(")", " ").split()
        if not words:
            continue
        try:
            if _HEADER.match(line):
                sections.append(_header(words))
            elif not (name_follows or words[0].startswith("#")):
                depth, speed = (words if len(words) > 1 else re.split("[,;]", words[0]))[:2]
                sections[-1].rows.append((parse_number(depth.rstrip(",")), parse_number(speed)))
            name_follows = words[0].startswith("[")
            sections[-1].estimated |= MARK in line.lower().replace("_", " ")
        except ValueError as error:
            what = "a header we can read" if _HEADER.match(line) else "a depth and a sound speed"
            cause = (
                error if isinstance(error, InputError) else f"{line.strip()[:60]!r} is not {what}"
            )
            raise InputError(f"{path}, line {number}: {cause}") from None
    return [section for section in sections if section.rows]


def _header(words: list[str]) -> Section:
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
    section = Section(time=np.datetime64(moment or "NaT", "s"))
    if len(position) == 2:
        section.latitude, section.longitude = map(parse_degrees, position, ("NS", "EW"))
        check_position(section.latitude, section.longitude)
    return section
