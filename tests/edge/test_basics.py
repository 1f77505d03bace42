import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sspkeras_edge import seawater
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box, distance_km, parse_position, wrap_longitude
from sspkeras_edge.inference.stencil import SurfaceGrid
from sspkeras_edge.times import day_of_year, parse_time


@pytest.mark.parametrize("longitude", [188, -172, 188 - 360])
def test_sound_speed_has_the_published_teos10_values(longitude):
    speed = seawater.sound_speed(
        temperature=[28.7856, 28.4329, 22.8103, 10.2600, 6.8863, 4.4036],
        salinity=[34.5487, 34.7275, 34.8605, 34.6810, 34.5680, 34.5600],
        pressure=[10, 50, 125, 250, 600, 1000],
        latitude=4,
        longitude=longitude,
    )
    published = [1542.6158, 1542.7035, 1530.8450, 1494.4100, 1487.3771, 1483.9346]
    assert speed == pytest.approx(published, abs=1e-3)


@given(st.integers(-3600, 3600).map(lambda tenths: tenths / 10))
def test_wrapping_keeps_the_meridian(longitude):
    wrapped = wrap_longitude(longitude)
    assert -180 <= wrapped < 180
    assert distance_km(10, longitude, 10, wrapped) < 1e-6


@pytest.mark.parametrize("text", ["0,10,170,-170", "0,10,170,190", "0,10,-190,-170"])
def test_a_box_may_cross_the_date_line(text):
    box = Box.parse(text)
    assert box.width == 20
    assert box.contains(5, np.array([175, -175, 185, 0, 169])).tolist() == [1, 1, 1, 0, 0]


def test_times_are_utc_and_days_wrap_at_new_year():
    assert parse_time("2026-08-01T02:00+02:00") == parse_time("2026-08-01")
    assert day_of_year(parse_time("2026-07-02")) == pytest.approx(182, abs=1)
    with pytest.raises(InputError, match="is not a time"):
        parse_time("01/02/2026")


@pytest.mark.parametrize(
    "text", ["43.04N,70.65W", "n43.04, w 70.65", "43.04°N , 70.65° W", "+43.04,\N{MINUS SIGN}70.65"]
)
def test_a_position_may_name_its_hemispheres(text):
    assert parse_position(text) == (43.04, -70.65)
    assert Box.parse("10S,5N,170E,170W") == Box.of((-10, 5, 170, -170))


@pytest.mark.parametrize(
    "text", ["70.65W,43.04N", "-43S,10", "N43S,10", "43 02N,70W", "nan,0", "1"]
)
def test_a_doubtful_position_is_refused(text):
    with pytest.raises(InputError, match="is not LAT,LON"):
        parse_position(text)


def stencil_at(grid, latitude, longitude, time):
    return grid.stencils(np.array([latitude]), np.array([longitude]), np.array([parse_time(time)]))


@pytest.fixture
def grid():
    """Three months on 6 x 6 cells across the date line; a value is 100 month + 10 row + column."""
    months = np.arange("2020-01", "2020-05", dtype="datetime64[M]").astype("datetime64[s]")
    values = np.tensordot([100, 10, 1], np.indices((3, 6, 6)), 1).astype(np.float32)
    return SurfaceGrid(0, 177, values, months[:-1], months[1:])


def test_a_stencil_is_the_cells_around_the_position_in_its_own_period(grid):
    found = stencil_at(grid, 1.2, -179.9, "2020-02-28")
    assert np.isnan(found.values[0, 0]).all()
    assert found.values[0, 2].tolist() == [111, 112, 113, 114, 115]
    assert (found.age[0], found.period[0]) == (-2, 29)


def test_an_earlier_period_may_stand_in_but_never_a_later_one(grid):
    grid.values[1] = np.nan
    found = stencil_at(grid, 2.5, 179.5, "2020-02-11")
    assert (found.values[0, 2, 2], found.age[0]) == (22, 10)
    assert not stencil_at(grid, 2.5, 179.5, "2019-12-31T23:59").usable[0]
    assert not stencil_at(grid, 2.5, 179.5, "2020-09-01").usable[0]
