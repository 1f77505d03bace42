"""Readings that are not the sea's: impossible values, air, and a dead or fouled cell."""

import gsw
import numpy as np

from sspkeras_edge.geo import Box
from sspkeras_edge.land import land_share
from sspkeras_edge.profile import SPEED_RANGE
from sspkeras_edge.reading.measurements import WATER, Fault, Measurements, Sampling

RANGES = {
    "depth": (0.0, 11_300.0),  # Kongsberg's files are padded to 12,000 m
    "pressure": (0.0, 11_300.0),
    "temperature": (-2.5, 40.0),
    "sst": (-3.0, 40.0),
    "salinity": (0.0, 42.0),
    "sound_speed": SPEED_RANGE,
}
DRY = 0.02  # the salinity below which a conductivity cell reads nothing
DAMP, _FILLING_SCANS, _SPEED_IN_AIR = 2.0, 2, 500.0
_PLUME_METRES, _FRESHEST_DEEP = 50.0, 20.0
_FRESHEST_OCEAN = 28.0  # below a plume's depth, far from land
_RIVER_METRES = 25.0  # out of sight of land, no river's own water lies deeper
_MELT_METRES, _ICE_LATITUDE = 5.0, 55.0
_OFFSHORE_KM, _MID_OCEAN_KM, _ISLANDS_SHARE = 15.0, 500.0, 0.04
_FRONT_METRES, _INVERSION = 20.0, 2.5  # above this depth, a vehicle may cross a river's front
_SETTLED_METRES = 1.5
_FORMULAS_AGREE = 3.0  # m/s
# The Baltic, Black and Caspian seas, and the Great Lakes
_BRACKISH = (Box(53, 66, 9, 31), Box(40, 48, 26, 42), Box(36, 48, 46, 55), Box(41, 49.5, -93, -76))
SPLASH_DEPTH = 1.0  # m: a reading any deeper was not taken in air


def within(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return (values >= limits[0]) & (values <= limits[1])


def only_possible(values: np.ndarray, quantity: str) -> np.ndarray:
    """A copy in double precision, NaN outside the quantity's range."""
    return np.where(within(values, RANGES[quantity]), values.astype(float), np.nan)


def in_brackish_sea(casts: Measurements) -> np.ndarray:
    return np.any([sea.contains(casts.latitude, casts.longitude) for sea in _BRACKISH], axis=0)


def drop_air(casts: Measurements) -> None:
    """Readings above the surface, with a dry sensor, or with a cell that was still filling."""
    level, salinity = casts.level, casts[casts.kind_of("salinity")]
    shallow = level < SPLASH_DEPTH
    air = shallow & ((level < 0) | (salinity < DRY) | (casts["sound_speed"] < _SPEED_IN_AIR))
    if casts.sampling is Sampling.ANALYSED:
        casts.drop(air, Fault.AIR)
        return
    if (damp := shallow & (salinity < DAMP)).any():
        # A wet cell reads a little on deck, where it lies at the cast's lowest pressure.
        damp &= salinity < 0.1 * casts.largest(np.where(level < 5, salinity, np.nan))[casts.cast]
        damp &= level < casts.smallest(np.where(level > -5, level, np.nan))[casts.cast] + 0.3
        air |= damp & (casts.count(damp) >= 3)[casts.cast]
    dry = air & ~(salinity > DAMP)
    for _ in range(_FILLING_SCANS if dry.any() else 0):
        wet = np.flatnonzero(~air[1:-1] & (dry[:-2] != dry[2:]) & (level[1:-1] < 5)) + 1
        inward = np.where(dry[wet - 1], wet + 1, wet - 1)
        filling = wet[
            (salinity[inward] - salinity[wet] > 1) & (casts.cast[inward] == casts.cast[wet])
        ]
        air[filling] = dry[filling] = True
    casts.drop(air, Fault.AIR)


def drop_dead_cell(casts: Measurements) -> None:
    """Salinity that is nil, or fresh at a depth or a place that no river's water reaches."""
    level, salinity = casts.level, casts[casts.kind_of("salinity")]
    if not (salinity < _FRESHEST_OCEAN).any():
        return
    dead, deep = salinity < DRY, (level > _PLUME_METRES) & np.isfinite(salinity)
    if casts.sampling is not Sampling.ANALYSED:
        salty = casts.on_earth() & ~in_brackish_sea(casts)
        offshore, mid_ocean = _away_from_land(casts, salty, salinity < _FRESHEST_OCEAN)
        fresh = (salinity < np.where(mid_ocean, _FRESHEST_OCEAN, _FRESHEST_DEEP)) & salty[
            casts.cast
        ]
        deep |= offshore & (level > _RIVER_METRES) & (salinity < DAMP)
        throughout = 2 * casts.count(fresh & deep) > casts.count(deep)
        melt = (level < _MELT_METRES) & (abs(casts.latitude) > _ICE_LATITUDE)[casts.cast]
        dead |= fresh & (deep | throughout[casts.cast])
        dead |= mid_ocean & ~melt & (salinity < _FRESHEST_DEEP)
        casts.drop(dead & mid_ocean & (level < SPLASH_DEPTH), Fault.AIR)
        deep |= mid_ocean
    # A speed that fits the dead cell was worked out from it, unless all may be a shallow lake.
    at_sea = (casts.count(deep | (salinity > DAMP)) > 0)[casts.cast]
    _drop_with_derived_speed(casts, dead, dead & at_sea, Fault.DEAD_CELL)


def _away_from_land(
    casts: Measurements, among: np.ndarray, doubtful: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which samples are offshore, and in mid-ocean. Only doubtful casts are looked up."""
    offshore, mid_ocean = np.zeros((2, len(among)), bool)
    asked = among & (casts.count(doubtful) > 0)
    place = casts.latitude[asked], casts.longitude[asked]
    offshore[asked] = land_share(*place, _OFFSHORE_KM) == 0
    mid_ocean[asked] = offshore[asked] & (land_share(*place, _MID_OCEAN_KM) < _ISLANDS_SHARE)
    return offshore[casts.cast], mid_ocean[casts.cast]


def _drop_with_derived_speed(
    casts: Measurements, dead: np.ndarray, doubtful: np.ndarray, fault: Fault
) -> None:
    if "sound_speed" in casts.columns and doubtful.any():
        with np.errstate(all="ignore"):
            salinity = np.maximum(casts[casts.kind_of("salinity")], 0)
            fitting = gsw.sound_speed_t_exact(salinity, casts["temperature"], casts.level)
        derived = doubtful & (abs(casts["sound_speed"] - fitting) < _FORMULAS_AGREE)
        casts.drop(derived, fault, "sound_speed")
    casts.drop(dead, fault, "salinity")


def drop_impossible(casts: Measurements) -> None:
    for quantity in WATER:
        if (kind := casts.kind_of(quantity)) in casts.columns:
            casts.drop(~within(casts[kind], RANGES[quantity]), Fault.IMPOSSIBLE, quantity)


def drop_unstable(casts: Measurements) -> None:
    """A fouled or failing cell makes deep water far lighter than what lies on it."""
    level, salinity = casts.level, casts[casts.kind_of("salinity")]
    temperature = casts[casts.kind_of("temperature")]
    # A vehicle or a mooring has a time for each sample. One lowering meets no front.
    top = _FRONT_METRES if "sample_time" in casts.columns else _SETTLED_METRES
    below = (level > top) & np.isfinite(salinity + temperature)
    deep = np.where(below, salinity, np.nan)
    unstable = np.zeros(len(level), bool)
    for samples in casts.samples_of(casts.largest(deep) - casts.smallest(deep) > _INVERSION, below):
        samples = samples[np.argsort(level[samples], kind="stable")]
        density = gsw.sigma0(salinity[samples], temperature[samples])
        unstable[samples] = (_shortfall(density) > 0.75 * _INVERSION) & (
            _shortfall(salinity[samples]) > _INVERSION
        )
    _drop_with_derived_speed(casts, unstable, unstable, Fault.UNSTABLE)


def _shortfall(values: np.ndarray) -> np.ndarray:
    """How far each lies under the most that three earlier ones in a row all reached."""
    held = np.minimum(np.minimum(values[2:], values[1:-1]), values[:-2])
    return np.append([-np.inf] * 2, np.maximum.accumulate(held))[: len(values)] - values
