"""The one type for measured water, and the checks on it."""

import gsw
import numpy as np
import pytest

from made_up_sea import salinity, speed, temperature
from sspkeras_edge.reading import Cast, Measurements, checked

NOON = np.datetime64("2026-08-01T12:00:00")
DEPTH = np.array([5.0, 50.0])
BARE = Cast(1.0, 2.0, NOON, DEPTH, np.array([1540.0, 1530.0]))
FULL = Cast(
    *(3.0, 4.0, NOON + 60, DEPTH + 1, np.array([1510.0, 1500.0])),
    temperature=np.array([16.0, np.nan]),
    salinity=np.array([35.0, 35.1]),
    sample_latitude=np.array([2.9, 3.1]),
    sample_longitude=np.array([3.5, 4.5]),
    sample_time=NOON + np.array([0, 60]),
    platform="glider",
)


def reading(**columns):
    place = np.array([11.5]), np.array([180.0]), np.array([NOON])
    columns = {name: np.array(values, float) for name, values in columns.items()}
    return Measurements("a test", "NetCDF", *place, np.zeros(2, int), columns)


@pytest.mark.parametrize("casts", [[], [BARE], [FULL, FULL]])
def test_casts_come_back_as_they_went_in(casts):
    back = Measurements.of(casts).casts()
    np.testing.assert_equal(list(map(vars, back)), list(map(vars, casts)))


def test_a_sample_with_no_place_or_time_has_its_casts():
    both = Measurements.of([BARE, FULL])
    assert list(both.cast) == [0, 0, 1, 1]
    assert list(both["sample_latitude"]) == [1, 1, 2.9, 3.1]
    assert list(both["sample_time"]) == [NOON, NOON, NOON, NOON + 60]
    np.testing.assert_equal(both["temperature"], [np.nan, np.nan, 16, np.nan])

    bare = Measurements.of([BARE])
    assert list(bare["sample_longitude"]) == [2, 2]
    assert np.isnan(bare["salinity"]).all()
    assert set(bare.columns) == {"depth", "sound_speed"}


def test_a_refused_cast_keeps_its_first_reason_and_is_left_out():
    both = Measurements.of([BARE, FULL])
    both.refuse(np.array([True, False]), "first")
    both.refuse(np.array([True, False]), "second")
    assert both.rejected() == {"first": 1}
    assert [cast.platform for cast in both.casts()] == ["glider"]


def test_every_kind_of_reading_becomes_the_same_water():
    pressure = gsw.p_from_z(-DEPTH, 11.5)
    absolute = gsw.SA_from_SP(salinity(DEPTH), pressure, 180, 11.5)
    conservative = gsw.CT_from_t(absolute, temperature(DEPTH), pressure)
    (cast,) = checked(
        reading(
            pressure=pressure, conservative_temperature=conservative, absolute_salinity=absolute
        )
    ).casts()
    found = cast.depth, cast.temperature, cast.salinity, cast.sound_speed
    np.testing.assert_allclose(found, [DEPTH, temperature(DEPTH), salinity(DEPTH), speed(DEPTH)])


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"depth": [-3, 12000], "sound_speed": [1500, 1500]}, "no depth or pressure"),
        ({"sound_speed": [np.nan, np.nan]}, "no sound speed or temperature"),
        ({"sound_speed": [340, 0]}, "sound speed out of range"),
        ({"temperature": [290, 280], "salinity": [35, 35]}, "temperature out of range"),
    ],
)
def test_a_cast_with_no_possible_sample_says_why(columns, reason):
    measured = reading(**{"depth": DEPTH} | columns)
    assert checked(measured).rejected() == {reason: 1}
    assert not measured.rejected()
