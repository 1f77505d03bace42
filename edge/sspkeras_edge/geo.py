"""Positions and boxes, in degrees north and east."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sspkeras_edge.errors import InputError

EARTH_RADIUS_KM = 6371.0

_PLAIN = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{DEGREE SIGN}": ""})
_DEGREES = re.compile(
    r"(?P<before>[NSEW]?) *(?P<sign>[-+]?)(?P<number>(\d+(\.\d*)?|\.\d+)(E[-+]?\d+)?)"
    r" *(?P<after>[NSEW]?)"
)

Position = tuple[float, float]  # latitude, longitude


def wrap_longitude(longitude: Any, west: float = -180.0) -> Any:
    """The same meridian in [west, west + 360), for a number or an array."""
    return (longitude - west) % 360 + west


def as_position(latitude: Any, longitude: Any) -> Position:
    """One place, from whatever a caller gave for it."""
    try:
        position = float(latitude), float(longitude)
    except (TypeError, ValueError):
        given = " ".join(f"{latitude!r:.30}, {longitude!r:.30}".split())
        raise InputError(
            f"give one latitude and one longitude, not {given}; "
            "`Predictor.points` and `Estimator.estimate_many` take many"
        ) from None
    check_position(*position)
    return position


def as_rows(latitude: Any, longitude: Any, time: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Equally long arrays of degrees and of UTC, from any that broadcast."""
    try:
        given = np.array(latitude, float), np.array(longitude, float), np.array(time, "M8[s]")
        rows = [np.ravel(column) for column in np.broadcast_arrays(*given)]
    except (TypeError, ValueError) as error:
        raise InputError(f"the latitudes, longitudes and times don't make rows ({error})") from None
    if np.isnat(rows[2]).any():
        raise InputError("a point has no time")
    if rows[0].size:
        check_position(*(degrees[np.argmax(abs(degrees))] for degrees in rows[:2]))
    return rows[0], rows[1], rows[2]


def check_position(latitude: float, longitude: float) -> None:
    if not -90 <= latitude <= 90:
        raise InputError(f"latitude {latitude:g} is not between -90 and 90")
    if not -360 <= longitude <= 360:
        raise InputError(f"longitude {longitude:g} is not between -360 and 360")


def parse_position(text: str) -> Position:
    latitude, longitude = _parse_degrees(text, "LAT,LON", ("NS", "EW"), "-35.5,12.25")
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


def earth_centred(latitude: Any, longitude: Any) -> np.ndarray:
    """x, y and z in km, along the first axis. Over a few hundred km, a chord is the distance."""
    north, east = np.radians(latitude), np.radians(longitude)
    radius, z = EARTH_RADIUS_KM * np.cos(north), EARTH_RADIUS_KM * np.sin(north)
    return np.array([radius * np.cos(east), radius * np.sin(east), z])


def position_of(point: np.ndarray) -> tuple[Any, Any]:
    """The way back from `earth_centred`. Only the direction of the first three rows counts."""
    x, y, z = point[:3]
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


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
        return cls(*_parse_degrees(text, "S,N,W,E", ("NS", "NS", "EW", "EW"), "5,46,150,171"))

    @classmethod
    def of(cls, box: Any) -> Self:
        """From a box, its text, or its four edges."""
        if isinstance(box, cls):
            return box
        if isinstance(box, str):
            return cls.parse(box)
        try:
            south, north, west, east = map(float, box)
        except (TypeError, ValueError):
            raise InputError(f"a box is south, north, west, east, not {box!r:.60}") from None
        return cls(south, north, west, east)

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
        raise InputError(f"{text!r} is not {form}, such as {example}")
    return numbers


def _parse_degrees(text: str, form: str, hemispheres: tuple[str, ...], example: str) -> list[float]:
    """Signed, or with a hemisphere's letter before or after: 70.65W is -70.65."""
    refusal = InputError(f"{text!r} is not {form} in decimal degrees, such as {example}")
    parts = [_DEGREES.fullmatch(part.strip()) for part in text.upper().translate(_PLAIN).split(",")]
    if len(parts) != len(hemispheres):
        raise refusal
    degrees = []
    for part, allowed in zip(parts, hemispheres, strict=True):
        if not part:
            raise refusal
        letter = part["before"] + part["after"]
        if letter and (letter not in list(allowed) or part["sign"]):
            advice = f"takes {allowed[0]}, {allowed[1]} or a sign"
            raise InputError(f"{text!r} is not {form}: in that place, {part['number']} {advice}")
        south_or_west = letter == allowed[1] or part["sign"] == "-"
        degrees.append(float(part["number"]) * (-1 if south_or_west else 1))
    return degrees
