"""The reply to a query, which works out only what was asked."""

from typing import Any

import numpy as np

from sspkeras_edge.profile import Profile
from sspkeras_edge.service.acoustic_queries import acoustic_fields
from sspkeras_edge.service.queries import Query
from sspkeras_edge.writers import LabelledProfile, as_dict, brief_fields, plain_numbers


def profile_reply(estimate: LabelledProfile, query: Query) -> dict[str, Any]:
    profile = estimate.profile
    reply = (
        brief_fields(estimate)
        if query.is_brief
        else as_dict(
            profile,
            bottom_depth=estimate.bottom_depth,
            model=estimate.model,
            simulated=estimate.simulated,
            survey=estimate.survey,
        )
    )
    ends, column = () if query.is_ranging else query.between or (), profile.whole
    if max([query.depth or 0, *ends]) > column.depth[-1]:
        column = estimate.water_column
    found = {} if query.depth is None else _water_at(column, query.depth)
    if ends:
        found["harmonic_mean"] = column.harmonic_mean(*ends)
    reply |= dict(zip(found, plain_numbers(list(found.values())), strict=True))
    return reply | acoustic_fields(estimate, query)


def _water_at(profile: Profile, depth: float) -> dict[str, float]:
    return {
        "speed_at_depth": profile.speed_at(depth),
        "std_at_depth": np.interp(depth, profile.depth, profile.sound_speed_std),
        "temperature_at_depth": np.interp(depth, profile.depth, profile.temperature),
        "salinity_at_depth": np.interp(depth, profile.depth, profile.salinity),
    }
