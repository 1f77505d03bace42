"""Importing TensorFlow without its start-up chatter, which would bury one-line errors."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from sspkeras_edge.errors import no_standard_error


@contextmanager
def silenced() -> Iterator[None]:
    """Drop what is printed meanwhile, by C++ too, which no Python setting reaches."""
    with no_standard_error() as nowhere, redirect_stdout(nowhere):
        yield


def import_tensorflow() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    with silenced():
        import tensorflow as tf

        tf.config.list_physical_devices()
        tf.get_logger().setLevel("ERROR")
