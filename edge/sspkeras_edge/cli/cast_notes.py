"""What the commands say about the casts that they were given."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from sspkeras_edge.profile import Profile
    from sspkeras_edge.reading import Cast


def note_casts(
    casts: Sequence["Cast"],
    *,
    used: bool,
    profile: "Profile | None" = None,
    hindsight: bool = False,
) -> None:
    """What was dropped, and which casts were not used. `profile` is the one estimate, if any."""
    from sspkeras_edge.reading import notes_on

    notes = notes_on(casts)
    if not used:
        notes.append(_none_used(casts, profile))
    elif profile and not hindsight and (later := _just_later(casts, profile)):
        notes.append(
            f"{_named(later)} is later than the estimate, so it was not used. "
            "Give a later --time, or --hindsight."
        )
    for note in notes:
        click.echo(f"Note: {note}", err=True)


def _named(cast: "Cast") -> str:
    from sspkeras_edge.reading import place_and_time

    return f"the cast in {cast.source}, read as {place_and_time(cast)},"


def _km(cast: "Cast", profile: "Profile") -> float:
    from sspkeras_edge.geo import distance_km

    return float(distance_km(cast.latitude, cast.longitude, profile.latitude, profile.longitude))


def _days_later(cast: "Cast", profile: "Profile") -> float:
    from sspkeras_edge.times import DAY

    start = cast.time if cast.sample_time is None else cast.sample_time.min()
    return float((start - profile.time) / DAY)


def _just_later(casts: Sequence["Cast"], profile: "Profile") -> "Cast | None":
    """A date alone means midnight, which is before that day's casts."""
    from sspkeras_edge.inference import FURTHEST_KM

    later = (c for c in casts if 0 < _days_later(c, profile) <= 1 and _km(c, profile) < FURTHEST_KM)
    return min(later, key=lambda cast: cast.time, default=None)


def _none_used(casts: Sequence["Cast"], profile: "Profile | None") -> str:
    from sspkeras_edge.inference import FURTHEST_KM, OLDEST_CAST_DAYS

    nearest, where = casts[0], "is one of them"
    if profile:
        nearest = min(
            casts,
            key=lambda c: (
                _km(c, profile) / FURTHEST_KM + abs(_days_later(c, profile)) / OLDEST_CAST_DAYS
            ),
        )
        days = _days_later(nearest, profile)
        age = f"{abs(days):,.0f} days" if abs(days) >= 2 else f"{abs(days) * 24:.1f} hours"
        where = (
            f"is {_km(nearest, profile):,.0f} km away and {age} {'later' if days > 0 else 'older'}"
        )
    return (
        f"no cast was used: {_named(nearest)} {where}. A cast must lie within {FURTHEST_KM:g} km, "
        f"not across land, and date from the {OLDEST_CAST_DAYS:g} days up to the estimate's time. "
        "--cast-at and --cast-time correct a wrong header."
    )
