"""The depths on which the filter works: as fine as a cast, whatever the model's levels."""

import numpy as np

# Down to each depth, the metres between nodes.
_SPACING = {20: 0.25, 50: 0.5, 200: 1, 400: 2, 1000: 5, 2000: 10, 11_750: 250}
_TOPS = [0, *_SPACING]
NODES = np.concatenate(
    [
        np.arange(top, *below, dtype=float)
        for top, below in zip(_TOPS, _SPACING.items(), strict=False)
    ]
)
NODES_A_LAYER = 20
_BETWEEN = (NODES[1:] + NODES[:-1]) / 2


def nearest_node(depth: np.ndarray) -> np.ndarray:
    return _BETWEEN.searchsorted(depth)
