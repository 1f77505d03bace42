"""Correcting a whole profile with what casts measured, through the model's own covariance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sspkeras_edge.cleaning import clean_samples
from sspkeras_edge.geo import distance_km
from sspkeras_edge.profile import Cast
from sspkeras_edge.times import DAY

INSTRUMENT_ERROR = 0.05  # m/s
GROSS_ERROR, GROSS_SPREADS = 20.0, 6.0  # further than this (m/s, plus spreads) is not the sea
# How alike the errors are at two places and times. One part goes with eddies; the rest, and all
# the fine structure, with internal waves and weather. Scales are (km, days).
EDDY_SHARE, EDDY_SCALES, FINE_SCALES = 0.7, (150.0, 40.0), (15.0, 1.0)
FURTHEST_KM, OLDEST_CAST_DAYS, MOST_CASTS = 300.0, 60.0, 4
PRIOR_LEVELS = 12  # how many levels' worth of surprise it takes to double the variance


@dataclass(frozen=True)
class Innovation:
    """What a cast says that the model did not: measured less estimated, at its own place."""

    cast: Cast
    depth: np.ndarray
    difference: np.ndarray
    levels: np.ndarray  # indices of the model's levels that it speaks for
    at_levels: np.ndarray

    @classmethod
    def of(
        cls, cast: Cast, levels: np.ndarray, speed: np.ndarray, spread: np.ndarray
    ) -> Self | None:
        """None if no sample of the cast can be used."""
        depth, measured = clean_samples(cast)
        difference = measured - np.interp(depth, levels, speed)
        limit = GROSS_ERROR + GROSS_SPREADS * np.interp(depth, levels, spread)
        kept = (abs(difference) < limit) & (depth <= levels[-1])
        depth, difference = depth[kept], difference[kept]
        if not depth.size:
            return None
        # Each level takes the samples nearer to it than to the next, at its own depth if they span it.
        nearest = ((levels[1:] + levels[:-1]) / 2).searchsorted(depth)
        first = np.flatnonzero(np.concatenate([[True], nearest[1:] != nearest[:-1]]))
        observed = nearest[first]
        top, bottom = depth[first], depth[np.concatenate([first[1:], [0]]) - 1]
        at = np.minimum(np.maximum(levels[observed], top), bottom)
        return cls(cast, depth, difference, observed, np.interp(at, depth, difference))


@dataclass(frozen=True)
class Update:
    """The corrected estimate on the model's levels."""

    change: np.ndarray
    spread: np.ndarray
    factors: np.ndarray
    innovations: Sequence[Innovation]
    closeness: float  # of the first cast

    def fine_structure(self, levels: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """What the closest cast measured between the levels, as an addition at `depth`."""
        closest = self.innovations[0]
        sampled, difference = closest.depth, closest.difference
        observed = levels[closest.levels]
        detail = difference - np.interp(sampled, observed, closest.at_levels)
        # It vanishes at the levels, which the update has already set.
        at_levels = np.interp(levels, sampled, detail, left=0, right=0)
        between = np.interp(depth, sampled, detail, left=0, right=0)
        return self.closeness * (between - np.interp(depth, levels, at_levels))


class CastIndex:
    """Finds the casts that bear on a place and time: near it, recent, and never later."""

    def __init__(self, casts: Sequence[Cast]) -> None:
        self.casts = sorted(casts, key=lambda cast: cast.time)
        self.time = np.array([cast.time for cast in self.casts], "datetime64[s]")
        self.latitude = np.array([cast.latitude for cast in self.casts], float)
        self.longitude = np.array([cast.longitude for cast in self.casts], float)

    def near(self, latitude: float, longitude: float, time: np.datetime64) -> list[Cast]:
        """The most telling first."""
        first, last = self.time.searchsorted([time - int(OLDEST_CAST_DAYS) * DAY, time], "right")
        km = distance_km(latitude, longitude, self.latitude[first:last], self.longitude[first:last])
        likeness = _decay(km, (time - self.time[first:last]) / DAY, EDDY_SCALES)
        return [self.casts[first + i] for i in np.argsort(-likeness) if km[i] <= FURTHEST_KM]


def assimilate(
    latitude: float,
    longitude: float,
    time: np.datetime64,
    spread: np.ndarray,
    factors: np.ndarray,
    innovations: Sequence[Innovation],
) -> Update:
    """The Kalman update of one estimate by casts, the first of which is the closest."""
    casts = [innovation.cast for innovation in innovations]
    north = np.array([latitude, *(cast.latitude for cast in casts)])
    east = np.array([longitude, *(cast.longitude for cast in casts)])
    age = np.array([0, *((time - cast.time) / DAY for cast in casts)])
    km, days = distance_km(north[:, None], east[:, None], north, east), abs(age[:, None] - age)
    fine = _decay(km, days, FINE_SCALES)
    shared = EDDY_SHARE * _decay(km, days, EDDY_SCALES) + (1 - EDDY_SHARE) * fine

    levels = np.concatenate([innovation.levels for innovation in innovations])
    owner = np.arange(1, len(north)).repeat([len(innovation.levels) for innovation in innovations])
    surprise = np.concatenate([innovation.at_levels for innovation in innovations])
    factors, variance = factors.astype(float), spread.astype(float) ** 2
    together = factors @ factors[levels].T
    alone = np.maximum(variance - (factors * factors).sum(1), 0)[:, None]
    alone = alone * (np.arange(len(spread))[:, None] == levels)
    towards = together * shared[0, owner] + alone * fine[0, owner]
    among = together[levels] * shared[owner][:, owner] + alone[levels] * fine[owner][:, owner]
    among.flat[:: len(levels) + 1] += INSTRUMENT_ERROR**2

    inverse = np.linalg.inv(among)
    weights = inverse @ surprise
    remaining = np.maximum(variance - (towards @ inverse * towards).sum(1), 1e-6)
    # A cast that surprises the model more than it should have shows the model to be too sure.
    remaining *= max((PRIOR_LEVELS + surprise @ weights) / (PRIOR_LEVELS + len(levels)), 1)
    seen = factors[levels] * shared[0, owner, None]
    left = (1 + 1e-9) * np.eye(factors.shape[1]) - seen.T @ inverse @ seen
    factors = factors @ np.linalg.cholesky(left)
    factors *= np.sqrt(remaining / np.maximum((factors * factors).sum(1), remaining))[:, None]
    return Update(towards @ weights, np.sqrt(remaining), factors, innovations, fine[0, 1])


def _decay(km: np.ndarray, days: np.ndarray, scales: tuple[float, float]) -> np.ndarray:
    return np.exp(-np.hypot(km / scales[0], days / scales[1]))
