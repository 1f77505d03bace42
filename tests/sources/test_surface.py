"""SST and sea level archives, on made-up files."""

import h5py
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from made_up_sea import described, saved, sst, sst_field
from sspkeras.sources import open_surface
from sspkeras.sources.surface import gridded
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import GLOBE, Box

BOX = Box(10, 13.5, 177, -177.5)
CENTRES = np.arange(10.5, 14)[:, None], np.arange(177.5, 183)
NEW_YEAR, DAY = np.datetime64("2023-01-01T00:00:00"), np.timedelta64(86400, "s")


def at(archive, day, latitude=12.3, longitude=-179.2):
    return archive.stencils([latitude], [longitude], np.array([NEW_YEAR + int(day * 86400)]))


def periods(archive):
    return list(zip((archive.start - NEW_YEAR) / DAY, (archive.end - NEW_YEAR) / DAY, strict=True))


WAYS = {
    "plain": lambda d: d,
    "kelvin": lambda d: described(d + 273.15, sst="kelvin", time=d.time.units),
    "kelvin unlabelled": lambda d: d.assign(sst=(d.sst + 273.15).drop_attrs(deep=False)),
    "west negative": lambda d: d.assign_coords(lon=(d.lon + 180) % 360 - 180).sortby("lon"),
    "past 360": lambda d: d.assign_coords(lon=d.lon + 360),
    "flipped": lambda d: d.isel(lat=slice(None, None, -1), lon=slice(None, None, -1)),
    "transposed": lambda d: d.transpose("lon", "time", "lat"),
    "scalar time, one level": lambda d: d.isel(time=0).expand_dims(zlev=[0.0]),
    "midnight": lambda d: described(d, time="hours since 2023-01-01"),
    "year one": lambda d: described(d.assign_coords(time=[738522.0]), time="days since 1-1-1"),
    "no leap years": lambda d: described(
        d.assign_coords(time=[365 * 23]),
        time={"units": "days since 2000-01-01", "calendar": "noleap"},
    ),
    "covered": lambda d: d.drop_vars("time").assign_attrs(
        time_coverage_start="20221231T210000Z", time_coverage_end="20230101T210000Z"
    ),
    "by CF alone": lambda d: described(
        d.rename(sst="a", lat="b", lon="c", time="d"),
        a={"standard_name": "sea_surface_temperature"},
        b="degrees_north",
        c="degrees_east",
    ),
    "coarse": lambda d: sst_field(step=2),
    "offset": lambda d: sst_field(step=1, latitude=(7.5, 16), longitude=(173.5, 186)),
    "twelfths": lambda d: sst_field(step=1 / 12, latitude=(8 - 1 / 24, 16)),
}


@pytest.mark.parametrize("way", WAYS)
def test_one_field_written_any_way_gives_the_same_cells(tmp_path, way):
    archive = open_surface(saved(WAYS[way](sst_field()), tmp_path / "sst.nc"), "sst")
    grid = archive.grid(BOX)
    assert (grid.south, grid.west, periods(archive)) == (10, 177, [(0, 1)])
    np.testing.assert_allclose(grid.values[0], sst(*CENTRES), atol=1e-3)


@pytest.mark.parametrize(
    "storage",
    [
        {"zlib": True, "shuffle": True, "dtype": "int16", "scale_factor": 0.001, "_FillValue": -9},
        {"zlib": True, "shuffle": True},
        {"zlib": True, "shuffle": False},
        {"zlib": True, "fletcher32": True},
        {"zlib": True, "chunksizes": (2, 16, 16)},
        {"zlib": False},
    ],
)
def test_compression_changes_nothing(tmp_path, storage):
    encoding = {"sst": {"chunksizes": (1, 32, 48)} | storage}
    grid = open_surface(saved(sst_field((0, 1)), tmp_path / "a.nc", encoding=encoding), "sst").grid(
        BOX
    )
    np.testing.assert_allclose(grid.values, [sst(*CENTRES), sst(*CENTRES, 1)], atol=1e-3)


def test_a_damaged_chunk_is_an_error(tmp_path):
    path = saved(sst_field(), tmp_path / "a.nc", encoding={"sst": {"zlib": True}})
    with h5py.File(path) as file:
        middle = file["sst"].id.get_chunk_info(0).byte_offset + 100
    content = path.read_bytes()
    path.write_bytes(content[:middle] + bytes(50) + content[middle + 50 :])
    with pytest.raises(InputError, match=r"a\.nc: damaged"):
        open_surface(path, "sst").grid(BOX)


def test_xarray_objects_and_csv_grids_are_read_alike(tmp_path):
    decoded = xr.decode_cf(sst_field((0, 1)))
    lines = decoded.to_dataframe().to_csv().splitlines()
    lines.insert(1, "UTC,degrees_north,degrees_east,degree_C")
    (tmp_path / "sst.csv").write_text("\n".join(lines))
    for source in (decoded, decoded.sst, decoded.sst.rename(None), tmp_path / "sst.csv"):
        found = at(open_surface(source, "sst"), 1.25)
        assert found.values[0, 2, 2] == pytest.approx(sst(12.5, 180.5, 1), abs=1e-4)
        assert (found.age, found.period) == (-0.75, 1)


def test_a_cell_is_the_mean_of_its_possible_values_read_in_any_bands(monkeypatch):
    monkeypatch.setattr(gridded, "_READ_VALUES", 70)
    field = sst_field()
    field.sst[0, 8:12, 12:16] = np.array([np.nan, 99, 4, 8])
    values = open_surface(field, "sst").grid(BOX).values[0]
    assert values[0, 0] == pytest.approx(6)
    np.testing.assert_allclose(values[1:], sst(*CENTRES)[1:], atol=1e-4)


def test_a_global_field_joins_up_at_its_seam():
    field = sst_field(step=1, latitude=(-90, 90), longitude=(-0.5, 359.5))
    found = at(open_surface(field, "sst"), 0, 89.9, -0.1).values[0]
    np.testing.assert_allclose(found[2], sst(89.5, np.arange(-2.5, 2)), atol=1e-4)
    assert np.isnan(found[3:]).all()


MONTHS = [(0, 31), (31, 59), (59, 90)]


@pytest.mark.parametrize(
    ("stamps", "units", "expected"),
    [
        ((228.5, 229.5, 230.5), "months since 2004-01-01", MONTHS),
        ((0, 1, 2), "months since 2023-01-15", MONTHS),
        ((0, 31, 59), "days since 2023-01-01", MONTHS),
        ((15.5, 45, 74.5), "days since 2023-01-01", MONTHS),
        ((4, 35, 63), "days since 2023-01-01", [(4, 5), (35, 36), (63, 64)]),
        ((2, np.nan, 0), "days since 2023-01-01 09:00", [(0, 1), (2, 3)]),
        ((0, 6, 12), "hours since 2023-01-01", [(0, 0.25), (0.25, 0.5), (0.5, 0.75)]),
    ],
)
@pytest.mark.parametrize("a_file_each", [False, True])
def test_periods_are_inferred(stamps, units, expected, a_file_each):
    field = described(sst_field((0, 0, 0), step=1).assign_coords(time=list(stamps)), time=units)
    sources = [field.isel(time=[n]) for n in range(3)] if a_file_each else field
    assert periods(open_surface(sources, "sst")) == expected


def test_words_and_bounds_settle_a_period():
    first_days = sst_field((0, 31), step=1)
    assert periods(open_surface(first_days.assign_attrs(title="Daily"), "sst")) == [
        (0, 1),
        (31, 32),
    ]
    monthly = described(sst_field(step=1), sst={"long_name": "Monthly Mean"})
    assert periods(open_surface(monthly.assign_attrs(title="Daily OISST"), "sst")) == MONTHS[:1]
    bounded = described(sst_field((3,), step=1), time={"bounds": "ends"})
    bounded["ends"] = ("time", "nv"), [[-0.5, 6.5]]
    assert periods(open_surface(bounded, "sst")) == [(0, 7)]


def stamped(hours, **attributes):
    field = sst_field([0] * len(hours), step=1).assign_coords(time=list(hours))
    return described(field, time="hours since 2023-01-01", **attributes)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a": (12, 36), "b": (24, 48)}, [(0, 1), (1, 2), (2, 3)]),
        ({"part1": (12, 36), "part2": (24, 48)}, [(0, 1), (1, 2), (2, 3)]),
        ({"d1": (0,), "d2": (9,), "d3": (33,)}, [(0, 1), (1, 2)]),
        ({"daily": (12, 36), "fast": (48, 54)}, [(0, 1), (1, 2), (2, 2.25), (2.25, 2.5)]),
        ({"jan": (0,), "feb": (744,), "days": (1500, 1524)}, [*MONTHS[:2], (62, 63), (63, 64)]),
    ],
)
def test_each_product_in_a_folder_has_its_own_periods(tmp_path, files, expected):
    for name, hours in files.items():
        saved(stamped(hours), tmp_path / f"{name}.nc")
    assert periods(open_surface(tmp_path, "sst")) == expected


def test_a_month_serves_once_its_daily_fields_are_stale():
    archive = open_surface([stamped([0]).assign_attrs(title="Monthly"), stamped([108])], "sst")
    assert [at(archive, day).period for day in (2, 4.5, 7, 20)] == [31, 1, 1, 31]


def covering(first, last):
    return {"time_coverage_start": first, "time_coverage_end": last}


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        (stamped([0], sst={"GRIB_stepType": "avgua"}), (0, 31)),
        (stamped([0], sst={"GRIB_stepType": "instant"}), (0, 1)),
        (stamped([372]).assign_attrs(frequency="mon"), (0, 31)),
        (stamped([372]).assign_attrs(covering("2023-01-01T00:20", "2023-02-01T02:50")), (0, 31)),
        (stamped([96]).assign_attrs(covering("2023-01-01", "2023-01-08T23:59:59")), (0, 8)),
        (stamped([12]).assign_attrs(covering("2023-01-01", "2023-01-31")), (0, 1)),
    ],
)
def test_a_lone_field_has_the_period_that_its_file_describes(field, expected):
    assert periods(open_surface(field, "sst")) == [expected]


def test_only_the_past_is_used_and_not_for_ever():
    archive = open_surface(sst_field((0, 5), step=1), "sst")
    assert [bool(at(archive, day).usable) for day in (-0.01, 0, 125.9, 126.1)] == [0, 1, 1, 0]
    assert at(archive, 4.99).values[0, 2, 2] == pytest.approx(sst(12.5, 180.5, 0))
    assert not at(archive, 1, -40, 20).usable
    assert len(archive.grid(BOX, "2023-01-03", "2023-01-04").start) == 1
    assert len(archive.grid(BOX, last="2022-01-01").start) == 0


@given(st.integers(0, 2**32))
def test_chunked_matching_equals_matching_the_whole_grid(seed):
    random = np.random.default_rng(seed)
    field = sst_field(np.sort(random.choice(200, 24, replace=False)), step=1)
    field.sst.values[random.random(field.sst.shape) < random.choice([0.8, 0.98])] = np.nan
    archive = open_surface(field, "sst")
    points = random.uniform(6, 18, 50), random.uniform(172, 188, 50)
    time = NEW_YEAR + random.integers(-5 * 86400, 330 * 86400, 50)
    found, expected = archive.stencils(*points, time), archive.grid(GLOBE).stencils(*points, time)
    np.testing.assert_equal(vars(found), vars(expected))


def daily_files(folder, days, ending=""):
    for day in days:
        name = f"oisst-avhrr-v02r01.{(NEW_YEAR + day * DAY).item():%Y%m%d}{ending}.nc"
        field = sst_field((day,), step=1)
        saved(field.assign(sst=field.sst + bool(ending)), folder / name)


def test_a_final_file_wins_over_a_preliminary_one(tmp_path):
    daily_files(tmp_path, (0, 1), "_preliminary")
    daily_files(tmp_path, (0,))
    grid = open_surface(sorted(tmp_path.iterdir(), reverse=True), "sst").grid(BOX)
    np.testing.assert_allclose(grid.values, [sst(*CENTRES), sst(*CENTRES, 1) + 1], atol=1e-4)


def test_a_daily_series_opens_only_the_days_needed_and_checks_them(tmp_path):
    daily_files(tmp_path, range(10))
    (tmp_path / "oisst-avhrr-v02r01.20230103.nc").write_bytes(b"")
    saved(sst_field((20,), step=1), tmp_path / "oisst-avhrr-v02r01.20230104.nc")
    archive = open_surface(tmp_path, "sst")
    assert at(archive, 6).values[0, 2, 2] == pytest.approx(sst(12.5, 180.5, 6))
    with pytest.raises(InputError, match=r"20230103\.nc: the file is empty"):
        at(archive, 2)
    with pytest.raises(InputError, match=r"holds 2023-01-21.*not the day in its name"):
        at(archive, 3)


def test_tiles_of_one_day_are_joined():
    tiles = [sst_field(longitude=(174, 180)), sst_field(longitude=(-180, -174))]
    values = open_surface(tiles, "sst").grid(BOX).values
    np.testing.assert_allclose(values, [sst(*CENTRES)], atol=1e-4)


def test_wrong_units_are_an_error_but_land_is_not():
    field = sst_field()
    with pytest.raises(InputError, match=r"SST of 29\d.* is not between -3 and 40 Celsius"):
        at(open_surface(field.assign(sst=field.sst.copy(data=field.sst + 275)), "sst"), 0)
    with pytest.raises(InputError, match="no unit of sst"):
        at(open_surface(described(field, sst="m/s"), "sst"), 0)
    field.sst[:] = -999
    assert not at(open_surface(field, "sst"), 0).usable


def test_stations_give_readings_nearby_and_cell_means_elsewhere(tmp_path):
    path = tmp_path / "stations.csv"
    path.write_text(
        "Time;Lat;Lon;SST\n"
        "2023-01-01 06:00;12,30;180,8;20\n"
        "2023-01-01 06:00;12,90;-179,9;22\n"
        "2023-01-01 06:00;13,50;179,5;25\n"
        "2023-01-03 06:00;12,30;180,8;\n"
    )
    archive = open_surface(path, "sst")
    near, far, later = at(archive, 0.5, 12.35), at(archive, 0.5, 12.5), at(archive, 2.5)
    assert (near.values[0, 2, 2], near.period, near.age) == (20, 0, 0.25)
    assert (far.values[0, 2, 2], far.values[0, 3, 1], far.period) == (21, 25, 1)
    assert (later.values[0, 2, 2], later.age) == (21, 1.5)
    assert not at(archive, -0.01).usable


def test_a_reading_logged_a_little_later_is_used_and_a_cloudy_one_is_not(tmp_path):
    (tmp_path / "a.csv").write_text(
        'time,latitude[unit="degrees_north"],longitude,sst[unit="K"],quality_level\n'
        "2023-01-01T12:00:00Z,12.3,-179.2,283.15,2\n"
        "2023-01-01T12:07:12Z,12.3,-179.2,300.15,5\n"
    )
    found = at(open_surface(tmp_path / "a.csv", "sst"), 0.5)
    assert (found.values[0, 2, 2], *found.age, *found.period) == pytest.approx((27, 0.005, 0))


@pytest.mark.parametrize(
    ("column", "value", "field", "cause"),
    [
        ("sst (C)", 300, "sst", "not between -3 and 40"),
        ("wind", 3, "sst", "no sst column"),
    ],
)
def test_bad_station_files_name_the_cause(tmp_path, column, value, field, cause):
    (tmp_path / "a.csv").write_text(f"time,lat,lon,{column}\n2023-01-01,1,2,{value}\n")
    with pytest.raises(InputError, match=cause):
        open_surface(tmp_path / "a.csv", field)
