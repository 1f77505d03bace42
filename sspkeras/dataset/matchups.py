"""Measured profiles together with the surface fields of their time."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sspkeras.history.atlas import LATITUDES, Atlas, cell_of
from sspkeras.history.fitting import Observations
from sspkeras.history.hints import PATTERNS
from sspkeras.history.history import History, interpolate
from sspkeras.history.prior import mean_temperature
from sspkeras.history.seasons import harmonics
from sspkeras.history.warming import speed_per_degree, warming, yearly_change
from sspkeras.workspace import Workspace
from sspkeras_edge.inference import (
    OFFSETS,
    Arrays,
    SeaLevelRise,
    Stencils,
    SurfaceGrid,
    model_inputs,
)
from sspkeras_edge.times import day_of_year, year_of

MATCHED_DAYS = 15  # a field older than this at a profile doesn't count as that of its time
# An analysis of Argo has about one independent profile to 3 x 3 degrees and two months.
GRID_CELL_WORTH = 1 / 18
RARITY = 0.5
_ROWS_AT_ONCE = 20_000


def is_matched(field: Stencils) -> np.ndarray:
    return field.usable & (field.age <= MATCHED_DAYS)


def _alike(keys: np.ndarray) -> np.ndarray:
    """For each row, how many have its key."""
    _, index, count = np.unique(keys, return_inverse=True, return_counts=True)
    return count[index]


@dataclass(frozen=True)
class Matchups:
    """One row a profile. The fields stay as grids; stencils are cut from them when needed.

    `sound_speed` and `salinity` are (profile, depth), NaN where unmeasured. `group` numbers the
    profiles that may not vouch for each other: those of one float or, with no float, of one year.
    A `spot` teaches the network its responses and spreads, but is no part of any mean.
    """

    latitude: np.ndarray
    longitude: np.ndarray
    time: np.ndarray
    sound_speed: np.ndarray
    surface_temperature: np.ndarray
    platform: np.ndarray
    group: np.ndarray
    gridded: np.ndarray
    depth: np.ndarray
    sst: SurfaceGrid | None
    sea_level: SurfaceGrid | None
    salinity: np.ndarray | None = None
    spot: np.ndarray | None = None
    expected: np.ndarray | None = None  # of imagined profiles: the mean they were drawn around
    year: float | None = None  # to which profiles and fields have been brought
    rise: SeaLevelRise | None = None  # what is taken off sea level alone

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | np.ndarray) -> "Matchups":
        return replace(self, **{name: values[rows] for name, values in self._by_row().items()})

    def with_spots(self, spots: "Matchups") -> "Matchups":
        theirs = spots._by_row()
        both: dict[str, Any] = {
            name: np.concatenate([x, theirs[name]]) for name, x in self._by_row().items()
        }
        return replace(self, **both, spot=np.arange(len(self) + len(spots)) >= len(self))

    @property
    def spots(self) -> np.ndarray:
        return np.zeros(len(self), bool) if self.spot is None else self.spot

    def brought_to(self, year: float, atlas: Atlas) -> "Matchups":
        """As they would have been measured in that year, given the ocean's warming."""
        years, usual = (
            (year - year_of(self.time)).astype(np.float32),
            mean_temperature(atlas, self.depth),
        )
        rate = warming(LATITUDES[:, None, None], self.depth) * speed_per_degree(usual)
        faster = years[:, None] * rate[cell_of(self.latitude, self.longitude)]
        surface = self.surface_temperature + years * warming(self.latitude, 0)
        return replace(
            self, sound_speed=self.sound_speed + faster, surface_temperature=surface, year=year
        )

    def less_rise(self, year: float) -> "Matchups":
        """With the sea's rise since that year taken off, as an estimate takes it off."""
        return replace(self, rise=SeaLevelRise(year))

    def without_spots(self) -> "Matchups":
        return self[~self.spots] if self.spots.any() else self

    def mapped(self, workspace: Workspace, name: str) -> "Matchups":
        """With whatever has a value for each level moved to disk."""
        arrays = self._by_row().items()
        large = {k: x for k, x in arrays if x.ndim == 2 and x.size and x.flags.writeable}
        on_disk: dict[str, Any] = {k: workspace.mapped(f"{name}-{k}", x) for k, x in large.items()}
        return replace(self, **on_disk)

    def fingerprints(self) -> np.ndarray:
        """The day and the half-degree cell, by which a profile is known in any provider's copy."""
        row, column = cell_of(self.latitude, self.longitude, 2)
        return (self.time.astype("datetime64[D]").astype(np.int64) * 360 + row) * 720 + column

    def stencils(self, field: str, days_before: np.ndarray | int = 0) -> Stencils:
        """`sst` or `sea_level` as known some days before each profile, and its age by then."""
        if (grid := getattr(self, field)) is None:
            return Stencils.missing(len(self))
        known_at = self.time - np.asarray(days_before).astype("timedelta64[D]")
        stencils = grid.stencils(self.latitude, self.longitude, known_at)
        stencils.age[:] += days_before
        if self.year:
            years = (self.year - year_of(self.time))[:, None, None]
            stencils.values[:] += years * yearly_change(field, self.latitude[:, None, None])
        if self.rise and field == "sea_level":
            return self.rise.removed_from(stencils, self.time)
        return stencils

    def inputs(self, sst: Stencils | None = None, sea_level: Stencils | None = None) -> Arrays:
        """The graph's inputs, with each field as measured unless other stencils are given."""
        sst, sea_level = sst or self.stencils("sst"), sea_level or self.stencils("sea_level")
        return model_inputs(self.latitude, self.longitude, self.time, sst, sea_level)

    def atlas_speed(self, atlas: Atlas, depth: np.ndarray | None = None) -> np.ndarray:
        """The atlas at each profile's place and season, on `depth` or else the profiles' own."""
        depth = self.depth if depth is None else depth
        return atlas.sound_speed(self.latitude, self.longitude, day_of_year(self.time), depth)

    def has_field(self, field: str) -> np.ndarray:
        return np.concatenate([is_matched(part.stencils(field)) for part in self._parts()])

    def any_has_field(self, field: str) -> bool:
        return any(is_matched(part.stencils(field)).any() for part in self._parts()[::-1])

    def observations(self, prior: History) -> Observations:
        """What a history is fitted to."""
        anomalies = np.concatenate([part._anomalies(prior) for part in self._parts()])
        salinity = self.sound_speed * np.nan if self.salinity is None else self.salinity
        place = self.latitude, self.longitude, day_of_year(self.time)
        return Observations(
            *place, self.depth, self.sound_speed, salinity, anomalies, self.independence()
        )

    def independence(self) -> np.ndarray:
        """Weights that discount a float's repeated visits in half a year, and smooth grids."""
        row, column = cell_of(self.latitude, self.longitude, 1 / 3)
        half_year = self.time.astype("datetime64[M]").astype(int) // 6
        visits = _alike(((self.group * 90 + row) * 180 + column) * 4096 + half_year % 4096)
        return np.where(self.gridded, GRID_CELL_WORTH, visits**-0.55).astype(np.float32)

    def rarity(self) -> np.ndarray:
        """How often to show each to the network, so that well-sampled waters swamp no others."""
        row, column = cell_of(self.latitude, self.longitude, 0.1)
        return (_alike(2 * (row * 36 + column) + self.spots) + 100.0) ** -RARITY

    def _by_row(self) -> dict[str, Any]:
        shared = ("depth", "sst", "sea_level", "year", "rise")
        return {k: v for k, v in vars(self).items() if k not in shared and v is not None}

    def _parts(self) -> list["Matchups"]:
        return [self[first : first + _ROWS_AT_ONCE] for first in range(0, len(self), _ROWS_AT_ONCE)]

    def _anomalies(self, prior: History) -> np.ndarray:
        """SST's and sea level's, as the graph finds them: what is missing comes from the rest."""
        place = self.latitude, self.longitude
        north, east = (degrees[:, None] + OFFSETS for degrees in place)
        around = cell_of(north.clip(-90, 90)[:, :, None], east[:, None])

        def anomalies(field: str) -> Stencils:
            stencils, normal = self.stencils(field), getattr(prior, field)
            waves = harmonics(day_of_year(self.time) - stencils.age - stencils.period / 2)
            cells = stencils.values - np.einsum("nyxt,nt->nyx", normal.terms[around], waves)
            usable = is_matched(stencils)[:, None, None] & (normal.known[around] | (field == "sst"))
            return replace(stencils, values=np.where(usable, cells, np.nan))

        warmth, hints = anomalies("sst"), interpolate(prior.hints, *place)
        sst, height = warmth.at(*place), anomalies("sea_level").at(*place)
        cells = np.where(np.isnan(warmth.values), sst[:, None, None], warmth.values)
        patterns = np.tensordot(cells, list(PATTERNS.values()), ((1, 2), (1, 2)))
        # Without SST, a cast's own thermometer tells how unusual its day was.
        normal = interpolate(prior.sst.terms, *place) * harmonics(day_of_year(self.time))
        own = self.surface_temperature - normal.sum(1)
        hinted = np.where(np.isnan(sst), own * hints[:, -1], (patterns * hints[:, :-1]).sum(1))
        return np.column_stack(
            [np.where(np.isnan(sst), own, sst), np.where(np.isnan(height), hinted, height)]
        )
