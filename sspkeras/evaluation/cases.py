"""The measured profiles to be estimated, and what the methods make of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sspkeras.dataset.matchups import Matchups, is_matched
from sspkeras_edge.inference import Stencils

NETWORK = "network"
IN_WATER = "profiles of the same month: needs in-water data"
# Each method's label, and what it is given besides the place and the time.
METHODS = {
    NETWORK: ("Network", "SST"),
    "network_without_sea_level": ("Network, no sea level", "SST"),
    "network_without_sst": ("Network, no SST", "nothing"),
    "cnn": ("CNN (no attention)", "SST"),
    "start": ("Starting model", "SST"),
    "seof_r": ("sEOF-r", "SST"),
    "history": ("Seasonal history", "nothing"),
    "atlas": ("World Ocean Atlas", "nothing"),
    "sitp": ("SITP", "nothing"),
    "mean": ("MEAN", "nothing"),
    "sitp_same_month": ("SITP, same month", IN_WATER),
    "mean_same_month": ("MEAN, same month", IN_WATER),
}


@dataclass(frozen=True)
class Cases:
    """Profiles, each with the surface fields that were known at its time."""

    matchups: Matchups
    sst: Stencils
    sea_level: Stencils

    @classmethod
    def of(cls, matchups: Matchups) -> Self:
        return cls(matchups, matchups.stencils("sst"), matchups.stencils("sea_level"))

    def __len__(self) -> int:
        return len(self.matchups)

    def __getitem__(self, rows: slice | np.ndarray) -> "Cases":
        return Cases(self.matchups[rows], self.sst[rows], self.sea_level[rows])

    def values(self, field: Stencils) -> np.ndarray:
        """A field at each profile; NaN where there is none of its time."""
        return np.where(
            is_matched(field), field.at(self.matchups.latitude, self.matchups.longitude), np.nan
        )


@dataclass(frozen=True)
class MethodProfiles:
    """One method's (profile, depth) in m/s. `from_atlas` counts where it had no data to go on."""

    depth: np.ndarray
    sound_speed: np.ndarray
    spread: np.ndarray | None = None
    from_atlas: int = 0

    @classmethod
    def or_atlas(cls, depth: np.ndarray, speed: np.ndarray, atlas_speed: np.ndarray) -> Self:
        """Every method answers everywhere, so that all are scored on the same profiles."""
        missing = np.isnan(speed)
        return cls(depth, np.where(missing, atlas_speed, speed), None, int(missing.all(1).sum()))


def during(periods: list[list[str]], time: np.ndarray) -> np.ndarray:
    """Whether each time is in a model's training periods, each a first and a last day."""
    first, last = np.array(periods, "datetime64[D]").T
    return ((time[:, None] >= first) & (time[:, None] < last + 1)).any(1)
