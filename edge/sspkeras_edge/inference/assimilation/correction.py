"""The whole filter for one estimate: pick the legs, weigh them, and update the water column."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sspkeras_edge.geo import position_of
from sspkeras_edge.inference.assimilation import gridding, legs
from sspkeras_edge.inference.assimilation.background import Background
from sspkeras_edge.inference.assimilation.cast_filter import CastFilter, Nearby
from sspkeras_edge.inference.assimilation.column import Column, update
from sspkeras_edge.inference.assimilation.kriging import Departures, krige
from sspkeras_edge.inference.assimilation.nodes import NODES
from sspkeras_edge.inference.assimilation.scales import SCALES
from sspkeras_edge.inference.model import Model
from sspkeras_edge.inference.stencil import Stencils
from sspkeras_edge.profile import Profile, Reason, Status
from sspkeras_edge.reading import Cast
from sspkeras_edge.times import DAY_SECONDS

INLAND_KM = 10.0  # how near a cast must be to answer for a place that the model lacks
_SAME_SEABED_KM = 1.0
# Within this distance and time a leg is set against the model here; from twice those, against the
# model at its own place.
_SAME_MODEL = np.array([15.0, 15.0, 15.0, 2 * DAY_SECONDS])
_SAME_DIVE = np.array([7.0, 7.0, 7.0, 4 * 3600.0])
_FRESH = 1 / 24  # days, of an SST reading
_COASTAL = Reason.SHELF | Reason.ENCLOSED


class Correction(NamedTuple):
    column: Column
    background: Background  # what the column's change is added to
    legs_used: int
    reasons: Reason
    measured_to: float  # the depth of the deepest sample used
    seabed_below: float  # and of the deepest taken right here


class Corrector:
    """Corrects one model's estimates. Threads may share it."""

    def __init__(self, model: Model) -> None:
        self.model, self.scales = model, SCALES
        self._plain = lru_cache(maxsize=64)(self._run_without_inputs)
        self._gridded = lru_cache(maxsize=48)(self._grid)

    def correct(self, profile: Profile, event: np.ndarray, nearby: Nearby) -> Correction | None:
        """`profile` is the model's at `event`, on its levels. None if no leg can be used."""
        inland = profile.status == Status.UNAVAILABLE
        offsets = nearby.events - event
        km = np.sqrt(np.vecdot(offsets[:, :3], offsets[:, :3]))
        grids: list[Any] = [self._gridded(leg) for leg in nearby.legs]
        used = [n for n, grid in enumerate(grids) if grid is not None]
        if inland:
            inside = self.model.box.contains(profile.latitude, profile.longitude)
            used = [n for n in used if inside and km[n] <= INLAND_KM]
        if not used:
            return None
        reasons = Reason.CASTS_USED
        if nearby.some_unused or len(used) < len(grids):
            reasons |= Reason.CASTS_UNUSED
        if any(nearby.legs[n].lost_samples for n in used):
            reasons |= Reason.SAMPLES_DROPPED

        used = _without_echoes(used, nearby)
        stack = gridding.stacked([grids[n] for n in used])
        if inland:
            plain = model = _from_samples(stack, profile.factors)
            reasons |= Reason.ENCLOSED
        else:
            water = [profile.sound_speed, profile.deep_sound_speed, profile.sound_speed_std]
            water += [profile.expected_salinity, profile.factors]
            model = Background.of(profile.levels, profile.deep_depth, *water)
            plain = self._plain_at(event) or model
        departures = _departures(stack, event, plain, [nearby.legs[n] for n in used])
        if not inland:
            self._refer_to_own_places(departures, nearby.events[used], event, plain)
        count = stack.shape[-1]
        scales = self.scales.at(profile.latitude, bool((profile.reasons | reasons) & _COASTAL))
        evidence = krige(departures, plain.speed[:count], plain.variance[:count], scales)
        has_reading = Reason.SST_READING_USED in profile.reasons and (profile.sst_age or 0) < _FRESH
        column = update(evidence, plain, model, profile.levels, scales, has_reading=has_reading)
        seabed_below = stack[gridding.DEPTH, km[used] <= _SAME_SEABED_KM].max(initial=0)
        return Correction(column, model, len(used), reasons, NODES[count - 1], seabed_below)

    def legs_near(
        self, casts: CastFilter, latitude: float, longitude: float, time: np.datetime64
    ) -> list[Cast]:
        """The legs that an estimate there would use, each as one cast with its sound speed."""
        found = []
        for leg in casts.near(legs.event_at(latitude, longitude, time)).legs:
            if (grid := self._gridded(leg)) is not None:
                water = grid[[gridding.DEPTH, gridding.SPEED]][:, grid[gridding.COVERED] > 0]
                ended = np.datetime64(int(leg.samples[legs.LATEST].max()), "s")
                found.append(Cast(*position_of(leg.outline()), ended, *water))
        return found

    def _refer_to_own_places(
        self, departures: Departures, events: np.ndarray, here: np.ndarray, plain: Background
    ) -> None:
        """A remote leg's departure is from the model at its own place and season."""
        apart = (events - here) / _SAME_MODEL
        share = np.minimum(np.sqrt(np.vecdot(apart, apart)) - 1, 1)
        count = departures.speed.shape[1]
        for n in (share > 0).nonzero()[0]:
            if there := self._plain_at(events[n]):
                weight = share[n] * departures.covered[n]
                departures.speed[n] -= weight * (there.speed - plain.speed)[:count]
                weight *= departures.salinity[n] != 0  # where it was measured at all
                departures.salinity[n] -= weight * (there.salinity - plain.salinity)[:count]

    def _grid(self, leg: legs.Leg) -> np.ndarray | None:
        return gridding.gridded(leg, lambda: self._plain_at(leg.outline()[:4]))

    def _plain_at(self, event: np.ndarray) -> Background | None:
        """The model with no SST or sea level, to the nearest kilometre and hour."""
        x, y, z, seconds = event.tolist()
        return self._plain(round(x), round(y), round(z), round(seconds / 3600))

    def _run_without_inputs(self, x: int, y: int, z: int, hour: int) -> Background | None:
        place = position_of(np.array([[x], [y], [z]]))
        time = np.array([hour * 3600], "datetime64[s]")
        answer = self.model.answer(*place, time, Stencils.missing(1), None)
        if answer["status"][0] == Status.UNAVAILABLE:
            return None
        names = "sound_speed", "deep_sound_speed", "sound_speed_std", "salinity"
        water = (answer[name][0] for name in (*names, "covariance_factors"))
        return Background.of(self.model.depth, self.model.deep_depth, *water)


def _without_echoes(used: list[int], nearby: Nearby) -> list[int]:
    """A packet may bring back a coarse copy of the vehicle's own dive."""
    own = [n for n in used if not nearby.legs[n].rough]
    if len(own) in (0, len(used)):
        return used
    apart = (nearby.events[:, None] - nearby.events[own]) / _SAME_DIVE
    echoes = (np.vecdot(apart, apart) < 1).any(1)
    return [n for n in used if n in own or not echoes[n]]


def _departures(
    stack: np.ndarray, event: np.ndarray, plain: Background, used: list[legs.Leg]
) -> Departures:
    covered = stack[gridding.COVERED] > 0
    speed = stack[gridding.SPEED] - np.interp(stack[gridding.DEPTH], NODES, plain.speed)
    salinity = stack[gridding.SALINITY] - plain.salinity[: stack.shape[-1]]
    salinity[~covered | np.isnan(salinity)] = 0
    offset = stack[gridding.EVENT] - event[:, None, None]
    rough = np.array([leg.rough for leg in used])
    return Departures(speed * covered, salinity, stack[gridding.DOUBT], offset, covered, rough)


def _from_samples(stack: np.ndarray, factors: np.ndarray) -> Background:
    """The nearest leg's water at each node that any covers."""
    covered = stack[gridding.COVERED] > 0
    nodes = covered.any(0).nonzero()[0]
    water = stack[:, covered.argmax(0)[nodes], nodes]
    rows = NODES[nodes], water[gridding.SPEED], water[gridding.SALINITY]
    return Background.from_samples(*rows, factors)
