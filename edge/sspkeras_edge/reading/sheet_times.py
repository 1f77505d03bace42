"""Times in a sheet: one column, or a date with its time of day, zone and the like."""

import re
from functools import partial

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.reading.parsing import (
    Misspelt,
    each_distinct,
    once_if_alike,
    parse_times,
)
from sspkeras_edge.reading.quantities import plain
from sspkeras_edge.reading.sheet import Sheet

_NAMED_ZONE = re.compile(r"local|^LT$|^[A-Z]{1,2}[SDE]T$|(utc|gmt) ?[-+] ?0?[1-9]", re.I)
_OFFSET = re.compile(r"(?:UTC|GMT|Z)? ?(?:([-+]?)(\d\d?)(?::?(\d\d)|(\.\d+))?)?")
_ZONE_HEADINGS = (
    "(time)?zone|tz|offset|((utc|gmt|tz|time)offset|offset(from)?utc)(h|hours?|min(utes|s)?)?"
)
_CLOCK_PARTS = ("(dec(imal)?)?hours?|hr|hh", "minutes?|min", "seconds?|sec")
_DATE_PARTS = ("year|yr|yyyy", "month|mon|mo")


def read_times(sheet: Sheet, column: str = "time") -> np.ndarray:
    """datetime64[s], NaT for blanks, from one column or from a date and a time of day."""
    cells, said = _moments(sheet) if column == "time" else (sheet.cells(column), [column])
    hints = [sheet.units.get(quantity, "") for quantity in said]
    zone = _zone_column(sheet)
    if zone is None and (named := next(filter(_NAMED_ZONE.search, hints), "")):
        raise InputError(f"{sheet.path}: times are in {named!r}; give them in UTC")
    spelling = plain(" ".join(sheet.headings[sheet.columns[q]] for q in said) + " ".join(hints))
    order = re.search("(ddmmy)|mmddy|mondayyr", spelling)
    with sheet.blaming(column, cells):
        times = once_if_alike(partial(parse_times, day_first=order and bool(order[1])), cells)
    if zone is None or re.search("utc|gmt", spelling):
        return times
    zones = sheet.cells(zone)
    with sheet.blaming(zone, zones):
        if "min" in sheet.others[zone]:
            offsets = np.nan_to_num(60 * sheet.floats(zone).clip(-840, 840)).astype(np.int64)
        else:
            offsets = each_distinct(_offset_seconds, zones, np.int64)
    stated = [bool(re.search(r":\d\d(\.\d+)? ?(Z|UTC|GMT|[-+]\d)", cell)) for cell in cells]
    return times - np.where(stated, 0, offsets).astype("m8[s]")


def has_time(sheet: Sheet) -> bool:
    return bool(
        "date" in sheet.columns
        or ("time" in sheet.columns and not _time_is_elapsed(sheet))
        or _local_time(sheet) is not None
    )


def _time_is_elapsed(sheet: Sheet) -> bool:
    in_seconds = plain(sheet.units["time"]) in ("s", "sec", "secs", "seconds")
    return in_seconds and len(re.split("[.,]", sheet.first_cell(sheet.columns["time"]))[0]) < 8


def _local_time(sheet: Sheet) -> int | None:
    return sheet.headed("local(date|time|datetime)|(date|time|datetime)(local|lt|[a-z]{1,2}[sde]t)")


def _moments(sheet: Sheet) -> tuple[list[str], list[str]]:
    """Each row's date and time of day as one text, and the quantities that gave them."""
    said = ["time"] if "time" in sheet.columns and not _time_is_elapsed(sheet) else []
    clock = sheet.columns["time"] if said else _loose_clock(sheet)
    first = "" if clock is None else sheet.first_cell(clock)
    dated = re.search(r"\d[-/. ]\w+[-/., ]+\d|^\d{8}", first)
    if clock is not None and (dated or "date" not in sheet.columns):
        cells = sheet.cells(clock)
        if ":" not in first and len(first) <= 11 and (loose := _loose_clock(sheet)) is not None:
            cells = _joined(cells, sheet.cells(loose))
        return _with_half_day(sheet, cells), said
    days, day = sheet.cells("date"), sheet.first_cell(sheet.columns["date"])
    year, month = map(sheet.headed, _DATE_PARTS)
    if year is not None and month is not None and len(day) <= 2:
        parts = zip(sheet.cells(year), sheet.cells(month), days, strict=True)
        days = ["-".join(map(str.strip, part)).strip("-") for part in parts]
    if ":" in day:
        return _with_half_day(sheet, days), ["date"]
    if clock is not None:
        days = _joined(days, _with_colons(sheet.cells(clock)))
    elif (hour := sheet.headed(f"({_CLOCK_PARTS[0]})(utc|gmt)?")) is not None:
        rest = (sheet.headed(part) for part in _CLOCK_PARTS[1:])
        columns = [sheet.floats(hour), *(0 if n is None else sheet.floats(n) for n in rest)]
        seconds = np.rint(columns[0] * 3600 + columns[1] * 60 + columns[2]).tolist()
        clocks = [f"{s // 3600:.0f}:{s % 3600 // 60:02.0f}:{s % 60:02.0f}" for s in seconds]
        days = _joined(days, [clock.replace("nan:nan:nan", "") for clock in clocks])
    return _with_half_day(sheet, days), ["date", *said]


def _loose_clock(sheet: Sheet) -> int | None:
    """The time of day under a heading that we don't know. In a local zone, it is refused."""
    column = _local_time(sheet)
    if column is None:
        clocks = (n for n in sheet.others if re.match(r"\d\d?:\d\d", sheet.first_cell(n)))
        spans = re.compile("duration|elapsed|offset|zone|tz|lat|lon")
        if (column := next((n for n in clocks if not spans.search(sheet.others[n])), None)) is None:
            return None
    heading = sheet.headings[column]
    zoned = column == _local_time(sheet) or any(
        map(_NAMED_ZONE.search, re.split(r"[ _()]", heading))
    )
    if zoned and _zone_column(sheet) is None:
        raise InputError(f"{sheet.path}: times are in {heading!r}; give them in UTC")
    return column


def _with_half_day(sheet: Sheet, cells: list[str]) -> list[str]:
    half = sheet.headed("ampm|meridiem")
    return cells if half is None else _joined(cells, sheet.cells(half))


def _zone_column(sheet: Sheet) -> int | None:
    column = sheet.headed(_ZONE_HEADINGS)
    if column is not None and sheet.others[column] in ("zone", "offset"):  # of an area or a sensor?
        zone = sheet.first_cell(column)
        after_time = column - 1 in (sheet.columns.get("time"), sheet.columns.get("date"))
        named = re.match(r"[-+]\d|UTC|GMT|Z$|[A-Z]{1,3}[SDE]T$|\w+/\w|(?i:local)", zone)
        if sheet.others[column] == "offset":
            return column if after_time else None
        return column if named or (after_time and zone.isdigit()) else None
    return column


def _joined(first: list[str], second: list[str]) -> list[str]:
    return [f"{one} {other}" for one, other in zip(first, second, strict=True)]


def _with_colons(clocks: list[str]) -> list[str]:
    """Such as 0930 or 093000, whose leading zeros a spreadsheet drops."""
    digits = [clock.strip() for clock in clocks]
    if not "".join(digits).isdigit() or (longest := max(map(len, digits))) not in range(3, 7):
        return clocks
    padded = (clock and clock.zfill(longest + longest % 2) for clock in digits)
    return [":".join(re.findall("..", clock)) for clock in padded]


def _offset_seconds(zone: str) -> int:
    found = _OFFSET.fullmatch(zone.strip().upper())
    if not found or int(found[2] or 0) > 14 or int(found[3] or 0) > 59:
        raise Misspelt(zone, "is no offset from UTC, such as +02:00")
    hours = int(found[2] or 0) + int(found[3] or 0) / 60 + float(found[4] or 0)
    return round(hours * (-3600 if found[1] == "-" else 3600))
