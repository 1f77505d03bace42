"""The ocean's warming, by which data of many years are brought to one.

The rates are the global means of 2005 to 2017: 0.020 C a year in OISST, and 0.0087 over the top
300 m in gridded Argo. Both fall away beyond 50 degrees of latitude. A region's own trend is mostly
its decade's weather, so none is fitted.
"""

from dataclasses import replace

import numpy as np

from sspkeras_edge.inference import SEA_LEVEL_RISE, SurfaceGrid
from sspkeras_edge.times import year_of

ATLAS_YEAR = 2011.5  # the middle of WOA18's years


def warming(latitude: np.ndarray, depth: np.ndarray | float) -> np.ndarray:
    """Degrees Celsius a year."""
    rate = 0.016 * np.exp(-depth / 100) + 0.004 * np.exp(-depth / 1500)
    return (rate * np.interp(abs(latitude), (45, 60), (1, 0.15))).astype(np.float32)


def speed_per_degree(temperature: np.ndarray) -> np.ndarray:
    """m/s for a degree of warming, within 2% of TEOS-10 in the upper ocean.

    >>> speed_per_degree(np.array([0.0, 15.0, 30.0])).round(1)
    array([4.6, 3.2, 2.1])
    """
    return 4.58 - 0.104 * temperature + 0.0007 * temperature**2


def yearly_change(field: str, latitude: np.ndarray) -> np.ndarray | float:
    """For `sst`, `sea_level`, or the mean temperature of the upper `layer`."""
    return SEA_LEVEL_RISE if field == "sea_level" else warming(latitude, 130 * (field == "layer"))


def brought_to(year: float, field: str, grid: SurfaceGrid) -> SurfaceGrid:
    """The fields as they would have been in that year."""
    years = (year - year_of(grid.start + (grid.end - grid.start) / 2)).astype(np.float32)
    latitude = grid.south + 0.5 + np.arange(grid.values.shape[1])[:, None]
    change = years[:, None, None] * yearly_change(field, latitude)
    return replace(grid, values=grid.values + change)
