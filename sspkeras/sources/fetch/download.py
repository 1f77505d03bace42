"""Downloading one NetCDF file, patiently: it arrives whole and readable, or not at all."""

import time
from pathlib import Path
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry

from sspkeras.sources.netcdf.opening import opened
from sspkeras_edge.errors import InputError
from sspkeras_edge.files import atomic_path

TIMEOUT_SECONDS = (15.0, 300.0)  # to connect, and between bytes: ERDDAP thinks for minutes
RETRIES = 3
BACKOFF_SECONDS = 2.0
LONGEST_WAIT_SECONDS = 300
MOST_BYTES = 2_000_000_000
_BUSY = (429, 500, 502, 503, 504)
_NO_ROWS = "produced no matching results"  # ERDDAP's 404, or an older one's 500, for no data


class DownloadError(InputError):
    """The server didn't deliver a file that it may well have."""


class _PoliteRetry(Retry):
    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        seconds = super().get_retry_after(response)
        if seconds and seconds > LONGEST_WAIT_SECONDS:
            response.close()
            raise DownloadError(f"the server asks us to come back in {seconds / 60:.0f} minutes")
        return seconds


class Downloader:
    """Makes one request at a time, and waits as long as a busy server asks."""

    def __init__(self) -> None:
        retry = _PoliteRetry(
            total=RETRIES,
            status_forcelist=_BUSY,
            backoff_factor=BACKOFF_SECONDS,
            raise_on_status=False,
        )
        self.session = requests.Session()
        self.session.headers["User-Agent"] = f"sspkeras {requests.utils.default_user_agent()}"
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, HTTPAdapter(max_retries=retry))

    def download(self, url: str, target: Path) -> bool:
        """False if the server has no such data. `target` changes only on success."""
        host = urlsplit(url).hostname
        for attempt in range(RETRIES + 1):  # urllib3 retries only until a reply's body begins
            time.sleep(BACKOFF_SECONDS * (2**attempt - 1))
            try:
                with self.session.get(url, stream=True, timeout=TIMEOUT_SECONDS) as reply:
                    if reply.status_code != 200:
                        _check_absent(reply, host)
                        return False
                    if not (fault := _save(reply, target)):
                        return True
            except requests.RequestException as error:
                raise DownloadError(f"{host} {_failure(error)}") from None
        raise DownloadError(f"{host} sent {fault} {RETRIES + 1} times")


def _check_absent(reply: requests.Response, host: str | None) -> None:
    """A 404 for a file, or an empty query, means no data. Anything else is a failure."""
    said = next(reply.iter_content(2000), b"").decode(errors="replace")
    if _NO_ROWS in said or (reply.status_code == 404 and not urlsplit(reply.url).query):
        return
    message = said.partition('message="')[2].partition('";')[0]
    words = "".join(c if c.isprintable() else " " for c in message or reply.reason)
    raise DownloadError(f"{host} answered {reply.status_code} {words[:200]}")


def _save(reply: requests.Response, target: Path) -> str:
    """What was wrong with the reply, or "" once it is in place."""
    try:
        with atomic_path(target) as scratch:
            with scratch.open("wb") as file:
                for block in reply.iter_content(1 << 20):
                    if file.write(block) and file.tell() > MOST_BYTES:
                        raise DownloadError(f"the reply is over {MOST_BYTES // 10**9} GB")
            if not scratch.stat().st_size:
                raise EOFError
            with opened(scratch):
                pass  # opening is the check
    except DownloadError:
        raise
    except EOFError:
        return "an empty reply"
    except requests.RequestException:
        return "a reply that was cut off"
    except InputError:
        return "a reply that is not a whole NetCDF file"
    return ""


def _failure(error: requests.RequestException) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "has a certificate that can't be verified"
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return "didn't answer in time"
    return "can't be reached"
