from pathlib import Path

import click

_FAULTS_SHOWN = 3


@click.command()
@click.argument("config", required=False)
@click.option("--data", type=Path, help="Where the config's paths start.  [default: its folder]")
@click.option("--latest", is_flag=True, help="Only the newest day of SST and of sea level.")
@click.option("--whole-files", is_flag=True, help="Take daily files, not subsets: far larger.")
@click.option(
    "--server", metavar="URL", envvar="SSPKERAS_SERVER", help="A mirror of all the providers."
)
@click.option(
    "--address",
    "replacements",
    metavar="NAME=URL",
    multiple=True,
    help="Replace one address, such as oisst-files.",
)
def command(
    config: str | None,
    data: Path | None,
    latest: bool,
    whole_files: bool,
    server: str | None,
    replacements: tuple[str, ...],
) -> None:
    """Download Argo profiles, OISST and sea level for a config, and the latest fields.

    Run it again to go on after an interruption, or to bring the files up to date.
    """
    if not (config or latest):
        raise click.UsageError("give a CONFIG (sspkeras init writes one), or --latest")
    from rich.console import Console
    from rich.progress import track

    from sspkeras.config import load_config
    from sspkeras.sources.fetch.fetcher import Fetcher, Tally, folder_for, sea_level_folder
    from sspkeras.sources.fetch.providers import addresses_with
    from sspkeras_edge.errors import InputError
    from sspkeras_edge.geo import GLOBE
    from sspkeras_edge.inference import REACH

    console = Console(stderr=True)
    fetcher = Fetcher(
        addresses_with(server, dict(pair.partition("=")[::2] for pair in replacements)),
        whole_files=whole_files,
        track=lambda jobs, title: track(jobs, title, console=console),
    )
    settings = load_config(config, data) if config else None
    tallies: list[Tally] = []

    def report(tally: Tally) -> None:
        tallies.append(tally)
        click.echo(tally)
        for fault in list(dict.fromkeys(tally.faults))[:_FAULTS_SHOWN]:
            click.echo(f"  {fault}", err=True)

    for tally in fetcher.training_data(settings) if settings and not latest else ():
        report(tally)
    here = data or Path()
    report(fetcher.latest_sst(folder_for(settings, "sst") if settings else here / "sst"))
    if folder := sea_level_folder(settings) if settings else here / "sea-level":
        box = settings.area.widened(REACH + 1) if settings else GLOBE
        report(fetcher.latest_sea_level(folder, box))
        if problem := tallies.pop().problem:  # an estimate does without, so this is no failure
            click.echo(f"Warning: there is no recent sea level: {problem}", err=True)
    elif settings and settings.sea_level:
        click.echo("Sea level was not fetched, since the config names files of your own.")
    if failed := next((tally for tally in tallies if tally.problem), None):
        again = "; run fetch again to go on" if failed.counts["failed"] else ""
        raise InputError(f"{failed.title.rstrip(',')}: {failed.problem}{again}")
