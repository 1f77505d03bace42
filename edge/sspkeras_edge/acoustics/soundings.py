"""The depth error of an echo sounder that uses the wrong profile."""

from typing import Any

import numpy as np

from sspkeras_edge.acoustics.column import column_of, level_factors, level_shares, water_depth
from sspkeras_edge.acoustics.rays import ray_cosine, snell_constant, trace_down
from sspkeras_edge.errors import InputError
from sspkeras_edge.profile import Profile, cut_at

OUTER_BEAM = 65.0  # degrees: the edge of a usual multibeam swath
SOUNDING_LIMIT = 0.0025  # of depth: the usual allowance for refraction in a survey
DEEPEST_START = 25.0  # m: a cast that starts deeper says too little about the transducer's water


def depth_error(
    depth: np.ndarray,
    estimated: np.ndarray,
    measured: np.ndarray,
    angle: float = OUTER_BEAM,
    *,
    bottom_depth: float | None = None,
) -> np.ndarray:
    """A sounding's error as a signed fraction of depth (positive: too deep), for each profile.

    The echo travels through `measured` and is reduced with `estimated`. The transducer, at the
    first level, knows the true speed at its face, as one with a surface probe does, so both rays
    have the same Snell constant. The result is NaN where `measured` starts below 25 m or doesn't
    reach the seabed, or where a ray turns.

    Parameters
    ----------
    depth : array_like
        Metres, rising.
    estimated, measured : array_like
        m/s, for one profile or as (profile, level). Gaps in `measured` are bridged, and its first
        value is held up to the surface.
    angle : float
        The true launch angle, in degrees from the vertical.
    bottom_depth : float, optional
        The flat seabed, in metres. By default, each profile's deepest measured level.

    Examples
    --------
    >>> error = depth_error([0, 1000], [1515, 1515], [1500, 1500], angle=0)
    >>> print(f"{error:.1%}")
    1.0%
    """
    depth = np.asarray(depth, float)
    if bottom_depth is not None and not depth[0] < bottom_depth <= depth[-1]:
        raise InputError(f"the bottom depth, {bottom_depth:g} m, is outside the profiles")
    blocks = 1 + np.size(measured) // 100_000  # tracing holds a dozen arrays of a block's size
    parts = (np.array_split(np.atleast_2d(speeds), blocks) for speeds in (estimated, measured))
    pairs = zip(*parts, strict=True)
    errors = [_depth_error(depth, ours, true, angle, bottom_depth) for ours, true in pairs]
    return np.concatenate(errors).reshape(np.shape(measured)[:-1])[()]


def depth_error_std(
    profile: Profile,
    angle: Any = OUTER_BEAM,
    *,
    bottom_depth: float | None = None,
    draft: float = 0.0,
) -> Any:
    """The standard deviation of `depth_error` that a profile's own covariance implies, by angle.

    It is a fraction of depth, and NaN if the ray turns.

    Parameters
    ----------
    profile : Profile
        The estimate.
    angle : array_like
        The beams' angles, in degrees from the vertical.
    bottom_depth : float, optional
        The flat seabed, in metres. By default, the profile's coarse `seabed`.
    draft : float
        The transducer's depth, in metres.

    Examples
    --------
    >>> from sspkeras_edge import Estimator
    >>> profile = Estimator().estimate(-20.3, 80.4, "2026-02-01", sst=27.0)
    >>> depth_error_std(profile, [0, 45, 65]).argsort().tolist()  # errors cancel near 45 degrees
    [1, 0, 2]
    """
    bottom = water_depth(profile, bottom_depth, draft)
    depth, speed = column_of(profile, draft, bottom)
    weights = sounding_weights(depth, speed, angle) @ level_shares(profile, depth)
    return np.linalg.norm(weights @ level_factors(profile), axis=-1) / bottom


def sounding_weights(depth: np.ndarray, speed: np.ndarray, angle: Any) -> np.ndarray:
    """Metres too deep, for each m/s by which the sonar's profile is too fast at each depth."""
    cosine = ray_cosine(speed, snell_constant(speed, angle))
    # Faster water shortens the time but flattens the ray; the two cancel at 45 degrees.
    time_per_speed = (2 * cosine**2 - 1) / (speed**2 * cosine**2 * cosine)
    trapezoid = np.convolve(np.diff(depth), [0.5, 0.5])
    return time_per_speed * trapezoid * speed[-1] * cosine[..., -1:]


def _depth_error(
    depth: np.ndarray, estimated: np.ndarray, measured: np.ndarray, angle: float, bottom: Any
) -> np.ndarray:
    estimated, measured = estimated.astype(float), _bridged(depth, measured.astype(float))
    seabed = np.maximum(np.isfinite(measured).sum(1) - 1, 1)
    if bottom is not None:
        depth, estimated, measured = cut_at(bottom, depth, estimated, measured)
        seabed[:] = len(depth) - 1
    snell = snell_constant(measured, angle)
    spare_time = trace_down(depth, measured, snell).time - trace_down(depth, estimated, snell).time
    error = spare_time * estimated * ray_cosine(estimated, snell)
    return error[np.arange(len(error)), seabed] / (depth[seabed] - depth[0])


def _bridged(depth: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Each row with NaN only below its last value, or all NaN if it starts too deep."""
    known = np.isfinite(measured)
    usable = known[:, depth <= depth[0] + DEEPEST_START].any(1)
    bridged = np.where(usable[:, None], measured, np.nan)
    for row in np.flatnonzero(usable & (known[:, 1:] > known[:, :-1]).any(1)):
        bridged[row] = np.interp(depth, depth[known[row]], measured[row, known[row]], right=np.nan)
    return bridged
