"""Fit the filter's scales to real casts, and print them for `assimilation/scales.py`.

python scripts/fit_filter.py WORLD MISSIONS [MODEL ...]

The slow scales are fitted to the history files in WORLD, and the quick ones to the glider missions
in MISSIONS. Each mission is also scored with quick scales fitted to the others alone. A model that
never saw the history shows how casts serve in unfamiliar water, so give one beside the built-in.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import xarray as xr

from sspkeras_edge import Cast, CastFilter, Estimator, read_casts, seawater
from sspkeras_edge.geo import distance_km, position_of
from sspkeras_edge.inference import BUILT_IN, FURTHEST_KM, OLDEST_CAST_DAYS
from sspkeras_edge.inference.assimilation import legs
from sspkeras_edge.inference.assimilation.scales import SCALES, Scales
from sspkeras_edge.times import DAY

_SLOW = "bias", "eddy", "usual", "surface", "tropical", "polar", "shelf"
_QUICK = "front", "tide", "wave", "kind", "layer", "blur", "seam"
SLOW, QUICK = ([name for name in Scales._fields if name.startswith(x)] for x in (_SLOW, _QUICK))
TARGETS = 30  # casts or legs foreseen in each trial
SPREAD_WEIGHT = 0.15  # of the likelihood, beside the error's ratio to the model's or latest leg's
PROBE = 1.6  # each scale is tried this many times larger and smaller


@dataclass
class Trial:
    """Some casts, each to be foreseen from those before it."""

    estimator: Estimator
    casts: CastFilter
    targets: list[Cast]
    sst: np.ndarray | None = None
    unit: float = 1.0  # m/s

    def score(self, scales: Scales) -> np.ndarray:
        """The RMSE, the share inside the 90% interval, and the log-loss under Student's t."""
        self.estimator.assimilator.corrector.scales = scales
        places = [(c.latitude, c.longitude, c.time - 1) for c in self.targets]
        rows = (np.array(column) for column in zip(*places, strict=True))
        found = self.estimator.estimate_many(*rows, sst=self.sst, casts=self.casts, step=1)
        scores = []
        for cast, speed, spread in zip(
            self.targets, found.sound_speed, found.sound_speed_std, strict=True
        ):
            metres = np.arange(np.ceil(cast.depth[0]), min(cast.depth[-1], 950)).astype(int)
            error = speed[metres] - np.interp(metres, cast.depth, cast.sound_speed)
            squares = (error / spread[metres]) ** 2
            loss = np.log(spread[metres] / self.unit) + 3 * np.log1p(squares / 3.5)
            scores.append(
                [np.sqrt(np.mean(error**2)) / self.unit, np.mean(squares < 2.706), loss.mean()]
            )
        return np.nanmean(scores, axis=0)

    def loss(self, scales: Scales) -> float:
        return float(self.score(scales) @ [1, 0, SPREAD_WEIGHT])


def history_trials(path: Path, estimator: Estimator) -> list[Trial]:
    """For each region: with a reading and all earlier casts, and with other platforms' alone."""
    history, random, trials = xr.load_dataset(path), np.random.default_rng(0), []
    small = history.region.to_series().map(history.region.to_series().value_counts()) < 300
    small &= history.region.values != "arctic"  # the only polar water
    for _, region in history.groupby(history.region.where(~small.values, "the rest")):
        north, east = region.latitude.values.astype(float), region.longitude.values.astype(float)
        time, platform = region.time.values.astype("datetime64[s]"), region.platform.values
        place = {"pressure": region.pressure.values, "latitude": north[:, None]}
        depth, temperature = seawater.depth_at(**place), region.temperature.values
        water = {"temperature": temperature, "salinity": region.salinity.values}
        speed = seawater.sound_speed(**water, **place, longitude=east[:, None])
        known = np.isfinite(speed)
        whole = known[:, 1] & (known.sum(1) > 8)
        casts = [
            Cast(north[n], east[n], time[n], depth[n, ok], speed[n, ok])
            for n, ok in enumerate(known)
        ]
        for strangers in (False, True):
            targets, given = [], np.zeros(len(time), bool)
            for n in random.permutation(whole.nonzero()[0]):
                age = (time[n] - time) / DAY
                near = whole & (age > 0) & (age < OLDEST_CAST_DAYS)
                near[near] = distance_km(north[n], east[n], north[near], east[near]) < FURTHEST_KM
                own = near & (platform == platform[n]) & strangers
                if (near & ~own).any() and not (own & given).any():
                    targets.append(n)
                    given |= near & ~own
                if len(targets) == TARGETS:
                    break
            if not targets:
                continue
            sst = temperature[targets, 1] + random.normal(0, 0.35, len(targets))
            trial = Trial(estimator, CastFilter(), [casts[n] for n in targets], sst.clip(-1.8))
            unit, earlier = trial.score(SCALES)[0], [casts[n] for n in given.nonzero()[0]]
            trials.append(replace(trial, casts=CastFilter(earlier), unit=unit))
    return trials


def mission_trials(path: Path, estimator: Estimator) -> list[Trial]:
    """Each leg from all earlier ones, and from every eighth."""
    samples, casts = legs.samples_of(read_casts(path)), []
    for piece, _, _ in legs.cut(samples, np.full(4, np.nan), legs.Course(0, 0, 0, 0)):
        time = piece[legs.TIME].astype("datetime64[s]")
        north, east = position_of(piece[legs.PLACE])
        water = piece[legs.DEPTH], piece[legs.SPEED], None, None
        casts.append(Cast(north.mean(), east.mean(), time[0], *water, north, east, time))
    long = [
        replace(cast, depth=cast.depth[order], sound_speed=cast.sound_speed[order])
        for cast in casts[1:]
        if np.ptp(cast.depth) > 12 and len(order := cast.depth.argsort()) > 5
    ]
    trials = []
    for given, count in ((casts, TARGETS), (casts[::8], TARGETS // 2)):
        targets = [long[n] for n in np.linspace(1, len(long) - 1, count).astype(int)]
        trial = Trial(estimator, CastFilter(given), targets)
        trials.append(replace(trial, unit=trial.score(SCALES)[0]))
    return trials


def probed(trials: Sequence[Trial], scales: Scales, names: list[str]) -> np.ndarray:
    """The change in each trial's loss as (name, smaller or larger, trial)."""
    losses = np.array([trial.loss(scales) for trial in trials])
    tried = ([moved(scales, [name], [power]) for power in (-1, 1)] for name in names)
    return (
        np.array([[[trial.loss(s) for trial in trials] for s in pair] for pair in tried]) - losses
    )


def moved(scales: Scales, names: list[str], powers: Sequence[float]) -> Scales:
    """The eddies' share has little room, so it moves less."""
    factors = (
        PROBE ** (p * (0.3 if n == "eddy_share" else 1)) for n, p in zip(names, powers, strict=True)
    )
    changed = zip(names, factors, strict=True)
    return scales._replace(**{n: float(f"{getattr(scales, n) * f:.2g}") for n, f in changed})


def stepped(scales: Scales, names: list[str], changes: np.ndarray) -> Scales:
    """Part of the way to each parabola's lowest point: the scales all move at once."""
    smaller, larger = changes.mean(-1).T
    curvature = np.maximum(smaller + larger, 0) + 0.001
    return moved(scales, names, (0.6 * (smaller - larger) / (2 * curvature)).clip(-1, 1))


def remembering(model: Path) -> Estimator:
    """The same places are asked about again and again."""
    estimator = Estimator(model)
    corrector = estimator.assimilator.corrector
    corrector._plain, corrector._gridded = cache(corrector._plain), cache(corrector._gridded)
    return estimator


def main(world: Path, missions: Path, *others: Path) -> None:
    estimators = [remembering(model) for model in (BUILT_IN, *others)]
    files = [world / "history-open.nc", world / "history-coast.nc"]
    history = [t for path in files for e in estimators for t in history_trials(path, e)]
    scales = stepped(SCALES, SLOW, probed(history, SCALES, SLOW))
    paths = sorted(missions.glob("*.csv.gz"))
    trials = [trial for path in paths for trial in mission_trials(path, estimators[0])]
    changes = probed(trials, scales, QUICK)
    fitted = stepped(scales, QUICK, changes)
    print("error against the present scales', and inside 90%: fitted to all; to the other missions")
    for n, path in enumerate(paths):
        without = stepped(scales, QUICK, np.delete(changes, [2 * n, 2 * n + 1], axis=-1))
        print(path.name, *(trials[2 * n].score(s)[:2].round(3) for s in (fitted, without)))
    print(fitted)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
