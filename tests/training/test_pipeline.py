"""What the network is shown: each row's own tables, varied fields, and imagined profiles."""

from dataclasses import replace

import numpy as np
import pytest

from export_samples import built_in
from sspkeras.dataset.matchups import Matchups
from sspkeras.models.graph import runner, stages
from sspkeras.training import variation
from sspkeras.training.distillation import imagine
from sspkeras.training.pipeline import WITHOUT_HISTORY, Supply, training_batches, validation_batches
from sspkeras_edge.geo import Box
from sspkeras_edge.inference import SurfaceGrid

COUNT = 2000


@pytest.fixture(scope="module")
def fusion():
    whole = stages(built_in())[0]
    return whole.with_tables(whole.tables.cropped(Box(20, 40, -65, -40)))


@pytest.fixture(scope="module")
def matchups(fusion):
    """Profiles of 2010 at 1500 m/s. Each month's SST is 20 C plus a tenth of its number."""
    random, depth = np.random.default_rng(0), fusion.tables.depth
    months = np.arange("2010-01", "2012-02", dtype="datetime64[M]").astype("datetime64[s]")
    values = (
        np.ones((24, 30, 40), np.float32) * (20 + np.arange(24, dtype="f4") / 10)[:, None, None]
    )
    return Matchups(
        latitude=random.uniform(28, 32, COUNT),
        longitude=random.uniform(-55, -50, COUNT),
        time=months[4] + random.integers(0, 240 * 86400, COUNT),
        sound_speed=np.full((COUNT, len(depth)), 1500, np.float32),
        surface_temperature=np.full(COUNT, 23, np.float32),
        platform=np.full(COUNT, ""),
        group=np.arange(COUNT),
        gridded=np.zeros(COUNT, bool),
        depth=depth,
        sst=SurfaceGrid(15, -70, values, months[:24], months[1:]),
        sea_level=None,
    )


def with_trust(tables, trust):
    codes = tables["mean"].codes.copy()
    codes[..., -1] = 16 * trust
    return replace(tables, lookups=tables.lookups | {"mean": replace(tables["mean"], codes=codes)})


def test_a_row_reads_its_own_folds_tables(fusion, matchups):
    """Each table is marked by its trust, and each row's fold by how many levels it has."""
    fold = np.arange(COUNT, dtype=np.int32) % 2 + 1
    short = np.where((fold == 1)[:, None] & (matchups.depth > 0), np.nan, matchups.sound_speed)
    folded = fusion.with_tables(*(with_trust(fusion.tables, n) for n in (1, 0.25, 0.5, 0)))
    supply = Supply(replace(matchups, sound_speed=short), fold, COUNT)
    ((features, target),) = training_batches(folded, [supply], range(1), COUNT, seed=0)
    trust = features["context"].numpy()[:, list(fusion.features.context).index("trust")].round(1)
    in_first = target.numpy()[:, :, 3].sum(1) == 1
    assert set(trust[in_first]) == {0, np.float32(0.2)}  # 0 is the table that saw no profile
    assert set(trust[~in_first]) == {0, 0.5}
    assert np.mean(trust == 0) == pytest.approx(WITHOUT_HISTORY, abs=0.03)


def test_batches_depend_only_on_the_seed_and_the_epoch(fusion, matchups):
    def contexts(epochs, seed):
        supply = Supply(matchups, np.zeros(COUNT, np.int32), 64)
        batches = training_batches(fusion, [supply], epochs, 64, seed)
        return [features["context"].numpy() for features, _ in batches]

    first, second = contexts(range(2), 0)
    assert (contexts(range(1, 2), 0)[0] == second).all()
    assert (first != second).any()


def test_a_validation_target_decodes_to_the_measured_profile(fusion, matchups):
    ((_, target),) = validation_batches(fusion, matchups[:50])
    _, prior = fusion.call(matchups[:50].inputs())
    decoded = prior["history"] + prior["response"] + target[:, :, 1] * target[:, :, 2]
    np.testing.assert_allclose(decoded, 1500, atol=1e-3)


def test_fields_are_varied_in_the_stated_shares_and_never_from_the_future(matchups):
    sst, sea_level = variation.varied_fields(matchups, np.random.default_rng(0))
    assert not sea_level.usable.any()
    assert np.mean(~sst.usable) == pytest.approx(variation.NO_SST, abs=0.02)
    assert 0.5 * variation.OLD < np.mean(sst.age > 20) * 1.4 < 1.5 * variation.OLD
    typed, monthly = sst.usable & (sst.period == 0), sst.usable & (sst.period > 20)
    assert sst.values[typed, 2, 2].mean() == pytest.approx(23, abs=0.1)
    typed &= sst.age == 0
    assert sst.values[typed, 2, 2].std() == pytest.approx(variation.READING_NOISE, abs=0.07)
    as_known = matchups.stencils("sst").values[monthly, 2, 2]
    assert (np.nanmean(sst.values[monthly], (1, 2)) < as_known + 0.2).all()
    assert (sst.age[monthly] + sst.period[monthly] >= 0).all()


def test_imagined_profiles_scatter_around_what_the_teachers_expect(fusion, matchups):
    model, few = built_in(), matchups[:40]
    imagined = imagine(fusion, [stages(model)[1]], few, seed=0)
    assert len(imagined) > 30 * len(few)
    assert imagined.time.max() < np.datetime64("2011-01-01")
    plain = imagined[np.isnan(imagined.surface_temperature)]
    answer = runner(model)(plain.inputs())
    assert np.median(abs(plain.expected - answer["sound_speed"])) < 0.1
    z = (plain.sound_speed - plain.expected) / answer["sound_speed_std"]
    assert z.mean() == pytest.approx(0, abs=0.1)
    assert z.std() == pytest.approx(0.9, abs=0.3)


def test_a_seasons_bias_in_the_spots_cancels_out(fusion, matchups):
    spots = replace(
        matchups, spot=np.ones(COUNT, bool), sst=None, surface_temperature=np.full(COUNT, np.nan)
    )
    ((_, target),) = training_batches(
        fusion, [Supply(spots, np.zeros(COUNT, np.int32), COUNT)], range(1), COUNT, seed=0
    )
    departure = target.numpy()[:, 0, 1]
    assert abs(departure.mean()) < 0.1 * abs(departure).mean()
