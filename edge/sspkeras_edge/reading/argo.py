"""Argo's data modes and quality flags, for its NetCDF files and its tables alike."""

from typing import Protocol

import numpy as np

from sspkeras_edge.reading.measurements import Fault, Measurements
from sspkeras_edge.reading.quality import in_brackish_sea

ARGO = "Argo"  # their `Measurements.format`
_GOOD_FLAGS = ("1", "2")
_PARAMETERS = {"pres": "pressure", "temp": "temperature", "psal": "salinity"}
_PLUME_DBAR, _FRESHEST_PLUME, _FRESHEST_BELOW = 50, 20, 28
_FAILED_SENSOR_SHARE = 0.1


class ArgoSamples(Protocol):
    """Argo's variables, by their names in lower case, with a value for each sample."""

    def spelt(self, name: str) -> str | None:
        """The file's own spelling, if it has the variable."""

    def numbers(self, name: str) -> np.ndarray:
        """NaN if it is absent."""

    def sample_words(self, name: str) -> np.ndarray:
        """Empty if it is absent."""


def apply_argo_rules(casts: Measurements, file: ArgoSamples) -> Measurements:
    """Give the casts the values that Argo says to use."""

    def good(name: str) -> np.ndarray:
        if not file.spelt(f"{name}_qc"):
            return np.ones(len(casts.cast), bool)
        return np.isin(file.sample_words(f"{name}_qc"), _GOOD_FLAGS)

    for what, name in (("time", "juld"), ("time", "time"), ("time", "date"), ("position",) * 2):
        casts.refuse(casts.count(~good(name)) > 0, f"{what} flagged bad")
    mode = file.sample_words("data_mode")
    has_adjusted = casts.count(np.isfinite(file.numbers("pres_adjusted")))[casts.cast] > 0
    use_adjusted = np.where(mode == "", has_adjusted, mode != "R")
    # argopy puts the values to use under the raw names, in capitals. ERDDAP's raw names are raw.
    merged = file.spelt("pres") == "PRES" or file.spelt("pres_error") or file.spelt("n_points")
    use_adjusted &= bool(file.spelt("pres_adjusted")) or not merged
    # Mode R takes raw values. Modes A and D take adjusted ones, and never fall back on raw.
    flagged = {}
    for parameter, quantity in _PARAMETERS.items():
        adjusted = f"{parameter}_adjusted"
        raw_values, adjusted_values = file.numbers(parameter), file.numbers(adjusted)
        flagged[quantity] = ~np.where(use_adjusted, good(adjusted), good(parameter))
        casts.columns[quantity] = values = np.where(use_adjusted, adjusted_values, raw_values)
        measured = np.isfinite(raw_values) | np.isfinite(adjusted_values)
        needed = quantity != "salinity"
        casts.refuse(needed & (casts.count(measured) == 0), f"no {quantity}")
        if file.spelt(parameter) and not file.spelt(adjusted):
            casts.refuse(casts.count(use_adjusted) > 0, f"mode A or D without {adjusted}")
        left = casts.count(np.isfinite(values) & ~flagged[quantity])
        casts.refuse(needed & (left == 0), f"all {quantity} flagged bad")
    casts.drop(flagged.pop("pressure"), Fault.FLAGGED)
    for quantity, bad in flagged.items():
        casts.drop(bad, Fault.FLAGGED, quantity)
    _drop_failed_salinity(casts)
    return casts


def refuse_secondary(casts: Measurements, scheme: np.ndarray, repeated: np.ndarray | bool) -> None:
    """`scheme` is each cast's `vertical_sampling_scheme`."""
    secondary = np.isin(np.strings.lower(scheme.astype("U4")), ("seco", "near", "boun"))
    casts.refuse(secondary | repeated, "not the cycle's primary profile")


def _drop_failed_salinity(casts: Measurements) -> None:
    """Failed sensors can pass the flags with values that no float's open water has."""
    salinity = casts["salinity"]
    freshest = np.where(casts["pressure"] < _PLUME_DBAR, _FRESHEST_PLUME, _FRESHEST_BELOW)
    too_fresh = (salinity < freshest) & ~in_brackish_sea(casts)[casts.cast]
    failed = casts.count(too_fresh) > _FAILED_SENSOR_SHARE * casts.count(np.isfinite(salinity))
    casts.refuse(failed, "salinity out of range")
    casts.drop(too_fresh, Fault.DEAD_CELL, "salinity")
