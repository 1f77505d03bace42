"""Argo's data modes and quality flags, for the GDAC's, NCEI's and ERDDAP's layouts alike."""

import numpy as np
import pandas as pd
import xarray as xr

from sspkeras.sources.netcdf.opening import numbers, text
from sspkeras.sources.netcdf.variables import Contents
from sspkeras.sources.profiles.collections import REFUSAL
from sspkeras_edge.errors import Unsuitable
from sspkeras_edge.geo import Box

_GOOD_FLAGS = ("1", "2")
_PARAMETERS = {
    "pres": ("pressure", "dbar"),
    "temp": ("temperature", "degC"),
    "psal": ("salinity", "1"),
}
_BRACKISH_SEAS = (Box(53, 66, 9, 31), Box(40, 48, 26, 42), Box(36, 48, 46, 55))  # Baltic to Caspian
_PLUME_DBAR, _FRESHEST_PLUME, _FRESHEST_BELOW = 50, 20, 28
_FAILED_SENSOR_SHARE = 0.1


def is_argo(contents: Contents) -> bool:
    has_pressure = contents.spelt("pres") or contents.spelt("pres_adjusted")
    return bool(contents.spelt("platform_number") and has_pressure)


def trusted_values(contents: Contents) -> Contents:
    """The file as a plain collection of the values that Argo's rules say to use."""
    argo = _ArgoFile(contents)
    values = {}
    for parameter, (quantity, _) in _PARAMETERS.items():
        values[quantity] = argo.good_values(parameter, quantity)
    values["salinity"] = argo.possible_salinity(values["salinity"], values["pressure"])

    variables = {
        q: xr.Variable(argo.dims, values[q], {"units": u}) for q, u in _PARAMETERS.values()
    }
    for quantity in ("latitude", "longitude", "time"):
        if name := contents.find(quantity):
            variables[quantity] = contents[name]
    variables["platform"] = xr.Variable(argo.dims[0], argo.words("platform_number"))
    variables["cast"] = xr.Variable(argo.dims[0], argo.profile)
    variables[REFUSAL] = xr.Variable(argo.dims[0], argo.refusal.astype(str)[argo.profile])
    dataset = xr.Dataset(variables)
    dataset.encoding["source"] = contents.source
    return Contents(dataset)


class _ArgoFile:
    """An entry, along the first dimension, is a profile; in ERDDAP's tables it is a sample."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        pressure = contents[contents.spelt("pres") or contents.spelt("pres_adjusted") or ""]
        self.dims, self.shape = pressure.dims, pressure.shape
        if str(self.dims[0]).lower() == "n_measurement":
            raise Unsuitable(contents.source, "a float's trajectory, not its profiles")
        cycle = [self.words(n) for n in ("platform_number", "cycle_number", "direction")]
        if not contents.spelt("cycle_number"):
            cycle.append(contents[contents.find("time") or ""].values)
        scheme = self.words("vertical_sampling_scheme")
        self.profile = _numbered([*cycle, scheme]) if pressure.ndim == 1 else np.arange(len(scheme))
        self.refusal = np.full(self.profile.max(initial=-1) + 1, "", object)

        secondary = np.isin(np.strings.lower(scheme.astype("U4")), ("seco", "near", "boun"))
        if pressure.ndim == 2:
            secondary |= pd.Index(_numbered(cycle)).duplicated()
        self._refuse(self._count(secondary) > 0, "not the cycle's primary profile")
        for what, names in (("time", ("juld_qc", "time_qc")), ("position", ("position_qc",))):
            for name in filter(contents.spelt, names):
                bad = ~np.isin(self.words(name), _GOOD_FLAGS)
                self._refuse(self._count(bad) > 0, f"{what} flagged bad")

        mode = self.words("data_mode")
        has_adjusted = self._count(np.isfinite(self._numbers("pres_adjusted")))[self.profile] > 0
        self.adjusted = np.where(mode == "", has_adjusted, mode != "R")

    def words(self, name: str) -> np.ndarray:
        spelt = self.contents.spelt(name)
        return text(self.contents[spelt], self.dims).values if spelt else np.full(self.shape[0], "")

    def good_values(self, parameter: str, quantity: str) -> np.ndarray:
        """Raw values in mode R. Adjusted ones in modes A and D, never falling back on raw."""
        raw, adjusted = parameter, f"{parameter}_adjusted"
        choose = self._by_sample(self.adjusted)
        raw_values, adjusted_values = self._numbers(raw), self._numbers(adjusted)
        values = np.where(choose, adjusted_values, raw_values)
        values = np.where(np.where(choose, self._good(adjusted), self._good(raw)), values, np.nan)
        measured = self._count(np.isfinite(raw_values) | np.isfinite(adjusted_values))
        self._refuse(measured == 0, f"no {quantity}")
        if not self.contents.spelt(adjusted):
            self._refuse(self._count(self.adjusted) > 0, f"mode A or D without {adjusted}")
        self._refuse(self._count(np.isfinite(values)) == 0, f"all {quantity} flagged bad")
        return values

    def possible_salinity(self, salinity: np.ndarray, pressure: np.ndarray) -> np.ndarray:
        """Failed sensors can pass the flags with values that only a brackish sea has."""
        latitude, longitude = self._numbers("latitude"), self._numbers("longitude")
        brackish = np.any([sea.contains(latitude, longitude) for sea in _BRACKISH_SEAS], axis=0)
        too_fresh = salinity < np.where(pressure < _PLUME_DBAR, _FRESHEST_PLUME, _FRESHEST_BELOW)
        too_fresh &= ~self._by_sample(brackish)
        failed = self._count(too_fresh) > _FAILED_SENSOR_SHARE * self._count(np.isfinite(salinity))
        self._refuse(failed, "salinity out of range")
        return np.where(too_fresh, np.nan, salinity)

    def _numbers(self, name: str) -> np.ndarray:
        spelt = self.contents.spelt(name)
        return numbers(self.contents[spelt]) if spelt else np.full(self.shape, np.nan, np.float32)

    def _good(self, name: str) -> np.ndarray | bool:
        return not self.contents.spelt(f"{name}_qc") or np.isin(
            self.words(f"{name}_qc"), _GOOD_FLAGS
        )

    def _by_sample(self, entries: np.ndarray) -> np.ndarray:
        return entries[:, None] if entries.ndim < len(self.shape) else entries

    def _count(self, marked: np.ndarray) -> np.ndarray:
        by_entry = marked.sum(axis=1) if marked.ndim == 2 else marked
        return np.bincount(self.profile, by_entry, len(self.refusal))

    def _refuse(self, profiles: np.ndarray, reason: str) -> None:
        self.refusal[profiles & (self.refusal == "")] = reason


def _numbered(columns: list[np.ndarray]) -> np.ndarray:
    """The same number for entries that agree in every column."""
    table = pd.DataFrame(dict(enumerate(columns)))
    return table.groupby(list(table.columns), sort=False, dropna=False).ngroup().to_numpy()
