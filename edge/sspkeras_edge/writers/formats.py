"""Which ending means which format, and which existing files may be replaced."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from sspkeras_edge.errors import InputError
from sspkeras_edge.files import write_atomically
from sspkeras_edge.profile import MARK, Profile
from sspkeras_edge.writers import tables, vendors
from sspkeras_edge.writers.estimate import Estimate, check_bottom_depth

Recogniser = Callable[[Path], bool]


def starts_with(pattern: str) -> Recogniser:
    """Whether a file has the mark where it is written; a mention elsewhere proves nothing."""

    def recognise(path: Path) -> bool:
        with path.open("rb") as file:
            return re.match(pattern.encode(), file.read(1024)) is not None

    return recognise


def _only_estimated_sections(path: Path) -> bool:
    """Surveyors append casts to a CARIS file, so every section must bear the mark."""
    if not starts_with(rf"{re.escape(vendors.CARIS_START)}\s+{MARK}")(path):
        return False
    with path.open("rb") as file:
        return all(MARK.encode() in line for line in file if b"section" in line.lower())


def _unedited_bellhop(path: Path) -> bool:
    if not starts_with(f"'{MARK}")(path):
        return False
    *lines, seal = path.read_bytes().splitlines(keepends=True)
    return seal == vendors.bellhop_seal(b"".join(lines)).encode()


_RENDERERS: dict[str, Callable[[Estimate], str]] = {
    ".asvp": vendors.kongsberg,
    ".svp": vendors.caris,
    ".vel": vendors.hypack,
    ".mbsvp": vendors.mb_system,
    ".env": vendors.bellhop,
    ".csv": tables.csv_text,
    ".json": tables.json_text,
}
ENDINGS = tuple(_RENDERERS)

# None: the format has no room for a mark.
RECOGNISERS: dict[str, Recogniser | None] = {
    ".asvp": starts_with(rf"\( SoundVelocity .* {vendors.ASVP_MARK}"),
    ".svp": _only_estimated_sections,
    ".vel": None,
    ".mbsvp": starts_with(rf"## MB-SVP .*\n# {MARK}"),
    ".env": _unedited_bellhop,
    ".csv": starts_with(f"# {MARK}"),
    ".json": starts_with(rf'\{{\s*"format": "{MARK}"'),
}


def check_output(
    path: str | Path,
    overwrite: bool = False,
    *,
    bottom_depth: float | None = None,
    recognisers: Mapping[str, Recogniser | None] = RECOGNISERS,
) -> str:
    """Refuse now what writing would refuse later. Returns the ending, in lower case."""
    path = Path(path)
    ending = path.suffix.lower()
    check_bottom_depth(bottom_depth)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file in it")
    if ending not in recognisers:
        raise InputError(f"{path}: the ending picks the format; use {', '.join(recognisers)}")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: the folder {path.parent} is not writable")
    if overwrite or not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return ending
    recognise = recognisers[ending]
    if recognise is None:
        doubt = f"a {ending} file doesn't show whether it was measured"
    elif path.is_file() and recognise(path):
        return ending
    else:
        doubt = "may hold measurements or other work"
    raise InputError(f"{path} exists and {doubt}; choose another name, or give --overwrite")


def write_profile(
    profile: Profile,
    path: str | Path,
    *,
    bottom_depth: float | None = None,
    overwrite: bool = False,
    model: str = "",
    simulated: bool = False,
) -> None:
    """Write one estimate, atomically, in the format of the path's ending.

    An existing file is replaced only if it is an earlier estimate, or with `overwrite`. `model`
    names the model, and `simulated` says that it was trained on simulated data.
    """
    render = _RENDERERS[check_output(path, overwrite)]
    write_atomically(path, render(Estimate(profile, bottom_depth, model, simulated)).encode())
