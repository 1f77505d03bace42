from pathlib import Path

import click


@click.command()
@click.argument("file", required=False, type=Path, metavar="FILE.tflite[.gz]")
@click.option("--state", required=True, type=Path, metavar="DIR", help="The vehicle's store.")
@click.option("--roll-back", "back", is_flag=True, help="Return to the model before this one.")
def command(file: Path | None, state: Path, back: bool) -> None:
    """Swap in a new model if it passes its self-test, keeping the last one."""
    from sspkeras_edge.store.install import install_model, roll_back

    if bool(file) == back:
        raise click.UsageError("give a model file, or --roll-back")
    if file:
        click.echo(f"{file}: passed its self-test, and is now {install_model(file, state)}")
    else:
        click.echo(f"Now using {'the previous' if roll_back(state) else 'the built-in'} model")
