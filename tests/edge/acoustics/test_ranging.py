from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from output_samples import LEVELS, sample_profile
from sspkeras_edge.acoustics import NoDirectPath, direct_path
from sspkeras_edge.errors import InputError
from sspkeras_edge.profile import Status

SEA = sample_profile()
UNIFORM = sample_profile(sound_speed=np.full(len(LEVELS), 1500.0))


@pytest.mark.parametrize("between", [(0, 2000), (700, 33), (100, 100), (0, 0), (100, 100.001)])
@pytest.mark.parametrize("distance", [0, 0.5, 800, 30_000])
def test_in_uniform_water_the_path_is_straight(between, distance):
    time = np.hypot(distance, between[1] - between[0]) / 1500
    assert direct_path(UNIFORM, between, range=distance).travel_time == pytest.approx(time)
    back = direct_path(UNIFORM, between, travel_time=time)
    assert back.range == pytest.approx(distance, rel=1e-6, abs=0.01)


@pytest.mark.parametrize("gradient", [0.017, -0.03])
@pytest.mark.parametrize("between", [(900, 900), (850, 1100), (400, 1500)])
@pytest.mark.parametrize("distance", [30, 2000, 9000])
def test_one_gradient_gives_the_arc_of_a_circle_which_may_turn(gradient, between, distance):
    profile = sample_profile(sound_speed=1500 + gradient * LEVELS)
    first, second = 1500 + gradient * np.array(between)
    chord = np.hypot(distance, between[1] - between[0])
    time = 2 * np.arcsinh(gradient * chord / 2 / np.sqrt(first * second)) / gradient
    assert direct_path(profile, between, range=distance).travel_time == pytest.approx(time, 1e-6)
    assert direct_path(profile, between, travel_time=time).range == pytest.approx(distance, 1e-5)


def test_the_first_arrival_may_go_round_through_faster_water():
    speed = np.interp(LEVELS, [0, 60, 70, 2000], [1531, 1530, 1480, 1480])
    path = direct_path(sample_profile(sound_speed=speed), (80, 90), range=2000)
    assert 2000 / 1531 < path.travel_time < 2000 / 1520


def test_a_ray_that_clears_a_hump_is_found():
    speed = np.interp(LEVELS, [0, 50, 100, 150, 2000], [1530, 1500, 1510, 1505, 1480])
    path = direct_path(sample_profile(sound_speed=speed), (150, 150), range=2600)
    assert 2600 / 1510 < path.travel_time < 2600 / 1495  # rays that turn below it reach 2458 m


@pytest.mark.parametrize(
    ("query", "why"),
    [
        ({"between": (10, 300), "range": 9000}, "9000 m apart: every ray bends away"),
        ({"between": (10, 300), "travel_time": 6}, "in 6 s: every ray bends away"),
        ({"between": (1900, 1900), "range": 9000, "bottom_depth": 1901}, "seabed at 1901 m"),
        ({"between": (0, 1500), "travel_time": 0.9}, "straight down takes 1.007"),
        ({"between": (0, 1500), "travel_time": 0}, "straight down"),
    ],
)
def test_no_direct_path_is_said_plainly(query, why):
    with pytest.raises(NoDirectPath, match=why):
        direct_path(SEA, **query)


def test_deeper_water_leaves_room_for_the_ray_to_turn():
    assert direct_path(SEA, (1900, 1900), range=9000, bottom_depth=4000).travel_time < 6.1


def test_right_above_a_beacon_a_time_a_little_early_is_no_range_with_a_wide_spread():
    below = direct_path(SEA, (0, 1500), range=0)
    path = direct_path(SEA, (0, 1500), travel_time=below.travel_time - below.travel_time_std)
    assert path.range == 0
    assert path.range_std == pytest.approx(np.sqrt(2 * 1500**2 * below.travel_time_std), rel=0.02)


@pytest.mark.parametrize(
    ("between", "distance"), [((5, 1200), 1500), ((120, 120), 400), ((40, 4500), 6000)]
)
def test_the_spreads_are_those_of_oceans_drawn_from_the_covariance(between, distance):
    path, factors = direct_path(SEA, between, range=distance), SEA.factors.T
    errors = np.vstack([factors, 0.3 * np.eye(len(LEVELS))]) / 100
    to_depth = np.append(LEVELS, 4500)
    speed = np.append(SEA.sound_speed, 1533)
    spread = np.append(SEA.sound_speed_std, SEA.sound_speed_std[-1])

    def found(error, **mark):
        changed = speed + np.append(error, error[-1])
        sea = replace(SEA, depth=to_depth, sound_speed=changed, sound_speed_std=spread)
        return direct_path(sea, between, **mark)

    for name, mark in ("travel_time", {"range": distance}), ("range", {"travel_time": path[2]}):
        usual = found(0 * LEVELS, **mark)
        moves = [getattr(found(error, **mark), name) - getattr(usual, name) for error in errors]
        assert getattr(usual, f"{name}_std") == pytest.approx(100 * np.linalg.norm(moves), 0.05)


@given(st.floats(0, 5000), st.floats(0, 5000), st.floats(0, 20_000))
def test_any_path_is_found_again_from_its_time_and_is_never_too_quick(first, second, distance):
    try:
        path = direct_path(SEA, (first, second), range=distance, bottom_depth=5000)
    except NoDirectPath:
        assert distance > 2 * abs(first - second)
        return
    assert path.travel_time >= np.hypot(distance, first - second) / 1560 - 1e-9
    back = direct_path(SEA, (second, first), travel_time=path.travel_time, bottom_depth=5000)
    assert back.range == pytest.approx(distance, rel=1e-4, abs=0.05)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({}, "either a range or a travel time"),
        ({"range": 1, "travel_time": 1}, "either a range or a travel time"),
        ({"range": -1}, "the range"),
        ({"range": np.nan}, "the range"),
        ({"travel_time": 1500}, "seconds"),
        ({"range": 1, "bottom_depth": 50}, "depth 100 m is outside the water, 0 to 50 m"),
        ({"range": 1, "bottom_depth": 0}, "bottom depth"),
    ],
)
def test_a_bad_question_gets_its_cause(query, cause):
    with pytest.raises(InputError, match=cause):
        direct_path(SEA, (0, 100), **query)


def test_no_estimate_gives_no_range():
    with pytest.raises(InputError, match="no estimate"):
        direct_path(sample_profile(status=Status.UNAVAILABLE), (0, 100), range=1)
