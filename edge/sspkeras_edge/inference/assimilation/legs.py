"""Cutting a stream of samples into legs: descents, climbs, scans and spells of level flight.

No cut depends on a later sample, so a file and the same samples taken live give the same legs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from sspkeras_edge.geo import earth_centred
from sspkeras_edge.inference.assimilation.nodes import NODES_A_LAYER, nearest_node
from sspkeras_edge.reading import LEAP_KM, PAUSE_SECONDS, RANGES, Cast, Measurements, within

TURN_METRES = 3.0  # back from its furthest depth, which is more than a swell moves a probe
DWELL_SECONDS = 300.0  # without reaching a new depth
PACKET_FORMAT = "packet"  # of casts that came over the link, coarsely rounded
_AT_ONCE = 2048  # samples searched for a turn

# A table of samples has these rows. A column may be the mean of `COUNT` samples, the last of which
# was taken at `LATEST`. `LOST` is above 0 if the checks dropped others of its cast, and `ROUGH` if
# it came in a packet. An event is a place in earth-centred kilometres, and Unix seconds.
DEPTH, SPEED, TEMPERATURE, SALINITY, X, Y, Z, TIME, COUNT, LATEST, LOST, ROUGH = range(12)
PLACE, EVENT = slice(X, TIME), slice(X, COUNT)
_EPOCH, _SECOND = np.datetime64(0, "s"), np.timedelta64(1, "s")


def event_at(latitude: Any, longitude: Any, time: Any) -> np.ndarray:
    return np.array([*earth_centred(latitude, longitude), (time - _EPOCH) / _SECOND])


def samples_of(casts: Sequence[Cast]) -> np.ndarray:
    """One table, in the casts' order, of the samples with a place, a time and possible water."""
    given = Measurements.of(casts)
    water = [
        np.where(within(given[name], RANGES[name]), given[name], np.nan)
        for name in ("depth", "sound_speed", "temperature", "salinity")
    ]
    event = event_at(given["sample_latitude"], given["sample_longitude"], given["sample_time"])
    marks = np.array([(bool(c.dropped), c.format == PACKET_FORMAT) for c in casts])[given.cast].T
    table = np.array([*water, *event, np.ones_like(event[3]), event[3], *marks])
    measured = np.fmin(table[SPEED], table[TEMPERATURE])
    return table[:, np.isfinite(table[DEPTH] + measured + event.sum(0))]


def by_node(samples: np.ndarray) -> np.ndarray:
    """The mean of the samples at each node that has any, from the top down."""
    node = nearest_node(samples[DEPTH])
    order = node.argsort(kind="stable")
    node, samples = node[order], samples[:, order]
    first = np.flatnonzero(np.concatenate([[True], node[1:] != node[:-1]]))
    if len(first) == len(node):
        return samples
    known = ~np.isnan(samples)
    counts = np.add.reduceat(known * samples[COUNT], first, axis=1)
    sums = np.add.reduceat(np.where(known, samples, 0) * samples[COUNT], first, axis=1)
    means = sums / np.where(counts > 0, counts, np.nan)
    means[COUNT], means[LATEST] = counts[COUNT], np.maximum.reduceat(samples[LATEST], first)
    return means


@dataclass(frozen=True, eq=False)
class Leg:
    """Samples that pass each depth once, or stay near one for a few minutes."""

    samples: np.ndarray

    @cached_property
    def lost_samples(self) -> bool:
        return bool(self.samples[LOST].any())

    @property
    def rough(self) -> bool:
        return bool(self.samples[ROUGH, 0])

    def until(self, seconds: float) -> "Leg":
        return Leg(self.samples[:, self.samples[LATEST] <= seconds])

    def outline(self) -> np.ndarray:
        """Its mean event, first and last times, and a bit for each layer that it has samples in."""
        samples, times = self.samples, self.samples[LATEST]
        event = samples[EVENT] @ samples[COUNT] / samples[COUNT].sum()
        layers = np.bitwise_or.reduce(1 << nearest_node(samples[DEPTH]) // NODES_A_LAYER)
        return np.array([*event, times.min(), times.max(), layers])


class Course(NamedTuple):
    """Where the leg under way has been: metres, and when it last reached a new depth."""

    first: float
    top: float
    bottom: float
    advanced: float

    @classmethod
    def starting(cls, sample: np.ndarray) -> Self:
        return cls(sample[DEPTH], sample[DEPTH], sample[DEPTH], sample[TIME])

    def follow(self, samples: np.ndarray) -> tuple["Course", np.ndarray]:
        """The course after these samples, and those of them by which the leg has ended."""
        depth, time = samples[DEPTH], samples[TIME]
        top = np.minimum.accumulate(np.concatenate([[self.top], depth]))
        bottom = np.maximum.accumulate(np.concatenate([[self.bottom], depth]))
        span, top, bottom = np.floor(bottom - top), top[1:], bottom[1:]
        advanced = np.maximum.accumulate(np.where(span[1:] > span[:-1], time, self.advanced))
        rose = bottom - np.maximum(depth, self.first) > TURN_METRES
        sank = np.minimum(depth, self.first) - top > TURN_METRES
        ended = np.flatnonzero(rose | sank | (time - advanced > DWELL_SECONDS))
        return Course(self.first, top[-1], bottom[-1], advanced[-1]), ended


def cut(
    samples: np.ndarray, last_event: np.ndarray, course: Course
) -> Iterator[tuple[np.ndarray, bool, Course]]:
    """The samples in pieces, each with whether it starts a leg, and the course after it.

    `last_event` is that of the stream's sample before these, or NaN. Samples of one place and
    time, such as a cast with a single time stamp, are never parted.
    """
    step = np.diff(samples[EVENT], prepend=last_event[:, None])
    joined = (step[3] >= 0) & (step[3] <= PAUSE_SECONDS) & ((step[:3] ** 2).sum(0) <= LEAP_KM**2)
    count = samples.shape[1]
    breaks = np.append(np.flatnonzero(~joined), count)
    moments = np.append(np.flatnonzero(~joined | (step[3] > 0)), count)
    start, new = 0, not joined[0]
    while start < count:
        course = Course.starting(samples[:, start]) if new else course
        stop = min(breaks[breaks.searchsorted(start, "right")], start + _AT_ONCE)
        stop = moments[moments.searchsorted(stop)]
        after, ended = course.follow(samples[:, start:stop])
        if len(ended):
            following = moments.searchsorted(start + ended[0], "right")
            turn = moments[following - 1] if following else -1
            stop = turn if turn >= start + new else moments[following]
        if stop > start:
            yield samples[:, start:stop], new, after
        new = stop < count and bool(len(ended) or not joined[stop])
        start, course = stop, after
