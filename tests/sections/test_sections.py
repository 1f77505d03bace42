import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

from sspkeras import Predictor, write_section
from sspkeras.cli import main
from sspkeras_edge import Cast, Model
from sspkeras_edge.geo import distance_km

ENDS, DAY = [(39.5, -68.0), (35.2, -66.3)], "2026-03-15"
LINE = ["--from", "39.5,-68", "--to", "38.5,-67", "--time", DAY]
FLAT = [*LINE, "--bottom-depth", "4000"]
NAMES = {"lat": "latitude", "lon": "longitude"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def predictor():
    return Predictor()


def run(*arguments):
    return CliRunner().invoke(main, ["section", *arguments], catch_exceptions=False)


def slope(latitude, longitude):
    return 3000 + 300 * (40 - latitude) + 100 * ((longitude + 68 + 180) % 360 - 180)


def grid(name="elevation", sign=-1, axes=("lat", "lon"), north=(34, 41), east=(-69, -65), **attrs):
    """A sloping plane, which bilinear interpolation must recover."""
    y, x = np.linspace(*north, 29), np.linspace(*east, 17)
    values = sign * slope(y[:, None], x)
    return xr.Dataset({name: (axes, values, attrs)}, dict(zip(axes, (y, x), strict=True)))


@pytest.mark.parametrize("ends", [ENDS, [(40, 170), (45, -160)], [(85, 0), (85, 180)]])
def test_profiles_lie_evenly_on_the_great_circle(predictor, ends):
    section = predictor.section(ends, DAY, spacing=100, bottom_depth=1000)
    place = section.latitude, section.longitude
    np.testing.assert_allclose(1000 * distance_km(*ends[0], *place), section.range, atol=1)
    left = section.range[-1] - section.range
    np.testing.assert_allclose(1000 * distance_km(*ends[1], *place), left, atol=1)
    assert np.ptp(np.diff(section.range)) < 1e-6 and 80_000 < section.range[1] <= 100_000


def test_each_profile_is_the_estimate_there_down_to_the_seabed(predictor):
    cast = Cast(*ENDS[0], np.datetime64(DAY, "s"), np.array([50.0, 150]), np.array([1500.0, 1497]))
    with_cast = Predictor(casts=[cast])
    section = with_cast.section(ENDS, DAY, spacing=50, bathymetry=grid())
    assert section.profile(0).speed_at(150) == pytest.approx(1497, abs=0.3)
    for row in (1, -1):
        alone = with_cast.profile(section.latitude[row], section.longitude[row], DAY)
        found = np.interp(alone.depth, section.depth, section.sound_speed[row])
        np.testing.assert_allclose(found, alone.sound_speed, atol=0.05)
    assert section.depth[-1] == pytest.approx(slope(*ENDS[1]), abs=1)
    assert 1534 < section.sound_speed[-1, -1] < 1541 and 1.5 < section.temperature[-1, -1] < 3


def test_a_track_turns_at_its_waypoints_with_its_own_times_and_readings(predictor, folder):
    rows = [
        "-20,80,2026-02-01,26",
        "-20,80,2026-02-01,",
        "-21,80,2026-02-02,",
        "-22,80,2026-02-05,28",
    ]
    (folder / "track.csv").write_text("\n".join(["lat,lon,time,sst", *rows]))
    section = predictor.section("track.csv", spacing=112, bottom_depth=100)
    assert section.latitude.tolist() == [-20, -21, -22]
    assert section.time[1] == np.datetime64("2026-02-02")
    np.testing.assert_allclose(section.temperature[:, 0], [26, 27, 28], atol=0.7)
    later = predictor.section(
        pd.read_csv("track.csv").rename(columns=NAMES), "2026-02-11", bottom_depth=9
    )
    assert later.sst_age[[0, -1]].tolist() == [10, 6]
    (folder / "corner.csv").write_text("latitude,longitude\n-20,80\n-21,80\n-21,81")
    corner = predictor.section("corner.csv", DAY, spacing=1, bottom_depth=100)
    assert distance_km(-21, 80, corner.latitude, corner.longitude).min() < 0.6


@pytest.mark.parametrize(
    "dataset",
    [
        grid(units="m", standard_name="height_above_mean_sea_level"),
        grid("z", axes=("y", "x"), north=(41, 34)),
        grid("ROSE", east=(291, 295), units="meters"),
        grid("deptho", 1),
        grid("depth", -1).transpose("lon", "lat"),
        [grid(north=(34, 37.4)), grid(north=(37.5, 41))],
    ],
    ids=["GEBCO", "ETOPO1", "ETOPO5", "depths", "negative-depths", "tiles"],
)
def test_providers_grids_give_the_same_seabed(predictor, folder, dataset):
    for number, tile in enumerate(dataset if isinstance(dataset, list) else [dataset]):
        tile.to_netcdf(folder / f"{number}.nc")
    section = predictor.section(ENDS, DAY, spacing=60, bathymetry=folder)
    np.testing.assert_allclose(section.seabed, slope(section.latitude, section.longitude), atol=0.1)


def test_a_global_grid_joins_at_the_date_line(predictor):
    east = np.arange(-179.5, 180)
    height = np.tile(np.where(east > 0, -4000, -5000), (2, 1))
    world = xr.Dataset({"elevation": (("lat", "lon"), height)}, {"lat": [-1, 1], "lon": east})
    section = predictor.section([(0, 179.5), (0, -179.5)], DAY, spacing=28, bathymetry=world)
    np.testing.assert_allclose(section.seabed, [4000, 4250, 4500, 4750, 5000], atol=0.1)


def test_the_coarse_seabed_has_no_cliffs_and_says_what_it_is(monkeypatch, folder):
    def by_cells(model, latitude, longitude, *rest):
        centres = (np.floor(4 * degrees) / 4 + 0.125 for degrees in (latitude, longitude))
        return answer(model, latitude, longitude, *rest) | {"seabed": slope(*centres)}

    answer = Model.answer
    monkeypatch.setattr(Model, "answer", by_cells)
    for name in ("a.nc", "a.env", "a.in"):
        assert "Seabed: the coarse built-in map" in run(*LINE, "--out", name).stderr
        assert b"coarse built-in" in (folder / name).read_bytes()
    written = xr.load_dataset("a.nc")
    np.testing.assert_allclose(written.seabed, slope(written.latitude, written.longitude), atol=1)


def test_netcdf_has_a_range_axis_and_no_water_below_the_seabed(predictor):
    section = predictor.section(ENDS, DAY, spacing=60, bathymetry=grid())
    write_section(section, "a.nc")
    written = xr.load_dataset("a.nc")
    xr.testing.assert_equal(written, section.to_dataset())
    assert written.sound_speed.dims == ("range", "depth") and written.range.units == "m"
    for name in ("sound_speed", "temperature", "salinity"):
        assert (written[name].notnull() == (written.seabed >= written.depth)).all()


@pytest.mark.parametrize(
    ("out", "edited"), [("a.env", "a.env"), ("a.env", "a.bty"), ("a.in", "a.in")]
)
def test_an_earlier_section_is_replaced_unless_it_was_edited(folder, out, edited):
    (folder / out).touch()
    assert run(*FLAT, "--out", out).exit_code == 0
    assert run(*FLAT, "--out", out, "--frequency", "0").output.startswith("Error: the frequency")
    assert run(*LINE, "--bottom-depth", "4000.5", "--out", out).exit_code == 0
    (folder / edited).write_text(
        own := (folder / edited).read_text().replace("4000", "3999") + "\n"
    )
    assert f"{edited} exists" in run(*FLAT, "--out", out).output
    assert (folder / edited).read_text() == own
    assert run(*FLAT, "--out", out, "--overwrite").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--from 39.5,-68", "--from and --to"),
        ("--from 30,-78 --to 28,-88 --bottom-depth 500", "km along, at 29."),
        ("--from 10,-30 --to 10,-30", "must be 10 m"),
        ("--from 10,-30 --to -10,150", "opposite points"),
        ("--from 10,-30 --to 11,-30 --spacing 0", "spacing must be at least"),
        ("--from 39,-68 --to 33,-68 --bathymetry sea.nc", "sea.nc has no depth 570."),
        ("--from 39,-68 --to 35,-68 --bathymetry island.nc", "island.nc has land"),
        ("--from 39,-68 --to 35,-68 --bathymetry types.nc", "it holds tid"),
        ("--from 39,-68 --to 35,-68 --bathymetry sea.nc --bottom-depth 9", "not both"),
        ("--from 39,-68 --to 38,-68 --bottom-depth 90 --source-depth 95", "not in the water"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_no_file(folder, arguments, cause):
    if "bathymetry" in arguments:
        grid().to_netcdf("sea.nc")
        grid("tid").to_netcdf("types.nc")
        grid().where(lambda sea: sea.lat != 37, 20).to_netcdf("island.nc")
    before = set(folder.iterdir())
    result = run(*arguments.split(), "--out", "a.env")
    assert (result.exit_code, len(result.output.splitlines())) == (1, 1) and cause in result.output
    assert set(folder.iterdir()) == before
