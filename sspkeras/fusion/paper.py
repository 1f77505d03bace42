"""The paper's fusion sample."""

import numpy as np
import tensorflow as tf

from sspkeras.fusion.affine import floats
from sspkeras.fusion.anomalies import Anomalies
from sspkeras.fusion.features import FeatureSet
from sspkeras.fusion.lookup import CENTRE, NINE, STENCIL, Place
from sspkeras.fusion.tables import EOFS
from sspkeras.levels import typical_spread
from sspkeras_edge.geo import wrap_longitude


def paper_sample(place: Place, fields: Anomalies, features: FeatureSet) -> tf.Tensor:
    """(batch, depth, 6, 8): SST, latitude, longitude and three EOFs at each outer cell."""
    depth, table, outer = place.tables.depth, place.tables["shapes"], np.delete(NINE, CENTRE, 0)
    in_stencil = [STENCIL.tolist().index(step) for step in outer.tolist()]
    sst = tf.reshape(tf.gather(fields.cells.pick("sst_anomaly"), in_stencil, axis=2), (-1, 8, 1))
    centres = tf.floor(place.position) + (outer + 0.5)
    scaled = wrap_longitude(centres, west=floats([-180, 0])) / floats([45, 90]) - floats([0, 2])
    repeated = tf.concat([sst, scaled], 2)[..., None] * np.ones(len(depth), np.float32)
    codes = tf.reshape(place.at("shapes", centres), (-1, 8, table.groups, len(table.matrix)))
    codes = tf.gather(codes, [list(table.channels).index(name) for name in EOFS], axis=2)
    eofs = codes @ floats(table.matrix / typical_spread(depth, features.typical_spread))
    return tf.transpose(tf.concat([repeated, eofs], 2), (0, 3, 2, 1))
