"""Units as files spell them, converted to Celsius, metres, dbar and m/s."""

import re

import numpy as np

from sspkeras_edge.errors import InputError


def _table(*entries: tuple[str, float]) -> dict[str, float]:
    return {word: factor for words, factor in entries for word in words.split()}


_PRESSURE_UNITS = _table(
    ("dbar dbars db decibar decibars", 1),
    ("bar bars", 10),
    ("pa pascal pascals", 1e-4),
    ("hpa mbar millibar millibars", 0.01),
    ("kpa", 0.1),
    ("psi", 0.689476),
)
_LENGTH_UNITS = _table(
    ("m meter meters metre metres", 1),
    ("cm centimeter centimeters centimetre centimetres", 0.01),
    ("mm", 0.001),
    ("km", 1000),
    ("ft feet foot", 0.3048),
    ("fm fathom fathoms", 1.8288),
)
_SPEED_UNITS = _table(
    ("ms ms1 msec mps meterspersecond metrespersecond meterssecond metersecond metersec", 1),
    ("kms kms1", 1000),
    ("fts fts1 ftsec fps feetpersecond", 0.3048),
)
_FACTORS = {
    "depth": _LENGTH_UNITS,
    "sea_level": _LENGTH_UNITS,
    "pressure": _PRESSURE_UNITS,
    "sound_speed": _SPEED_UNITS,
}
_TEMPERATURE = re.compile(r"(?:its\d\d)?(?:deg(?:rees?)?|o)?(c|k|f|$)(?:e[ln].*|ahr.*|its\d\d)?")
_KELVIN_ABOVE = 200.0


def plain(words: str) -> str:
    """Lower-case letters and digits only, so that spellings can be compared."""
    return re.sub("[^a-z0-9]", "", words.lower())


def is_unit(words: str) -> bool:
    unit = plain(words)
    known = any(unit in table for table in _FACTORS.values())
    return known or _TEMPERATURE.fullmatch(unit) is not None


def vertical_kind(units: str) -> str | None:
    """Whether these are units of `depth` or of `pressure`."""
    return next((kind for kind in ("depth", "pressure") if plain(units) in _FACTORS[kind]), None)


def to_standard(values: np.ndarray, quantity: str, units: str, place: str) -> np.ndarray:
    """Convert from `units`. `place` names the variable in the error for units we don't know."""
    unit = plain(units)
    if quantity == "sst" or quantity.endswith("temperature"):
        if match := _TEMPERATURE.fullmatch(unit):
            return _celsius(values, match[1])
    elif not unit or quantity not in _FACTORS:
        return values
    elif factor := _FACTORS[quantity].get(unit):
        return values if factor == 1 else values * factor
    raise InputError(f"{place} is in {units!r}, which is no unit of {quantity.replace('_', ' ')}")


def _celsius(values: np.ndarray, scale: str) -> np.ndarray:
    if scale == "k":
        return values - 273.15
    if scale == "f":
        return (values - 32) / 1.8
    if not scale:  # sea water's values in kelvin and in Celsius are far apart
        plausible = values[np.abs(values) < 400]
        if plausible.size and np.median(plausible) > _KELVIN_ABOVE:
            return values - 273.15
    return values
