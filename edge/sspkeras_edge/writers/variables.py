"""The variables that every output holds, with their units and CF attributes."""

from typing import Any, NamedTuple

import numpy as np

from sspkeras_edge.profile import Reason, Status


class Variable(NamedTuple):
    """How the outputs store and describe one value of an estimate."""

    kind: type  # in a Profile: an array by level, a float (None if missing), an int or an enum
    dtype: str  # in arrays of many profiles
    attributes: dict[str, Any]  # by the CF conventions
    heading: str = ""  # of its column in the printed table, if it is by level


# Every output takes them from here, in this order. `Profile` and `Estimates` have each.
VARIABLES = {
    "sound_speed": Variable(
        np.ndarray,
        "f4",
        {
            "standard_name": "speed_of_sound_in_sea_water",
            "long_name": "estimated sound speed",
            "units": "m s-1",
            "ancillary_variables": "sound_speed_std status reasons",
        },
        "sound speed (m/s)",
    ),
    "sound_speed_std": Variable(
        np.ndarray,
        "f4",
        {
            "standard_name": "speed_of_sound_in_sea_water standard_error",
            "long_name": "standard deviation of the estimate's error",
            "units": "m s-1",
        },
        "std (m/s)",
    ),
    "status": Variable(
        Status,
        "i1",
        {
            "standard_name": "status_flag",
            "long_name": "what the estimate rests on",
            "flag_values": np.array(list(Status), np.int8),
            "flag_meanings": " ".join(map(str, Status)),
        },
    ),
    # Not "days", which some versions of xarray decode to a timedelta.
    "sst_age": Variable(
        float, "f4", {"long_name": "time since the SST's period ended", "units": "day"}
    ),
    "casts_used": Variable(
        int, "i4", {"long_name": "measured casts that corrected the estimate", "units": "1"}
    ),
    "temperature": Variable(
        np.ndarray,
        "f4",
        {
            "standard_name": "sea_water_temperature",
            "long_name": "estimated temperature, in situ",
            "units": "degree_Celsius",
            "units_metadata": "temperature: on_scale",
        },
        "temperature (C)",
    ),
    "salinity": Variable(
        np.ndarray,
        "f4",
        {
            "standard_name": "sea_water_practical_salinity",
            "long_name": "estimated practical salinity",
            "units": "1",
        },
        "salinity",
    ),
    "reasons": Variable(
        Reason,
        "i4",
        {
            "standard_name": "status_flag",
            "long_name": "what was used, and what was doubted, ignored or dropped",
            "flag_masks": np.array(list(Reason), np.int32),
            "flag_meanings": " ".join(str(reason).lower().replace(" ", "_") for reason in Reason),
        },
    ),
    "seabed": Variable(
        float,
        "f4",
        {
            "standard_name": "sea_floor_depth_below_sea_surface",
            "long_name": "coarse depth of the seabed, by a quarter-degree map: not for navigation",
            "units": "m",
        },
    ),
}
BY_LEVEL = tuple(name for name, variable in VARIABLES.items() if variable.kind is np.ndarray)
BY_PROFILE = tuple(name for name in VARIABLES if name not in BY_LEVEL)
