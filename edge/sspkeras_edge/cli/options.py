"""Options and notices that `sspkeras predict` and `sspkeras-edge estimate` share."""

from collections.abc import Callable
from typing import Any

import click

_PROFILE_OPTIONS = (
    click.option("--model", metavar="M", help="A .tflite file or a run.  [default: built in]"),
    click.option("--casts", metavar="FILES", help="Measurements that correct the estimate."),
    click.option("--cast-at", metavar="LAT,LON", help="For casts that hold no position."),
    click.option("--cast-time", metavar="T", help="For casts that hold no time."),
    click.option("--step", type=float, metavar="METRES", help="[default: the model's levels]"),
    click.option("--bottom-depth", type=float, metavar="METRES", help="Cut or extend to here."),
    click.option("--out", metavar="FILE", help="Its ending picks the format.  [default: a table]"),
    click.option("--overwrite", is_flag=True, help="Replace a file that is not an estimate."),
)


def profile_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_PROFILE_OPTIONS):
        command = option(command)
    return command


def cast_defaults(cast_at: str | None, cast_time: str | None) -> dict[str, Any]:
    from sspkeras_edge.geo import parse_position
    from sspkeras_edge.times import parse_time

    return {
        "position": parse_position(cast_at) if cast_at else None,
        "time": parse_time(cast_time) if cast_time else None,
    }


def note_unused_casts() -> None:
    from sspkeras_edge.inference.assimilation import FURTHEST_KM, OLDEST_CAST_DAYS

    click.echo(
        f"Note: no cast was used. One must hold plausible readings, lie within {FURTHEST_KM:g} km, "
        f"and date from the {OLDEST_CAST_DAYS:g} days up to the estimate's time.",
        err=True,
    )
