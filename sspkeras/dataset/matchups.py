"""Measured profiles together with the surface fields of their time."""

from dataclasses import dataclass, replace

import numpy as np

from sspkeras.history.atlas import Atlas, cell_of
from sspkeras.history.fitting import Observations
from sspkeras.history.history import History
from sspkeras.history.normals import Normal
from sspkeras.history.seasons import harmonics
from sspkeras_edge.inference import OFFSETS, Stencils, SurfaceGrid, model_inputs
from sspkeras_edge.times import day_of_year

MATCHED_DAYS = 15  # a field older than this at a profile doesn't count as that of its time
# An analysis of Argo has about one independent profile to 3 x 3 degrees and two months.
GRID_CELL_WORTH = 1 / 18


def is_matched(field: Stencils) -> np.ndarray:
    return field.usable & (field.age <= MATCHED_DAYS)


@dataclass(frozen=True)
class Matchups:
    """One row a profile. The fields stay as grids; stencils are cut from them when needed.

    `sound_speed` is (profile, depth), NaN where unmeasured. `group` numbers the profiles that may
    not vouch for each other: those of one float or, with no float, of one year.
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
    expected: np.ndarray | None = None  # of imagined profiles: the mean they were drawn around

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | np.ndarray) -> "Matchups":
        shared = ("depth", "sst", "sea_level")
        by_row = {k: v for k, v in vars(self).items() if k not in shared and v is not None}
        return replace(self, **{name: values[rows] for name, values in by_row.items()})

    def stencils(self, grid: SurfaceGrid | None, days_before: np.ndarray | int = 0) -> Stencils:
        """The field as it was known some days before each profile, with its age at the profile."""
        if grid is None:
            return Stencils.missing(len(self))
        known_at = self.time - np.asarray(days_before).astype("timedelta64[D]")
        stencils = grid.stencils(self.latitude, self.longitude, known_at)
        stencils.age[:] += days_before
        return stencils

    def inputs(
        self, sst: Stencils | None = None, sea_level: Stencils | None = None
    ) -> dict[str, np.ndarray]:
        """The graph's inputs, with each field as measured unless other stencils are given."""
        sst, sea_level = sst or self.stencils(self.sst), sea_level or self.stencils(self.sea_level)
        return model_inputs(self.latitude, self.longitude, self.time, sst, sea_level)

    def at_position(self, stencils: Stencils) -> np.ndarray:
        """Each stencil's value at its profile, bilinear among the cells present; NaN with none."""
        north, east = (
            np.maximum(1 - abs(degrees[:, None] % 1 - 0.5 - OFFSETS), 1e-3).astype(np.float32)
            for degrees in (self.latitude, self.longitude)
        )
        weight = north[:, :, None] * east[:, None] * np.isfinite(stencils.values)
        with np.errstate(invalid="ignore"):
            return np.nansum(weight * stencils.values, (1, 2)) / weight.sum((1, 2))

    def anomaly(self, normal: Normal, grid: SurfaceGrid | None) -> np.ndarray:
        """A field's departure from normal at each profile; NaN where it is missing or old."""
        stencils = self.stencils(grid and normal.anomalies(grid))
        return np.where(stencils.age <= MATCHED_DAYS, self.at_position(stencils), np.nan)

    def has_field(self, grid: SurfaceGrid | None) -> np.ndarray:
        return is_matched(self.stencils(grid))

    def observations(self, prior: History, atlas: Atlas) -> Observations:
        """What a history is fitted to."""
        place, day = (self.latitude, self.longitude), day_of_year(self.time)
        # Without SST, a cast's own thermometer tells how unusual its day was.
        corners, shares = atlas.corners(*place)
        normal = np.einsum("nc,nct->nt", shares, prior.sst.terms.reshape(-1, 5)[corners])
        own = self.surface_temperature - (normal * harmonics(day)).sum(1)
        sst, height = (
            self.anomaly(prior.sst, self.sst),
            self.anomaly(prior.sea_level, self.sea_level),
        )
        anomalies = np.column_stack([np.where(np.isnan(sst), own, sst), height])
        return Observations(
            *place, day, self.depth, self.sound_speed, anomalies, self.independence()
        )

    def independence(self) -> np.ndarray:
        """Weights that discount a float's repeated visits in a season, and a grid's smoothness."""
        row, column = cell_of(self.latitude, self.longitude, 0.5)
        season = self.time.astype("datetime64[M]").astype(int) // 3
        visit = ((self.group * 90 + row) * 180 + column) * 4096 + season % 4096
        _, index, count = np.unique(visit, return_inverse=True, return_counts=True)
        return np.where(self.gridded, GRID_CELL_WORTH, count[index] ** -0.5).astype(np.float32)
