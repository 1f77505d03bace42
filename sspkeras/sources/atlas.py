"""The World Ocean Atlas, or any climatology laid out like it."""

import re
from pathlib import Path

import numpy as np
import xarray as xr

from sspkeras.sources.inputs import NETCDF_ENDINGS, Files, expand, summary
from sspkeras.sources.netcdf.opening import opened
from sspkeras.sources.netcdf.periods import times_of
from sspkeras.sources.netcdf.variables import Contents, Measure, attribute
from sspkeras.sources.surface.regrid import Cells, Regridder
from sspkeras_edge import seawater
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.geo import GLOBE
from sspkeras_edge.reading import RANGES, in_situ, within

_RANGES = {"temperature": RANGES["temperature"], "salinity": (0.0, 45.0)}
_WOA_PERIOD = re.compile(r"_[ts](\d\d)[_.]")  # 00 is the year, 01-12 months, 13-16 seasons
_ANNUAL = 0
_LATITUDE, _LONGITUDE = np.arange(-89.5, 90), np.arange(-179.5, 180)

_Field = tuple[np.ndarray, np.ndarray]  # depths, and values (depth, latitude, longitude)


def read_atlas(files: Files) -> xr.Dataset:
    """In-situ `temperature` and `salinity` (month, depth, latitude, longitude) on whole degrees.

    Each month has its own values as deep as they go, then its season's, then the year's.

    Parameters
    ----------
    files : path, glob, xarray.Dataset or a list of them
        Temperature and salinity, laid out like the World Ocean Atlas.

    Returns
    -------
    xarray.Dataset
        Celsius and practical salinity, at depths in metres.
    """
    sources = expand(files, NETCDF_ENDINGS)
    fields: dict[str, dict[int, _Field]] = {quantity: {} for quantity in _RANGES}
    temperature_kind = "temperature"
    for source in sources:
        with opened(source) as dataset:
            contents = Contents(dataset)
            measures = {q: measure for q in _RANGES if (measure := contents.measure(q))}
            if not measures:
                raise contents.lacks("temperature or salinity")
            for quantity, measure in measures.items():
                fields[quantity] |= _read(contents, quantity, measure)
            if "temperature" in measures:
                temperature_kind = measures["temperature"].kind

    place = summary(sources)
    depth = np.unique(np.concatenate([d for by in fields.values() for d, _ in by.values()]))
    months = {q: _twelve_months(by, depth, f"{place}: no {q}") for q, by in fields.items()}
    where = {"latitude": _LATITUDE[:, None], "longitude": _LONGITUDE}
    pressure = seawater.pressure_at(depth=depth[:, None, None], latitude=where["latitude"])
    for temperature, salinity in zip(months["temperature"], months["salinity"], strict=True):
        temperature[:] = in_situ(
            temperature_kind, temperature=temperature, salinity=salinity, pressure=pressure, **where
        )
    coords = {"month": np.arange(1, 13), "depth": depth}
    coords |= {"latitude": _LATITUDE, "longitude": _LONGITUDE}
    return xr.Dataset({q: (tuple(coords), values) for q, values in months.items()}, coords)


def _read(contents: Contents, quantity: str, measure: Measure) -> dict[int, _Field]:
    """The variable's fields by WOA's number for their period."""
    north, east = contents.grid_axes()
    vertical = contents.vertical(measure.variable.dims)
    axes = (*vertical.variable.dims, *north.dims, *east.dims)
    if not len(axes) == len(set(axes)) == 3:
        raise Unsuitable(contents.source, "no grid of depth by latitude by longitude")
    depth = vertical.read().values.astype(float)
    if vertical.kind == "pressure":
        depth = seawater.depth_at(pressure=depth, latitude=30)  # within 0.4% at any latitude
    regridder = Regridder(north.values, east.values, Cells.covering(GLOBE))
    fields = {}
    for period, step in _periods(contents, measure, axes).items():
        values = measure.read(step).transpose(*axes).values[np.argsort(depth)]
        levels = values[:, regridder.rows][:, :, regridder.columns]
        possible = within(levels, _RANGES[quantity])
        if not possible.any():
            raise InputError(f"{contents.source}: no {quantity} is possible; are its units right?")
        means = [regridder.means([level]) for level in zip(levels, possible, strict=True)]
        fields[period] = np.sort(depth), np.stack(means)
    return fields


def _periods(contents: Contents, measure: Measure, axes: tuple) -> dict[int, dict]:
    others = {dim: size for dim, size in measure.variable.sizes.items() if dim not in axes}
    if list(others.values()) == [12]:
        return {month + 1: dict.fromkeys(others, month) for month in range(12)}
    step = contents.lone_indices(measure, axes)
    if numbered := _WOA_PERIOD.search(Path(contents.source).name):
        return {int(numbered[1]): step}
    said = " ".join(attribute(contents.dataset, a) for a in ("title", "time_coverage_resolution"))
    time = contents.find("time")
    if time is None or re.search("annual|P0?1Y", said, re.I):
        return {_ANNUAL: step}
    month = int(times_of(contents, time).astype("datetime64[M]").astype(int).item() % 12)
    return {13 + month // 3 if re.search("P0?3M", said) else month + 1: step}


def _twelve_months(fields: dict[int, _Field], depth: np.ndarray, lacking: str) -> np.ndarray:
    result = np.full((12, len(depth), len(_LATITUDE), len(_LONGITUDE)), np.nan, np.float32)
    for month in range(12):
        periods = [p for p in (_ANNUAL, 13 + month // 3, month + 1) if p in fields]
        if not periods:
            raise InputError(f"{lacking} for month {month + 1}; add its file, or the annual one")
        for levels, values in (fields[period] for period in periods):
            reached = depth <= levels[-1]
            at = np.interp(depth[reached], levels, np.arange(len(levels)))
            above, below = values[np.floor(at).astype(int)], values[np.ceil(at).astype(int)]
            result[month, reached] = above + (below - above) * (at % 1)[:, None, None]
    return result
