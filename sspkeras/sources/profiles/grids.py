"""Gridded analyses as profiles at cell centres. One field may be spread over several files."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import xarray as xr

from sspkeras.sources.inputs import BATCH_SAMPLES, Source, TimeSpan, label
from sspkeras.sources.netcdf.opening import opened, runs
from sspkeras.sources.netcdf.periods import month_around, settle, time_steps
from sspkeras.sources.netcdf.variables import Contents
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.geo import GLOBE, Box
from sspkeras_edge.reading import Measurements, Sampling

GRID = "grid"  # their `Measurements.format`
MOST_CELLS = 20_000_000  # summed over time steps
_ANOMALY, _MEAN = "_anomaly", "_mean"  # Roemmich-Gilson keeps the two apart


def is_gridded(contents: Contents) -> bool:
    """Whether latitude and longitude span two dimensions of the data, and time neither."""
    position, time = contents.position(), contents.find("time")
    if position is None:
        return False
    across = {dim for coordinate in position for dim in coordinate.dims}
    data = next(iter(contents.water().values())).variable
    timed = contents[time].dims if time else ()
    if position[0].size == position[1].size == 1:  # a single cast, on axes of length one
        return False
    return len(across) == 2 and across <= set(data.dims) and not across & set(timed)


@dataclass(frozen=True)
class _Slab:
    """One variable of one file at one time."""

    source: Source
    name: str
    step: dict


@dataclass
class _Grid:
    """The wanted cells of one grid, and what the files hold on it."""

    latitude: np.ndarray  # both (row, column)
    longitude: np.ndarray
    wanted: np.ndarray
    vertical_kind: str
    levels: np.ndarray
    means: dict[str, _Slab] = field(default_factory=dict)
    steps: list[tuple] = field(default_factory=list)  # stamp, start, end, quantity and slab


class GriddedProfiles:
    """Takes note of gridded files, and then pairs their variables by grid and time."""

    def __init__(self, box: Box | None, period: TimeSpan | None, named: Mapping[str, str]) -> None:
        self._box, self._period, self._named = box or GLOBE, period, named
        self._grids: dict[tuple, _Grid] = {}
        self.unsuitable: dict[str, Unsuitable] = {}
        self.unwanted: Counter[str] = Counter()

    def add(self, source: Source, contents: Contents) -> None:
        water = contents.water()
        data = next(iter(water.values())).variable
        grid = self._grid(contents, data)
        for quantity, measure in water.items():
            mean = contents.spelt(measure.name.lower().replace(_ANOMALY, _MEAN))
            if mean and mean != measure.name:
                grid.means.setdefault(quantity, _Slab(source, mean, {}))
        steps = time_steps(contents, data)
        for index in np.flatnonzero(~np.isnat(steps.stamp)):
            step = {steps.dim: int(index)} if steps.dim else {}
            when = steps.stamp[index], steps.start[index], steps.end[index]
            grid.steps += [(*when, q, _Slab(source, m.name, step)) for q, m in water.items()]

    def _grid(self, contents: Contents, data: xr.Variable) -> _Grid:
        vertical = contents.vertical(data.dims)
        if vertical.variable.ndim != 1:
            cause = (
                "levels that differ from place to place" if vertical.variable.ndim else "one depth"
            )
            raise Unsuitable(contents.source, f"a grid with {cause}")
        levels = vertical.read().values
        north, east = contents.grid_axes()
        key = (north.values.tobytes(), east.values.tobytes(), levels.tobytes())
        if key not in self._grids:
            sizes = dict(north.sizes) | dict(east.sizes)
            latitude, longitude = north.set_dims(sizes).values, east.set_dims(sizes).values
            wanted = self._box.contains(north, east).set_dims(sizes).values
            self._grids[key] = _Grid(latitude, longitude, wanted, vertical.kind, levels)
        return self._grids[key]

    def read(self) -> Iterator[Measurements]:
        fields = [(grid, *found) for grid in self._grids.values() for found in self._fields(grid)]
        cells = sum(int(grid.wanted.sum()) for grid, _, _ in fields)
        if cells > MOST_CELLS:
            raise InputError(
                f"the gridded files hold {cells:,} profiles, and the limit is {MOST_CELLS:,}; "
                "choose a smaller box or fewer years"
            )
        for grid, time, slabs in fields:
            yield from self._profiles(grid, time, slabs)

    def _fields(self, grid: _Grid) -> Iterator[tuple[np.datetime64, dict[str, _Slab]]]:
        if not grid.steps:
            return
        stamp, start, end = (np.array([step[n] for step in grid.steps]) for n in range(3))
        settle(stamp, start, end)
        monthly = (np.array(month_around(start)) == [start, end]).all(axis=0)
        by_time: dict[np.datetime64, dict[str, _Slab]] = {}
        times = np.where(monthly, start + (end - start) // 2, stamp)
        for time, (*_, quantity, slab) in zip(times, grid.steps, strict=True):
            by_time.setdefault(time, {}).setdefault(quantity, slab)
        for time, slabs in by_time.items():
            if self._period and not self._period[0] <= time < self._period[1]:
                self.unwanted["outside the years"] += 1
            elif not grid.wanted.any():
                self.unwanted["outside the box"] += 1
            elif problem := _incomplete(grid, slabs):
                self.unsuitable[str(problem)] = problem
            else:
                yield time, slabs

    def _profiles(
        self, grid: _Grid, time: np.datetime64, slabs: dict[str, _Slab]
    ) -> Iterator[Measurements]:
        source = label(next(iter(slabs.values())).source)
        columns = np.flatnonzero(grid.wanted.any(axis=0))
        rows = np.flatnonzero(grid.wanted.any(axis=1))
        band = max(1, 8 * BATCH_SAMPLES // (len(columns) * len(grid.levels)))
        for first in range(rows[0], rows[-1] + 1, band):
            window = slice(first, min(first + band, rows[-1] + 1))
            values = {}
            for quantity, slab in slabs.items():
                kind, array = self._read(quantity, slab, window, columns)
                if slab.name.lower().endswith(_ANOMALY):
                    array = array + self._read(quantity, grid.means[quantity], window, columns)[1]
                values[kind] = array
            # Land is no profile at all, even where its fill value is undeclared.
            sea = np.any([(np.abs(a) < 2000).any(axis=-1) for a in values.values()], axis=0)
            row, column = np.nonzero(sea & grid.wanted[window][:, columns])
            size = max(1, BATCH_SAMPLES // len(grid.levels))
            for start in range(0, len(row), size):
                here = row[start : start + size], column[start : start + size]
                cells, count = (here[0] + first, columns[here[1]]), len(here[0])
                place = grid.latitude[cells], grid.longitude[cells], np.full(count, time)
                cast = np.repeat(np.arange(count), len(grid.levels))
                water = {kind: array[here].ravel() for kind, array in values.items()}
                water[grid.vertical_kind] = np.tile(grid.levels, count)
                yield Measurements(
                    source,
                    GRID,
                    *place,
                    cast,
                    water,
                    chosen_levels=True,
                    sampling=Sampling.ANALYSED,
                )

    def _read(
        self, quantity: str, slab: _Slab, rows: slice, columns: np.ndarray
    ) -> tuple[str, np.ndarray]:
        """The kind of quantity, and its values as (row, column, level)."""
        with opened(slab.source) as dataset:
            contents = Contents(dataset, self._named)
            measure = contents.measure(quantity, slab.name)
            assert measure is not None
            north, east = contents.grid_axes()
            row, column = dict(north.sizes) | dict(east.sizes)
            axes = (row, column, contents.vertical(measure.variable.dims).variable.dims[0])
            step = slab.step | contents.lone_indices(measure, (*axes, *slab.step))
            parts = [measure.read({**step, row: rows, column: run}) for run in runs(columns)]
        return measure.kind, np.concatenate([p.transpose(*axes).values for p in parts], axis=1)


def _incomplete(grid: _Grid, slabs: dict[str, _Slab]) -> Unsuitable | None:
    for quantity, slab in slabs.items():
        if slab.name.lower().endswith(_ANOMALY) and quantity not in grid.means:
            advice = f"add the file that holds the mean {quantity}"
            return Unsuitable(label(slab.source), "anomalies without their mean", advice)
    for quantity in () if "sound_speed" in slabs else ("temperature", "salinity"):
        if quantity not in slabs:
            advice = "no other file has it for the same grid and time"
            return Unsuitable(label(next(iter(slabs.values())).source), f"no {quantity}", advice)
    return None
