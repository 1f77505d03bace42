"""The Keras layer that fuses SST, sea level, position and history into the network's input."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import keras
import tensorflow as tf

from sspkeras.fusion.affine import flat
from sspkeras.fusion.anomalies import Anomalies
from sspkeras.fusion.background import Background
from sspkeras.fusion.compact import compact_features
from sspkeras.fusion.features import FIELDS, FeatureSet
from sspkeras.fusion.lookup import Place
from sspkeras.fusion.paper import paper_sample
from sspkeras.fusion.tables import Tables
from sspkeras.fusion.water import about_the_water
from sspkeras_edge.inference import SIDE

INPUT_SHAPES: dict[str, tuple[int, ...]] = {"latitude": (), "longitude": (), "day_of_year": ()} | {
    field + part: shape
    for field in FIELDS
    for part, shape in (("", (SIDE, SIDE)), ("_mask", (SIDE, SIDE)), ("_age", ()), ("_period", ()))
}
INPUT_SPECS = {name: tf.TensorSpec((None, *s), name=name) for name, s in INPUT_SHAPES.items()}
Tensors = dict[str, tf.Tensor]


@keras.saving.register_keras_serializable("sspkeras")
class Fusion(keras.layers.Layer):
    """Raw inputs to `(features, prior)`: the core's input, and what decoding its output needs.

    Training gives several tables, and an input `fold` that picks the one without a row's own label.
    """

    def __init__(self, folds: Sequence[Tables], features: FeatureSet) -> None:
        super().__init__(name="fusion", dtype="float32")
        # A closure keeps Keras from searching the arrays for layers and weights.
        self._folds, self.features = lambda: folds, features

    @property
    def tables(self) -> Tables:
        return self._folds()[0]

    @property
    def fold_count(self) -> int:
        return len(self._folds())

    def with_tables(self, *folds: Tables) -> "Fusion":
        return Fusion(folds, self.features)

    def get_config(self) -> dict[str, Any]:
        return {"tables": self.tables.get_config(), "features": asdict(self.features)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls([Tables.from_config(config["tables"])], FeatureSet(**config["features"]))

    def call(self, inputs: Tensors) -> tuple[Tensors, Tensors]:
        place = Place(self._folds(), inputs)
        fields = Anomalies(place, inputs, self.features)
        background = Background(place, fields, self.features)
        prior = {
            "history": background.history,
            "deep": background.deep,
            "variability": background.variability,
            "trust": background.trust,
            "shelf": place.on_shelf,
            "available": place.available,
            "sst_usable": fields.usable[:, :1],
            "sst_age": fields.age[:, :1],
            "strangeness": tf.reshape(fields.strangeness, (-1, 1, len(FIELDS))),
            "response": tf.reduce_sum(background.responses, 1, keepdims=True),
        }
        if "local" in place.tables:
            prior |= about_the_water(place, fields, background, self.features)
        if self.features.architecture == "paper":  # its network must find the response itself
            features = {"sample": paper_sample(place, fields, self.features)}
            prior |= {"response": 0 * prior["response"], "eofs": background.eofs}
        else:
            features = compact_features(place, fields, background, self.features)
        return features, {name: flat(x) for name, x in prior.items()}
