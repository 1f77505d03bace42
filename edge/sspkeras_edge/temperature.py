"""The temperature that gives a sound speed, by TEOS-10's exact form."""

from functools import cache
from typing import Any, NamedTuple

import gsw
import numpy as np
from numpy.polynomial.polynomial import polyvander, polyvander3d

from sspkeras_edge.seawater import pressure_at, sound_speed

WARMEST = 42.0  # degrees Celsius: a little past TEOS-10's range, and past any sea
_CLOSE = 0.001  # m/s
_MOST_STEPS = 12
# From this many values up, a polynomial stands in for most of the solving, at a tenth of the cost.
_MANY = 20_000
_DEGREES = (6, 4, 3)  # in the speed's term, salinity and pressure
_FITTED_WARMEST, _FITTED_SALTIEST, _FITTED_PRESSURE = 36.0, 42.0, 2100.0
_SALT_DEPTHS = [0, 50, 100, 150, 200, 300, 400, 600, 800, 1000, 1250, 1500, 1750, 2000]
_SPEED_A_DECIBAR = 0.0168


class Water(NamedTuple):
    """In-situ temperature in degrees Celsius, and practical salinity."""

    temperature: np.ndarray
    salinity: np.ndarray


def water_with(
    *, sound_speed: Any, salinity: Any, depth: Any, latitude: Any, longitude: Any
) -> Water:
    """The water that has this sound speed, within about 0.01 m/s.

    It keeps the salinity given, unless it would then be below freezing. There it is at its freezing
    point, and as much fresher as the speed needs.

    Parameters
    ----------
    sound_speed, salinity : numpy.ndarray
        m/s and practical salinity, as (level,) or (profile, level). NaN gives NaN.
    depth : numpy.ndarray
        Metres, rising, one for each level.
    latitude, longitude : float or numpy.ndarray
        Degrees north and east, one for each profile.

    Examples
    --------
    >>> place = {"depth": [0, 10], "latitude": 75, "longitude": -150}
    >>> water = water_with(sound_speed=[1450, 1430], salinity=[34, 34], **place)
    >>> water.temperature.astype(float).round(1).tolist(), water.salinity.round().tolist()
    ([0.5, -1.4], [34.0, 26.0])
    """
    speed, salinity = np.asarray(sound_speed), np.array(salinity, np.float32)
    depth = np.asarray(depth, float)
    latitude, longitude = np.asarray(latitude)[..., None], np.asarray(longitude)[..., None]
    if speed.size < _MANY:
        temperature, left = np.full(speed.shape, np.nan, np.float32), np.isfinite(speed)
    else:
        temperature, left = _by_polynomial(speed, salinity, depth, latitude, longitude)
    place = (x[left] for x in np.broadcast_arrays(depth, latitude, longitude))
    temperature[left], salinity[left] = _solved(speed[left], salinity[left], *place)
    return Water(temperature, salinity)


def _solved(
    speed: np.ndarray, salinity: np.ndarray, depth: Any, latitude: Any, longitude: Any
) -> Water:
    """By Newton's method, with a rough slope. All the arguments are flat and equally long."""
    pressure = pressure_at(depth=depth, latitude=latitude)
    absolute = gsw.SA_from_SP(salinity, pressure, longitude, latitude)
    temperature = 21.5 - 42 * _speed_term(speed, absolute, pressure)
    for _ in range(_MOST_STEPS):
        miss = speed - gsw.sound_speed_t_exact(absolute, temperature, pressure)
        slope = 4.57 - temperature * (0.105 - 0.00073 * temperature)  # m/s a degree
        temperature = np.minimum(temperature + miss / slope, WARMEST)
        if not (abs(miss) > 20 * _CLOSE).any():  # the step just made removes nearly all of that
            break
    frozen = temperature < gsw.t_freezing_poly(absolute, pressure, 0)
    if frozen.any():
        place = (x[frozen] for x in (pressure, latitude, longitude))
        temperature[frozen], salinity[frozen] = _at_freezing(speed[frozen], *place)
    return Water(temperature, salinity)


def _at_freezing(speed: np.ndarray, pressure: Any, latitude: Any, longitude: Any) -> Water:
    place = {"pressure": pressure, "latitude": latitude, "longitude": longitude}
    salinity = np.full(len(speed), 30.0)
    for _ in range(_MOST_STEPS):
        absolute = gsw.SA_from_SP(salinity, pressure, longitude, latitude)
        freezing = gsw.t_freezing_poly(absolute, pressure, 0)
        miss = speed - sound_speed(temperature=freezing, salinity=salinity, **place)
        if abs(miss).max() < _CLOSE:
            break
        salinity = np.maximum(salinity + miss / 1.07, 0)  # m/s a unit, along the freezing line
    return Water(freezing, salinity)


def _by_polynomial(
    speed: np.ndarray, salinity: np.ndarray, depth: np.ndarray, latitude: Any, longitude: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Temperature as (profile, level), and where it may be frozen or beyond the fitted range."""
    pressure = pressure_at(depth=depth, latitude=45)
    # Absolute salinity is linear in practical, by a ratio that changes slowly with depth.
    few = np.unique(depth.searchsorted(_SALT_DEPTHS).clip(max=len(depth) - 1))
    between = np.array([np.interp(depth, depth[few], unit) for unit in np.eye(len(few))], "f4")
    fresh = gsw.SA_from_SP(0, 0, longitude, latitude).astype("f4")  # not 0 in the Baltic
    ratio = (gsw.SA_from_SP(35, pressure[few], longitude, latitude).astype("f4") - fresh) / 35
    absolute = fresh + salinity * (ratio @ between)
    # Gravity, and so pressure, differs a little from that at 45 degrees.
    heavier = pressure_at(depth=1000.0, latitude=latitude) / pressure_at(depth=1000.0, latitude=45)
    speed = speed - (heavier - 1).astype("f4") * (_SPEED_A_DECIBAR * pressure).astype("f4")

    by_level = _coefficients() @ polyvander(pressure / _FITTED_PRESSURE, _DEGREES[2]).T
    salt = _salt_term(absolute)
    by_speed = [_horner(of_salt, salt) for of_salt in by_level.astype("f4")]
    temperature = _horner(by_speed, _speed_term(speed, absolute, pressure.astype("f4")))
    near_freezing = temperature < 0.02 - 0.053 * absolute
    beyond = (temperature > _FITTED_WARMEST) | (absolute > _FITTED_SALTIEST)
    return temperature, (near_freezing | beyond | (pressure > _FITTED_PRESSURE)) & (speed > 0)


def _speed_term(speed: Any, absolute_salinity: Any, pressure: Any) -> Any:
    """Speed is nearly a parabola in temperature, and so this is nearly a straight line in it."""
    peak = 1555 + 0.75 * absolute_salinity + 0.018 * pressure
    return np.sqrt(np.maximum(peak - speed, 0)) / 7.5 - 1


def _salt_term(absolute_salinity: Any) -> Any:
    """TEOS-10 is a polynomial in the root of salinity."""
    return np.sqrt(absolute_salinity / 35) - 1


def _horner(coefficients: Any, x: np.ndarray) -> np.ndarray:
    """The polynomial, lowest power first. In place, which is three times as fast as NumPy's."""
    total = coefficients[-1] * x
    for coefficient in coefficients[-2:0:-1]:
        total += coefficient
        total *= x
    return total + coefficients[0]


@cache
def _coefficients() -> np.ndarray:
    """Fitted to gsw by least squares, with an axis for each of `_DEGREES`."""
    nodes = (1 - np.cos(np.linspace(0, np.pi, 11))) / 2
    ranges = -3 + (_FITTED_WARMEST + 3) * nodes, _FITTED_SALTIEST * nodes, _FITTED_PRESSURE * nodes
    temperature, absolute, pressure = np.reshape(np.meshgrid(*ranges), (3, -1))
    term = _speed_term(gsw.sound_speed_t_exact(absolute, temperature, pressure), absolute, pressure)
    powers = polyvander3d(term, _salt_term(absolute), pressure / _FITTED_PRESSURE, _DEGREES)
    return np.linalg.lstsq(powers, temperature)[0].reshape(np.add(_DEGREES, 1))
