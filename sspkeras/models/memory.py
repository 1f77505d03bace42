"""Refusing the paper's network, before it is built, at a depth step that would not fit."""

from sspkeras.config import Config
from sspkeras.levels import model_levels
from sspkeras.models.paper import FILTERS, HEADS, parameter_count
from sspkeras_edge.errors import InputError

RUNTIME_BYTES = 4e9  # TensorFlow, the atlas and the tables
# Float32 copies of each weight. A device holds the weight, its gradient, Adam's two moments and
# their temporaries; the host also holds the best weights so far, a checkpoint and the export.
DEVICE_COPIES, HOST_COPIES = 7, 6
STEPS = (1, 2, 3, 4, 5, 8, 10, 20, 25, 40, 50, 100)


def host_memory() -> int:
    """Bytes that this process may use, which in a container is less than the computer has."""
    from distributed.system import memory_limit  # which takes half a second

    return memory_limit()


def needed_bytes(levels: int, batch_size: int) -> tuple[float, float]:
    """On the training device, and on the host besides."""
    weights = 4 * parameter_count(levels)
    activations = 4 * batch_size * 4 * (HEADS * levels**2 + 5 * FILTERS * levels)
    return DEVICE_COPIES * weights + activations, HOST_COPIES * weights + RUNTIME_BYTES


def check_memory(config: Config, host: int, gpu: int | None) -> None:
    def fits(levels: int) -> bool:
        on_device, on_host = needed_bytes(levels, config.training.batch_size)
        return on_device <= gpu and on_host <= host if gpu else on_device + on_host <= host

    levels = len(config.depth.levels)
    if config.network.architecture != "paper" or fits(levels):
        return
    step = next((s for s in STEPS if fits(len(model_levels(config.depth.max, s)))), None)
    needed = sum(needed_bytes(levels, config.training.batch_size))
    have = f"{host / 1e9:.0f} GB" + (f" and a GPU of {gpu / 1e9:.0f} GB" if gpu else "")
    raise InputError(
        f"the paper's network on {levels} levels has {parameter_count(levels) / 1e6:,.0f} M "
        f"parameters and needs about {needed / 1e9:.0f} GB, but this machine has {have}; "
        + (f"`depth: step: {step}` would fit" if step else "no depth step would fit")
    )
