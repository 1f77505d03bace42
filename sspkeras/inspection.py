"""What a model or a packet says about itself, and what is read from files of casts."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Position
from sspkeras_edge.inference import Model
from sspkeras_edge.link import PACKET_ENDINGS, describe, read_message
from sspkeras_edge.times import Time


def inspect(
    path: str | Path | None = None,
    *,
    position: Position | None = None,
    time: Time | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """What a model, a packet or files of casts hold, in plain Python types.

    Parameters
    ----------
    path : str or pathlib.Path, optional
        A run's folder, a `.tflite` file, or a `.sbd` or `.hex` packet; or a file, folder or glob
        of casts. By default, the built-in model.
    position, time : optional
        Degrees north and east, and UTC, for casts that have none or a wrong one.
    out : str or pathlib.Path, optional
        A `.png` file in which to draw the casts.
    overwrite : bool, optional
        Replace an earlier picture.

    Examples
    --------
    >>> facts = inspect()
    >>> facts["precision"], facts["simulated"], facts["depth"][-1]
    ('int8', False, 2000.0)
    """
    if path and Path(path).suffix.lower() in PACKET_ENDINGS:
        try:
            return describe(read_message(Path(path)))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    if path and not _is_model(Path(path)):
        return _casts(path, position, time, out, overwrite)
    if out:
        raise InputError("only casts can be drawn")
    model = Model(path)
    facts = {key: value for key, value in model.description.items() if key != "selftest"}
    return facts | {"bytes": model.path.stat().st_size}


def _is_model(path: Path) -> bool:
    """A run, finished or not, or a model under any name."""
    if path.is_dir():
        return any(any(path.glob(name)) for name in ("*.tflite", "*.keras", "*.pb", "checkpoint*"))
    named = path.name.lower().endswith((".tflite", ".tflite.gz", ".keras"))
    if named or not path.is_file():
        return named
    with path.open("rb") as file:
        return file.read(8)[4:] == b"TFL3"


def _casts(
    path: str | Path,
    position: Position | None,
    time: Time | None,
    out: str | Path | None,
    overwrite: bool,
) -> dict[str, Any]:
    from sspkeras.sources.profiles.files import ProfileFiles
    from sspkeras_edge.reading import describe_casts

    batches = ProfileFiles(path, {}, position, time, override=True).inspected()
    facts = describe_casts(batches)
    if out:
        from sspkeras.outputs.cast_picture import write_cast_picture

        casts = [cast for batch in batches for cast in replace(batch, refusal="").casts()]
        write_cast_picture(casts, Path(out), overwrite=overwrite)
    return facts
