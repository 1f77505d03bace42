"""Surface values around a position: the one form in which SST and sea level reach a model."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol, Self

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import wrap_longitude
from sspkeras_edge.reading import RANGES
from sspkeras_edge.times import DAY, day_of_year, match_periods

SIDE = 5
REACH = SIDE // 2
OFFSETS = np.arange(-REACH, REACH + 1)
_TOUCHING = np.outer(abs(OFFSETS) <= 1, abs(OFFSETS) <= 1).ravel()
SST_RANGE = RANGES["sst"]  # degrees Celsius
SEA_LEVEL_RANGE = (-3.0, 3.0)  # metres of absolute dynamic topography
STALE_DAYS = 3.0
OLDEST_DAYS = 120.0  # older fields are not used at all

Arrays = dict[str, np.ndarray]  # a graph's inputs or outputs by name, with a row for each profile


@dataclass(frozen=True)
class Stencils:
    """The 5 x 5 one-degree cells centred on the cell that holds each position.

    `values` is (position, south to north, west to east), NaN where missing. `age` is days since
    the field's period ended, negative within it. `period` is its length in days; 0 marks a reading
    at the position itself, held in the centre cell.
    """

    values: np.ndarray
    age: np.ndarray
    period: np.ndarray

    @classmethod
    def missing(cls, count: int) -> Self:
        values = np.empty((count, SIDE, SIDE), np.float32)
        values.fill(np.nan)
        return cls(values, np.zeros(count, np.float32), np.zeros(count, np.float32))

    @classmethod
    def of_readings(cls, readings: np.ndarray, age: np.ndarray | None = None) -> Self:
        """One value at each position, which a model takes as a uniform anomaly.

        A reading from a little later counts as current, since a model refuses a negative age.
        """
        stencils = cls.missing(len(readings))
        stencils.values[:, REACH, REACH] = readings
        if age is not None:
            np.maximum(age, 0, out=stencils.age)
        return stencils

    @property
    def usable(self) -> np.ndarray:
        """Whether each position has a value in its own cell or one that touches it."""
        return np.isfinite(self.values).reshape(-1, SIDE * SIDE).dot(_TOUCHING)  # quicker than any

    def at(self, latitude: np.ndarray, longitude: np.ndarray, centred_on: Any = None) -> np.ndarray:
        """Each one's value at a position, bilinear among the cells present; NaN with none.

        `centred_on` is the latitudes and longitudes for which they were cut, if not these.
        """
        position = graph_position(latitude, longitude)
        corner = np.floor(position if centred_on is None else graph_position(*centred_on))
        within = wrap_longitude(position - corner)[..., None]
        north, east = np.maximum(1 - abs(within - 0.5 - OFFSETS), 1e-3).astype(np.float32)
        weight = north[:, :, None] * east[:, None] * np.isfinite(self.values)
        with np.errstate(invalid="ignore"):
            return np.nansum(weight * self.values, (1, 2)) / weight.sum((1, 2))

    def __getitem__(self, rows: slice | np.ndarray) -> "Stencils":
        return Stencils(self.values[rows], self.age[rows], self.period[rows])

    def __setitem__(self, rows: slice | np.ndarray, other: "Stencils") -> None:
        self.values[rows], self.age[rows], self.period[rows] = other.values, other.age, other.period

    def model_inputs(self, name: str) -> Arrays:
        """The graph's inputs for the field `sst` or `sea_level`."""
        present = np.isfinite(self.values)
        return {
            name: np.where(present, self.values, np.float32(0)),
            f"{name}_mask": present.astype(np.float32),
            f"{name}_age": self.age,
            f"{name}_period": self.period,
        }


class Field(Protocol):
    """SST or sea level in any form that can give stencils, such as a `SurfaceGrid`."""

    def stencils(
        self, latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray
    ) -> Stencils: ...


@dataclass(frozen=True)
class SurfaceGrid:
    """A field on whole-degree cells, for one or more periods in rising order.

    Parameters
    ----------
    south, west : int
        The first cell's edges, in degrees north and east.
    values : numpy.ndarray
        float32 (period, south to north, west to east), NaN where missing. SST is in degrees
        Celsius, and sea level in metres.
    start, end : numpy.ndarray
        UTC, as `datetime64`. A period runs from its start up to, not including, its end.

    Examples
    --------
    >>> from sspkeras_edge import Estimator
    >>> day = np.array(["2026-02-01"], "datetime64[s]")
    >>> sst = SurfaceGrid(-23, 78, np.full((1, 5, 5), 27, np.float32), day, day + 86400)
    >>> Estimator().estimate(-20.3, 80.4, "2026-02-04", sst=sst).sst_age
    2.0
    """

    south: int
    west: int
    values: np.ndarray
    start: np.ndarray
    end: np.ndarray

    def stencils(self, latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray) -> Stencils:
        """For each position, the latest period begun by its time that has a value close by.

        Parameters
        ----------
        latitude, longitude, time : numpy.ndarray
            Equally long: degrees north and east, and UTC as `datetime64`.
        """
        result = Stencils.missing(len(latitude))
        periods = match_periods(self.start, time)
        waiting = np.flatnonzero(periods >= 0)
        while waiting.size:
            period = periods[waiting]
            found = Stencils(
                self._cells(period, latitude[waiting], longitude[waiting]),
                (time[waiting] - self.end[period]) / DAY,
                (self.end[period] - self.start[period]) / DAY,
            )
            recent, usable = found.age <= OLDEST_DAYS, found.usable
            result[waiting[recent & usable]] = found[recent & usable]
            waiting = waiting[recent & ~usable & (period > 0)]
            periods[waiting] -= 1
        return result

    def _cells(self, period: np.ndarray, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        # Rounded as the graph rounds, so that both pick the same cell at its very edge.
        row, column = np.floor(graph_position(latitude, longitude)).astype(int)[:, :, None, None]
        corner = row - (REACH + self.south), column - (REACH + self.west)
        return cut_square(self.values, period[:, None, None], *corner, SIDE)


def cut_square(values: np.ndarray, layer: Any, row: Any, column: Any, side: int) -> np.ndarray:
    """One-degree cells from (layer, row, column) northward and eastward, NaN where they overhang.

    The indices are numbers for one square, or arrays of (square, 1, 1) for many.
    """
    (_, height, width), steps = values.shape, np.arange(side)
    rows, columns = row + steps[:, None], wrap_longitude(column + steps, west=0)
    inside = (rows >= 0) & (rows < height) & (columns < width)
    return np.where(inside, values[layer, rows % height, columns % width], np.float32(np.nan))


def graph_position(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """Latitudes and longitudes as a model is given them."""
    return np.array([latitude, wrap_longitude(longitude)], np.float32)


def model_inputs(
    latitude: np.ndarray,
    longitude: np.ndarray,
    time: np.ndarray,
    sst: Stencils,
    sea_level: Stencils | None,
) -> Arrays:
    """Every input of the graph, by name. Sea level must have had its rise taken off."""
    position = graph_position(latitude, longitude)
    day = day_of_year(time).astype(np.float32)
    inputs = {"latitude": position[0], "longitude": position[1], "day_of_year": day}
    height = _no_sea_level(len(day)) if sea_level is None else sea_level.model_inputs("sea_level")
    return inputs | sst.model_inputs("sst") | height


@lru_cache(maxsize=2)  # to make these takes a twentieth of one estimate's time
def _no_sea_level(count: int) -> Arrays:
    return Stencils.missing(count).model_inputs("sea_level")


def check_sst(degrees: float) -> None:
    low, high = SST_RANGE
    if not low <= degrees <= high:
        hint = "; is it in kelvin?" if 270 <= degrees <= 315 else ""
        raise InputError(f"SST {degrees:g} is not between {low:g} and {high:g} Celsius{hint}")
