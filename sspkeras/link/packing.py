"""Chooses the square and the step that make the most of a message's bytes."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

import sspkeras
from sspkeras.link.floats import nearby_casts
from sspkeras.sources import open_surface
from sspkeras.sources.inputs import Files
from sspkeras.sources.surface.fields import TITLES
from sspkeras_edge import link
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box, check_position, wrap_longitude
from sspkeras_edge.inference import (
    FURTHEST_KM,
    OLDEST_CAST_DAYS,
    OLDEST_DAYS,
    SIDE,
    SurfaceGrid,
    cut_square,
)
from sspkeras_edge.link import MOST_BYTES, MOST_CELLS, SCALES, STEPS, Header, Packet, Period
from sspkeras_edge.reading import Cast
from sspkeras_edge.times import DAY, DAY_SECONDS, Time, match_periods, parse_time, unix_seconds

TARGET_ERROR = 0.10  # degrees Celsius, RMS
WORST_ERROR = 0.5  # past this a packet would mislead a model that trusts its SST
CASTS_SHARE = 0.7  # of a message's bytes, at most, if it holds SST too
_OVERHEAD = 11  # bytes of header and check


@dataclass(frozen=True)
class Packed:
    """A message, what a vehicle will decode from it, and each field's RMS error (C, then m)."""

    content: bytes
    packet: Packet
    errors: tuple[float, ...]

    def __str__(self) -> str:
        errors = zip(self.errors, ("C", "m"), strict=False)
        error = " and ".join(f"{error:.3f} {unit}" for error, unit in errors)
        return f"{len(self.content)} bytes: {self.packet}" + (error and f"; RMS error {error}")


class _Field(NamedTuple):
    grid: SurfaceGrid
    layer: int
    period: Period

    def square(self, south: int, west: int, side: int) -> np.ndarray:
        grid = self.grid
        return cut_square(grid.values, self.layer, south - grid.south, west - grid.west, side)


def pack(
    latitude: float,
    longitude: float,
    time: Time,
    *,
    sst: Files | None = None,
    sea_level: Files | None = None,
    casts: Files | Sequence[Cast] | None = None,
    **options: Any,
) -> Packed:
    """The latest surface fields and casts around a position, as one satellite message.

    The result's `content` is the bytes to send, and its `errors` each field's RMS error (degrees
    Celsius, then metres).

    Parameters
    ----------
    latitude, longitude : float
        The middle of the square, in degrees north and east.
    time : str, datetime.datetime or numpy.datetime64
        UTC. The latest fields begun by then are sent.
    sst, sea_level : files or xarray object
        Sea-surface temperature and, if wanted, sea level (`adt` or `sla`): a file, folder or glob.
    casts : files or sequence of Cast, optional
        Recent floats or other casts. The nearest go along, as many as fit; without `sst`, alone.
    **options
        `size` is the most bytes (50). `cells` is the square's side in one-degree cells: by default
        the largest with an SST error within 0.10 C. `key` is the bytes shared with the vehicle.

    Examples
    --------
    >>> import xarray as xr
    >>> day = np.array(["2026-02-01T12"], "datetime64[s]")
    >>> axes = {"time": day, "lat": np.arange(-29.5, -10), "lon": np.arange(70.5, 90)}
    >>> sst = xr.DataArray(27.0, axes, list(axes), "sst", {"units": "degC"})
    >>> packed = pack(-20.3, 80.4, "2026-02-02", sst=sst, cells=10)
    >>> print(packed.packet)
    SST of 2026-02-01, 10 x 10 cells over -25,-15,75,85 (S,N,W,E)
    >>> len(packed.content) <= 50
    True
    """
    check_position(latitude, longitude)
    time = parse_time(time)
    given: Any = () if casts is None else casts
    ready = isinstance(given, list | tuple) and all(isinstance(cast, Cast) for cast in given)
    if measured := given if ready else sspkeras.read_casts(given):
        options["casts"] = nearby_casts(measured, latitude, longitude, time)
    if sst is None:
        if sea_level is not None or options.pop("cells", None):
            raise InputError("sea level and --cells need SST")
        return _casts_alone(latitude, longitude, time, **options)
    box = Box(latitude, latitude, longitude, longitude)
    box = box.widened((options.get("cells") or MOST_CELLS) / 2 + SIDE)
    sources: dict[Literal["sst", "sea_level"], Files | None] = {"sst": sst, "sea_level": sea_level}
    for field, files in sources.items():
        if files is not None:
            archive = open_surface(files, field)
            index = _latest(archive.start, archive.end, time, field)
            found = archive.stencils(np.array([latitude]), np.array([longitude]), np.array([time]))
            if found.usable[0]:  # under cloud, this is an earlier period
                index = int(abs((time - archive.end) / DAY - found.age[0]).argmin())
            start = archive.start[index]
            options[field] = archive.grid(box, start, start)
    return fit_packet(latitude, longitude, time, **options)


def fit_packet(
    latitude: float,
    longitude: float,
    time: Time,
    *,
    sst: SurfaceGrid,
    sea_level: SurfaceGrid | None = None,
    size: int = 50,
    cells: int | None = None,
    key: bytes | None = None,
    casts: np.ndarray = link.NO_CASTS,
) -> Packed:
    """The latest fields begun by `time`, in at most `size` bytes, at the finest step that fits.

    `cells` is the square's side: by default the largest with an SST error within TARGET_ERROR.
    Of `casts`, the first go along that leave room for the smallest such square.
    """
    check_position(latitude, longitude)
    _check_size(size)
    if cells is not None and not 1 <= cells <= MOST_CELLS:
        raise InputError(f"a packet is 1 to {MOST_CELLS} cells on a side, not {cells}")
    fields = [
        _field_at(grid, latitude, longitude, parse_time(time), name)
        for name, grid in (("sst", sst), ("sea_level", sea_level))
        if grid is not None
    ]

    @cache
    def square(side: int) -> tuple[int, int, np.ndarray]:
        south = min(max(math.floor(latitude - (side - 1) / 2), -90), 90 - side)
        west = int(wrap_longitude(math.floor(longitude - (side - 1) / 2)))
        return south, west, np.array([field.square(south, west, side) for field in fields])

    @cache
    def message(side: int, step: int) -> bytes:
        south, west, values = square(side)
        header = Header(south, west, side, step, tuple(field.period for field in fields))
        return link.encode(Packet(header, values, casts), key)

    def target_step(side: int) -> int:
        values = square(side)[2][0]
        return next(step for step in STEPS[::-1] if _sst_error(values, step) <= TARGET_ERROR)

    def too_large(side: int) -> bool:
        return len(message(side, target_step(side))) > size

    side = cells or SIDE
    casts = _fitting(casts, latitude, longitude, int(CASTS_SHARE * size) + _OVERHEAD)
    while len(casts) and np.isfinite(square(side)[2][0]).any() and too_large(side):
        casts = casts[:-1]
        message.cache_clear()
    if cells is None:
        everything = np.isfinite(square(MOST_CELLS)[2]).sum()
        sides = range(SIDE, MOST_CELLS + 1)
        enough = bisect_left(sides, everything, key=lambda s: np.isfinite(square(s)[2]).sum())
        side += max(_first(too_large, sides[: enough + 1]) - 1, 0)
    if np.isnan(square(side)[2]).all(axis=(1, 2)).any():
        raise InputError(f"{side} x {side} cells there hold no data; give more --cells")

    # Size falls with the step only on the whole, so look a little past where it first fits.
    first = bisect_left(STEPS, True, key=lambda step: len(message(side, step)) <= size)
    candidates = {*STEPS[max(first - 3, 0) : first + 3], target_step(side)}
    fitting = [step for step in sorted(candidates) if len(message(side, step)) <= size]
    values = square(side)[2]
    best = min(fitting, key=lambda step: _sst_error(values[0], step) > TARGET_ERROR, default=None)
    if best is None or _sst_error(values[0], best) > WORST_ERROR:
        raise InputError(
            f"{side} x {side} cells do not fit {size} bytes with an error under {WORST_ERROR} C; "
            "give more --bytes or fewer --cells"
        )
    packet = link.decode(message(side, best), key)
    errors = np.sqrt(np.nanmean((packet.values - values) ** 2, axis=(1, 2)))
    return Packed(message(side, best), packet, tuple(errors.tolist()))


def _check_size(size: int) -> None:
    if not 1 <= size <= MOST_BYTES:
        raise InputError(f"a packet holds at most {MOST_BYTES} bytes, and {size} were asked for")


def _casts_alone(
    latitude: float,
    longitude: float,
    time: np.datetime64,
    *,
    casts: np.ndarray = link.NO_CASTS,
    size: int = 50,
    key: bytes | None = None,
) -> Packed:
    _check_size(size)
    if not len(casts):
        raise InputError(
            f"there is nothing to send: no SST, and no cast within {FURTHEST_KM:g} km "
            f"from the {OLDEST_CAST_DAYS:g} days up to {time}"
        )
    if not len(casts := _fitting(casts, latitude, longitude, size)):
        raise InputError(f"no cast fits {size} bytes; give more --bytes")
    content = link.encode(_bare(casts, latitude, longitude), key)
    return Packed(content, link.decode(content, key), ())


def _fitting(casts: np.ndarray, latitude: float, longitude: float, size: int) -> np.ndarray:
    """The first casts that, with no SST, make a message of at most `size` bytes."""
    while len(casts) and len(link.encode(_bare(casts, latitude, longitude))) > size:
        casts = casts[:-1]
    return casts


def _bare(casts: np.ndarray, latitude: float, longitude: float) -> Packet:
    corner = min(math.floor(latitude), 89), int(wrap_longitude(math.floor(longitude)))
    day = Period(int(casts[:, link.HOUR].max() - 1) // 24, 1)
    return Packet(Header(*corner, 1, STEPS[0], (day,)), np.full((1, 1, 1), np.nan), casts)


def _first(is_past: Callable[[int], bool], sides: range) -> int:
    """Bisection that starts from the small end, where encoding is quick."""
    high = 8
    while high < len(sides) and not is_past(sides[high]):
        high *= 2
    return bisect_left(sides, True, hi=min(high, len(sides)), key=is_past)


def _sst_error(values: np.ndarray, step: int) -> float:
    present = values[np.isfinite(values)]
    rounded = SCALES[0].levels(step)[SCALES[0].quantise(present, step)]
    return float(np.sqrt(np.mean((rounded - present) ** 2)))


def _latest(start: np.ndarray, end: np.ndarray, time: np.datetime64, name: str) -> int:
    index = int(match_periods(start, time))
    if index < 0 or (time - end[index]) / DAY > OLDEST_DAYS:
        raise InputError(
            f"the {TITLES[name]} runs from {start[0]} to {end[-1]}, "
            f"and has nothing for {time} or the {OLDEST_DAYS:g} days before"
        )
    return index


def _field_at(
    grid: SurfaceGrid, latitude: float, longitude: float, time: np.datetime64, name: str
) -> _Field:
    index = _latest(grid.start, grid.end, time, name)
    # To the nearest midnight; noon goes back, so that a field is never dated later than it is.
    first, last = (
        math.ceil(unix_seconds(edge[index]) / DAY_SECONDS - 0.5) for edge in (grid.start, grid.end)
    )
    field = _Field(grid, index, Period(first, max(last - first, 1)))
    if np.isnan(field.square(math.floor(latitude) - 1, math.floor(longitude) - 1, 3)).all():
        raise InputError(
            f"the {TITLES[name]} of {field.period} has no value at or beside "
            f"{latitude:g},{longitude:g}: is that on land, or outside the files' area?"
        )
    return field
