"""sEOF-r: local EOFs, whose coefficients are regressed on the surface fields."""

import numpy as np
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from sspkeras.evaluation.cases import Cases
from sspkeras.history.atlas import Atlas, cell_of
from sspkeras.history.filling import COLUMNS, ROWS
from sspkeras.history.kernel import totals
from sspkeras.history.seasons import harmonics
from sspkeras.levels import thickness
from sspkeras_edge.geo import wrap_longitude
from sspkeras_edge.times import day_of_year

MODES = 5
BLOCK = 2  # degrees: the cases in one block share a regression
NEAREST, SCALE, FURTHEST = 400, 3.0, 8.0  # profiles, and degrees
RIDGE = 3.0  # in profiles
SEA_LEVEL_UNIT = 0.1  # metres, so that it varies about as much as SST does in degrees


def seof_regression(known: Cases, wanted: Cases, atlas: Atlas) -> np.ndarray:
    """Profiles on the known ones' depths; NaN where none of those is within reach."""
    depth, root = known.matchups.depth, np.sqrt(thickness(known.matchups.depth), dtype=np.float32)
    departure = (known.matchups.sound_speed - known.matchups.atlas_speed(atlas, depth)) * root
    # An old cast's own surface reading can stand in for the satellite's.
    sst = known.values(known.sst)
    known_x = _regressors(
        known, np.where(np.isnan(sst), known.matchups.surface_temperature, sst), atlas
    )
    wanted_x = _regressors(wanted, wanted.values(wanted.sst), atlas)
    if np.isnan(wanted_x[:, -1]).all():  # with no sea level to give, SST must explain all it can
        known_x, wanted_x = known_x[:, :-1], wanted_x[:, :-1]

    row, column = cell_of(wanted.matchups.latitude, wanted.matchups.longitude, 1 / BLOCK)
    blocks, block = np.unique(row * COLUMNS + column, return_inverse=True)
    centres = (np.column_stack(np.divmod(blocks, COLUMNS)) + 0.5) * BLOCK
    tree = KDTree(known_x[:, :2], boxsize=(10 * ROWS, COLUMNS))
    members = totals(block, len(blocks))
    estimate = np.full((len(wanted), len(depth)), np.nan, np.float32)
    with threadpool_limits(1):
        for centre, rows in zip(
            centres, np.split(members.indices, members.indptr[1:-1]), strict=True
        ):
            away, near = tree.query(centre, NEAREST, distance_upper_bound=FURTHEST)
            away, near = away[np.isfinite(away)], near[np.isfinite(away)]
            if near.size:
                weight = np.exp(-((away / SCALE) ** 2) / 2).astype(np.float32)[:, None]
                x, at = (_around(centre, part) for part in (known_x[near], wanted_x[rows]))
                estimate[rows] = _local_estimate(departure[near], x, weight, at)
    return estimate / root + wanted.matchups.atlas_speed(atlas, depth)


def _regressors(cases: Cases, sst: np.ndarray, atlas: Atlas) -> np.ndarray:
    """Degrees from the globe's corner, the seasonal waves, SST less the atlas's, and sea level."""
    matchups, day = cases.matchups, day_of_year(cases.matchups.time)
    cells, shares = atlas.corners(matchups.latitude, matchups.longitude)
    monthly = np.nan_to_num(atlas.temperature[..., 0].reshape(12, -1))
    month = matchups.time.astype("datetime64[M]").astype(int) % 12
    return np.column_stack(
        [
            matchups.latitude + 90,
            (matchups.longitude + 180) % COLUMNS % COLUMNS,  # the first can round up to 360
            harmonics(day)[:, 1:],
            sst - (monthly[month[:, None], cells] * shares).sum(1),
            cases.values(cases.sea_level) / SEA_LEVEL_UNIT,
        ]
    )


def _around(centre: np.ndarray, regressors: np.ndarray) -> np.ndarray:
    offset = wrap_longitude(regressors[:, :2] - centre) / SCALE
    return np.hstack([offset, regressors[:, 2:]]).astype(np.float32)


def _local_estimate(
    departure: np.ndarray, x: np.ndarray, weight: np.ndarray, wanted_x: np.ndarray
) -> np.ndarray:
    def mean(values: np.ndarray, prior: float) -> np.ndarray:
        return np.nansum(weight * values, 0) / ((weight * np.isfinite(values)).sum(0) + prior)

    mean_departure, mean_x = mean(departure, RIDGE), mean(x, 1e-9)
    anomaly, x = np.nan_to_num(departure - mean_departure), np.nan_to_num(x - mean_x)
    eofs = np.linalg.svd(np.sqrt(weight) * anomaly, full_matrices=False).Vh[:MODES]
    gram = x.T @ (weight * x) + RIDGE * np.eye(x.shape[1])
    slopes = np.linalg.solve(gram, x.T @ (weight * (anomaly @ eofs.T)))
    return mean_departure + np.nan_to_num(wanted_x - mean_x) @ slopes @ eofs
