"""The command group of both programs."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from sspkeras_edge.errors import InputError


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
