"""Run as a program by `verification`: a folder's model on its inputs, under LiteRT alone."""

import sys
from pathlib import Path

import numpy as np

from sspkeras_edge.inference import Model

if __name__ == "__main__":
    sys.modules["tensorflow"] = None  # type: ignore[assignment]  # nothing can lend a Flex op
    folder = Path(sys.argv[1])
    outputs = Model(folder).run(dict(np.load(folder / "inputs.npz")))
    np.savez(folder / "outputs.npz", allow_pickle=False, **outputs)
