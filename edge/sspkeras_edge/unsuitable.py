"""The error for a sound file that isn't the kind wanted."""

from sspkeras_edge.errors import InputError


class Unsuitable(InputError):
    """A file lacks something. Among files that have it, it can be passed over and counted."""

    def __init__(self, source: object, reason: str, advice: str = "") -> None:
        super().__init__(source, reason, advice)
        self.reason = reason

    def __str__(self) -> str:
        source, reason, advice = self.args
        return f"{source}: {reason}" + (f"; {advice}" if advice else "")
