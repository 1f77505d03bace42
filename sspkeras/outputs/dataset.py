"""The xarray layout of estimates, and its CF attributes."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from sspkeras_edge.acoustics import cut_at, ducts
from sspkeras_edge.errors import InputError
from sspkeras_edge.profile import Profile, Status
from sspkeras_edge.writers import FORMAT_VERSION, title

BY_LEVEL = ("sound_speed", "sound_speed_std")
BY_PROFILE = ("status", "sst_age", "casts_used")
DUCTS = ("sonic_layer_depth", "channel_axis")
PLACE = ("time", "latitude", "longitude")
_PIECE_VALUES = 200_000  # a piece of this many speeds stays in the processor's cache

ATTRIBUTES: dict[str, dict[str, Any]] = {
    "time": {"standard_name": "time", "axis": "T", "units_metadata": "leap_seconds: none"},
    "latitude": {"standard_name": "latitude", "units": "degrees_north", "axis": "Y"},
    "longitude": {"standard_name": "longitude", "units": "degrees_east", "axis": "X"},
    "depth": {"standard_name": "depth", "units": "m", "positive": "down", "axis": "Z"},
    "profile": {"long_name": "place in the input, from 0", "cf_role": "profile_id"},
    "sound_speed": {
        "standard_name": "speed_of_sound_in_sea_water",
        "long_name": "estimated sound speed",
        "units": "m s-1",
        "ancillary_variables": "sound_speed_std status",
    },
    "sound_speed_std": {
        "standard_name": "speed_of_sound_in_sea_water standard_error",
        "long_name": "standard deviation of the estimate's error",
        "units": "m s-1",
    },
    "status": {
        "standard_name": "status_flag",
        "long_name": "what the estimate rests on",
        "flag_values": np.array(list(Status), np.int8),
        "flag_meanings": " ".join(map(str, Status)),
    },
    # Not "days", which some versions of xarray decode to a timedelta.
    "sst_age": {"long_name": "time since the SST's period ended", "units": "day"},
    "casts_used": {"long_name": "measured casts that corrected the estimate", "units": "1"},
    "sonic_layer_depth": {"long_name": "depth of the near-surface maximum of speed", "units": "m"},
    "channel_axis": {"long_name": "depth of the lowest speed below the sonic layer", "units": "m"},
}


def profile_dataset(profile: Profile, *, model: str = "", simulated: bool = False) -> xr.Dataset:
    """One estimate in the layout of many: `sound_speed(profile, depth)`, with one profile."""
    sst_age = np.nan if profile.sst_age is None else profile.sst_age
    dataset = xr.Dataset(
        {
            **{
                name: (("profile", "depth"), np.array([getattr(profile, name)], np.float32))
                for name in BY_LEVEL
            },
            "status": ("profile", np.array([profile.status], np.int8)),
            "sst_age": ("profile", np.array([sst_age], np.float32)),
            "casts_used": ("profile", np.array([profile.casts_used], np.int32)),
        },
        {"depth": profile.depth, **{name: ("profile", [getattr(profile, name)]) for name in PLACE}},
        {"model": model, "simulated": int(simulated)},
    )
    return describe_variables(dataset)


def describe_variables(dataset: xr.Dataset) -> xr.Dataset:
    """A shallow copy with CF attributes, for a list of profiles or a grid."""
    described = dataset.copy()
    for name in ATTRIBUTES.keys() & described.variables.keys():
        described[name].attrs.update(ATTRIBUTES[name])
    described.attrs.update(global_attributes(dataset, points="profile" in dataset.dims))
    return described


def global_attributes(dataset: xr.Dataset, *, points: bool) -> dict[str, Any]:
    model, simulated = provenance(dataset)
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
    depth, speed, std = cut_at(
        bottom_depth or np.inf, piece.depth.values, *(piece[name].values for name in BY_LEVEL)
    )
    layer, axis = ducts(depth, speed)
    return (
        piece.drop_dims("depth")
        .assign_coords(depth=depth, profile=np.arange(first, first + len(speed), dtype=np.int32))
        .assign(
            sound_speed=(("profile", "depth"), speed),
            sound_speed_std=(("profile", "depth"), std),
            sonic_layer_depth=("profile", layer.astype(np.float32)),
            channel_axis=("profile", axis.astype(np.float32)),
        )
    )
