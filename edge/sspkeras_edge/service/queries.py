"""The JSON that vehicle software sends over UDP."""

import json
from typing import Any, NamedTuple

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Position, afloat, check_position
from sspkeras_edge.reading.live import Sample
from sspkeras_edge.times import parse_time, unix_seconds

_ORDERS = ("check_mailbox", "send_to_sonar")
_NUMBERS = (
    "depth",
    "step",
    "sst",
    "range",
    "travel_time",
    "frequency",
    "hull_speed",
    "bottom_depth",
)
_KEYS = ("id", "latitude", "longitude", "time", "between", "samples", *_NUMBERS, *_ORDERS)
_READINGS = ("depth", "pressure", "sound_speed", "temperature", "salinity")
_SAMPLE_KEYS = ("latitude", "longitude", "time", *_READINGS)


class Query(NamedTuple):
    position: Position | None = None
    time: np.datetime64 | None = None
    depth: float | None = None
    between: tuple[float, float] | None = None
    step: float | None = None
    sst: float | None = None
    samples: list[Sample] | None = None
    orders: tuple[str, ...] = ()
    range: float | None = None
    travel_time: float | None = None
    frequency: float | None = None
    hull_speed: float | None = None
    bottom_depth: float | None = None

    @property
    def is_brief(self) -> bool:
        """Whether it asks for particular figures, and so not for the whole profile."""
        return self.depth is not None or self.between is not None or self.hull_speed is not None

    @property
    def asks(self) -> bool:
        """Whether, besides any samples or orders, it has a question."""
        return self.is_brief or self.step is not None or self.frequency is not None

    @property
    def is_ranging(self) -> bool:
        return self.range is not None or self.travel_time is not None


def read_request(datagram: bytes) -> dict[str, Any]:
    try:
        request = json.loads(datagram)
    except (ValueError, RecursionError):
        request = None
    if not isinstance(request, dict):
        raise InputError('a query is one JSON object, such as {"depth": 50}')
    if not isinstance(request.get("id", 0), int | str) or len(str(request.get("id"))) > 200:
        raise InputError("id must be an integer or a short string")
    return request


def parse_query(request: dict[str, Any]) -> Query:
    _check_keys(request, _KEYS)
    (position, time), between = _place_and_time(request), None
    if "between" in request:
        if not isinstance(request["between"], list) or len(request["between"]) != 2:
            raise InputError("between must be two depths, such as [0, 200]")
        top, bottom = (afloat(_number(depth, "between")) for depth in request["between"])
        between = top, bottom
    numbers: dict[str, Any] = {k: _number(request[k], k) for k in _NUMBERS if k in request}
    if "depth" in numbers:
        numbers["depth"] = afloat(numbers["depth"])
    if numbers.get("step", 1) < 1:
        raise InputError("step must be at least 1 m, or the profile would not fit a datagram")
    for key in _ORDERS:
        if not isinstance(request.get(key, False), bool):
            raise InputError(f"{key} must be true or false")
    orders = tuple(key for key in _ORDERS if request.get(key))
    query = Query(position, time, between=between, orders=orders, **numbers)
    if "samples" in request:
        query = query._replace(samples=_samples(request["samples"], position, time))
    if query.is_ranging and not between:
        raise InputError("range and travel_time need between, the two depths, such as [5, 200]")
    return query


def _check_keys(request: dict[str, Any], known: tuple[str, ...]) -> None:
    """Unknown keys are refused: a misspelt latitude would get an answer for somewhere else."""
    if unknown := [key for key in request if key not in known]:
        raise InputError(f"unknown key {unknown[0][:40]!r}; use {', '.join(known)}")


def _place_and_time(request: dict[str, Any]) -> tuple[Position | None, np.datetime64 | None]:
    position = time = None
    if "latitude" in request or "longitude" in request:
        latitude, longitude = (_number(request.get(key), key) for key in ("latitude", "longitude"))
        check_position(latitude, longitude)
        position = latitude, longitude
    if "time" in request:
        if not isinstance(request["time"], str):
            raise InputError("time must be a string, such as 2026-08-01T14:30Z")
        time = parse_time(request["time"][:40])
    return position, time


def _samples(rows: Any, position: Position | None, time: np.datetime64 | None) -> list[Sample]:
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError('samples must be a list, such as [{"depth": 10, "sound_speed": 1530}]')
    samples = []
    for number, row in enumerate(rows, 1):
        try:
            samples.append(_sample({k: v for k, v in row.items() if v is not None}, position, time))
        except InputError as error:
            raise InputError(f"sample {number}: {error}") from None
    return samples


def _sample(row: dict[str, Any], position: Position | None, time: np.datetime64 | None) -> Sample:
    _check_keys(row, _SAMPLE_KEYS)
    for one, other in (("depth", "pressure"), ("sound_speed", "temperature")):
        if one not in row and other not in row:
            raise InputError(f"give its {one} or {other}")
    own_position, own_time = _place_and_time(row)
    time = time if own_time is None else own_time
    seconds = np.nan if time is None else unix_seconds(time)
    readings = {key: _number(row[key], key) for key in _READINGS if key in row}
    return Sample(seconds, *(own_position or position or (np.nan, np.nan)), **readings)


def _number(value: Any, key: str) -> float:
    if type(value) not in (int, float) or not -1e9 < value < 1e9:
        raise InputError(f"{key} must be a number")
    return float(value)
