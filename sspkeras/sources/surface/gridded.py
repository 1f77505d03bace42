"""Gridded SST and sea level in NetCDF: which periods the files hold, and reading them."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from sspkeras.sources.inputs import Source, label
from sspkeras.sources.netcdf.opening import PACKING, inflated_chunk, numbers, opened, runs
from sspkeras.sources.netcdf.periods import NAMED_DAY, named_day, settle, time_steps
from sspkeras.sources.netcdf.variables import Contents, Measure, attribute
from sspkeras.sources.surface.fields import TITLES, Kind, check_possible, find_field
from sspkeras.sources.surface.pixels import PixelGrid, PixelSample
from sspkeras.sources.surface.regrid import Band, Cells, Regridder
from sspkeras.sources.surface.screening import flag_tests, stand_ins
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.reading import within
from sspkeras_edge.times import DAY

_READ_VALUES = 8_000_000
_CACHE_VALUES = 270_000  # once in memory, bands that fit the processor's cache are quickest
_FINE = 0.99  # degrees: a finer grid has more to say than its cells
_SERIES_FILES = 8  # from this many, files that are named by their day aren't opened until needed


class Product(NamedTuple):
    """What the files of one series have in common."""

    file_name: str  # less its digits
    variable: str
    grid: int  # a checksum of the axes
    kind: Kind


@dataclass(frozen=True)
class Layer:
    """One time step of one source. `start` and `end` may still be NaT."""

    source: Source
    product: Product
    index: int
    stamp: np.datetime64
    start: np.datetime64
    end: np.datetime64

    @property
    def preliminary(self) -> bool:
        return "preliminary" in Path(label(self.source)).name


class _SurfaceFile:
    """An open source's field and axes."""

    def __init__(self, contents: Contents, field: str) -> None:
        self.measure, kind = find_field(contents, field)
        dims = self.measure.variable.dims
        north, east = contents.grid_axes()
        self.axes = (*north.dims, *east.dims)
        if len(self.axes) != 2 or len(set(self.axes) & set(dims)) != 2:
            reason = f"no {TITLES[field]} on a grid of latitude by longitude"
            raise Unsuitable(contents.source, reason)
        if not (within(north.values, (-90, 90)).all() and within(east.values, (-360, 720)).all()):
            raise InputError(f"{contents.source}: its latitudes or longitudes are not degrees")
        self.grid = north.values.tobytes(), east.values.tobytes()
        file_name = re.sub(r"\d|_preliminary", "", Path(contents.source).name)
        self.product = Product(file_name, self.measure.name, zlib.crc32(b"".join(self.grid)), kind)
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
        self.contents, self.field = contents, field
        self.tests = flag_tests(contents, self.measure.name, self.axes) if field == "sst" else {}

    def bands(self, layer: Layer, rows: np.ndarray, columns: np.ndarray) -> Iterator[Band]:
        """The values at these rows and columns, and which of them are the sea's."""
        variable, in_memory = self._step(self.measure.name, layer)
        read = _reader(replace(self.measure, variable=variable), len(rows) * len(columns))
        flags = [(self._step(name, layer)[0], test) for name, test in self.tests.items()]
        height = max(1, (_CACHE_VALUES if in_memory else _READ_VALUES) // len(columns))
        land: set[float] = set()
        for first in range(0, len(rows), height):
            part = rows[first : first + height], columns
            values = self._block(read, *part)
            for flag, test in flags:  # first, since what is disowned says nothing about the units
                disowned = ~(test(self._block(partial(_flags, flag), *part)) | np.isnan(values))
                values = np.where(disowned, np.nan, values) if disowned.any() else values
            present = check_possible(values, self.field, self.contents.source)
            land |= stand_ins(values, present, self.field)
            for number in land:
                present &= values != number
            yield Band(values, present)

    def _step(self, name: str, layer: Layer) -> tuple[xr.Variable, bool]:
        """A variable's latitude by longitude at one time, and whether that is now in memory."""
        stored = self.contents[name]
        wanted = self.level | {self.steps.dim: layer.index}
        at = {dim: wanted.get(dim, 0) for dim in stored.dims if dim not in self.axes}
        variable = stored.isel(at)
        whole = tuple(1 if dim in at else size for dim, size in stored.sizes.items())
        if isinstance(layer.source, Path) and stored.encoding.get("chunksizes") == whole:
            origin = tuple(at.get(dim, 0) for dim in stored.dims)
            if (chunk := inflated_chunk(layer.source, name, origin)) is not None:
                return variable.copy(data=chunk.reshape(variable.shape)), True
        return variable, False

    def _block(
        self, read: Callable[[dict], xr.Variable], rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        selection = {self.axes[0]: slice(int(rows[0]), int(rows[-1]) + 1)}
        parts = [read(selection | {self.axes[1]: run}) for run in runs(columns)]
        blocks = [part.values if part.dims == self.axes else part.values.T for part in parts]
        values = np.concatenate(blocks, axis=1) if len(blocks) > 1 else blocks[0]
        return np.ascontiguousarray(values) if len(values) == len(rows) else values[rows - rows[0]]


def _reader(measure: Measure, count: int) -> Callable[[dict], xr.Variable]:
    """Many 16-bit values are converted twice as quickly through a table of every code."""
    stored = measure.variable
    if stored.dtype != np.int16 or count < 4 * 2**16 or not attribute(stored, "units"):
        return measure.read
    coding = tuple((key, stored.attrs[key]) for key in (*PACKING, "units") if key in stored.attrs)
    if not all(np.isscalar(value) for _, value in coding):
        return measure.read
    try:
        table = _table(measure.kind, coding)
    except InputError:
        return measure.read  # which names the file

    def read(selection: dict) -> xr.Variable:
        part = stored.isel(selection)
        return xr.Variable(part.dims, table[part.values.view(np.uint16)])

    return read


@lru_cache(maxsize=8)
def _table(kind: str, coding: tuple) -> np.ndarray:
    codes = xr.Variable("code", np.arange(2**16, dtype=np.uint16).view(np.int16), dict(coding))
    return Measure(kind, "", codes, "").read().values


def _flags(variable: xr.Variable, selection: dict) -> xr.Variable:
    """Whole numbers stay whole, which is quicker and keeps their bits."""
    part = variable.isel(selection)
    return part.copy(data=numbers(part)) if "scale_factor" in part.attrs else part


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
            file = self._file(dataset)
        source, steps = _anywhere(source), file.steps
        return [
            Layer(source, file.product, int(n), steps.stamp[n], steps.start[n], steps.end[n])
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
            Layer(_anywhere(path), layer.product, layer.index, *times + shift)
            for path, shift in zip(paths, days - days.min(), strict=True)
        ]

    def read(
        self, layers: Sequence[Layer], cells: Cells, samples: Sequence[PixelSample | None]
    ) -> np.ndarray:
        """(layer, south to north, west to east), for layers of one source.

        A fine grid also adds its pixels to each layer's sample.
        """
        source, means = layers[0].source, []
        with opened(source) as dataset:
            file = self._file(dataset)
            regridder = _regridder(*file.grid, cells)
            rows, columns = regridder.rows, regridder.columns
            if not (rows.size and columns.size):
                return np.full((len(layers), *regridder.shape), np.nan, np.float32)
            for layer, sample in zip(layers, samples, strict=True):
                if not abs(file.steps.stamp[layer.index] - layer.stamp) < DAY / 2:
                    held = file.steps.stamp[layer.index]
                    raise InputError(f"{label(source)}: it holds {held}, not the day in its name")
                if (file.product.kind == Kind.ANOMALY) != (layer.product.kind == Kind.ANOMALY):
                    held_name = file.measure.name
                    raise InputError(
                        f"{label(source)}: it holds {held_name}, and files named like it hold "
                        f"{layer.product.variable}; rename it"
                    )
                bands = file.bands(layer, rows, columns)
                if sample and regridder.step < _FINE:
                    bands = sample.gathered_from(bands, _pixel_grid(regridder))
                means.append(regridder.means(bands))
        return np.stack(means)


def periods_of(layers: Sequence[Layer]) -> list[tuple[np.datetime64, np.datetime64]]:
    """Each layer's start and end. Products stamp a day differently, so each is judged alone."""
    times = np.array([(one.stamp, one.start, one.end) for one in layers], "datetime64[s]")
    times = times.reshape(-1, 3)
    products: dict[Product | None, list[int]] = defaultdict(list)
    for n, layer in enumerate(layers):
        products[layer.product].append(n)
    lone = [product for product, rows in products.items() if len(set(times[rows, 0])) == 1]
    products[None] = [n for product in lone for n in products.pop(product)]  # as jan.nc, feb.nc
    for product, rows in products.items():
        stamp, start, end = times[rows].T
        within_days = product is not None and _several_a_day([layers[n] for n in rows])
        settle(stamp, start, end, within_days=within_days)
        times[rows, 1], times[rows, 2] = start, end
    return list(zip(times[:, 1], times[:, 2], strict=True))


def _several_a_day(layers: Sequence[Layer]) -> bool:
    """Two stamps of a day, in two files, may be its noon and its midnight for the same field."""
    stamps = defaultdict(set)
    for layer in layers:
        day = layer.stamp.astype("datetime64[D]")
        for files in (id(layer.source), None):
            stamps[files, day].add(layer.stamp)
    return any(len(found) > (1 if files else 2) for (files, _), found in stamps.items())


def _anywhere(source: Source) -> Source:
    """A cluster's workers don't share our working folder."""
    return source.absolute() if isinstance(source, Path) else source


@lru_cache(maxsize=16)
def _regridder(latitude: bytes, longitude: bytes, cells: Cells) -> Regridder:
    return Regridder(np.frombuffer(latitude), np.frombuffer(longitude), cells)


_pixel_grid = lru_cache(maxsize=16)(PixelGrid)
