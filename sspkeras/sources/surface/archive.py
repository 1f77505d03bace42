"""An archive of SST or sea level, read only where and when it is needed."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby
from typing import Literal

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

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
from sspkeras.sources.surface.fields import TITLES, Kind
from sspkeras.sources.surface.gridded import GriddedField, Layer, periods_of
from sspkeras.sources.surface.pixels import PixelSample
from sspkeras.sources.surface.regrid import Cells
from sspkeras.sources.surface.stations import Stations
from sspkeras.sources.surface.topography import MeanTopography
from sspkeras.workspace import Workspace
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.geo import Box, wrap_longitude
from sspkeras_edge.inference import (
    OLDEST_DAYS,
    REACH,
    SIDE,
    STALE_DAYS,
    Model,
    Stencils,
    SurfaceGrid,
    graph_position,
)
from sspkeras_edge.reading import CSV_ENDINGS
from sspkeras_edge.times import DAY, Time, match_periods, parse_time

MOST_GRID_VALUES = 500_000_000
_CHUNK_PERIODS, _MAPPED_PERIODS = 8, 32
_GLOBE = Cells(-90, -180, 180, 360)
# How many periods back each pass looks. Most positions need only the first; clouds, the second.
_PASSES = ((0, 0), (1, 7), (8, 10**9))


def open_surface(
    files: Files,
    field: Literal["sst", "sea_level"],
    *,
    variable: str | None = None,
    model: Model | None = None,
) -> "SurfaceArchive":
    """Find which periods an archive of SST or sea level holds. Values are read when needed.

    Parameters
    ----------
    files : path, glob, xarray object or a list of them
        Gridded NetCDF files, CSV files of stations, or folders of either.
    field : {"sst", "sea_level"}
        Sea-surface temperature, given back in Celsius, or sea level, given back as absolute
        dynamic topography in metres.
    variable : str, optional
        The field's name in the files, where its usual names and CF attributes don't find it.
        Sea level that is named here is taken whatever its zero.
    model : sspkeras_edge.Model, optional
        Its mean topography is added to sea level anomalies. By default, the built-in model.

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
    stations, unsuitable, mean = [], [], MeanTopography(model)
    check_zero = field == "sea_level" and not variable
    for source in sources:
        try:
            if isinstance(source, xr.Dataset) or is_netcdf(source):
                grids.append(source)
                continue
            rows, kind = Stations.read(source, field, variable)
            if check_zero:
                mean.check_zero(rows.means(_GLOBE), rows.time.max(), kind, source)
            if (grid := rows.as_grid("sla" if kind == Kind.ANOMALY else field)) is not None:
                grid.encoding["source"] = str(source)
                grids.append(grid.rename({str(*grid.data_vars): variable}) if variable else grid)
            elif kind == Kind.ANOMALY:
                absolute = rows.values + mean.of_cells(rows.latitude, rows.longitude)
                if np.isnan(absolute).all():
                    raise Unsuitable(source, "only anomalies where the model has no mean sea level")
                stations.append(replace(rows, values=absolute))
            else:
                stations.append(rows)
        except Unsuitable as problem:
            unsuitable.append(problem)
    reader = GriddedField(field, variable)
    layers, lacking = reader.layers(grids)
    unsuitable += lacking
    if not (layers or stations):
        raise unsuitable[0] if unsuitable else InputError(f"{label(sources[0])}: it has no times")
    warn_passed_over(unsuitable)
    for layer in {one.product: one for one in layers}.values() if check_zero else ():
        values = reader.read([layer], _GLOBE, [None])[0]
        mean.check_zero(values, layer.stamp, layer.product.kind, label(layer.source))
    readings = Stations.joined(stations) if stations else None
    return SurfaceArchive(reader, layers, readings, mean, sources)


@dataclass(frozen=True)
class _Periods:
    """Consecutive periods, each with the layers that fill its cells, the first foremost."""

    reader: GriddedField
    start: np.ndarray
    end: np.ndarray
    anomalous: np.ndarray
    layers: Sequence[Sequence[Layer | Stations]]

    def __getitem__(self, part: slice) -> "_Periods":
        columns = self.start[part], self.end[part], self.anomalous[part], self.layers[part]
        return _Periods(self.reader, *columns)

    def grid(self, cells: Cells, samples: Sequence[PixelSample] = ()) -> SurfaceGrid:
        """The cells' means. `samples`, one for each period, take in its pixels on the way."""
        values = np.full((len(self.start), cells.height, cells.width), np.nan, np.float32)
        wanted = [(n, layer) for n, layers in enumerate(self.layers) for layer in layers]
        gridded = [(n, layer) for n, layer in wanted if isinstance(layer, Layer)]
        for _, group in groupby(gridded, lambda item: id(item[1].source)):
            periods, layers = zip(*group, strict=True)
            sampled = [samples[n] if samples else None for n in periods]
            for n, found in zip(periods, self.reader.read(layers, cells, sampled), strict=True):
                np.copyto(values[n], found, where=np.isnan(values[n]))
        for n, layer in wanted:
            if isinstance(layer, Stations):
                np.copyto(values[n], layer.means(cells), where=np.isnan(values[n]))
        return SurfaceGrid(cells.south, cells.west, values, self.start, self.end)


@dataclass(frozen=True)
class _Chunk:
    """Some rows of the positions, each of which wants these periods from `since` to `until`."""

    periods: _Periods
    rows: np.ndarray
    since: np.ndarray
    until: np.ndarray
    latitude: np.ndarray
    longitude: np.ndarray
    time: np.ndarray

    def match(self) -> list[tuple[np.ndarray, Stencils, bool]]:
        """By period, oldest first: the rows with a value, their stencils, and `anomalous`."""
        position = graph_position(self.latitude, self.longitude)
        start, end = self.periods.start, self.periods.end
        wanting = [np.flatnonzero((self.since <= n) & (self.until >= n)) for n in range(len(end))]
        samples = [PixelSample(self.latitude[some], self.longitude[some]) for some in wanting]
        cells = Cells.around(position[0], position[1], REACH)
        grid = self.periods.grid(cells, samples if self.periods.reader.field == "sst" else ())
        # Views of every stencil, which are five times as quick to take as to cut one by one.
        padded = np.pad(grid.values, ((0, 0), (0, 0), (REACH, REACH)), "wrap")
        padded = np.pad(padded, ((0, 0), (REACH, REACH + 1), (0, 0)), constant_values=np.nan)
        squares = sliding_window_view(padded, (SIDE, SIDE), (1, 2))
        row, column = np.floor(position).astype(int)
        row, column = row - cells.south, wrap_longitude(column - cells.west, 0)
        matches = []
        for n, (some, sample) in enumerate(zip(wanting, samples, strict=True)):
            age, period = (self.time[some] - end[n]) / DAY, (end[n] - start[n]) / DAY
            stencils = Stencils(squares[n, row[some], column[some]], age, np.full_like(age, period))
            sample.adjust(stencils.values, position[:, some])
            found = stencils.usable & (age <= OLDEST_DAYS)
            matches.append((self.rows[some[found]], stencils[found], self.periods.anomalous[n]))
        return matches


class SurfaceArchive:
    """Periods from `start` up to `end`, in rising order. Values are Celsius, or metres."""

    def __init__(
        self,
        reader: GriddedField,
        layers: Sequence[Layer],
        stations: Stations | None,
        mean: MeanTopography,
        sources: Sequence[Source],
    ) -> None:
        # By start, end, and whether the values are anomalies.
        held: dict[tuple, list[Layer | Stations]] = defaultdict(list)
        dated = list(zip(layers, periods_of(layers), strict=True))
        final = {(layer.product, period) for layer, period in dated if not layer.preliminary}
        for layer, period in sorted(dated, key=lambda pair: pair[0].preliminary):
            if not (layer.preliminary and (layer.product, period) in final):
                held[*period, layer.product.kind == Kind.ANOMALY].append(layer)
        for day, readings in stations.by_day() if stations else ():
            held[day, day + DAY, False].append(readings)
        # Of periods that start together the shortest comes last, and so is the one matched.
        periods = sorted(held, key=lambda key: (key[0], key[0] - key[1], not key[2]))
        self.start, self.end, anomalous = map(np.array, zip(*periods, strict=True))
        self._periods = _Periods(
            reader, self.start, self.end, anomalous, [held[p] for p in periods]
        )
        self._stations, self._mean, self._sources = stations, mean, sources

    def grid(self, box: Box, first: Time | None = None, last: Time | None = None) -> SurfaceGrid:
        """Means over the cells that the box touches, for the periods matching `first` to `last`."""
        since = 0 if first is None else max(0, match_periods(self.start, parse_time(first)))
        until = len(self.start) - 1 if last is None else match_periods(self.start, parse_time(last))
        periods, cells = self._periods[since : until + 1], Cells.covering(box)
        if len(periods.start) * cells.height * cells.width > MOST_GRID_VALUES:
            raise InputError(f"{len(periods.start):,} periods of the box {box} won't fit in memory")
        return self._absolute(periods.grid(cells), periods, self._mean_of(periods, cells, box))

    def mapped_grid(self, box: Box, last: np.datetime64, workspace: Workspace) -> SurfaceGrid:
        """`grid` for an archive of files of any length: made through Dask, and kept on disk.

        After an interruption it goes on from the periods that were written.
        """
        periods, cells = self._periods[: match_periods(self.start, last) + 1], Cells.covering(box)
        shape, reader = (len(periods.start), cells.height, cells.width), periods.reader
        if not shape[0]:
            return periods.grid(cells)
        mean, size = self._mean_of(periods, cells, box), 4 * cells.height * cells.width
        path = workspace.path(f"{reader.field}.float32", reader, cells, mean, *self._sources)
        path.touch()
        done = min(path.stat().st_size // size, shape[0])
        parts = [periods[n : n + _MAPPED_PERIODS] for n in range(done, shape[0], _MAPPED_PERIODS)]
        grids = map_chunks(
            partial(_Periods.grid, cells=cells), parts, scheduler=workspace.scheduler
        )
        title, written = f"Matching {TITLES[reader.field]}", -(-done // _MAPPED_PERIODS)
        with path.open("r+b") as file:  # writing through a map would crash on a full disk
            file.seek(done * size)
            staged = workspace.stage(title, grids, written, written + len(parts))
            for grid, part in zip(staged, parts, strict=True):
                file.write(self._absolute(grid, part, mean).values.tobytes())
                file.flush()
                os.fsync(file.fileno())
        values = np.asarray(np.memmap(path, np.float32, "r", shape=shape))
        return SurfaceGrid(cells.south, cells.west, values, periods.start, periods.end)

    def _mean_of(self, periods: _Periods, cells: Cells, box: Box) -> np.ndarray | None:
        """What to add to anomalies, if there are any."""
        if not periods.anomalous.any():
            return None
        north, east = np.ogrid[: cells.height, : cells.width]
        mean = self._mean.of_cells(north + cells.south, east + cells.west)
        if np.isnan(mean).all() and periods.anomalous.all():
            raise InputError(
                f"sea level anomalies are of no use in {box} (S,N,W,E), where the model has no "
                "mean topography; give absolute dynamic topography (adt), or no sea level"
            )
        return mean

    @staticmethod
    def _absolute(grid: SurfaceGrid, periods: _Periods, mean: np.ndarray | None) -> SurfaceGrid:
        if mean is None:
            return grid
        anomalous = periods.anomalous[:, None, None]
        return replace(grid, values=np.where(anomalous, grid.values + mean, grid.values))

    def stencils(
        self,
        latitude: np.ndarray,
        longitude: np.ndarray,
        time: np.ndarray,
        *,
        scheduler: str | None = None,
    ) -> Stencils:
        """For each position, the period that holds its time or the latest earlier one with values.

        Where SST is finer than a degree, each stencil is shifted so that its bilinear value at the
        position is the field's own value there.

        `scheduler` is the address of a Dask cluster whose workers see the files at the same paths.
        """
        latitude, longitude = np.asarray(latitude, float), np.asarray(longitude, float)
        time = np.asarray(time, "datetime64[s]")
        result = Stencils.missing(len(time))
        newest, reached = match_periods(self.start, time), np.maximum.accumulate(self.end)
        # Where the daily fields have run out, a month that began before them may hold the time.
        stale = (time - self.end[newest]) / DAY > STALE_DAYS
        newest = np.where(stale, np.minimum(newest, reached.searchsorted(time, "right")), newest)
        oldest = reached.searchsorted(time - int(OLDEST_DAYS) * DAY)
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
                _Chunk(
                    self._periods[part],
                    some,
                    *(limit[some] - part.start for limit in (since, until)),
                    *(column[some] for column in (latitude, longitude, time)),
                )
                for part, some in self._parts(rows, since[rows], until[rows])
            )
            matches = map_chunks(_Chunk.match, chunks, scheduler=scheduler)
            # Chunks come oldest first, so a newer value replaces an older one.
            for found, stencils, anomalous in chain.from_iterable(matches):
                if anomalous:
                    stencils.values[:] += self._mean.around(latitude[found], longitude[found])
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
