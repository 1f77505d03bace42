"""What a finished fit hands to export and to the report."""

from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

import keras
import numpy as np

from sspkeras.config import Config
from sspkeras.dataset.matchups import Matchups
from sspkeras.dataset.splits import Split
from sspkeras.evaluation.cases import during
from sspkeras.history.atlas import Atlas
from sspkeras.levels import levels_below
from sspkeras.models.graph import has_attention, runner, stages
from sspkeras.training.checks import profile_errors
from sspkeras.training.fine_tuning import Tuned
from sspkeras.training.fit import Epoch
from sspkeras_edge.inference import SEA_LEVEL_RISE

_ROWS_AT_ONCE = 20_000  # the covariance factors, which are not kept, are large


@dataclass(frozen=True)
class Fitted:
    """A whole float32 model, from raw inputs to m/s, and a record of each epoch."""

    model: keras.Model
    log: list[Epoch]

    @property
    def parameters(self) -> int:
        return int(stages(self.model)[1].count_params())


@dataclass(frozen=True)
class Start:
    """A model to fine-tune: its description, the year of its sea level, and the profiles it saw."""

    model: keras.Model
    description: dict[str, Any]
    year: float
    seen: np.ndarray

    def may_have_seen(self, matchups: Matchups) -> np.ndarray:
        """By profile. A model of format 1 knows only when it was trained."""
        if self.seen.size:
            return np.isin(matchups.fingerprints(), self.seen)
        return during(self.description["training"]["periods"], matchups.time)


@dataclass(frozen=True)
class Trained:
    config: Config
    atlas: Atlas
    split: Split
    network: Fitted
    without_attention: Fitted | None
    device: str
    precision: str
    start: Start | None = None
    tuned: Tuned | None = None

    @property
    def year(self) -> float:
        """Whose sea level the model takes as normal."""
        return self.start.year if self.start else stages(self.network.model)[0].tables.year or 0

    def seen(self) -> np.ndarray:
        if self.start and self.tuned and not self.tuned.share:
            return self.start.seen
        own = self.split.training.fingerprints()
        return np.concatenate([own, self.start.seen]) if self.start else own

    def description(self) -> dict[str, Any]:
        """What a model file says about itself."""
        fusion, core, _ = stages(self.network.model)
        training, depth = self.split.training, fusion.tables.depth
        before = self.start.description if self.start else {}
        earlier = before.get("training", {"periods": [], "files": []})
        return {
            "name": self.config.name,
            "made_by": f"sspkeras {version('sspkeras')}",
            "simulated": self.config.simulate or bool(before.get("simulated")),
            "architecture": fusion.features.architecture,
            "attention": has_attention(core),
            "takes_sea_level": fusion.features.architecture == "compact"
            and fusion.tables.knows_sea_level,
            "parameters": self.network.parameters,
            "depth": depth.tolist(),
            "deep_depth": levels_below(depth).tolist(),
            "box": list(asdict(fusion.tables.box).values()),
            "sea_level_rise": {"year": round(self.year, 2), "metres_a_year": SEA_LEVEL_RISE},
            "training": {
                "profiles": len(training),
                "with_sst": int(training.has_field("sst").sum()),
                "with_sea_level": int(training.has_field("sea_level").sum()),
                "first": str(training.time.min().astype("datetime64[D]")),
                "last": str(training.time.max().astype("datetime64[D]")),
                "periods": sorted(earlier["periods"] + _periods(training.time)),
                "files": self.config.file_names() + earlier["files"],
                "started_from": self.config.start_from,
            },
            "validation": {"held_out": self.split.held_out}
            | self._errors(self.split.validation.without_spots()),
        }

    def _errors(self, matchups: Matchups) -> dict[str, float]:
        run, level = runner(self.network.model), matchups.less_rise(self.year)
        parts = (level[n : n + _ROWS_AT_ONCE] for n in range(0, len(level), _ROWS_AT_ONCE))
        estimates = {
            "rmse": np.concatenate([run(part.inputs())["sound_speed"] for part in parts]),
            "atlas_rmse": matchups.atlas_speed(self.atlas),
        }
        errors = {name: profile_errors(matchups, x).mean() for name, x in estimates.items()}
        return {"profiles": len(matchups)} | {k: round(float(e), 3) for k, e in errors.items()}


def _periods(time: np.ndarray) -> list[list[str]]:
    """The first and last day of each stretch of time with no gap of over 90 days."""
    days = np.unique(time.astype("datetime64[D]"))
    stretches = np.split(days, np.flatnonzero(np.diff(days).astype(int) > 90) + 1)
    return [[str(stretch[0]), str(stretch[-1])] for stretch in stretches]
