"""Checks that a model gives, on this computer, the answers that were stored in it at export."""

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.inference.model import Model


def selftest(model: Model) -> float:
    """The largest difference from the stored answers, in m/s. Raises if it is too large."""
    vectors = model.description.get("selftest")
    if not vectors or not vectors["inputs"]["latitude"]:
        raise InputError(f"{model.path}: the model holds no test vectors")
    inputs = {name: np.array(rows, np.float32) for name, rows in vectors["inputs"].items()}
    answers = model.run(inputs)
    largest = 0.0
    for name, stored in vectors["outputs"].items():
        expected = np.array(stored, float)
        found = answers[name].reshape(expected.shape)
        difference = np.where(np.isnan(found) & np.isnan(expected), 0, abs(found - expected)).max()
        allowed = 0 if name == "status" else vectors["tolerance"]
        if not difference <= allowed:
            raise InputError(
                f"{model.path}: failed its self-test: "
                f"{name} is off by {difference:.3g}, and {allowed:g} is allowed"
            )
        largest = max(largest, float(difference))
    return largest
