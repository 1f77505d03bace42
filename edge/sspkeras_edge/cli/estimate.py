from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sspkeras_edge.cli.cast_notes import note_casts
from sspkeras_edge.cli.options import (
    cast_defaults,
    dated_sst,
    note_unused_reading,
    profile_options,
)
from sspkeras_edge.cli.sending import send_once, send_options
from sspkeras_edge.cli.surveying import survey_options

if TYPE_CHECKING:
    from sspkeras_edge.acoustics import Survey


@click.command()
@click.option("--at", required=True, metavar="LAT,LON", help="Degrees north and east.")
@click.option("--time", metavar="T", help="UTC, such as 2026-08-01T14:30.  [default: now]")
@click.option("--sst", type=float, metavar="DEGREES", help="A reading here, in Celsius.")
@click.option("--state", type=Path, metavar="DIR", help="Use what the vehicle has stored.")
@click.option("--depth", type=float, metavar="METRES", help="Print only the speed at this depth.")
@click.option("--between", metavar="TOP,BOTTOM", help="Print only the harmonic mean between these.")
@profile_options
@survey_options()
@send_options
def command(
    at: str,
    time: str | None,
    sst: float | None,
    sst_time: str | None,
    state: Path | None,
    depth: float | None,
    between: str | None,
    model: str | Path | None,
    casts: str | None,
    cast_at: str | None,
    cast_time: str | None,
    hindsight: bool,
    step: float | None,
    bottom_depth: float | None,
    out: str | None,
    overwrite: bool,
    survey: "Survey | None",
    send: tuple[str, ...],
    apply: bool,
    echo: str,
    echo_wait: float,
) -> None:
    """Estimate the sound speed profile at one position."""
    from sspkeras_edge import writers
    from sspkeras_edge.errors import InputError
    from sspkeras_edge.geo import afloat, parse_numbers, parse_position
    from sspkeras_edge.inference import Estimator, SstReading, SurfaceInput
    from sspkeras_edge.store.clock import Now
    from sspkeras_edge.times import now, parse_time

    position, moment = parse_position(at), Now(parse_time(time) if time else now())
    if out:
        writers.check_output(out, overwrite, bottom_depth=bottom_depth)
    surface: SurfaceInput = dated_sst(sst, sst_time)
    sea_level, measured = None, []
    if state:
        from sspkeras_edge.store import Inbox, installed_model
        from sspkeras_edge.store.local_sst import LocalSst
        from sspkeras_edge.store.samples import SampleStore

        if not state.is_dir():
            raise InputError(f"{state}: no such state folder; `receive` makes it")
        inbox, model = Inbox(state), model or installed_model(state)
        moment = moment if time else inbox.now()
        field, sea_level = inbox.surface_at(*position, moment.time)
        if sst is None:
            surface = LocalSst(state).with_field(field)
        else:
            surface = SstReading(sst, sst_time, field=field)
    if casts:
        from sspkeras_edge.cast_files import read_casts

        measured = read_casts(casts, **cast_defaults(cast_at, cast_time))

    estimator = Estimator(model)
    inputs: dict[str, Any] = {"sst": surface, "sea_level": sea_level, "casts": measured}
    if state:
        inputs["casts"] = SampleStore(state).filter
        inputs["casts"].add([*inbox.casts(), *measured])
    profile = estimator.estimate(*position, moment.time, **inputs, hindsight=hindsight, step=step)
    profile, label = moment.qualify(profile), estimator.model.label
    if casts:
        note_casts(measured, used=profile.casts_used > 0, profile=profile, hindsight=hindsight)
    if sst_time and profile.sst_age is None:
        note_unused_reading(sst_time)
    if moment.guessed:
        click.echo(f"Note: the clock was lost; taking the time as {moment.time}", err=True)
    speeds = [] if depth is None else [profile.speed_at(afloat(depth))]
    if between:
        ends = parse_numbers(between, "TOP,BOTTOM", "0,150")
        speeds.append(profile.harmonic_mean(*map(afloat, ends)))
    estimate = writers.LabelledProfile(profile, bottom_depth, survey=survey, **label)
    if out:
        writers.write_as(writers.FORMATS, estimate, out, overwrite)
        click.echo(f"{out}: {profile.status}", err=True)
    elif not speeds:
        click.echo(writers.as_table(estimate))
    if survey and (speeds or out):
        click.echo("\n".join(writers.advice_lines(estimate)), err=True)
    if label["simulated"] and (speeds or out):
        click.echo("Note: this model was trained on SIMULATED data.", err=True)
    for speed in speeds:
        click.echo(f"{speed:.2f} {profile.status}")
    if send or apply:
        send_once(estimate, send, apply, echo, echo_wait)
