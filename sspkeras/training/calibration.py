"""Setting, on validation data, how much of the correction to use and how wide its spread is."""

from typing import Any

import keras
import numpy as np
from scipy.ndimage import gaussian_filter1d

from sspkeras.dataset.matchups import Matchups
from sspkeras.dataset.splits import Split
from sspkeras.fusion.layer import Fusion
from sspkeras.history.atlas import Atlas
from sspkeras.levels import thickness, typical_spread
from sspkeras.models.decoder import Calibration, Decoder
from sspkeras.models.graph import assemble, copy_core, round_weights, runner
from sspkeras.training.checks import Checks, Trials
from sspkeras_edge.inference import Stencils, model_inputs
from sspkeras_edge.profile import Z_90

PRIOR_PROFILES = 30  # with fewer validation profiles than this, the spread can only widen
# At these depths, the least median spread over the globe, as a share of the typical one. Models
# calibrated on several oceans come just above it.
LEAST_SPREAD = (0, 100), (0.45, 0.55)


def calibrated_model(fusion: Fusion, core: keras.Model, split: Split, atlas: Atlas) -> keras.Model:
    tables, depth, count = fusion.tables, fusion.tables.depth, len(split.validation)
    counts = np.isfinite(split.training.sound_speed).sum(0)
    labelled = int(np.flatnonzero(counts >= 0.02 * counts.max())[-1] + 1)
    assert tables.year
    if fusion.features.architecture == "compact":
        core = round_weights(copy_core(core))
    trials = Trials.of(split.validation.brought_to(tables.year, atlas))
    matchups, measured = trials.matchups, trials.matchups.sound_speed

    def model(checks: dict[str, np.ndarray], **found: Any) -> keras.Model:
        decoder = Decoder(depth, fusion.features.architecture, Calibration(labelled, **found))
        return assemble(fusion.with_tables(tables.changed("local", checks)), core, decoder)

    unguarded = dict.fromkeys(("checked", "checked_on_shelf"), np.ones((*atlas.sea.shape, 1)))
    answer = runner(model(unguarded))(trials.inputs)
    needed, offered = measured - answer["history"], answer["sound_speed"] - answer["history"]
    # Below 1 only if the correction clearly overshoots, as it may when there was little data.
    gain = min(slope(needed, offered, depth, 1, PRIOR_PROFILES / count) / 0.85, 1)
    answer["sound_speed"] = answer["history"] + gain * offered
    spread = _spread(
        abs(measured - answer["sound_speed"]) / answer["sound_speed_std"], matchups, count
    )
    answer["sound_speed_std"] *= spread

    # The atlas is compared with the profiles as they were measured, and not as they would be now.
    as_measured = Trials.of(split.validation)
    rival = as_measured.error(as_measured.matchups.atlas_speed(atlas))
    local = Checks(trials, answer, atlas, tables, fusion.features)
    checks = local.checked(trials.error(answer["sound_speed"]), rival) | local.spread(answer)

    found = {"gain": gain, "spread": spread.tolist()}
    return model(checks, **found, far_spread=_far_spread(model({}, **found), depth))


def slope(
    needed: np.ndarray,
    offered: np.ndarray,
    depth: np.ndarray,
    prior: float = 0,
    prior_weight: float = 0,
) -> float:
    """How much of the offered correction was needed, drawn toward a prior."""
    weight = np.isfinite(needed) * thickness(depth)
    found = np.nansum(weight * needed * offered) / (np.sum(weight * offered**2) + 1e-9)
    return float(max((found + prior_weight * prior) / (1 + prior_weight), 0))


def _far_spread(model: keras.Model, depth: np.ndarray) -> list[float]:
    """A network that has seen only calm water must not take the whole ocean to be as calm."""
    latitude, longitude = np.mgrid[-55.0:60:10, -175:180:20].reshape(2, -1)
    time, no_field = np.full(len(latitude), np.datetime64(0, "s")), Stencils.missing(len(latitude))
    answer = runner(model)(model_inputs(latitude, longitude, time, no_field, no_field))
    least = np.interp(depth, *LEAST_SPREAD) * typical_spread(depth)
    return np.maximum(least / np.nanmedian(answer["sound_speed_std"], 0), 1).tolist()


def _spread(z: np.ndarray, matchups: Matchups, profiles: int) -> np.ndarray:
    """By level, the factor that makes the 90% interval hold 90% of the measurements."""
    seen, weights = np.isfinite(z).any(0), np.isfinite(z) * matchups.rarity()[:, None]
    edge = np.quantile(
        np.nan_to_num(z[:, seen]), 0.9, 0, weights=weights[:, seen], method="inverted_cdf"
    )
    factor = np.zeros(z.shape[1])
    factor[seen] = np.log(edge / Z_90 + 1e-3)
    weight = np.isfinite(z).mean(0) + 1e-6
    total, norm = gaussian_filter1d([factor * weight, weight], z.shape[1] / 8, mode="nearest")
    factor = total / norm
    narrowing = profiles / (profiles + PRIOR_PROFILES) if profiles >= PRIOR_PROFILES else 0
    return np.exp(np.where(factor < 0, narrowing * factor, factor))
