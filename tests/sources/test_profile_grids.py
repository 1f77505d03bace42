"""Gridded products, on made-up files written to their described layouts."""

import numpy as np
import pytest
import xarray as xr

from made_up_sea import DEPTH, LATITUDE, analysis, described, saved, speed, temperature
from sspkeras.sources import read_atlas, read_profiles
from sspkeras.sources.profiles import grids as profile_grids
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box

POTENTIAL = {"standard_name": "sea_water_potential_temperature"}


def timed(dataset, value, units, name="time"):
    return described(dataset.expand_dims({name: [value]}), **{name: units})


def gdcsm(folder):
    for month in (1, 2):
        data = analysis(month, dbar=True).rename(t="temp", s="salt", z="lev")
        data = timed(data.assign(svel=data.temp * 0 + 1500).fillna(99999), 0, "unknown")
        saved(data.transpose("lon", "lat", ...), folder / f"GDCSM_Argo_2020{month:02}.nc")


def boa(folder):
    for month, name in ((1, "2020_01"), (2, "2020_02"), (6, "annual")):
        data = analysis(month, dbar=True).rename(t="temp", s="salt", z="pres").fillna(99999)
        saved(timed(data, 737800.0, "days"), folder / f"BOA_Argo_{name}.nc")


def roemmich_gilson(folder):
    axes = {"z": "PRESSURE", "lat": "LATITUDE", "lon": "LONGITUDE"}
    mean = described(analysis(6, dbar=True), z="dbar").rename(axes)
    later = xr.Dataset()
    for short, name in (("t", "ARGO_TEMPERATURE"), ("s", "ARGO_SALINITY")):
        units = "degree celcius (ITS-90)" if short == "t" else "Practical Salinity Scale 78"
        first, second = (
            (analysis(month, dbar=True).rename(axes)[short].values - mean[short])
            .expand_dims(TIME=[191.5 + month])
            .assign_attrs(units=units)
            for month in (1, 2)
        )
        later[f"{name}_ANOMALY"] = second
        data = xr.Dataset({f"{name}_MEAN": mean[short], f"{name}_ANOMALY": first})
        saved(described(data, TIME="months since 2004-01-01 00:00:00"), folder / f"RG_{name}.nc")
    saved(described(later, TIME="months since 2004-01-01 00:00:00"), folder / "RG_202002_2019.nc")


def en4(folder):
    for month, (start, end) in ((1, (0, 31)), (2, (31, 60))):
        data = analysis(month, potential=True).rename(t="temperature", s="salinity", z="depth")
        data = timed(data.assign(temperature=data.temperature + 273.15), (start + end) / 2, "")
        data["time_bnds"] = ("time", "bnds"), [[start, end]]
        data = described(
            data,
            temperature=POTENTIAL | {"units": "K", "valid_min": -5.0, "valid_max": 45.0},
            depth="metres",
            time={"units": "days since 2020-01-01", "bounds": "time_bnds"},
        )
        saved(data, folder / f"EN.4.2.2.f.analysis.g10.2020{month:02}.nc")


def glorys(folder):
    """A file a variable, packed, with the date line as its seam and latitude descending."""
    data = xr.concat([analysis(month, potential=True) for month in (1, 2)], "time")
    data = data.assign_coords(time=np.array(["2020-01-01", "2020-02-01"], "datetime64[ns]"))
    data = data.assign_coords(lon=(data.lon + 180) % 360 - 180).sortby("lon")
    data = described(data.sortby("lat", ascending=False), t=POTENTIAL, z="m")
    for short, name in (("t", "thetao"), ("s", "so")):
        packing = {"dtype": "int16", "scale_factor": 0.001, "add_offset": 20, "_FillValue": -32767}
        part = data[[short]].rename({short: name, "z": "depth"})
        saved(part, folder / f"{name}.nc", encoding={name: packing})


def hycom(folder):
    for month, hours in ((1, 372.0), (2, 1092.0)):
        data = analysis(month).rename(t="water_temp", s="salinity", z="depth")
        data = timed(data, hours, "hours since 2020-01-01 00:00:00")
        data["tau"] = "time", [0.0], {"units": "hours since analysis"}
        data["water_temp_bottom"] = data.water_temp.isel(depth=-1, drop=True)
        saved(described(data, depth="m", water_temp="degC"), folder / f"hycom_{month}.nc4")


def assert_is_the_sea(profiles, count):
    month = profiles.time.dt.month.values[:, None]
    north, east = profiles.latitude.values[:, None], profiles.longitude.values[:, None]
    assert profiles.sizes["profile"] == count
    np.testing.assert_allclose(profiles.sound_speed, speed(DEPTH, north, east, month), atol=0.02)
    surface = temperature(0, north, east, month)[:, 0]
    np.testing.assert_allclose(profiles.surface_temperature, surface, atol=0.002)


@pytest.mark.parametrize("write", [gdcsm, boa, roemmich_gilson, en4, glorys, hycom])
def test_every_product_gives_the_same_sea(tmp_path, write):
    write(tmp_path)
    profiles = read_profiles(tmp_path, depth=DEPTH)
    assert_is_the_sea(profiles, 22)
    assert profiles.gridded.all()
    assert sorted(set(profiles.time.values.astype(str))) == [
        "2020-01-16T12:00:00",
        "2020-02-15T12:00:00",
    ]
    assert profiles.rejected == ({"files with no time": 1} if write is boa else {})


@pytest.mark.parametrize("write", [en4, glorys])
def test_a_box_across_the_date_line_and_a_period(tmp_path, write):
    write(tmp_path)
    february = np.datetime64("2020-02-01T00:00:00"), np.datetime64("2020-03-01T00:00:00")
    profiles = read_profiles(tmp_path, depth=DEPTH, box=Box(11, 13, 179, -179), period=february)
    assert_is_the_sea(profiles, 4)
    assert set(profiles.longitude.values) == {179.5, -179.5}
    with pytest.raises(InputError, match="outside the box"):
        read_profiles(tmp_path, depth=DEPTH, box=Box(0, 5, 0, 5))


def test_reading_in_bands_changes_nothing(tmp_path, monkeypatch):
    en4(tmp_path)
    whole = read_profiles(tmp_path, depth=DEPTH)
    monkeypatch.setattr(profile_grids, "BATCH_SAMPLES", 40)
    xr.testing.assert_allclose(read_profiles(tmp_path, depth=DEPTH), whole)


def test_too_many_cells_are_refused_before_reading(tmp_path, monkeypatch):
    en4(tmp_path)
    monkeypatch.setattr(profile_grids, "MOST_CELLS", 20)
    with pytest.raises(InputError, match="24 profiles, and the limit is 20"):
        read_profiles(tmp_path, depth=DEPTH)


def test_an_unknown_product_is_read_by_the_names_given():
    data = analysis(dbar=True).rename(t="A", s="B", z="C", lat="D", lon="E")
    data = data.assign_coords(when=np.datetime64("2020-01-05"))
    with pytest.raises(InputError, match=r"it holds A, B; .*`variables`"):
        read_profiles(data, depth=DEPTH)
    quantities = ("temperature", "salinity", "pressure", "latitude", "longitude")
    named = dict(zip(quantities, "ABCDE", strict=True))
    assert_is_the_sea(read_profiles(data, depth=DEPTH, variables=named), 11)


def test_levels_of_unknown_kind_are_not_guessed():
    data = analysis().rename(t="temp", s="salt", z="lev").assign(time=np.datetime64("2020-01-05"))
    with pytest.raises(InputError, match="lev is in neither metres nor dbar"):
        read_profiles(data, depth=DEPTH)


def test_a_field_without_its_other_half_says_so(tmp_path):
    glorys(tmp_path)
    with pytest.raises(InputError, match=r"thetao\.nc: no salinity"):
        read_profiles(tmp_path / "thetao.nc", depth=DEPTH)
    roemmich_gilson(tmp_path)
    with pytest.raises(InputError, match="anomalies without their mean"):
        read_profiles(tmp_path / "RG_202002_2019.nc", depth=DEPTH)


def woa(folder, periods):
    for period in periods:
        data = analysis(period or 6).sel(z=[0, 100, 1500] if period else [0, 100, 1500, 2000])
        data = timed(described(data, z="meters").rename(z="depth"), 0.5, "months since 0000-01-01")
        for short, name in (("t", "sea_water_temperature"), ("s", "sea_water_salinity")):
            field = data[short].assign_attrs(standard_name=name)
            part = xr.Dataset({f"{short}_sd": field * 0, f"{short}_an": field})
            saved(part, folder / f"woa23_decav_{short}{period:02}_01.nc")


def test_an_atlas_takes_months_above_and_the_year_below(tmp_path):
    woa(tmp_path, (0, 1, 2))
    atlas = read_atlas(tmp_path)
    cell = atlas.temperature.sel(latitude=11.5, longitude=-179.5)
    for month, depth, source in ((1, 100, 1), (2, 1500, 2), (2, 2000, 6), (9, 0, 6)):
        expected = temperature(depth, 11.5, 180.5, source)
        assert cell.sel(month=month, depth=depth) == pytest.approx(expected, abs=1e-4)
    assert atlas.salinity.shape == (12, 4, 180, 360)
    assert atlas.salinity.isel(month=0, depth=0).count() == 11
    assert np.isnan(atlas.salinity.sel(latitude=LATITUDE[0], longitude=178.5)).all()


def test_an_atlas_with_a_month_missing_is_refused(tmp_path):
    woa(tmp_path, (1, 2))
    with pytest.raises(InputError, match="no temperature for month 3"):
        read_atlas(tmp_path)
