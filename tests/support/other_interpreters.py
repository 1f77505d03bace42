"""Runs a model as code that isn't ours would: `INTERPRETER MODEL ARRAYS.npz`.

The file's inputs are replaced by the outputs. Nothing of sspkeras or TensorFlow is imported.
"""

import ctypes as c
import importlib.util
import json
import sys
import zipfile
from pathlib import Path

import numpy as np

ARENA = 130_000  # with 64-bit pointers, planning the arena takes more room than running in it
OUTPUTS = ["covariance_factors", "deep_sound_speed", "sound_speed", "sound_speed_std", "status"]
# Added by format 2, after the others.
OUTPUTS += ["history", "salinity", "reasons", "seabed", "mean_topography"]


def tflite_runtime(path, inputs):
    import tflite_runtime
    from tflite_runtime.interpreter import Interpreter

    assert tflite_runtime.__version__ == "2.14.0"
    run = Interpreter(path).get_signature_runner()
    if json.loads(zipfile.ZipFile(path).read("sspkeras.json"))["microcontroller"]:
        return row_by_row(lambda row: run(**row), inputs)
    return run(**inputs)


def tflite_micro(path, inputs):
    from tflite_micro import runtime

    interpreter = runtime.Interpreter.from_file(path, arena_size=ARENA)

    interpreter.print_allocations()

    def run(row):
        for index, name in enumerate(sorted(row)):
            interpreter.set_input(row[name], index)
        interpreter.invoke()
        return {name: interpreter.get_output(index).copy() for index, name in enumerate(OUTPUTS)}

    return row_by_row(run, inputs)


def row_by_row(run, inputs):
    count = len(inputs["latitude"])
    rows = [run({name: x[row : row + 1] for name, x in inputs.items()}) for row in range(count)]
    return {name: np.concatenate([row[name] for row in rows]) for name in OUTPUTS}


class Port(c.Structure):
    _fields_ = (("operation", c.c_void_p), ("index", c.c_int))


def cpp_loader(path, inputs):
    """Through TensorFlow's C interface, to the loader that TensorFlow Serving uses.

    `inputs` are keyed by tensor name, and `fetch` among them lists the tensors wanted.
    """
    home = Path(importlib.util.find_spec("tensorflow").origin).parent
    library = c.CDLL(str(home / "libtensorflow_cc.so.2"))

    def call(name, *arguments, returns=c.c_void_p):
        function = getattr(library, f"TF_{name}")
        function.restype = returns
        result = function(*arguments)
        return c.c_void_p(result) if returns is c.c_void_p else result

    def check():
        assert not call("GetCode", status, returns=c.c_int), call(
            "Message", status, returns=c.c_char_p
        )

    def ports(names):
        pairs = [name.split(":") for name in names]
        found = [Port(call("GraphOperationByName", graph, op.encode()), int(i)) for op, i in pairs]
        return (Port * len(found))(*found)

    def tensor(x):
        shape = (c.c_int64 * x.ndim)(*x.shape)
        kind = {"float32": 1, "float64": 2}[x.dtype.name]
        made = call("AllocateTensor", kind, shape, x.ndim, c.c_size_t(x.nbytes))
        c.memmove(call("TensorData", made), x.tobytes(), x.nbytes)
        return made

    def array(made):
        rank = call("NumDims", made, returns=c.c_int)
        shape = [call("Dim", made, axis, returns=c.c_int64) for axis in range(rank)]
        content = c.string_at(call("TensorData", made), 4 * int(np.prod(shape)))
        dtype = {1: np.float32, 3: np.int32}[call("TensorType", made, returns=c.c_int)]
        return np.frombuffer(content, dtype).reshape(shape)

    status, graph, tags = call("NewStatus"), call("NewGraph"), (c.c_char_p * 1)(b"serve")
    options = call("NewSessionOptions")
    session = call(
        "LoadSessionFromSavedModel", options, None, path.encode(), tags, 1, graph, None, status
    )
    check()
    fetch = inputs.pop("fetch").tolist()
    fed, fetched = (
        (c.c_void_p * len(inputs))(*map(tensor, inputs.values())),
        (c.c_void_p * len(fetch))(),
    )
    feeding, fetching = (ports(inputs), fed, len(fed)), (ports(fetch), fetched, len(fetch))
    call("SessionRun", session, None, *feeding, *fetching, None, 0, None, status)
    check()
    return {name: array(c.c_void_p(made)) for name, made in zip(fetch, fetched, strict=True)}


if __name__ == "__main__":
    interpreter, model, arrays = sys.argv[1:]
    np.savez(arrays, **globals()[interpreter](model, dict(np.load(arrays))))
