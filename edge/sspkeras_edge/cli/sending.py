"""The options that send a profile to a sonar, and sending one from a command."""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import click

from sspkeras_edge.cli.options import with_options
from sspkeras_edge.service.settings import Settings

if TYPE_CHECKING:
    from sspkeras_edge.writers import LabelledProfile

send_options = with_options(
    click.option(
        "--send",
        multiple=True,
        metavar="sis4|sis5|s12://HOST:PORT",
        help="A sonar's software, to send the profile to; may be repeated.",
    ),
    click.option("--apply", is_flag=True, help="Have SIS use it at once, without asking."),
    click.option(
        "--echo",
        default=Settings.echo,
        show_default=True,
        metavar="[HOST:]PORT",
        help="Where SIS echoes the profile in use.",
    ),
    click.option(
        "--echo-wait",
        type=click.FloatRange(0, 3600),
        default=Settings.echo_wait,
        show_default=True,
        metavar="SECONDS",
        help="How long to wait for that.",
    ),
)


def send_once(
    estimate: "LabelledProfile", send: Sequence[str], apply: bool, echo: str, echo_wait: float
) -> None:
    """Silence is no failure while the operator has yet to accept the profile."""
    from sspkeras_edge.sonar import Receipt, Sonars

    with closing(Sonars(send, apply=apply, echo=echo)) as sonars:
        for sonar in sonars.all:
            sonar.send(estimate)
        sonars.await_echoes(echo_wait)
        for sonar in sonars.all:
            click.echo(sonars.outcome(sonar), err=True)
    if any(
        sonar.receipt == Receipt.OTHER_PROFILE
        or (sonar.applies and sonar.receipt != Receipt.CONFIRMED)
        for sonar in sonars.all
    ):
        raise SystemExit(1)
