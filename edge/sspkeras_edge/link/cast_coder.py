"""Codes a few casts, each as a place, an hour and its sound speed at standard depths.

Integers only, so that every machine decodes alike. docs/packet.md is the specification.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from sspkeras_edge.geo import wrap_longitude
from sspkeras_edge.inference import PACKET_FORMAT
from sspkeras_edge.link.cell_coder import Coder, logistic
from sspkeras_edge.reading import Cast

MOST_CASTS = 16
DEPTHS = np.array([
    0, 15, 30, 45, 60, 75, 90, 110, 130, 150, 175, 200, 250, 300,
    400, 500, 650, 800, 1000, 1250, 1550, 1900,
], float)  # fmt: skip
STEPS = np.select([DEPTHS < 400, DEPTHS < 1000], [4, 2], 1).tolist()  # in quarters of a m/s
SLOWEST, FASTEST = 4 * 1380, 4 * 1700
PARTS = 16  # of a degree
DAYS_AFTER, HOURS_BEFORE = 256, 62 * 24
# A row of a table of casts: these, then the speed at each depth in quarters of a m/s, or 0. They
# count from 90 S, from 0 E, and from 1970.
NORTH, EAST, HOUR, SPEEDS = 0, 1, 2, 3
WIDTH = SPEEDS + len(DEPTHS)
NO_CASTS = np.zeros((0, WIDTH), np.int32)
_PLACE_SCALE, _FIRST_SCALE, _UNGUIDED_SCALE = 3500, 5000, 1100  # in 256ths of a symbol


def as_casts(table: np.ndarray) -> list[Cast]:
    casts = []
    for row in table:
        place = row[NORTH] / PARTS - 90, float(wrap_longitude(row[EAST] / PARTS))
        time, known = np.datetime64(int(row[HOUR]) * 3600, "s"), row[SPEEDS:] > 0
        water = DEPTHS[known], row[SPEEDS:][known] / 4
        casts.append(Cast(*place, time, *water, source="a packet", format=PACKET_FORMAT))
    return casts


def row_of(place: Sequence[float], seconds: float, speed: np.ndarray) -> np.ndarray:
    """`speed` is at `DEPTHS`, NaN above and below the cast. It is never dated before its time."""
    north, east = round((place[0] + 90) * PARTS), round(place[1] * PARTS) % (360 * PARTS)
    quarters = (np.rint(4 * speed / STEPS) * STEPS).clip(SLOWEST, FASTEST)
    return np.array([north, east, -(-seconds // 3600), *np.nan_to_num(quarters)], np.int32)


def code_casts(coder: Coder, rows: list[list[int]], middle: tuple[int, int], day: int) -> None:
    """Write `rows` to an encoder, or fill the empty list from a decoder.

    `middle` is the square's, as a row has it, and `day` the SST's first.
    """
    count = 1 + coder.code(int, MOST_CASTS, len(rows) - 1)
    rows += [[0] * WIDTH for _ in range(count - len(rows))]
    last_day = max(-(-row[HOUR] // 24) for row in rows)
    end = 24 * (day + coder.code(int, DAYS_AFTER, max(last_day - day, 0)))
    half = 180 * PARTS
    previous, usual = [0] * len(DEPTHS), 96  # the running mean error, in 64ths of a step
    for row in rows:
        row[NORTH] = _near(coder, row[NORTH], middle[0], _PLACE_SCALE, half + 1)
        east = _near(
            coder, (row[EAST] - middle[1] + half) % (2 * half), half, _PLACE_SCALE, 2 * half
        )
        row[EAST] = (east + middle[1] + half) % (2 * half)
        row[HOUR] = end - coder.code(int, HOURS_BEFORE, end - row[HOUR])
        speeds = row[SPEEDS:]
        known = [n for n, speed in enumerate(speeds) if speed] or [0]
        top = _near(coder, known[0], 0, 64, len(DEPTHS))
        bottom = top + coder.code(int, len(DEPTHS) - top, known[-1] - top)
        for n in range(top, bottom + 1):
            guided = previous[n] and (n == top or previous[n - 1])
            if n == top:
                predicted, scale = (
                    previous[n] or 4 * 1510,
                    _UNGUIDED_SCALE if guided else _FIRST_SCALE,
                )
            elif guided:
                predicted, scale = speeds[n - 1] + previous[n] - previous[n - 1], 32 + 3 * usual
            else:
                predicted, scale = speeds[n - 1], _UNGUIDED_SCALE
            step = STEPS[n]
            predicted = (min(max(predicted, SLOWEST), FASTEST) - SLOWEST) // step
            levels = (FASTEST - SLOWEST) // step + 1
            level = _near(coder, (speeds[n] - SLOWEST) // step, predicted, scale, levels)
            speeds[n] = SLOWEST + level * step
            if guided and n > top:
                usual += 8 * abs(level - predicted) - (usual >> 3)
        row[SPEEDS:] = speeds
        previous = [new or old for new, old in zip(speeds, previous, strict=True)]


def _near(coder: Coder, symbol: int, predicted: int, scale: int, count: int) -> int:
    return coder.code(partial(logistic, 8 * predicted, scale, count), count, symbol)
