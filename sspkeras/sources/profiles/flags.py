"""Quality flags in NetCDF: those that `ancillary_variables` lists, or that their names suggest."""

import re

import numpy as np
import xarray as xr

from sspkeras.sources.netcdf.opening import text
from sspkeras.sources.netcdf.variables import Contents, attribute
from sspkeras_edge.reading import bad_meanings, good_by_scheme, is_flag_name

_FLAG_WORD = (
    "(qc|quality|control|(wod)?flags?|w|woce|seadatanet|qartod|agg|aggregate|primary|results?)"
)
_SUMS_UP = re.compile("aggregate|primary|qc_agg|summary|rollup", re.I)
_CONVENTIONS = ("conventions", "quality_control_conventions", "standard_name", "long_name")


def flags_of(contents: Contents, name: str, dims: tuple, quantity: str = "") -> list[str]:
    """The variables that judge `name`. One that sums up several tests speaks for them."""
    listed = re.split(r"[\s,]+", attribute(contents[name], "ancillary_variables"))
    names = [n for n in listed if n in contents.dataset.variables and _is_flag(contents[n], n)]
    names += _named_after(contents, name, quantity)
    names = [n for n in dict.fromkeys(names) if fits(contents[n], dims)]
    summing = [
        n for n in names if _SUMS_UP.search(f"{n} {attribute(contents[n], 'standard_name')}")
    ]
    tests = re.compile("qartod|_test", re.I)
    return [
        n
        for n in names
        if n in summing
        or not (summing and tests.search(f"{n} {attribute(contents[n], 'standard_name')}"))
    ]


def _named_after(contents: Contents, name: str, quantity: str) -> list[str]:
    """Such as TEMP_QC, qc_temperature, or a quality_flag that judges all the water."""
    stems = re.escape(name) + f"|{quantity}" * bool(quantity and not contents.spelt(quantity))
    own = re.compile(rf"({_FLAG_WORD}_)*({stems})(_{_FLAG_WORD})*", re.I)
    general = re.compile("qc(_flags?)?|quality(_control)?_flags?", re.I)
    return [
        key
        for key in map(str, contents.dataset.variables)
        if is_flag_name(key) and (own.fullmatch(key) or (quantity and general.fullmatch(key)))
    ]


def fits(flags: xr.Variable, dims: tuple) -> bool:
    """A last axis of one character is no axis."""
    own = flags.dims[:-1] if flags.dtype == "S1" and flags.shape[-1:] == (1,) else flags.dims
    return set(own) <= set(dims)


def _is_flag(variable: xr.Variable, name: str) -> bool:
    said = f"{name} {attribute(variable, 'standard_name')}"
    return "flag_meanings" in variable.attrs or is_flag_name(said)


def good_samples(flags: xr.Variable, name: str, dims: tuple, quantity: str) -> xr.Variable:
    """By `flag_meanings`, or else by the scheme that the variable names. Blanks are good."""
    marks = text(flags, dims)
    words = marks.values
    if "_FillValue" in flags.attrs:
        words = np.where(
            words == text(xr.Variable((), flags.attrs["_FillValue"]), ()).values, "", words
        )
    meanings = re.split(r"[\s,]+", attribute(flags, "flag_meanings"))
    bad = bad_meanings(meanings, quantity)
    values, masks = (_codes(flags, key) for key in ("flag_values", "flag_masks"))
    if len(masks) == len(meanings) and flags.dtype.kind in "iuf" and not values:
        bits = np.where(words == "", 0, np.nan_to_num(flags.values)).astype(np.int64)
        good = bits & np.bitwise_or.reduce(np.array(masks, np.int64)[bad]) == 0
    elif len(values) == len(meanings) and bad.any():
        good = ~np.isin(words, np.array(values)[bad])
    else:
        said = " ".join(attribute(flags, key) for key in _CONVENTIONS)
        good = good_by_scheme(words, f"{said} {name}", quantity)
    return xr.Variable(marks.dims, good)


def _codes(flags: xr.Variable, key: str) -> list[str]:
    """As text, whether they were stored as numbers or as one string."""
    stored = flags.attrs.get(key, "")
    if isinstance(stored, str):
        return [re.sub(r"(?<=\d)b$", "", code) for code in re.findall(r"-?\w+", stored)]
    return list(text(xr.Variable("code", np.atleast_1d(stored)), ("code",)).values)
