"""Does the advised swath meet its tolerance on real casts, and how many casts does it save?

python benchmarks/survey_advice.py SHARED [CASTS.nc]

SHARED holds missions/*.csv.gz and world/. The ships' casts are those of world/test-readings.nc,
unless CASTS.nc names another file there. It takes a minute or two.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import find_peaks
from timing import row

from sspkeras_edge import Cast, Estimator, Profile
from sspkeras_edge.acoustics import (
    OUTER_BEAM,
    SOUNDING_LIMIT,
    Advice,
    Survey,
    depth_error,
    direct_path,
    survey_advice,
)
from sspkeras_edge.inference import CastFilter
from sspkeras_edge.seawater import depth_at, pressure_at, sound_speed

DRAFT, LEAST_SPAN, WIDEST_GAP = 5.0, 20.0, 30.0  # m
MOST_STATIONS = 200  # of a mission, evenly spread
SPACINGS = (1, 4, 16)  # stations from one cast to the next, while the swath is scored
SHIP_SWATHS = (OUTER_BEAM, 58.0)  # their stations are too far apart to skip any at the first
HOUR = np.timedelta64(1, "h")
ESTIMATOR = Estimator()


class Station(NamedTuple):
    """Water that was measured: the truth for soundings there, and a cast if one is taken."""

    cast: Cast
    time: np.datetime64
    depth: np.ndarray  # from the transducer to the seabed, which is put where the cast ends
    speed: np.ndarray
    sst: float | None

    @classmethod
    def of(cls, cast: Cast, time: np.datetime64, sst: float | None = None) -> "Station | None":
        samples = pd.DataFrame({"depth": cast.depth, "speed": cast.sound_speed})
        depth, speed = samples.groupby(samples.depth.round()).mean().to_numpy().T
        if len(depth) < 5 or np.diff(depth).max() > max(WIDEST_GAP, depth[-1] / 10):
            return None
        draft = max(DRAFT, depth[0])
        if depth[-1] - draft < max(LEAST_SPAN, draft):
            return None
        metres = np.linspace(draft, depth[-1], int(depth[-1] - draft))
        return cls(cast, time, metres, np.interp(metres, depth, speed), sst)

    def estimate(self, casts: CastFilter) -> Profile:
        where = self.cast.latitude, self.cast.longitude, self.time
        return ESTIMATOR.estimate(*where, sst=self.sst, casts=casts)

    def advice(self, profile: Profile, swath: float = OUTER_BEAM, *, hull: bool = False) -> Advice:
        reading = self.speed[0] if hull else None
        survey = Survey(draft=self.depth[0], swath=swath, hull_speed=reading)
        return survey_advice(profile, survey, self.depth[-1])

    def errors(self, depth: np.ndarray, speed: np.ndarray, widest: float) -> np.ndarray:
        """Metres, for five beams out to `widest`, by exact rays. NaN if one turns back."""
        angles = np.linspace(0, widest, 5)
        rays = (np.tile(one, (5, 1)) for one in (np.interp(self.depth, depth, speed), self.speed))
        return abs(depth_error(self.depth, *rays, angles)) * np.ptp(self.depth)

    def range_error(self, profile: Profile) -> float:
        """In spreads, for a beacon on the seabed that is as far away as it is deep."""
        ends, seabed = (self.depth[0], self.depth[-1]), self.depth[-1]
        truth = replace(
            profile, depth=self.depth, sound_speed=self.speed, sound_speed_std=0 * self.speed
        )
        time = direct_path(truth, ends, range=seabed, bottom_depth=seabed).travel_time
        found = direct_path(profile, ends, travel_time=time, bottom_depth=seabed)
        return abs(found.range - seabed) / found.range_std

    def meets(self, depth: np.ndarray, speed: np.ndarray, widest: float) -> bool:
        return bool((self.errors(depth, speed, widest) <= SOUNDING_LIMIT * self.depth[-1]).all())


def mission(path: Path) -> list[Station]:
    """Each descent and climb is a station."""
    rows = pd.read_csv(path, parse_dates=["time"])
    rows["time"] = rows.time.dt.tz_localize(None).astype("datetime64[s]")
    water = {name: rows[name] for name in ("temperature", "salinity", "latitude", "longitude")}
    pressure = pressure_at(depth=rows.depth, latitude=rows.latitude)
    rows["speed"] = sound_speed(**water, pressure=pressure)
    turns = [find_peaks(sign * rows.depth, prominence=12)[0] for sign in (1, -1)]
    ends = np.unique(np.r_[-1, *turns, len(rows) - 1]) + 1
    legs = list(pairwise(ends))
    stations = []
    for first, last in legs[:: len(legs) // MOST_STATIONS + 1]:
        leg = rows[first:last]
        time, depth, speed = (leg[name].to_numpy() for name in ("time", "depth", "speed"))
        track = {
            f"sample_{name}": leg[name].to_numpy() for name in ("time", "latitude", "longitude")
        }
        cast = Cast(leg.latitude.mean(), leg.longitude.mean(), time[-1], depth, speed, **track)
        stations.append(Station.of(replace(cast, platform=str(first)), time[len(time) // 2]))
    return [station for station in stations if station]


def cruises(path: Path) -> Iterator[list[Station]]:
    """Runs of CalCOFI's casts, with under two days from each to the next."""
    casts = xr.load_dataset(path).sortby("time")
    casts = casts.isel(profile=casts.region.str.startswith("california"))
    place = {name: casts[name].values[:, None] for name in ("latitude", "longitude")}
    water = {name: casts[name].values for name in ("temperature", "salinity")}
    speed = sound_speed(**water, **place, pressure=casts.pressure.values)
    depth = depth_at(pressure=casts.pressure.values, latitude=place["latitude"])
    time = casts.time.values.astype("datetime64[s]")
    top = pd.DataFrame(water["temperature"]).bfill(axis=1)[0].to_numpy()
    readings = casts.reading.values if "reading" in casts else top
    for cruise in np.split(np.arange(len(time)), np.flatnonzero(np.diff(time) > 48 * HOUR) + 1):
        stations = []
        for at in cruise:
            known, where = np.isfinite(speed[at]), (values.item(at) for values in place.values())
            cast = Cast(*where, time[at], depth[at, known], speed[at, known], platform=str(at))
            stations.append(Station.of(cast, time[at], float(readings[at])))
        if len(usable := [station for station in stations if station]) >= 10:
            yield usable


def swaths(stations: list[Station]) -> Iterator[dict[str, float]]:
    """Advice at each station from earlier casts alone, and what really happened."""
    for spacing in SPACINGS:
        casts = CastFilter()
        casts.add(stations[0].cast)
        for number, station in enumerate(stations[1:], 1):
            profile = station.estimate(casts)
            advice, used = station.advice(profile), (profile.depth, profile.sound_speed)
            angle, bound = advice.usable_angle, advice.error_bound[int(OUTER_BEAM)]
            yield {
                "angle": angle,
                "met": station.meets(*used, angle) if angle else np.nan,
                "ratio": station.errors(*used, OUTER_BEAM)[-1] / bound,
                "range": station.range_error(profile),
            }
            if number % spacing == 0:
                casts.add(station.cast)


def follow_advice(stations: list[Station], swath: float, *, hull: bool) -> tuple[int, int]:
    """Casts taken, and stations out of tolerance. A station that is cast is within it."""
    casts, taken, missed = CastFilter(), 0, 0
    for station in stations:
        profile = station.estimate(casts)
        if station.advice(profile, swath, hull=hull).cast_needed:
            casts.add(station.cast)
            taken += 1
        else:
            missed += not station.meets(profile.depth, profile.sound_speed, swath)
    return taken, missed


def follow_clock(
    stations: list[Station], swath: float, spacing: int, first: int
) -> tuple[int, int]:
    """The same for casts at a fixed spacing, using the latest measurement at each depth."""
    depth, speed, taken, missed = np.empty(0), np.empty(0), 0, 0
    for number, station in enumerate(stations):
        if number == 0 or number % spacing == first:
            kept = (depth < station.depth[0]) | (depth > station.depth[-1])
            depth, order = np.unique(np.append(depth[kept], station.depth), return_index=True)
            speed, taken = np.append(speed[kept], station.speed)[order], taken + 1
        else:
            missed += not station.meets(depth, speed, swath)
    return taken, missed


def clock_curve(runs: list[list[Station]], swath: float) -> np.ndarray:
    """(casts, misses) for ever wider spacings, each the mean of two ways to start."""
    curve = []
    for spacing in (1, 2, 3, 4, 6, 10, 20, 50, 1000):
        starts = {0, spacing // 2}
        counts = [follow_clock(run, swath, spacing, first) for run in runs for first in starts]
        curve.append(np.sum(counts, 0) / len(starts))
    return np.array(curve)


def casts_for(curve: np.ndarray, misses: int) -> float:
    """The fewest casts with which a fixed spacing misses no more often."""
    worst = np.minimum.accumulate(curve[::-1, 1])[::-1]
    return float(np.interp(misses + 1e-6, worst, curve[:, 0]))


def print_swaths(name: str, table: pd.DataFrame) -> None:
    advised = table[table.angle > 0]
    shares = (
        (table.angle > 0).mean(),
        advised.met.mean(),
        (table.ratio <= 1).mean(),
        (table.range <= 1.96).mean(),
    )
    row(name, len(table), f"{advised.angle.median():.0f}", *(f"{share:.1%}" for share in shares))


def savings(runs: list[list[Station]], swath: float) -> np.ndarray:
    """(casts, misses) by the advice, by the advice with a hull sensor, and along `clock_curve`."""
    advised = [[follow_advice(run, swath, hull=hull) for run in runs] for hull in (False, True)]
    return np.vstack([np.sum(advised, 1), clock_curve(runs, swath)])


def print_savings(name: str, counts: np.ndarray) -> None:
    curve = counts[2:]
    stations, cells = curve[0, 0], []  # the first spacing casts at every one
    for taken, missed in counts[:2]:
        cells += [round(taken), f"{1 - missed / stations:.1%}", round(casts_for(curve, missed))]
    row(name, round(stations), *cells)


def main(shared: str, ships: str = "test-readings.nc") -> None:
    paths = sorted(Path(shared).glob("missions/*.csv.gz"))
    missions = {path.name.split(".")[0]: mission(path) for path in paths}
    voyages = list(cruises(Path(shared) / "world" / ships))

    headings = ["Has a swath", "Swath met", "65-degree bound held", "Range within 1.96 std"]
    row("Data", "Trials", "Median angle", *headings)
    tables = {name: pd.DataFrame(swaths(stations)) for name, stations in missions.items()}
    tables["all missions"] = pd.concat(tables.values())
    tables["ships"] = pd.concat(pd.DataFrame(swaths(stations)) for stations in voyages)
    for name, table in tables.items():
        print_swaths(name, table)

    print()
    headings = ["Casts", "Within tolerance", "Casts by the clock"]
    row("Data", "Stations", *headings, *(f"{heading}, with a hull sensor" for heading in headings))
    counts = {name: savings([stations], OUTER_BEAM) for name, stations in missions.items()}
    counts["all missions, at one spacing"] = sum(counts.values())
    counts |= {f"ships, to {swath:g} degrees": savings(voyages, swath) for swath in SHIP_SWATHS}
    for name, count in counts.items():
        print_savings(name, count)


if __name__ == "__main__":
    main(*sys.argv[1:])
