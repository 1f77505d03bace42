"""Profiles as sampled, whatever file they came from, and their sound speed."""

from collections import Counter
from dataclasses import dataclass, replace

import gsw
import numpy as np

from sspkeras_edge import seawater
from sspkeras_edge.geo import Box
from sspkeras_edge.profile import SPEED_RANGE

Period = tuple[np.datetime64, np.datetime64]

BATCH_SAMPLES = 500_000
TEMPERATURE_RANGE = (-2.5, 40.0)
SALINITY_RANGE = (2.0, 42.0)  # a conductivity cell in air reads about 0
DEEPEST = 11_300.0  # metres or dbar


@dataclass(frozen=True)
class Samples:
    """A batch of profiles, their samples laid end to end.

    `profile` is each sample's profile, rising. `values` holds one array a quantity: depth or
    pressure, and sound speed or a kind each of temperature and salinity. `refusal` is each
    profile's reason to be left out, or "". `chosen_levels` says that wide spacing is by design.
    """

    source: str
    latitude: np.ndarray
    longitude: np.ndarray
    time: np.ndarray
    platform: np.ndarray
    refusal: np.ndarray
    profile: np.ndarray
    values: dict[str, np.ndarray]
    gridded: bool = False
    chosen_levels: bool = False

    def refuse(self, profiles: np.ndarray | bool, reason: str) -> None:
        """Give a reason to those of `profiles` that have none yet."""
        self.refusal[profiles & (self.refusal == "")] = reason

    def count(self, samples: np.ndarray) -> np.ndarray:
        """How many of the marked samples each profile has."""
        return np.bincount(self.profile[samples], minlength=len(self.time))

    def rejected(self) -> Counter[str]:
        return Counter(self.refusal[self.refusal != ""])

    def keeping(self, samples: np.ndarray) -> "Samples":
        values = {kind: array[samples] for kind, array in self.values.items()}
        return replace(self, profile=self.profile[samples], values=values)


def no_refusals(count: int) -> np.ndarray:
    return np.full(count, "", object)


def within(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return (values >= limits[0]) & (values <= limits[1])


def placed(
    samples: Samples,
    position: tuple[float, float] | None,
    time: np.datetime64 | None,
    box: Box | None = None,
    period: Period | None = None,
) -> Samples:
    """The samples of profiles with a wanted place and time. The given ones fill in for none."""
    if position is not None:
        lost = np.isnan(samples.latitude) | np.isnan(samples.longitude)
        latitude = np.where(lost, position[0], samples.latitude)
        longitude = np.where(lost, position[1], samples.longitude)
        samples = replace(samples, latitude=latitude, longitude=longitude)
    if time is not None:
        samples = replace(samples, time=np.where(np.isnat(samples.time), time, samples.time))
    on_earth = within(samples.latitude, (-90, 90)) & within(samples.longitude, (-360, 720))
    samples.refuse(~on_earth, "no position")
    samples.refuse(np.isnat(samples.time), "no time")
    # Being unwanted comes before any other fault, so that counts of faults describe the box.
    if box is not None:
        outside = on_earth & ~box.contains(samples.latitude, samples.longitude)
        samples.refusal[outside] = "outside the box"
    if period is not None:
        outside = (samples.time < period[0]) | (samples.time >= period[1])
        samples.refusal[outside] = "outside the years"
    wanted = samples.refusal == ""
    return samples if wanted.all() else samples.keeping(wanted[samples.profile])


def with_sound_speed(samples: Samples) -> Samples:
    """Values become depth, sound speed and in-situ temperature, NaN where impossible."""
    values = samples.values
    latitude, longitude = samples.latitude[samples.profile], samples.longitude[samples.profile]
    vertical = _inside(values["depth"] if "depth" in values else values["pressure"], (0, DEEPEST))
    samples.refuse(samples.count(np.isfinite(vertical)) == 0, "no depth or pressure")
    temperature_kind = next((kind for kind in values if kind.endswith("temperature")), "")
    temperature = values.get(temperature_kind, np.full(len(vertical), np.nan))
    depth = vertical
    if "depth" not in values:
        depth = seawater.depth_at(pressure=vertical, latitude=latitude)

    if "sound_speed" in values:
        in_air = values.get("salinity", np.inf) < SALINITY_RANGE[0]
        speed = np.where(in_air, np.nan, values["sound_speed"])
        samples.refuse(samples.count(np.isfinite(values["sound_speed"])) == 0, "no sound speed")
        temperature = _inside(temperature, TEMPERATURE_RANGE)
    else:
        salinity = values.get("salinity", values.get("absolute_salinity", vertical * np.nan))
        for name, array, limits in (
            ("temperature", temperature, TEMPERATURE_RANGE),
            ("salinity", salinity, SALINITY_RANGE),
        ):
            samples.refuse(samples.count(np.isfinite(array)) == 0, f"no {name}")
            samples.refuse(samples.count(within(array, limits)) == 0, f"{name} out of range")
        pressure = vertical
        if "depth" in values:
            pressure = seawater.pressure_at(depth=vertical, latitude=latitude)
        where = {"pressure": pressure, "latitude": latitude, "longitude": longitude}
        salinity = _inside(salinity, SALINITY_RANGE)
        if "absolute_salinity" in values:
            salinity = gsw.SP_from_SA(salinity, pressure, longitude, latitude)
        temperature = _inside(temperature, TEMPERATURE_RANGE)
        temperature = in_situ(temperature_kind, temperature=temperature, salinity=salinity, **where)
        speed = seawater.sound_speed(temperature=temperature, salinity=salinity, **where)

    speed = np.where(np.isnan(depth), np.nan, _inside(speed, SPEED_RANGE))
    samples.refuse(samples.count(np.isfinite(speed)) == 0, "no possible sound speed")
    return replace(
        samples, values={"depth": depth, "sound_speed": speed, "temperature": temperature}
    )


def in_situ(
    kind: str,
    *,
    temperature: np.ndarray,
    salinity: np.ndarray,
    pressure: np.ndarray,
    latitude: np.ndarray,
    longitude: np.ndarray,
) -> np.ndarray:
    """In-situ temperature from the potential or conservative kind."""
    if kind not in ("potential_temperature", "conservative_temperature"):
        return temperature
    absolute_salinity = gsw.SA_from_SP(salinity, pressure, longitude, latitude)
    if kind == "conservative_temperature":
        return gsw.t_from_CT(absolute_salinity, temperature, pressure)
    return gsw.pt_from_t(absolute_salinity, temperature, 0, pressure)


def _inside(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return np.where(within(values, limits), values.astype(float), np.nan)
