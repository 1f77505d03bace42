import numpy as np
import pytest
import xarray as xr

from sspkeras.history.atlas import (
    BUILT_IN,
    DEEP,
    ENCLOSED,
    FINE,
    MID_MONTHS,
    SHELF,
    UNAVAILABLE,
    atlas_from,
    built_in_atlas,
    cell_of,
)

FEBRUARY = MID_MONTHS[1]


@pytest.fixture(scope="module")
def atlas():
    return built_in_atlas()


def at(place):
    return np.array(place, float)[:, None]


def speed(atlas, place, depth, day=FEBRUARY):
    return atlas.sound_speed(*at(place), np.array([day]), np.atleast_1d(depth) * 1.0).squeeze()


PLACES = {
    "Sahara": ((23, 10), UNAVAILABLE),
    "Lake Michigan": ((43, -87), UNAVAILABLE),
    "Loch Ness": ((57.3, -4.45), UNAVAILABLE),
    "Caspian Sea": ((42, 50), UNAVAILABLE),
    "Qattara Depression": ((29.5, 27.5), UNAVAILABLE),
    "North Sea": ((55, 3), SHELF),
    "Woods Hole": ((41.52, -70.67), SHELF),
    "Black Sea": ((43, 34), DEEP),
    "Red Sea": ((16.5, 41), DEEP),
    "Monterey Bay": ((36.8, -121.95), DEEP),
    "North Pole": ((90, 0), DEEP),
    "date line": ((0, 180), DEEP),
    "Cariaco Basin": ((10.6, -65.5), ENCLOSED),
    "Sea of Marmara": ((40.8, 28), ENCLOSED),
    "Sognefjord": ((61.1, 5.6), ENCLOSED),
    "Puget Sound": ((47.7, -122.45), ENCLOSED),
    "Chesapeake Bay": ((38, -76.2), ENCLOSED),
}


@pytest.mark.parametrize(("place", "kind"), PLACES.values(), ids=PLACES)
def test_the_coast_map(atlas, place, kind):
    assert atlas.coast_at(*at(place)).item() // 16 * 16 == kind
    assert np.isnan(speed(atlas, place, 10)) == (kind == UNAVAILABLE)


# Each sea's textbook deep water, and the m/s by which the atlas may miss it.
BASINS = {
    "Red Sea": ((16.5, 41), 1000, 1548, 2),  # 21.5 C, 40.6
    "Black Sea": ((43, 34), 1000, 1486.7, 1),  # 8.9 C, 22.3
    "Alboran Sea": ((36, -4), 1000, 1521, 1),  # 13.1 C, 38.5
    "Sulu Sea": ((8, 120), 3000, 1540.4, 2.5),  # 10.3 C, 34.5
    "Sea of Japan": ((40, 134), 2000, 1481.9, 1),  # 0.2 C, 34.07
    "Sognefjord": ((61.1, 5.6), 800, 1494, 5),
    "Cariaco Basin": ((10.6, -65.5), 1000, 1531, 8),
}


@pytest.mark.parametrize(("place", "depth", "known", "miss"), BASINS.values(), ids=BASINS)
def test_a_sea_behind_a_sill_keeps_its_own_water(atlas, place, depth, known, miss):
    assert speed(atlas, place, depth) == pytest.approx(known, abs=miss)


def test_water_does_not_cross_an_isthmus(atlas):
    caribbean, pacific = (speed(atlas, place, 100) for place in ((9.6, -80.1), (8.6, -79.4)))
    assert caribbean > pacific + 15


@pytest.mark.parametrize("place", [(58.63, 142.37), (68.5, -62.5), (83.5, 50.5)])
def test_profiles_under_winter_ice_are_not_jagged(atlas, place):
    steps = np.diff(speed(atlas, place, atlas.depth[atlas.depth <= 1500]))
    zigzags = np.minimum(abs(steps[1:]), abs(steps[:-1]))[steps[1:] * steps[:-1] < 0]
    assert zigzags.max(initial=0) < 2


def test_all_water_is_possible_and_every_place_at_sea_has_some(atlas):
    cells = np.flatnonzero(atlas.sea)[::11]
    temperature, salinity = atlas.temperature_at(cells), atlas.salinity_at(cells)
    assert -2.6 < temperature.min() < temperature.max() < 37
    assert 0 < salinity.min() < salinity.max() < 42

    row, column = np.nonzero(atlas.coast != UNAVAILABLE)
    corners, weights = atlas.corners((row + 0.5) / FINE - 90, (column + 0.5) / FINE - 180)
    np.testing.assert_allclose((weights * atlas.sea.flat[corners]).sum(1), 1, atol=1e-5)


def test_salinity_has_seasons(atlas):
    row, column = cell_of(*at((20.5, 89.5)))  # off the Ganges, which floods in autumn
    surface = atlas.salinity_at(row * 360 + column)[:, 0, 0]
    assert surface[9] < surface[3] - 2


@pytest.mark.parametrize(
    ("place", "low", "high"),
    [((40.484, -74.083), 8, 20), ((55, 3), 15, 45), ((43, 34), 2000, 2250), ((23, 10), 0, 0)],
)
def test_the_seabed(atlas, place, low, high):
    assert low <= atlas.seabed[cell_of(*at(place), FINE)].item() <= high


def test_the_file_is_small():
    assert BUILT_IN.stat().st_size <= 10e6


def test_the_atlas_fits_woa18(atlas, shared):
    with xr.open_dataset(shared("world") / "woa18-monthly.nc") as woa:
        july = woa.isel(time=6).load()
    cells = np.flatnonzero(atlas.sea)[::11]
    for name, added in (("temperature", 0.04), ("salinity", 0.077)):
        given = july[name].values.reshape(july.sizes["depth"], -1).T[cells] + added
        error = getattr(atlas, f"{name}_at")(cells)[6, :, : july.sizes["depth"]] - given
        assert abs(np.nanmean(error)) < 0.002
        assert np.nanstd(error) < 0.05


@pytest.mark.slow
def test_another_climatology_replaces_the_atlas_only_where_it_has_water(atlas):
    axes, values = ("month", "depth", "latitude", "longitude"), np.full((12, 2, 180, 360), np.nan)
    values[..., 108:116, 336:344] = 1
    fields = {"temperature": (axes, 10 * values), "salinity": (axes, 35 * values)}
    other = atlas_from(xr.Dataset(fields, {"depth": [0.0, 500.0]}))
    assert speed(other, (22, 160), 0) == pytest.approx(1489.8, abs=0.1)
    assert speed(other, (22, 160), 1500) == pytest.approx(speed(atlas, (22, 160), 1500), abs=0.2)
    assert speed(other, (-30, 70), 0) == pytest.approx(speed(atlas, (-30, 70), 0))
