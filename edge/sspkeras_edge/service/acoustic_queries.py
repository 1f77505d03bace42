"""The part of a reply that acoustics gives: a range or a time, absorption, and survey advice."""

from dataclasses import replace
from typing import Any

from sspkeras_edge.acoustics import NoDirectPath, Survey, absorption, direct_path
from sspkeras_edge.profile import Profile
from sspkeras_edge.service.queries import Query
from sspkeras_edge.service.settings import Settings
from sspkeras_edge.writers import LabelledProfile, advice_fields, plain_numbers


def survey_labels(query: Query, settings: Settings) -> dict[str, Any]:
    """The seabed and the survey, with what the query says in place of the service's own."""
    bottom = settings.bottom_depth if query.bottom_depth is None else query.bottom_depth
    survey = settings.survey
    if query.hull_speed is not None:
        survey = replace(survey or Survey(), hull_speed=query.hull_speed)
    return {"bottom_depth": bottom, "survey": survey}


def acoustic_fields(estimate: LabelledProfile, query: Query) -> dict[str, Any]:
    if query.between and query.is_ranging:
        fields = _path_fields(estimate.profile, query, query.between, estimate.bottom_depth)
    else:
        fields = advice_fields(estimate)
    if query.frequency is not None:
        between = query.between or (None if query.depth is None else (query.depth, query.depth))
        profile = estimate.profile if between else estimate.above_seabed
        fields["absorption"] = plain_numbers(absorption(profile, query.frequency, between), 5)
    return fields


def _path_fields(
    profile: Profile, query: Query, between: tuple[float, float], bottom: float | None
) -> dict[str, Any]:
    wanted, decimals = ("range", 3) if query.range is None else ("travel_time", 7)
    names = wanted, f"{wanted}_std"
    try:
        path = direct_path(
            profile, between, range=query.range, travel_time=query.travel_time, bottom_depth=bottom
        )
    except NoDirectPath as why:
        return dict.fromkeys(names) | {"direct_path": False, "note": str(why)}
    return {name: round(getattr(path, name), decimals) for name in names} | {"direct_path": True}
