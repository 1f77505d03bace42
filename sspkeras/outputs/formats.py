"""Writing by the path's ending. Every file appears whole or not at all."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from sspkeras.outputs import netcdf
from sspkeras.outputs.dataset import pieces, profile_dataset
from sspkeras_edge import writers
from sspkeras_edge.errors import InputError
from sspkeras_edge.files import atomic_path
from sspkeras_edge.profile import MARK, Profile
from sspkeras_edge.writers import RECOGNISERS, Estimate, starts_with

_RECOGNISERS = RECOGNISERS | {
    ".nc": netcdf.is_estimate,
    ".png": starts_with(rf"(?s)\x89PNG.*tEXtTitle\x00{MARK}"),
}
POINT_ENDINGS = tuple(_RECOGNISERS)
BATCH_ENDINGS = (".nc", ".csv", ".json", ".svp")


def check_output(
    path: str | Path,
    overwrite: bool = False,
    *,
    many: bool = False,
    bottom_depth: float | None = None,
) -> str:
    """Refuse now what writing one profile, or `many`, would refuse later. Returns the ending."""
    endings = BATCH_ENDINGS if many else POINT_ENDINGS
    ending = Path(path).suffix.lower()
    if ending in POINT_ENDINGS and ending not in endings:
        raise InputError(
            f"{path}: a {ending} file holds one profile (--at); for many use {', '.join(endings)}"
        )
    recognisers = {ending: _RECOGNISERS[ending] for ending in endings}
    return writers.check_output(path, overwrite, bottom_depth=bottom_depth, recognisers=recognisers)


def write_point(
    profile: Profile,
    path: str | Path,
    *,
    bottom_depth: float | None = None,
    overwrite: bool = False,
    model: str = "",
    simulated: bool = False,
) -> None:
    """As `sspkeras_edge.writers.write_profile`, and also .nc and .png."""
    ending = check_output(path, overwrite)
    estimate = Estimate(profile, bottom_depth, model, simulated)
    if ending == ".nc":
        dataset = profile_dataset(profile, model=model, simulated=simulated)
        write_estimates([dataset], path, overwrite=overwrite, bottom_depth=bottom_depth)
    elif ending == ".png":
        from sspkeras.outputs.picture import write_png

        with atomic_path(path) as scratch:
            write_png(estimate, scratch)
    else:
        writers.write_profile(path=path, overwrite=overwrite, **vars(estimate))


def write_estimates(
    chunks: Iterable[xr.Dataset],
    path: str | Path,
    *,
    overwrite: bool = False,
    bottom_depth: float | None = None,
) -> None:
    """Write profiles in their order, holding one chunk at a time.

    A chunk has the layout of `profile_dataset`. With `deep_sound_speed(profile, deep_depth)` too,
    a .svp file can be extended below the last level.
    """
    ending = check_output(path, overwrite, many=True, bottom_depth=bottom_depth)
    stream = pieces(chunks, bottom_depth)
    with atomic_path(path) as scratch:
        if ending == ".nc":
            netcdf.write_profiles(stream, scratch)
            return
        from sspkeras.outputs import text  # Polars takes a tenth of a second to import

        if ending == ".svp":
            text.write_caris(stream, scratch, bottom_depth)
        else:
            {".csv": text.write_csv, ".json": text.write_json}[ending](stream, scratch)


def write_box(
    chunks: Iterable[xr.Dataset],
    path: str | Path,
    *,
    time: Any,
    latitude: Any,
    longitude: Any,
    overwrite: bool = False,
    bottom_depth: float | None = None,
) -> None:
    """Write chunks that run in C order over the three axes: .nc as a grid, the rest as points."""
    if check_output(path, overwrite, many=True, bottom_depth=bottom_depth) != ".nc":
        write_estimates(chunks, path, overwrite=overwrite, bottom_depth=bottom_depth)
        return
    axes = {
        "time": np.array(time, "datetime64[s]", ndmin=1),
        "latitude": np.array(latitude, float, ndmin=1),
        "longitude": np.array(longitude, float, ndmin=1),
    }
    with atomic_path(path) as scratch:
        netcdf.write_grid(pieces(chunks, bottom_depth), scratch, axes)
