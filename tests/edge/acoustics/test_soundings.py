from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from output_samples import LEVELS, ocean_speed, sample_profile
from sspkeras_edge import acoustics
from sspkeras_edge.acoustics import depth_error, depth_error_std, ducts, trace_ray
from sspkeras_edge.errors import InputError

SPEED = ocean_speed(LEVELS)


@pytest.mark.parametrize(
    ("speeds", "layer", "axis"),
    [
        ([1520, 1521, 1500, 1480, 1490], 50, 1000),
        ([1520, 1515, 1500, 1480, 1490], 0, 1000),  # no duct at the surface
        ([1520, 1519.95, 1521, 1480, 1490], 200, 1000),  # ripple doesn't end the layer
        ([1520, 1520, 1500, 1480, 1490], 50, 1000),  # a layer of one speed
        ([1440, 1441, 1445, 1460, 1480], 2000, np.nan),  # polar: sound only bends upward
        ([1470, 1471, 1473, 1472, 1490], 200, 1000),  # the axis is not the slowest water
        ([1480, 1481, 1460, 1475, 1495], 50, 200),  # the layer is not the fastest water
        ([1520, 1521, 1510, 1500, 1490], 50, np.nan),  # still falling at the last level
        ([1520, 1521, np.nan, 1480, 1490], np.nan, np.nan),
    ],
)
def test_ducts(speeds, layer, axis):
    depth = [0, 50, 200, 1000, 2000]
    np.testing.assert_equal(acoustics.ducts(depth, speeds).sonic_layer_depth, layer)
    np.testing.assert_equal(acoustics.ducts(depth, speeds).channel_axis, axis)
    many = ducts(depth, np.tile(speeds, (2, 3, 1)))
    np.testing.assert_equal(many.channel_axis, np.full((2, 3), axis))


def test_a_ray_in_uniform_water_is_straight():
    angles = np.array([0, 30, -65])
    ray = trace_ray(LEVELS, np.full(len(LEVELS), 1500), angles)
    np.testing.assert_allclose(ray.time, LEVELS / 1500 / np.cos(np.radians(angles))[:, None])
    np.testing.assert_allclose(ray.range, LEVELS * np.tan(np.radians(angles))[:, None])


def integrated(speed, angle, time):
    """Range and depth after `time`, by stepping the ray equations."""
    snell = np.sin(np.radians(angle)) / SPEED[0]

    def velocity(_, place):
        local = np.interp(place[1], LEVELS, speed)
        return [snell * local**2, local * np.sqrt(1 - (snell * local) ** 2)]

    return solve_ivp(velocity, (0, time), [0, 0], rtol=1e-9, atol=1e-7, max_step=0.01).y[:, -1]


@pytest.mark.parametrize("angle", [0, 45, 65, 80])
def test_a_ray_agrees_with_the_ray_equations(angle):
    ray = trace_ray(LEVELS, SPEED, angle)
    np.testing.assert_allclose(
        integrated(SPEED, angle, ray.time[-1]), [ray.range[-1], 2000], atol=0.01
    )


def test_a_ray_is_nan_below_where_it_turns():
    ray = trace_ray([0, 1000, 2000, 3000], [1440, 1460, 1500, 1450], 75)
    assert np.isfinite(ray.time).tolist() == [True, True, False, False]


@pytest.mark.parametrize("angle", [90, -120, np.nan])
def test_impossible_angles_are_refused(angle):
    with pytest.raises(InputError, match="angle"):
        trace_ray(LEVELS, SPEED, angle)


@pytest.mark.parametrize("angle", [0, 30, 65])
def test_depth_error_is_where_the_sounder_puts_the_echo(angle):
    estimated = SPEED + 6 * np.exp(-LEVELS / 400)
    echo = trace_ray(LEVELS, SPEED, angle).time[LEVELS == 1500][0]
    expected = integrated(estimated, angle, echo)[1] / 1500 - 1
    error = depth_error(LEVELS, estimated[None], SPEED[None], angle, bottom_depth=1500)
    assert error[0] == pytest.approx(expected, rel=0.003)


def test_depth_error_takes_casts_as_they_come():
    measured = np.tile(SPEED, (6, 1))
    measured[1, LEVELS > 1000] = np.nan  # stops short
    measured[2, (LEVELS == 0) | (LEVELS == 30)] = np.nan  # starts late, with a gap
    measured[3, LEVELS < 100] = np.nan  # starts far too late
    measured[4] = np.nan
    measured[5, 1:] = np.nan
    estimated = np.tile(SPEED + 3 * np.exp(-LEVELS / 400), (6, 1))
    own, at_1000, at_1250 = (
        depth_error(LEVELS, estimated, measured, bottom_depth=bottom)
        for bottom in (None, 1000, 1250)
    )
    assert own[1] == pytest.approx(at_1000[0]) != own[0]
    assert own[2] == pytest.approx(own[0], rel=0.005)
    assert np.isnan(own[3:]).all()
    assert np.isfinite(at_1250).tolist() == [True, False, True, False, False, False]
    assert np.isnan(measured[2, 0])
    with pytest.raises(InputError, match="outside"):
        depth_error(LEVELS, estimated, measured, bottom_depth=2500)


@pytest.mark.parametrize(("angle", "bottom"), [(0, None), (65, None), (65, 125), (70, 900)])
@pytest.mark.parametrize("step", [None, 1])
def test_the_implied_error_is_that_of_oceans_drawn_from_the_covariance(angle, bottom, step):
    profile, random, draws = sample_profile(), np.random.default_rng(0), 6000
    measured = SPEED + random.normal(size=(draws, 2)) @ profile.factors.T
    measured += random.normal(scale=0.3, size=measured.shape)
    errors = depth_error(LEVELS, np.tile(SPEED, (draws, 1)), measured, angle, bottom_depth=bottom)
    implied = depth_error_std(sample_profile(step), angle, bottom_depth=bottom)
    assert implied == pytest.approx(errors.std(), rel=0.03)


def test_errors_that_no_factor_explains_are_independent():
    count = len(LEVELS)
    profile = sample_profile(sound_speed=np.full(count, 1500.0), sound_speed_std=np.ones(count))
    together = depth_error_std(replace(profile, factors=np.ones((count, 1))), [0, 45, 60])
    np.testing.assert_allclose(together, [1 / 1500, 0, 2 / 1500], atol=1e-9)
    apart = depth_error_std(replace(profile, factors=np.zeros((count, 0))), 0)
    shares = np.convolve(np.diff(LEVELS), [0.5, 0.5]) / 2000
    assert apart == pytest.approx(np.linalg.norm(shares) / 1500, rel=1e-3)
