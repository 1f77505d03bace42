"""The `sspkeras-edge` program."""

from sspkeras_edge.cli.cast_notes import note_casts
from sspkeras_edge.cli.group import Commands
from sspkeras_edge.cli.options import (
    cast_defaults,
    cast_place_options,
    dated_sst,
    input_options,
    note_unused_reading,
    profile_options,
)
from sspkeras_edge.cli.surveying import survey_options

__all__ = [
    "Commands",
    "cast_defaults",
    "cast_place_options",
    "dated_sst",
    "input_options",
    "main",
    "note_casts",
    "note_unused_reading",
    "profile_options",
    "survey_options",
]

main = Commands(
    __name__,
    ("estimate", "inspect", "receive", "run", "install", "selftest"),
    help="Estimate sound speed profiles on board, from SST sent by satellite link.",
)
