"""Casts in CSV, a sample in each row."""

import re
from dataclasses import dataclass
from functools import reduce

import numpy as np

from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.geo import distance_km
from sspkeras_edge.reading.argo import ARGO, apply_argo_rules, refuse_secondary
from sspkeras_edge.reading.flags import flags_in
from sspkeras_edge.reading.grouping import LEAP_KM, PAUSE_SECONDS, group_rows
from sspkeras_edge.reading.measurements import NO_TIME, VERTICALS, WATER, Measurements
from sspkeras_edge.reading.quantities import plain
from sspkeras_edge.reading.table import Table

_FILL_VALUES = np.array([-9999, -999.9, -999, -99.99, -99.9, -99, -9.99e-29, 9999, 99999])
_MILLISIEMENS = (7.5, 100.0)  # the highest conductivity in mS/cm, where no other unit would fit
_ARGO_CYCLE = ("direction", "vertical_sampling_scheme")


def read_cast_table(table: Table, format: str) -> Measurements:
    argo = _ArgoRows.of(table)
    columns = argo.levels() if argo else _water(table)
    columns["row"] = np.arange(len(table))
    placed = "latitude" in table and "longitude" in table
    north, east = table.position() if placed else np.full((2, len(table)), np.nan)
    time = table.times() if "time" in table else np.full(len(table), NO_TIME)
    naming: list[str | int] = ["platform"]
    naming += [n for n, quantity in enumerate(table.meanings) if quantity == "cast"]
    naming += [argo.columns[name] for name in _ARGO_CYCLE if name in argo.columns] if argo else []
    names = [_carried_down(words, words == "") for words in map(table.words, naming)]
    columns |= _without_blanks(north, east, time, names)
    unplaced = np.isnan(columns["sample_latitude"] + columns["sample_longitude"])
    casts = group_rows(str(table.path), ARGO if argo else format, columns, [*names, unplaced])
    rows = casts.columns.pop("row")
    if unplaced.any() or np.isnat(casts.time).any():
        casts.columns["line"] = np.array(table.lines)[rows]
    if table.summary_rows:
        casts.remark(f"left out {table.summary_rows} summary row" + "s" * (table.summary_rows > 1))
    if argo:
        argo.rows = rows
        first = casts.cast.searchsorted(np.arange(len(casts.time)))
        refuse_secondary(casts, argo.sample_words(_ARGO_CYCLE[1])[first], False)
        return apply_argo_rules(casts, argo)
    for quantity, good in flags_in(table):
        casts.drop_flagged(~good[rows], quantity)
    return casts


def _water(table: Table) -> dict[str, np.ndarray]:
    if not any(quantity in table for quantity in VERTICALS):
        raise table.lacks("depth or pressure")
    if "sound_speed" not in table and "temperature" not in table:
        raise table.lacks("sound_speed or temperature")
    table.require()
    water = {q: _unfilled(table, q) for q in (*VERTICALS, *WATER) if q in table}
    kind = table.headed("pres(sure)?(type|ref(erence)?|mode)")
    if "pressure" in water and kind is not None and plain(table.first_cell(kind))[:3] == "abs":
        water["absolute_pressure"] = water.pop("pressure")
    if plain(table.units.get("salinity", "")) == "gkg":
        water["absolute_salinity"] = water.pop("salinity")
    elif "conductivity" in table and "temperature" in table and _lacks_salinity(water):
        water |= _conductivity(table, needed="sound_speed" not in water)
    level = reduce(np.fmin, (water[quantity] for quantity in VERTICALS if quantity in water))
    measured = np.fmin(water.get("sound_speed", np.nan), water.get("temperature", np.nan))
    if not np.isfinite(level + measured).any():
        raise Unsuitable(table.path, "no row with both a depth and a sound speed or temperature")
    return water


def _lacks_salinity(water: dict[str, np.ndarray]) -> bool:
    return "salinity" not in water or bool(np.isnan(water["salinity"]).all())


def _unfilled(table: Table, quantity: str) -> np.ndarray:
    """Levels keep their fill values for the range check, since -99 may be a height."""
    values = table.numbers(quantity)
    if quantity not in VERTICALS and not (values.min() >= 0 and values.max() < 2000):
        values[np.isin(table.floats(quantity), _FILL_VALUES)] = np.nan
    return values


def _conductivity(table: Table, *, needed: bool) -> dict[str, np.ndarray]:
    values = _unfilled(table, "conductivity")
    labelled = table.units["conductivity"] or table.unit_column("conductivity") is not None
    highest = np.fmax.reduce(values)
    if labelled or _MILLISIEMENS[0] < highest < _MILLISIEMENS[1] or not highest > 0:
        return {"conductivity": values}
    if needed:
        advice = "head it conductivity (mS/cm), (S/m) or (uS/cm)"
        raise InputError(f"{table.path}: conductivity has no unit; {advice}")
    return {}


@dataclass
class _ArgoRows:
    """Argo's variables in a table from ERDDAP, argopy or a data centre's selection tool."""

    table: Table
    columns: dict[str, int]
    rows: np.ndarray | slice

    @classmethod
    def of(cls, table: Table) -> "_ArgoRows | None":
        if "platform" not in table:
            return None
        names = [re.split(r"[ (\[]", heading)[0].lower() for heading in table.headings]
        floats = "platform_number" in names and "pres" in names
        if not floats and "pres_adjusted" not in names:
            return None
        return cls(table, {name: n for n, name in enumerate(names)}, slice(None))

    def levels(self) -> dict[str, np.ndarray]:
        self.table.require()
        return {"pressure": np.fmax(self.numbers("pres"), self.numbers("pres_adjusted"))}

    def spelt(self, name: str) -> str | None:
        return (
            self.table.headings[self.columns[name]][: len(name)] if name in self.columns else None
        )

    def numbers(self, name: str) -> np.ndarray:
        if name not in self.columns:
            return np.full(len(self.table), np.nan)
        values = self.table.floats(self.columns[name])[self.rows]
        values[np.isin(values, _FILL_VALUES)] = np.nan
        return values

    def sample_words(self, name: str) -> np.ndarray:
        words = self.table.words(self.columns.get(name, "none"))[self.rows]
        return np.strings.replace(words, ".0", "") if name.endswith("_qc") else words


def _without_blanks(
    latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray, names: list[np.ndarray]
) -> dict[str, np.ndarray]:
    """Spreadsheets give these on a cast's first row only, and a vehicle has no fix under water.

    A row that is named, timed or placed apart from the one above takes nothing from it.
    """
    given = {"sample_latitude": latitude, "sample_longitude": longitude, "sample_time": time}
    if not any(np.count_nonzero(np.isnan(values)) for values in given.values()):
        return given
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
    if np.count_nonzero(blank) in (0, len(blank)):
        return values
    rows = np.arange(len(values))
    part = rows * 0 if restarts is None else restarts.searchsorted(rows, "right")
    above = np.maximum.accumulate(np.where(blank, 0, rows))
    below = np.minimum.accumulate(np.where(blank, rows[-1], rows)[::-1])[::-1]
    source = np.where(part[below] == part, below, rows)
    return values[np.where(~blank[above] & (part[above] == part), above, source)]
