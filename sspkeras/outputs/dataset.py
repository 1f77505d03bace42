"""The xarray layout of estimates, and its CF attributes."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from sspkeras_edge.acoustics import ducts
from sspkeras_edge.errors import InputError
from sspkeras_edge.profile import Estimates, Profile, cut_at
from sspkeras_edge.writers import BY_LEVEL, FORMAT_VERSION, VARIABLES, Variable, title

PLACE = ("time", "latitude", "longitude")
_AXES = {
    "time": {"axis": "T", "units_metadata": "leap_seconds: none"},
    "latitude": {"units": "degrees_north", "axis": "Y"},
    "longitude": {"units": "degrees_east", "axis": "X"},
    "depth": {"units": "m", "positive": "down", "axis": "Z"},
}
DUCTS = {
    "sonic_layer_depth": {"long_name": "depth of the near-surface maximum of speed", "units": "m"},
    "channel_axis": {"long_name": "depth of the lowest speed below the sonic layer", "units": "m"},
}
_NUMBER = {"long_name": "place in the input, from 0", "cf_role": "profile_id"}
# All that a file of many estimates holds.
LAYOUT = {
    "profile": Variable(int, "i4", _NUMBER),
    **{name: Variable(float, "f8", {"standard_name": name} | cf) for name, cf in _AXES.items()},
    **VARIABLES,
    **{name: Variable(float, "f4", cf) for name, cf in DUCTS.items()},
}
_PIECE_VALUES = 200_000  # a piece of this many speeds stays in the processor's cache


def profile_dataset(profile: Profile, *, model: str = "", simulated: bool = False) -> xr.Dataset:
    """One estimate in the layout of many: `sound_speed(profile, depth)`, with one profile.

    Parameters
    ----------
    profile, model, simulated
        As for `sspkeras_edge.write_profile`.

    Examples
    --------
    >>> from sspkeras import Predictor
    >>> dataset = profile_dataset(Predictor(sst=27.0, step=100).profile(-20.3, 80.4, "2026-02-01"))
    >>> dataset.sound_speed.shape, dataset.sound_speed.units
    ((1, 21), 'm s-1')
    """
    return as_dataset(profile, model, simulated)


def as_dataset(found: Profile | Estimates, model: str, simulated: bool) -> xr.Dataset:
    """A CF collection of profiles."""

    def described(name: str, dtype: str | None = None) -> xr.Variable:
        dimensions = ("profile", "depth") if name in BY_LEVEL else ("profile",)
        values = np.array(getattr(found, name), dtype, copy=None, ndmin=len(dimensions))
        return xr.Variable(dimensions, values, LAYOUT[name].attributes)

    return xr.Dataset(
        {name: described(name, variable.dtype) for name, variable in VARIABLES.items()},
        {"depth": _axis("depth", found.depth), **{name: described(name) for name in PLACE}},
        global_attributes(model, simulated, points=True),
    )


def with_unstepped(dataset: xr.Dataset, found: Profile | Estimates) -> xr.Dataset:
    """With the depths that a step passed over, from which ducts and sonar files are made."""
    own = found.unstepped
    if own is None or own.stepped_speed is not found.sound_speed:
        return dataset
    speed = ("profile", "unstepped_depth"), np.atleast_2d(own.sound_speed)
    return dataset.assign(unstepped_sound_speed=speed, unstepped_depth=own.depth)


def unstepped(dataset: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The depths and the speeds before any step, or else those that there are."""
    speed = dataset.get("unstepped_sound_speed", dataset.sound_speed)
    return dataset[speed.dims[-1]].values, speed.values


def as_grid(collection: xr.Dataset, axes: dict[str, np.ndarray]) -> xr.Dataset:
    """Profiles that run in C order over `axes`, with those as their dimensions."""
    shape = [len(values) for values in axes.values()]
    variables = {
        name: ((*axes, *rows.dims[1:]), rows.values.reshape(*shape, *rows.shape[1:]), rows.attrs)
        for name, rows in collection.items()
    }
    coordinates = {name: _axis(name, values) for name, values in axes.items()}
    attributes = global_attributes(*provenance(collection), points=False)
    depths = collection.drop_dims("profile").coords
    return xr.Dataset(variables, {**coordinates, **depths}, attributes)


def _axis(name: str, values: np.ndarray) -> xr.Variable:
    return xr.Variable(name, values, LAYOUT[name].attributes)


def global_attributes(model: str, simulated: bool, *, points: bool) -> dict[str, Any]:
    return {
        "Conventions": "CF-1.11",
        **({"featureType": "profile"} if points else {}),
        "title": title(model, simulated),
        "source": "sspkeras",
        "history": f"estimated by sspkeras {version('sspkeras')}",
        "format_version": FORMAT_VERSION,
        "model": model,
        "simulated": int(simulated),
    }


def provenance(dataset: xr.Dataset) -> tuple[str, bool]:
    """The model's name, and whether it was trained on simulated data."""
    return str(dataset.attrs.get("model", "")), bool(dataset.attrs.get("simulated", 0))


def pieces(chunks: Iterable[xr.Dataset], bottom_depth: float | None = None) -> Iterator[xr.Dataset]:
    """The chunks in small pieces: numbered, cut at the seabed, and with their ducts' depths."""
    count, first_depth = 0, None
    for chunk in chunks:
        first_depth = chunk.depth.values if first_depth is None else first_depth
        if not np.array_equal(chunk.depth.values, first_depth):
            raise InputError("the estimates are not all on the same depths")
        size = max(1, _PIECE_VALUES // chunk.sizes["depth"])
        for start in range(0, chunk.sizes["profile"], size):
            piece = _completed(chunk.isel(profile=slice(start, start + size)), count, bottom_depth)
            count += piece.sizes["profile"]
            yield piece
    if not count:
        raise InputError("there are no points to estimate")


def _completed(piece: xr.Dataset, first: int, bottom_depth: float | None) -> xr.Dataset:
    piece = piece.transpose("profile", ...)
    levels = (piece[name].values for name in BY_LEVEL)
    depth, *cut = cut_at(bottom_depth or np.inf, piece.depth.values, *levels)
    variables = {name: (("profile", "depth"), x) for name, x in zip(BY_LEVEL, cut, strict=True)}
    own = cut_at(bottom_depth or np.inf, *unstepped(piece))
    found = ducts(*own) if bottom_depth else _ducts_above(piece.seabed.values, *own)
    added = {name: ("profile", x.astype("f4")) for name, x in zip(DUCTS, found, strict=True)}
    numbers = np.arange(first, first + piece.sizes["profile"], dtype=np.int32)
    return piece.drop_dims("depth").assign(
        {"depth": depth, "profile": numbers, **variables, **added}
    )


def _ducts_above(seabed: np.ndarray, depth: np.ndarray, speed: np.ndarray) -> tuple[Any, Any]:
    """As if each profile were cut at its own seabed: below that, its speed is held."""
    rows = np.flatnonzero(seabed < depth[-1])
    level = np.interp(seabed[rows], depth, np.arange(len(depth)))
    above, share = level.astype(int), level % 1
    at_seabed = speed[rows, above] * (1 - share) + speed[rows, above + 1] * share
    held = speed.copy()
    held[rows] = np.where(depth > seabed[rows, None], at_seabed[:, None], speed[rows])
    layer, axis = ducts(depth, held)
    return (np.where(layer > seabed, seabed, layer), np.where(axis >= seabed, np.nan, axis))
