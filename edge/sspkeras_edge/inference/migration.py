"""What a model file of an older format lacks, worked out from what it has.

Format 1 has no `history` output. Format 2 added it.
"""

from collections.abc import Callable

import numpy as np

from sspkeras_edge.inference.stencil import SST_RANGE, Arrays, Stencils

_TEMPERATE_SPEED = 1515.0  # m/s: surface water of about 18 degrees


def history_of_format_1(run: Callable[[Arrays], Arrays], inputs: Arrays) -> np.ndarray:
    """The seasonal history, which that format's guard answers when it disbelieves the SST.

    So warm water is given the coldest SST that can be sent, and cold water the warmest.
    """
    missing = Stencils.missing(len(inputs["latitude"]))
    inputs = inputs | missing.model_inputs("sst") | missing.model_inputs("sea_level")
    warm = run(inputs)["sound_speed"][:, 0] > _TEMPERATE_SPEED
    incredible = Stencils.of_readings(np.where(warm, *SST_RANGE))
    return run(inputs | incredible.model_inputs("sst"))["sound_speed"]
