"""An Iridium 9603 and its gateway, with faults to order: in memory, or on a pseudo-terminal."""

import os
import select
import threading
import time

from link_invariants import framed
from terminals import open_terminal

OK = b"\r\nOK\r\n"


class ModemEmulator:
    """It is its own port.

    `faults` maps a command to what replaces its next answers: bytes, an MO status for AT+SBDIX,
    or a function of the right answer.
    """

    def __init__(self, queue=()):
        self.queue, self.faults = list(queue), {}
        self.outbound, self.sent, self.sessions = b"", [], 0
        self.inbound, self.echo, self._typed, self._said = b"", True, b"", b""

    def write(self, content):
        *commands, self._typed = (self._typed + content).split(b"\r")
        for command in commands:
            echo = command + b"\r" if self.echo else b""
            self._said += echo + self._answer(command.decode())

    def read(self, size):
        content, self._said = self._said[:size], self._said[size:]
        if not content:
            time.sleep(0.001)
        return content

    def _answer(self, command):
        fault = self.faults[command].pop(0) if self.faults.get(command) else None
        if isinstance(fault, int):
            self.sessions += fault <= 4
            return b"\r\n+SBDIX: %d, %d, 2, 0, 0, 0\r\n" % (fault, self.sessions) + OK
        if isinstance(fault, bytes):
            return fault
        return fault(self._obey(command)) if fault else self._obey(command)

    def _obey(self, command):
        match command:
            case "ATE0":
                self.echo = False
                return OK
            case "AT&K0" | "AT&D0":
                return OK
            case "AT-MSSTM":
                return b"\r\n-MSSTM: 8f2c1a40\r\n" + OK
            case "AT+SBDS":
                return b"\r\n+SBDS: 0, %d, 0, -1\r\n" % (self.sessions + 1) + OK
            case "AT+SBDD0":
                self.outbound = b""
                return b"\r\n0\r\n" + OK
            case "AT+SBDD1":
                self.inbound = b""
                return b"\r\n0\r\n" + OK
            case "AT+SBDRB":
                return framed(self.inbound) + OK
            case "AT+SBDIX":
                self.sessions += 1
                self.sent += [self.outbound] if self.outbound else []
                self.inbound = self.queue.pop(0) if self.queue else b""
                number, size = self.sessions, len(self.inbound)
                result = (number, size > 0, number, size, len(self.queue))
                return b"\r\n+SBDIX: 0, %d, %d, %d, %d, %d\r\n" % result + OK
        return b"\r\nERROR\r\n"


class SerialModemEmulator(ModemEmulator):
    """`device` is a link to its terminal, as under /dev/serial/by-id."""

    def __init__(self, device, queue=()):
        super().__init__(queue)
        self.device = device
        self.plug_in()

    def plug_in(self):
        self.inbound, self.echo = b"", True
        self._master, self._slave = open_terminal()
        self.device.symlink_to(os.ttyname(self._slave))
        self._powered = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        self._powered = False
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _serve(self):
        while self._powered:
            if select.select([self._master], [], [], 0.01)[0]:
                self.write(os.read(self._master, 256))
                os.write(self._master, self.read(1 << 16))
        self.device.unlink()
        os.close(self._master)
        os.close(self._slave)
