"""Real BELLHOP runs our .env files as they are written."""

import json
import os
import subprocess

import numpy as np
import pytest
from scipy.optimize import brentq

from output_samples import LEVELS, down_to, sample_profile
from sspkeras_edge.acoustics import trace_ray
from sspkeras_edge.writers import write_profile

# aubellhop needs Python 3.12, so this runs in an interpreter of its own.
RUN = """
import json, subprocess
from importlib.resources import files
from aubellhop.environment import Environment
from aubellhop.readers import read_arrivals

subprocess.run([files("aubellhop") / "bin" / "bellhop.exe", "sea"], check=True, capture_output=True)
direct = read_arrivals("sea.arr").query("surface_bounces == 0 and bottom_bounces == 0")
columns = ["source_depth", "receiver_depth", "receiver_range", "time_of_arrival"]
bottom = Environment.from_file("sea.env")["bottom_depth"]
print(json.dumps({"bottom": float(bottom), "arrivals": direct[columns].values.tolist()}))
"""


@pytest.fixture
def bellhop_python():
    return os.environ.get("SSPKERAS_BELLHOP_PYTHON") or pytest.skip(
        "set SSPKERAS_BELLHOP_PYTHON to a Python 3.12 that has aubellhop"
    )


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
def test_travel_times_agree_with_bellhop(bellhop_python, tmp_path, profile, bottom):
    write_profile(profile, tmp_path / "sea.env", bottom_depth=bottom)
    result = json.loads(subprocess.check_output([bellhop_python, "-c", RUN], cwd=tmp_path))
    assert "FATAL" not in (tmp_path / "sea.prt").read_text()
    assert result["bottom"] == pytest.approx(bottom or 2000, abs=0.005)

    depth, speed = down_to(bottom or 2000, profile)  # not thinned, so thinning is tested too
    misses = [
        abs(travel_time(depth, speed, *path) / time - 1) for *path, time in result["arrivals"]
    ]
    print(f"{len(misses)} arrivals; worst difference {max(misses):.5%}")
    assert len(misses) >= 16
    assert max(misses) < 0.0005
