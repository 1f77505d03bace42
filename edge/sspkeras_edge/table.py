"""CSV files as spreadsheets, loggers and ERDDAP save them, read by what their columns mean."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.spelling import (
    Misspelt,
    decimal_marks,
    each_distinct,
    parse_degrees,
    parse_number,
    parse_times,
)
from sspkeras_edge.units import is_unit, plain, to_standard
from sspkeras_edge.unsuitable import Unsuitable

MOST_BYTES = 500_000_000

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
_HEMISPHERES = {"latitude": "NS", "longitude": "EW"}
_LARGE = ("depth", "pressure", "sound_speed")  # may be written with a thousands separator
_NUMERIC = (*_HEMISPHERES, *_LARGE, "temperature", "salinity", "sst", "sea_level")
_PLAIN_SUFFIXES = re.compile("utc|gmt|z|psu|pss78|ppt|dd|deg(rees?)?(n|e|north|east)?|n|e")
_DELIMITERS = ",;\t| "
_HEADER_WITHIN = 200  # lines


def read_text(path: Path) -> str:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path}: text files over {MOST_BYTES // 10**6} MB are refused; split it")
    content = path.read_text(encoding="utf-8-sig", errors="replace")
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
        self._content = read_text(self.path) if content is None else content
        self._known = _QUANTITY | {plain(name): q for q, name in (named or {}).items()}
        try:
            self._skip, self._delimiter, self.headings = self._find_header()
            rows = list(self._reader())
        except csv.Error:
            raise InputError(f"{path}: not a CSV table; is a quotation mark unclosed?") from None
        self._columns: dict[str, int] = {}
        self._units: dict[str, str] = {}
        for column, heading in enumerate(self.headings):
            quantity, unit = self._meaning(heading)
            if quantity in self._columns and heading == self.headings[self._columns[quantity]]:
                raise InputError(f"{path}: two columns are headed {heading!r}")
            if quantity and (quantity not in self._columns or heading in (named or {}).values()):
                self._columns[quantity], self._units[quantity] = column, unit
        self._keep_data(rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, quantity: str) -> bool:
        return quantity in self._columns or (quantity == "time" and "date" in self._columns)

    def require(self, *quantities: str) -> None:
        if missing := [quantity for quantity in quantities if quantity not in self]:
            raise self.lacks(" or ".join(missing))
        if not self._rows:
            raise Unsuitable(self.path, "no rows under the header")

    def lacks(self, what: str) -> Unsuitable:
        found = ", ".join(" ".join(heading.split())[:30] for heading in self.headings[:12])
        return Unsuitable(self.path, f"no {what} column", f"its header is: {found}")

    def cells(self, column: str | int) -> list[str]:
        return list(map(itemgetter(self._columns.get(column, column)), self._rows))  # type: ignore[arg-type]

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

    def times(self) -> np.ndarray:
        """datetime64[s], NaT for blanks, from one column or from a date and a time of day."""
        column = "time" if "time" in self._columns else "date"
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
        cell = (cell or self.cells(column if column in self._columns else "date")[row]).strip()
        what = f"{name} {cell[:40]!r}" if cell else name
        return InputError(f"{self.path}, line {self._line(self._records[row])}: {what} {problem}")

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
            return np.array([cell.replace(",", ".") for cell in cells], float)
        except ValueError:
            if quantity in _HEMISPHERES:
                read = partial(parse_degrees, hemispheres=_HEMISPHERES[quantity])
            else:
                read = partial(parse_number, marks={"."} if quantity in _LARGE else None)
            return each_distinct(read, cells, float)

    def _meaning(self, heading: str) -> tuple[str, str]:
        """The quantity and the unit in such headings as `Depth (ft)` or `temp_degC`."""
        if plain(heading) in self._known:
            return self._known[plain(heading)], ""
        if bracketed := re.fullmatch(r"(.+?)[(\[](.*)[)\]]\W*", heading):
            return self._known.get(plain(bracketed[1]), ""), bracketed[2]
        for gap in re.finditer(r"[\W_]+(?:in\W+)?", heading):
            name, unit = plain(heading[: gap.start()]), heading[gap.end() :]
            if name in self._known and (is_unit(unit) or _PLAIN_SUFFIXES.fullmatch(plain(unit))):
                return self._known[name], unit
        return "", ""

    def _find_header(self) -> tuple[int, str, list[str]]:
        """The line and the separator that give the most columns we know."""
        options = []
        for number, line in enumerate(islice(io.StringIO(self._content), _HEADER_WITHIN)):
            for delimiter in _DELIMITERS if re.search("[a-z]{2}", line, re.I) else "":
                cells = next(
                    csv.reader([line.strip("\n")], delimiter=delimiter, skipinitialspace=True)
                )
                headings = [cell.strip(" \t#%\ufeff") for cell in cells]
                headings = headings[1:] if delimiter == " " and not headings[0] else headings
                known = len({self._meaning(heading)[0] for heading in headings} - {""})
                options.append(
                    (-known, len([*filter(None, headings)]) - known, number, delimiter, headings)
                )
        if not options or not min(options)[0]:
            advice = "its columns need names, such as time,latitude,longitude"
            raise Unsuitable(self.path, "no header row", advice)
        *_, number, delimiter, headings = min(options)
        return number + 1, delimiter, headings

    def _reader(self) -> Any:
        lines = islice(io.StringIO(self._content), self._skip, None)
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)

    def _line(self, record: int) -> int:
        reader = self._reader()
        next(islice(reader, record, None))
        return self._skip + reader.line_num

    def _keep_data(self, rows: list[list[str]]) -> None:
        """Leave out blank rows, comments, a row of units and repeats of the header."""
        width, key = len(self.headings), min(self._columns.values())
        self._records: list[int] = []
        for record, row in enumerate(rows):
            if len(row) != width or not row[key][-1:].isdigit() or row[0][:1] == "#":
                if self._is_no_data(row):
                    continue
                if "".join(row[width:]).strip():
                    raise InputError(
                        f"{self.path}, line {self._line(record)}: {len(row)} values under {width} "
                        "headings; with decimal commas, separate the values by semicolons"
                    )
                row += [""] * (width - len(row))
            self._records.append(record)
        self._rows: Sequence[list[str]] = [rows[record] for record in self._records]

    def _is_no_data(self, row: list[str]) -> bool:
        if len(row) == len(self.headings) and row[0][:1].isdigit():
            return False
        cells = [cell.strip(" \t\x1a\xa0\ufeff") for cell in row]
        if not any(cells) or cells == self.headings or re.match("#(?![A-Z/]+!?$)", cells[0]):
            return True
        if self._records or len(cells) < len(self._columns):
            return False
        units = {q: cells[n].strip("()[]") for q, n in self._columns.items() if n < len(cells)}
        numeric = [unit for quantity, unit in units.items() if quantity in _NUMERIC]
        if any(numeric) and all(re.fullmatch(r"1|1e-3|(?![-+.,]?\d).*", unit) for unit in numeric):
            self._units |= {quantity: unit for quantity, unit in units.items() if unit}
            return True
        return False
