"""Giving each file of profiles to its reader: NetCDF here, and text as on board."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sspkeras.sources import inputs
from sspkeras.sources.inputs import Files, Source, TimeSpan
from sspkeras.sources.netcdf.opening import opened
from sspkeras.sources.netcdf.variables import Contents, attribute
from sspkeras.sources.profiles.argo import is_argo, read_argo
from sspkeras.sources.profiles.collections import read_collection
from sspkeras.sources.profiles.grids import GriddedProfiles, is_gridded
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.geo import Box, Position
from sspkeras_edge.profile import MARK
from sspkeras_edge.reading import NOT_MEASURED, CastSources, Measurements, may_hold_casts
from sspkeras_edge.times import Time


def profile_sources(files: Files) -> list[Source]:
    """Each file or dataset that may hold profiles, once."""
    return inputs.sources_in(files, may_hold_casts, "cast or NetCDF")


class ProfileFiles(CastSources):
    """The arguments are those of `read_profiles`. Without `grids`, a gridded file is an error."""

    noun = "profile"

    def __init__(
        self,
        files: Files,
        named: Mapping[str, str],
        position: Position | None,
        time: Time | None,
        override: bool = False,
        *,
        box: Box | None = None,
        period: TimeSpan | None = None,
        grids: bool = False,
    ) -> None:
        super().__init__(profile_sources(files), named, position, time, override)
        self._box, self._period = box, period
        self._grids = GriddedProfiles(box, period, named) if grids else None
        self._skips_grids = False
        self.gave: set[int] = set()  # the numbers of the sources that have given casts

    def of_casts_in(self, sources: Sequence[Source]) -> "ProfileFiles":
        """A reader of these sources alone, with the same settings, that skips gridded files."""
        some = ProfileFiles(sources, self.named, *self._given, box=self._box, period=self._period)
        some._override, some._skips_grids = self._override, True
        return some

    def read(self, source: Source) -> Iterator[Measurements]:
        if isinstance(source, Path) and not inputs.is_netcdf(source):
            yield from super().read(source)
            return
        with opened(source) as dataset:
            contents = Contents(dataset, self.named)
            if attribute(dataset, "title").startswith(MARK):
                raise Unsuitable(contents.source, NOT_MEASURED)
            if is_argo(contents):
                yield read_argo(contents)
            elif not is_gridded(contents):
                yield from read_collection(contents)
            elif self._grids:
                self._grids.add(source, contents)
            elif not self._skips_grids:
                raise InputError(f"{contents.source}: a gridded analysis, not measured casts")

    def parts(self, *, placed: bool = True) -> Iterator[tuple[int, Measurements]]:
        for number, casts in super().parts(placed=placed):
            self.gave.add(number)
            yield number, self._wanted(casts) if self._box or self._period else casts
        if self._grids:
            yield from enumerate(self._grids.read(), len(self.sources))
            self.unsuitable += self._grids.unsuitable.values()

    def finish(self, usable: int) -> None:
        if self._grids and not usable:
            self.rejected += self._grids.unwanted
        super().finish(usable)

    def summary(self) -> str:
        return inputs.summary(self.sources)

    def _wanted(self, casts: Measurements) -> Measurements:
        # Being unwanted comes before any other fault, so that counts of faults describe the box.
        if self._box:
            outside = casts.on_earth() & ~self._box.contains(casts.latitude, casts.longitude)
            casts.refusal[outside] = "outside the box"
        if self._period:
            outside = (casts.time < self._period[0]) | (casts.time >= self._period[1])
            casts.refusal[outside] = "outside the years"
        wanted = casts.refusal == ""
        return casts if wanted.all() else casts.keeping(wanted[casts.cast])
