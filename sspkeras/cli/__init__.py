"""The `sspkeras` program."""

from sspkeras_edge.cli import Commands

main = Commands(
    __name__,
    ("predict", "section", "init", "fetch", "train", "evaluate", "export", "pack", "inspect"),
    help="Estimate ocean sound speed profiles from satellite sea-surface temperature.",
)
