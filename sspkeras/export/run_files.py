"""The model files of a run folder."""

from pathlib import Path
from typing import Any

import keras

from sspkeras.export.tflite import convert
from sspkeras.quiet import silenced
from sspkeras_edge.model import with_description


def write_model_files(model: keras.Model, description: dict[str, Any], folder: Path) -> None:
    model.save(folder / "model.keras")
    content = with_description(convert(model, "int8"), description | {"precision": "int8"})
    (folder / "model.tflite").write_bytes(content)
    with silenced():
        model.export(folder / "saved_model" / "1")
