"""`sspkeras train`, from the config to the run folder."""

import gc
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import keras
import yaml
from rich.console import Console
from rich.progress import Progress

from sspkeras.config import Config
from sspkeras.dataset.loading import read_split, read_upper_temperature
from sspkeras.dataset.splits import Split
from sspkeras.fusion.features import FeatureSet
from sspkeras.fusion.layer import Fusion
from sspkeras.history.atlas import Atlas, atlas_from, built_in_atlas
from sspkeras.models.graph import has_attention, stages
from sspkeras.models.memory import check_memory, host_memory
from sspkeras.models.storage import load_with_profiles
from sspkeras.sources import read_atlas
from sspkeras.training.calibration import calibrated_model
from sspkeras.training.checkpoint import Checkpoint
from sspkeras.training.distillation import imagine, teacher_count
from sspkeras.training.fine_tuning import fine_tune, unseen
from sspkeras.training.fit import Epoch, fit_core
from sspkeras.training.folder import RunFolder
from sspkeras.training.folds import kept_tables, prior_history
from sspkeras.training.hardware import choose_hardware, gpu_memory
from sspkeras.training.model_files import write_model_files
from sspkeras.training.report import write_run_report
from sspkeras.training.trained import Fitted, Start, Trained
from sspkeras.workspace import Workspace, fingerprint
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference import REACH, Model, SurfaceGrid
from sspkeras_edge.times import year_of


def run_training(
    config: Config, folder: RunFolder, workspace: Workspace, devices: Sequence[str] | None = None
) -> None:
    _write_result(config, folder, workspace, devices)
    gc.collect()  # which closes the mapped files
    folder.finish()


def _write_result(
    config: Config, folder: RunFolder, workspace: Workspace, devices: Sequence[str] | None
) -> None:
    check_memory(config, host_memory(), gpu_memory())
    console, start = workspace.console, _starting_model(config)
    atlas = atlas_from(read_atlas(config.paths("atlas"))) if config.atlas else built_in_atlas()
    split, layer = read_split(config, atlas, workspace), read_upper_temperature(config)
    console.print(
        f"{len(split.training):,} {'simulated ' * config.simulate}profiles to train on, "
        f"{len(split.validation):,} to validate on ({split.held_out}), "
        f"{sum(split.rejected.values()):,} rejected"
    )
    key = _fingerprint(config, split, atlas, layer and layer[0].values, start and start.description)
    if start:
        trained = _fine_tuned(config, atlas, split, start, console)
    else:
        trained = _from_scratch(config, atlas, split, layer, workspace, key, devices)

    exported = folder.result / f".exported-{key}"
    console.print("Exporting and checking the model" + ": done already" * exported.exists())
    if not exported.exists():
        folder.start()
        model, description = trained.network.model, trained.description()
        write_model_files(model, description, trained.seen(), folder.result)
        exported.touch()
    console.print("Writing the report")
    write_run_report(trained, folder.result)
    settings = yaml.safe_dump(config.resolved(), sort_keys=False)
    (folder.result / "config.yaml").write_text(settings, encoding="utf-8")
    exported.unlink()


def _fine_tuned(
    config: Config, atlas: Atlas, split: Split, start: Start, console: Console
) -> Trained:
    split, known = unseen(split, start.seen)
    if known:
        console.print(f"The starting model has seen {known:,} of them, or their floats")
    tuned = fine_tune(start.model, start.year, split, atlas)
    console.print(f"The starting model is {'changed' if tuned.share else 'kept'}: {tuned.outcome}")
    network = Fitted(tuned.model, [])
    return Trained(config, atlas, split, network, None, "the CPU", "float32", start, tuned)


def _from_scratch(
    config: Config,
    atlas: Atlas,
    as_measured: Split,
    layer: tuple[SurfaceGrid, float] | None,
    workspace: Workspace,
    key: str,
    devices: Sequence[str] | None,
) -> Trained:
    """`key` stands for the config and the data, in all that is kept for a later attempt."""
    console, hardware = workspace.console, choose_hardware(config.training.precision, devices)
    year, seed = float(year_of(as_measured.training.time.max())), config.training.seed
    split = as_measured.brought_to(year, atlas).mapped(workspace, "warmed")
    architecture, near = config.network.architecture, config.area.widened(REACH)

    prior = partial(prior_history, atlas, split.training, architecture, layer)
    tables = kept_tables(prior, atlas, split, workspace, key)
    fusion = Fusion(tables[:1], FeatureSet(architecture))
    # TensorFlow copies a graph's constants many times, so training gets only what it reads.
    folded = fusion.with_tables(*(fold.cropped(near) for fold in tables))
    del tables

    console.print(f"Training on {hardware.name} in {hardware.precision}")
    with Progress(console=console) as progress:

        def stage(name: str, **options: Any) -> tuple[keras.Model, list[Epoch]]:
            task = progress.add_task(name, total=config.training.epochs)
            checkpoint = Checkpoint(workspace.folder / f"{name.lower()}.npz", key)

            def show(epoch: Epoch) -> None:
                text = f"{name}: validation RMSE {epoch['validation_rmse']:.3f} m/s"
                progress.update(task, completed=epoch["epoch"], description=text)
                if not console.is_terminal:  # a log file shows no bar
                    console.print(f"{text} after epoch {epoch['epoch']}")

            def resume(epochs: int) -> None:
                console.print(f"{name}: resuming after epoch {epochs}")

            options |= {"on_epoch": show, "on_resume": resume}
            core = fit_core(config, folded, split, hardware, checkpoint, **options)
            progress.update(task, completed=config.training.epochs)
            return core, checkpoint.log

        def fit(name: str, attention: bool) -> Fitted:
            teachers = [
                stage(f"{name} teacher {n}", attention=attention, seed=seed + 1000 * n)[0]
                for n in range(1, teacher_count(config, split.training) + 1)
            ]
            imagined = imagine(folded, teachers, split.training, seed) if teachers else None
            core, log = stage(name, attention=attention, seed=seed, imagined=imagined)
            return Fitted(calibrated_model(fusion, core, as_measured, atlas), log)

        network = fit("Network", config.network.attention)
        cnn = fit("CNN", False) if config.report.compare_without_attention else None
    return Trained(config, atlas, as_measured, network, cnn, hardware.name, hardware.precision)


def _starting_model(config: Config) -> Start | None:
    if not config.start_from:
        return None
    run: Path | None = None if config.start_from == "global" else config.folder / config.start_from
    model, seen = load_with_profiles(run)
    fusion, core, _ = stages(model)
    theirs = fusion.features.architecture, has_attention(core), fusion.tables.depth.tolist()
    if theirs != (
        config.network.architecture,
        config.network.attention,
        config.depth.levels.tolist(),
    ):
        raise InputError(
            f"start_from: {config.start_from} is a {theirs[0]} network to "
            f"{fusion.tables.depth[-1]:g} m; match its `network` and `depth`, or remove start_from"
        )
    described = Model(run.parent if run and run.is_file() else run)
    return Start(model, described.description, described.sea_level_rise.year, seen)


def _fingerprint(config: Config, split: Split, atlas: Atlas, *more: Any) -> str:
    """By the data's values and not their files, so that a job can move to another computer."""
    measured = ("latitude", "longitude", "time", "sound_speed", "salinity", "surface_temperature")
    parts, grids = (
        (split.training, split.validation),
        (split.training.sst, split.training.sea_level),
    )
    return fingerprint(
        config.model_dump_json(),
        *(getattr(part, name) for part in parts for name in (*measured, "group")),
        *(x for grid in grids if grid for x in (grid.values, grid.start, grid.end)),
        atlas.speed if config.atlas else None,
        *more,
    )
