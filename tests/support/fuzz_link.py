"""Coverage-guided fuzzing of the parsers that face the link. Needs `pip install atheris`.

python tests/fuzz_link.py packet|modem|nmea -max_total_time=600
"""

import sys
import tempfile
import zlib
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["sspkeras_edge", "link_invariants"]):
    from link_invariants import check_modem, check_nmea, check_packet, framed
    from sspkeras_edge.link.packet import Header, Packet, Period, encode


def packet_seed(side, fields):
    values = np.linspace(-1, 1, fields * side**2).reshape(fields, side, side)
    values[:, 0, -1] = np.nan
    return encode(Packet(Header(-20, 70, side, 96, (Period(19400, 1),) * fields), values))[:-4]


def mostly_small_packets(content):
    """A large square takes a second to decode, so only one input in 4096 may ask for one."""
    if len(content) > 6 and zlib.crc32(content) % 4096:
        content = content[:5] + bytes([content[5] & 0xC7]) + content[6:]
    check_packet(content)


OK = b"\r\nOK\r\n"
MODEM_REPLIES = [b"ATE0\r" + OK, OK, b"\r\n0\r\n" + OK, b"\r\n+SBDIX: 0, 4, 1, 2, 6, 9\r\n" + OK]
TARGETS = {
    "packet": (mostly_small_packets, [packet_seed(3, 1), packet_seed(6, 2)]),
    "modem": (check_modem, [b"\xfe\xfe".join([*MODEM_REPLIES, framed(OK) + OK, OK])]),
    "nmea": (
        check_nmea,
        [
            b"GPRMC,101500.0,A,2030.00,S,08015.00,E,1,2,050123,,,A",
            b"$GNGGA,,2030.00,S,08015.00,E,1*5A\r\nGPZDA,101500,05,01,2023",
        ],
    ),
}

if __name__ == "__main__":
    check, seeds = TARGETS[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            (Path(corpus) / str(number)).write_bytes(seed)
        atheris.Setup([sys.argv[0], corpus, *sys.argv[2:]], check)
        atheris.Fuzz()
