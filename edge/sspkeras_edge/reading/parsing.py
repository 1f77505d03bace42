"""Dates, numbers and degrees as people and spreadsheets write them. Nothing is guessed."""

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime
from functools import cache

import numpy as np

BLANKS = frozenset(("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "nat"))
HEMISPHERES = {"latitude": "NS", "longitude": "EW"}

_ISO_LINES = re.compile(r"(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?\n)*+")
_CLOCK = re.compile(
    r"(?:t|\bat\b)?\s*(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*(?:([ap])\.?m\.?)?"
    r"\s*(?:z|utc|gmt)?\s*(?:([+-])(\d\d?)(?::?(\d\d))?(?![-/.\d]))?"
)
_COMPACT = re.compile(r"(\d{8})[t _]?(\d\d)(\d\d)(\d\d)?z?")
_MONTH_DAY_HOUR = r"(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])"
_DATE_OR_UNIX = re.compile(rf"(19|20)\d\d{_MONTH_DAY_HOUR}|[2-9]\d{_MONTH_DAY_HOUR}[0-5]\d")
_FILLER = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|\b(utc|gmt|of)\b|(?<=\d)(st|nd|rd|th)")
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_EPOCH = date(1970, 1, 1).toordinal()
_EXAMPLE = "write it as 2026-08-01T14:30Z"
_NO_TIME = np.iinfo(np.int64).min
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.I)
_NMEA = re.compile(r"(\d{2,3})([0-5]\d\.\d+) *,? *([NSEW])")
_SEXAGESIMAL = re.compile(r"([-+]?)(\d{1,3})(?: +(\d\d?))? +(\d\d?(?:\.\d*)?)")
# U+FFFD is what a degree sign from an older Windows file becomes.
_DEGREE_SIGNS = re.compile(r"[\s°ºÂ\u02da\ufffd:;'\"\u2019\u201d\u2032\u2033]|DEG|(?<=\d)-(?=\d)")


class Misspelt(ValueError):
    """A cell that can't be read. The message completes "<column> '<cell>' ..."."""

    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(problem)
        self.cell = cell


def each_distinct(read: Callable[[str], float], cells: Sequence[str], dtype: type) -> np.ndarray:
    values = {cell: read(cell) for cell in dict.fromkeys(cells)}
    return np.fromiter(map(values.__getitem__, cells), dtype, len(cells))


def once_if_alike(read: Callable[[list[str]], np.ndarray], cells: list[str]) -> np.ndarray:
    """A cast's place and time are often the same on every row, and are then read once."""
    if cells and cells[0] == cells[-1] and cells.count(cells[0]) == len(cells):
        return read(cells[:1]).repeat(len(cells))
    return read(cells)


def parse_times(cells: Sequence[str], day_first: bool | None = None) -> np.ndarray:
    """datetime64[s] in UTC, NaT for blanks.

    Unless it is given, the whole column settles whether the day or the month comes first.
    """
    lines = (
        ("\n".join(cells) + "\n")
        .replace("\n ", "\n")
        .lstrip(" ")
        .replace("Z\n", "\n")
        .replace("+00:00\n", "\n")
    )
    if _ISO_LINES.fullmatch(lines) and lines.count("\n") == len(cells):
        try:
            return np.array(lines.splitlines(), "datetime64[us]").astype("datetime64[s]")
        except ValueError:
            pass  # the slow way finds which cell is at fault
    parts = {cell: _split_clock(cell) for cell in dict.fromkeys(cells)}
    days = {day: cell for cell, (day, _) in reversed(parts.items())}
    day_first = _day_comes_first(days) if day_first is None else day_first
    dated = [day for day in days if day not in BLANKS]
    if dated and all(map(_DATE_OR_UNIX.fullmatch, dated)):
        raise Misspelt(days[dated[0]], f"is ambiguous: a date or Unix seconds? Please {_EXAMPLE}")
    days_since_1970 = cache(lambda day: _calendar_day(day, day_first).toordinal() - _EPOCH)

    def seconds(cell: str) -> int:
        day, clock = parts[cell]
        if day in BLANKS and not clock:
            return _NO_TIME
        if re.fullmatch(r"\d{9,10}(\.\d*)?", day):
            return int(float(day))  # Unix time, as vehicles log it
        if re.fullmatch(r"1\d{12}", day):
            return int(day) // 1000
        try:
            return days_since_1970(day) * 86400 + clock
        except (ValueError, OverflowError):
            raise Misspelt(cell, f"is not a date; {_EXAMPLE}") from None

    return each_distinct(seconds, cells, np.int64).astype("datetime64[s]")


def _split_clock(cell: str) -> tuple[str, int]:
    """The date's text, and the seconds from its start to the moment in UTC."""
    words = cell.strip().lower()
    if len(words) != 10 and (compact := _COMPACT.fullmatch(words)):  # ten digits are Unix time
        words = "{} {}:{}:{}".format(*compact.groups("00"))
    if not (clock := _CLOCK.search(words)):
        return words, 0
    hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups("0")
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "p")
    if int(hour) > (23 if half == "0" else 12) or int(minute) > 59 or int(second) > 60:
        raise Misspelt(cell, "is not a time of day")
    zone = (int(zone_hours) * 60 + int(zone_minutes)) * (-60 if sign == "-" else 60)
    day = f"{words[: clock.start()]} {words[clock.end() :]}".strip()
    return day or "no date", hours * 3600 + int(minute) * 60 + int(second) - zone


def _day_comes_first(cells_by_day: dict[str, str]) -> bool:
    orders, doubtful = {}, None
    for day, cell in cells_by_day.items():
        if both := re.fullmatch(r"(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d\d|\d{4})", day):
            first, second = int(both[1]), int(both[3])
            if both[2] == "." or max(first, second) > 12:  # dotted dates put the day first
                orders[second <= 12] = cell
            elif first != second:
                doubtful = cell
    if len(orders) == 2:
        raise Misspelt(orders[False], f"puts the month first, but {orders[True]!r} the day")
    if doubtful and not orders:
        raise Misspelt(doubtful, f"is ambiguous: day or month first? Please {_EXAMPLE}")
    return next(iter(orders), True)


def _calendar_day(day: str, day_first: bool) -> date:
    if re.fullmatch(r"(19|20)\d{6}", day):
        return date.fromisoformat(day)
    tokens = re.findall(r"\d+|[^\W\d]+", _FILLER.sub(" ", day))
    names = [token for token in tokens if not token.isdigit()]
    digits = [token for token in tokens if token.isdigit()]
    if len(tokens) != 3 or len(names) > 1:
        raise ValueError(day)
    if names:
        digits.insert(1, str(MONTHS.index(names[0][:3]) + 1))
    if len(digits[0]) == 4:
        return date(*map(int, digits))
    first, second, year = digits
    if len(year) == 2 and (names or "-" not in day):  # 21-03-15 may just as well start with a year
        year = str(datetime.strptime(year, "%y").year)
    if len(year) != 4:
        raise ValueError(day)
    month, number = (second, first) if names or day_first else (first, second)
    return date(int(year), int(month), int(number))


def decimal_marks(cells: Sequence[str], *, thousands: bool) -> set[str]:
    """The decimal marks that cells show beyond doubt. With `thousands`, 1,500 shows none."""
    distinct = {cell.strip() for cell in set(cells)}
    sure = (cell for cell in distinct if not (thousands and _GROUPED.fullmatch(cell)))
    return {mark[1] for cell in sure if (mark := re.search(r"([.,])\d+[^.,]*$", cell))}


def parse_number(cell: str, marks: set[str] | None = None) -> float:
    """NaN for a blank. `marks` are the file's decimal marks, where a value may pass 1,000."""
    words = cell.strip().replace("\N{MINUS SIGN}", "-")
    if words.lower() in BLANKS:
        return np.nan
    if marks is not None:
        words = re.sub(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}\b)", "", words)
        grouped = _GROUPED.fullmatch(words)
        if grouped and grouped[1] == "," and not marks:
            raise Misspelt(cell, "is ambiguous: thousands or decimals? Leave out the separator")
        if grouped and marks and grouped[1] not in marks:
            words = words.replace(grouped[1], "")
        words = re.sub(r"[.,](?=\d{3}[.,]\d)", "", words)
    words = words.replace(",", ".")
    if not _NUMBER.fullmatch(words):
        raise Misspelt(cell, "is not a number")
    return float(words)


def parse_degrees(cell: str, hemispheres: str) -> float:
    """Such as -35.5, 35,5 S, S35°30', -35:30:00 or 3530.0,S. `hemispheres` is "NS" or "EW"."""
    words, sign = cell.strip().upper().replace("\N{MINUS SIGN}", "-"), 1
    if nmea := _NMEA.fullmatch(words):
        words = " ".join(nmea.groups())
    letters = [letter for letter in words[:1] + words[1:][-1:] if letter in hemispheres]
    if words.lower() in BLANKS:
        return np.nan
    if len(letters) == 1:
        words, sign = words.strip(hemispheres), 1 if letters[0] == hemispheres[0] else -1
    words = _DEGREE_SIGNS.sub(" ", words).replace(",", ".").strip()
    if letters and words.startswith("-"):
        raise Misspelt(cell, "has both a minus sign and a hemisphere")
    if _NUMBER.fullmatch(words):
        return sign * float(words)
    parts = _SEXAGESIMAL.fullmatch(words)
    sixtieths = [float(part) for part in parts.groups()[2:] if part] if parts else []
    if not parts or max(sixtieths) > 60:
        raise Misspelt(cell, "is not a number of degrees")
    sign = -1 if parts[1] == "-" else sign
    return sign * (int(parts[2]) + sum(part / 60**n for n, part in enumerate(sixtieths, 1)))
