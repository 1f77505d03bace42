"""Which ending means which format, and which existing files may be replaced."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from sspkeras_edge.acoustics import Survey, check_bottom_depth
from sspkeras_edge.errors import InputError
from sspkeras_edge.files import atomic_path, file_behind
from sspkeras_edge.profile import MARK, Profile
from sspkeras_edge.writers import text, vendors
from sspkeras_edge.writers.labelled import LabelledProfile

Recogniser = Callable[[Path], bool]


class Format(NamedTuple):
    """How to write one profile, and how to tell that a file holds nothing but an estimate."""

    write: Callable[[LabelledProfile, Path], object]
    is_estimate: Recogniser | None  # None where the format has no room for a mark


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
    *lines, last = path.read_bytes().splitlines(keepends=True)
    return last == vendors.bellhop_checksum(b"".join(lines)).encode()


def _text(render: Callable[[LabelledProfile], str], is_estimate: Recogniser | None) -> Format:
    return Format(lambda estimate, path: path.write_bytes(render(estimate).encode()), is_estimate)


FORMATS = {
    ".asvp": _text(vendors.kongsberg, starts_with(rf"\( SoundVelocity .* {vendors.ASVP_MARK}")),
    ".svp": _text(vendors.caris, _only_estimated_sections),
    ".vel": _text(vendors.hypack, None),
    ".mbsvp": _text(vendors.mb_system, starts_with(rf"## MB-SVP .*\n# {MARK}")),
    ".env": _text(vendors.bellhop, _unedited_bellhop),
    ".csv": _text(text.csv_text, starts_with(f"# {MARK}")),
    ".json": _text(text.json_text, starts_with(rf'\{{\s*"format": "{MARK}"')),
}


def check_output(
    path: str | Path,
    overwrite: bool = False,
    *,
    bottom_depth: float | None = None,
    formats: Mapping[str, Format] = FORMATS,
) -> str:
    """Refuse now what writing would refuse later. Returns the ending, in lower case."""
    check_bottom_depth(bottom_depth)
    recognisers = {ending: format.is_estimate for ending, format in formats.items()}
    return check_replaceable(Path(path), overwrite, recognisers)


def check_replaceable(path: Path, overwrite: bool, formats: Mapping[str, Recogniser | None]) -> str:
    """`formats` gives, for each ending allowed, how to tell that a file is an earlier estimate."""
    ending = path.suffix.lower()
    folder = file_behind(path).parent
    if ending not in formats:
        raise InputError(f"{path}: the ending picks the format; use {', '.join(formats)}")
    if not os.access(folder, os.W_OK):
        raise InputError(f"{path}: the folder {folder} is not writable")
    if overwrite or not path.exists() or path.stat().st_size == 0:
        return ending
    recognise = formats[ending]
    if recognise is None:
        doubt = f"a {ending} file doesn't show whether it was measured"
    elif recognise(path):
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
    survey: Survey | None = None,
) -> None:
    """Write one estimate. The file appears whole or not at all.

    Parameters
    ----------
    profile : Profile
        The estimate.
    path : str or pathlib.Path
        Its ending picks the format: .asvp, .svp, .vel, .mbsvp, .env, .csv or .json.
    bottom_depth : float, optional
        The seabed, 1 to 12000 m. Vendors' files are cut or extended to it, except .asvp, which
        always ends at 12000 m. CSV and JSON are only cut.
    overwrite : bool
        Replace a file even if it is not an earlier estimate.
    model : str
        The model's name, for the file's heading.
    simulated : bool
        Say in the file that the model was trained on simulated data.
    survey : acoustics.Survey, optional
        The draft and tolerance for the survey advice, which .csv and .json files hold.

    Examples
    --------
    >>> from sspkeras_edge import Estimator
    >>> profile = Estimator().estimate(-20.3, 80.4, "2026-02-01", sst=27.0)
    >>> write_profile(profile, "survey.svp", bottom_depth=4200)
    >>> Path("survey.svp").read_text().split()[-2]
    '4200.00'
    """
    estimate = LabelledProfile(profile, bottom_depth, model, simulated, survey)
    write_as(FORMATS, estimate, path, overwrite)


def write_as(
    formats: Mapping[str, Format], estimate: LabelledProfile, path: str | Path, overwrite: bool
) -> None:
    """Write in whichever of `formats` the path's ending picks."""
    ending = check_output(path, overwrite, formats=formats)
    with atomic_path(path) as scratch:
        formats[ending].write(estimate, scratch)
