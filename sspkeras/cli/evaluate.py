from pathlib import Path
from typing import Any

import click

from sspkeras_edge.cli import cast_defaults, cast_place_options


@click.command("evaluate")
@click.option("--model", metavar="M", help="A .tflite file or a run.  [default: built in]")
@click.option("--profiles", metavar="FILES", required=True, help="Measured casts, or a grid.")
@click.option("--sst", metavar="FILES", help="SST fields, or a CSV of stations.")
@click.option("--sea-level", metavar="FILES", help="Altimetry: adt or sla.")
@click.option("--history", metavar="FILES", help="Other profiles, to fit sEOF-r, SITP and MEAN.")
@click.option("--box", metavar="S,N,W,E", help="Score only the profiles in this box.")
@click.option("--location", metavar="LAT,LON", multiple=True, help="A cell to list; repeatable.")
@cast_place_options
@click.option("--out", metavar="DIR", required=True, help="For report.html and metrics.json.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier report.")
def command(
    box: str | None,
    location: tuple[str, ...],
    cast_at: str | None,
    cast_time: str | None,
    **options: Any,
) -> None:
    """Score a model on measured profiles, beside the atlas and other rivals."""
    from sspkeras.evaluation.api import evaluate
    from sspkeras.evaluation.report.terminal import print_summary
    from sspkeras_edge.geo import Box, parse_position

    evaluation = evaluate(
        box=Box.parse(box) if box else None,
        locations=[parse_position(text) for text in location],
        **cast_defaults(cast_at, cast_time),
        **options,
    )
    print_summary(evaluation.metrics)
    click.echo(f"Report: {Path(options['out'], 'report.html')}")
