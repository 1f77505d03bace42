import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sspkeras_edge import Estimator
from sspkeras_edge.acoustics import Survey, absorption, direct_path, survey_advice
from sspkeras_edge.service.onboard import Onboard
from sspkeras_edge.service.settings import Settings

SURVEY = Survey(draft=6, tolerance="special")


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    state = tmp_path_factory.mktemp("state")
    onboard = Onboard(Settings(state=state, at="-20.3,80.4", bottom_depth=4000, survey=SURVEY))

    def answer(**query):
        return json.loads(onboard.answer(json.dumps({"time": "2026-02-01"} | query).encode()))

    return answer


@pytest.fixture(scope="module")
def profile():
    return Estimator().estimate(-20.3, 80.4, "2026-02-01")


def test_a_range_becomes_a_time_and_back(ask, profile):
    path = direct_path(profile, (0, 3990), range=2500, bottom_depth=4000)
    there = ask(between=[-0.2, 3990], range=2500)
    assert there["direct_path"] is True
    assert there["travel_time"] == pytest.approx(path.travel_time, abs=1e-7)
    assert there["travel_time_std"] == pytest.approx(path.travel_time_std, abs=1e-7)
    back = ask(between=[3990, 0], travel_time=there["travel_time"], step=500)
    assert back["range"] == pytest.approx(2500, abs=0.005)
    assert back["range_std"] == pytest.approx(path.range_std, abs=0.005)


def test_a_shadow_is_an_answer_and_no_error(ask):
    reply = ask(between=[5, 300], range=15_000)
    assert (reply["direct_path"], reply["travel_time"], reply["travel_time_std"]) == (
        False,
        None,
        None,
    )
    assert "no direct path" in reply["note"] and "error" not in reply


def test_absorption_is_for_a_depth_a_layer_or_every_level(ask, profile):
    for query, between in ({"depth": 3000}, (3000, 3000)), ({"between": [0, 3000]}, (0, 3000)):
        expected = absorption(profile, 12_000, between)
        assert ask(frequency=12_000, **query)["absorption"] == pytest.approx(expected, 1e-4)
    whole = ask(frequency=12_000, bottom_depth=125)
    assert len(whole["absorption"]) == len(whole["depth"])


def test_advice_follows_the_settings_the_depth_and_the_hull(ask, profile):
    assert ask()["usable_angle"] == survey_advice(profile, SURVEY, 4000).usable_angle
    shallow = ask(depth=6, bottom_depth=300)
    assert shallow["usable_angle"] == survey_advice(profile, SURVEY, 300).usable_angle
    departed = ask(hull_speed=1480, bottom_depth=300)
    assert departed["cast_needed"] and departed["usable_angle"] < shallow["usable_angle"]
    assert "depth" not in departed


@pytest.mark.parametrize("departure", [0, 6])
def test_a_hull_sensor_sent_as_samples_brings_the_cast_forward(tmp_path, profile, departure):
    where = {"at": "-20.3,80.4", "time": "2026-02-01T06:00", "bottom_depth": 100}
    onboard = Onboard(Settings(state=tmp_path, survey=Survey(draft=5, swath=60), **where))

    def cast_needed(depths, minute, change):
        time = f"2026-02-01T05:{minute}"
        rows = [
            {"depth": z, "sound_speed": profile.speed_at(z) + change, "time": time} for z in depths
        ]
        return json.loads(onboard.answer(json.dumps({"samples": rows, "depth": 5}).encode()))[
            "cast_needed"
        ]

    assert not cast_needed(range(1, 101), 30, 0)
    assert [cast_needed([5], minute, departure) for minute in range(55, 60)][-1] == bool(departure)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"range": 100}, "need between"),
        ({"between": [0, 9], "range": 1, "travel_time": 1}, "either"),
        ({"between": [0, 4500], "range": 1}, "outside the water, 0 to 4000 m"),
        ({"between": [0, 9], "range": "far"}, "range must be a number"),
        ({"frequency": 12}, "not kHz"),
        ({"bottom_depth": 5}, "draft"),
    ],
)
def test_a_bad_query_gets_its_cause(ask, query, cause):
    assert cause in ask(**query)["error"]


keys = st.sampled_from(["range", "travel_time", "frequency", "hull_speed", "bottom_depth"])
numbers = st.floats(-1, 3) | st.floats(0, 5000)


@given(st.tuples(numbers, numbers), st.dictionaries(keys, numbers, max_size=2))
def test_any_numbers_get_an_answer_in_json(ask, between, query):
    reply = ask(between=between, **query)
    assert reply.keys() & {"error", "status"}
    json.dumps(reply, allow_nan=False)
