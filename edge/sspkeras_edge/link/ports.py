"""Serial ports and UDP sockets, alike on Linux and Windows."""

import socket
import sys
from importlib.util import find_spec
from typing import Any

from sspkeras_edge.errors import InputError

LOOPBACK, EVERY_NETWORK = "127.0.0.1", "0.0.0.0"
LONGEST_DATAGRAM = 65507


def check_serial_library() -> None:
    if not find_spec("serial"):
        raise InputError("a serial port needs pyserial: pip install './edge[modem]'")


def open_serial(device: str, baud: int) -> Any:
    """A locked port whose reads return within a tenth of a second."""
    import serial

    # pyserial lets termios's own error through if the device goes while it opens.
    unplugged = getattr(sys.modules.get("termios"), "error", ())
    try:
        return serial.Serial(device, baud, timeout=0.1, write_timeout=5, exclusive=True)
    except unplugged as error:
        raise OSError(*error.args) from None


def udp_address(port: str) -> str | None:
    """The address in `udp:[HOST:]PORT`, or None for the name of a serial port."""
    return port[4:].lstrip("/") if port.lower().startswith("udp:") else None


def parse_address(address: str, host: str = LOOPBACK) -> tuple[str, int]:
    """`[HOST:]PORT`. A port alone is on `host`."""
    named, _, port = address.rpartition(":")
    if not (port.isascii() and port.isdigit() and len(port) < 6 and int(port) < 1 << 16):
        raise InputError(f"{address!r} is not HOST:PORT or PORT, such as 127.0.0.1:10120")
    return named or host, int(port)


def listen(address: str, host: str = LOOPBACK, *, shared: bool = False) -> socket.socket:
    """A UDP socket on `[HOST:]PORT`. If `shared`, other programs may hear its broadcasts too."""
    host, port = parse_address(address, host)
    bound = socket.socket(type=socket.SOCK_DGRAM)
    try:
        # Never on loopback, where two listeners would take each other's datagrams unnoticed.
        if shared and host != LOOPBACK:
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind((host, port))
    except (OSError, TypeError) as error:  # TypeError: a name that no host can have
        bound.close()
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot listen on UDP {host}:{port}: {cause}") from None
    return bound
