"""One request at a time, patiently: a file arrives whole and readable, or not at all."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from math import ceil
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit

import requests
import xarray as xr
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from sspkeras.sources.fetch.providers import Request
from sspkeras.sources.netcdf.opening import opened
from sspkeras_edge.errors import InputError
from sspkeras_edge.files import atomic_path

BACKOFF_SECONDS = 2.0  # the first pause; each is twice the last
MOST_BYTES = 2_000_000_000
_BUSY = (408, 429, 500, 502, 503, 504)  # ERDDAP's 408: this address has another request running
_TOO_LARGE = (413, 502)  # a proxy answers 502 when it cuts a long query off
_NO_ROWS = "no matching results"  # ERDDAP's 404, or an older one's 500, for no data
_RELOADING = "unknown datasetID"
_REST_SECONDS = 600  # for an address that keeps failing
_GROW_AFTER = 20  # requests in a row that were not too large

Result = TypeVar("Result")
Check = Callable[[xr.Dataset], str]  # what is wrong with a reply, if anything


class Patience(NamedTuple):
    timeout: tuple[float, float]  # seconds to connect, and between bytes
    retries: int
    retries_unanswered: int
    retries_reloading: int
    longest_wait: float  # seconds that a server may ask for
    failures: int  # in a row, after which an address is given a rest


PATIENT = Patience((15, 300), 3, 3, 6, 300, 3)  # ERDDAP thinks, and reloads, for minutes
BRIEF = Patience((5, 60), 2, 0, 2, 10, 1)  # someone is waiting for an answer


class DownloadError(InputError):
    """The server didn't deliver a file that it may well have."""


class TooLarge(DownloadError):
    """A smaller request may succeed."""


class _Passing(DownloadError):
    """A fault that may pass. `wait` is the pause that the server asked for."""

    def __init__(self, message: str, retries: int | None = None, wait: float = 0) -> None:
        super().__init__(message)
        self.retries, self.wait = retries, wait


class SizeLimit:
    """How much to ask a server for at once, in any unit, learnt from what it has refused."""

    def __init__(self, most: float) -> None:
        self.most, self._first, self._successes = most, most, 0

    def refused(self, size: float) -> None:
        self.most, self._successes = size * 0.75, 0

    def accepted(self) -> None:
        """A refusal may have been a passing fault, so the limit grows back."""
        self._successes += 1
        if self._successes % _GROW_AFTER == 0:
            self.most = min(2 * self.most, self._first)

    def reset(self) -> None:
        self.most = self._first


class Downloader:
    """`refusals` holds the message of each server that has turned us away, and is left alone."""

    def __init__(self, patience: Patience) -> None:
        self._patience, self._session = patience, requests.Session()
        self._session.headers["User-Agent"] = f"sspkeras {requests.utils.default_user_agent()}"
        self.refusals: dict[str, str] = {}
        self._failures: Counter[str] = Counter()
        self._last_failure: dict[str, tuple[float, str]] = {}

    def download(
        self, request: Request, target: Path, *, divisible: bool = False, check: Check | None = None
    ) -> bool:
        """False if the server has no such data. `target` changes only on success.

        A `divisible` request that is too much for the server raises `TooLarge`.
        """
        return bool(self._get(request, partial(_save, target, check), divisible))

    def text(self, request: Request) -> str | None:
        return self._get(request, lambda reply: reply.text, False)

    def _get(
        self, request: Request, take: Callable[[requests.Response], Result], divisible: bool
    ) -> Result | None:
        address, patience = request.address, self._patience
        if request.server in self.refusals:
            raise DownloadError(self.refusals[request.server])
        if self._failures[address] >= patience.failures:
            when, message = self._last_failure[address]
            if time.monotonic() - when < _REST_SECONDS:
                raise DownloadError(message)
        for attempt in count():
            try:
                result = self._try(request, take, divisible)
                break
            except TooLarge:
                raise
            except DownloadError as fault:
                message = f"{urlsplit(request.url).hostname} {fault}"
                if isinstance(fault, _Passing):
                    if attempt < (patience.retries if fault.retries is None else fault.retries):
                        time.sleep(fault.wait or BACKOFF_SECONDS * 2**attempt)
                        continue
                    message += f" {attempt + 1} times" if attempt and "sent" in message else ""
                # Minutes of waiting are enough to give up on.
                self._failures[address] += patience.failures if attempt > patience.retries else 1
                self._last_failure[address] = time.monotonic(), message
                raise DownloadError(message) from None
        self._failures[address] = 0
        return result

    def _try(
        self, request: Request, take: Callable[[requests.Response], Result], divisible: bool
    ) -> Result | None:
        try:
            reply = self._session.get(request.url, stream=True, timeout=self._patience.timeout)
        except requests.RequestException as error:
            raise _Passing(_unanswered(error), self._patience.retries_unanswered) from None
        try:
            with reply:
                if reply.status_code == 200:
                    return take(reply)
                self._check_absent(request, reply, divisible)
                return None
        except requests.RequestException:
            raise _Passing("sent a reply that was cut off") from None

    def _check_absent(self, request: Request, reply: requests.Response, divisible: bool) -> None:
        """A 404 for a file, or an empty query, means no data. Anything else is a failure."""
        status = reply.status_code
        said = next(reply.iter_content(2000), b"").decode(errors="replace")
        words = said.partition('message="')[2].partition('";')[0] or reply.reason
        message = f"answered {status} " + "".join(
            c if c.isprintable() else " " for c in words[:200]
        )
        if _RELOADING in said:
            raise _Passing(message, self._patience.retries_reloading)
        if _NO_ROWS in said or (status == 404 and "?" not in request.url):
            return
        if status == 403:  # asking again makes it worse
            self.refusals[request.server] = f"{urlsplit(request.url).hostname} {message}"
        if divisible and status in _TOO_LARGE:
            raise TooLarge(message)
        if status not in _BUSY:
            raise DownloadError(message)
        wait = 0.0
        with suppress(InvalidHeader):
            wait = Retry().parse_retry_after(reply.headers.get("Retry-After", "0"))
        if wait > self._patience.longest_wait:
            message = f"asks us to come back in {ceil(wait / 60)} minutes"
            self.refusals[request.server] = f"{urlsplit(request.url).hostname} {message}"
            raise DownloadError(message)
        raise _Passing(message, wait=wait)


def _save(target: Path, check: Check | None, reply: requests.Response) -> bool:
    with atomic_path(target) as scratch:
        with scratch.open("wb") as file:
            for block in reply.iter_content(1 << 20):
                if file.write(block) and file.tell() > MOST_BYTES:
                    raise DownloadError(f"sent over {MOST_BYTES // 10**9} GB")
        if not scratch.stat().st_size:
            raise _Passing("sent an empty reply")
        try:
            with opened(scratch) as dataset:
                fault = check(dataset) if check else ""
        except InputError:
            raise _Passing("sent a reply that is not a whole NetCDF file") from None
        if fault:
            raise DownloadError(f"sent {fault}")
    return True


def _unanswered(error: requests.RequestException) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "has a certificate that can't be verified"
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return "didn't answer in time"
    return "can't be reached"
