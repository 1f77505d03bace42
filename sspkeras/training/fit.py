"""Fitting the core, with early stopping and a checkpoint after every epoch."""

import gc
import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sspkeras.config import Config
from sspkeras.dataset.matchups import Matchups
from sspkeras.dataset.splits import Split
from sspkeras.fusion.layer import Fusion, Tensors
from sspkeras.levels import thickness
from sspkeras.models.graph import build_core, copy_core, has_attention
from sspkeras.models.loss import build_loss, profile_rmse
from sspkeras.training.checkpoint import Checkpoint
from sspkeras.training.hardware import Hardware
from sspkeras.training.pipeline import Supply, training_batches, validation_batches
from sspkeras_edge.errors import InputError

FEWEST_STEPS = 8  # an epoch, so that a handful of casts is still seen in many variations
STEPS_TO_COMPILE = 1000  # XLA doubles the speed, but takes as long to compile as this many steps
WEIGHT_DECAY = 0.05
IMAGINED_PER_MEASURED, MOST_IMAGINED = 7, 300_000  # an epoch
Epoch = dict[str, Any]


def fit_core(
    config: Config,
    fusion: Fusion,
    split: Split,
    hardware: Hardware,
    checkpoint: Checkpoint,
    *,
    attention: bool,
    seed: int,
    imagined: Matchups | None = None,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    on_resume: Callable[[int], None] = lambda epochs: None,
) -> keras.Model:
    """The core in float32, with its best validation epoch's weights. Epoch 0 is the start."""
    settings = config.training
    keras.utils.set_random_seed(seed)
    steps = max(len(split.training) // settings.batch_size, FEWEST_STEPS)
    supplies = [Supply(split.training, split.fold, steps * settings.batch_size)]
    rounds = 1 if imagined is None else 1 + _imagined_rounds(len(split.training))
    if imagined is not None:
        first_table = np.zeros(len(imagined), np.int32)
        supplies.append(Supply(imagined, first_table, supplies[0].per_epoch * (rounds - 1)))
    alone = hardware.strategy.num_replicas_in_sync == 1
    compact = fusion.features.architecture == "compact"
    with hardware.scope():
        core = build_core(fusion, attention)
        if imagined is not None:  # there are too many of them to learn by heart
            core.get_layer("dropout").rate /= 4
        core.compile(
            _optimizer(config, steps * rounds),
            build_loss(split.training.depth),
            jit_compile=alone and compact and steps * rounds * settings.epochs >= STEPS_TO_COMPILE,
            steps_per_execution=steps if alone else 1,
        )
        core.optimizer.build(core.trainable_variables)

    watcher = _Watcher(core, fusion, split, checkpoint, settings.patience, on_epoch)
    if checkpoint.restore(core):
        on_resume(checkpoint.log[-1]["epoch"])
    else:
        watcher.on_epoch_end(-1)
    remaining = range(len(checkpoint.log) - 1, settings.epochs)
    if remaining and not watcher.exhausted:
        core.fit(
            training_batches(fusion, supplies, remaining, settings.batch_size, seed),
            initial_epoch=remaining.start,
            epochs=remaining.stop,
            steps_per_epoch=steps * rounds,
            callbacks=[watcher],
            shuffle=False,
            verbose=0,
        )
    # A new core has no optimiser or traced graphs, and converts without Flex ops, being float32.
    final = copy_core(core)
    final.set_weights(checkpoint.best_weights)
    del core, watcher
    gc.collect()
    return final


def best_epoch(log: list[Epoch]) -> Epoch:
    return min(log, key=lambda epoch: epoch["validation_loss"])


def _imagined_rounds(measured: int) -> int:
    return min(max(MOST_IMAGINED // measured, 1), IMAGINED_PER_MEASURED)


def _optimizer(config: Config, steps: int) -> keras.optimizers.Optimizer:
    schedules, rate = keras.optimizers.schedules, config.training.learning_rate
    if config.network.architecture == "paper":
        return keras.optimizers.Adam(schedules.ExponentialDecay(rate, 20 * steps, 0.1, True))
    total = config.training.epochs * steps
    warm_up = min(steps, total // 5)
    schedule = schedules.CosineDecay(0.0, total - warm_up, warmup_target=rate, warmup_steps=warm_up)
    return keras.optimizers.AdamW(schedule, weight_decay=WEIGHT_DECAY, global_clipnorm=1.0)


class _Watcher(keras.callbacks.Callback):
    """Validates, logs, checkpoints and stops."""

    def __init__(
        self,
        core: keras.Model,
        fusion: Fusion,
        split: Split,
        checkpoint: Checkpoint,
        patience: int,
        on_epoch: Callable[[Epoch], None],
    ) -> None:
        super().__init__()
        self.core, self.checkpoint = core, checkpoint
        self.patience, self.on_epoch = patience, on_epoch
        self.batches = validation_batches(fusion, split.validation)
        self.started = time.perf_counter()
        depth = split.validation.depth
        loss, metres = build_loss(depth), thickness(depth).astype(np.float32)

        def measure(features: dict[str, tf.Tensor], target: tf.Tensor) -> tf.Tensor:
            output = core(features)
            _, departure, scale, measured, _ = tf.unstack(target, axis=2)
            rmse = profile_rmse((departure - output[:, :, 0]) * scale, measured * metres)
            return tf.stack([loss(target, output), rmse], 1)

        self.measure = tf.function(measure, self.batches.element_spec, autograph=False)
        self.probe = next(iter(self.batches))[0]
        self.attention = _attention_by_token(core) if has_attention(core) else None

    @property
    def exhausted(self) -> bool:
        log = self.checkpoint.log
        return log[-1]["epoch"] - best_epoch(log)["epoch"] >= self.patience

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        loss, rmse = np.concatenate([self.measure(*batch) for batch in self.batches]).mean(0)
        if not np.isfinite(loss):
            raise InputError(f"training diverged in epoch {epoch + 1}; lower `learning_rate`")
        record = {
            "epoch": epoch + 1,
            "loss": float(logs["loss"]) if logs else None,
            "validation_loss": float(loss),
            "validation_rmse": float(rmse),
            "attention": self.attention and self.attention(self.probe).numpy().round(6).tolist(),
            "seconds": time.perf_counter() - self.started,
        }
        self.started = time.perf_counter()
        self.checkpoint.log.append(record)
        if best_epoch(self.checkpoint.log) is record:
            self.checkpoint.best_weights = self.core.get_weights()
        self.checkpoint.save(self.core)
        self.core.stop_training = self.exhausted
        self.on_epoch(record)


def _attention_by_token(core: keras.Model) -> Callable[[Tensors], tf.Tensor]:
    """The share of attention that each depth token receives, over a batch of features."""
    to_tokens = keras.Model(core.input, core.get_layer("sequence").output)

    @tf.function(autograph=False)
    def shares(features: Tensors) -> tf.Tensor:
        tokens = to_tokens(features)
        _, scores = core.get_layer("attention")(tokens, tokens, return_attention_scores=True)
        return tf.reduce_mean(tf.cast(scores, tf.float64), (0, 1, 2))

    return shares
