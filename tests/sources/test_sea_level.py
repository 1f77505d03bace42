"""Sea level as absolute topography, as an anomaly, and with another zero."""

from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr

from made_up_sea import described, saved, sst_field
from sspkeras.sources import open_surface
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import GLOBE, Box
from sspkeras_edge.inference import Model

NOON = np.datetime64("2023-01-01T12:00:00")
GEOID = {"standard_name": "sea_surface_height_above_geoid"}


def mean(latitude, longitude):
    return 1 + 0.01 * latitude + 0.002 * (longitude % 360 - 180)


MODEL = SimpleNamespace(
    box=GLOBE, mean_topography=mean, answer=lambda north, *_: {"seabed": np.full(len(north), 4000)}
)


def height(name, above_mean=None, days=(0,), **attributes):
    """An anomaly of 0.1 m, or the absolute height that is so far above the mean."""
    field = sst_field(days).rename(sst=name)
    metres = 0.1 if above_mean is None else (mean(field.lat, field.lon) + above_mean).values
    field[name][:] = 100 * metres
    return described(field, **{name: {"units": "cm"} | attributes})


def middle(source, time=NOON, **options):
    archive = open_surface(source, "sea_level", model=MODEL, **options)
    return archive.stencils([12.3], [-179.2], [time]).values[0, 2, 2] - mean(12.5, 180.5)


@pytest.mark.parametrize(
    "source",
    [
        height("adt", 0.1),
        height("sla"),
        height("SSHA"),
        height("sea_level", standard_name="sea_surface_height_above_sea_level"),
        height("h", 0.1, **GEOID),
        xr.merge([height("sla") * 2, height("adt", 0.1)]),
        [height("sla").assign(sla=lambda d: d.sla.copy(data=d.sla * 2)), height("adt", 0.1)],
        xr.merge([height("GSL", 1.4, description="GSLA + OFAM3 mean", **GEOID), height("GSLA")]),
    ],
)
def test_every_form_gives_absolute_topography(source):
    assert middle(source) == pytest.approx(0.1, abs=1e-4)
    grid = open_surface(source, "sea_level", model=MODEL).grid(Box(10, 13, 178, -178))
    expected = mean(np.arange(10.5, 14)[:, None], np.arange(178.5, 183)) + 0.1
    np.testing.assert_allclose(grid.values[-1], expected, atol=1e-4)


def test_anomalies_where_the_model_has_no_mean_are_no_sea_level():
    model = SimpleNamespace(box=GLOBE, mean_topography=lambda north, east: north * np.nan)
    archive = open_surface(height("sla"), "sea_level", model=model)
    assert not archive.stencils([12.3], [-179.2], [NOON]).usable
    with pytest.raises(InputError, match="no mean topography"):
        archive.grid(Box(10, 13, 178, -178))


def test_past_a_regional_models_box_the_built_in_mean_serves(monkeypatch):
    monkeypatch.setattr(Model, "mean_topography", lambda _, north, east: north * 0 + 1)
    box = Box(10, 13, 170, -170)
    inside = {"box": box, "mean_topography": lambda *at: np.where(box.contains(*at), 1.1, np.nan)}
    archive = open_surface(
        height("sla"), "sea_level", model=SimpleNamespace(**vars(MODEL) | inside)
    )
    found = archive.stencils([12.3], [-179.2], [NOON]).values[0, :, 2]
    np.testing.assert_allclose(found, [1.2, 1.2, 1.2, 1.1, 1.1], atol=1e-4)


def test_anomalies_and_absolute_days_share_an_archive():
    files = [height("adt", 0.3), height("sla", days=(1,))]
    assert [middle(files, NOON + 86400 * n) for n in (0, 1)] == pytest.approx([0.3, 0.1], abs=1e-4)


@pytest.mark.parametrize("rows", [slice(None), slice(17, 18)])
@pytest.mark.parametrize("variable", [None, "sla"])
def test_anomalies_in_csv_are_converted(tmp_path, rows, variable):
    table = xr.decode_cf(height("sla")).isel(lat=rows).to_dataframe()
    table.rename(columns={"sla": "sla (cm)"}).to_csv(tmp_path / "a.csv")
    assert middle(tmp_path / "a.csv", variable=variable) == pytest.approx(0.1, abs=1e-4)


@pytest.mark.parametrize(
    "source",
    [
        height("zos", 0, **GEOID),
        height("ssh", long_name="sea surface height anomaly"),
        height("GSL", 0.1, description="GSLA + OFAM3 mean dynamic height", **GEOID),
        height("h", -0.35, **GEOID),
        height("adt", 1.4),
        height("sla", 0.1),
    ],
)
def test_another_zero_is_refused(tmp_path, source):
    with pytest.raises(InputError, match=r"a\.nc: .*another zero"):
        middle(saved(source, tmp_path / "a.nc"))


def test_a_tide_gauge_on_chart_datum_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("time,lat,lon,sea_level\n2023-01-01,12.3,-179.2,2.9\n")
    with pytest.raises(InputError, match=r"another zero: it lies 1\.7 m above"):
        middle(tmp_path / "a.csv")


def test_a_named_variable_is_taken_whatever_its_zero():
    assert middle(height("zos", -0.9), variable="zos") == pytest.approx(-0.9, abs=1e-4)


def test_the_imos_file_is_refused(shared):
    with pytest.raises(InputError, match="another zero"):
        open_surface(shared("faults") / "files/imos_gsl.nc", "sea_level")
