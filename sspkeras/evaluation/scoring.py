"""The paper's error, each profile's RMSE at 1 m steps, and the other scores of each profile."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from sspkeras.dataset.matchups import Matchups
from sspkeras.evaluation.cases import NETWORK, MethodProfiles
from sspkeras.levels import DEEPEST, interpolation, model_levels, resample
from sspkeras_edge.acoustics import depth_error
from sspkeras_edge.profile import Z_90

WHOLE, BELOW = "whole", "below"
DEEP_STEP = 25.0  # metres, below the model's last level
RAY_STEP = 10  # metres
SOUNDED = (NETWORK, "history", "atlas")
_PROFILES_AT_ONCE = 256


@dataclass(frozen=True)
class Band:
    """A profile counts in a band if at least this share of it was measured."""

    name: str
    label: str
    top: float
    bottom: float
    least_share: float


@dataclass(frozen=True)
class Scores:
    """`rmse`, `inside` and `crps` are (profile, band); `sounding` is by profile; NaN if unscored.

    `errors` and `spread` are (profile, level), on the standard levels.
    """

    bands: list[Band]
    rmse: dict[str, np.ndarray]
    inside: np.ndarray
    crps: np.ndarray
    sounding: dict[str, np.ndarray]
    levels: np.ndarray
    measured: np.ndarray
    errors: dict[str, np.ndarray]
    spread: np.ndarray


def scoring_depths(bottom: float) -> np.ndarray:
    """Every metre of a model that ends at `bottom`, and then the water that the atlas adds."""
    deep = np.arange(bottom // DEEP_STEP + 1, DEEPEST // DEEP_STEP + 1) * DEEP_STEP
    return np.append(np.arange(bottom // 1 + 1), deep)


def bands_of(bottom: float) -> list[Band]:
    upper = [Band(f"0-{end}", f"To {end} m", 0, end, 0.9) for end in (200, 300, 500)]
    fixed = [*upper, Band("5-950", "5 to 950 m", 5, 950, 1)]
    return [
        Band(WHOLE, f"Whole, to {bottom:g} m", 0, bottom, 0),
        *(band for band in fixed if band.bottom < bottom),
        Band(BELOW, f"Below {bottom:g} m", bottom + 0.5, DEEPEST, 0),
    ]


def score(matchups: Matchups, estimates: dict[str, MethodProfiles], bottom: float) -> Scores:
    """Score every method on the measured metres, for a model whose last level is `bottom`."""
    depth, bands = scoring_depths(bottom), bands_of(bottom)
    depth = depth[depth <= matchups.depth[-1]]
    in_band = np.array([(depth >= b.top) & (depth <= b.bottom) for b in bands], np.float32).T
    needed = np.maximum(in_band.sum(0) * [band.least_share for band in bands], 1)
    shown = np.flatnonzero(np.isin(depth, [*model_levels(depth[-1]), bottom // 1]))
    rays = slice(0, int(bottom) + 1, RAY_STEP)
    to_depth = {name: interpolation(found.depth, depth) for name, found in estimates.items()}
    parts: dict[tuple[str, str], list[np.ndarray]] = {}

    def keep(kind: str, name: str, values: np.ndarray) -> None:
        parts.setdefault((kind, name), []).append(values)

    for first in range(0, len(matchups), _PROFILES_AT_ONCE):
        rows = slice(first, first + _PROFILES_AT_ONCE)
        measured = matchups.sound_speed[rows]
        if not np.array_equal(matchups.depth, depth):
            measured = resample(measured, matchups.depth, depth)
        known, filled = np.isfinite(measured).astype(np.float32), np.nan_to_num(measured)
        counts = known @ in_band
        counts[counts < needed] = np.nan
        keep("measured", "", measured[:, shown])
        for name, found in estimates.items():
            speed = found.sound_speed[rows] @ to_depth[name]
            error = speed - filled
            error *= known
            keep("rmse", name, np.sqrt(error**2 @ in_band / counts))
            keep("errors", name, speed[:, shown] - measured[:, shown])
            if name in SOUNDED:
                keep("sounding", name, depth_error(depth[rays], speed[:, rays], measured[:, rays]))
            if found.spread is not None:
                spread = found.spread[rows] @ to_depth[name]
                inside = abs(error) <= Z_90 * spread
                keep("inside", "", (inside * known) @ in_band / counts)
                keep("crps", "", (crps(error, spread) * known) @ in_band / counts)
                keep("spread", "", spread[:, shown])

    whole = {key: np.concatenate(values) for key, values in parts.items()}
    for name, found in estimates.items():
        if found.depth[-1] < depth[-1]:
            whole["rmse", name][:, -1] = np.nan
            whole["errors", name][:, depth[shown] > bottom] = np.nan
    # The model states no spread for the atlas's water.
    whole["inside", ""][:, -1] = whole["crps", ""][:, -1] = np.nan
    whole["spread", ""][:, depth[shown] > bottom] = np.nan
    return Scores(
        bands=bands,
        rmse={name: whole["rmse", name] for name in estimates},
        inside=whole["inside", ""],
        crps=whole["crps", ""],
        sounding={name: whole["sounding", name] for name in SOUNDED},
        levels=depth[shown],
        measured=whole["measured", ""],
        errors={name: whole["errors", name] for name in estimates},
        spread=whole["spread", ""],
    )


def crps(error: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The continuous ranked probability score of a normal forecast, in the error's units.

    >>> round(float(crps(np.array(0.0), np.array(1.0))), 4)
    0.2337
    """
    z = error / spread
    return error * (2 * ndtr(z) - 1) + spread * (2**0.5 * np.exp(-z * z / 2) - 1) / np.pi**0.5


def mean_of(values: np.ndarray) -> np.ndarray:
    """The mean over profiles, leaving out those with no value; NaN if none has one."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, 0, float) / np.isfinite(values).sum(0)
