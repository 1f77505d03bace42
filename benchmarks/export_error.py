"""The error that each precision adds on real profiles, as the benchmark's own scorer sees it.

python benchmarks/export_error.py RUN OCEAN [--retrain]

OCEAN is the benchmark's folder, with test.nc and score.py. RUN must not have seen test.nc.
Each figure is the 5-950 m RMSE over the float32 export's, averaged over the regions.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from sspkeras import Predictor, export_model
from sspkeras.export.choices import PRECISIONS

RETRAINED = [("int8", "pruned"), ("int8", "clustered"), ("int8-full", "aware")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("ocean", type=Path)
    parser.add_argument("--retrain", action="store_true")
    args = parser.parse_args()

    def scorer(command: str, *more: object) -> str:
        words = [sys.executable, args.ocean / "score.py", command, args.ocean / "test.nc", *more]
        return subprocess.check_output(list(map(str, words)), text=True)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for table in ("points", "dives"):
            (folder / f"{table}.csv").write_text(scorer(table))
        sst = {"sst": args.ocean / "sst-monthly.nc"}
        both = sst | {"sea_level": args.ocean / "sea-level-monthly.nc"}
        cases = {"SST": sst, "And sea level": both}
        cases["And a 200 m dive"] = both | {"casts": folder / "dives.csv"}

        def errors(precision: str, method: str) -> np.ndarray:
            """(case, region)"""
            model, estimate, rows = folder / "model.tflite", folder / "estimate.nc", []
            export_model(model, model=args.run, precision=precision, method=method)
            for inputs in cases.values():
                Predictor(model, **inputs).points(folder / "points.csv").to_netcdf(estimate)
                regions = json.loads(scorer("score", estimate, "--json")).values()
                rows.append([region["5-950"] for region in regions])
            return np.array(rows)

        exact = errors("float32", "plain")
        print(f"| Precision | Method | {' | '.join(cases)} |\n" + "|---" * (2 + len(cases)) + "|")
        for variant in [(p, "plain") for p in PRECISIONS[1:]] + RETRAINED * args.retrain:
            added = (errors(*variant) / exact).mean(1) - 1
            print(
                "|", " | ".join([*variant, *(f"{share:+.2%}" for share in added)]), "|", flush=True
            )


if __name__ == "__main__":
    main()
