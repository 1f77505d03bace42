"""Trained networks and every rival on real casts, as the Markdown table in docs/paper.md.

    python benchmarks/rivals.py OCEAN "Default network=RUN,RUN,RUN" "CNN=RUN" ... [--sea-level]

OCEAN holds test.nc, train.nc, the monthly fields and reference.csv. Runs joined by commas are one
method's seeds: their errors are averaged. The first method is the one that others are set against.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from sspkeras import evaluate
from sspkeras.evaluation.bootstrap import Bootstrap
from sspkeras.evaluation.cases import METHODS, NETWORK
from sspkeras_edge.inference.model import Model

BAND = "5-950"
RIVALS = ("seof_r", "history", "mean", "sitp", "atlas")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("ocean", type=Path)
    parser.add_argument("methods", nargs="+", metavar="LABEL=RUNS")
    parser.add_argument("--sea-level", action="store_true", help="for the methods that take it")
    parser.add_argument("--profiles", default="test.nc", help="the file in OCEAN to score")
    arguments = parser.parse_args()
    ocean, profiles = arguments.ocean, arguments.ocean / arguments.profiles
    truth = xr.load_dataset(profiles)

    networks, rivals = {}, {}
    for label, runs in (text.rsplit("=", 1) for text in arguments.methods):
        errors = []
        for run in runs.split(","):
            description = Model(run).description
            with_sea_level = arguments.sea_level and description["takes_sea_level"]
            found = evaluate(
                run,
                profiles=profiles,
                sst=ocean / "sst-monthly.nc",
                sea_level=ocean / "sea-level-monthly.nc" if with_sea_level else None,
                history=None if rivals else ocean / "train.nc",
            )
            for warning in found.metrics["verdict"]["warnings"]:
                print(f"{run}: {warning}", file=sys.stderr)
            if not np.array_equal(found.profiles.latitude, truth.latitude):
                sys.exit(f"{run} did not answer for every profile")
            rmse = found.profiles.rmse.sel(band=BAND)
            errors.append(rmse.sel(estimator=NETWORK).values)
            rivals = rivals or {METHODS[n][0]: ("", [rmse.sel(estimator=n).values]) for n in RIVALS}
        networks[label] = f"{description['parameters']:,}", errors

    # The reference's atlas, not the built-in one, so that ratios are those of the other benchmarks.
    reference = pd.read_csv(ocean / "reference.csv", index_col="region")
    atlas = reference[(reference.file == profiles.name) & (reference.method == "atlas")][BAND]
    bootstrap = Bootstrap(truth.platform.values, truth.time.values)
    first = np.mean(next(iter(networks.values()))[1], 0)
    regions = [name.replace("-", " ").title() for name in atlas.index]
    headings = ["Method", "Parameters", *regions, "Ratio", "Seeds", "Less the first, m/s (95%)"]
    print(_row(headings), _row(["---"] + ["---:"] * (len(headings) - 1)), sep="\n")
    for label, (parameters, errors) in (networks | rivals).items():
        by_region = pd.DataFrame(np.transpose(errors)).groupby(truth.region.values).mean()
        by_region = by_region.loc[atlas.index]
        ratios, excess = by_region.div(atlas, axis=0).mean(), np.mean(errors, 0) - first
        low, high = bootstrap.interval(excess)
        cells = [
            *(f"{error:.2f}" for error in by_region.mean(axis=1)),
            f"{ratios.mean():.3f}",
            ", ".join(f"{ratio:.3f}" for ratio in ratios) if len(ratios) > 1 else "",
            f"{np.nanmean(excess):+.2f} ({low:.2f} to {high:.2f})" if low < high else "",
        ]
        print(_row([label, parameters, *cells]))


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
