"""Queues a message for a RockBLOCK modem through Ground Control's HTTP service."""

import os
import re
from urllib.parse import urlsplit

from sspkeras_edge.errors import InputError

URL = "https://rockblock.rock7.com/rockblock/MT"
MOST_BYTES = 270
_TIMEOUT_SECONDS = 60
_REFUSALS = {
    "10": "the username or password is wrong",
    "11": "the account has no RockBLOCK with this IMEI",
    "12": "this RockBLOCK has no line rental",
    "13": "the account has too little credit",
    "14": "it could not decode the data",
    "15": "the message is too long",
    "16": "the message is empty",
    "99": "it had a system error",
}


def send_rockblock(content: bytes, imei: str, *, flush: bool = False) -> int:
    """Gives the message's number at the gateway. `flush` first drops all that is queued there.

    Reads $ROCKBLOCK_USERNAME and $ROCKBLOCK_PASSWORD; $ROCKBLOCK_URL names another gateway. It
    never retries: a request that timed out may have been queued, and billed, all the same.
    """
    import requests

    if not re.fullmatch("[0-9]{15}", imei):
        raise InputError(f"{imei!r} is not an IMEI of 15 digits")
    if len(content) > MOST_BYTES:
        raise InputError(f"a RockBLOCK takes {MOST_BYTES} bytes, and the packet has {len(content)}")
    username, password = (os.environ.get(f"ROCKBLOCK_{name}") for name in ("USERNAME", "PASSWORD"))
    if not username or not password:
        raise InputError("set ROCKBLOCK_USERNAME and ROCKBLOCK_PASSWORD to send a packet")
    url = os.environ.get("ROCKBLOCK_URL", URL)
    address = urlsplit(url)
    if address.scheme != "https" and address.hostname not in ("127.0.0.1", "::1", "localhost"):
        raise InputError("ROCKBLOCK_URL must begin with https://, because it is sent a password")
    # In the body, not the address, which proxies and error messages repeat.
    form = {"imei": imei, "username": username, "password": password, "data": content.hex()}
    if flush:
        form["flush"] = "yes"
    try:
        reply = requests.post(url, data=form, timeout=_TIMEOUT_SECONDS, allow_redirects=False)
    except requests.RequestException as error:
        raise InputError(
            f"no answer from {address.hostname} ({type(error).__name__}); "
            "look at the account's queue before sending again"
        ) from None
    if queued := re.fullmatch(r"OK,([0-9]{1,20})", reply.text.strip()):
        return int(queued[1])
    if refused := re.match(r"FAILED,([0-9]{1,4})\b", reply.text.strip()):
        cause = _REFUSALS.get(refused[1], "no reason is known")
        raise InputError(f"RockBLOCK refused the packet: {cause} (code {refused[1]})")
    raise InputError(f"{address.hostname} did not answer as RockBLOCK (HTTP {reply.status_code})")
