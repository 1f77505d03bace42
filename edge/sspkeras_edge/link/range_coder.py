"""A 32-bit range coder. Both ends have the same `code`, so a model is written once for both."""

from bisect import bisect_right
from collections.abc import Callable

# The summed frequency of all symbols below one. It starts at 0, rises strictly and ends near 2**16.
Cumulative = Callable[[int], int]

_FULL = 0xFFFFFFFF
_LEAST = 1 << 24


class RangeEncoder:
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
