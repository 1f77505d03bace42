"""What a finished fit hands to export and to the report."""

from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

import keras
import numpy as np

from sspkeras.config import Config
from sspkeras.dataset.matchups import Matchups
from sspkeras.dataset.splits import Split
from sspkeras.history.atlas import Atlas
from sspkeras.levels import levels_below, thickness
from sspkeras.models.graph import has_attention, runner, stages
from sspkeras.training.fit import Epoch
from sspkeras_edge.times import day_of_year


@dataclass(frozen=True)
class Fitted:
    """A whole float32 model, from raw inputs to m/s, and a record of each epoch."""

    model: keras.Model
    log: list[Epoch]

    @property
    def parameters(self) -> int:
        return int(stages(self.model)[1].count_params())


@dataclass(frozen=True)
class Trained:
    config: Config
    atlas: Atlas
    split: Split
    network: Fitted
    without_attention: Fitted | None
    device: str
    precision: str

    def description(self) -> dict[str, Any]:
        """What a model file says about itself."""
        fusion, core, _ = stages(self.network.model)
        training, depth = self.split.training, fusion.tables.depth
        return {
            "name": self.config.name,
            "made_by": f"sspkeras {version('sspkeras')}",
            "simulated": self.config.simulate,
            "architecture": fusion.features.architecture,
            "attention": has_attention(core),
            "takes_sea_level": fusion.features.architecture == "compact"
            and fusion.tables.knows_sea_level,
            "parameters": self.network.parameters,
            "depth": depth.tolist(),
            "deep_depth": levels_below(depth).tolist(),
            "box": list(asdict(fusion.tables.box).values()),
            "training": {
                "profiles": len(training),
                "with_sst": int(training.has_field(training.sst).sum()),
                "with_sea_level": int(training.has_field(training.sea_level).sum()),
                "first": str(training.time.min().astype("datetime64[D]")),
                "last": str(training.time.max().astype("datetime64[D]")),
                "periods": _periods(training.time),
                "files": self.config.file_names(),
                "started_from": self.config.start_from,
            },
            "validation": {"held_out": self.split.held_out} | self._errors(self.split.validation),
        }

    def _errors(self, matchups: Matchups) -> dict[str, float]:
        day = day_of_year(matchups.time)
        estimates = {
            "rmse": runner(self.network.model)(matchups.inputs())["sound_speed"],
            "atlas_rmse": self.atlas.sound_speed(
                matchups.latitude, matchups.longitude, day, matchups.depth
            ),
        }
        measured = matchups.sound_speed
        weight = np.isfinite(measured) * thickness(matchups.depth)
        errors = {
            name: np.sqrt(
                np.nansum(weight * (speed - matchups.sound_speed) ** 2, 1) / weight.sum(1)
            )
            for name, speed in estimates.items()
        }
        return {"profiles": len(matchups)} | {
            k: round(float(e.mean()), 3) for k, e in errors.items()
        }


def _periods(time: np.ndarray) -> list[list[str]]:
    """The first and last day of each stretch of time with no gap of over 90 days."""
    days = np.unique(time.astype("datetime64[D]"))
    stretches = np.split(days, np.flatnonzero(np.diff(days).astype(int) > 90) + 1)
    return [[str(stretch[0]), str(stretch[-1])] for stretch in stretches]
