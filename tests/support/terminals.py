"""A pseudo-terminal stands in for a serial port."""

import os

import pytest


def open_terminal():
    """The instrument's end and the port's. Where there are none, the test is skipped."""
    tty = pytest.importorskip("tty", reason="needs a pseudo-terminal", exc_type=ImportError)
    instrument, port = os.openpty()
    tty.setraw(port)
    return instrument, port
