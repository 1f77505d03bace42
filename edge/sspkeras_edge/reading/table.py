"""CSV files as spreadsheets, loggers and ERDDAP save them, read by what their columns mean."""

import csv
import gzip
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.reading.parsing import (
    Misspelt,
    decimal_marks,
    each_distinct,
    parse_degrees,
    parse_number,
    parse_times,
)
from sspkeras_edge.reading.quantities import meaning, plain, table_headings, to_standard

MOST_BYTES = 500_000_000
CSV_ENDINGS = (".csv", ".tsv")

_DELIMITERS = ",;\t| "
_HEADER_WITHIN = 200  # lines
_HEMISPHERES = {"latitude": "NS", "longitude": "EW"}
_LARGE = ("depth", "pressure", "sound_speed")  # may be written with a thousands separator
_NUMERIC = (*_HEMISPHERES, *_LARGE, "temperature", "salinity", "sst", "sea_level")
_UNIT_SEPARATOR, _DIGITS = "\x1f", frozenset("0123456789")


def read_text(path: Path) -> str:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path}: text files over {MOST_BYTES // 10**6} MB are refused; split it")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        content = file.read(MOST_BYTES)
    if not content.strip():
        raise InputError(f"{path}: the file is empty")
    if "\0" in content[:4096]:
        raise InputError(f"{path}: not UTF-8 text; from a spreadsheet, save it as CSV UTF-8")
    return content


class Table:
    """Columns by quantity (`latitude`, `sound_speed`). `named` maps quantities to headings."""

    def __init__(
        self, path: str | Path, named: Mapping[str, str] | None = None, content: str | None = None
    ) -> None:
        self.path = Path(path)
        content = read_text(self.path) if content is None else content
        try:
            if (header := _find_headings(content, named or {})) is None:
                advice = "its columns need names, such as time,latitude,longitude"
                raise Unsuitable(path, "no header row", advice)
            lines, numbers, separator = _rows_under(header, content)
        except csv.Error:
            raise InputError(f"{path}: not a CSV table; is a quotation mark unclosed?") from None
        self.headings = header.headings
        self._columns: dict[str, int] = {}
        self._units: dict[str, str] = {}
        for column, heading in enumerate(self.headings):
            quantity, unit = header.meanings[column]
            if quantity in self._columns and heading == self.headings[self._columns[quantity]]:
                raise InputError(f"{path}: two columns are headed {heading!r}")
            if quantity and (quantity not in self._columns or heading in (named or {}).values()):
                self._columns[quantity], self._units[quantity] = column, unit
        self._keep_data(lines, numbers, separator)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, quantity: str) -> bool:
        return quantity in self._columns or (quantity == "time" and "date" in self._columns)

    def require(self, *quantities: str) -> None:
        if missing := [quantity for quantity in quantities if quantity not in self]:
            raise self.lacks(" or ".join(missing))
        if not self.lines:
            raise Unsuitable(self.path, "no rows under the header")

    def lacks(self, what: str) -> Unsuitable:
        found = ", ".join(" ".join(heading.split())[:30] for heading in self.headings[:12])
        return Unsuitable(self.path, f"no {what} column", f"its header is: {found}")

    def cells(self, column: str | int) -> list[str]:
        if self._overfull:
            raise InputError(self._overfull)
        number = self._columns[column] if isinstance(column, str) else column
        return self._cells[number :: len(self.headings)]

    def words(self, quantity: str) -> np.ndarray:
        if quantity not in self:
            return np.full(len(self), "")
        return np.strings.strip(np.array(self.cells(quantity), "U64"))

    def numbers(self, column: str | int) -> np.ndarray:
        """Floats in standard units, NaN for blanks."""
        cells, quantity = self.cells(column), str(column)
        with self._blaming(column, cells):
            values = self._parse(quantity, cells)
        if np.isinf(values).any():
            raise self.fault(int(np.isinf(values).argmax()), column, "is not a number")
        unit = self._units.get(quantity, "")
        if quantity in _HEMISPHERES and re.fullmatch("(deg(rees?)?)?(s|w|south|west)", plain(unit)):
            return -values
        return to_standard(values, quantity, unit, f"{self.path}: {quantity}")

    def position(self) -> tuple[np.ndarray, np.ndarray]:
        latitude, longitude = self.numbers("latitude"), self.numbers("longitude")
        for quantity, values, limit in (("latitude", latitude, 90), ("longitude", longitude, 360)):
            if (beyond := np.abs(values) > limit).any():
                raise self.fault(
                    int(beyond.argmax()), quantity, f"is not between -{limit} and {limit}"
                )
        return latitude, longitude

    def times(self, column: str = "time") -> np.ndarray:
        """datetime64[s], NaT for blanks, from one column or from a date and a time of day."""
        column = column if column in self._columns else "date"
        cells, zone = self.cells(column), self._units[column]
        if re.search(r"local|^[A-Z]{1,2}[SDE]T$|(utc|gmt) ?[-+] ?0?[1-9]", zone, re.I):
            raise InputError(f"{self.path}: times are in {zone!r}; give them in UTC")
        clock = next((cell for cell in cells if cell.strip()), "")
        if (
            column == "time"
            and "date" in self._columns
            and not re.search(r"\d[-/.]\w+[-/.]", clock)
        ):
            cells = [f"{day} {time}" for day, time in zip(self.cells("date"), cells, strict=True)]
        with self._blaming(column, cells):
            return parse_times(cells)

    def fault(self, row: int, column: str | int, problem: str, cell: str = "") -> InputError:
        """The error for one cell, with its line."""
        name = column if isinstance(column, str) else self.headings[column]
        known = column != "time" or column in self._columns
        cell = (cell or self.cells(column if known else "date")[row]).strip()
        what = f"{name} {cell[:40]!r}" if cell else name
        return InputError(f"{self.path}, line {self.lines[row]}: {what} {problem}")

    @contextmanager
    def _blaming(self, column: str | int, cells: list[str]) -> Iterator[None]:
        try:
            yield
        except Misspelt as error:
            raise self.fault(cells.index(error.cell), column, str(error), error.cell) from None

    def _parse(self, quantity: str, cells: list[str]) -> np.ndarray:
        numeric = [q for q in _NUMERIC if q in self._columns]
        if quantity in _LARGE and any("," in "".join(self.cells(q)) for q in numeric):
            marks = decimal_marks(cells, thousands=True)
            for other in () if marks else numeric:
                marks |= decimal_marks(self.cells(other), thousands=other in _LARGE)
            return each_distinct(partial(parse_number, marks=marks), cells, float)
        try:
            commas = "," in "".join(cells)
            return np.array([cell.replace(",", ".") for cell in cells] if commas else cells, float)
        except ValueError:
            if quantity in _HEMISPHERES:
                read = partial(parse_degrees, hemispheres=_HEMISPHERES[quantity])
            else:
                read = partial(parse_number, marks={"."} if quantity in _LARGE else None)
            return each_distinct(read, cells, float)

    def _keep_data(self, lines: list[str], numbers: Sequence[int], separator: str) -> None:
        """Leave out blank rows, comments, a row of units and repeats of the header."""
        width, kept = len(self.headings), []
        self.lines: list[int] = []  # each row's number in the file
        self._overfull = ""  # told later, since a file of another kind should be told just that
        for line, number in zip(lines, numbers, strict=True):
            if line.count(separator) != width - 1 or line[:1] not in _DIGITS:
                row = line.split(separator)
                if self._is_no_data(row):
                    continue
                if "".join(row[width:]).strip():
                    self._overfull = self._overfull or (
                        f"{self.path}, line {number}: {len(row)} values under {width} "
                        "headings; with decimal commas, separate the values by semicolons"
                    )
                line = separator.join((row + [""] * width)[:width])
            kept.append(line)
            self.lines.append(number)
        # One flat list: a list a row would keep the garbage collector busy for most of the time.
        self._cells = separator.join(kept).split(separator) if kept else []

    def _is_no_data(self, row: list[str]) -> bool:
        cells = [cell.strip(" \t\x1a\xa0\ufeff") for cell in row]
        if not any(cells) or cells == self.headings or re.match("#(?![A-Z/]+!?$)", cells[0]):
            return True
        if self.lines or len(cells) < len(self._columns):
            return False
        units = {q: cells[n].strip("()[]") for q, n in self._columns.items() if n < len(cells)}
        numeric = [unit for quantity, unit in units.items() if quantity in _NUMERIC]
        if any(numeric) and all(re.fullmatch(r"1|1e-3|(?![-+.,]?\d).*", unit) for unit in numeric):
            self._units |= {quantity: unit for quantity, unit in units.items() if unit}
            return True
        return False


@dataclass(frozen=True)
class _HeadingRow:
    """`meanings` holds each heading's quantity and unit, "" where it has none that we know."""

    line: int
    delimiter: str
    headings: list[str]
    meanings: list[tuple[str, str]]

    def fit(self) -> tuple[int, int]:
        """More known columns fit better, and then fewer unknown ones: a title has many."""
        known = len({quantity for quantity, _ in self.meanings} - {""})
        return known, known - sum(map(bool, self.headings))


def _find_headings(content: str, named: Mapping[str, str]) -> _HeadingRow | None:
    """The line and the delimiter that fit best. `named` maps quantities to further headings."""
    known, options = table_headings(named), []
    for number, line in enumerate(islice(io.StringIO(content), _HEADER_WITHIN), 1):
        for delimiter in _DELIMITERS if re.search("[a-z]{2}", line, re.I) else "":
            words = line.strip("#% \n") if delimiter == " " else line.rstrip("\n")
            cells = next(csv.reader([words], delimiter=delimiter, skipinitialspace=True))
            headings = [cell.strip(" \t#%\ufeff") for cell in cells]
            meanings = [meaning(heading, known) for heading in headings]
            options.append(_HeadingRow(number, delimiter, headings, meanings))
    best = max(options, key=_HeadingRow.fit, default=None)
    return best if best and best.fit()[0] else None


def _rows_under(header: _HeadingRow, content: str) -> tuple[list[str], Sequence[int], str]:
    """The rows with quoting undone, their line numbers, and their separator."""
    delimiter = header.delimiter
    if '"' not in content and delimiter != " ":
        lines = content.replace(f"{delimiter} ", delimiter).split("\n")[header.line :]
        return lines, range(header.line + 1, header.line + 1 + len(lines)), delimiter
    text = islice(io.StringIO(content), header.line, None)
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    lines, numbers = [], []
    for row in reader:
        lines.append(_UNIT_SEPARATOR.join(row))
        numbers.append(header.line + reader.line_num)
    return lines, numbers, _UNIT_SEPARATOR
