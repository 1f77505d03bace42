"""Made-up surface fields and packets for the link's tests."""

import numpy as np

from sspkeras_edge.inference.stencil import SurfaceGrid
from sspkeras_edge.link.packet import Header, Packet, Period, encode
from sspkeras_edge.times import DAY

FIRST_DAY = 19358  # 2023-01-01
KEY = b"0123456789abcdef0123456789abcdef"


def at_day(day):
    return np.datetime64(round((FIRST_DAY + day) * 86400), "s")


def uniform_packet(day, degrees, *, south=-25, west=75, side=10, days=1, step=16, key=None):
    header = Header(south, west, side, step, (Period(FIRST_DAY + day, days),))
    return encode(Packet(header, np.full((1, side, side), degrees)), key)


def global_sst(days=1, seed=0):
    """Warm tropics, ice at both poles, and eddies."""
    latitude = np.radians(np.arange(-89.5, 90))[:, None]
    eddies = np.random.default_rng(seed).normal(0, 0.25, (days, 180, 360))
    values = np.maximum(34 * np.cos(latitude) ** 2 - 5 + eddies, -1.8).astype(np.float32)
    start = at_day(0) + np.arange(days) * DAY
    return SurfaceGrid(-90, -180, values, start, start + DAY)
