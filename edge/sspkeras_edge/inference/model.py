"""A `.tflite` model file: the graph, followed by a zip archive that holds its description."""

import io
import json
import sys
import threading
import zipfile
import zlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from sspkeras_edge.errors import InputError, check_format, no_standard_error
from sspkeras_edge.geo import Box
from sspkeras_edge.inference.migration import (
    borrowed_by_format_1,
    history_of_format_1,
    rise_of_format_1,
)
from sspkeras_edge.inference.rise import SeaLevelRise
from sspkeras_edge.inference.stencil import Arrays, Stencils, model_inputs
from sspkeras_edge.profile import resampled

FORMAT_VERSION = 2
BUILT_IN = Path(__file__).parents[1] / "data" / "global.tflite"
MOST_MODEL_BYTES = 256 << 20
_DESCRIPTION = "sspkeras.json"
_MOST_DESCRIPTION_BYTES = 4 << 20  # one of 2,000 levels takes 150 kB
_LEVEL_PAIRS_AT_ONCE = 150_000  # so few stay in the processor's cache
_starting, _started = threading.Lock(), threading.Event()


def rows_at_once(levels: int) -> int:
    """How many profiles to give a network at a time. Attention holds every pair of levels.

    >>> rows_at_once(48), rows_at_once(1976)
    (65, 1)
    """
    return max(_LEVEL_PAIRS_AT_ONCE // levels**2, 1)


def run_in_parts(run: Callable[[Arrays], Arrays], inputs: Arrays, rows: int) -> Arrays:
    """What `run` gives for `inputs`, which it is handed at most `rows` rows at a time."""
    count = len(inputs["latitude"])
    if count <= rows:
        return run(inputs)
    parts = [
        run({name: x[first : first + rows] for name, x in inputs.items()})
        for first in range(0, count, rows)
    ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def with_description(graph: bytes, description: dict[str, Any]) -> bytes:
    """The whole model file. Interpreters ignore what follows the graph."""
    checked = {**description, "format_version": FORMAT_VERSION}
    checked |= {"graph_bytes": len(graph), "graph_crc32": zlib.crc32(graph)}
    file = io.BytesIO(graph)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo(_DESCRIPTION), json.dumps(checked), ZIP_DEFLATED)
    return file.getvalue()


def read_model_file(source: Path) -> bytes:
    """A `.tflite` or `.tflite.gz` file that is small enough for a vehicle."""
    import gzip

    try:
        with gzip.open(source) if source.suffix.lower() == ".gz" else source.open("rb") as file:
            content = file.read(MOST_MODEL_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{source}: not a gzip file, or damaged") from None
    if len(content) > MOST_MODEL_BYTES:
        raise InputError(f"{source}: a model may be at most {MOST_MODEL_BYTES >> 20} MB")
    return content


def read_description(content: bytes, source: object) -> dict[str, Any]:
    """A model file's description, once the graph is known to be undamaged."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        # Only these are unpacked a little at a time, and so within the limit.
        if archive.getinfo(_DESCRIPTION).compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise zipfile.BadZipFile
        with archive.open(_DESCRIPTION) as file:
            description = json.loads(file.read(_MOST_DESCRIPTION_BYTES))
        version = description["format_version"]
        check_format(version, FORMAT_VERSION, f"{source}: model")
        whole = zlib.crc32(memoryview(content)[: description["graph_bytes"]])
        damaged = whole != description["graph_crc32"]
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        KeyError,
        TypeError,
        ValueError,
        EOFError,
        RuntimeError,
    ):
        cause = "not an sspkeras model, or cut short" if content else "the file is empty"
        raise InputError(f"{source}: {cause}") from None
    if damaged:
        raise InputError(f"{source}: the model is damaged (its checksum is wrong)")
    return description


def _allocate_quietly(interpreter: Interpreter) -> None:
    """A process's first allocation announces XNNPACK on standard error, and no setting stops it."""
    with _starting:
        if _started.is_set() or sys.stderr is None:
            interpreter.allocate_tensors()
            return
        with no_standard_error():
            interpreter.allocate_tensors()
        _started.set()


class Model:
    """A model's bare graph and its description. `Estimator` is the easier way to an estimate.

    Parameters
    ----------
    path : str or pathlib.Path, optional
        A `.tflite` file or a run's folder. By default, the built-in global model.
    threads : int
        How many the interpreter may use.

    Examples
    --------
    >>> model = Model()
    >>> model.depth[[0, -1]].tolist(), str(model.box)
    ([0.0, 2000.0], '-90,90,-180,180')
    """

    def __init__(self, path: str | Path | None = None, *, threads: int = 1) -> None:
        self.path = Path(path or BUILT_IN)
        if self.path.is_dir():
            self.path /= "model.tflite"
        if not self.path.is_file():
            raise InputError(f"{self.path}: no such model file")
        gzipped = self.path.suffix.lower() == ".gz"
        content = read_model_file(self.path) if gzipped else self.path.read_bytes()
        self.description = read_description(content, self.path)
        self.depth = np.array(self.description["depth"], float)
        self.deep_depth = np.array(self.description["deep_depth"], float)
        self.box = Box(*self.description["box"])
        # Mapped, a model takes memory only for the tables in use. But any other file may be
        # overwritten while we run, and Windows would then refuse to replace this one.
        mapped = self.path == BUILT_IN and sys.platform != "win32"
        source = {"model_path": str(self.path)} if mapped else {"model_content": content}
        del content
        self._interpreter = Interpreter(**source, num_threads=threads)
        self._inputs = {d["name"]: d for d in self._interpreter.get_input_details()}
        self._outputs = {d["name"]: d["index"] for d in self._interpreter.get_output_details()}
        takes_one_row = self._inputs["latitude"]["shape_signature"][0] == 1  # a microcontroller's
        self._most_rows = 1 if takes_one_row else rows_at_once(len(self.depth))
        _allocate_quietly(self._interpreter)
        self._rows = 1
        self._lock = threading.Lock()

    @property
    def label(self) -> dict[str, Any]:
        """The keywords with which a writer says what made an estimate."""
        return {"model": self.description["name"], "simulated": self.description["simulated"]}

    def check_takes_sea_level(self) -> None:
        if not self.description["takes_sea_level"]:
            raise InputError(f"{self.path} was trained without sea level")

    @cached_property
    def sea_level_rise(self) -> SeaLevelRise:
        stated = self.description.get("sea_level_rise")
        return SeaLevelRise(**stated) if stated else rise_of_format_1(self.description)

    def answer(
        self,
        latitude: np.ndarray,
        longitude: np.ndarray,
        time: np.ndarray,
        sst: Stencils,
        sea_level: Stencils | None,
    ) -> Arrays:
        """Every output of today's graph, whatever the file's format, with a row for each position.

        Parameters
        ----------
        latitude, longitude, time : numpy.ndarray
            Equally long: degrees north and east, and UTC as `datetime64`.
        sst, sea_level : Stencils
            As measured, in Celsius and in metres. The sea's rise is taken off here.
        """
        level = sea_level and self.sea_level_rise.removed_from(sea_level, time)
        output = self.run(model_inputs(latitude, longitude, time, sst, level))
        if "salinity" in output:
            return output
        lender = self._built_in
        lent = lender.answer(latitude, longitude, time, sst, sea_level)
        borrowed = borrowed_by_format_1(output["status"], sst, lent)
        borrowed["salinity"] = resampled(borrowed["salinity"], lender.depth, self.depth)
        return output | borrowed

    def mean_topography(self, latitude: Any, longitude: Any) -> np.ndarray:
        """Metres to add to a sea level anomaly, to get absolute dynamic topography.

        Parameters
        ----------
        latitude, longitude : array_like
            Degrees north and east. They broadcast.
        """
        north, east = np.broadcast_arrays(latitude, longitude)
        time = np.zeros(north.size, "datetime64[s]")
        if "mean_topography" not in self._outputs:
            return self._built_in.mean_topography(north, east)
        answer = self.answer(north.ravel(), east.ravel(), time, Stencils.missing(north.size), None)
        return answer["mean_topography"].reshape(north.shape)

    @cached_property
    def _built_in(self) -> "Model":
        return Model()

    def run(self, inputs: Arrays) -> Arrays:
        """The graph's outputs by name, with a row for each row of the inputs.

        Parameters
        ----------
        inputs : dict of numpy.ndarray
            The graph's float32 inputs by name, as `sspkeras_edge.inference.model_inputs` makes.
        """
        return run_in_parts(self._invoke, inputs, self._most_rows)

    def history(self, inputs: Arrays) -> np.ndarray:
        """The seasonal history alone, which no SST changes: (row, depth), in m/s.

        Parameters
        ----------
        inputs : dict of numpy.ndarray
            As for `run`. Only the position and the day count.
        """
        if "history" not in self._outputs:
            return history_of_format_1(self.run, inputs)
        return self.run(inputs)["history"]

    def _invoke(self, inputs: Arrays) -> Arrays:
        interpreter, rows = self._interpreter, len(inputs["latitude"])
        if rows == 0:  # which the interpreter refuses
            blank = {name: np.zeros((1, *x.shape[1:]), np.float32) for name, x in inputs.items()}
            return {name: x[:0] for name, x in self._invoke(blank).items()}
        with self._lock:
            if rows != self._rows:
                self._rows = 0  # until the new size is sure
                for detail in self._inputs.values():
                    interpreter.resize_tensor_input(detail["index"], [rows, *detail["shape"][1:]])
                interpreter.allocate_tensors()
                self._rows = rows
            for name, detail in self._inputs.items():
                interpreter.set_tensor(detail["index"], inputs[name])
            interpreter.invoke()
            return {name: interpreter.get_tensor(index) for name, index in self._outputs.items()}


def selftest(model: Model) -> float:
    """How far, in m/s, the answers are from those stored at export. Raises if that is too far."""
    vectors = model.description.get("selftest")
    if not vectors or not vectors["inputs"]["latitude"]:
        raise InputError(f"{model.path}: the model holds no test vectors")
    inputs = {name: np.array(rows, np.float32) for name, rows in vectors["inputs"].items()}
    answers = model.run(inputs)
    largest = 0.0
    for name, stored in vectors["outputs"].items():
        expected = np.array(stored, float)
        found = answers[name].reshape(expected.shape)
        difference = np.where(np.isnan(found) & np.isnan(expected), 0, abs(found - expected)).max()
        allowed = 0 if name == "status" else vectors["tolerance"]
        if not difference <= allowed:
            raise InputError(
                f"{model.path}: failed its self-test: "
                f"{name} is off by {difference:.3g}, and {allowed:g} is allowed"
            )
        largest = max(largest, float(difference))
    return largest
