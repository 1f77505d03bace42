"""The default network: SA-MDF-CNN cut down to some 35,000 weights."""

from typing import Any

import keras
from keras import layers

LEVELS_PER_TOKEN = 3


def build_compact(
    shapes: dict[str, tuple[int, ...]],
    *,
    attention: bool = True,
    width: int = 32,
    hidden: int = 72,
    state_size: int = 48,
    patterns: int = 12,
    rank: int = 16,
    dropout: float = 0.15,
) -> keras.Model:
    """The core, in stock layers, for the features that `sspkeras.fusion.features` declares.

    Out comes (depth, 2 + rank), in units of the local variability: the correction, the logarithm
    of the independent error, and the factors of the shared error.
    """
    inputs = {name: keras.Input(shape, name=name) for name, shape in shapes.items()}
    levels = shapes["column"][0]
    tokens, channels = -(-levels // LEVELS_PER_TOKEN), 2 + rank

    def dense(name: str, units: int, x: Any, activation: str | None = None, **options: Any) -> Any:
        return layers.Dense(units, activation, name=name, **options)(x)

    def shaped(name: str, shape: tuple[int, ...], x: Any) -> Any:
        return layers.Reshape(shape, name=name)(x)

    def modulated(name: str, x: Any) -> Any:
        """The surface scales and shifts every token."""
        gain = dense(
            f"{name}_gain", width, state, kernel_initializer="zeros", bias_initializer="ones"
        )
        shift = dense(f"{name}_shift", width, state)
        x = layers.Multiply(name=f"{name}_scaled")(
            [x, shaped(f"{name}_gains", (1, 1, width), gain)]
        )
        return layers.Add(name=name)([x, shaped(f"{name}_shifts", (1, 1, width), shift)])

    pattern = layers.Conv2D(patterns, 2, activation="swish", name="pattern")(inputs["surroundings"])
    pattern = shaped("pattern_flat", (4 * patterns,), pattern)
    state = layers.Concatenate(name="surface")([pattern, inputs["context"]])
    state = layers.Dropout(dropout, name="dropout")(dense("surface_hidden", hidden, state, "swish"))
    state = dense("state", state_size, state, "swish")
    # Through so narrow a neck, the biases that follow act as an embedding of depth.
    neck = dense("neck", 2, state, "tanh")

    padding = ((0, tokens * LEVELS_PER_TOKEN - levels), (0, 0))
    x = layers.ZeroPadding2D(padding, name="padded")(inputs["column"])
    x = layers.Conv2D(width, (LEVELS_PER_TOKEN, 1), (LEVELS_PER_TOKEN, 1), name="tokens")(x)
    embedding = shaped("depths", (tokens, 1, width), dense("depth", tokens * width, neck))
    x = modulated("first", layers.Add(name="embedded")([x, embedding]))
    x = layers.Activation("swish", name="activated")(x)
    if attention:
        sequence = shaped("sequence", (tokens, width), x)
        attended = layers.MultiHeadAttention(2, width // 2, name="attention")(sequence, sequence)
        x = layers.Add(name="with_attention")([x, shaped("attended", (tokens, 1, width), attended)])
    local = layers.Conv2D(
        width * 3 // 2, (3, 1), padding="same", activation="swish", name="convolution"
    )(x)
    x = layers.Add(name="with_convolution")([x, layers.Conv2D(width, 1, name="mixing")(local)])
    x = modulated("second", x)

    small = keras.initializers.RandomNormal(stddev=0.01)
    x = layers.Conv2D(LEVELS_PER_TOKEN * channels, 1, kernel_initializer=small, name="levels")(x)
    x = shaped("by_level", (tokens * LEVELS_PER_TOKEN, channels), x)
    x = layers.Cropping1D(padding[0], name="cropped")(x) if padding[0][1] else x
    usual = shaped("usual_by_level", (levels, channels), dense("usual", levels * channels, neck))
    outputs = layers.Add(name="departure", dtype="float32")([x, usual])
    return keras.Model(inputs, outputs, name="core")
