"""The numbers behind the report's map, example profiles and section."""

import numpy as np

from sspkeras.dataset.matchups import Matchups
from sspkeras.evaluation.averages import Record, box_centres, box_numbers
from sspkeras.evaluation.cases import NETWORK, Cases
from sspkeras.evaluation.scoring import Scores
from sspkeras_edge.geo import wrap_longitude

EXAMPLES = {"Good": 0.1, "Typical": 0.5, "Poor": 0.9, "Worst": 1.0}  # quantiles of the error
MOST_MAP_CELLS = 2500
SECTION_PROFILES = (5, 80)


def error_map(cases: Cases, scores: Scores) -> Record:
    """Whole-profile means in the smallest cells that hold a few profiles each."""
    matchups = cases.matchups
    for size in (1, 2, 3, 5):
        boxes = box_numbers(matchups.latitude, matchups.longitude, size)
        cells, cell, counts = np.unique(boxes, return_inverse=True, return_counts=True)
        if len(cells) <= np.clip(len(matchups) / 4, 40, MOST_MAP_CELLS):
            break

    def means(values: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return np.bincount(cell, np.nan_to_num(values)) / np.bincount(cell, np.isfinite(values))

    latitude, longitude = box_centres(cells, size)
    return {
        "degrees": size,
        "latitude": latitude,
        "longitude": longitude,
        "profiles": counts,
        "network": means(scores.rmse[NETWORK][:, 0]),
        "atlas": means(scores.rmse["atlas"][:, 0]),
        "sst": means(cases.values(cases.sst)),
    }


def examples(matchups: Matchups, scores: Scores) -> list[Record]:
    """Profiles picked by the rank of the network's error, so that none is picked to flatter."""
    rmse = scores.rmse[NETWORK][:, 0]
    order = np.argsort(rmse)
    rows = {order[round(share * (len(order) - 1))]: title for title, share in EXAMPLES.items()}
    return [
        _place(matchups, row)
        | {"title": title if len(rows) > 1 else "Only", "rmse": rmse[row]}
        | {"spread": scores.spread[row]}
        | _profiles(scores, row, NETWORK, "history", "atlas")
        for row, title in rows.items()
    ]


def section(matchups: Matchups, scores: Scores) -> Record | None:
    """A grid's fullest meridian at one time; otherwise the longest track, in order of time."""
    if matchups.gridded.all():
        along, order = "latitude", matchups.latitude
        _, line = np.unique(
            matchups.time.astype(np.int64) * 36_000
            + (wrap_longitude(matchups.longitude, 0) * 100).astype(int),
            return_inverse=True,
        )
    else:
        along, order = "time", matchups.time
        _, line = np.unique(matchups.platform.astype(str), return_inverse=True)
    counts = np.bincount(line)
    fullest = np.flatnonzero(counts == counts.max())
    rows = np.flatnonzero(line == fullest[len(fullest) // 2])
    rows = rows[np.argsort(order[rows], kind="stable")][: SECTION_PROFILES[1]]
    if len(rows) < SECTION_PROFILES[0]:
        return None
    about = {"along": along, "platform": matchups.platform[rows[0]]}
    return about | _place(matchups, rows) | _profiles(scores, rows, NETWORK, "atlas")


def data_summary(cases: Cases) -> Record:
    matchups = cases.matchups
    return {
        "profiles": len(matchups),
        "floats": len(set(matchups.platform) - {""}),
        "gridded": matchups.gridded.sum(),
        "first": str(matchups.time.min().astype("datetime64[D]")),
        "last": str(matchups.time.max().astype("datetime64[D]")),
        "with_sst": np.isfinite(cases.values(cases.sst)).sum(),
        "with_sea_level": np.isfinite(cases.values(cases.sea_level)).sum(),
    }


def _place(matchups: Matchups, rows: np.ndarray) -> Record:
    return {
        "latitude": matchups.latitude[rows],
        "longitude": matchups.longitude[rows],
        "date": matchups.time[rows].astype("datetime64[D]").astype(str),
    }


def _profiles(scores: Scores, rows: np.ndarray, *methods: str) -> Record:
    measured = scores.measured[rows]
    return {"measured": measured} | {name: measured + scores.errors[name][rows] for name in methods}
