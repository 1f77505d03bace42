"""A folder for TensorFlow Serving: numbered SavedModels, and what the server reads beside them."""

import json
from itertools import product
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from sspkeras.export.signatures import DEFAULT, SPECS, Signatures
from sspkeras.export.verification import compare, reference
from sspkeras.fusion.layer import INPUT_SPECS
from sspkeras.models.graph import stages
from sspkeras.quiet import silenced
from sspkeras_edge.files import scratch_folder, write_atomically
from sspkeras_edge.inference import FORMAT_VERSION, Arrays, SeaLevelRise, Stencils
from sspkeras_edge.times import now

NAME = "sspkeras"
_WARM_UP_ROWS = (1, 16, 128)
_CONFIG = f"""\
model_config_list {{
  config {{
    name: "{NAME}"
    base_path: "/models/{NAME}"
    model_platform: "tensorflow"
    model_version_policy {{ latest {{ num_versions: 2 }} }}
  }}
}}
"""
# These describe a TFLite file only.
_NOT_SERVED = ("method", "microcontroller", "op_versions", "selftest", "graph_bytes", "graph_crc32")


def add_version(model: keras.Model, description: dict[str, Any], folder: Path) -> Path:
    """Write the next numbered version. It appears whole, since a server may be watching."""
    today = now().astype("datetime64[D]").astype("datetime64[s]")
    rise, seconds = SeaLevelRise(**description["sea_level_rise"]), float(today.astype(float))
    inputs, expected = reference(model)
    inputs = _risen(inputs, rise, today)
    folder.mkdir(exist_ok=True)
    with scratch_folder(folder, "version") as scratch:
        saved = scratch / "model"
        _save(model, rise, seconds, saved)
        with tf.device("CPU"):
            loaded = tf.saved_model.load(str(saved))
            found = {name: x.numpy() for name, x in loaded.signatures[DEFAULT](**inputs).items()}
        facts = {key: value for key, value in description.items() if key not in _NOT_SERVED}
        facts |= {"precision": "float32", "format_version": FORMAT_VERSION}
        facts["difference_from_keras"] = compare(found, expected, "float32")
        extra = saved / "assets.extra"
        extra.mkdir()
        (extra / "sspkeras.json").write_text(json.dumps(facts, indent=1), encoding="utf-8")
        _write_warm_up(inputs, seconds, extra / "tf_serving_warmup_requests")
        numbers = [int(entry.name) for entry in folder.iterdir() if entry.name.isdecimal()]
        version = saved.rename(folder / str(max(numbers, default=0) + 1))
    request = {"instances": [{name: rows[0].tolist() for name, rows in inputs.items()}]}
    for name, text in (("models.config", _CONFIG), ("request.json", json.dumps(request) + "\n")):
        if not (folder / name).exists():  # the user may have edited it
            write_atomically(folder / name, text.encode())
    return version


def _risen(inputs: Arrays, rise: SeaLevelRise, time: np.datetime64) -> Arrays:
    """With the rise that the estimator would take off put on, for the served model to remove."""
    level, age, period = (inputs[f"sea_level{part}"] for part in ("", "_age", "_period"))
    lowered = rise.removed_from(Stencils(level, age, period), np.array([time])).values
    return inputs | {"sea_level": 2 * level - lowered}


def _save(model: keras.Model, rise: SeaLevelRise, exported: float, path: Path) -> None:
    # The signatures all call one function, so the model is traced, and its tables stored, once.
    call = tf.function(lambda inputs: model(inputs, training=False), autograph=False)
    graph = call.get_concrete_function(INPUT_SPECS)
    signatures = Signatures(graph, stages(model)[0].tables.depth, rise, exported)
    archive = keras.export.ExportArchive()
    archive.track(model)
    for name, specs in SPECS.items():
        method = getattr(signatures, name)
        archive.add_endpoint(name, tf.function(method, input_signature=[specs], autograph=False))
    with silenced():
        archive.write_out(str(path), verbose=False)


def _write_warm_up(inputs: Arrays, time: float, path: Path) -> None:
    timed = inputs | {"time": np.full(len(inputs["latitude"]), time)}
    examples = {
        DEFAULT: timed,
        "fields": timed,
        "point": timed | {"sst": inputs["sst"].max((1, 2))},
    }
    with tf.io.TFRecordWriter(str(path)) as writer:
        for signature, rows in product(SPECS, _WARM_UP_ROWS):
            log = PredictionLog()
            request = log.predict_log.request
            request.model_spec.name, request.model_spec.signature_name = NAME, signature
            for name in SPECS[signature]:
                request.inputs[name].CopyFrom(
                    tf.make_tensor_proto(examples[signature][name][:rows])
                )
            writer.write(log.SerializeToString())
