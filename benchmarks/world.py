"""Score a model against WOA18, through `sspkeras predict` and the data set's own scorer.

python benchmarks/world.py DATA [RUN]       DATA holds the folders world and ocean
"""

import io
import sys
import tempfile
from pathlib import Path

import pandas as pd
from accuracy import predict, scorer
from timing import row

FEWEST_PROFILES = 90  # in a region whose ratio and interval count


def main(folder: Path, data: Path, run: Path | None = None) -> None:
    world, model = data / "world", ["--model", run] if run else []
    sst = ["--sst", data / "ocean/sst-monthly.nc"]
    both = [*sst, "--sea-level", data / "ocean/sea-level-monthly.nc"]
    cases = [("readings", "no input", []), ("readings", "a reading", [])]
    for truth in ("fields", "spots"):
        cases += [(truth, "SST", sst), (truth, "SST, sea level", both)]
    row(
        "profiles",
        "given",
        "ratio",
        "worst",
        "temperature",
        "salinity",
        "inside 90%",
        "range",
        "ok",
    )
    details = []
    for truth, given, options in cases:
        path = world / f"test-{truth}.nc"
        points = pd.read_csv(io.StringIO(scorer(world, "points", path)))
        columns = points.columns[: None if given == "a reading" else 3]
        points[columns].to_csv(folder / "points.csv", index=False)
        predict(folder, [*model, *options])
        text = scorer(world, "score", path, folder / "out.nc", "--json")
        regions = pd.read_json(io.StringIO(text), orient="index")
        assert not regions.missing.any()
        large = regions[regions.profiles >= FEWEST_PROFILES]
        water = (regions[name] / regions[f"woa18-{name}"] for name in ("temperature", "salinity"))
        row(
            truth, given, f"{regions.ratio.mean():.3f}", f"{large.ratio.max():.3f}",
            *(f"{ratio.mean():.3f}" for ratio in water), f"{large['inside-90'].mean():.0%}",
            f"{large['inside-90'].min():.0%}-{large['inside-90'].max():.0%}",
            f"{(regions.ok * regions.profiles).sum() / regions.profiles.sum():.0%}",
        )  # fmt: skip
        details.append(f"\n{truth}, {given}\n{regions.round(3).to_string()}")
    print(*details, sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *(Path(argument).resolve() for argument in sys.argv[1:]))
