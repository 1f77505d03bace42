"""Filling an atlas's gaps with water that can reach them, never across a coast or a sill."""

from dataclasses import dataclass

import gsw
import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import dijkstra

from sspkeras_edge.geo import distance_km

ROWS, COLUMNS = 180, 360
_NEAR_KM = 225  # how far a climatology's own water is preferred to a background's
_DENSER = 0.2  # kg/m3: more than a climatology's rounding


@dataclass(frozen=True)
class Links:
    """How water joins the one-degree cells, which are flat indices. Depths are in metres."""

    ends: np.ndarray  # (2, link): the cells that a link joins
    sill: np.ndarray  # (link,): how deep it joins them
    floor: np.ndarray  # (cell,): how deep a cell's own water goes; negative inland


def sea_graph(links: Links, depth: float = 0.0) -> csr_array:
    """Kilometres between the cells that water joins at a depth."""
    ends = links.ends[:, links.sill >= depth]
    row, column = np.divmod(ends, COLUMNS)
    length = distance_km(row[0] - 89.5, column[0], row[1] - 89.5, column[1])
    return coo_array((length, tuple(ends)), shape=(len(links.floor),) * 2).tocsr()


def donors(graph: csr_array, known: np.ndarray, reach_km: float = np.inf) -> np.ndarray:
    """For each cell, the nearest known one by water; negative if there is none within reach."""
    if not known.any():
        return np.full(known.size, -1)
    options = {"directed": False, "min_only": True, "return_predecessors": True}
    return dijkstra(graph, indices=np.flatnonzero(known), limit=reach_km, **options)[2]


def downhill(links: Links, depth: np.ndarray) -> np.ndarray:
    """(level, cell): the cell itself down to its floor, then the deeper cell that it slopes to.

    The bottom of a basin slopes nowhere, and stays itself. A mere dip in a shelf is no basin.
    """
    lower = np.tile(np.arange(len(links.floor)), (len(depth), 1))
    for level in range(1, len(depth)):
        above, wet = depth[level - 1], links.floor >= depth[level]
        ending = ~wet & (links.floor >= above)
        step = lower[0].copy()
        for over in (0.8 * above - 20, above):  # the second, with no climb at all, is preferred
            donor = donors(sea_graph(links, over), wet)
            step = np.where(ending & (donor >= 0), donor, step)
        lower[level] = step[lower[level - 1]]
    return lower


def fill(
    links: Links, depth: np.ndarray, water: np.ndarray, background: np.ndarray | None = None
) -> None:
    """Fill the NaNs of `water` in place, at every sea cell, from the surface down.

    `water` is (level, cell, month, 2): in-situ temperature and practical salinity. A gap follows
    the first of these that it has:

    1. given water nearby that joins it at that depth;
    2. the `background`, which is laid out alike, with one month or twelve;
    3. any water that joins it at that depth, or under the seabed, the water that it slopes to;
    4. its own water from the level above, as behind a sill.
    """
    cells, sea = np.arange(len(links.floor)), links.floor >= 0
    water[:, ~sea] = np.nan
    for level, lower in enumerate(downhill(links, depth)):
        graph, dry = sea_graph(links, depth[level]), lower != cells
        layers = np.s_[max(level - 1, 0) : level + 1]
        pair, depths = water[layers], depth[layers]
        known = np.isfinite(water[level]).all((1, 2))
        filled = np.flatnonzero(sea & ~known)

        if background is not None:
            donor = donors(graph, known, _NEAR_KM)
            gap = np.flatnonzero(~known & (donor >= 0))
            pair[-1, gap] = _following(pair[0, gap], pair[:, donor[gap]], depths)
            known[gap] = True
            usable = np.isfinite(background[layers]).all((0, 2, 3))
            gap = np.flatnonzero(sea & usable & ~known & ~known[lower])
            pair[-1, gap] = _following(pair[0, gap], background[layers, gap], depths)
            known[gap] = True

        donor = donors(graph, known)
        gap = np.flatnonzero(~known & (donor >= 0))
        pair[-1, gap] = _following(pair[0, gap], pair[:, donor[gap]], depths)
        gap = np.flatnonzero(sea & ~dry & (donor < 0))
        pair[-1, gap] = _continuing(pair[0, gap], depths)
        gap = np.flatnonzero(dry & ~known)
        pair[-1, gap] = _resting(pair[0, gap], pair[:, lower[gap]], depths)
        pair[-1, filled] = _liquid(pair[-1, filled], depths[-1])


def _memory(depths: np.ndarray) -> float:
    """The share of a difference at one level that is left at the next. Deep water changes less."""
    return float(np.exp(-np.ptp(depths) / (10 + 0.3 * depths.mean())))


def _following(above: np.ndarray, other: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """The `other` water, given at both levels. Its difference from ours fades, leaving no step."""
    if len(depths) == 1:
        return other[0]
    return other[1] + (above - other[0]) * _memory(depths)


def _continuing(above: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """The same water lower down. Its seasons fade, since the densest one's water fills a basin."""
    densest = np.argsort(_density(above, depths[-1]), axis=1)[:, -3:, None]
    deep = np.take_along_axis(above, densest, axis=1).mean(1, keepdims=True)
    return _lowered(deep + (above - deep) * _memory(depths), depths)


def _resting(above: np.ndarray, other: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Water under the seabed: it follows `other`, unless it would lie on lighter water."""
    excess = _density(above, depths[-1]) - _density(other[-1], depths[-1])
    own = np.clip(excess / _DENSER - 0.5, 0, 1)[..., None]
    return own * _continuing(above, depths) + (1 - own) * _following(above, other, depths)


def _liquid(water: np.ndarray, depth: float) -> np.ndarray:
    """A difference carried down from above can overshoot freezing, or fresh water."""
    temperature, salinity = water[..., 0].copy(), np.maximum(water[..., 1], 0)
    cold = temperature < 0  # the freezing point is slow to find
    temperature[cold] = np.maximum(temperature[cold], gsw.t_freezing_poly(salinity[cold], depth, 0))
    return np.stack([temperature, salinity], -1)


def _lowered(water: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Water warms as it is compressed. Metres stand for dbar, which is near enough here."""
    per_pascal = gsw.adiabatic_lapse_rate_from_CT(water[..., 1], water[..., 0], depths.mean())
    return water + (per_pascal * 1e4 * np.ptp(depths))[..., None] * [1, 0]


def _density(water: np.ndarray, depth: float) -> np.ndarray:
    """Near enough to compare two waters at one depth."""
    return gsw.rho(water[..., 1], water[..., 0], depth)


def fill_land(values: np.ndarray) -> np.ndarray:
    """Give NaN cells of a (row, column, ...) map their nearest value, to keep gradients finite."""
    land = np.isnan(values.reshape(*values.shape[:2], -1)[..., 0])
    row, column = distance_transform_edt(land, return_distances=False, return_indices=True)
    return values[row, column]
