"""`sspkeras train`, from the config to the run folder."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import yaml
from rich.console import Console
from rich.progress import Progress

from sspkeras.config import Config
from sspkeras.dataset.splits import Split, read_split
from sspkeras.fusion.features import FeatureSet
from sspkeras.fusion.layer import Fusion
from sspkeras.fusion.packing import unpack
from sspkeras.history.atlas import atlas_from, built_in_atlas
from sspkeras.models.graph import has_attention, stages
from sspkeras.models.memory import check_memory, host_memory
from sspkeras.models.storage import load_keras
from sspkeras.sources import read_atlas
from sspkeras.training.calibration import calibrated_model
from sspkeras.training.checkpoint import Checkpoint
from sspkeras.training.distillation import imagine, teacher_count
from sspkeras.training.fit import Epoch, fit_core
from sspkeras.training.folder import RunFolder
from sspkeras.training.folds import fold_tables, starting_history
from sspkeras.training.hardware import choose_hardware, gpu_memory
from sspkeras.training.model_files import write_model_files
from sspkeras.training.report import write_run_report
from sspkeras.training.trained import Fitted, Trained
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference import REACH


def run_training(
    config: Config, folder: RunFolder, console: Console, devices: Sequence[str] | None = None
) -> None:
    trained = fit_run(config, folder, console, devices)
    console.print("Exporting and checking the model")
    write_model_files(trained.network.model, trained.description(), folder.result)
    console.print("Writing the report")
    write_run_report(trained, folder.result)
    settings = yaml.safe_dump(config.resolved(), sort_keys=False)
    (folder.result / "config.yaml").write_text(settings, encoding="utf-8")
    folder.finish()


def fit_run(
    config: Config, folder: RunFolder, console: Console, devices: Sequence[str] | None = None
) -> Trained:
    check_memory(config, host_memory(), gpu_memory())
    base_fusion, base_core = _starting_model(config)
    atlas = atlas_from(read_atlas(config.paths("atlas"))) if config.atlas else built_in_atlas()
    split = read_split(config, atlas)
    hardware = choose_hardware(config.training.precision, devices)
    architecture, depth = config.network.architecture, split.training.depth
    console.print(
        f"{len(split.training):,} {'simulated ' * config.simulate}profiles to train on, "
        f"{len(split.validation):,} to validate on ({split.held_out}), "
        f"{sum(split.rejected.values()):,} rejected\n"
        f"Training on {hardware.name} in {hardware.precision}"
    )

    with Progress(console=console) as progress:
        task = progress.add_task("History", total=int(split.fold.max()) + 1)
        start = (
            unpack(base_fusion.tables)
            if base_fusion
            else starting_history(atlas, depth, architecture)
        )
        tables = fold_tables(
            start, atlas, split.training, split.fold, lambda: progress.advance(task)
        )
        features = base_fusion.features if base_fusion else FeatureSet(architecture)
        fusion, near = Fusion(tables[:1], features), config.area.widened(REACH)
        # TensorFlow copies a graph's constants many times, so training gets only what it reads.
        folded = fusion.with_tables(*(fold.cropped(near) for fold in tables))
        folder.start()

        fingerprint, seed = _fingerprint(config, split), config.training.seed

        def stage(name: str, **options: Any) -> tuple[keras.Model, list[Epoch]]:
            task = progress.add_task(name, total=config.training.epochs)
            checkpoint = Checkpoint(folder.work / f"{name.lower()}.npz", fingerprint)

            def show(epoch: Epoch) -> None:
                text = f"{name}: validation RMSE {epoch['validation_rmse']:.3f} m/s"
                progress.update(task, completed=epoch["epoch"], description=text)
                if not console.is_terminal:  # a log file shows no bar
                    console.print(f"{text} after epoch {epoch['epoch']}")

            def resume(epochs: int) -> None:
                console.print(f"{name}: resuming after epoch {epochs}")

            options |= {"start": base_core, "on_epoch": show, "on_resume": resume}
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
            return Fitted(calibrated_model(fusion, core, split, base_core is not None), log)

        network = fit("Network", config.network.attention)
        cnn = fit("CNN", False) if config.report.compare_without_attention else None
    return Trained(config, atlas, split, network, cnn, hardware.name, hardware.precision)


def _starting_model(config: Config) -> tuple[Fusion | None, keras.Model | None]:
    if not config.start_from:
        return None, None
    run: Path | None = None if config.start_from == "global" else config.folder / config.start_from
    fusion, core, _ = stages(load_keras(run))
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
    return fusion, core


def _fingerprint(config: Config, split: Split) -> str:
    digest = hashlib.sha256(config.model_dump_json().encode())
    for matchups in (split.training, split.validation):
        for array in (matchups.sound_speed, *matchups.inputs().values()):
            digest.update(array.tobytes())
    return digest.hexdigest()
