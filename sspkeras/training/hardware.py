"""Where training runs, and in what precision."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import keras
import tensorflow as tf


@dataclass(frozen=True)
class Hardware:
    name: str
    precision: str
    strategy: tf.distribute.Strategy

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Layers built inside are mirrored on every device, and compute in this precision."""
        before = keras.config.dtype_policy()
        keras.config.set_dtype_policy(self.precision)
        try:
            with self.strategy.scope():
                yield
        finally:
            keras.config.set_dtype_policy(before)


def best_precision(compute_capability: tuple[int, int] | None) -> str:
    """NVIDIA's tensor cores came with capability 7, and their bfloat16 with 8."""
    if compute_capability is None or compute_capability < (7, 0):
        return "float32"
    return "mixed_bfloat16" if compute_capability >= (8, 0) else "mixed_float16"


def choose_hardware(precision: str, devices: Sequence[str] | None = None) -> Hardware:
    """Every GPU, or else the CPU, unless logical `devices` are named."""
    gpus = [
        tf.config.experimental.get_device_details(g) for g in tf.config.get_visible_devices("GPU")
    ]
    if precision == "auto":
        capabilities = [gpu.get("compute_capability", (0, 0)) for gpu in gpus]
        precision = best_precision(min(capabilities, default=None))
    name = ", ".join(devices or [gpu.get("device_name", "GPU") for gpu in gpus]) or "CPU"
    devices = devices or [device.name for device in tf.config.list_logical_devices("GPU")]
    several = len(devices) > 1
    strategy = tf.distribute.MirroredStrategy(devices) if several else tf.distribute.get_strategy()
    return Hardware(name, precision, strategy)


def gpu_memory() -> int | None:
    """Bytes on the smallest GPU, each of which holds the whole network."""
    from tensorflow.python.client.device_lib import list_local_devices

    if not tf.config.get_visible_devices("GPU"):
        return None
    return min(d.memory_limit for d in list_local_devices() if d.device_type == "GPU")
