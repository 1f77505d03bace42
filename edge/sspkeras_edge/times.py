"""Times, all UTC, as `numpy.datetime64` in seconds."""

from datetime import date, datetime
from typing import Any

import numpy as np

from sspkeras_edge.errors import InputError

DAY_SECONDS = 86400
DAY = np.timedelta64(DAY_SECONDS, "s")
YEAR_DAYS = 365.2425
_NEW_YEAR_2000 = np.datetime64("2000-01-01T00:00:00")

Time = str | datetime | np.datetime64


def parse_time(time: Time) -> np.datetime64:
    """An ISO 8601 text or a datetime. One with no zone is UTC."""
    if isinstance(time, str):
        try:
            time = datetime.fromisoformat(time.strip())
        except ValueError:
            raise InputError(
                f"{time!r} is not a time such as 2026-08-01 or 2026-08-01T14:30Z"
            ) from None
    if not isinstance(time, (date, np.datetime64)):
        raise InputError(f"give one time, as text or a datetime, not {time!r:.40}")
    if isinstance(time, date) and time != time:  # pandas's NaT
        time = np.datetime64("NaT")
    if isinstance(time, datetime) and (zone := time.utcoffset()) is not None:
        parsed = np.datetime64(time.replace(tzinfo=None), "s") - np.timedelta64(zone, "s")
    else:
        parsed = np.datetime64(time, "s")  # type: ignore[call-overload]
    if (plain := parsed.item()) is None:
        raise InputError("the time is missing (NaT)")
    if not isinstance(plain, datetime):
        raise InputError(f"{parsed} UTC is not within the years 1 to 9999")
    return parsed


def now() -> np.datetime64:
    return np.datetime64("now", "s")


def unix_seconds(time: np.datetime64) -> int:
    """Since 1970, whatever the time's own unit."""
    return int(time.astype("datetime64[s]").astype(np.int64))


def day_of_year(time: Any) -> Any:
    """Days since New Year in a mean Gregorian year, so leap days cause no jump."""
    return ((time - _NEW_YEAR_2000) / DAY) % YEAR_DAYS


def year_of(time: Any) -> Any:
    """The year with its fraction: 2026.5 is the start of July."""
    return 2000 + (time - _NEW_YEAR_2000) / DAY / YEAR_DAYS


def match_periods(starts: np.ndarray, time: Any) -> Any:
    """The index of the last period that began by each time, or -1. A later one is never used."""
    return starts.searchsorted(time, side="right") - 1
