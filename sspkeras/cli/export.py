from typing import Any

import click

from sspkeras.export.choices import METHODS, PRECISIONS


@click.command()
@click.option("--model", metavar="RUN", help="A run's folder.  [default: the built-in model]")
@click.option(
    "--precision",
    type=click.Choice(PRECISIONS, case_sensitive=False),
    help="[default: int8; int8-full for a microcontroller]",
)
@click.option("--box", metavar="S,N,W,E", help="Keep only this operating area.")
@click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    default=METHODS[0],
    show_default=True,
    help="Retrain first: aware of int8-full's rounding, or to gzip smaller.",
)
@click.option(
    "--microcontroller", is_flag=True, help="One row at a time, and a C header beside it."
)
@click.option("--serving", is_flag=True, help="Add a SavedModel version to the folder --out.")
@click.option("--out", required=True, metavar="FILE.tflite[.gz]", help="Where to write it.")
@click.option("--overwrite", is_flag=True, help="Replace a file that is not an earlier export.")
def command(out: str, model: str | None, box: str | None, serving: bool, **recipe: Any) -> None:
    """Write a model for a vehicle, a microcontroller or TensorFlow Serving, and verify it."""
    from sspkeras.export.api import export_model, export_saved_model
    from sspkeras_edge.errors import InputError

    if serving:
        plain = recipe["precision"] in (None, "float32") and recipe["method"] == METHODS[0]
        if not plain or recipe["microcontroller"]:
            raise InputError("--serving writes float32, and takes only --model, --box and --out")
        click.echo(f"Wrote {export_saved_model(out, model=model, box=box)}")
        return
    exported = export_model(out, model=model, box=box, **recipe)
    facts = exported.description
    difference = facts["difference_from_keras"]
    click.echo(
        f"Wrote {' and '.join(map(str, exported.paths))}: {facts['precision']}, "
        f"{exported.size:,} bytes, {exported.gzipped_size:,} gzipped\n"
        f"Under LiteRT it differs from Keras by {difference['rms']:.3f} m/s, "
        f"and at worst {difference['largest']:.3f}, over {difference['profiles']} profiles"
    )
