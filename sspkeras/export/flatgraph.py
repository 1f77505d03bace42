"""A TFLite graph that can be edited, and joining separately converted stages into one.

Converted whole, the model would have its look-ups and its 1500 m/s mean quantised along with the
core. Converted apart, only the core is.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

OP_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_TYPES = {
    getattr(schema.TensorType, name.upper()): np.dtype(name)
    for name in ("float32", "float16", "int8", "uint8", "int16", "int32", "int64", "bool")
}
_TYPE_CODES = {dtype: code for code, dtype in _TYPES.items()}
_ADDED = ("history", "salinity", "reasons", "seabed", "mean_topography")
_ALIGNMENT = 16  # what the schema asks of buffers, and its Python writer forgets


@dataclass(eq=False)
class Tensor:
    """-1 in `shape` is the batch. `data` is None unless the tensor is a constant."""

    shape: tuple[int, ...]
    dtype: np.dtype
    data: np.ndarray | None = None
    quantization: Any = None

    @classmethod
    def constant(cls, data: np.ndarray, quantization: Any = None) -> Self:
        return cls(data.shape, data.dtype, data, quantization)


@dataclass(eq=False)
class Op:
    """None among `inputs` is an optional one that is absent."""

    name: str
    inputs: list[Any]
    outputs: list[Tensor]
    version: int = 1
    options: Any = None


@dataclass
class Graph:
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    ops: list[Op]

    @classmethod
    def read(cls, content: bytes) -> Self:
        model = schema.ModelT.InitFromPackedBuf(content, 0)
        (graph,), (signature,) = model.subgraphs, model.signatureDefs
        tensors = [_read_tensor(t, model.buffers[t.buffer].data) for t in graph.tensors]
        ops = []
        for op in graph.operators:
            code = model.operatorCodes[op.opcodeIndex]
            inputs = [tensors[index] if index >= 0 else None for index in op.inputs]
            outputs = [tensors[index] for index in op.outputs]
            name = OP_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]
            ops.append(Op(name, inputs, outputs, code.version, op.builtinOptions))
        fed, given = (
            {entry.name.decode(): tensors[entry.tensorIndex] for entry in side}
            for side in (signature.inputs, signature.outputs)
        )
        return cls(fed, given, ops)

    @classmethod
    def spliced(cls, stages: Sequence[Self]) -> Self:
        """One graph, in which each stage's inputs are earlier stages' outputs of the same name."""
        known = dict(stages[0].outputs)
        for stage in stages[1:]:
            stage.replace({tensor: known[name] for name, tensor in stage.inputs.items()})
            known |= stage.outputs
        return cls(stages[0].inputs, stages[-1].outputs, [op for s in stages for op in s.ops])

    def replace(self, replacements: dict[Tensor, Tensor]) -> None:
        """Whatever read one tensor now reads the other."""
        for op in self.ops:
            op.inputs = [replacements.get(tensor, tensor) for tensor in op.inputs]
        self.outputs = {name: replacements.get(t, t) for name, t in self.outputs.items()}

    def op_versions(self) -> dict[str, int]:
        """The newest version of each operation that an interpreter must have."""
        return dict(sorted((op.name, op.version) for op in self.ops))

    def write(self, *, one_row: bool = False) -> bytes:
        """The flatbuffer. Only inputs and outputs are named; equal constants are stored once."""
        model, graph = schema.ModelT(), schema.SubGraphT()
        model.version, model.subgraphs, model.buffers = 3, [graph], [schema.BufferT()]
        tensors: list[schema.TensorT] = []
        graph.tensors, graph.operators = tensors, []
        names = {tensor: name for name, tensor in (self.inputs | self.outputs).items()}
        places: dict[object, int] = {None: -1}

        def place(tensor: Tensor | None) -> int:
            key: object = tensor
            if tensor and tensor.data is not None and not tensor.quantization:
                key = tensor.shape, tensor.dtype, tensor.data.tobytes()
            if tensor and key not in places:
                places[key] = len(tensors)
                tensors.append(_write_tensor(tensor, names.get(tensor), model, one_row))
            return places[key]

        signature = schema.SignatureDefT(signatureKey="serving_default")
        signature.inputs, signature.outputs = (
            [schema.TensorMapT(name, place(side[name])) for name in _in_order(side)]
            for side in (self.inputs, self.outputs)
        )
        graph.inputs = [entry.tensorIndex for entry in signature.inputs]
        graph.outputs = [entry.tensorIndex for entry in signature.outputs]
        versions = self.op_versions()
        model.signatureDefs = [signature]
        model.operatorCodes = [_write_code(*entry) for entry in versions.items()]
        for op in self.ops:
            written = schema.OperatorT(opcodeIndex=list(versions).index(op.name))
            written.inputs, written.outputs = ([*map(place, s)] for s in (op.inputs, op.outputs))
            if op.options:
                kind = type(op.options).__name__.removesuffix("T")
                written.builtinOptions = op.options
                written.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            graph.operators.append(written)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def _in_order(names: Iterable[str]) -> list[str]:
    """By name, with later formats' additions last, since C++ programs find tensors by number."""
    return sorted(names, key=lambda name: (_ADDED.index(name) + 1 if name in _ADDED else 0, name))


class _AlignedBuffer(schema.BufferT):
    data: Any

    def Pack(self, builder: flatbuffers.Builder) -> int:
        builder.Prep(_ALIGNMENT, len(self.data))
        return super().Pack(builder)


def _read_tensor(tensor: Any, data: np.ndarray | None) -> Tensor:
    sizes = tensor.shape if tensor.shapeSignature is None else tensor.shapeSignature
    shape, dtype = tuple(map(int, () if sizes is None else sizes)), _TYPES[tensor.type]
    quantised = tensor.quantization and tensor.quantization.scale is not None
    constant = None if data is None else data.view(dtype).reshape(shape)
    return Tensor(shape, dtype, constant, tensor.quantization if quantised else None)


def _write_tensor(tensor: Tensor, name: str | None, model: Any, one_row: bool) -> Any:
    written = schema.TensorT(name=name, type=_TYPE_CODES[tensor.dtype])
    written.shape = [abs(size) for size in tensor.shape]
    written.quantization = tensor.quantization
    if name and not one_row:  # interpreters work out the other tensors' batch from the inputs'
        written.shapeSignature = list(tensor.shape)
    if tensor.data is not None:
        written.buffer = len(model.buffers)
        model.buffers.append(_AlignedBuffer(np.frombuffer(tensor.data.tobytes(), np.uint8)))
    return written


def _write_code(name: str, version: int) -> Any:
    code = getattr(schema.BuiltinOperator, name)
    return schema.OperatorCodeT(min(code, 127), version=version, builtinCode=code)
