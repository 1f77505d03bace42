import os
from functools import partial
from pathlib import Path
from typing import Any

import click

from sspkeras_edge.cli.sending import send_options
from sspkeras_edge.cli.surveying import survey_options
from sspkeras_edge.service.settings import Settings

# Before NumPy loads: on matrices this small, its threads only spin, and triple the CPU time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

_POSITIVE = click.FloatRange(0, 1e6, min_open=True)
_option = partial(click.option, show_default=True)


def _number(name: str, kind: click.ParamType, metavar: str, text: str) -> Any:
    default = getattr(Settings, name.removeprefix("--").replace("-", "_"))
    return _option(name, type=kind, default=default, metavar=metavar, help=text)


@click.command()
@_option("--state", required=True, type=Path, metavar="DIR", help="The vehicle's store.")
@_option("--model", type=Path, metavar="FILE", help="Use this, not the installed or built-in one.")
@_option("--watch", type=Path, metavar="DIR", help="Take packets and cast files put here.")
@_option("--modem", metavar="PORT", help="An Iridium 9602 or 9603, which no one else may use.")
@_number("--modem-baud", click.IntRange(600, 115200), "RATE", "The modem's baud rate.")
@_number("--check-every", _POSITIVE, "HOURS", "Between mailbox checks.")
@_number("--checks-per-day", click.IntRange(1, 1000), "N", "Most paid checks in any 24 hours.")
@_number("--retry-every", _POSITIVE, "SECONDS", "After a failed check, unless just surfaced.")
@_option("--nmea", metavar="PORT|udp:[HOST:]PORT", help="Where position and time come from.")
@_number("--nmea-baud", click.IntRange(600, 921600), "RATE", "The NMEA port's baud rate.")
@_option("--ctd", metavar="PORT|udp:[HOST:]PORT", help="Where a CTD's lines come from.")
@_option("--ctd-columns", metavar="LIST", help="Such as temperature,conductivity:S/m,pressure.")
@_number("--ctd-baud", click.IntRange(600, 921600), "RATE", "The CTD port's baud rate.")
@_option("--at", metavar="LAT,LON", help="The position until there is a fix.")
@_option("--time", metavar="T", help="The true time now, until there is a fix.")
@_option("--listen", default=Settings.listen, metavar="[HOST:]PORT", help="For UDP queries.")
@_option(
    "--out",
    type=Path,
    multiple=True,
    metavar="FILE",
    help="A profile file to keep current; may be repeated.  [default: DIR/profile.json]",
)
@_number("--every", _POSITIVE, "SECONDS", "Between rewrites of the profile files.")
@_number(
    "--step",
    click.FloatRange(0.1, 1000),
    "METRES",
    "Their depth step, in place of the model's levels.",
)
@_number("--bottom-depth", _POSITIVE, "METRES", "The seabed, for formats that need it.")
@_option("--overwrite", is_flag=True, help="Replace --out files that aren't earlier estimates.")
@survey_options(hull=False)
@send_options
def command(**options: Any) -> None:
    """Run unattended: take packets, fixes and samples; keep a profile; answer UDP queries."""
    import logging

    from sspkeras_edge.service.loop import run

    logging.basicConfig(level=logging.INFO, format="%(levelname)s: %(message)s")
    run(Settings(**options))
