import click


@click.command()
@click.argument("path", required=False, metavar="[M|FILE.sbd]")
@click.option("--json", "as_json", is_flag=True, help="For a program to read.")
def command(path: str | None, as_json: bool) -> None:
    """Describe a model (by default the built-in one) or a packet."""
    import json

    import yaml

    from sspkeras.inspection import inspect

    facts = inspect(path)
    if as_json:
        click.echo(json.dumps(facts))
        return
    if depth := facts.get("depth"):
        facts["depth"] = f"{len(depth)} levels, {depth[0]:g} to {depth[-1]:g} m"
    for key, value in facts.items():
        flow = None if isinstance(value, list | dict) else False
        text = yaml.safe_dump({key: value}, sort_keys=False, default_flow_style=flow, width=88)
        click.echo(text, nl=False)
