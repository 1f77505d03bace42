import numpy as np
import pytest

from scored_samples import samples_of
from sspkeras.evaluation.cases import Cases
from sspkeras.evaluation.rivals import rival_estimates
from sspkeras.evaluation.rivals.neighbours import from_neighbours
from sspkeras.evaluation.rivals.seof import seof_regression
from sspkeras.history.atlas import built_in_atlas
from sspkeras_edge.inference.stencil import Stencils

DEPTH = np.array([0, 100, 300, 800.0])


def grid(values, time="2020-06-15", west=158.5):
    """Five by five cells on the equator, each with one speed at every depth."""
    row, column = np.divmod(np.arange(25), 5)
    speed = np.repeat(np.reshape(values, (25, 1)), len(DEPTH), 1) + 1500
    return samples_of(speed, DEPTH, row - 1.5, west + column, time, gridded=True)


@pytest.mark.parametrize("west", [158.5, 177.5, -2.5])
@pytest.mark.parametrize("same_month", [False, True])
def test_only_the_eight_neighbours_count(west, same_month):
    values = np.full((5, 5), 100.0)
    values[1:4, 1:4] = [[0, 6, 0], [6, 100, 6], [0, 6, 0]]
    cells = grid(values, west=west)
    sitp, mean = from_neighbours(cells, cells[12:13], same_month=same_month)
    np.testing.assert_allclose(mean, 1503)
    np.testing.assert_allclose(sitp, 1504, atol=0.01)  # a corner has half a side's weight


def test_history_is_the_mean_of_that_month_over_the_years():
    times = np.repeat(["2018-12-15", "2019-12-15", "2019-06-15", "2019-01-15"], 25)
    one = grid(np.zeros(25))
    speed = np.repeat([1502, 1504, 1550, 1560], 25)[:, None] + 0 * DEPTH
    place = np.tile(one.latitude, 4), np.tile(one.longitude, 4)
    known, wanted = samples_of(speed, DEPTH, *place, times), grid(np.zeros(25), "2020-12-15")[12:13]
    np.testing.assert_allclose(from_neighbours(known, wanted), 1503)
    assert np.isnan(from_neighbours(known, wanted, same_month=True)).all()


def test_a_short_neighbour_counts_only_where_it_was_measured():
    known = samples_of([[1510, 1510, np.nan, np.nan], [1500] * 4], DEPTH, [19.5, 21.5])
    _, mean = from_neighbours(known, samples_of([1500] * 4, DEPTH))
    np.testing.assert_allclose(mean[0], [1505, 1505, 1500, 1500])


def fields_and_profiles(count, seed, west):
    """The atlas, plus one shape for SST and another for sea level."""
    random, atlas = np.random.default_rng(seed), built_in_atlas()
    place = 20 + random.uniform(0, 2, count), west + random.uniform(0, 2, count)
    warmth, height = random.normal(0, 1, count), random.normal(0, 0.1, count)
    fields = Stencils.of_readings(28 + warmth), Stencils.of_readings(1 + height)
    cases = Cases(samples_of(np.zeros((count, 4)), DEPTH, *place), *fields)
    signal = np.outer(warmth, [2.5, 1, 0, 0]) + np.outer(height, [0, 20, 40, 10])
    cases.matchups.sound_speed[:] = cases.matchups.atlas_speed(atlas, DEPTH) + 2 + signal
    return cases


@pytest.mark.parametrize("west", [160, 179])
def test_seof_recovers_a_linear_response(west):
    known, wanted = fields_and_profiles(400, 0, west), fields_and_profiles(50, 1, west)
    known.matchups.sound_speed[::20, -1] = np.nan
    error = seof_regression(known, wanted, built_in_atlas()) - wanted.matchups.sound_speed
    assert wanted.matchups.sound_speed.std(0).min() > 0.8
    assert error.std() < 0.15
    assert abs(error.mean()) < 0.1


def test_rivals_give_the_atlas_far_from_their_data_and_say_so():
    known, wanted = fields_and_profiles(50, 0, 160), fields_and_profiles(3, 1, -40)
    found = rival_estimates(wanted, known, built_in_atlas(), DEPTH)
    assert set(found) == {"seof_r", "sitp", "mean", "atlas"}
    for name in ("seof_r", "sitp", "mean"):
        assert found[name].from_atlas == 3
        expected = wanted.matchups.atlas_speed(built_in_atlas(), DEPTH)
        np.testing.assert_allclose(found[name].sound_speed, expected)
