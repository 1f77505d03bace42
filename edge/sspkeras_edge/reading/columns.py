"""What the headings of a table mean, and which line holds them."""

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

from sspkeras_edge.reading.units import is_unit, plain

_HEADINGS = {
    "time": "time datetime timestamp isotime utc datetimeutc timeofday",
    "date": "date day",
    "latitude": "latitude lat",
    "longitude": "longitude lon long lng",
    "depth": "depth dep z",
    "pressure": "pressure pres press seapressure",
    "sound_speed": "soundspeed soundvelocity speedofsound sv svel sos ssp",
    "temperature": "temperature temp watertemperature watertemp seawatertemperature",
    "salinity": "salinity sal psal salt practicalsalinity",
    "sst": "sst analysedsst analyzedsst seasurfacetemperature",
    "sea_level": "adt sealevel absolutedynamictopography",
    "platform": "platform platformnumber vehicle float wmo",
    "cast": "cast castid castnumber station stationid profile profileid dive",
}
_QUANTITY = {word: quantity for quantity, words in _HEADINGS.items() for word in words.split()}
_PLAIN_SUFFIXES = re.compile("utc|gmt|z|psu|pss78|ppt|dd|deg(rees?)?(n|e|north|east)?|n|e")
_DELIMITERS = ",;\t| "
_HEADER_WITHIN = 200  # lines


@dataclass(frozen=True)
class Header:
    """`meanings` holds each heading's quantity and unit, "" where it has none that we know."""

    line: int
    delimiter: str
    headings: list[str]
    meanings: list[tuple[str, str]]

    def fit(self) -> tuple[int, int]:
        """More known columns fit better, and then fewer unknown ones: a title has many."""
        known = len({quantity for quantity, _ in self.meanings} - {""})
        return known, known - sum(map(bool, self.headings))


def find_header(content: str, named: Mapping[str, str]) -> Header | None:
    """The line and the delimiter that fit best. `named` maps quantities to further headings."""
    known = _QUANTITY | {plain(heading): quantity for quantity, heading in named.items()}
    options = []
    for number, line in enumerate(islice(io.StringIO(content), _HEADER_WITHIN), 1):
        for delimiter in _DELIMITERS if re.search("[a-z]{2}", line, re.I) else "":
            words = line.strip("#% \n") if delimiter == " " else line.rstrip("\n")
            cells = next(csv.reader([words], delimiter=delimiter, skipinitialspace=True))
            headings = [cell.strip(" \t#%\ufeff") for cell in cells]
            meanings = [_meaning(heading, known) for heading in headings]
            options.append(Header(number, delimiter, headings, meanings))
    best = max(options, key=Header.fit, default=None)
    return best if best and best.fit()[0] else None


def _meaning(heading: str, known: Mapping[str, str]) -> tuple[str, str]:
    """The quantity and the unit in such headings as `Depth (ft)` or `temp_degC`."""
    if plain(heading) in known:
        return known[plain(heading)], ""
    if bracketed := re.fullmatch(r"(.+?)[(\[](.*)[)\]]\W*", heading):
        return known.get(plain(bracketed[1]), ""), bracketed[2]
    for gap in re.finditer(r"[\W_]+(?:in\W+)?", heading):
        name, unit = plain(heading[: gap.start()]), heading[gap.end() :]
        if name in known and (is_unit(unit) or _PLAIN_SUFFIXES.fullmatch(plain(unit))):
            return known[name], unit
    return "", ""
