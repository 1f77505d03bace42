"""Sound speed by TEOS-10. Valid from -2 to 40 C, salinity 0 to 42, and to 10,000 dbar."""

from typing import Any

import gsw


def sound_speed(
    *, temperature: Any, salinity: Any, pressure: Any, latitude: Any, longitude: Any
) -> Any:
    """The speed of sound in seawater by TEOS-10, in m/s. The arguments broadcast.

    Parameters
    ----------
    temperature : array_like
        In situ, in degrees Celsius (ITS-90), from -2 to 40.
    salinity : array_like
        Practical salinity, from 0 to 42.
    pressure : array_like
        Sea pressure in dbar, from 0 at the surface to 10,000.
    latitude, longitude : array_like
        Degrees north and east.

    Examples
    --------
    >>> water = {"temperature": 10.26, "salinity": 34.681, "pressure": 250}
    >>> print(sound_speed(**water, latitude=4, longitude=188).round(2))
    1494.41
    """
    absolute_salinity = gsw.SA_from_SP(salinity, pressure, longitude, latitude)
    return gsw.sound_speed_t_exact(absolute_salinity, temperature, pressure)


def pressure_at(*, depth: Any, latitude: Any) -> Any:
    """dbar at a depth in metres."""
    return gsw.p_from_z(-depth, latitude)


def depth_at(*, pressure: Any, latitude: Any) -> Any:
    """Metres at a sea pressure in dbar."""
    return -gsw.z_from_p(pressure, latitude)
