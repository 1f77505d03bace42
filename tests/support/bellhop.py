"""Running real BELLHOP, which comes with aubellhop in a Python 3.12 of its own."""

import os
import subprocess
from functools import cache
from itertools import product
from pathlib import Path

PYTHON = os.environ.get("SSPKERAS_BELLHOP_PYTHON")
_FIND = "import importlib.util as u; print(u.find_spec('aubellhop').origin)"


@cache
def program():
    """Found without importing aubellhop, which takes seconds."""
    package = Path(subprocess.check_output([PYTHON, "-c", _FIND], text=True).strip()).parent
    return package / "bin" / "bellhop.exe"


def environment(column, sources, receivers, ranges, *, beams=0, water=None):
    """An .env file, unthinned. For absorption, `water` is Hz, Celsius, salinity, pH and depth."""

    def listed(values):
        return [len(values), " ".join(map(str, values)) + " /"]

    (depth, speed), kilometres = column, [metres / 1000 for metres in ranges]
    options = ["'CVWF'", " ".join(map(str, water[1:]))] if water else ["'CVW'"]
    lines = ["'column'", water[0] if water else 1000, 1, *options, f"0 0 {depth[-1]}"]
    lines += [f"{level:.4f} {value:.6f} /" for level, value in zip(depth, speed, strict=True)]
    # A seabed that reflects nothing ends each ray early.
    lines += ["'A' 0", f"{depth[-1]} {speed[-1]:.6f} 0 1 0 /"]
    lines += [*listed(sources), *listed(receivers), *listed(kilometres)]
    lines += ["'A'", beams, "-88 88 /", f"0 {depth[-1] * 1.01} {kilometres[-1] * 1.01}"]
    return "".join(f"{line}\n" for line in lines)


def direct_arrivals(path):
    """Run an .env file. Gives (source, receiver, range, complex delay) for each unreflected ray."""
    subprocess.run([program(), path.stem], cwd=path.parent, check=True, capture_output=True)
    assert "FATAL" not in path.with_suffix(".prt").read_text()
    numbers = map(float, path.with_suffix(".arr").read_text().split()[2:])

    def counted(width):
        return [[next(numbers) for _ in range(width)] for _ in range(int(next(numbers)))]

    sources, receivers, ranges = counted(1), counted(1), counted(1)
    found = []
    for source in sources:
        next(numbers)  # the most arrivals at any receiver
        for receiver, distance in product(receivers, ranges):
            for _, _, real, imaginary, _, _, surface, seabed in counted(8):
                if surface == seabed == 0:
                    found.append((*source, *receiver, *distance, complex(real, imaginary)))
    return found
