from dataclasses import replace

import numpy as np
import pytest

from sspkeras.dataset.matchups import Matchups
from sspkeras.fusion.tables import Tables
from sspkeras.history.atlas import built_in_atlas
from sspkeras.history.fitting import HistoryFit
from sspkeras.history.hints import HINTS, fit_hints
from sspkeras.history.history import interpolate
from sspkeras.history.normals import Normal
from sspkeras.history.prior import atlas_history, with_surface
from sspkeras.history.seasons import harmonics
from sspkeras.levels import levels_below, model_levels, thickness
from sspkeras.training.folds import fold_tables
from sspkeras_edge.inference.stencil import SurfaceGrid
from sspkeras_edge.times import day_of_year

DEPTH = model_levels(2000)
HERE = np.array([22.5]), np.array([160.5])


@pytest.fixture(scope="module")
def atlas():
    return built_in_atlas()


@pytest.fixture(scope="module")
def prior(atlas):
    return with_surface(
        atlas_history(atlas, np.append(DEPTH, levels_below(DEPTH)), 3, 2011.5), atlas, None, None
    )


def made_up(atlas, prior, count, departure):
    """Profiles around HERE: the prior plus `departure(day, random)`."""
    random = np.random.default_rng(1)
    latitude, longitude = (centre + random.uniform(-4, 4, count) for centre in HERE)
    time = np.datetime64("2010-01-01T00:00:00") + random.integers(0, 6 * 365 * 86400, count)
    day = day_of_year(time)
    speed = prior.speed.at(atlas, latitude, longitude, day)[:, : len(DEPTH)]
    speed = (speed + departure(day, random)).astype(np.float32)
    group, nothing = np.arange(count) % 60, np.full(count, np.nan)
    rest = group.astype(str), group, np.zeros(count, bool), DEPTH, None, None
    return Matchups(latitude, longitude, time, speed, nothing, *rest)


def test_planted_modes_and_a_planted_seasonal_mean_are_recovered(atlas, prior):
    share = thickness(prior.depth)[: len(DEPTH)]
    share /= share.sum()
    waves = np.cos(np.pi * np.outer(DEPTH / 2000, [1, 3, 2]))
    modes = np.linalg.qr(waves * np.sqrt(share)[:, None])[0].T / np.sqrt(share)
    sizes, surface = np.array([3.0, 1.5, 0.7]), np.exp(-DEPTH / 100)

    def departure(day, random):
        wave = 2 * harmonics(day)[:, 1:2] * surface
        return 1.5 + wave + random.standard_normal((len(day), 3)) * sizes @ modes

    matchups = made_up(atlas, prior, 6000, departure)
    fitted = HistoryFit(prior, atlas, matchups.observations(prior)).fit(
        np.ones(len(matchups), bool)
    )
    found = interpolate(fitted.eofs, *HERE)[0, :, : len(DEPTH)]
    assert abs(found * share @ modes.T) == pytest.approx(np.diag(sizes), abs=0.2)
    for day, wave in ((0.0, 2), (182.6, -2)):
        new, old = (h.speed.at(atlas, *HERE, np.array([day]))[0] for h in (fitted, prior))
        assert (new - old)[: len(DEPTH)] == pytest.approx(1.5 + wave * surface, abs=0.7)
    assert fitted.trust[112, 340] > 0.95
    assert fitted.trust[60, 250] == 0
    assert (fitted.speed.mean[60, 250] == prior.speed.mean[60, 250]).all()


def test_a_label_reaches_every_table_but_its_own_folds(atlas, prior):
    matchups = made_up(atlas, prior, 120, lambda day, random: random.normal(0, 1, (len(day), 1)))
    fold = (matchups.group % 2 + 1).astype(np.int32)
    own = (fold == 1)[:, None]
    changed = replace(matchups, sound_speed=matchups.sound_speed + np.float32(8) * own)
    before, after = ([*fold_tables(prior, atlas, some, fold)] for some in (matchups, changed))
    same = [
        all(np.array_equal(one[name].codes, two[name].codes) for name in one.lookups)
        for one, two in zip(before, after, strict=True)
    ]
    assert same == [False, True, False, True]  # all, without fold 1, without fold 2, the prior

    stored = Tables.from_config(before[-1].get_config())
    for table, climate, usual, worst in (
        ("mean", prior.speed, 0.15, 3),
        ("salinity_mean", prior.salinity, 0.03, 1),
    ):
        unpacked = stored[table].decoded(stored[table].codes)["annual"]
        error = abs(unpacked - climate.mean[..., : len(DEPTH)])[atlas.sea]
        assert error.mean() < usual
        assert np.quantile(error, 0.9999) < worst


def test_a_correction_fades_below_short_casts_without_a_step(atlas, prior):
    matchups = made_up(atlas, prior, 300, lambda day, random: np.where(DEPTH <= 300, 4.0, np.nan))
    fitted = HistoryFit(prior, atlas, matchups.observations(prior)).fit(
        np.ones(len(matchups), bool)
    )
    change = (fitted.speed.mean - prior.speed.mean)[112, 340]
    assert change[DEPTH.searchsorted(300)] == pytest.approx(4, abs=0.4)
    assert abs(np.diff(change)).max() < 0.4
    assert abs(change[len(DEPTH) - 1]) < 0.3


def test_a_normal_is_the_fields_seasonal_cycle_and_needs_half_a_year():
    months = np.arange("2000-01", "2020-02", dtype="datetime64[M]").astype("datetime64[s]")
    cycle = harmonics(day_of_year(months[:-1] + np.diff(months) / 2)) @ [0.8, 0.1, -0.05, 0, 0]
    values = np.broadcast_to(cycle[:, None, None], (len(cycle), 4, 4)).astype(np.float32)
    normal = Normal.unknown().corrected(SurfaceGrid(10, 178, values, months[:-1], months[1:]))
    assert normal.terms[101, 0] == pytest.approx([0.8, 0.1, -0.05, 0, 0], abs=0.005)
    assert normal.known.sum() == 16
    short = SurfaceGrid(10, 178, values[:3], months[:3], months[1:4])
    assert not Normal.unknown().corrected(short).known.any()


def test_older_profiles_are_brought_to_the_models_year(atlas, prior):
    matchups = made_up(atlas, prior, 50, lambda day, random: 0)
    faster = matchups.brought_to(2033, atlas).sound_speed - matchups.sound_speed
    assert faster[:, 0].mean() == pytest.approx(20 * 0.02 * 2.3, abs=0.15)  # 0.02 C a year
    assert 0 < faster[:, -1].mean() < 0.1


def test_hints_recover_how_sea_level_goes_with_the_pattern_of_sst():
    months = np.arange("2000-01", "2020-02", dtype="datetime64[M]").astype("datetime64[s]")
    warmth = np.random.default_rng(0).standard_normal((240, 12, 12), np.float32)
    eastward = np.roll(warmth, -1, 2) - np.roll(warmth, 1, 2)
    eastward = (eastward + np.roll(eastward, 1, 1) + np.roll(eastward, -1, 1)) / 3
    fields = warmth, 0.05 * warmth - 0.02 * eastward
    hints = fit_hints(*(SurfaceGrid(10, 150, x, months[:-1], months[1:]) for x in fields))
    found = dict(zip(HINTS, hints[106, 336], strict=True))
    planted = {"own": 0.05, "around": 0, "northward": 0, "eastward": -0.02, "reading": 0.05}
    assert found == pytest.approx(planted, abs=0.006)
