"""A sheet's values in our units. A column that qualifies another is used, or the file refused."""

import numpy as np

from sspkeras_edge.errors import Unsuitable
from sspkeras_edge.reading.parsing import HEMISPHERES
from sspkeras_edge.reading.quantities import to_standard
from sspkeras_edge.reading.sheet import Sheet
from sspkeras_edge.reading.sheet_positions import qualified_degrees
from sspkeras_edge.reading.sheet_times import has_time, read_times

CSV_ENDINGS = (".csv", ".tsv")


class Table(Sheet):
    """Columns by quantity (`latitude`, `sound_speed`). `named` maps quantities to headings."""

    def __contains__(self, quantity: str) -> bool:
        return has_time(self) if quantity == "time" else quantity in self.columns

    def require(self, *quantities: str) -> None:
        if missing := [quantity for quantity in quantities if quantity not in self]:
            raise self.lacks(" or ".join(missing))
        if not self.lines:
            raise Unsuitable(self.path, "no rows under the header")

    def numbers(self, column: str | int) -> np.ndarray:
        """Floats in standard units, NaN for blanks."""
        values, quantity = self.floats(column), str(column)
        if quantity in HEMISPHERES:
            return qualified_degrees(self, quantity, values)
        place, unit = f"{self.path}: {quantity}", self.units.get(quantity, "")
        if (beside := self.unit_column(quantity)) is None:
            return to_standard(values, quantity, unit, place)
        units = self.words(beside)
        for own in np.unique(units).tolist():
            values[units == own] = to_standard(values[units == own], quantity, own or unit, place)
        return values

    def position(self) -> tuple[np.ndarray, np.ndarray]:
        latitude, longitude = self.numbers("latitude"), self.numbers("longitude")
        for quantity, values, limit in (("latitude", latitude, 90), ("longitude", longitude, 360)):
            if (beyond := np.abs(values) > limit).any():
                raise self.fault(
                    int(beyond.argmax()), quantity, f"is not between -{limit} and {limit}"
                )
        return latitude, longitude

    def times(self, column: str = "time") -> np.ndarray:
        """datetime64[s] in UTC, NaT for blanks."""
        return read_times(self, column)
