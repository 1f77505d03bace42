"""Readings, the sea's rise, and what an estimate holds beside its speeds."""

import gzip
from pathlib import Path

import numpy as np
import pytest

from sspkeras_edge import Cast, Estimator, Reason, SstReading, SurfaceGrid, sound_speed
from sspkeras_edge.inference import SEA_LEVEL_RISE, extended
from sspkeras_edge.seawater import pressure_at
from sspkeras_edge.times import DAY, parse_time
from sspkeras_edge.writers import write_profile

HERE, WHEN = (-20.3, 80.4), parse_time("2026-02-01T06:00")
FORMAT_1 = Path(__file__).parents[2] / "released/on-board-1/box.tflite.gz"


@pytest.fixture(scope="module")
def estimator():
    return Estimator()


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("stored") / "box.tflite"
    path.write_bytes(gzip.decompress(FORMAT_1.read_bytes()))
    return Estimator(path)


def field(value, when=WHEN):
    start = np.array([when - DAY // 4])
    return SurfaceGrid(-26, 75, np.full((1, 11, 11), value, np.float32), start, start + DAY)


@pytest.mark.parametrize("model", ["estimator", "stored"])
def test_risen_fields_ten_years_on_give_the_same_answer(request, model):
    def speed(level, when):
        estimate = request.getfixturevalue(model).estimate
        profile = estimate(*HERE, when, sst=27.0, sea_level=field(level, when))
        assert Reason.SEA_LEVEL_USED in profile.reasons
        return profile.sound_speed

    earlier, risen = WHEN - np.timedelta64(round(3652.425 * 86400), "s"), 1 + 10 * SEA_LEVEL_RISE
    assert abs(speed(risen, WHEN) - speed(1, earlier)).max() < 0.01
    assert abs(speed(1, WHEN) - speed(1, earlier)).max() > 0.3


@pytest.mark.parametrize("model", ["estimator", "stored"])
@pytest.mark.parametrize("step", [None, 7])
def test_temperature_and_salinity_have_the_sound_speed(request, model, step):
    profile = request.getfixturevalue(model).estimate(*HERE, WHEN, sst=27.0, step=step)
    assert profile.temperature[0] == pytest.approx(27, abs=0.5)
    for water in (profile, extended(profile, 9000)):
        speed = sound_speed(
            temperature=water.temperature,
            salinity=water.salinity,
            pressure=pressure_at(depth=water.depth, latitude=HERE[0]),
            latitude=HERE[0],
            longitude=HERE[1],
        )
        np.testing.assert_allclose(speed, water.sound_speed, atol=0.01)
        assert water.salinity.min() > 34 and water.salinity.max() < 36.2


def test_a_coarse_step_coarsens_only_the_table(estimator, tmp_path):
    own, coarse = (estimator.estimate(*HERE, WHEN, sst=27.0, step=step) for step in (None, 700))
    assert coarse.depth.tolist() == [0, 700, 1400]
    assert coarse.speed_at(100) == pytest.approx(own.speed_at(100), abs=1e-3)
    assert coarse.harmonic_mean(0, 2000) == pytest.approx(own.harmonic_mean(0, 2000), abs=1e-3)
    write_profile(own, tmp_path / "own.vel")
    write_profile(coarse, tmp_path / "coarse.vel")
    assert (tmp_path / "own.vel").read_text() == (tmp_path / "coarse.vel").read_text()


def test_the_reasons_name_what_was_used(estimator):
    def reasons(sst):
        return estimator.estimate(*HERE, WHEN, sst=sst).reasons

    assert reasons(None) == Reason.NO_SST
    assert reasons(27.0) == Reason.SST_READING_USED
    assert reasons(field(27)) == Reason.SST_FIELD_USED
    assert reasons(SstReading(27, field=field(26))).words == ["SST reading used", "SST field used"]
    assert reasons(SstReading(27, WHEN, -22, 80.4)) == Reason.NO_SST  # 190 km away


def test_a_reading_sets_the_level_of_a_field(estimator):
    shifted = estimator.estimate(*HERE, WHEN, sst=SstReading(27, field=field(25.5)))
    agreeing = estimator.estimate(*HERE, WHEN, sst=field(27))
    assert shifted.speed_at(0) == pytest.approx(agreeing.speed_at(0), abs=0.3)


def test_todays_reading_is_not_applied_to_an_old_cast(estimator):
    """The cast saw the usual water, so it must not cancel a warm day three weeks later."""
    usual = estimator.estimate(*HERE, WHEN - 20 * DAY)
    cast = Cast(*HERE, usual.time, usual.depth[:20], usual.sound_speed[:20])
    warm = float(usual.temperature[0]) + 2
    alone, both = (estimator.estimate(*HERE, WHEN, sst=warm, casts=c) for c in ([], [cast]))
    warming = alone.speed_at(0) - usual.speed_at(0)
    assert both.casts_used == 1 and both.speed_at(0) - usual.speed_at(0) > 0.65 * warming
