"""What a model or a packet says about itself."""

from pathlib import Path
from typing import Any

from sspkeras_edge.errors import InputError
from sspkeras_edge.inference import Model
from sspkeras_edge.link import describe, read_message


def inspect(path: str | Path | None = None) -> dict[str, Any]:
    """For a run folder, a `.tflite` file, a `.sbd` or `.hex` packet, or the built-in model."""
    if path and Path(path).suffix.lower() in (".sbd", ".hex"):
        try:
            return describe(read_message(Path(path)))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    model = Model(path)
    facts = {key: value for key, value in model.description.items() if key != "selftest"}
    return facts | {"bytes": model.path.stat().st_size}
