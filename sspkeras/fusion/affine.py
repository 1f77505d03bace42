"""Named quantities side by side in one tensor, and their sums and scalings as one matrix product.

A microcontroller pays about 200 bytes of memory for each operation, however small, and has room
for some 300. So fusion and decoding work on rows of values, and gather their arithmetic here.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

Formula = Callable[..., Sequence[np.ndarray]]
Columns = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Named:
    """A (batch, n, m) tensor with a name for each entry along `axis`, which is 1 or 2."""

    tensor: tf.Tensor
    names: Sequence[str]
    axis: int = 2

    @staticmethod
    def join(*parts: "Named") -> "Named":
        tensor = tf.concat([part.tensor for part in parts], parts[0].axis)
        return Named(tensor, [name for part in parts for name in part.names], parts[0].axis)

    def pick(self, *names: str) -> tf.Tensor:
        if list(names) == list(self.names):
            return self.tensor
        places = [self.names.index(name) for name in names]
        if places == list(range(places[0], places[-1] + 1)):  # LiteRT slices faster than it gathers
            span = slice(places[0], places[-1] + 1)
            return self.tensor[:, span] if self.axis == 1 else self.tensor[:, :, span]
        return tf.gather(self.tensor, places, axis=self.axis)

    def times(self, factor: tf.Tensor, prefix: str) -> "Named":
        return replace(self, tensor=self.tensor * factor, names=[prefix + n for n in self.names])

    def across(self) -> "Named":
        """A column, (batch, n, 1), as a row."""
        return Named(tf.reshape(self.tensor, (-1, 1, len(self.names))), self.names)

    def mapped(self, formula: Callable[[Columns], Columns]) -> "Named":
        """`affine`, for a formula that takes and gives quantities by name."""

        def by_name(values: np.ndarray) -> Columns:
            return formula({name: values[:, [n]] for n, name in enumerate(self.names)})

        names = list(by_name(np.zeros((1, len(self.names)))))
        return Named(affine(lambda values: list(by_name(values).values()), self.tensor), names)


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


def all_of(conditions: tf.Tensor) -> tf.Tensor:
    """`reduce_all` over the last axis, which only the newest tflite-micro has."""
    return tf.reduce_sum(tf.where(conditions, 0.0, 1.0), -1, keepdims=True) <= 0


def flat(tensor: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tensor, (-1, tensor.shape[1] * tensor.shape[2]))


def _apply(formula: Formula, tensors: Sequence[tf.Tensor]) -> tuple[tf.Tensor, list[int]]:
    """What the formula makes of zero is the offset, and of each unit vector, the matrix."""
    ends = np.cumsum([tensor.shape[-1] for tensor in tensors])
    zero_then_units = np.eye(ends[-1] + 1, ends[-1], -1)
    parts = formula(*np.split(zero_then_units, ends[:-1], 1))
    images = np.hstack(parts)
    matrix, offset = floats(images[1:] - images[0]), floats(images[0])
    return tf.concat(tensors, -1) @ matrix + offset, [part.shape[1] for part in parts]
