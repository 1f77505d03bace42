"""The command group that both programs use."""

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
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has gone
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from None
