"""What a model or a packet says about itself."""

from pathlib import Path
from typing import Any

from sspkeras_edge.errors import InputError
from sspkeras_edge.inference import Model
from sspkeras_edge.link import describe, read_message


def inspect(path: str | Path | None = None) -> dict[str, Any]:
    """What a model or a packet says about itself, in plain Python types.

    Parameters
    ----------
    path : str or pathlib.Path, optional
        A run's folder, a `.tflite` file, or a `.sbd` or `.hex` packet. By default, the built-in
        model.

    Examples
    --------
    >>> facts = inspect()
    >>> facts["precision"], facts["simulated"], facts["depth"][-1]
    ('int8', False, 2000.0)
    """
    if path and Path(path).suffix.lower() in (".sbd", ".hex"):
        try:
            return describe(read_message(Path(path)))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    model = Model(path)
    facts = {key: value for key, value in model.description.items() if key != "selftest"}
    return facts | {"bytes": model.path.stat().st_size}
