"""The errors that users are meant to see, and silence for the messages that they are not."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


class InputError(ValueError):
    """Something given to sspkeras can't be used. The message is one line, and names the cause.

    Examples
    --------
    >>> from sspkeras_edge import Estimator
    >>> try:
    ...     Estimator().estimate(24.5, 162.5, "2026-08-01", sst=302.2)
    ... except InputError as error:
    ...     print(error)
    SST 302.2 is not between -3 and 40 Celsius; is it in kelvin?
    """


class Unsuitable(InputError):
    """A file lacks something. Among files that have it, it can be passed over and counted."""

    def __init__(self, source: object, reason: str, advice: str = "") -> None:
        super().__init__(source, reason, advice)
        self.reason = reason

    def __str__(self) -> str:
        source, reason, advice = self.args
        return f"{source}: {reason}" + (f"; {advice}" if advice else "")


def check_format(version: object, newest: int, subject: str) -> None:
    """The rule for all that is stored: every format up to `newest` opens, and no later one."""
    if not isinstance(version, int) or version < 1:
        raise InputError(f"{subject} format {version} does not exist, so this is damaged")
    if version > newest:
        raise InputError(f"{subject} format {version} needs a newer sspkeras")


@contextmanager
def no_standard_error() -> Iterator[TextIO]:
    """Drop what native libraries print, which no Python setting reaches. Gives the sink."""
    sys.stderr.flush()
    with os.fdopen(os.dup(2), "w") as kept, Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield nowhere
        finally:
            sys.stderr.flush()
            os.dup2(kept.fileno(), 2)
