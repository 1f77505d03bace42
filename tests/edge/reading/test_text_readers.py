"""Points and casts in text files, as people and instruments write them."""

import subprocess
import sys

import gsw
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_up_sea import salinity, speed, temperature
from output_samples import sample_profile
from sspkeras import sources
from sspkeras_edge.cast_files import read_casts
from sspkeras_edge.errors import InputError
from sspkeras_edge.points import read_points
from sspkeras_edge.reading.parsing import parse_times
from sspkeras_edge.writers import write_profile

START = np.datetime64("2023-01-15T14:30:00")
CLEAN = "time,latitude,longitude\n2023-01-15T14:30:00Z,-35.5,-0.25\n2023-02-01T00:00:00Z,1,200\n"


@pytest.fixture
def file(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\n,,\n\n# a note\n"),
        "Survey: time, and place,,\n\n" + CLEAN.replace("longitude", "LON").upper(),
        "# " + CLEAN,
        CLEAN.replace("\n", "\nUTC,degrees_north,degrees_east\n", 1),
        CLEAN.replace("200\n", "200\ntime,latitude,longitude\n"),
        'Id,Long (°E),Lat_deg,Time [UTC]\n"A, b","-0,25","-35,5",15.01.2023 14:30\n,200,1,1.2.2023',
        "Name;Lat °;Lon °;Date\nÅ;-35.5;-.25;15/1/2023 14:30\nÜ;1;200;1/2/2023".encode("cp1252"),
        "date,time,lat,lon\n1/15/23,2:30 PM,35°30'S,0 15 00 W\n2/1/23,12:00 AM,N1,200E",
        'time,lat,lon\n"Jan 15, 2023 16:30 +02:00",\N{MINUS SIGN}35.5,-0:15\n01-Feb-2023,1,200',
        "time,lat (S),lon\n20230115T143000Z,35.5,-0.25\n1675209600,-1,200",
    ],
)
def test_points_however_saved(file, content):
    points = read_points(file(content))
    assert (list(points.latitude), list(points.longitude)) == ([-35.5, 1], [-0.25, 200])
    assert list(points.time.astype(str)) == ["2023-01-15T14:30:00", "2023-02-01T00:00:00"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("01/02/2023,1,2", r"line 5: time '01/02/2023' is ambiguous"),
        ("13/02/2023,1,2\n02/13/2023,1,2", r"line 6: .* puts the month first"),
        ("2023-02-30,1,2", r"line 5: time '2023-02-30' is not a date"),
        ("2023-01-01 10:00 EST,1,2", "is not a date"),
        ("21-03-15,1,2", "is not a date"),
        ("44927.5,1,2", "is not a date"),
        ("#DIV/0!,1,2", "line 5: time '#DIV/0!' is not a date"),
        ("2023,1,2", "is not a date"),
        ("14:30,1,2", "is not a date"),
        ("2023-01-01T25:00,1,2", "is not a time of day"),
        ("2023-01-01,999,2", r"line 5: latitude '999' is not between -90 and 90"),
        ("2023-01-01,1,inf", "longitude 'inf' is not a number"),
        ("2023-01-01,12 W,2", "latitude '12 W' is not a number of degrees"),
        ("2023-01-01,(35.5),2", "not a number of degrees"),
        ("2023-01-01,35.5-,2", "not a number of degrees"),
        ("2023-01-01,-12 S,2", "both a minus sign and a hemisphere"),
        ("2023-01-01,1", "line 5: longitude is missing"),
        (",1,2", "line 5: time is missing"),
        ("2023-01-01,1,5,2,5", "line 5: 5 values under 3 headings"),
    ],
)
def test_a_bad_point_is_named_by_line_and_value(file, row, message):
    with pytest.raises(InputError, match=message) as error:
        read_points(file(f"{CLEAN}\n{row}\n"))
    assert "data.csv" in str(error.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "the file is empty"),
        ("time,lat,lon\n", "no rows under the header"),
        ("2023-01-01,1,2\n", "no header row"),
        ("time,lat,x\n2023-01-01,1,2\n", "no longitude column; its header is: time, lat, x"),
        ("time,lat,lat,lon\n2023-01-01,1,2,3\n", "two columns are headed 'lat'"),
        ("time (local),lat,lon\n2023-01-01,1,2\n", "give them in UTC"),
        (CLEAN.encode("utf-16"), "save it as CSV UTF-8"),
    ],
)
def test_a_bad_points_file_names_the_cause(file, content, message):
    with pytest.raises(InputError, match=message):
        read_points(file(content))


@given(
    st.lists(st.integers(0, 2**31), min_size=1, max_size=5),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%a %d %B %Y, %H:%M:%S UTC"]),
)
def test_dates_are_read_rightly_or_called_ambiguous(seconds, spelling):
    times = np.array(seconds, "datetime64[s]")
    cells = [time.item().strftime(spelling) for time in times]
    days = [(time.item().day, time.item().month) for time in times]
    if "/" in spelling and max(days)[0] <= 12 and any(day != month for day, month in days):
        with pytest.raises(ValueError, match="ambiguous"):
            parse_times(cells)
    else:
        assert (parse_times(cells) == times).all()


@pytest.mark.parametrize(
    "content",
    [
        "depth,sound_speed\n2.5,1510.25\n1500,1490",
        "Depth (m);Sound Velocity (m/s)\n2,5;1.510,25\n1.500;1.490",
        'depth_m,SV\n2.5,"1,510.25"\n"1,500","1,490"',
        "depth;sound speed\n2,5;1 510,25\n1 500;1 490\n1600;-9999",
        "z,sound_speed,temperature\n-2.5,1510.25,3\n-1500,1490,\n,1480,",
        "depth [ft],sound_speed [ft/s]\n8.2021,4954.8885\n4921.2598,4888.4514",
    ],
)
def test_a_cast_however_saved(file, content):
    (cast,) = read_casts(file(content), position=(1, 200), time="2023-01-15T14:30Z")
    assert (cast.latitude, cast.longitude, cast.time) == (1, -160, START)
    np.testing.assert_allclose([cast.depth, cast.sound_speed], [[2.5, 1500], [1510.25, 1490]], 1e-7)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("time,depth,sound_speed\n2023-01-01,1,1500", "no position; give one"),
        ("lat,lon,depth,sound_speed\n1,2,1,1500", "no time; give one"),
        ("time,lat,lon,depth,sal\n2023-01-01,1,2,1,15", "no sound_speed or temperature column"),
        ("time;lat;lon;depth;sv\n2023-01-01;1;2;1,250;1500", "depth '1,250' is ambiguous"),
        ("time,lat,lon,z,sv\n2023-01-01,1,2,1,1500\n2023-01-02,,,1,1500", "line 3: no position"),
        ("time,lat,lon,z,sv\n2023-01-01,1,2,1,1500\n,5,6,1,1500", "line 3: no time"),
        ("time,lat,lon,depth,sv\n2023-01-01,1,2,1,", "no row with both"),
        ("time,lat,lon,depth (knots),sv\n2023-01-01,1,2,1,1500", "no unit of depth"),
    ],
)
def test_a_bad_cast_file_names_the_cause(file, content, message):
    with pytest.raises(InputError, match=message):
        read_casts(file(content))


def test_temperature_and_salinity_by_depth_or_pressure_on_board_and_ashore(file):
    depth = np.array([0, 20, 40.0])
    for heading, levels in (("depth", depth), ("pressure", gsw.p_from_z(-depth, 11.5))):
        rows = zip(levels, temperature(depth), salinity(depth), strict=True)
        lines = "".join(f"{START},11.5,180,{z},{t},{s}\n" for z, t, s in rows)
        path = file(
            f"time,lat,lon,{heading},temperature,salinity\n{START},11.5,180,0,30,0\n{lines}"
        )
        for (cast,) in (read_casts(path), sources.read_casts(path)):
            np.testing.assert_allclose(cast.sound_speed, speed(depth), atol=0.002)
        profile = sources.read_profiles(path, depth=depth[:2])  # leaves out the reading in air
        np.testing.assert_allclose(profile.sound_speed[0], speed(depth[:2]), atol=0.002)
        assert profile.surface_temperature == pytest.approx(temperature(0))


def log(seconds, latitude, longitude, depth):
    rows = zip(*np.broadcast_arrays(START + seconds, latitude, longitude, depth), strict=True)
    return "time,lat,lon,depth,sv\n" + "".join(f"{t},{n},{e},{z},1500\n" for t, n, e, z in rows)


def test_a_moving_dive_is_one_cast_in_sampled_order_dated_by_its_end(file):
    step = np.arange(801)
    depth = 200 - abs(step / 2 - 200)
    east = (179.998 + step * 1e-5 + 180) % 360 - 180
    for seconds in (step, step // 8, step // 60 * 60):
        (cast,) = read_casts(file(log(seconds, 10, east, depth)))
        assert (cast.depth == depth).all()
        assert (cast.time, cast.longitude) == (START + seconds[-1], pytest.approx(-179.998))


def test_each_sample_keeps_its_own_time_and_place(file):
    step = np.arange(4)
    path = file(log(step * 60, 10 + step / 1000, 200 + step / 1000, step * 10))
    for (cast,) in (read_casts(path), sources.read_casts(path)):
        assert (cast.sample_time == START + step * 60).all()
        np.testing.assert_allclose(cast.sample_latitude, 10 + step / 1000)
        np.testing.assert_allclose(cast.sample_longitude, -160 + step / 1000)
        assert (cast.temperature, cast.salinity) == (None, None)


def test_a_row_with_no_position_takes_the_one_given_and_leaves_its_neighbours_theirs(file):
    content = "time,lat,lon,z,sv\n2023-01-01,1,2,1,1500\n2023-01-02,,,1,1501"
    own, given = read_casts(file(content), position=(5, 6))
    assert (own.latitude, given.latitude, *given.sample_longitude) == (1, 5, 6)


def test_fresh_water_in_a_table_is_kept(file):
    path = file("depth,temp,sal,altitude\n1,20,0.5,30\n9,20,30,22")
    (cast,) = read_casts(path, position=(4, -48), time=START)
    assert (list(cast.depth), list(cast.salinity)) == ([1, 9], [0.5, 30])


def test_casts_are_told_apart(file):
    depth = np.tile([0, 50, 100], 2)
    second = np.repeat([0, 1], 3)
    for content in (
        log(second * 300, 10, 20, depth),  # repeated at one station
        log(0, 10 + second * 0.005, 20, depth),  # neighbours, on one date
        log(np.arange(6) + second * 7200, 10, 20, depth),  # two dives
        log(0, [10, 11] * 3, 20, np.sort(depth)),  # sorted by depth
        "cast,time,lat,lon,depth,sv\n"
        + "".join(f"{n},{START},1,2,0,1500\n,,,,50,1500\n,,,,100,1500\n" for n in "AB"),
    ):
        assert [list(cast.depth) for cast in read_casts(file(content))] == [[0, 50, 100]] * 2


def test_a_long_track_is_cut_into_local_casts(file):
    step = np.arange(1000)
    casts = read_casts(file(log(step * 10, 10 + step * 2e-4, 20, step % 100)))  # 22 km
    assert [len(cast.depth) for cast in casts] == [225, 225, 225, 225, 100]


@pytest.mark.parametrize(
    ("name", "header", "padding"),
    [
        (
            "a.asvp",
            "( SoundVelocity  1.0 0 202301151430 -0.5 -12.25 -1 0 0 X P 0003 )",
            "12000 1675",
        ),
        (
            "a.svp",
            "[SVP_VERSION_2]\n1 2.svp\nSection 2023-015 14:30:00 -0:30:00.00 -12:15:00 x",
            "",
        ),
        ("a.mbsvp", "## MB-SVP 2023/01/15 14:30:00.000000 -12.25 -0.5\n# a note", ""),
        ("a.txt", "FTP NEW 3 -0.5 -12.25 14:30 01/15/2023", ""),
    ],
)
def test_survey_formats(file, name, header, padding):
    path = file(f"{header}\n0.00 1510.00\n900.00 1492.00\n{padding}".replace("\n", "\r\n"), name)
    (cast,) = read_casts(path, position=(5, 5))
    assert (cast.latitude, cast.longitude, cast.time) == (-0.5, -12.25, START)
    profile = sources.read_profiles(path, depth=np.array([450, 901]))
    np.testing.assert_array_equal(profile.sound_speed, [[1501, np.nan]])


def test_survey_files_with_sections_feet_or_faults(file):
    section = "Section 2023-015 14:30 1:00:00 2:00:00\n0 1500\n"
    assert len(read_casts(file(f"[SVP_VERSION_2]\na\n{section}{section}", "a.svp"))) == 2
    bare = file("FTP NEW\n10 5000\n", "a.vel")
    with pytest.raises(InputError, match="no position"):
        read_casts(bare)
    (cast,) = read_casts(bare, position=(1, 2), time=START)
    assert (*cast.depth, *cast.sound_speed) == pytest.approx((3.048, 1524))
    with pytest.raises(InputError, match="line 3: 'oops' is not a depth and a sound speed"):
        read_casts(file("FTP NEW\n0 1500\noops\n", "a.vel"))


@pytest.mark.parametrize("ending", [".asvp", ".svp", ".mbsvp", ".csv"])
def test_our_own_estimates_are_not_taken_for_casts(file, ending):
    path = file(log(0, 1, 2, np.array([0, 50]))).with_name(f"estimate{ending}")
    write_profile(sample_profile(), path)
    with pytest.raises(InputError, match="an estimate, not a measured cast"):
        read_casts(path)
    assert len(sources.read_casts(path.parent)) == 1


def cnv(header):
    """In air, a soak at 8 m with the pump off, back to 1 m, down to 60 m, and up again."""
    soak = np.concatenate([np.linspace(0.1, 8, 30), np.linspace(8, 1.1, 30)])
    depth = np.concatenate([[0, 0], soak, np.arange(1, 61), np.arange(59, 0, -1)])
    pressure, flag = gsw.p_from_z(-depth, 11.5), np.zeros(len(depth))
    conductivity = gsw.C_from_SP(salinity(depth), temperature(depth), pressure) / 10
    warmth = temperature(depth) * 1.00024
    conductivity[:2], flag[80], warmth[90] = 0, -9.99e-29, -9.99e-29
    warmth[np.r_[2:62, 80, 122 : len(depth)]] += 2
    names = ("prdM: Pressure [db]", "t068C: Temperature", "c0S/m: Conductivity", "flag: flag")
    lines = ["* Sea-Bird SBE 9 Data File:", "* FileName = D:\\Comissões", *header]
    lines += [f"# name {n} = {name}" for n, name in enumerate(names)]
    lines += ["# start_time = Jan 15 2023 09:00:00 [System UpLoad Time]", "*END*"]
    rows = zip(pressure, warmth, conductivity, flag, strict=True)
    lines += [
        f"{p:11.4f}{t:11.7g}{c:11.7f}{f:10.3e}".replace("0.000e", " 0.00e") for p, t, c, f in rows
    ]
    return "\r\n".join(lines).encode("latin-1")


@pytest.mark.parametrize(
    "header",
    [
        [
            "* NMEA Latitude = 11 30.00 N",
            "* NMEA Longitude = 179 54.00 W",
            "* NMEA UTC (Time) = Jan 15 2023  14:30:00",
        ],
        ["** 003", "**   11 30.00 N", "**   179 54.0 W", "* System UTC = Jan 15 2023 14:30:00"],
        [
            "* NMEA UTC (Time) = none",
            "** Lat: N 11 30,0",
            "** Longitude: -179.9",
            "* cast   1 15 Jan 2023 14:30:00 samples 1 to 2764",
        ],
    ],
)
def test_sea_bird_gives_the_downcast(file, header):
    (cast,) = read_casts(file(cnv(header), "a.cnv"))
    assert (cast.latitude, cast.longitude, cast.time) == (11.5, pytest.approx(-179.9), START)
    np.testing.assert_allclose(cast.depth, np.delete(np.arange(1, 61), [18, 28]), atol=1e-3)
    np.testing.assert_allclose(cast.sound_speed, speed(cast.depth), atol=0.002)
    np.testing.assert_allclose(cast.temperature, temperature(cast.depth), atol=1e-4)
    np.testing.assert_allclose(cast.salinity, salinity(cast.depth), atol=1e-4)


def test_sea_bird_ashore_is_the_same_and_survives_a_garbled_scan(file):
    content = cnv([]).replace(b"*END*\r\n", b"*END*\r\n 0.1 ****** ###### 0\r\n 0.2 7\r\n")
    given = {"position": (11.5, 180), "time": START}
    (on_board,) = read_casts(file(cnv([]), "a.cnv"), **given)
    (ashore,) = sources.read_casts(file(content, "b.txt"), **given)
    np.testing.assert_equal(
        vars(ashore) | {"source": on_board.source, "remarks": ()}, vars(on_board)
    )
    assert ashore.remarks == ("left out 1 garbled line", "left out 2 garbled values")


def test_sea_bird_without_a_sure_position_is_refused(file):
    path = file(cnv(["** Wind 10 N", "** Lat: 11 30.0", "** Lon: 179 54.0"]), "a.cnv")
    with pytest.raises(InputError, match="no position"):
        sources.read_casts(path)


@pytest.mark.parametrize(
    ("modules", "heavy"),
    [
        ("sspkeras_edge.cast_files, sspkeras_edge.points", "pandas xarray scipy"),
        ("sspkeras.sources", "tensorflow dask requests"),
    ],
)
def test_readers_import_nothing_heavy(modules, heavy):
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not set(heavy.split()) & set(loaded.stdout.split())


def test_a_point_may_bring_its_own_sst(file):
    rows = "2026-08-02,1,2,300.15,2026-08-01\n2026-08-02,1,2,,\n"
    points = read_points(file(f"time,lat,lon,SST (K),sst_time\n{rows}"))
    np.testing.assert_allclose(points.sst, [27, np.nan])
    assert list(points.sst_time.astype(str)) == ["2026-08-01T00:00:00", "NaT"]
    with pytest.raises(InputError, match="line 2: sst '81' is not between"):
        read_points(file("time,lat,lon,sst\n2026-08-02,1,2,81"))
