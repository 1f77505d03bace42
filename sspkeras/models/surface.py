"""Holding the surface to an observed SST, however unusual, and the water to what is possible."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from sspkeras.fusion.affine import affine, floats
from sspkeras.fusion.layer import Tensors


@dataclass(frozen=True)
class Surface:
    """A model stores its own."""

    sst_error: float = 0.3  # degrees Celsius, of a reading or a day's field
    beyond_noise: float = 2.0  # degrees: an anomaly well past this is real, and is followed whole
    # m/s by which its sound speed errs, and a share of the local variability, for the salinity.
    speed_error: tuple[float, float] = 0.9, 0.2
    most_salinity_response: float = 2.5
    freezing: tuple[float, float, float] = 1402.0, 1.06, 0.0125  # m/s; more by salinity, and by m
    # TEOS-10 at the surface, to 0.1 m/s: the terms 1, T, T^2, T^3, S, S T and S T^2.
    speed_terms: tuple[float, ...] = (
        1402.537,
        5.020092,
        -0.05608604,
        0.0002418242,
        1.328461,
        -0.0125048,
        9.291548e-05,
    )

    def salinity(self, prior: Tensors) -> tf.Tensor:
        most = self.most_salinity_response
        return tf.nn.relu(prior["salinity"] + most * tf.tanh(prior["salinity_response"] / most))

    def slowest(self, salinity: tf.Tensor, depth: np.ndarray) -> tf.Tensor:
        """The speed in water at its freezing point."""
        fresh, per_salinity, per_metre = self.freezing
        return per_salinity * salinity + floats(fresh + per_metre * depth)

    def spread(self, prior: Tensors) -> tf.Tensor:
        """(batch, 1, 1), of `sound_speed`."""
        least, share = self.speed_error
        return tf.sqrt(least**2 + tf.square(share * prior["variability"][:, :, :1]))

    def sound_speed(self, prior: Tensors, salinity: tf.Tensor) -> tf.Tensor:
        """(batch, 1, 1): what the SST says. It owes nothing to the network, so warmer is faster."""
        # The share of an anomaly that is likely to be the measurement's own error.
        ratio = affine(
            lambda spread: [2 * (np.log(self.sst_error / 1.2) - spread)], prior["sst_log_spread"]
        )
        noise = tf.minimum(tf.sigmoid(ratio), 0.4) * prior["sst_anomaly"]
        sst = prior["sst"] - noise * tf.exp(
            tf.square(prior["sst_anomaly"]) / -(self.beyond_noise**2)
        )

        def by_power(salinity: np.ndarray) -> list[np.ndarray]:
            return [self.speed_terms[:4] + salinity * (*self.speed_terms[4:], 0)]

        terms = tf.split(affine(by_power, salinity[:, :, :1]), 4, 2)
        return terms[0] + sst * (terms[1] + sst * (terms[2] + sst * terms[3]))
