"""The metrics and the report of a training run."""

import json
from pathlib import Path

from sspkeras.training.trained import Trained


def write_run_report(trained: Trained, folder: Path) -> None:
    (folder / "metrics.json").write_text(json.dumps(trained.description()))
