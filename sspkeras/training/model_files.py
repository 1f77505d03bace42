"""The model files of a run folder."""

import logging
from pathlib import Path
from typing import Any

import keras
import numpy as np

from sspkeras.export.building import build_tflite, check_size
from sspkeras.export.choices import Recipe
from sspkeras.export.serving import add_version
from sspkeras.export.verification import Refused
from sspkeras.models.graph import stages
from sspkeras.models.storage import save_keras
from sspkeras_edge.errors import InputError

_log = logging.getLogger(__name__)


def write_model_files(
    model: keras.Model, description: dict[str, Any], seen: np.ndarray, folder: Path
) -> None:
    """`model.keras`, `model.tflite` and `saved_model`, as far as the network allows.

    Hours of training may lie behind this, so it settles for less, with a warning, where it can.
    """
    save_keras(model, folder / "model.keras", seen)
    try:
        check_size(stages(model)[1])
    except InputError as error:
        _log.warning("Warning: %s, so the run holds only model.keras", error)
        return
    try:
        content = build_tflite(model, description, Recipe("int8"))
    except Refused as error:
        _log.warning("Warning: %s, so model.tflite is in float32", error)
        content = build_tflite(model, description, Recipe("float32"))
    (folder / "model.tflite").write_bytes(content)
    add_version(model, description, folder / "saved_model")
