"""Argo's data modes and quality flags, for the GDAC's, NCEI's and ERDDAP's layouts alike."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from sspkeras.sources.netcdf.opening import numbers, text
from sspkeras.sources.netcdf.variables import Contents
from sspkeras.sources.profiles.collections import PLACE, about_profiles, flattened
from sspkeras_edge.errors import Unsuitable
from sspkeras_edge.geo import Box
from sspkeras_edge.reading import Fault, Measurements, Table

_GOOD_FLAGS = ("1", "2")
_PARAMETERS = {"pres": "pressure", "temp": "temperature", "psal": "salinity"}
_HEADINGS_WITHIN = 65_536  # characters
_BRACKISH_SEAS = (Box(53, 66, 9, 31), Box(40, 48, 26, 42), Box(36, 48, 46, 55))  # Baltic to Caspian
_PLUME_DBAR, _FRESHEST_PLUME, _FRESHEST_BELOW = 50, 20, 28
_FAILED_SENSOR_SHARE = 0.1


def is_argo(contents: Contents) -> bool:
    has_pressure = contents.spelt("pres") or contents.spelt("pres_adjusted")
    return bool(contents.spelt("platform_number") and has_pressure)


def erddap_table(path: Path, named: Mapping[str, str]) -> Contents | None:
    """Argo's rows in CSV, as the NetCDF file that they might have been. None for other text."""
    with path.open(errors="replace") as file:
        if "platform_number" not in file.read(_HEADINGS_WITHIN).lower():
            return None
    table = Table(path, named)
    headings = [heading.lower() for heading in table.headings]
    if not {"platform_number", "pres"} <= set(headings):
        return None
    table.require("time", "latitude", "longitude")
    latitude, longitude = table.position()
    columns = {"latitude": latitude, "longitude": longitude, "time": table.times()}
    for column, heading in enumerate(headings):
        if heading.removesuffix("_adjusted") in _PARAMETERS:
            columns[heading] = table.numbers(column)
        elif heading not in columns:
            columns[heading] = np.array(table.cells(column))
    dataset = xr.Dataset({name: ("row", values) for name, values in columns.items()})
    dataset.encoding["source"] = str(path)
    return Contents(dataset)


def read_argo(contents: Contents) -> Measurements:
    """The values that Argo's rules say to use."""
    file = _ArgoFile(contents)
    casts = file.profiles()
    mode = file.words("data_mode")[file.entry]
    has_adjusted = casts.count(np.isfinite(file.numbers("pres_adjusted")))[casts.cast] > 0
    use_adjusted = np.where(mode == "", has_adjusted, mode != "R")
    # Mode R takes raw values. Modes A and D take adjusted ones, and never fall back on raw.
    for parameter, quantity in _PARAMETERS.items():
        adjusted = f"{parameter}_adjusted"
        raw_values, adjusted_values = file.numbers(parameter), file.numbers(adjusted)
        good = np.where(use_adjusted, file.good(adjusted), file.good(parameter))
        casts.columns[quantity] = np.where(use_adjusted, adjusted_values, raw_values)
        casts.drop(~good, Fault.FLAGGED, quantity)
        values = casts[quantity]
        measured = np.isfinite(raw_values) | np.isfinite(adjusted_values)
        needed = quantity != "salinity"
        casts.refuse(needed & (casts.count(measured) == 0), f"no {quantity}")
        if contents.spelt(parameter) and not contents.spelt(adjusted):
            casts.refuse(casts.count(use_adjusted) > 0, f"mode A or D without {adjusted}")
        casts.refuse(
            needed & (casts.count(np.isfinite(values)) == 0), f"all {quantity} flagged bad"
        )
    _drop_failed_salinity(casts)
    return casts


def _drop_failed_salinity(casts: Measurements) -> None:
    """Failed sensors can pass the flags with values that only a brackish sea has."""
    brackish = [sea.contains(casts.latitude, casts.longitude) for sea in _BRACKISH_SEAS]
    salinity = casts["salinity"]
    freshest = np.where(casts["pressure"] < _PLUME_DBAR, _FRESHEST_PLUME, _FRESHEST_BELOW)
    too_fresh = (salinity < freshest) & ~np.any(brackish, axis=0)[casts.cast]
    failed = casts.count(too_fresh) > _FAILED_SENSOR_SHARE * casts.count(np.isfinite(salinity))
    casts.refuse(failed, "salinity out of range")
    salinity[too_fresh] = np.nan


class _ArgoFile:
    """An entry, along the first dimension, is a profile; in ERDDAP's tables it is a sample."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        pressure = contents[contents.spelt("pres") or contents.spelt("pres_adjusted") or ""]
        self.dims, self.entries = pressure.dims, pressure.shape[0]
        if str(self.dims[0]).lower() == "n_measurement":
            raise Unsuitable(contents.source, "a float's trajectory, not its profiles")
        if not pressure.size:
            raise Unsuitable(contents.source, "no profiles")
        self.cycle = [self.words(n) for n in ("platform_number", "cycle_number", "direction")]
        if not contents.spelt("cycle_number"):
            self.cycle.append(contents[contents.find("time") or ""].values)
        self.scheme = self.words("vertical_sampling_scheme")
        flat = pressure.ndim == 1
        self.profile = _numbered([*self.cycle, self.scheme]) if flat else np.arange(self.entries)
        levels = pressure.size // self.entries
        self.order = np.argsort(self.profile.repeat(levels), kind="stable")
        self.entry = self.order // levels  # of each sample

    def profiles(self) -> Measurements:
        """With no values yet, and refused where they are secondary or badly placed."""
        first = np.unique(self.profile, return_index=True)[1]
        about, sizes = about_profiles(self.contents, self.dims), {self.dims[0]: self.entries}
        north, east, time = (flattened(about[key], sizes)[first] for key in PLACE)
        cast, platform = self.profile[self.entry], self.cycle[0][first]
        casts = Measurements(self.contents.source, "Argo", north, east, time, cast, {}, platform)
        scheme = np.strings.lower(self.scheme[first].astype("U4"))
        secondary = np.isin(scheme, ("seco", "near", "boun"))
        if len(self.dims) == 2:
            secondary |= pd.Index(_numbered(self.cycle)).duplicated()
        casts.refuse(secondary, "not the cycle's primary profile")
        for what, name in (("time", "juld"), ("time", "time"), ("position", "position")):
            casts.refuse(casts.count(~self.good(name)) > 0, f"{what} flagged bad")
        return casts

    def words(self, name: str) -> np.ndarray:
        spelt = self.contents.spelt(name)
        return text(self.contents[spelt], self.dims).values if spelt else np.full(self.entries, "")

    def numbers(self, name: str) -> np.ndarray:
        """For each sample."""
        if spelt := self.contents.spelt(name):
            return numbers(self.contents[spelt]).ravel()[self.order]
        return np.full(len(self.order), np.nan, np.float32)

    def good(self, name: str) -> np.ndarray:
        """For each sample, whether its flag, or its entry's, is good or absent."""
        if not self.contents.spelt(f"{name}_qc"):
            return np.ones(len(self.order), bool)
        good = np.isin(self.words(f"{name}_qc"), _GOOD_FLAGS)
        return good[self.entry] if good.ndim == 1 else good.ravel()[self.order]


def _numbered(columns: list[np.ndarray]) -> np.ndarray:
    """The same number for entries that agree in every column."""
    table = pd.DataFrame(dict(enumerate(columns)))
    return table.groupby(list(table.columns), sort=False, dropna=False).ngroup().to_numpy()
