"""CF NetCDF, written a piece at a time: a collection of profiles, or a grid."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from sspkeras.outputs.dataset import DUCTS, LAYOUT, PLACE, global_attributes, provenance
from sspkeras_edge.profile import MARK
from sspkeras_edge.writers import BY_LEVEL, VARIABLES

_VALUES = (*VARIABLES, *DUCTS)
_CALENDAR = {"units": "seconds since 1970-01-01 00:00:00", "calendar": "proleptic_gregorian"}


def is_estimate(path: Path) -> bool:
    try:
        with netCDF4.Dataset(path) as file:
            return str(getattr(file, "title", "")).startswith(MARK)
    except OSError:
        return False


def write_profiles(pieces: Iterator[xr.Dataset], path: Path) -> None:
    first = next(pieces)
    with _new_file(path, first, points=True) as file:
        file.createDimension("profile", None)
        for name in ("profile", *PLACE, *_VALUES):
            by_level = name in BY_LEVEL
            # HDF5's default along an unlimited dimension is one row a block, which is slow.
            block = first[name].shape if by_level else (4096,)
            variable = _add(file, name, first[name].dims, chunksizes=block)
            variable.set_var_chunk_cache(size=2**21)
            if name in _VALUES:
                variable.coordinates = " ".join(PLACE + ("depth",) * by_level)
        for piece in chain([first], pieces):
            rows = slice(piece.profile.values[0], piece.profile.values[-1] + 1)
            for name in ("profile", *PLACE, *_VALUES):
                file[name][rows] = _stored(piece[name].values)


def write_grid(pieces: Iterator[xr.Dataset], path: Path, axes: dict[str, np.ndarray]) -> None:
    """`pieces` run in C order over `axes`: time, latitude and longitude."""
    first = next(pieces)
    shape = tuple(len(axes[name]) for name in PLACE)
    # A coordinate must be monotonic, so a box across the date line goes on past 180.
    axes = axes | {"longitude": np.unwrap(axes["longitude"], period=360)}
    with _new_file(path, first, points=False) as file:
        for name in PLACE:
            _add_axis(file, name, axes[name])
        for name in _VALUES:
            _add(file, name, (*PLACE, *first[name].dims[1:]))
        written = 0
        for piece in chain([first], pieces):
            values = {name: piece[name].values for name in _VALUES}
            for rows, cells, size in _rectangles(written, piece.sizes["profile"], shape):
                for name, value in values.items():
                    file[name][cells] = value[rows].reshape(size + value.shape[1:])
            written += piece.sizes["profile"]
        if written != np.prod(shape):
            raise ValueError(f"{written} estimates do not fill a box of {np.prod(shape)} cells")


def _rectangles(
    first: int, count: int, shape: tuple[int, ...]
) -> Iterator[tuple[slice, tuple[Any, ...], tuple[int, int]]]:
    """Split a run of cells into whole or part rows: where in the run, where in the grid, size."""
    done = 0
    while done < count:
        time, row, column = map(int, np.unravel_index(first + done, shape))
        width = min(count - done, shape[2] - column)
        height = min((count - done) // width, shape[1] - row) if width == shape[2] else 1
        cells = (time, slice(row, row + height), slice(column, column + width))
        yield slice(done, done + height * width), cells, (height, width)
        done += height * width


@contextmanager
def _new_file(path: Path, first: xr.Dataset, *, points: bool) -> Iterator[netCDF4.Dataset]:
    try:
        with netCDF4.Dataset(path, "w") as file:
            file.set_fill_off()
            file.setncatts(global_attributes(*provenance(first), points=points))
            _add_axis(file, "depth", first.depth.values)
            yield file
    except RuntimeError as error:
        if not str(error).startswith("NetCDF:"):  # netCDF4 has no error class of its own
            raise
        raise OSError(f"could not write in {path.parent} ({error}); is the disk full?") from error


def _add_axis(file: netCDF4.Dataset, name: str, values: np.ndarray) -> None:
    file.createDimension(name, len(values))
    _add(file, name, (name,))[:] = _stored(values)


def _add(file: netCDF4.Dataset, name: str, dimensions: tuple[Any, ...], **options: Any) -> Any:
    dtype, attributes = LAYOUT[name].dtype, LAYOUT[name].attributes
    missing = np.nan if dtype == "f4" else None
    variable = file.createVariable(name, dtype, dimensions, fill_value=missing, **options)
    variable.setncatts(attributes | (_CALENDAR if name == "time" else {}))
    variable.set_auto_maskandscale(False)
    return variable


def _stored(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "M":
        return (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return values
