"""From a Keras model to the bytes of a verified `.tflite` file."""

from typing import Any

import keras
import numpy as np

from sspkeras.export.choices import Recipe
from sspkeras.export.equalising import equalised, undo_gains
from sspkeras.export.flatgraph import Graph
from sspkeras.export.microcontroller import save_arena
from sspkeras.export.tflite import convert, convert_core
from sspkeras.export.verification import verified
from sspkeras.export.weights import shrink_weights
from sspkeras.fusion.layer import Fusion
from sspkeras.fusion.probes import draw_inputs
from sspkeras.models.graph import stages
from sspkeras.models.memory import host_memory
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference import Arrays

# The converter passes the float32 weights through one protocol buffer, which ends at 2 GiB.
MOST_WEIGHTS = 500_000_000
_BYTES_A_WEIGHT = 60  # of memory, for the converter's many copies
CALIBRATION_ROWS, RETRAINING_ROWS = 1000, 16_000
_MOST_LEVELS = 1_000_000  # in all the rows that are fused at once


def build_tflite(model: keras.Model, description: dict[str, Any], recipe: Recipe) -> bytes:
    fusion, core, decoder = stages(model)
    check_size(core)
    graph = convert(fusion, _converted_core(fusion, core, recipe), decoder)
    if recipe.microcontroller:
        save_arena(graph)
    facts = {
        "precision": recipe.precision,
        "method": recipe.method,
        "microcontroller": recipe.microcontroller,
        "op_versions": graph.op_versions(),
    }
    return verified(graph.write(one_row=recipe.microcontroller), description | facts, model)


def check_size(core: keras.Model) -> None:
    count, most = core.count_params(), min(MOST_WEIGHTS, host_memory() // _BYTES_A_WEIGHT)
    if count > most:
        raise InputError(
            f"a network of {count:,} weights is too large to export: "
            f"a 2 GB file and this computer's memory allow {most:,}"
        )


def _converted_core(fusion: Fusion, core: keras.Model, recipe: Recipe) -> Graph:
    calibration, gains = None, np.ones(1)
    if recipe.precision == "int8-full":
        calibration = _fused_probes(fusion, CALIBRATION_ROWS)
        core, gains = equalised(core, calibration)
    if recipe.steps:
        from sspkeras.export.retraining import retrained  # tfmot takes seconds to import

        core = retrained(core, recipe, _fused_probes(fusion, RETRAINING_ROWS), gains)
    graph = convert_core(core, calibration)
    if (gains != 1).any():
        undo_gains(graph, gains)
    if recipe.precision in ("float16", "int8"):
        shrink_weights(graph, recipe.precision)
    return graph


def _fused_probes(fusion: Fusion, rows: int) -> Arrays:
    """The core's inputs at places other than those on which the export is then verified."""
    rows = min(rows, _MOST_LEVELS // len(fusion.tables.depth))
    features, _ = fusion(draw_inputs(fusion.tables, rows, seed=1))
    return {name: x.numpy() for name, x in features.items()}
