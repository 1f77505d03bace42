"""An estimate as rays meet it: down to the seabed, and with the covariance of its errors."""

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.inference import extend_to
from sspkeras_edge.profile import LOWEST_SEABED, Profile, Status, linear_shares

LEAST_CLEARANCE = 5.0  # m: assumed under a transducer that the coarse seabed would put aground
_DEEP_LAYERS = 24  # below the last level, where speed is so straight that more only cost time


def check_bottom_depth(bottom_depth: float | None) -> None:
    if bottom_depth is not None and not 1 <= bottom_depth <= LOWEST_SEABED:
        raise InputError(
            f"the bottom depth, {bottom_depth:g} m, is not between 1 and {LOWEST_SEABED:g} m"
        )


def check_depths(bottom_depth: float | None, *depths: float) -> None:
    check_bottom_depth(bottom_depth)
    deepest = bottom_depth or LOWEST_SEABED
    for depth in depths:
        if not 0 <= depth <= deepest:
            raise InputError(f"depth {depth:g} m is outside the water, 0 to {deepest:g} m")


def check_draft(draft: float, bottom_depth: float) -> None:
    if not 0 <= draft < bottom_depth:
        raise InputError(f"the draft, {draft:g} m, is not in the water, 0 to {bottom_depth:g} m")


def water_depth(profile: Profile, bottom_depth: float | None, draft: float = 0.0) -> float:
    """The depth of the seabed under a transducer: the user's, or else our best guess."""
    check_bottom_depth(bottom_depth)
    guess = profile.seabed or float(profile.whole.depth[-1])
    bottom = bottom_depth or (max(guess, draft + LEAST_CLEARANCE) if draft else guess)
    check_draft(draft, bottom)
    return bottom


def column_of(
    profile: Profile, top: float, bottom: float, *also: float
) -> tuple[np.ndarray, np.ndarray]:
    """Depth and speed from `top` to `bottom`, with a node at each level and each of `also`."""
    if profile.status == Status.UNAVAILABLE:
        raise InputError(f"there is no estimate for {profile.latitude:g},{profile.longitude:g}")
    known, speed = profile.whole.depth, profile.whole.sound_speed
    if bottom > known[-1]:
        atlas = profile.deep_depth, profile.deep_sound_speed
        known, speed = extend_to(bottom, known, speed, *atlas, profile.latitude, _DEEP_LAYERS)
    depth = np.unique(np.concatenate([known, profile.levels, [top, bottom, *also]]))
    depth = depth[depth.searchsorted(top) : depth.searchsorted(bottom, "right")]
    return depth, np.interp(depth, known, speed)


def level_shares(profile: Profile, depth: np.ndarray) -> np.ndarray:
    """(depth, level): the error at each depth from those at the levels. The last holds below."""
    return linear_shares(profile.levels, depth)


def level_factors(profile: Profile) -> np.ndarray:
    """(level, factor): a square root of the whole covariance, with its independent part."""
    whole = profile.whole
    variance = np.interp(whole.levels, whole.depth, whole.sound_speed_std) ** 2
    independent = np.maximum(variance - (profile.factors**2).sum(1), 0)
    return np.hstack([profile.factors, np.diag(np.sqrt(independent))])
