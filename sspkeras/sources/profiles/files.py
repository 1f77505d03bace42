"""Giving each file of profiles to its reader, and accounting for what is left out."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import xarray as xr

from sspkeras.sources.inputs import (
    NETCDF_ENDINGS,
    Files,
    Source,
    expand,
    is_netcdf,
    label,
    warn_passed_over,
)
from sspkeras.sources.netcdf.opening import opened
from sspkeras.sources.netcdf.variables import Contents, attribute
from sspkeras.sources.profiles import argo, text_casts
from sspkeras.sources.profiles.collections import read_collection
from sspkeras.sources.profiles.grids import GriddedProfiles, is_gridded
from sspkeras.sources.profiles.samples import Period, Samples, placed
from sspkeras_edge.cast_files import GIVE_POSITION, GIVE_TIME
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.geo import Box, check_position
from sspkeras_edge.profile import MARK
from sspkeras_edge.reading import NOT_MEASURED
from sspkeras_edge.times import parse_time

_ADVICE = {"no position": GIVE_POSITION, "no time": GIVE_TIME}


@dataclass
class ProfileFiles:
    """`position` and `time` serve casts that have none. `named` maps quantities to variables."""

    files: Files
    named: Mapping[str, str]
    position: tuple[float, float] | None
    time: np.datetime64 | None
    box: Box | None = None
    period: Period | None = None
    rejected: Counter[str] = field(default_factory=Counter)
    unsuitable: list[Unsuitable] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.position is not None:
            check_position(*self.position)
        self.time = None if self.time is None else parse_time(self.time)
        self.sources = expand(self.files, (*NETCDF_ENDINGS, *text_casts.ENDINGS))
        self.grids = GriddedProfiles(self.box, self.period, self.named)

    def samples(self) -> Iterator[tuple[int, Samples]]:
        """Batches of wanted profiles, each with the number of its file."""
        for number, source in enumerate(self.sources):
            try:
                for samples in self._read(source):
                    yield number, placed(samples, self.position, self.time, self.box, self.period)
            except Unsuitable as problem:
                self.unsuitable.append(problem)
        for number, samples in enumerate(self.grids.read(), len(self.sources)):
            yield number, samples
        self.unsuitable += self.grids.unsuitable.values()

    def _read(self, source: Source) -> Iterator[Samples]:
        if not isinstance(source, xr.Dataset) and not is_netcdf(source):
            yield from text_casts.read(source, self.named, self.position, self.time)
            return
        with opened(source) as dataset:
            contents = Contents(dataset, self.named)
            if attribute(dataset, "title").startswith(MARK):
                raise Unsuitable(contents.source, NOT_MEASURED)
            if argo.is_argo(contents):
                yield from read_collection(argo.trusted_values(contents))
            elif is_gridded(contents):
                self.grids.add(source, contents)
            else:
                yield from read_collection(contents)

    def finish(self, usable: int) -> None:
        """Count the files that were passed over or, if nothing was usable, say why."""
        if usable:
            warn_passed_over(self.unsuitable)
            self.rejected.update(f"files with {problem.reason}" for problem in self.unsuitable)
            return
        reasons = (self.rejected + self.grids.unwanted).most_common()
        if self.unsuitable and not reasons:
            raise self.unsuitable[0]
        more = f" and {len(self.sources) - 1} more" if len(self.sources) > 1 else ""
        causes = [f"{reason} ({count})" if count > 1 else reason for reason, count in reasons]
        causes += [_ADVICE[reason] for reason, _ in reasons if reason in _ADVICE]
        causes += map(str, self.unsuitable[:1])
        cause = "; ".join(causes) or "there are no values in the box"
        raise InputError(f"{label(self.sources[0])}{more}: no usable profile: {cause}")
