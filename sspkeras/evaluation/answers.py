"""What a model answers for the cases: with all its inputs, with fewer, and from history alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sspkeras.evaluation.cases import NETWORK, Cases, MethodProfiles
from sspkeras_edge.inference import Arrays, Model, SeaLevelRise, Stencils, extend_to, run_in_parts

_KEPT = ("sound_speed", "sound_speed_std", "deep_sound_speed", "status")
_VALUES_AT_ONCE = 250_000  # the covariance factors, which are not kept, are many times as large


@dataclass(frozen=True)
class ScoredModel:
    """A whole graph, in TFLite or Keras, with the members of `sspkeras_edge.Model` that count."""

    run: Callable[[Arrays], Arrays]
    history: Callable[[Arrays], np.ndarray]
    depth: np.ndarray
    deep_depth: np.ndarray
    rise: SeaLevelRise

    @classmethod
    def of(cls, model: Model) -> "ScoredModel":
        return cls(model.run, model.history, model.depth, model.deep_depth, model.sea_level_rise)

    def answer(self, cases: Cases) -> Arrays:
        def kept(inputs: Arrays) -> Arrays:
            return {name: x for name, x in self.run(inputs).items() if name in _KEPT}

        return self._in_parts(kept, cases)

    def estimates(self, cases: Cases, answer: Arrays) -> dict[str, MethodProfiles]:
        """By method. `answer` is the model's own for these cases."""
        missing = Stencils.missing(len(cases))
        fewer = {"network_without_sst": Cases(cases.matchups, missing, missing)}
        if cases.sea_level.usable.any():
            fewer = {"network_without_sea_level": replace(cases, sea_level=missing)} | fewer
        speeds = {name: self.answer(given)["sound_speed"] for name, given in fewer.items()}
        speeds |= self._in_parts(lambda inputs: {"history": self.history(inputs)}, cases)
        others = {name: MethodProfiles(self.depth, speed) for name, speed in speeds.items()}
        return {NETWORK: self._extended(cases, answer)} | others

    def _in_parts(self, run: Callable[[Arrays], Arrays], cases: Cases) -> Arrays:
        inputs = cases.matchups.inputs(
            cases.sst, self.rise.removed_from(cases.sea_level, cases.matchups.time)
        )
        return run_in_parts(run, inputs, _VALUES_AT_ONCE // len(self.depth))

    def _extended(self, cases: Cases, answer: Arrays) -> MethodProfiles:
        """Below the last level, what `predict --bottom-depth` gives, where a cast is that deep."""
        matchups, levels = cases.matchups, self.depth
        below = matchups.depth > levels[-1]
        padding = ((0, 0), (0, int(below.sum())))
        speed, spread = (np.pad(answer[name], padding, "edge") for name in _KEPT[:2])
        for row in np.flatnonzero(np.isfinite(matchups.sound_speed[:, below]).any(1)):
            above = levels, answer["sound_speed"][row]
            atlas = self.deep_depth, answer["deep_sound_speed"][row]
            depth, extended = extend_to(matchups.depth[-1], *above, *atlas, matchups.latitude[row])
            speed[row, len(levels) :] = np.interp(matchups.depth[below], depth, extended)
        return MethodProfiles(np.append(levels, matchups.depth[below]), speed, spread)
