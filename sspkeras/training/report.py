"""The metrics and the report of a training run, on its validation profiles."""

from dataclasses import replace
from pathlib import Path

import keras
import numpy as np

from sspkeras.evaluation.answers import ScoredModel
from sspkeras.evaluation.averages import Record
from sspkeras.evaluation.cases import NETWORK, Cases, MethodProfiles
from sspkeras.evaluation.metrics import evaluation_of
from sspkeras.evaluation.report.page import report_files
from sspkeras.evaluation.rivals import rival_estimates
from sspkeras.fusion.tables import EOFS
from sspkeras.history.atlas import cell_of
from sspkeras.history.filling import ROWS
from sspkeras.levels import levels_below
from sspkeras.models.compact import LEVELS_PER_TOKEN
from sspkeras.models.graph import runner, stages
from sspkeras.training.fit import best_epoch
from sspkeras.training.trained import Fitted, Trained
from sspkeras_edge.inference import Model, SeaLevelRise


def write_run_report(trained: Trained, folder: Path) -> None:
    """Scores the model file in `folder`, which is what will be used, or else the Keras model."""
    split, atlas, depth = trained.split, trained.atlas, trained.split.training.depth
    if (folder / "model.tflite").is_file():
        model = Model(folder)
        scored, description = ScoredModel.of(model), model.description
    else:
        scored = _in_keras(trained.network.model, trained.year)
        description = trained.description() | {"precision": "float32"}
    cases, past = (Cases.of(part.without_spots()) for part in (split.validation, split.training))
    answer = scored.answer(cases)
    estimates = scored.estimates(cases, answer)
    estimates |= rival_estimates(cases, past, atlas, depth)
    for name, other in (("cnn", trained.without_attention), ("start", trained.start)):
        if other:
            output = _in_keras(other.model, trained.year).answer(cases)
            estimates[name] = MethodProfiles(depth, output["sound_speed"])
    if trained.tuned and not trained.tuned.share:  # the same model, but for its rounding
        estimates["start"] = replace(estimates[NETWORK], spread=None)
    data = {
        "simulated": trained.config.simulate,
        "files": trained.config.file_names(),
        "held_out": split.held_out,
        "rejected": split.rejected,
        "unavailable": 0,
        "history_profiles": len(past),
    }
    if trained.start:
        parts = split.training, split.validation
        known = np.concatenate([part.group[trained.start.may_have_seen(part)] for part in parts])
        data["seen_by_start"] = np.isin(cases.matchups.group, known).sum()
    evaluation = evaluation_of(
        cases, estimates, answer["status"],
        kind="training",
        model=description,
        data=data,
        locations=trained.config.report.locations,
        training=_training(trained),
    )  # fmt: skip
    for name, text in report_files(evaluation.metrics).items():
        (folder / name).write_text(text, encoding="utf-8")


def _in_keras(model: keras.Model, year: float) -> ScoredModel:
    run, depth = runner(model), stages(model)[0].tables.depth
    return ScoredModel(
        run, lambda inputs: run(inputs)["history"], depth, levels_below(depth), SeaLevelRise(year)
    )


def _training(trained: Trained) -> Record:
    fits, tuned = {"network": trained.network, "cnn": trained.without_attention}, trained.tuned
    return {
        "device": trained.device,
        "precision": trained.precision,
        "fits": {name: _fit(fitted) for name, fitted in fits.items() if fitted and fitted.log},
        "fine_tuning": tuned and {"share": tuned.share, "outcome": tuned.outcome},
        "attention": _attention(trained),
        "eofs": _eofs(trained),
    }


def _fit(fitted: Fitted) -> Record:
    names = ("epoch", "loss", "validation_loss", "validation_rmse")
    return {
        "parameters": fitted.parameters,
        "seconds": sum(epoch["seconds"] for epoch in fitted.log),
        "epoch_seconds": [epoch["seconds"] for epoch in fitted.log],
        "best_epoch": best_epoch(fitted.log)["epoch"],
    } | {name: [epoch[name] for epoch in fitted.log] for name in names}


def _attention(trained: Trained) -> Record | None:
    """A tenth of the way through, halfway and at the end, as multiples of an even share."""
    log, depth = trained.network.log, trained.split.training.depth
    if not log or log[-1]["attention"] is None:
        return None
    levels = 1 if trained.config.network.architecture == "paper" else LEVELS_PER_TOKEN
    tokens = np.split(depth, range(levels, len(depth), levels))
    chosen = np.unique(np.ceil(np.array([0.1, 0.5, 1]) * (len(log) - 1)).astype(int))
    return {
        "depth": [token.mean() for token in tokens],
        "epoch": [log[index]["epoch"] for index in chosen],
        "share": [np.array(log[index]["attention"]) * len(tokens) for index in chosen],
    }


def _eofs(trained: Trained) -> Record:
    """The model's own, at the first chosen location or else in the cell with most profiles."""
    tables, training = stages(trained.network.model)[0].tables, trained.split.training
    places = np.floor([training.latitude, training.longitude]).T + 0.5
    cells, counts = np.unique(places, axis=0, return_counts=True)
    fullest = cells[counts == counts.max()]
    place = np.array([*trained.config.report.locations, fullest[len(fullest) // 2]][0])
    shapes = tables["shapes"]
    profiles = shapes.decoded(shapes.codes[cell_of(place[0], place[1], len(shapes.codes) / ROWS)])
    modes = [profiles[name] for name in EOFS]
    return {"latitude": place[0], "longitude": place[1], "depth": tables.depth, "modes": modes}
