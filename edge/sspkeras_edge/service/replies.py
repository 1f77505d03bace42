"""The reply to a query, which works out only what was asked."""

from typing import Any

import numpy as np

from sspkeras_edge.profile import Profile
from sspkeras_edge.service.acoustic_queries import acoustic_fields
from sspkeras_edge.service.queries import Query
from sspkeras_edge.temperature import water_with
from sspkeras_edge.writers import DECIMALS, LabelledProfile, as_dict, brief_fields


def profile_reply(profile: Profile, query: Query, labels: dict[str, Any]) -> dict[str, Any]:
    estimate = LabelledProfile(profile, **labels)
    reply = brief_fields(estimate) if query.is_brief else as_dict(profile, **labels)
    ends, column = () if query.is_ranging else query.between or (), profile.whole
    if max([query.depth or 0, *ends]) > column.depth[-1]:
        column = estimate.water_column
    found = {} if query.depth is None else _water_at(column, query.depth)
    if ends:
        found["harmonic_mean"] = column.harmonic_mean(*ends)
    reply |= {key: round(float(value), DECIMALS) for key, value in found.items()}
    return reply | acoustic_fields(estimate, query)


def _water_at(profile: Profile, depth: float) -> dict[str, float]:
    speed = profile.speed_at(depth)
    water = water_with(
        sound_speed=[speed],
        salinity=np.interp([depth], profile.salinity_depth, profile.expected_salinity),
        depth=[depth],
        latitude=profile.latitude,
        longitude=profile.longitude,
    )
    return {
        "speed_at_depth": speed,
        "std_at_depth": np.interp(depth, profile.depth, profile.sound_speed_std),
        "temperature_at_depth": water.temperature[0],
        "salinity_at_depth": water.salinity[0],
    }
