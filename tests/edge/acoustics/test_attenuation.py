import numpy as np
import pytest

from output_samples import sample_profile
from sspkeras_edge.acoustics import absorption, francois_garrison
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference import extended


@pytest.mark.parametrize(
    ("kilohertz", "temperature", "salinity", "depth", "ph", "published", "within"),
    [
        # The manuals of two other programs that follow Francois and Garrison: R's sonar, and arlpy.
        (50, 0, 35, 0, 6, 13.966, 0.03),
        (50, 27, 35, 10, 8.1, 10.71, 0.005),
    ],
)
def test_published_values(kilohertz, temperature, salinity, depth, ph, published, within):
    water = {"temperature": temperature, "salinity": salinity, "depth": depth, "ph": ph}
    assert francois_garrison(1000 * kilohertz, **water) == pytest.approx(published, abs=within)


def test_the_two_fits_for_pure_water_meet_at_20_degrees():
    cold, warm = francois_garrison(1e6, temperature=[20, 20.001], salinity=0, depth=0)
    assert cold == pytest.approx(warm, rel=0.001)


def test_a_profile_absorbs_by_its_own_water_down_to_any_depth():
    profile = sample_profile()
    deep = extended(profile, 4000)
    water = {"temperature": deep.temperature, "salinity": deep.salinity, "depth": deep.depth}
    local = francois_garrison(30_000, **water)
    np.testing.assert_allclose(absorption(profile, 30_000), local[: len(profile.depth)], 1e-4)
    for depth in (0, 0.4, 125, 4000):
        expected = np.interp(depth, deep.depth, local)
        assert absorption(profile, 30_000, (depth, depth)) == pytest.approx(expected, 1e-3)
    mean = np.interp(np.linspace(25, 4000, 8000), deep.depth, local).mean()
    assert absorption(profile, 30_000, (4000, 25)) == pytest.approx(mean, 1e-3)


@pytest.mark.parametrize("frequency", [12, 2e6, np.nan])
def test_a_frequency_in_kilohertz_is_refused(frequency):
    with pytest.raises(InputError, match="Hz, not kHz"):
        absorption(sample_profile(), frequency)
