"""What a user names as input: files, folders, patterns, or xarray objects."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from sspkeras_edge.errors import InputError
from sspkeras_edge.reading import NETCDF_ENDINGS as NETCDF_ENDINGS
from sspkeras_edge.reading import paths_of
from sspkeras_edge.reading import warn_passed_over as warn_passed_over

Source = Path | xr.Dataset
Files = str | Path | xr.Dataset | xr.DataArray | Sequence[str | Path | xr.Dataset | xr.DataArray]
TimeSpan = tuple[np.datetime64, np.datetime64]  # up to the second, which is left out

BATCH_SAMPLES = 500_000
_NETCDF_SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")


def expand(files: Files, endings: Collection[str]) -> list[Source]:
    """Each source once, in the order given. Folders give their files with these endings."""
    return sources_in(files, lambda path: path.suffix.lower() in endings, ", ".join(endings))


def sources_in(files: Files, wanted: Callable[[Path], bool], kind: str) -> list[Source]:
    named = [files] if isinstance(files, str | Path | xr.Dataset | xr.DataArray) else list(files)
    if not named:
        raise InputError("no files were given")
    sources: dict[object, Source] = {}
    here = Path.cwd()
    for item in named:
        if isinstance(item, xr.DataArray):
            sources[id(item)] = item.to_dataset(name=item.name or "values")
        elif isinstance(item, xr.Dataset):
            sources[id(item)] = item
        else:
            paths = paths_of(Path(item).expanduser(), wanted, kind)
            sources |= {str(here / path): path for path in paths}
    return list(sources.values())


def label(source: Source) -> str:
    """What messages call a source."""
    if isinstance(source, Path):
        return str(source)
    return source.encoding.get("source", "the dataset")


def summary(sources: Sequence[Source]) -> str:
    """What messages call several sources."""
    return label(sources[0]) + (f" and {len(sources) - 1} more" if len(sources) > 1 else "")


def is_netcdf(source: Source) -> bool:
    if not isinstance(source, Path) or source.suffix.lower() in NETCDF_ENDINGS:
        return True
    if source.suffix in (".csv", ".cnv"):
        return False
    with source.open("rb") as file:
        return file.read(4) in _NETCDF_SIGNATURES
