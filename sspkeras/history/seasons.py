"""The seasonal cycle: a mean, and annual and half-yearly waves."""

import numpy as np

from sspkeras.history.atlas import MID_MONTHS
from sspkeras_edge.times import YEAR_DAYS

WAVES = "annual_cos", "annual_sin", "half_year_cos", "half_year_sin"
# Every term is cos(FREQUENCY * day + PHASE), so that the graph needs one operation for all five.
FREQUENCY = np.array([0, 1, 1, 2, 2]) * 2 * np.pi / YEAR_DAYS
PHASE = np.array([0, 0, -1, 0, -1]) * np.pi / 2


def harmonics(day: np.ndarray) -> np.ndarray:
    """(day, 5): one, then the cosine and sine of each wave."""
    return np.cos(day[..., None] * FREQUENCY + PHASE).astype(np.float32)


def fit_months(monthly: np.ndarray) -> np.ndarray:
    """The five terms of a (month, ...) climatology, as (5, ...)."""
    return np.tensordot(np.linalg.pinv(harmonics(MID_MONTHS)), monthly, 1)
