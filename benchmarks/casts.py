"""Score and time the filter, through `sspkeras predict` and the data sets' own scorers.

python benchmarks/casts.py MISSIONS WORLD [MODEL]

MISSIONS has glider missions and their `score.py`, and WORLD has `test-readings.nc` and its own.
"""

import resource
import runpy
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr
from timing import BIN, row

from sspkeras_edge import CastFilter, Estimator, read_casts

SAMPLES = "depth sound_speed temperature salinity sample_latitude sample_longitude sample_time"


def predicted(points, casts: Path, options: list[object]) -> tuple[xr.Dataset, float]:
    """The estimates, and the command's seconds of processor time."""
    with tempfile.TemporaryDirectory() as folder:
        points.to_csv(Path(folder) / "points.csv", index=False)
        line = [BIN / "sspkeras", "predict", "--points", "points.csv", "--casts", casts, *options]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([*line, "--out", "out.nc"], check=True, cwd=folder, capture_output=True)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return xr.load_dataset(Path(folder) / "out.nc"), seconds


def score_missions(folder: Path, model: list[object]) -> None:
    scorer, ratios = runpy.run_path(str(folder / "score.py")), []
    row("mission", "latest, m/s", "ours, m/s", "ratio", "inside 90%", "seconds")
    for path in sorted(folder.glob("*.csv.gz")):
        found, seconds = predicted(scorer["points"](path), path, [*model, "--step", "1"])
        score = scorer["score"](path, found)
        errors = (f"{score[name]:.2f}" for name in ("latest", "rmse", "ratio"))
        row(path.name.partition(".")[0], *errors, f"{score['inside-90']:.0%}", f"{seconds:.1f}")
        ratios.append(score["ratio"])
    print(f"mean ratio {np.mean(ratios):.3f}; worst {max(ratios):.3f}")


def score_world(folder: Path, model: list[object]) -> None:
    scorer, path = runpy.run_path(str(folder / "score.py")), folder / "test-readings.nc"
    truth = xr.load_dataset(path)
    found, seconds = predicted(scorer["points"](truth, before=True), path, model)
    scores = scorer["score"](truth, found)
    row("region", "WOA18, m/s", "ours, m/s", "ratio", "inside 90%")
    for region, score in scores.iterrows():
        errors = (f"{score[name]:.2f}" for name in ("woa18", "rmse", "ratio"))
        row(region, *errors, f"{score['inside-90']:.0%}")
    print(f"mean ratio {scores.ratio.mean():.3f}; {seconds:.0f} s")


def time_live(path: Path, model: Path | None) -> None:
    """Milliseconds of processor time, early and late in a mission that is taken in live."""
    casts, estimator, live = read_casts(path), Estimator(model), CastFilter(most_legs=256)
    row("day", "add 16 samples", "the next estimate", "the same again", "with no casts")
    for first, stop in ((0, 8), (9, len(casts) - 2)):
        live.add(casts[first:stop])
        cast, seconds = casts[stop], []
        for start in range(0, len(cast.depth) - 16, 16):
            piece = replace(
                cast, **{n: getattr(cast, n)[start : start + 16] for n in SAMPLES.split()}
            )
            where = piece.sample_latitude[-1], piece.sample_longitude[-1], piece.sample_time[-1]
            clock = [time.process_time()]
            live.add(piece)
            clock.append(time.process_time())
            for given in (live, live, ()):
                estimator.estimate(*where, sst=29.0, casts=given)
                clock.append(time.process_time())
            seconds.append(np.diff(clock))
        day = (cast.time - casts[0].time) // np.timedelta64(1, "D") + 1
        row(day, *(f"{1000 * median:.2f}" for median in np.median(seconds, axis=0)))


def main(missions: Path, world: Path, model: Path | None = None) -> None:
    option: list[object] = ["--model", model] if model else []
    score_missions(missions, option)
    time_live(max(missions.glob("*.csv.gz"), key=lambda path: path.stat().st_size), model)
    score_world(world, option)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
