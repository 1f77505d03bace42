"""Gridded SST and sea level in NetCDF: which periods the files hold, and reading them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import xarray as xr

from sspkeras.sources.inputs import Source, label
from sspkeras.sources.netcdf.opening import inflated_chunk, opened, runs
from sspkeras.sources.netcdf.periods import NAMED_DAY, named_day, time_steps
from sspkeras.sources.netcdf.variables import Contents, Measure
from sspkeras.sources.surface.fields import TITLES, check_possible, find_field
from sspkeras.sources.surface.regrid import Cells, Regridder
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.reading import within
from sspkeras_edge.times import DAY

_READ_VALUES = 8_000_000
_CACHE_VALUES = 270_000  # once in memory, bands that fit the processor's cache are quickest
_SERIES_FILES = 8  # from this many, files that are named by their day aren't opened until needed


@dataclass(frozen=True)
class Layer:
    """One time step of one source. `start` and `end` may still be NaT."""

    source: Source
    index: int
    stamp: np.datetime64
    start: np.datetime64
    end: np.datetime64


class _SurfaceFile:
    """An open source's field and axes."""

    def __init__(self, contents: Contents, field: str) -> None:
        self.measure = find_field(contents, field)
        dims = self.measure.variable.dims
        north, east = contents.grid_axes()
        self.axes = (*north.dims, *east.dims)
        if len(self.axes) != 2 or len(set(self.axes) & set(dims)) != 2:
            reason = f"no {TITLES[field]} on a grid of latitude by longitude"
            raise Unsuitable(contents.source, reason)
        if not (within(north.values, (-90, 90)).all() and within(east.values, (-360, 720)).all()):
            raise InputError(f"{contents.source}: its latitudes or longitudes are not degrees")
        self.grid = north.values.tobytes(), east.values.tobytes()
        self.steps = time_steps(contents, self.measure.variable)
        known = (*self.axes, self.steps.dim)
        self.level: dict = {}
        if field == "sst" and not contents.find(field) and set(dims) - set(known):
            vertical = contents.vertical(dims)
            depth = np.abs(vertical.read().values)
            if depth.ndim != 1 or depth.min() > 10:
                raise Unsuitable(contents.source, "no temperature in the top 10 m")
            self.level = {vertical.variable.dims[0]: int(depth.argmin())}
        self.level |= contents.lone_indices(self.measure, (*known, *self.level))

    def read(self, layer: Layer, rows: np.ndarray, columns: np.ndarray) -> Iterator[np.ndarray]:
        """The values at these rows and columns, in bands of rows."""
        at = self.level | ({self.steps.dim: layer.index} if self.steps.dim else {})
        stored, band_values = self.measure.variable, _READ_VALUES
        field = stored.isel(at)
        whole = tuple(1 if dim in at else size for dim, size in stored.sizes.items())
        if isinstance(layer.source, Path) and stored.encoding.get("chunksizes") == whole:
            origin = tuple(at.get(dim, 0) for dim in stored.dims)
            if (chunk := inflated_chunk(layer.source, self.measure.name, origin)) is not None:
                field, band_values = field.copy(data=chunk.reshape(field.shape)), _CACHE_VALUES
        step, band = replace(self.measure, variable=field), max(1, band_values // len(columns))
        for first in range(0, len(rows), band):
            yield self._band(step, rows[first : first + band], columns)

    def _band(self, step: Measure, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        selection = {self.axes[0]: slice(int(rows[0]), int(rows[-1]) + 1)}
        parts = [step.read(selection | {self.axes[1]: run}) for run in runs(columns)]
        blocks = [part.values if part.dims == self.axes else part.values.T for part in parts]
        values = np.concatenate(blocks, axis=1) if len(blocks) > 1 else blocks[0]
        return values if len(values) == len(rows) else values[rows - rows[0]]


@dataclass(frozen=True)
class GriddedField:
    """Reads `field` from gridded sources. `variable` is its name in them, if the user gave it."""

    field: str
    variable: str | None = None

    def _file(self, dataset: xr.Dataset) -> _SurfaceFile:
        named = {self.field: self.variable} if self.variable else {}
        return _SurfaceFile(Contents(dataset, named), self.field)

    def layers(self, sources: Sequence[Source]) -> tuple[list[Layer], list[Unsuitable]]:
        """Every time step, and the files that lack the field."""
        series = defaultdict(list)
        for source in sources:
            dated = isinstance(source, Path) and named_day(source.name) is not None
            series[NAMED_DAY.sub("", source.name) if dated else id(source)].append(source)
        layers: list[Layer] = []
        unsuitable = []
        for members in series.values():
            if by_name := self._by_name(members):
                layers += by_name
                continue
            for source in members:
                try:
                    layers += self._by_content(source)
                except Unsuitable as problem:
                    unsuitable.append(problem)
        return layers, unsuitable

    def _by_content(self, source: Source) -> list[Layer]:
        with opened(source) as dataset:
            steps = self._file(dataset).steps
        source = _anywhere(source)
        return [
            Layer(source, int(n), steps.stamp[n], steps.start[n], steps.end[n])
            for n in np.flatnonzero(~np.isnat(steps.stamp))
        ]

    def _by_name(self, paths: list) -> list[Layer]:
        """Layers for a long daily series, once its first and last files bear their names out."""
        days = np.array([named_day(path.name) for path in paths] if len(paths) > 1 else [])
        if len(days) < _SERIES_FILES or np.diff(np.sort(days)).min() != DAY:
            return []
        for end in (days.argmax(), days.argmin()):
            try:
                layer, *others = self._by_content(paths[end])
            except (Unsuitable, ValueError):
                return []
            if others or not days[end] <= layer.stamp < days[end] + DAY:
                return []
        times = np.array([layer.stamp, layer.start, layer.end])
        return [
            Layer(_anywhere(path), layer.index, *times + shift)
            for path, shift in zip(paths, days - days.min(), strict=True)
        ]

    def read(self, layers: Sequence[Layer], cells: Cells) -> np.ndarray:
        """(layer, south to north, west to east), for layers of one source."""
        source, means = layers[0].source, []
        with opened(source) as dataset:
            file = self._file(dataset)
            regridder = _regridder(*file.grid, cells)
            rows, columns = regridder.rows, regridder.columns
            if not (rows.size and columns.size):
                return np.full((len(layers), *regridder.shape), np.nan, np.float32)
            for layer in layers:
                if not abs(file.steps.stamp[layer.index] - layer.stamp) < DAY / 2:
                    held = file.steps.stamp[layer.index]
                    raise InputError(f"{label(source)}: it holds {held}, not the day in its name")
                bands = file.read(layer, rows, columns)
                checked = ((v, check_possible(v, self.field, label(source))) for v in bands)
                means.append(regridder.means(checked))
        return np.stack(means)


def _anywhere(source: Source) -> Source:
    """A cluster's workers don't share our working folder."""
    return source.absolute() if isinstance(source, Path) else source


@lru_cache(maxsize=16)
def _regridder(latitude: bytes, longitude: bytes, cells: Cells) -> Regridder:
    return Regridder(np.frombuffer(latitude), np.frombuffer(longitude), cells)
