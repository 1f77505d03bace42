"""The tables that a run trains and answers with."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from sspkeras.dataset.matchups import Matchups
from sspkeras.fusion.packing import Packer
from sspkeras.fusion.tables import Tables
from sspkeras.history.atlas import Atlas
from sspkeras.history.fitting import HistoryFit
from sspkeras.history.history import History
from sspkeras.history.prior import atlas_history, with_surface
from sspkeras.levels import levels_below, model_levels
from sspkeras_edge.inference import SurfaceGrid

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
    fields = record_until(training.sst, last), record_until(training.sea_level, last)
    with threadpool_limits(1):
        start = atlas_history(atlas, levels, SHAPE_STEP[architecture], training.year)
        return with_surface(start, atlas, *fields, layer)


def fold_tables(
    prior: History,
    atlas: Atlas,
    training: Matchups,
    fold: np.ndarray,
    advance: Callable[[], None] = lambda: None,
) -> list[Tables]:
    """Tables from every training profile; then without each fold in turn; then without any."""
    profiles, own_fold = training[~training.spots], fold[~training.spots]
    # Threads only wait for each other over thousands of small eigenproblems.
    with threadpool_limits(1):
        fitting = HistoryFit(prior, atlas, profiles.observations(prior))
        packer, tables = Packer(prior, atlas, training.depth), []
        for left_out in range(fold.max() + 1):  # no feature is made from salinity
            tables.append(packer.pack(fitting.fit(own_fold != left_out, salinity=not left_out)))
            advance()
        return [*tables, packer.pack(prior)]


def record_until(grid: SurfaceGrid | None, last: np.datetime64) -> SurfaceGrid | None:
    if grid is None or grid.start[0] > last:
        return None
    count = int(grid.start.searchsorted(last, side="right"))
    kept = slice(0, count, count * grid.values[0].size // MOST_FIELD_VALUES + 1)
    return replace(grid, values=grid.values[kept], start=grid.start[kept], end=grid.end[kept])
