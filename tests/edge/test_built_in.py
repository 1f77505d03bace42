"""What the built-in model must get right, whatever it was trained on."""

import numpy as np
import pytest

from sspkeras_edge import Estimator, InputError, SurfaceGrid, seawater
from sspkeras_edge.profile import Reason, Status


@pytest.fixture(scope="module")
def estimator():
    return Estimator()


@pytest.mark.parametrize(
    ("place", "time", "sst", "measured"),
    [((40.63, -64.53), "2016-12-11", 11.6, 1493.5), ((40.14, -54.72), "2016-05-03", 8.75, 1483.2)],
)
def test_the_surface_follows_an_unusual_sst(estimator, place, time, sst, measured):
    profile = estimator.estimate(*place, time, sst=sst)
    assert profile.speed_at(0) == pytest.approx(measured, abs=3)
    assert profile.temperature[0] == pytest.approx(sst, abs=0.15)


def test_warmer_is_never_slower_at_the_surface(estimator):
    sst = np.arange(-1.5, 34, 0.25)
    for place in ((40.14, -54.72), (0, -140), (-60, 30), (44, -63)):
        north, east = (np.full(len(sst), degrees) for degrees in place)
        found = estimator.estimate_many(north, east, "2026-05-03", sst=sst)
        assert (np.diff(found.sound_speed[:, 0]) > 0).all()
        assert (found.reasons & Reason.SST_IGNORED).any()


def test_temperature_and_salinity_give_the_sound_speed(estimator):
    profile, where = estimator.estimate(36, 18, "2026-08-01", sst=27), {"latitude": 36}
    pressure = seawater.pressure_at(depth=profile.depth, **where)
    water = {"temperature": profile.temperature, "salinity": profile.salinity}
    speed = seawater.sound_speed(**water, pressure=pressure, longitude=18, **where)
    np.testing.assert_allclose(speed, profile.sound_speed, rtol=0, atol=0.05)
    assert profile.salinity[-1] == pytest.approx(38.75, abs=0.1)


@pytest.mark.parametrize(
    ("place", "depth", "textbook"),
    [
        ((16.5, 41), 1000, 1548),
        ((10.6, -65.5), 1000, 1531),
        ((61.1, 5.6), 800, 1494),
        ((43, 34), 1000, 1486),
    ],
)
def test_a_basin_has_its_own_water_or_a_spread_that_holds_it(estimator, place, depth, textbook):
    profile = estimator.estimate(*place, "2026-02-15")
    spread = np.interp(depth, profile.depth, profile.sound_speed_std)
    assert abs(profile.speed_at(depth) - textbook) < max(1.645 * spread, 1.5)


def test_a_loch_is_refused(estimator):
    with pytest.raises(InputError):
        estimator.estimate(57.3, -4.45, "2026-02-15")


def test_every_sea_gets_a_possible_profile_and_spread(estimator):
    north, east = np.mgrid[-77.37:90:2.3, -179.63:180:2.7].reshape(2, -1)
    north, east = np.append(north, 58.63), np.append(east, 142.37)
    found = estimator.estimate_many(north, east, "2026-02-15")
    at_sea = found.status != Status.UNAVAILABLE
    speed, spread = found.sound_speed[at_sea], found.sound_speed_std[at_sea]
    assert at_sea[-1]
    assert np.ptp(found.profile(-1).salinity[:12]) < 2  # which water below freezing would upset
    assert 1395 < speed.min() < speed.max() < 1585
    assert 0.02 < spread.min() < spread.max() < 45


def test_nothing_jumps_from_cell_to_cell(estimator):
    random, day = np.random.default_rng(0), np.array(["2026-02-01"], "datetime64[s]")
    values = (8 + random.normal(0, 2, (1, 9, 9))).astype(np.float32)
    values[0, 6:] = np.nan
    sst = SurfaceGrid(39, -65, values, day, day + 86400)
    north = np.array([42.999, 43.001, 43.999, 44.001, 42.499, 42.501])
    found = estimator.estimate_many(north, np.full(6, -60.3), "2026-02-01T12:00", sst=sst)
    assert abs(found.sound_speed[::2] - found.sound_speed[1::2]).max() < 0.3


@pytest.mark.parametrize(
    ("place", "sst", "status", "reasons"),
    [
        ((24.5, 162.5), 29.1, Status.OK, Reason.SST_READING_USED),
        ((24.5, 162.5), None, Status.CLIMATOLOGY, Reason.NO_SST),
        ((24.5, 162.5), 15, Status.CLIMATOLOGY, Reason.SST_IGNORED),
        ((55, 3), 17, Status.CLIMATOLOGY, Reason.SHELF | Reason.UNTESTED),
    ],
)
def test_the_status_comes_with_its_reasons(estimator, place, sst, status, reasons):
    profile = estimator.estimate(*place, "2026-08-01", sst=sst)
    assert (profile.status, profile.reasons & reasons) == (status, reasons)
