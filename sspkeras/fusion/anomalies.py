"""SST and sea level, side by side, as anomalies from what is normal at the place and season."""

import numpy as np
import tensorflow as tf

from sspkeras.fusion.affine import Named, affine, affine_parts, all_of, floats
from sspkeras.fusion.features import FIELDS, FeatureSet, of_fields
from sspkeras.fusion.lookup import STENCIL, Place
from sspkeras.fusion.tables import NORMAL_TERMS
from sspkeras.history.seasons import FREQUENCY, PHASE


class Anomalies:
    """Both fields for a batch. Attributes are (batch, 2, 1), SST then sea level, unless they say.

    A missing cell takes the mean anomaly of those present. An impossible one counts as missing.
    `features.py` says what each quantity means.
    """

    def __init__(self, place: Place, inputs: dict[str, tf.Tensor], features: FeatureSet) -> None:
        def timing(times: np.ndarray) -> list[np.ndarray]:
            age, period = np.hsplit(times, 2)
            return [age, period, age + period / 2, 2 * (1 - age / features.oldest_days)]

        times = _ages_and_periods(inputs, features)
        self.age, period, since_middle, fade = affine_parts(timing, times)
        normal, has_normal, facts = _normals(place, place.day - since_middle)

        values, possible = _values(inputs, features)
        present = tf.where(possible, has_normal, 0.0)
        # A period of 0 marks a reading at the position itself.
        reference = tf.where(period <= 0, normal @ place.here, normal)
        anomaly = tf.where(possible, values - reference, 0.0) * present
        if "sign" in inputs:  # training also shows some rows with their anomalies reversed
            anomaly *= inputs["sign"][:, None, None]
        close, touching, wider = _weights(place, features)
        cover = present @ close + 1e-9
        self.given = tf.where(possible, 1.0, 0.0) @ touching
        self.usable = tf.minimum(tf.minimum(present @ touching, fade), 1)
        anomaly = (anomaly + (1 - present) * (anomaly @ close / cover)) * self.usable
        self.freshness, self.sharpness = tf.split(_decays(times, features) * self.usable, 2, 2)
        self.drift_days = since_middle * self.freshness

        names = of_fields("anomaly", "normal", "log_spread", "fitted")
        self.cells = Named(tf.concat([anomaly, normal, facts], 1), names, axis=1)  # (batch, 8, 25)
        at_position = Named(self.cells.tensor @ place.here, names, axis=1)
        self.anomaly, self.normal, log_spread, _ = tf.split(at_position.tensor, 4, 1)
        spread, noise = tf.exp(log_spread), floats(features.field_noise)[:, None]
        self.strangeness = tf.abs(self.anomaly) * tf.math.rsqrt(tf.square(spread) + noise**2)
        more = {
            "wider_anomaly": anomaly @ wider,
            "standard_anomaly": self.anomaly / spread,
            "usable": self.usable,
            "cover": cover * self.usable,
            "freshness": self.freshness,
            "sharpness": self.sharpness,
            "is_reading": tf.where(period <= 0, self.usable, 0.0),
        }
        more_named = (Named(x, of_fields(name), axis=1) for name, x in more.items())
        self.at_position = Named.join(at_position, *more_named).across()  # (batch, 1, n)


def _weights(place: Place, features: FeatureSet) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """On the stencil's cells: for those close by, those that touch the position, and all of them.

    They move with the position, so nothing jumps as it enters another cell.
    """
    if not features.smooth:  # as in format 1, they belong to the cell
        close = np.exp(-(STENCIL**2).sum(1, keepdims=True))
        touching = abs(STENCIL).max(1, keepdims=True) <= 1
        return floats(close / close.sum()), floats(touching), floats(0 * close + 1 / len(STENCIL))
    close, touching, wider = place.nearness(2, 1.5, 2.5)
    return close / 4, 8 * touching, wider / tf.reduce_sum(wider, 1, keepdims=True)


def _values(inputs: dict[str, tf.Tensor], features: FeatureSet) -> tuple[tf.Tensor, tf.Tensor]:
    """(batch, 2, 25): the stencils, and which of their cells hold a possible value."""
    cells = tf.stack([inputs[name] for name in (*FIELDS, *of_fields("mask"))], 1)
    values, mask = tf.split(tf.reshape(cells, (-1, 4, len(STENCIL))), 2, 1)
    low, high = floats([features.lowest, features.highest])[:, :, None]
    return values, (mask > 0.5) & (tf.abs(values - (high + low) / 2) <= (high - low) / 2)


def _ages_and_periods(inputs: dict[str, tf.Tensor], features: FeatureSet) -> tf.Tensor:
    """(batch, 2, 2), in days. A field whose two make no sense becomes too old to use."""
    times = tf.stack([inputs[field + part] for field in FIELDS for part in ("_age", "_period")], 1)
    times, oldest = tf.reshape(times, (-1, 2, 2)), features.oldest_days

    def margins(times: np.ndarray) -> list[np.ndarray]:
        age, period = np.hsplit(times, 2)
        return [age + period + 1e-3, oldest - age, period, features.longest_period - period]

    return tf.where(all_of(affine(margins, times) >= 0), times, floats([oldest, 0]))


def _decays(times: tf.Tensor, features: FeatureSet) -> tf.Tensor:
    """(batch, 2, 2): what is left of the anomaly, and of its day-to-day detail."""

    def signed(times: np.ndarray) -> list[np.ndarray]:
        age, period = np.hsplit(times, 2)
        return [age + period / 2, -(age + period / 2), age, period]

    def exponents(positive: np.ndarray) -> list[np.ndarray]:
        after, before, age, period = np.hsplit(positive, 4)
        return [-(after + before) / features.fresh_days, -(age + period) / features.sharp_days]

    return tf.exp(affine(exponents, tf.nn.relu(affine(signed, times))))


def _normals(place: Place, day: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Over the stencil: each field's normal on its `day`, where it has one, and two more facts."""

    def decode(codes: np.ndarray) -> list[np.ndarray]:
        cell = place.tables["surface"].decoded(codes)
        terms = [cell[f"{field}_{term}"] for field in FIELDS for term in NORMAL_TERMS]
        # The atlas can stand in for normal SST; nothing can for normal sea level.
        has_normal = [np.ones((len(codes), 1)), cell["sea_level_fitted"]]
        return [*terms, *has_normal, *(cell[name] for name in of_fields("log_spread", "fitted"))]

    table = tf.transpose(affine(decode, place.stencil("surface")), (0, 2, 1))
    terms, has_normal, facts = tf.split(table, [2 * len(NORMAL_TERMS), 2, 4], 1)
    waves = tf.cos(affine(lambda day: [day * FREQUENCY + PHASE] * 2, day))
    own_terms = np.eye(2, dtype=np.float32).repeat(len(NORMAL_TERMS), 1)
    return (waves * own_terms) @ terms, has_normal, facts
