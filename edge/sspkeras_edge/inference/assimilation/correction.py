"""Running the filter for each of a model's estimates, and putting the results on their depths."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from sspkeras_edge.inference.assimilation import gridding, legs
from sspkeras_edge.inference.assimilation.background import Background
from sspkeras_edge.inference.assimilation.cast_filter import CastFilter
from sspkeras_edge.inference.assimilation.column import update
from sspkeras_edge.inference.assimilation.kriging import Departures, krige
from sspkeras_edge.inference.assimilation.nodes import NODES
from sspkeras_edge.inference.assimilation.scales import SCALES
from sspkeras_edge.inference.model import Model
from sspkeras_edge.inference.stencil import Stencils
from sspkeras_edge.profile import Estimates, Reason, Status, Unstepped

INLAND_KM = 10.0  # how near a cast must be to answer for a place that the model lacks
_SAME_SEABED_KM = 1.0
# Within the first distance and time a leg is set against the model here; from twice those, against
# the model at its own place.
_SAME_MODEL = np.array([15.0, 15.0, 15.0, 2 * 86400.0])
_TOLERANCE = 0.02  # m/s, or of salinity: how closely the depths of one profile follow its detail


class Corrector:
    """Corrects one model's estimates. Threads may share it."""

    def __init__(self, model: Model) -> None:
        self.model, self.scales = model, SCALES
        self._fine = np.union1d(NODES[model.depth[-1] >= NODES], model.depth)
        self._is_level = np.isin(self._fine, model.depth)
        self._plain = lru_cache(maxsize=64)(self._run_without_inputs)
        self._gridded = lru_cache(maxsize=48)(self._grid)

    def depths(self, casts: CastFilter) -> np.ndarray:
        """Those that many estimates share: the model's levels, and wherever a cast has a sample."""
        sampled = NODES[casts.sampled_nodes()]
        return np.union1d(self.model.depth, sampled[sampled <= self.model.depth[-1]])

    def correct(
        self,
        found: Estimates,
        casts: CastFilter,
        hindsight: bool,
        depth: np.ndarray | None,
        stepped: np.ndarray | None,
    ) -> None:
        """Change `found`, which is on the model's levels, and move it to `depth`.

        Without `depth`, there is one estimate, and it gets the depths that its own detail needs.
        With `stepped`, it ends on those, and keeps the others aside.
        """
        events = legs.event_at(found.latitude, found.longitude, found.time).T
        curves: Iterable[np.ndarray | None] = (
            self._corrected(found, row, casts, event, hindsight) for row, event in enumerate(events)
        )
        if depth is None:
            (only,) = curves = list(curves)
            depth = found.levels if only is None else self._fine[self._needed(only)]
        count, targets = len(events), [depth] if stepped is None else [depth, stepped]
        results = [np.empty((3, count, len(target)), np.float32) for target in targets]
        for row, curve in enumerate(curves):
            plain = found.sound_speed[row], found.sound_speed_std[row], found.expected_salinity[row]
            source, values = (found.levels, plain) if curve is None else (self._fine, curve)
            for target, result in zip(targets, results, strict=True):
                result[:, row] = [np.interp(target, source, value) for value in values]
        speed, spread, found.expected_salinity = results[0]
        found.salinity_depth, found.depth = depth.copy(), targets[-1].copy()
        found.sound_speed, found.sound_speed_std = results[-1][:2]
        if stepped is not None:
            found.unstepped = Unstepped(depth, speed, spread, found.sound_speed)

    def _corrected(
        self, found: Estimates, row: int, casts: CastFilter, event: np.ndarray, hindsight: bool
    ) -> np.ndarray | None:
        """Speed, spread and salinity on the fine depths. The row's other values are set here."""
        nearby = casts.near(event, hindsight)
        inland = found.status[row] == Status.UNAVAILABLE
        if inland and not self.model.box.contains(found.latitude[row], found.longitude[row]):
            return None
        km = np.sqrt(((nearby.events[:, :3] - event[:3]) ** 2).sum(1))
        grids: list[Any] = [self._gridded(leg) for leg in nearby.legs]
        used = [n for n, grid in enumerate(grids) if grid is not None]
        used = [n for n in used if km[n] <= INLAND_KM] if inland else used
        if (used or not inland) and (nearby.some_unused or len(used) < len(grids) or not used):
            found.reasons[row] |= Reason.CASTS_UNUSED
        if not used:
            return None
        stack = _stacked([grids[n] for n in used])

        if inland:
            plain = model = _from_samples(stack, found.factors[row])
            found.status[row] = Status.CLIMATOLOGY
            found.reasons[row] |= Reason.ENCLOSED
            speed = np.interp(self._fine, NODES, model.speed)
        else:
            water = [found.sound_speed, found.deep_sound_speed, found.sound_speed_std]
            water += [found.expected_salinity, found.factors]
            model = Background.of(found.levels, found.deep_depth, *(x[row] for x in water))
            plain = self._plain_at(event) or model
            speed = np.interp(self._fine, found.levels, found.sound_speed[row])
        departures = self._departures(stack, nearby.events[used], event, plain, inland)
        count = stack.shape[-1]
        evidence = krige(departures, plain.speed[:count], plain.variance[:count], self.scales)
        column = update(evidence, plain, model, found.levels, self.scales)

        found.factors[row], found.casts_used[row] = column.factors, len(used)
        measured = NODES[:count], column.change[:count]
        found.deep_sound_speed[row] += np.interp(found.deep_depth, *measured, right=0)
        found.reasons[row] |= Reason.CASTS_USED
        if any(nearby.legs[n].lost_samples for n in used):
            found.reasons[row] |= Reason.SAMPLES_DROPPED
        here = stack[gridding.DEPTH, km[used] <= _SAME_SEABED_KM].max(initial=0)
        if here > found.seabed[row]:
            found.seabed[row] = np.ceil(here)
        values = column.change, np.sqrt(column.variance), column.salinity
        curve = np.array([np.interp(self._fine, NODES, value) for value in values])
        curve[0] += speed
        return curve

    def _departures(
        self,
        stack: np.ndarray,
        events: np.ndarray,
        here: np.ndarray,
        plain: Background,
        inland: bool,
    ) -> Departures:
        count, covered = stack.shape[-1], stack[gridding.COVERED] > 0
        speed = stack[gridding.SPEED] - np.interp(stack[gridding.DEPTH], NODES, plain.speed)
        salinity = stack[gridding.SALINITY] - plain.salinity[:count]
        remote = np.sqrt((((events - here) / _SAME_MODEL) ** 2).sum(1)) - 1
        for n in () if inland else (remote > 0).nonzero()[0]:
            if there := self._plain_at(events[n]):
                speed[n] -= min(remote[n], 1) * (there.speed - plain.speed)[:count]
                salinity[n] -= min(remote[n], 1) * (there.salinity - plain.salinity)[:count]
        salinity[~covered | np.isnan(salinity)] = 0
        offset = stack[gridding.EVENT] - here[:, None, None]
        return Departures(speed * covered, salinity, stack[gridding.DOUBT], offset, covered)

    def _grid(self, leg: legs.Leg) -> np.ndarray | None:
        return gridding.gridded(leg, lambda: self._plain_at(leg.outline()[:4]))

    def _plain_at(self, event: np.ndarray) -> Background | None:
        """To the nearest kilometre and hour, so that a vehicle's queries share a run."""
        x, y, z, seconds = event.tolist()
        return self._plain(round(x), round(y), round(z), round(seconds / 3600))

    def _run_without_inputs(self, x: int, y: int, z: int, hour: int) -> Background | None:
        place = legs.position_of(np.array([[x], [y], [z]]))
        time = np.array([hour * 3600], "datetime64[s]")
        answer = self.model.answer(*place, time, Stencils.missing(1), None)
        if answer["status"][0] == Status.UNAVAILABLE:
            return None
        names = "sound_speed", "deep_sound_speed", "sound_speed_std", "salinity"
        water = (answer[name][0] for name in (*names, "covariance_factors"))
        return Background.of(self.model.depth, self.model.deep_depth, *water)

    def _needed(self, curve: np.ndarray) -> np.ndarray:
        """The model's levels, the corners, and any other depth that lines between those miss."""
        fine, kept = self._fine, self._is_level.copy()
        gap = np.diff(fine)
        kept[1:-1] |= (abs(np.diff(np.diff(curve) / gap)) * gap[1:]).max(0) > _TOLERANCE
        for values in curve:
            kept |= abs(np.interp(fine, fine[kept], values[kept]) - values) > _TOLERANCE
        return kept


def _stacked(grids: list[np.ndarray]) -> np.ndarray:
    """(row, leg, node)."""
    stack = np.zeros((len(grids[0]), len(grids), max(grid.shape[1] for grid in grids)))
    for n, grid in enumerate(grids):
        stack[:, n, : grid.shape[1]] = grid
    return stack


def _from_samples(stack: np.ndarray, factors: np.ndarray) -> Background:
    """The nearest leg's water at each node that any covers."""
    covered = stack[gridding.COVERED] > 0
    nodes = covered.any(0).nonzero()[0]
    water = stack[:, covered.argmax(0)[nodes], nodes]
    rows = NODES[nodes], water[gridding.SPEED], water[gridding.SALINITY]
    return Background.from_samples(*rows, factors)
