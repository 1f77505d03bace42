"""The samples that a config names."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
import xarray as xr

from sspkeras.config import Config
from sspkeras.dataset.matchups import Matchups
from sspkeras.dataset.simulation import write_simulated_ocean
from sspkeras.dataset.splits import Split, groups_of, split_of, squares_of
from sspkeras.history.atlas import Atlas
from sspkeras.sources import open_surface, read_profiles
from sspkeras.workspace import Workspace
from sspkeras_edge import seawater
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference import REACH, SurfaceGrid
from sspkeras_edge.profile import interpolation
from sspkeras_edge.times import DAY

FEWEST_PROFILES = 6


def read_split(config: Config, atlas: Atlas, workspace: Workspace | None = None) -> Split:
    """Its profiles and fields stay on disk, in the workspace or else in temporary files."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        profiles, sst = config.paths("profiles"), config.paths("sst")
        workspace = workspace or Workspace(Path(name))
        if config.simulate:
            assert config.period
            profiles, one = write_simulated_ocean(Path(name), atlas, config.area, config.period)
            sst, workspace = [one], replace(workspace, scheduler=None)  # no worker sees these
        return _read(config, atlas, profiles, sst, workspace).mapped(workspace, "measured")


def read_upper_temperature(config: Config) -> tuple[SurfaceGrid, float] | None:
    """The grid, and the metres that it is the mean of."""
    if not (layer := config.upper_temperature):
        return None
    archive = open_surface(config.paths("upper_temperature"), "sst", variable=layer.variable)
    last = layer.last_year and np.datetime64(f"{layer.last_year}-12-31")
    return archive.grid(config.area.widened(REACH + 1), None, last or None), layer.depth


def to_matchups(profiles: xr.Dataset, atlas: Atlas) -> Matchups:
    """From `read_profiles(water=True)`, with no fields yet."""
    time, platform = profiles.time.values.astype("datetime64[s]"), profiles.platform.values
    place = profiles.latitude.values, profiles.longitude.values
    return Matchups(
        *place,
        time=time,
        sound_speed=_sound_speed(profiles, atlas),
        surface_temperature=profiles.surface_temperature.values,
        platform=platform,
        group=groups_of(platform, *place, time),
        gridded=profiles.gridded.values,
        depth=profiles.depth.values.astype(float),
        sst=None,
        sea_level=None,
        salinity=profiles.salinity.values,
    )


def _sound_speed(profiles: xr.Dataset, atlas: Atlas) -> np.ndarray:
    """A profile that has only temperature takes the atlas's salinity."""
    speed = profiles.sound_speed.values
    lacking = np.isnan(speed).all(1)
    lacking &= atlas.at_sea(profiles.latitude.values, profiles.longitude.values)
    if lacking.any():
        some, depth = profiles.isel(profile=lacking), profiles.depth.values
        latitude, longitude = some.latitude.values, some.longitude.values
        cells, weights = atlas.corners(latitude, longitude)
        nearest, which = np.unique(cells[range(len(cells)), weights.argmax(1)], return_inverse=True)
        salinity = atlas.salinity_at(nearest)[some.time.dt.month.values - 1, which]
        speed[lacking] = seawater.sound_speed(
            temperature=some.temperature.values,
            salinity=salinity @ interpolation(atlas.depth, depth),
            pressure=seawater.pressure_at(depth=depth, latitude=latitude[:, None]),
            latitude=latitude[:, None],
            longitude=longitude[:, None],
        )
    return speed


def _read(
    config: Config,
    atlas: Atlas,
    profile_files: list[Path],
    sst_files: list[Path],
    workspace: Workspace,
) -> Split:
    files: dict[Literal["sst", "sea_level"], list[Path]]
    files = {"sst": sst_files, "sea_level": config.paths("sea_level")}
    archives = {
        field: open_surface(paths, field, variable=config.variables.get(field))
        for field, paths in files.items()
        if paths
    }
    rejected: Counter[str] = Counter()
    matchups = _profiles(config, atlas, profile_files, rejected, workspace)
    if len(matchups) < FEWEST_PROFILES:
        raise InputError(
            f"{profile_files[0]}: {len(matchups)} usable profiles in seas that the atlas has; "
            f"training needs {FEWEST_PROFILES}"
        )
    if config.spots:
        apart = replace(workspace, folder=workspace.folder / "spots")
        spots = _profiles(config, atlas, config.paths("spots"), rejected, apart)
        squares = matchups.group.max() + 1 + squares_of(spots.latitude, spots.longitude)
        matchups = matchups.with_spots(replace(spots, group=squares))

    # Earlier fields are read too, since they make the normals; later ones never are.
    box, last = config.area.widened(REACH + 1), matchups.time.max()
    grids = {
        field: archive.mapped_grid(box, last, workspace) for field, archive in archives.items()
    }
    matchups = replace(matchups, sst=grids["sst"], sea_level=grids.get("sea_level"))
    for field, archive in archives.items():
        if not matchups.any_has_field(field):
            raise InputError(
                f"{files[field][0]}: the {'SST' if field == 'sst' else 'sea level'} "
                f"({_dates(archive.start[0], archive.end[-1] - DAY)}) does not overlap the "
                f"profiles ({_dates(matchups.time.min(), last)}) in time and place"
            )
    split = split_of(matchups, config.training, dict(+rejected))
    training, validation = ((~part.spots).sum() for part in (split.training, split.validation))
    if validation < 1 or training < FEWEST_PROFILES // 2:
        raise InputError(
            f"{profile_files[0]}: holding out {split.held_out} leaves {training} profiles to train "
            f"on and {validation} to validate on; change `training: hold_out` or `validation_from`"
        )
    return split


def _profiles(
    config: Config, atlas: Atlas, files: list[Path], rejected: Counter[str], workspace: Workspace
) -> Matchups:
    """Those at sea. The rest are counted in `rejected`."""
    profiles = read_profiles(
        files,
        depth=config.depth.levels,
        box=config.area if config.box else None,
        period=config.period,
        variables={
            k: name for k, name in config.variables.items() if k not in ("sst", "sea_level")
        },
        position=config.cast_position,
        time=config.time_of_casts,
        water=True,
        workspace=workspace,
    )
    at_sea = atlas.at_sea(profiles.latitude.values, profiles.longitude.values)
    rejected.update(profiles.attrs["rejected"])
    rejected["inland, or in a sea that the atlas lacks"] += int((~at_sea).sum())
    matchups = to_matchups(profiles, atlas)
    del profiles  # and with it the temperatures, before the rest is copied
    return matchups[at_sea]


def _dates(first: np.datetime64, last: np.datetime64) -> str:
    return f"{first.astype('datetime64[D]')} to {last.astype('datetime64[D]')}"
