"""One satellite message: a square of SST, perhaps with sea level and casts. See docs/packet.md."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from sspkeras_edge.errors import InputError, check_format
from sspkeras_edge.geo import Box, wrap_longitude
from sspkeras_edge.inference.stencil import SEA_LEVEL_RANGE, SST_RANGE
from sspkeras_edge.link.cast_coder import NO_CASTS, PARTS, WIDTH, as_casts, code_casts
from sspkeras_edge.link.cell_coder import MISSING, RangeDecoder, RangeEncoder, code_square
from sspkeras_edge.link.checksum import CHECKSUM_BYTES, KEY_VARIABLE, checksum, read_key
from sspkeras_edge.times import DAY_SECONDS

FORMAT_VERSION = 2  # that of a packet with casts; one without is still written as version 1
PACKET_ENDINGS = (".sbd", ".hex")
MOST_BYTES = 100_000
MOST_CELLS = 128  # on a side
MOST_DAYS = 32  # in a period
STEPS = tuple((16 + index % 16) << (index // 16) for index in range(128))  # 0.001 C, or 0.1 mm
_HEADER_BITS = (3, 1, 1, 16, 5, 16, 7, 7)
_SEA_LEVEL_BITS = (11, 5)


class Period(NamedTuple):
    """Whole UTC days, counted from 1970-01-01."""

    first_day: int
    days: int

    @property
    def start(self) -> np.datetime64:
        return np.datetime64(self.first_day * DAY_SECONDS, "s")

    @property
    def end(self) -> np.datetime64:
        return np.datetime64((self.first_day + self.days) * DAY_SECONDS, "s")

    @property
    def middle(self) -> float:
        return self.first_day + self.days / 2

    def __str__(self) -> str:
        first = np.datetime64(self.first_day, "D")
        return f"{first}" if self.days == 1 else f"{first} to {first + (self.days - 1)}"


class Scale(NamedTuple):
    """A field's levels: `anchor` plus whole steps, as many as it takes to cover `limits`."""

    name: str
    unit: float
    anchor: float
    limits: tuple[float, float]

    def levels(self, step: int) -> np.ndarray:
        below, above = (round(abs(limit - self.anchor) / self.unit) for limit in self.limits)
        steps = np.arange(-below // step, 1 - (-above // step))
        return np.clip(self.anchor + steps * step * self.unit, *self.limits)

    def quantise(self, values: np.ndarray, step: int) -> np.ndarray:
        low, high = self.limits
        if (wrong := values[(values < low) | (values > high)]).size:
            raise InputError(f"{self.name} {wrong[0]:g} is not between {low:g} and {high:g}")
        levels = self.levels(step)
        nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, values)
        return np.where(np.isnan(values), MISSING, nearest)


# SST, then sea level. Analyses put sea ice at -1.8 C, so that value is exact at every step.
SCALES = (Scale("SST", 1e-3, -1.8, SST_RANGE), Scale("sea level", 1e-4, 0.0, SEA_LEVEL_RANGE))


class Header(NamedTuple):
    """`south` and `west` are the square's edges; `periods` are SST's, then sea level's if any."""

    south: int
    west: int
    side: int
    step: int
    periods: tuple[Period, ...]
    keyed: bool = False
    has_casts: bool = False

    @property
    def box(self) -> Box:
        east = wrap_longitude(self.west + self.side)
        return Box(self.south, self.south + self.side, self.west, east)

    @property
    def casts_origin(self) -> tuple[tuple[int, int], int]:
        """The square's middle in parts of a degree, and the SST's first day."""
        half = self.side * PARTS // 2
        middle = (self.south + 90) * PARTS + half, (self.west * PARTS + half) % (360 * PARTS)
        return middle, self.periods[0].first_day

    def to_bytes(self) -> bytes:
        sst, *sea_level = self.periods
        if not all(0 <= period.first_day < 1 << 16 for period in self.periods):
            raise InputError("a packet holds dates from 1970 to 2149 only")
        if not all(1 <= period.days <= MOST_DAYS for period in self.periods):
            raise InputError(f"a packet holds means of at most {MOST_DAYS} days")
        corner = (self.south + 90) * 360 + wrap_longitude(self.west, west=0)
        flags = (1 + self.has_casts, self.keyed, bool(sea_level))
        square = (corner, self.side - 1, STEPS.index(self.step))
        content = _join(_HEADER_BITS, (*flags, sst.first_day, sst.days - 1, *square))
        for period in sea_level:
            content += _join(
                _SEA_LEVEL_BITS, (period.first_day - sst.first_day + 1024, period.days - 1)
            )
        return content

    @classmethod
    def parse(cls, content: bytes) -> Self:
        version, keyed, sea_level, day, days, corner, side, step = _split(_HEADER_BITS, content)
        check_format(version, FORMAT_VERSION, "packet")
        periods = [Period(day, days + 1)]
        if sea_level:
            later, days = _split(_SEA_LEVEL_BITS, content[7:])
            periods.append(Period(day + later - 1024, days + 1))
        row, column = divmod(corner, 360)
        if row + side >= 180 or not 0 <= periods[-1].first_day < 1 << 16:
            raise InputError("the packet's area or date is impossible")
        west = int(wrap_longitude(column))
        return cls(row - 90, west, side + 1, STEPS[step], tuple(periods), bool(keyed), version == 2)


@dataclass(frozen=True)
class Packet:
    """`values` is float32 (field, south to north, west to east), NaN where missing.

    `casts` is a table as `cast_coder` has it. A message of casts alone has one missing cell.
    """

    header: Header
    values: np.ndarray
    casts: np.ndarray = field(default_factory=NO_CASTS.copy)

    def __str__(self) -> str:
        header, count = self.header, len(self.casts)
        casts = f"{count} cast{'s' * (count != 1)}"
        if count and np.isnan(self.values).all():
            return f"{casts} near {header.box} (S,N,W,E)"
        fields = zip(SCALES, header.periods, strict=False)
        dated = " and ".join(f"{scale.name} of {period}" for scale, period in fields)
        cells = f"{dated}, {header.side} x {header.side} cells over {header.box} (S,N,W,E)"
        return f"{cells}, and {casts}" if count else cells


def encode(packet: Packet, key: bytes | None = None) -> bytes:
    header = packet.header._replace(keyed=key is not None, has_casts=len(packet.casts) > 0)
    coder = RangeEncoder()
    for scale, values in zip(SCALES, packet.values, strict=False):
        levels = scale.quantise(values, header.step).tolist()
        code_square(coder, levels, len(scale.levels(header.step)), header.step)
    if header.has_casts:
        code_casts(coder, packet.casts.tolist(), *header.casts_origin)
    content = header.to_bytes() + coder.finish()
    return content + checksum(content, key)


def decode(content: bytes, key: bytes | None = None) -> Packet:
    """The packet, if it is whole. With a key, only if it was made with that key."""
    if len(content) > MOST_BYTES:
        raise InputError(f"not a packet: it is over {MOST_BYTES} bytes")
    if len(content) < 7 + CHECKSUM_BYTES:
        raise InputError(f"not a packet, or cut short: it has {len(content)} bytes")
    if content[-CHECKSUM_BYTES:] != checksum(content[:-CHECKSUM_BYTES], key):
        if key is not None:
            raise InputError("the packet is damaged, or was not made with this key")
        if _claims_key(content):
            raise InputError("the packet is damaged, or was made with a key, and none is set here")
        raise InputError("not a packet, or damaged (its checksum is wrong)")
    packet = _unpack(content)
    if packet.header.keyed != (key is not None):
        raise InputError("the packet's header disagrees with its checksum about the key")
    return packet


def describe(content: bytes) -> dict[str, object]:
    """What a packet holds. A MAC is checked if $SSPKERAS_KEY is set, and marked if it isn't."""
    key = read_key() if _claims_key(content) else None
    if _claims_key(content) and key is None:
        packet = _unpack(content)
        check = f"MAC, NOT checked: set {KEY_VARIABLE}, or this may be a damaged or foreign file"
    else:
        packet, check = decode(content, key), "MAC, correct" if key else "CRC-32, correct"
    header = packet.header
    description: dict[str, object] = {"format_version": 1 + header.has_casts, "bytes": len(content)}
    description |= {"check": check, "box": str(header.box), "cells": header.side}
    for scale, period, values in zip(SCALES, header.periods, packet.values, strict=False):
        present = values[np.isfinite(values)].astype(float).round(4).tolist()
        description[scale.name.lower().replace(" ", "_")] = {
            "period": str(period),
            "step": round(header.step * scale.unit, 4),
            "lowest": min(present, default=None),
            "highest": max(present, default=None),
            "missing_cells": values.size - len(present),
        }
    if header.has_casts:
        description["casts"] = [
            f"{cast.latitude:.2f},{cast.longitude:.2f} at {cast.time}, "
            f"{cast.depth[0]:g} to {cast.depth[-1]:g} m"
            for cast in as_casts(packet.casts)
        ]
    return description


def read_message(path: str | Path) -> bytes:
    """A message's bytes from a binary file, or from hexadecimal text if it ends in `.hex`."""
    with Path(path).open("rb") as file:
        content = file.read(3 * MOST_BYTES)
    if Path(path).suffix.lower() != ".hex":
        return content
    try:
        return bytes.fromhex(content.decode("utf-8-sig"))
    except ValueError:
        raise InputError("not hexadecimal text") from None


def _claims_key(content: bytes) -> bool:
    if not 7 + CHECKSUM_BYTES <= len(content) <= MOST_BYTES:
        return False
    version, keyed, *_ = _split(_HEADER_BITS, content)
    return bool(keyed) and 1 <= version <= FORMAT_VERSION


def _unpack(content: bytes) -> Packet:
    header = Header.parse(content[:-CHECKSUM_BYTES])
    coder = RangeDecoder(content[len(header.to_bytes()) : -CHECKSUM_BYTES])
    fields = []
    for scale in SCALES[: len(header.periods)]:
        values, levels = scale.levels(header.step), [[0] * header.side for _ in range(header.side)]
        try:
            code_square(coder, levels, len(values), header.step)
        except ValueError:
            raise InputError("the packet's cells are not validly coded") from None
        fields.append(np.append(values, np.nan)[levels])  # MISSING picks the last
    casts: list[list[int]] = []
    try:
        if header.has_casts:
            code_casts(coder, casts, *header.casts_origin)
    except ValueError:
        raise InputError("the packet's casts are not validly coded") from None
    return Packet(
        header, np.array(fields, np.float32), np.array(casts, np.int32).reshape(-1, WIDTH)
    )


def _join(widths: tuple[int, ...], numbers: tuple[int, ...]) -> bytes:
    joined = 0
    for width, number in zip(widths, numbers, strict=True):
        if not 0 <= number < 1 << width:
            raise InputError("the square or the dates do not fit a packet's header")
        joined = joined << width | int(number)
    return joined.to_bytes(sum(widths) // 8)


def _split(widths: tuple[int, ...], content: bytes) -> list[int]:
    left = sum(widths)
    if len(content) < left // 8:
        raise InputError("the packet is cut short")
    joined, numbers = int.from_bytes(content[: left // 8]), []
    for width in widths:
        left -= width
        numbers.append(joined >> left & (1 << width) - 1)
    return numbers
