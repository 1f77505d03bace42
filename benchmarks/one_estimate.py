"""One estimate at 1 m steps on one thread, beside a network of the paper's size and an atlas.

python benchmarks/one_estimate.py [MODEL]
"""

import sys
import tempfile
from collections.abc import Callable
from itertools import cycle

import numpy as np
import xarray as xr
from ai_edge_litert.interpreter import Interpreter
from timing import per_call, row

from sspkeras.history.atlas import LATITUDES, LONGITUDES, MID_MONTHS, built_in_atlas
from sspkeras.quiet import import_tensorflow, silenced
from sspkeras_edge import Cast, Estimator, SurfaceGrid
from sspkeras_edge.times import DAY, parse_time

WHEN = parse_time("2026-08-01T06:00")
PLACES = (np.random.default_rng(0).uniform(-3, 3, (100, 2)) + np.array([24.5, 162.5])).tolist()


def stand_in() -> Callable[[], object]:
    """The paper's layers on one token, untrained, with int8 weights: 149 M parameters."""
    import_tensorflow()
    import keras
    import tensorflow as tf

    layers, sample = keras.layers, keras.Input((1, 1976 * 6 * 8), batch_size=1)
    x = layers.Reshape((104, 6, 152))(layers.MultiHeadAttention(8, 32)(sample, sample))
    x = layers.MaxPooling2D(2, 2)(layers.Conv2D(256, 2, activation="relu")(x))
    model = keras.Model(sample, layers.Dense(1976)(layers.Flatten()(x)))
    assert round(model.count_params() / 1e6) == 149
    with silenced(), tempfile.TemporaryDirectory() as folder:
        model.export(folder)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        interpreter = Interpreter(model_content=converter.convert(), num_threads=1)
        interpreter.allocate_tensors()
    index = interpreter.get_input_details()[0]["index"]
    values = np.random.default_rng(0).standard_normal(sample.shape, np.float32)
    return lambda: (interpreter.set_tensor(index, values), interpreter.invoke())


def atlas_look_up() -> Callable[[], object]:
    atlas, places, metres = built_in_atlas(), cycle(PLACES), np.arange(2001.0)
    axes = {"day": MID_MONTHS, "lat": LATITUDES, "lon": LONGITUDES, "depth": atlas.depth}
    speed = xr.DataArray(atlas.speed, axes)

    def look_up() -> object:
        latitude, longitude = next(places)
        return speed.interp(day=212.0, lat=latitude, lon=longitude, depth=metres).values

    return look_up


def main(model: str | None = None) -> None:
    estimator, places = Estimator(model), cycle(PLACES)
    day = np.array([WHEN - DAY // 4])
    grid = SurfaceGrid(18, 156, np.full((1, 13, 13), 29.1, np.float32), day, day + DAY)
    depth = np.arange(1.0, 201)
    usual = estimator.estimate(*PLACES[0], WHEN, sst=29.1)
    speed = np.interp(depth, usual.depth, usual.sound_speed) + depth / 100

    def estimate(sst: object, dive: bool = False) -> object:
        place = next(places)
        casts = [Cast(*place, WHEN, depth, speed)] if dive else []
        return estimator.estimate(*place, WHEN, sst=sst, casts=casts, step=1)

    calls = {
        "`Estimator.estimate`, typed SST": lambda: estimate(29.1),
        "the same, SST from a grid": lambda: estimate(grid),
        "the same, typed SST and a 200-sample dive": lambda: estimate(29.1, dive=True),
        "149 M-parameter int8 stand-in": stand_in(),
        "atlas look-up with `xarray.interp`": atlas_look_up(),
    }
    times = {name: per_call(call) for name, call in calls.items()}
    for name, seconds in times.items():
        row(name, f"{seconds * 1e6:,.0f} us", f"{seconds / next(iter(times.values())):.1f} x")


if __name__ == "__main__":
    main(*sys.argv[1:])
