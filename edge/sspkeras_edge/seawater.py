"""Sound speed by TEOS-10. Valid from -2 to 40 C, salinity 0 to 42, and to 10,000 dbar."""

from typing import Any

import gsw


def sound_speed(
    *, temperature: Any, salinity: Any, pressure: Any, latitude: Any, longitude: Any
) -> Any:
    """m/s from in-situ temperature (C, ITS-90), practical salinity and sea pressure (dbar)."""
    absolute_salinity = gsw.SA_from_SP(salinity, pressure, longitude, latitude)
    return gsw.sound_speed_t_exact(absolute_salinity, temperature, pressure)


def pressure_at(*, depth: Any, latitude: Any) -> Any:
    """dbar at a depth in metres."""
    return gsw.p_from_z(-depth, latitude)


def depth_at(*, pressure: Any, latitude: Any) -> Any:
    """Metres at a sea pressure in dbar."""
    return -gsw.z_from_p(pressure, latitude)
