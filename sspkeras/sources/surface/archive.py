"""An archive of SST or sea level, read only where and when it is needed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np
import xarray as xr

from sspkeras.parallel import map_chunks
from sspkeras.sources.inputs import (
    NETCDF_ENDINGS,
    Files,
    Source,
    expand,
    is_netcdf,
    label,
    warn_passed_over,
)
from sspkeras.sources.netcdf.opening import runs
from sspkeras.sources.netcdf.periods import settle
from sspkeras.sources.surface.fields import TITLES
from sspkeras.sources.surface.gridded import GriddedField, Layer
from sspkeras.sources.surface.regrid import Cells
from sspkeras.sources.surface.stations import Stations
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.geo import Box
from sspkeras_edge.inference import OLDEST_DAYS, REACH, Stencils, SurfaceGrid, graph_position
from sspkeras_edge.reading import CSV_ENDINGS
from sspkeras_edge.times import DAY, Time, match_periods, parse_time

MOST_GRID_VALUES = 500_000_000
_CHUNK_PERIODS = 8
# How many periods back each pass looks. Most positions need only the first; clouds, the second.
_PASSES = ((0, 0), (1, 7), (8, 10**9))


def open_surface(
    files: Files, field: Literal["sst", "sea_level"], *, variable: str | None = None
) -> "SurfaceArchive":
    """Find which periods an archive of SST or sea level holds. Values are read when needed.

    Parameters
    ----------
    files : path, glob, xarray object or a list of them
        Gridded NetCDF files, CSV files of stations, or folders of either.
    field : {"sst", "sea_level"}
        Sea-surface temperature, given back in Celsius, or absolute dynamic topography, in metres.
    variable : str, optional
        The field's name in the files, where its usual names and CF attributes don't find it.

    Returns
    -------
    SurfaceArchive

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("buoy.csv").write_text("time,lat,lon,sst\\n2026-08-01T06:00,24.5,162.5,29")
    >>> archive = open_surface("buoy.csv", "sst")
    >>> stencils = archive.stencils([24.5], [162.5], ["2026-08-01T09:00"])
    >>> float(stencils.values[0, 2, 2])  # the middle one of the 5 by 5 cells around it
    29.0
    """
    if field not in TITLES:
        raise InputError(f"the field is 'sst' or 'sea_level', not {field!r}")
    sources = expand(files, (*NETCDF_ENDINGS, *CSV_ENDINGS))
    grids: list[Source] = []
    stations, unsuitable = [], []
    for source in sources:
        try:
            if isinstance(source, xr.Dataset) or is_netcdf(source):
                grids.append(source)
                continue
            rows = Stations.read(source, field, variable)
            if (grid := rows.as_grid(variable or field)) is None:
                stations.append(rows)
            else:
                grids.append(grid)
        except Unsuitable as problem:
            unsuitable.append(problem)
    reader = GriddedField(field, variable)
    layers, lacking = reader.layers(grids)
    unsuitable += lacking
    if not (layers or stations):
        raise unsuitable[0] if unsuitable else InputError(f"{label(sources[0])}: it has no times")
    warn_passed_over(unsuitable)
    return SurfaceArchive(reader, layers, Stations.joined(stations) if stations else None)


@dataclass(frozen=True)
class _Periods:
    """Consecutive periods, each with the layers that fill its cells, the first foremost."""

    reader: GriddedField
    start: np.ndarray
    end: np.ndarray
    layers: Sequence[Sequence[Layer | Stations]]

    def __getitem__(self, part: slice) -> "_Periods":
        return _Periods(self.reader, self.start[part], self.end[part], self.layers[part])

    def grid(self, cells: Cells) -> SurfaceGrid:
        values = np.full((len(self.start), cells.height, cells.width), np.nan, np.float32)
        wanted = [(n, layer) for n, layers in enumerate(self.layers) for layer in layers]
        gridded = [(n, layer) for n, layer in wanted if isinstance(layer, Layer)]
        for _, group in groupby(gridded, lambda item: id(item[1].source)):
            periods, layers = zip(*group, strict=True)
            for n, found in zip(periods, self.reader.read(layers, cells), strict=True):
                np.copyto(values[n], found, where=np.isnan(values[n]))
        for n, layer in wanted:
            if isinstance(layer, Stations):
                np.copyto(values[n], layer.means(cells), where=np.isnan(values[n]))
        return SurfaceGrid(cells.south, cells.west, values, self.start, self.end)


@dataclass(frozen=True)
class _Chunk:
    periods: _Periods
    rows: np.ndarray
    latitude: np.ndarray
    longitude: np.ndarray
    time: np.ndarray

    def match(self) -> tuple[np.ndarray, Stencils]:
        north, east = graph_position(self.latitude, self.longitude).astype(float)
        grid = self.periods.grid(Cells.around(north, east, REACH))
        stencils = grid.stencils(self.latitude, self.longitude, self.time)
        found = stencils.usable
        return self.rows[found], stencils[found]


class SurfaceArchive:
    """Periods from `start` up to `end`, in rising order. Values are Celsius, or metres."""

    def __init__(
        self, reader: GriddedField, layers: Sequence[Layer], stations: Stations | None = None
    ) -> None:
        times = np.array([(one.stamp, one.start, one.end) for one in layers], "datetime64[s]")
        stamp, start, end = times.reshape(-1, 3).T
        settle(stamp, start, end)
        final: dict[tuple, list[Layer | Stations]] = defaultdict(list)
        preliminary: dict[tuple, list[Layer | Stations]] = defaultdict(list)
        for layer, period in zip(layers, zip(start, end, strict=True), strict=True):
            is_final = "preliminary" not in Path(label(layer.source)).name
            (final if is_final else preliminary)[period].append(layer)
        held = preliminary | final
        for day, readings in stations.by_day() if stations else ():
            held.setdefault((day, day + DAY), []).append(readings)
        # Of periods that start together the shortest comes last, and so is the one matched.
        periods = sorted(held, key=lambda period: (period[0], period[0] - period[1]))
        self.start, self.end = np.array(periods).T.copy()
        self._periods = _Periods(reader, self.start, self.end, [held[p] for p in periods])
        self._stations = stations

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
        if self._stations:
            rows = np.flatnonzero(waiting)
            near, readings = self._stations.near(latitude[rows], longitude[rows], time[rows])
            result[rows[near]] = readings
            waiting[rows[near]] = False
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
