"""Pixels that hold a number but not the sea's: cloud, poor retrievals and land."""

import re
from collections.abc import Callable
from functools import partial
from itertools import permutations

import numpy as np
import xarray as xr

from sspkeras.sources.netcdf.variables import Contents, attribute
from sspkeras_edge.reading import within

Test = Callable[[np.ndarray], np.ndarray]  # of a flag's values: which pixels are kept

# The levels that are good, on each provider's own scale.
GOOD_LEVELS = {
    "quality_level": (4, 5),  # GHRSST
    "pathfinder_quality_level": (4, 7),
    "qual_sst": (0, 1),  # MODIS and VIIRS, where 0 is best
    "qual_sst4": (0, 1),
    "qual_sst_triple": (0, 1),
    "sst_qual": (0, 1),
}
_LAND_SHARES = ("land_binary_mask", "land_area_fraction")  # CF's standard names
_SEA_SHARES = ("sea_binary_mask", "sea_area_fraction")
_NOT_SEA = re.compile(r"land|(optional_|open_)?lake(_surface)?|(probably_)?cloudy?")
_POOR = re.compile(
    r"(^|_)(bad|worst|low|poor|fail|suspect|questionable|invalid|missing|no_data|land"
    r"|not_(?!evaluated|cloud|land)|(?<!not_)(?<!no_)cloud(?!_?(free|less)))"
)
_QUALITY_NAME = re.compile(r"(sst_)?(qc|quality)(_flags?)?|(sea_surface_temperature|sst)_flags?")

# How near a value must be to count as 0 (273.16 K is), and how far beside it water never gets.
_ZERO = {"sst": (0.011, 1.0), "sea_level": (5e-5, 0.1)}
_NEVER_BESIDE_ICE = 12.0  # Celsius


def flag_tests(contents: Contents, name: str, axes: tuple) -> dict[str, Test]:
    """The variables that say which of the field's pixels to keep, each with its test."""
    listed = attribute(contents[name], "ancillary_variables").split()
    tests = {
        str(key): _test(str(key), variable, key in listed)
        for key, variable in contents.dataset.variables.items()
        if set(axes) <= set(variable.dims) and key != name and variable.dtype.kind in "biuf"
    }
    return {key: test for key, test in tests.items() if test}


def _test(name: str, variable: xr.Variable, listed: bool) -> Test | None:
    name, standard = name.lower(), attribute(variable, "standard_name")
    if name in GOOD_LEVELS:
        return partial(within, limits=GOOD_LEVELS[name])
    meanings = attribute(variable, "flag_meanings").lower().split()
    codes, bits = (_codes(variable, key, len(meanings)) for key in ("flag_values", "flag_masks"))
    unwanted = _POOR.search if listed or _QUALITY_NAME.fullmatch(name) else _NOT_SEA.fullmatch
    if bits and not codes:
        chosen = [b for b, word in zip(bits, meanings, strict=True) if _NOT_SEA.fullmatch(word)]
        return partial(_without_bits, int(np.bitwise_or.reduce(chosen))) if chosen else None
    if codes and (bad := [c for c, word in zip(codes, meanings, strict=True) if unwanted(word)]):
        return partial(_none_of, bad)
    if name in ("cloud_mask", "cloud_flag") and not meanings:
        return partial(within, limits=(0, 0))
    # A mere name, such as `land_mask`, doesn't say which side is 1. `stand_ins` finds that land.
    half = 50 if attribute(variable, "units") == "%" else 0.5
    if standard in _LAND_SHARES or (name == "lsm" and not standard):
        return partial(within, limits=(-np.inf, half))
    return partial(within, limits=(half, np.inf)) if standard in _SEA_SHARES else None


def _codes(variable: xr.Variable, key: str, count: int) -> list[int]:
    """Some providers write the list as text, such as `1b, 2b, 4b`."""
    found = [int(float(code)) for code in re.findall(r"-?\d+\.?\d*", attribute(variable, key))]
    return found if len(found) == count else []


def _none_of(codes: list[int], flags: np.ndarray) -> np.ndarray:
    return ~np.logical_or.reduce([flags == code for code in codes])


def _without_bits(bits: int, flags: np.ndarray) -> np.ndarray:
    whole = flags if flags.dtype.kind in "iu" else np.nan_to_num(flags).astype(np.int64)
    return whole & np.array(bits).astype(whole.dtype) == 0


def stand_ins(values: np.ndarray, present: np.ndarray, field: str) -> set[float]:
    """The numbers, such as 0 C, that stand for land in this part of a field.

    Real water passes through them gradually. Land ends in a cliff.
    """
    rounding, cliff = _ZERO[field]
    low = (values <= rounding) & present
    found: set[float] = set()
    if not low.any():
        return found
    zeros = np.flatnonzero(low & (values >= -rounding))
    rows, columns = np.divmod(zeros, values.shape[1])
    around = rows + np.array([[-1], [1], [0], [0]]), columns + np.array([[0], [0], [-1], [1]])
    at = np.ravel_multi_index(around, values.shape, mode="clip")
    beside = np.where(present.take(at) & (abs(values.take(at)) > rounding), values.take(at), np.nan)
    # A front has water on both sides of 0.
    steep = (np.fmin.reduce(beside) > cliff) | (np.fmax.reduce(beside) < -cliff)
    if 2 * np.count_nonzero(steep) > np.count_nonzero(np.isfinite(beside).any(0)):
        found.update(np.unique(values.take(zeros[steep])).tolist())
    if field == "sst":
        warm = (values > _NEVER_BESIDE_ICE) & present
        for one, other in permutations((np.s_[1:], np.s_[:-1])):
            for here, there in ((one, other), ((..., one), (..., other))):
                if (touching := low[here] & warm[there]).any():
                    found.update(np.unique(values[here][touching]).tolist())
    return found
