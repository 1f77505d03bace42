"""What a killed run needs in order to carry on exactly where it was."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np

from sspkeras_edge.files import atomic_path

FORMAT_VERSION = 1


@dataclass
class Checkpoint:
    """`fingerprint` stands for the config and data; a checkpoint of others is never taken up."""

    path: Path
    fingerprint: str
    log: list[dict[str, Any]] = field(default_factory=list)
    best_weights: list[np.ndarray] = field(default_factory=list)

    def save(self, core: keras.Model) -> None:
        header = {"format": FORMAT_VERSION, "fingerprint": self.fingerprint, "log": self.log}
        arrays = [*self.best_weights, *(variable.numpy() for variable in _variables(core))]
        with atomic_path(self.path) as scratch:
            np.savez(scratch, *arrays, header=json.dumps(header))

    def restore(self, core: keras.Model) -> bool:
        if not self.path.exists():
            return False
        with np.load(self.path, allow_pickle=False) as stored:
            header = json.loads(str(stored["header"]))
            if (header["format"], header["fingerprint"]) != (FORMAT_VERSION, self.fingerprint):
                return False
            self.log, count = header["log"], len(core.weights)
            self.best_weights = [stored[f"arr_{index}"] for index in range(count)]
            for index, variable in enumerate(_variables(core), count):
                variable.assign(stored[f"arr_{index}"])
        return True


def _variables(core: keras.Model) -> list[keras.Variable]:
    """The weights, dropout's random state and the optimiser's moments."""
    return [*core.variables, *core.optimizer.variables]
