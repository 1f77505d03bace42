"""The on-board writers, checked by reading their text here and not by the project's readers."""

import csv
import json
import re
import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from output_samples import DEEP, LEVELS, sample_profile
from sspkeras_edge.errors import InputError
from sspkeras_edge.profile import Status
from sspkeras_edge.writers import (
    FORMATS,
    LabelledProfile,
    as_dict,
    as_table,
    check_output,
    write_profile,
)

VENDORS = (".asvp", ".svp", ".vel", ".mbsvp", ".env")
WHEN = datetime(2026, 8, 1, 14, 30, 5)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")

    def write(ending, profile=None, **options):
        path = folder / f"profile{ending}"
        write_profile(profile or sample_profile(), path, overwrite=True, **options)
        return path.read_bytes().decode("ascii")

    return write


def rows(text):
    pairs = re.findall(r"^(\d+\.\d\d) (\d{4}\.\d\d)(?: /)?\r?$", text, re.MULTILINE)
    return np.array(pairs, float).T


def gradient(depth, speed, top, bottom):
    return np.diff(np.interp([top, bottom], depth, speed))[0] / (bottom - top)


def degrees(text):
    sign, whole, minutes, seconds = re.fullmatch(
        r"(-?)(\d+):([0-5]\d):([0-5]\d\.\d\d)", text
    ).groups()
    return (-1 if sign else 1) * (int(whole) + int(minutes) / 60 + float(seconds) / 3600)


def test_headers(written):
    profile = sample_profile(latitude=-0.5, longitude=203.5, status=Status.STALE)
    asvp, svp, vel, mbsvp = (written(ending, profile) for ending in VENDORS[:4])
    assert asvp.split("\n")[0] == (
        "( SoundVelocity  1.0 0 202608011430 -0.50000000 -156.50000000 -1 0 0 "
        f"SSPKERAS_ESTIMATE_STALE P {len(asvp.splitlines()) - 1:04d} )"
    )
    assert svp.split("\r\n")[:3] == [
        "[SVP_VERSION_2]",
        "sspkeras estimate (not a measurement)",
        "Section 2026-213 14:30:05 -0:30:00.00 -156:30:00.00 sspkeras estimate stale",
    ]
    assert vel.split("\r\n")[0] == "FTP NEW 3 -0.500000000 -156.500000000 14:30 08/01/2026"
    assert mbsvp.startswith("## MB-SVP 2026/08/01 14:30:05.000000 -156.500000000 -0.500000000\n")
    for text, others in ((asvp, 1), (svp, 3), (vel, 1), (mbsvp, mbsvp.count("\n#") + 1)):
        assert len(text.splitlines()) == others + rows(text).shape[1]
    assert all(text.count("\n") == text.count("\r\n") for text in (svp, vel))


def test_headers_have_the_fields_of_real_files(written, formats):
    def shape(line):
        return re.sub(r"\d", "9", re.sub(r"\S+ P ", "SOURCE P ", line))

    profile = sample_profile(latitude=22.5, longitude=-156.5)
    for name in ("20120321_224205.asvp", "20190819_SV_1549_D.vel"):
        real = formats / "casts" / name
        ours = written(real.suffix, profile).splitlines()[0]
        assert shape(ours) == shape(real.read_text().splitlines()[0])


@given(st.floats(-90, 90), st.floats(-360, 360))
@example(0.0, 0.0)
@example(-0.0, -1e-12)
@example(-0.25, -0.999999999)
@example(-35.5, -70.25)
@example(12.99999999, 359.5)
@example(-59.9833333, 180.0)
def test_positions_and_times(written, latitude, longitude):
    profile = sample_profile(latitude=latitude, longitude=longitude)
    asvp, vel, mbsvp = (written(ending, profile).split() for ending in (".asvp", ".vel", ".mbsvp"))
    svp = written(".svp", profile).splitlines()[2].split()
    for parse, place in (
        (float, asvp[5:7]),
        (float, vel[3:5]),
        (float, mbsvp[5:3:-1]),
        (degrees, svp[3:5]),
    ):
        north, east = map(parse, place)
        assert north == pytest.approx(latitude, abs=2e-6)
        assert abs(east) <= 180 and abs((east - longitude + 180) % 360 - 180) < 2e-6
        assert not any(re.fullmatch(r"-[0:.]+", text) for text in place)
    assert datetime.strptime(" ".join(svp[1:3]), "%Y-%j %H:%M:%S") == WHEN


@pytest.mark.parametrize("ending", VENDORS)
@pytest.mark.parametrize("step", [None, 1, 0.004])
def test_vendors_files_are_thinned_within_the_tolerance(written, ending, step):
    profile = sample_profile(step)
    depth, speed = rows(written(ending, profile))
    assert depth[0] == 0 and (np.diff(depth) > 0).all() and len(depth) < 150
    assert depth[-1] == (12000 if ending in (".asvp", ".mbsvp") else 2000)
    assert np.abs(np.interp(profile.depth, depth, speed) - profile.sound_speed).max() <= 0.0202
    if depth[-1] > 2000:
        assert np.interp(2200, depth, speed) == pytest.approx(1493.2, abs=0.2)


def test_a_noisy_profile_still_fits_an_old_sounder(written):
    smooth = sample_profile(1)
    noisy = smooth.sound_speed + np.random.default_rng(0).normal(0, 0.05, 2001)
    text = written(".mbsvp", sample_profile(1, sound_speed=noisy))
    depth, speed = rows(text)
    stated = float(re.search(r"to ([\d.]+) m/s", text)[1])
    assert len(depth) <= 570
    assert 0.02 < np.abs(np.interp(smooth.depth, depth, speed) - noisy).max() <= stated


@pytest.mark.parametrize("ending", VENDORS)
@pytest.mark.parametrize("bottom", [1, 55.555, 1000.004, 2000, 2000.004, 4321, 12000])
def test_bottom_depth(written, ending, bottom):
    depth, speed = rows(written(ending, bottom_depth=bottom))
    assert depth[-1] == pytest.approx(12000 if ending == ".asvp" else bottom, abs=0.00501)
    assert (np.diff(depth) > 0).all()
    np.testing.assert_allclose(speed, np.interp(depth, *rows(written(".asvp"))), atol=0.04)


@pytest.mark.parametrize("offset", [-4, 0, 4])
@pytest.mark.parametrize("atlas", [DEEP, DEEP[:0]])
def test_the_extension_has_no_kink(written, offset, atlas):
    usual = sample_profile()
    deep_speed = usual.deep_sound_speed[: len(atlas)] + offset
    depth, speed = rows(
        written(".asvp", sample_profile(deep_depth=atlas, deep_sound_speed=deep_speed))
    )
    above, below = gradient(depth, speed, 1950, 2000), gradient(depth, speed, 2000, 2050)
    assert below == pytest.approx(above, abs=0.001)
    assert (np.diff(speed[depth >= 2000]) > 0).all()
    np.testing.assert_allclose(np.interp(atlas[1:], depth, speed), deep_speed[1:], atol=0.021)
    above, below = gradient(depth, speed, 4900, 5000), gradient(depth, speed, 5000, 5100)
    assert below == pytest.approx(above, abs=0.001)
    assert 1665 < speed[-1] < 1680


def test_pressure_alone_recovers_a_real_deep_profile(written, formats):
    depth, speed = np.loadtxt(formats / "casts/20120321_224205.asvp", skiprows=1).T
    top = depth <= 4000
    cut = sample_profile(
        depth=depth[top],
        sound_speed=speed[top],
        sound_speed_std=0 * speed[top],
        deep_depth=DEEP * 0,
    )
    ours = np.interp(depth[~top], *rows(written(".asvp", cut)))
    assert np.abs(ours - speed[~top])[:-1].max() < 0.5
    assert ours[-1] == pytest.approx(speed[-1], abs=3)


def test_a_level_below_the_atlas_is_not_believed(written):
    speed = sample_profile().deep_sound_speed
    padded = sample_profile(
        deep_depth=np.append(DEEP, 5500), deep_sound_speed=np.append(speed, speed[-1])
    )
    assert written(".asvp", padded) == written(".asvp")


def test_a_warm_deep_sea_stays_in_the_sounders_range(written):
    red_sea = sample_profile(sound_speed=1532 + LEVELS * 0.0166, deep_sound_speed=DEEP * np.nan)
    depth, speed = rows(written(".asvp", red_sea))
    assert np.interp(3000, depth, speed) == pytest.approx(1582, abs=0.5)
    assert speed.max() == 1700


@pytest.mark.parametrize("step", [None, 0.25])
def test_csv_and_json_hold_every_level(written, step):
    profile = sample_profile(step, status=Status.CLIMATOLOGY, sst_age=None, casts_used=2)
    lines = written(".csv", profile).splitlines()
    table = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    content = json.loads(written(".json", profile))
    assert content == as_dict(profile)
    for name in ("depth", "sound_speed", "sound_speed_std", "temperature", "salinity"):
        assert [float(row[name]) for row in table] == content[name]
        np.testing.assert_allclose(content[name], getattr(profile, name), atol=0.00051)
    assert {row["status"] for row in table} == {content["status"]} == {"climatology"}
    assert (content["sst_age"], content["casts_used"]) == (None, 2)
    assert content["sonic_layer_depth"] == 50
    assert content["channel_axis"] == pytest.approx(1000, abs=3)  # flat to float32's last bit


def test_tables_are_cut_at_the_seabed_but_never_extended():
    shelf = as_dict(sample_profile(), bottom_depth=125)
    assert shelf["depth"][-2:] == [120, 125]
    assert shelf["channel_axis"] is None and shelf["depth_error"]["bottom_depth"] == 125
    deep = as_dict(sample_profile(), bottom_depth=5000)
    assert deep["depth"][-1] == 2000 and deep["depth_error"]["bottom_depth"] == 5000


def test_the_coarse_seabed_is_labelled_and_sets_the_figures_but_cuts_nothing(written):
    shallow = sample_profile(seabed=13.0)
    table = as_table(LabelledProfile(shallow))
    assert "Seabed: about 13 m by a coarse map" in table and "over a 13 m seabed" in table
    assert "channel axis: none above 13 m" in table and table.splitlines()[-1].split()[0] == "2000"
    assert "coarse" not in as_table(LabelledProfile(shallow, 40))
    assert all(written(ending, shallow) == written(ending) for ending in VENDORS)


def test_the_table():
    lines = as_table(LabelledProfile(sample_profile(latitude=-0.5, longitude=359.75))).splitlines()
    assert lines[1:8] == [
        "0.5000 S 0.2500 W at 2026-08-01T14:30:05Z",
        "Status: ok; SST age 1.5 days; casts used: 0",
        "Reasons: SST field used",
        "Sonic layer depth: 50 m; channel axis: 1000 m",
        "Depth error at 65 degrees over a 2000 m seabed: 0.15% of depth (1 std)",
        "Usable beams: to 62.8 degrees, for 0.25% of depth (5.00 m) at 95%",
        "Cast needed: yes, for beams to 65 degrees",
    ]
    np.testing.assert_allclose(np.loadtxt(lines[10:])[:, 0], LEVELS)


def test_polar_water_has_no_axis_and_turns_the_outer_beams():
    polar = sample_profile(sound_speed=1435 + LEVELS * 0.03)
    assert "2000 m or more; channel axis: none above 2000 m" in as_table(LabelledProfile(polar))
    errors = as_dict(polar)["depth_error"]
    assert errors["std_percent"][-1] is None and errors["beam_angle"][-1] == 75


@pytest.mark.parametrize("ending", sorted(set(FORMATS) - {".vel"}))
def test_an_estimate_says_so_and_may_be_replaced(tmp_path, ending):
    path = tmp_path / f"a{ending.upper()}"
    write_profile(sample_profile(), path)
    before = path.read_text().lower()
    assert re.search("sspkeras.estimate", before) and "simulated data" not in before
    write_profile(sample_profile(), path, model="démo\n,=1+1", simulated=True)
    after = path.read_text().lower()
    assert "simulated" in after and after != before
    assert len(after.splitlines()) == len(before.splitlines())
    assert ending == ".json" or ",=" not in after
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("ending", FORMATS)
def test_other_files_are_replaced_only_when_asked(tmp_path, ending):
    path, cast = tmp_path / f"a{ending}", "cast 7, to check the sspkeras estimate\n0 1500\n"
    path.write_text(cast)
    with pytest.raises(InputError, match=f"a{ending} exists.*--overwrite"):
        write_profile(sample_profile(), path)
    assert path.read_text() == cast
    write_profile(sample_profile(), path, overwrite=True)
    assert path.read_text() != cast


def test_real_casts_are_kept(formats):
    for name in ("20120321_224205.asvp", "20190819_SV_1549_D.vel"):
        with pytest.raises(InputError, match="--overwrite"):
            check_output(formats / "casts" / name)


@pytest.mark.parametrize(
    ("ending", "edit"),
    [
        (".vel", lambda text: text),
        (".svp", lambda text: text + b"Section 2026-214 09:00:00 24:30:00 162:30:00\r\n0 1520\r\n"),
        (".env", lambda text: text.replace(b"1000.0 ", b"3500.0 ")),
    ],
)
def test_an_estimate_in_doubt_is_kept(tmp_path, ending, edit):
    path = tmp_path / f"a{ending}"
    path.touch()  # an empty file holds nothing to lose
    write_profile(sample_profile(), path)
    path.write_bytes(edit(path.read_bytes()))
    with pytest.raises(InputError, match="--overwrite"):
        write_profile(sample_profile(), path)


@pytest.mark.parametrize(
    ("name", "changes", "bottom", "cause"),
    [
        ("a.txt", {}, None, r"use \.asvp, \.svp"),
        (".env", {}, None, "ending"),
        ("", {}, None, "is a folder"),
        ("absent/a.csv", {}, None, "does not exist"),
        ("a.svp", {}, -200, "bottom depth"),
        ("a.svp", {}, 0, "bottom depth"),
        ("a.svp", {}, float("nan"), "bottom depth"),
        ("a.svp", {}, 13000, "bottom depth"),
        ("a.asvp", {"status": Status.UNAVAILABLE}, None, "no estimate for 24.5000 N"),
        ("a.asvp", {"sound_speed": LEVELS * np.nan}, None, "no estimate"),
    ],
)
def test_refusals(tmp_path, name, changes, bottom, cause):
    with pytest.raises(InputError, match=cause):
        write_profile(sample_profile(**changes), tmp_path / name, bottom_depth=bottom)
    assert not list(tmp_path.iterdir())


def test_importing_the_writers_loads_only_numpy():
    code = "import sys; from sspkeras_edge.writers import *; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded and not {"gsw", "scipy", "xarray", "pandas"} & set(loaded)
