import click

from sspkeras_edge.cli.options import cast_defaults, cast_place_options


@click.command()
@click.argument("files")
@cast_place_options
@click.option("--json", "as_json", is_flag=True, help="For a program to read.")
def command(files: str, cast_at: str | None, cast_time: str | None, as_json: bool) -> None:
    """Show what is read from files of casts, and what is dropped and why."""
    import json

    from sspkeras_edge.cast_files import inspect_casts
    from sspkeras_edge.reading import as_text

    given = cast_defaults(cast_at, cast_time)
    facts = inspect_casts(files, position=given["position"], time=given["time"])
    click.echo(json.dumps(facts) if as_json else as_text(facts))
