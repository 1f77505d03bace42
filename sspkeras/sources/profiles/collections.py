"""Casts in NetCDF: CF's multidimensional and ragged layouts, and flat tables of samples."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import prod

import numpy as np
import xarray as xr

from sspkeras.sources.inputs import BATCH_SAMPLES
from sspkeras.sources.netcdf.opening import numbers, text
from sspkeras.sources.netcdf.periods import times_of
from sspkeras.sources.netcdf.variables import Contents, Measure, attribute
from sspkeras.sources.profiles.flags import fits, flags_of, good_samples
from sspkeras_edge.errors import Unsuitable
from sspkeras_edge.reading import (
    NO_TIME,
    Measurements,
    Sampling,
    group_rows,
    vertical_kind,
    with_true_vertical,
)

PLACE = ("latitude", "longitude", "time")
_BAD = "flagged "  # before a quantity, the column that marks its flagged samples


def read_collection(contents: Contents) -> Iterator[Measurements]:
    water = list(contents.water().values())
    dims = water[0].variable.dims
    if any(set(measure.variable.dims) != set(dims) for measure in water):
        raise Unsuitable(contents.source, "temperature and salinity on different levels")
    if not water[0].variable.size or not dims:
        raise Unsuitable(contents.source, "no profiles")
    vertical = _vertical(contents, dims)
    measures = [vertical, *water, *_beside(contents, vertical, water)]
    about = about_profiles(contents, dims)
    if len(dims) == 1:
        batches: Iterable[Measurements] = [_from_rows(contents, measures, about)]
    else:
        batches = _from_arrays(contents, measures, about)
    for casts in batches:
        for name in [name for name in casts.columns if name.startswith(_BAD)]:
            casts.drop_flagged(casts.columns.pop(name), name.removeprefix(_BAD))
        yield with_true_vertical(casts)


def _vertical(contents: Contents, dims: tuple) -> Measure:
    """Sea pressure comes before a pressure that may be absolute."""
    sea = (
        None if contents.named.keys() & {"depth", "pressure"} else contents.measure("sea_pressure")
    )
    if sea and set(sea.variable.dims) <= set(dims) and (sea.read() > 0).any():
        return replace(sea, kind="pressure")
    vertical = contents.vertical(dims)
    said = " ".join(attribute(vertical.variable, key) for key in ("long_name", "applied_offset"))
    absolute = vertical.kind == "pressure" and re.search(r"absolute|^ ?-10\.1|\s-10\.1", said, re.I)
    return replace(vertical, kind="absolute_pressure") if absolute else vertical


def _beside(contents: Contents, vertical: Measure, water: list[Measure]) -> Iterator[Measure]:
    """A depth to check the pressure by, and conductivity where there is no salinity."""
    dims = set(water[0].variable.dims)
    depth = contents.measure("depth")
    if depth and vertical.kind == "pressure" and "pressure" not in contents.named:
        is_depth = vertical_kind(attribute(depth.variable, "units")) == "depth"
        # One depth for a whole cast is the seabed's.
        if is_depth and set(vertical.variable.dims) <= set(depth.variable.dims) <= dims:
            yield depth
    if len(water) == 1 and water[0].kind == "temperature":
        cell = contents.measure("conductivity")
        if cell and set(cell.variable.dims) == dims and attribute(cell.variable, "units"):
            yield cell


def about_profiles(contents: Contents, dims: tuple) -> dict[str, xr.Variable]:
    """Position, time, platform and cast, on whichever dimensions the file has them."""
    nowhere = xr.Variable((), np.nan)
    latitude, longitude = contents.position() or (nowhere, nowhere)
    about = {"latitude": latitude, "longitude": longitude, "time": xr.Variable((), NO_TIME)}
    if name := contents.find("time"):
        times = times_of(contents, name)
        about["time"] = xr.Variable(contents[name].dims[: times.ndim], times)
    for key in ("platform", "cast"):
        name = contents.find(key)
        about[key] = text(contents[name], dims + latitude.dims) if name else xr.Variable((), "")
    return {
        key: variable.squeeze(
            [d for d, size in variable.sizes.items() if size == 1 and d not in dims]
        )
        for key, variable in about.items()
    }


def _columns(
    contents: Contents, measures: list[Measure], sizes: dict, selection: dict
) -> dict[str, np.ndarray]:
    """The measures' values, and the samples that each one's flags mark."""
    columns = {m.kind: flattened(m.read(selection), sizes) for m in measures}
    dims = tuple(sizes)
    judged = {m.kind: flags_of(contents, m.name, dims, m.kind) for m in measures}
    if judged.keys() >= {"pressure", "depth"}:
        del judged["depth" if (columns["pressure"] > 0).any() else "pressure"]
    placing = (flags_of(contents, name, dims) for name in map(contents.find, PLACE) if name)
    judged["position"] = [name for names in placing for name in names]
    if (name := contents.spelt("position_qc")) and fits(contents[name], dims):
        judged["position"].append(name)
    for kind, names in judged.items():
        if names:
            parts = {n: contents[n].isel(selection, missing_dims="ignore") for n in names}
            good = [
                flattened(good_samples(part, n, dims, kind), sizes) for n, part in parts.items()
            ]
            columns[_BAD + kind.removeprefix("absolute_")] = ~np.all(good, axis=0)
    return columns


def flattened(variable: xr.Variable, sizes: dict, selection: dict | None = None) -> np.ndarray:
    """The variable, or a part of it, repeated to fill these dimensions."""
    return variable.isel(selection, missing_dims="ignore").set_dims(sizes).values.ravel()


def _from_arrays(
    contents: Contents, measures: list[Measure], about: dict[str, xr.Variable]
) -> Iterator[Measurements]:
    sizes, vertical = dict(measures[1].variable.sizes), measures[0].variable
    about = {key: variable for key, variable in about.items() if key != "cast"}
    for key, variable in about.items():
        if not set(variable.dims) <= set(sizes):
            # OceanSITES puts positions on axes of their own, as long as the time axis.
            if variable.shape != about["time"].shape or key == "time":
                raise Unsuitable(contents.source, f"nothing that ties its {key} to its samples")
            about[key] = xr.Variable(about["time"].dims, variable.values)
    placing = {dim for key in ("latitude", "time") for dim in about[key].dims}
    candidates = [dim for dim in vertical.dims if dim not in placing] or list(vertical.dims)
    if not candidates:
        raise Unsuitable(contents.source, "only one depth")
    level = max(reversed(candidates), key=lambda dim: sizes[dim] > 1)
    level_count = sizes.pop(level)
    by_sample = {f"sample_{key}": about[key] for key in PLACE if level in about[key].dims}
    about = {key: v.isel({level: 0}, missing_dims="ignore") for key, v in about.items()}
    outer, *inner = sizes
    shared_levels = vertical.ndim == 1 and prod(sizes.values()) > 1
    rows = max(1, BATCH_SAMPLES // max(1, level_count * prod(sizes[dim] for dim in inner)))
    for start in range(0, sizes[outer], rows):
        selection = {outer: slice(start, start + rows)}
        shape = sizes | {outer: min(rows, sizes[outer] - start)}
        each = {key: flattened(v, shape, selection) for key, v in about.items()}
        shape[level] = level_count
        columns = _columns(contents, measures, shape, selection)
        columns |= {key: flattened(v, shape, selection) for key, v in by_sample.items()}
        yield Measurements(
            contents.source,
            "NetCDF",
            each["latitude"],
            each["longitude"],
            each["time"],
            np.repeat(np.arange(len(each["time"])), level_count),
            columns,
            each["platform"],
            chosen_levels=vertical.ndim == 1,
            sampling=Sampling.EDITED if shared_levels else Sampling.UNKNOWN,
        )


def _from_rows(
    contents: Contents, measures: list[Measure], about: dict[str, xr.Variable]
) -> Measurements:
    sizes = dict(measures[1].variable.sizes)
    columns = _columns(contents, measures, sizes, {})
    owners = _ragged_owners(contents, *sizes.items())
    rows = {}
    for key, variable in about.items():
        if variable.ndim == 1 and variable.dims[0] in owners:
            rows[key] = variable.values[owners[variable.dims[0]]]
        elif set(variable.dims) <= set(sizes):
            rows[key] = flattened(variable, sizes)
        else:
            raise Unsuitable(contents.source, f"nothing that ties its {key} to its samples")
    columns |= {f"sample_{key}": rows[key] for key in PLACE}
    names = [rows["platform"], rows["cast"], *owners.values()]
    return group_rows(contents.source, "NetCDF", columns, names)


def _ragged_owners(contents: Contents, samples: tuple) -> dict:
    """For each dimension of a ragged layout (profiles, stations), every sample's place along it."""
    dim, count = samples
    owners = {dim: np.arange(count)}
    variables = list(contents.dataset.variables.values())
    for variable in variables:
        if attribute(variable, "sample_dimension") == dim:
            row_sizes = np.nan_to_num(numbers(variable)).astype(int)
            if row_sizes.sum() != count:
                raise Unsuitable(contents.source, "row sizes that don't add up to its samples")
            owners[variable.dims[0]] = np.repeat(np.arange(variable.size), row_sizes)
    for variable in variables:
        instance = attribute(variable, "instance_dimension")
        if instance and variable.dims[0] in owners:
            owners[instance] = variable.values.astype(int)[owners[variable.dims[0]]]
    del owners[dim]
    return owners
