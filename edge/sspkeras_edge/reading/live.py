"""Samples as they are measured: an instrument's lines, and checking them a few at a time."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from math import inf, isnan, nan
from typing import NamedTuple

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.reading.measurements import Cast, Fault, Measurements
from sspkeras_edge.reading.parsing import BLANKS, Misspelt, parse_times
from sspkeras_edge.reading.quality import DAMP, SPLASH_DEPTH
from sspkeras_edge.reading.quantities import ATMOSPHERE, meaning, plain, table_headings, to_standard
from sspkeras_edge.reading.water import checked
from sspkeras_edge.times import unix_seconds

SAMPLES_BEFORE, SAMPLES_AFTER = 10, 4  # against which one is checked
_LANDMARK_METRES, _LANDMARK_SECONDS = 2.0, 3600
_LONGEST_LINE = 1000
_HUGE = 1e9  # in any unit
_SKIPPED = ("skip", "ignore", "")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_NO_READING = re.compile(r"error-\d+|#+")  # RBR's


class Sample(NamedTuple):
    """In the units of `Cast`, with dbar, mS/cm and Unix seconds. NaN where it was not given."""

    time: float = nan
    latitude: float = nan
    longitude: float = nan
    depth: float = nan
    pressure: float = nan
    sound_speed: float = nan
    temperature: float = nan
    salinity: float = nan
    conductivity: float = nan

    def placed(self, time: float, latitude: float, longitude: float) -> "Sample":
        """With this time and this position, where it has none of its own."""
        place = (latitude, longitude) if isnan(self.latitude + self.longitude) else self[1:3]
        return Sample(time if isnan(self.time) else self.time, *place, *self[3:])


class _Column(NamedTuple):
    index_in_line: int
    quantity: str
    scale: float = 1.0
    offset: float = 0.0


class LineFormat:
    """Reads lines by a list such as `temperature,conductivity:S/m,pressure`. Nothing is guessed.

    `fixed_depth` (m) is that of a sensor whose lines give none, such as one on a hull.
    """

    def __init__(self, columns: str, fixed_depth: float = 0.0) -> None:
        listed = [_column(number, entry) for number, entry in enumerate(columns.split(","))]
        self._least_fields = len(listed)
        self._columns = [c for c in listed if c and c.quantity not in ("date", "time")]
        self._clock = [c.index_in_line for c in listed if c and c.quantity in ("date", "time")]
        _check_list([column.quantity for column in listed if column])
        vertical = any(column.quantity in ("depth", "pressure") for column in self._columns)
        self._fixed = {} if vertical else {"depth": fixed_depth}
        self._recent_counts: deque[int] = deque(maxlen=15)

    def read(self, line: bytes) -> Sample:
        """Raises `InputError` for a prompt, noise, or a line that is torn or run into the next."""
        text = line.decode("ascii", "replace").strip().removeprefix("#")
        fields = re.split("[,;]", text) if "," in text or ";" in text else text.split()
        if len(fields) < self._least_fields:
            raise InputError(f"{text!a:.70} has fewer than the {self._least_fields} columns listed")
        # Fields past the listed ones are allowed, but only as many as the other lines have.
        self._recent_counts.append(len(fields))
        if len(fields) != max(sorted(set(self._recent_counts)), key=self._recent_counts.count):
            raise InputError(f"{text!a:.70} has another number of fields than the lines before it")
        values = dict(self._fixed)
        for index, quantity, scale, offset in self._columns:
            field = fields[index].strip()
            if _NUMBER.fullmatch(field) and abs(float(field)) < _HUGE:
                values[quantity] = float(field) * scale + offset
            elif field.lower() not in BLANKS and not _NO_READING.fullmatch(field.lower()):
                raise InputError(f"in {text!a:.70}, the {quantity} {field!a:.30} is not a number")
        if self._clock:
            values["time"] = _seconds(" ".join(fields[index].strip() for index in self._clock))
        return Sample(**values)


def _column(number: int, entry: str) -> _Column | None:
    name, _, unit = (part.strip() for part in entry.partition(":"))
    if plain(name) in _SKIPPED:
        return None
    absolute = plain(name) == "absolutepressure"
    quantity, own_unit = ("pressure", "") if absolute else meaning(name, table_headings({}))
    unit = unit or own_unit
    if quantity not in (*Sample._fields, "date"):
        known = ", ".join((*Sample._fields, "absolute_pressure", "date"))
        raise InputError(f"--ctd-columns: {name!r} is unknown; use {known} or skip")
    if quantity == "conductivity" and not unit:
        raise InputError("--ctd-columns: say conductivity:S/m or conductivity:mS/cm")
    zero, one = to_standard(np.array([0.0, 1.0]), quantity, unit, f"--ctd-columns: {name}").tolist()
    return _Column(number, quantity, one - zero, zero - ATMOSPHERE * absolute)


def _check_list(quantities: list[str]) -> None:
    if twice := [name for name, count in Counter(quantities).items() if count > 1]:
        raise InputError(f"--ctd-columns names {twice[0]} twice; say skip for one of them")
    if not {"sound_speed", "temperature"} & set(quantities):
        raise InputError("--ctd-columns needs a sound_speed or a temperature")
    for one, other in (("latitude", "longitude"), ("longitude", "latitude"), ("date", "time")):
        if one in quantities and other not in quantities:
            raise InputError(f"--ctd-columns has a {one}, and so needs a {other}")


def _seconds(text: str) -> float:
    try:
        (time,) = parse_times([text])
    except Misspelt as error:
        advice = "say skip in --ctd-columns to use the vehicle's clock"
        raise InputError(f"the time {text!a:.40} {error}; or {advice}") from None
    if np.isnat(time):
        raise InputError("a line's time is blank")
    return float(unix_seconds(time))


def split_lines(chunks: Iterable[bytes], *, datagrams: bool) -> Iterator[bytes]:
    """Whole lines, whatever ends them. Datagrams that never hold a line's end are a line each.

    A serial port that is busy as it opens may be in mid-line, so that first line is dropped. An
    empty chunk stands for a pause.
    """
    rest, whole, has_line_ends = b"", datagrams, not datagrams
    for chunk in chunks:
        whole |= not chunk and not rest
        *lines, rest = re.split(rb"[\r\n]", rest + chunk)
        has_line_ends |= bool(lines)
        if not has_line_ends:
            lines, rest = [rest], b""
        for line in lines:
            if whole and line.strip():
                yield line[:_LONGEST_LINE]
            whole = True
        rest = rest[:_LONGEST_LINE]


class SampleStream:
    """One sensor's samples, in the order measured. They pass the checks that a file's would."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._before: list[Sample] = []
        # Good samples from further back, a few metres apart, against which a fouled cell shows.
        self._landmarks: deque[Sample] = deque(maxlen=32)
        self._landmark_depth = -inf

    def checked(
        self, samples: Sequence[Sample], after: Sequence[Sample] = ()
    ) -> tuple[Cast | None, Counter[str]]:
        """The good ones of these placed samples, and how many were dropped for each reason.

        Those `after` them only help to judge them.
        """
        recent, self._before = self._before, [*self._before, *samples][-SAMPLES_BEFORE:]
        since = samples[0].time - _LANDMARK_SECONDS
        before = [s for s in self._landmarks if s.time > since and s not in recent] + recent
        measurements = checked(self._measurements([*before, *samples, *after]))
        wanted = np.zeros(len(measurements.cast), bool)
        wanted[len(before) : len(before) + len(samples)] = True
        measurements = measurements.keeping(wanted)
        # A file shows whether a nearly fresh surface is water or a wet cell in air. This may not.
        depth, salinity = measurements["depth"], measurements["salinity"]
        measurements.drop((depth < SPLASH_DEPTH) & (salinity < DAMP), Fault.AIR)
        for number in np.flatnonzero(np.isfinite(depth + measurements["salinity"])).tolist():
            if abs(depth[number] - self._landmark_depth) >= _LANDMARK_METRES:
                self._landmarks.append(samples[number])
                self._landmark_depth = depth[number]
        cast = next(iter(measurements.casts()), None)
        faults = measurements.dropped().get(0, {})
        dropped = Counter({fault: len(depth) for fault, depth in faults.items()})
        unexplained = len(samples) - (len(cast.depth) if cast else 0) - dropped.total()
        return cast, dropped + Counter({"with no depth or no reading": unexplained})

    def _measurements(self, samples: Sequence[Sample]) -> Measurements:
        columns = dict(zip(Sample._fields, np.array(samples, float).T, strict=True))
        time = columns.pop("time").astype(np.int64).astype("datetime64[s]")
        north, east = columns.pop("latitude"), columns.pop("longitude")
        columns = {name: values for name, values in columns.items() if np.isfinite(values).any()}
        columns |= {"sample_time": time, "sample_latitude": north, "sample_longitude": east}
        one_cast = north[-1:], east[-1:], time[-1:], np.zeros(len(samples), int)
        return Measurements(self._source, "live", *one_cast, columns)
