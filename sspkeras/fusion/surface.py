"""SST and sea level, side by side, as anomalies around the position."""

import numpy as np
import tensorflow as tf

from sspkeras.fusion.lookup import BLOCK, CENTRE, Place
from sspkeras.history.seasons import FREQUENCY, PHASE
from sspkeras_edge.stencil import OLDEST_DAYS, SEA_LEVEL_RANGE, SIDE, SST_RANGE

FIELDS = ("sst", "sea_level")
SHARP_DAYS = 8.0  # how soon a day's SST comes to say no more than the month's
_LOW, _HIGH = np.float32([SST_RANGE, SEA_LEVEL_RANGE]).T
_NOISE = np.float32([0.6, 0.07])  # what daily fields and a warming ocean add to the monthly spread
_CLOSENESS = np.exp(-(BLOCK**2).sum(1, keepdims=True))
_TOUCHING = (abs(BLOCK).max(1, keepdims=True) <= 1).astype(np.float32)


def waves(day: tf.Tensor) -> tf.Tensor:
    """The five seasonal terms, along a new last axis."""
    return tf.cos(day[..., None] * FREQUENCY.astype(np.float32) + PHASE.astype(np.float32))


class Surface:
    """Both fields for a batch; the last axis of every attribute is (SST, sea level).

    A missing cell takes the mean anomaly of those present. An impossible one counts as missing.
    """

    def __init__(self, place: Place, day: tf.Tensor, inputs: dict[str, tf.Tensor]) -> None:
        values, mask, age, period = (
            tf.stack([inputs[field + part] for field in FIELDS], -1)
            for part in ("", "_mask", "_age", "_period")
        )
        values, mask = (tf.reshape(cells, (-1, SIDE**2, 2)) for cells in (values, mask))
        dated = (age + period >= -1e-3) & (age < OLDEST_DAYS) & (tf.abs(period - 200) <= 200)
        self.age, period = tf.where(dated, age, OLDEST_DAYS), tf.where(dated, period, 0.0)
        lag = self.age + period / 2  # since the middle of the period, when its normal applies

        self.nine = place.nine_points()
        here = self.nine[:, CENTRE : CENTRE + 1]
        table = tf.reshape(
            place.block("surface") @ place.tables.surface_matrix, (-1, SIDE**2, 2, 7)
        )
        terms, log_spread, fitted = tf.split(table, [5, 1, 1], 3)
        normal = tf.reduce_sum(terms * waves(day[:, None] - lag)[:, None], 3)
        log_spread, fitted = (tf.reshape(part, (-1, SIDE**2, 2)) for part in (log_spread, fitted))

        possible = (mask > 0.5) & (tf.abs(values - (_HIGH + _LOW) / 2) <= (_HIGH - _LOW) / 2)
        # The atlas can stand in for normal SST; nothing can for normal sea level.
        present = tf.cast(possible, tf.float32) * tf.maximum(fitted, np.float32([1, 0]))
        reference = tf.where((period <= 0)[:, None], here @ normal, normal)
        anomaly = tf.where(possible, values - reference, 0.0)
        weight = present * _CLOSENESS
        total = tf.reduce_sum(weight, 1, keepdims=True)
        usual = tf.reduce_sum(anomaly * weight, 1, keepdims=True) / (total + 1e-9)
        fade = tf.minimum(2 - self.age * (2 / OLDEST_DAYS), 1)

        self.usable = tf.reduce_max(present * _TOUCHING, 1) * fade
        self.cells = (usual + present * (anomaly - usual)) * self.usable[:, None]
        around = self.nine @ tf.concat([self.cells, normal, log_spread, fitted], 2)
        self.anomaly, self.normal, _ = tf.split(around, [2, 2, 4], 2)
        self.here, self.normal_here, self.log_spread, self.fitted = tf.split(
            around[:, CENTRE], 4, 1
        )
        self.cover = tf.reshape(total, (-1, 2)) * (self.usable / _CLOSENESS.sum())
        self.freshness = tf.exp(tf.abs(lag) * (-1 / 60)) * self.usable
        self.sharpness = tf.exp((tf.nn.relu(self.age) + period) * (-1 / SHARP_DAYS)) * self.usable
        self.strangeness = tf.abs(self.here) * tf.math.rsqrt(
            tf.exp(2 * self.log_spread) + _NOISE**2
        )
