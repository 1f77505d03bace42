"""Filling an atlas's gaps sideways along a sea, never across land into another."""

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import dijkstra

ROWS, COLUMNS = 180, 360
# Bit k of a cell's links says that water joins it to the cell this many (north, east) away.
LINK_STEPS = ((0, 1), (1, 0), (1, 1), (1, -1))


def sea_graph(links: np.ndarray) -> csr_array:
    """Distances, in degrees of latitude, between one-degree cells that water joins."""
    starts, ends, lengths = [], [], []
    for bit, (north, east) in enumerate(LINK_STEPS):
        row, column = np.nonzero(links >> bit & 1)
        starts.append(row * COLUMNS + column)
        ends.append((row + north) * COLUMNS + (column + east) % COLUMNS)
        lengths.append(np.hypot(north, east * np.cos(np.radians(row - 89.5))))
    edges = np.concatenate(lengths), (np.concatenate(starts), np.concatenate(ends))
    return coo_array(edges, shape=(ROWS * COLUMNS,) * 2).tocsr()


def donors(graph: csr_array, known: np.ndarray, reach: float = np.inf) -> np.ndarray:
    """For each cell, the nearest known one by water; negative if there is none within reach."""
    if not known.any():
        return np.full(known.size, -1)
    options = {"directed": False, "min_only": True, "return_predecessors": True}
    return dijkstra(graph, indices=np.flatnonzero(known), limit=reach, **options)[2]


def fill(
    graph: csr_array,
    depth: np.ndarray,
    *,
    temperature: np.ndarray,
    salinity: np.ndarray,
    reach: float = 6.0,
) -> None:
    """Fill (..., depth, cell) arrays in place, at cells within `reach` degrees of surface data.

    Below a cell's last level, the nearest deeper cell lends its water if the two touch, or agree on
    the level above. Otherwise a sill parts them (the Red Sea, the Baltic), and its own continues.
    """
    pair = np.stack([temperature, salinity]).reshape(2, -1, *temperature.shape[-2:])
    agreement = np.interp(depth, [100, 300, 1000, 2000], [8, 4, 1.5, 0.5])  # Celsius
    for level in range(len(depth)):
        here = pair[:, :, level]
        known = np.isfinite(here).all(axis=(0, 1))
        donor = donors(graph, known, np.inf if level else reach)
        if level:
            above = pair[:, :, level - 1]
            warmer, saltier = np.abs(above - above[..., donor]).mean(1)
            alike = (warmer < agreement[level]) & (saltier < 3) & (donor >= 0)
            own = above.copy()
            own[0] += 1.2e-4 * (depth[level] - depth[level - 1])  # adiabatic warming
            here[:] = np.where(alike | (donors(graph, known, 1.5) >= 0), here[..., donor], own)
        else:
            here[:] = np.where(donor >= 0, here[..., donor], np.nan)
    temperature[:], salinity[:] = pair.reshape(2, *temperature.shape)


def fill_land(values: np.ndarray) -> np.ndarray:
    """Give NaN cells of a (row, column, ...) map their nearest value, to keep gradients finite."""
    land = np.isnan(values.reshape(*values.shape[:2], -1)[..., 0])
    row, column = distance_transform_edt(land, return_distances=False, return_indices=True)
    return values[row, column]
