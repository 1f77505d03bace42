"""The way that a section takes: great circles from waypoint to waypoint, on a sphere."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sspkeras.places import as_points
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import EARTH_RADIUS_KM, distance_km, earth_centred, position_of
from sspkeras_edge.points import Points
from sspkeras_edge.times import Time, now, parse_time

SHORTEST, LONGEST = 10.0, 50_000_000.0  # metres
MOST_PROFILES = 20_000
USUAL_SPACING = 5000.0  # metres: a fifth of the finest fields' cells
_FEWEST_GAPS = 20
_RADIUS = EARTH_RADIUS_KM * 1000


@dataclass(frozen=True)
class Route:
    """Waypoints, and the metres to each from the first."""

    waypoints: Points
    range: np.ndarray

    @classmethod
    def of(cls, track: Any, time: Time | None) -> "Route":
        """From (latitude, longitude) pairs, a CSV file or a table, whose times `time` replaces."""
        points = _waypoints(track, time)
        north, east = points.latitude, points.longitude
        legs = 1000 * distance_km(north[:-1], east[:-1], north[1:], east[1:])
        if not SHORTEST <= legs.sum() <= LONGEST:
            raise InputError(
                f"a section must be {SHORTEST:g} m to {LONGEST / 1000:,.0f} km long, "
                f"and this one is {legs.sum() / 1000:,.3f} km"
            )
        if legs.max() > 0.999 * np.pi * _RADIUS:
            raise InputError("no one great circle joins opposite points; add a waypoint between")
        return cls(points, np.append(0, legs.cumsum()))

    @property
    def length(self) -> float:
        return float(self.range[-1])

    def ranges(self, spacing: float | None) -> np.ndarray:
        """Evenly from end to end, at most `spacing` metres apart."""
        if spacing is None:
            spacing = min(USUAL_SPACING, self.length / _FEWEST_GAPS)
        if not spacing >= (finest := max(self.length / (MOST_PROFILES - 1), 0.5)):
            raise InputError(
                f"the spacing must be at least {finest / 1000:.3g} km here, "
                f"since a section holds at most {MOST_PROFILES:,} profiles"
            )
        return np.linspace(0, self.length, max(int(np.ceil(self.length / spacing)), 1) + 1)

    def at(self, ranges: np.ndarray) -> Points:
        """The places there. Times and SST readings are linear between the waypoints'."""
        given = self.waypoints
        seconds = given.time.astype(float)
        time = np.interp(ranges, self.range, seconds).round().astype("datetime64[s]")
        if given.sst is None or not (read := ~np.isnan(given.sst)).any():
            return Points(*self.position(ranges), time)
        if given.sst_time is not None:
            seconds = np.where(np.isnat(given.sst_time), seconds, given.sst_time.astype(float))
        sst = np.interp(ranges, self.range[read], given.sst[read], np.nan, np.nan)
        taken = np.interp(ranges, self.range[read], seconds[read]).round().astype("datetime64[s]")
        return Points(*self.position(ranges), time, sst, taken)

    def position(self, ranges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Degrees north and east, by spherical interpolation of the waypoints' vectors."""
        ends = earth_centred(self.waypoints.latitude, self.waypoints.longitude)
        leg = (self.range.searchsorted(ranges, "right") - 1).clip(0, len(self.range) - 2)
        gone, left = (ranges - self.range[leg]) / _RADIUS, (self.range[leg + 1] - ranges) / _RADIUS
        # Only the direction counts. The tiny term gives one where a waypoint is repeated.
        between = (np.sin(left) + 1e-15) * ends[:, leg] + np.sin(gone) * ends[:, leg + 1]
        latitude, longitude = np.round(position_of(between), 6)
        return latitude, longitude

    def describe(self, at_range: float) -> str:
        (latitude,), (longitude,) = self.position(np.array([at_range]))
        return f"{at_range / 1000:,.1f} km along, at {latitude:z.3f},{longitude:z.3f}"


def _waypoints(track: Any, time: Time | None) -> Points:
    moment = now() if time is None else parse_time(time)
    if isinstance(track, list | tuple | np.ndarray):
        try:
            latitude, longitude = np.array(track, float).T
        except (TypeError, ValueError):
            raise InputError("a track is a list of (latitude, longitude) pairs") from None
        track = {"latitude": latitude, "longitude": longitude}
    points = as_points(track, time=moment)
    if time is None:
        return points
    # A reading keeps the time of its row, and so counts for less in a section of a later day.
    taken = points.time if points.sst_time is None else points.sst_time
    taken = np.where(np.isnat(taken), points.time, taken)
    return Points(
        points.latitude, points.longitude, np.full(len(points), moment), points.sst, taken
    )
