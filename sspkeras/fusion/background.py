"""What the history expects at a position before the network corrects it."""

import numpy as np
import tensorflow as tf

from sspkeras.fusion.affine import Columns, Named, floats
from sspkeras.fusion.anomalies import Anomalies
from sspkeras.fusion.features import FeatureSet
from sspkeras.fusion.lookup import Place
from sspkeras.fusion.tables import EOFS
from sspkeras.history.hints import PATTERNS
from sspkeras.history.history import RESPONSES
from sspkeras.history.seasons import FREQUENCY, PHASE, WAVES
from sspkeras.levels import typical_spread


class Background:
    """Profiles are (batch, n, level), in m/s."""

    def __init__(self, place: Place, fields: Anomalies, features: FeatureSet) -> None:
        angles = place.where.mapped(_angles)
        self.waves = Named(tf.cos(angles.tensor), angles.names)
        mean, shapes = place.channels("mean"), place.profiles("shapes")
        self.cycle = self.waves.pick(*WAVES)
        self.deep, self.trust = mean["deep"], mean["trust"]
        self.season = self.cycle @ place.profiles("seasons").pick(*WAVES)
        self.history = mean["annual"] + self.season
        self.per_anomaly, self.eofs = shapes.pick(*RESPONSES), shapes.pick(*EOFS)
        lasting, self.facts = fields.anomaly * fields.freshness, []
        if "local" in place.tables:
            local = place.numbers("local")
            hinted = _hinted_sea_level(place, fields, local)
            lasting += hinted * (1 - fields.freshness) * floats([[0], [1]])
            self.facts = [local, place.numbers("seabed"), Named(hinted, ["hinted_sea_level"])]
        self.lasting = lasting / floats(features.response_units)[:, None]
        self.responses = self.lasting * self.per_anomaly

        depth, (unlike, metres) = place.tables.depth, features.mixed_layer
        self.water = self.history - floats(features.pressure_gradient * depth)
        from_surface = tf.square((self.water - self.water[:, :, :1]) / unlike)
        self.mixed_layer = tf.exp(floats(-((depth / metres) ** 2)) - from_surface)

        self.typical_spread = typical_spread(depth, features.typical_spread)
        least = floats(features.least_variability * self.typical_spread)
        variance = tf.reduce_sum(tf.square(self.eofs), 1, keepdims=True)
        self.variability = tf.sqrt(variance + least**2)


def _hinted_sea_level(place: Place, fields: Anomalies, local: Named) -> tf.Tensor:
    """(batch, 1, 1): the anomaly, in metres, that goes with this pattern of SST at this place."""
    nine = tf.matmul(fields.cells.pick("sst_anomaly"), place.nine, transpose_b=True)
    inner = floats([weights[1:-1, 1:-1].ravel() for weights in PATTERNS.values()])
    slopes = local.pick(*(f"hint_{name}" for name in PATTERNS))
    from_field = tf.matmul(nine @ inner.T, slopes, transpose_b=True)
    known = fields.at_position
    from_reading = known.pick("sst_anomaly") * local.pick("hint_reading")
    hinted = from_field + known.pick("sst_is_reading") * (from_reading - from_field)
    return hinted * known.pick("sst_freshness")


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
