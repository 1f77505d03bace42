"""The layers that trap sound: the surface duct and the deep channel."""

from typing import Any, NamedTuple

import numpy as np

LAYER_DROP = 0.1  # m/s: a smaller fall is ripple, and doesn't end the sonic layer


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
