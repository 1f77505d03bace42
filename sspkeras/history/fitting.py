"""Correcting a prior history with measured profiles."""

from dataclasses import dataclass, replace

import numpy as np

from sspkeras.history.atlas import Atlas, cell_of
from sspkeras.history.eofs import local_eofs
from sspkeras.history.filling import COLUMNS, ROWS
from sspkeras.history.history import RESPONSE_UNITS, History, coarsened, interpolate
from sspkeras.history.kernel import CUTOFF, cell_tree, kernel, totals
from sspkeras.history.normals import Normal
from sspkeras.history.prior import unresolved_height
from sspkeras.history.seasons import harmonics
from sspkeras.levels import interpolation, resample, typical_spread

WIDE, NEAR, LOCAL = 6.0, 3.0, 1.0  # kernel scales, in degrees
ONE, HEIGHT, WARMING, WAVE, PER_SST, PER_SEA_LEVEL = 0, 1, 2, 3, 7, 8  # columns of the regressors
# Local ridge regressions, fitted in turn: (regressor, scale, the profiles' worth of the prior).
# Fitting the responses too takes the eddies out of the profiles before they are averaged.
TERMS = (
    (ONE, WIDE, 3),
    (PER_SEA_LEVEL, NEAR, 4),
    (PER_SST, NEAR, 6),
    (HEIGHT, WIDE, 4),
    (WARMING, WIDE, 10),
    (ONE, NEAR, 10),
    (ONE, LOCAL, 12),
    (WAVE, NEAR, 30),
    (WAVE + 1, NEAR, 30),
    (WAVE + 2, NEAR, 60),
    (WAVE + 3, NEAR, 60),
)
SWEEPS = 2
HALF_TRUST_PROFILES = 3.0
_TRAIT_DEPTHS = np.array([50, 100, 200, 300, 500, 750, 1000, 1500.0])


@dataclass(frozen=True)
class Observations:
    """Measured profiles by row, each with its day of the year and its anomalies, NaN if unknown."""

    latitude: np.ndarray
    longitude: np.ndarray
    day: np.ndarray
    depth: np.ndarray
    sound_speed: np.ndarray
    anomalies: np.ndarray  # of SST and of sea level
    weight: np.ndarray


class HistoryFit:
    """Fits the history to any subset of the profiles, so that each fold can leave its own out."""

    def __init__(self, prior: History, atlas: Atlas, observed: Observations) -> None:
        self.prior = prior
        latitude, longitude, day = observed.latitude, observed.longitude, observed.day
        row, column = cell_of(latitude, longitude)
        cells = row * COLUMNS + column
        self.occupied, self.source = np.unique(cells, return_inverse=True)
        sea = np.flatnonzero(atlas.sea)
        away, _ = cell_tree(self.occupied).query(cell_tree(sea).data)
        self.active = np.union1d(sea[away <= CUTOFF * WIDE], self.occupied)

        traits = prior.mean @ interpolation(prior.depth, _TRAIT_DEPTHS)
        traits /= typical_spread(_TRAIT_DEPTHS) * np.sqrt(len(_TRAIT_DEPTHS)) * 1.2
        water = traits.reshape(ROWS * COLUMNS, -1)
        self.kernels = {
            s: kernel(self.active, self.occupied, s, water) for s in (WIDE, NEAR, LOCAL)
        }
        rows = self.active.searchsorted(self.occupied)
        self.among_occupied = {scale: weights[rows] for scale, weights in self.kernels.items()}

        warming = (prior.sst.terms - Normal.of_atlas_sst(atlas).terms)[..., 0]
        height = 10 * unresolved_height(atlas, prior.sea_level)
        self.maps = np.dstack([np.ones_like(height), height, warming]).reshape(ROWS * COLUMNS, -1)
        corners, shares = atlas.corners(latitude, longitude)
        anomalies = np.nan_to_num(observed.anomalies)
        anomalies[:, 1] *= prior.sea_level.known[row, column]
        mapped = np.einsum("nc,ncm->nm", shares, self.maps[corners])
        self.regressors = np.hstack([mapped, harmonics(day)[:, 1:], anomalies / RESPONSE_UNITS])
        self.regressors = self.regressors.astype(np.float32)

        measured = resample(observed.sound_speed, observed.depth, prior.depth)
        self.weight = np.isfinite(measured) * observed.weight[:, None]
        self.departure = np.nan_to_num(
            measured - prior.sound_speed(atlas, latitude, longitude, day)
        )
        responses = interpolate(prior.responses, latitude, longitude)
        self.expected = np.einsum("nr,nrd->nd", self.regressors[:, -2:], responses)

    def fit(self, chosen: np.ndarray) -> History:
        """The prior, corrected by the profiles where `chosen` is true, and by no other."""
        prior, source, weight = self.prior, self.source[chosen], self.weight[chosen]
        regressors, by_cell = self.regressors[chosen], totals(source, len(self.occupied))
        residual = self.departure[chosen] - self.expected[chosen]
        sums: dict[tuple, np.ndarray] = {}
        slopes: dict[tuple, np.ndarray] = {}
        for _ in range(SWEEPS):
            for term in TERMS:
                column, scale, ridge = term
                x = regressors[:, column, None]
                if term in slopes:
                    residual += slopes[term][source] * x
                weighted = weight * x
                sums[term] = by_cell @ np.hstack([weighted * residual, weighted * x])
                slopes[term] = _ratio(self.among_occupied[scale] @ sums[term], ridge)
                residual -= slopes[term][source] * x

        mean = prior.mean.reshape(ROWS * COLUMNS, -1).copy()
        change = np.zeros((ROWS * COLUMNS, 6, len(prior.depth)), np.float32)
        for term in TERMS:
            column, scale, ridge = term
            slope = _carried_down(self.kernels[scale] @ sums[term], ridge, prior.depth)
            if column < WAVE:
                mean[self.active] += slope * self.maps[self.active, column, None]
            else:
                change[self.active, column - WAVE] = slope
            if column >= PER_SST:
                residual += slopes[term][source] * regressors[:, column, None]
        coarse = coarsened(change.reshape(ROWS, COLUMNS, *change.shape[1:]), prior.step)
        waves, responses = prior.waves + coarse[:, :, :4], prior.responses + coarse[:, :, 4:]
        eofs = prior.eofs.copy()
        self._fit_eofs(eofs, residual + self.expected[chosen], weight, source)

        nearby = self.kernels[NEAR] @ (by_cell @ weight.max(1, initial=0))
        doubt = 1 - prior.trust.ravel()
        doubt[self.active] *= HALF_TRUST_PROFILES / (nearby + HALF_TRUST_PROFILES)
        trust = 1 - doubt.reshape(ROWS, COLUMNS)
        annual = mean.reshape(prior.mean.shape)
        return replace(prior, mean=annual, waves=waves, responses=responses, eofs=eofs, trust=trust)

    def _fit_eofs(
        self, eofs: np.ndarray, residual: np.ndarray, weight: np.ndarray, source: np.ndarray
    ) -> None:
        step = self.prior.step

        def blocks(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            row, column = np.divmod(cells, COLUMNS)
            return np.unique(row // step * eofs.shape[1] + column // step, return_inverse=True)

        (targets, target_of), (sources, source_of) = blocks(self.active), blocks(self.occupied)
        into, out_of = totals(target_of, len(targets)), totals(source_of, len(sources))
        nearness = into @ self.kernels[NEAR] @ out_of.T
        nearness = nearness.multiply(1 / into.sum(1)[:, None]).multiply(1 / out_of.sum(1)).tocsr()
        reached = np.flatnonzero(nearness.sum(1) > 0)
        flat = eofs.reshape(-1, *eofs.shape[2:])
        for part in np.array_split(reached, len(reached) // 6000 + 1):
            prior, depth = flat[targets[part]], self.prior.depth
            flat[targets[part]] = local_eofs(
                residual, weight, source_of[source], nearness[part], prior, depth
            )


def _ratio(sums: np.ndarray, ridge: float) -> np.ndarray:
    moment, count = np.hsplit(sums, 2)
    return moment / (count + ridge)


def _carried_down(sums: np.ndarray, ridge: float, depth: np.ndarray) -> np.ndarray:
    """Slopes that fade where the profiles end, so that the correction leaves no step there."""
    slope, count = _ratio(sums, ridge), np.hsplit(sums, 2)[1]
    support = count / (count + ridge)
    for level in range(1, len(depth)):
        lost = np.maximum(1 - support[:, level] / (support[:, level - 1] + 1e-9), 0)
        fade = np.exp((depth[level - 1] - depth[level]) / 500)
        slope[:, level] += np.where(count[:, level] > 0, lost, 1) * fade * slope[:, level - 1]
    return slope
