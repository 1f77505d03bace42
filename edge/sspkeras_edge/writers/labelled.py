"""A profile on its way out, and the words that tell it from a measured cast."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sspkeras_edge.acoustics import (
    Advice,
    Survey,
    check_bottom_depth,
    ducts,
    survey_advice,
    water_depth,
)
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import wrap_longitude
from sspkeras_edge.inference.extension import extended
from sspkeras_edge.profile import MARK, Profile, Status, cut_at

FORMAT_VERSION = 1


@dataclass(frozen=True)
class LabelledProfile:
    """A profile with all else that a file needs: the seabed (m), and what made it."""

    profile: Profile
    bottom_depth: float | None = None
    model: str = ""
    simulated: bool = False  # the model was trained on simulated data
    survey: Survey | None = None

    def __post_init__(self) -> None:
        check_bottom_depth(self.bottom_depth)
        profile = self.profile
        finite = np.isfinite([profile.sound_speed, profile.sound_speed_std]).all()
        if profile.status == Status.UNAVAILABLE or not finite:
            raise InputError(f"there is no estimate for {self.position}")
        if len(profile.depth) < 2:
            raise InputError("a profile needs at least two depths; use a smaller step")

    @property
    def position(self) -> str:
        north, east = self.profile.latitude, wrap_longitude(self.profile.longitude)
        return (
            f"{abs(north):.4f} {'S' if north < 0 else 'N'} "
            f"{abs(east):.4f} {'W' if east < 0 else 'E'}"
        )

    @property
    def time(self) -> str:
        return f"{np.datetime_as_string(self.profile.time, 's')}Z"

    @cached_property
    def above_seabed(self) -> Profile:
        """The profile, cut at a given bottom depth if it went below. No coarse seabed cuts it."""
        profile, bottom = self.profile, self.bottom_depth
        if bottom is None or bottom >= profile.depth[-1]:
            return profile
        depth, column = cut_at(bottom, profile.depth)[0], self.water_column
        speed = np.interp(depth, column.depth, column.sound_speed)
        spread = np.interp(depth, column.depth, column.sound_speed_std)
        return replace(profile, depth=depth, sound_speed=speed, sound_speed_std=spread)

    @property
    def seabed(self) -> float:
        """Metres, for the acoustic figures: as given, or else the coarse one, or the last level."""
        return water_depth(self.profile, self.bottom_depth, self.draft)

    @property
    def draft(self) -> float:
        return self.survey.draft if self.survey else 0.0

    @property
    def seabed_is_coarse(self) -> bool:
        return self.bottom_depth is None and self.profile.seabed is not None

    @cached_property
    def water_column(self) -> Profile:
        """The profile, whatever its step, cut or extended to `seabed`."""
        return extended(self.profile, self.seabed)

    @cached_property
    def advice(self) -> Advice:
        return survey_advice(self.water_column, self.survey, self.seabed)

    @property
    def ducts(self) -> tuple[float, float]:
        """The sonic layer depth and the channel axis, above the seabed and the last level."""
        whole = self.profile.whole
        return ducts(*cut_at(self.seabed, whole.depth, whole.sound_speed))

    @property
    def heading(self) -> list[str]:
        profile = self.profile
        sst = "no SST" if profile.sst_age is None else f"SST age {profile.sst_age:z.1f} days"
        return [
            title(self.model, self.simulated),
            f"{self.position} at {self.time}",
            f"Status: {Status(profile.status)}; {sst}; casts used: {profile.casts_used}",
            f"Reasons: {str(profile.reasons) or 'none'}",
        ]


def title(model: str, simulated: bool) -> str:
    """The first line of an output. A model's name can't break the line or start a formula."""
    name = re.sub(r"[^\w .+-]", "_", model, flags=re.ASCII)[:100]
    parts = [f"{MARK} (not a measurement)"]
    if name:
        parts.append(f"model {name}")
    if simulated:
        parts.append("trained on SIMULATED data")
    return " - ".join(parts)
