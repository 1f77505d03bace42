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
from sspkeras_edge.profile import linear_shares

_MOST_KNOTS = 56  # of the model's levels
_STRETCHED = np.log(NODES + 150)  # the ocean's layers thicken with depth about like this
_LEAST_EXPLAINED = 1e-4
_SALINITY_REACH = 0.3  # of a measured departure, beyond the samples, in `_STRETCHED` depth
_SPEED_A_SALINITY = 1.2  # m/s
_USUAL_CONFLICT = 4.0  # squared, over its variance
_SURE = 0.07  # (m/s)^2: legs that leave less variance than this hardly yield to an SST
# Past a leg's end, the spread grows by this share of the gradient in its last metres, and fades.
_END_METRES, _GRADIENT_SHARE, _LAYER_METRES = 2.0, 0.8, 8.0


class Column(NamedTuple):
    """The corrected estimate: on the nodes, and `factors` on the model's levels."""

    change: np.ndarray
    variance: np.ndarray
    salinity: np.ndarray
    factors: np.ndarray


class _Readings(NamedTuple):
    """The evidence at each measured node, as a reading of the model's error there."""

    nodes: np.ndarray
    values: np.ndarray
    explained: np.ndarray  # the share of the variance that the legs removed
    gain: np.ndarray  # Kalman's, if each depth stood alone


def update(
    evidence: Evidence,
    plain: Background,
    model: Background,
    levels: np.ndarray,
    scales: Scales,
    *,
    has_reading: bool,
) -> Column:
    """The Kalman update of `model`, which saw the surface inputs that `plain` did not.

    `has_reading` says that one of those is a fresh SST, measured here.
    """
    seen = evidence.covered.nonzero()[0]
    speed, salinity, remaining, prior, doubt = (values[seen] for values in evidence[:-1])
    explained = np.maximum(1 - remaining / prior, _LEAST_EXPLAINED)
    beyond = abs(_STRETCHED - _STRETCHED[seen[_nearest(seen)]])

    # The variance that the legs showed the model to lack. Far from them, today's SST and sea level
    # have the last word on what they measure.
    extra = np.maximum(prior - plain.variance[seen], 0) * np.sqrt(explained)
    extra *= np.minimum(model.variance / plain.variance, 1)[seen] ** (1 - explained)
    extra = np.interp(NODES, NODES[seen], extra) * np.exp(-beyond / scales.strange_reach)
    before = model.variance + extra

    # A reading of this value and error would, by itself, lead to the kriged mean and variance.
    values, error = speed / explained - (model.speed - plain.speed)[seen], remaining / explained
    if has_reading:
        error += _outdated(evidence, plain, model, seen)
    readings = _Readings(seen, values, explained, before[seen] / (before[seen] + error))
    # A departure somewhat larger than usual still has the usual shape with depth.
    strange = np.maximum(extra - scales.strange_room * model.variance, 0)
    knots, at_knots, kept, factors = _across_depths(readings, plain, model, strange, levels, scales)

    # Between knots, each measured node keeps its own detail, the more so the surer it is.
    change = np.interp(NODES, NODES[knots], at_knots)
    alone, leeway = readings.gain * values, np.sqrt(readings.gain * error)
    at = _among(seen, knots)
    together = (change[seen] - alone)[at] / leeway[at]
    change[seen] = alone + leeway * np.interp(NODES[seen], NODES[seen[at]], together)
    variance = before * np.interp(NODES, NODES[knots], kept)
    variance[seen] = leeway**2 + doubt
    variance += _past_steep_ends(plain.speed[seen] + speed, seen, explained)

    most = np.interp(levels, NODES, np.sqrt(variance)) ** 2
    factors *= np.sqrt(most / np.maximum(np.vecdot(factors, factors), most))[:, None]
    salinity = np.interp(NODES, NODES[seen], salinity) * np.exp(-beyond / _SALINITY_REACH)
    return Column(change, variance, (plain.salinity + salinity).clip(0, 42), factors)


def _outdated(
    evidence: Evidence, plain: Background, model: Background, seen: np.ndarray
) -> np.ndarray:
    """More variance for legs whose warmth the SST contradicts, as when a front lies between.

    It grows with the doubt that they had, so legs of this place and time still stand.
    """
    warmth = evidence.speed[seen] - _SPEED_A_SALINITY * evidence.salinity[seen]
    conflict, remaining = warmth - (model.speed - plain.speed)[seen], evidence.variance[seen]
    unexplained = conflict**2 - _USUAL_CONFLICT * (remaining + model.variance[seen])
    felt = (2 - 2 * model.variance[seen] / plain.variance[seen]).clip(0, 1)
    return felt * unexplained.clip(0, (remaining / _SURE) ** 2)


def _past_steep_ends(speed: np.ndarray, seen: np.ndarray, explained: np.ndarray) -> np.ndarray:
    """More variance, by node, just beyond samples that stop in a thermocline."""
    depth, nearest = NODES[seen], _nearest(seen)
    offset = NODES - depth[nearest]
    inside = np.interp(depth[nearest] - np.sign(offset) * _END_METRES, depth, speed)
    gradient = (speed[nearest] - inside) / _END_METRES * explained[nearest]
    return (_GRADIENT_SHARE * gradient * offset * np.exp(-abs(offset) / _LAYER_METRES)) ** 2


def _across_depths(
    readings: _Readings,
    plain: Background,
    model: Background,
    strange: np.ndarray,
    levels: np.ndarray,
    scales: Scales,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A few nodes; the change and the share of the variance kept at those; and the new factors."""
    seen = readings.nodes
    gaps = (np.diff(seen) > 1).nonzero()[0]
    is_knot = np.zeros(len(NODES), bool)
    is_knot[nearest_node(levels[:: -(-len(levels) // _MOST_KNOTS)])] = True
    is_knot[seen[np.concatenate([[0, -1, readings.gain.argmax()], gaps, gaps + 1])]] = True
    knots = is_knot.nonzero()[0]
    at, values, explained, gain = (column[is_knot[seen]] for column in readings)
    observed = knots.searchsorted(at)

    to_knots = linear_shares(levels, NODES[knots])
    factors, plain_factors = to_knots @ model.factors, to_knots[observed] @ plain.factors
    covariance = _covariance(knots, factors, model.variance[knots], strange[knots], scales)
    # The readings' errors go together as the model's do, and leave each depth its own gain.
    alike = _covariance(at, plain_factors, plain.variance[at], strange[at], scales)
    scale = np.sqrt((1 / gain - 1) * covariance.diagonal()[observed] / alike.diagonal())
    cross = covariance[:, observed]
    inverse = np.linalg.inv(cross[observed] + scale[:, None] * alike * scale)
    kalman_gain = cross @ inverse
    change = kalman_gain @ values
    # Measured depths tell on each other only as far as some are better known than others.
    behind = (readings.explained.max() - explained) / (1 - explained)
    change[observed] = (1 - behind) * gain * values + behind * change[observed]

    kept = np.maximum(1 - np.vecdot(kalman_gain, cross) / covariance.diagonal(), 0)
    factors = factors[observed]
    unexplained = (1 + 1e-6) * np.eye(factors.shape[1]) - factors.T @ inverse @ factors
    return knots, change, kept, model.factors @ np.linalg.cholesky(unexplained)


def _among(nodes: np.ndarray, knots: np.ndarray) -> np.ndarray:
    return np.bincount(knots, minlength=len(NODES))[nodes] > 0


def _nearest(nodes: np.ndarray) -> np.ndarray:
    """For every node, which of these is nearest."""
    return ((nodes[1:] + nodes[:-1]) / 2).searchsorted(np.arange(len(NODES)))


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
