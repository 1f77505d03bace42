"""SST and sea level, side by side, as anomalies around the position."""

import numpy as np
import tensorflow as tf

from sspkeras.fusion.affine import affine, affine_parts, floats
from sspkeras.fusion.lookup import BLOCK, Place, all_of
from sspkeras.history.seasons import FREQUENCY, PHASE
from sspkeras_edge.inference import OLDEST_DAYS, SEA_LEVEL_RANGE, SIDE, SST_RANGE

FIELDS = ("sst", "sea_level")
SHARP_DAYS = 8.0  # how soon a day's SST comes to say no more than the month's
FRESH_DAYS = 60.0  # how long an anomaly lasts
LONGEST_PERIOD = 400.0
_LOW, _HIGH = floats([SST_RANGE, SEA_LEVEL_RANGE]).T[:, :, None]
# What daily fields and a warming ocean add to the monthly spread.
_NOISE = floats([[0.6], [0.07]])
_CLOSENESS = np.exp(-(BLOCK**2).sum(1, keepdims=True))
_CLOSENESS /= _CLOSENESS.sum()
_TOUCHING = abs(BLOCK).max(1, keepdims=True) <= 1


class Surface:
    """Both fields for a batch. Attributes are (batch, 2, 1), SST then sea level, unless they say.

    A missing cell takes the mean anomaly of those present. An impossible one counts as missing.
    """

    def __init__(self, place: Place, inputs: dict[str, tf.Tensor]) -> None:
        times = _ages_and_periods(inputs)
        self.age, period, lag, fade = affine_parts(
            lambda t: [t[:, :1], t[:, 1:], _lag(t), 2 - t[:, :1] * (2 / OLDEST_DAYS)], times
        )
        normal, known, facts = _normals(place, place.day - lag)

        cells = tf.stack([inputs[field + part] for part in ("", "_mask") for field in FIELDS], 1)
        values, mask = tf.split(tf.reshape(cells, (-1, 4, SIDE**2)), 2, 1)
        possible = (mask > 0.5) & (tf.abs(values - (_HIGH + _LOW) / 2) <= (_HIGH - _LOW) / 2)
        present = tf.where(possible, known, 0.0)
        reference = tf.where(period <= 0, normal @ place.here, normal)
        anomaly = tf.where(possible, values - reference, 0.0) * present
        total, touching = affine_parts(lambda p: [p @ _CLOSENESS + 1e-9, p @ _TOUCHING], present)
        usual = anomaly @ _CLOSENESS / total
        self.usable = tf.minimum(tf.minimum(touching, fade), 1)
        self.cover = total * self.usable
        self.freshness, self.sharpness = tf.split(_decays(times) * self.usable, 2, 2)

        self.drift_days = lag * self.freshness  # how long the pattern has had to move
        filled = (anomaly + (1 - present) * usual) * self.usable
        self.wide = filled @ np.full((SIDE**2, 1), SIDE**-2, np.float32)

        # (batch, 8, 25), and (batch, 8, 1) at the position: for both fields, the anomaly, the
        # normal, the logarithm of its spread, and whether that was fitted.
        self.cells = tf.concat([filled, normal, facts], 1)
        self.centre = self.cells @ place.here
        self.here, _, log_spread, _ = tf.split(self.centre, 4, 1)
        spread = tf.exp(log_spread)
        self.in_spreads = self.here / spread
        self.strangeness = tf.abs(self.here) * tf.math.rsqrt(tf.square(spread) + _NOISE**2)


def _ages_and_periods(inputs: dict[str, tf.Tensor]) -> tf.Tensor:
    """(batch, 2, 2). A field whose two make no sense becomes too old to use."""
    times = tf.stack([inputs[field + part] for field in FIELDS for part in ("_age", "_period")], 1)
    times = tf.reshape(times, (-1, 2, 2))

    def margins(times: np.ndarray) -> list[np.ndarray]:
        age, period = np.split(times, 2, 1)
        return [age + period + 1e-3, OLDEST_DAYS - age, period, LONGEST_PERIOD - period]

    dated = all_of(affine(margins, times) >= 0)
    return tf.where(dated, times, floats([OLDEST_DAYS, 0]))


def _lag(times: np.ndarray) -> np.ndarray:
    """Days since the middle of the period, when its normal applies."""
    return times[:, :1] + times[:, 1:] / 2


def _decays(times: tf.Tensor) -> tf.Tensor:
    """(batch, 2, 2): what is left of the anomaly, and of its day-to-day detail."""

    def exponents(positive: np.ndarray) -> list[np.ndarray]:
        after, before, age, period = np.split(positive, 4, 1)
        return [-(after + before) / FRESH_DAYS, -(age + period) / SHARP_DAYS]

    return tf.exp(affine(exponents, tf.nn.relu(affine(lambda t: [_lag(t), -_lag(t), t], times))))


def _normals(place: Place, day: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Over the stencil: each field's normal on its `day`, where it has one, and two more facts."""

    def decode(codes: np.ndarray) -> list[np.ndarray]:
        sst, sea_level = np.split(codes @ place.tables.surface_matrix, 2, 1)
        # The atlas can stand in for normal SST; nothing can for normal sea level.
        known = [np.ones((len(codes), 1)), sea_level[:, 6:]]
        facts = [field[:, [fact]] for fact in (5, 6) for field in (sst, sea_level)]
        return [sst[:, :5], sea_level[:, :5], *known, *facts]

    table = tf.transpose(affine(decode, place.block("surface")), (0, 2, 1))
    terms, known, facts = tf.split(table, [10, 2, 4], 1)
    waves = tf.cos(affine(lambda day: [day * FREQUENCY + PHASE] * 2, day))
    return (waves * np.eye(2, dtype=np.float32).repeat(5, 1)) @ terms, known, facts
