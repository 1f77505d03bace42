"""Which pixels of an SST field count, and the value at a position, on made-up files."""

import numpy as np
import pytest

from made_up_sea import described, saved, sst, sst_field
from sspkeras import Predictor
from sspkeras.sources import open_surface
from sspkeras.sources.surface import gridded

NOON = np.datetime64("2023-01-01T12:00:00")
PATCH = np.s_[0, 15:19, 20:25]  # around HERE
HERE = 12.3, 179.6


def value_at(field, latitude, longitude):
    north, east = np.broadcast_arrays(np.atleast_1d(latitude), longitude)
    return (
        open_surface(field, "sst").stencils(north, east, np.full(len(north), NOON)).at(north, east)
    )


def rough_field():
    field = sst_field()
    field.sst.values += np.random.default_rng(0).normal(0, 2, field.sst.shape).astype(np.float32)
    return field


@pytest.mark.parametrize("layout", ["plain", "flipped", "tiles", "bands"])
def test_a_fine_field_gives_its_own_value_at_the_position(layout, monkeypatch):
    field, random = rough_field(), np.random.default_rng(1)
    north, east = random.uniform(8.2, 15.8, 300), random.uniform(174.2, 185.8, 300)
    expected = field.sst[0].interp(lat=("row", north), lon=("row", east)).values
    if layout == "bands":
        monkeypatch.setattr(gridded, "_READ_VALUES", 150)
    source = {
        "flipped": field.isel(lat=slice(None, None, -1)),
        "tiles": [field.isel(lon=slice(24)), field.isel(lon=slice(24, None))],
    }.get(layout, field)
    np.testing.assert_allclose(value_at(source, north, east), expected, atol=0.02)


def test_the_value_has_no_step_along_a_track_through_cloud():
    field = rough_field()
    field.sst[0, 12:22, 18:28] = np.nan
    values = value_at(field, np.linspace(10, 14.5, 4501), 179.6)
    assert np.abs(np.diff(values)).max() < 0.15


def test_freezing_water_beside_warm_is_met_within_the_range():
    field = sst_field()
    field.sst[:] = np.where(field.lon < 179.8, -1.6, 9)
    stencils = open_surface(field, "sst").stencils([HERE[0]], [HERE[1]], [NOON])
    assert stencils.values.min() >= -3
    assert value_at(field, *HERE) == pytest.approx(-1.6, abs=0.02)


def meanings(words, key="flag_values", codes=None):
    return {"flag_meanings": words, key: codes or list(range(len(words.split())))}


@pytest.mark.parametrize(
    ("name", "good", "bad", "attributes"),
    [
        ("quality_level", 4, 3, {}),
        ("qual_sst", 0, 2, {}),
        ("pathfinder_quality_level", 7, 2, {}),
        ("sst_qc", 0, 2, meanings("cloud_free shallow_water cloudy")),
        ("mask", 9, 2, meanings("water land lake sea_ice", "flag_masks", "1b, 2b, 4b, 8b")),
        ("lsm", 0, 1, {}),
        ("cloud_mask", 0, 1, {}),
        ("sky", 0, 1, meanings("clear probably_cloudy cloudy")),
        ("wet", 1, 0, {"standard_name": "sea_binary_mask"}),
    ],
)
def test_flagged_pixels_are_left_out(tmp_path, name, good, bad, attributes):
    field = sst_field()
    field[name] = field.sst.dims, np.full(field.sst.shape, good, np.int8), attributes
    field.sst[PATCH], field[name][PATCH] = 9, bad
    assert value_at(saved(field, tmp_path / "a.nc"), *HERE) == pytest.approx(sst(*HERE), abs=0.05)


@pytest.mark.parametrize(
    ("sea", "land", "units"),
    [(27, 0, "C"), (4, 0, "C"), (300, 273.16, "K"), (300, 0, "K"), (27, -1.8, "C"), (27, 99, "C")],
)
def test_land_stored_as_a_number_is_left_out(sea, land, units):
    field = described(sst_field(), sst=units)
    field.sst[:], field.sst[PATCH] = sea, land
    assert value_at(field, *HERE) == pytest.approx(sea - 273.15 * (units == "K"), abs=1e-3)


def test_water_that_passes_through_zero_is_kept():
    field = sst_field()
    field.sst[:] = np.clip(6 * (field.lon - 179.625), -1.8, 5).values
    assert value_at(field, 12.3, 179.625) == pytest.approx(0, abs=1e-3)


def test_the_failing_sst_files_give_the_controls_answer(shared):
    def estimate(name, time="2024-08-01T10:05"):
        profile = Predictor(sst=shared("faults") / "files" / name).profile(32.5, -64.5, time)
        assert profile.sst_age < 0.1
        return profile.sound_speed[0]

    names = "ghrsst_l3.nc", "island_zero.nc", "land_273.nc", "noon_and_midnight", "ncss_sst.csv"
    speeds = [*map(estimate, names), estimate("era5_one_month.nc", "2024-08-25")]
    np.testing.assert_allclose(speeds[:-1], estimate("control_sst.nc"), atol=0.3)
    assert speeds[-1] == pytest.approx(1540.5, abs=1)


def test_a_real_pixel_beside_greenland_is_followed(formats):
    place = np.array([63.375]), np.array([-40.875])
    stencils = open_surface(formats / "oisst", "sst").stencils(*place, ["2023-01-02T12:00"])
    assert stencils.at(*place) == pytest.approx(-1.6, abs=0.06)
