"""Measured casts in text files: CSV, .asvp, .svp and .vel."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sspkeras_edge import seawater
from sspkeras_edge.errors import Unsuitable
from sspkeras_edge.geo import check_position, distance_km, wrap_longitude
from sspkeras_edge.profile import MARK
from sspkeras_edge.reading import Cast
from sspkeras_edge.reading.grouping import LEAP_KM, PAUSE_SECONDS, downward, group_rows
from sspkeras_edge.reading.sonar_files import NOT_MEASURED, is_sonar_file, read_sections
from sspkeras_edge.reading.table import Table, read_text
from sspkeras_edge.times import Time, parse_time

GIVE_POSITION = "give one with --cast-at, or cast_position in a config"
GIVE_TIME = "give one with --cast-time, or cast_time in a config"
_FILL_VALUES = (-99, -99.9, -99.99, -999, -999.9, -9999, 9999, 99999, -9.99e-29)

Position = tuple[float, float]


@dataclass(frozen=True)
class CastRows:
    """A file's casts, their samples laid end to end. `cast` is each sample's cast, rising.

    `values` holds `depth` and `sound_speed`, and `temperature` and `salinity` if they were given.
    """

    latitude: np.ndarray
    longitude: np.ndarray
    time: np.ndarray
    platform: np.ndarray
    cast: np.ndarray
    values: dict[str, np.ndarray]

    def casts(self) -> list[Cast]:
        """Those with a sample that has both a depth and a sound speed."""
        known = np.isfinite(self.values["depth"] + self.values["sound_speed"])
        depth, speed = (self.values[name][known].astype(float) for name in ("depth", "sound_speed"))
        edges = self.cast[known].searchsorted(np.arange(len(self.time) + 1))
        longitude = wrap_longitude(self.longitude)
        return [
            Cast(float(self.latitude[n]), float(longitude[n]), self.time[n], depth[at], speed[at])
            for n in np.flatnonzero(np.diff(edges))
            for at in [slice(edges[n], edges[n + 1])]
        ]


def read_casts(
    path: str | Path, *, position: Position | None = None, time: Time | None = None
) -> list[Cast]:
    """Every cast, as sampled. `position` and `time` serve a file that has none of its own."""
    path = Path(path)
    content = read_text(path)
    if is_sonar_file(path, content):
        return sonar_rows(path, content, position, time).casts()
    return table_rows(cast_table(path, content), position, time).casts()


def sonar_rows(path: Path, content: str, position: Position | None, time: Time | None) -> CastRows:
    every = read_sections(path, content)
    if not (sections := [section for section in every if not section.estimated]):
        raise Unsuitable(path, NOT_MEASURED if every else "no samples")
    rows = [section.depth_and_speed() for section in sections]
    depth, speed = np.concatenate(rows).T
    about: Mapping = {
        name: np.array([getattr(section, name) for section in sections])
        for name in ("latitude", "longitude", "time")
    }
    return CastRows(
        *_completed(path, position, time, **about),
        np.full(len(sections), ""),
        np.repeat(np.arange(len(rows)), [len(part) for part in rows]),
        {"depth": depth, "sound_speed": speed},
    )


def cast_table(path: Path, content: str, named: Mapping[str, str] | None = None) -> Table:
    if content.startswith(f"# {MARK}"):
        raise Unsuitable(path, NOT_MEASURED)
    return Table(path, named, content)


def table_rows(table: Table, position: Position | None, time: Time | None) -> CastRows:
    if "depth" not in table and "pressure" not in table:
        raise table.lacks("depth or pressure")
    if "sound_speed" not in table and not ("temperature" in table and "salinity" in table):
        raise table.lacks("salinity" if "temperature" in table else "sound_speed or temperature")
    table.require()
    nowhere = np.full(len(table), np.nan)
    north, east = (
        table.position() if "latitude" in table and "longitude" in table else [nowhere] * 2
    )
    moments = table.times() if "time" in table else np.full(len(table), "NaT", "datetime64[s]")
    names = [_carried_down(words, words == "") for words in map(table.words, ("platform", "cast"))]
    about = _without_blanks(north, east, moments, names)
    north, east, moments = _completed(table.path, position, time, **about, line=table.line)

    values = _water(table, north, east)
    if not np.isfinite(values["depth"] + values["sound_speed"]).any():
        raise Unsuitable(table.path, "no row with both a depth and a sound speed")
    groups = group_rows(moments, north, east, values["depth"], names)
    return CastRows(
        groups.latitude,
        groups.longitude,
        groups.time,
        names[0][groups.order[groups.starts]],
        groups.cast,
        {name: column[groups.order] for name, column in values.items()},
    )


def _water(table: Table, latitude: np.ndarray, longitude: np.ndarray) -> dict[str, np.ndarray]:
    values = {}
    for name in ("sound_speed", "temperature", "salinity"):
        if name in table:
            column = table.numbers(name)
            values[name] = np.where(np.isin(column, _FILL_VALUES), np.nan, column)
    if "depth" in table:
        depth = downward(table.numbers("depth"))
    else:
        depth = seawater.depth_at(pressure=table.numbers("pressure"), latitude=latitude)
    if "temperature" in values and "salinity" in values:
        with np.errstate(all="ignore"):
            computed = seawater.sound_speed(
                temperature=values["temperature"],
                salinity=values["salinity"],
                pressure=seawater.pressure_at(depth=np.maximum(depth, 0), latitude=latitude),
                latitude=latitude,
                longitude=longitude,
            )
        measured = values.get("sound_speed", computed)
        values["sound_speed"] = np.where(np.isnan(measured), computed, measured)
    return values | {"depth": depth}


def _without_blanks(
    latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray, names: list[np.ndarray]
) -> dict[str, np.ndarray]:
    """Spreadsheets give these on a cast's first row only, and a vehicle has no fix under water.

    A row that is named, timed or placed apart from the one above takes nothing from it.
    """
    given = {"latitude": latitude, "longitude": longitude, "time": time}
    north, east, moment = (_carried_down(values, np.isnan(values)) for values in given.values())
    apart = np.any([words[1:] != words[:-1] for words in names], axis=0)
    apart |= abs(np.diff(moment)) > np.timedelta64(PAUSE_SECONDS, "s")
    apart |= distance_km(north[:-1], east[:-1], north[1:], east[1:]) > LEAP_KM
    restarts = np.flatnonzero(apart) + 1
    return {name: _carried_down(v, np.isnan(v), restarts) for name, v in given.items()}


def _carried_down(
    values: np.ndarray, blank: np.ndarray, restarts: np.ndarray | None = None
) -> np.ndarray:
    """Blanks take the value above them, or else below, never across one of the `restarts`."""
    if not blank.any() or blank.all():
        return values
    rows = np.arange(len(values))
    part = rows * 0 if restarts is None else restarts.searchsorted(rows, "right")
    above = np.maximum.accumulate(np.where(blank, 0, rows))
    below = np.minimum.accumulate(np.where(blank, rows[-1], rows)[::-1])[::-1]
    source = np.where(part[below] == part, below, rows)
    return values[np.where(~blank[above] & (part[above] == part), above, source)]


def _completed(
    path: Path,
    given_position: Position | None,
    given_time: Time | None,
    *,
    latitude: np.ndarray,
    longitude: np.ndarray,
    time: np.ndarray,
    line: Callable[[int], int] | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    def place(lacking: np.ndarray) -> object:
        return f"{path}, line {line(int(lacking.argmax()))}" if line and not lacking.all() else path

    if (lost := np.isnan(latitude + longitude)).any():
        if given_position is None:
            raise Unsuitable(place(lost), "no position", GIVE_POSITION)
        check_position(*given_position)
        latitude = np.where(lost, given_position[0], latitude)
        longitude = np.where(lost, given_position[1], longitude)
    if np.isnat(time).any():
        if given_time is None:
            raise Unsuitable(place(np.isnat(time)), "no time", GIVE_TIME)
        time = np.where(np.isnat(time), parse_time(given_time), time)
    return latitude, longitude, time
