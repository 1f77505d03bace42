"""Casts in NetCDF: CF's layouts, Argo's rules, gaps and repeats. All on made-up files."""

import numpy as np
import pytest
import xarray as xr

from made_up_sea import DEPTH, LEVELS, argo_rows, described, salinity, saved, speed, temperature
from sspkeras.sources import read_casts, read_profiles
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box

NORTH, EAST = np.array([12.0, 10.0, 11.0]), np.array([181.0, 179.0, 180.0])
TIME = np.array(["2020-01-09", "2020-01-02", "2020-01-05"], "datetime64[s]")
FLOATS = list(zip(("7", "8", "9"), TIME, NORTH, EAST - 360 * (EAST > 180), strict=True))
TRUTH = speed(DEPTH, NORTH[:, None], EAST[:, None])


def orthogonal():
    warmth = temperature(LEVELS, NORTH[:, None], EAST[:, None])
    about = {"time": TIME, "lat": NORTH, "lon": EAST, "platform": ["a", "b", "c"]}
    variables = {name: ("profile", values) for name, values in about.items()}
    variables["T"] = ("profile", "z"), warmth, {"standard_name": "sea_water_temperature"}
    variables["salinity"] = ("profile", "z"), salinity(LEVELS) + 0 * warmth
    return described(xr.Dataset(variables, {"z": LEVELS}), z="m")


def incomplete():
    data = orthogonal().rename(z="level")
    height = (-data.level + 0 * data.salinity).assign_attrs(units="m", positive="up")
    return data.assign(altitude=height).drop_vars("level").pad(level=(0, 3))


def table():
    rows = orthogonal().stack(obs=("profile", "z")).reset_index("obs").drop_vars("profile")
    return described(rows, z="m")


def contiguous():
    sizes = xr.Variable("profile", [len(LEVELS)] * 3, {"sample_dimension": "obs"})
    return xr.merge([table()[["T", "salinity"]], orthogonal().drop_dims("z")]).assign(size=sizes)


def indexed():
    owner = xr.Variable("obs", np.repeat([0, 1, 2], len(LEVELS)), {"instance_dimension": "profile"})
    return contiguous().drop_vars("size").assign(owner=owner).sortby("z")


def own_axes():
    data = orthogonal()
    return data.assign(lat=("LATITUDE", NORTH), lon=("LONGITUDE", EAST))


def transposed():
    return orthogonal().transpose("z", "profile")


@pytest.mark.parametrize(
    "layout", [orthogonal, transposed, own_axes, incomplete, table, contiguous, indexed]
)
def test_every_layout_gives_the_same_profiles_in_order(tmp_path, layout):
    for source in (layout(), saved(layout(), tmp_path / "casts.nc", format="NETCDF3_CLASSIC")):
        profiles = read_profiles(source, depth=DEPTH)
        np.testing.assert_allclose(profiles.sound_speed, TRUTH, atol=0.001)
        assert list(profiles.platform.values) == ["a", "b", "c"]
        assert list(profiles.longitude.values) == [-179, 179, -180]
        assert (profiles.time == TIME).all()
        assert not profiles.gridded.any()


def test_a_glider_in_arrays_keeps_each_samples_time_and_water():
    data = orthogonal()
    data["time"] = data.time + xr.DataArray(np.arange(len(LEVELS)), dims="z").astype("m8[s]")
    cast = read_casts(data)[1]
    assert (cast.sample_time == TIME[1] + np.arange(len(LEVELS))).all()
    assert (cast.platform, cast.sample_latitude) == ("b", None)
    np.testing.assert_allclose(cast.temperature, temperature(LEVELS, NORTH[1], EAST[1]))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_unwritten_time_refuses_only_its_own_profile():
    days = np.array([8, -2147483647, 4], "i4")
    data = described(orthogonal().assign(time=("profile", days)), time="Days since 2020-1-1")
    profiles = read_profiles(data, depth=DEPTH)
    assert (list(profiles.time.values), profiles.rejected) == (list(TIME[::2]), {"no time": 1})


def test_argo_rows_of_several_floats_may_be_interleaved():
    profiles = read_profiles(argo_rows(FLOATS).sortby("pres"), depth=DEPTH).sortby("platform")
    assert list(profiles.platform.values) == ["7", "8", "9"]
    np.testing.assert_allclose(profiles.sound_speed, TRUTH, atol=0.1)


def test_a_lone_cast_takes_the_position_and_time_given():
    cast = orthogonal().isel(profile=0)
    for lacking, reason in ((["lat", "lon"], "no position"), (["time"], "no time")):
        bare = cast.drop_vars(lacking)
        with pytest.raises(InputError, match=f"{reason}; give one"):
            read_profiles(bare, depth=DEPTH)
        profiles = read_profiles(bare, depth=DEPTH, position=(12, 181), time=TIME[0])
        np.testing.assert_allclose(profiles.sound_speed, TRUTH[:1], atol=0.001)
    on_axes = cast.set_coords(["lat", "lon"]).expand_dims(["lat", "lon"])
    assert not read_profiles(on_axes, depth=DEPTH).gridded
    assert read_casts(cast, position=(0, 0))[0].latitude == 12


def test_gaps_and_ends_stay_empty_but_small_holes_are_bridged():
    data = orthogonal()
    data.salinity[0].loc[{"z": slice(250, 900)}] = np.nan
    data.salinity[1].loc[{"z": [0, 50, 1000, 1950, 2000, 2050]}] = np.nan
    data.salinity[2].loc[{"z": [0, 10]}] = np.nan
    profiles = read_profiles(data, depth=DEPTH)
    expected = TRUTH.copy()
    expected[0, 2] = expected[1, 4] = expected[2, 0] = np.nan
    expected[1, 0] = speed(10.0, 10, 179)
    np.testing.assert_allclose(profiles.sound_speed, expected, atol=0.1)
    assert list(np.isnan(profiles.surface_temperature)) == [False, False, True]


def test_a_stretch_that_was_never_logged_is_a_gap_but_even_spacing_is_not():
    rows = table().isel(obs=slice(len(LEVELS)))
    holed = read_profiles(rows.isel(obs=(rows.z <= 100) | (rows.z >= 900)), depth=DEPTH)
    sparse = read_profiles(rows.isel(obs=rows.z.isin([0, 100, 200, 500, 1000, 2000])), depth=DEPTH)
    assert list(np.isnan(holed.sound_speed[0])) == [False, False, True, False, False]
    assert np.isfinite(sparse.sound_speed).all()


def test_profiles_repeated_in_another_file_count_once(tmp_path):
    files = [saved(argo_rows(FLOATS[n : n + 2]), tmp_path / f"{n}.nc") for n in (0, 1)]
    profiles = read_profiles([*files, tmp_path / "*.nc"], depth=DEPTH)
    assert list(profiles.platform.values) == ["7", "8", "9"]
    assert profiles.rejected == {"duplicate": 1}
    assert len(read_casts(files)) == 3


def test_different_casts_at_one_typed_position_are_not_repeats():
    casts = [orthogonal().isel(profile=n)[["T", "salinity"]] for n in (0, 1, 1)]
    profiles = read_profiles(casts, depth=DEPTH, position=(11, 180), time=TIME[0])
    assert (profiles.sizes["profile"], profiles.rejected) == (2, {"duplicate": 1})


def test_box_and_period_are_counted_and_the_end_is_excluded():
    profiles = read_profiles(
        orthogonal(), depth=DEPTH, box=Box(9, 13, 179.5, -170), period=(TIME[1], TIME[0])
    )
    assert list(profiles.platform.values) == ["c"]
    assert profiles.rejected == {"outside the box": 1, "outside the years": 1}


@pytest.mark.parametrize("as_csv", [False, True])
def test_argo_modes_and_flags(tmp_path, as_csv):
    floats = [(str(n), TIME[0], 12, -179) for n in range(7)]
    rows = argo_rows(floats)
    profile = [rows.cycle_number.values == n for n in range(7)]
    for name in ("pres", "temp", "psal"):
        rows[f"{name}_adjusted"][profile[0]] = rows[name][profile[0]]
        rows[f"{name}_adjusted_qc"][profile[0]] = b"2"
    rows.data_mode[profile[0] | profile[1]] = b"D"  # the second has no adjusted values
    rows.temp[profile[0]] += 3
    rows.psal_qc[profile[0] | profile[2]] = b"4"
    rows.position_qc[profile[3]] = b"8"
    rows.time_qc[profile[4]] = b"3"
    rows.psal[profile[5]] = 14
    spike = np.flatnonzero(profile[6])[5]
    rows.temp[spike], rows.temp_qc[spike] = 35, b"3"
    path = saved(rows, tmp_path / "argo.nc", format="NETCDF3_CLASSIC")
    if as_csv:
        frame = xr.load_dataset(path).to_dataframe()
        path = tmp_path / "argo.csv"
        frame.map(lambda v: v.decode() if isinstance(v, bytes) else v).to_csv(path, index=False)

    profiles = read_profiles(path, depth=DEPTH)
    assert list(profiles.platform.values) == ["0", "6"]
    np.testing.assert_allclose(profiles.sound_speed, TRUTH[[0, 0]], atol=0.1)
    reasons = ["all pressure flagged bad", "all salinity flagged bad", "position flagged bad"]
    reasons += ["time flagged bad", "salinity out of range"]
    assert profiles.rejected == dict.fromkeys(reasons, 1)


def test_a_float_in_the_baltic_may_be_brackish():
    rows = argo_rows([("1", TIME[0], 57.3, 20.0)])
    rows.psal[:] = 8
    assert read_profiles(rows, depth=DEPTH).rejected == {}


def test_bad_files_are_refused_with_their_cause(tmp_path):
    whole = saved(argo_rows(FLOATS), tmp_path / "a.nc", format="NETCDF3_CLASSIC").read_bytes()
    hdf = saved(orthogonal(), tmp_path / "a.nc").read_bytes()
    for content, cause in (
        (b"", "the file is empty"),
        (b"<html>Not found</html>", "not a NetCDF file"),
        (whole[:-200], "cut short"),
        (hdf[:-200], "cut short"),
    ):
        (tmp_path / "bad.nc").write_bytes(content)
        with pytest.raises(InputError, match=f"bad.nc: .*{cause}"):
            read_profiles(tmp_path, depth=DEPTH)
    (tmp_path / "empty").mkdir()
    for name, cause in (
        ("b.nc", "no such file"),
        ("b*.cnv", "no files match"),
        ("empty", "holds no"),
    ):
        with pytest.raises(InputError, match=cause):
            read_profiles(tmp_path / name, depth=DEPTH)


def test_kelvin_labelled_as_celsius_is_refused():
    data = described(orthogonal(), T="degC")
    data["T"].values += 273.15
    with pytest.raises(InputError, match=r"temperature out of range \(3\)"):
        read_profiles(data, depth=DEPTH)


def test_water_comes_on_request_and_keeps_profiles_of_temperature_alone():
    data = orthogonal()
    data.salinity[1] = np.nan
    assert "salinity" not in read_profiles(data, depth=DEPTH)
    assert read_profiles(data, depth=DEPTH).rejected == {"no salinity": 1}
    profiles = read_profiles(data, depth=DEPTH, water=True)
    warmth = temperature(DEPTH, NORTH[:, None], EAST[:, None])
    np.testing.assert_allclose(profiles.temperature, warmth, atol=0.001)
    np.testing.assert_allclose(profiles.salinity[0], salinity(DEPTH), atol=0.001)
    np.testing.assert_allclose(profiles.sound_speed[[0, 2]], TRUTH[[0, 2]], atol=0.001)
    assert np.isnan([profiles.sound_speed[1], profiles.salinity[1]]).all()


def test_a_spot_stands_for_the_level_beside_it_and_no_other():
    spots = orthogonal().isel(z=[0, 1, 2]).drop_vars("salinity")
    spots = described(spots.assign_coords(z=[99.2, 148.9, 198.5]), z="m")
    profiles = read_profiles(spots, depth=[90, 100, 120, 150, 180, 200], water=True)
    np.testing.assert_allclose(profiles.temperature[:, 1::2], spots["T"], atol=1e-5)
    assert np.isnan(profiles.temperature[:, ::2]).all()
