from pathlib import Path

import click


@click.command()
@click.option("--model", type=Path, metavar="FILE.tflite", help="[default: the built-in model]")
@click.option("--state", type=Path, metavar="DIR", help="Test the model installed here.")
def command(model: Path | None, state: Path | None) -> None:
    """Check a model against the test vectors stored in it."""
    from sspkeras_edge.inference.model import Model, selftest
    from sspkeras_edge.store.install import installed_model

    loaded = Model(model or (state and installed_model(state)))
    click.echo(f"{loaded.path}: passed; the largest difference is {selftest(loaded):.2g} m/s")
