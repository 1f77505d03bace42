"""The int8 look-up tables in which a model carries its history, and what their channels are."""

import base64
import io
from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from sspkeras.history.filling import COLUMNS, ROWS
from sspkeras.history.hints import HINTS
from sspkeras.history.kernel import water_traits
from sspkeras.history.seasons import WAVES
from sspkeras_edge.geo import Box
from sspkeras_edge.inference import REACH


class Channel(NamedTuple):
    name: str
    unit: str


NORMAL_TERMS = ("mean", *WAVES)
EOFS = "eof_1", "eof_2", "eof_3"


def _normal(field: str, unit: str) -> list[Channel]:
    """A field's seasonal terms, the spread of its anomalies, and whether fields gave them."""
    terms = [Channel(f"{field}_{term}", unit) for term in NORMAL_TERMS]
    facts = Channel(f"{field}_log_spread", f"log {unit}"), Channel(f"{field}_fitted", "0 or 1")
    return [*terms, *facts]


def _responses(unit: str) -> tuple[Channel, ...]:
    return (
        Channel("per_sst", f"{unit} by level, for a degree of anomaly"),
        Channel("per_sea_level", f"{unit} by level, for a decimetre of anomaly"),
    )


# By table. A model of format 1 has only the first four.
CHANNELS = {
    "mean": (
        Channel("annual", "m/s by level"),
        Channel("deep", "m/s by level, below the last"),
        Channel("trust", "0, far from any training profile, to 1"),
    ),
    "seasons": tuple(Channel(wave, "m/s by level") for wave in WAVES),
    "shapes": (
        *_responses("m/s"),
        *(Channel(eof, "m/s by level, at one standard deviation") for eof in EOFS),
    ),
    "surface": (*_normal("sst", "degC"), *_normal("sea_level", "m")),
    "salinity_mean": (Channel("annual", "practical salinity by level"),),
    "salinity_seasons": tuple(Channel(wave, "practical salinity by level") for wave in WAVES),
    "salinity_shapes": _responses("practical salinity"),
    "local": (
        *(Channel(f"hint_{name}", "m of sea level for a degree of SST") for name in HINTS),
        Channel("topography_below_normal", "m"),  # from normal sea level to the anomalies' zero
        Channel("checked", "0 to 1"),  # where validation showed the model to beat the atlas
        Channel("checked_on_shelf", "0 to 1"),
        Channel("log_spread", "log of a factor"),  # by which validation found the spread to be off
    ),
    "seabed": (Channel("log_depth", "log m"),),
}
_READ_AROUND = ("mean", "shapes", "surface")  # over the stencil, and not only at the position


@dataclass(frozen=True)
class LookupTable:
    """`codes` is int8 (row, column, code). `channels` gives each one's count of values, in order.

    `codes @ matrix + offset` decodes a cell. A matrix that is too short for that serves each
    channel in turn. A table that goes `by_water` is never interpolated across land.
    """

    codes: np.ndarray
    matrix: np.ndarray
    offset: np.ndarray
    channels: dict[str, int]
    by_water: bool = False

    @property
    def groups(self) -> int:
        return self.codes.shape[2] // len(self.matrix)

    def decoded(self, codes: np.ndarray) -> dict[str, np.ndarray]:
        """Each channel's (..., value), from (..., code)."""
        values = codes.reshape(-1, len(self.matrix)) @ self.matrix + self.offset
        ends = np.cumsum(list(self.channels.values()))
        parts = np.split(values.reshape(*codes.shape[:-1], ends[-1]), ends[:-1], -1)
        return dict(zip(self.channels, parts, strict=True))

    def channel(self, name: str) -> np.ndarray:
        """The (row, column) map of a channel that holds one number."""
        units = np.eye(self.codes.shape[2], dtype=np.float32)
        slopes = replace(self, offset=0 * self.offset).decoded(units)[name][:, 0]
        return self.codes @ slopes + self.decoded(0 * self.codes[0, 0])[name]

    def changed(self, changes: Mapping[str, np.ndarray]) -> "LookupTable":
        """With (row, column, value) changes added to some channels. Other cells stay the same."""
        sizes, cells = self.channels.items(), self.codes.shape[:2]
        parts = [
            changes[name] if name in changes else np.zeros((*cells, n), "f4") for name, n in sizes
        ]
        change = np.concatenate(parts, 2).reshape(-1, self.matrix.shape[1])
        # A wide code's high byte is a later row of the matrix, 256 times its own.
        low, high = np.nonzero(np.isclose(256 * self.matrix[:, None], self.matrix, atol=0).all(2))
        own = np.delete(np.arange(len(self.matrix)), high)
        codes = self.codes.reshape(-1, len(self.matrix)).astype(np.float32)
        codes[:, low] += 256 * codes[:, high]
        scale = np.linalg.norm(self.matrix[own], axis=0) + 1e-9  # so that deep levels count too
        to_codes = np.linalg.pinv(self.matrix[own] / scale, 1e-4) / scale[:, None]
        new = np.empty(codes.shape, np.int8)
        new[:, [*own, *high]] = to_bytes(codes[:, own] + change @ to_codes, np.isin(own, low))
        return replace(self, codes=new.reshape(self.codes.shape))


@dataclass(frozen=True)
class Tables:
    """Every table starts at `corner`, its south and west edges. The model answers within `box`."""

    depth: np.ndarray
    box: Box
    corner: np.ndarray
    coast: np.ndarray  # the atlas's codes
    lookups: dict[str, LookupTable]
    year: float | None = None  # whose ocean the history is, unless it is of no one year

    def __getitem__(self, name: str) -> LookupTable:
        return self.lookups[name]

    def __contains__(self, name: str) -> bool:
        return name in self.lookups

    def changed(self, table: str, changes: Mapping[str, np.ndarray]) -> "Tables":
        return replace(self, lookups=self.lookups | {table: self[table].changed(changes)})

    @property
    def degrees(self) -> int:
        """The tables' height."""
        return len(self["surface"].codes)

    @property
    def knows_sea_level(self) -> bool:
        return bool(self["surface"].channel("sea_level_fitted").any())

    def water_traits(self) -> np.ndarray:
        """What tells each cell's water from another's. The tables must be global."""
        return water_traits(self["mean"].decoded(self["mean"].codes)["annual"], self.depth)

    def cropped(self, box: Box) -> "Tables":
        """Only what positions in the box look up. The tables must be global."""
        step = max(ROWS // len(table.codes) for table in self.lookups.values())

        def edges(low: float, high: float) -> tuple[int, int]:
            """Room for the stencil, and for the coarsest table's cells on either side."""
            first = min(low - REACH, low - step / 2) // step
            last = max(high + REACH, high + step / 2) // step
            return int(first) * step, int(last + 1) * step

        south, north = np.clip(edges(box.south + 90, box.north + 90), 0, ROWS).tolist()
        west, east = edges(box.west + 180, box.west + 180 + box.width)
        if east - west >= COLUMNS:
            west, east = 0, COLUMNS

        def cut(name: str, codes: np.ndarray) -> np.ndarray:
            rows, columns = (
                np.arange(first * len(codes) // ROWS, last * len(codes) // ROWS)
                for first, last in ((south, north), (west, east))
            )
            codes, size = codes[rows].take(columns, axis=1, mode="wrap"), ROWS / len(codes)
            # All tables share their edges, so some hold cells that nothing reads. Zeros compress.
            reach = max(size, (REACH + 0.5) * (name in _READ_AROUND)) + 0.01
            latitude, longitude = (rows + 0.5) * size - 90, (columns + 0.5) * size - 180
            codes[(latitude < box.south - reach) | (latitude > box.north + reach)] = 0
            codes[:, (longitude - box.west + reach) % 360 > box.width + 2 * reach] = 0
            return codes

        lookups = {name: replace(t, codes=cut(name, t.codes)) for name, t in self.lookups.items()}
        corner = np.array([south - 90, west - 180])
        return replace(
            self, box=box, corner=corner, coast=cut("coast", self.coast), lookups=lookups
        )

    def get_config(self, *, compressed: bool = True) -> dict:
        """As JSON holds it."""
        arrays = {"depth": self.depth, "corner": self.corner, "coast": self.coast}
        layouts = {}
        for name, table in self.lookups.items():
            arrays |= {f"{name}_{part}": getattr(table, part) for part in _ARRAYS}
            layouts[name] = {"channels": table.channels, "by_water": table.by_water}
        file = io.BytesIO()
        (np.savez_compressed if compressed else np.savez)(file, allow_pickle=False, **arrays)
        text = base64.b64encode(file.getvalue()).decode()
        return {"box": astuple(self.box), "year": self.year, "lookups": layouts, "arrays": text}

    @classmethod
    def from_config(cls, config: dict) -> Self:
        arrays = read_arrays(config["arrays"])
        lookups = {
            name: LookupTable(**layout | {part: arrays[f"{name}_{part}"] for part in _ARRAYS})
            for name, layout in config["lookups"].items()
        }
        box, year = Box(*config["box"]), config["year"]
        return cls(arrays["depth"], box, arrays["corner"], arrays["coast"], lookups, year)


_ARRAYS = ("codes", "matrix", "offset")


def to_bytes(codes: np.ndarray, wide: np.ndarray) -> np.ndarray:
    """Round to int8. A wide code gets a second byte at the end, worth 256 of the first."""
    codes = np.rint(codes)
    high = np.floor((codes[..., wide] + 128) / 256)
    codes[..., wide] -= 256 * high
    return np.concatenate([codes, high], -1).clip(-128, 127).astype(np.int8)


def read_arrays(text: str) -> dict[str, np.ndarray]:
    return dict(np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False))
