"""Real instruments' files, and files that were once misread, against their right values."""

import numpy as np
import pytest

import sspkeras_edge
from sspkeras.sources import read_casts, read_profiles

CONTROL = {10: 1542.16, 40: 1530.99, 60: 1524.06, 100: 1521.95}
LIKE_CONTROL = """control.cnv low.cnv high.cnv degF.cnv depF.cnv fathom.cnv secondary.cnv
semicolons.cnv logger.csv absolute_only.csv two_temperatures.csv argopy.csv odv.txt
empty_pressure.nc"""
GIVEN = {"position": (32.5, -64.5)}


@pytest.mark.parametrize(
    ("name", "right"),
    [
        *((f"files/{name}", CONTROL) for name in LIKE_CONTROL.split()),
        *(
            (f"files/{name}", {40: 1530.99, 100: np.nan})
            for name in ("imos.nc", "qartod.nc", "selection.csv", "argo.csv")
        ),
        ("files/deep_soak.cnv", {10: np.nan, 40: 1530.99}),
        ("files/BED0302.CNV", {1.5: 1498.2, 43.8: 1458.0}),
        ("files/tan1802_094.cnv", {0: 1442.8}),
        ("files/dPIRX010.cnv", {975: np.nan, 950: 1484.7}),
        ("files/glider_a.nc", {29.6: 1536.9}),
        ("casts/fresh_lens.csv", {0: 1509.9}),
        ("casts/xbt_hit_bottom.csv", {446.7: 1505.7, 480: np.nan}),
    ],
)
def test_speeds(shared, name, right):
    path, depth = shared("faults") / name, sorted(right)
    found = read_profiles(path, depth=depth, water=True, **GIVEN).sound_speed[0]
    np.testing.assert_allclose(found, [right[level] for level in depth], atol=0.15)
    if path.suffix != ".nc":
        on_board, ashore = sspkeras_edge.read_casts(path, **GIVEN), read_casts(path, **GIVEN)
        np.testing.assert_equal(vars(on_board[0]), vars(ashore[0]))


@pytest.mark.parametrize(
    ("name", "position", "time", "deepest"),
    [
        ("instruments/aml-seacast.csv", (43.073, -70.711), "2019-04-11T18:25", 9.2),
        ("instruments/aoml-xbt.txt", (-0.226, -166.252), "2017-01-30T22:03", 800.6),
        ("instruments/castaway.csv", (43.039, -70.647), "2012-08-21T12:28:17", 22.4),
        ("instruments/iss.svp", (40.483, -74.066), "2013-09-03T19:05:42", 8.1),
        ("instruments/mvp.calc", (30.41, -81.268), "2017-08-30T23:34:05", 11.2),
        ("instruments/mvp.m1", (50.776, -8.08), "2017-07-23T15:08:37", 94.1),
        ("instruments/mvp.s10", (42.205, -8.861), "2019-06-18T16:19:09", 40.9),
        ("instruments/mvp.s12", (55.914, -131.665), "2016-10-19T02:35:01", 178.9),
        ("instruments/sea-and-sun.tob", (54.52, 14.057), "2017-07-01T12:56:52", 17.3),
        ("instruments/sippican-1.edf", (14.656, -144.785), "2010-04-16T15:54:24", 200),
        ("instruments/sippican-3.edf", (37.172, -1.699), "2018-10-08T22:41:14", 1142.3),
        ("instruments/sippican-xctd.edf", (37.551, -70.879), "2015-08-01T02:00:15", 1681),
        ("instruments/sippican-xsv.edf", (37.577, -70.905), "2015-08-01T01:46:18", 848.3),
        ("instruments/sonardyne.pro", None, "2002-08-07T12:30", 464.4),
        ("instruments/turo-xbt.nc", (-35.217, 112.534), "2016-02-09T06:43:36", 1100.4),
        ("instruments/valeport-midas-1.000", None, "2016-09-09T19:41:29", 16),
        ("instruments/valeport-midas-2.000", None, "2016-04-05T16:28:42", 5.9),
        ("instruments/valeport-mini.txt", None, "2023-08-30T06:00:40", 9.3),
        ("instruments/valeport-rapid.txt", None, "2016-07-18T20:53:53", 44.7),
        ("instruments/valeport-rapidpro.vp2", (-43.546, 147.991), "2025-02-25T12:21:47", 334.7),
        ("instruments/valeport-swift-ctd.vp2", None, "2022-09-08T19:13:53", 13.4),
        ("instruments/valeport-swift-svp.vp2", (38.332, -76.458), "2019-03-29T19:04:11", 2.4),
        ("files/a03_ct1.csv", (36.876, -8.526), "1993-09-23T22:22", 183.6),
        ("files/azmp.cnv", (44.691, -63.64), "2018-02-07T20:03:21", 56.2),
        ("files/bats.tsv", (31.7, -64.139), "2003-04-22T19:06", 996.6),
        ("files/hot.tsv", (22.78, -158.083), "2007-08-06T01:38", 951.8),
        ("files/wind.cnv", None, "2024-08-01T10:00", 198.5),
    ],
)
def test_headers(shared, name, position, time, deepest):
    cast = read_casts(shared("faults") / name, **GIVEN)[0]
    assert (cast.latitude, cast.longitude) == pytest.approx(position or GIVEN["position"], abs=1e-3)
    assert (cast.time, cast.depth.max()) == (np.datetime64(time), pytest.approx(deepest, abs=0.1))
    assert not (abs(np.diff(cast.sound_speed)) > 20).any()
