"""A history packed into int8 look-up tables, small enough to ride inside a model."""

import base64
import io
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from sspkeras.history.atlas import FINE, Atlas
from sspkeras.history.filling import COLUMNS, ROWS
from sspkeras.history.history import SHAPES, History
from sspkeras.history.surface import Normal
from sspkeras.levels import interpolation, levels_below, typical_spread
from sspkeras_edge.geo import GLOBE, Box
from sspkeras_edge.inference import REACH

MEAN_COMPONENTS, SHAPE_COMPONENTS = 32, 14
STEP = 0.14  # of a code, in typical spreads along a unit vector
# For SST, then sea level: five seasonal terms, the logarithm of the spread, and whether fitted.
# A step of 0 drops a term.
_SURFACE_STEPS = np.array(
    [[0.03, 0.12, 0.1, 0.03, 0.03, 0.2, 1], [0.004, 0.003, 0.003, 0, 0, 0.2, 1]]
)


@dataclass(frozen=True)
class Tables:
    """Each table is (row, column, channel) from `south`, `west`; `codes @ its matrix` decodes it.

    `mean` decodes, with `mean_offset`, to the annual profile on `depth`, the atlas on the levels
    below, and the trust. `shapes` holds nine profiles a cell, on cells of `step` degrees.
    """

    depth: np.ndarray
    area: np.ndarray  # south, north, west, east: where the model answers
    corner: np.ndarray  # the tables' south and west edges
    coast: np.ndarray
    mean: np.ndarray
    mean_matrix: np.ndarray
    mean_offset: np.ndarray
    shapes: np.ndarray
    shape_matrix: np.ndarray
    surface: np.ndarray
    surface_matrix: np.ndarray

    @property
    def box(self) -> Box:
        return Box(*self.area.tolist())

    @property
    def step(self) -> int:
        return self.surface.shape[0] // self.shapes.shape[0]

    @property
    def knows_sea_level(self) -> bool:
        return bool((self.surface @ self.surface_matrix[:, -1]).any())

    def cropped(self, box: Box) -> "Tables":
        """Only what positions in the box look up. The tables must be global."""
        step = self.step

        def edges(low: float, high: float) -> tuple[int, int]:
            """Room for the stencil, and for the cells of `shapes` on either side."""
            first = min(low - REACH, low - step / 2) // step
            last = max(high + REACH, high + step / 2) // step
            return int(first) * step, int(last + 1) * step

        south, north = np.clip(edges(box.south + 90, box.north + 90), 0, ROWS).tolist()
        west, east = edges(box.west + 180, box.west + 180 + box.width)
        if east - west >= COLUMNS:
            west, east = 0, COLUMNS

        def cut(table: np.ndarray) -> np.ndarray:
            rows, columns = (
                np.arange(first * len(table) // ROWS, last * len(table) // ROWS)
                for first, last in ((south, north), (west, east))
            )
            return table[rows].take(columns, axis=1, mode="wrap")

        parts = {name: cut(getattr(self, name)) for name in ("coast", "mean", "shapes", "surface")}
        area = np.array([box.south, box.north, box.west, box.east], float)
        return replace(self, area=area, corner=np.array([south - 90, west - 180]), **parts)

    def history(self) -> History:
        """Unpacked again, on `depth` and the levels below. The tables must be global."""
        below = levels_below(self.depth)
        mean = self.mean @ self.mean_matrix + self.mean_offset
        shapes = self.shapes.reshape(*self.shapes.shape[:2], SHAPES, -1) @ self.shape_matrix
        shapes = np.pad(shapes, [(0, 0)] * 3 + [(0, len(below))])
        surface = (self.surface @ self.surface_matrix).reshape(ROWS, COLUMNS, 2, -1)
        sst, sea_level = (
            Normal(field[..., :5], np.exp(field[..., 5]), field[..., 6] > 0.5)
            for field in np.moveaxis(surface, 2, 0)
        )
        depth = np.append(self.depth, below)
        return History(depth, mean[..., :-1], shapes, mean[..., -1], sst, sea_level)

    def to_text(self) -> str:
        file = io.BytesIO()
        np.savez_compressed(file, **{f.name: getattr(self, f.name) for f in fields(self)})
        return base64.b64encode(file.getvalue()).decode()

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls(**np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False))


class Packer:
    """Packs histories for a model on `depth`.

    Its bases come from the prior alone, so no profile can reach another fold's table through them.
    """

    def __init__(self, prior: History, atlas: Atlas, depth: np.ndarray) -> None:
        self.depth, self.coast = depth, atlas.coast
        self.offset = prior.mean[atlas.sea].mean(0)
        centred = prior.mean[atlas.sea] - self.offset
        basis = _basis(centred, prior.depth, MEAN_COMPONENTS) * STEP
        self.to_mean_codes = _inverse(basis, prior.depth)
        self.wide = np.abs(centred @ self.to_mean_codes).max(0) > 110
        to_levels = interpolation(prior.depth, np.append(depth, levels_below(depth)))
        matrix = np.vstack([basis, 256 * basis[self.wide]]) @ to_levels
        self.mean_matrix = np.pad(matrix, (0, 1)).astype(np.float32)
        self.mean_matrix[-1, -1] = 1 / 16
        self.mean_offset = np.append(self.offset @ to_levels, np.float32(0))

        upper = prior.depth < levels_below(depth)[0]
        shapes = prior.shapes[atlas.sea[:: prior.step, :: prior.step]][..., upper]
        shapes = shapes.reshape(-1, upper.sum())
        basis = _basis(shapes, prior.depth[upper], SHAPE_COMPONENTS)
        largest = np.abs(shapes @ _inverse(basis, prior.depth[upper])).max(0)
        basis *= np.maximum(1.2 * largest / 127, STEP)[:, None]
        self.to_shape_codes = _inverse(basis, prior.depth[upper])
        self.shape_matrix = (basis @ interpolation(prior.depth[upper], depth)).astype(np.float32)
        self.surface, self.surface_matrix = _pack_surface(prior)

    def pack(self, history: History) -> Tables:
        mean = _bytes((history.mean - self.offset) @ self.to_mean_codes, self.wide)
        trust = np.rint(16 * history.trust).astype(np.int8)
        shapes = history.shapes[..., : len(self.to_shape_codes)] @ self.to_shape_codes
        shapes = np.rint(shapes).clip(-127, 127).astype(np.int8)
        return Tables(
            depth=self.depth,
            area=np.array([GLOBE.south, GLOBE.north, GLOBE.west, GLOBE.east], float),
            corner=np.array([-90, -180]),
            coast=self.coast.reshape(ROWS * FINE, COLUMNS * FINE, 1),
            mean=np.dstack([mean, trust]),
            mean_matrix=self.mean_matrix,
            mean_offset=self.mean_offset,
            shapes=shapes.reshape(*shapes.shape[:2], -1),
            shape_matrix=self.shape_matrix,
            surface=self.surface,
            surface_matrix=self.surface_matrix,
        )


def _pack_surface(history: History) -> tuple[np.ndarray, np.ndarray]:
    normals = history.sst, history.sea_level
    values = np.dstack([np.dstack([n.terms, np.log(n.spread), n.known]) for n in normals])
    steps = _SURFACE_STEPS.ravel()
    kept = np.flatnonzero(steps)
    wide = kept % _SURFACE_STEPS.shape[1] == 0
    matrix = np.diag(steps)[kept]
    codes = _bytes(values[..., kept] / steps[kept], wide)
    return codes, np.vstack([matrix, 256 * matrix[wide]]).astype(np.float32)


def _bytes(codes: np.ndarray, wide: np.ndarray) -> np.ndarray:
    """Round to int8. A wide channel gets a second byte at the end, worth 256 of the first."""
    codes = np.rint(codes)
    high = np.floor((codes[..., wide] + 128) / 256)
    codes[..., wide] -= 256 * high
    return np.concatenate([codes, high], -1).clip(-128, 127).astype(np.int8)


def _basis(profiles: np.ndarray, depth: np.ndarray, count: int) -> np.ndarray:
    """The main vertical shapes of these profiles, and of any smooth correction to them."""
    spread, level = typical_spread(depth), np.arange(len(depth)) / len(depth)
    scaled = (profiles / spread).astype(float)
    smooth = np.exp(-abs(level - level[:, None]) / 0.3)
    _, vectors = np.linalg.eigh(scaled.T @ scaled / len(scaled) + 0.05 * smooth)
    return vectors[:, : -count - 1 : -1].T * spread


def _inverse(basis: np.ndarray, depth: np.ndarray) -> np.ndarray:
    spread = typical_spread(depth)
    return (np.linalg.pinv(basis / spread) / spread[:, None]).astype(np.float32)
