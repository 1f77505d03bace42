"""The one error that users are meant to see."""


class InputError(ValueError):
    """Something given to sspkeras can't be used. The message is one line, and names the cause."""


def check_format(version: object, newest: int, subject: str) -> None:
    """The rule for all that is stored: every format up to `newest` opens, and no later one."""
    if not isinstance(version, int) or version < 1:
        raise InputError(f"{subject} format {version} does not exist, so this is damaged")
    if version > newest:
        raise InputError(f"{subject} format {version} needs a newer sspkeras")
