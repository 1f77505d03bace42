"""What a model answers for the cases: with all its inputs, with fewer, and from history alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sspkeras.evaluation.cases import NETWORK, Cases, Estimate
from sspkeras.history.atlas import Atlas
from sspkeras_edge.inference import SST_RANGE, Stencils, extend_to

Arrays = dict[str, np.ndarray]
_KEPT = ("sound_speed", "sound_speed_std", "deep_sound_speed", "status")
_MOST_ROWS, _ATTENTION_VALUES = 256, 2_500_000  # attention grows with the square of the levels


@dataclass(frozen=True)
class Network:
    """A whole graph, in TFLite or Keras, and the depths on which it answers."""

    run: Callable[[Arrays], Arrays]
    depth: np.ndarray
    deep_depth: np.ndarray

    def answer(self, cases: Cases) -> Arrays:
        rows = int(np.clip(_ATTENTION_VALUES // len(self.depth) ** 2, 1, _MOST_ROWS))
        inputs, parts = cases.matchups.inputs(cases.sst, cases.sea_level), []
        for first in range(0, len(cases), rows):
            output = self.run({name: x[first : first + rows] for name, x in inputs.items()})
            parts.append([output[name] for name in _KEPT])
        return dict(zip(_KEPT, map(np.concatenate, zip(*parts, strict=True)), strict=True))

    def estimate(self, cases: Cases) -> Estimate:
        return Estimate(self.depth, self.answer(cases)["sound_speed"])


def model_estimates(
    network: Network, cases: Cases, answer: Arrays, atlas: Atlas
) -> dict[str, Estimate]:
    """`answer` is the network's own for these cases."""
    missing = Stencils.missing(len(cases))
    estimates = {NETWORK: _extended(network, cases, answer)}
    if cases.sea_level.usable.any():
        estimates["network_without_sea_level"] = network.estimate(replace(cases, sea_level=missing))
    estimates["network_without_sst"] = network.estimate(Cases(cases.matchups, missing, missing))
    estimates["history"] = seasonal_history(network, cases, atlas)
    return estimates


def seasonal_history(network: Network, cases: Cases, atlas: Atlas) -> Estimate:
    """The history inside a model: its guard removes the whole correction for an incredible SST."""
    warm = cases.atlas_speed(atlas, np.zeros(1))[:, 0] > 1515  # water of about 18 degrees
    sst = Stencils.of_readings(np.where(warm, *SST_RANGE))
    return network.estimate(Cases(cases.matchups, sst, Stencils.missing(len(cases))))


def _extended(network: Network, cases: Cases, answer: Arrays) -> Estimate:
    """Below its last level, what `predict --bottom-depth` gives, where a cast goes that deep."""
    matchups, levels = cases.matchups, network.depth
    below = matchups.depth > levels[-1]
    padding = ((0, 0), (0, int(below.sum())))
    speed, spread = (np.pad(answer[name], padding, "edge") for name in _KEPT[:2])
    for row in np.flatnonzero(np.isfinite(matchups.sound_speed[:, below]).any(1)):
        atlas = network.deep_depth, answer["deep_sound_speed"][row]
        deep_depth, deep_speed = extend_to(
            matchups.depth[-1], levels, answer["sound_speed"][row], *atlas, matchups.latitude[row]
        )
        speed[row, len(levels) :] = np.interp(matchups.depth[below], deep_depth, deep_speed)
    return Estimate(np.append(levels, matchups.depth[below]), speed, spread)
