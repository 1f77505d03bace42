"""Training samples made as patchy, old and noisy as the fields will be at sea."""

import numpy as np

from sspkeras.dataset.matchups import Matchups
from sspkeras.fusion.features import FeatureSet
from sspkeras_edge.inference import OFFSETS, REACH, Stencils

# Shares of the samples.
OLD, CUT, NO_SST, NO_SEA_LEVEL, TYPED = 0.15, 0.1, 0.05, 0.5, 0.2
DATED, WEATHER = 0.25, 0.6  # a share of the readings; Celsius, of one day about its month
DAILY = 0.15  # of measured profiles; an imagined one has a reading only in order to show it
SST_NOISE, SEA_LEVEL_NOISE, READING_NOISE = 0.15, 0.01, 0.35


def varied_fields(matchups: Matchups, random: np.random.Generator) -> tuple[Stencils, Stencils]:
    """SST and sea level for one pass over these samples."""
    count, imagined = len(matchups), matchups.expected is not None

    def some(share: float) -> np.ndarray:
        return random.random(count) < share

    days_before = random.integers(5, 100, count) * some(OLD)
    sst = matchups.stencils("sst", days_before)
    sea_level = matchups.stencils("sea_level", days_before * some(0.8))
    field, unmatched, current = (
        sst.at(matchups.latitude, matchups.longitude),
        ~sst.usable,
        days_before == 0,
    )

    # With monthly fields, or none, a cast's own thermometer is the only example of one day's SST.
    # It is blurred to be no better than a satellite's, and never used outside training.
    reading = matchups.surface_temperature + random.normal(
        0, 0 if imagined else READING_NOISE, count
    )
    has_reading = np.isfinite(reading) & ~matchups.gridded & current
    age = random.exponential(2, count)
    pull = np.exp(-age / FeatureSet.sharp_days) * (1 if imagined else random.uniform(0.6, 1, count))
    daily = has_reading & some(1 if imagined else DAILY)
    make_daily(sst, np.where(daily, pull * (reading - field), np.nan), age)

    angle = random.uniform(0, 2 * np.pi, (count, 1, 1))
    beyond = OFFSETS[:, None] * np.cos(angle) + OFFSETS * np.sin(angle)
    cut = (beyond > random.uniform(-0.8, REACH, (count, 1, 1))) & some(CUT)[:, None, None]
    for stencils, noise, absent in (
        (sst, SST_NOISE, NO_SST),
        (sea_level, SEA_LEVEL_NOISE, NO_SEA_LEVEL),
    ):
        # Noise keeps the network from knowing a cast by its fields; imagined ones are too many.
        noise *= 0.3 if imagined else 1
        stencils.values[:] += noise * random.standard_normal(stencils.values.shape, np.float32)
        stencils.values[cut | some(absent)[:, None, None]] = np.nan

    typed = np.where(unmatched, has_reading & some(0.85), current & some(TYPED))
    typed &= has_reading
    readings = Stencils.of_readings(reading)
    # An older reading tells of another day's weather.
    dated = has_reading & some(0 if imagined else DATED)
    readings.age[:] = dated * age
    weather = WEATHER * np.sqrt(1 - np.exp(-2 * readings.age / FeatureSet.sharp_days))
    readings.values[:, REACH, REACH] += weather * random.standard_normal(count)
    sst[typed] = readings[typed]
    return sst, sea_level


def make_daily(sst: Stencils, warmer: np.ndarray, age: np.ndarray) -> None:
    """Turn long periods into a day `age` days ago, uniformly `warmer`, unless that is NaN."""
    rows = np.isfinite(warmer) & (sst.period > 2)
    sst.values[rows] += warmer[rows, None, None]
    sst.age[rows], sst.period[rows] = age[rows] - 0.5, 1


def dive_depths(count: int, random: np.random.Generator) -> np.ndarray:
    """How deep each sample is shown to the covariance: from a surface reading to a long dive."""
    return random.choice([0, 30, 60, 100, 200, 200, 200, 200, 300, 500, 800], count)
