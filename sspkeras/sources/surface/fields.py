"""Which variable is SST or sea level, and which of its values are possible."""

import re
from enum import Enum, auto

import numpy as np

from sspkeras.sources.netcdf.variables import Contents, Measure, attribute
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.inference import SEA_LEVEL_RANGE, SST_RANGE
from sspkeras_edge.reading import within

TITLES = {"sst": "SST", "sea_level": "sea level"}
_RANGES = {"sst": (SST_RANGE, "Celsius"), "sea_level": (SEA_LEVEL_RANGE, "m")}
ANOMALY_NAMES = ("sla", "ssha", "gsla", "sea_level_anomaly")
_ANOMALY = re.compile(r"anom|above_(mean_)?sea_level|\b(g?sla|ssha|ssta)\b", re.I)
_ABOVE_SEA_LEVEL = re.compile("sea_surface_height_above_(mean_)?sea_level")
_MODEL_HEIGHTS = ("zos", "ssh", "surf_el", "sossheig", "zeta")
_ALTIMETRY = re.compile(r"\badt\b|absolute.dynamic.topography", re.I)
_OTHER_ZERO = re.compile(
    r"\b(model|ofam\d*|hycom|nemo|roms|mom\d|glorys\d*|ecco)\b|ellipsoid|datum", re.I
)
_WORDS = ("standard_name", "long_name", "description", "comment", "source")
_FILL_ABOVE = 900
# Minus 99s, and the lowest 16-bit number at the usual scales.
_FILLS = ((-100.0, -99.0), (-327.69, -327.66), (-32.769, -32.766), (-3.2769, -3.2766))


class Kind(Enum):
    """What a field's own words say that it holds."""

    ABSOLUTE = auto()  # SST itself, or altimetry's absolute dynamic topography
    ANOMALY = auto()  # sea level above its mean of 1993 to 2012
    HEIGHT = auto()  # sea level above a zero that is not named


def check_possible(values: np.ndarray, field: str, source: str) -> np.ndarray:
    """Mark the values within the field's range. If most are outside it, the units are wrong."""
    (low, high), unit = _RANGES[field]
    possible = within(values, (low, high))
    count = np.count_nonzero(possible)
    if 2 * count < values.size and 2 * count < values.size - np.count_nonzero(np.isnan(values)):
        wrong = values[~possible & (np.abs(values) < _FILL_ABOVE)]
        wrong = wrong[~np.any([within(wrong, fill) for fill in _FILLS], axis=0)]
        # One value all over, beside possible ones, is land too.
        if wrong.size > count and (not count or np.ptp(wrong) > 0):
            raise InputError(
                f"{source}: {TITLES[field]} of {np.median(wrong):.4g} is not between {low:g} and "
                f"{high:g} {unit}; are its units right?"
            )
    return possible


def find_field(contents: Contents, field: str) -> tuple[Measure, Kind]:
    chosen = contents.spelt(contents.named[field]) if field in contents.named else None
    if field in contents.named and not chosen:
        raise contents.lacks(TITLES[field], field)
    name, kind = _find_sst(contents) if field == "sst" else _find_sea_level(contents, chosen)
    if not name or not (measure := contents.measure(field, name)):
        raise contents.lacks(TITLES[field], field)
    return measure, kind


def _said(contents: Contents, name: str, keys: tuple[str, ...] = _WORDS[:2]) -> str:
    return " ".join([name, *(attribute(contents[name], key) for key in keys)])


def _find_sst(contents: Contents) -> tuple[str | None, Kind]:
    name = contents.find("sst") or contents.find("temperature")
    name = name or contents.spelt("values")  # a DataArray without a name
    for key in [name] if name else map(str, contents.dataset.data_vars):
        said = _said(contents, key)
        if _ANOMALY.search(said) and (name or re.search("sst|temp", said, re.I)):
            reason = f"only an anomaly of SST ({key})"
            raise Unsuitable(contents.source, reason, "SST itself is needed")
    return name, Kind.ABSOLUTE


def _find_sea_level(contents: Contents, chosen: str | None) -> tuple[str | None, Kind]:
    """Absolute dynamic topography, or else its anomaly; never a height with another zero."""
    names = [str(key) for key in contents.dataset.data_vars]
    anomalies = [
        key
        for key in names
        if key.lower() in ANOMALY_NAMES
        or _ABOVE_SEA_LEVEL.fullmatch(attribute(contents[key], "standard_name"))
    ]
    likely = [contents.find("sea_level"), contents.spelt("values"), *anomalies]
    foreign = ""
    for name in filter(None, likely):
        said, is_anomaly = _said(contents, name, _WORDS), _ANOMALY.search(_said(contents, name))
        if chosen or name.lower() in ANOMALY_NAMES:
            return name, Kind.ANOMALY if is_anomaly else Kind.ABSOLUTE
        if _ALTIMETRY.search(_said(contents, name)) and not is_anomaly:
            return name, Kind.ABSOLUTE
        if name.lower() not in _MODEL_HEIGHTS and not _OTHER_ZERO.search(said):
            return name, Kind.ANOMALY if is_anomaly else Kind.HEIGHT
        foreign = foreign or name
    if foreign := foreign or next((key for key in names if key.lower() in _MODEL_HEIGHTS), ""):
        raise Unsuitable(
            contents.source,
            f"only a sea level with another zero ({foreign})",
            "that is a model's sea surface height, or rests on a model's mean or a local datum. "
            "Give altimetry's absolute dynamic topography (adt) or its anomaly (sla)",
        )
    return None, Kind.HEIGHT
