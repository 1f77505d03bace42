"""The samples that a config names, and how they are split."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
import xarray as xr

from sspkeras.config import Config, Training
from sspkeras.dataset.matchups import Matchups
from sspkeras.dataset.simulation import write_simulated_ocean
from sspkeras.history.atlas import Atlas
from sspkeras.sources import open_surface, read_profiles
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box
from sspkeras_edge.inference import REACH, SurfaceGrid
from sspkeras_edge.times import DAY

FOLDS = 6
FEWEST_PROFILES = 6


@dataclass(frozen=True)
class Split:
    """`fold` numbers each training sample's fold from 1."""

    training: Matchups
    validation: Matchups
    fold: np.ndarray
    held_out: str
    rejected: dict[str, int]


def read_split(config: Config, atlas: Atlas) -> Split:
    if not config.simulate:
        return _read(config, atlas, config.paths("profiles"), config.paths("sst"))
    assert config.period
    with TemporaryDirectory() as folder:
        profiles, sst = write_simulated_ocean(Path(folder), atlas, config.area, config.period)
        return _read(config, atlas, profiles, [sst])


def to_matchups(
    profiles: xr.Dataset, sst: SurfaceGrid | None, sea_level: SurfaceGrid | None
) -> Matchups:
    time, platform = profiles.time.values.astype("datetime64[s]"), profiles.platform.values
    return Matchups(
        latitude=profiles.latitude.values,
        longitude=profiles.longitude.values,
        time=time,
        sound_speed=profiles.sound_speed.values,
        surface_temperature=profiles.surface_temperature.values,
        platform=platform,
        group=_groups(platform, time),
        gridded=profiles.gridded.values,
        depth=profiles.depth.values.astype(float),
        sst=sst,
        sea_level=sea_level,
    )


def _read(config: Config, atlas: Atlas, profile_files: list[Path], sst_files: list[Path]) -> Split:
    variables = {str(quantity): name for quantity, name in config.variables.items()}
    files: dict[Literal["sst", "sea_level"], list[Path]]
    files = {"sst": sst_files, "sea_level": config.paths("sea_level")}
    archives = {
        field: open_surface(paths, field, variable=variables.get(field))
        for field, paths in files.items()
        if paths
    }
    profiles = read_profiles(
        profile_files,
        depth=config.depth.levels,
        box=config.area if config.box else None,
        period=config.period,
        variables={k: name for k, name in variables.items() if k not in files},
        position=config.cast_position,
        time=config.time_of_casts,
    )
    rejected = Counter(profiles.attrs["rejected"])
    at_sea = atlas.at_sea(profiles.latitude.values, profiles.longitude.values)
    rejected["inland, or in a sea that the atlas lacks"] = int((~at_sea).sum())
    profiles = profiles.isel(profile=at_sea)
    if at_sea.sum() < FEWEST_PROFILES:
        raise InputError(
            f"{profile_files[0]}: {at_sea.sum()} usable profiles in seas that the atlas has; "
            f"training needs {FEWEST_PROFILES}"
        )

    # Earlier fields are read too, since they make the normals; later ones never are.
    box: Box = config.area.widened(REACH + 1)
    last = profiles.time.values.max().astype("datetime64[s]")
    grids = {field: archive.grid(box, None, last) for field, archive in archives.items()}
    matchups = to_matchups(profiles, grids["sst"], grids.get("sea_level"))
    for field, grid in grids.items():
        if not matchups.has_field(grid).any():
            start, end = archives[field].start[0], archives[field].end[-1] - DAY
            raise InputError(
                f"{files[field][0]}: the {'SST' if field == 'sst' else 'sea level'} "
                f"({_dates(start, end)}) does not overlap the profiles "
                f"({_dates(matchups.time.min(), last)}) in time and place"
            )
    held, rule = _held_out(matchups, config.training)
    if held.sum() < 1 or (~held).sum() < FEWEST_PROFILES // 2:
        raise InputError(
            f"{profile_files[0]}: holding out {rule} leaves {(~held).sum()} profiles to train on "
            f"and {held.sum()} to validate on; change `training: hold_out` or `validation_from`"
        )
    training = matchups[~held]
    _, group = np.unique(training.group, return_inverse=True)
    fold = (group % FOLDS + 1).astype(np.int32)
    return Split(training, matchups[held], fold, rule, dict(+rejected))


def _groups(platform: np.ndarray, time: np.ndarray) -> np.ndarray:
    """By float; else by year or, where there are too few of those, by month, day or cast."""
    names, number = np.unique(platform.astype(str), return_inverse=True)
    by_float = (names != "")[number] & ((names != "").sum() >= 4)
    for unit in "YMDs":
        periods, period = np.unique(time.astype(f"datetime64[{unit}]"), return_inverse=True)
        if len(periods) >= 3:
            break
    else:
        period = np.arange(len(time))
    return np.where(by_float, number, len(names) + period)


def _held_out(matchups: Matchups, training: Training) -> tuple[np.ndarray, str]:
    floats = np.unique(matchups.platform[matchups.platform != ""])
    by_float = training.hold_out == "float" or (
        training.hold_out == "auto" and len(floats) >= 20 and not training.validation_from
    )
    if by_float:
        count = max(round(training.validation_share * len(floats)), 1)
        # Not the training seed: runs with different seeds must be judged on the same floats.
        chosen = np.random.default_rng(0).permutation(floats)[:count]
        return np.isin(matchups.platform, chosen), f"{len(chosen)} of {len(floats)} floats"
    if training.validation_from:
        first = np.datetime64(training.validation_from, "s")
    else:
        first = np.sort(matchups.time)[int(len(matchups) * (1 - training.validation_share))]
    return matchups.time >= first, f"profiles from {first.astype('datetime64[D]')} on"


def _dates(first: np.datetime64, last: np.datetime64) -> str:
    return f"{first.astype('datetime64[D]')} to {last.astype('datetime64[D]')}"
