"""An archive of SST or sea level, read only where and when it is needed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np

from sspkeras.parallel import map_chunks
from sspkeras.sources.inputs import (
    CSV_ENDINGS,
    NETCDF_ENDINGS,
    Files,
    expand,
    label,
    warn_passed_over,
)
from sspkeras.sources.periods import settle
from sspkeras.sources.regrid import Cells, runs
from sspkeras.sources.surface_files import TITLES, GriddedField, Layer
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box
from sspkeras_edge.stencil import OLDEST_DAYS, REACH, Stencils, SurfaceGrid
from sspkeras_edge.times import DAY, Time, match_periods, parse_time

MOST_GRID_VALUES = 500_000_000
_CHUNK_PERIODS = 8
# How many periods back each pass looks. Most positions need only the first; clouds, the second.
_PASSES = ((0, 0), (1, 7), (8, 10**9))


def open_surface(
    files: Files, field: Literal["sst", "sea_level"], *, variable: str | None = None
) -> "SurfaceArchive":
    """Index the files' periods. `variable` names the field where the files' own names don't."""
    if field not in TITLES:
        raise InputError(f"the field is 'sst' or 'sea_level', not {field!r}")
    sources = expand(files, (*NETCDF_ENDINGS, *CSV_ENDINGS))
    reader = GriddedField(field, variable)
    layers, unsuitable = reader.layers(sources)
    if not layers:
        raise unsuitable[0] if unsuitable else InputError(f"{label(sources[0])}: it has no times")
    warn_passed_over(unsuitable)
    return SurfaceArchive(reader, layers)


@dataclass(frozen=True)
class _Periods:
    """Consecutive periods, each with its layers, best first."""

    reader: GriddedField
    start: np.ndarray
    end: np.ndarray
    layers: Sequence[Sequence[Layer]]

    def __getitem__(self, part: slice) -> "_Periods":
        return _Periods(self.reader, self.start[part], self.end[part], self.layers[part])

    def grid(self, cells: Cells) -> SurfaceGrid:
        values = np.full((len(self.start), cells.height, cells.width), np.nan, np.float32)
        wanted = [(n, layer) for n, layers in enumerate(self.layers) for layer in layers]
        for _, group in groupby(wanted, lambda item: id(item[1].source)):
            periods, layers = zip(*group, strict=True)
            for period, found in zip(periods, self.reader.read(layers, cells), strict=True):
                np.copyto(values[period], found, where=np.isnan(values[period]))
        return SurfaceGrid(cells.south, cells.west, values, self.start, self.end)


@dataclass(frozen=True)
class _Chunk:
    periods: _Periods
    rows: np.ndarray
    latitude: np.ndarray
    longitude: np.ndarray
    time: np.ndarray

    def match(self) -> tuple[np.ndarray, Stencils]:
        grid = self.periods.grid(Cells.around(self.latitude, self.longitude, REACH))
        stencils = grid.stencils(self.latitude, self.longitude, self.time)
        found = stencils.usable
        return self.rows[found], stencils[found]


class SurfaceArchive:
    """Periods from `start` up to `end`, in rising order. Values are Celsius, or metres."""

    def __init__(self, reader: GriddedField, layers: Sequence[Layer]) -> None:
        stamp, start, end = np.array([(one.stamp, one.start, one.end) for one in layers]).T
        settle(stamp, start, end)
        preliminary = ["preliminary" in Path(label(one.source)).name for one in layers]
        order = np.lexsort((preliminary, -end.astype(np.int64), start))
        groups = [list(same) for _, same in groupby(order, lambda n: (start[n], end[n]))]
        first = [group[0] for group in groups]
        self.start, self.end = start[first], end[first]
        held = [[layers[n] for n in g if preliminary[n] == preliminary[g[0]]] for g in groups]
        self._periods = _Periods(reader, self.start, self.end, held)

    def grid(self, box: Box, first: Time | None = None, last: Time | None = None) -> SurfaceGrid:
        """Means over the cells that the box touches, for the periods matching `first` to `last`."""
        since = 0 if first is None else max(0, match_periods(self.start, parse_time(first)))
        until = len(self.start) - 1 if last is None else match_periods(self.start, parse_time(last))
        periods, cells = self._periods[since : until + 1], Cells.covering(box)
        if len(periods.start) * cells.height * cells.width > MOST_GRID_VALUES:
            raise InputError(f"{len(periods.start):,} periods of the box {box} won't fit in memory")
        return periods.grid(cells)

    def stencils(
        self,
        latitude: np.ndarray,
        longitude: np.ndarray,
        time: np.ndarray,
        *,
        scheduler: str | None = None,
    ) -> Stencils:
        """For each position, the period that holds its time or the latest earlier one with values.

        `scheduler` is the address of a Dask cluster whose workers see the files at the same paths.
        """
        latitude, longitude = np.asarray(latitude, float), np.asarray(longitude, float)
        time = np.asarray(time, "datetime64[s]")
        result = Stencils.missing(len(time))
        newest = match_periods(self.start, time)
        oldest = np.maximum.accumulate(self.end).searchsorted(time - int(OLDEST_DAYS) * DAY)
        waiting = (np.abs(latitude) <= 90) & np.isfinite(longitude) & ~np.isnat(time)
        for least, most in _PASSES:
            since, until = np.maximum(newest - most, oldest), newest - least
            rows = np.flatnonzero(waiting & (since <= until))
            chunks = (
                _Chunk(self._periods[part], some, latitude[some], longitude[some], time[some])
                for part, some in self._parts(rows, since[rows], until[rows])
            )
            # Chunks come oldest first, so a newer value replaces an older one.
            for found, stencils in map_chunks(_Chunk.match, chunks, scheduler=scheduler):
                result[found] = stencils
                waiting[found] = False
        return result

    def _parts(
        self, rows: np.ndarray, since: np.ndarray, until: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Short runs of the periods that any row wants, each with the rows that want it."""
        size = len(self.start) + 1
        wanted = np.cumsum(np.bincount(since, None, size) - np.bincount(until + 1, None, size))
        for run in runs(np.flatnonzero(wanted)) if rows.size else ():
            for first in range(run.start, run.stop, _CHUNK_PERIODS):
                stop = min(first + _CHUNK_PERIODS, run.stop)
                yield slice(first, stop), rows[(since < stop) & (until >= first)]
