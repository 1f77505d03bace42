"""Exporting as a library call. TensorFlow is imported only once the request looks sound."""

import gzip
import zlib
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sspkeras.export.choices import STEPS, Recipe
from sspkeras.quiet import import_tensorflow
from sspkeras_edge.errors import InputError
from sspkeras_edge.files import file_behind, write_atomically
from sspkeras_edge.geo import Box
from sspkeras_edge.inference import BUILT_IN, Model, read_description

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True)
class Exported:
    """The files written, the model first, and what the model says about itself."""

    paths: tuple[Path, ...]
    description: dict[str, Any]
    size: int
    gzipped_size: int


def export_model(
    out: str | Path,
    *,
    model: str | Path | None = None,
    precision: str | None = None,
    box: Box | str | None = None,
    method: str = "plain",
    steps: int | None = None,
    microcontroller: bool = False,
    overwrite: bool = False,
) -> Exported:
    """Write a run's model, or the built-in one, as a verified `.tflite` or `.tflite.gz` file.

    The precision is int8 unless given. For a `microcontroller` it is int8-full, the graph takes one
    row, and a C header is written too, under the name of the file with `.h` added. Each `method`
    but `plain` first retrains the network, for 1,000 `steps` unless given.

    An earlier export is replaced. A run's own model, or any other file, needs `overwrite`.
    """
    out = Path(out)
    precision = precision or ("int8-full" if microcontroller else "int8")
    steps = (0 if method == "plain" else STEPS) if steps is None else steps
    recipe = Recipe(precision, method, microcontroller, steps)
    endings = (".tflite",) if microcontroller else (".tflite", ".tflite.gz")
    if not out.name.lower().endswith(endings) or out.is_dir():
        raise InputError(f"{out}: the export must be a file that ends in {' or '.join(endings)}")
    _check_replaceable(out, overwrite)
    network, description = _load(model, box, out)
    from sspkeras.export.building import build_tflite
    from sspkeras.export.microcontroller import c_header

    content = build_tflite(network, description, recipe)
    gzipped = gzip.compress(content, mtime=0)
    files = {out: gzipped if out.suffix.lower() == ".gz" else content}
    if microcontroller:
        files[out.with_name(f"{out.name}.h")] = c_header(content).encode()
    for path, data in files.items():
        write_atomically(path, data)
    return Exported(tuple(files), read_description(content, out), len(content), len(gzipped))


def export_saved_model(
    out: str | Path, *, model: str | Path | None = None, box: Box | str | None = None
) -> Path:
    """Add a verified version to the TensorFlow Serving folder `out`, and give its path."""
    out = Path(out)
    if out.is_file() or out.suffix.lower() == ".tflite":
        raise InputError(f"{out}: a SavedModel goes into a folder, not a file")
    network, description = _load(model, box, out)
    from sspkeras.export.serving import add_version

    return add_version(network, description, out)


def _check_replaceable(out: Path, overwrite: bool) -> None:
    target = file_behind(out).resolve()
    if target == BUILT_IN.resolve():
        raise InputError(f"{out}: this would replace the built-in model; choose another name")
    if overwrite or not target.exists() or not target.stat().st_size:
        return
    advice = "choose another name, or give --overwrite"
    if target.name == "model.tflite" and target.with_name("model.keras").exists():
        raise InputError(f"{out}: this would replace a run's trained model; {advice}")
    try:
        content = target.read_bytes()
        read_description(gzip.decompress(content) if out.suffix.lower() == ".gz" else content, out)
    except (InputError, gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{out} exists and is not an earlier export; {advice}") from None


def _load(
    run: str | Path | None, box: Box | str | None, out: Path
) -> tuple["keras.Model", dict[str, Any]]:
    """The Keras model, cut to the box, and its description."""
    box = None if box is None else Box.of(box)
    if not out.parent.is_dir():
        raise InputError(f"{out}: the folder {out.parent} does not exist")
    if run is not None and not Path(run).is_dir():
        cause = "exporting needs Keras weights, so give the run's folder"
        raise InputError(f"{run}: {cause if Path(run).exists() else 'no such run'}")
    described = BUILT_IN if run is None else Path(run) / "model.tflite"
    if not described.is_file():
        raise InputError(f"{run}: not a run that can be exported: it has no model.tflite")
    if out.resolve() == described.resolve():
        raise InputError(f"{out}: this would replace the model being exported; choose another name")
    stored = Model(described)
    description = stored.description | {"sea_level_rise": asdict(stored.sea_level_rise)}

    import_tensorflow()
    from sspkeras.models.graph import assemble, stages
    from sspkeras.models.storage import load_keras

    model = load_keras(run)
    fusion, core, decoder = stages(model)
    if box:
        fusion = fusion.with_tables(fusion.tables.cropped(box))
        model = assemble(fusion, core, decoder)
    return model, description | {"box": list(astuple(fusion.tables.box))}
