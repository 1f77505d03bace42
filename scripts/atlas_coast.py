"""The atlas's quarter-degree maps: the seabed, the kind of water, and the cells that it may use."""

import numpy as np
from atlas_relief import EVERY_WAY, HEIGHT, PIXELS, STEPS, WIDTH, Relief, blocks, neighbours
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from sspkeras.history.atlas import DEEP, DEPTH, ENCLOSED, FINE, SHELF, UNAVAILABLE
from sspkeras.history.filling import COLUMNS, ROWS, donors, downhill, sea_graph
from sspkeras.levels import PRESSURE_GRADIENT
from sspkeras_edge.geo import EARTH_RADIUS_KM

SIDE = PIXELS // FINE  # of a fine cell, in pixels
CORNERS = ((0, 0), (0, 1), (1, 0), (1, 1))
SHELF_DEPTH = 200
SHALLOWEST = 5  # ETOPO5 gives 1 m to water that it has no sounding for
LOWLAND = 30  # metres: ground beside the sea that may hide a harbour or a river
MARGIN = 3  # pixels beyond four cells through which water may wind and still join them
OTHER_WATER = 4.0  # m/s between the two sides of a sill that make them different seas
OPEN_KM, EXPOSED_KM = 22, 40  # open sea is this far from land, and an open coast this near to it


def coast_maps(
    relief: Relief, speed: np.ndarray, measured: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The coast map's codes, and the seabed in metres.

    `speed` is the filled atlas's annual mean, and `measured` says where the climatology had its
    own water. Both are (level, cell).
    """
    pixel = _deepest_pixels(relief)
    corners = _corner_cells()
    usable = _joined_corners(relief, pixel) & _near_the_sea(relief)[..., None]
    wet = usable.any(-1)
    usable[wet], stranded = _on_this_side(relief, speed, pixel[wet], corners[wet], usable[wet])

    enclosed = blocks(_unknown_basins(relief, speed, measured), SIDE).any(-1)
    sheltered = _sheltered(relief, measured[0])
    enclosed |= sheltered.flat[pixel] & ~blocks(relief.sea & ~sheltered, SIDE).any(-1)
    enclosed[wet] |= stranded

    depth = np.where(relief.sea, -relief.height, 0)
    deepest = ndimage.maximum_filter(depth, SIDE + 2, mode=("nearest", "wrap"))[1::SIDE, 1::SIDE]
    # Deep water that is far from any measured cell is trusted no more than a shelf.
    near_measured = donors(sea_graph(relief.links), measured[0], reach_km=135) >= 0
    deep = (deepest >= SHELF_DEPTH) & (near_measured[corners] & usable).any(-1)
    codes = np.select([enclosed, deep], [ENCLOSED, DEEP], SHELF) + usable @ (1 << np.arange(4))

    count = blocks(relief.sea, SIDE).sum(-1)
    mean = np.where(count, blocks(depth, SIDE).sum(-1) / np.maximum(count, 1), depth.flat[pixel])
    return np.where(wet, codes, UNAVAILABLE).astype(np.int8), wet * np.maximum(mean, SHALLOWEST)


def _deepest_pixels(relief: Relief) -> np.ndarray:
    """The pixel that stands for each fine cell: its deepest, or with no sea, the nearest."""
    height = blocks(np.where(relief.sea, relief.height, np.inf), SIDE)
    within = np.where(np.isfinite(height).any(-1), height.argmin(-1), SIDE**2 // 2)
    return np.take_along_axis(blocks(relief.nearest_sea, SIDE), within[..., None], -1)[..., 0]


def _near_the_sea(relief: Relief) -> np.ndarray:
    """Fine cells that hold sea, or may: ETOPO5's shore is a pixel or two out, and misses harbours.

    High ground at the head of an inlet is land. What water it has is a lake.
    """
    sea = relief.sea.astype(np.uint8)
    own, touching, nearby = (
        ndimage.convolve(sea, np.ones((size, size)), mode="wrap")[1::SIDE, 1::SIDE]
        for size in (SIDE, SIDE + 2, SIDE + 4)
    )
    low = blocks(relief.height, SIDE).min(-1) < LOWLAND
    return (own > 0) | (touching >= 3) | (low & (nearby > 0))


def _corner_cells() -> np.ndarray:
    """(row, column, corner): the one-degree cells whose centres surround each fine cell."""
    row, column = ((np.arange(size * FINE) - FINE // 2) // FINE for size in (ROWS, COLUMNS))
    cells = [
        np.clip(row[:, None] + north, 0, ROWS - 1) * COLUMNS + (column + east) % COLUMNS
        for north, east in CORNERS
    ]
    return np.stack(cells, -1)


def _joined_corners(relief: Relief, pixel: np.ndarray) -> np.ndarray:
    """(row, column, corner): whether the sea's surface joins them without a long way round."""
    corners = _corner_cells()
    joined = np.zeros(corners.shape, bool)
    span = np.arange(-MARGIN, 2 * PIXELS + MARGIN)
    for row, column in np.ndindex(ROWS + 1, COLUMNS):
        south, west = (row - 1) * PIXELS + span[0], column * PIXELS + span[0]
        rows = np.clip((row - 1) * PIXELS + span, 0, HEIGHT - 1)
        window = relief.sea[rows[:, None], (column * PIXELS + span) % WIDTH]
        fine_rows = np.clip(row * FINE - FINE // 2 + np.arange(FINE), 0, ROWS * FINE - 1)
        square = np.ix_(fine_rows, (column * FINE + FINE // 2 + np.arange(FINE)) % (COLUMNS * FINE))
        if window.all() or not window.any():
            joined[square] = window.all()
            continue
        anchors = relief.anchor[corners[square][0, 0]]
        y, x = np.divmod(np.append(anchors, pixel[square]), WIDTH)
        bodies = np.pad(ndimage.label(window, EVERY_WAY)[0], (0, 1))  # beyond the window is land
        body = bodies[np.clip(y - south, -1, len(span)), np.minimum((x - west) % WIDTH, len(span))]
        corner, fine = body[:4] * (anchors >= 0), body[4:].reshape(FINE, FINE, 1)
        joined[square] = (fine == corner) & (fine > 0)
    return joined


def _on_this_side(
    relief: Relief, speed: np.ndarray, pixel: np.ndarray, corners: np.ndarray, usable: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The usable corners, less those whose deep water is another basin's; and where all were."""
    home, floor = relief.owner.flat[pixel][:, None], relief.joined.flat[pixel][:, None]
    difference = np.zeros(corners.shape)
    for level, lower in enumerate(downhill(relief.links, DEPTH)):
        basin = connected_components(sea_graph(relief.links, DEPTH[level]), directed=False)[1]
        parted = (basin[lower][corners] != basin[lower][home]) & (level <= floor)
        difference = np.fmax(difference, parted * abs(speed[level, corners] - speed[level, home]))
    least = np.where(usable, difference, np.inf).min(-1, keepdims=True)
    return usable & (difference <= np.maximum(least, OTHER_WATER)), least[:, 0] > OTHER_WATER


def _unknown_basins(relief: Relief, speed: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Pixels below a sill that no measured water passes, where the water outside is different."""
    pixels = np.flatnonzero(relief.sea)
    owner, joined = relief.owner.flat[pixels], relief.joined.flat[pixels]
    bottom = DEPTH.searchsorted(-relief.height.flat[pixels], "right") - 1
    # By level and cell: the nearest measured cell at the last level that joined it to one.
    source, sill = np.zeros((2, *measured.shape), int)
    for level, depth in enumerate(DEPTH):
        donor = donors(sea_graph(relief.links, depth), measured[level])
        source[level] = np.where(donor >= 0, donor, source[level - 1])
        sill[level] = np.where(donor >= 0, level, sill[level - 1])
    source, sill = source[joined, owner], sill[joined, owner]
    below = DEPTH[bottom] - DEPTH[sill]
    change = speed[bottom, source] - speed[sill, source] - PRESSURE_GRADIENT * below
    unknown = np.zeros(relief.sea.shape, bool)
    unknown.flat[pixels] = (DEPTH[sill] < 1500) & (below > 100) & (abs(change) > OTHER_WATER)
    return unknown


def _sheltered(relief: Relief, measured: np.ndarray) -> np.ndarray:
    """Pixels of fjords, estuaries and lagoons: far, by water, from any measured open sea."""
    shore = np.flatnonzero(~relief.sea & ndimage.binary_dilation(relief.sea, EVERY_WAY))
    pixels = np.flatnonzero(relief.sea & ndimage.maximum_filter(~relief.sea, (19, 121)))
    points = _points(pixels)
    wide = relief.sea.copy()
    wide.flat[pixels] = np.isinf(KDTree(_points(shore)).query(points, 1, 0, 2, OPEN_KM)[0])
    bodies, _ = ndimage.label(wide, EVERY_WAY)
    centres = bodies[PIXELS // 2 :: PIXELS, PIXELS // 2 :: PIXELS].ravel()
    open_sea = np.isin(bodies, centres[measured]) & wide

    node = np.full(relief.sea.size, -1)
    node[pixels] = np.arange(len(pixels))
    ends = np.hstack([[node[pixels], node[near]] for near in neighbours(pixels, STEPS[:4])])
    ends = ends[:, ends[1] >= 0]
    length = np.linalg.norm(points[ends[0]] - points[ends[1]], axis=1)
    graph = coo_array((length, tuple(ends)), shape=(len(pixels),) * 2).tocsr()
    starts = np.flatnonzero(open_sea.flat[pixels])
    way = dijkstra(graph, directed=False, indices=starts, min_only=True, limit=EXPOSED_KM)
    sheltered = np.zeros(relief.sea.shape, bool)
    sheltered.flat[pixels] = np.isinf(way)
    return sheltered


def _points(pixels: np.ndarray) -> np.ndarray:
    """(pixel, 3) in kilometres from the Earth's centre."""
    from_pole, east = np.radians((np.stack(np.divmod(pixels, WIDTH)) + 0.5) / PIXELS)
    across = np.sin(from_pole)
    return EARTH_RADIUS_KM * np.c_[across * np.cos(east), across * np.sin(east), np.cos(from_pole)]
