"""Measured profiles together with the surface fields of their time."""

from dataclasses import dataclass, fields, replace

import numpy as np

from sspkeras.history.atlas import cell_of
from sspkeras.history.surface import Normal
from sspkeras_edge.stencil import OFFSETS, Stencils, SurfaceGrid, model_inputs


@dataclass(frozen=True)
class Samples:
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

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | np.ndarray) -> "Samples":
        shared = ("depth", "sst", "sea_level")
        names = [field.name for field in fields(self) if field.name not in shared]
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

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
        """A field's departure from normal at each profile; 0 where it is missing or old."""
        stencils = self.stencils(grid and normal.anomalies(grid))
        return np.nan_to_num(self.at_position(stencils)) * (stencils.age < 15)

    def independence(self) -> np.ndarray:
        """Weights that discount a float's repeated visits to one place in one season."""
        row, column = cell_of(self.latitude, self.longitude, 0.5)
        season = self.time.astype("datetime64[M]").astype(int) // 3
        visit = ((self.group * 90 + row) * 180 + column) * 4096 + season % 4096
        _, index, count = np.unique(visit, return_inverse=True, return_counts=True)
        return np.where(self.gridded, 1, count[index] ** -0.5).astype(np.float32)
