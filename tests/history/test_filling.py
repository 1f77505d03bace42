import numpy as np
import pytest

from sspkeras.history.components import Components
from sspkeras.history.filling import Links, fill

DEPTH = np.arange(0.0, 1001, 50)
OCEAN = np.column_stack([4 + 20 * np.exp(-DEPTH / 300), np.full(len(DEPTH), 35)])


def strip(floors, sills):
    """Cells in a row, each linked to the next unless the sill is None. The first is measured."""
    west = np.array([cell for cell, sill in enumerate(sills) if sill is not None])
    links = Links(np.stack([west, west + 1]), np.array(sills)[west].astype(int), np.array(floors))
    water = np.full((len(DEPTH), len(floors), 12, 2), np.nan, np.float32)
    water[:, 0] = OCEAN[:, None]
    return links, water


def test_open_water_is_shared_and_a_basin_keeps_the_water_of_its_sill():
    links, water = strip([1000, 1000, 1000], [1000, 200])
    fill(links, DEPTH, water)
    np.testing.assert_allclose(water[:, 1, 0], OCEAN, atol=1e-4)
    np.testing.assert_allclose(water[DEPTH <= 200, 2, 0], OCEAN[DEPTH <= 200], atol=1e-4)
    warming = water[-1, 2, 0, 0] - OCEAN[DEPTH == 200, 0].item()
    assert warming == pytest.approx(0.125, abs=0.01)  # by compression over 800 m


def test_water_comes_from_afar_by_sea_rather_than_across_land():
    links, water = strip([1000] * 5, [1000, 1000, 1000, None])
    water[:, 4] = 10, 20
    fill(links, DEPTH, water)
    np.testing.assert_allclose(water[:, 3, 0], OCEAN, atol=1e-4)


def test_a_shelf_goes_on_into_the_water_that_it_slopes_to_without_a_step():
    links, water = strip([1000, 100, -1], [100, None])
    water[DEPTH <= 100, 1] = OCEAN[DEPTH <= 100, None] + [3, 0]
    fill(links, DEPTH, water)
    excess = water[:, 1, 0, 0] - OCEAN[:, 0]
    assert 0.5 < excess[3] < 3
    assert excess[-1] == pytest.approx(0, abs=0.05)
    assert np.isnan(water[:, 2]).all()


def test_a_background_serves_only_below_the_given_water():
    links, water = strip([1000, 1000], [1000])
    background = np.broadcast_to(OCEAN[:, None, None] - [1, 0], (len(DEPTH), 2, 1, 2))
    water[DEPTH > 200] = np.nan
    fill(links, DEPTH, water, background)
    excess = water[:, :, 0, 0] - background[:, :, 0, 0]
    np.testing.assert_allclose(excess[DEPTH <= 200], 1, atol=1e-4)
    assert (np.diff(excess[DEPTH >= 200], axis=0) < 0).all()
    assert excess[-1].max() < 0.02


def test_filled_water_is_never_frozen():
    links, water = strip([1000, 1000], [1000])
    water[:, 0, :, 0] = np.where(DEPTH <= 500, 4, -1)[:, None]
    water[DEPTH <= 500, 1] = -1.8, 35
    fill(links, DEPTH, water)
    assert water[..., 0].min() == pytest.approx(-2.33, abs=0.01)  # freezing, at 550 m


def test_components_keep_profiles_to_a_third_of_a_step_at_each_depth():
    values = np.random.default_rng(0).normal(10, 3, (12, 300, 4))
    cells, step = np.arange(300) * 7, np.array([0.2, 0.2, 0.05, 0.05])
    error = Components.fit(cells, values, step).profiles(cells[::-2]) - values[:, ::-2]
    np.testing.assert_allclose(error.std((0, 1)) / step, 0.29, atol=0.02)
