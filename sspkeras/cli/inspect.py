from typing import Any

import click

from sspkeras_edge.cli import cast_defaults, cast_place_options


@click.command()
@click.argument("path", required=False, metavar="[M|FILE.sbd|CASTS]")
@cast_place_options
@click.option("--out", metavar="FILE.png", help="Also draw the casts.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier picture.")
@click.option("--json", "as_json", is_flag=True, help="For a program to read.")
def command(
    path: str | None, cast_at: str | None, cast_time: str | None, as_json: bool, **picture: Any
) -> None:
    """Describe a model (by default the built-in one), a packet, or files of casts."""
    import json

    import yaml

    from sspkeras.inspection import inspect
    from sspkeras_edge.reading import as_text

    given = cast_defaults(cast_at, cast_time)
    facts = inspect(path, position=given["position"], time=given["time"], **picture)
    if as_json:
        click.echo(json.dumps(facts))
        return
    if "casts" in facts and "format" in facts and isinstance(facts["format"], str):
        click.echo(as_text(facts))
        return
    if depth := facts.get("depth"):
        facts["depth"] = f"{len(depth)} levels, {depth[0]:g} to {depth[-1]:g} m"
    for key, value in facts.items():
        flow = None if isinstance(value, list | dict) else False
        text = yaml.safe_dump({key: value}, sort_keys=False, default_flow_style=flow, width=88)
        click.echo(text, nl=False)
