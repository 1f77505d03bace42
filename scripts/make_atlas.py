"""Make sspkeras/data/atlas.nc from Debian's ferret-datasets (NOAA, public domain).

apt-get install ferret-datasets && python scripts/make_atlas.py
"""

import sys
from pathlib import Path

import numpy as np
import xarray as xr
from scipy import ndimage

from sspkeras.history.atlas import BUILT_IN, DEEP, FINE, SHELF, UNAVAILABLE
from sspkeras.history.filling import COLUMNS, LINK_STEPS, ROWS, donors, fill, sea_graph
from sspkeras.levels import resample

PIXELS = 12  # ETOPO5 pixels in a degree
MARGIN = 9  # how far beyond a square water may wind and still join its corners
SHELF_DEPTH = 200
CORNERS = ((0, 0), (0, 1), (1, 0), (1, 1))
EVERY_WAY = np.ones((3, 3))


def read(folder: Path, name: str, variable: str, west_index: int) -> xr.DataArray:
    """A variable with its last axis rolled to start at the date line."""
    data = xr.load_dataset(folder / name, decode_times=False)[variable]
    return data.roll({data.dims[-1]: -west_index})


def open_water(relief: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Pixels below sea level in a body of water that the atlas has measured."""
    bodies, _ = ndimage.label(relief < 0, EVERY_WAY)
    centres = bodies[PIXELS // 2 :: PIXELS, PIXELS // 2 :: PIXELS]
    return np.isin(bodies, np.unique(centres[measured & (centres > 0)]))


def join_cells(water: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which cell centres water joins, and which of the four around it each fine cell may use."""
    links = np.zeros((ROWS, COLUMNS), np.uint8)
    usable = np.zeros((ROWS * FINE, COLUMNS * FINE), np.uint8)
    pad = PIXELS + MARGIN
    padded = np.pad(np.pad(water, ((pad, pad), (0, 0)), "edge"), ((0, 0), (pad, pad)), "wrap")
    # A centre on land stands for its nearest water, the same from whichever square it is seen.
    away, nearest = ndimage.distance_transform_edt(~padded, return_indices=True)
    within = (np.arange(FINE) * PIXELS + PIXELS // 2) // FINE
    for row, column in np.ndindex(ROWS + 1, COLUMNS):
        row -= 1
        y, x = pad + row * PIXELS + PIXELS // 2, pad + column * PIXELS + PIXELS // 2
        window = padded[y - MARGIN : y + PIXELS + MARGIN + 1, x - MARGIN : x + PIXELS + MARGIN + 1]
        if not window.any():
            continue
        bodies, _ = ndimage.label(window, EVERY_WAY)
        square = np.s_[y : y + PIXELS + 1, x : x + PIXELS + 1]
        at = nearest[0][square] - y + MARGIN, nearest[1][square] - x + MARGIN
        body = bodies[tuple(np.clip(i, 0, len(bodies) - 1) for i in at)] * (away[square] <= MARGIN)
        corner = {(n, e): body[n * PIXELS, e * PIXELS] for n, e in CORNERS}
        for bit, (north, east) in enumerate(LINK_STEPS):
            first = (0, int(east < 0))
            joined = corner[first] and corner[first] == corner[north, first[1] + east]
            if joined and 0 <= row < ROWS - north:
                links[row, (column + first[1]) % COLUMNS] |= 1 << bit
        fine = body[np.ix_(within, within)]
        bits = sum(((fine == corner[c]) & (fine > 0)) << bit for bit, c in enumerate(CORNERS))
        rows = np.clip(row * FINE + FINE // 2 + np.arange(FINE), 0, ROWS * FINE - 1)
        columns = (column * FINE + FINE // 2 + np.arange(FINE)) % (COLUMNS * FINE)
        usable[np.ix_(rows, columns)] = bits
    return links, usable


def coast_codes(
    seabed: np.ndarray, usable: np.ndarray, filled: np.ndarray, well_known: np.ndarray
) -> np.ndarray:
    """Per fine cell: the usable corners, and whether it is deep, a shelf or unavailable.

    Deep water that is far from any of the atlas's own cells is trusted no more than a shelf.
    """
    supported = np.zeros(usable.shape, bool)
    row, column = ((np.arange(size * FINE) - FINE // 2) // FINE for size in (ROWS, COLUMNS))
    for bit, (north, east) in enumerate(CORNERS):
        cell = np.ix_(np.clip(row + north, 0, ROWS - 1), (column + east) % COLUMNS)
        usable = np.where(filled[cell], usable, usable & (15 - (1 << bit)))
        supported |= well_known[cell] & (usable >> bit & 1 > 0)
    step = PIXELS // FINE
    deepest, near_water = (
        ndimage.maximum_filter(seabed, size, mode=("nearest", "wrap"))[1::step, 1::step]
        for size in (5, 7)
    )
    kind = np.where((deepest >= SHELF_DEPTH) & supported, DEEP, SHELF)
    return np.where((near_water > 0) & (usable > 0), kind + usable, UNAVAILABLE).astype(np.int8)


def main(folder: Path) -> None:
    annual = [read(folder, "levitus_climatology.cdf", name, 160) for name in ("TEMP", "SALT")]
    monthly = read(folder, "ocean_atlas_subset.nc", "TEMP", 80)
    relief = read(folder, "etopo5.cdf", "ROSE", 180 * PIXELS).values[:-1]
    annual_depth, monthly_depth = annual[0].ZAXLEVITR.values, monthly.ZAXLEVIT19.values

    water = open_water(relief, np.isfinite(annual[0].values[0]))
    links, usable = join_cells(water)
    graph = sea_graph(links)
    temperature, salinity = (field.values.reshape(len(annual_depth), -1) for field in annual)
    # Levitus lets cold water from outside into the Sulu Sea at mid-depth, above its own warm water.
    for level in np.flatnonzero(annual_depth[:-1] >= 400)[::-1]:
        here, below = temperature[level : level + 2]
        np.copyto(here, below, where=below - here > 2)
    well_known = (donors(graph, np.isfinite(temperature[0]), 1.2) >= 0).reshape(ROWS, COLUMNS)
    fill(graph, annual_depth, temperature=temperature, salinity=salinity)
    filled = np.isfinite(temperature[0]).reshape(ROWS, COLUMNS)

    # The monthly file holds every second cell. Keep its departure from the finer annual field.
    base = resample(temperature.T, annual_depth, monthly_depth).T.reshape(-1, ROWS, COLUMNS)
    departure = np.full((12, *base.shape), np.nan, np.float32)
    departure[..., ::2, ::2] = monthly.values - base[:, ::2, ::2]
    departure = departure.reshape(12, len(monthly_depth), -1)
    for level in range(len(monthly_depth)):
        here = departure[:, level]
        donor = donors(graph, np.isfinite(here).all(0), reach=4.0 if level else 12.0)
        own = 0.7 * departure[:, level - 1] if level else 0
        here[:] = np.where(donor >= 0, here[:, donor], own)
    departure = departure.reshape(12, -1, ROWS, COLUMNS)[..., ::2, ::2]

    grid = ("depth", "latitude", "longitude")
    atlas = xr.Dataset(
        {
            "temperature": (grid, temperature.reshape(-1, ROWS, COLUMNS)),
            "salinity": (grid, salinity.reshape(-1, ROWS, COLUMNS)),
            "monthly_departure": (("month", "monthly_depth", "row", "column"), departure),
            "links": (grid[1:], links),
            "coast": (
                ("y", "x"),
                coast_codes(np.where(water, -relief, 0), usable, filled, well_known),
            ),
        },
        coords={"depth": annual_depth, "monthly_depth": monthly_depth},
        attrs={"source": "NOAA: Levitus climatology, World Ocean Atlas, ETOPO5 (public domain)"},
    )
    encoding = {name: {"zlib": True, "complevel": 9} for name in atlas}
    for name, step in (("temperature", 0.01), ("salinity", 0.01), ("monthly_departure", 0.04)):
        encoding[name] |= {"dtype": "int16", "scale_factor": np.float32(step), "_FillValue": -32768}
    atlas.to_netcdf(BUILT_IN, encoding=encoding)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/ferret-vis/data"))
