"""Many small sums and scalings as one matrix product.

A microcontroller pays about 200 bytes of memory for each operation, however small, and has room
for some 300. So fusion and decoding work on rows of values, and gather their arithmetic here.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

Formula = Callable[..., Sequence[np.ndarray]]


def affine(formula: Formula, *tensors: tf.Tensor) -> tf.Tensor:
    """The parts of `formula(*tensors)`, joined along the last axis.

    The formula is given arrays in place of the tensors. It may slice their last axis, scale and
    add, but never multiply one by another. A NaN spoils its whole row.
    """
    return _apply(formula, tensors)[0]


def affine_parts(formula: Formula, *tensors: tf.Tensor) -> list[tf.Tensor]:
    """As `affine`, with the parts kept apart."""
    return tf.split(*_apply(formula, tensors), -1)


def floats(values: ArrayLike) -> Any:
    """A constant for a float32 graph."""
    return np.asarray(values, np.float32)


def _apply(formula: Formula, tensors: Sequence[tf.Tensor]) -> tuple[tf.Tensor, list[int]]:
    ends = np.cumsum([tensor.shape[-1] for tensor in tensors])
    zero_then_units = np.eye(ends[-1] + 1, ends[-1], -1)
    parts = formula(*np.split(zero_then_units, ends[:-1], 1))
    images = np.hstack(parts)
    matrix, offset = floats(images[1:] - images[0]), floats(images[0])
    return tf.concat(tensors, -1) @ matrix + offset, [part.shape[1] for part in parts]
