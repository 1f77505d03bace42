"""What decoding needs beyond the network's background: salinity, the surface, and the place."""

import numpy as np
import tensorflow as tf

from sspkeras.fusion.affine import Columns, Named
from sspkeras.fusion.anomalies import Anomalies
from sspkeras.fusion.background import Background
from sspkeras.fusion.features import FeatureSet
from sspkeras.fusion.lookup import Place
from sspkeras.history.history import RESPONSES
from sspkeras.history.seasons import WAVES


def about_the_water(
    place: Place, fields: Anomalies, background: Background, features: FeatureSet
) -> dict[str, tf.Tensor]:
    """Each is (batch, 1, 1), or (batch, 1, level)."""
    seasons = background.cycle @ place.profiles("salinity_seasons").pick(*WAVES)
    per_anomaly = place.profiles("salinity_shapes").pick(*RESPONSES)
    surface = place.numbers("surface")
    known = Named.join(fields.at_position, surface, *background.facts)
    shallow, deep = np.log(features.shelf_edge)

    def facts(known: Columns) -> Columns:
        return {
            "shelf": (deep - known["log_depth"]) / (deep - shallow),
            "sst": known["sst_normal"] + known["sst_anomaly"],
            "sst_is_field": known["sst_usable"] - known["sst_is_reading"],
            "topography": known["sea_level_mean"] - known["topography_below_normal"],
        } | {name: known[name] for name in _AS_THEY_ARE}

    found = known.mapped(facts)
    named = dict(zip(found.names, tf.split(found.tensor, len(found.names), 2), strict=True))
    shelf = tf.minimum(tf.nn.relu(named["shelf"]), 1)
    return named | {
        "shelf": shelf,
        "checked": named["checked"] + shelf * (named["checked_on_shelf"] - named["checked"]),
        "enclosed": place.enclosed,
        "sea_level_fitted": tf.where(place.within, named["sea_level_fitted"], 0.0),
        "sea_level_given": fields.given[:, 1:],
        "salinity": place.channels("salinity_mean")["annual"] + seasons,
        "salinity_response": tf.matmul(background.lasting, per_anomaly, transpose_a=True),
        "mixed_layer": background.mixed_layer,
        "water": background.water,
    }


_AS_THEY_ARE = (
    "checked", "checked_on_shelf", "log_spread", "log_depth", "sst_anomaly", "sst_log_spread",
    "sst_sharpness", "sea_level_usable", "sea_level_fitted",
)  # fmt: skip
