"""Silencing native libraries, whose messages no Python setting reaches."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


@contextmanager
def no_standard_error() -> Iterator[TextIO]:
    """Send standard error nowhere meanwhile, and give that sink."""
    sys.stderr.flush()
    with os.fdopen(os.dup(2), "w") as kept, Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield nowhere
        finally:
            sys.stderr.flush()
            os.dup2(kept.fileno(), 2)
