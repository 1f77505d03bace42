"""Argo's NetCDF files, in the GDAC's, NCEI's and ERDDAP's layouts."""

import numpy as np
import pandas as pd

from sspkeras.sources.netcdf.opening import numbers, text
from sspkeras.sources.netcdf.variables import Contents
from sspkeras.sources.profiles.collections import PLACE, about_profiles, flattened
from sspkeras_edge.errors import Unsuitable
from sspkeras_edge.reading import ARGO, Measurements, apply_argo_rules, refuse_secondary


def is_argo(contents: Contents) -> bool:
    has_pressure = contents.spelt("pres") or contents.spelt("pres_adjusted")
    return bool(contents.spelt("platform_number") and has_pressure)


def read_argo(contents: Contents) -> Measurements:
    """The values that Argo's rules say to use."""
    file = _ArgoFile(contents)
    return apply_argo_rules(file.profiles(), file)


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
        """With no values yet, and refused where they are secondary."""
        first = np.unique(self.profile, return_index=True)[1]
        about, sizes = about_profiles(self.contents, self.dims), {self.dims[0]: self.entries}
        north, east, time = (flattened(about[key], sizes)[first] for key in PLACE)
        cast, platform = self.profile[self.entry], self.cycle[0][first]
        casts = Measurements(self.contents.source, ARGO, north, east, time, cast, {}, platform)
        repeated = len(self.dims) == 2 and pd.Index(_numbered(self.cycle)).duplicated()
        refuse_secondary(casts, self.scheme[first], repeated)
        return casts

    def words(self, name: str) -> np.ndarray:
        spelt = self.contents.spelt(name)
        return text(self.contents[spelt], self.dims).values if spelt else np.full(self.entries, "")

    def numbers(self, name: str) -> np.ndarray:
        """For each sample."""
        if spelt := self.contents.spelt(name):
            return numbers(self.contents[spelt]).ravel()[self.order]
        return np.full(len(self.order), np.nan, np.float32)

    def sample_words(self, name: str) -> np.ndarray:
        """Each sample's, or its entry's."""
        words = self.words(name)
        return words[self.entry] if words.ndim == 1 else words.ravel()[self.order]

    def spelt(self, name: str) -> str | None:
        return self.contents.spelt(name)


def _numbered(columns: list[np.ndarray]) -> np.ndarray:
    """The same number for entries that agree in every column."""
    table = pd.DataFrame(dict(enumerate(columns)))
    return table.groupby(list(table.columns), sort=False, dropna=False).ngroup().to_numpy()
