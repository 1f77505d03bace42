"""The int8 look-up tables in which a model carries its history, and what their channels are."""

import base64
import io
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from sspkeras.history.filling import COLUMNS, ROWS
from sspkeras_edge.geo import Box
from sspkeras_edge.inference import REACH


class Channel(NamedTuple):
    name: str
    unit: str


WAVES = ("annual_cos", "annual_sin", "half_year_cos", "half_year_sin")
NORMAL_TERMS = ("mean", *WAVES)
RESPONSES, EOFS = ("per_sst", "per_sea_level"), ("eof_1", "eof_2", "eof_3")


def _normal(field: str, unit: str) -> list[Channel]:
    """A field's seasonal terms, the spread of its anomalies, and whether fields gave them."""
    terms = [Channel(f"{field}_{term}", unit) for term in NORMAL_TERMS]
    facts = Channel(f"{field}_log_spread", f"log {unit}"), Channel(f"{field}_fitted", "0 or 1")
    return [*terms, *facts]


CHANNELS = {
    "mean": (
        Channel("annual", "m/s by level"),
        Channel("deep", "m/s by level, below the last"),
        Channel("trust", "0, far from any training profile, to 1"),
    ),
    "shapes": (
        *(Channel(wave, "m/s by level") for wave in WAVES),
        Channel("per_sst", "m/s by level, for a degree of anomaly"),
        Channel("per_sea_level", "m/s by level, for a decimetre of anomaly"),
        *(Channel(eof, "m/s by level, at one standard deviation") for eof in EOFS),
    ),
    "surface": (*_normal("sst", "degC"), *_normal("sea_level", "m")),
}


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

    def matrix_of(self, name: str) -> np.ndarray:
        """What takes codes to one channel, but for its offset."""
        units = np.eye(self.codes.shape[2], dtype=np.float32)
        return replace(self, offset=0 * self.offset).decoded(units)[name]

    def channel(self, name: str) -> np.ndarray:
        """The (row, column) map of a channel that holds one number, and has no offset."""
        return self.codes @ self.matrix_of(name)[:, 0]


@dataclass(frozen=True)
class Tables:
    """Every table starts at `corner`, its south and west edges. The model answers within `box`."""

    depth: np.ndarray
    box: Box
    corner: np.ndarray
    coast: np.ndarray  # the atlas's codes
    lookups: dict[str, LookupTable]

    def __getitem__(self, name: str) -> LookupTable:
        return self.lookups[name]

    @property
    def degrees(self) -> int:
        """The tables' height."""
        return len(self["surface"].codes)

    @property
    def knows_sea_level(self) -> bool:
        return bool(self["surface"].channel("sea_level_fitted").any())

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

        def cut(codes: np.ndarray) -> np.ndarray:
            rows, columns = (
                np.arange(first * len(codes) // ROWS, last * len(codes) // ROWS)
                for first, last in ((south, north), (west, east))
            )
            return codes[rows].take(columns, axis=1, mode="wrap")

        lookups = {name: replace(t, codes=cut(t.codes)) for name, t in self.lookups.items()}
        return Tables(self.depth, box, np.array([south - 90, west - 180]), cut(self.coast), lookups)

    def get_config(self) -> dict:
        """As JSON holds it."""
        arrays = {"depth": self.depth, "corner": self.corner, "coast": self.coast}
        layouts = {}
        for name, table in self.lookups.items():
            arrays |= {f"{name}_{part}": getattr(table, part) for part in _ARRAYS}
            layouts[name] = {"channels": table.channels, "by_water": table.by_water}
        file = io.BytesIO()
        np.savez_compressed(file, allow_pickle=False, **arrays)
        text = base64.b64encode(file.getvalue()).decode()
        return {"box": astuple(self.box), "lookups": layouts, "arrays": text}

    @classmethod
    def from_config(cls, config: dict) -> Self:
        arrays = read_arrays(config["arrays"])
        lookups = {
            name: LookupTable(**layout | {part: arrays[f"{name}_{part}"] for part in _ARRAYS})
            for name, layout in config["lookups"].items()
        }
        return cls(arrays["depth"], Box(*config["box"]), arrays["corner"], arrays["coast"], lookups)


_ARRAYS = ("codes", "matrix", "offset")


def read_arrays(text: str) -> dict[str, np.ndarray]:
    return dict(np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False))
