"""The headings and cells of a CSV file, as spreadsheets, loggers and ERDDAP save it."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import islice
from pathlib import Path

import numpy as np

from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.reading.parsing import (
    HEMISPHERES,
    Misspelt,
    decimal_marks,
    each_distinct,
    once_if_alike,
    parse_degrees,
    parse_number,
)
from sspkeras_edge.reading.quantities import (
    NAMES,
    columns_by_quantity,
    meaning,
    plain,
    table_headings,
    with_unit,
)
from sspkeras_edge.reading.text import read_bytes

LARGE = ("depth", "pressure", "absolute_pressure", "sound_speed")  # may have thousands separators
NUMERIC = ("latitude", "longitude", *LARGE, "temperature", "salinity", "sst", "sea_level")

_DELIMITERS = ",;\t| "
_HEADER_LINES, _HEADER_CHARACTERS = 200, 200_000
_WORD, _NUMBER = re.compile("[a-z]{2}", re.I), re.compile(r"(?<![\w.])\d[\d.]*")
_SUMMARY = re.compile(
    r"(min|max)(im(um|a))?|means?|median|averages?|avg|st(an)?d(ard)?[ .]*(dev\w*)?|"
    r"total|sum|count",
    re.I,
)
_TWIN_SENSORS = ("temperature", "salinity", "conductivity", "sound_speed", "")
_UNIT_SEPARATOR, _DIGITS = "\x1f", frozenset("0123456789-")
_HUGE = 1e100  # past any fill value, and short of overflow
_Named = tuple[tuple[str, str], ...]


class Sheet:
    """Columns by quantity (`latitude`, `sound_speed`). `named` maps quantities to headings.

    Attributes
    ----------
    headings, meanings : list
        Each column's heading, and its quantity; "" where it has none that we know.
    columns, units : dict
        The column that serves for each quantity, and its unit.
    lines : sequence of int
        Each row's number in the file.
    summary_rows : int
        How many rows of minima, means and the like were left out.
    """

    def __init__(
        self,
        path: str | Path,
        named: Mapping[str, str] | None = None,
        content: str | None = None,
        lines_above: int = 0,
    ) -> None:
        self.path = path if isinstance(path, Path) else Path(path)
        if content is None:
            content = read_bytes(self.path).decode(errors="replace")
        try:
            if (header := _find_headings(content, tuple((named or {}).items()))) is None:
                advice = "its columns need names, such as time,latitude,longitude"
                raise Unsuitable(path, "no header row", advice)
            lines, numbers, separator = _rows_under(*header, content)
        except csv.Error:
            raise InputError(f"{path}: not a CSV table; is a quotation mark unclosed?") from None
        row = header[1]
        if row.repeated:
            raise InputError(f"{path}: two columns are headed {row.repeated!r}")
        self.headings, self.meanings, self.columns = row.headings, row.meanings, dict(row.columns)
        self.units = {quantity: row.units[column] for quantity, column in row.columns.items()}
        self.summary_rows = 0
        self._overfull = ""  # told later, since a file of another kind should be told just that
        self.lines = [n + lines_above for n in numbers] if lines_above else numbers
        self._rows, self._separator, self._has_commas = lines, separator, False
        self._parsed = _parsed_at_once(lines, separator, row.types)
        if not self._parsed:
            self._keep_data()

    def __len__(self) -> int:
        return len(self.lines)

    def lacks(self, what: str) -> Unsuitable:
        found = ", ".join(" ".join(heading.split())[:30] for heading in self.headings[:12])
        return Unsuitable(self.path, f"no {what} column", f"its header is: {found}")

    def cells(self, column: str | int) -> list[str]:
        if self._overfull:
            raise InputError(self._overfull)
        number = self.columns[column] if isinstance(column, str) else column
        if self._parsed and self._parsed[number].dtype == object:
            return self._parsed[number].tolist()
        return self._cells[number :: len(self.headings)]

    def first_cell(self, column: int) -> str:
        """The first that is not blank."""
        cells = (row.split(self._separator)[column] for row in self._rows)
        return next(filter(None, map(str.strip, cells)), "")

    def fault(self, row: int, column: str | int, problem: str, cell: str = "") -> InputError:
        """The error for one cell, with its line."""
        name = column if isinstance(column, str) else self.headings[column]
        if not cell and (column in self.columns or isinstance(column, int)):
            cell = self.cells(column)[row]
        what = f"{name} {cell.strip()[:40]!r}" if cell.strip() else name
        return InputError(f"{self.path}, line {self.lines[row]}: {what} {problem}")

    def headed(self, pattern: str) -> int | None:
        """The first column with no meaning of its own whose plain heading matches."""
        return next((n for n, words in self.others.items() if re.fullmatch(pattern, words)), None)

    def after(self, column: int, pattern: str) -> int | None:
        """The next column, if its plain heading matches."""
        return column + 1 if re.fullmatch(pattern, self.others.get(column + 1, "?")) else None

    def unit_column(self, quantity: str) -> int | None:
        if quantity not in self.columns or not any("uni" in h for h in self.others.values()):
            return None
        column, names = self.columns[quantity], NAMES[quantity].anywhere.split()
        stems = "|".join(map(plain, [self.headings[column], *names]))
        named = self.headed(f"({stems})units?|units?(of)?({stems})")
        return self.after(column, "units?") if named is None else named

    def words(self, column: str | int) -> np.ndarray:
        if isinstance(column, str) and column not in self.columns:
            return np.full(len(self), "")
        return once_if_alike(
            lambda cells: np.strings.strip(np.array(cells, "U64")), self.cells(column)
        )

    @cached_property
    def others(self) -> dict[int, str]:
        """The plain headings of the columns with no meaning of their own."""
        return {
            n: plain(heading) for n, heading in enumerate(self.headings) if not self.meanings[n]
        }

    @contextmanager
    def blaming(self, column: str | int, cells: list[str]) -> Iterator[None]:
        try:
            yield
        except Misspelt as error:
            raise self.fault(cells.index(error.cell), column, str(error), error.cell) from None

    def floats(self, column: str | int) -> np.ndarray:
        """As written, NaN for blanks."""
        number = self.columns[column] if isinstance(column, str) else column
        if self._parsed and self._parsed[number].dtype == float:
            values = self._parsed[number].copy()
        else:
            cells = self.cells(column)
            with self.blaming(column, cells):
                values = once_if_alike(partial(self._parse, str(column)), cells)
        if np.count_nonzero(huge := abs(values) > _HUGE):
            raise self.fault(int(huge.argmax()), column, "is not a number")
        return values

    def _parse(self, quantity: str, cells: list[str]) -> np.ndarray:
        numeric = [q for q in NUMERIC if q in self.columns] if self._has_commas else []
        if quantity in LARGE and any("," in "".join(self.cells(q)) for q in numeric):
            marks = decimal_marks(cells, thousands=True)
            for other in () if marks else numeric:
                marks |= decimal_marks(self.cells(other), thousands=other in LARGE)
            return each_distinct(partial(parse_number, marks=marks), cells, float)
        try:
            dotted = [cell.replace(",", ".") for cell in cells] if self._has_commas else cells
            return np.array(dotted, float)
        except ValueError:
            if quantity in HEMISPHERES:
                read = partial(parse_degrees, hemispheres=HEMISPHERES[quantity])
            else:
                read = partial(parse_number, marks={"."} if quantity in LARGE else None)
            return each_distinct(read, cells, float)

    def _keep_data(self) -> None:
        """Leave out blank rows, comments, summaries, a row of units and repeats of the header."""
        lines, numbers, separator, width = (
            self._rows,
            self.lines,
            self._separator,
            len(self.headings),
        )
        odd = [
            row
            for row, line in enumerate(lines)
            if line.count(separator) != width - 1 or line[:1] not in _DIGITS
        ]
        unwanted: set[int] = set()
        for row in odd:
            cells = lines[row].split(separator)
            if self._is_no_data(cells, first=row == len(unwanted)):
                unwanted.add(row)
                continue
            if "".join(cells[width:]).strip():
                self._overfull = self._overfull or (
                    f"{self.path}, line {numbers[row]}: {len(cells)} values under {width} "
                    "headings; with decimal commas, separate the values by semicolons"
                )
            lines[row] = separator.join((cells + [""] * width)[:width])
        if unwanted:
            self._rows = [line for row, line in enumerate(lines) if row not in unwanted]
            self.lines = [number for row, number in enumerate(numbers) if row not in unwanted]
        self._has_commas = separator != "," and "," in "".join(self._rows)

    @cached_property
    def _cells(self) -> list[str]:
        """One flat list: a list a row would keep the garbage collector busy most of the time."""
        return self._separator.join(self._rows).split(self._separator) if self._rows else []

    def _is_no_data(self, row: list[str], *, first: bool) -> bool:
        cells = [cell.strip(" \t\x1a\xa0\ufeff") for cell in row]
        if not any(cells) or cells == self.headings or _is_comment(cells):
            return True
        if _SUMMARY.fullmatch(next(filter(None, cells)).strip(":.")):
            self.summary_rows += 1
            return True
        if not first or len(cells) < len(self.columns):
            return False
        units = {q: cells[n].strip("()[]") for q, n in self.columns.items() if n < len(cells)}
        numeric = [unit for quantity, unit in units.items() if quantity in NUMERIC]
        if not any(numeric) or not all(re.fullmatch(r"1|1e-3|(?![-+.,]?\d).*", u) for u in numeric):
            return False
        for quantity, unit in units.items():
            kind, unit = with_unit(quantity, unit)
            if kind not in self.columns:
                self.columns[kind] = self.columns.pop(quantity)
            if plain(unit):
                self.units[kind if quantity not in self.columns else quantity] = unit
        return True


def _is_comment(cells: list[str]) -> bool:
    """A spreadsheet's errors start with # too, and so does a date too wide for its column."""
    failed = re.fullmatch(r"#[A-Z/0]+[!?]?|#{3,}", cells[0]) and any(cells[1:])
    surely = re.fullmatch(r"#N/[AD]|#[¡¿]?[^\Wa-z]+(/0)?[!?]", cells[0])
    return cells[0].startswith("#") and not (failed or surely)


def _parsed_at_once(lines: list[str], separator: str, types: np.dtype) -> list[np.ndarray]:
    """Each column, if every line is a plain row. NumPy reads those three times as fast."""
    if not lines or lines[0][:1] not in _DIGITS:
        return []
    try:
        rows = np.loadtxt(lines, types, comments=None, delimiter=separator, ndmin=1)
    except ValueError:
        return []
    columns = [rows[name] for name in types.names or ()]
    first = columns[0].tolist() if columns[0].dtype == object else ["0"]
    plain_rows = len(rows) == len(lines) and min(first) >= "-" and max(first) < ":"
    return columns if plain_rows else []


@dataclass(frozen=True)
class _HeadingRow:
    delimiter: str
    headings: list[str]
    meanings: list[str]
    units: list[str]
    columns: dict[str, int]
    repeated: str
    types: np.dtype
    fit: tuple[int, int]  # more known columns fit better, then fewer unknown: a title has many


def _find_headings(content: str, named: _Named) -> tuple[int, _HeadingRow] | None:
    """The line that fits best, and its number."""
    best: tuple[int, _HeadingRow] | None = None
    start, wordless = 0, 0
    for number in range(1, _HEADER_LINES + 1):
        end = content.find("\n", start)
        line, start = content[start : end if end >= 0 else None][:_HEADER_CHARACTERS], end + 1
        known = best[1].fit[0] if best else 0
        if (known > 2 and len(_NUMBER.findall(line)) >= known) or (known and wordless > 4):
            break
        wordless = 0 if _WORD.search(line) else wordless + bool(_NUMBER.search(line))
        if not wordless and (row := _as_headings(line, named)).fit > (
            best[1].fit if best else (0, 0)
        ):
            best = number, row
        if end < 0:
            break
    return best


@lru_cache(maxsize=256)  # a folder's files have the same headings
def _as_headings(line: str, named: _Named) -> _HeadingRow:
    """With the delimiter that fits best."""
    known, options = _known_headings(named), []
    for delimiter in _DELIMITERS:
        words = line.strip("#% ") if delimiter == " " else line
        cells = next(csv.reader([words], delimiter=delimiter, skipinitialspace=True), [])
        headings = [cell.strip(" \t#%\ufeff") for cell in cells]
        pairs = [meaning(heading[:200], known) for heading in headings]
        meanings, units = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        columns = columns_by_quantity(headings, meanings)
        columns |= {q: headings.index(heading) for q, heading in named if heading in headings}
        single = [h for h, q in zip(headings, meanings, strict=True) if q not in _TWIN_SENSORS]
        repeated = next((heading for heading in single if single.count(heading) > 1), "")
        fit = len(columns), len(columns) - sum(map(bool, headings))
        types = np.dtype([("", float if quantity in NUMERIC else object) for quantity in meanings])
        options.append(
            _HeadingRow(delimiter, headings, meanings, units, columns, repeated, types, fit)
        )
    return max(options, key=lambda option: option.fit)


@lru_cache(maxsize=8)
def _known_headings(named: _Named) -> dict[str, str]:
    return table_headings(dict(named))


def _rows_under(
    line: int, header: _HeadingRow, content: str
) -> tuple[list[str], Sequence[int], str]:
    """The rows with quoting undone, their line numbers, and their separator."""
    delimiter = header.delimiter
    if '"' not in content and delimiter != " ":
        lines = content.rstrip("\n").split("\n")[line:]
        return lines, range(line + 1, line + 1 + len(lines)), delimiter
    text = islice(io.StringIO(content), line, None)
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    lines, numbers = [], []
    for row in reader:
        lines.append(_UNIT_SEPARATOR.join(row))
        numbers.append(line + reader.line_num)
    return lines, numbers, _UNIT_SEPARATOR
