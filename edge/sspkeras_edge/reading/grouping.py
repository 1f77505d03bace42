"""Which rows of a table make up one cast."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sspkeras_edge.geo import distance_km, wrap_longitude

# Rows farther apart than this are not from one dive.
PAUSE_SECONDS, LEAP_KM = 1800, 2.0
# A longer track is cut, since one position and time can't stand for all of it.
LONGEST_SECONDS, LONGEST_KM = 3 * 3600, 5.0
_RESTART_METRES = 5.0


@dataclass(frozen=True)
class Groups:
    """`order` lists the rows cast by cast; `starts` and `cast` refer to that list.

    A cast has the mean position of its rows, and the time of the last, so that none of it is
    used before it was measured.
    """

    order: np.ndarray
    starts: np.ndarray
    cast: np.ndarray
    latitude: np.ndarray
    longitude: np.ndarray
    time: np.ndarray


def downward(depth: np.ndarray) -> np.ndarray:
    """Depths, from either depths or heights that are negative under water."""
    mostly_negative = np.count_nonzero((depth < -2) & (depth > -12_000)) > np.sum(depth > 2)
    return -depth if mostly_negative else depth


def group_rows(
    time: np.ndarray,
    latitude: np.ndarray,
    longitude: np.ndarray,
    depth: np.ndarray,
    names: Sequence[np.ndarray] = (),
) -> Groups:
    """Rows with one time and position are a cast, and so is a dive along which both creep.

    Rows that differ in any of `names` (platform, station) are never in the same cast.
    """
    seconds = time.astype("datetime64[s]").astype(np.int64)
    owner = _first_alike([np.zeros(len(time)), *names])
    stop = _first_alike([owner, seconds, np.nan_to_num(latitude), np.nan_to_num(longitude)])
    order = np.lexsort((stop, seconds, owner))
    first = np.flatnonzero(np.diff(stop[order], prepend=-1))
    heads, tails = order[first], order[np.roll(first - 1, -1)]

    north, east, moment = latitude[heads], longitude[heads], seconds[heads].astype(float)
    travel = np.nan_to_num(distance_km(north[:-1], east[:-1], north[1:], east[1:]))
    # A stop that went down and is followed by a jump back up was a whole cast, not part of one.
    span, jump = (depth[tails] - depth[heads])[:-1], depth[heads[1:]] - depth[tails[:-1]]
    restarts = (span * jump < 0) & (np.abs(jump) > np.maximum(np.abs(span) / 2, _RESTART_METRES))
    begins = np.ones(len(heads), bool)
    begins[1:] = (np.diff(owner[heads]) != 0) | (np.diff(moment) > PAUSE_SECONDS)
    begins[1:] |= (travel > LEAP_KM) | restarts
    _cut_long_tracks(begins, moment, north, east)

    track = np.repeat(np.cumsum(begins), np.diff(first, append=len(order)))
    return _in_file_order(order, track, time, latitude, longitude)


def _first_alike(columns: Sequence[np.ndarray]) -> np.ndarray:
    """For each row, the first row that equals it in every column."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    runs = np.flatnonzero(changed)  # sorting runs, not rows, is what keeps this quick
    keys = np.array([np.unique(column[runs], return_inverse=True)[1] for column in columns])
    order = np.lexsort(keys)
    new = np.diff(keys[:, order], prepend=-1).any(axis=0)
    first = np.empty(len(runs), int)
    first[order] = runs[order][new][np.cumsum(new) - 1]
    return first[np.cumsum(changed) - 1]


def _cut_long_tracks(
    begins: np.ndarray, moment: np.ndarray, north: np.ndarray, east: np.ndarray
) -> None:
    starts = np.flatnonzero(begins)
    ends = np.append(starts[1:], len(begins))[: len(starts)]
    for start, end in zip(starts[ends - starts > 1], ends[ends - starts > 1], strict=True):
        while start < end:
            stop = start + moment[start:end].searchsorted(moment[start] + LONGEST_SECONDS, "right")
            away = distance_km(north[start], east[start], north[start:stop], east[start:stop])
            far = np.flatnonzero(away > LONGEST_KM)
            begins[start] = True
            start = start + far[0] if far.size else stop


def _in_file_order(
    order: np.ndarray,
    track: np.ndarray,
    time: np.ndarray,
    latitude: np.ndarray,
    longitude: np.ndarray,
) -> Groups:
    starts = np.flatnonzero(np.diff(track, prepend=0))
    opening = np.minimum.reduceat(order, starts)[track - 1]
    resorted = np.argsort(opening, kind="stable")
    order = order[resorted]
    new = np.diff(opening[resorted], prepend=-1) != 0
    starts, cast = np.flatnonzero(new), np.cumsum(new) - 1
    size = np.diff(starts, append=len(order))
    north, east = latitude[order], longitude[order]
    northward = np.bincount(cast, north - north[starts][cast]) / size
    eastward = np.bincount(cast, wrap_longitude(east - east[starts][cast])) / size
    last = time[order[starts + size - 1]]
    return Groups(order, starts, cast, north[starts] + northward, east[starts] + eastward, last)
