"""The rise of the sea since a model's years. It is mostly added water, and no sign of warmth."""

from dataclasses import dataclass, replace

import numpy as np

from sspkeras_edge.inference.stencil import Stencils
from sspkeras_edge.times import YEAR_DAYS, year_of

SEA_LEVEL_RISE = 0.0031  # metres a year: the global mean of altimetry, 2005 to 2018


@dataclass(frozen=True)
class SeaLevelRise:
    """The year to which a model's normal sea level refers, and how fast the sea rises from it."""

    year: float
    metres_a_year: float = SEA_LEVEL_RISE

    def removed_from(self, sea_level: Stencils, time: np.ndarray) -> Stencils:
        """Sea level as it would have stood in that year. `time` is that of each estimate.

        >>> high = Stencils.of_readings(np.array([1.031]))
        >>> level = SeaLevelRise(2010).removed_from(high, np.array(["2020"], "datetime64[s]"))
        >>> print(level.values[0, 2, 2].round(3))
        1.0
        """
        measured = year_of(time) - (sea_level.age + sea_level.period / 2) / YEAR_DAYS
        rise = (self.metres_a_year * (measured - self.year)).astype(np.float32)
        return replace(sea_level, values=sea_level.values - rise[:, None, None])
