"""Inputs drawn from a model's own tables, for checks that have no training data to hand."""

import numpy as np

from sspkeras.fusion.tables import NORMAL_TERMS, Tables
from sspkeras.history.atlas import FINE, SHELF, UNAVAILABLE
from sspkeras.history.seasons import harmonics
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import wrap_longitude
from sspkeras_edge.inference import (
    OFFSETS,
    REACH,
    SEA_LEVEL_RANGE,
    SIDE,
    SST_RANGE,
    Arrays,
    Stencils,
    model_inputs,
)
from sspkeras_edge.times import day_of_year

_ANY_YEAR = np.datetime64("2021-01-01", "s")
_CORRELATION = 0.5  # between SST and sea-level anomalies: a warm eddy stands high


def draw_inputs(tables: Tables, count: int, seed: int) -> Arrays:
    """Raw inputs at sea in the model's box, with fields fresh, old, patchy, typed and absent."""
    random = np.random.default_rng(seed)
    latitude, longitude = _positions(tables, count, random)
    time = _ANY_YEAR + random.integers(0, 365 * 86400, count).astype("timedelta64[s]")

    def some(share: float) -> np.ndarray:
        return random.random(count) < share

    rows, columns = (
        np.floor(degrees).astype(int)[:, None] - edge + OFFSETS
        for degrees, edge in zip((latitude, longitude), tables.corner, strict=True)
    )
    rows, columns = rows.clip(0, tables.degrees - 1), wrap_longitude(columns, west=0)
    cells = tables["surface"].decoded(tables["surface"].codes[rows[:, :, None], columns[:, None]])

    shared, fields = _eddies(count, random), []
    for field, limits, absent in (("sst", SST_RANGE, 0.06), ("sea_level", SEA_LEVEL_RANGE, 0.5)):
        period = np.where(some(0.5), 30, 1)
        age = np.where(some(0.15), random.uniform(0, 100, count), -random.random(count) * period)
        waves = harmonics(day_of_year(time) - age - period / 2)[:, None, None]
        pattern = np.sqrt(_CORRELATION) * shared + np.sqrt(1 - _CORRELATION) * _eddies(
            count, random
        )
        strength = random.lognormal(0, 0.35, (count, 1, 1)) * np.exp(
            cells[f"{field}_log_spread"][..., 0]
        )
        terms = np.concatenate([cells[f"{field}_{term}"] for term in NORMAL_TERMS], -1)
        values = (terms * waves).sum(-1) + strength * pattern
        values = values.clip(*limits).astype(np.float32)
        stencils = Stencils(values, age.astype(np.float32), period.astype(np.float32))
        typed = some(0.1 if field == "sst" else 0)
        readings = Stencils.of_readings(values[typed, REACH, REACH])
        values[(_eddies(count, random) > 0.3) & some(0.15)[:, None, None]] = np.nan
        values[some(absent)] = np.nan
        stencils[typed] = readings
        fields.append(stencils)
    return model_inputs(latitude, longitude, time, *fields)


def with_bad_rows(inputs: Arrays) -> Arrays:
    """A copy whose last rows hold what no model should be sent, and every one must survive."""
    spoilt = {name: rows.copy() for name, rows in inputs.items()}
    spoilt["latitude"][-1] = 999
    spoilt["longitude"][-2] = np.nan
    spoilt["sst"][-3] = 300
    return spoilt


def _positions(
    tables: Tables, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Mostly where training had profiles, since the network has most to say there."""
    box, tries = tables.box, max(20 * count, 20_000)
    latitude = random.uniform(box.south, box.north, tries)
    longitude = wrap_longitude(box.west + random.uniform(0, box.width, tries))
    row = ((latitude - tables.corner[0]) * FINE).astype(int).clip(0, len(tables.coast) - 1)
    column = (wrap_longitude(longitude - tables.corner[1], west=0) * FINE).astype(int)
    code = tables.coast[row, column]
    trust = tables["mean"].channel("trust")[row // FINE, column // FINE]
    weight = (code != UNAVAILABLE) * np.where(code < SHELF, 0.1 + trust, 0.05).astype(float)
    if not weight.any():
        raise InputError(f"the box {box} (S,N,W,E) holds no sea that the model knows")
    chosen = random.choice(tries, count, p=weight / weight.sum())
    return latitude[chosen], longitude[chosen]


def _eddies(count: int, random: np.random.Generator) -> np.ndarray:
    """(count, 5, 5) patterns of unit variance that hold together over about two degrees."""
    blur = np.linalg.cholesky(
        np.exp(-((OFFSETS[:, None] - OFFSETS) ** 2) / 8) + 0.01 * np.eye(SIDE)
    )
    return blur @ random.standard_normal((count, SIDE, SIDE)) @ blur.T
