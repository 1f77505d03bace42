"""Advice for a multibeam survey: how wide a swath to trust, and when to cast."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sspkeras_edge.acoustics.column import (
    check_draft,
    column_of,
    level_factors,
    level_shares,
    water_depth,
)
from sspkeras_edge.acoustics.soundings import OUTER_BEAM, SOUNDING_LIMIT, sounding_weights
from sspkeras_edge.errors import InputError
from sspkeras_edge.profile import LOWEST_SEABED, SPEED_RANGE, Z_90, Profile

WIDEST_BEAM = 75.0  # degrees: as far as most multibeam sonars reach
ANGLES = np.arange(0, WIDEST_BEAM + 0.5)
# Spreads are set so that 1.645 of them hold 90% of real errors. Those fall off as Laplace's do.
Z_95 = 2.14
HULL_SENSOR_ERROR = 0.1  # m/s
HULL_PRIOR = 4.0  # how many readings' worth of trust the estimate's own spread starts with
RESEND_SHARE = 0.25  # of the tolerance: a bias this large takes a beam from 95% within it to 92%

# IHO S-44 allows sqrt(a^2 + (b x depth)^2) metres. Each order's name, a and b.
IHO_ORDERS = {
    "exclusive": ("IHO Exclusive Order", 0.15, 0.0075),
    "special": ("IHO Special Order", 0.25, 0.0075),
    "1": ("IHO Order 1", 0.5, 0.013),
    "1a": ("IHO Order 1a", 0.5, 0.013),
    "1b": ("IHO Order 1b", 0.5, 0.013),
    "2": ("IHO Order 2", 1.0, 0.023),
}


@dataclass(frozen=True, kw_only=True)
class Survey:
    """A multibeam sonar, and what is asked of it.

    Attributes
    ----------
    draft : float
        The transducer's depth, in metres.
    tolerance : float or str
        The depth error allowed: a percentage of depth, such as `0.25` or `"1%"`, or an IHO order:
        `"exclusive"`, `"special"`, `"order-1"`, `"1a"`, `"1b"` or `"order-2"`.
    swath : float
        The outermost beam that is wanted, in degrees from the vertical, up to 75.
    hull_speed : float, optional
        What the sensor at the transducer reads now, in m/s.

    Examples
    --------
    >>> Survey().allowance(200), round(Survey(tolerance="special").allowance(20), 2)
    (0.5, 0.29)
    """

    draft: float = 0.0
    tolerance: float | str = 100 * SOUNDING_LIMIT
    swath: float = OUTER_BEAM
    hull_speed: float | None = None

    def __post_init__(self) -> None:
        _parse_tolerance(self.tolerance)
        check_draft(self.draft, LOWEST_SEABED)
        if not 0 < self.swath <= WIDEST_BEAM:
            raise InputError(
                f"the swath is the outer beam's angle from the vertical, up to {WIDEST_BEAM:g} "
                f"degrees, not {self.swath:g}"
            )
        low, high = SPEED_RANGE
        if self.hull_speed is not None and not low <= self.hull_speed <= high:
            raise InputError(
                f"the hull speed, {self.hull_speed:g}, is not a sound speed of {low:g} to "
                f"{high:g} m/s; is the sensor out of the water?"
            )

    @property
    def standard(self) -> str:
        """The tolerance in words."""
        return _parse_tolerance(self.tolerance)[0]

    def allowance(self, depth: float) -> float:
        """The depth error allowed, in metres.

        Parameters
        ----------
        depth : float
            Of the water, in metres.
        """
        _, fixed, share = _parse_tolerance(self.tolerance)
        return math.hypot(fixed, share * depth)


class Advice(NamedTuple):
    """What `survey_advice` gives.

    Attributes
    ----------
    usable_angle : float
        Degrees from the vertical. Every beam up to it is within the tolerance, at 95%. It is 0 if
        not even the vertical beam is, and 75 at the most.
    cast_needed : bool
        Whether that falls short of the swath that is wanted.
    bottom_depth, allowance : float
        The seabed that was assumed, and the depth error allowed over it, in metres.
    error_bound : numpy.ndarray
        Metres, for each whole degree from 0 to 75: 95% of soundings err by less. It is NaN for a
        beam that turns back.
    """

    usable_angle: float
    cast_needed: bool
    bottom_depth: float
    allowance: float
    error_bound: np.ndarray


def survey_advice(
    profile: Profile, survey: Survey | None = None, bottom_depth: float | None = None
) -> Advice:
    """The widest beam that refraction leaves within the tolerance, and whether to cast now.

    Parameters
    ----------
    profile : Profile
        The estimate that the sonar uses.
    survey : Survey, optional
        By default, a transducer at the surface that wants 0.25% of depth out to 65 degrees.
    bottom_depth : float, optional
        The flat seabed, in metres. By default, the profile's coarse `seabed`.

    Examples
    --------
    >>> from sspkeras_edge import Estimator
    >>> profile = Estimator().estimate(-20.3, 80.4, "2026-02-01", sst=27.0)
    >>> survey_advice(profile, Survey(draft=5), bottom_depth=200).cast_needed
    True
    >>> survey_advice(profile, Survey(draft=5, tolerance="order-2"), bottom_depth=200).cast_needed
    False
    """
    survey = survey or Survey()
    bottom = water_depth(profile, bottom_depth, survey.draft)
    depth, speed = column_of(profile, survey.draft, bottom)
    shares, factors = level_shares(profile, depth), level_factors(profile)
    sounding = sounding_weights(depth, speed, ANGLES) @ shares @ factors
    bound = Z_95 * np.linalg.norm(sounding, axis=1)
    if survey.hull_speed is not None:
        departure = survey.hull_speed - speed[0]
        # A reading that agrees says little about the water below, so it never widens the swath.
        bound = np.maximum(bound, _bound_given_hull(sounding, shares[0] @ factors, departure))
    allowance = survey.allowance(bottom)
    angle = _widest_within(bound, allowance)
    return Advice(angle, angle < survey.swath, bottom, allowance, bound)


def change_matters(
    sent: Profile, latest: Profile, survey: Survey | None = None, bottom_depth: float | None = None
) -> bool:
    """Whether a new profile would move a sounding in the swath by a quarter of the tolerance.

    Parameters
    ----------
    sent, latest : Profile
        The profile that the sonar has, and the one that could replace it.
    survey, bottom_depth
        As for `survey_advice`.

    Examples
    --------
    >>> from sspkeras_edge import Estimator
    >>> place = -20.3, 80.4, "2026-02-01"
    >>> sent, alike, warmer = (Estimator().estimate(*place, sst=sst) for sst in (26, 26.01, 28))
    >>> [change_matters(sent, latest, bottom_depth=50) for latest in (alike, warmer)]
    [False, True]
    """
    survey = survey or Survey()
    bottom = water_depth(latest, bottom_depth, survey.draft)
    depth, speed = column_of(latest, survey.draft, bottom, *sent.whole.depth)
    change = speed - np.interp(depth, *column_of(sent, survey.draft, bottom))
    moved = sounding_weights(depth, speed, np.linspace(0, survey.swath, 14)) @ change
    return bool(np.nanmax(abs(moved)) > RESEND_SHARE * survey.allowance(bottom))


def _bound_given_hull(sounding: np.ndarray, hull: np.ndarray, departure: float) -> np.ndarray:
    """The 95% bound once the error at the hull is known. Both arrays are by covariance factor."""
    variance = hull @ hull + HULL_SENSOR_ERROR**2
    covariance = sounding @ hull
    bias = covariance / variance * departure
    remaining = (sounding**2).sum(1) - covariance**2 / variance
    # A departure beyond the spread shows that the spread is too small, at other depths too.
    remaining *= (HULL_PRIOR + departure**2 / variance) / (HULL_PRIOR + 1)
    return abs(bias) + Z_90 * np.sqrt(remaining)  # with a bias, the 5% of misses are on one side


def _widest_within(bound: np.ndarray, allowance: float) -> float:
    """To a tenth of a degree, rounded down."""
    within = bound <= allowance
    if within.all():
        return WIDEST_BEAM
    first = int(within.argmin())
    if first == 0 or np.isnan(bound[first]):
        return float(ANGLES[max(first - 1, 0)])
    edge = slice(first - 1, first + 1)
    return math.floor(10 * np.interp(allowance, bound[edge], ANGLES[edge])) / 10


def _parse_tolerance(tolerance: float | str) -> tuple[str, float, float]:
    """Its name, its fixed part in metres, and its share of depth."""
    text = tolerance.strip().lower() if isinstance(tolerance, str) else f"{tolerance}%"
    if text in ("1", "2"):
        raise InputError(f"the tolerance {text} is ambiguous; write {text}% or order-{text}")
    if order := IHO_ORDERS.get(re.sub(r"[\s_-]*(iho|order)[\s_-]*", "", text)):
        return order
    number = re.fullmatch(r"(\d*[.,]?\d+)\s*%?", text)
    percent = float(number[1].replace(",", ".")) if number else math.nan
    if not 0.01 <= percent <= 10:
        raise InputError(
            f"the tolerance, {tolerance!r:.40}, is neither 0.01 to 10 percent of depth nor an IHO "
            "order: exclusive, special, 1a, 1b or order-2"
        )
    return f"{percent:g}% of depth", 0.0, percent / 100
