"""What a profile means for sound: ducts, rays, and the depth error of an echo sounder.

Depths are metres and rise along the last axis of `sound_speed` (m/s), whose other axes are any
number of profiles. Angles are degrees from the vertical. Speed is linear between levels.
"""

from typing import Any, NamedTuple

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.profile import Profile

OUTER_BEAM = 65.0  # degrees: the edge of a usual multibeam swath
SOUNDING_LIMIT = 0.0025  # of depth: the usual allowance for refraction in a survey
LAYER_DROP = 0.1  # m/s: a smaller fall is ripple, and doesn't end the sonic layer
DEEPEST_START = 25.0  # m: a cast that starts deeper says too little about the transducer's water


class Ray(NamedTuple):
    """One-way travel time (s) and horizontal range (m) at each level."""

    time: np.ndarray
    range: np.ndarray


class Ducts(NamedTuple):
    """Depths in metres, one for each profile."""

    sonic_layer_depth: Any
    channel_axis: Any


def ducts(depth: np.ndarray, sound_speed: np.ndarray) -> Ducts:
    """The sonic layer depth and the channel axis, in metres; both NaN for a profile with a NaN.

    The first is the depth of the near-surface maximum: 0 with no duct, and the last level if speed
    only rises. The second is that of the lowest speed below it; NaN if that is the last level.

    Parameters
    ----------
    depth : array_like
        Metres, rising.
    sound_speed : array_like
        m/s, (..., level).

    Examples
    --------
    >>> ducts([0, 50, 1000, 2000], [1520, 1521, 1480, 1490])
    Ducts(sonic_layer_depth=np.float64(50.0), channel_axis=np.float64(1000.0))
    """
    depth, sound_speed = np.asarray(depth, float), np.asarray(sound_speed)
    fall = np.maximum.accumulate(sound_speed, axis=-1) - sound_speed
    below_layer = np.logical_or.accumulate(fall > LAYER_DROP, axis=-1)
    peak = np.where(below_layer, -np.inf, sound_speed)[..., ::-1].argmax(-1)  # the deepest of ties
    lowest = np.where(below_layer, sound_speed, np.inf).argmin(-1)
    whole = np.isfinite(fall[..., -1])
    has_axis = whole & below_layer[..., -1] & (lowest < len(depth) - 1)
    return Ducts(
        np.where(whole, depth[::-1][peak], np.nan)[()],
        np.where(has_axis, depth[lowest], np.nan)[()],
    )


def trace_ray(depth: np.ndarray, sound_speed: np.ndarray, angle: Any) -> Ray:
    """Follow a ray down from the first level. It is NaN at the levels below where it turns.

    Gives the one-way `time` (s) and the horizontal `range` (m) at each level. Each layer is an
    exact circular arc.

    Parameters
    ----------
    depth : array_like
        Metres, rising.
    sound_speed : array_like
        m/s, (..., level).
    angle : array_like
        At launch, in degrees from the vertical. It broadcasts against the profiles.

    Examples
    --------
    >>> ray = trace_ray([0, 750, 1500], [1500, 1500, 1500], angle=60)
    >>> ray.time.round(3).tolist(), ray.range.round().tolist()
    ([0.0, 1.0, 2.0], [0.0, 1299.0, 2598.0])
    """
    sound_speed = np.asarray(sound_speed, float)
    return _trace(depth, sound_speed, _snell_constant(sound_speed, angle))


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
    profile: Profile, angle: Any = OUTER_BEAM, *, bottom_depth: float | None = None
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
        The flat seabed, in metres. The last level serves if that is shallower, and by default.

    Examples
    --------
    >>> from sspkeras_edge import Estimator
    >>> profile = Estimator().estimate(-20.3, 80.4, "2026-02-01", sst=27.0)
    >>> depth_error_std(profile, [0, 45, 65]).argsort().tolist()  # errors cancel near 45 degrees
    [1, 0, 2]
    """
    bottom = min(profile.depth[-1], np.inf if bottom_depth is None else bottom_depth)
    depth = np.linspace(0, bottom, 1001)
    speed = np.interp(depth, profile.depth, profile.sound_speed)
    cosine = _cosine(speed, _snell_constant(speed, angle))
    # Faster water shortens the time but flattens the ray; the two cancel at 45 degrees.
    time_per_speed = (1 - 2 * cosine**2) / (speed**2 * cosine**3)
    trapezoid = np.convolve(np.diff(depth), [0.5, 0.5])
    levels = profile.levels
    shares = np.array([np.interp(depth, levels, levels == level) for level in levels])
    weights = (time_per_speed * trapezoid) @ shares.T * speed[-1] * cosine[..., -1:] / bottom

    variance = np.interp(levels, profile.depth, profile.sound_speed_std) ** 2
    independent = np.maximum(variance - (profile.factors**2).sum(1), 0)
    return np.sqrt(((weights @ profile.factors) ** 2).sum(-1) + weights**2 @ independent)


def cut_at(bottom_depth: float, depth: np.ndarray, *values: np.ndarray) -> list[np.ndarray]:
    """`depth` and each of `values`, ending at `bottom_depth` if they went below it."""
    below = int(np.searchsorted(depth, bottom_depth))
    if below == len(depth):
        return [depth, *values]
    share = float((bottom_depth - depth[below - 1]) / (depth[below] - depth[below - 1]))
    cut = [np.append(depth[:below], bottom_depth)]
    for value in values:
        kept = value[..., : below + 1].astype(np.result_type(value, np.float32))
        kept[..., -1] = kept[..., -2] + share * (kept[..., -1] - kept[..., -2])
        cut.append(kept)
    return cut


def _depth_error(
    depth: np.ndarray, estimated: np.ndarray, measured: np.ndarray, angle: float, bottom: Any
) -> np.ndarray:
    estimated, measured = estimated.astype(float), _bridged(depth, measured.astype(float))
    seabed = np.maximum(np.isfinite(measured).sum(1) - 1, 1)
    if bottom is not None:
        depth, estimated, measured = cut_at(bottom, depth, estimated, measured)
        seabed[:] = len(depth) - 1
    snell = _snell_constant(measured, angle)
    spare_time = _trace(depth, measured, snell).time - _trace(depth, estimated, snell).time
    error = spare_time * estimated * _cosine(estimated, snell)
    return error[np.arange(len(error)), seabed] / (depth[seabed] - depth[0])


def _snell_constant(sound_speed: np.ndarray, angle: Any) -> np.ndarray:
    if not np.all(np.abs(angle) < 90):
        raise InputError("a beam's angle from the vertical must be between -90 and 90 degrees")
    return (np.sin(np.radians(angle)) / sound_speed[..., 0])[..., None]


def _cosine(sound_speed: np.ndarray, snell: np.ndarray) -> np.ndarray:
    squared = 1 - (snell * sound_speed) ** 2
    return np.sqrt(np.where(squared > 0, squared, np.nan))


def _trace(depth: np.ndarray, sound_speed: np.ndarray, snell: np.ndarray) -> Ray:
    thickness, cosine = np.diff(depth), _cosine(sound_speed, snell)
    top, bottom = sound_speed[..., :-1], sound_speed[..., 1:]
    cos_top, cos_bottom = cosine[..., :-1], cosine[..., 1:]
    # The arc's formulas, arranged so that neither a zero gradient nor a vertical ray divides by 0.
    slowness = (1 + (top + bottom) / (bottom * cos_top + top * cos_bottom)) / top / (1 + cos_bottom)
    bend = slowness * (bottom - top)
    arc = np.divide(np.log1p(bend), bend, out=np.ones_like(bend), where=bend != 0)
    time = thickness * slowness * arc
    distance = thickness * snell * (top + bottom) / (cos_top + cos_bottom)
    return Ray(*(np.insert(step.cumsum(-1), 0, 0, axis=-1) for step in (time, distance)))


def _bridged(depth: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Each row with NaN only below its last value, or all NaN if it starts too deep."""
    known = np.isfinite(measured)
    usable = known[:, depth <= depth[0] + DEEPEST_START].any(1)
    bridged = np.where(usable[:, None], measured, np.nan)
    for row in np.flatnonzero(usable & (known[:, 1:] > known[:, :-1]).any(1)):
        bridged[row] = np.interp(depth, depth[known[row]], measured[row, known[row]], right=np.nan)
    return bridged
