"""The methods that a network must beat, on the same cases."""

from dataclasses import replace

import numpy as np

from sspkeras.evaluation.cases import Cases, MethodProfiles
from sspkeras.evaluation.rivals.neighbours import from_neighbours
from sspkeras.evaluation.rivals.seof import seof_regression
from sspkeras.history.atlas import Atlas
from sspkeras.levels import resample

_PROFILES_AT_ONCE = 5000


def rival_estimates(
    cases: Cases, past: Cases | None, atlas: Atlas, depth: np.ndarray
) -> dict[str, MethodProfiles]:
    """`past` holds the profiles that rivals may learn from, on `depth`."""
    matchups, atlas_speed = cases.matchups, cases.matchups.atlas_speed(atlas, depth)
    speeds = {}
    if past:
        speeds["seof_r"] = seof_regression(past, cases, atlas)
        speeds["sitp"], speeds["mean"] = from_neighbours(past.matchups, matchups)
    if matchups.gridded.all():
        parts = np.array_split(matchups.sound_speed, len(matchups) // _PROFILES_AT_ONCE + 1)
        levelled = np.concatenate([resample(part, matchups.depth, depth) for part in parts])
        grid = replace(matchups, sound_speed=levelled, depth=depth)
        pair = from_neighbours(grid, matchups, same_month=True)
        speeds["sitp_same_month"], speeds["mean_same_month"] = pair
    estimates = {name: MethodProfiles.or_atlas(depth, x, atlas_speed) for name, x in speeds.items()}
    # Against profiles held on coarse levels, the atlas's own finer ones would count as error.
    own = depth if np.array_equal(matchups.depth, depth) else atlas.depth
    return estimates | {"atlas": MethodProfiles(own, cases.matchups.atlas_speed(atlas, own))}
