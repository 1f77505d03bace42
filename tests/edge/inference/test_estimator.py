"""What every answer promises, through the built-in model."""

from copy import deepcopy

import numpy as np
import pytest

from sspkeras_edge import Cast, Estimator, InputError, Status, SurfaceGrid
from sspkeras_edge.reading import checked_casts
from sspkeras_edge.times import DAY, parse_time

HERE, WHEN = (-20.3, 80.4), parse_time("2026-02-01T06:00")
DIVE = np.arange(2.0, 201, 2)


@pytest.fixture(scope="module")
def estimator():
    return Estimator()


@pytest.fixture(scope="module")
def plain(estimator):
    return estimator.estimate(*HERE, WHEN, sst=27.0)


def field(value, age=-0.25):
    end = np.array([WHEN - round(age * 86400)])
    return SurfaceGrid(-26, 75, np.full((1, 11, 11), value, np.float32), end - DAY, end)


def dive(plain, *, north=0.0, days_ago=0, depth=DIVE):
    """A cast through a warm eddy."""
    warmer = 5 * (1 - np.exp(-depth / 80)) + 0.3 * np.sin(depth / 3)
    speed = np.interp(depth, plain.depth, plain.sound_speed) + warmer
    return Cast(HERE[0] + north, HERE[1], WHEN - days_ago * DAY, depth, speed)


def test_the_surface_follows_sst_and_the_deep_does_not(estimator, plain):
    warmer = estimator.estimate(*HERE, WHEN, sst=28.0)
    assert plain.status == Status.OK
    assert plain.speed_at(0) == pytest.approx(1539.2, abs=1)  # TEOS-10 at 27 C and salinity 35
    assert 1.4 < warmer.speed_at(0) - plain.speed_at(0) < 2.6
    assert abs(warmer.speed_at(1800) - plain.speed_at(1800)) < 0.2


def test_old_sst_is_stale_then_climatology_and_the_spread_widens(estimator):
    answers = [estimator.estimate(*HERE, WHEN, sst=field(27, age)) for age in (0, 2.9, 15, 200)]
    assert [str(answer.status) for answer in answers] == ["ok", "ok", "stale", "climatology"]
    assert [answer.sst_age for answer in answers] == pytest.approx([0, 2.9, 15, None], abs=1e-3)
    assert (np.diff([answer.sound_speed_std[0] for answer in answers[1:]]) > 0).all()
    assert answers[-1].sound_speed == pytest.approx(estimator.estimate(*HERE, WHEN).sound_speed)


def test_high_sea_level_means_a_fast_thermocline(estimator):
    low, high = (estimator.estimate(*HERE, WHEN, sst=27, sea_level=field(m)) for m in (0.9, 1.1))
    assert high.speed_at(200) > low.speed_at(200) + 2


def test_half_a_stencil_gives_nearly_the_whole_ones_answer(estimator):
    whole, half = field(27), field(27)
    half.values[:, :, 6:] = np.nan
    one, other = (estimator.estimate(*HERE, WHEN, sst=sst) for sst in (whole, half))
    assert other.status == Status.OK
    assert (abs(one.sound_speed - other.sound_speed) < 0.5 * one.sound_speed_std).all()


def test_only_the_mixed_layer_follows_an_unheard_of_sst_and_the_doubt_goes_below(estimator):
    strange, none = estimator.estimate(*HERE, WHEN, sst=12), estimator.estimate(*HERE, WHEN)
    assert strange.status == Status.CLIMATOLOGY
    assert strange.temperature[0] == pytest.approx(12, abs=0.1)
    assert abs(strange.sound_speed - none.sound_speed)[none.depth > 300].max() < 3
    assert (strange.sound_speed_std / none.sound_speed_std)[none.depth == 100] > 2


def test_an_unchecked_shelf_sea_is_climatology(estimator):
    assert estimator.estimate(55, 3, "2026-08-01", sst=16).status == Status.CLIMATOLOGY


def test_either_longitude_convention_gives_the_same_answer(estimator):
    east, west = (estimator.estimate(45.2, x, WHEN, sst=9).sound_speed for x in (200, -160))
    assert (east == west).all()


@pytest.mark.parametrize(
    ("one", "other"), [((0, 179.999), (0, -179.999)), ((1e-3, -20), (-1e-3, -20))]
)
def test_nothing_jumps_at_the_date_line_or_the_equator(estimator, one, other):
    speeds = [estimator.estimate(*place, WHEN, sst=28).sound_speed for place in (one, other)]
    assert abs(speeds[0] - speeds[1]).max() < 0.1


def test_a_batch_marks_land_and_agrees_with_single_calls(estimator, plain):
    latitude, longitude = np.tile([HERE, (23, 10)], (150, 1)).T
    found = estimator.estimate_many(latitude, longitude, np.full(300, WHEN), sst=27.0)
    assert found.status.tolist() == [Status.OK, Status.UNAVAILABLE] * 150
    assert np.isnan(found.sound_speed[1::2]).all()
    assert abs(found.sound_speed[::2] - plain.sound_speed).max() < 0.01


@pytest.mark.parametrize(
    ("place", "options", "cause"),
    [
        ((23, 10), {}, "inland"),
        ((999, 0), {}, "latitude 999"),
        (HERE, {"sst": 300}, "kelvin"),
        (HERE, {"sst": float("nan")}, "SST nan"),
        (HERE, {"step": 0}, "step"),
    ],
)
def test_refusals(estimator, place, options, cause):
    with pytest.raises(InputError, match=cause):
        estimator.estimate(*place, WHEN, **options)


def test_the_harmonic_mean_is_depth_over_travel_time(estimator):
    fine = estimator.estimate(*HERE, WHEN, sst=27.0, step=0.1)
    expected = 1 / np.mean(1 / fine.sound_speed[350:9001].astype(float))
    assert fine.harmonic_mean(900, 35) == pytest.approx(expected, abs=0.01)


def test_a_dive_is_honoured_and_corrects_the_water_below(estimator, plain):
    cast = dive(plain)
    found = estimator.estimate(*HERE, WHEN, sst=27.0, casts=[cast], step=1)
    assert found.casts_used == 1
    assert abs(np.interp(DIVE, found.depth, found.sound_speed) - cast.sound_speed).max() < 0.1
    assert found.speed_at(260) - plain.speed_at(260) > 2
    assert found.sound_speed_std[100] < 0.1
    assert 0.2 < found.sound_speed_std[260] < np.interp(260, plain.depth, plain.sound_speed_std)


@pytest.mark.parametrize("depth", [0.0, 3.0, 47.0])
def test_one_reading_is_honoured(estimator, plain, depth):
    cast = Cast(*HERE, WHEN, np.array([depth]), np.array([plain.speed_at(depth) + 1]))
    found = estimator.estimate(*HERE, WHEN, sst=27.0, casts=[cast])
    assert found.speed_at(depth) == pytest.approx(cast.sound_speed[0], abs=0.15)


def test_casts_count_less_with_distance_and_age_and_never_from_the_future(estimator, plain):
    def pull(**where):
        found = estimator.estimate(*HERE, WHEN, sst=27.0, casts=[dive(plain, **where)])
        return found.speed_at(150) - plain.speed_at(150)

    assert pull() > pull(north=0.2) > pull(north=1) > pull(north=5) == 0
    assert pull() > pull(days_ago=2) > pull(days_ago=30) > pull(days_ago=-1) == 0


def test_the_same_cast_twice_is_no_surer_than_once(estimator, plain):
    casts = [dive(plain, north=0.5) for _ in range(2)]
    once, twice = (estimator.estimate(*HERE, WHEN, sst=27.0, casts=c) for c in (casts[:1], casts))
    assert twice.sound_speed_std == pytest.approx(once.sound_speed_std, rel=0.02)


def test_spikes_and_readings_in_air_change_nothing(estimator, plain):
    clean = dive(plain)
    speed = clean.sound_speed.copy()
    speed[[30, 60, 61]] += [12, -9, -9]
    depth = np.concatenate([[-0.3, 0, 0.1, 0.2], DIVE])
    dirty = Cast(*HERE, WHEN, depth, np.concatenate([[1539, 343, np.nan, 1502], speed]))
    one, other = (estimator.estimate(*HERE, WHEN, casts=[c], step=1) for c in (clean, dirty))
    assert abs(one.sound_speed - other.sound_speed).max() < 0.3


@pytest.mark.parametrize("step_at", [3, 10, 19, 20])
def test_a_sharp_thermocline_is_not_taken_for_a_spike(step_at):
    depth = np.arange(5.0, 105, 5)
    speed = 1535 - 20 / (1 + np.exp(step_at - 0.5 - np.arange(20)) ** 2)
    assert len(checked_casts([Cast(*HERE, WHEN, depth, speed)])[0].depth) == 20


def test_a_far_apart_sample_is_not_taken_for_a_spike():
    depth, speed = np.array([1.0, 2, 5, 20, 50]), np.array([1543.6, 1543.6, 1543.5, 1543.1, 1535])
    assert checked_casts([Cast(*HERE, WHEN, depth, speed)])[0].depth.tolist() == depth.tolist()


@pytest.mark.parametrize("step", [None, 10])
def test_changing_an_answer_changes_no_later_one(step):
    estimator = Estimator()
    first = estimator.estimate(*HERE, WHEN, step=step)
    before = deepcopy(first)
    for array in (first.depth, first.levels, first.deep_depth, estimator.depths(step)):
        array *= -1  # as one does to plot it
    np.testing.assert_equal(vars(estimator.estimate(*HERE, WHEN, step=step)), vars(before))
