"""The paper's RMSE loss, and what teaches the compact network its own uncertainty."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from keras import ops

from sspkeras.levels import thickness

# In units of the local variability: the least independent error of a level, and a usual one.
ERROR_UNITS = 0.03, 0.3
SPREAD_WEIGHT = 0.2
MEAN_ABSOLUTE = np.sqrt(2 / np.pi)  # a normal error's, in standard deviations


def profile_rmse(error: Any, weight: Any) -> Any:
    """Each profile's RMSE. `weight` is each level's thickness, 0 where nothing was measured."""
    return ops.sqrt(ops.sum(weight * error**2, 1) / (ops.sum(weight, 1) + 1e-6) + 1e-8)


def independent_error(raw: Any, units: Sequence[float] = ERROR_UNITS) -> Any:
    least, usual = units
    return least + usual * ops.exp(ops.minimum(raw, 4))


def build_loss(depth: np.ndarray) -> Callable[[Any, Any], Any]:
    """The loss for the targets that `sspkeras.training.pipeline` makes.

    A core that gives only a correction gets the RMSE in m/s, as in the paper. One that also gives
    a covariance is scored before and after it is shown the `dived` levels, as it will be used.
    """
    metres = thickness(depth).astype(np.float32)

    def loss(target: Any, output: Any) -> Any:
        expected, departure, variability, measured, dived = ops.unstack(target, axis=2)
        if output.shape[2] == 1:
            return profile_rmse((departure - output[:, :, 0]) * variability, measured * metres)
        # Relative to the local variability, so that calm waters count as much as eddying ones.
        relative = variability / profile_rmse(variability, metres[None])[:, None]
        noise, factors = independent_error(output[:, :, 1]) ** 2, output[:, :, 2:]
        error, below = departure - output[:, :, 0], measured - dived
        shift, variance = _after_dive(ops.stop_gradient(error), factors, dived / noise)
        before = profile_rmse((expected - output[:, :, 0]) * relative, measured * metres)
        after = profile_rmse((error - shift) * relative, below * metres)
        unlikeliness = _negative_log_likelihood(error, noise + ops.sum(factors**2, 2), measured)
        unlikeliness += _negative_log_likelihood(error - shift, noise + variance, below)
        return before + after + SPREAD_WEIGHT * unlikeliness

    return loss


def _negative_log_likelihood(error: Any, variance: Any, scored: Any) -> Any:
    """Laplace's, which a few wild profiles can't dominate."""
    spread = MEAN_ABSOLUTE * ops.sqrt(variance)
    by_level = ops.abs(error) / spread + ops.log(spread)
    return ops.sum(by_level * scored, 1) / (ops.sum(scored, 1) + 1e-6)


def _after_dive(error: Any, factors: Any, precision: Any) -> tuple[Any, Any]:
    """The change in each level, and its remaining shared variance, once some have been measured."""
    weighted = ops.swapaxes(factors * precision[:, :, None], 1, 2)
    covariance = _inverse(ops.matmul(weighted, factors) + ops.eye(factors.shape[2]))
    gain = ops.matmul(factors, covariance)
    shift = ops.matmul(gain, ops.matmul(weighted, error[:, :, None]))[:, :, 0]
    return shift, ops.relu(ops.sum(gain * factors, 2))


@ops.custom_gradient
def _inverse(matrix: Any) -> Any:
    """Gauss-Jordan on small positive definite matrices: far quicker to compile than LU."""
    inverse, size = matrix, matrix.shape[1]
    for unit in np.eye(size, dtype=np.float32):
        k = int(unit.argmax())
        column, row = inverse[:, :, k : k + 1], inverse[:, k : k + 1]
        inverse = inverse - (column - unit[:, None]) * (row + unit) / row[:, :, k : k + 1]

    def gradient(*arguments: Any, upstream: Any = None) -> Any:
        upstream = arguments[0] if upstream is None else upstream
        return -ops.matmul(ops.matmul(inverse, upstream), inverse)

    return inverse, gradient
