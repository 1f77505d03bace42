import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import sspkeras.cli
import sspkeras_edge.cli
from output_samples import LEVELS, sample_profile
from sspkeras_edge.acoustics import Survey, change_matters, depth_error, survey_advice
from sspkeras_edge.errors import InputError

SEA = sample_profile()


def scaled(share):
    return replace(SEA, factors=share * SEA.factors, sound_speed_std=share * SEA.sound_speed_std)


@pytest.mark.parametrize(
    ("share", "draft", "bottom"), [(1, 0, 2000), (0.3, 10, 150), (1, 600, 900)]
)
def test_the_advised_swath_holds_in_95_percent_of_oceans_like_the_covariance(share, draft, bottom):
    advice = survey_advice(scaled(share), Survey(draft=draft), bottom)
    assert 55 < advice.usable_angle < 75
    random, draws = np.random.default_rng(0), 4000
    errors = random.normal(size=(draws, 2)) @ SEA.factors.T
    errors += random.normal(scale=0.3, size=errors.shape)
    below = draft <= LEVELS
    ours = np.tile(SEA.sound_speed, (draws, 1))[:, below]
    rays = LEVELS[below], ours, ours + share * errors[:, below]
    edges = [depth_error(*rays, angle, bottom_depth=bottom) for angle in (0, advice.usable_angle)]
    metres = np.abs(edges).max(0) * (bottom - draft)
    assert 0.935 < (metres <= 0.0025 * bottom).mean() < 0.98  # normal errors have shorter tails


def test_a_cast_is_needed_when_the_swath_falls_short():
    sure, usual, vague = (survey_advice(scaled(share)) for share in (0.01, 1, 10))
    assert (sure.usable_angle, sure.cast_needed) == (75, False)
    assert (vague.usable_angle, vague.cast_needed) == (0, True)
    assert survey_advice(SEA, Survey(swath=usual.usable_angle + 0.1)).cast_needed
    assert not survey_advice(SEA, Survey(swath=usual.usable_angle)).cast_needed


def test_a_beam_that_turns_back_is_not_usable():
    polar = replace(scaled(0.001), sound_speed=1435 + LEVELS * 0.03)
    assert 70 <= survey_advice(polar).usable_angle < np.degrees(np.arcsin(1435 / 1495))


def test_a_hull_sensor_that_departs_brings_the_cast_forward():
    fresh = scaled(0.1)
    alone = survey_advice(fresh, Survey(draft=5), 100)
    agrees, drifts, departs, colder = (
        survey_advice(fresh, Survey(draft=5, hull_speed=fresh.speed_at(5) + by), 100)
        for by in (0, 1, 3, -3)
    )
    assert alone.usable_angle == agrees.usable_angle > drifts.usable_angle > departs.usable_angle
    assert departs.usable_angle == colder.usable_angle
    assert departs.cast_needed and not alone.cast_needed


def test_the_seabed_is_the_users_or_else_the_coarse_one_with_room_for_the_hull():
    shelf = sample_profile(seabed=4.0)
    assert survey_advice(sample_profile(seabed=4500.0)).bottom_depth == 4500
    assert survey_advice(shelf, bottom_depth=30).bottom_depth == 30
    assert survey_advice(shelf, Survey(draft=6)).bottom_depth == 11
    with pytest.raises(InputError, match="draft"):
        survey_advice(shelf, Survey(draft=6), bottom_depth=6)


@pytest.mark.parametrize(
    ("spellings", "metres"),
    [
        ([0.25, "0.25", " .25 %", "0,25"], 0.1),
        ([1, 1.0, "1%", "1.0"], 0.4),
        (["exclusive", "Exclusive Order"], 0.3354),
        (["special", "IHO special order"], 0.3905),
        (["1a", "1B", "order-1", "Order 1a", "order1"], 0.7214),
        (["order-2", "ORDER_2"], 1.3588),
    ],
)
def test_tolerances_as_people_write_them(spellings, metres):
    for spelling in spellings:
        assert Survey(tolerance=spelling).allowance(40) == pytest.approx(metres, abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"tolerance": "2"}, "write 2% or order-2"),
        *(({"tolerance": bad}, "neither") for bad in ("", "-1", "order-3", 0.0025, 25, np.nan)),
        ({"draft": -1}, "draft"),
        ({"swath": 130}, "outer beam"),
        ({"hull_speed": 0}, "out of the water"),
    ],
)
def test_bad_settings_get_their_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        Survey(**settings)


def test_a_change_matters_by_what_it_does_to_the_swath():
    def matters(change, bottom=200, **survey):
        latest = replace(SEA, sound_speed=SEA.sound_speed + change)
        return change_matters(SEA, latest, Survey(**survey), bottom)

    assert not matters(0.1) and matters(0.6) and matters(-0.6)
    assert not matters(0.6, swath=50) and not matters(0.6, tolerance="special")
    assert not matters(5 * (LEVELS > 250)) and matters(5 * (LEVELS > 250), bottom=4000)
    assert not matters(9 * (LEVELS < 30), draft=40)
    assert not change_matters(sample_profile(1), SEA, bottom_depth=5000)


@pytest.mark.parametrize(
    ("program", "command"), [(sspkeras.cli.main, "predict"), (sspkeras_edge.cli.main, "estimate")]
)
def test_the_commands_give_the_advice(program, command, tmp_path):
    def run(*options):
        place = [
            "--at",
            "-20.3,80.4",
            "--time",
            "2026-02-01",
            "--sst",
            "27",
            "--bottom-depth",
            "90",
        ]
        return CliRunner().invoke(program, [command, *place, *options])

    assert "Cast needed: yes, for beams to 65 degrees" in run().stdout
    loose = "--draft", "6", "--tolerance", "order-2", "--swath", "60"
    assert "for IHO Order 2 (2.30 m) at 95%\nCast needed: no" in run(*loose).stdout
    assert "Cast needed: yes" in run(*loose, "--hull-speed", "1450").stdout
    assert "Cast needed: no" in run(*loose, "--out", str(tmp_path / "a.json")).stderr
    written = json.loads((tmp_path / "a.json").read_text())
    assert written["usable_angle"] > 60 and written["cast_needed"] is False
    assert written["survey"]["draft"] == 6
    assert "the draft, 95 m, is not in the water" in run("--draft", "95").stderr


def test_advice_is_for_one_position():
    result = CliRunner().invoke(sspkeras.cli.main, ["predict", "--box", "0,1,0,1", "--draft", "5"])
    assert "go with --at" in result.stderr
