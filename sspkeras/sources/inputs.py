"""What a user names as input: files, folders, patterns, or xarray objects."""

import glob
import logging
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from sspkeras_edge.errors import InputError

Source = Path | xr.Dataset
Files = str | Path | xr.Dataset | xr.DataArray | Sequence[str | Path | xr.Dataset | xr.DataArray]
TimeSpan = tuple[np.datetime64, np.datetime64]  # up to the second, which is left out

NETCDF_ENDINGS = (".nc", ".nc4", ".cdf", ".netcdf")
BATCH_SAMPLES = 500_000
_NETCDF_SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
_NAMED_WARNINGS = 5


def expand(files: Files, endings: Collection[str]) -> list[Source]:
    """Each source once, in the order given. Folders give their files with these endings."""
    named = [files] if isinstance(files, str | Path | xr.Dataset | xr.DataArray) else list(files)
    if not named:
        raise InputError("no files were given")
    sources: dict[object, Source] = {}
    for item in named:
        if isinstance(item, xr.DataArray):
            sources[id(item)] = item.to_dataset(name=item.name or "values")
        elif isinstance(item, xr.Dataset):
            sources[id(item)] = item
        else:
            sources |= {path.absolute(): path for path in _paths(Path(item).expanduser(), endings)}
    return list(sources.values())


def _paths(path: Path, endings: Collection[str]) -> list[Path]:
    if path.is_file():
        return [path]
    if path.is_dir():
        found = [
            file
            for file in sorted(path.rglob("*"))
            if file.suffix.lower() in endings
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
        if not found:
            raise InputError(f"{path}: the folder holds no {', '.join(endings)} files")
        return found
    matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207 (the pattern is absolute)
    if not matches:
        cause = "no files match" if glob.has_magic(str(path)) else "no such file or folder"
        raise InputError(f"{path}: {cause}")
    return [file for match in matches for file in _paths(Path(match), endings)]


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
    with source.open("rb") as file:
        return file.read(4) in _NETCDF_SIGNATURES


def warn_passed_over(problems: Sequence[object]) -> None:
    log = logging.getLogger("sspkeras")
    for problem in problems[:_NAMED_WARNINGS]:
        log.warning("Passed over %s", problem)
    if len(problems) > _NAMED_WARNINGS:
        log.warning("Passed over %d more files", len(problems) - _NAMED_WARNINGS)
