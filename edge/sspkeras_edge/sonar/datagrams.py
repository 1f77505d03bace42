"""Kongsberg's datagrams: the profile that goes out, and the echo of the one in use."""

import struct
from typing import NamedTuple, Self

import numpy as np

from sspkeras_edge.geo import wrap_longitude
from sspkeras_edge.inference import extended
from sspkeras_edge.link.nmea import checksum
from sspkeras_edge.profile import MARK, Profile
from sspkeras_edge.writers import thin

SAME_SPEED = 0.2  # m/s; SIS 4 echoes whole decimetres a second
_LEAST_STEP = 0.02  # m; SIS refuses rows that are closer
_SIS4_HEADER = struct.Struct("<BB22xHH")  # STX, type, rows, centimetres in a unit of depth
_SIS5_HEADER = struct.Struct("<I4s14xH24x")  # length, type, rows
_STX, _ETX, _SIS4_PROFILE = 0x02, 0x03, 0x55


class Speeds(NamedTuple):
    """A profile as a sonar holds it: metres and m/s."""

    depth: np.ndarray
    sound_speed: np.ndarray

    def same_as(self, other: Self) -> bool:
        """By the speeds alone: SIS 4 garbles the time, and neither echoes the comment."""
        depth = np.union1d(self.depth, other.depth)
        return bool(np.abs(np.interp(depth, *self) - np.interp(depth, *other)).max() < SAME_SPEED)


def profile_datagram(
    profile: Profile, bottom_depth: float, *, apply: bool, simulated: bool = False
) -> tuple[bytes, Speeds]:
    """S01, which SIS applies at once, or S12, which waits for the operator; and its rows."""
    water = extended(profile, bottom_depth)
    depth = np.unique((water.depth / _LEAST_STEP).round()) * _LEAST_STEP
    depth, speed, _ = thin(depth, np.interp(depth, water.depth, water.sound_speed))
    temperature = np.interp(depth, water.depth, water.temperature)
    salinity = np.interp(depth, water.depth, water.salinity)
    rows = "".join(
        "{:.2f},{:.2f},{:z.2f},{:z.2f},\r\n".format(*row)
        for row in zip(depth, speed, temperature, salinity, strict=True)
    )
    time = profile.time.astype("datetime64[s]").item()
    north = _degrees_and_minutes(profile.latitude, 2, "NS")
    east = _degrees_and_minutes(wrap_longitude(profile.longitude), 3, "EW")
    content = (
        f"MVS{'01' if apply else '12'},00000,{len(depth):04d},{time:%H%M%S,%d,%m,%Y},{rows}"
        f"{north},{east},0.0,{MARK} {profile.status}{' simulated' if simulated else ''}"
    ).encode()
    return b"$%b*%02X\\\r\n" % (content, checksum(content)), Speeds(depth, speed)


def read_echo(datagram: bytes) -> Speeds | None:
    """The profile that SIS 4 or SIS 5 says it uses. None for other, or damaged, datagrams."""
    try:
        speeds = _sis5_echo(datagram) if datagram[4:8] == b"#SVP" else _sis4_echo(datagram)
    except (struct.error, ValueError):  # it is cut short
        return None
    return speeds if speeds and len(speeds.depth) and np.isfinite(speeds).all() else None


def _sis4_echo(datagram: bytes) -> Speeds | None:
    start, kind, count, centimetres = _SIS4_HEADER.unpack_from(datagram)
    end, total = struct.unpack("<BH", datagram[-3:])
    if (start, kind, end) != (_STX, _SIS4_PROFILE, _ETX) or sum(datagram[1:-3]) % 65536 != total:
        return None
    rows = np.frombuffer(datagram[:-3], "<u4", 2 * count, _SIS4_HEADER.size).reshape(count, 2)
    return Speeds(rows[:, 0] * (centimetres / 100), rows[:, 1] / 10)


def _sis5_echo(datagram: bytes) -> Speeds | None:
    length, _, count = _SIS5_HEADER.unpack_from(datagram)
    if length != len(datagram) or datagram[-4:] != datagram[:4]:
        return None
    rows = np.frombuffer(datagram[:-4], "<f4", 5 * count, _SIS5_HEADER.size).reshape(count, 5)
    return Speeds(rows[:, 0], rows[:, 1])


def _degrees_and_minutes(degrees: float, digits: int, sides: str) -> str:
    """Rounded once, before it is split, so that minutes never read 60.

    >>> _degrees_and_minutes(-8.8605, 3, "EW"), _degrees_and_minutes(12.99999, 2, "NS")
    ('00851.63,W', '1300.00,N')
    """
    whole, hundredths = divmod(round(abs(degrees) * 6000), 6000)
    return f"{whole:0{digits}d}{hundredths / 100:05.2f},{sides[int(degrees < 0)]}"
