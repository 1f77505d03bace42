import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from scored_samples import samples_of
from sspkeras.evaluation.averages import sounding_table
from sspkeras.evaluation.bootstrap import Bootstrap
from sspkeras.evaluation.cases import MethodProfiles
from sspkeras.evaluation.scoring import crps, score
from sspkeras.evaluation.verdict import outcome

DEPTH = np.array([0, 100, 250, 1000.0])
JUNE = np.datetime64("2020-06-15", "s")


def scored(measured, error, atlas_error=0.0):
    def estimate(error, spread=None):
        return MethodProfiles(DEPTH, np.broadcast_to(1500.0 + np.array(error), shape), spread)

    shape = np.shape(measured)
    estimates = {"network": estimate(error, np.ones(shape)), "atlas": estimate(atlas_error)}
    scores = score(samples_of(measured, DEPTH), estimates | {"history": estimate(0)}, 1000)
    names = [band.name for band in scores.bands]
    return scores, dict(zip(names, scores.rmse["network"].T, strict=True))


def test_the_error_is_by_the_metre_and_not_by_the_level():
    error = [3, 3, 0, 0]
    scores, rmse = scored([[1500] * 4], error)
    by_metre = np.interp(np.arange(1001), DEPTH, error)
    assert rmse["whole"] == pytest.approx(np.sqrt((by_metre**2).mean()), abs=1e-3)
    assert rmse["0-200"] == pytest.approx(np.sqrt((by_metre[:201] ** 2).mean()), abs=1e-3)
    assert scores.inside[0, 0] == pytest.approx((by_metre < 1.645).mean())


def test_a_short_cast_counts_only_in_the_bands_that_it_fills():
    _, rmse = scored([[1500, 1500, 1500, np.nan]], [2, 2, 2, 50])
    assert [rmse["whole"], rmse["0-200"]] == pytest.approx([2, 2], abs=1e-3)
    assert np.isnan([rmse[band] for band in ("0-300", "0-500", "5-950", "below")]).all()


@pytest.mark.parametrize(("error", "spread"), [(0, 1), (-3, 0.5), (1, 4)])
def test_crps_is_its_defining_integral(error, spread):
    below = quad(lambda x: norm.cdf(x, error, spread) ** 2, -np.inf, 0)[0]
    above = quad(lambda x: norm.sf(x, error, spread) ** 2, 0, np.inf)[0]
    assert crps(np.array(error), np.array(spread)) == pytest.approx(below + above)


def test_soundings_are_signed_and_a_turned_ray_is_a_miss():
    scores, _ = scored([[1500] * 4] * 2, 0.5, [[-3] * 4, [0, 0, 200, 200]])
    network, atlas = (sounding_table(scores)["methods"][name] for name in ("network", "atlas"))
    # In uniform water the error is (1 - tan² of the angle) times the relative error in speed.
    factor = 100 * (1 - np.tan(np.radians(65)) ** 2) / 1500
    assert network["mean_percent"] == pytest.approx(0.5 * factor, rel=0.02)
    assert atlas["mean_percent"] == pytest.approx(-3 * factor, rel=0.02)
    assert (network["share_within_limit"], atlas["share_within_limit"]) == (1, 0)


def test_intervals_hold_the_truth_when_a_floats_profiles_are_alike():
    random, platform = np.random.default_rng(0), np.repeat(np.arange(8), 30)
    bootstrap = Bootstrap(platform.astype(str), np.full(240, JUNE))
    trials = (random.normal(size=8)[platform] + random.normal(0, 0.3, 240) for _ in range(400))
    held = [low < 0 < high for low, high in map(bootstrap.interval, trials)]
    assert 0.91 < np.mean(held) < 0.99
    assert (bootstrap.unit, bootstrap.groups) == ("float", 8)


@pytest.mark.parametrize(("days", "unit", "groups"), [(360, "month", 13), (20, "day", 20)])
def test_profiles_with_no_float_are_resampled_by_period(days, unit, groups):
    time = JUNE + np.arange(days).repeat(2).astype("timedelta64[D]")
    bootstrap = Bootstrap(np.full(len(time), ""), time)
    assert (bootstrap.unit, bootstrap.groups) == (unit, groups)


@pytest.mark.parametrize(
    ("floats", "shift", "expected"),
    [(20, 3, "better"), (20, -3, "worse"), (20, 0, "level"), (4, 3, "unknown")],
)
def test_a_verdict_needs_an_interval_clear_of_zero(floats, shift, expected):
    bootstrap = Bootstrap(np.arange(floats).astype(str), np.full(floats, JUNE))
    excess = shift + np.linspace(-1, 1, floats)
    assert outcome({"interval_95": bootstrap.interval(excess)}) == expected
