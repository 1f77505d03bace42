from pathlib import Path

import click


@click.command()
@click.argument("config", required=False)
@click.option("--data", type=Path, help="Where the config's paths start.  [default: its folder]")
@click.option("--latest", is_flag=True, help="Only the latest SST: into ./sst without a CONFIG.")
@click.option("--whole-files", is_flag=True, help="Take daily files, not subsets: far larger.")
@click.option(
    "--server", metavar="URL", envvar="SSPKERAS_SERVER", help="A mirror of all the providers."
)
@click.option(
    "--address",
    "replacements",
    metavar="NAME=URL",
    multiple=True,
    help="Replace oisst-subsets, oisst-files, argo-subsets or argo-files.",
)
def command(
    config: str | None,
    data: Path | None,
    latest: bool,
    whole_files: bool,
    server: str | None,
    replacements: tuple[str, ...],
) -> None:
    """Download Argo profiles and OISST for a config, and the latest SST.

    Run it again to go on after an interruption, or to bring the files up to date.
    """
    if not (config or latest):
        raise click.UsageError("give a CONFIG (sspkeras init writes one), or --latest")
    from rich.console import Console
    from rich.progress import track

    from sspkeras.config import load_config
    from sspkeras.sources.fetch.fetcher import Fetcher, folder_for
    from sspkeras.sources.fetch.providers import addresses_with
    from sspkeras_edge.errors import InputError

    console = Console(stderr=True)
    fetcher = Fetcher(
        addresses_with(server, dict(pair.partition("=")[::2] for pair in replacements)),
        whole_files=whole_files,
        track=lambda jobs, title: track(jobs, title, console=console),
    )
    settings = load_config(config, data) if config else None
    tallies = []
    for tally in fetcher.training_data(settings) if settings and not latest else ():
        tallies.append(tally)
        click.echo(tally)
    tallies.append(
        fetcher.latest_sst(folder_for(settings) if settings else (data or Path()) / "sst")
    )
    click.echo(tallies[-1])
    if failed := next((tally for tally in tallies if tally.problem), None):
        again = "; run fetch again to go on" if failed.counts["failed"] else ""
        raise InputError(f"{failed.title.rstrip(',')}: {failed.problem}{again}")
