"""Correcting each of a model's estimates, and putting the results on depths that show detail."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sspkeras_edge.inference.assimilation.cast_filter import CastFilter
from sspkeras_edge.inference.assimilation.correction import Correction, Corrector
from sspkeras_edge.inference.assimilation.legs import event_at
from sspkeras_edge.inference.assimilation.nodes import NODES
from sspkeras_edge.inference.model import Model
from sspkeras_edge.profile import SPEED_RANGE, Estimates, Reason, Status, Unstepped, resampled

_REGION_KM = 2000
_TOLERANCE = 0.02  # m/s, or of salinity: how closely the depths of one profile follow its detail


class _Corrected(NamedTuple):
    correction: Correction
    curves: np.ndarray  # speed, spread and salinity, on the nodes and the model's levels
    needed: np.ndarray | None  # those of these depths that it takes to show them


class Assimilator:
    def __init__(self, model: Model) -> None:
        self.corrector, self._levels = Corrector(model), model.depth
        self._fine = np.union1d(NODES[: NODES.searchsorted(model.depth[-1])], model.depth)
        self._is_level = np.isin(self._fine, model.depth)
        self._latest: tuple[object, _Corrected | None] = None, None

    def depths(self, casts: CastFilter) -> np.ndarray:
        """Those that many estimates share: the model's levels, and wherever a cast has a sample."""
        sampled = NODES[casts.sampled_nodes()]
        return np.union1d(self._levels, sampled[sampled <= self._levels[-1]])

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
        events = event_at(found.latitude, found.longitude, found.time).T
        rows: Iterable[tuple[int, _Corrected | None]]
        if depth is None:
            only = self._only(found, events[0], casts, hindsight)
            rows, depth = [(0, only)], found.levels if only is None else self._fine[only.needed]
        else:
            # Neighbours in turn share the work on their legs.
            order = np.lexsort([events[:, 3], *(events[:, :3].T // _REGION_KM)])
            order = order[casts.may_reach(events)[order]]
            rows = ((n, self._row(found, n, events[n], casts, hindsight)) for n in order.tolist())
        targets = [depth] if stepped is None else [depth, stepped]
        plain = found.sound_speed, found.sound_speed_std, found.expected_salinity
        results = [[_moved(values, found.levels, to) for values in plain] for to in targets]
        for n, row in rows:
            if row:
                for target, result in zip(targets, results, strict=True):
                    for values, curve in zip(result, row.curves, strict=True):
                        values[n] = np.interp(target, self._fine, curve)
                _note(found, n, row.correction)
        unused = (found.casts_used == 0) & (found.status != Status.UNAVAILABLE)
        found.reasons[unused] |= Reason.CASTS_UNUSED
        speed, spread, found.expected_salinity = results[0]
        found.salinity_depth, found.depth = depth.copy(), targets[-1].copy()
        found.sound_speed, found.sound_speed_std = results[-1][:2]
        if stepped is not None:
            found.unstepped = Unstepped(depth, speed, spread, found.sound_speed)

    def _only(
        self, found: Estimates, event: np.ndarray, casts: CastFilter, hindsight: bool
    ) -> _Corrected | None:
        """A vehicle asks many times between one second's samples and the next, so keep the last."""
        given = event, found.sound_speed, found.sound_speed_std
        question = casts.version, hindsight, *(values.tobytes() for values in given)
        asked, row = self._latest
        if asked != question:
            row = self._row(found, 0, event, casts, hindsight)
            row = row and row._replace(needed=self._needed(row.curves))
            self._latest = question, row
        return row

    def _row(
        self, found: Estimates, n: int, event: np.ndarray, casts: CastFilter, hindsight: bool
    ) -> _Corrected | None:
        nearby = casts.near(event, hindsight)
        if not nearby.legs:
            return None
        profile, fine = found.profile(n), self._fine
        correction = self.corrector.correct(profile, event, nearby)
        if correction is None:
            return None
        column = correction.column
        values = column.change, np.sqrt(column.variance), column.salinity
        curves = np.array([np.interp(fine, NODES, value) for value in values])
        if profile.status == Status.UNAVAILABLE:
            curves[0] += np.interp(fine, NODES, correction.background.speed)
        else:  # from the levels, which may be finer than the nodes
            curves[0] += np.interp(fine, profile.levels, profile.sound_speed)
        curves[0] = curves[0].clip(*SPEED_RANGE)
        return _Corrected(correction, curves, None)

    def _needed(self, curves: np.ndarray) -> np.ndarray:
        """The model's levels, the corners, and any other depth that lines between those miss."""
        fine, kept = self._fine, self._is_level.copy()
        gap = fine[1:] - fine[:-1]
        slope = (curves[:, 1:] - curves[:, :-1]) / gap
        kept[1:-1] |= abs(slope[:, 1:] - slope[:, :-1]).max(0) * gap[1:] > _TOLERANCE
        for values in curves:
            kept |= abs(np.interp(fine, fine[kept], values[kept]) - values) > _TOLERANCE
        return kept


def _moved(profiles: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """A copy on other depths. One profile needs no matrix."""
    moved = resampled(profiles[0] if len(profiles) == 1 else profiles, source, target)
    return np.array(moved, np.float32, ndmin=2)


def _note(found: Estimates, n: int, correction: Correction) -> None:
    """Set a row's other values."""
    if found.status[n] == Status.UNAVAILABLE:
        found.status[n] = Status.CLIMATOLOGY
    found.factors[n], found.casts_used[n] = correction.column.factors, correction.legs_used
    found.reasons[n] |= correction.reasons
    deep_change = np.interp(found.deep_depth, NODES, correction.column.change)
    found.deep_sound_speed[n] += deep_change * (found.deep_depth <= correction.measured_to)
    if correction.seabed_below > found.seabed[n]:
        found.seabed[n] = np.ceil(correction.seabed_below)
