"""The vehicle's model: replaced atomically, only by one that passes, with the last one kept."""

import sys
from pathlib import Path

from sspkeras_edge.errors import InputError
from sspkeras_edge.files import atomic_path, replace_file, write_atomically
from sspkeras_edge.inference.model import read_description, read_model_file
from sspkeras_edge.store.state import exclusive

_SELFTEST_SECONDS = 300


def model_paths(state_dir: str | Path) -> tuple[Path, Path]:
    """Where the current model and the one before it are kept."""
    folder = Path(state_dir) / "models"
    return folder / "current.tflite", folder / "previous.tflite"


def installed_model(state_dir: str | Path) -> Path | None:
    """The current model's file, or the previous one if it is damaged; None for the built-in model.

    Parameters
    ----------
    state_dir : str or pathlib.Path
        The vehicle's state folder, as given to `sspkeras-edge install`.

    Examples
    --------
    >>> from sspkeras_edge import Estimator
    >>> Estimator(installed_model("state")).model.path.name  # nothing is installed there yet
    'global.tflite'
    """
    for path in model_paths(state_dir):
        try:
            read_description(path.read_bytes(), path)
        except FileNotFoundError:
            continue
        except (InputError, OSError) as error:
            import logging

            logging.getLogger(__name__).warning("%s; falling back on the model before it", error)
        else:
            return path
    return None


def install_model(source: str | Path, state_dir: str | Path) -> Path:
    """Make a `.tflite` or `.tflite.gz` file the current model, if it passes its self-test."""
    content = read_model_file(Path(source))
    read_description(content, source)
    current, previous = model_paths(state_dir)
    with exclusive(current.parent), atomic_path(current) as candidate:
        candidate.write_bytes(content)
        _selftest_in_subprocess(candidate, source)
        if installed_model(state_dir) == current and (last := current.read_bytes()) != content:
            write_atomically(previous, last)
    return current


def roll_back(state_dir: str | Path) -> Path | None:
    """Drop the current model. Gives the one now in use, as `installed_model` does."""
    current, previous = model_paths(state_dir)
    if not current.exists():
        raise InputError(f"{state_dir}: no model is installed there")
    with exclusive(current.parent):
        if previous.exists():
            replace_file(previous, current)
        else:
            current.unlink()
    return installed_model(state_dir)


def _selftest_in_subprocess(candidate: Path, source: str | Path) -> None:
    """A graph that LiteRT can't run may abort the process."""
    import subprocess

    command = [sys.executable, "-P", "-m", "sspkeras_edge", "selftest", "--model", str(candidate)]
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=_SELFTEST_SECONDS)
    except subprocess.TimeoutExpired:
        raise InputError(f"{source}: not installed: its self-test did not end") from None
    if result.returncode:
        last_line = result.stderr.strip().rpartition("\n")[2] if result.returncode > 0 else ""
        cause = last_line.removeprefix(f"Error: {candidate}: ") or "it crashed the interpreter"
        raise InputError(f"{source}: not installed: {cause}")
