"""Joining separately converted stages into one TFLite graph.

Converted whole, the model would have its look-ups and its 1500 m/s mean quantised along with the
core. Converted apart, only the core is.
"""

from collections.abc import Sequence

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


def splice(stages: Sequence[bytes]) -> bytes:
    """One graph, in which each stage's inputs are earlier stages' outputs of the same name."""
    model, graph = schema.ModelT(), schema.SubGraphT()
    model.version, model.subgraphs = 3, [graph]
    model.buffers, model.operatorCodes = [schema.BufferT()], []
    graph.tensors, graph.operators = [], []
    inputs: dict[str, int] = {}
    known: dict[str, int] = {}
    buffers: dict[bytes, int] = {b"": 0}
    codes: dict[tuple[int, int], int] = {}
    for content in stages:
        stage = schema.ModelT.InitFromPackedBuf(content, 0)
        (part,), (signature,) = stage.subgraphs, stage.signatureDefs
        fed = {entry.tensorIndex: entry.name.decode() for entry in signature.inputs}
        moved = {-1: -1}  # an optional input that is absent
        for index, tensor in enumerate(part.tensors):
            if fed.get(index) in known:
                moved[index] = known[fed[index]]
                continue
            moved[index] = len(graph.tensors)
            if index in fed:
                inputs[fed[index]] = moved[index]
            data = stage.buffers[tensor.buffer].data
            key = b"" if data is None else data.tobytes()
            if key not in buffers:
                buffers[key] = len(model.buffers)
                model.buffers.append(stage.buffers[tensor.buffer])
            tensor.buffer, tensor.name = buffers[key], None
            graph.tensors.append(tensor)
        for operator in part.operators:
            code = stage.operatorCodes[operator.opcodeIndex]
            if (code.builtinCode, code.version) not in codes:
                codes[code.builtinCode, code.version] = len(model.operatorCodes)
                model.operatorCodes.append(code)
            operator.opcodeIndex = codes[code.builtinCode, code.version]
            operator.inputs = np.array([moved[index] for index in operator.inputs], np.int32)
            operator.outputs = np.array([moved[index] for index in operator.outputs], np.int32)
            graph.operators.append(operator)
        outputs = {entry.name.decode(): moved[entry.tensorIndex] for entry in signature.outputs}
        known |= outputs

    signature = schema.SignatureDefT()
    signature.signatureKey, model.signatureDefs = "serving_default", [signature]
    for side, tensors in (("inputs", inputs), ("outputs", outputs)):
        setattr(graph, side, list(tensors.values()))
        setattr(
            signature, side, [schema.TensorMapT(name, index) for name, index in tensors.items()]
        )
        for name, index in tensors.items():
            graph.tensors[index].name = name
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
