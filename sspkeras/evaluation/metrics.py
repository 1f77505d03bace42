"""Everything that a report says, as plain data. The page is drawn from this and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from sspkeras.dataset.matchups import Matchups
from sspkeras.evaluation import averages, views
from sspkeras.evaluation.averages import Record
from sspkeras.evaluation.bootstrap import RESAMPLES, Bootstrap
from sspkeras.evaluation.cases import Cases, MethodProfiles
from sspkeras.evaluation.scoring import Scores, score
from sspkeras.evaluation.verdict import verdict
from sspkeras_edge.geo import Position
from sspkeras_edge.profile import Status

FORMAT_VERSION = 1
DECIMALS = 4


@dataclass(frozen=True)
class Evaluation:
    """`metrics` is what metrics.json holds. `profiles` has `rmse(estimator, profile, band)`."""

    metrics: Record
    profiles: xr.Dataset


@threadpool_limits.wrap(1)  # threads only wait for each other over these thin matrices
def evaluation_of(
    cases: Cases,
    estimates: dict[str, MethodProfiles],
    status: np.ndarray,
    *,
    kind: str,
    model: Record,
    data: Record,
    locations: Sequence[Position] = (),
    training: Record | None = None,
) -> Evaluation:
    """`model` is the model's description, and `data` says where the cases came from."""
    matchups = cases.matchups
    scores = score(matchups, estimates, model["depth"][-1])
    bootstrap = Bootstrap(matchups.platform, matchups.time)
    with_sea_level = bool(cases.sea_level.usable.any())
    statuses = {str(word): (status == word).sum() for word in Status if word in status}
    metrics = {
        "model": {key: value for key, value in model.items() if key != "selftest"},
        "data": views.data_summary(cases) | {"status": statuses} | data,
        "bootstrap": {"by": bootstrap.unit, "groups": bootstrap.groups, "resamples": RESAMPLES},
        "bands": averages.band_table(scores),
        "methods": averages.method_table(scores, estimates, bootstrap, with_sea_level),
        "soundings": averages.sounding_table(scores),
        "locations": averages.location_table(matchups, scores, locations),
        "by_depth": averages.depth_table(scores),
        "map": views.error_map(cases, scores),
        "examples": views.examples(matchups, scores),
        "section": views.section(matchups, scores),
        "training": training,
    }
    head = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "made_by": f"sspkeras {version('sspkeras')}",
        "verdict": verdict(metrics),
    }
    return Evaluation(_plain(head | metrics), _by_profile(matchups, scores, status))


def _by_profile(matchups: Matchups, scores: Scores, status: np.ndarray) -> xr.Dataset:
    variables = {
        "rmse": (("estimator", "profile", "band"), list(scores.rmse.values()), {"units": "m s-1"}),
        "inside_90": (("profile", "band"), scores.inside),
        "crps": (("profile", "band"), scores.crps, {"units": "m s-1"}),
        "status": ("profile", status),
    }
    names = ("time", "latitude", "longitude", "platform")
    place = {name: ("profile", getattr(matchups, name)) for name in names}
    axes = {"estimator": list(scores.rmse), "band": [band.name for band in scores.bands]}
    return xr.Dataset(variables, {**place, **axes})


def _plain(value: Any) -> Any:
    """As strict JSON holds it: rounded, and with null for NaN."""
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return round(value, DECIMALS) if np.isfinite(value) else None
    return value
