from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from sspkeras.cli.latest import latest_inputs, latest_option
from sspkeras_edge.cli import (
    cast_defaults,
    dated_sst,
    note_casts,
    note_unused_reading,
    profile_options,
    survey_options,
)

if TYPE_CHECKING:
    from sspkeras_edge.acoustics import Survey


@click.command()
@click.option("--at", metavar="LAT,LON", help="One position, in degrees north and east.")
@click.option("--points", metavar="FILE.csv", help="Many: time, latitude, longitude [, sst].")
@click.option("--box", metavar="S,N,W,E", help="Every cell of a box.")
@click.option("--time", metavar="T", help="UTC, such as 2026-08-01T14:30.  [default: now]")
@click.option("--sst", metavar="FILES|DEGREES", help="SST files, or one value in Celsius.")
@click.option("--sea-level", metavar="FILES", help="Altimetry: adt or sla.")
@latest_option
@profile_options
@survey_options()
@click.option("--until", metavar="T", help="With --box: repeat up to this time.")
@click.option("--every", default=1.0, show_default=True, metavar="DAYS", help="With --until.")
@click.option("--resolution", default=1.0, show_default=True, metavar="DEGREES", help="Of --box.")
@click.option("--scheduler", metavar="ADDRESS", help="Share the work on this Dask cluster.")
def command(
    at: str | None,
    points: str | None,
    box: str | None,
    time: str | None,
    sst: str | None,
    sst_time: str | None,
    sea_level: str | None,
    latest: bool,
    casts: str | None,
    cast_at: str | None,
    cast_time: str | None,
    bottom_depth: float | None,
    out: str | None,
    overwrite: bool,
    survey: "Survey | None",
    until: str | None,
    every: float,
    resolution: float,
    **settings: Any,
) -> None:
    """Estimate sound speed profiles at a point, a list of points, or over a box."""
    import sspkeras
    from sspkeras import outputs
    from sspkeras.places import Grid, as_points, batches_of, point_at
    from sspkeras.prediction import Predictor
    from sspkeras_edge.errors import InputError
    from sspkeras_edge.geo import Box, parse_position
    from sspkeras_edge.times import now
    from sspkeras_edge.writers import LabelledProfile, advice_lines, as_table

    if [at, points, box].count(None) != 2:
        raise InputError("give one of --at, --points and --box")
    if time and points:
        raise InputError("--points takes its times from the file, so leave out --time")
    time = str(now()) if time is None else time
    if survey and not at:
        raise InputError("survey advice is for one position, so its options go with --at")
    if until and not box:
        raise InputError("--until goes with --box")
    if out:
        outputs.check_output(out, overwrite, many=not at, bottom_depth=bottom_depth)
    measured = sspkeras.read_casts(casts, **cast_defaults(cast_at, cast_time)) if casts else None
    inputs: dict[str, Any] = {
        "sst": dated_sst(number_or_files(sst), sst_time),
        "sea_level": sea_level,
        "casts": measured,
    }
    grid = Grid.of(Box.parse(box), time, until, every, resolution) if box else None
    places = grid or (point_at(*parse_position(at), time) if at else as_points(points))
    if latest:
        inputs = latest_inputs(places, settings["model"], **inputs)
    predictor = Predictor(**inputs, **settings)
    writing: dict[str, Any] = {"bottom_depth": bottom_depth, "overwrite": overwrite}
    tally: Counter[str] = Counter()
    if at:
        profile = predictor.profile(*parse_position(at), time)
        label = {**predictor.estimator.model.label, "survey": survey}
        estimate = LabelledProfile(profile, bottom_depth, **label)
        tally.update({str(profile.status): 1, "casts": profile.casts_used})
        tally["sst"] = profile.sst_age is not None
        if out:
            outputs.write_point(profile, out, **writing, **label)
        else:
            click.echo(as_table(estimate))
        if survey and out:
            click.echo("\n".join(advice_lines(estimate)), err=True)
    else:
        chunks = _tallied(predictor.chunks(batches_of(places)), tally)
        if not out:
            outputs.print_estimates(chunks, bottom_depth=bottom_depth)
        elif grid:
            outputs.write_box(chunks, out, **vars(grid), **writing)
        else:
            outputs.write_estimates(chunks, out, **writing)

    used = tally.pop("casts") > 0
    if measured:
        hindsight = settings["hindsight"]
        note_casts(measured, used=used, profile=profile if at else None, hindsight=hindsight)
    if not (had_sst := tally.pop("sst")) and sst_time:
        note_unused_reading(sst_time)
    elif not had_sst and sst:
        click.echo(f"Note: {sst} has no SST for this place and time, so none was used.", err=True)
    if out:
        click.echo(
            f"{out}: " + ", ".join(f"{n:,} {word}" for word, n in (+tally).items()), err=True
        )


def number_or_files(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def _tallied(chunks: Iterable[Any], tally: Counter[str]) -> Iterator[Any]:
    from sspkeras_edge.profile import Status

    for chunk in chunks:
        tally.update({str(status): int((chunk.status.values == status).sum()) for status in Status})
        tally.update(casts=int(chunk.casts_used.values.sum()), sst=int(chunk.sst_age.count()))
        yield chunk
