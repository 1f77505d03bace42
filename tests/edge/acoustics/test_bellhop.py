"""Real BELLHOP runs our .env files as they are written, and finds the same paths."""

import subprocess
from functools import partial
from itertools import product

import numpy as np
import pytest
from scipy.optimize import brentq

import bellhop
from output_samples import LEVELS, down_to, sample_profile
from sspkeras_edge.acoustics import NoDirectPath, direct_path, francois_garrison, trace_ray
from sspkeras_edge.writers import write_profile

pytestmark = pytest.mark.skipif(
    not bellhop.PYTHON, reason="set SSPKERAS_BELLHOP_PYTHON to a Python 3.12 that has aubellhop"
)
READ = """
from aubellhop.environment import Environment
print(Environment.from_file("sea.env")["bottom_depth"])
"""


def travel_time(depth, speed, source, receiver, distance):
    """Along the ray that goes straight down to the receiver."""
    path = np.concatenate([[source], depth[(depth > source) & (depth < receiver)], [receiver]])
    along = np.interp(path, depth, speed)
    flattest = np.degrees(np.arcsin(along[0] / along.max())) - 1e-6

    def overshoot(angle):
        return trace_ray(path, along, angle).range[-1] - distance

    return trace_ray(path, along, brentq(overshoot, 0, flattest)).time[-1]


@pytest.mark.parametrize(
    ("profile", "bottom"),
    [
        (sample_profile(), None),
        (sample_profile(1, latitude=-0.5, longitude=-20), 5432.1),
        (sample_profile(sound_speed=1440 + LEVELS * 0.02), 87.654),
    ],
    ids=["deep", "extended", "polar-shelf"],
)
def test_travel_times_agree_with_bellhop(tmp_path, profile, bottom):
    write_profile(profile, tmp_path / "sea.env", bottom_depth=bottom)
    arrivals = bellhop.direct_arrivals(tmp_path / "sea.env")
    column = down_to(bottom or 2000, profile)  # not thinned, so thinning is tested too
    misses = [abs(travel_time(*column, *path) / delay.real - 1) for *path, delay in arrivals]
    print(f"{len(misses)} arrivals; worst difference {max(misses):.5%}")
    assert len(misses) >= 16
    assert max(misses) < 0.0002


def test_aubellhop_reads_our_file(tmp_path):
    write_profile(sample_profile(), tmp_path / "sea.env", bottom_depth=5432.1)
    assert float(subprocess.check_output([bellhop.PYTHON, "-c", READ], cwd=tmp_path)) == 5432.1


SUMMER_SHELF = np.interp(LEVELS, [0, 20, 60, 2000], [1518, 1517, 1472, 1530])


@pytest.mark.parametrize(
    ("profile", "bottom", "depths", "ranges"),
    [
        (sample_profile(), 5000, [15, 850, 4900], [5000, 9000]),
        (sample_profile(sound_speed=SUMMER_SHELF), 150, [5, 45, 140], [150, 400, 5000]),
    ],
    ids=["deep", "shelf"],
)
def test_ranges_agree_with_bellhop(tmp_path, profile, bottom, depths, ranges):
    """Steep rays, rays that turn above or below, and shadows."""
    text = bellhop.environment(down_to(bottom, profile), depths, depths, ranges, beams=2000)
    (tmp_path / "sea.env").write_text(text)
    latest_first = sorted(bellhop.direct_arrivals(tmp_path / "sea.env"), key=lambda a: -a[3].real)
    times = {tuple(map(round, path)): delay.real for *path, delay in latest_first}
    misses, shadows = [], 0
    for *between, distance in product(depths, depths, ranges):
        ask = partial(direct_path, profile, between, bottom_depth=bottom)
        if time := times.get((*between, distance)):
            misses.append(ask(range=distance).travel_time / time - 1)
            misses.append(ask(travel_time=time).range / distance - 1)
        else:
            shadows += 1
            with pytest.raises(NoDirectPath):
                ask(range=distance)
    print(f"{len(misses) // 2} paths, {shadows} shadows; worst {max(map(abs, misses)):.5%}")
    assert len(misses) >= 20 and shadows
    assert max(map(abs, misses)) < 0.0002


@pytest.mark.parametrize(
    "water",
    [(500, 4, 35, 8, 0), (12e3, 2, 34.7, 7.8, 4000), (38e3, 28, 36, 8.1, 10), (4e5, 10, 8, 8, 50)],
)
def test_absorption_agrees_with_bellhops(tmp_path, water):
    """It gives the loss as the imaginary part of a ray's delay."""
    frequency, *rest = water
    uniform = [0, 100], [1500, 1500]
    (tmp_path / "sea.env").write_text(
        bellhop.environment(uniform, [50], [50], [100], beams=51, water=water)
    )
    delay = bellhop.direct_arrivals(tmp_path / "sea.env")[0][3]
    per_kilometre = -delay.imag * 2 * np.pi * frequency * 20 / np.log(10) * 10
    ours = francois_garrison(
        frequency, **dict(zip(("temperature", "salinity", "ph", "depth"), rest, strict=True))
    )
    assert ours == pytest.approx(per_kilometre, rel=1e-5)
