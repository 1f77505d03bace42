"""On PYTHONPATH, this takes from every Python process the modules that Windows lacks."""

import sys

sys.modules.update(dict.fromkeys(["fcntl", "termios", "tty", "pty", "resource"]))
