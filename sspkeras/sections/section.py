"""What a section holds."""

from __future__ import annotations

import re
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from sspkeras.sections.seabed import Seabed
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference import extend_to
from sspkeras_edge.profile import Estimates, Reason, Status
from sspkeras_edge.writers import BY_LEVEL, title

if TYPE_CHECKING:
    import xarray as xr

MOST_VALUES = 30_000_000
_DEEP_STEP = 100.0  # metres between the depths below the last level
_RANGE = {"long_name": "distance along the section", "units": "m"}


@dataclass(kw_only=True)
class Section(Estimates):
    """Estimates along a route, as `Predictor.section` gives them. `write_section` writes one.

    It has all that `sspkeras_edge.Estimates` has, with a row for each range. `depth` ends at the
    deepest seabed, and every row has water down to there, as propagation models want.

    Attributes
    ----------
    range : numpy.ndarray
        Metres from the start, for each row.
    seabed : numpy.ndarray
        Metres, for each row.
    bathymetry : tuple
        The seabed in full: `range` and `depth` in metres, and its `source` in words.
    model, simulated
        The model's name, and whether it was trained on simulated data.

    Examples
    --------
    >>> from sspkeras import Predictor
    >>> ends = [(39.5, -68), (35.2, -66.3)]
    >>> section = Predictor().section(ends, "2026-03-15", bottom_depth=4000)
    >>> round(section.range[-1] / 1000), len(section.sound_speed), float(section.depth[-1])
    (501, 102, 4000.0)
    """

    range: np.ndarray
    bathymetry: Seabed
    model: str
    simulated: bool

    @classmethod
    def of(
        cls, found: Estimates, ranges: np.ndarray, seabed: Seabed, step: float | None, **label: Any
    ) -> Section:
        """Cut or extend the estimates, which are on their own depths, to the deepest seabed."""
        bottom = float(np.ceil(seabed.depth.max()))
        if step:
            depth = np.arange(0, bottom, step).round(6)
        else:
            first_deep = (found.depth[-1] // _DEEP_STEP + 1) * _DEEP_STEP
            depth = np.append(found.depth, np.arange(first_deep, bottom, _DEEP_STEP))
        depth = np.append(depth[depth < bottom - 0.01], bottom)
        if len(ranges) * len(depth) > MOST_VALUES:
            raise InputError(
                f"{len(ranges):,} profiles of {len(depth):,} depths are over {MOST_VALUES:,} "
                "values; give a larger spacing or step"
            )
        speed, spread = np.empty((2, len(ranges), len(depth)), np.float32)
        for row, latitude in enumerate(found.latitude):
            atlas = found.deep_depth, found.deep_sound_speed[row]
            levels, own = extend_to(bottom, found.depth, found.sound_speed[row], *atlas, latitude)
            speed[row] = np.interp(depth, levels, own)
            spread[row] = np.interp(depth, found.depth, found.sound_speed_std[row])
        values = {field.name: getattr(found, field.name) for field in fields(found)}
        values |= {"depth": depth, "sound_speed": speed, "sound_speed_std": spread}
        values["seabed"] = np.interp(ranges, seabed.range, seabed.depth).astype(np.float32)
        return cls(**values, range=ranges, bathymetry=seabed, **label)

    @property
    def tally(self) -> str:
        """How many profiles have each status, in words."""
        counts = zip(*np.unique(self.status, return_counts=True), strict=True)
        return ", ".join(f"{count:,} {Status(status)}" for status, count in counts)

    @property
    def heading(self) -> list[str]:
        """Lines of plain ASCII that say what this is and what it rests on."""
        ends = (f"{self.latitude[row]:z.3f},{self.longitude[row]:z.3f}" for row in (0, -1))
        times = dict.fromkeys(f"{self.time[row].astype('datetime64[m]')}Z" for row in (0, -1))
        source = re.sub(r"[^\w .;()+-]", "_", self.bathymetry.source, flags=re.ASCII)[:100]
        return [
            title(self.model, self.simulated),
            f"{self.range[-1] / 1000:.5g} km from {' to '.join(ends)}, {' to '.join(times)}",
            f"Profiles: {self.tally}. Reasons: {Reason(int(np.bitwise_or.reduce(self.reasons)))}",
            f"Seabed: {source}",
        ]

    def to_dataset(self) -> xr.Dataset:
        """`sound_speed(range, depth)` and the rest in xarray, with NaN below the seabed."""
        from sspkeras.outputs import as_dataset

        dataset = as_dataset(self, self.model, self.simulated).rename_dims(profile="range")
        in_water = self.depth <= self.seabed[:, None]
        for name in BY_LEVEL:
            dataset[name].values = np.where(in_water, dataset[name].values, np.float32(np.nan))
        del dataset.attrs["featureType"]
        seabed = {"long_name": "depth of the seabed", "source": self.bathymetry.source}
        dataset.seabed.attrs |= seabed
        whole = "bathymetry_range", self.bathymetry.depth, dataset.seabed.attrs
        return dataset.assign(bathymetry=whole).assign_coords(
            range=("range", self.range, _RANGE),
            bathymetry_range=("bathymetry_range", self.bathymetry.range, _RANGE),
        )
