"""Setting, on validation data, how much of the correction to use and how wide its spread is."""

from typing import Any

import keras
import numpy as np
from scipy.ndimage import gaussian_filter1d

from sspkeras.dataset.matchups import Matchups
from sspkeras.dataset.splits import Split
from sspkeras.fusion.layer import Fusion
from sspkeras.levels import thickness, typical_spread
from sspkeras.models.decoder import Calibration, Decoder, Guard
from sspkeras.models.graph import assemble, runner
from sspkeras_edge.inference import Stencils, model_inputs
from sspkeras_edge.profile import Z_90

PRIOR_PROFILES = 30  # with fewer validation profiles than this, the spread can only widen
MOST_PROFILES = 10_000
# At these depths, the least median spread over the globe, as a share of the typical one. Models
# calibrated on several oceans come just above it.
LEAST_SPREAD = (0, 100), (0.45, 0.55)


def calibrated_model(
    fusion: Fusion, core: keras.Model, split: Split, pretrained: bool, guard: Guard | None = None
) -> keras.Model:
    depth = split.training.depth
    counts = np.isfinite(split.training.sound_speed).sum(0)
    labelled = np.flatnonzero(counts >= 0.02 * counts.max())[-1] + 1
    trained = len(depth) if pretrained else int(labelled)
    matchups = split.validation[:: len(split.validation) // MOST_PROFILES + 1]
    inputs, measured = _with_and_without_sea_level(matchups)

    def model(**found: Any) -> keras.Model:
        calibration = Calibration(trained, **found)
        decoder = Decoder(depth, fusion.features.architecture, calibration, guard)
        return assemble(fusion, core, decoder)

    output = runner(model())(inputs)
    history = output["history"]
    gain = _gain(measured - history, output["sound_speed"] - history, depth, len(matchups))
    output = runner(model(gain=gain))(inputs) if gain < 1 else output
    z = abs(measured - output["sound_speed"]) / output["sound_speed_std"]
    spread = _spread(z, len(matchups)).tolist()
    far_spread = _far_spread(model(gain=gain, spread=spread), depth).tolist()
    return model(gain=gain, spread=spread, far_spread=far_spread)


def _far_spread(model: keras.Model, depth: np.ndarray) -> np.ndarray:
    """A network that has seen only calm water must not take the whole ocean to be as calm."""
    latitude, longitude = np.mgrid[-55.0:60:10, -175:180:20].reshape(2, -1)
    time, no_field = np.full(len(latitude), np.datetime64(0, "s")), Stencils.missing(len(latitude))
    answer = runner(model)(model_inputs(latitude, longitude, time, no_field, no_field))
    least = np.interp(depth, *LEAST_SPREAD) * typical_spread(depth)
    return np.maximum(least / np.nanmedian(answer["sound_speed_std"], 0), 1)


def _with_and_without_sea_level(matchups: Matchups) -> tuple[dict[str, np.ndarray], np.ndarray]:
    both = matchups.inputs(), matchups.inputs(sea_level=Stencils.missing(len(matchups)))
    inputs = {name: np.concatenate([part[name] for part in both]) for name in both[0]}
    return inputs, np.tile(matchups.sound_speed, (2, 1))


def _gain(needed: np.ndarray, offered: np.ndarray, depth: np.ndarray, profiles: int) -> float:
    """Below 1 only if the correction clearly overshoots, as it may when there was little data."""
    weight = np.isfinite(needed) * thickness(depth)
    slope = np.nansum(weight * needed * offered) / (np.sum(weight * offered**2) + 1e-9)
    slope += (1 - slope) * PRIOR_PROFILES / (profiles + PRIOR_PROFILES)
    return float(np.clip(slope / 0.85, 0, 1))


def _spread(z: np.ndarray, profiles: int) -> np.ndarray:
    """By level, the factor that makes the 90% interval hold 90% of the measurements."""
    seen = np.isfinite(z).any(0)
    factor = np.zeros(z.shape[1])
    factor[seen] = np.log(np.nanquantile(z[:, seen], 0.9, axis=0) / Z_90 + 1e-3)
    weight = np.isfinite(z).mean(0) + 1e-6
    total, norm = gaussian_filter1d([factor * weight, weight], z.shape[1] / 8, mode="nearest")
    factor = total / norm
    narrowing = profiles / (profiles + PRIOR_PROFILES) if profiles >= PRIOR_PROFILES else 0
    return np.exp(np.where(factor < 0, narrowing * factor, factor))
