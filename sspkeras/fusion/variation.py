"""Training samples made as patchy, old and noisy as the fields will be at sea."""

import numpy as np

from sspkeras.fusion.surface import SHARP_DAYS
from sspkeras.models.compact import _e
from sspkeras.samples import Samples
from sspkeras_edge.stencil import OFFSETS, REACH, Stencils

# Shares of the samples.
OLD, CUT, NO_SST, NO_SEA_LEVEL, DAILY, TYPED = (
    _e("OLD", 0.15),
    0.1,
    0.04,
    0.5,
    _e("DAILY", 0.1),
    0.08,
)
SST_NOISE, SEA_LEVEL_NOISE, READING_NOISE = _e("SN", 0.1), _e("HN", 0.01), 0.35


def varied_fields(samples: Samples, random: np.random.Generator) -> tuple[Stencils, Stencils]:
    """SST and sea level for one pass over these samples."""
    count = len(samples)

    def some(share: float) -> np.ndarray:
        return random.random(count) < share

    days_before = random.integers(5, 100, count) * some(OLD)
    sst = samples.stencils(samples.sst, days_before)
    sea_level = samples.stencils(samples.sea_level, days_before * some(0.8))
    unmatched = ~sst.usable

    # With monthly fields, or none, a cast's own thermometer is the only example of one day's SST.
    # It is blurred to be no better than a satellite's, and never used outside training.
    reading = samples.surface_temperature + random.normal(0, READING_NOISE, count)
    has_reading = np.isfinite(reading) & ~samples.gridded & (days_before == 0)
    field = samples.at_position(sst)
    age = random.exponential(2, count)
    pull = random.uniform(0.5, 1, count) * np.exp(-age / SHARP_DAYS)
    daily = has_reading & (sst.period > 2) & some(DAILY)
    sst.values[daily] += (pull * (reading - field))[daily, None, None]
    sst.age[daily], sst.period[daily] = age[daily] - 0.5, 1

    typed = some(TYPED) & (days_before == 0) & ~unmatched | has_reading & unmatched & some(0.85)
    value = np.where(has_reading & (unmatched | some(0.8)), reading, field)
    angle = random.uniform(0, 2 * np.pi, (count, 1, 1))
    beyond = OFFSETS[:, None] * np.cos(angle) + OFFSETS * np.sin(angle)
    cut = (beyond > random.uniform(-0.8, REACH, (count, 1, 1))) & some(CUT)[:, None, None]
    for stencils, noise, absent in (
        (sst, SST_NOISE, NO_SST),
        (sea_level, SEA_LEVEL_NOISE, NO_SEA_LEVEL),
    ):
        stencils.values[:] += noise * random.standard_normal(stencils.values.shape, np.float32)
        stencils.values[cut | some(absent)[:, None, None]] = np.nan
    sst[typed] = Stencils.of_readings(value[typed])
    return sst, sea_level


def dive_depths(count: int, random: np.random.Generator) -> np.ndarray:
    """How deep each sample is shown to the covariance: from a surface reading to a long dive."""
    return random.choice([0, 30, 60, 100, 200, 200, 200, 200, 300, 500, 800], count)
