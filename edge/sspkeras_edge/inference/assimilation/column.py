"""Joining the legs' evidence to the model's estimate, through the model's covariance with depth.

The evidence is measured against the model's answer with no SST or sea level. So it is independent
of them, and what both know of today's water is not counted twice.
"""

from typing import NamedTuple

import numpy as np

from sspkeras_edge.inference.assimilation.background import Background
from sspkeras_edge.inference.assimilation.kriging import Evidence
from sspkeras_edge.inference.assimilation.nodes import NODES, nearest_node
from sspkeras_edge.inference.assimilation.scales import Scales

_MOST_KNOTS = 56  # of the model's levels
_STRETCHED = np.log(NODES + 150)  # the ocean's layers thicken with depth about like this
_LEAST_EXPLAINED = 1e-4
_SALINITY_REACH = 0.3  # of a measured departure, beyond the samples, in `_STRETCHED` depth


class Column(NamedTuple):
    """The corrected estimate: on the nodes, and `factors` on the model's levels."""

    change: np.ndarray
    variance: np.ndarray
    salinity: np.ndarray
    factors: np.ndarray


def update(
    evidence: Evidence, plain: Background, model: Background, levels: np.ndarray, scales: Scales
) -> Column:
    """The Kalman update of `model`, which saw the surface inputs that `plain` did not."""
    seen = evidence.covered.nonzero()[0]
    speed, salinity, remaining, prior, doubt = (values[seen] for values in evidence[:-1])
    # As a reading with an error, which by itself would lead to the kriged mean and variance.
    explained = np.maximum(1 - remaining / prior, _LEAST_EXPLAINED)
    reading = speed / explained - (model.speed - plain.speed)[seen]
    error = remaining / explained

    beyond = abs(_STRETCHED - _STRETCHED[seen[_nearest(seen)]])
    strange = np.maximum(prior - plain.variance[seen], 0) * np.sqrt(explained)
    # Far from the legs, today's SST and sea level have the last word on what they measure.
    strange *= np.minimum(model.variance / plain.variance, 1)[seen] ** (1 - explained)
    strange = np.interp(NODES, NODES[seen], strange) * np.exp(-beyond / scales.strange_reach)
    before = model.variance + strange
    # A departure somewhat larger than usual still has the usual shape with depth.
    strange = np.maximum(strange - scales.strange_room * model.variance, 0)
    gain = before[seen] / (before[seen] + error)  # if each depth stood alone

    is_knot = np.zeros(len(NODES), bool)
    is_knot[nearest_node(levels[:: -(-len(levels) // _MOST_KNOTS)])] = True
    gaps = (np.diff(seen) > 1).nonzero()[0]
    is_knot[seen[[0, -1, gain.argmax(), *gaps, *(gaps + 1)]]] = True
    knots, used = is_knot.nonzero()[0], is_knot[seen]
    observed = knots.searchsorted(seen[used])

    to_knots = _interpolation(levels, NODES[knots])
    factors = to_knots @ model.factors
    covariance = _covariance(knots, factors, model.variance[knots], strange[knots], scales)
    at = seen[used]
    alike = _covariance(
        at, to_knots[observed] @ plain.factors, plain.variance[at], strange[at], scales
    )
    # The readings' errors go together as the model's do, and leave each depth its own gain.
    scale = np.sqrt((1 / gain[used] - 1) * covariance.diagonal()[observed] / alike.diagonal())
    cross = covariance[:, observed]
    inverse = np.linalg.inv(cross[observed] + scale[:, None] * alike * scale)
    kalman_gain = cross @ inverse
    at_knots = kalman_gain @ reading[used]

    # Between knots, each measured node keeps its own detail, the more so the surer it is.
    alone, left = gain * reading, gain * error
    # And depths tell on each other only as far as some are better known than others.
    behind = ((explained.max() - explained) / (1 - explained))[used]
    together, leeway = behind * (at_knots[observed] - alone[used]), np.sqrt(left)
    at_knots[observed] = alone[used] + together
    change = np.interp(NODES, NODES[knots], at_knots)
    change[seen] = alone + leeway * np.interp(NODES[seen], NODES[at], together / leeway[used])
    kept = 1 - np.vecdot(kalman_gain, cross) / covariance.diagonal()
    variance = before * np.interp(NODES, NODES[knots], np.maximum(kept, 0))
    variance[seen] = left + doubt

    salinity = np.interp(NODES, NODES[seen], salinity) * np.exp(-beyond / _SALINITY_REACH)
    factors = factors[observed]
    unexplained = (1 + 1e-6) * np.eye(factors.shape[1]) - factors.T @ inverse @ factors
    factors = model.factors @ np.linalg.cholesky(unexplained)
    most = np.interp(levels, NODES, np.sqrt(variance)) ** 2
    factors *= np.sqrt(most / np.maximum(np.vecdot(factors, factors), most))[:, None]
    return Column(change, variance, np.maximum(plain.salinity + salinity, 0), factors)


def _nearest(nodes: np.ndarray) -> np.ndarray:
    """For every node, which of these is nearest."""
    return ((nodes[1:] + nodes[:-1]) / 2).searchsorted(np.arange(len(NODES)))


def _interpolation(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    index = np.arange(len(source))
    return np.maximum(1 - abs(np.interp(target, source, index)[:, None] - index), 0)


def _covariance(
    nodes: np.ndarray,
    factors: np.ndarray,
    variance: np.ndarray,
    strange: np.ndarray,
    scales: Scales,
) -> np.ndarray:
    fine = np.maximum(variance - np.vecdot(factors, factors), scales.least_fine_share * variance)
    apart = abs(_STRETCHED[nodes, None] - _STRETCHED[nodes])
    covariance = factors @ factors.T
    for part, reach in ((fine, scales.fine_reach), (strange, scales.strange_reach)):
        spread = np.sqrt(part)
        covariance += spread[:, None] * spread * np.exp(apart / -reach)
    return covariance
