"""Which casts a message carries, in the coarse form that it has for them."""

from collections.abc import Sequence

import numpy as np

from sspkeras_edge import link
from sspkeras_edge.inference import CastFilter, Estimator
from sspkeras_edge.reading import Cast
from sspkeras_edge.times import unix_seconds

_NEAR_SURFACE = 12.0  # metres: a float's top sample stands for the surface


def nearby_casts(
    casts: Sequence[Cast], latitude: float, longitude: float, time: np.datetime64
) -> np.ndarray:
    """A packet's table of those that a vehicle's filter would pick there, the nearest first."""
    rows: dict[bytes, np.ndarray] = {}
    corrector = Estimator().assimilator.corrector
    for leg in corrector.legs_near(CastFilter(casts), latitude, longitude, time):
        speed = _at_standard_depths(leg.depth, leg.sound_speed)
        if np.isfinite(speed).any():
            row = link.row_of((leg.latitude, leg.longitude), unix_seconds(leg.time), speed)
            rows.setdefault(row[: link.SPEEDS].tobytes(), row)
    return np.array(list(rows.values()), np.int32).reshape(-1, link.NO_CASTS.shape[1])


def _at_standard_depths(depth: np.ndarray, speed: np.ndarray) -> np.ndarray:
    top = speed[0] if depth[0] <= _NEAR_SURFACE else np.nan
    return np.interp(link.DEPTHS, depth, speed, left=top, right=np.nan)
