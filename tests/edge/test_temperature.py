import gsw
import numpy as np
import pytest

from sspkeras_edge import sound_speed
from sspkeras_edge.seawater import pressure_at
from sspkeras_edge.temperature import water_with

DEPTH = np.array([0, 10, 100, 500, 1000, 2000, 5000.0])


def speed_of(temperature, salinity, latitude, longitude):
    place = {"latitude": latitude[:, None], "longitude": longitude[:, None]}
    pressure = pressure_at(depth=DEPTH, latitude=place["latitude"])
    return sound_speed(temperature=temperature, salinity=salinity, pressure=pressure, **place)


@pytest.mark.parametrize("count", [50, 4000])  # the larger is solved by the polynomial
def test_the_temperature_that_made_a_speed_is_recovered(count):
    random, shape = np.random.default_rng(0), (count, len(DEPTH))
    latitude, longitude = random.uniform(-75, 85, count), random.uniform(-180, 180, count)
    latitude[0], longitude[0] = 57, 20  # the Baltic has its own absolute salinity
    temperature, salinity = random.uniform(0, 35, shape), random.uniform(2, 41, shape)
    speed = speed_of(temperature, salinity, latitude, longitude)
    speed[1] = np.nan
    place = {"depth": DEPTH, "latitude": latitude, "longitude": longitude}
    water = water_with(sound_speed=speed, salinity=salinity, **place)
    np.testing.assert_allclose(speed_of(*water, latitude, longitude), speed, atol=0.015)
    temperature[1] = np.nan
    np.testing.assert_allclose(water.temperature, temperature, atol=0.01)


def test_water_is_made_fresher_and_not_colder_than_freezing():
    water = water_with(sound_speed=[1425.0], salinity=[34], depth=[0], latitude=80, longitude=0)
    freezing = gsw.t_freezing(gsw.SR_from_SP(water.salinity), 0, 0)
    assert water.temperature == pytest.approx(freezing, abs=0.01) and water.salinity < 25
    speed = sound_speed(**water._asdict(), pressure=0, latitude=80, longitude=0)
    assert speed == pytest.approx(1425, abs=0.01)
