"""Providers' and instruments' own files, against values read here with netCDF4 alone."""

import gsw
import netCDF4
import numpy as np
import pytest

from sspkeras.sources import open_surface, read_casts, read_profiles
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box

DEPTH = np.arange(0, 2000, 10.0)


def raw(path):
    with netCDF4.Dataset(path) as file:
        file.set_auto_chartostring(False)
        return {name.lower(): variable[...] for name, variable in file.variables.items()}


@pytest.mark.parametrize(
    ("pattern", "name", "day", "cell"),
    [
        ("oisst/*20230102.nc", "sst", "2023-01-02", (35, -70)),
        ("oisst/*20230103.nc", "sst", "2023-01-03", (-70, -180)),
        ("oisst/sst.jan1.2004.nc", "sst", "2004-01-01", (0, -1)),
        ("ghrsst/*MUR25*", "analysed_sst", "2018-12-31", (35, 179)),
        ("ghrsst/cmems*", "analysed_sst", "2024-01-01", (39, 14)),
        ("erddap/MW*", "sst", "2016-10-18", (30, -150)),
        ("sea-level/dt_blacksea*", "adt", "2016-07-07", (43, 34)),
        ("sea-level/dt_med*", "adt", "2016-05-15", (35, 18)),
    ],
)
def test_surface_files(formats, pattern, name, day, cell):
    (path,) = formats.glob(pattern)
    variables = raw(path)
    north, east = (variables.get(n, variables.get(n[:3])) for n in ("latitude", "longitude"))
    field = variables[name].reshape(-1, len(north), len(east))[0]
    pixels = field[np.floor(north) == cell[0]][:, np.floor(east) % 360 == cell[1] % 360]
    expected = pixels.mean() - (273.15 if name == "analysed_sst" else 0)

    archive = open_surface(path, "sea_level" if name == "adt" else "sst")
    grid = archive.grid(Box(cell[0], cell[0], cell[1], cell[1]), day, day)
    assert (grid.start[0], grid.end[0]) == (np.datetime64(day), np.datetime64(day) + 1)
    assert grid.values.item() == pytest.approx(expected, abs=0.01 if "MW" in pattern else 1e-4)


def test_an_erddap_series_at_one_place(formats):
    time, north, east, degrees = (formats / "erddap/sst.csv").read_text().split()[3].split(",")
    moment = np.array([time.rstrip("Z")], "datetime64[s]")
    found = open_surface(formats / "erddap/sst.csv", "sst").stencils([north], [east], moment)
    assert found.values[0, 2, 2] == pytest.approx(float(degrees))


def teos10(pressure, temperature, salinity, latitude, longitude):
    absolute = gsw.SA_from_SP(salinity, pressure, longitude, latitude)
    return gsw.sound_speed_t_exact(absolute, temperature, pressure)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("20230102_prof", 51),
        ("20230103_prof", 52),
        ("2902696_prof", 51),
        ("nodc_1900121_prof", 99),
        ("D1900857_000D", 1),
        ("D4901079_001", 1),
        ("D6901929_001", 1),
        ("R2901780_001", 1),
        ("R6903247_001", 1),
        ("ArgoFloats_1", 2),
        ("ArgoFloats_3", 3),
    ],
)
def test_argo_files(formats, name, count):
    path = formats / f"argo/{name}.nc"
    variables, casts = raw(path), [c for c in read_casts(path) if np.isfinite(c.sound_speed).all()]
    flat = "time" in variables
    seconds = variables["time"] if flat else (variables["juld"] - 7305) * 86400
    assert len(casts) == count
    for cast in casts:
        rows = np.flatnonzero(abs(seconds - cast.time.astype(float)) <= 1)
        rows = rows[abs(variables["latitude"][rows] - cast.latitude) < 1e-6]
        rows = rows if flat else rows[:1]
        ending = "" if variables["data_mode"][rows[0]] == b"R" else "_adjusted"
        names = [parameter + ending for parameter in ("pres", "temp", "psal")]
        flags = [variables[f"{n}_qc"][rows].filled(b" ").ravel() for n in names]
        columns = np.array([variables[n][rows].filled(np.nan).ravel() for n in names], float)
        good = np.isin(flags, (b"1", b"2")).all(axis=0) & np.isfinite(columns).all(axis=0)
        expected = teos10(*columns[:, good], cast.latitude, cast.longitude)
        np.testing.assert_allclose(cast.sound_speed, expected, atol=0.001)
        np.testing.assert_allclose(cast.depth, -gsw.z_from_p(columns[0, good], cast.latitude), 1e-6)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("argo/R13857_001.nc", "no salinity"),
        ("argo/R6901929_149.nc", "all salinity flagged bad"),
        ("casts/2016_223_005846.cnv", "no position"),
        ("oisst/sst.jan1.2004.nc", "no temperature and salinity"),
    ],
)
def test_refusals(formats, name, reason):
    with pytest.raises(InputError, match=reason):
        read_profiles(formats / name, depth=DEPTH)


@pytest.mark.parametrize(("name", "days"), [("GLORYS_NA_2012", 2), ("GLORYS_NA_20120101", 1)])
def test_glorys(formats, name, days):
    variables = {n: v.data for n, v in raw(formats / f"glorys/{name}.nc").items()}
    north, east, depth = variables["latitude"][2], variables["longitude"][1], variables["depth"][:3]
    potential, salinity = (variables[n][0, :3, 2, 1] for n in ("thetao", "so"))
    pressure = gsw.p_from_z(-depth, north)
    absolute = gsw.SA_from_SP(salinity, pressure, east, north)
    in_situ = gsw.t_from_CT(absolute, gsw.CT_from_pt(absolute, potential), pressure)
    expected = teos10(pressure, in_situ, salinity, north, east)
    box = Box(north - 0.1, north + 0.1, east - 0.1, east + 0.1)
    profiles = read_profiles(formats / f"glorys/{name}.nc", depth=depth, box=box)
    assert profiles.sizes["profile"] == days
    assert profiles.time[0] == np.datetime64("2012-01-01T12")
    np.testing.assert_allclose(profiles.sound_speed[0], expected, atol=0.002)


@pytest.mark.parametrize(
    ("name", "position", "time"),
    [
        ("20120321_224205.asvp", (22.5, -156.5), "2012-03-21T22:42"),
        ("20190819_SV_1549_D.vel", (37.99888, -122.41631), "2019-08-19T15:47"),
        ("PIRA001.cnv", (-2.00117, -38.0065), "2011-08-24T07:55:20"),
        ("dPIRX003.cnv", (12.67433, -38.00183), "2008-04-02T18:52:30"),
        ("2016_223_005846.cnv", (39, -123), "2016-08-10T00:58:46"),
    ],
)
def test_instruments_files(formats, name, position, time):
    path = formats / "casts" / name
    (cast,) = read_casts(path, position=(39, -123))
    assert (cast.latitude, cast.longitude) == pytest.approx(position, abs=1e-5)
    assert cast.time == np.datetime64(time)

    lines = path.read_text("latin-1").split("*END*")[-1].splitlines()[1:]
    rows = np.loadtxt(lines)
    if name.endswith("cnv"):
        # Each kept scan is found by its pressure, in the column that the file's header names.
        column = {"PIRA": 3, "dPIR": 1, "2016": 0}[name[:4]]
        rows = rows[: rows[:, column].argmax() + 1][::-1]
        pressure = gsw.p_from_z(-cast.depth, cast.latitude)
        rows = rows[abs(rows[:, column] - pressure[:, None]).round(6).argmin(axis=1)]
        warmth = rows[:, 4 if column == 3 else 2]
        salinity = {
            3: gsw.SP_from_C(rows[:, 6] * 10, warmth, pressure),
            1: rows[:, 8],
            0: rows[:, 5],
        }[column]
        expected = teos10(pressure, warmth, salinity, *position)
    else:
        expected = rows[rows[:, 0] < 12000, 1]
    np.testing.assert_allclose(cast.sound_speed, expected, atol=0.002)


def test_raw_argo_days_agree_with_their_oisst(formats):
    profiles = read_profiles(formats / "argo/2023010?_prof.nc", depth=DEPTH)
    archive = open_surface(formats / "oisst/oisst*", "sst")
    found = archive.stencils(profiles.latitude, profiles.longitude, profiles.time)
    assert profiles.sizes["profile"] == found.usable.sum() == 103
    assert np.nanmedian(abs(found.values[:, 2, 2] - profiles.surface_temperature)) < 0.3


def test_the_benchmark_keeps_every_profile_in_order(ocean):
    profiles = read_profiles(ocean / "train.nc", depth=DEPTH)
    assert profiles.rejected == {}
    np.testing.assert_array_equal(profiles.latitude, raw(ocean / "train.nc")["latitude"])
