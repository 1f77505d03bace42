"""Units, order, flags and the columns that qualify others."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from cast_samples import CONDUCTIVITY, DEPTH, PLACE, PRESSURE, SALINITY, SPEED, TEMPERATURE, WHEN
from sspkeras import sources
from sspkeras_edge import InputError, read_casts
from sspkeras_edge.points import read_points

GIVEN = {"position": PLACE, "time": WHEN}
SPELLINGS = (
    {
        "Depth (ft)": DEPTH / 0.3048,
        "z": -DEPTH,
        "PRESSURE_kPa": PRESSURE * 10,
        "Pressure (m)": DEPTH,
        "Pressure [psia]": (PRESSURE + 10.1325) / 0.689476,
        "Sea pressure": PRESSURE,
        "prDM": PRESSURE,
        "Depth [m below surface]": DEPTH,
    },
    {
        "temp": TEMPERATURE,
        "t090C": TEMPERATURE,
        "T (°C)": TEMPERATURE,
        "Temperature (°F)": TEMPERATURE * 1.8 + 32,
        "TEMP [K]": TEMPERATURE + 273.15,
    },
    {
        "psal": SALINITY,
        "sal00": SALINITY,
        "S (psu)": SALINITY,
        "Cond (µS/cm)": CONDUCTIVITY * 1000,
        "cond [S/m]": CONDUCTIVITY / 10,
        "cond": CONDUCTIVITY,
    },
)
# Each scheme's heading, and its good and its bad codes
SCHEMES = [
    ("TEMP_QC", "0 1 2 5 8", "3 4 9"),
    ("temperature_quality_control", "1.0 2.0", "4.0"),
    ("TEMP_FLAG_W", "2 6", "3 4 5 9"),
    ("qartod_temperature_primary_flag", "1 2", "3 4 9"),
    ("temperature_WODflag", "0", "1 2"),
    ("QV:ODV", "0 1", "4 8"),
    ("QV:SEADATANET", "1 2", "3 4"),
    ("quality", "good probably_good", "BAD suspect"),
    ("T_qc", "1", "4"),
    ("temp_qual", "1", "4"),
    ("valid", "True 1", "False 0"),
    ("is_bad", "no", "YES"),
    ("status", "OK", "BAD"),
    ("POSITION_QC", "1 8 9", "4"),
]


def table(folder, columns, delimiter=","):
    lines = [columns, *zip(*columns.values(), strict=True)]
    path = folder / "table.csv"
    path.write_text("".join(delimiter.join(map(str, line)) + "\n" for line in lines), "utf-8")
    return path


@settings(max_examples=40)
@given(st.data(), st.sampled_from(",;\t"))
def test_any_units_in_any_order(tmp_path_factory, data, delimiter):
    chosen = [data.draw(st.sampled_from(list(options))) for options in SPELLINGS]
    columns = {name: options[name] for name, options in zip(chosen, SPELLINGS, strict=True)}
    columns = {
        name: columns.get(name, DEPTH) for name in data.draw(st.permutations([*chosen, "O2"]))
    }
    (cast,) = read_casts(table(tmp_path_factory.getbasetemp(), columns, delimiter), **GIVEN)
    np.testing.assert_allclose([cast.depth, cast.sound_speed], [DEPTH, SPEED], atol=0.01)


@settings(max_examples=40)
@given(st.sampled_from(SCHEMES), st.sets(st.integers(0, 29), max_size=10), st.randoms())
def test_each_scheme_has_its_own_good(tmp_path_factory, scheme, bad, chance):
    flags = [chance.choice(scheme[1 + (n in bad)].split()) for n in range(30)]
    columns = {"depth": DEPTH, "TEMP": TEMPERATURE, scheme[0]: flags, "PSAL": SALINITY}
    columns |= {"oxygen": DEPTH, "oxygen_qc": [4] * 30}
    (cast,) = read_casts(table(tmp_path_factory.getbasetemp(), columns), **GIVEN)
    assert list(cast.depth) == list(np.delete(DEPTH, list(bad)))


@pytest.mark.parametrize(
    ("name", "good", "bad", "attributes"),
    [
        ("a", 4, 1, {"flag_values": [1, 4], "flag_meanings": "bad_data good_data"}),
        ("a", 1, 5, {"flag_masks": [1, 4], "flag_meanings": "calibrated spike"}),
        ("a_flag", 6, 3, {"conventions": "WOCE"}),
        ("TEMP_QC", b"1", b"4", {}),
        ("a_qc", -127, 4, {"_FillValue": -127}),
    ],
)
@pytest.mark.parametrize("in_arrays", [False, True])
def test_flags_in_netcdf(name, good, bad, attributes, in_arrays):
    flags = np.where(DEPTH > 40, bad, good)
    data = xr.Dataset(
        {
            "TEMP": ("n", TEMPERATURE, {"ancillary_variables": f"{name} error"}),
            "error": ("n", np.full(30, 4.0)),
            "PRES": (
                "n",
                PRESSURE + 10.1,
                {"standard_name": "sea_water_pressure", "units": "dbar"},
            ),
            "PRES_REL": ("n", PRESSURE, {"units": "dbar"}),
            name: ("n", flags, attributes),
        }
    )
    (cast,) = sources.read_casts(data.expand_dims("cast") if in_arrays else data, **GIVEN)
    np.testing.assert_allclose(cast.depth, DEPTH[DEPTH <= 40])


@pytest.mark.parametrize(
    "name", ["TEMP_flags", "qc_temperature", "TEMP_SEADATANET_QC", "quality_flag", "DEPTH_QC"]
)
def test_a_flag_that_no_variable_lists_is_known_by_its_name(name):
    columns = {"TEMP": TEMPERATURE, name: np.where(DEPTH > 40, 4, 1), "TEMP_DOXY_QC": [4] * 30}
    data = xr.Dataset({key: ("n", values) for key, values in columns.items()})
    data["DEPTH"], data["PRES"] = ("n", DEPTH, {"units": "m"}), ("n", DEPTH * np.nan)
    (cast,) = sources.read_casts(data, **GIVEN)
    np.testing.assert_allclose(cast.depth, DEPTH[DEPTH <= 40])


@pytest.mark.parametrize(
    "content",
    [
        "time,lat,N/S,lon,E/W\n2024-08-03T10:20,32.5,S,64.25,W",
        "time,lat,,lon,,wind\n2024-08-03T10:20,32.5,south,64.25,West,N",
        "time,lat_deg,lat_min,lat_hem,lon_deg,lon_min\n2024-08-03T10:20,32,30,S,-64,15",
        "time,lat,min,sec,lon,min,sec\n2024-08-03T10:20,-32,29,60,-64,15,0",
        "time,lat (rad),lon_rad\n2024-08-03T10:20,-0.567232007,-1.121374044",
        "time,lat (ddmm.mm),NS,lon (dddmm.mm),EW\n2024-08-03T10:20,3230.00,S,06415.00,W",
        "date,local time,utc_offset,lat,lon\n2024-08-03,07:20,-3,-32.5,-64.25",
        "time,zone,lat,lon\n2024-08-03 15:50,UTC+05:30,-32.5,-64.25",
        "time,zone,lat,lon\n2024-08-03 10:20,Shelf,-32.5,-64.25",
        "year,month,day,hour,minute,lat,lon\n2024,8,3,10,20,-32.5,-64.25",
        "date (dd/mm/yyyy),launch time,lat,lon\n03/08/2024,10:20,-32.5,-64.25",
        "date,time,AM/PM,tz,lat,lon\n2024-08-03,1:20,PM,+3,-32.5,-64.25",
        "date,time (local),time (UTC),lat,lon\n2024-08-03,07:20,10:20,-32.5,-64.25",
        "time,utc_offset_minutes,lat,lon\n2024-08-03 07:20,-180,-32.5,-64.25",
        "time,offset,lat,lon\n2024-08-03 07:20,-3,-32.5,-64.25",
        "time,lat,lon,offset\n2024-08-03 10:20,-32.5,-64.25,-3",
        "date,decimal_hour,lat,lon\n2024-08-03,10.33333,-32.5,-64.25",
        "time,lat,lon\n1722680400000,-32.5,-64.25",
    ],
)
def test_a_qualifying_column_is_used(tmp_path, content):
    (path := tmp_path / "points.csv").write_text(content)
    points = read_points(path)
    assert (*points.latitude, *points.longitude) == pytest.approx(PLACE)
    assert list(points.time) == [WHEN]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("date,local time,lat,lon\n2024-08-03,07:20,1,2", "'local time'; give them in UTC"),
        ("time,timezone,lat,lon\n2024-08-03 07:20,EST,1,2", "line 2: timezone 'EST' is no offset"),
        ("time,lat,lon\n2026080110,1,2", "a date or Unix seconds"),
        ("time,lat,N/S,lon\n2024-08-03,1,W,2", "'W' is neither N nor S"),
        ("time,lat,N/S,lon\n2024-08-03,-1,N,2", "is negative, but marked N"),
        ("time,lat,lat_min,lon\n2024-08-03,1.5,30,2", "'lat_min' can't be added"),
        ("time,lat,lon,hemisphere\n2024-08-03,1,2,SW", "'hemisphere' is not read"),
        ("time,lat,lon\n2024-08-03,1,2\n#N/A,,\n", "line 3: time '#N/A' is missing"),
        ("time,lat (grad),lon\n2024-08-03,1,2", "give it in degrees"),
    ],
)
def test_or_else_the_file_is_refused(tmp_path, content, cause):
    (path := tmp_path / "points.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_points(path)


def test_a_column_may_say_that_the_pressure_is_absolute(tmp_path):
    columns = {"pressure": PRESSURE + 10.1325, "pressure type": ["absolute"] * 30, "sv": SPEED}
    (cast,) = read_casts(table(tmp_path, columns), **GIVEN)
    np.testing.assert_allclose(cast.depth, DEPTH, atol=0.01)


@pytest.mark.parametrize(
    "notes",
    [
        "** Latitude (S): 32.5\n** Longitude [deg W]: 64.25",
        "* NMEA Latitude = 00 00.00 N\n* NMEA Longitude = 000 00.00 E\n** 32 30.0 S 64 15.0 W",
        "** Lat: -32.5\n** Lon: -64.25\n** Time (local): 2024-08-03 07:20",
    ],
)
def test_an_operators_notes_are_qualified_too(tmp_path, notes):
    names = "# name 0 = prDM: Pressure\n# name 1 = t090C: Temperature"
    (path := tmp_path / "a.cnv").write_text(f"* Sea-Bird\n{notes}\n{names}\n*END*\n1 20\n2 20\n")
    (cast,) = read_casts(path, time=WHEN)
    assert (cast.latitude, cast.longitude, cast.time) == (*PLACE, WHEN)


def test_a_column_of_units_twin_sensors_and_summary_rows(tmp_path):
    rows = "10,ft,20,21,1\n10,m,19,20,2\nMean,,19.5,20.5,\n"
    (path := tmp_path / "a.csv").write_text(f"depth,unit,temp,temp,n\n{rows}")
    (cast,) = read_casts(path, **GIVEN)
    assert (list(cast.depth), list(cast.temperature)) == ([3.048, 10], [20, 19])
    assert cast.remarks == ("left out 1 summary row",)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("depth,temp,cond\n1,20,4.8\n", "conductivity has no unit"),
        ("depth,temp,flag\n1,20,0\n2,20,1\n", "either of which may mean bad"),
        ("depth,temp,quality\n1,20,G\n2,20,B\n", "holds B and G"),
        ("depth,temp,temp_qc\n1,20,4\n", "all samples flagged bad"),
    ],
)
def test_a_doubtful_cast_is_refused(tmp_path, content, cause):
    (path := tmp_path / "a.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_casts(path, **GIVEN)
