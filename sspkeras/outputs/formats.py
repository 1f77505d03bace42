"""Writing by the path's ending. Every file appears whole or not at all."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sspkeras_edge import writers
from sspkeras_edge.acoustics import Survey
from sspkeras_edge.errors import InputError
from sspkeras_edge.files import atomic_path
from sspkeras_edge.profile import MARK, Profile
from sspkeras_edge.writers import Format, LabelledProfile, starts_with

if TYPE_CHECKING:  # xarray takes a second to import, which a file for a sonar is spared
    import xarray as xr


def _write_netcdf(estimate: LabelledProfile, path: Path) -> None:
    from sspkeras.outputs import dataset, netcdf

    one = dataset.as_dataset(estimate.profile, estimate.model, estimate.simulated)
    one = dataset.with_unstepped(one, estimate.profile)
    netcdf.write_profiles(dataset.pieces([one], estimate.bottom_depth), path)


def _is_netcdf_estimate(path: Path) -> bool:
    from sspkeras.outputs import netcdf

    return netcdf.is_estimate(path)


def _write_png(estimate: LabelledProfile, path: Path) -> None:
    from sspkeras.outputs.picture import write_png  # Matplotlib is slow to import

    write_png(estimate, path)


FORMATS = writers.FORMATS | {
    ".nc": Format(_write_netcdf, _is_netcdf_estimate),
    ".png": Format(_write_png, starts_with(rf"(?s)\x89PNG.*tEXtTitle\x00{MARK}")),
}
BATCH_ENDINGS = (".nc", ".csv", ".json", ".svp")  # of the formats that can hold many profiles


def check_output(
    path: str | Path,
    overwrite: bool = False,
    *,
    many: bool = False,
    bottom_depth: float | None = None,
) -> str:
    """Refuse now what writing one profile, or `many`, would refuse later. Returns the ending."""
    formats = {ending: FORMATS[ending] for ending in BATCH_ENDINGS} if many else FORMATS
    if (ending := Path(path).suffix.lower()) in FORMATS.keys() - formats:
        raise InputError(
            f"{path}: a {ending} file holds one profile (--at); for many use {', '.join(formats)}"
        )
    return writers.check_output(path, overwrite, bottom_depth=bottom_depth, formats=formats)


def write_point(
    profile: Profile,
    path: str | Path,
    *,
    bottom_depth: float | None = None,
    overwrite: bool = False,
    model: str = "",
    simulated: bool = False,
    survey: Survey | None = None,
) -> None:
    """Write one estimate, in any on-board format or as NetCDF (.nc) or a picture (.png).

    Parameters
    ----------
    profile, path, bottom_depth, overwrite, model, simulated, survey
        As for `sspkeras_edge.write_profile`.

    Examples
    --------
    >>> import xarray as xr
    >>> from sspkeras import Predictor
    >>> write_point(Predictor(sst=27.0).profile(-20.3, 80.4, "2026-02-01"), "now.nc")
    >>> xr.load_dataset("now.nc").sound_speed.dims
    ('profile', 'depth')
    """
    estimate = LabelledProfile(profile, bottom_depth, model, simulated, survey)
    writers.write_as(FORMATS, estimate, path, overwrite)


def write_estimates(
    chunks: Iterable[xr.Dataset],
    path: str | Path,
    *,
    overwrite: bool = False,
    bottom_depth: float | None = None,
) -> None:
    """Write profiles in their order, holding one chunk at a time.

    Parameters
    ----------
    chunks : iterable of xarray.Dataset
        From `Predictor.chunks` or `Predictor.points`, or in the layout of `profile_dataset`. Only
        with `deep_sound_speed(profile, deep_depth)` can a .svp file go below the last level.
    path : str or pathlib.Path
        Its ending picks the format: .nc, .csv, .json or .svp.
    overwrite : bool
        Replace a file even if it is not an earlier estimate.
    bottom_depth : float, optional
        The seabed, in metres. Profiles are cut there, and in a .svp file extended to it.

    Examples
    --------
    >>> import xarray as xr
    >>> from sspkeras import Predictor
    >>> track = {"time": "2026-02-01", "latitude": [-20, -21, -22], "longitude": 80}
    >>> write_estimates([Predictor(step=100).points(track)], "track.nc", bottom_depth=500)
    >>> xr.load_dataset("track.nc").sound_speed.shape
    (3, 6)
    """
    from sspkeras.outputs import dataset, netcdf

    ending = check_output(path, overwrite, many=True, bottom_depth=bottom_depth)
    stream = dataset.pieces(chunks, bottom_depth)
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
    """Write a box's profiles: to .nc as a grid, and to the other formats as points.

    Parameters
    ----------
    chunks : iterable of xarray.Dataset
        As for `write_estimates`. Longitude changes fastest in them, and time slowest.
    path, overwrite, bottom_depth
        As for `write_estimates`.
    time, latitude, longitude : array_like
        The grid's axes: UTC, and degrees north and east.

    Examples
    --------
    >>> import xarray as xr
    >>> from sspkeras import Predictor
    >>> row = {"time": "2026-02-01", "latitude": -20, "longitude": [80, 81, 82]}
    >>> write_box([Predictor(step=100).points(row)], "box.nc", **row)
    >>> xr.load_dataset("box.nc").sound_speed.shape
    (1, 1, 3, 21)
    """
    from sspkeras.outputs import dataset, netcdf

    if check_output(path, overwrite, many=True, bottom_depth=bottom_depth) != ".nc":
        write_estimates(chunks, path, overwrite=overwrite, bottom_depth=bottom_depth)
        return
    axes = {
        "time": np.array(time, "datetime64[s]", ndmin=1),
        "latitude": np.array(latitude, float, ndmin=1),
        "longitude": np.array(longitude, float, ndmin=1),
    }
    with atomic_path(path) as scratch:
        netcdf.write_grid(dataset.pieces(chunks, bottom_depth), scratch, axes)
