"""Opening NetCDF lazily, and unpacking only the values that are read."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path

import numpy as np
import xarray as xr
from isal import isal_zlib

from sspkeras.sources.inputs import Source
from sspkeras_edge.errors import InputError

_LIBRARY_LOCK = threading.RLock()  # the NetCDF library isn't thread-safe, even for opening
PACKING = ("scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned")
_LAZY_AND_RAW: dict = {
    "engine": "netcdf4",
    "lock": _LIBRARY_LOCK,
    "decode_cf": False,
    "cache": False,
    "create_default_indexes": False,
}
# xarray remarks on providers' habits, such as two fill values, about which users can do nothing.
warnings.filterwarnings("ignore", "variable 'sspkeras'", xr.SerializationWarning)


@contextmanager
def opened(source: Source) -> Iterator[xr.Dataset]:
    """The source undecoded, since providers' time axes often make xarray's decoding raise."""
    if not isinstance(source, Path):
        yield source
        return
    if source.stat().st_size == 0:
        raise InputError(f"{source}: the file is empty")
    try:
        with _LIBRARY_LOCK:
            dataset = xr.open_dataset(source, **_LAZY_AND_RAW)
    except PermissionError:
        raise
    except (OSError, RuntimeError, AttributeError, ValueError):
        raise InputError(f"{source}: not a NetCDF file, or cut short") from None
    try:
        _check_whole(source, dataset)
        dataset.encoding["source"] = str(source)
        yield dataset
    except InputError:
        raise
    except (RuntimeError, ValueError, TypeError, IndexError) as error:
        cause = " ".join(str(error).split())[:150]
        raise InputError(
            f"{source}: damaged, or in a layout that we don't know ({cause})"
        ) from error
    finally:
        with _LIBRARY_LOCK:
            dataset.close()


def _check_whole(path: Path, dataset: xr.Dataset) -> None:
    """Classic NetCDF has no length check: the library reads zeros past a cut."""
    with path.open("rb") as file:
        if file.read(3) != b"CDF":
            return
    least = _attribute_bytes(dataset.attrs)
    for name, variable in dataset.variables.items():
        least += 28 + len(str(name)) + 4 * variable.ndim + _attribute_bytes(variable.attrs)
    if not dataset.variables or path.stat().st_size < least + dataset.nbytes:
        raise InputError(f"{path}: the file is cut short")


def _attribute_bytes(attributes: dict) -> int:
    """No more than they take in a classic header, which pads each part to four bytes."""
    sizes = [len(name) for name in attributes]
    sizes += [
        len(v) if isinstance(v, str | bytes) else np.asarray(v).nbytes for v in attributes.values()
    ]
    return 12 * len(attributes) + sum(size + -size % 4 for size in sizes)


def runs(indices: np.ndarray) -> Iterator[slice]:
    """Rising indices as slices, which files read far faster than lists."""
    for run in np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1):
        yield slice(int(run[0]), int(run[-1]) + 1)


def numbers(variable: xr.Variable) -> np.ndarray:
    """Unpacked floats, NaN where missing."""
    packing = {key: variable.attrs[key] for key in PACKING if key in variable.attrs}
    stored = xr.Variable(variable.dims, variable.values, packing)
    values = xr.conventions.decode_cf_variable("sspkeras", stored, concat_characters=False).values
    return values.astype(np.result_type(np.float32, values), copy=False)


def inflated_chunk(path: Path, name: str, origin: tuple[int, ...]) -> np.ndarray | None:
    """The packed values of the deflated chunk at `origin`, or None if it isn't stored that way.

    The NetCDF library inflates slowly and in one thread at a time: with it, matching 60 global
    days in benchmarks/matching.py takes a fifth longer on two cores.
    """
    import h5py

    try:
        with _LIBRARY_LOCK, h5py.File(path) as file:
            stored = file[name]
            layout = stored.id.get_create_plist()
            filters = [layout.get_filter(n)[0] for n in range(layout.get_nfilters())]
            skipped, deflated = stored.id.read_direct_chunk(origin)
            dtype, shape = stored.dtype, stored.chunks
            del stored, layout  # freeing a handle calls the library too, so it needs the lock
        shuffle = [h5py.h5z.FILTER_SHUFFLE] * (len(filters) - 1)
        if skipped or filters != [*shuffle[:1], h5py.h5z.FILTER_DEFLATE]:
            return None
        octets = np.frombuffer(
            isal_zlib.decompress(deflated, bufsize=prod(shape) * dtype.itemsize), "u1"
        )
    except (OSError, KeyError, RuntimeError, isal_zlib.error):  # type: ignore[misc]
        return None  # the library will read it, or say what is wrong
    if shuffle:  # each value's first byte comes first, then each one's second, and so on
        planes = octets.reshape(dtype.itemsize, -1)
        octets = planes[-1].astype(f"<u{dtype.itemsize}")
        for plane in planes[-2::-1]:
            octets <<= 8
            octets |= plane
    return octets.view(dtype).reshape(shape)


def text(variable: xr.Variable, dims: tuple) -> xr.Variable:
    """Stripped strings. A last axis that is not among `dims` runs over characters."""
    values, kept = variable.values, variable.dims
    if values.dtype == "S1" and kept and kept[-1] not in dims:
        values, kept = np.ascontiguousarray(values).view(f"S{values.shape[-1]}")[..., 0], kept[:-1]
    if values.dtype.kind == "f":  # whole numbers that xarray's masking has made floats
        values = np.where(np.isnan(values), "", np.nan_to_num(values).astype(int).astype(str))
    elif values.dtype.kind == "O":
        cells = [b"" if cell != cell else cell for cell in values.ravel()]
        values = np.array(cells).reshape(values.shape)
    if values.dtype.kind == "S":  # each byte as its Latin-1 character, much faster than decoding
        codes = np.ascontiguousarray(values).reshape(-1).view(np.uint8).astype(np.uint32)
        values = codes.view(f"U{values.itemsize}").reshape(values.shape)
    return xr.Variable(kept, np.strings.strip(values.astype(str)))
