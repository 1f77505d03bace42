"""Score a model through `sspkeras predict` and the data set's own scorer, as ratios to the atlas.

python benchmarks/accuracy.py OCEAN RUN         the benchmark model, on test.nc and pacific.nc
python benchmarks/accuracy.py OCEAN             the built-in model, on indian-test.nc
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import xarray as xr
from timing import BIN, row


def scorer(ocean: Path, *arguments: object) -> str:
    line = [sys.executable, ocean / "score.py", *arguments]
    return subprocess.run(line, check=True, capture_output=True, text=True).stdout


def predict(folder: Path, options: list[object]) -> xr.Dataset:
    line = [BIN / "sspkeras", "predict", "--points", "points.csv", "--out", "out.nc", *options]
    subprocess.run(line, check=True, cwd=folder, capture_output=True)
    return xr.load_dataset(folder / "out.nc")


def a_month_late(folder: Path, options: list[object]) -> xr.Dataset:
    """Given only the even months, a profile of an odd one sees the month before; and conversely."""
    halves = []
    for parity in (0, 1):
        thinned = list(options)
        for index, path in enumerate(options):
            if isinstance(path, Path) and path.suffix == ".nc":
                fields, thinned[index] = xr.load_dataset(path), folder / path.name
                kept = (fields.time.dt.month % 2 != parity).values
                fields.isel(time=kept).to_netcdf(folder / path.name)
        halves.append(predict(folder, thinned))
    return halves[0].where(halves[0].time.dt.month % 2 == 0, halves[1])


def score(ocean: Path, folder: Path, truth: str, name: str, estimate: xr.Dataset) -> None:
    estimate.to_netcdf(folder / "scored.nc")
    text = scorer(ocean, "score", ocean / truth, folder / "scored.nc", "--json")
    scores = pd.read_json(io.StringIO(text), orient="index")
    atlas = pd.read_csv(ocean / "reference.csv").query("method == 'atlas'").set_index("region")
    ratio, deep = (scores[band] / atlas[band][scores.index] for band in ("5-950", "950-1850"))

    def each(column: pd.Series, form: str) -> str:
        return ", ".join(format(value, form) for value in column)

    row(
        name, f"{ratio.mean():.3f}", each(ratio, ".3f"), f"{deep.mean():.3f}",
        each(scores["5-950"], ".2f"), each(scores["crps"], ".2f"),
        each(100 * scores["inside-90"], ".0f"), each(100 * scores["inside-90-below-200"], ".0f"),
        int(scores["missing"].sum() + scores["missing-deep"].sum()),
        f"{100 * float((estimate.status == 2).mean()):.0f}%",
    )  # fmt: skip


def main(folder: Path, ocean: Path, run: Path | None = None) -> None:
    model = ["--model", run] if run else []
    sst = [*model, "--sst", ocean / ("sst-monthly.nc" if run else "sst-daily-indian.nc")]
    both = [*sst, "--sea-level", ocean / "sea-level-monthly.nc"] if run else sst
    cases = {"no fields": model, "SST": sst} | ({"SST, sea level": both} if run else {})
    cases["with a 200 m dive too"] = [*both, "--casts", "dives.csv"]
    for truth in ("test.nc", "pacific.nc") if run else ("indian-test.nc",):
        row(
            truth, "ratio", "by region", "950-1850 m", "RMSE", "CRPS", "inside 90%", "below 200 m",
            "missing", "climatology",
        )  # fmt: skip
        for table in ("points", "dives"):
            (folder / f"{table}.csv").write_text(scorer(ocean, table, ocean / truth))
        for name, options in cases.items():
            score(ocean, folder, truth, name, predict(folder, options))
        for name in ("SST", "SST, sea level") if truth == "test.nc" else ():
            score(ocean, folder, truth, f"{name}, a month late", a_month_late(folder, cases[name]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *(Path(argument).resolve() for argument in sys.argv[1:]))
