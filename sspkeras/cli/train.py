from pathlib import Path

import click


@click.command("train")
@click.argument("config")
@click.option("--data", metavar="DIR", help="Where the config's paths start. [default: its folder]")
@click.option("--out", metavar="RUN", required=True, help="The run folder to write.")
@click.option("--overwrite", is_flag=True, help="Replace a finished run.")
@click.option("--scheduler", metavar="ADDRESS", help="Read the data on this Dask cluster.")
def command(
    config: str, data: str | None, out: str, overwrite: bool, scheduler: str | None
) -> None:
    """Train a model as CONFIG says: a YAML file, `demo` or `argo`.

    After an interruption, the same command carries on where it was.
    """
    from sspkeras.training.api import train

    run = train(config, out, data=data, overwrite=overwrite, scheduler=scheduler)
    click.echo(f"Model:  {run}\nReport: {Path(run, 'report.html')}")
