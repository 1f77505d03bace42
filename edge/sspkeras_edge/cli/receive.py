from pathlib import Path

import click


@click.command()
@click.argument("files", nargs=-1, required=True, type=Path)
@click.option("--state", required=True, type=Path, metavar="DIR", help="The vehicle's store.")
@click.option("--time", metavar="T", help="The true time now; later packets are refused.")
def command(files: tuple[Path, ...], state: Path, time: str | None) -> None:
    """Check packets (.sbd or .hex) and add them to the store.

    If DIR/key or $SSPKERAS_KEY holds a key, only packets made with it are taken. A refused file
    does not hold up the others.
    """
    from sspkeras_edge.errors import InputError
    from sspkeras_edge.link.packet import read_message
    from sspkeras_edge.store.inbox import Inbox
    from sspkeras_edge.store.state import StateError
    from sspkeras_edge.times import parse_time

    inbox, known = Inbox(state), None if time is None else parse_time(time)
    _ = inbox.key  # a bad key is no packet's fault
    refused = False
    for file in files:
        try:
            click.echo(f"{file}: {inbox.receive(read_message(file), known)}")
        except StateError:
            raise
        except (InputError, OSError) as error:
            click.echo(f"Error: {file}: {getattr(error, 'strerror', None) or error}", err=True)
            refused = True
    if refused:
        raise SystemExit(1)
