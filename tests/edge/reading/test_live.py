from itertools import pairwise
from math import nan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sspkeras_edge.errors import InputError
from sspkeras_edge.reading.live import LineFormat, Sample, SampleStream, split_lines

SBE = "temperature,conductivity:S/m,pressure"
WATER = {"temperature": 15, "conductivity": 42.914, "pressure": 100}
SPEED = {"sound_speed": 1506.5, "temperature": 15, "pressure": 100}
NOON = 1505044800  # 2017-09-10


@pytest.mark.parametrize(
    ("columns", "line", "expected"),
    [
        (SBE, b" 15.0000,  4.29140,  100.000", WATER),
        (SBE, b"# 15.0000, 4.29140, 100.000, 35.0, 10 Sep 2017, 12:00:00", WATER),
        (f"{SBE},date,time", b"15, 4.2914, 100, 10 Sep 2017, 12:00:00", WATER | {"time": NOON}),
        (
            "time, Conductivity:mS/cm, Temp, absolute_pressure",
            b"2017-09-10 12:00:00.000, 42.914, 15.0, 110.1325",
            WATER | {"time": NOON},
        ),
        ("skip,cond:mS/cm,temp,depth", b"x, Error-14, 15, 2", {"temperature": 15, "depth": 2}),
        ("pressure,temperature,sound_speed", b"0100.00\t15.000\t1506.500", SPEED),
        ("pressure:bar,temperature:F,sv:mm/s", b"10\t59\t1506500", SPEED),
        ("skip,skip,sv,pressure,temperature", b"09/10/17 12:00:00.00 1506.5 100 15", SPEED),
        ("sound_speed", b" 1506.5", {"sound_speed": 1506.5, "depth": 4}),
    ],
)
def test_each_makers_line(columns, line, expected):
    found = LineFormat(columns, fixed_depth=4).read(line)
    assert tuple(found) == pytest.approx(tuple(Sample(**expected)), nan_ok=True, rel=1e-12)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ("temperature,conductivity,pressure", "S/m or"),
        ("temperature,oxygen", "'oxygen' is unknown"),
        ("temperature,pressure:furlongs", "no unit of pressure"),
        ("temperature,temp", "twice"),
        ("depth,salinity", "sound_speed or a temperature"),
        ("latitude,depth,sv", "needs a longitude"),
    ],
)
def test_a_bad_list_gets_its_cause(columns, cause):
    with pytest.raises(InputError, match=cause):
        LineFormat(columns)


@pytest.mark.parametrize(
    "line",
    [
        b"S>",
        b"4.2, 100, 35",
        b"15, 4.2, 1015, 4.2, 100, 35",
        b"1\xff5, 4.2, 100, 35",
        b"15,4-2,100,35",
    ],
)
def test_a_damaged_line_is_refused_and_the_next_is_not(line):
    reader, good = LineFormat(SBE), b"15, 4.2, 100, 35"
    reader.read(good), reader.read(good)
    with pytest.raises(InputError):
        reader.read(line)
    assert reader.read(good).pressure == 100


@given(st.sampled_from([b"\r", b"\n", b"\r\n"]), st.sets(st.integers(1, 14)))
def test_lines_are_whole_wherever_the_bytes_are_cut(end, cuts):
    content, cuts = end.join([b"6,7", b"1,2", b"3,4", b"5,"]), [0, *sorted(cuts), 99]
    chunks = [content[start:stop] for start, stop in pairwise(cuts)]
    assert list(split_lines(chunks, datagrams=False)) == [b"1,2", b"3,4"]
    assert list(split_lines([b"", *chunks], datagrams=False)) == [b"6,7", b"1,2", b"3,4"]


def test_datagrams_need_no_line_ends():
    assert list(split_lines([b"1,2", b"3,4"], datagrams=True)) == [b"1,2", b"3,4"]
    assert list(split_lines([b"1,2\n3", b",", b"4\n"], datagrams=True)) == [b"1,2", b"3,4"]


def descent(count):
    return [Sample(NOON + n, 30, -40, nan, 50 + n / 2, nan, 15, nan, 43) for n in range(count)]


@pytest.mark.parametrize(("batch", "ahead"), [(1, 0), (1, 4), (5, 4), (20, 0)])
@pytest.mark.parametrize("fault", [{"pressure": 5}, {"temperature": 5}, {"pressure": nan}])
def test_a_bad_scan_is_dropped_however_the_stream_is_cut(batch, ahead, fault):
    samples, stream, kept, dropped = descent(20), SampleStream("CTD"), 0, 0
    samples[10] = samples[10]._replace(**fault)
    for start in range(0, 20, batch):
        end = start + batch
        cast, faults = stream.checked(samples[start:end], after=samples[end : end + ahead])
        kept, dropped = kept + (len(cast.depth) if cast else 0), dropped + faults.total()
    assert (kept, dropped) == (19, 1)


def test_a_cell_that_stays_fouled_is_never_believed():
    samples, stream, salinities = descent(80), SampleStream("CTD"), []
    samples[40:] = [sample._replace(conductivity=36) for sample in samples[40:]]
    for start in range(0, 80, 4):
        cast, _ = stream.checked(samples[start : start + 4], after=samples[start + 4 : start + 8])
        salinities += list(cast.salinity) if cast else []
    assert sum(salinity > 34 for salinity in salinities) == 40
    assert not any(salinity < 34 for salinity in salinities)


@pytest.mark.parametrize(
    "reading", [{"conductivity": 0.003}, {"conductivity": 1.5}, {"sound_speed": 0}]
)
@pytest.mark.parametrize("pressure", [-0.1, 0.15])
def test_a_sensor_in_air_gives_nothing(reading, pressure):
    air = [
        Sample(NOON + n, 30, -40, pressure=pressure, temperature=31, **reading) for n in range(9)
    ]
    cast, dropped = SampleStream("CTD").checked(air)
    assert cast is None and dropped.total() == 9
