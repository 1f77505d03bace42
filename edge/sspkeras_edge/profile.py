"""What an estimate is: one profile or many, with their status and reasons."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum, IntFlag
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from sspkeras_edge.errors import InputError

if TYPE_CHECKING:
    from sspkeras_edge.temperature import Water

MARK = "sspkeras estimate"  # in every file that we write, so that none is taken for a cast
SPEED_RANGE = (1380.0, 1700.0)  # m/s: from fresh water at freezing to the deepest trench
LOWEST_SEABED = 12000.0  # m: below every trench, and where Kongsberg wants a profile to end
PRESSURE_GRADIENT = 0.0165  # m/s a metre, in uniform water
Z_90 = 1.645  # standard deviations on either side that hold 90% of a normal error


class Status(IntEnum):
    """What an answer rests on. The numbers are those of the graph's `status` output.

    `OK` had fresh SST in familiar waters, and `STALE` an SST over three days old. `CLIMATOLOGY` is
    mostly or wholly history. `UNAVAILABLE` is no answer: on land, or outside the model's box.

    Examples
    --------
    >>> str(Status.STALE), int(Status.STALE)
    ('stale', 1)
    """

    OK = 0
    STALE = 1
    CLIMATOLOGY = 2
    UNAVAILABLE = 3

    def __str__(self) -> str:
        return self.name.lower()


class Reason(IntFlag):
    """Why an answer is what it is: what was used, and what was doubted, ignored or dropped.

    The bits up to 64 are those of the graph's `reasons` output, and the runtime adds the rest.

    Examples
    --------
    >>> reasons = Reason.SHELF | Reason.NO_SST
    >>> str(reasons), int(reasons), Reason.SHELF in reasons
    ('no SST; shelf', 9, True)
    """

    NO_SST = 1
    OLD_SST = 2
    SST_IGNORED = 4  # so unusual that only the surface follows it
    SHELF = 8
    UNTESTED = 16  # waters where the model was never checked
    ENCLOSED = 32  # a basin, fjord or estuary too small for the atlas
    SEA_LEVEL_IGNORED = 64
    SST_READING_USED = 128
    SST_FIELD_USED = 256
    SEA_LEVEL_USED = 512
    CASTS_USED = 1024
    CASTS_UNUSED = 2048  # some that were given are too far, too old, later, or hold nothing
    SAMPLES_DROPPED = 4096
    TIME_GUESSED = 8192
    POSITION_GUESSED = 16384

    @property
    def words(self) -> list[str]:
        """A short phrase for each reason, as the outputs give it."""
        names = (str(reason.name).lower().replace("_", " ") for reason in self)
        return [
            f"{name} waters" if name in ("untested", "enclosed") else name.replace("sst", "SST")
            for name in names
        ]

    def __str__(self) -> str:
        return "; ".join(self.words)


class Unstepped(NamedTuple):
    """An estimate on its own depths, kept when it is put on a step's."""

    depth: np.ndarray
    sound_speed: np.ndarray
    sound_speed_std: np.ndarray
    stepped_speed: np.ndarray  # a copy with other speeds has no claim to these


class _Derived:
    """What one profile and many alike work out only when asked."""

    latitude: Any
    longitude: Any
    depth: np.ndarray
    sound_speed: np.ndarray
    sound_speed_std: np.ndarray
    salinity_depth: np.ndarray
    expected_salinity: np.ndarray
    unstepped: Unstepped | None

    @property
    def temperature(self) -> np.ndarray:
        """In-situ degrees Celsius at each depth: with `salinity`, TEOS-10 gives `sound_speed`."""
        return self._water.temperature

    @property
    def salinity(self) -> np.ndarray:
        """Practical salinity at each depth."""
        return self._water.salinity

    @property
    def whole(self) -> Self:
        """With the depths that a step passed over. Every acoustic figure comes from this."""
        own = self.unstepped
        if own is None or own.stepped_speed is not self.sound_speed:
            return self
        above = self.depth.searchsorted(own.depth)
        missed = self.depth[np.minimum(above, len(self.depth) - 1)] != own.depth
        if not missed.any():
            return self
        merged: dict[str, Any] = {
            name: np.insert(getattr(self, name), above[missed], values[..., missed], axis=-1)
            for name, values in zip(own._fields[:3], own, strict=False)
        }
        return replace(self, **merged, unstepped=None)  # type: ignore[type-var]

    @cached_property
    def _water(self) -> "Water":
        from sspkeras_edge.temperature import water_with

        place = {"depth": self.depth, "latitude": self.latitude, "longitude": self.longitude}
        salinity = resampled(self.expected_salinity, self.salinity_depth, self.depth)
        return water_with(sound_speed=self.sound_speed, salinity=salinity, **place)


@dataclass(frozen=True)
class Profile(_Derived):
    """One estimate, as `Estimator.estimate` gives it.

    Attributes
    ----------
    latitude, longitude : float
        Degrees north and east.
    time : numpy.datetime64
        UTC.
    depth : numpy.ndarray
        Metres, rising from 0.
    sound_speed, sound_speed_std : numpy.ndarray
        The estimate at each depth, and the standard deviation of its error, in m/s.
    temperature, salinity : numpy.ndarray
        In-situ degrees Celsius and practical salinity at each depth, which by TEOS-10 have that
        sound speed. They are worked out when first read.
    status : Status
        What the estimate rests on.
    reasons : Reason
        Why: what was used, and what was doubted, ignored or dropped.
    seabed : float or None
        Its depth in metres, by a coarse map of a quarter of a degree. The profile isn't cut there.
    sst_age : float or None
        Days since the SST's period ended; None with no SST.
    casts_used : int
        How many measured casts corrected it.
    levels, factors : numpy.ndarray
        The model's own depths (m), and on them the factors (m/s) of the errors' covariance. That is
        `factors @ factors.T`, plus a diagonal that makes up the rest of the variance.
    deep_depth, deep_sound_speed : numpy.ndarray
        The atlas below the last level, to 5000 m: metres and m/s.
    salinity_depth, expected_salinity : numpy.ndarray
        Metres, and the salinity from which temperature is solved. The last holds to any depth.
    unstepped : tuple, optional
        What a step passed over, for `whole`.

    Examples
    --------
    >>> from sspkeras_edge import Estimator
    >>> profile = Estimator().estimate(-20.3, 80.4, "2026-02-01", sst=27.0, step=500)
    >>> profile.depth.tolist()
    [0.0, 500.0, 1000.0, 1500.0, 2000.0]
    >>> round(profile.speed_at(0)), profile.harmonic_mean(0, 1000) < profile.speed_at(0)
    (1539, True)
    """

    latitude: float
    longitude: float
    time: np.datetime64
    depth: np.ndarray
    sound_speed: np.ndarray
    sound_speed_std: np.ndarray
    status: Status
    sst_age: float | None
    casts_used: int
    levels: np.ndarray
    factors: np.ndarray
    deep_depth: np.ndarray
    deep_sound_speed: np.ndarray
    reasons: Reason
    seabed: float | None
    salinity_depth: np.ndarray
    expected_salinity: np.ndarray
    unstepped: Unstepped | None = None

    def speed_at(self, depth: float) -> float:
        """The sound speed in m/s, linear between levels. No step coarsens it.

        Parameters
        ----------
        depth : float
            Metres, within the profile.
        """
        whole = self.whole
        whole._check_depth(depth)
        return float(np.interp(depth, whole.depth, whole.sound_speed))

    def harmonic_mean(self, top: float, bottom: float) -> float:
        """Distance over vertical travel time, in m/s: the speed that turns a time into a depth.

        Parameters
        ----------
        top, bottom : float
            Metres, within the profile, in either order.
        """
        whole = self.whole
        top, bottom = sorted((top, bottom))
        whole._check_depth(top)
        whole._check_depth(bottom)
        if top == bottom:
            return self.speed_at(top)
        between = whole.depth[(whole.depth > top) & (whole.depth < bottom)]
        depth = np.concatenate([[top], between, [bottom]])
        speed = np.interp(depth, whole.depth, whole.sound_speed)
        layer_speed = (speed[1:] + speed[:-1]) / 2
        return float((bottom - top) / (np.diff(depth) / layer_speed).sum())

    def _check_depth(self, depth: float) -> None:
        if not 0 <= depth <= self.depth[-1]:
            raise InputError(f"depth {depth:g} m is outside the profile, 0 to {self.depth[-1]:g} m")


@dataclass
class Estimates(_Derived):
    """Many estimates, as `Estimator.estimate_many` gives them.

    The fields are those of `Profile`, in the same units. All but the depths have a row for each
    position. An unavailable row's water is NaN; so is `sst_age` with no SST.
    """

    latitude: np.ndarray
    longitude: np.ndarray
    time: np.ndarray
    depth: np.ndarray
    sound_speed: np.ndarray
    sound_speed_std: np.ndarray
    status: np.ndarray
    sst_age: np.ndarray
    casts_used: np.ndarray
    levels: np.ndarray
    factors: np.ndarray
    deep_depth: np.ndarray
    deep_sound_speed: np.ndarray
    reasons: np.ndarray
    seabed: np.ndarray
    salinity_depth: np.ndarray
    expected_salinity: np.ndarray
    unstepped: Unstepped | None = None

    def profile(self, row: int) -> Profile:
        """One of the estimates.

        Parameters
        ----------
        row : int
            Its position's place in the input, from 0.
        """
        speed, own = self.sound_speed[row], self.unstepped
        if own is not None and own.stepped_speed is self.sound_speed:
            own = Unstepped(own.depth, own.sound_speed[row], own.sound_speed_std[row], speed)
        age, seabed = self.sst_age.item(row), self.seabed.item(row)
        return Profile(
            latitude=self.latitude.item(row),
            longitude=self.longitude.item(row),
            time=self.time[row],
            depth=self.depth,
            sound_speed=speed,
            sound_speed_std=self.sound_speed_std[row],
            status=Status(self.status.item(row)),
            sst_age=None if math.isnan(age) else age,
            casts_used=self.casts_used.item(row),
            levels=self.levels,
            factors=self.factors[row],
            deep_depth=self.deep_depth,
            deep_sound_speed=self.deep_sound_speed[row],
            reasons=Reason(self.reasons.item(row)),
            seabed=None if math.isnan(seabed) else seabed,
            salinity_depth=self.salinity_depth,
            expected_salinity=self.expected_salinity[row],
            unstepped=own,
        )

    def put_on(self, depth: np.ndarray, resample: "Resampler") -> None:
        """Move to a step's depths, and keep the present ones aside."""
        speed, spread = self.sound_speed, self.sound_speed_std
        both = resample(np.concatenate((speed, spread)))
        self.sound_speed, self.sound_speed_std = both[: len(speed)], both[len(speed) :]
        self.depth, self.unstepped = depth, Unstepped(self.depth, speed, spread, self.sound_speed)


class Resampler:
    """Takes (profile, level) from one set of rising depths to another, as `resampled` does.

    For one profile at 1 m steps this takes half the time of `interpolation`'s large matrix.
    """

    def __init__(self, source: np.ndarray, target: np.ndarray) -> None:
        place = np.interp(target, source, np.arange(len(source)))
        layer = np.minimum(place.astype(int), len(source) - 2)
        self._depths_in_layer = np.bincount(layer, minlength=len(source) - 1)
        self._share = (place - layer).astype(np.float32)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        top = values[:, :-1]
        result = (values[:, 1:] - top).repeat(self._depths_in_layer, 1)
        result *= self._share
        result += top.repeat(self._depths_in_layer, 1)
        return result


def resampled(values: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Profiles along the last axis, linear between the `source` depths and level beyond them."""
    if values.ndim == 1:
        return np.interp(target, source, values)
    return values if np.array_equal(source, target) else Resampler(source, target)(values)


def linear_shares(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(target, source): each source depth's share in each target depth. The ends hold beyond."""
    index = np.arange(len(source), dtype=float)
    return np.maximum(1 - abs(np.interp(target, source, index)[:, None] - index), 0)


def interpolation(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The matrix that takes profiles on `source` to `target`: `profiles @ matrix`."""
    return np.ascontiguousarray(linear_shares(source, target).T, np.float32)


def cut_at(bottom_depth: float, depth: np.ndarray, *values: np.ndarray) -> list[np.ndarray]:
    """`depth` and each of `values`, ending at `bottom_depth` if they went below it."""
    below = int(np.searchsorted(depth, bottom_depth))
    if below == len(depth):
        return [depth, *values]
    share = float((bottom_depth - depth[below - 1]) / (depth[below] - depth[below - 1]))
    cut = [np.append(depth[:below], bottom_depth)]
    for value in values:
        kept = value[..., : below + 1].astype(np.result_type(value, np.float32))
        kept[..., -1] = kept[..., -2] + share * (kept[..., -1] - kept[..., -2])
        cut.append(kept)
    return cut
