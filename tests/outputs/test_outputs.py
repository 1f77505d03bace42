import json
import re
import subprocess
import sys
import weakref

import cf_xarray  # noqa: F401
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.image import imread

from output_samples import DEEP, LEVELS, sample_chunk, sample_profile
from sspkeras import outputs
from sspkeras.outputs.formats import BATCH_ENDINGS
from sspkeras_edge.errors import InputError
from sspkeras_edge.profile import Status
from sspkeras_edge.writers import VARIABLES

WORDS = np.array(["ok", "stale", "climatology", "unavailable"])


def chunks(*sizes):
    starts = np.cumsum([0, *sizes])
    return (sample_chunk(start, size) for start, size in zip(starts, sizes, strict=False))


def test_netcdf_is_a_cf_collection_in_the_inputs_order(tmp_path):
    outputs.write_estimates(chunks(3, 0, 9000, 1, 20), tmp_path / "a.nc")
    read, whole = xr.load_dataset(tmp_path / "a.nc"), sample_chunk(0, 9024)
    for name in whole.variables:
        np.testing.assert_array_equal(read[name], whole[name])
    assert read.sound_speed.dims == ("profile", "depth") and read.sound_speed.dtype == "f4"
    assert read.status.dtype == read.status.flag_values.dtype == "i1"
    assert (read.status.cf == "stale").values.tolist() == (whole.status == 1).values.tolist()
    assert read.cf.cf_roles == {"profile_id": ["profile"]} and read.featureType == "profile"
    assert {"time", "latitude", "longitude", "vertical"} <= read.sound_speed.cf.coordinates.keys()
    assert (read.model, read.simulated) == ("sample", 1) and "SIMULATED" in read.title
    np.testing.assert_equal(read.sonic_layer_depth.values[:4], [50, 50, 50, np.nan])


def test_the_independent_scorer_reads_netcdf(tmp_path, ocean):
    outputs.write_estimates(chunks(3), tmp_path / "estimate.nc")
    truth = sample_chunk(0, 3)
    truth = truth.assign(sound_speed=truth.sound_speed + 2, region=("profile", ["made-up"] * 3))
    truth.to_netcdf(tmp_path / "truth.nc")
    command = [sys.executable, ocean / "score.py", "score", "truth.nc", "estimate.nc", "--json"]
    score = json.loads(subprocess.check_output(command, cwd=tmp_path))["made-up"]
    assert score["5-950"] == pytest.approx(2, abs=1e-3) and score["missing"] == 0


def test_csv(tmp_path):
    outputs.write_estimates(chunks(3, 6), tmp_path / "a.CSV")
    table, whole = pd.read_csv(tmp_path / "a.CSV", comment="#"), sample_chunk(0, 9)
    expected = whole.to_dataframe(["profile", "depth"]).reset_index()
    assert set(table) == set(expected)
    for name in set(expected) - {"time", "status", "reasons"}:
        np.testing.assert_allclose(table[name], expected[name], atol=0.00051)
    assert table.status.tolist() == WORDS[expected.status].tolist()
    assert list(table)[-5:] == ["casts_used", "temperature", "salinity", "reasons", "seabed"]
    assert table.groupby("profile").reasons.first()[2] == "no SST; shelf"
    assert table.time.tolist() == expected.time.dt.strftime("%Y-%m-%dT%H:%M:%SZ").tolist()


def test_json(tmp_path):
    outputs.write_estimates(chunks(3, 6), tmp_path / "a.json")
    content = json.loads((tmp_path / "a.json").read_text(), parse_constant=pytest.fail)
    profiles, whole = content["profiles"], sample_chunk(0, 9)
    assert content["depth"] == LEVELS.tolist() and content["simulated"] is True
    for name in ("sound_speed", "sound_speed_std", "sst_age", "latitude", "casts_used"):
        values = np.array([profile[name] for profile in profiles], float)
        np.testing.assert_allclose(values, whole[name], atol=0.00051)
    assert [profile["status"] for profile in profiles] == WORDS[whole.status].tolist()
    assert [profile["channel_axis"] for profile in profiles[2:4]] == [1000, None]
    assert [profile["reasons"] for profile in profiles[2:4]] == [["no SST", "shelf"], []]


@pytest.mark.parametrize("seabed", [13.0, 50.0, 125.0, 1000.0, 1450.0, 4000.0])
def test_ducts_lie_above_the_coarse_seabed_for_one_and_many(tmp_path, seabed):
    outputs.write_point(sample_profile(seabed=seabed), tmp_path / "a.json")
    outputs.write_point(sample_profile(seabed=seabed), tmp_path / "a.nc")
    one, many = json.loads((tmp_path / "a.json").read_text()), xr.load_dataset(tmp_path / "a.nc")
    expected = [min(seabed, 50), 1000 if seabed > 1000 else np.nan]
    for found in (one, many.squeeze()):
        ducts = np.array([found["sonic_layer_depth"], found["channel_axis"]], float)
        np.testing.assert_array_equal(ducts, expected)
        assert found["depth"][-1] == 2000


def test_caris_has_a_section_for_each_answer(tmp_path):
    outputs.write_estimates(chunks(3, 2), tmp_path / "a.svp", bottom_depth=105)
    header, *sections = (tmp_path / "a.svp").read_bytes().decode().split("Section ")
    assert header.startswith("[SVP_VERSION_2]\r\nsspkeras estimate")
    assert [section.split()[1:4] for section in sections] == [
        ["00:00:00", "-0:30:00.00", "0:00:00.00"],
        ["00:01:01", "-0:15:00.00", "-1:07:30.00"],
        ["00:02:02", "0:00:00.00", "-2:15:00.00"],
        ["00:04:04", "0:30:00.00", "-4:30:00.00"],
    ]
    assert {section.split()[-2] for section in sections} == {"105.00"}


def test_caris_is_extended_only_with_the_atlas(tmp_path):
    chunk, path = sample_chunk(0, 1), tmp_path / "a.svp"
    with pytest.raises(InputError, match="end at 2000 m"):
        outputs.write_estimates([chunk], path, bottom_depth=4000)
    deep = xr.DataArray([sample_profile().deep_sound_speed], dims=("profile", "deep_depth"))
    chunk = chunk.assign(deep_sound_speed=deep.assign_coords(deep_depth=DEEP))
    outputs.write_estimates([chunk], path, bottom_depth=4000)
    assert path.read_text().endswith("4000.00 1523.70\n")
    with pytest.raises(InputError, match="no estimate for any"):
        outputs.write_estimates([sample_chunk(3, 1)], path)


def test_levels_below_the_seabed_are_left_out(tmp_path):
    outputs.write_estimates(chunks(2), tmp_path / "a.nc", bottom_depth=125)
    read = xr.load_dataset(tmp_path / "a.nc")
    assert read.depth[-1] == 125 and read.channel_axis.isnull().all()
    expected = sample_chunk(0, 2).sound_speed.interp(depth=read.depth)
    np.testing.assert_allclose(read.sound_speed, expected, atol=1e-3)


@pytest.mark.parametrize("sizes", [(24,), (5, 19), (1, 2, 14, 7), (8, 8, 8)])
def test_a_box_is_a_grid_whatever_the_chunks(tmp_path, sizes):
    time = np.array(["2026-08-01", "2026-08-02T06"], "datetime64[s]")
    axes = {"time": time, "latitude": [-1, 0, 1], "longitude": [178.5, 179.5, -179.5, -178.5]}
    outputs.write_box(chunks(*sizes), tmp_path / "a.nc", **axes)
    read, whole = xr.load_dataset(tmp_path / "a.nc"), sample_chunk(0, 24)
    assert read.sound_speed.dims == ("time", "latitude", "longitude", "depth")
    for name in whole.data_vars:
        np.testing.assert_array_equal(read[name].values.ravel(), whole[name].values.ravel())
    assert read.longitude.values.tolist() == [178.5, 179.5, 180.5, 181.5]
    assert (read.time == time).all() and "featureType" not in read.attrs


def test_a_box_as_points_and_a_box_not_filled(tmp_path):
    axes = {"time": np.datetime64("2026-08-01"), "latitude": [0, 1], "longitude": [5, 6]}
    with pytest.raises(ValueError, match="do not fill"):
        outputs.write_box(chunks(3), tmp_path / "a.nc", **axes)
    outputs.write_box(chunks(4), tmp_path / "a.json", **axes)
    assert len(json.loads((tmp_path / "a.json").read_text())["profiles"]) == 4
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]


@pytest.mark.parametrize("ending", BATCH_ENDINGS)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, ending):
    def failing():
        yield sample_chunk(0, 5)
        raise RuntimeError("the source broke")

    path = tmp_path / f"a{ending}"
    outputs.write_estimates(chunks(2), path)
    before = path.read_bytes()
    with pytest.raises(RuntimeError, match="the source broke"):
        outputs.write_estimates(failing(), path)
    with pytest.raises(InputError, match="no points"):
        outputs.write_estimates([], path)
    with pytest.raises(InputError, match="same depths"):
        outputs.write_estimates([sample_chunk(0, 1), sample_chunk(1, 1).isel(depth=[0, 1])], path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before


@pytest.mark.parametrize("ending", BATCH_ENDINGS)
def test_chunks_are_let_go_as_they_are_written(tmp_path, ending):
    seen = []

    def watched():
        for chunk in chunks(*[2] * 12):
            seen.append(weakref.ref(chunk.sound_speed.values))
            assert sum(reference() is not None for reference in seen) <= 4
            yield chunk

    outputs.write_estimates(watched(), tmp_path / f"a{ending}")
    assert len(seen) == 12


@pytest.mark.parametrize("ending", [".nc", ".png", ".asvp", ".csv"])
def test_a_point_replaces_only_an_estimate(tmp_path, ending):
    path = tmp_path / f"a{ending}"
    sample_chunk(0, 1).to_netcdf(path)
    with pytest.raises(InputError, match="--overwrite"):
        outputs.write_point(sample_profile(), path)
    outputs.write_point(sample_profile(), path, overwrite=True)
    outputs.write_point(sample_profile(), path, model="second", simulated=True, bottom_depth=80)
    assert b"SIMULATED" in path.read_bytes()


def test_the_points_file_is_not_replaced_by_its_answers(tmp_path):
    (tmp_path / "points.csv").write_text("time,latitude,longitude\n2026-08-01,1,2\n")
    with pytest.raises(InputError, match="--overwrite"):
        outputs.write_estimates(chunks(1), tmp_path / "points.csv")


def test_one_profile_formats_refuse_many(tmp_path):
    with pytest.raises(InputError, match=r"holds one profile.*\.nc"):
        outputs.check_output(tmp_path / "a.asvp", many=True)
    with pytest.raises(InputError, match=r"\.nc, \.png"):
        outputs.check_output(tmp_path / "a.xlsx")


def test_the_pictures_band_follows_the_spread(tmp_path):
    def shaded(scale):
        profile = sample_profile(sound_speed_std=scale * sample_profile().sound_speed_std)
        outputs.write_point(profile, tmp_path / "a.png")
        red, _, blue = imread(tmp_path / "a.png")[:, :600, :3].T
        return ((red > 0.7) & (blue - red > 0.05)).sum()

    assert shaded(3) > 1.8 * shaded(1) > 10_000


def test_a_profile_as_a_dataset(tmp_path):
    profile = sample_profile(status=Status.CLIMATOLOGY, sst_age=None)
    dataset = outputs.profile_dataset(profile, model="mine")
    dataset.to_netcdf(tmp_path / "library.nc")
    outputs.write_point(profile, tmp_path / "command.nc", model="mine")
    library, command = (xr.load_dataset(tmp_path / name) for name in ("library.nc", "command.nc"))
    xr.testing.assert_identical(library, command[list(library.data_vars)].drop_vars("profile"))
    np.testing.assert_array_equal(library.sound_speed[0], profile.sound_speed)
    assert np.isnan(library.sst_age[0]) and library.time[0] == profile.time


@pytest.mark.parametrize("name", VARIABLES)
def test_a_declared_variable_reaches_every_output(tmp_path, name):
    dataset = outputs.profile_dataset(sample_profile(seabed=4321.0))
    assert dataset[name].long_name == VARIABLES[name].attributes["long_name"]
    for ending in (".nc", ".csv", ".json"):
        outputs.write_estimates([dataset], tmp_path / f"many{ending}")
    outputs.write_point(sample_profile(seabed=4321.0), tmp_path / "one.json")
    alone = json.loads((tmp_path / "one.json").read_text())[name]
    assert json.loads((tmp_path / "many.json").read_text())["profiles"][0][name] == alone
    assert pd.read_csv(tmp_path / "many.csv", comment="#")[name][0] == np.ravel(alone)[0]
    np.testing.assert_array_equal(xr.load_dataset(tmp_path / "many.nc")[name], dataset[name])


def test_the_table_of_many(capsys):
    outputs.print_estimates(chunks(3, 2))
    title, _, _, _, columns, *rows = capsys.readouterr().out.splitlines()
    assert "SIMULATED" in title and re.findall(r"(\d+) m", columns)[-2:] == ["1000", "2000"]
    assert rows[0].split()[:7] == [
        "2026-08-01T00:00",
        "-0.500",
        "0.000",
        "ok",
        "50",
        "1000",
        "1521.4",
    ]
    assert rows[3].split()[3:] == ["unavailable"] + ["-"] * 9 and len(rows) == 5
    assert rows[2].endswith(" 4002  no SST; shelf")


def test_heavy_libraries_wait_until_they_are_needed():
    code = "import sys; from sspkeras.outputs import *; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "xarray" in loaded and not {"tensorflow", "matplotlib", "polars"} & set(loaded)
