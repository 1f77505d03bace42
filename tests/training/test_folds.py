"""The history of a large job: thinned records, and tables that outlast a kill."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from export_samples import BUOY_BOX, built_in
from sspkeras.models.graph import stages
from sspkeras.training import folds
from sspkeras.workspace import Workspace
from sspkeras_edge.inference import SurfaceGrid


def daily(first, stop):
    start = np.arange(first, stop, dtype="datetime64[D]").astype("datetime64[s]")
    return SurfaceGrid(0, 0, np.zeros((len(start), 2, 5), np.float32), start, start + 86400)


def test_long_records_are_thinned_to_the_same_days(monkeypatch):
    monkeypatch.setattr(folds, "MOST_FIELD_VALUES", 4000)
    fields = daily("2004", "2026"), daily("2017-02-13", "2026"), daily("2024", "2026")
    last = np.datetime64("2024-12-31T12:00:00")
    sst, sea_level, short, late = folds.records_until(last, *fields, daily("2025", "2026"))
    assert 350 < len(sst.start) <= 400
    assert sst.start[-1] <= last
    assert np.isin(sea_level.start, sst.start).sum() > 130
    assert (len(short.start), late) == (366, None)


def test_only_the_tables_that_are_lacking_are_fitted(tmp_path, monkeypatch):
    small, fitted = stages(built_in())[0].tables.cropped(BUOY_BOX), []

    def fold_tables(prior, atlas, training, fold, first):
        for n in range(first, 4):
            fitted.append(n)
            if fitted == [0, 1, 2]:
                raise KeyboardInterrupt
            yield replace(small, year=2000 + n)

    def years(data):
        split = SimpleNamespace(training=None, fold=np.array([1, 2]))
        return [t.year for t in folds.kept_tables(list, None, split, Workspace(tmp_path), data)]

    monkeypatch.setattr(folds, "fold_tables", fold_tables)
    with pytest.raises(KeyboardInterrupt):
        years("some data")
    assert years("some data") == years("some data") == years("other") == [2000, 2001, 2002, 2003]
    assert fitted == [0, 1, 2, 2, 3, 0, 1, 2, 3]
