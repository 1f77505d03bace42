"""What the history expects at a position before the network corrects it."""

import numpy as np
import tensorflow as tf

from sspkeras.fusion.affine import Columns, Named, floats
from sspkeras.fusion.anomalies import Anomalies
from sspkeras.fusion.features import FeatureSet
from sspkeras.fusion.lookup import Place
from sspkeras.fusion.tables import EOFS, RESPONSES, WAVES
from sspkeras.history.seasons import FREQUENCY, PHASE
from sspkeras.levels import typical_spread


class Background:
    """Profiles are (batch, n, level), in m/s."""

    def __init__(self, place: Place, fields: Anomalies, features: FeatureSet) -> None:
        angles = place.where.mapped(_angles)
        self.waves = Named(tf.cos(angles.tensor), angles.names)
        mean, shapes = place.channels("mean"), place.profiles("shapes")
        self.deep, self.trust = mean["deep"], mean["trust"]
        self.season = self.waves.pick(*WAVES) @ shapes.pick(*WAVES)
        self.history = mean["annual"] + self.season
        self.per_anomaly, self.eofs = shapes.pick(*RESPONSES), shapes.pick(*EOFS)
        lasting = fields.anomaly * fields.freshness / floats(features.response_units)[:, None]
        self.responses = lasting * self.per_anomaly

        self.typical_spread = typical_spread(place.tables.depth, features.typical_spread)
        least = floats(features.least_variability * self.typical_spread)
        variance = tf.reduce_sum(tf.square(self.eofs), 1, keepdims=True)
        self.variability = tf.sqrt(variance + least**2)


def _angles(where: Columns) -> Columns:
    """Each is named for its cosine."""
    north, east = np.radians(where["latitude"]), np.radians(where["longitude"])
    seasons = np.hsplit(where["day"] * FREQUENCY[1:] + PHASE[1:], len(WAVES))
    return dict(zip(WAVES, seasons, strict=True)) | {
        "cos_twice_latitude": 2 * north,
        "cos_longitude": east,
        "sin_longitude": east - np.pi / 2,
        "edge_north": 2 * np.pi * where["latitude"],  # -1 at a cell's centre, and 1 at its edge
        "edge_east": 2 * np.pi * where["longitude"],
    }
