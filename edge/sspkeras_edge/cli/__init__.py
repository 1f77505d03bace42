"""The `sspkeras-edge` program."""

from sspkeras_edge.cli.common import Commands, cast_defaults, note_unused_casts, profile_options

__all__ = ["Commands", "cast_defaults", "main", "note_unused_casts", "profile_options"]

main = Commands(
    __name__,
    ("estimate", "receive", "run", "install", "selftest"),
    help="Estimate sound speed profiles on board, from SST sent by satellite link.",
)
