"""Reading an instrument's file by its row in the table of formats."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.profile import MARK
from sspkeras_edge.reading.cast_tables import read_cast_table
from sspkeras_edge.reading.grouping import PAUSE_SECONDS, group_rows
from sspkeras_edge.reading.measurements import (
    NO_TIME,
    NOT_MEASURED,
    VERTICALS,
    WATER,
    Measurements,
    Sampling,
)
from sspkeras_edge.reading.parsing import MONTHS, Misspelt, parse_degrees, parse_times
from sspkeras_edge.reading.quantities import (
    columns_by_quantity,
    meaning,
    table_headings,
    to_standard,
)
from sspkeras_edge.reading.table import Table

HEADER_WITHIN = 100_000  # characters
_FOOTER_WITHIN = 1000
_ANGLE = r"""[-+]?\d[\d .,:°ºÂ']{0,30}"""
_FIELDS = {
    "%Y": r"(?P<year>\d{4}|\d\d(?!\d))",
    "%y": r"(?P<year>\d\d)",
    "%m": r"(?P<month>\d\d?)",
    "%b": r"(?P<month>[^\W\d]{3,10})",
    "%d": r"(?P<day>\d\d?)",
    "%j": r"(?P<yearday>\d{1,3})",
    "%H": r"(?P<hour>\d\d?)",
    "%M": r"(?P<minute>\d\d)",
    "%S": r"(?P<second>\d\d)",
    "%T": r"(?P<hour>\d\d?):(?P<minute>\d\d?)(?::(?P<second>\d\d?)[.\d]*)?(?: (?P<half>[AP]M))?",
    "%N": rf"(?P<latitude>{_ANGLE}[NS]?)",
    "%E": rf"(?P<longitude>{_ANGLE}[EW]?)",
    "%U": r"(?P<unit>\w+)",
}
_GERMAN_MONTHS = {"mär": 3, "mrz": 3, "mai": 5, "okt": 10, "dez": 12}
_KNOWN = table_headings({})
_LONGEST_CAST_SECONDS, _SLOWEST_SCAN_SECONDS, _MOORED_METRES = 8 * 3600, 30, 5.0

Place = tuple[float, float, np.datetime64]


@dataclass(frozen=True)
class Format:
    """One kind of file. Patterns are regular expressions, in which ^ and $ go by lines.

    Attributes
    ----------
    name, endings, encoding
        `endings` is a pattern too. It finds files in folders, and decides where no signature does.
    signature
        Something near the start of every such file, and of no other.
    start, end
        The samples come after the first, and before the second.
    header
        Where the place and time stand, with %N and %E for latitude and longitude, %T for a time of
        day, %U for a unit, and strftime's codes. The first pattern to give each one wins.
    columns
        A pattern whose matches hold the headings as `names`, and perhaps their `units`; or a list
        of headings; or a function of the header that gives them. None for a CSV table.
    delimiter, between
        What separates the values, None for spaces; and a pattern for what separates the headings.
    day_first
        In the rows' own dates.
    zero_is_blank
        The quantities for which the instrument writes 0 when it has no reading.
    opening
        What opens each cast, where a file may hold several one after another.
    amend, read
        A last step on the columns and the text, and a reader for a format that needs its own.
    """

    name: str
    endings: str
    signature: str
    encoding: str = "latin-1"
    start: str = r"\A"
    end: str = ""
    header: tuple[str, ...] = ()
    columns: str | list[str] | Callable[[str], list[str]] | None = field(default=None, hash=False)
    delimiter: str | None = None
    between: str = ""
    day_first: bool | None = None
    zero_is_blank: tuple[str, ...] = ()
    opening: str = ""
    sampling: Sampling = Sampling.LOWERED
    amend: Callable[[dict[str, np.ndarray], str], None] | None = None
    read: Callable[[Path, str], Measurements] | None = None


@cache
def pattern_of(template: str) -> re.Pattern[str]:
    return re.compile(re.sub("%[a-zA-Z]", lambda code: _FIELDS[code[0]], template), re.M)


def read_instrument(
    path: Path, content: str, format: Format, named: Mapping[str, str] | None
) -> Measurements:
    starts = [0]
    if format.opening:
        starts += [found.start() for found in pattern_of(format.opening).finditer(content)][1:]
    parts, problems = [], []
    for first, stop in pairwise([*starts, len(content)]):
        section = content[first:stop]
        try:
            parts.append(
                format.read(path, section) if format.read else _read(path, section, format, named)
            )
        except Unsuitable as problem:
            problems.append(problem)
    if not parts:
        raise problems[0]
    if len({part.layout for part in parts}) > 1:
        raise InputError(f"{path}: its casts have different columns; give each a file of its own")
    casts = Measurements.joined(parts)
    casts.source = str(path)
    return casts


def _read(
    path: Path, content: str, format: Format, named: Mapping[str, str] | None
) -> Measurements:
    if format.columns is not None:
        content = content.replace('"', "")  # a spreadsheet's
    if not (start := pattern_of(format.start).search(content, 0, 10 * HEADER_WITHIN)):
        raise Unsuitable(path, "no samples", f"it is cut short, or is no {format.name} file")
    header, body = content[: start.end()], content[start.end() :]
    about = f"{header[:HEADER_WITHIN]}\n{body[-_FOOTER_WITHIN:]}".replace('"', "")
    if MARK in about.lower().replace("_", " "):
        raise Unsuitable(path, NOT_MEASURED)
    if format.end and (end := pattern_of(format.end).search(body)):
        body = body[: end.start()]
    place, unit = _from_header(about, format.header)
    if format.columns is None:
        return _from_table(Table(path, named, body, header.count("\n")), format, place)

    headings = [heading.replace("%U", unit) for heading in _headings(header, format)]
    meanings = [meaning(heading, _KNOWN) for heading in headings]
    found = columns_by_quantity(headings, [quantity for quantity, _ in meanings])
    if not found.keys() & set(VERTICALS) or not found.keys() & {"temperature", "sound_speed"}:
        advice = f"its columns are: {', '.join(headings)[:200] or 'not named'}"
        raise Unsuitable(path, "no depth with a sound speed or temperature", advice)
    exact = isinstance(format.columns, str)
    scans = Scans(path, body, len(headings) if exact else None, format.delimiter)
    columns = {}
    for quantity in (*VERTICALS, *WATER, "conductivity"):
        if quantity not in found or (quantity == "conductivity" and "salinity" in columns):
            continue
        values = scans.numbers(found[quantity])
        if quantity in format.zero_is_blank:
            values[values == 0] = np.nan
        if not np.isnan(values).all():
            unit = meanings[found[quantity]][1]
            columns[quantity] = to_standard(values, quantity, unit, f"{path}: {quantity}")
    if not columns.keys() & set(VERTICALS):
        raise Unsuitable(path, "no samples")
    if format.amend:
        format.amend(columns, about)
    times = None
    with suppress(Misspelt):  # the header's time serves
        stamps = [scans.cells(found[part]) for part in ("date", "time") if part in found]
        if stamps and ":" in "".join(stamps[-1][:1]):
            times = parse_times(list(map(" ".join, zip(*stamps, strict=True))), format.day_first)
    return scans.noted(at_station(path, format.name, format.sampling, place, columns, times))


def _from_table(table: Table, format: Format, place: Place) -> Measurements:
    casts = read_cast_table(table, format.name)
    casts.sampling = format.sampling
    if np.isnan(casts.latitude).all():
        casts.latitude, casts.longitude = (np.full(len(casts.time), part) for part in place[:2])
    casts.time = np.where(np.isnat(casts.time), place[2], casts.time)
    return casts


def at_station(
    path: Path,
    name: str,
    sampling: Sampling,
    place: Place,
    columns: dict[str, np.ndarray],
    times: np.ndarray | None,
) -> Measurements:
    """One cast, dated by its start. In a mooring's or a long record, each scan has its own time."""
    level = next(columns[vertical] for vertical in VERTICALS if vertical in columns)
    latitude, longitude, time = place
    if times is not None and len(known := times[~np.isnat(times)]) > 1:
        seconds = (known - known[0]).astype(float)
        steps, span = np.diff(seconds), np.ptp(seconds)
        moored = (
            span > PAUSE_SECONDS
            and not np.fmax.reduce(level) - np.fmin.reduce(level) > _MOORED_METRES
        )
        if moored or span > _LONGEST_CAST_SECONDS or abs(steps).max() > PAUSE_SECONDS:
            columns = {name: column[~np.isnat(times)] for name, column in columns.items()}
            columns["sample_time"] = known
            columns["sample_latitude"] = np.full(len(known), latitude)
            columns["sample_longitude"] = np.full(len(known), longitude)
            casts = group_rows(str(path), name, columns, [np.full(len(known), "")])
            casts.sampling = (
                sampling if np.median(steps) <= _SLOWEST_SCAN_SECONDS else Sampling.UNKNOWN
            )
            return casts
    if times is not None and np.isnat(time):
        time = times[0]
    about = np.array([latitude]), np.array([longitude]), np.array([time])
    cast = np.zeros(len(level), int)
    return Measurements(str(path), name, *about, cast, columns, sampling=sampling)


class Scans:
    """An instrument's rows of values. A line that was garbled on its way is left out.

    Without a `width`, the rows have as many values as most of them do.
    """

    def __init__(self, path: Path, body: str, width: int | None, delimiter: str | None) -> None:
        if delimiter == ",":  # unless a spreadsheet saved it
            delimiter = next((mark for mark in ";\t" if mark in body.lstrip()[:40]), ",")
        if delimiter != "," and "," in body:
            body = body.replace(",", ".")  # as a computer set to a decimal comma writes them
        lines = list(filter(None, body.split("\n")))
        if delimiter:
            lines = [row for line in lines if (row := line.rstrip(f" {delimiter}"))]
        self._cells = (delimiter or " ").join(lines).split(delimiter)
        self._left_out = self._unread = 0
        if not width or len(self._cells) != width * len(lines):
            counts = [len(line.split(delimiter)) for line in lines]
            width = width or int(np.bincount(counts, minlength=2)[1:].argmax()) + 1
            whole = [line for line, count in zip(lines, counts, strict=True) if count == width]
            self._left_out = len(lines) - len(whole) - counts.count(0)
            if not whole and self._left_out:
                raise InputError(f"{path}: no scan has the {width} values that the header names")
            self._cells = (delimiter or " ").join(whole).split(delimiter) if whole else []
        if not self._cells:
            raise Unsuitable(path, "no samples")
        self._width = width

    def cells(self, column: int) -> list[str]:
        return self._cells[column :: self._width] if column < self._width else []

    def numbers(self, column: int) -> np.ndarray:
        """NaN for what is no number."""
        cells = self.cells(column)
        try:
            values = np.array(cells, float)
        except ValueError:
            values = np.fromiter(map(_number, cells), float, len(cells))
            self._unread += sum(bool(cells[n].strip()) for n in np.flatnonzero(np.isnan(values)))
        values[abs(values) > 1e100] = np.nan
        return values

    def noted(self, casts: Measurements) -> Measurements:
        for count, what in ((self._left_out, "line"), (self._unread, "value")):
            if count:
                casts.remark(f"left out {count} garbled {what}" + "s" * (count > 1))
        return casts


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def _headings(header: str, format: Format) -> Sequence[str]:
    if callable(format.columns):
        return format.columns(header)
    if not isinstance(format.columns, str):
        return format.columns or []
    headings, between = [], format.between or format.delimiter or r"\s+"
    for found in pattern_of(format.columns).finditer(header[-HEADER_WITHIN:]):
        names = re.split(between, found["names"].strip().rstrip(",;"))
        units = re.split(between, found.groupdict().get("units") or "") + [""] * len(names)
        for name, unit in zip(names, map(str.strip, units), strict=False):
            headings.append(f"{name.strip()} ({unit})" if unit else name.strip())
    return headings


def _from_header(about: str, templates: Sequence[str]) -> tuple[Place, str]:
    """The place and time, NaN and NaT where they are absent or impossible, and the unit."""
    fields: dict[str, str] = {}
    position = [np.nan, np.nan]
    for template in templates:
        found = pattern_of(template).search(about)
        groups = {name: text for name, text in found.groupdict().items() if text} if found else {}
        for axis, (name, letters, limit) in enumerate(
            (("latitude", "NS", 90), ("longitude", "EW", 360))
        ):
            with suppress(Misspelt):
                degrees = parse_degrees(groups.get(name, "").strip(", "), letters)
                if not abs(position[axis]) > 0 and abs(degrees) <= limit:
                    position[axis] = degrees
        fields = groups | fields
    if not abs(position[0]) + abs(position[1]) > 0:  # instruments write 0,0 until they have a fix
        position = [np.nan, np.nan]
    return (position[0], position[1], _time(fields)), fields.get("unit", "")


def _time(fields: Mapping[str, str]) -> np.datetime64:
    try:
        year = int(fields["year"])
        year += 0 if year > 99 else 2000 if year < 69 else 1900
        hour, minute, second = (int(fields.get(n, 0)) for n in ("hour", "minute", "second"))
        if half := fields.get("half"):
            hour = hour % 12 + 12 * (half == "PM")
        if "month" in fields:
            name = fields["month"].lower()[:3]
            month = (
                int(name) if name.isdigit() else _GERMAN_MONTHS.get(name) or MONTHS.index(name) + 1
            )
            moment = datetime(year, month, int(fields["day"]), hour, minute, second)
        else:
            moment = datetime(year, 1, 1, hour, minute, second)
            moment += timedelta(int(fields["yearday"]) - 1)
    except (KeyError, ValueError, OverflowError):
        return NO_TIME
    return np.datetime64(moment, "s")
