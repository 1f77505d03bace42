"""Time and memory of a report, at the demo's size and at ten times it, on a SIMULATED ocean.

python benchmarks/report_size.py
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from sspkeras.config import load_config
from sspkeras.dataset.simulation import write_simulated_ocean
from sspkeras.history.atlas import built_in_atlas

AREA = load_config("demo").area
HISTORY_YEARS = 3  # for each year scored, as in the demo


def main() -> None:
    print("| Profiles scored | History | Wall time, s | CPU time, s | Peak memory, GB |")
    print("| ---: | ---: | ---: | ---: | ---: |")
    for years in (1, 10):
        with TemporaryDirectory() as scratch:
            folder, end = Path(scratch), np.datetime64("2021")
            period = end - (1 + HISTORY_YEARS) * years, end
            files, sst = write_simulated_ocean(folder, built_in_atlas(), AREA, period)
            for name, part in (("history", files[: -12 * years]), ("scored", files[-12 * years :])):
                (folder / name).mkdir()
                for file in part:
                    file.rename(folder / name / file.name)
            options = {
                "profiles": folder / "scored",
                "history": folder / "history",
                "sst": sst,
                "box": AREA,
                "out": folder / "out",
            }
            command = [Path(sys.executable).with_name("sspkeras"), "evaluate"]
            command += [f"--{name}={value}" for name, value in options.items()]
            started = time.perf_counter()
            _, _, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            seconds = time.perf_counter() - started
            data = json.loads((folder / "out" / "metrics.json").read_text())["data"]
        print(
            f"| {data['profiles']:,} | {data['history_profiles']:,} | {seconds:.0f} "
            f"| {usage.ru_utime + usage.ru_stime:.0f} | {usage.ru_maxrss / 1e6:.1f} |"
        )


if __name__ == "__main__":
    main()
