from pathlib import Path

import click


@click.command("train")
@click.argument("config")
@click.option("--data", metavar="DIR", help="Where the config's paths start. [default: its folder]")
@click.option("--out", metavar="RUN", required=True, help="The run folder to write.")
@click.option("--overwrite", is_flag=True, help="Replace a finished run.")
def command(config: str, data: str | None, out: str, overwrite: bool) -> None:
    """Train a model as CONFIG says: a YAML file, or `demo`.

    After an interruption, the same command carries on from the last whole epoch.
    """
    from sspkeras.training.api import train

    run = train(config, out, data=data, overwrite=overwrite)
    click.echo(f"Model:  {run}\nReport: {Path(run, 'report.html')}")
