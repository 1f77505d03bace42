"""The rows that a model must be run on: those wanted, then the casts that bear on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sspkeras_edge.inference.assimilation import MOST_CASTS, CastIndex, event
from sspkeras_edge.inference.stencil import Stencils, check_sst
from sspkeras_edge.reading import Cast


class Field(Protocol):
    """SST or sea level in any form that can give stencils, such as a `SurfaceGrid`."""

    def stencils(
        self, latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray
    ) -> Stencils: ...


SurfaceInput = float | Field | None  # a reading at the position itself, a field, or nothing


@dataclass(frozen=True)
class Job:
    """The first `count` rows are wanted. `casts` gives their nearby casts, each with its row."""

    count: int
    latitude: np.ndarray
    longitude: np.ndarray
    time: np.ndarray
    sst: Stencils
    sea_level: Stencils
    casts: dict[int, list[tuple[Cast, int]]]

    @classmethod
    def of(
        cls,
        latitude: np.ndarray,
        longitude: np.ndarray,
        time: np.ndarray,
        sst: SurfaceInput,
        sea_level: SurfaceInput,
        casts: Sequence[Cast],
    ) -> "Job":
        count = len(latitude)
        nearby: dict[int, list[tuple[Cast, int]]] = {}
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
                    nearby.setdefault(row, []).append((cast, row_at[place]))
            if len(places) > count:
                latitude, longitude, time = (np.array(part) for part in zip(*places, strict=True))
        fields = (_stencils(source, latitude, longitude, time) for source in (sst, sea_level))
        return cls(count, latitude, longitude, time, next(fields), next(fields), nearby)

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
        place = self.latitude[rows], self.longitude[rows], self.time[rows]
        return Job(len(wanted), *place, self.sst[rows], self.sea_level[rows], casts)


def _stencils(
    source: SurfaceInput, latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray
) -> Stencils:
    if source is None:
        return Stencils.missing(len(latitude))
    if isinstance(source, int | float | np.number):
        check_sst(float(source))
        return Stencils.of_readings(np.full(len(latitude), source))
    return source.stencils(latitude, longitude, time)
