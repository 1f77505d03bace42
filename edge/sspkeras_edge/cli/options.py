"""The options of an estimate, which both programs share."""

from collections.abc import Callable
from typing import Any

import click

from sspkeras_edge.errors import InputError

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

_CAST_PLACE_OPTIONS = (
    click.option(
        "--cast-at", metavar="LAT,LON", help="For casts with no position, or a wrong one."
    ),
    click.option("--cast-time", metavar="T", help="For casts with no time, or a wrong one."),
)
_INPUT_OPTIONS = (
    click.option("--sst-time", metavar="T", help="When a typed SST was read.  [default: --time]"),
    click.option("--model", metavar="M", help="A .tflite file or a run.  [default: built in]"),
    click.option("--casts", metavar="FILES", help="Measurements that correct the estimate."),
    *_CAST_PLACE_OPTIONS,
    click.option("--hindsight", is_flag=True, help="Use casts later than the estimate too."),
    click.option("--step", type=float, metavar="METRES", help="[default: the model's levels]"),
)
_OUTPUT_OPTIONS = (
    click.option("--bottom-depth", type=float, metavar="METRES", help="Cut or extend to here."),
    click.option("--out", metavar="FILE", help="Its ending picks the format.  [default: a table]"),
    click.option("--overwrite", is_flag=True, help="Replace a file that is not an estimate."),
)


def with_options(*options: Decorator) -> Decorator:
    """Several options as one decorator, in the order that --help lists them."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


cast_place_options = with_options(*_CAST_PLACE_OPTIONS)
input_options = with_options(*_INPUT_OPTIONS)
profile_options = with_options(*_INPUT_OPTIONS, *_OUTPUT_OPTIONS)


def cast_defaults(cast_at: str | None, cast_time: str | None) -> dict[str, Any]:
    from sspkeras_edge.geo import parse_position
    from sspkeras_edge.times import parse_time

    return {
        "position": parse_position(cast_at) if cast_at else None,
        "time": parse_time(cast_time) if cast_time else None,
        "override": True,
    }


def dated_sst(sst: Any, sst_time: str | None) -> Any:
    """What `--sst` gave, as a reading of its own time if `--sst-time` gave one."""
    from sspkeras_edge.inference import SstReading
    from sspkeras_edge.times import parse_time

    if sst_time is None:
        return sst
    if not isinstance(sst, float):
        raise InputError("--sst-time dates a typed reading, so it needs --sst DEGREES")
    return SstReading(sst, parse_time(sst_time))


def note_unused_reading(sst_time: str) -> None:
    from sspkeras_edge.inference import OLDEST_DAYS

    click.echo(
        f"Note: the SST of {sst_time} was not used. A reading must date from the "
        f"{OLDEST_DAYS:g} days before the estimate's time, or the day after it.",
        err=True,
    )
