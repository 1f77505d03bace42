"""The tables that a run trains and answers with."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from sspkeras.dataset.matchups import Matchups
from sspkeras.dataset.splits import Split
from sspkeras.fusion.packing import Packer
from sspkeras.fusion.tables import Tables
from sspkeras.history.atlas import Atlas
from sspkeras.history.fitting import HistoryFit
from sspkeras.history.history import History
from sspkeras.history.prior import atlas_history, with_surface
from sspkeras.levels import levels_below, model_levels
from sspkeras.workspace import Workspace
from sspkeras_edge.files import write_atomically
from sspkeras_edge.inference import SurfaceGrid
from sspkeras_edge.times import DAY, match_periods

MOST_LEVELS = 128  # finer profiles get their history on the standard levels
MOST_FIELD_VALUES = 25_000_000  # of a longer record, evenly spaced periods give the same normals
SHAPE_STEP = {"compact": 3, "paper": 1}  # the paper's network reads EOFs cell by cell


def prior_history(
    atlas: Atlas,
    training: Matchups,
    architecture: str,
    layer: tuple[SurfaceGrid, float] | None = None,
) -> History:
    """From the atlas, and the fields up to the last training profile."""
    assert training.year
    depth, last = training.depth, training.time.max()
    levels = depth if len(depth) <= MOST_LEVELS else model_levels(depth[-1])
    levels = np.append(levels, levels_below(depth))
    sst, sea_level = records_until(last, training.sst, training.sea_level)
    with threadpool_limits(1):
        start = atlas_history(atlas, levels, SHAPE_STEP[architecture], training.year)
        return with_surface(start, atlas, sst, sea_level, layer)


def fold_tables(
    prior: History, atlas: Atlas, training: Matchups, fold: np.ndarray, first: int = 0
) -> Iterator[Tables]:
    """Tables from every training profile; then without each fold in turn; then without any."""
    profiles, own_fold = training.without_spots(), fold[~training.spots]
    # Threads only wait for each other over thousands of small eigenproblems.
    with threadpool_limits(1):
        fitting = HistoryFit(prior, atlas, profiles.observations(prior))
        packer = Packer(prior, atlas, training.depth)
        for left_out in range(first, fold.max() + 1):  # no feature is made from salinity
            yield packer.pack(fitting.fit(own_fold != left_out, salinity=not left_out))
        yield packer.pack(prior)


def kept_tables(
    prior: Callable[[], History], atlas: Atlas, split: Split, workspace: Workspace, fingerprint: str
) -> list[Tables]:
    """`fold_tables`, less the work that an earlier attempt on the same data has done."""
    paths = [workspace.path(f"history-{n}.json", fingerprint) for n in range(split.fold.max() + 2)]
    tables = [Tables.from_config(json.loads(p.read_bytes())) for p in takewhile(Path.exists, paths)]

    def remaining() -> Iterator[Tables]:
        if len(tables) < len(paths):
            yield from fold_tables(prior(), atlas, split.training, split.fold, len(tables))

    for made in workspace.stage("Fitting the history", remaining(), len(tables), len(paths)):
        write_atomically(paths[len(tables)], json.dumps(made.get_config(compressed=False)).encode())
        tables.append(made)
    return tables


def records_until(last: np.datetime64, *grids: SurfaceGrid | None) -> list[SurfaceGrid | None]:
    """Each field's periods up to `last`. Of long records, evenly spaced ones.

    All are thinned to the same days, since the fields are regressed on each other.
    """
    records = [
        grid and _periods(grid, slice(match_periods(grid.start, last) + 1)) for grid in grids
    ]
    long = [record for record in records if record and record.values.size > MOST_FIELD_VALUES]
    if not long:
        return records
    step = max(
        (record.end[-1] - record.start[0]) * (record.values.size / len(record.start))
        for record in long
    )
    step = (step / MOST_FIELD_VALUES).astype("timedelta64[D]") + 1
    days = np.arange(min(record.start[0] for record in long), last + DAY, step)

    def thinned(record: SurfaceGrid) -> SurfaceGrid | None:
        if record.values.size <= MOST_FIELD_VALUES:
            return record
        return _periods(record, np.unique(match_periods(record.start, days).clip(0)))

    return [record and thinned(record) for record in records]


def _periods(grid: SurfaceGrid, kept: slice | np.ndarray) -> SurfaceGrid | None:
    some = replace(grid, values=grid.values[kept], start=grid.start[kept], end=grid.end[kept])
    return some if len(some.start) else None
