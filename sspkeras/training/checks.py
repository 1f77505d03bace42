"""Where profiles that a model never saw show it to beat the atlas, and how its spread is off."""

from dataclasses import dataclass

import numpy as np

from sspkeras.dataset.matchups import Matchups
from sspkeras.fusion.features import FeatureSet
from sspkeras.fusion.tables import Tables
from sspkeras.history.atlas import Atlas
from sspkeras.history.regression import LocalRegression, Term
from sspkeras.levels import thickness
from sspkeras.training.variation import READING_NOISE
from sspkeras_edge.inference import Arrays, Stencils

SUCH_WATER = 9.0  # degrees: the scale over which a check holds, where the water is alike too
SAME_SHELF, SAME_SPREAD = 2.0, 4.0  # degrees
ENOUGH_PROFILES = 2.0  # independent ones, in such water
PRIOR_PROFILES = 15.0  # what the score over all waters counts for in each
LIKE_WATER = 1.5  # how much less alike two waters may be than those that share a mean
USUAL_ERROR = 0.76  # spreads, where the 90% interval holds 90% of real, long-tailed errors
MOST_PROFILES = 15_000


@dataclass(frozen=True)
class Trials:
    """Profiles asked for as users will: with all fields, with SST alone, and with one reading."""

    matchups: Matchups
    inputs: Arrays

    @classmethod
    def of(cls, matchups: Matchups) -> "Trials":
        matchups = matchups[:: len(matchups) // MOST_PROFILES + 1]
        noise = np.random.default_rng(0).normal(0, READING_NOISE, len(matchups))
        readings = np.where(matchups.gridded, np.nan, matchups.surface_temperature + noise)
        sst, none = matchups.stencils("sst"), Stencils.missing(len(matchups))
        ways = [
            (matchups.inputs(sst), matchups.has_field("sea_level") & sst.usable),
            (matchups.inputs(sst, none), sst.usable | np.isnan(readings)),
            (matchups.inputs(Stencils.of_readings(readings), none), np.isfinite(readings)),
        ]
        rows = np.concatenate([np.flatnonzero(asked) for _, asked in ways])
        inputs = {n: np.concatenate([way[n][asked] for way, asked in ways]) for n in ways[0][0]}
        return cls(matchups[rows], inputs)

    def error(self, sound_speed: np.ndarray) -> np.ndarray:
        return profile_errors(self.matchups, sound_speed)


def profile_errors(matchups: Matchups, sound_speed: np.ndarray) -> np.ndarray:
    """Each profile's RMSE, in m/s."""
    weight = np.isfinite(matchups.sound_speed) * thickness(matchups.depth)
    return np.sqrt(np.nansum(weight * (sound_speed - matchups.sound_speed) ** 2, 1) / weight.sum(1))


class Checks:
    """Maps for the channels `checked`, `checked_on_shelf` and `log_spread`, from trials."""

    def __init__(
        self, trials: Trials, answer: Arrays, atlas: Atlas, tables: Tables, features: FeatureSet
    ) -> None:
        self.matchups, self.weight = trials.matchups, trials.matchups.independence()
        self.on_shelf = answer["seabed"] < np.mean(features.shelf_edge)
        terms = [Term("", scale, 0) for scale in (SUCH_WATER, SAME_SHELF, SAME_SPREAD)]
        place = self.matchups.latitude, self.matchups.longitude
        self.local = LocalRegression(atlas, place, tables.water_traits() / LIKE_WATER, terms)

    def checked(self, ours: np.ndarray, rival: np.ndarray) -> dict[str, np.ndarray]:
        """From each trial's error by the model, and by the atlas."""
        gain = (rival - ours) / (rival + ours + 1e-6)

        def where(scale: float, weight: np.ndarray) -> np.ndarray:
            overall = (weight * gain).sum() / (weight.sum() + 1e-9)
            count, total = self._nearby(scale, weight), self._nearby(scale, weight * gain)
            local_gain = (total + PRIOR_PROFILES * overall) / (count + PRIOR_PROFILES)
            # Each is one half at its threshold, which is where the status changes.
            return np.minimum(count / ENOUGH_PROFILES - 0.5, local_gain / 0.02 + 0.5).clip(0, 1)

        return {
            "checked": where(SUCH_WATER, self.weight * ~self.on_shelf),
            "checked_on_shelf": where(SAME_SHELF, self.weight * self.on_shelf),
        }

    def spread(self, answer: Arrays) -> dict[str, np.ndarray]:
        error = abs(answer["sound_speed"] - self.matchups.sound_speed)
        excess = np.nanmean(np.minimum(error / answer["sound_speed_std"], 4), 1) / USUAL_ERROR - 1
        count, total = (self._nearby(SAME_SPREAD, self.weight * x) for x in (1, excess))
        return {"log_spread": np.log1p(total / (count + 2 * PRIOR_PROFILES))}

    def _nearby(self, scale: float, values: np.ndarray) -> np.ndarray:
        return self.local.nearby(scale, values)[..., None]
