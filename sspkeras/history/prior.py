"""History from the atlas and the satellites alone, which needs no profile and so holds anywhere.

Mean sea level shows where the atlas has smoothed a front away, and mean SST how far the surface
has warmed since. Both move the atlas along its own gradients.
"""

from dataclasses import replace

import gsw
import numpy as np

from sspkeras.history.atlas import FINE, SHELF, Atlas
from sspkeras.history.eofs import MODES, eofs_of_shapes
from sspkeras.history.filling import COLUMNS, ROWS, fill_land
from sspkeras.history.history import History, coarsened
from sspkeras.history.kernel import kernel
from sspkeras.history.normals import Normal
from sspkeras.history.seasons import fit_months
from sspkeras.levels import PRESSURE_GRADIENT, interpolation, thickness, typical_spread
from sspkeras_edge.inference import SurfaceGrid

STERIC_SHARE = 0.7  # of a sea-level change that shows in the profile


def atlas_history(atlas: Atlas, depth: np.ndarray, step: int) -> History:
    terms = np.moveaxis(fit_months(atlas.speed), 0, 2) @ interpolation(atlas.depth, depth)
    terms = fill_land(terms)
    sst, mean = Normal.of_atlas_sst(atlas), np.ascontiguousarray(terms[:, :, 0])
    responses = [_per_degree(sst) * np.exp(-depth / 100), 0.1 * _per_metre(atlas, mean, depth)]
    waves, linear = (coarsened(x, step) for x in (terms[:, :, 1:], np.stack(responses, 2)))
    eofs, trust = np.zeros_like(waves[:, :, :MODES]), np.zeros((ROWS, COLUMNS), np.float32)
    return History(depth, mean, waves, linear, eofs, trust, sst, Normal.unknown())


def with_surface(
    history: History, atlas: Atlas, sst: SurfaceGrid | None, sea_level: SurfaceGrid | None
) -> History:
    """Fit the surface normals to the fields, and move the profiles to agree with them."""
    depth, step = history.depth, history.step
    new_sst = history.sst.corrected(sst) if sst else history.sst
    new_level = history.sea_level.corrected(sea_level) if sea_level else history.sea_level
    warming = (new_sst.terms - history.sst.terms) * _per_degree(new_sst)
    mean = history.mean + warming[..., :1] * np.exp(-depth / 220).astype(np.float32)
    waves = history.waves + coarsened(warming[..., 1:], step)[..., None] * np.exp(-depth / 50)
    if (new_level.known & ~history.sea_level.known).any():
        lift = unresolved_height(atlas, new_level) * ~history.sea_level.known
        mean += lift[..., None] * _per_metre(atlas, history.mean, depth)

    sizes = coarsened(np.dstack([new_sst.spread, 10 * new_level.spread]), step)
    slope = np.gradient(coarsened(mean, step), depth, axis=-1) - PRESSURE_GRADIENT
    heave = 12 * slope[:, :, None]  # internal waves and eddies too small to see
    floor = np.broadcast_to(0.25 * typical_spread(depth), heave.shape)
    ways = np.concatenate([history.responses * sizes[..., None], heave, floor], 2)
    guess = eofs_of_shapes(ways.reshape(-1, *ways.shape[2:]).astype(np.float32), depth)
    unseen = coarsened(history.trust, step) < 0.05
    eofs = np.where(unseen[..., None, None], guess.reshape(history.eofs.shape), history.eofs)
    return replace(history, mean=mean, waves=waves, eofs=eofs, sst=new_sst, sea_level=new_level)


def unresolved_height(atlas: Atlas, sea_level: Normal) -> np.ndarray:
    """Metres by which mean sea level stands above what the atlas's density gives, locally."""
    deep = atlas.coast[FINE // 2 :: FINE, FINE // 2 :: FINE] < SHELF
    cells = np.flatnonzero(sea_level.known & atlas.sea & deep)
    height = np.zeros(ROWS * COLUMNS, np.float32)
    if cells.size:
        excess = (sea_level.terms[..., 0] - _steric_height(atlas)).ravel()[cells]
        height[cells] = excess - _basin_mean(atlas, cells, 3.5, excess[:, None])[:, 0]
    return height.reshape(ROWS, COLUMNS).clip(-0.3, 0.3)


def _per_degree(sst: Normal) -> np.ndarray:
    """m/s per degree at the surface, as (row, column, 1)."""
    warmer, cooler = (gsw.sound_speed(35, sst.terms[..., :1] + half, 0) for half in (0.5, -0.5))
    return (warmer - cooler).astype(np.float32)


def _per_metre(atlas: Atlas, mean: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """m/s per metre of sea level: sideways along the atlas where it slopes, else by heaving it."""
    cells = np.flatnonzero(atlas.sea)
    speed = mean.reshape(ROWS * COLUMNS, -1)[cells]
    density = _density(atlas).reshape(ROWS * COLUMNS, -1)[cells] @ interpolation(atlas.depth, depth)
    mode = (1 - np.exp(-depth / 80)) * np.exp(-depth / 2000)
    rise = np.maximum((np.gradient(density, depth, axis=1) * mode) @ thickness(depth) / 1030, 8e-4)
    heaved = (PRESSURE_GRADIENT - np.gradient(speed, depth, axis=1)) * mode / rise[:, None]

    height, speed = _steric_height(atlas).reshape(-1, 1)[cells], speed - speed.mean(0)
    both = np.hstack([height, speed])
    means, products = np.hsplit(_basin_mean(atlas, cells, 2.0, np.hstack([both, both * height])), 2)
    moments = products - means * means[:, :1]
    sideways = moments[:, 1:] * (1 - 0.7 * np.exp(-depth / 100))  # the surface follows the air
    response = np.full((ROWS * COLUMNS, len(depth)), np.nan, np.float32)
    response[cells] = STERIC_SHARE * (sideways + 0.07**2 * heaved) / (moments[:, :1] + 0.07**2)
    return fill_land(response.reshape(mean.shape)).clip(-80, 80)


def _density(atlas: Atlas) -> np.ndarray:
    """Annual potential density anomaly; near enough for ratios, with in-situ values."""
    return gsw.sigma1(atlas.salinity[0], atlas.temperature.mean(0))


def _steric_height(atlas: Atlas) -> np.ndarray:
    upper = atlas.depth <= 2000
    salinity, temperature = atlas.salinity[0][..., upper], atlas.temperature.mean(0)[..., upper]
    volume = gsw.specvol_anom_standard(salinity, temperature, atlas.depth[upper])
    return volume @ thickness(atlas.depth[upper]) * 1e4 / 9.81


def _basin_mean(atlas: Atlas, cells: np.ndarray, scale: float, values: np.ndarray) -> np.ndarray:
    """A local mean that stays within a basin, which its deep water tells from the next."""
    deep_water = atlas.speed[0, :, :, atlas.depth.searchsorted(2000)].reshape(-1, 1) / 2.5
    weights = kernel(cells, cells, scale, deep_water)
    return weights @ values.astype(np.float32) / weights.sum(1)[:, None]
