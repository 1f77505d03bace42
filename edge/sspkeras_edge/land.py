"""Where land lies, by a map of 5 minutes of arc made from NOAA's ETOPO5."""

from functools import cache
from pathlib import Path

import numpy as np

from sspkeras_edge.geo import position_of

LAND_FILE = Path(__file__).parent / "data" / "land.npz"
_PIXELS_A_DEGREE = 12
_SHORE_KM = 10.0  # at either end of a path, where the map may have land for an inlet
_LEAST_LAND_KM = 8.0
_ALONG = (np.arange(40) + 0.5) / 40
_ACROSS = np.linspace(-1, 1, 15)
_KM_A_DEGREE = 111.2


def across_land(place: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each row of `others`. Places are earth-centred kilometres."""
    offset = others - place
    km = np.sqrt(np.vecdot(offset, offset))
    if not (km > 2 * _SHORE_KM).any():
        return np.zeros(len(others), bool)
    latitude, longitude = position_of(place[:, None, None] + offset.T[..., None] * _ALONG)
    land = _is_land(latitude, longitude)
    offshore = km[:, None] * np.minimum(_ALONG, 1 - _ALONG) > _SHORE_KM
    return km * (land * offshore).mean(1) >= _LEAST_LAND_KM


def land_share(latitude: np.ndarray, longitude: np.ndarray, km: float) -> np.ndarray:
    """How much is land, of the square that reaches `km` each way from each position."""
    degrees = _ACROSS * km / _KM_A_DEGREE
    north = np.clip(latitude[:, None, None] + degrees[:, None], -89.9, 89.9)
    east = longitude[:, None, None] + degrees / np.cos(np.radians(north))
    return _is_land(north, east).mean(axis=(1, 2))


def _is_land(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    row = np.rint((latitude + 90) * _PIXELS_A_DEGREE).astype(int)
    column = np.rint(longitude * _PIXELS_A_DEGREE).astype(int) % (360 * _PIXELS_A_DEGREE)
    return _land()[row, column // 8] >> (7 - column % 8) & 1


@cache
def _land() -> np.ndarray:
    with np.load(LAND_FILE) as file:
        return file["land"]
