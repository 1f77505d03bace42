"""What files call each quantity, and their units, converted to Celsius, metres, dbar and m/s."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sspkeras_edge.errors import InputError


class Names(NamedTuple):
    """A quantity's names, best first, with spaces between them.

    Some are safe in one kind of file only: `altitude` is a grid's vertical axis, but in a
    vehicle's table it is the height above the seabed.
    """

    anywhere: str
    in_tables: str = ""  # letter case and punctuation aside
    in_netcdf: str = ""
    cf_standard: str = ""
    second_best: str = ""  # in tables, where no other column has the quantity


NAMES = {
    "time": Names(
        "time",
        "datetime timestamp isotime utc gmt datetimeutc timeofday utctime utcdatetime dateandtime "
        "yyyymmddthhmmsssss yyyymmddthhmmss yyyymmddthhmm yyyymmddhhmm hhmm hhmmss",
        "juld valid_time date",
        "time",
        "starttime timeiso8601",
    ),
    "date": Names("", "date utcdate mondayyr yyyymmdd", second_best="day"),
    "latitude": Names("latitude lat", "", "nav_lat lats", "latitude"),
    "longitude": Names("longitude lon long", "lng", "nav_lon lons", "longitude"),
    "depth": Names(
        "depth dep z", "deph depsm sensordepth", "deph deptht zlev lev level altitude", "depth"
    ),
    "pressure": Names(
        "pressure pres",
        "press ctdprs prs seawaterpressure prdm",
        "prs",
        "sea_water_pressure sea_water_pressure_due_to_sea_water",
    ),
    "sea_pressure": Names(
        "sea_pressure pres_rel", "gaugepressure", "", "sea_water_pressure_due_to_sea_water"
    ),
    "absolute_pressure": Names(
        "absolute_pressure",
        "abspressure abspres pressureabs pressureabsolute presabs totalpressure",
    ),
    "sound_speed": Names(
        "sound_speed svel sound_velocity soundspeed",
        "speedofsound sv sos ssp sound",
        cf_standard="speed_of_sound_in_sea_water",
        second_best="calcsv calcsos svcm",
    ),
    "temperature": Names(
        "temperature temp water_temp",
        "watertemperature seawatertemperature ctdtmp tempct t090c tv290c",
        "t_an thetao votemper potential_temperature ptemp theta bigthetao argo_temperature_anomaly",
        "sea_water_temperature sea_water_potential_temperature sea_water_conservative_temperature",
        "tempsv tempsvt temp1 temperature1 t190c",
    ),
    "salinity": Names(
        "salinity psal salt sal",
        "practicalsalinity seawatersalinity seawaterpracticalsalinity ctdsal salin calcsalinity "
        "sal00",
        "s_an so vosaline argo_salinity_anomaly",
        "sea_water_practical_salinity sea_water_salinity sea_water_absolute_salinity",
        "sal1 salinity1 sal11 absolutesalinity",
    ),
    "conductivity": Names(
        "conductivity cond cndc", cf_standard="sea_water_electrical_conductivity"
    ),
    "sst": Names(
        "analysed_sst sst sea_surface_temperature",
        "analyzedsst",
        "tos",
        "sea_surface_foundation_temperature sea_surface_temperature "
        "sea_surface_subskin_temperature sea_surface_skin_temperature",
    ),
    "sst_time": Names("", "ssttime sstdate"),
    "sea_level": Names(
        "adt sea_level absolute_dynamic_topography", cf_standard="sea_surface_height_above_geoid"
    ),
    "platform": Names(
        "platform platform_number wmo",
        "vehicle float platformcode",
        "platform_code",
        "platform_id platform_name",
    ),
    "cast": Names(
        "profile_id cast station",
        "castid castnumber castno stationid stnnbr profile dive cyclenumber",
        "cycle_number",
    ),
}
_SECOND_BEST = {name for names in NAMES.values() for name in names.second_best.split()}

FOOT = 0.3048  # m
_LENGTHS = {
    "m meter meters metre metres": 1,
    "cm centimeter centimeters centimetre centimetres": 0.01,
    "mm": 0.001,
    "km": 1000,
    "ft feet foot": FOOT,
    "fm fathom fathoms": 1.8288,
}
_SPELLINGS: dict[str, Mapping[str, float]] = {
    "depth": _LENGTHS,
    "sea_level": _LENGTHS,
    "pressure": {
        "dbar dbars db decibar decibars decibar10000pascals": 1,
        "bar bars": 10,
        "pa pascal pascals": 1e-4,
        "hpa mbar millibar millibars": 0.01,
        "kpa": 0.1,
        "mpa": 100,
        "psi psig": 0.689476,
    },
    "sound_speed": {
        "ms ms1 msec mps meterspersecond metrespersecond meterssecond metersecond metersec": 1,
        "kms kms1": 1000,
        "mms mms1": 0.001,
        "fts fts1 ftsec fps feetpersecond": FOOT,
    },
    "conductivity": {
        "mscm mscm1 mmhocm millisiemenspercentimeter": 1,
        "sm sm1 mhosm mhom": 10,
        "uscm uscm1 microsiemenspercentimeter": 0.001,
    },
}
_SPELLINGS["sea_pressure"] = _SPELLINGS["absolute_pressure"] = _SPELLINGS["pressure"]
ATMOSPHERE = 10.1325  # dbar
_FACTORS = {
    quantity: {unit: factor for units, factor in factors.items() for unit in units.split()}
    for quantity, factors in _SPELLINGS.items()
}
_TEMPERATURE = re.compile(r"(?:its\d\d)?(?:deg(?:rees?)?|o)?(c|k|f|$)(?:e[ln].*|ahr.*|its\d\d)?")
_KELVIN_ABOVE = 200.0
_IPTS68_PER_ITS90 = 1.00024
_PLAIN_SUFFIXES = re.compile(
    "utc|gmt|z|psu|pss78|ppt|gkg|dd|ddd?mm+|rad(ians?)?|(deg(rees?)?)?([nesw]|north|east|south|west)?"
)
_ABSOLUTE = re.compile(r"\babs(olute)?\b|(?<=psi)a\b", re.I)
_NOT_UNIT = re.compile(r'^units? *=|"|salt water,|below (the )?(sea )?surface')
# One letter is a name only with its unit.
_SYMBOLS = {
    ("t", "c"): "temperature",
    ("t", "degc"): "temperature",
    ("s", "psu"): "salinity",
    ("p", "dbar"): "pressure",
    ("c", "ms"): "sound_speed",
}
_NOT_PLAIN = re.compile("[^a-z0-9]")


@lru_cache(maxsize=1024)
def plain(words: str) -> str:
    """Lower-case letters and digits only, so that spellings can be compared."""
    return _NOT_PLAIN.sub("", words.lower().replace("\N{MICRO SIGN}", "u").replace("\u03bc", "u"))


def table_headings(named: Mapping[str, str]) -> dict[str, str]:
    """The quantity under each plain heading. `named` maps quantities to further headings."""
    known = {
        plain(heading): quantity
        for quantity, names in NAMES.items()
        for heading in f"{names.anywhere} {names.in_tables} {names.second_best}".split()
    }
    return known | {plain(heading): quantity for quantity, heading in named.items()}


def meaning(heading: str, known: Mapping[str, str]) -> tuple[str, str]:
    """The quantity and the unit in such headings as `Depth (ft)` or `temp_degC`."""
    quantity, unit = _named(heading, known)
    return with_unit(quantity, unit)


def with_unit(quantity: str, unit: str) -> tuple[str, str]:
    """A unit outranks a name: a pressure in metres is a depth."""
    if quantity == "pressure" and _ABSOLUTE.search(unit):
        return "absolute_pressure", _ABSOLUTE.sub("", unit)
    if quantity in ("depth", "pressure"):
        return vertical_kind(unit) or quantity, unit
    return quantity, unit


def columns_by_quantity(headings: Sequence[str], quantities: Sequence[str]) -> dict[str, int]:
    """The first column of each quantity, but a measured speed or UTC before a second best."""
    columns: dict[str, int] = {}
    names = (plain(re.split(r"[(\[;]", heading)[0]) for heading in headings)
    second_best = [
        name in _SECOND_BEST or "local" in heading.lower()
        for name, heading in zip(names, headings, strict=True)
    ]
    for column in sorted(range(len(headings)), key=second_best.__getitem__):
        if quantities[column]:
            columns.setdefault(quantities[column], column)
    if "sea_pressure" in columns:
        columns["pressure"] = columns.pop("sea_pressure")
    if "pressure" in columns:
        columns.pop("absolute_pressure", None)
    return columns


def _named(heading: str, known: Mapping[str, str]) -> tuple[str, str]:
    if plain(heading) in known:
        return known[plain(heading)], ""
    if bracketed := re.fullmatch(r"(.+?)[(\[](.*)[)\]]\W*", heading):
        name, unit = plain(bracketed[1]), _NOT_UNIT.sub("", bracketed[2])
        return known.get(name) or _SYMBOLS.get((name, plain(unit)), ""), unit
    for gap in re.finditer(r"[\W_]+(?:in\W+)?", heading):
        name, unit = plain(heading[: gap.start()]), heading[gap.end() :]
        if name in known and plain(unit) and _is_unit(plain(unit)):
            return known[name], unit
    return ("time", "") if "isodatetime" in plain(heading) else ("", "")


def _is_unit(unit: str) -> bool:
    known = any(unit in factors for factors in _FACTORS.values())
    return known or bool(_TEMPERATURE.fullmatch(unit) or _PLAIN_SUFFIXES.fullmatch(unit))


def vertical_kind(units: str) -> str | None:
    """Whether these are units of `depth` or of `pressure`."""
    return next((kind for kind in ("depth", "pressure") if plain(units) in _FACTORS[kind]), None)


def to_standard(values: np.ndarray, quantity: str, units: str, place: str) -> np.ndarray:
    """Convert from `units`. `place` names the variable in the error for units we don't know.

    Heights, which are negative under water, become depths.
    """
    unit = plain(units)
    if quantity == "sst" or quantity.endswith("temperature"):
        if "ipts68" in unit:
            return values / _IPTS68_PER_ITS90
        if match := _TEMPERATURE.fullmatch(unit):
            return _celsius(values, match[1])
    elif quantity not in _FACTORS:
        return values
    elif factor := _FACTORS[quantity].get(unit) if unit else 1:
        values = values if factor == 1 else values * factor
        return -values if quantity == "depth" and _are_heights(values) else values
    raise InputError(f"{place} is in {units!r}, which is no unit of {quantity.replace('_', ' ')}")


def _are_heights(depth: np.ndarray) -> bool:
    return bool(np.count_nonzero((depth < -2) & (depth > -12_000)) > np.count_nonzero(depth > 2))


def _celsius(values: np.ndarray, scale: str) -> np.ndarray:
    if scale == "k":
        return values - 273.15
    if scale == "f":
        return (values - 32) / 1.8
    if not scale and np.count_nonzero(
        values > _KELVIN_ABOVE
    ):  # sea water's values in kelvin and in Celsius are far apart
        plausible = values[np.abs(values) < 400]
        if plausible.size and np.median(plausible) > _KELVIN_ABOVE:
            return values - 273.15
    return values
