"""What some legs say of one place and time, depth by depth.

At each depth the legs' departures from the model are weighed by kriging: the best linear guess,
given how alike water is across each distance and time. Those likenesses start as `Scales` has
them, and are rescaled to fit the differences between the legs themselves.
"""

from typing import NamedTuple

import numpy as np

from sspkeras_edge.inference.assimilation.nodes import NODES, NODES_A_LAYER
from sspkeras_edge.inference.assimilation.scales import Scales
from sspkeras_edge.times import DAY_SECONDS

INSTRUMENT_VARIANCE = 0.02**2  # (m/s)^2
BIAS, EDDY, FRONT, TIDE, WAVE = range(5)
_TIDE_DAYS = 12.42 / 24
_HERE_KM, _NOW_SECONDS = 0.07, 60.0  # a typed position or time is no sharper
_ROUGHNESS = 2.0  # the variance of a packet's rounding, over that of internal waves
_LEAST_BIAS_SHARE = 0.05
_PLUME_SURPRISE = 16.0  # squared departure over the model's variance; the rest is taken as local
_LID_METRES = 8.0  # internal waves die away towards the surface
_FACTOR_RANGE = 1e-4, 1e3
_LEARNING_ROUNDS = 2
_PROBES = (np.arange(4) + 0.5) / 4  # the places in a stretch from which variability is learnt
_LAYERS = np.arange(len(NODES) // NODES_A_LAYER + 1)
_NEIGHBOURLY = np.exp(-abs(_LAYERS[:, None] - _LAYERS) / 2)
_SEAM = np.arange(48)
_BLUR_OFFSETS, _BLUR_WEIGHTS = np.linspace(-1.5, 1.5, 5), np.array([3, 6, 7, 6, 3]) / 25
_NEARBY_NODES = np.exp(-abs(np.arange(-15, 16)) / 5)


class Departures(NamedTuple):
    """Measured less modelled, as (leg, node): zero where a leg has not `covered` a node."""

    speed: np.ndarray
    salinity: np.ndarray
    doubt: np.ndarray  # variance that the samples leave, as a share of the waves'
    offset: np.ndarray  # (4, leg, node): from the wanted place and time, in km and seconds
    covered: np.ndarray
    rough: np.ndarray  # by leg: whether it came in a packet


class Evidence(NamedTuple):
    """By node. Where nothing is `covered` the departures are zero."""

    speed: np.ndarray  # the expected departure
    salinity: np.ndarray
    variance: np.ndarray  # that remains
    prior: np.ndarray  # the variance before the legs were weighed
    doubt: np.ndarray  # variance that comes on top
    covered: np.ndarray


def krige(legs: Departures, speed: np.ndarray, variance: np.ndarray, scales: Scales) -> Evidence:
    """`speed` and `variance` are the model's, on the same nodes."""
    # A stretch is a run of nodes in one layer that the same legs cover. They share their weights.
    count, nodes = legs.covered.shape
    begins = np.ones(nodes, bool)
    (legs.covered[:, 1:] != legs.covered[:, :-1]).any(0, out=begins[1:])
    begins[::NODES_A_LAYER] = True
    first, stretch = begins.nonzero()[0], begins.cumsum() - 1
    length = np.bincount(stretch)
    middle = first + length // 2
    present = legs.covered[:, middle].T

    likeness = _likeness(legs.offset[:, :, middle].T, present, NODES[middle], scales)
    sizes = _usual_sizes(legs, speed, variance, scales)[:, middle]
    noise = INSTRUMENT_VARIANCE + _ROUGHNESS * sizes[WAVE, :, None] * legs.rough
    noise += 1e-12 * sizes.sum(0)[:, None]  # for rounding, if the water is wildly strange
    noise = np.eye(count) * np.where(present, noise, 1)[:, None]
    if count > 1:
        sizes *= _learnt(legs.speed, first, length, present, sizes, likeness, noise, scales)

    covariance = np.einsum("ks,ksij->sij", sizes, likeness)
    to_here, prior = covariance[:, :-1, -1], covariance[:, -1, -1]
    weights = np.linalg.solve(covariance[:, :-1, :-1] + noise, to_here[..., None])[..., 0]
    remaining = np.maximum(prior - np.vecdot(weights, to_here), INSTRUMENT_VARIANCE / count)

    covered, by_node = np.asarray(legs.covered.any(0)), weights.T[:, stretch]
    departures = np.array([legs.speed, legs.salinity])
    expected = np.einsum("ln,qln->qn", by_node, departures)
    expected += _seams(departures, weights, present, first, remaining[stretch], scales)
    # A lone leg shows no heave, and keeps its shape.
    heave = (remaining / sizes[TIDE:].sum(0) * (present.sum(1) > 1))[stretch]
    speed, salinity = _blurred(expected, covered, heave, scales)
    shares = by_node.clip(0, 1)
    doubt = (shares * legs.doubt).sum(0) * sizes[WAVE, stretch]
    # Legs of the very same place and time may still disagree.
    at_hand = np.maximum(1 - 10 * remaining / sizes[WAVE], 0)[stretch]
    doubt += at_hand * (shares * (legs.speed - speed) ** 2).sum(0)
    return Evidence(speed, salinity, remaining[stretch], prior[stretch], doubt, covered)


def _likeness(
    offset: np.ndarray, present: np.ndarray, depth: np.ndarray, scales: Scales
) -> np.ndarray:
    """Correlations as (kind, stretch, leg, leg), with the wanted place as one more leg."""
    stretches, count = present.shape
    events, known = np.zeros((stretches, count + 1, 4)), np.ones((stretches, count + 1))
    events[:, :-1], known[:, :-1] = offset * present[..., None], present
    place, seconds = events[..., :3], events[..., 3]
    place *= 1 - _HERE_KM / np.maximum(np.sqrt(np.vecdot(place, place)), _HERE_KM)[..., None]
    days = np.sign(seconds) * np.maximum(abs(seconds) - _NOW_SECONDS, 0) / DAY_SECONDS
    products, squares = place @ place.mT, np.vecdot(place, place)
    km_squared = np.maximum(squares[:, :, None] + squares[:, None] - 2 * products, 0)
    lag = days[:, :, None] - days[:, None]
    reach = [
        (scales.bias_km, scales.bias_days),
        (scales.eddy_km, scales.eddy_days),
        (scales.front_km, scales.front_days),
        (scales.tide_km, scales.tide_days),
        (scales.wave_km, scales.wave_days),
    ]
    per_km, per_day = np.power(reach, -2.0).T[..., None, None, None]
    per_day = per_day * np.ones((stretches, 1, 1))
    per_day[:FRONT, :, 0, 0] *= (1 + scales.surface_haste * np.exp(-depth / 60)) ** 2
    apart = per_km * km_squared
    apart += per_day * lag**2
    np.sqrt(apart, out=apart)
    likeness = np.exp(-apart)
    likeness[:TIDE] *= 1 + apart[:TIDE]  # Matern's 3/2: smooth, so that a trend carries on
    phase = 2 * np.pi / _TIDE_DAYS * days
    dial = np.stack([np.cos(phase), np.sin(phase)], axis=-1)
    likeness[TIDE] *= dial @ dial.mT  # the cosine of the lag
    likeness *= known[:, :, None] * known[:, None]
    return likeness


def _usual_sizes(
    legs: Departures, speed: np.ndarray, variance: np.ndarray, scales: Scales
) -> np.ndarray:
    """Each kind's variance, as (kind, node), before anything is learnt from differences."""
    count = legs.covered.sum(0)
    mean = legs.speed.sum(0) / np.maximum(count, 1)
    nodes, covered = NODES[: len(mean)], count > 0
    gradient = np.zeros(len(mean))
    gradient[1:] = np.diff(speed + mean) / np.diff(nodes) * (count[1:] == count[:-1])
    steepness = _local_mean(gradient**2, np.ones(len(mean)))
    steepness *= (nodes / (nodes + _LID_METRES)) ** 2
    # Water that the model can't explain is believed, and shows the model to be too sure.
    surprise = _local_mean(mean**2, covered) / variance
    widened = variance * np.maximum(surprise.clip(max=_PLUME_SURPRISE) / scales.usual_surprise, 1)
    plume = variance * np.maximum(surprise - _PLUME_SURPRISE, 0)
    quick = scales.front_share + scales.tide_share + scales.wave_share
    return np.array(
        [
            widened * max(1 - scales.eddy_share - quick, _LEAST_BIAS_SHARE),
            widened * scales.eddy_share,
            variance * scales.front_share + plume,
            variance * scales.tide_share + steepness * scales.tide_heave**2,
            variance * scales.wave_share + steepness * scales.wave_heave**2,
        ]
    )


def _local_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    inner = slice(len(_NEARBY_NODES) // 2, -(len(_NEARBY_NODES) // 2))
    total, weight = (np.convolve(x, _NEARBY_NODES)[inner] for x in (values * weights, weights))
    return total / (weight + 1e-12)


def _learnt(
    departures: np.ndarray,
    first: np.ndarray,
    length: np.ndarray,
    present: np.ndarray,
    sizes: np.ndarray,
    likeness: np.ndarray,
    noise: np.ndarray,
    scales: Scales,
) -> np.ndarray:
    """By how much to multiply `sizes`, so that the legs' differences become likelier.

    There is a factor for each quick kind, and one for each layer; a dozen legs say too little of
    the slow kinds. Each round is a fixed-point step of restricted maximum likelihood: the variance
    seen over the variance expected.
    """
    layer = first // NODES_A_LAYER
    order = np.lexsort((length * (present.sum(1) - 1), layer))
    chosen = order[np.append(np.diff(layer[order]) > 0, True)]  # the most telling in each layer
    probes = first[chosen, None] + (_PROBES * length[chosen, None]).astype(int)
    measured, usual = departures.T[probes].mT, sizes[:, chosen]
    likeness, there = likeness[:, chosen, :-1, :-1], present[chosen].astype(float)
    # What all the legs share says nothing of how they vary, so it is given ample room.
    shared = 100 * usual.sum(0)[:, None, None] * there[:, :, None] * there[:, None]
    fixed, flat = shared + noise[chosen], likeness.reshape(*usual.shape, -1)
    neighbourly = _NEIGHBOURLY[: len(chosen), : len(chosen)]

    factors = np.ones_like(usual)
    for _ in range(_LEARNING_ROUNDS):
        now = usual * factors
        inverse = np.linalg.inv(np.einsum("ks,ksij->sij", now, likeness) + fixed)
        pulls = inverse @ measured
        squares = (pulls @ pulls.mT).reshape(len(chosen), -1) / len(_PROBES)
        seen = np.maximum(np.vecdot(flat, squares) * now * factors, 0)[FRONT:]
        expected = np.maximum(np.vecdot(flat, inverse.reshape(len(chosen), -1)) * now, 0)[FRONT:]
        common = (seen.sum() + 1) / (expected.sum() + 1)
        by_kind = seen.sum(1) + scales.kind_trust * common
        by_kind /= expected.sum(1) + scales.kind_trust
        by_layer = neighbourly @ (seen.T @ (1 / by_kind)) + scales.layer_trust
        by_layer /= neighbourly @ expected.sum(0) + scales.layer_trust
        factors[FRONT:] = (by_kind[:, None] * by_layer).clip(*_FACTOR_RANGE)
    return factors[:, layer]


def _seams(
    departures: np.ndarray,
    weights: np.ndarray,
    present: np.ndarray,
    first: np.ndarray,
    variance: np.ndarray,
    scales: Scales,
) -> np.ndarray:
    """What closes the step where the weights change, as at a leg's end.

    The surer side shows what the other has wrong, and that error fades away from the seam.
    """
    edge = first[1:]
    downward = variance[edge] > variance[edge - 1]
    sure, way = edge - downward, 2 * downward - 1
    gained = np.where(downward[:, None], present[1:] > present[:-1], present[:-1] > present[1:])
    steps = np.vecdot(weights[:-1] - weights[1:], departures.mT[:, sure]) * way * ~gained.any(1)
    nodes = (sure + way)[:, None] + way[:, None] * _SEAM
    inside = (nodes >= 0) & (nodes < len(variance))
    nodes *= inside
    share = np.sqrt(np.minimum(variance[nodes] / variance[nodes[:, :1]], 1)) * inside
    share *= np.exp(-(_SEAM + 0.5) / scales.seam_nodes)
    spread = ((step[:, None] * share).ravel() for step in steps)
    return np.array([np.bincount(nodes.ravel(), values, len(variance)) for values in spread])


def _blurred(
    departures: np.ndarray, covered: np.ndarray, heave: np.ndarray, scales: Scales
) -> list[np.ndarray]:
    """Layers have risen or fallen since they were measured; `heave` is 1 once that is unknown."""
    nodes, heave = NODES[: len(covered)], np.minimum(heave, 25)
    width = scales.blur_metres * heave / np.sqrt(1 + heave) * (1 + nodes / 100)
    moved = nodes + _BLUR_OFFSETS[:, None] * width
    blurred = (np.interp(moved, nodes[covered], values[covered]) for values in departures)
    return [_BLUR_WEIGHTS @ values * covered for values in blurred]
