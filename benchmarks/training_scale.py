"""The input pipeline beside the training step, and training at ten times the paper's data.

python benchmarks/training_scale.py

The oceans are simulated: the paper's box and period, and one ten times its area.
"""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml
from timing import command, row

from sspkeras.config import load_config
from sspkeras.quiet import import_tensorflow

BOXES = {"the paper's box": [5.5, 45.5, 150.5, 170.5], "ten times": [-40.5, 40.5, -179.5, -73.5]}


def pipeline_and_step() -> None:
    import_tensorflow()
    from sspkeras.dataset.loading import read_split
    from sspkeras.fusion.features import FeatureSet
    from sspkeras.fusion.layer import Fusion
    from sspkeras.history.atlas import built_in_atlas
    from sspkeras.models.graph import build_core
    from sspkeras.models.loss import build_loss
    from sspkeras.training.folds import fold_tables, prior_history
    from sspkeras.training.pipeline import Supply, training_batches

    atlas, steps = built_in_atlas(), 2000
    split = read_split(load_config("demo"), atlas)
    split = split.brought_to(2020, atlas)
    prior = prior_history(atlas, split.training, "compact")
    fusion = Fusion([*fold_tables(prior, atlas, split.training, split.fold)], FeatureSet())
    supply = Supply(split.training, split.fold, steps * 128)
    batches = training_batches(fusion, [supply], range(1), 128, 0)
    core = build_core(fusion, True)
    core.compile(
        "adamw", build_loss(supply.matchups.depth), jit_compile=True, steps_per_execution=100
    )
    ready = batches.take(10).cache().repeat()
    core.fit(ready, steps_per_epoch=100, verbose=0, shuffle=False)
    for name, work in {
        "the tf.data pipeline alone": lambda: batches.reduce(0, lambda count, _: count + 1),
        "the training step alone": lambda: core.fit(
            ready, steps_per_epoch=steps, verbose=0, shuffle=False
        ),
        "the step, fed by the pipeline": lambda: core.fit(
            batches, steps_per_epoch=steps, verbose=0, shuffle=False
        ),
    }.items():
        started = time.process_time()  # the wall clock drifts too much between rows
        work()
        rate = steps * 128 / (time.process_time() - started)
        row(name, f"{rate:,.0f} profiles a processor second", "")


def whole_runs(folder: Path) -> None:
    seconds, megabytes = command("sspkeras", "train", "demo", "--out", folder / "demo", runs=1)
    row("`sspkeras train demo`", f"{seconds:.0f} s", f"{megabytes:,.0f} MB")
    for name, box in BOXES.items():
        training = {"epochs": 3, "validation_from": "2020-06-01"}
        ocean = {"simulate": True, "box": box, "years": [2015, 2020], "training": training}
        (folder / "run.yaml").write_text(yaml.safe_dump(ocean))
        run = folder / name
        seconds, megabytes = command("sspkeras", "train", folder / "run.yaml", "--out", run, runs=1)
        metrics = json.loads((run / "metrics.json").read_text())
        epoch = np.median(metrics["training"]["fits"]["network"]["epoch_seconds"][2:])
        matchups = metrics["model"]["training"]["profiles"]
        times = f"{epoch:.1f} s an epoch, {seconds:.0f} s in all"
        row(f"`sspkeras train`, {name}: {matchups:,} profiles", times, f"{megabytes:,.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        whole_runs(Path(scratch))
    pipeline_and_step()
