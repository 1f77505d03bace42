"""Receiving with an Iridium 9602, 9603 or 9523 modem. Tested against an emulator only."""

import re
import time
from contextlib import suppress
from typing import NamedTuple, Protocol

LONGEST_MESSAGE = 1890
_LONGEST_REPLY = 4096
_READ_ATTEMPTS = 3
_SESSION = re.compile(rb"\+SBDIX:" + b",".join([rb" *(-?\d{1,5}) *"] * 6))
_STATUS = re.compile(rb"\+SBDS: *\d *, *(\d{1,5}) *,")


class ModemError(OSError):
    """The modem was silent, refused a command or made no sense. Trying later may work."""


class CommandRefused(ModemError):
    """The modem answered ERROR, so it did nothing."""


class Port(Protocol):
    def read(self, size: int, /) -> bytes: ...
    def write(self, content: bytes, /) -> object: ...


class Session(NamedTuple):
    """The result of one mailbox check. MO is from the vehicle, MT is to it."""

    mo_status: int
    mo_number: int
    mt_status: int
    mt_number: int
    mt_length: int
    mt_queued: int

    @property
    def completed(self) -> bool:
        """Only such a session is billed. 3 and 4 are reserved, but mean success."""
        return 0 <= self.mo_status <= 4

    @property
    def succeeded(self) -> bool:
        return self.completed and self.mt_status in (0, 1)


class Modem:
    """`timeout` and `session_timeout` are the seconds allowed for a command and for a session."""

    def __init__(self, port: Port, *, timeout: float = 10, session_timeout: float = 120) -> None:
        self._port, self._timeout, self._session_timeout = port, timeout, session_timeout

    def prepare(self) -> None:
        self._discard_input()
        self._command("ATE0")  # an echo would come before a binary reply
        self._command("AT&K0")  # three wires, and 0x11 and 0x13 are data
        with suppress(CommandRefused):
            self._command("AT&D0")  # nor is there a wire for DTR

    def check_network(self) -> None:
        """Old firmware may hang in a session that starts before it has the network's time."""
        with suppress(CommandRefused):
            if any(b"no network service" in line for line in self._command("AT-MSSTM")):
                raise ModemError("the modem has found no network yet")

    def session_number(self) -> int | None:
        """The MOMSN, which rises with each completed session and no other; None if not given."""
        with suppress(CommandRefused):
            for line in self._command("AT+SBDS"):
                if match := _STATUS.match(line):
                    return int(match[1])
        return None

    def check_mailbox(self) -> Session:
        """One paid exchange. It overwrites the inbound buffer, so read that first."""
        self._command("AT+SBDD0")  # or whatever was last sent is sent, and billed, again
        for line in self._command("AT+SBDIX", self._session_timeout):
            if match := _SESSION.fullmatch(line):
                return Session(*map(int, match.groups()))
        raise ModemError("the modem's answer to AT+SBDIX has no result")

    def read_message(self) -> bytes:
        """The inbound buffer, which may be empty. Reading is free, so noise is met by rereading."""
        for _ in range(_READ_ATTEMPTS - 1):
            try:
                return self._read_message()
            except ModemError:
                self._discard_input()
        return self._read_message()

    def clear_message(self) -> None:
        with suppress(ModemError):  # at worst the message is read again, which does no harm
            self._command("AT+SBDD1")

    def _read_message(self) -> bytes:
        self._port.write(b"AT+SBDRB\r")
        deadline = time.monotonic() + self._timeout
        # By length, never by lines: a payload may hold CR, LF and "OK".
        length = int.from_bytes(self._read(2, "AT+SBDRB", deadline))
        if length > LONGEST_MESSAGE:
            raise ModemError(f"the modem announced an impossible message of {length} bytes")
        message = self._read(length, "AT+SBDRB", deadline)
        checksum = int.from_bytes(self._read(2, "AT+SBDRB", deadline))
        self._reply("AT+SBDRB", deadline)
        if checksum != sum(message) & 0xFFFF:
            raise ModemError("the message was damaged on the serial line")
        return message

    def _command(self, command: str, timeout: float | None = None) -> list[bytes]:
        self._port.write(f"{command}\r".encode())
        return self._reply(command, time.monotonic() + (timeout or self._timeout))

    def _reply(self, command: str, deadline: float) -> list[bytes]:
        """The lines before OK, among which may be an echo or an unasked SBDRING."""
        lines: list[bytes] = []
        line = b""
        for _ in range(_LONGEST_REPLY):
            line += self._read(1, command, deadline)
            if line.endswith(b"\n"):
                if line.strip() == b"OK":
                    return lines
                if line.strip() == b"ERROR":
                    raise CommandRefused(f"the modem refused {command}")
                lines += line.splitlines()
                line = b""
        raise ModemError(f"the modem's answer to {command} makes no sense; is the baud rate right?")

    def _read(self, size: int, command: str, deadline: float) -> bytes:
        content = b""
        while len(content) < size:
            if time.monotonic() > deadline:
                raise ModemError(f"the modem did not answer {command} in time")
            content += self._port.read(size - len(content))
        return content

    def _discard_input(self) -> None:
        deadline = time.monotonic() + self._timeout
        while self._port.read(_LONGEST_REPLY) and time.monotonic() < deadline:
            pass
