"""From the core's scaled departure to m/s, with the guard and the status."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sspkeras.fusion.affine import affine, affine_parts
from sspkeras.models.loss import independent_error
from sspkeras_edge.inference import STALE_DAYS
from sspkeras_edge.profile import Status

# The guard. Far from every training profile, this share of the correction is kept; more at the
# surface, which SST measures almost directly.
KEPT_FAR, KEPT_FAR_AT_SURFACE, SURFACE_LAYER = 0.48, 0.9, 60.0
FULL_TRUST = 0.6
WIDER_FAR, WIDER_ON_SHELF = 0.25, 0.75
# An anomaly of this many local standard deviations starts to be doubted, then is ignored.
DOUBTED, IGNORED = 4.5, 7.5


@keras.saving.register_keras_serializable("sspkeras")
class Decoder(keras.layers.Layer):
    """`spread` (by level) and `gain` come from validation. Levels below `trained` had no label.

    `far_spread` widens the spread further, by level, far from every training profile.
    """

    def __init__(
        self,
        depth: Sequence[float] | np.ndarray,
        trained: int | None = None,
        spread: Sequence[float] | None = None,
        gain: float = 1.0,
        far_spread: Sequence[float] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**{"name": "decoder", **options, "dtype": "float32"})
        self.depth = np.array(depth, np.float32)
        self.trained = trained or len(depth)
        self.spread, self.far_spread = (
            np.array(factors or np.ones(len(depth)), np.float32) for factors in (spread, far_spread)
        )
        self.gain = gain

    def get_config(self) -> dict[str, Any]:
        lists = {name: getattr(self, name).tolist() for name in ("depth", "spread", "far_spread")}
        return {"name": self.name, "trained": self.trained, "gain": self.gain, **lists}

    def call(self, departure: tf.Tensor, prior: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        # Fusion made (batch, 1, n) rows, and a (batch, 2, 1) column for the two fields. Going back
        # to those shapes costs an exported graph nothing.
        row = {name: tf.expand_dims(x, 1) for name, x in prior.items()}
        column = {name: tf.expand_dims(x, 2) for name, x in prior.items()}
        correction, alone, factors = self._in_metres_a_second(departure, prior)

        far = tf.maximum(affine(lambda trust: [1 - trust / FULL_TRUST], row["trust"]), row["shelf"])
        kept_far = KEPT_FAR + (KEPT_FAR_AT_SURFACE - KEPT_FAR) * np.exp(-self.depth / SURFACE_LAYER)
        wider_far = (1 + WIDER_FAR) * self.far_spread - 1
        kept, kept_at_depth, wider = affine_parts(
            lambda far, shelf: [
                self.gain * (1 - far * (1 - kept_far)),
                self.gain * (1 - far * (1 - KEPT_FAR)),
                (1 + wider_far * far + WIDER_ON_SHELF * shelf) * self.spread,
            ],
            far,
            row["shelf"],
        )
        strangest = tf.reduce_max(column["strangeness"], 1, keepdims=True)
        believed = affine(
            lambda strangest: [(IGNORED - strangest) / (IGNORED - DOUBTED)], strangest
        )
        believed = tf.minimum(tf.nn.relu(believed), 1)
        applied = believed * kept * correction
        # What the guard removes might have been right, so it joins the uncertainty.
        factors = tf.concat([factors * wider, correction - applied], 1)
        squares = tf.square(tf.concat([factors, alone * wider], 1))
        rows = {
            "sound_speed": row["history"] + applied,
            "sound_speed_std": tf.sqrt(tf.reduce_sum(squares, 1, keepdims=True)),
            "deep_sound_speed": row["deep"],
        }

        informed = tf.minimum(column["usable"][:, :1], believed * kept_at_depth) >= 0.5
        status = tf.where(column["age"][:, :1] > STALE_DAYS, float(Status.STALE), float(Status.OK))
        status = tf.where(informed, status, float(Status.CLIMATOLOGY))
        available = row["available"] > 0.5
        status = tf.where(available, status, float(Status.UNAVAILABLE))
        # Chosen, not added: some kernels turn a NaN into a number as they clamp a sum.
        return {
            **{name: tf.squeeze(tf.where(available, x, np.nan), 1) for name, x in rows.items()},
            "covariance_factors": tf.where(available, tf.transpose(factors, (0, 2, 1)), np.nan),
            "status": tf.cast(tf.reshape(status, (-1,)), tf.int32),
        }

    def _in_metres_a_second(
        self, departure: tf.Tensor, prior: dict[str, tf.Tensor]
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """(batch, n, depth): the correction, the independent error and the error's factors."""
        scale, levels = tf.expand_dims(prior["scale"], 1), len(self.depth)
        departure = tf.transpose(departure, (0, 2, 1))
        # Below the deepest label the network was never corrected: its last level fades out instead.
        source = np.minimum(np.arange(levels), self.trained - 1)
        learnt = np.exp((self.depth[source] - self.depth) / 500)
        if self.trained < levels:
            departure = tf.gather(departure, source, axis=2) * learnt
        if "eofs" in prior:
            return departure * scale, 0.3 * scale, prior["eofs"]
        correction, raw, factors = tf.split(departure, [1, 1, departure.shape[1] - 2], 1)
        alone = independent_error(raw) * learnt + np.sqrt(1 - learnt**2)
        linear = tf.expand_dims(prior["linear"], 1)
        return correction * scale + linear, alone * scale, factors * scale
