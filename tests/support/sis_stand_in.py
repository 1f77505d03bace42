"""A stand-in for Kongsberg's SIS on loopback, from the published formats. It uses none of our code.

It is strict: a datagram with a wrong checksum, count, order or value fails the test.
"""

import re
import socket
import struct
from typing import NamedTuple

import numpy as np

DATAGRAM = re.compile(
    rb"\$(?P<summed>MV(?P<format>S01|S12),\d{5},(?P<count>\d{4}),"
    rb"(?P<time>\d{6},\d\d,\d\d,\d{4}),(?P<rows>(?:(?:-?\d+\.\d+,){4}\r\n)+)"
    rb"(?P<place>\d\d[0-5]\d\.\d\d,[NS],\d{3}[0-5]\d\.\d\d,[EW]),0\.0,(?P<comment>[^*,\r\n]*))"
    rb"\*(?P<checksum>[0-9A-F]{2})\\\r\n"
)


class Received(NamedTuple):
    format: str
    time: str
    place: str
    comment: str
    rows: np.ndarray  # depth, speed, temperature, salinity


def parse(datagram, to_12000=True):
    match = DATAGRAM.fullmatch(datagram)
    assert match, datagram
    assert np.bitwise_xor.reduce(list(match["summed"])) == int(match["checksum"], 16)
    rows = np.array([row.split(b",")[:4] for row in match["rows"].split()], float)
    depth, speed, temperature, salinity = rows.T
    assert 2 <= len(rows) == int(match["count"]) <= 570
    assert depth[0] == 0 and np.diff(depth).min() > 0.0199
    assert depth[-1] == 12000 or not to_12000
    for values, least, most in [(speed, 1400, 1700), (temperature, -5, 45), (salinity, 0, 45)]:
        assert least <= values.min() and values.max() <= most
    return Received(*(match[name].decode() for name in Received._fields[:-1]), rows)


def sis4_echo(rows):
    body = struct.pack("<BHIIHHIIHH", 0x55, 710, 20260801, 0, 1, 100, 20260801, 0, len(rows), 1)
    body += (rows[:, :2] * [100, 10]).round().astype("<u4").tobytes() + b"\0"
    return b"\2" + body + struct.pack("<BH", 3, sum(body) & 0xFFFF)


def sis5_echo(rows):
    length = struct.pack("<I", 52 + 20 * len(rows))
    header = struct.pack(
        "<4sBBHIIHH4sIdd", b"#SVP", 1, 0, 2040, 0, 0, 28, len(rows), b"S01", 0, 0, 0
    )
    points = b"".join(struct.pack("<ffIff", *row[:2], 0, *row[2:]) for row in rows)
    return length + header + points + length


def free_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Sis:
    """`kind` is sis4, sis5 or s12. The test plays its operator."""

    def __init__(self, kind, host="127.0.0.1"):
        self.kind, self.socket = kind, socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind((host, 0))
        self.target = "{}://{}:{}".format(kind, *self.socket.getsockname())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def receive(self, seconds=20):
        """The next profile, or None if none comes."""
        self.socket.settimeout(seconds)
        try:
            return parse(self.socket.recv(65536), to_12000=self.kind != "s12")
        except (TimeoutError, BlockingIOError):
            return None

    def use(self, rows, echo_port):
        """Load a profile, and so echo it."""
        echo = sis4_echo(rows) if self.kind == "sis4" else sis5_echo(rows)
        self.socket.sendto(echo, ("127.0.0.1", echo_port))
