"""The option `--latest`, which `predict`, `section` and `pack` share."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

if TYPE_CHECKING:
    import numpy as np

    from sspkeras.places import Grid
    from sspkeras_edge.inference import Model
    from sspkeras_edge.points import Points
    from sspkeras_edge.reading import Cast

MARGIN_DEGREES = 8.0  # for the floats that count, and the fields around them
_PLACES_CHECKED = 256

latest_option = click.option(
    "--latest", is_flag=True, help="Download the newest SST, sea level and Argo profiles."
)


def latest_inputs(
    places: Points | Grid,
    model: str | Path | None = None,
    *,
    sst: Any = None,
    sea_level: Any = None,
    casts: Sequence[Cast] | None = None,
    margin: float = MARGIN_DEGREES,
) -> dict[str, Any]:
    """`sst`, `sea_level` and `casts` for these places, with each one's age on standard error.

    A field that the user gave is kept, and the floats are added to the user's casts.
    """
    from sspkeras.sources.fetch.latest import LatestCache
    from sspkeras.sources.surface.fields import TITLES
    from sspkeras_edge.inference import Model

    loaded, probes = Model(model), _some_of(places)
    cache = LatestCache(places.latitude, places.longitude, places.time, margin)
    fields: dict[Literal["sst", "sea_level"], Any] = {"sst": sst, "sea_level": sea_level}
    for name, given in fields.items():
        if given is None and name == "sea_level" and not _uses_sea_level(loaded, probes):
            _say(TITLES[name], "not fetched, since the model uses none here", [])
        elif given is None:
            files, faults = cache.files(name)
            found = _field_age(files, name, loaded, probes)
            fields[name] = files if found else None
            _say(TITLES[name], found, faults)
    floats: list[Cast] = []
    if cache.wide:
        _say("Argo", "not fetched for so wide an area", [])
    else:
        files, faults = cache.files("argo")
        floats = _recent_floats(files, places.time)
        _say("Argo", _floats_age(floats, probes), faults)
    return {
        "sst": fields["sst"],
        "sea_level": fields["sea_level"],
        "casts": [*(casts or ()), *floats],
    }


def _uses_sea_level(model: Model, places: Points) -> bool:
    import numpy as np

    north, east = np.mgrid[-1:2, -1:2].reshape(2, -1, 1)  # a cell beside a place will do
    mean = model.mean_topography((places.latitude + north).clip(-90, 90), places.longitude + east)
    return model.description["takes_sea_level"] and bool(np.isfinite(mean).any())


def _say(title: str, found: str, faults: list[str]) -> None:
    trouble = f" (what could be had, since {faults[0]})" if faults else ""
    trouble = trouble if found or not faults else f", since {faults[0]}"
    click.echo(f"Latest {title}: {found or 'none for this place'}{trouble}", err=True)


def _some_of(places: Points | Grid) -> Points:
    """Enough of the places to tell what the inputs are like there."""
    import numpy as np

    from sspkeras.places import points_among

    rows = np.random.default_rng(0).choice(len(places), min(len(places), _PLACES_CHECKED), False)
    return points_among(places, rows)


def _field_age(
    files: list[Path], name: Literal["sst", "sea_level"], model: Model, places: Points
) -> str:
    from sspkeras.sources import open_surface
    from sspkeras_edge.errors import InputError
    from sspkeras_edge.times import DAY

    try:
        archive = open_surface(files, name, model=model) if files else None
        found = archive and archive.stencils(places.latitude, places.longitude, places.time)
    except InputError as error:  # the other inputs may still be sound
        click.echo(f"Passed over {error}", err=True)
        return ""
    if not (found and found.usable.any()):
        return ""
    middle = (places.time - (found.age + found.period / 2) * DAY)[found.usable].max()
    return _dated(middle, places.time.max())


def _recent_floats(files: list[Path], times: np.ndarray) -> list[Cast]:
    from sspkeras.sources import read_casts
    from sspkeras.sources.fetch.fetcher import RECENT_DAYS
    from sspkeras_edge.errors import InputError
    from sspkeras_edge.times import DAY

    try:
        casts = read_casts(files) if files else []
    except InputError as error:  # as when every profile is flagged
        click.echo(f"Passed over {error}", err=True)
        return []
    return [cast for cast in casts if cast.time >= times.min() - RECENT_DAYS * DAY]


def _floats_age(floats: list[Cast], places: Points) -> str:
    from sspkeras_edge.geo import distance_km
    from sspkeras_edge.inference import FURTHEST_KM

    last, where = places.time.max(), (places.latitude, places.longitude)
    near = [
        cast.time
        for cast in floats
        if cast.time <= last
        and distance_km(cast.latitude, cast.longitude, *where).min() <= FURTHEST_KM
    ]
    count = f"{len(near)} profile{'s' * (len(near) > 1)} within {FURTHEST_KM:g} km"
    return f"{count}, the newest of {_dated(max(near), last)}" if near else ""


def _dated(time: np.datetime64, seen_from: np.datetime64) -> str:
    day = time.astype("datetime64[D]")
    days = int((seen_from.astype("datetime64[D]") - day).astype(int))
    return f"{day}, {days} day{'s' * (days != 1)} old"
