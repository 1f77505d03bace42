"""Packing a history into tables small enough to ride inside a model."""

from dataclasses import replace

import numpy as np

from sspkeras.fusion.tables import CHANNELS, LookupTable, Tables, to_bytes
from sspkeras.history.atlas import Atlas
from sspkeras.history.filling import fill_land
from sspkeras.history.history import History
from sspkeras.levels import levels_below, typical_spread
from sspkeras_edge.geo import GLOBE
from sspkeras_edge.inference import SEA_LEVEL_RISE
from sspkeras_edge.profile import interpolation

# By table: how many vertical components a profile keeps, and the step of their codes, in typical
# spreads of sound speed along a unit vector.
COMPONENTS = {
    "mean": (32, 0.2),
    "seasons": (10, 0.25),
    "shapes": (14, 0.2),
    "salinity_mean": (14, 0.045),
    "salinity_seasons": (4, 0.06),
    "salinity_shapes": (5, 0.02),
}
# The step of each channel, in its table's order. A step of 0 drops a channel.
_STEPS = {
    "surface": (*(0.04, 0.12, 0.1, 0.04, 0.04, 0.2, 1), *(0.004, 0.004, 0.004, 0, 0, 0.2, 1)),
    "local": (0.01, 0.01, 0.01, 0.01, 0.004, 0.004, 0.2, 0.2, 0.04),
    "seabed": (0.1,),
}
ANOMALY_YEAR = 2003.0  # the middle of the years from whose mean altimeters give their anomalies


class Packer:
    """Packs histories for a model on `depth`.

    Its bases come from the prior alone, so no profile can reach another fold's table through them.
    """

    def __init__(self, prior: History, atlas: Atlas, depth: np.ndarray) -> None:
        self.depth, self.coast, self.sea, self.codecs = depth, atlas.coast, atlas.sea, {}
        for name, profiles in _profiles(prior).items():
            levels = np.append(depth, levels_below(depth)) if name == "mean" else depth
            step = len(atlas.sea) // len(profiles)
            at_sea = profiles[atlas.sea[step // 2 :: step, step // 2 :: step]]
            self.codecs[name] = _Codec(at_sea, prior.depth, levels, *COMPONENTS[name])
        normals = [
            np.dstack([n.terms, np.log(n.spread), n.known]) for n in (prior.sst, prior.sea_level)
        ]
        rise = SEA_LEVEL_RISE * (prior.year - ANOMALY_YEAR) + 0 * prior.trust
        seabed = fill_land(np.where(atlas.seabed > 0, atlas.seabed, np.nan))
        self.fixed = {
            "surface": _numbers("surface", np.dstack(normals)),
            "local": replace(
                _numbers("local", np.dstack([prior.hints, rise, *[0 * rise] * 3])), by_water=True
            ),
            "seabed": _numbers("seabed", np.log(seabed)[..., None]),
        }

    def pack(self, history: History) -> Tables:
        lookups = {
            n: self.codecs[n].table(n, profiles) for n, profiles in _profiles(history).items()
        }
        for name in ("seasons", "salinity_mean", "salinity_seasons"):
            lookups[name].codes[~self.sea] = 0  # never read, and zeros compress
        mean, levels = lookups["mean"], len(self.depth)
        matrix = np.pad(mean.matrix, (0, 1))
        matrix[-1, -1] = 1 / 16
        lookups["mean"] = LookupTable(
            np.dstack([mean.codes, np.rint(16 * history.trust).astype(np.int8)]),
            matrix,
            np.pad(mean.offset, (0, 1)),
            {"annual": levels, "deep": len(mean.offset) - levels, "trust": 1},
            by_water=True,
        )
        corner = np.array([-90, -180])
        return Tables(self.depth, GLOBE, corner, self.coast, lookups | self.fixed, history.year)


def _profiles(history: History) -> dict[str, np.ndarray]:
    """Each table's (row, column, channel, level)."""
    speed, salinity = history.speed, history.salinity
    return {
        "mean": speed.mean[:, :, None],
        "seasons": speed.waves,
        "shapes": np.concatenate([speed.responses, history.eofs], 2),
        "salinity_mean": salinity.mean[:, :, None],
        "salinity_seasons": salinity.waves,
        "salinity_shapes": salinity.responses,
    }


class _Codec:
    """The main vertical shapes of some (cell, channel, level) profiles, and of smooth changes."""

    def __init__(
        self, profiles: np.ndarray, depth: np.ndarray, levels: np.ndarray, count: int, step: float
    ) -> None:
        self.used, alone = depth.searchsorted(levels[-1]) + 1, profiles.shape[1] == 1
        depth, profiles = depth[: self.used], profiles[..., : self.used].reshape(-1, self.used)
        self.offset = profiles.mean(0, float).astype(np.float32) * alone
        spread, place = typical_spread(depth), np.arange(len(depth)) / len(depth)
        scaled = (profiles - self.offset) / spread
        smooth = 2.5 * step**2 * np.exp(-abs(place - place[:, None]) / 0.3)
        vectors = np.linalg.eigh(scaled.T @ scaled / len(scaled) + smooth)[1][:, : -count - 1 : -1]
        largest = 1.1 * abs(scaled @ vectors).max(0)
        # A mean's codes take a second byte where they need it. Others take longer steps.
        steps = np.full(len(largest), step) if alone else np.maximum(largest / 127, step)
        self.wide = largest / steps > 128
        self.to_codes = (vectors / steps / spread[:, None]).astype(np.float32)
        basis, self.to_levels = vectors.T * steps[:, None] * spread, interpolation(depth, levels)
        matrix = _shortened(basis @ self.to_levels, np.where(self.wide, 8, 16)[:, None])
        self.matrix = np.vstack([matrix, 256 * matrix[self.wide]])

    def table(self, name: str, profiles: np.ndarray) -> LookupTable:
        codes = to_bytes((profiles[..., : self.used] - self.offset) @ self.to_codes, self.wide)
        sizes = {channel.name: self.matrix.shape[1] for channel in CHANNELS[name]}
        by_water = not name.endswith("shapes")
        codes, offset = codes.reshape(*codes.shape[:2], -1), self.offset @ self.to_levels
        return LookupTable(codes, self.matrix, offset, sizes, by_water)


def _shortened(values: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """Float32 with its last `bits` zero, which is still finer than the codes, and compresses."""
    whole, bits = values.astype(np.float32).view(np.uint32), bits.astype(np.uint32)
    return ((whole + (1 << bits - 1)) >> bits << bits).view(np.float32)


def _numbers(name: str, values: np.ndarray) -> LookupTable:
    steps = np.array(_STEPS[name])
    kept = np.flatnonzero(steps)
    codes, matrix = values[..., kept] / steps[kept], np.diag(steps)[kept]
    wide = np.array([CHANNELS[name][n].name.endswith("_mean") for n in kept])
    matrix = np.vstack([matrix, 256 * matrix[wide]]).astype(np.float32)
    sizes = {channel.name: 1 for channel in CHANNELS[name]}
    return LookupTable(to_bytes(codes, wide), matrix, np.zeros(len(steps), np.float32), sizes)
