"""What both programs share: the command group, and the options and notices of an estimate."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from sspkeras_edge.errors import InputError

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


class Commands(click.Group):
    """Loads `command` from a module only when it is asked for, and prints errors as one line."""

    def __init__(self, package: str, names: tuple[str, ...], **options: Any) -> None:
        super().__init__(context_settings={"help_option_names": ["-h", "--help"]}, **options)
        self.package, self.names = package, names

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.names)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return import_module(f"{self.package}.{name}").command if name in self.names else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _tidy_when_terminated():
                return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has gone
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from None


@contextmanager
def _tidy_when_terminated() -> Iterator[None]:
    """By default these signals end Python at once, which leaves half-written files behind."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    known = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    ours = [n for n in known if in_main_thread and signal.getsignal(n) == signal.SIG_DFL]
    for number in ours:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)


def input_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_INPUT_OPTIONS):
        command = option(command)
    return command


def profile_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OUTPUT_OPTIONS):
        command = option(command)
    return input_options(command)


def cast_place_options(command: Callable[..., None]) -> Callable[..., None]:
    at, time = _CAST_PLACE_OPTIONS
    return at(time(command))


def cast_defaults(cast_at: str | None, cast_time: str | None) -> dict[str, Any]:
    from sspkeras_edge.geo import parse_position
    from sspkeras_edge.times import parse_time

    return {
        "position": parse_position(cast_at) if cast_at else None,
        "time": parse_time(cast_time) if cast_time else None,
        "override": True,
    }


def dated(sst: Any, sst_time: str | None) -> Any:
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
