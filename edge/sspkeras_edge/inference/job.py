"""The rows that a model must be run on, with their surface inputs and casts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.inference.assimilation.cast_filter import CastFilter
from sspkeras_edge.inference.sst_reading import SstReading
from sspkeras_edge.inference.stencil import Field, Stencils, check_sst
from sspkeras_edge.reading import Cast

# Degrees at each wanted position and time, a reading of another, a field, or nothing.
SurfaceInput = float | np.ndarray | SstReading | Field | None


@dataclass(frozen=True)
class Job:
    latitude: np.ndarray
    longitude: np.ndarray
    time: np.ndarray
    sst: Stencils
    sea_level: Stencils | None
    casts: CastFilter | None
    hindsight: bool

    @classmethod
    def of(
        cls,
        latitude: np.ndarray,
        longitude: np.ndarray,
        time: np.ndarray,
        sst: SurfaceInput,
        sea_level: Field | None,
        casts: Sequence[Cast] | CastFilter,
        hindsight: bool = False,
    ) -> "Job":
        if sea_level is not None and not hasattr(sea_level, "stencils"):
            raise InputError("sea level must be a field, such as a SurfaceGrid")
        rows = latitude, longitude, time
        height = None if sea_level is None else sea_level.stencils(*rows)
        measured = casts if isinstance(casts, CastFilter) else CastFilter(casts) if casts else None
        return cls(*rows, _sst_stencils(sst, *rows), height, measured, hindsight)

    @property
    def count(self) -> int:
        return len(self.time)

    def part(self, first: int, stop: int) -> "Job":
        """Some of the rows, as a job that stands alone."""
        rows = slice(first, stop)
        place = {name: getattr(self, name)[rows] for name in ("latitude", "longitude", "time")}
        surface = {"sst": self.sst[rows], "sea_level": self.sea_level and self.sea_level[rows]}
        return replace(self, **place, **surface)  # type: ignore[arg-type]


def _sst_stencils(
    sst: Any, latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray
) -> Stencils:
    if sst is None:
        return Stencils.missing(len(latitude))
    if isinstance(sst, int | float):  # the usual case, for which the general way is slow
        check_sst(sst)
        return Stencils.of_readings(np.full(len(latitude), sst))
    return (sst if hasattr(sst, "stencils") else SstReading(sst)).stencils(
        latitude, longitude, time
    )
