"""The compact network's three inputs. `features.py` says what each feature is."""

from collections.abc import Callable
from itertools import product

import numpy as np
import tensorflow as tf

from sspkeras.fusion.affine import Columns, Named, affine, flat, floats
from sspkeras.fusion.anomalies import Anomalies
from sspkeras.fusion.background import Background
from sspkeras.fusion.features import FIELDS, FeatureSet, Scalings, of_fields
from sspkeras.fusion.lookup import CENTRE, EAST, NINE, NORTH, SOUTH, WEST, Place
from sspkeras.fusion.tables import EOFS
from sspkeras.history.history import RESPONSES

_SHAPES = ("drift_north", "drift_east", "curvature_north", "curvature_east")


def compact_features(
    place: Place, fields: Anomalies, background: Background, features: FeatureSet
) -> dict[str, tf.Tensor]:
    """`column` is (batch, level, 1, n), `surroundings` (batch, 3, 3, n), `context` (batch, n)."""
    width = features.equator_width
    poleward = tf.tanh(place.where.mapped(lambda at: {"": at["latitude"] / width}).tensor)
    mixtures = tf.reshape(affine(_mixtures, poleward), (-1, len(NINE) + 6, len(NINE)))
    on_fields, on_history = tf.split(mixtures @ place.nine, [len(NINE) + len(_SHAPES), 2], 1)

    around = Named(tf.matmul(on_fields, fields.cells.tensor, transpose_b=True), fields.cells.names)
    around_scaled = _scaled(around, features.surroundings, features.bound)
    surroundings, shapes = tf.split(around_scaled, [len(NINE), len(_SHAPES)], 1)
    hidden = _hidden_by_cells(shapes, fields, background, features)
    # The whole matrix is in the graph already, so a part of it would be stored twice.
    changes = on_history @ place.stencil("mean") @ place.tables["mean"].matrix
    changes = changes[:, :, : place.tables["mean"].channels["annual"]]
    return {
        "column": _column(place.tables.depth, background, changes, features),
        "surroundings": tf.reshape(surroundings, (-1, 3, 3, len(features.surroundings))),
        "context": _context(fields, background, Named(poleward, ["poleward"]), hidden, features),
    }


def _mixtures(poleward: np.ndarray) -> list[np.ndarray]:
    """Fifteen weighted sums of the nine points.

    First each less the centre, mirrored in the south so that poleward is up. Then the slopes and
    the curvatures northward and eastward. Last, poleward less equatorward, and east less west.
    """
    points, always = np.eye(len(NINE)), 1 + 0 * poleward
    mirrored = points.reshape(3, 3, -1)[::-1].reshape(points.shape)
    around = (points - points[CENTRE]).ravel() + (mirrored - points).ravel() * (1 - poleward) / 2
    north, east = points[NORTH] - points[SOUTH], points[EAST] - points[WEST]
    curvatures = points[[NORTH, EAST]] + points[[SOUTH, WEST]] - 2 * points[CENTRE]
    shapes = np.concatenate([north, east, *curvatures])
    return [around, shapes * always, north * poleward, east * always]


def _column(
    depth: np.ndarray, background: Background, changes: tf.Tensor, features: FeatureSet
) -> tf.Tensor:
    water = background.water
    lower = np.minimum(np.arange(len(depth)) + 1, len(depth) - 1)
    upper = np.maximum(np.arange(len(depth)) - 1, 0)
    heave = (features.heave[0] + features.heave[1] * depth) / (depth[lower] - depth[upper])
    vertical = (tf.gather(water, lower, axis=2) - tf.gather(water, upper, axis=2)) * floats(heave)
    in_speed = Named.join(
        Named(vertical, ["vertical_change"], 1),
        Named(changes, ["poleward_change", "eastward_change"], 1),
        Named(background.season, ["season"], 1),
        Named(background.per_anomaly, RESPONSES, 1),
        Named(background.responses, of_fields("response"), 1),
        Named(background.eofs, EOFS, 1),
    )
    log_variability = tf.math.log(background.variability / floats(background.typical_spread))
    column = Named.join(
        Named(water, ["history_less_pressure"], 1),
        Named(log_variability, ["log_variability"], 1),
        Named(in_speed.tensor / background.variability, in_speed.names, 1),
        Named(background.mixed_layer, ["mixed_layer"], 1),
    )
    by_level = Named(tf.transpose(column.tensor, (0, 2, 1)), column.names)
    scaled = _scaled(by_level, features.column, features.bound)
    return tf.reshape(scaled, (-1, len(depth), 1, len(features.column)))


def _hidden_by_cells(
    shapes: tf.Tensor, fields: Anomalies, background: Background, features: FeatureSet
) -> Named:
    """Slopes times the days for which an eddy has drifted, and curvatures times the share of them
    that bilinear interpolation flattens: none at a cell's centre, and most at its edge."""

    def multipliers(known: Columns) -> Columns:
        by_name = {}
        for shape, quantity in product(_SHAPES, features.surroundings):
            kind, direction = shape.split("_")
            days = known[f"{quantity.rpartition('_')[0]}_drift_days"]
            flattened = (1 + known[f"edge_{direction}"]) / 2
            by_name[f"{shape}_{quantity}"] = days if kind == "drift" else flattened
        return by_name

    days = Named(fields.drift_days, of_fields("drift_days"), 1).across()
    by = Named.join(days, background.waves).mapped(multipliers)
    return by.times(tf.reshape(shapes, (-1, 1, len(by.names))), "")


def _context(
    fields: Anomalies, background: Background, poleward: Named, hidden: Named, features: FeatureSet
) -> tf.Tensor:
    def derived(known: Columns) -> Columns:
        sums = {}
        for name in features.surroundings:
            north, east = known[f"curvature_north_{name}"], known[f"curvature_east_{name}"]
            sums[f"curvature_{name}"] = (north + east) / 2
        for field in FIELDS:
            wider, own = known[f"{field}_wider_anomaly"], known[f"{field}_anomaly"]
            sums[f"{field}_wider_excess"] = wider - own
        return sums

    known = Named.join(
        fields.at_position,
        background.waves,
        background.waves.times(poleward.tensor, "local_"),
        Named(background.trust, ["trust"]),
        Named.join(background.waves, poleward).times(background.trust, "trusted_"),
        hidden,
        *background.facts,
    )
    return flat(_scaled(known, features.context, features.bound, derived))


def _scaled(
    known: Named,
    scalings: Scalings,
    bound: float,
    derived: Callable[[Columns], Columns] = lambda known: {},
) -> tf.Tensor:
    """The features that `scalings` names, each centred, scaled, and kept within the bound."""

    def shares_of_bound(values: Columns) -> Columns:
        values = {**values, **derived(values)}
        return {n: (values[n] - centre) / scale / bound for n, (centre, scale) in scalings.items()}

    return bound * tf.tanh(known.mapped(shares_of_bound).tensor)
