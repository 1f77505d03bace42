"""The report's tables: scores averaged over profiles, by method and by location."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sspkeras.dataset.matchups import Matchups
from sspkeras.evaluation.bootstrap import Bootstrap
from sspkeras.evaluation.cases import IN_WATER, METHODS, NETWORK, MethodProfiles
from sspkeras.evaluation.scoring import Scores, mean_of
from sspkeras.history.atlas import cell_of
from sspkeras.history.filling import COLUMNS
from sspkeras_edge.acoustics import OUTER_BEAM, SOUNDING_LIMIT
from sspkeras_edge.geo import Position, wrap_longitude

Record = dict[str, Any]
MOST_LOCATIONS = 9
_WITH_SEA_LEVEL = (NETWORK, "cnn", "start", "seof_r")


def band_table(scores: Scores) -> Record:
    """The bands that any profile counts in, with the honesty of the network's spread in each."""
    counts = np.isfinite(scores.rmse[NETWORK]).sum(0)
    columns = zip(scores.bands, counts, mean_of(scores.inside), mean_of(scores.crps), strict=True)
    return {
        band.name: {"label": band.label, "profiles": count, "inside_90": inside, "crps": crps}
        for band, count, inside, crps in columns
        if count
    }


def method_table(
    scores: Scores, estimates: dict[str, MethodProfiles], bootstrap: Bootstrap, sea_level: bool
) -> Record:
    """Each method's RMSE by band, and by how much that exceeds the network's."""
    table, bands = {}, band_table(scores)
    for name in filter(estimates.__contains__, METHODS):
        label, inputs = METHODS[name]
        rmse, excess = scores.rmse[name], scores.rmse[name] - scores.rmse[NETWORK]
        table[name] = {
            "label": label,
            "inputs": inputs + " and sea level" * (sea_level and name in _WITH_SEA_LEVEL),
            "needs_in_water_data": inputs == IN_WATER,
            "profiles_from_atlas": estimates[name].from_atlas,
            "rmse": _by_band(scores, rmse),
            "minus_network": {
                band.name: {"mean": mean_of(column), "interval_95": bootstrap.interval(column)}
                for band, column in zip(scores.bands, excess.T, strict=True)
                if band.name in bands and name != NETWORK
            },
        }
    return table


def sounding_table(scores: Scores) -> Record:
    """A ray that turns in an estimate, but not in the measured water, counts as a miss."""
    traced = np.isfinite(list(scores.sounding.values())).any(0)
    methods = {}
    for name, error in scores.sounding.items():
        error = error[traced]
        methods[name] = {
            "share_within_limit": mean_of(abs(error) <= SOUNDING_LIMIT),
            "mean_percent": 100 * mean_of(error),
            "rms_percent": 100 * np.sqrt(mean_of(error**2)),
        }
    return {
        "angle": OUTER_BEAM,
        "limit_percent": 100 * SOUNDING_LIMIT,
        "profiles": traced.sum(),
        "methods": methods,
    }


def depth_table(scores: Scores) -> Record:
    error = scores.errors[NETWORK]
    return {
        "depth": scores.levels,
        "profiles": np.isfinite(error).sum(0),
        "rmse": {name: np.sqrt(mean_of(found**2)) for name, found in scores.errors.items()},
        "network_bias": mean_of(error),
        "network_spread": np.sqrt(mean_of(scores.spread**2 + 0 * error)),
    }


def location_table(matchups: Matchups, scores: Scores, chosen: Sequence[Position]) -> Record:
    """The one-degree cells that hold `chosen`, or else the fullest boxes; and their mean."""
    size = 1 if chosen else _box_size(matchups)
    boxes = box_numbers(matchups.latitude, matchups.longitude, size)
    if chosen:
        north, east = np.array(chosen).T
        wanted = box_numbers(north, east, size)
    else:
        found, counts = np.unique(boxes, return_counts=True)
        wanted = np.sort(found[np.argsort(-counts, kind="stable")[:MOST_LOCATIONS]])[::-1]
    rmse = {
        name: np.array([mean_of(values[boxes == box]) for box in wanted])
        for name, values in scores.rmse.items()
    }
    rows = [
        {
            "latitude": latitude,
            "longitude": longitude,
            "profiles": (boxes == wanted[row]).sum(),
            "rmse": {name: _by_band(scores, means[row : row + 1]) for name, means in rmse.items()},
        }
        for row, (latitude, longitude) in enumerate(zip(*box_centres(wanted, size), strict=True))
    ]
    mean = {name: _by_band(scores, means) for name, means in rmse.items()}
    return {"degrees": size, "chosen": bool(chosen), "rows": rows, "mean": mean}


def box_numbers(latitude: np.ndarray, longitude: np.ndarray, size: int) -> np.ndarray:
    row, column = cell_of(latitude, longitude)
    return row // size * COLUMNS + column // size


def box_centres(numbers: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    row, column = np.divmod(numbers, COLUMNS)
    return (row + 0.5) * size - 90, wrap_longitude((column + 0.5) * size - 180)


def _box_size(matchups: Matchups) -> int:
    """The smallest size at which the table's boxes hold most of the profiles."""
    for size in (1, 2, 5, 10):
        boxes = box_numbers(matchups.latitude, matchups.longitude, size)
        if np.sort(np.bincount(boxes))[-MOST_LOCATIONS:].sum() >= 0.6 * len(matchups):
            return size
    return 20


def _by_band(scores: Scores, values: np.ndarray) -> dict[str, float]:
    means = zip(scores.bands, mean_of(values), strict=True)
    return {band.name: mean for band, mean in means if np.isfinite(mean)}
