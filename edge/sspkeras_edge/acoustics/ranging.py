"""From a travel time to a horizontal range and back, along the bent ray."""

from typing import NamedTuple

import numpy as np

from sspkeras_edge.acoustics.column import (
    check_depths,
    column_of,
    level_factors,
    level_shares,
    water_depth,
)
from sspkeras_edge.acoustics.eigenrays import (
    RANGE,
    TIME,
    Eigenray,
    TurningRays,
    range_after,
    steady_ray,
)
from sspkeras_edge.errors import InputError
from sspkeras_edge.profile import Profile

FURTHEST_RANGE, LONGEST_TIME = 100_000.0, 70.0  # m and s: one profile can't speak for more
DEEP_GRADIENT = 0.025  # m/s a metre: more than speed ever rises in the deep sea
TOO_EARLY = 3.0  # standard deviations by which a time may undercut that of the vertical ray


class NoDirectPath(InputError):
    """No sound makes the journey without a reflection. The message says why."""


class DirectPath(NamedTuple):
    """What `direct_path` gives.

    Attributes
    ----------
    range, range_std : float
        The horizontal distance, and its standard deviation if the time is known, in metres.
    travel_time, travel_time_std : float
        One way, and its standard deviation if the range is known, in seconds.
    """

    range: float
    range_std: float
    travel_time: float
    travel_time_std: float


def direct_path(
    profile: Profile,
    between: tuple[float, float],
    *,
    range: float | None = None,
    travel_time: float | None = None,
    bottom_depth: float | None = None,
) -> DirectPath:
    """The first sound to pass between two depths with no reflection. Give its range or its time.

    The ray may turn once above the two depths and once below them. Where there is none, this
    raises `NoDirectPath`, which is an `InputError`. The spreads count only the profile's error.

    Parameters
    ----------
    profile : Profile
        The estimate. It is extended below its last level as needed.
    between : tuple of float
        The two depths in metres, in either order. They may be equal.
    range : float, optional
        Horizontal, in metres, up to 100 km.
    travel_time : float, optional
        One way, in seconds, up to 70.
    bottom_depth : float, optional
        The flat seabed, in metres. By default, the profile's coarse `seabed` or the lower depth.

    Examples
    --------
    >>> from sspkeras_edge import Estimator
    >>> profile = Estimator().estimate(-20.3, 80.4, "2026-02-01", sst=27.0)
    >>> path = direct_path(profile, (5, 3000), range=4000)
    >>> round(path.travel_time, 1)
    3.3
    >>> round(direct_path(profile, (5, 3000), travel_time=path.travel_time).range)
    4000
    """
    kind, mark = _mark(range, travel_time)
    check_depths(bottom_depth, *between)
    top, bottom = sorted(between)
    seabed = max(water_depth(profile, bottom_depth), bottom)
    if top == bottom and mark == 0:
        return DirectPath(0.0, 0.0, 0.0, 0.0)
    ray = _first_arrival(profile, top, bottom, seabed, kind, mark)
    if ray is None:
        given = f"{mark:g} m apart" if kind == RANGE else f"in {mark:g} s"
        raise NoDirectPath(
            f"no direct path joins depths of {top:g} and {bottom:g} m {given}: every ray bends "
            f"away, or meets the surface or the seabed at {seabed:g} m"
        )

    # By Fermat's principle, a small change of speed changes the time as if the ray stayed put.
    weights = ray.layer_time / ray.layer_speed
    time_std = float(
        np.linalg.norm(weights @ level_shares(profile, ray.depth) @ level_factors(profile))
    )
    if kind == RANGE:
        distance, time = mark, ray.time + ray.snell * (mark - ray.range)
    else:
        distance, time = range_after(ray, mark), mark
    if distance == 0 and time < ray.time - TOO_EARLY * time_std:
        raise NoDirectPath(
            f"no direct path joins depths of {top:g} and {bottom:g} m in {mark:g} s: "
            f"straight down takes {ray.time:.6g} s"
        )
    latest = (ray.time if distance == 0 else time) + time_std
    range_std = range_after(ray, latest) - range_after(ray, latest - time_std)
    return DirectPath(float(distance), range_std, float(time), time_std)


def _mark(distance: float | None, time: float | None) -> tuple[int, float]:
    if distance is not None and time is None:
        if not 0 <= distance <= FURTHEST_RANGE:
            raise InputError(f"the range, {distance:g} m, is not 0 to {FURTHEST_RANGE:g} m")
        return RANGE, distance
    if time is not None and distance is None:
        if not 0 <= time <= LONGEST_TIME:
            raise InputError(f"the travel time, {time:g}, is not 0 to {LONGEST_TIME:g} seconds")
        return TIME, time
    raise InputError("give either a range or a travel time")


def _first_arrival(
    profile: Profile, top: float, bottom: float, seabed: float, kind: int, mark: float
) -> Eigenray | None:
    steady = steady_ray(*column_of(profile, top, bottom), kind, mark)
    # A ray that also turns must cross the water between more steeply than the one that doesn't.
    least_speed = 1 / steady.snell if steady else 0
    whole = profile.whole
    if least_speed > whole.sound_speed.max() + DEEP_GRADIENT * max(seabed - whole.depth[-1], 0):
        return steady
    depth, speed = column_of(profile, 0, seabed, top, bottom)
    upper, lower = depth.searchsorted([top, bottom])
    rays = TurningRays(depth, speed, upper, lower).meeting(kind, mark, least_speed)
    if steady:
        rays.append(steady)
    elif upper == lower and _stays_level(speed, upper):
        time = mark if kind == TIME else mark / speed[upper]
        level = 1 / speed[upper], time, time * speed[upper]
        rays.append(Eigenray(*level, np.array([top]), np.array([time]), speed[[upper]]))
    if kind == TIME:
        return max(rays, key=lambda ray: range_after(ray, mark), default=None)
    return min(rays, key=lambda ray: ray.time + ray.snell * (mark - ray.range), default=None)


def _stays_level(speed: np.ndarray, node: int) -> bool:
    """Whether nothing bends a level ray: in uniform water, or along a maximum of speed."""
    rise = speed[[other for other in (node - 1, node + 1) if 0 <= other < len(speed)]] - speed[node]
    return bool((rise == 0).any() or (rise < 0).sum() == 2)
