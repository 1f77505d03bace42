"""Fine-tuning: a model's tables learn what it gets wrong near new profiles.

The network is left alone, since any change to it would reach every ocean. The change to the
tables is kept only as far as profiles that had no part in it bear it out.
"""

from dataclasses import dataclass, replace
from functools import partial

import keras
import numpy as np
import tensorflow as tf
from threadpoolctl import threadpool_limits

from sspkeras.dataset.splits import Split, folds_of
from sspkeras.fusion.anomalies import Anomalies
from sspkeras.fusion.background import Background
from sspkeras.fusion.layer import Fusion
from sspkeras.fusion.lookup import Place
from sspkeras.fusion.tables import NORMAL_TERMS, Tables
from sspkeras.history.atlas import Atlas
from sspkeras.history.filling import ROWS
from sspkeras.history.fitting import LOCAL, NEAR, OWN_CELL, regressors_of
from sspkeras.history.history import RESPONSES, coarsened
from sspkeras.history.normals import Normal
from sspkeras.history.regression import LocalRegression, Term
from sspkeras.history.seasons import WAVES
from sspkeras.history.warming import brought_to
from sspkeras.models.graph import assemble, runner, stages
from sspkeras.training.calibration import slope
from sspkeras.training.checks import Checks, Trials
from sspkeras.training.folds import records_until
from sspkeras_edge.inference import Arrays, SurfaceGrid, run_in_parts
from sspkeras_edge.times import day_of_year

TERMS = (
    *(Term("mean", scale, prior) for scale, prior in ((NEAR, 15), (LOCAL, 15), (OWN_CELL, 10))),
    *(Term(response, NEAR, 20) for response in RESPONSES),
    *(Term(wave, NEAR, 50) for wave in WAVES),
)
FEWEST_GROUPS = 4  # floats or periods; fewer can't show a gain to be more than luck
CLEAR = 2.0  # standard errors


@dataclass(frozen=True)
class Tuned:
    """`share` of the fitted change is kept, and `outcome` says why."""

    model: keras.Model
    share: float
    outcome: str


def unseen(split: Split, seen: np.ndarray) -> tuple[Split, int]:
    """Without the floats that the starting model has seen; and how many profiles that drops.

    If it saw every validation float they stay, since the report needs something to score.
    """
    parts = split.training, split.validation
    known = np.concatenate([part.group[np.isin(part.fingerprints(), seen)] for part in parts])
    # A float's later profiles are news to it, and fit to learn from, but are no fair test.
    new = ~np.isin(split.training.fingerprints(), seen)
    fair = ~np.isin(split.validation.group, known)
    validation = split.validation[fair] if fair.any() else split.validation
    training = split.training[new] if new.any() else split.training
    dropped = len(split.training) + len(split.validation) - new.sum() - fair.sum()
    fold = folds_of(training) * new.any()
    return replace(split, training=training, validation=validation, fold=fold), int(dropped)


@threadpool_limits.wrap(1)
def fine_tune(start: keras.Model, year: float, split: Split, atlas: Atlas) -> Tuned:
    """`year` is that of the start's sea level. A `fold` of 0 marks profiles that it has seen."""
    fusion, core, decoder = stages(start)
    training = split.training[~split.training.spots & (split.fold > 0)].less_rise(year)
    if len(np.unique(training.group)) < FEWEST_GROUPS:
        return Tuned(start, 0, f"there are under {FEWEST_GROUPS} new floats or periods to fit")

    def model(tables: Tables) -> keras.Model:
        return assemble(fusion.with_tables(tables), core, decoder)

    trials, tables = Trials.of(training), fusion.tables
    answer = runner(start)(trials.inputs)
    before = trials.error(answer["sound_speed"])
    checks = Checks(trials, answer, atlas, tables, fusion.features) if "local" in tables else None
    (record,) = records_until(training.time.max(), training.sea_level)
    tables = _with_sea_level(tables, record and brought_to(year, "sea_level", record))
    if checks:  # where the network proves itself, the guard lets go of it
        proven = checks.checked(before, trials.error(trials.matchups.atlas_speed(atlas)))
        raised = {name: x - tables["local"].channel(name)[..., None] for name, x in proven.items()}
        tables = tables.changed("local", {name: x.clip(0) for name, x in raised.items()})
    answer = runner(model(tables))(trials.inputs)

    residuals = _Residuals(trials, fusion.with_tables(tables), atlas)
    needed = trials.matchups.sound_speed - answer["sound_speed"]
    offered = residuals.cross_validated(needed)
    share = min(slope(needed, offered, tables.depth), 1)
    answer["sound_speed"] = answer["sound_speed"] + share * offered
    if not _clear_gain(before - trials.error(answer["sound_speed"]), trials.matchups.group):
        return Tuned(start, 0, "the new profiles bring no clear gain")

    tables = residuals.added_to(tables, "", share * needed)
    if checks and trials.matchups.salinity is not None:
        saltier = trials.matchups.salinity - answer["salinity"]
        tables = residuals.added_to(tables, "salinity_", share * saltier)
        tables = tables.changed("local", checks.spread(answer))
    tuned, held_out = model(tables), Trials.of(split.validation.less_rise(year))
    new, old = (held_out.error(runner(m)(held_out.inputs)["sound_speed"]) for m in (tuned, start))
    if new.mean() > old.mean():
        return Tuned(start, 0, "the change did not help on the validation profiles")
    return Tuned(tuned, share, "the gain is clear on profiles that had no part in the fit")


class _Residuals:
    """Local regressions of a model's errors on the season and on the anomalies that it saw."""

    def __init__(self, trials: Trials, fusion: Fusion, atlas: Atlas) -> None:
        matchups, tables, self.depth = trials.matchups, fusion.tables, fusion.tables.depth
        anomalies = run_in_parts(partial(_anomalies, fusion), trials.inputs, 4000)["anomalies"]
        place = matchups.latitude, matchups.longitude
        self.local = LocalRegression(atlas, place, tables.water_traits(), TERMS)
        self.regressors = regressors_of(day_of_year(matchups.time), anomalies)
        self.weight, self.fold = matchups.independence(), folds_of(matchups)

    def cross_validated(self, residual: np.ndarray) -> np.ndarray:
        """What each row's residual is expected to be, from the other folds alone."""
        expected = np.zeros_like(residual)
        for fold in np.unique(self.fold):
            own = self.fold == fold
            slopes = self.local.fit(residual, self.regressors, self.weight * ~own, self.depth)
            expected[own] = self.local.explained(slopes, self.regressors)[own]
        return expected

    def added_to(self, tables: Tables, prefix: str, residual: np.ndarray) -> Tables:
        slopes = self.local.fit(residual, self.regressors, self.weight, self.depth)
        slopes["annual"] = slopes["mean"]
        for table, channels in (("mean", ["annual"]), ("seasons", WAVES), ("shapes", RESPONSES)):
            step = ROWS // len(tables[prefix + table].codes)
            maps = {name: coarsened(self.local.on_globe(slopes[name]), step) for name in channels}
            tables = tables.changed(prefix + table, maps)
        return tables


def _anomalies(fusion: Fusion, inputs: Arrays) -> Arrays:
    """As the tables' responses are multiplied by them."""
    tensors = {name: tf.constant(rows, tf.float32) for name, rows in inputs.items()}
    place = Place([fusion.tables], tensors)
    background = Background(place, Anomalies(place, tensors, fusion.features), fusion.features)
    return {"anomalies": background.lasting.numpy()[:, :, 0]}


def _with_sea_level(tables: Tables, sea_level: SurfaceGrid | None) -> Tables:
    """With a normal sea level in the cells that had none."""
    if sea_level is None:
        return tables
    normal, surface = Normal.unknown().corrected(sea_level), tables["surface"]
    new = normal.known & (surface.channel("sea_level_fitted") < 0.5)
    values = dict(zip(NORMAL_TERMS, np.moveaxis(normal.terms, 2, 0), strict=True))
    values |= {"log_spread": np.log(normal.spread), "fitted": np.ones(new.shape)}
    changes = {
        f"sea_level_{name}": (new * (x - surface.channel(f"sea_level_{name}")))[..., None]
        for name, x in values.items()
    }
    return tables.changed("surface", changes)


def _clear_gain(gain: np.ndarray, group: np.ndarray) -> bool:
    """A group's errors go together, so each counts as one."""
    _, index = np.unique(group, return_inverse=True)
    totals = np.bincount(index, gain - gain.mean())
    standard_error = np.sqrt((totals**2).sum() * len(totals) / (len(totals) - 1)) / len(gain)
    return bool(gain.mean() > CLEAR * standard_error)
