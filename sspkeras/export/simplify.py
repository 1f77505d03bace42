"""Removing the operations that the converter leaves in a graph whose batch size is open.

Each costs a microcontroller some 130 bytes of flash and 200 of arena, and computes nothing.
"""

import numpy as np

from sspkeras.export.flatgraph import Graph, Op, Tensor

_RESHAPES = ("RESHAPE", "EXPAND_DIMS", "SQUEEZE")


def simplify(graph: Graph) -> None:
    reshaped: dict[Tensor, Tensor] = {}  # what each reshaped tensor first was
    same: dict[Tensor, Tensor] = {}
    for op in graph.ops:
        op.inputs = [same.get(tensor, tensor) for tensor in op.inputs]
        output = op.outputs[0]
        if op.name == "GATHER" and op.inputs[1].data is not None:  # tflite-micro has no int64
            op.inputs[1] = Tensor.constant(op.inputs[1].data.astype(np.int32))
        if _only_reshapes(op):
            source = reshaped[output] = reshaped.get(op.inputs[0], op.inputs[0])
            op.name, op.version, op.options = "RESHAPE", 1, None
            op.inputs = [source, Tensor.constant(np.array(output.shape, np.int32))]
            if source.shape == output.shape:
                same[output] = source
    graph.replace(same)
    _drop_unused(graph)


def _only_reshapes(op: Op) -> bool:
    before, after = op.inputs[0].shape, op.outputs[0].shape
    if after.count(-1) != 1:
        return False
    if op.name == "STRIDED_SLICE":  # how `x[:, None]` arrives
        return np.prod(before) == np.prod(after) and bool((op.inputs[3].data == 1).all())
    if op.name == "PAD":
        return before == after
    return op.name in _RESHAPES


def _drop_unused(graph: Graph) -> None:
    needed, kept = set(graph.outputs.values()), []
    for op in reversed(graph.ops):
        if needed.intersection(op.outputs):
            needed.update(op.inputs)
            kept.append(op)
    graph.ops = kept[::-1]
