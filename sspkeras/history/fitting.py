"""Correcting a prior history with measured profiles."""

from dataclasses import dataclass, replace

import numpy as np

from sspkeras.history.atlas import Atlas
from sspkeras.history.eofs import local_eofs
from sspkeras.history.filling import COLUMNS
from sspkeras.history.history import (
    RESPONSE_UNITS,
    RESPONSES,
    Climate,
    History,
    coarsened,
    interpolate,
)
from sspkeras.history.kernel import totals, water_traits
from sspkeras.history.prior import unresolved_height
from sspkeras.history.regression import LocalRegression, Term
from sspkeras.history.seasons import WAVES, harmonics
from sspkeras.levels import resample

WIDE, NEAR, LOCAL, OWN_CELL = 6.0, 3.0, 1.0, 0.4  # kernel scales, in degrees
# Fitting the responses too takes the eddies out before the profiles are averaged.
TERMS = (
    Term("mean", WIDE, 12),
    Term("per_sea_level", NEAR, 6),
    Term("per_sst", NEAR, 10),
    Term("height", WIDE, 8),
    Term("mean", NEAR, 25),
    Term("mean", LOCAL, 15),
    Term("mean", OWN_CELL, 10),
    *(Term(wave, NEAR, prior) for wave, prior in zip(WAVES, (50, 50, 100, 100), strict=True)),
    *(Term(wave, LOCAL, 25) for wave in WAVES[:2]),
)
HALF_TRUST_PROFILES = 3.0
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Observations:
    """Measured profiles by row, as they would have been in the history's year. NaN is unknown."""

    latitude: np.ndarray
    longitude: np.ndarray
    day: np.ndarray
    depth: np.ndarray
    sound_speed: np.ndarray
    salinity: np.ndarray
    anomalies: np.ndarray  # of SST and of sea level
    weight: np.ndarray


def regressors_of(day: np.ndarray, anomalies: np.ndarray) -> dict[str, np.ndarray]:
    """`anomalies` is (profile, 2), in the units of the responses."""
    columns = np.hstack([harmonics(day), anomalies]).astype(np.float32)
    return dict(zip(("mean", *WAVES, *RESPONSES), columns.T, strict=True))


class HistoryFit:
    """Fits the history to any subset of the profiles, so that each fold can leave its own out."""

    def __init__(self, prior: History, atlas: Atlas, observed: Observations) -> None:
        self.prior, self.atlas, self.observed = prior, atlas, observed
        self.place = observed.latitude, observed.longitude
        self.local = LocalRegression(
            atlas, self.place, water_traits(prior.speed.mean, prior.depth), TERMS
        )
        self.anomalies = np.nan_to_num(observed.anomalies).astype(np.float32) / RESPONSE_UNITS
        self.height = unresolved_height(atlas, prior.sea_level) / RESPONSE_UNITS[1]
        self.regressors = regressors_of(observed.day, self.anomalies)
        self.regressors["height"] = self.local.shares @ self.height.ravel()[self.local.occupied]
        self.speed = self._departures(prior.speed, observed.sound_speed)

    def fit(self, chosen: np.ndarray, *, salinity: bool = True) -> History:
        """The prior, corrected by the profiles where `chosen` is true, and by no other."""
        history, local, weight = self.prior, self.local, self.observed.weight * chosen
        if salinity:
            departures = self._departures(history.salinity, self.observed.salinity)
            history = replace(history, salinity=self._fit(history.salinity, *departures, weight)[0])
            del departures
        speed, anomaly = self._fit(history.speed, *self.speed, weight)
        nearby = local.nearby(NEAR, weight)
        trust = nearby / (nearby + HALF_TRUST_PROFILES)
        return replace(history, speed=speed, eofs=self._fit_eofs(anomaly, weight), trust=trust)

    def _departures(self, prior: Climate, measured: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the prior's seasonal mean; and how much of that its responses explain."""
        departure, explained = np.empty((2, len(measured), len(self.prior.depth)), np.float32)
        for first in range(0, len(measured), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            latitude, longitude = (degrees[rows] for degrees in self.place)
            found = resample(measured[rows], self.observed.depth, self.prior.depth)
            usual = prior.at(self.atlas, latitude, longitude, self.observed.day[rows])
            responses = interpolate(prior.responses, latitude, longitude)
            departure[rows] = found - usual
            explained[rows] = (self.anomalies[rows, None] @ responses)[:, 0]
        return departure, explained

    def _fit(
        self, prior: Climate, departure: np.ndarray, explained: np.ndarray, weight: np.ndarray
    ) -> tuple[Climate, np.ndarray]:
        """The corrected climate, and every profile's departure from its seasonal mean."""
        slopes = self.local.fit(departure - explained, self.regressors, weight, self.prior.depth)

        def maps(*names: str) -> np.ndarray:
            return self.local.on_globe(np.stack([slopes[name] for name in names], 1))

        fitted = Climate(
            prior.mean + maps("mean")[:, :, 0] + maps("height")[:, :, 0] * self.height[..., None],
            prior.waves + maps(*WAVES),
            prior.responses + coarsened(maps(*RESPONSES), self.prior.step),
        )
        seasonal = {name: x for name, x in self.regressors.items() if name not in RESPONSES}
        return fitted, departure - self.local.explained(slopes, seasonal)

    def _fit_eofs(self, anomaly: np.ndarray, weight: np.ndarray) -> np.ndarray:
        step, eofs = self.prior.step, self.prior.eofs.copy()
        weight = np.isfinite(anomaly) * weight[:, None]

        def blocks(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            row, column = np.divmod(cells, COLUMNS)
            return np.unique(row // step * eofs.shape[1] + column // step, return_inverse=True)

        (targets, target_of), (sources, source_of) = (
            blocks(self.local.active),
            blocks(self.local.occupied),
        )
        into, out_of = totals(target_of, len(targets)), totals(source_of, len(sources))
        nearness = into @ self.local.kernels[NEAR] @ out_of.T
        nearness = nearness.multiply(1 / into.sum(1)[:, None]).multiply(1 / out_of.sum(1)).tocsr()
        reached, source = (
            np.flatnonzero(nearness.sum(1) > 0),
            source_of[self.local.shares.argmax(1)],
        )
        flat, anomaly = eofs.reshape(-1, *eofs.shape[2:]), np.nan_to_num(anomaly)
        for part in np.array_split(reached, len(reached) // 6000 + 1):
            prior, depth = flat[targets[part]], self.prior.depth
            flat[targets[part]] = local_eofs(anomaly, weight, source, nearness[part], prior, depth)
        return eofs
