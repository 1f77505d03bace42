"""A range query in the library and in the service, beside BELLHOP finding the same arrival.

SSPKERAS_BELLHOP_PYTHON=/tmp/bellhop/bin/python python benchmarks/range_query.py
"""

import json
import resource
import runpy
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from timing import row

from sspkeras_edge import Estimator
from sspkeras_edge.acoustics import direct_path
from sspkeras_edge.inference import extended
from sspkeras_edge.service.onboard import Onboard
from sspkeras_edge.service.settings import Settings
from sspkeras_edge.writers import thin

BELLHOP = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "support" / "bellhop.py"))
# The usual way to ask BELLHOP from Python, timed after its import and a first call.
WRAPPED = """
import os
from aubellhop.compute import compute_arrivals
from aubellhop.environment import Environment

sea = Environment.from_file("sea.env")
compute_arrivals(sea)
started = sum(os.times()[:4])
for _ in range(20):
    compute_arrivals(sea)
print((sum(os.times()[:4]) - started) / 20)
"""
WHEN = "2026-08-01"
CASES = {  # position, seabed, the two depths, range
    "Ship to a deep beacon": ((24.5, 162.5), 5000, (5, 4990), 4000),
    "Ship to a vehicle": ((-35.0, 60.0), 4000, (5, 800), 1500),
    "Two vehicles at one depth": ((-50.0, 100.0), 3500, (1500, 1500), 3000),
    "On a shelf": ((44.0, -62.0), 150, (5, 140), 400),
}


def processor_time(call: Callable[[], object], repeats: int) -> float:
    """The median in seconds, with that of any program that the call runs."""

    def clock() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    def once() -> float:
        started = clock()
        call()
        return clock() - started

    return float(np.median([once() for _ in range(repeats)]))


def main(folder: Path) -> None:
    onboard = Onboard(Settings(state=folder / "state"))
    row(
        "Path",
        "`direct_path`",
        "Whole query",
        "BELLHOP alone",
        "Through aubellhop",
        "Difference in range",
    )
    for name, ((latitude, longitude), seabed, between, distance) in CASES.items():
        profile = Estimator().estimate(latitude, longitude, WHEN)
        column = extended(profile, seabed)
        rows = thin(column.depth, column.sound_speed)[:2]
        text = BELLHOP["environment"](rows, between[:1], between[1:], [distance])
        (folder / "sea.env").write_text(text)
        bellhop = partial(BELLHOP["direct_arrivals"], folder / "sea.env")
        delay = min(arrival[3].real for arrival in bellhop())
        library = partial(direct_path, profile, between, travel_time=delay, bottom_depth=seabed)
        query = {"latitude": latitude, "longitude": longitude, "time": WHEN, "bottom_depth": seabed}
        datagram = json.dumps(query | {"between": between, "travel_time": delay}).encode()
        found = json.loads(onboard.answer(datagram))["range"]
        calls = (library, 300), (partial(onboard.answer, datagram), 300), (bellhop, 7)
        times = [processor_time(*call) for call in calls]
        times.append(float(subprocess.check_output([BELLHOP["PYTHON"], "-c", WRAPPED], cwd=folder)))
        cells = [f"{1000 * seconds:.2f} ms" for seconds in times]
        row(name, *cells, f"{abs(found / distance - 1):.4%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
