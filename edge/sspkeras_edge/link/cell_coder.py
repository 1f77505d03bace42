"""Codes a square of quantised cells, each predicted from those to its south and west.

Integers only, so that every machine decodes alike. docs/packet.md is the specification. The weights
were fitted to daily Indian Ocean OISST of February 2023.
"""

from bisect import bisect_right
from collections.abc import Callable
from functools import partial

MISSING = -1

# The logistic distribution's upper tail, out of 65536, at every half of its scale.
_TAIL = (
    32768, 24743, 17625, 11955, 7812, 4971, 3108, 1921, 1179, 720, 439, 267,
    162, 98, 60, 36, 22, 13, 8, 5, 3, 2, 1, 1, 0,
)  # fmt: skip

# The summed frequency of all symbols below one. It starts at 0, rises strictly and ends near 2**16.
Cumulative = Callable[[int], int]
_FULL = 0xFFFFFFFF
_LEAST = 1 << 24


class RangeEncoder:
    """A 32-bit range coder. Both ends have the same `code`, so one model serves both."""

    def __init__(self) -> None:
        self._low, self._range, self._length = 0, _FULL, 4

    def code(self, cumulative: Cumulative, symbols: int, symbol: int) -> int:
        unit, below = self._range // cumulative(symbols), cumulative(symbol)
        self._low += unit * below  # an unbounded integer, which takes care of carries
        self._range = unit * (cumulative(symbol + 1) - below)
        while self._range < _LEAST:
            self._low <<= 8
            self._range <<= 8
            self._length += 1
        return symbol

    def finish(self) -> bytes:
        """The fewest bytes that, followed by zeros, lie in the final interval."""
        rounded_up = (-(-self._low >> bits) << bits for bits in (32, 24))
        value = next(value for value in rounded_up if value < self._low + self._range)
        return value.to_bytes(self._length).rstrip(b"\0")


class RangeDecoder:
    def __init__(self, content: bytes) -> None:
        self._value, self._range = int.from_bytes(content[:4].ljust(4, b"\0")), _FULL
        self._rest = iter(content[4:])

    def code(self, cumulative: Cumulative, symbols: int, symbol: int) -> int:
        """The next symbol. The one passed in is ignored."""
        total = cumulative(symbols)
        unit = self._range // total
        target = self._value // unit
        if target >= total:
            raise ValueError("no encoder writes these bytes")
        symbol = bisect_right(range(symbols), target, key=cumulative) - 1
        below = cumulative(symbol)
        self._value -= unit * below
        self._range = unit * (cumulative(symbol + 1) - below)
        while self._range < _LEAST:
            self._value = self._value << 8 | next(self._rest, 0)
            self._range <<= 8
        return symbol


Coder = RangeEncoder | RangeDecoder


def code_square(coder: Coder, levels: list[list[int]], count: int, step: int) -> None:
    """Write `levels` (each below `count`, or MISSING) to an encoder, or fill it from a decoder."""
    missing = _code_mask(coder, levels)
    side = len(levels)
    known: list[list[int]] = []
    usual = 32000 // step  # the running mean error, in 128ths of a level
    errors = [[0] * side for _ in range(side)]  # in eighths of a level
    for row in range(side):
        for column in range(side):
            error = usual >> 4
            if missing[row][column]:
                level = MISSING
                if known:
                    known[row][column] = _stand_in(known, row, column)
            elif not known:
                level = coder.code(int, count, levels[row][column])
                known = [[level] * side for _ in range(side)]
            else:
                predicted = _predict(known, row, column)
                scale = 4 + usual + _nearby_error(errors, row, column, usual >> 4)
                cumulative = partial(logistic, predicted, scale, count)
                level = known[row][column] = coder.code(cumulative, count, levels[row][column])
                error = abs(8 * level - predicted)
                usual += error - (usual >> 4)
            levels[row][column], errors[row][column] = level, error


def _code_mask(coder: Coder, levels: list[list[int]]) -> list[list[int]]:
    side = len(levels)
    missing = [[0] * side for _ in range(side)]
    if not coder.code(int, 2, any(MISSING in row for row in levels)):
        return missing
    seen = [[24, 1], [3, 2], [2, 3], [1, 24]]  # present and missing, by missing neighbours
    for row in range(side):
        for column in range(side):
            if row:
                south = missing[row - 1]
                west = missing[row][column - 1] if column else south[0]
                counts = seen[west + south[column] + south[min(column + 1, side - 1)]]
            else:
                counts = seen[3 * missing[0][column - 1] if column else 1]
            cumulative = (0, counts[0], counts[0] + counts[1]).__getitem__
            absent = coder.code(cumulative, 2, levels[row][column] == MISSING)
            missing[row][column] = absent
            counts[absent] += 1
    return missing


def _predict(known: list[list[int]], row: int, column: int) -> int:
    """In eighths of a level."""
    if not row:
        return 8 * known[0][column - 1]
    south, further = known[row - 1], known[max(row - 2, 0)][column]
    south_east = south[min(column + 1, len(south) - 1)]
    if not column:
        return 10 * south[0] + 3 * south_east - 5 * further
    west = known[row][column - 1]
    return 6 * west + 4 * south[column] + south_east - 2 * south[column - 1] - further


def _stand_in(known: list[list[int]], row: int, column: int) -> int:
    """What later predictions use in place of a missing cell."""
    if row and column:
        return (known[row][column - 1] + known[row - 1][column]) >> 1
    return known[row - 1][0] if row else known[0][column - 1]


def _nearby_error(errors: list[list[int]], row: int, column: int, outside: int) -> int:
    west = errors[row][column - 1] if column else outside
    if not row:
        return 2 * west + 4 * outside
    south = errors[row - 1]
    south_west = south[column - 1] if column else outside
    south_east = south[column + 1] if column + 1 < len(south) else outside
    return 2 * (west + south[column]) + south_west + south_east


def logistic(predicted: int, scale: int, count: int, level: int) -> int:
    """A logistic distribution, plus one for each level so that none is impossible."""
    if not level:
        return 0
    if level == count:
        return 65536 + count
    distance = 8 * level - 4 - predicted
    index, fraction = divmod(abs(distance) * 16384 // scale, 256)
    tail = _TAIL[index] - ((_TAIL[index] - _TAIL[index + 1]) * fraction >> 8) if index < 24 else 0
    return level + (tail if distance < 0 else 65536 - tail)
