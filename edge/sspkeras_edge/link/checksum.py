"""A packet's last four bytes: a CRC-32, or a MAC where shore and vehicle share a key."""

import os
import zlib
from pathlib import Path

from sspkeras_edge.errors import InputError

CHECKSUM_BYTES = 4
KEY_VARIABLE = "SSPKERAS_KEY"
_SHORTEST_KEY = 16


def checksum(content: bytes, key: bytes | None) -> bytes:
    if key is None:
        # Low byte first, the order in which a CRC-32 catches every burst of up to 32 bits.
        return zlib.crc32(content).to_bytes(CHECKSUM_BYTES, "little")
    import hmac  # loads OpenSSL, which an estimate can do without

    return hmac.digest(key, content, "sha256")[:CHECKSUM_BYTES]


def read_key(path: str | Path | None = None) -> bytes | None:
    """The shared key: the text in `path`, or else in $SSPKERAS_KEY, or else None."""
    if path is not None:
        source, text = str(path), Path(path).read_bytes()
    elif KEY_VARIABLE in os.environ:
        source, text = KEY_VARIABLE, os.fsencode(os.environ[KEY_VARIABLE])
    else:
        return None
    key = text.strip()
    if len(key) < _SHORTEST_KEY:
        raise InputError(
            f"{source}: a key needs at least {_SHORTEST_KEY} characters; "
            "make one with `openssl rand -hex 16`"
        )
    return key
