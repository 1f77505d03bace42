"""The filter, on made-up water. `benchmarks/casts.py` scores it on real missions."""

import io
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from sspkeras_edge import Cast, CastFilter, Estimator, InputError, Reason, Status, seawater
from sspkeras_edge.cli import main

HERE, WHEN = (-20.3, 80.4), np.datetime64("2026-02-01T06:00:00")
HOUR, DAY = 3600, 86400
ESTIMATOR = Estimator()
PLAIN = ESTIMATOR.estimate(*HERE, WHEN)
COLUMNS = "depth", "sound_speed", "sample_latitude", "sample_longitude", "sample_time"


def usual(depth):
    return np.interp(depth, PLAIN.depth, PLAIN.sound_speed)


def cast_of(depth, departure, *, north=0.0, ago=0):
    depth = np.asarray(depth, float)
    return Cast(HERE[0] + north, HERE[1], WHEN - ago, depth, usual(depth) + departure)


def log_of(depth, departure, seconds, *, knots=0.5):
    """A vehicle's samples, heading north, the last of them here and now."""
    ago = (seconds * np.arange(len(depth))[::-1]).astype(int)
    track = HERE[0] - knots * ago / HOUR / 60, np.full(len(depth), HERE[1]), WHEN - ago
    return Cast(*HERE, WHEN, depth, usual(depth) + departure, None, None, *track, format="log")


def mission(legs=24, waves=0.3, seed=0):
    """Dives to 150 m through a warm eddy, with internal waves that differ from leg to leg."""
    down, random = np.arange(2.0, 150, 2), np.random.default_rng(seed)
    depth = np.concatenate([down[:: (-1) ** n] for n in range(legs)])
    ripples = [np.sin(down / random.uniform(4, 20) + random.uniform(0, 7)) for _ in range(legs)]
    return log_of(depth, 3 + np.sin(depth / 9) + 1.4 * waves * np.concatenate(ripples), 15)


def part(cast, rows):
    columns = {name: getattr(cast, name)[rows] for name in COLUMNS}
    return replace(cast, time=columns["sample_time"][-1], **columns)


def estimate(casts, when=WHEN, **options):
    return ESTIMATOR.estimate(*HERE, when, casts=casts, **options)


def spread_at(profile, depth):
    return np.interp(depth, profile.whole.depth, profile.whole.sound_speed_std)


@pytest.mark.parametrize("step", [None, 0.5, 500])
def test_a_casts_detail_is_kept_whatever_the_step(step):
    depth = np.arange(0.5, 15, 0.25)
    cast = cast_of(depth, 4 * np.tanh(depth - 7) - 4)
    found = estimate([cast], step=step)
    assert [found.speed_at(z) for z in depth] == pytest.approx(cast.sound_speed, abs=0.05)


def test_many_estimates_share_the_casts_depths():
    cast = cast_of([3.25, 7.5, 12], np.array([0, -2, -1]))
    rows = np.array([HERE[0], 10]), np.array([HERE[1], 65]), np.array([WHEN, WHEN])
    found = ESTIMATOR.estimate_many(*rows, casts=[cast])
    assert found.depth.tolist() == sorted({*PLAIN.depth, *cast.depth})
    assert found.profile(0).speed_at(7.5) == pytest.approx(cast.sound_speed[1], abs=0.05)
    assert found.casts_used.tolist() == [1, 0] and Reason.CASTS_UNUSED in found.profile(1).reasons


def test_cutting_the_file_at_the_estimates_time_changes_nothing():
    whole = mission()
    for last in (3, 100, 777, 1500):
        when = whole.sample_time[last]
        cut, all_of_it = (
            estimate([c], when, step=1) for c in (part(whole, slice(last + 1)), whole)
        )
        np.testing.assert_array_equal(cut.sound_speed, all_of_it.sound_speed)
        np.testing.assert_array_equal(cut.sound_speed_std, all_of_it.sound_speed_std)


def test_hindsight_lies_between_the_casts_before_and_after(tmp_path):
    rows = [
        f"{WHEN + hours * HOUR},{HERE[0] + hours / 100},{HERE[1]},{z},{usual(z) + warmer}"
        for hours, warmer in ((-2, 1), (2, 3))
        for z in range(0, 101, 10)
    ]
    (tmp_path / "c.csv").write_text("\n".join(["time,lat,lon,depth,sound_speed", *rows]))
    line = f"estimate --at -20.3,80.4 --time {WHEN} --casts {tmp_path / 'c.csv'} --depth 50".split()
    answers = (CliRunner().invoke(main, line + more).stdout for more in ([], ["--hindsight"]))
    departures = [float(answer.split()[0]) - usual(50) for answer in answers]
    assert departures == pytest.approx([1, 2], abs=0.4)


def test_samples_taken_live_through_a_restart_give_the_files_answers():
    whole, live = mission(40), CastFilter(most_legs=24)
    edges = [
        0,
        *np.sort(np.random.default_rng(1).choice(len(whole.depth) - 1, 150, False) + 1),
        None,
    ]
    for n, rows in enumerate(map(slice, edges, edges[1:])):
        live.add(piece := part(whole, rows))
        if n % 30 == 29:
            np.savez(saved := io.BytesIO(), allow_pickle=False, **live.state())
            live = CastFilter.restore(np.load(io.BytesIO(saved.getvalue())), most_legs=24)
            where = piece.sample_latitude[-1], HERE[1], piece.time
            one, other = (ESTIMATOR.estimate(*where, casts=c, step=1) for c in (live, [whole]))
            assert abs(one.sound_speed - other.sound_speed).max() < 0.01
    assert len(live) <= 24 < len(CastFilter([whole]))


def test_a_file_added_again_counts_once():
    casts = CastFilter([mission(6)])
    before = estimate(casts)
    casts.add(mission(6))
    np.testing.assert_array_equal(estimate(casts).sound_speed_std, before.sound_speed_std)


def test_casts_that_share_a_time_stamp_are_averaged_and_doubted():
    found = estimate([cast_of(np.arange(0, 100, 2), 0), cast_of(np.arange(1, 100, 2), 2)])
    assert [found.speed_at(z) - usual(z) for z in (42, 43)] == pytest.approx([1, 1], abs=0.1)
    assert spread_at(found, 42) == pytest.approx(1, abs=0.3)


def test_a_new_sample_changes_the_answer_to_the_same_question():
    casts = CastFilter([cast_of([20], 1, ago=HOUR)])
    estimate(casts)
    casts.add(cast_of([20], 2))
    assert estimate(casts).speed_at(20) == pytest.approx(usual(20) + 2, abs=0.05)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format_version": np.array(2)}, "newer"), ({"samples": np.zeros(3)}, "not a filter's")],
)
def test_a_strange_state_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        CastFilter.restore(CastFilter([mission(2)]).state() | change)


@pytest.mark.parametrize("most_legs", [None, 16])
def test_level_flight_never_erases_a_descent(most_legs):
    depth = np.concatenate([np.arange(0.0, 900, 4), np.full(4000, 900)])
    found = estimate(CastFilter([log_of(depth, -8, 10, knots=0.1)], most_legs=most_legs))
    assert found.speed_at(100) == pytest.approx(usual(100) - 8, abs=0.5)


def test_level_flight_bends_an_earlier_descent_without_a_spike():
    level = cast_of([60], 2)
    found = estimate([cast_of(np.arange(0.0, 150), 1, ago=3 * HOUR), level], step=1)
    departure = found.sound_speed[:150] - usual(np.arange(150))
    assert departure[60] == pytest.approx(2, abs=0.05) and abs(np.diff(departure)).max() < 0.25


def test_a_moored_string_gives_its_latest_scan():
    depth, scan = np.tile([5.0, 20, 50, 90], 30), np.arange(30).repeat(4)
    string = replace(log_of(depth, scan / 10, 0), sample_time=WHEN - 600 * (29 - scan))
    found = estimate([string])
    assert [found.speed_at(z) for z in depth[:4]] == pytest.approx(usual(depth[:4]) + 2.9, abs=0.05)


def test_the_spread_learns_how_rough_the_water_is():
    calm, rough = (estimate([mission(waves=waves)], WHEN + 900) for waves in (0.05, 1))
    assert 0.02 < spread_at(calm, 80) < 0.15 and 0.5 < spread_at(rough, 80) < 4


def test_a_fresh_dive_tells_on_the_water_under_it_beside_an_old_deep_cast():
    old, dive = cast_of(np.arange(0.0, 1000, 10), 0, ago=30 * DAY), cast_of(np.arange(201.0), 4)
    assert estimate([old, dive]).speed_at(260) > estimate([old]).speed_at(260) + 1


def test_measured_temperature_and_salinity_come_back():
    depth = np.arange(0.0, 60, 5)
    water = {"temperature": 27 - depth / 20, "salinity": 31 + depth / 20}
    place = {"latitude": HERE[0], "longitude": HERE[1]}
    pressure = seawater.pressure_at(depth=depth, latitude=HERE[0])
    speed = seawater.sound_speed(**water, **place, pressure=pressure)
    ctd = Cast(*HERE, WHEN, depth, speed, **water)
    xbt = replace(ctd, sound_speed=speed * np.nan, salinity=None)
    expected = np.interp(depth, PLAIN.depth, PLAIN.salinity)
    for cast, salinity in (
        (ctd, ctd.salinity),
        (replace(ctd, salinity=None), ctd.salinity),
        (xbt, expected),
    ):
        found = estimate([cast], step=5)
        assert found.temperature[:12] == pytest.approx(ctd.temperature, abs=0.03)
        assert found.salinity[:12] == pytest.approx(salinity, abs=0.03)


def test_a_plume_is_believed_where_it_is_and_not_beneath_or_far_off():
    depth = np.arange(0.0, 41)
    plume = cast_of(depth, -33 * np.exp(-depth / 8))
    found = estimate([plume], sst=27.0)
    assert found.speed_at(0) == pytest.approx(plume.sound_speed[0], abs=0.05)
    assert abs(found.speed_at(200) - usual(200)) < 3
    assert estimate([replace(plume, latitude=HERE[0] + 1)]).speed_at(0) > usual(0) - 8


def test_todays_sst_outranks_yesterdays_cast_that_it_contradicts_but_not_a_fresh_one():
    sst, depth = float(PLAIN.temperature[0]) - 3, np.arange(0, 200, 5)
    by_sst = estimate(None, sst=sst).sound_speed[0]
    old, fresh = cast_of(depth, 0, north=0.15, ago=DAY), cast_of(depth, 0, ago=300)
    assert estimate([old], sst=sst).sound_speed[0] == pytest.approx(by_sst, abs=1.5)
    assert estimate([fresh], sst=sst).sound_speed[0] == pytest.approx(usual(0), abs=0.2)


def test_the_spread_is_wider_past_samples_that_stop_in_a_thermocline():
    gentle, steep = (estimate([cast_of([44, 46], np.array([fall, -fall]))]) for fall in (0, 2))
    assert spread_at(steep, 50) > spread_at(gentle, 50) + 1
    assert spread_at(steep, 46) < 0.1


def test_a_cast_across_land_counts_for_nothing():
    def used(latitude, longitude):
        cast = Cast(latitude, longitude, WHEN, np.array([10.0]), np.array([1530.0]))
        return ESTIMATOR.estimate(9.9, -79.7, WHEN, casts=[cast]).casts_used

    assert (used(8.2, -79.7), used(11.6, -79.7)) == (0, 1)  # the Pacific, and the Caribbean


def test_a_place_that_the_model_lacks_answers_with_the_cast_made_there():
    lake = Cast(47.9, 67.0, WHEN, np.array([0.0, 50, 200]), np.array([1490.0, 1482, 1484]))
    found = ESTIMATOR.estimate(47.9, 67.0, WHEN, casts=[lake])
    assert [found.speed_at(z) for z in (0, 25, 200)] == pytest.approx([1490, 1486, 1484], abs=0.05)
    assert found.status == Status.CLIMATOLOGY and Reason.ENCLOSED in found.reasons
    assert spread_at(found, 500) > 5
    with pytest.raises(InputError, match="inland"):
        ESTIMATOR.estimate(48.2, 67.0, WHEN, casts=[lake])


def test_a_deep_cast_corrects_the_water_below_the_last_level():
    depth = np.concatenate([PLAIN.depth, PLAIN.deep_depth])
    speed = np.concatenate([PLAIN.sound_speed, PLAIN.deep_sound_speed]) + 1
    found = estimate([Cast(*HERE, WHEN, depth, speed.astype(float), format="CTD")])
    assert found.deep_sound_speed == pytest.approx(PLAIN.deep_sound_speed + 1, abs=0.1)


def true_water(random):
    """Drawn from the model's own covariance, at every metre to 600 m."""
    fine = np.sqrt(np.maximum(PLAIN.sound_speed_std**2 - (PLAIN.factors**2).sum(1), 0))
    departure = PLAIN.factors @ random.normal(size=PLAIN.factors.shape[1])
    departure += fine * random.normal(size=len(fine))
    return np.interp(np.arange(600), PLAIN.levels, departure)


def stretch(random):
    top = random.integers(0, 300)
    return np.arange(top, top + random.integers(1, 300), random.integers(1, 6))


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_good_samples_never_widen_the_spread_or_worsen_the_error_at_their_depths(seed):
    random, casts = np.random.default_rng(seed), []
    truth, before = true_water(random), estimate([], step=1)
    for minutes in (600, 40, 0):
        depth = stretch(random)
        casts.append(replace(cast_of(depth, truth[depth], ago=60 * minutes), format="CTD"))
        after = estimate(casts, step=1)
        assert (after.sound_speed_std[depth] <= before.sound_speed_std[depth] + 0.01).all()
        errors = [abs(p.sound_speed[depth] - casts[-1].sound_speed).mean() for p in (before, after)]
        assert errors[1] <= errors[0] + 0.02
        assert ((after.factors**2).sum(1) <= spread_at(after, after.levels) ** 2 + 1e-3).all()
        before = after


def test_more_good_samples_lower_the_whole_profiles_mean_error():
    random, errors = np.random.default_rng(0), np.zeros(4)
    for _ in range(12):
        truth, depths = true_water(random), [stretch(random) for _ in range(3)]
        casts = [cast_of(z, truth[z], north=0.02 * n, ago=n * HOUR) for n, z in enumerate(depths)]
        for count in range(4):
            found = estimate(casts[:count], step=1).sound_speed[:600]
            errors[count] += abs(found - usual(np.arange(600)) - truth).mean()
    assert (np.diff(errors) < 0).all()


@settings(max_examples=40)
@given(st.floats(1, 500), st.floats(0.05, 2), st.floats(-1.5, 1.5), st.floats(-1.5, 1.5))
def test_two_close_samples_never_make_a_steep_gradient_beyond_them(top, gap, first, second):
    found = estimate([cast_of([top, top + gap], np.array([first, second]))], step=1)
    departure = found.sound_speed - usual(found.depth)
    beyond = abs(found.depth[1:] - top - gap / 2) > gap / 2 + 1.5 + top / 50
    assert abs(np.diff(departure))[beyond].max() < 0.3
    assert abs(departure).max() < 2.5 * max(abs(first), abs(second)) + 0.1


def test_a_cast_of_which_the_checks_leave_nothing_shows_in_the_reasons():
    good = cast_of([5, 50], 1, ago=HOUR)
    in_km = replace(good, time=WHEN, sound_speed=good.sound_speed / 1000)
    alone, beside, clean = (
        ESTIMATOR.estimate(*HERE, WHEN, casts=casts).reasons
        for casts in ([in_km], CastFilter([in_km, good]), [good])
    )
    assert alone == PLAIN.reasons | Reason.CASTS_UNUSED
    assert beside == clean | Reason.CASTS_UNUSED and Reason.CASTS_UNUSED not in clean
