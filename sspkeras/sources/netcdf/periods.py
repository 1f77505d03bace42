"""When a file's fields hold: CF time axes, and the day or month that each stamp stands for."""

import re
import threading
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from sspkeras.sources.netcdf.opening import numbers, text
from sspkeras.sources.netcdf.variables import ARGO_ANALYSIS, Contents, attribute
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.reading import NO_TIME
from sspkeras_edge.times import DAY

NAMED_DAY = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_]?(0[1-9]|1[0-2])[-_]?([0-3]\d)(?=\d{6}|\d\d\D|\D|$)"
)
_NAMED_MONTH = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_]?(0[1-9]|1[0-2])(?![-_]?\d)")
_FILE_WORDS = (
    *("title", "frequency", "temporal_range"),
    *("time_coverage_resolution", "time_coverage_duration"),
)
_VARIABLE_WORDS = ("long_name", "cell_methods", "GRIB_stepType")
_MONTHLY = re.compile(
    r"monthly|months since|p0?1m|\bmon(th)?\b|mnmean"
    r"|\bavg(ua|ad|id|as)\b|0000-01-00"  # ECMWF's monthly means, and NOAA PSL's
)
_MONTHS_SINCE = re.compile(r"months? since (\d+)-(\d+)(?:-(\d+))?", re.I)
# NetCDF's marks for what was never written: those of 32-bit integers, and of wider numbers.
_UNWRITTEN, _UNWRITTEN_FROM = -2147483647, 9e18
_WARNINGS_LOCK = threading.Lock()  # their filters belong to the whole process


@dataclass(frozen=True)
class Steps:
    """A file's time steps. `start` and `end` are NaT where the file alone doesn't settle them."""

    dim: str | None
    stamp: np.ndarray
    start: np.ndarray
    end: np.ndarray


def decode_times(variable: xr.Variable, like: xr.Variable | None = None) -> np.ndarray:
    """datetime64[s], NaT where missing. Bounds take their units from the axis, `like`."""
    if variable.dtype.kind == "M" or (variable.size and hasattr(variable.values.flat[0], "year")):
        return _to_the_second(variable.values)
    if variable.dtype.kind in "OSU":
        words = text(variable, variable.dims[:1]).values
        moments = pd.to_datetime(words.ravel(), format="ISO8601", utc=True).tz_localize(None)
        return moments.to_numpy("datetime64[s]").reshape(words.shape)
    described = variable if like is None or "units" in variable.attrs else like
    units, calendar = attribute(described, "units"), attribute(described, "calendar").lower()
    values = numbers(variable).astype(float)
    known = (np.abs(values) < _UNWRITTEN_FROM) & (values != _UNWRITTEN)
    times = np.full(values.shape, NO_TIME)
    if known.any():
        times[known] = _decode(values[known], units, calendar or "standard")
    return times


def _decode(values: np.ndarray, units: str, calendar: str) -> np.ndarray:
    if since := _MONTHS_SINCE.match(units):  # xarray takes months only in 360-day calendars
        values = values + (int(since[3] or 1) - 1) / 31
        whole = np.floor(values)
        first = (int(since[1]) - 1970) * 12 + int(since[2]) - 1
        start, end = month_around((first + whole).astype(int).astype("datetime64[M]"))
        return start + (end - start) * (values - whole)
    if " since " not in units:
        raise ValueError(units)
    # xarray remarks on precision and on old origins, about which users can do nothing.
    with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore"):
        times = xr.coding.times.decode_cf_datetime(values, units, calendar, time_unit="us")
    return _to_the_second(times)


def _to_the_second(times: np.ndarray) -> np.ndarray:
    """Models' calendars go by their year, month and day; a 30 February is the month's last day."""
    if times.dtype.kind == "M":
        return (times + np.timedelta64(500, "ms")).astype("datetime64[s]")
    parts = [(t.year, t.month, t.day, t.hour * 3600 + t.minute * 60 + t.second) for t in times.flat]
    year, month, day, second = np.array(parts).T
    start, end = month_around(((year - 1970) * 12 + month - 1).astype("datetime64[M]"))
    return (np.minimum(start + (day - 1) * DAY, end - DAY) + second).reshape(times.shape)


def times_of(contents: Contents, name: str) -> np.ndarray:
    try:
        return decode_times(contents[name])
    except (ValueError, OverflowError):
        units = attribute(contents[name], "units")
        advice = f"{name} is in {units!r}, not in a unit such as 'days since 1950-01-01'"
        raise Unsuitable(contents.source, "no time", advice) from None


def month_around(time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    month = time.astype("datetime64[M]")
    return month.astype("datetime64[s]"), (month + 1).astype("datetime64[s]")


def day_around(time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    start = time.astype("datetime64[D]").astype("datetime64[s]")
    return start, start + DAY


def named_day(name: str) -> np.datetime64 | None:
    match = NAMED_DAY.search(name)
    try:
        return np.datetime64("-".join(match.groups()), "s") if match else None
    except ValueError:
        return None


def time_steps(contents: Contents, variable: xr.Variable) -> Steps:
    """The steps of a gridded variable, from its time axis, the file's attributes or its name."""
    file_name, name = Path(contents.source).name, contents.find("time")
    axis = contents[name] if name else None
    if axis is not None and axis.ndim > 1:
        raise InputError(f"{contents.source}: {name} has more than one dimension")
    dim = str(axis.dims[0]) if axis is not None and set(axis.dims) & set(variable.dims) else None
    month = _NAMED_MONTH.search(file_name)
    named_month = np.array(["-".join(month.groups())] if month else [], "datetime64[s]")
    single = axis is None or axis.size == 1
    if month and single and ARGO_ANALYSIS.match(file_name):
        return Steps(dim, named_month, *month_around(named_month))
    stamp = np.atleast_1d(times_of(contents, name)) if name and (dim or single) else named_month[:0]
    if np.isnat(stamp).all():
        stamp = _without_axis(contents, named_month, single)
    elif axis is not None and (bounds := _bounds(contents, axis)):
        return Steps(dim, stamp, *bounds)

    words = [attribute(contents.dataset, key) for key in _FILE_WORDS]
    words += [*(attribute(variable, key) for key in _VARIABLE_WORDS), file_name]
    words += [attribute(axis, key) for key in ("units", "avg_period")] if axis is not None else []
    said = " ".join(words).lower()
    monthly = _MONTHLY.search(said)
    daily = re.search("daily|p0?1d|1 ?day", said)
    named = month and single and month_around(stamp)[0][0] == named_month[0] and not daily
    if _one_a_month(stamp) and (monthly or named or (len(stamp) > 2 and _same_place(stamp))):
        return Steps(dim, stamp, *month_around(stamp))
    if daily and len(np.unique(day_around(stamp)[0])) == len(stamp):
        return Steps(dim, stamp, *day_around(stamp))
    first, last = _coverage(contents)
    middle = first + (last - first) // 2
    if len(stamp) == 1 and 2 * DAY < last - first <= 32 * DAY and abs(stamp - middle) <= DAY:
        whole_days = day_around(np.array([first + DAY // 4, last + DAY // 4]))[0][:, None]
        return Steps(dim, stamp, *(month_around(stamp) if last - first > 26 * DAY else whole_days))
    return Steps(dim, stamp, np.full(len(stamp), NO_TIME), np.full(len(stamp), NO_TIME))


def _coverage(contents: Contents) -> np.ndarray:
    """The first and last moments that the file's attributes give, or NaT."""
    covered = [attribute(contents.dataset, f"time_coverage_{end}") for end in ("start", "end")]
    moments = pd.to_datetime(covered, format="ISO8601", utc=True, errors="coerce").tz_localize(None)
    return moments.to_numpy("datetime64[s]")


def _without_axis(contents: Contents, named_month: np.ndarray, single: bool) -> np.ndarray:
    first, last = _coverage(contents)
    if single and last - first <= 31 * DAY:
        return np.array([first + (last - first) // 2])
    if single and (day := named_day(Path(contents.source).name)) is not None:
        return np.array([day])
    if single and named_month.size:
        return named_month
    raise Unsuitable(contents.source, "no time", "neither its variables nor its name give a date")


def _bounds(contents: Contents, axis: xr.Variable) -> tuple[np.ndarray, np.ndarray] | None:
    name = attribute(axis, "bounds")
    if name not in contents.dataset.variables or contents[name].size != 2 * axis.size:
        return None
    try:
        start, end = decode_times(contents[name], like=axis).reshape(-1, 2).T
    except (ValueError, OverflowError):
        return None
    stamp = decode_times(axis).ravel()
    if not ((end > start) & (start - DAY <= stamp) & (stamp <= end + DAY)).all():
        return None
    # Some products close a period on its last day or second, not on the next one's first.
    first, following = month_around(start)
    end = np.where((start == first) & (abs(following - end) <= DAY), following, end)
    return start, np.where(end + 1 == day_around(end)[1], end + 1, end)


def settle(
    stamp: np.ndarray, start: np.ndarray, end: np.ndarray, *, within_days: bool = False
) -> None:
    """Fill in the periods that no file settled, from the spacing of one product's stamps.

    With `within_days`, each stamp holds until the next one is due, not for its whole day.
    """
    unsettled = np.isnat(start)
    stamps, distinct = stamp[unsettled], np.unique(stamp[unsettled])
    if len(distinct) > 1 and _one_a_month(distinct) and _same_place(distinct):
        start[unsettled], end[unsettled] = month_around(stamps)
    elif len(distinct) > 1 and within_days:
        start[unsettled], end[unsettled] = stamps, stamps + np.diff(distinct).min()
    else:
        start[unsettled], end[unsettled] = day_around(stamps)


def _one_a_month(stamp: np.ndarray) -> bool:
    known = stamp[~np.isnat(stamp)]
    return len(np.unique(month_around(known)[0])) == len(known)


def _same_place(stamp: np.ndarray) -> bool:
    """Whether all are at the start, all in the middle or all at the end of their months."""
    known = stamp[~np.isnat(stamp)]
    start, end = month_around(known)
    day = (known - start) / DAY
    return bool((day < 1).all() or ((day >= 13) & (day < 16)).all() or (end - known <= DAY).all())
