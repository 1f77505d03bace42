"""What tflite-micro needs: a graph arranged to use little memory, and a C header."""

import textwrap
from collections.abc import Iterable

import numpy as np

from sspkeras.export.flatgraph import Graph, Op, Tensor
from sspkeras_edge.geo import Box
from sspkeras_edge.inference import read_description

# Where MicroMutableOpResolver's method is not the operation's name in title case.
_SPELLINGS = {"BATCH_MATMUL": "BatchMatMul"}


def save_arena(graph: Graph) -> None:
    """Change how the graph computes, but not what."""
    graph.ops = [new for op in graph.ops for new in (*_transpose_right_side(op), op)]
    makers = {tensor: op for op in graph.ops for tensor in op.outputs}
    order: dict[Op, None] = {}

    def schedule(tensor: Tensor) -> None:
        """Each result is computed only when it is needed, so that few are held at once."""
        if (op := makers.get(tensor)) and op not in order:
            for needed in reversed(op.inputs):
                schedule(needed)
            order[op] = None

    for name in sorted(graph.outputs):
        schedule(graph.outputs[name])
    graph.ops = list(order)


def _transpose_right_side(op: Op) -> list[Op]:
    """Left to transpose for itself, a matrix product keeps the space for that for ever."""
    if op.name != "BATCH_MATMUL" or op.options.adjY:
        return []
    right = op.inputs[1]
    *batch, rows, columns = range(len(right.shape))
    axes = np.array([*batch, columns, rows], np.int32)
    turned = Tensor(
        tuple(right.shape[axis] for axis in axes), right.dtype, None, right.quantization
    )
    op.inputs[1], op.options.adjY = turned, True
    return [Op("TRANSPOSE", [right, Tensor.constant(axes)], [turned], 1 + (right.dtype == np.int8))]


def c_header(content: bytes) -> str:
    """A model file as a C array, with what a program must know to call it."""
    description, graph = read_description(content, "the export"), Graph.read(content)
    ops = [_SPELLINGS.get(op, op.title().replace("_", "")) for op in description["op_versions"]]
    each_op = _wrapped((f"X(Add{op})" for op in ops), " ").replace("\n", " \\\n")

    def numbered(prefix: str, names: Iterable[str]) -> str:
        return _wrapped(f"SSPKERAS_{prefix}_{name.upper()}" for name in names)

    def metres(name: str) -> str:
        return _wrapped(f"{depth!r}f" for depth in map(float, description[name]))

    return f"""\
/* An sspkeras model for tflite-micro, written by `sspkeras export`. Include it in one file only.
 * Precision: {description["precision"]}. Box (S,N,W,E): {Box(*description["box"])}. */
#ifndef SSPKERAS_MODEL_H
#define SSPKERAS_MODEL_H

#include <stdalign.h>

#define SSPKERAS_FORMAT_VERSION {description["format_version"]}
#define SSPKERAS_LEVELS {len(description["depth"])}
#define SSPKERAS_DEEP_LEVELS {len(description["deep_depth"])}
#define SSPKERAS_OP_COUNT {len(ops)}
#define SSPKERAS_FOR_EACH_OP(X) \\
{each_op}

enum sspkeras_input {{
{numbered("IN", graph.inputs)}
}};
enum sspkeras_output {{
{numbered("OUT", graph.outputs)}
}};

static const float sspkeras_depth[SSPKERAS_LEVELS] = {{
{metres("depth")}
}};
static const float sspkeras_deep_depth[SSPKERAS_DEEP_LEVELS] = {{
{metres("deep_depth")}
}};

alignas(16) static const unsigned char sspkeras_model[{len(content)}] = {{
{_hexadecimal(content)}
}};

#endif
"""


def _wrapped(items: Iterable[str], separator: str = ", ") -> str:
    return textwrap.indent(textwrap.fill(separator.join(items), 94), "  ")


def _hexadecimal(content: bytes) -> str:
    rows = (content[first : first + 16].hex(",") for first in range(0, len(content), 16))
    return "\n".join(f"  0x{row.replace(',', ', 0x')}," for row in rows)
