"""The options that describe a multibeam survey."""

from functools import wraps
from typing import Any

import click

from sspkeras_edge.cli.options import Command, Decorator

_OPTIONS = {
    "draft": (float, "METRES", "The transducer's depth.  [default: 0]"),
    "tolerance": (str, "PERCENT|ORDER", "Depth error allowed, or an IHO order.  [default: 0.25]"),
    "swath": (float, "DEGREES", "The outermost beam that you want.  [default: 65]"),
    "hull_speed": (float, "M/S", "What the sensor at the transducer reads."),
}


def survey_options(*, hull: bool = True) -> Decorator:
    """Gives a command one argument, `survey`, which is None if none of the options was typed."""
    names = [name for name in _OPTIONS if hull or name != "hull_speed"]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_survey(**options: Any) -> None:
            from sspkeras_edge.acoustics import Survey, check_bottom_depth, check_draft

            typed = {name: value for name in names if (value := options.pop(name)) is not None}
            survey = Survey(**typed) if typed else None
            if survey and (bottom_depth := options["bottom_depth"]) is not None:
                check_bottom_depth(bottom_depth)
                check_draft(survey.draft, bottom_depth)
            command(survey=survey, **options)

        decorated: Command = with_survey
        for name in reversed(names):
            kind, metavar, text = _OPTIONS[name]
            flag = f"--{name.replace('_', '-')}"
            decorated = click.option(flag, type=kind, metavar=metavar, help=text)(decorated)
        return decorated

    return decorate
