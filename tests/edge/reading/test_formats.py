"""Every text format, with its place, time and units, and folders that mix them."""

import gzip
import json
import random
import re

import numpy as np
import pytest
from click.testing import CliRunner

import sspkeras.cli
import sspkeras_edge.cli
from cast_samples import DEPTH, FILES, PLACE, SALINITY, SPEED, TEMPERATURE, WHEN, cnv, rows
from fuzz_readers import check, damaged
from sspkeras import sources
from sspkeras_edge import InputError, read_casts

PROGRAMS = (sspkeras.cli.main, sspkeras_edge.cli.main)
TABLE = "time,lat,lon,temp,depth,sv\n" + rows("2024-08-03T10:20,-32.5,-64.25,{t},{z},{v}")


def saved(folder, name, content=None):
    path = folder / name
    path.write_bytes((content or FILES[name]).replace("\n", "\r\n").encode("latin-1"))
    return path


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_water_place_and_time(tmp_path, name):
    path, placed = saved(tmp_path, name), not name.startswith("unplaced")
    (cast,) = read_casts(path, position=(0, 0) if placed else PLACE)
    assert (cast.latitude, cast.longitude, cast.time) == (*PLACE, WHEN)
    np.testing.assert_allclose(cast.depth, DEPTH, atol=0.01)
    if "xbt" in name:  # its own sound speed assumes a salinity
        assert np.isnan(cast.sound_speed).all()
    else:
        np.testing.assert_allclose(cast.sound_speed, SPEED, atol=0.01)
    for found, true in ((cast.temperature, TEMPERATURE), (cast.salinity, SALINITY)):
        assert found is None or abs(found - true).max() < 0.005
    if not placed:
        with pytest.raises(InputError, match="no position"):
            read_casts(path)


@pytest.mark.parametrize("name", [name for name in FILES if name.endswith(".csv")])
@pytest.mark.parametrize(("delimiter", "quote"), [(",", ""), (";", ""), ("\t", ""), (",", '"')])
def test_each_csv_format_as_a_spreadsheet_saves_it(tmp_path, name, delimiter, quote):
    lines = [line.split(",") for line in FILES[name].splitlines()]
    width = max(map(len, lines))
    padded = ([f"{quote}{cell}{quote}" for cell in line] + [""] * width for line in lines)
    content = "".join(delimiter.join(line[:width]) + "\n" for line in padded)
    content = re.sub(r"(?<=\d)\.", ",", content) if delimiter == ";" else content
    (cast,) = read_casts(saved(tmp_path, name, content))
    assert (cast.latitude, cast.longitude, cast.time) == (*PLACE, WHEN)
    np.testing.assert_allclose(cast.sound_speed, SPEED, atol=0.01)


@pytest.mark.filterwarnings("error")
def test_damaged_files_give_a_clear_error_or_possible_water(tmp_path):
    chance = random.Random(0)
    for name, content in [*FILES.items()] * 4:
        (path := tmp_path / name).write_bytes(damaged(content, chance).encode())
        check(path)


def test_a_mixed_folder_is_the_same_on_board_and_ashore(tmp_path, caplog):
    for n, name in enumerate(("log.aml", "iss.d01", "mvp.s10", "plain.cnv", "swift.vp2")):
        saved(tmp_path, name, FILES[name].replace("32.5", f"3{n}.5").replace("32 30", f"3{n} 30"))
    saved(tmp_path, "notes.txt", "Calm seas.")
    (tmp_path / "dive.csv.gz").write_bytes(gzip.compress(TABLE.replace("08-03", "08-04").encode()))
    casts = read_casts(tmp_path)
    assert len(casts) == 6
    assert "Passed over" in caplog.text and "notes.txt" in caplog.text
    np.testing.assert_equal(
        *([vars(c) for c in cs] for cs in (casts, sources.read_casts(tmp_path)))
    )
    assert [cast.format for cast in read_casts(tmp_path / "*.[ac]*")] == ["CSV", "AML", "Sea-Bird"]
    levelled = sources.read_profiles(tmp_path, depth=DEPTH[1:-1]).sound_speed
    np.testing.assert_allclose(levelled, [SPEED[1:-1]] * 6, atol=0.02)


@pytest.mark.parametrize("lost", [2, 6, 11, 30, 55])
def test_a_half_written_last_line_is_left_out(tmp_path, lost):
    (cast,) = read_casts(saved(tmp_path, "log.csv", TABLE[:-lost]))
    np.testing.assert_allclose(cast.sound_speed, SPEED[:-1], atol=1e-4)
    assert "half written" in cast.remarks[0]
    assert len(read_casts(saved(tmp_path, "log.csv", TABLE[:-1]))[0].depth) == len(DEPTH)


def test_many_casts_in_one_file(tmp_path):
    body = rows("{p} {t} {s}")
    listed = "".join(
        f"* cast {n} 03 Aug 2024 1{n}:20:00 samples {30 * n + 1} to {30 * n + 30}, avg = 1\n"
        for n in (0, 1)
    )
    one = cnv("prdM tv290C sal00", body)
    for name, content in (
        ("listed.cnv", cnv("prdM tv290C sal00", body * 2, listed)),
        ("joined.cnv", one + one.replace("10:20", "11:20")),
        ("joined.s10", FILES["mvp.s10"] + FILES["mvp.s10"].replace("102000", "112000")),
    ):
        casts = read_casts(saved(tmp_path, name, content))
        assert [(c.time, len(c.depth)) for c in casts] == [(WHEN, 30), (WHEN + 3600, 30)]


@pytest.mark.parametrize(
    ("name", "stamps", "header"),
    [
        ("timeJV2", 216 + (10 + 1 / 3) / 24 + np.arange(30), ""),
        ("timeK", (WHEN - np.datetime64("2000-01-01")).astype(int) + np.arange(30) * 86400, ""),
        ("scan", np.arange(30), "# interval = seconds: 86400\n"),
    ],
)
def test_a_moorings_readings_have_their_own_times(tmp_path, name, stamps, header):
    header += "# start_time = Aug 03 2024 10:20:00\n"
    content = cnv(f"prdM tv290C sal00 {name}", rows("100 {t} 35 {when}", when=stamps), header)
    casts = read_casts(saved(tmp_path, "moored.cnv", content))
    late = np.array([cast.time for cast in casts]) - (WHEN + np.arange(30) * 86400)
    assert abs(late.astype(int)).max() < 5


@pytest.mark.parametrize(
    ("notes", "position"),
    [
        ("Lat: 32;30;00.00 S\n** Lon: 64;15;00.00 W", PLACE),
        ("Station 4 at 32 30.0 S, 064 15.0 W", PLACE),
        ("Wind (kn): 10-15 N\n** Swell (m): 2-3 W", (1, 2)),
    ],
)
def test_an_operators_notes(tmp_path, notes, position):
    header = f"** {notes}\n** Date: 2024-08-03 10:20:00 UTC\n"
    content = cnv("depFM t090C", rows("{z} {t}", z=DEPTH / 0.993 * 1.019716), header)
    (cast,) = read_casts(saved(tmp_path, "a.cnv", content.replace("NMEA L", "")), position=(1, 2))
    assert (cast.latitude, cast.longitude, cast.time) == (*position, WHEN)
    np.testing.assert_allclose(cast.depth, DEPTH, rtol=0.003)


def test_a_wrong_header_is_shown_and_can_be_overridden(tmp_path):
    path = saved(
        tmp_path, "a.cnv", FILES["plain.cnv"].replace("15.00 W", "15.00 E").replace("2024", "1924")
    )
    at = ["--at", "-32.5,-50", "--time", "2024-08-03T11:00", "--casts", str(path)]
    for program, command in zip(PROGRAMS, ("predict", "estimate"), strict=True):
        wrong = CliRunner().invoke(program, [command, *at])
        assert "read as -32.5000,64.2500 at 1924-08-03T10:20:00Z" in wrong.stderr
        fix = ["--cast-at", "-32.5,-50", "--cast-time", "2024-08-03T10:20"]
        right = CliRunner().invoke(program, [command, *at, *fix])
        assert right.exit_code == 0 and "no cast was used" not in right.stderr
        assert "replaces the file's -32.5000,64.2500" in right.stderr
    saved(tmp_path, "log.aml")
    kept = read_casts(tmp_path, position=(1, 2), override=True)
    assert [cast.longitude for cast in kept] == [64.25, -64.25]


def test_inspect_shows_what_was_read_and_dropped(tmp_path):
    path = str(saved(tmp_path, "unplaced-svp.txt"))
    for program in PROGRAMS:
        shown = CliRunner().invoke(program, ["inspect", path]).stdout
        for words in ("Valeport mini", "position: none", "2024-08-03T10:20:00Z", "1 sample in air"):
            assert words in shown
        facts = CliRunner().invoke(program, ["inspect", path, "--json", "--cast-at", "1,2"]).stdout
        (cast,) = json.loads(facts)["casts"]
        assert (cast["latitude"], cast["samples"], cast["depth"]) == (1, 30, [3.97, 61.56])
    sspkeras.inspect(path, out=tmp_path / "cast.png")
    assert (tmp_path / "cast.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="exists"):
        sspkeras.inspect(path, out=tmp_path / "cast.png")
