"""Times, all UTC, as `numpy.datetime64` in seconds."""

from datetime import UTC, datetime
from typing import Any

import numpy as np

from sspkeras_edge.errors import InputError

DAY = np.timedelta64(86400, "s")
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
    if isinstance(time, datetime) and time.tzinfo:
        time = time.astimezone(UTC).replace(tzinfo=None)
    parsed = np.datetime64(time, "s")  # type: ignore[call-overload]
    if np.isnat(parsed):
        raise InputError("the time is missing (NaT)")
    return parsed


def now() -> np.datetime64:
    return np.datetime64("now", "s")


def day_of_year(time: Any) -> Any:
    """Days since New Year in a mean Gregorian year, so leap days cause no jump."""
    return ((time - _NEW_YEAR_2000) / DAY) % YEAR_DAYS


def match_periods(starts: np.ndarray, time: Any) -> Any:
    """The index of the last period that began by each time, or -1. A later one is never used."""
    return starts.searchsorted(time, side="right") - 1
