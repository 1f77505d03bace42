"""Which variable is SST or sea level, and which of its values are possible."""

import re

import numpy as np

from sspkeras.sources.netcdf.variables import Contents, Measure, attribute
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.inference import SEA_LEVEL_RANGE, SST_RANGE
from sspkeras_edge.reading import within

TITLES = {"sst": "SST", "sea_level": "sea level"}
_RANGES = {"sst": (SST_RANGE, "Celsius"), "sea_level": (SEA_LEVEL_RANGE, "m")}
_ANOMALY = re.compile(r"anom|above_(mean_)?sea_level|\b(sla|ssha|ssta)\b", re.I)
_SUBJECTS = {"sst": re.compile("sst|temp", re.I), "sea_level": re.compile("sla|ssh|level", re.I)}
_MODEL_HEIGHTS = ("zos", "ssh", "surf_el", "sossheig", "zeta")
_FILL_ABOVE, _FILL_NINETY_NINES = 900, (-100.0, -99.0)


def check_possible(values: np.ndarray, field: str, source: str) -> np.ndarray:
    """Mark the values within the field's range. If most are outside it, the units are wrong."""
    (low, high), unit = _RANGES[field]
    possible = within(values, (low, high))
    count = np.count_nonzero(possible)
    if 2 * count < values.size - np.count_nonzero(np.isnan(values)):
        undeclared_fill = ~(np.abs(values) < _FILL_ABOVE) | within(values, _FILL_NINETY_NINES)
        wrong = values[~possible & ~undeclared_fill]
        # One value all over, beside possible ones, is land too.
        if wrong.size > count and (not count or np.ptp(wrong) > 0):
            raise InputError(
                f"{source}: {TITLES[field]} of {np.median(wrong):.4g} is not between {low:g} and "
                f"{high:g} {unit}; are its units right?"
            )
    return possible


def find_field(contents: Contents, field: str) -> Measure:
    """The SST, or the absolute dynamic topography; never an anomaly in its place."""
    chosen = contents.spelt(contents.named[field]) if field in contents.named else None
    if field in contents.named and not chosen:
        raise contents.lacks(TITLES[field], field)
    name = contents.find(field) or (contents.find("temperature") if field == "sst" else None)
    name = name or contents.spelt("values")  # a DataArray without a name
    for key in [name] if name else contents.dataset.data_vars:
        variable = contents[str(key)]
        said = f"{key} {attribute(variable, 'standard_name')} {attribute(variable, 'long_name')}"
        if _ANOMALY.search(said) and (name or _SUBJECTS[field].search(said)):
            wanted = "absolute dynamic topography (adt)" if field == "sea_level" else "SST itself"
            reason = f"only an anomaly of {TITLES[field]} ({key})"
            raise Unsuitable(contents.source, reason, f"{wanted} is needed")
        if field == "sea_level" and str(key).lower() in _MODEL_HEIGHTS and not chosen:
            raise Unsuitable(
                contents.source,
                f"only a model's sea surface height ({key})",
                "its zero is not that of altimetry's absolute dynamic topography (adt)",
            )
    if not name or not (measure := contents.measure(field, name)):
        raise contents.lacks(TITLES[field], field)
    return measure
