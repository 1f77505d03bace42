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
SHAPE_STEP = {"compact": 3, "paper": 1}  # the paper's network reads EOFs cell by cell


def starting_history(atlas: Atlas, depth: np.ndarray, architecture: str) -> History:
    levels = depth if len(depth) <= MOST_LEVELS else model_levels(depth[-1])
    return atlas_history(atlas, np.append(levels, levels_below(depth)), SHAPE_STEP[architecture])


def fold_tables(
    start: History,
    atlas: Atlas,
    training: Matchups,
    fold: np.ndarray,
    advance: Callable[[], None] = lambda: None,
) -> list[Tables]:
    """Tables from every training sample; then without each fold in turn; then without any."""
    last = training.time.max()
    # Threads only wait for each other over thousands of small eigenproblems.
    with threadpool_limits(1):
        prior = with_surface(
            start, atlas, _until(training.sst, last), _until(training.sea_level, last)
        )
        fitting, packer = (
            HistoryFit(prior, atlas, training.observations(prior, atlas)),
            Packer(prior, atlas, training.depth),
        )
        tables = []
        for left_out in range(fold.max() + 1):
            tables.append(packer.pack(fitting.fit(fold != left_out)))
            advance()
        return [*tables, packer.pack(prior)]


def _until(grid: SurfaceGrid | None, last: np.datetime64) -> SurfaceGrid | None:
    if grid is None or grid.start[0] > last:
        return None
    count = grid.start.searchsorted(last, side="right")
    return replace(grid, values=grid.values[:count], start=grid.start[:count], end=grid.end[:count])
