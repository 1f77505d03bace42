"""Rays through water whose speed is linear between levels, so that each layer is an arc."""

from typing import Any, NamedTuple

import numpy as np

from sspkeras_edge.errors import InputError

Faces = tuple[np.ndarray, np.ndarray]  # a value at each of a layer's two faces


class Ray(NamedTuple):
    """One-way travel time (s) and horizontal range (m) at each level."""

    time: np.ndarray
    range: np.ndarray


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
    return trace_down(depth, sound_speed, snell_constant(sound_speed, angle))


def snell_constant(sound_speed: np.ndarray, angle: Any) -> np.ndarray:
    if not np.all(np.abs(angle) < 90):
        raise InputError("a beam's angle from the vertical must be between -90 and 90 degrees")
    return (np.sin(np.radians(angle)) / sound_speed[..., 0])[..., None]


def ray_cosine(sound_speed: np.ndarray, snell: np.ndarray) -> np.ndarray:
    squared = 1 - (snell * sound_speed) ** 2
    return np.sqrt(np.where(squared > 0, squared, np.nan))


def trace_down(depth: np.ndarray, sound_speed: np.ndarray, snell: np.ndarray) -> Ray:
    cosine = ray_cosine(sound_speed, snell)
    speeds, cosines = ((both[..., :-1], both[..., 1:]) for both in (sound_speed, cosine))
    steps = cross_layers(np.diff(depth), speeds, cosines, snell)
    return Ray(*(np.insert(step.cumsum(-1), 0, 0, axis=-1) for step in steps))


def cross_layers(thickness: np.ndarray, speeds: Faces, cosines: Faces, snell: Any) -> Ray:
    """The time and the range that a ray spends in each layer."""
    (top, bottom), (cos_top, cos_bottom) = speeds, cosines
    # The arc's formulas, arranged so that neither a zero gradient nor a vertical ray divides by 0.
    slowness = (1 + (top + bottom) / (bottom * cos_top + top * cos_bottom)) / top / (1 + cos_bottom)
    bend = slowness * (bottom - top)
    arc = np.divide(np.log1p(bend), bend, out=np.ones_like(bend), where=bend != 0)
    return Ray(
        thickness * slowness * arc, thickness * snell * (top + bottom) / (cos_top + cos_bottom)
    )
