"""Correcting a whole profile with what casts measured, through the model's own covariance."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from sspkeras_edge.geo import EARTH_RADIUS_KM
from sspkeras_edge.reading import Cast, clean_samples
from sspkeras_edge.times import DAY

INSTRUMENT_ERROR = 0.05  # m/s
GROSS_ERROR, GROSS_SPREADS = 20.0, 6.0  # further than this (m/s, plus spreads) is not the sea
# How alike the errors are at two places and times. One part goes with eddies; the rest, and all
# the fine structure, with internal waves and weather. Scales are (km, days).
EDDY_SHARE, EDDY_SCALES, FINE_SCALES = 0.7, (150.0, 40.0), (15.0, 1.0)
FURTHEST_KM, OLDEST_CAST_DAYS, MOST_CASTS = 300.0, 60.0, 4
PRIOR_LEVELS = 12  # how many levels' worth of surprise it takes to double the variance

Event = tuple[float, float, float, float]
_EPOCH = np.datetime64("2000-01-01T00:00:00")
# Each takes an offset's four squares to two squared distances, in units of a scale.
_SCALES = np.array([[km] * 3 + [days] for km, days in (EDDY_SCALES, FINE_SCALES)]).T ** -2
_NEARNESS = np.column_stack([[FURTHEST_KM**-2] * 3 + [0], _SCALES[:, 0]])
_MIXTURES = np.array([[EDDY_SHARE, 0], [1 - EDDY_SHARE, 1]])  # to the shared and the fine likeness


@dataclass(frozen=True)
class Innovation:
    """What a cast says that the model did not: measured less estimated, at its own place."""

    place: Event
    depth: np.ndarray
    difference: np.ndarray
    levels: np.ndarray  # indices of the model's levels that it speaks for
    observed_depth: np.ndarray  # one for each of those levels, at it or near it
    observed: np.ndarray  # the difference there
    weights: np.ndarray  # (observation, level): interpolates a profile to those depths

    @classmethod
    def of(
        cls, cast: Cast, levels: np.ndarray, speed: np.ndarray, spread: np.ndarray
    ) -> Self | None:
        """None if no sample of the cast can be used."""
        depth, measured = clean_samples(cast)
        difference = measured - np.interp(depth, levels, speed)
        if depth.size and not (abs(difference).max() < GROSS_ERROR and depth[-1] <= levels[-1]):
            limit = GROSS_ERROR + GROSS_SPREADS * np.interp(depth, levels, spread)
            kept = (abs(difference) < limit) & (depth <= levels[-1])
            depth, difference = depth[kept], difference[kept]
        if not depth.size:
            return None
        # A level takes the samples nearest to it: at its own depth, if they span that.
        nearest = ((levels[1:] + levels[:-1]) / 2).searchsorted(depth)
        held = np.bincount(nearest).nonzero()[0]
        top, bottom = (
            depth[nearest.searchsorted(held)],
            depth[nearest.searchsorted(held, "right") - 1],
        )
        at = np.minimum(np.maximum(levels[held], top), bottom)
        index = np.arange(len(levels), dtype=float)
        weights = np.maximum(1 - abs(np.interp(at, levels, index)[:, None] - index), 0)
        place = event(cast.latitude, cast.longitude, cast.time)
        return cls(place, depth, difference, held, at, np.interp(at, depth, difference), weights)


@dataclass(frozen=True)
class Update:
    """The corrected estimate on the model's levels."""

    change: np.ndarray
    spread: np.ndarray
    factors: np.ndarray
    innovations: Sequence[Innovation]
    closeness: float  # of the first cast

    def add_fine_structure(self, levels: np.ndarray, depth: np.ndarray, speed: np.ndarray) -> None:
        """Add to `speed`, on `depth`, what the closest cast measured between the levels."""
        closest = self.innovations[0]
        sampled = closest.depth
        detail = closest.difference - np.interp(sampled, closest.observed_depth, closest.observed)
        # It vanishes at the levels, which the update has already set.
        at_levels = np.interp(levels, sampled, detail, 0, 0)
        depth = depth[: depth.searchsorted(levels[min(closest.levels[-1] + 1, len(levels) - 1)])]
        between = np.interp(depth, sampled, detail, 0, 0)
        speed[: len(depth)] += self.closeness * (between - np.interp(depth, levels, at_levels))


class CastIndex:
    """Finds the casts that bear on a place and time: near it, recent, and never later."""

    def __init__(self, casts: Sequence[Cast]) -> None:
        placed = ((event(cast.latitude, cast.longitude, cast.time), cast) for cast in casts)
        self.placed = sorted(placed, key=lambda pair: pair[0][3])
        self.days = [place[3] for place, _ in self.placed]
        self.events = np.array([place for place, _ in self.placed])

    def near(self, place: Event) -> list[Cast]:
        """The most telling first."""
        first, last = bisect(self.days, place[3] - OLDEST_CAST_DAYS), bisect(self.days, place[3])
        squares = (self.events[first:last] - place) ** 2 @ _NEARNESS
        close = (squares[:, 0] <= 1).nonzero()[0]
        return [self.placed[first + i][1] for i in close[squares[close, 1].argsort()].tolist()]


@lru_cache(maxsize=8)  # one estimate asks for the same place several times
def event(latitude: float, longitude: float, time: np.datetime64) -> Event:
    """Earth-centred kilometres, and days. Over a few hundred kilometres a chord is the distance."""
    north, east = math.radians(latitude), math.radians(longitude)
    radius, days = EARTH_RADIUS_KM * math.cos(north), float((time - _EPOCH) / DAY)
    return radius * math.cos(east), radius * math.sin(east), EARTH_RADIUS_KM * math.sin(north), days


def assimilate(
    place: Event, spread: np.ndarray, factors: np.ndarray, innovations: Sequence[Innovation]
) -> Update:
    """The Kalman update of one estimate by casts, the first of which is the closest."""
    closest = innovations[0]
    if len(innovations) > 1 and np.subtract(closest.place, place) ** 2 @ _SCALES[:, 1] < 0.25:
        # Beside a cast at hand, a remote one helps only where it reaches other depths.
        measured = set(closest.levels)
        innovations = [
            one for one in innovations if not measured.issuperset(one.levels) or one is closest
        ]
    innovations = innovations[:MOST_CASTS]
    events = np.array([place, *(one.place for one in innovations)])
    likeness = np.exp(-np.sqrt((events[:, None] - events) ** 2 @ _SCALES)) @ _MIXTURES
    reading = np.concatenate([one.weights for one in innovations])
    innovation = np.concatenate([one.observed for one in innovations])
    owner = np.arange(1, len(events)).repeat([len(one.levels) for one in innovations])
    # From the estimate, then from each cast, to each observation.
    shared, fine = likeness.take(owner, 1).transpose(2, 0, 1)

    factors, variance = factors.astype(float), np.square(spread, dtype=float)
    # On arrays this small, `dot` is quicker than `@`.
    observed = reading.dot(factors)
    independent_variance = np.maximum(variance - np.vecdot(factors, factors), 0)
    correlated, independent = factors.dot(observed.T), (reading * independent_variance).T
    cross_covariance = correlated * shared[0] + independent * fine[0]
    innovation_covariance = reading.dot(correlated) * shared.take(owner, 0)
    innovation_covariance += reading.dot(independent) * fine.take(owner, 0)
    inverse = np.linalg.inv(innovation_covariance + INSTRUMENT_ERROR**2 * np.eye(len(owner)))

    kalman_gain = cross_covariance.dot(inverse)
    remaining = np.maximum(variance - np.vecdot(kalman_gain, cross_covariance), 1e-6)
    # A cast that surprises the model more than it should have shows the model to be too sure.
    chi_squared = float(innovation.dot(inverse).dot(innovation))
    remaining *= max((PRIOR_LEVELS + chi_squared) / (PRIOR_LEVELS + len(owner)), 1)
    seen = observed.T * shared[0]
    unexplained = (1 + 1e-9) * np.eye(len(seen)) - seen.dot(inverse).dot(seen.T)
    factors = factors.dot(np.linalg.cholesky(unexplained))
    factors *= np.sqrt(remaining / np.maximum(np.vecdot(factors, factors), remaining))[:, None]
    return Update(kalman_gain.dot(innovation), np.sqrt(remaining), factors, innovations, fine[0, 0])
