"""The one error that users are meant to see."""


class InputError(ValueError):
    """Something given to sspkeras can't be used. The message is one line, and names the cause."""
