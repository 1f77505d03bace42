"""SA-MDF-CNN as its paper lays it out. docs/paper.md says which readings were taken."""

import keras
from keras import layers

HEADS, KEY_CHANNELS, FILTERS = 8, 32, 256


def build_paper(shapes: dict[str, tuple[int, ...]], *, attention: bool) -> keras.Model:
    """(depth, 6, 8) fusion samples to (depth, 1) corrections, over the local variability."""
    shape = shapes["sample"]
    levels = shape[0]
    x = sample = keras.Input(shape, name="sample")
    if attention:
        tokens = layers.Reshape((levels, shape[1] * shape[2]), name="sequence")(x)
        x = layers.MultiHeadAttention(HEADS, KEY_CHANNELS, name="attention")(tokens, tokens)
        x = layers.Reshape(shape, name="attended")(x)
    x = layers.Conv2D(FILTERS, 2, activation="relu", name="convolution")(x)
    x = layers.MaxPooling2D(2, 2, name="pooling")(x)
    x = layers.Reshape((_pooled(levels),), name="flat")(x)
    x = layers.Dense(levels, kernel_initializer="zeros", name="profile")(x)
    outputs = layers.Reshape((levels, 1), name="departure", dtype="float32")(x)
    return keras.Model({"sample": sample}, outputs, name="core")


def parameter_count(levels: int, attention: bool = True) -> int:
    """Known without building the network, which may be too large to build."""
    projections = 4 * 48 * HEADS * KEY_CHANNELS + 3 * HEADS * KEY_CHANNELS + 48
    return attention * projections + (2 * 2 * 8 + 1) * FILTERS + (_pooled(levels) + 1) * levels


def _pooled(levels: int) -> int:
    return (levels - 1) // 2 * 2 * FILTERS
