"""Size, speed and difference from Keras of every kind of export, and a microcontroller's memory.

python benchmarks/export_size.py [RUN] [--retrain]

With --retrain, each retraining method too, beside plain quantisation after as many steps.
The arena needs the tflite-micro wheel.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

from sspkeras import export_model
from sspkeras.export.choices import PRECISIONS, STEPS
from sspkeras_edge.inference.model import Model

KUROSHIO, BUOY_BOX = "24.5,44.5,150.5,170.5", "30,40,150,160"
RETRAINED = [
    ("int8", "plain"),
    ("int8", "pruned"),
    ("int8", "clustered"),
    ("int8-full", "plain"),
    ("int8-full", "aware"),
]
_MEASURE_ARENA = """
import sys
from tflite_micro import runtime

def fits(size):
    try:
        return bool(runtime.Interpreter.from_file(sys.argv[1], arena_size=size))
    except RuntimeError:
        return False

used = runtime.Interpreter.from_file(sys.argv[1], arena_size=1 << 20)
used.print_allocations()
print(next(size for size in range(200_000, 0, -200) if not fits(size - 200)))
"""


def microseconds_a_call(path: Path) -> float:
    model = Model(path)
    vectors = model.description["selftest"]["inputs"]
    row = {name: np.array(rows[:1], np.float32) for name, rows in vectors.items()}
    return min(timeit.repeat(lambda: model.run(row), number=200, repeat=10)) / 200 * 1e6


def arena(path: Path) -> str:
    command = [sys.executable, "-c", _MEASURE_ARENA, str(path)]
    report = subprocess.run(command, capture_output=True, text=True, check=True)
    used = int(re.findall(r"allocation total (\d+)", report.stderr)[0])
    return f"{used:,} in use, {int(report.stdout):,} to start on this computer"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", nargs="?")
    parser.add_argument("--retrain", action="store_true")
    args = parser.parse_args()
    variants = [(precision, "plain", 0) for precision in PRECISIONS]
    variants += [(*variant, STEPS) for variant in RETRAINED if args.retrain]
    print("| Precision | Method | Steps | Bytes | Gzipped | RMS, m/s | Worst, m/s | us a call |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.tflite"
        for precision, method, steps in variants:
            made = export_model(
                path, model=args.run, box=KUROSHIO, precision=precision, method=method, steps=steps
            )
            off = made.description["difference_from_keras"]
            print(
                f"| {precision} | {method} | {steps} | {made.size:,} | {made.gzipped_size:,} "
                f"| {off['rms']:.3f} | {off['largest']:.3f} | {microseconds_a_call(path):.0f} |",
                flush=True,
            )
        print()
        for precision in ("int8-full", "float32"):
            made = export_model(
                path, model=args.run, box=BUOY_BOX, precision=precision, microcontroller=True
            )
            print(f"Microcontroller, {precision}: flash {made.size:,}, arena {arena(path)}")


if __name__ == "__main__":
    main()
