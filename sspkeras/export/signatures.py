"""The ways in which a served model can be asked. They do in the graph what the estimator does."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from sspkeras.fusion.layer import INPUT_SPECS, Tensors
from sspkeras_edge.inference import SeaLevelRise, Stencils
from sspkeras_edge.times import YEAR_DAYS

DEFAULT = "serving_default"
_TIMED = {name: spec for name, spec in INPUT_SPECS.items() if name != "day_of_year"} | {
    "time": tf.TensorSpec((None,), tf.float64, name="time")  # too many seconds for float32
}
SPECS = {
    DEFAULT: INPUT_SPECS,
    "fields": _TIMED,
    "point": {name: _TIMED[name] for name in ("latitude", "longitude", "time")}
    | {"sst": tf.TensorSpec((None,), name="sst")},
}
_POINT_OUTPUTS = ("sound_speed", "sound_speed_std", "status", "reasons")
# A year, a count of days or 20260801 falls in 1970 if taken as seconds; milliseconds fall far off.
_EARLIEST, _LATEST, _YEAR_2000 = (
    np.array(["1971", "2200", "2000"], "datetime64[s]").astype(float).tolist()
)
_LONGEST_LAG = 1000.0  # days; the graph uses no such field


@dataclass(frozen=True)
class Signatures:
    """A method for each of `SPECS`. `exported` is in Unix seconds, as every time here is."""

    graph: Callable[[Tensors], Tensors]
    depth: np.ndarray
    rise: SeaLevelRise
    exported: float

    def serving_default(self, inputs: Tensors) -> Tensors:
        """The graph's own inputs hold no year, so sea level is taken to be of these days."""
        today = tf.timestamp() // 86400 * 86400  # a request that is repeated gets the same answer
        return self.graph(self._less_rise(inputs, tf.maximum(today, self.exported)))

    def fields(self, inputs: Tensors) -> Tensors:
        """The same, with `time` in place of the day of the year."""
        time, inputs = inputs["time"], {name: x for name, x in inputs.items() if name != "time"}
        day = tf.cast((time - _YEAR_2000) / 86400 % YEAR_DAYS, tf.float32)
        inputs["day_of_year"] = tf.where((time >= _EARLIEST) & (time < _LATEST), day, np.nan)
        return self.graph(self._less_rise(inputs, time))

    def point(self, inputs: Tensors) -> Tensors:
        """One SST reading, taken at the position and time."""

        def for_each_row(one: np.ndarray) -> tf.Tensor:
            return tf.repeat(one.astype(np.float32), tf.size(inputs["sst"]), axis=0)

        blank = Stencils.of_readings(np.zeros(1)).model_inputs("sst")
        blank |= Stencils.missing(1).model_inputs("sea_level")
        fields = {name: for_each_row(one) for name, one in blank.items()}
        fields["sst"] = tf.where(fields["sst_mask"] > 0, inputs["sst"][:, None, None], 0.0)
        answer = self.fields(inputs | fields)
        kept = {name: x for name, x in answer.items() if name in _POINT_OUTPUTS}
        # The server can reply by rows only if every output has them.
        return kept | {"depth": for_each_row(self.depth[None])}

    def _less_rise(self, inputs: Tensors, time: tf.Tensor) -> Tensors:
        """As `SeaLevelRise.removed_from`."""
        lag = inputs["sea_level_age"] + inputs["sea_level_period"] / 2
        lag = tf.where(tf.abs(lag) < _LONGEST_LAG, lag, 0.0)
        days = tf.cast((time - _YEAR_2000) / 86400, tf.float32) - lag
        rise = self.rise.metres_a_year * (days / YEAR_DAYS + (2000 - self.rise.year))
        return inputs | {"sea_level": inputs["sea_level"] - rise[:, None, None]}
