"""Casts in CSV, a sample in each row."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sspkeras_edge.errors import Unsuitable
from sspkeras_edge.geo import distance_km
from sspkeras_edge.profile import MARK
from sspkeras_edge.reading.grouping import LEAP_KM, PAUSE_SECONDS, group_rows
from sspkeras_edge.reading.measurements import NO_TIME, NOT_MEASURED, Measurements
from sspkeras_edge.reading.table import Table

_FILL_VALUES = (-99, -99.9, -99.99, -999, -999.9, -9999, 9999, 99999, -9.99e-29)


def read_cast_table(path: Path, content: str, named: Mapping[str, str] | None) -> Measurements:
    if content.startswith(f"# {MARK}"):
        raise Unsuitable(path, NOT_MEASURED)
    table = Table(path, named, content)
    columns = _water(table) | {"line": np.array(table.lines)}
    placed = "latitude" in table and "longitude" in table
    north, east = table.position() if placed else np.full((2, len(table)), np.nan)
    time = table.times() if "time" in table else np.full(len(table), NO_TIME)
    names = [_carried_down(words, words == "") for words in map(table.words, ("platform", "cast"))]
    columns |= _without_blanks(north, east, time, names)
    unplaced = np.isnan(columns["sample_latitude"] + columns["sample_longitude"])
    return group_rows(str(path), "CSV", columns, [*names, unplaced])


def _water(table: Table) -> dict[str, np.ndarray]:
    vertical = "depth" if "depth" in table else "pressure"
    if vertical not in table:
        raise table.lacks("depth or pressure")
    if "sound_speed" not in table and "temperature" not in table:
        raise table.lacks("sound_speed or temperature")
    table.require()
    water = {q: table.numbers(q) for q in ("sound_speed", "temperature", "salinity") if q in table}
    water = {q: np.where(np.isin(v, _FILL_VALUES), np.nan, v) for q, v in water.items()}
    level = table.numbers(vertical)
    measured = water.get("sound_speed", np.nan)
    computable = water.get("temperature", np.nan)
    if not np.isfinite(level + np.fmin(measured, computable)).any():
        raise Unsuitable(table.path, "no row with both a depth and a sound speed")
    return water | {vertical: level}


def _without_blanks(
    latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray, names: list[np.ndarray]
) -> dict[str, np.ndarray]:
    """Spreadsheets give these on a cast's first row only, and a vehicle has no fix under water.

    A row that is named, timed or placed apart from the one above takes nothing from it.
    """
    given = {"sample_latitude": latitude, "sample_longitude": longitude, "sample_time": time}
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
