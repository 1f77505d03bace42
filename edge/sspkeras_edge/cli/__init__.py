"""The `sspkeras-edge` program."""

from sspkeras_edge.cli.group import Commands

main = Commands(
    __name__,
    ("estimate", "receive", "run", "install", "selftest"),
    help="Estimate sound speed profiles on board, from SST sent by satellite link.",
)
