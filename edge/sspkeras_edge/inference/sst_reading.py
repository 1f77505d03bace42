"""SST from a thermometer: a reading belongs to its own place and time."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import check_position, distance_km
from sspkeras_edge.inference.stencil import OLDEST_DAYS, STALE_DAYS, Field, Stencils, check_sst
from sspkeras_edge.times import DAY, parse_time

READING_REACH_KM = 50.0  # about as far as a one-degree cell's mean speaks for
LATER_DAYS = 1.0  # a daily field, too, holds hours that are still to come
# A field that is shifted to a reading lasts a minute. A period of 0 would mean one value for all.
SHIFTED_PERIOD = 1 / 1440
_OLDEST_PATTERN = 30.0  # days


@dataclass(frozen=True)
class SstReading:
    """A measured sea-surface temperature, with its time and place. Give it as `sst`.

    It counts within 50 km, and for less as it ages. It is not used for a time over a day before it.
    For many estimates, each of the first four may be an array with a value for each row.

    Parameters
    ----------
    degrees : float or array_like
        Celsius. In an array, NaN is a row without a reading.
    time : str, datetime.datetime, numpy.datetime64 or array_like, optional
        UTC. By default, and for NaT in an array, the estimate's own time.
    latitude, longitude : float or array_like, optional
        Degrees north and east. By default, the estimate's own position.
    field : SurfaceGrid, optional
        Satellite SST. While the reading is the fresher, the field's pattern is shifted to agree
        with it. Wherever the reading doesn't count, the field serves alone.

    Examples
    --------
    >>> from sspkeras_edge import Estimator
    >>> hull = SstReading(27.0, "2026-02-01T06:00", -20.3, 80.4)
    >>> Estimator().estimate(-20.4, 80.4, "2026-02-03T06:00", sst=hull).sst_age
    2.0
    """

    degrees: Any
    time: Any = None
    latitude: Any = None
    longitude: Any = None
    field: Field | None = None

    def __post_init__(self) -> None:
        if (self.latitude is None) != (self.longitude is None):
            raise InputError("an SST reading needs both its latitude and its longitude, or neither")
        if isinstance(self.latitude, int | float):
            check_position(self.latitude, self.longitude)
        try:
            degrees = np.asarray(self.degrees, float)
        except (TypeError, ValueError):
            raise InputError(f"SST {self.degrees!r:.40} is not a number of degrees") from None
        known = degrees[~np.isnan(degrees)] if degrees.ndim else degrees
        for extreme in (known.min(), known.max()) if known.size else ():
            check_sst(extreme)

    def placed(self, latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray) -> "SstReading":
        """A reading for each of these rows, which takes their place and time where it has none.

        Parameters
        ----------
        latitude, longitude, time : numpy.ndarray
            As for `stencils`.
        """
        taken: Any = time if self.time is None else self.time
        taken = np.asarray(taken, "datetime64[s]") if np.ndim(taken) else parse_time(taken)
        place = (latitude, longitude) if self.latitude is None else (self.latitude, self.longitude)
        try:
            columns = [np.asarray(self.degrees, float), taken, *place]
            degrees, taken, north, east = (np.broadcast_to(x, len(time)) for x in columns)
        except ValueError:
            raise InputError(
                f"give one SST reading, or one for each of {len(time):,} rows"
            ) from None
        return SstReading(degrees, np.where(np.isnat(taken), time, taken), north, east, self.field)

    @property
    def columns(self) -> dict[str, Any]:
        return {name: values for name, values in vars(self).items() if name != "field"}

    def __getitem__(self, rows: Any) -> "SstReading":
        """Some of those that `placed` gave."""
        return replace(self, **{name: values[rows] for name, values in self.columns.items()})

    def stencils(self, latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray) -> Stencils:
        """What a model is given for each position.

        Parameters
        ----------
        latitude, longitude, time : numpy.ndarray
            Equally long: degrees north and east, and UTC as `datetime64`.
        """
        own = self.placed(latitude, longitude, time)
        age = (time - own.time) / DAY
        near = distance_km(own.latitude, own.longitude, latitude, longitude) <= READING_REACH_KM
        counts = near & (age >= -LATER_DAYS) & (age <= OLDEST_DAYS) & ~np.isnan(own.degrees)
        readings = Stencils.of_readings(np.where(counts, own.degrees, np.nan), age * counts)
        if self.field is None:
            return readings

        field = self.field.stencils(latitude, longitude, time)
        # A reading from within a field's period is the sharper of the two, until it is stale.
        fresher = age <= np.maximum(field.age, 0) + np.minimum(field.period, STALE_DAYS)
        counts &= fresher | ~field.usable
        there = field.at(own.latitude, own.longitude, centred_on=(latitude, longitude))
        rows = counts & field.usable & (field.period > 0) & (field.age <= _OLDEST_PATTERN)
        readings.values[rows] = field.values[rows] + (own.degrees - there)[rows, None, None]
        readings.period[rows] = SHIFTED_PERIOD
        field[counts] = readings[counts]
        return field
