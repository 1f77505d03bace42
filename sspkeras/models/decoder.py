"""From the core's scaled departure to m/s, with the guard and the status."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sspkeras.models.loss import independent_error
from sspkeras_edge.profile import Status
from sspkeras_edge.stencil import STALE_DAYS

# The guard. Far from every training profile, this share of the correction is kept; more at the
# surface, which SST measures almost directly.
KEPT_FAR, KEPT_FAR_AT_SURFACE, SURFACE_LAYER = 0.45, 0.9, 60.0
FULL_TRUST = 0.6
WIDER_FAR, WIDER_ON_SHELF = 0.15, 1.0
# An anomaly of this many local standard deviations starts to be doubted, then is ignored.
DOUBTED, IGNORED = 4.5, 7.5


@keras.saving.register_keras_serializable("sspkeras")
class Decoder(keras.layers.Layer):
    """`spread` (by level) and `gain` come from validation. Levels below `trained` had no label."""

    def __init__(
        self,
        depth: Sequence[float],
        trained: int | None = None,
        spread: Sequence[float] | None = None,
        gain: float = 1.0,
        **options: Any,
    ) -> None:
        super().__init__(**{"name": "decoder", **options, "dtype": "float32"})
        self.depth = np.array(depth, np.float32)
        self.trained = trained or len(depth)
        self.spread = np.array(spread if spread is not None else np.ones(len(depth)), np.float32)
        self.gain = gain

    def get_config(self) -> dict[str, Any]:
        lists = {"depth": self.depth.tolist(), "spread": self.spread.tolist()}
        return {"name": self.name, "trained": self.trained, "gain": self.gain, **lists}

    def call(self, departure: tf.Tensor, prior: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        scale, levels = prior["scale"], len(self.depth)
        # Below the deepest label the network was never corrected: its last level fades out instead.
        source = np.minimum(np.arange(levels), self.trained - 1)
        learnt = np.exp((self.depth[source] - self.depth) / 500)
        if self.trained < levels:
            departure = tf.gather(departure, source, axis=1) * learnt[:, None]
        correction = tf.reshape(departure[:, :, :1], (-1, levels)) * scale + prior.get("linear", 0)
        if "eofs" in prior:
            factors, alone = tf.transpose(prior["eofs"], (0, 2, 1)), 0.3 * scale
        else:
            factors = departure[:, :, 2:] * scale[:, :, None]
            raw = tf.reshape(departure[:, :, 1:2], (-1, levels))
            alone = (independent_error(raw) * learnt + np.sqrt(1 - learnt**2)) * scale

        far = tf.maximum(tf.nn.relu(1 - prior["trust"] / FULL_TRUST), prior["shelf"])
        strangest = tf.reduce_max(prior["strangeness"], 1, keepdims=True)
        believed = self.gain * tf.clip_by_value((IGNORED - strangest) / (IGNORED - DOUBTED), 0, 1)
        kept_far = KEPT_FAR + (KEPT_FAR_AT_SURFACE - KEPT_FAR) * np.exp(-self.depth / SURFACE_LAYER)
        kept = believed * (1 - far * (1 - kept_far))
        wider = (1 + WIDER_FAR * far + WIDER_ON_SHELF * prior["shelf"]) * self.spread
        # What the guard removes might have been right, so it joins the uncertainty.
        removed = ((1 - kept) * correction)[:, :, None]
        factors = tf.concat([factors * wider[:, :, None], removed], 2)
        spread = tf.sqrt(tf.reduce_sum(factors * factors, 2) + tf.square(alone * wider))

        informed = tf.minimum(prior["usable"][:, :1], believed * (1 - far * (1 - KEPT_FAR))) >= 0.5
        status = tf.where(prior["age"][:, :1] > STALE_DAYS, float(Status.STALE), float(Status.OK))
        status = tf.where(informed, status, float(Status.CLIMATOLOGY))
        available = prior["available"] > 0.5
        status = tf.where(available, status, float(Status.UNAVAILABLE))
        blank = tf.where(available, 0.0, np.nan)
        return {
            "sound_speed": prior["history"] + kept * correction + blank,
            "sound_speed_std": spread + blank,
            "covariance_factors": factors + blank[:, :, None],
            "deep_sound_speed": prior["deep"] + blank,
            "status": tf.cast(tf.reshape(status, (-1,)), tf.int32),
        }
