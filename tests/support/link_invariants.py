"""What must hold for any bytes at all. Shared by the property tests and the fuzzer."""

import contextlib

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.link.checksum import checksum
from sspkeras_edge.link.modem import LONGEST_MESSAGE, Modem, ModemError
from sspkeras_edge.link.nmea import Fix, read_sentences
from sspkeras_edge.link.packet import SCALES, decode, describe, encode


def check_packet(content):
    """With a right checksum added, so that the bytes reach the parser behind it."""
    for message in (content, content + checksum(content, None)):
        with contextlib.suppress(InputError):
            describe(message)
    try:
        packet = decode(message)
    except InputError:
        return
    box = packet.header.box
    assert -90 <= box.south < box.north <= 90
    for scale, values in zip(SCALES, packet.values, strict=False):
        assert not ((values < scale.limits[0]) | (values > scale.limits[1])).any()
    again = decode(encode(packet))
    assert again.header == packet.header
    np.testing.assert_array_equal(again.values, packet.values)
    np.testing.assert_array_equal(again.casts, packet.casts)


class ScriptedPort:
    """Answers each write with the next reply, then falls silent."""

    def __init__(self, replies):
        self.replies, self.waiting, self.last_reply, self.silent = iter(replies), b"", b"", False

    def write(self, content):
        self.last_reply = self.waiting = self.waiting + next(self.replies, b"")
        self.silent = False

    def read(self, size):
        content, self.waiting = self.waiting[:size], self.waiting[size:]
        if self.silent and not content:
            self.silent = False
            raise ModemError("timed out")  # as waiting would, but at once
        self.silent = not content
        return content


def check_modem(content):
    """The bytes are the modem's replies, parted by FE FE."""
    port = ScriptedPort(content.split(b"\xfe\xfe"))
    modem = Modem(port)
    with contextlib.suppress(ModemError):
        modem.prepare()
    with contextlib.suppress(ModemError):
        session = modem.check_mailbox()
        assert b"+SBDIX:" in port.last_reply
        assert session.completed or not session.succeeded
    with contextlib.suppress(ModemError):
        message = modem.read_message()
        assert len(message) <= LONGEST_MESSAGE
        assert port.last_reply.startswith(framed(message))
    modem.clear_message()


def framed(message):
    return len(message).to_bytes(2) + message + (sum(message) % 65536).to_bytes(2)


def sentence(body):
    checksum = np.bitwise_xor.reduce(list(body.encode("latin-1")) or [0])
    return f"${body}*{checksum:02X}\r\n".encode("latin-1")


def check_nmea(content):
    said = read_sentences([content, sentence(content.decode("latin-1"))])
    for fix in (fix for fix in said if isinstance(fix, Fix)):
        if fix.position:
            assert abs(fix.position[0]) <= 90 and abs(fix.position[1]) <= 180
        if fix.time is not None:
            assert np.datetime64("2000") <= fix.time < np.datetime64("2100")
