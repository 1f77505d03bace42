"""Intervals from resampling whole floats, since one float's profiles are not independent."""

import numpy as np
from scipy.special import ndtr, stdtrit

from sspkeras.history.kernel import totals

RESAMPLES = 2000
FEWEST_GROUPS = 5  # with fewer, no interval is given
MOST_GROUPS = 2000  # more are merged at no cost to the interval
_PERIODS = {"M": "month", "D": "day"}
_ENOUGH_PERIODS = 8


class Bootstrap:
    """Resamples by float; profiles that name none go by month or, if those are few, by day."""

    def __init__(self, platform: np.ndarray, time: np.ndarray) -> None:
        floats, by_float = np.unique(platform.astype(str), return_inverse=True)
        named = floats[by_float] != ""
        for code, unit in _PERIODS.items():  # noqa: B007 (the last one tried is used)
            period = time.astype(f"datetime64[{code}]").astype(int)
            if len(np.unique(period[~named])) >= _ENOUGH_PERIODS:
                break
        _, group = np.unique(
            np.where(named, by_float, period - period.min() + len(floats)), return_inverse=True
        )
        self.groups = int(group.max()) + 1
        self.unit = " or ".join(["float"] * int(named.any()) + [unit] * int(not named.all()))
        count = min(self.groups, MOST_GROUPS)
        self._members = totals(group % count, count)
        chances = np.full(count, 1 / count)
        self._draws = np.random.default_rng(0).multinomial(count, chances, RESAMPLES).astype(float)

    def interval(self, values: np.ndarray) -> list[float] | None:
        """95% limits for the mean of the finite values; None if too few groups have any."""
        sums, counts = self._members @ np.nan_to_num(values), self._members @ np.isfinite(values)
        groups = np.count_nonzero(counts)
        if groups < FEWEST_GROUPS:
            return None
        with np.errstate(invalid="ignore"):
            means = self._draws @ sums / (self._draws @ counts)
        # Plain percentiles are too narrow with few groups, so they are widened as Student's t is.
        tail = ndtr(np.sqrt(groups / (groups - 1)) * stdtrit(groups - 1, 0.025))
        return list(np.nanquantile(means, [tail, 1 - tail]))
