"""Faults of instruments are dropped, and only they."""

import numpy as np
import pytest

from sspkeras_edge import Cast, sound_speed
from sspkeras_edge.reading import (
    Fault,
    Measurements,
    Sampling,
    checked,
    checked_casts,
    with_true_vertical,
)

NOON = np.datetime64("2026-08-01T12:00:00")
LEVEL = np.arange(2.0, 202, 2)
OFF_THE_AMAZON = (4, -48.5)


def warmth(level):
    return 22 - 5 * np.tanh((level - 50) / 20)


def read(sampling=Sampling.UNKNOWN, place=(24.5, 162.5), **columns):
    arrays = np.broadcast_arrays(*columns.values())
    columns = {name: np.array(values, float) for name, values in zip(columns, arrays, strict=True)}
    about = np.array(place[:1]), np.array(place[1:]), np.array([NOON])
    casts = Measurements("a test", "CSV", *about, np.zeros(len(arrays[0]), int), columns)
    casts.sampling = sampling
    (cast,) = checked(with_true_vertical(casts)).casts()
    return cast


def lost(cast):
    return {reason: len(depths) for reason, depths in cast.dropped.items()}


@pytest.mark.parametrize("sampling", [Sampling.UNKNOWN, Sampling.LOWERED])
@pytest.mark.parametrize(
    ("scans", "stray"),
    [
        *[([80], 0.4), ([20], 655), ([40, 41], 900), ([8], 8), ([0], 160), ([1], 90), ([99], 655)],
        *[(range(20, 23), 0.4), (range(1, 13), 655), (range(4), 90), (range(94, 100), 12)],
        (range(25, 33), LEVEL[25:33] + 50),
    ],
)
def test_a_stray_pressure_costs_only_its_own_scan(sampling, scans, stray):
    level = LEVEL.copy()
    level[scans] = stray
    cast = read(sampling, depth=level, temperature=warmth(LEVEL), salinity=35)
    assert list(cast.depth) == list(np.delete(LEVEL, scans))
    assert lost(cast) == {Fault.BAD_SCAN: len(scans)}


@pytest.mark.parametrize(
    "columns",
    [
        {"depth": LEVEL / 5, "temperature": 28, "salinity": np.interp(LEVEL, [20, 50], [0.5, 35])},
        {"depth": [0.5, 5, 10, 15, 20, 25], "temperature": 28, "salinity": [12, *[35] * 5]},
        {"depth": LEVEL / 10, "temperature": 20, "salinity": 0.1},
        {"depth": [1, 2, 6, 9], "temperature": 0, "salinity": [3, 4, 29, 30], "place": (86, -170)},
        {"depth": np.tile(LEVEL[:20], 3), "temperature": 20, "salinity": 35},
        {"depth": LEVEL, "temperature": np.interp(LEVEL, [64, 66, 90], [12, 6, -1])},
        {"depth": LEVEL * 2, "temperature": 18 + 8 * np.exp(-((LEVEL / 70) ** 3))},
        {"depth": LEVEL, "temperature": 6, "salinity": 8, "place": (57, 20)},
        {"depth": LEVEL / 4, "sound_speed": np.where(LEVEL < 100, 1530, 1490)},
        {"depth": np.arange(8.0), "temperature": [23, 23, 23, 22.9, 22.8, 22.7, 21.2, 15.5]},
        {"depth": [0, 1, 2, 3, 4, 5, 6, 7, 10, 20, 50, 500], "temperature": [*[20] * 11, 8]},
        {"depth": abs(LEVEL - 101), "temperature": warmth(abs(LEVEL - 101)), "salinity": 35},
        {
            "depth": LEVEL * 5,
            "temperature": np.interp(LEVEL, [4, 30], [25, 13.2]),
            "place": (38, 5),
        },
    ],
    ids=[
        "plume",
        "thin plume",
        "river",
        "meltwater",
        "descents only",
        "cold front",
        "mode water",
        "Baltic",
        "step",
        "thermocline",
        "sparse",
        "vehicle",
        "Med",
    ],
)
def test_strange_water_that_is_coherent_is_believed(columns):
    cast = read(**{"place": OFF_THE_AMAZON, **columns})
    assert (len(cast.depth), cast.dropped) == (len(columns["depth"]), {})


@pytest.mark.parametrize("reading", [0, 0.4, 14])
def test_a_dead_cell_leaves_the_temperature(reading):
    where = {"pressure": LEVEL, "latitude": 24.5, "longitude": 162.5}
    derived = sound_speed(temperature=warmth(LEVEL), salinity=reading, **where)
    cast = read(depth=LEVEL, temperature=warmth(LEVEL), salinity=reading, sound_speed=derived)
    assert np.isnan([cast.salinity, cast.sound_speed]).all()
    assert (cast.temperature == warmth(LEVEL)).all()


@pytest.mark.parametrize(("reading", "fault"), [(3, Fault.DEAD_CELL), (28, Fault.UNSTABLE)])
def test_a_cell_that_fails_on_the_way_down(reading, fault):
    cast = read(depth=LEVEL, temperature=warmth(LEVEL), salinity=np.where(LEVEL > 160, reading, 35))
    assert lost(cast) == {fault: 20}
    assert list(np.isnan(cast.sound_speed)) == list(LEVEL > 160)


@pytest.mark.parametrize(
    ("place", "deepest", "reading"),
    [((32.5, -64.5), 20, 0.3), ((24.5, 162.5), 20, 5), ((0, -25), 200, 25), ((40, -71), 40, 0.3)],
)
def test_a_cell_is_dead_where_no_river_reaches(place, deepest, reading):
    level = LEVEL[deepest >= LEVEL]
    cast = read(place=place, depth=level, temperature=warmth(level), salinity=reading)
    assert (lost(cast), len(cast.depth)) == ({Fault.DEAD_CELL: len(level)}, len(level))


def test_a_cell_that_is_fouled_near_the_surface():
    salinity = np.where((LEVEL > 8) & (LEVEL < 18), 26 + LEVEL / 10, 35)
    assert lost(read(depth=LEVEL, temperature=20, salinity=salinity)) == {Fault.UNSTABLE: 4}


@pytest.mark.parametrize(("stop", "reading"), [(60, 0), (100, 0), (60, 30)])
def test_a_stuck_sensor(stop, reading):
    temperature = warmth(LEVEL)
    temperature[40:stop] = reading
    cast = read(depth=LEVEL, temperature=temperature, salinity=35)
    assert lost(cast) == {Fault.STUCK: stop - 40}


def test_a_probe_that_lands_shortly_before_its_record_ends():
    depth = np.arange(0, 460.0, 2)
    cast = read(depth=depth, temperature=24 - np.minimum(depth, 400) / 40)
    assert (cast.depth[-1], list(cast.dropped)) == (pytest.approx(400, abs=6), [Fault.LANDED])


def test_among_sparse_samples_a_stray_pressure_is_told_from_rows_in_no_order():
    level = np.where(LEVEL == 120, 0.4, LEVEL * 5)
    assert lost(read(depth=level, temperature=warmth(LEVEL))) == {Fault.BAD_SCAN: 1}
    level = np.random.default_rng(0).permutation(LEVEL)
    assert lost(read(depth=level, temperature=warmth(level))) == {}


def test_a_soak_before_a_return_to_the_surface_costs_none_of_the_descent():
    level = np.r_[np.arange(0.5, 20), 20 + 0.2 * np.sin(np.arange(60)), np.arange(19, 2, -1), LEVEL]
    salinity = 35 - 6 * (np.arange(len(level)) < 45)
    cast = read(Sampling.LOWERED, depth=level, temperature=warmth(level), salinity=salinity)
    assert (list(cast.depth), set(cast.salinity)) == (list(LEVEL), {35})


def test_air_and_a_filling_cell():
    level = np.r_[[0.2] * 6, 1.4, LEVEL + 2]
    cast = read(depth=level, temperature=warmth(level), salinity=np.r_[[0.12] * 6, 16, [35] * 100])
    assert (lost(cast), cast.depth[0]) == ({Fault.AIR: 7}, 4)


@pytest.mark.parametrize("sampling", [Sampling.UNKNOWN, Sampling.LOWERED])
@pytest.mark.parametrize("pump_off", [0, 6])
def test_a_wait_at_depth_is_a_soak_only_if_the_pump_was_off(sampling, pump_off):
    level = np.r_[np.arange(1, 15, 2), 15 + 0.2 * np.sin(np.arange(60)), LEVEL + 14]
    salinity = 35 - pump_off * (np.arange(len(level)) < 40)
    cast = read(sampling, depth=level, temperature=warmth(level), salinity=salinity)
    assert np.nanmin(cast.salinity) == 35
    assert list(cast.depth[:3]) == [1, 3, 5]
    assert np.isnan(cast.sound_speed[0]) == bool(pump_off)


def test_a_lowered_instrument_keeps_every_descent_and_no_climb():
    level = np.r_[LEVEL, LEVEL[-2:0:-1], LEVEL - 1, LEVEL[-2::-1]]
    cast = read(Sampling.LOWERED, depth=level, sound_speed=1540 - level / 10)
    assert list(cast.depth) == [*LEVEL, *(LEVEL - 1)]


def test_a_spike_and_a_garbled_stretch():
    temperature = warmth(LEVEL)
    temperature[10] += 2
    temperature[60:70] = [-14, 19, 27, -6, 16, 48, 1, 15, 98, -20]
    cast = read(depth=LEVEL, temperature=temperature, salinity=35)
    assert list(cast.depth) == list(np.delete(LEVEL, [10, *range(59, 71)]))
    temperature = np.where(np.arange(100) % 3, warmth(LEVEL), -88)  # a fill value garbles nothing
    assert len(read(depth=LEVEL, temperature=temperature, salinity=35).depth) == 66


@pytest.mark.parametrize("as_speed", [False, True])
@pytest.mark.parametrize("fault", [Fault.LANDED, Fault.WIRE_BREAK])
def test_a_probes_record_ends_where_it_landed_or_its_wire_broke(as_speed, fault):
    depth = np.arange(0, 760.0, 2)
    temperature = 24 - np.minimum(depth, 300) / 30
    if fault is Fault.WIRE_BREAK:
        temperature[depth > 300] = 33
    speed = sound_speed(
        temperature=temperature, salinity=36, pressure=depth, latitude=0, longitude=0
    )
    cast = read(depth=depth, **{"sound_speed": speed} if as_speed else {"temperature": temperature})
    assert cast.depth[-1] == pytest.approx(300, abs=6)
    assert list(cast.dropped) == [fault]


@pytest.mark.parametrize(
    "columns",
    [
        {"absolute_pressure": LEVEL + 10.13},
        {"pressure": LEVEL + 10.13, "depth": LEVEL * 0.993},
        {"pressure": LEVEL / 10, "depth": LEVEL * 0.993},
        {"pressure": np.nan, "depth": LEVEL * 0.993},
        {"pressure": 1013 + np.sin(LEVEL), "depth": LEVEL * 0.993},
        {"pressure": LEVEL, "depth": 350 + np.sin(LEVEL)},
        {"pressure": LEVEL, "depth": LEVEL * 0.993 / 0.3048},
        {"pressure": LEVEL, "depth": LEVEL + 10},
    ],
)
def test_the_true_vertical_column_is_found(columns):
    cast = read(**columns, temperature=warmth(LEVEL), salinity=35)
    np.testing.assert_allclose(cast.depth, LEVEL * 0.993, atol=0.1)


def test_an_atmosphere_is_taken_off_only_if_the_sensor_was_dry():
    pressure = np.r_[[10.05] * 5, LEVEL + 10.05]
    water = {"pressure": pressure, "temperature": 20}
    assert read(**water, salinity=np.where(pressure > 11, 35, 0.01)).depth[0] == pytest.approx(
        2, 0.01
    )
    assert read(**water, salinity=35).depth[0] == pytest.approx(10, 0.01)


def test_casts_made_in_a_program_pass_the_same_checks():
    speed = np.where(LEVEL == 100, 1560, 1540 - LEVEL / 10)
    (cast,) = checked_casts([Cast(24.5, 162.5, NOON, LEVEL, speed)])
    assert list(cast.dropped[Fault.SPIKE]) == [100]
    assert checked_casts([cast])[0] is cast
