"""Packing a history into tables small enough to ride inside a model, and unpacking it again."""

import numpy as np

from sspkeras.fusion.tables import (
    CHANNELS,
    EOFS,
    NORMAL_TERMS,
    RESPONSES,
    WAVES,
    LookupTable,
    Tables,
)
from sspkeras.history.atlas import Atlas
from sspkeras.history.history import History
from sspkeras.history.normals import Normal
from sspkeras.levels import levels_below, typical_spread
from sspkeras_edge.geo import GLOBE
from sspkeras_edge.profile import interpolation

MEAN_COMPONENTS, SHAPE_COMPONENTS = 32, 14
STEP = 0.14  # of a code, in typical spreads along a unit vector
# The step of each channel of a normal, in its order. A step of 0 drops a term.
_SST_STEPS = 0.03, 0.12, 0.1, 0.03, 0.03, 0.2, 1
_SEA_LEVEL_STEPS = 0.004, 0.003, 0.003, 0, 0, 0.2, 1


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
        self.mean_matrix[-1, -1] = 1 / 16  # the trust
        self.mean_offset = np.append(self.offset @ to_levels, np.float32(0))

        upper = prior.depth < levels_below(depth)[0]
        shapes = _shapes(prior)[atlas.sea[:: prior.step, :: prior.step]][..., upper]
        shapes = shapes.reshape(-1, upper.sum())
        basis = _basis(shapes, prior.depth[upper], SHAPE_COMPONENTS)
        largest = np.abs(shapes @ _inverse(basis, prior.depth[upper])).max(0)
        basis *= np.maximum(1.2 * largest / 127, STEP)[:, None]
        self.to_shape_codes = _inverse(basis, prior.depth[upper])
        self.shape_matrix = (basis @ interpolation(prior.depth[upper], depth)).astype(np.float32)
        self.surface = _surface_table(prior)

    def pack(self, history: History) -> Tables:
        levels = len(self.depth)
        mean = _bytes((history.mean - self.offset) @ self.to_mean_codes, self.wide)
        mean = np.dstack([mean, np.rint(16 * history.trust).astype(np.int8)])
        shapes = _shapes(history)[..., : len(self.to_shape_codes)] @ self.to_shape_codes
        shapes = np.rint(shapes).clip(-127, 127).astype(np.int8).reshape(*shapes.shape[:2], -1)
        sizes = _sized("mean", [levels, len(levels_below(self.depth)), 1])
        lookups = {
            "mean": LookupTable(mean, self.mean_matrix, self.mean_offset, sizes, by_water=True),
            "shapes": LookupTable(
                shapes, self.shape_matrix, np.zeros(levels, np.float32), _sized("shapes", [levels])
            ),
            "surface": self.surface,
        }
        return Tables(self.depth, GLOBE, np.array([-90, -180]), self.coast, lookups)


def unpack(tables: Tables) -> History:
    """The history, on the model's levels and those below. The tables must be global."""
    below = levels_below(tables.depth)
    maps = {k: v for t in tables.lookups.values() for k, v in t.decoded(t.codes).items()}

    def profiles(*names: str) -> np.ndarray:
        return np.pad(np.stack([maps[n] for n in names], 2), [(0, 0)] * 3 + [(0, len(below))])

    def normal(field: str) -> Normal:
        terms = np.dstack([maps[f"{field}_{term}"] for term in NORMAL_TERMS])
        spread, fitted = (maps[f"{field}_{name}"][..., 0] for name in ("log_spread", "fitted"))
        return Normal(terms, np.exp(spread), fitted > 0.5)

    return History(
        depth=np.append(tables.depth, below),
        mean=np.dstack([maps["annual"], maps["deep"]]),
        waves=profiles(*WAVES),
        responses=profiles(*RESPONSES),
        eofs=profiles(*EOFS),
        trust=maps["trust"][..., 0],
        sst=normal("sst"),
        sea_level=normal("sea_level"),
    )


def _sized(table: str, sizes: list[int]) -> dict[str, int]:
    names = [channel.name for channel in CHANNELS[table]]
    return dict(zip(names, np.broadcast_to(sizes, len(names)).tolist(), strict=True))


def _shapes(history: History) -> np.ndarray:
    return np.concatenate([history.waves, history.responses, history.eofs], 2)


def _surface_table(history: History) -> LookupTable:
    normals = history.sst, history.sea_level
    values = np.dstack([np.dstack([n.terms, np.log(n.spread), n.known]) for n in normals])
    steps = np.array([*_SST_STEPS, *_SEA_LEVEL_STEPS])
    kept = np.flatnonzero(steps)
    wide = kept % len(_SST_STEPS) == 0  # the means
    matrix = np.diag(steps)[kept]
    matrix = np.vstack([matrix, 256 * matrix[wide]]).astype(np.float32)
    codes = _bytes(values[..., kept] / steps[kept], wide)
    return LookupTable(codes, matrix, np.zeros(len(steps), np.float32), _sized("surface", [1]))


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
