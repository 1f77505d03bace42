"""Reading a large archive: in parts, on a cluster, to disk, and on from where it was killed."""

import os
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from distributed import LocalCluster

from made_up_sea import analysis, argo_rows, described, saved, sst_field
from sspkeras.config import Config
from sspkeras.dataset.loading import read_split
from sspkeras.history.atlas import built_in_atlas
from sspkeras.sources import open_surface, read_profiles
from sspkeras.sources.profiles import groups
from sspkeras.sources.surface import archive
from sspkeras.workspace import Workspace
from sspkeras_edge.geo import Box

DEPTH, BOX, NEW_YEAR = (
    np.array([10.0, 100, 500]),
    Box(9, 15, 175, -175),
    np.datetime64("2023-01-01"),
)


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(groups, "GROUP_FILES", 2)
    monkeypatch.setattr(archive, "_MAPPED_PERIODS", 10)


@pytest.fixture
def data(tmp_path):
    """Five files of four floats. The last repeats the first, and a stray field lies among them."""
    for n in range(5):
        casts = [(f"F{f}", NEW_YEAR + 10 * (n % 4) + f, 10 + f, 179 + n % 4 / 5) for f in range(4)]
        saved(argo_rows(casts), tmp_path / "argo" / f"{n}.nc")
    saved(sst_field(), tmp_path / "argo" / "2-stray.nc")
    saved(sst_field(range(45), step=1), tmp_path / "sst" / "sst.nc")
    return tmp_path


def counted(monkeypatch, owner, name, killed_after=None):
    """The calls that `owner.name` gets, through a `map_chunks` that takes none ahead."""
    calls, real = [], getattr(owner, name)

    def counting(*arguments, **keywords):
        if len(calls) == killed_after:
            raise Killed
        calls.append(arguments)
        return real(*arguments, **keywords)

    monkeypatch.setattr(owner, name, counting)
    for module in (groups, archive):
        monkeypatch.setattr(module, "map_chunks", lambda work, chunks, **_: map(work, chunks))
    return calls


def test_groups_of_files_give_what_one_reading_gives(data, caplog):
    units = {"z": "m", "lat": "degrees_north", "lon": "degrees_east"}
    grid = described(analysis(), t="degC", s="psu", **units).expand_dims(time=[NEW_YEAR])
    grid = grid.rename(t="temp", s="salt", z="depth")
    saved(grid[["temp"]], data / "argo" / "0-temperature.nc")  # far apart, yet read together
    saved(grid[["salt"]], data / "argo" / "9-salinity.nc")
    whole = read_profiles(data / "argo", depth=DEPTH)
    assert (whole.attrs["rejected"]["duplicate"], whole.gridded.sum()) == (4, 11)
    caplog.clear()
    found = read_profiles(data / "argo", depth=DEPTH, workspace=Workspace(data / "work"))
    xr.testing.assert_identical(found, whole)
    assert "2-stray.nc" in caplog.text


def test_reading_profiles_resumes_and_notices_changes(data, monkeypatch):
    def read(killed_after=None, depth=DEPTH):
        with monkeypatch.context() as patch:
            calls = counted(patch, groups, "_read_group", killed_after)
            found = read_profiles(data / "argo", depth=depth, workspace=Workspace(data / "work"))
        xr.testing.assert_identical(found, read_profiles(data / "argo", depth=depth))
        return len(calls)

    with pytest.raises(Killed):
        read(killed_after=2)
    assert (read(), read()) == (1, 0)
    saved(argo_rows([("F9", NEW_YEAR, 12, 179)]), data / "argo" / "1.nc")
    assert (read(), read(depth=DEPTH + 1)) == (1, 3)
    assert len(list((data / "work").iterdir())) == 3


def test_matching_resumes_from_a_torn_write_and_notices_changes(data, monkeypatch):
    def match(killed_after=None, box=BOX):
        fields, last = open_surface(data / "sst", "sst"), NEW_YEAR + 39
        with monkeypatch.context() as patch:
            calls = counted(patch, archive._Periods, "grid", killed_after)
            found = fields.mapped_grid(box, last, Workspace(data / "work"))
        np.testing.assert_equal(vars(found), vars(fields.grid(box, None, last)))
        return sum(len(periods.start) for (periods,) in calls)

    with pytest.raises(Killed):
        match(killed_after=2)
    (kept,) = (data / "work").iterdir()
    os.truncate(kept, kept.stat().st_size - 5)
    assert (match(), match()) == (21, 0)
    saved(sst_field(range(3, 48), step=1), data / "sst" / "sst.nc")
    assert (match(), match(box=BOX.widened(1))) == (37, 37)


@pytest.mark.slow
def test_a_cluster_gives_the_same_split_and_it_stays_on_disk(data, monkeypatch):
    monkeypatch.chdir(data)
    config, workspace = (
        Config(profiles="argo", sst="sst", box=[9, 15, 175, -175]),
        Workspace(data / "a"),
    )
    here = read_split(config, built_in_atlas(), workspace)
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **options) as cluster:
        workspace = replace(workspace, folder=data / "b", scheduler=cluster.scheduler_address)
        there = read_split(config, built_in_atlas(), workspace).training
        assert cluster.workers[0].state.executed_count == 3 + 4  # groups of files, and of days
    np.testing.assert_equal(there.inputs(), here.training.inputs())
    np.testing.assert_equal(there.sound_speed, here.training.sound_speed)
    for array in (there.sound_speed, there.salinity, there.sst.values):
        assert isinstance(array.base, np.memmap)
