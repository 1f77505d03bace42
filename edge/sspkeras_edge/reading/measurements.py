"""Measured water: many casts in columns, as every reader gives them, and one cast on its own."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import Any, Self

import numpy as np

from sspkeras_edge.geo import Position, check_position, distance_km, wrap_longitude
from sspkeras_edge.times import Time, parse_time

NO_TIME = np.datetime64("NaT", "s")
NOT_MEASURED = "an estimate, not a measured cast"

WATER = ("sound_speed", "temperature", "salinity")
VERTICALS = ("depth", "pressure", "absolute_pressure")

_STATION_KM = 5.0
_OF_CAST = {"sample_latitude": "latitude", "sample_longitude": "longitude", "sample_time": "time"}
_OF_SAMPLE = ("depth", "sound_speed", "temperature", "salinity", *_OF_CAST)


class Fault(StrEnum):
    """Why a sample was dropped. Each completes "3 samples ..."."""

    FLAGGED = "flagged bad"
    IMPOSSIBLE = "out of range"
    AIR = "in air"
    DEAD_CELL = "with a dead conductivity cell"
    BAD_SCAN = "with a stray pressure"
    SPIKE = "in a spike"
    STUCK = "with a stuck sensor"
    GARBLED = "in a garbled stretch"
    UNSTABLE = "far lighter than the water above"
    SOAK = "in the soak"
    HEAVE = "in a pause or a loop of the descent"
    UPCAST = "in the upcast"
    SETTLING = "before the probe settled"
    WIRE_BREAK = "after the wire broke"
    LANDED = "after the probe landed"


_FAULTS = (None, *Fault)


class Sampling(Enum):
    """How the samples were taken, as far as the format says. It decides which faults can occur."""

    UNKNOWN = auto()  # perhaps by a vehicle, whose climbs are as good as its descents
    LOWERED = auto()  # on a wire: it soaks first, and comes up through its own wake
    EXPENDABLE = auto()  # a falling probe, whose depth is worked out from the time
    EDITED = auto()  # many casts that a data centre has put on shared levels
    ANALYSED = auto()  # a gridded field, which has no instrument's faults


@dataclass(frozen=True)
class Cast:
    """Sound speed measured at depths, in the order sampled. One sample is enough.

    Parameters
    ----------
    latitude, longitude : float
        Degrees north and east. A dive has the mean position of its samples.
    time : numpy.datetime64
        UTC. A dive has the time of its last sample.
    depth : numpy.ndarray
        Metres below the surface, one for each sample.
    sound_speed : numpy.ndarray
        m/s, one for each sample; NaN where only temperature was measured, as by an XBT.
    temperature, salinity : numpy.ndarray, optional
        In-situ Celsius and practical salinity, one for each sample; NaN where not measured.
    sample_latitude, sample_longitude, sample_time : numpy.ndarray, optional
        Each sample's own degrees north, degrees east and UTC. Without them, those of the cast.
    platform : str, optional
        The name of the float, vehicle or ship.
    source : str, optional
        The file that it came from.
    dropped : dict, optional
        What the quality checks took out: for each reason, the depths of its samples in metres.
    format : str, optional
        The file's format. A cast that has one has been through the quality checks.
    remarks : tuple of str, optional
        What else was decided in reading it, such as that its pressure was absolute.

    Examples
    --------
    >>> import numpy as np
    >>> from sspkeras_edge import Cast, Estimator
    >>> noon = np.datetime64("2026-08-01T12:00:00")
    >>> cast = Cast(24.5, 162.5, noon, np.array([5.0, 50.0]), np.array([1543.0, 1535.0]))
    >>> round(Estimator().estimate(24.5, 162.5, noon, casts=[cast]).speed_at(50))
    1535
    """

    latitude: float
    longitude: float
    time: np.datetime64
    depth: np.ndarray
    sound_speed: np.ndarray
    temperature: np.ndarray | None = None
    salinity: np.ndarray | None = None
    sample_latitude: np.ndarray | None = None
    sample_longitude: np.ndarray | None = None
    sample_time: np.ndarray | None = None
    platform: str = ""
    source: str = ""
    dropped: Mapping[str, np.ndarray] = field(default_factory=dict)
    format: str = ""
    remarks: tuple[str, ...] = ()


@dataclass
class Measurements:
    """Casts with their samples laid end to end. `measurements["depth"]` is one column of them.

    Attributes
    ----------
    source, format : str
        Where they came from, and its layout: "CSV", "Sea-Bird", "grid" and so on. Casts that are
        `joined` from several files have a source each.
    latitude, longitude, time : numpy.ndarray
        One for each cast: degrees north and east, and UTC in seconds; NaN or NaT if unknown.
    cast : numpy.ndarray
        The number of each sample's cast, rising.
    columns : dict
        One value for each sample, under the names and in the units of `Cast`. Only what the
        source has is held, so a grid's millions of samples need no place or time of their own.
        A reader may give `pressure` or `absolute_pressure` (dbar), `conductivity` (mS/cm),
        `potential_temperature`, `conservative_temperature` or `absolute_salinity` instead, which
        `checked` converts, and the file's `line`. `drop` adds `fault`.
    platform, refusal, remarks : numpy.ndarray
        Each cast's platform, its reason to be left out, and its remarks, a line each; "" for none.
        One text serves for all.
    chosen_levels : bool
        Whether wide spacing between samples is by design, and so no gap.
    sampling : Sampling
        How the samples were taken.
    """

    source: Any
    format: str
    latitude: np.ndarray
    longitude: np.ndarray
    time: np.ndarray
    cast: np.ndarray
    columns: dict[str, np.ndarray]
    platform: Any = ""
    refusal: Any = ""
    chosen_levels: bool = False
    sampling: Sampling = Sampling.UNKNOWN
    remarks: Any = ""

    def __post_init__(self) -> None:
        self.time = np.asarray(self.time, "datetime64[s]")
        self.platform = np.full(self.time.shape, self.platform)
        self.refusal = np.full(self.time.shape, self.refusal, object)
        self.remarks = np.full(self.time.shape, self.remarks, object)

    @classmethod
    def of(cls, casts: Sequence[Cast]) -> Self:
        """The way back from `casts`."""
        north, east, when = (np.array([getattr(c, k) for c in casts]) for k in _OF_CAST.values())
        columns = {
            name: np.concatenate([_column_of(cast, name) for cast in casts])
            for name in _OF_SAMPLE
            if any(getattr(cast, name) is not None for cast in casts)
        }
        number = np.repeat(np.arange(len(casts)), [len(cast.depth) for cast in casts])
        platform = np.array([cast.platform for cast in casts], str)
        source = np.array([cast.source for cast in casts], object)
        return cls(source, "", north, east, when, number, columns, platform)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Several of one `layout` as one, since the checks cost little more for many."""
        if len(parts) == 1:
            return parts[0]
        counts = [len(part.time) for part in parts]
        of_casts = ("latitude", "longitude", "time", "platform", "refusal", "remarks")
        each = {name: np.concatenate([getattr(p, name) for p in parts]) for name in of_casts}
        return replace(
            parts[0],
            source=np.array([part.source for part in parts], object).repeat(counts),
            cast=np.concatenate(
                [p.cast + n for p, n in zip(parts, np.cumsum([0, *counts]), strict=False)]
            ),
            columns={n: np.concatenate([p.columns[n] for p in parts]) for n in parts[0].columns},
            **each,  # type: ignore[arg-type]
        )

    @property
    def layout(self) -> tuple:
        return self.format, self.chosen_levels, self.sampling, frozenset(self.columns)

    def casts(self) -> list[Cast]:
        """Those not refused, each with its `measured` samples."""
        known = self.measured() & (self.refusal == "")[self.cast]
        names = (name for name in _OF_SAMPLE if name in self.columns or name == "sound_speed")
        columns = {name: self[name][known] for name in names}
        dropped, source = self.dropped(), np.full(self.time.shape, self.source, object)
        if "sample_longitude" in columns:
            columns["sample_longitude"] = wrap_longitude(columns["sample_longitude"])
        edges = self.cast[known].searchsorted(np.arange(len(self.time) + 1))
        return [
            Cast(
                float(self.latitude[n]),
                float(wrap_longitude(self.longitude[n])),
                self.time[n],
                platform=str(self.platform[n]),
                source=source[n],
                format=self.format,
                remarks=tuple(self.remarks[n].splitlines()),
                dropped=dropped.get(int(n), {}),
                **{name: column[edges[n] : edges[n + 1]] for name, column in columns.items()},
            )
            for n in np.flatnonzero(np.diff(edges))
        ]

    def measured(self) -> np.ndarray:
        """Which samples have a depth, and a sound speed or a temperature."""
        return np.isfinite(self["depth"] + np.fmin(self["sound_speed"], self["temperature"]))

    def drop(self, samples: np.ndarray, fault: Fault, *quantities: str) -> None:
        """Blank these quantities, or else all the water, in the marked samples, and note why."""
        if not samples.any():
            return
        blanked = np.zeros(len(samples), bool)
        for kind in map(self.kind_of, quantities or (*WATER, "conductivity")):
            if kind in self.columns:
                blanked |= samples & ~np.isnan(self.columns[kind])
                self.columns[kind] = np.where(samples, np.nan, self.columns[kind])
        noted = self.columns.get("fault", np.zeros(len(samples), np.uint8))
        self.columns["fault"] = np.where(blanked & (noted == 0), _FAULTS.index(fault), noted)

    def drop_flagged(self, samples: np.ndarray, quantity: str) -> None:
        """Drop a flagged quantity, and those that may have been worked out from it."""
        if quantity in ("salinity", "conductivity"):
            self.drop(samples, Fault.FLAGGED, "salinity", "conductivity", "sound_speed")
        elif quantity == "sound_speed":
            self.drop(samples, Fault.FLAGGED, quantity)
        else:
            self.drop(samples, Fault.FLAGGED)

    def dropped_as(self, fault: Fault) -> np.ndarray:
        """Which samples lost a reading for this reason."""
        return self["fault"] == _FAULTS.index(fault)

    def dropped(self) -> dict[int, dict[str, np.ndarray]]:
        """`Cast.dropped` for each cast that has any, by its number."""
        found: dict[int, dict[str, np.ndarray]] = {}
        noted = self.columns.get("fault", np.zeros(0, np.uint8))
        for code in np.unique(noted[noted > 0]):
            samples = np.flatnonzero(noted == code)
            casts, first = np.unique(self.cast[samples], return_index=True)
            for n, depth in zip(casts, np.split(self["depth"][samples], first[1:]), strict=True):
                found.setdefault(n, {})[str(_FAULTS[code])] = depth
        return found

    def __getitem__(self, name: str) -> np.ndarray:
        """NaN where not measured. A sample with no place or time of its own has its cast's."""
        own = self.columns.get(name)
        if name not in _OF_CAST:
            return np.broadcast_to(np.nan, self.cast.shape) if own is None else own
        of_cast = getattr(self, _OF_CAST[name])[self.cast]
        return of_cast if own is None else np.where(np.isnan(own), of_cast, own)

    @property
    def level(self) -> np.ndarray:
        """Depth, or else pressure: to the checks, a metre and a decibar are alike."""
        return self["depth" if "depth" in self.columns else "pressure"]

    def remark(self, sentence: str) -> None:
        self.remarks = self.remarks + f"{sentence}\n"

    def kind_of(self, quantity: str) -> str:
        """The name under which a quantity is held, such as `potential_temperature`."""
        return next((name for name in self.columns if name.endswith(quantity)), quantity)

    def keeping(self, samples: np.ndarray) -> Self:
        """The marked samples. Every cast keeps its number."""
        columns = {name: column[samples] for name, column in self.columns.items()}
        return replace(self, cast=self.cast[samples], columns=columns)

    def count(self, samples: np.ndarray) -> np.ndarray:
        """How many of the marked samples each cast has."""
        return np.bincount(self.cast[samples], minlength=len(self.time))

    def largest(self, values: np.ndarray) -> np.ndarray:
        """Each cast's largest value, NaN if it has none."""
        result = np.full(len(self.time), np.nan)
        np.fmax.at(result, self.cast, values.astype(float, copy=False))
        return result

    def smallest(self, values: np.ndarray) -> np.ndarray:
        return -self.largest(-values)

    def samples_of(self, casts: np.ndarray, among: np.ndarray) -> Iterator[np.ndarray]:
        """For each marked cast, the indices of its samples that are marked in `among`."""
        for number in np.flatnonzero(casts):
            first, stop = self.cast.searchsorted((number, number + 1))
            yield first + np.flatnonzero(among[first:stop])

    def refuse(self, casts: np.ndarray, reason: str) -> None:
        """Give a reason to those of the marked casts that have none yet."""
        if casts.any():
            self.refusal[casts & (self.refusal == "")] = reason

    def rejected(self) -> Counter[str]:
        return Counter(self.refusal[self.refusal != ""])

    def on_earth(self) -> np.ndarray:
        """Which casts have a position."""
        return (abs(self.latitude) <= 90) & (self.longitude >= -360) & (self.longitude <= 720)

    def placed(self, position: Position | None, time: Time | None) -> Self:
        """`position` and `time` serve casts that have none. Any still without are refused."""
        if position is time is None and self.on_earth().all() and not np.isnat(self.time).any():
            return self
        placed = replace(self)
        if position is not None:
            check_position(*position)
            lost = np.isnan(self.latitude + self.longitude)
            placed.latitude = np.where(lost, position[0], self.latitude)
            placed.longitude = np.where(lost, position[1], self.longitude)
        if time is not None:
            placed.time = np.where(np.isnat(self.time), parse_time(time), self.time)
        placed.refuse(~placed.on_earth(), "no position")
        placed.refuse(np.isnat(placed.time), "no time")
        return placed

    def moved(self, position: Position | None, time: Time | None) -> Self:
        """The casts of one station, at `position` and from `time`, whatever their header says.

        Casts that lie apart keep their own, as do those among which some have none.
        """
        moved = replace(self, columns=dict(self.columns))
        apart = distance_km(self.latitude[:1], self.longitude[:1], self.latitude, self.longitude)
        if not apart.size or (apart > _STATION_KM).any():
            return self
        if position is not None and not np.isnan(apart).any():
            said = f"{self.latitude[0]:.4f},{self.longitude[0]:.4f}"
            moved.remark(f"the position given replaces the file's {said}")
            moved.latitude, moved.longitude = (np.full(len(apart), float(d)) for d in position)
            moved.columns.pop("sample_latitude", None)
            moved.columns.pop("sample_longitude", None)
        if time is not None and not np.isnat(self.time).any():
            moved.remark(f"the time given replaces the file's {self.time.min()}")
            shift = parse_time(time) - self.time.min()
            moved.time = self.time + shift
            if "sample_time" in self.columns:
                moved.columns["sample_time"] = self.columns["sample_time"] + shift
        return moved


def _column_of(cast: Cast, name: str) -> np.ndarray:
    values = getattr(cast, name)
    if values is None:
        values = getattr(cast, _OF_CAST[name]) if name in _OF_CAST else np.nan
    dtype = "datetime64[s]" if name == "sample_time" else float
    return np.broadcast_to(np.asarray(values, dtype), len(cast.depth))
