"""Positions and boxes, in degrees north and east."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sspkeras_edge.errors import InputError

EARTH_RADIUS_KM = 6371.0

Position = tuple[float, float]  # latitude, longitude


def wrap_longitude(longitude: Any, west: float = -180.0) -> Any:
    """The same meridian in [west, west + 360), for a number or an array."""
    return (longitude - west) % 360 + west


def check_position(latitude: float, longitude: float) -> None:
    if not -90 <= latitude <= 90:
        raise InputError(f"latitude {latitude:g} is not between -90 and 90")
    if not -360 <= longitude <= 360:
        raise InputError(f"longitude {longitude:g} is not between -360 and 360")


def parse_position(text: str) -> Position:
    latitude, longitude = parse_numbers(text, "LAT,LON", "-35.5,12.25")
    check_position(latitude, longitude)
    return latitude, longitude


def afloat(depth: float) -> float:
    """0 for the slightly negative depths that weather and waves give a gauge at the surface."""
    return 0.0 if -2 <= depth < 0 else depth


def distance_km(latitude: Any, longitude: Any, to_latitude: Any, to_longitude: Any) -> Any:
    """Great-circle distance; the arguments broadcast."""
    start, end = np.radians(latitude), np.radians(to_latitude)
    across = np.sin(np.radians(to_longitude - longitude) / 2) ** 2
    haversine = np.sin((end - start) / 2) ** 2 + np.cos(start) * np.cos(end) * across
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1)))


@dataclass(frozen=True)
class Box:
    """An area that runs eastward from `west` to `east`, across the date line if need be.

    Parameters
    ----------
    south, north, west, east : float
        Its edges, in degrees north and east.

    Examples
    --------
    >>> box = Box(10, 20, 170, -170)
    >>> box.width, box.contains(15, 180), box.contains(15, 0)
    (20.0, True, False)
    """

    south: float
    north: float
    west: float
    east: float

    def __post_init__(self) -> None:
        check_position(self.south, self.west)
        check_position(self.north, self.east)
        if self.south > self.north:
            raise InputError(f"the box's south ({self.south:g}) is north of its north; use S,N,W,E")

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*parse_numbers(text, "S,N,W,E", "5,46,150,171"))

    @property
    def width(self) -> float:
        """Degrees of longitude."""
        if self.east - self.west >= 360:
            return 360.0
        return float(wrap_longitude(self.east, self.west) - self.west)

    def contains(self, latitude: Any, longitude: Any) -> Any:
        eastward = wrap_longitude(longitude, self.west) - self.west
        return (latitude >= self.south) & (latitude <= self.north) & (eastward <= self.width)

    def widened(self, degrees: float) -> "Box":
        south, north = max(self.south - degrees, -90), min(self.north + degrees, 90)
        if self.width + 2 * degrees >= 360:
            return Box(south, north, -180, 180)
        west, east = wrap_longitude(self.west - degrees), wrap_longitude(self.east + degrees)
        return Box(south, north, west, east)

    def __str__(self) -> str:
        return f"{self.south:g},{self.north:g},{self.west:g},{self.east:g}"


GLOBE = Box(-90, 90, -180, 180)


def parse_numbers(text: str, form: str, example: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) != form.count(",") + 1:
        raise InputError(f"{text!r} is not {form} in decimal degrees, such as {example}")
    return numbers
