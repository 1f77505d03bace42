"""Carrying a profile below the model's last level."""

from dataclasses import replace

import numpy as np

from sspkeras_edge.profile import SPEED_RANGE, Profile, cut_at

_DEEP_SALINITY = 34.9  # g/kg; an error here is nearly all absorbed by the fitted temperature
_ATLAS_FLOOR = 5000.0  # m; a model's level below this only fills out the graph's shape
_STEPS = 200


def extended(profile: Profile, bottom_depth: float) -> Profile:
    """The profile from the surface to exactly `bottom_depth`, with its temperature and salinity.

    Below the last level, the spread and the salinity stay as they were there.

    Parameters
    ----------
    profile : Profile
        The estimate.
    bottom_depth : float
        Metres, 12000 at most.

    Examples
    --------
    >>> from sspkeras_edge import Estimator
    >>> deep = extended(Estimator().estimate(-20.3, 80.4, "2026-02-01"), 5000)
    >>> print(deep.depth[-1], 0 < deep.temperature[-1] < 3)
    5000.0 True
    """
    whole, atlas = profile.whole, (profile.deep_depth, profile.deep_sound_speed)
    depth, speed = extend_to(bottom_depth, whole.depth, whole.sound_speed, *atlas, whole.latitude)
    spread = np.interp(depth, whole.depth, whole.sound_speed_std)
    return replace(whole, depth=depth, sound_speed=speed, sound_speed_std=spread)


def extend_to(
    bottom_depth: float,
    depth: np.ndarray,
    speed: np.ndarray,
    deep_depth: np.ndarray,
    deep_speed: np.ndarray,
    latitude: float,
    steps: int = _STEPS,
) -> list[np.ndarray]:
    """Depth and sound speed from the surface to exactly `bottom_depth`, in m and m/s.

    Below the last level the profile keeps its speed and gradient at first, so there is no kink,
    and turns smoothly into the atlas (`deep_depth`, `deep_speed`) by 1.5 times that depth. Below
    the atlas the water stays the same, and only pressure raises the speed.
    """
    depth, speed = depth.astype(float), speed.astype(float)
    join = depth[-1]
    if bottom_depth <= join:
        return cut_at(bottom_depth, depth, speed)

    known = (deep_depth > join) & (deep_depth <= _ATLAS_FLOOR) & np.isfinite(deep_speed)
    atlas_depth, atlas_speed = deep_depth[known], deep_speed[known]
    added = join * (bottom_depth / join) ** (np.arange(1, steps) / steps)
    added = np.union1d(added, np.append(atlas_depth[atlas_depth < bottom_depth], bottom_depth))
    span = np.array([0.98, 1]) * join  # for the gradient: one fine step would give only noise
    anchors = np.append(span, atlas_depth)
    anchor_speed = np.append(np.interp(span, depth, speed), atlas_speed)
    uniform = _uniform_water(np.append(anchors, added), anchors[-1], anchor_speed[-1], latitude)

    # Departures from uniform water vary slowly, and so are what is blended.
    departure = anchor_speed - uniform[: len(anchors)]
    slope, reach = (departure[1] - departure[0]) / (join - span[0]), join / 4
    extension = departure[1] - slope * reach * np.expm1((join - added) / reach)
    if len(atlas_depth):
        along = np.minimum((added - join) / (2 * reach), 1)
        atlas = np.interp(added, anchors[1:], departure[1:])
        extension += along**2 * (3 - 2 * along) * (atlas - extension)
    # Only warm seas pass the cap, far below their floor; sounders refuse a higher speed.
    added_speed = np.minimum(uniform[len(anchors) :] + extension, SPEED_RANGE[1])
    return [np.append(depth, added), np.append(speed, added_speed)]


def _uniform_water(depth: np.ndarray, at: float, speed: float, latitude: float) -> np.ndarray:
    """Sound speed at each depth, by TEOS-10, in the one water that has `speed` at depth `at`."""
    import gsw

    from sspkeras_edge.seawater import pressure_at

    pressures = pressure_at(depth=np.append(depth, at), latitude=latitude)
    pressure, reference = pressures[:-1], pressures[-1]
    trials = np.linspace(-2, 40, 43)
    temperature = np.interp(
        speed, gsw.sound_speed_t_exact(_DEEP_SALINITY, trials, reference), trials
    )
    compressed = gsw.pt_from_t(_DEEP_SALINITY, temperature, reference, pressure)
    return gsw.sound_speed_t_exact(_DEEP_SALINITY, compressed, pressure)
