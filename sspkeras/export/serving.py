"""A folder for TensorFlow Serving: numbered SavedModels, and what the server reads beside them."""

import json
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from sspkeras.export.verification import compare, reference
from sspkeras.fusion.layer import INPUT_SPECS, Tensors
from sspkeras.quiet import silenced
from sspkeras_edge.files import scratch_folder, write_atomically
from sspkeras_edge.inference import FORMAT_VERSION, Arrays

NAME, SIGNATURE = "sspkeras", "serving_default"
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
    inputs, expected = reference(model)
    folder.mkdir(exist_ok=True)
    with scratch_folder(folder, "version") as scratch:
        saved = scratch / "model"
        _save(model, saved)
        with tf.device("CPU"):
            loaded = tf.saved_model.load(str(saved))
            found = {name: x.numpy() for name, x in loaded.signatures[SIGNATURE](**inputs).items()}
        facts = {key: value for key, value in description.items() if key not in _NOT_SERVED}
        facts |= {"precision": "float32", "format_version": FORMAT_VERSION}
        facts["difference_from_keras"] = compare(found, expected, "float32")
        extra = saved / "assets.extra"
        extra.mkdir()
        (extra / "sspkeras.json").write_text(json.dumps(facts, indent=1), encoding="utf-8")
        _write_warm_up(inputs, extra / "tf_serving_warmup_requests")
        numbers = [int(entry.name) for entry in folder.iterdir() if entry.name.isdecimal()]
        version = saved.rename(folder / str(max(numbers, default=0) + 1))
    request = {"instances": [{name: rows[0].tolist() for name, rows in inputs.items()}]}
    for name, text in (("models.config", _CONFIG), ("request.json", json.dumps(request) + "\n")):
        if not (folder / name).exists():  # the user may have edited it
            write_atomically(folder / name, text.encode())
    return version


def _save(model: keras.Model, path: Path) -> None:
    def serve(inputs: Tensors) -> Tensors:
        return model(inputs, training=False)

    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(SIGNATURE, serve, [INPUT_SPECS])
    with silenced():
        archive.write_out(str(path), verbose=False)


def _write_warm_up(inputs: Arrays, path: Path) -> None:
    with tf.io.TFRecordWriter(str(path)) as writer:
        for rows in _WARM_UP_ROWS:
            log = PredictionLog()
            request = log.predict_log.request
            request.model_spec.name, request.model_spec.signature_name = NAME, SIGNATURE
            for name, values in inputs.items():
                request.inputs[name].CopyFrom(tf.make_tensor_proto(values[:rows]))
            writer.write(log.SerializeToString())
