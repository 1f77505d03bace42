"""Writing a section by the path's ending, and telling an earlier one from the user's own work."""

from contextlib import ExitStack
from pathlib import Path

from sspkeras.outputs import FORMATS
from sspkeras.sections import propagation
from sspkeras.sections.section import Section
from sspkeras_edge.errors import InputError
from sspkeras_edge.files import atomic_path, file_behind
from sspkeras_edge.profile import MARK
from sspkeras_edge.writers import check_replaceable

_SECONDS = {"units": "seconds since 1970-01-01", "dtype": "f8"}


def write_section(
    section: Section,
    path: str | Path,
    *,
    frequency: float = propagation.USUAL_FREQUENCY,
    source_depth: float | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write a section, and give the files written. Each appears whole or not at all.

    Parameters
    ----------
    section : Section
        From `Predictor.section`.
    path : str or pathlib.Path
        Its ending picks the format: .env for BELLHOP, with .ssp and .bty beside it; .in for RAM;
        .nc; or .png.
    frequency : float
        Hz, for BELLHOP and RAM.
    source_depth : float, optional
        Metres, for BELLHOP and RAM. By default 100, or half the water's depth if that is less.
    overwrite : bool
        Replace a file even if it is not an earlier estimate, or was edited.

    Examples
    --------
    >>> from sspkeras import Predictor
    >>> section = Predictor().section([(39.5, -68), (38, -67)], "2026-03-15", bottom_depth=4000)
    >>> [path.name for path in write_section(section, "gulf.env")]
    ['gulf.env', 'gulf.ssp', 'gulf.bty']
    """
    paths = check_section_output(path, overwrite)
    sound = propagation.Sound.of(section, frequency, source_depth)
    with ExitStack() as together:
        scratch = {ending: together.enter_context(atomic_path(to)) for ending, to in paths.items()}
        if ".nc" in paths:
            dataset = section.to_dataset()
            encoding: dict = {name: {"_FillValue": None} for name in dataset.coords}
            encoding["time"] |= _SECONDS
            dataset.to_netcdf(scratch[".nc"], engine="netcdf4", encoding=encoding)
        elif ".png" in paths:
            from sspkeras.sections.picture import write_png  # Matplotlib is slow to import

            write_png(section, scratch[".png"])
        else:
            render = propagation.ram if ".in" in paths else propagation.bellhop
            for ending, text in render(section, sound).items():
                scratch[ending].write_bytes(text.encode("ascii"))
    return list(paths.values())


def check_section_output(path: str | Path, overwrite: bool) -> dict[str, Path]:
    """Refuse now what writing would refuse later. Gives the files to be written, by ending."""
    path = Path(path)
    recognisers = {ending: FORMATS[ending].is_estimate for ending in (".env", ".nc", ".png")}
    recognisers[".in"] = _unedited_ram
    paths = {check_replaceable(path, overwrite, recognisers): path}
    for ending in (".ssp", ".bty") if ".env" in paths else ():
        paths[ending] = companion = path.with_suffix(ending)
        if overwrite or not file_behind(companion).exists() or not companion.stat().st_size:
            continue
        vouched = propagation.companion_line(ending, companion.read_bytes()).encode()
        if not (path.exists() and vouched in path.read_bytes()):
            raise InputError(
                f"{companion} exists and may hold measurements or other work; "
                "choose another name, or give --overwrite"
            )
    return paths


def _unedited_ram(path: Path) -> bool:
    title, _, body = path.read_bytes().partition(b"\n")
    checksum = propagation.ram_checksum(body).encode()
    return title.startswith(MARK.encode()) and title.endswith(checksum)
