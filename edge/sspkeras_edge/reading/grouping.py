"""Which rows of samples make up one cast."""

from collections.abc import Sequence

import numpy as np

from sspkeras_edge.geo import distance_km, wrap_longitude
from sspkeras_edge.reading.measurements import VERTICALS, Measurements

# Rows farther apart than this are not from one dive.
PAUSE_SECONDS, LEAP_KM = 1800, 2.0
# A longer track is cut, since one position and time can't stand for all of it.
LONGEST_SECONDS, LONGEST_KM = 3 * 3600, 5.0
_RESTART_METRES = 5.0


def group_rows(
    source: str, format: str, columns: dict[str, np.ndarray], names: Sequence[np.ndarray]
) -> Measurements:
    """Rows with one time and position are a cast, and so is a dive along which both creep.

    Rows that differ in any of `names`, the platform and then such as the station, are never in the
    same cast. A cast has the mean position of its rows, and the time of the last, so that none of
    it is used before it was measured.
    """
    latitude, longitude = columns["sample_latitude"], columns["sample_longitude"]
    time = columns["sample_time"]
    if len(time) and all(map(_is_constant, (time, latitude, longitude, *names))):
        each = {name: column for name, column in columns.items() if not name.startswith("sample_")}
        cast = np.zeros(len(time), int)
        return Measurements(
            source, format, latitude[:1], longitude[:1], time[:1], cast, each, names[0][:1]
        )
    levels = (columns[name] for name in VERTICALS if name in columns)
    depth = max(levels, key=lambda level: np.count_nonzero(abs(np.diff(level)) > 0))
    order, cast = _in_file_order(*_tracks(latitude, longitude, time, depth, names))
    size = np.bincount(cast)
    last = np.cumsum(size) - 1
    heads = order[last - size + 1]
    northward = np.bincount(cast, latitude[order] - latitude[heads][cast]) / size
    eastward = np.bincount(cast, wrap_longitude(longitude[order] - longitude[heads][cast])) / size
    place = latitude[heads] + northward, longitude[heads] + eastward, time[order[last]]
    columns = {name: column[order] for name, column in columns.items()}
    return Measurements(source, format, *place, cast, columns, names[0][heads])


def _is_constant(values: np.ndarray) -> bool:
    return not np.count_nonzero(values != values[0])


def _tracks(
    latitude: np.ndarray,
    longitude: np.ndarray,
    time: np.ndarray,
    depth: np.ndarray,
    names: Sequence[np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """The rows by name and time, and the number of each one's track, counted from 1."""
    seconds = time.astype("datetime64[s]").astype(np.int64)
    owner = _first_alike(names)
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
    return order, np.repeat(np.cumsum(begins), np.diff(first, append=len(order)))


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


def _in_file_order(order: np.ndarray, track: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows cast by cast, with the casts as the file opens them, and each row's cast."""
    starts = np.flatnonzero(np.diff(track, prepend=0))
    opening = np.minimum.reduceat(order, starts)[track - 1]
    resorted = np.argsort(opening, kind="stable")
    return order[resorted], np.cumsum(np.diff(opening[resorted], prepend=-1) != 0) - 1
