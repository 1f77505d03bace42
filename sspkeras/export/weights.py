"""Storing a converted core's weights in fewer bits, while it still computes in float32.

The converter's own int8 weights make the interpreter round activations too: that errs more,
differs between processors, and needs operations newer than 32-bit ARM's last interpreter.
"""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from sspkeras.export.flatgraph import Graph, Op, Tensor

_WEIGHTED = ("FULLY_CONNECTED", "CONV_2D", "DEPTHWISE_CONV_2D")
_FEWEST = 256  # weights; fewer take less room than the operation that would unpack them


def shrink_weights(core: Graph, precision: str) -> None:
    """To `float16` or `int8`. A kernel has one scale: one a row gains little, and is bulky."""
    unpacking = []
    for op in core.ops:
        if op.name not in _WEIGHTED or (kernel := op.inputs[1]).data is None:
            continue
        if op.inputs[2] is not None:  # the zeros that this leaves compress well
            op.inputs[2] = Tensor.constant(op.inputs[2].data.astype(np.float16).astype(np.float32))
        if kernel.data.size >= _FEWEST:
            stored, version = _stored(kernel.data, precision)
            op.inputs[1] = Tensor(kernel.shape, kernel.dtype)
            unpacking.append(Op("DEQUANTIZE", [stored], [op.inputs[1]], version))
    core.ops = unpacking + core.ops


def _stored(kernel: np.ndarray, precision: str) -> tuple[Tensor, int]:
    """The packed kernel, and the version of DEQUANTIZE that reads it."""
    if precision == "float16":
        return Tensor.constant(kernel.astype(np.float16)), 3
    scale = max(float(abs(kernel).max()), 1e-9) / 127
    quantization = schema.QuantizationParametersT(scale=[scale], zeroPoint=[0])
    return Tensor.constant(np.rint(kernel / scale).astype(np.int8), quantization), 2
