from typing import Any

import click

from sspkeras.cli.latest import latest_inputs, latest_option
from sspkeras.cli.predict import number_or_files
from sspkeras_edge.cli import cast_defaults, dated_sst, input_options, note_casts

_ONE_READING_KM = 100.0  # as far as one SST may pass for a whole section's


@click.command()
@click.option("--from", "start", metavar="LAT,LON", help="The start, where the source is.")
@click.option("--to", "end", metavar="LAT,LON", help="The end, reached by a great circle.")
@click.option("--track", metavar="FILE.csv", help="Or waypoints: latitude, longitude [, time].")
@click.option("--time", metavar="T", help="UTC.  [default: the track's times, or now]")
@click.option("--sst", metavar="FILES|DEGREES", help="SST files, or one value in Celsius.")
@click.option("--sea-level", metavar="FILES", help="Altimetry: adt or sla.")
@latest_option
@input_options
@click.option("--spacing", type=float, metavar="KM", help="Between profiles.  [default: 5 at most]")
@click.option("--bathymetry", metavar="FILES", help="GEBCO or ETOPO.  [default: a coarse seabed]")
@click.option("--bottom-depth", type=float, metavar="METRES", help="Or a flat seabed.")
@click.option("--frequency", default=100.0, show_default=True, metavar="HZ", help="For .env, .in.")
@click.option("--source-depth", type=float, metavar="METRES", help="The same.  [default: 100]")
@click.option("--out", required=True, metavar="FILE", help=".env (BELLHOP), .in (RAM), .nc, .png.")
@click.option("--overwrite", is_flag=True, help="Replace a file that is not an estimate.")
def command(
    start: str | None,
    end: str | None,
    track: str | None,
    time: str | None,
    sst: str | None,
    sst_time: str | None,
    sea_level: str | None,
    latest: bool,
    casts: str | None,
    cast_at: str | None,
    cast_time: str | None,
    spacing: float | None,
    bathymetry: str | None,
    bottom_depth: float | None,
    frequency: float,
    source_depth: float | None,
    out: str,
    overwrite: bool,
    **settings: Any,
) -> None:
    """Estimate the water along a great circle or a track, down to the seabed."""
    import numpy as np

    import sspkeras
    from sspkeras.sections import Route, check_section_output
    from sspkeras_edge.errors import InputError
    from sspkeras_edge.geo import parse_position

    ends = [parse_position(text) for text in (start, end) if text]
    if len(ends) != (0 if track else 2):
        raise InputError("give --from and --to, or else --track")
    check_section_output(out, overwrite)
    measured = sspkeras.read_casts(casts, **cast_defaults(cast_at, cast_time)) if casts else None
    typed = number_or_files(sst)
    inputs = {"sst": dated_sst(typed, sst_time), "sea_level": sea_level, "casts": measured}
    if latest:
        route = Route.of(track or ends, time)
        inputs = latest_inputs(route.at(route.ranges(None)), settings["model"], **inputs)
    section = sspkeras.Predictor(**inputs, **settings).section(
        track or ends, time, spacing=spacing, bathymetry=bathymetry, bottom_depth=bottom_depth
    )
    paths = sspkeras.write_section(
        section, out, frequency=frequency, source_depth=source_depth, overwrite=overwrite
    )

    if measured:
        note_casts(measured, used=bool(section.casts_used.any()))
    if sst and np.isnan(section.sst_age).all():
        click.echo(f"Note: {sst} gives no SST for this place and time, so none was used.", err=True)
    elif isinstance(typed, float) and section.range[-1] > 1000 * _ONE_READING_KM:
        advice = "which hides any front; satellite files or a track's sst column would show one"
        click.echo(f"Note: one SST was used all along, {advice}.", err=True)
    click.echo("\n".join([*section.heading, f"Wrote {', '.join(map(str, paths))}"]), err=True)
