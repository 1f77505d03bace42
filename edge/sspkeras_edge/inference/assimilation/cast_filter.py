"""Everything that has been measured, held as legs, and the few of them that bear on a place."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from sspkeras_edge.errors import InputError, check_format
from sspkeras_edge.inference.assimilation.legs import (
    COUNT,
    DEPTH,
    EVENT,
    ROUGH,
    Course,
    Leg,
    by_node,
    cut,
    samples_of,
)
from sspkeras_edge.inference.assimilation.nodes import nearest_node
from sspkeras_edge.land import across_land
from sspkeras_edge.reading import Cast, checked_casts
from sspkeras_edge.times import DAY_SECONDS

FORMAT_VERSION = 1
FURTHEST_KM, OLDEST_CAST_DAYS = 300.0, 60.0
LEGS_AT_ONCE = 12
_KM_A_DAY = 5.0  # in ranking legs, a day's age counts as this distance
_FIRST, _LAST, _LAYERS = 4, 5, 6  # in a leg's outline, after its event
_MOST_STREAMS = 16  # of a bounded filter


class Nearby(NamedTuple):
    legs: list[Leg]  # the nearest first
    events: np.ndarray  # the mean of each
    some_unused: bool  # too far, too old, later, or across land


class _Stream(NamedTuple):
    """Where one platform's samples have got to."""

    leg: bytes
    last_event: np.ndarray
    course: Course


_UNSTARTED = _Stream(b"", np.full(4, np.nan), Course(0, 0, 0, 0))


class CastFilter:
    """Measurements, kept ready to correct estimates. Give it as `casts`; threads may share it.

    Parameters
    ----------
    casts : iterable of Cast
        The first to add.
    most_legs : int, optional
        For a vehicle, which adds samples without end: hold at most this many descents, climbs and
        spells of level flight, each averaged by depth. By default every sample is kept.

    Examples
    --------
    >>> from sspkeras_edge import Cast, Estimator
    >>> noon, live = np.datetime64("2026-08-01T12:00:00"), CastFilter(most_legs=128)
    >>> for metre in range(1, 51):
    ...     live.add(Cast(24.5, 162.5, noon + metre, np.array([metre]), np.array([1541.0])))
    >>> len(live), round(Estimator().estimate(24.5, 162.5, noon + 60, casts=live).speed_at(40))
    (1, 1541)
    """

    def __init__(self, casts: Iterable[Cast] = (), *, most_legs: int | None = None) -> None:
        self._most_legs = most_legs
        self._legs: list[Leg] = []
        self._outlines = np.empty((0, _LAYERS + 1))
        self._numbers: dict[bytes, int] = {}  # of the legs, by their first samples
        self._streams: dict[str, _Stream] = {}
        self._lock = threading.Lock()
        self.version = object()  # another after each change
        self.refused_some = False  # whether the checks left nothing of a cast
        self.add(casts)

    def __len__(self) -> int:
        return len(self._legs)

    def __getstate__(self) -> dict[str, Any]:  # for Dask's workers
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def add(self, casts: Cast | Iterable[Cast]) -> None:
        """Take in samples. The same ones again replace themselves, and never count twice.

        Parameters
        ----------
        casts : Cast or iterable of Cast
            Each of one sample or more. Those of one `source` and `platform` are one stream, which
            gives the same answers however it is divided. Those built by hand are checked here.
        """
        streams: dict[str, list[Cast]] = {}
        stamps: Counter[tuple] = Counter()
        given = [casts] if isinstance(casts, Cast) else list(casts)
        checked = checked_casts(given)
        # Not on a vehicle, where one bad sample would then mark every later estimate.
        self.refused_some |= len(checked) < len(given) and not self._most_legs
        for cast in sorted(checked, key=lambda cast: cast.time):
            # Casts that share a place and a time stamp, such as a bare date, are still apart.
            stamp = cast.source, cast.platform, cast.latitude, cast.longitude, cast.time
            stamps[stamp] += len(cast.depth) > 1
            name = f"{cast.source}\n{cast.platform}" + "\n" * (stamps[stamp] - 1)
            streams.setdefault(name, []).append(cast)
        with self._lock:
            changed: dict[bytes, Leg] = {}
            for name, parts in streams.items():
                self._follow(name, samples_of(parts), changed)
            self._store(changed)
            if self._most_legs and changed:
                self._forget(self._most_legs)
            self.version = object()

    def _follow(self, name: str, samples: np.ndarray, changed: dict[bytes, Leg]) -> None:
        if not samples.size:
            return
        key, last_event, course = self._streams.pop(name, _UNSTARTED)
        if key in self._numbers:
            changed[key] = self._legs[self._numbers[key]]
        else:
            last_event = _UNSTARTED.last_event
        for piece, starts_leg, course in cut(samples, last_event, course):  # noqa: B020, B007
            if starts_leg:
                key = piece[DEPTH:COUNT, 0].tobytes()
            else:
                piece = np.hstack([changed[key].samples, piece])
            changed[key] = Leg(by_node(piece) if self._most_legs else piece)
        self._streams[name] = _Stream(key, samples[EVENT, -1].copy(), course)

    def _store(self, changed: dict[bytes, Leg]) -> None:
        outlines = []
        for key, leg in changed.items():
            number = self._numbers.setdefault(key, len(self._legs))
            if number < len(self._outlines):
                self._legs[number], self._outlines[number] = leg, leg.outline()
            else:
                self._legs.append(leg)
                outlines.append(leg.outline())
        if outlines:
            self._outlines = np.vstack([self._outlines, outlines])

    def _forget(self, most_legs: int) -> None:
        """Keep the legs that matter most where the latest sample was taken."""
        for name in list(self._streams)[:-_MOST_STREAMS]:
            del self._streams[name]
        if len(self._legs) > most_legs:
            outlines, keys = self._outlines, list(self._numbers)
            order = _remoteness(outlines, outlines[outlines[:, _LAST].argmax(), :4]).argsort()
            kept = np.sort(order[_best_by_layer(outlines[order, _LAYERS], most_legs * 7 // 8 or 1)])
            self._legs, self._outlines = [self._legs[n] for n in kept], outlines[kept]
            self._numbers = {keys[n]: number for number, n in enumerate(kept)}

    def near(self, event: np.ndarray, hindsight: bool = False) -> Nearby:
        """The legs that say most about an event. Without `hindsight`, only earlier samples."""
        now = event[3]
        latest = now + hindsight * OLDEST_CAST_DAYS * DAY_SECONDS
        with self._lock:
            held = self._outlines
            recent = (held[:, _FIRST] <= latest) & (
                held[:, _LAST] >= now - OLDEST_CAST_DAYS * DAY_SECONDS
            )
            numbers = np.flatnonzero(recent)
            outlines, legs, count = held[numbers], self._legs.copy(), len(held)
        unfinished = np.flatnonzero(outlines[:, _LAST] > latest)
        for n in unfinished:
            legs[numbers[n]] = legs[numbers[n]].until(latest)
            outlines[n] = legs[numbers[n]].outline()
        close = np.flatnonzero(((outlines[:, :3] - event[:3]) ** 2).sum(1) <= FURTHEST_KM**2)
        order = close[_remoteness(outlines[close], event).argsort(kind="stable")]
        best = order[_best_by_layer(outlines[order, _LAYERS], LEGS_AT_ONCE)]
        afloat = best[~across_land(event[:3], outlines[best, :3])]
        unused = len(close) < count or len(afloat) < len(best) or len(unfinished) > 0
        return Nearby([legs[n] for n in numbers[afloat]], outlines[afloat, :4], unused)

    def may_reach(self, events: np.ndarray) -> np.ndarray:
        """A quick test of many events: False where no leg can be near."""
        with self._lock:
            places = self._outlines[:, :3]
            low, high = places.min(0) - FURTHEST_KM, places.max(0) + FURTHEST_KM
        return ((events[:, :3] >= low) & (events[:, :3] <= high)).all(1)

    def sampled_nodes(self) -> np.ndarray:
        with self._lock:
            depths = [np.empty(0), *(leg.samples[DEPTH] for leg in self._legs)]
        return np.bincount(nearest_node(np.concatenate(depths))).nonzero()[0]

    def state(self) -> dict[str, np.ndarray]:
        """All that it holds, as arrays that `numpy.savez` stores with no pickle. See `restore`."""
        with self._lock:
            keys, legs, streams = list(self._numbers), self._legs.copy(), self._streams.copy()
        return {
            "format_version": np.array(FORMAT_VERSION),
            "samples": np.hstack([np.empty((ROUGH + 1, 0)), *(leg.samples for leg in legs)]),
            "leg_sizes": np.array([leg.samples.shape[1] for leg in legs], int),
            "leg_starts": np.frombuffer(b"".join(keys)).reshape(-1, COUNT),
            "stream_names": np.array(list(streams), str),
            "streams": np.reshape(
                [[*np.frombuffer(key), *last, *course] for key, last, course in streams.values()],
                (-1, COUNT + 8),
            ),
        }

    @classmethod
    def restore(cls, state: Mapping[str, np.ndarray], *, most_legs: int | None = None) -> Self:
        """The filter that gave this `state`, ready for its streams' next samples, with any model.

        Parameters
        ----------
        state : mapping of numpy.ndarray
            As `state` gave it. Anything else raises `InputError`.
        most_legs : int, optional
            As for the class.
        """
        restored = cls(most_legs=most_legs)
        try:
            check_format(int(state["format_version"]), FORMAT_VERSION, "the filter's state")
            tables = np.split(state["samples"], state["leg_sizes"].cumsum(), axis=1)[:-1]
            starts = (start.tobytes() for start in state["leg_starts"])
            restored._store(dict(zip(starts, map(Leg, tables), strict=True)))
            for name, row in zip(state["stream_names"], state["streams"], strict=True):
                stream = _Stream(row[:COUNT].tobytes(), row[COUNT:-4], Course(*row[-4:]))
                restored._streams[str(name)] = stream
        except InputError:
            raise
        except (KeyError, IndexError, TypeError, ValueError):
            raise InputError("these arrays are not a filter's state") from None
        return restored


def _remoteness(outlines: np.ndarray, event: np.ndarray) -> np.ndarray:
    km = np.sqrt(((outlines[:, :3] - event[:3]) ** 2).sum(1))
    return km + abs(outlines[:, 3] - event[3]) * (_KM_A_DAY / DAY_SECONDS)


def _best_by_layer(layers: np.ndarray, count: int) -> np.ndarray:
    """Which of some ranked legs to take: the best in each layer, then the next best, and so on.

    So any amount of level flight displaces a descent only from its own layer.
    """
    if len(layers) <= count:
        return np.arange(len(layers))
    left = np.concatenate([[0], layers.astype(np.int64)])
    taken: list[int] = []
    while len(taken) < count:
        covered = np.bitwise_or.accumulate(left)
        adding = (covered[1:] != covered[:-1]).nonzero()[0]
        left[adding + 1] = 0
        taken += adding.tolist()
    return np.sort(taken[:count])
