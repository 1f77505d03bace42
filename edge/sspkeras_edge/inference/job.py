"""The rows that a model must be run on: those wanted, then the casts that bear on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.inference.assimilation import MOST_CASTS, CastIndex, event
from sspkeras_edge.inference.sst_reading import SstReading
from sspkeras_edge.inference.stencil import Field, Stencils, check_sst
from sspkeras_edge.reading import Cast

# Degrees at each wanted position and time, a reading of another, a field, or nothing.
SurfaceInput = float | np.ndarray | SstReading | Field | None


@dataclass(frozen=True)
class Job:
    """The first `count` rows are wanted. `casts` gives their nearby casts, each with its row."""

    count: int
    latitude: np.ndarray
    longitude: np.ndarray
    time: np.ndarray
    sst: Stencils
    sea_level: Stencils | None
    casts: dict[int, list[tuple[Cast, int]]]

    @classmethod
    def of(
        cls,
        latitude: np.ndarray,
        longitude: np.ndarray,
        time: np.ndarray,
        sst: SurfaceInput,
        sea_level: Field | None,
        casts: Sequence[Cast],
    ) -> "Job":
        if sea_level is not None and not hasattr(sea_level, "stencils"):
            raise InputError("sea level must be a field, such as a SurfaceGrid")
        count = len(latitude)
        nearby: dict[int, list[tuple[Cast, int]]] = {}
        wanted_by = list(range(count)) if casts else []  # the row on whose behalf each row is run
        if casts:
            index = CastIndex(casts)
            places = list(zip(latitude.tolist(), longitude.tolist(), time, strict=True))
            row_at = {place: row for row, place in enumerate(places)}
            for row in range(count):
                # Twice as many as are used, since some may turn out to hold nothing usable.
                for cast in index.near(event(*places[row]))[: 2 * MOST_CASTS]:
                    place = cast.latitude, cast.longitude, cast.time
                    if row_at.setdefault(place, len(places)) == len(places):
                        places.append(place)
                        wanted_by.append(row)
                    nearby.setdefault(row, []).append((cast, row_at[place]))
            if len(places) > count:
                if reading := _as_reading(sst):  # today's SST says nothing of an old cast's day
                    sst = reading.placed(latitude, longitude, time)[wanted_by]
                latitude, longitude, time = (np.array(part) for part in zip(*places, strict=True))
        rows = latitude, longitude, time
        height = None if sea_level is None else sea_level.stencils(*rows)
        return cls(count, *rows, _sst_stencils(sst, *rows), height, nearby)

    def wanted(self) -> "Job":
        """Without the casts."""
        return self._of_rows(slice(self.count), self.count, {})

    def part(self, first: int, stop: int) -> "Job":
        """Some of the wanted rows, as a job that stands alone."""
        wanted = range(first, min(stop, self.count))
        nearby = {row: self.casts[row] for row in wanted if row in self.casts} if self.casts else {}
        others = sorted({at for near in nearby.values() for _, at in near if at not in wanted})
        moved = {row: len(wanted) + number for number, row in enumerate(others)}
        casts = {
            row - first: [(cast, moved.get(at, at - first)) for cast, at in near]
            for row, near in nearby.items()
        }
        rows = np.append(np.arange(first, wanted.stop), np.array(others, int))
        return self._of_rows(rows, len(wanted), casts)

    def _of_rows(self, rows: Any, count: int, casts: dict[int, list[tuple[Cast, int]]]) -> "Job":
        place = self.latitude[rows], self.longitude[rows], self.time[rows]
        return Job(count, *place, self.sst[rows], self.sea_level and self.sea_level[rows], casts)


def _as_reading(sst: SurfaceInput) -> SstReading | None:
    if isinstance(sst, SstReading):
        return sst
    return None if sst is None or hasattr(sst, "stencils") else SstReading(sst)


def _sst_stencils(
    sst: Any, latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray
) -> Stencils:
    if sst is None:
        return Stencils.missing(len(latitude))
    if isinstance(sst, int | float):  # the usual case, for which the general way is slow
        check_sst(sst)
        return Stencils.of_readings(np.full(len(latitude), sst))
    return (_as_reading(sst) or sst).stencils(latitude, longitude, time)
