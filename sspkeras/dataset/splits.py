"""Which profiles train a model, which validate it, and which may not vouch for each other."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sspkeras.config import Training
from sspkeras.dataset.matchups import Matchups
from sspkeras.history.atlas import Atlas, cell_of
from sspkeras.workspace import Workspace
from sspkeras_edge.times import DAY

FOLDS = 6
STATION_DEGREES, STATION_DAYS = 0.7, 3 * 365  # no float stays so close for so long
SQUARE = 5  # degrees: spots are held out by whole squares
SPOT_SHARE = 0.25  # more than of profiles, since in most oceans they are the only check


@dataclass(frozen=True)
class Split:
    """`fold` numbers each training sample's fold from 1."""

    training: Matchups
    validation: Matchups
    fold: np.ndarray
    held_out: str
    rejected: dict[str, int]

    def brought_to(self, year: float, atlas: Atlas) -> "Split":
        training, validation = (x.brought_to(year, atlas) for x in (self.training, self.validation))
        return replace(self, training=training, validation=validation)

    def mapped(self, workspace: Workspace, name: str) -> "Split":
        training = self.training.mapped(workspace, f"{name}-training")
        validation = self.validation.mapped(workspace, f"{name}-validation")
        return replace(self, training=training, validation=validation)


def split_of(matchups: Matchups, settings: Training, rejected: dict[str, int]) -> Split:
    held, rule = np.zeros(len(matchups), bool), ""
    held[~matchups.spots], rule = _held_out(matchups.without_spots(), settings)
    if matchups.spots.any():
        held[matchups.spots], squares = _some(matchups.group[matchups.spots], SPOT_SHARE)
        rule += f", and the spots in {squares} squares"
    training = matchups[~held]
    return Split(training, matchups[held], folds_of(training), rule, rejected)


def folds_of(matchups: Matchups) -> np.ndarray:
    return (np.unique(matchups.group, return_inverse=True)[1] % FOLDS + 1).astype(np.int32)


def groups_of(
    platform: np.ndarray, latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray
) -> np.ndarray:
    """By float; else by year or, where there are too few of those, by month, day or cast.

    Fixed stations go by year: a ship visits them all on one cruise, and will return to them.
    """
    names, number = np.unique(platform.astype(str), return_inverse=True)
    drifting = _drifts(platform, latitude, longitude, time)
    by_float = drifting & (len(np.unique(number[drifting])) >= 4)
    for unit in "YMDs":
        periods, period = np.unique(time.astype(f"datetime64[{unit}]"), return_inverse=True)
        if len(periods) >= 3:
            break
    else:
        period = np.arange(len(time))
    return np.where(by_float, number, len(names) + period)


def squares_of(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    row, column = cell_of(latitude, longitude, 1 / SQUARE)
    return row * (360 // SQUARE) + column


def _drifts(
    platform: np.ndarray, latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray
) -> np.ndarray:
    """Whether each profile is of a named platform that is no fixed station."""
    days = (time - time.min()) / DAY
    tracks = pd.DataFrame({"north": latitude, "east": longitude, "days": days}).groupby(platform)
    north, east, days = (tracks.transform("max") - tracks.transform("min")).to_numpy().T
    fixed = (np.maximum(north, east) < STATION_DEGREES) & (days > STATION_DAYS)
    return (platform != "") & ~fixed


def _held_out(matchups: Matchups, training: Training) -> tuple[np.ndarray, str]:
    platform, time, share = matchups.platform, matchups.time, training.validation_share
    drifting = _drifts(platform, matchups.latitude, matchups.longitude, time)
    many = len(np.unique(platform[drifting])) >= 20
    if training.hold_out == "float" or (
        training.hold_out == "auto" and many and not training.validation_from
    ):
        held, fixed = np.zeros(len(matchups), bool), ~drifting & (platform != "")
        held[drifting], floats = _some(platform[drifting], share)
        years = time[fixed].astype("datetime64[Y]")
        held[fixed], station_years = _some(years, share)
        return held, f"{floats} floats" + f", {station_years} years of stations" * bool(fixed.any())
    if training.validation_from:
        first = np.datetime64(training.validation_from, "s")
    else:
        first = np.sort(time)[int(len(matchups) * (1 - share))]
    return time >= first, f"profiles from {first.astype('datetime64[D]')} on"


def _some(keys: np.ndarray, share: float) -> tuple[np.ndarray, str]:
    """The rows of a share of the keys, and "n of m"."""
    every = np.unique(keys)
    # Not the training seed: runs with different seeds must be judged on the same floats.
    chosen = np.random.default_rng(0).permutation(every)[: max(round(share * len(every)), 1)]
    return np.isin(keys, chosen), f"{len(chosen)} of {len(every)}"
