"""History from the atlas and the satellites alone, which needs no profile and so holds anywhere.

Mean sea level shows where the atlas has smoothed a front away, and mean SST where its surface is
off. Both move the atlas along its own gradients.
"""

from dataclasses import replace

import gsw
import numpy as np
from scipy.ndimage import gaussian_filter

from sspkeras.history.atlas import FINE, LATITUDES, SHELF, Atlas
from sspkeras.history.eofs import MODES, eofs_of_shapes
from sspkeras.history.filling import COLUMNS, ROWS, fill_land
from sspkeras.history.hints import HINTS, fit_hints
from sspkeras.history.history import RESPONSE_UNITS, Climate, History, coarsened
from sspkeras.history.kernel import kernel
from sspkeras.history.normals import Normal, cells_of, pooled_regression
from sspkeras.history.seasons import fit_months
from sspkeras.history.warming import ATLAS_YEAR, brought_to, speed_per_degree, warming
from sspkeras.levels import PRESSURE_GRADIENT, thickness, typical_spread
from sspkeras_edge.inference import SurfaceGrid
from sspkeras_edge.profile import interpolation
from sspkeras_edge.times import match_periods

STERIC_SHARE = 0.85  # of a sea-level change that shows in the profile
SST_SHARE = 0.8  # of the difference between mean SST and the atlas's surface that is the atlas's
SST_DEPTH, WAVE_DEPTH = 60.0, 30.0  # metres over which that fades, in the mean and in the seasons
LAYER_SHARE = 0.9  # the most that a gridded analysis counts for
ATLAS_BLUR = 2.0  # degrees


def atlas_history(atlas: Atlas, depth: np.ndarray, step: int, year: float) -> History:
    to_levels = interpolation(atlas.depth, depth)
    warmer = (year - ATLAS_YEAR) * warming(LATITUDES[:, None, None], depth)
    per_degree = speed_per_degree(mean_temperature(atlas, depth))

    def climate(
        monthly: np.ndarray, gradient: float, warmed: np.ndarray, per_sst: np.ndarray
    ) -> Climate:
        terms = fill_land(np.moveaxis(fit_months(monthly), 0, 2) @ to_levels)
        water = terms[:, :, 0] - np.float32(gradient * depth)
        responses = np.stack([per_sst, RESPONSE_UNITS[1] * _per_metre(atlas, water, depth)], 2)
        return Climate(terms[:, :, 0] + warmed, terms[:, :, 1:].copy(), coarsened(responses, step))

    per_sst = per_degree[..., :1] * np.exp(-depth / 100, dtype=np.float32)
    speed = climate(atlas.speed, PRESSURE_GRADIENT, warmer * per_degree, per_sst)
    sst = Normal.of_atlas_sst(atlas)
    sst.terms[..., 0] += warmer[..., 0]
    return History(
        depth=depth,
        year=year,
        speed=speed,
        salinity=climate(atlas.salinity, 0, 0 * warmer, 0 * per_sst),
        eofs=np.zeros((ROWS // step, COLUMNS // step, MODES, len(depth)), np.float32),
        trust=np.zeros((ROWS, COLUMNS), np.float32),
        sst=sst,
        sea_level=Normal.unknown(),
        hints=np.zeros((ROWS, COLUMNS, len(HINTS)), np.float32),
    )


def mean_temperature(atlas: Atlas, depth: np.ndarray) -> np.ndarray:
    """(row, column, level), with land filled."""
    return fill_land(atlas.temperature.mean(0) @ interpolation(atlas.depth, depth))


def with_surface(
    history: History,
    atlas: Atlas,
    sst: SurfaceGrid | None,
    sea_level: SurfaceGrid | None,
    layer: tuple[SurfaceGrid, float] | None = None,
) -> History:
    """Fit the normals to the fields, and move the profiles to agree with them.

    `layer` is the mean temperature of the upper ocean, and the metres that it is the mean of.
    """
    depth, step, speed, salinity = history.depth, history.step, history.speed, history.salinity
    sst = sst and brought_to(history.year, "sst", sst)
    sea_level = sea_level and brought_to(history.year, "sea_level", sea_level)
    new_sst = history.sst.corrected(sst) if sst else history.sst
    new_level = history.sea_level.corrected(sea_level) if sea_level else history.sea_level
    history, off = (
        replace(history, sst=new_sst, sea_level=new_level),
        new_sst.terms - history.sst.terms,
    )

    off *= speed_per_degree(new_sst.terms[..., :1])
    speed = speed._replace(
        mean=speed.mean + SST_SHARE * off[..., :1] * np.exp(-depth / SST_DEPTH, dtype=np.float32),
        waves=speed.waves
        + SST_SHARE * off[..., 1:, None] * np.exp(-depth / WAVE_DEPTH, dtype=np.float32),
    )
    if sst and sea_level:
        lift = unresolved_height(atlas, new_level)[..., None] / RESPONSE_UNITS[1]
        speed, salinity = (
            c._replace(mean=c.mean + lift * _refined(c.responses[:, :, 1], step))
            for c in (speed, salinity)
        )
        anomalies = new_sst.anomalies(sst), new_level.anomalies(sea_level)
        history = replace(history, hints=fit_hints(*anomalies))
        if layer:
            speed = speed._replace(responses=_scaled_to_layer(history, atlas, *anomalies, *layer))

    sizes = coarsened(np.dstack([new_sst.spread, new_level.spread]) / RESPONSE_UNITS, step)
    slope = np.gradient(coarsened(speed.mean, step), depth, axis=-1) - PRESSURE_GRADIENT
    heave = 12 * slope[:, :, None]  # internal waves and eddies too small to see
    floor = np.broadcast_to(0.25 * typical_spread(depth), heave.shape)
    ways = np.concatenate([speed.responses * sizes[..., None], heave, floor], 2)
    eofs = eofs_of_shapes(ways.reshape(-1, *ways.shape[2:]).astype(np.float32), depth)
    return replace(history, speed=speed, salinity=salinity, eofs=eofs.reshape(history.eofs.shape))


def unresolved_height(atlas: Atlas, sea_level: Normal) -> np.ndarray:
    """Metres by which mean sea level stands above what the atlas's density gives, locally."""
    deep = atlas.coast[FINE // 2 :: FINE, FINE // 2 :: FINE] < SHELF
    cells = np.flatnonzero(sea_level.known & atlas.sea & deep)
    height = np.zeros(ROWS * COLUMNS, np.float32)
    if cells.size:
        excess = (sea_level.terms[..., 0] - _steric_height(atlas)).ravel()[cells]
        height[cells] = excess - _basin_mean(atlas, cells, ATLAS_BLUR, excess[:, None])[:, 0]
    return height.reshape(ROWS, COLUMNS).clip(-0.3, 0.3)


def _refined(coarse: np.ndarray, step: int) -> np.ndarray:
    blocks = coarse.repeat(step, 0).repeat(step, 1)
    return gaussian_filter(blocks, step / 3, mode=("nearest", "wrap"), axes=(0, 1))


def _scaled_to_layer(
    history: History,
    atlas: Atlas,
    sst: SurfaceGrid,
    sea_level: SurfaceGrid,
    layer: SurfaceGrid,
    metres: float,
) -> np.ndarray:
    """The responses, moved toward what a gridded analysis of the upper ocean shows them to be.

    Such a grid is smooth, so the fields are smoothed too. It counts only where they explain it.
    """
    depth, middle = history.depth, layer.start + (layer.end - layer.start) / 2
    fields = [grid.values[match_periods(grid.start, middle)] for grid in (sst, sea_level)]
    smooth = [gaussian_filter(np.nan_to_num(x), 1.5, axes=(1, 2)) + 0 * x for x in fields]
    layer = brought_to(history.year, "layer", layer)
    slopes, explained = pooled_regression(
        smooth, Normal.unknown().corrected(layer).anomalies(layer).values
    )
    found, belief = np.zeros((ROWS, COLUMNS, 2)), np.zeros((ROWS, COLUMNS, 1))
    found[cells_of(layer)] = slopes * RESPONSE_UNITS
    belief[cells_of(layer)] = LAYER_SHARE * np.clip((explained[..., None] - 0.25) / 0.35, 0, 1)

    step, share = history.step, thickness(depth) * (depth <= metres) / metres
    temperature = coarsened(mean_temperature(atlas, depth), step)
    per_degree = speed_per_degree(temperature)[:, :, None]
    heave = abs(np.gradient(temperature, depth, axis=2))[:, :, None] + 0.01
    heave *= (1 - np.exp(-depth / 60)) * np.exp(-((depth / (1.5 * metres)) ** 2))
    expected = history.speed.responses / per_degree @ share
    missing = coarsened(belief * found, step) - coarsened(belief, step) * expected
    change = (missing / (heave @ share))[..., None] * heave * per_degree
    return history.speed.responses + change.astype(np.float32)


def _per_metre(atlas: Atlas, water: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The change for a metre of sea level: sideways along the atlas where it slopes, else by
    heaving it."""
    cells = np.flatnonzero(atlas.sea)
    values = water.reshape(ROWS * COLUMNS, -1)[cells]
    density = gsw.sigma1(*(x[:, atlas.sea].mean(0) for x in (atlas.salinity, atlas.temperature)))
    density = density @ interpolation(atlas.depth, depth)
    mode = (1 - np.exp(-depth / 80)) * np.exp(-depth / 2000)
    rise = np.maximum((np.gradient(density, depth, axis=1) * mode) @ thickness(depth) / 1030, 8e-4)
    heaved = -np.gradient(values, depth, axis=1) * mode / rise[:, None]

    height, values = _steric_height(atlas).reshape(-1, 1)[cells], values - values.mean(0)
    both = np.hstack([height, values])
    means, products = np.hsplit(_basin_mean(atlas, cells, 2.0, np.hstack([both, both * height])), 2)
    moments = products - means * means[:, :1]
    sideways = moments[:, 1:] * (1 - 0.7 * np.exp(-depth / 100))  # the surface follows the air
    response = np.full((ROWS * COLUMNS, len(depth)), np.nan, np.float32)
    response[cells] = STERIC_SHARE * (sideways + 0.07**2 * heaved) / (moments[:, :1] + 0.07**2)
    return fill_land(response.reshape(water.shape)).clip(-80, 80)


def _steric_height(atlas: Atlas) -> np.ndarray:
    upper = atlas.depth <= 2000
    salinity, temperature = (x.mean(0)[..., upper] for x in (atlas.salinity, atlas.temperature))
    volume = gsw.specvol_anom_standard(salinity, temperature, atlas.depth[upper])
    return volume @ thickness(atlas.depth[upper]) * 1e4 / 9.81


def _basin_mean(atlas: Atlas, cells: np.ndarray, scale: float, values: np.ndarray) -> np.ndarray:
    """A local mean that stays within a basin, which its deep water tells from the next."""
    deep_water = atlas.speed[0, :, :, atlas.depth.searchsorted(2000)].reshape(-1, 1) / 2.5
    weights = kernel(cells, cells, scale, deep_water)
    return weights @ values.astype(np.float32) / weights.sum(1)[:, None]
