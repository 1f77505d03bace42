"""Giving each file of profiles to its reader, and accounting for what is left out."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from sspkeras.sources import inputs
from sspkeras.sources.inputs import Files, Source, TimeSpan
from sspkeras.sources.netcdf.opening import opened
from sspkeras.sources.netcdf.variables import Contents, attribute
from sspkeras.sources.profiles.argo import erddap_table, is_argo, read_argo
from sspkeras.sources.profiles.collections import read_collection
from sspkeras.sources.profiles.grids import GriddedProfiles, is_gridded
from sspkeras_edge.cast_files import PLACING_ADVICE, TEXT_ENDINGS, read_measurements
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.geo import Box, Position
from sspkeras_edge.profile import MARK
from sspkeras_edge.reading import NOT_MEASURED, Measurements
from sspkeras_edge.times import Time


def profile_sources(files: Files) -> list[Source]:
    """Each file or dataset that may hold profiles, once."""
    return inputs.expand(files, (*inputs.NETCDF_ENDINGS, *TEXT_ENDINGS))


class ProfileFiles:
    """The arguments are those of `read_profiles`. `named` maps quantities to variables."""

    def __init__(
        self,
        files: Files,
        named: Mapping[str, str],
        position: Position | None,
        time: Time | None,
        box: Box | None = None,
        period: TimeSpan | None = None,
    ) -> None:
        self._sources, self._named, self._defaults = profile_sources(files), named, (position, time)
        self._box, self._period, self._grids = box, period, GriddedProfiles(box, period, named)
        self._unsuitable: list[Unsuitable] = []
        self.rejected: Counter[str] = Counter()

    def batches(self) -> Iterator[tuple[int, Measurements]]:
        """The wanted profiles, each batch with the number of its file."""
        for number, source in enumerate(self._sources):
            try:
                for casts in self._read(source):
                    yield number, self._wanted(casts.placed(*self._defaults))
            except Unsuitable as problem:
                self._unsuitable.append(problem)
        yield from enumerate(self._grids.read(), len(self._sources))
        self._unsuitable += self._grids.unsuitable.values()

    def _read(self, source: Source) -> Iterator[Measurements]:
        if isinstance(source, Path) and not inputs.is_netcdf(source):
            if argo := erddap_table(source, self._named):
                yield read_argo(argo)
            else:
                yield read_measurements(source, *self._defaults, self._named)
            return
        with opened(source) as dataset:
            contents = Contents(dataset, self._named)
            if attribute(dataset, "title").startswith(MARK):
                raise Unsuitable(contents.source, NOT_MEASURED)
            if is_argo(contents):
                yield read_argo(contents)
            elif is_gridded(contents):
                self._grids.add(source, contents)
            else:
                yield from read_collection(contents)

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

    def finish(self, usable: int) -> None:
        """Count the files that were passed over or, if nothing was usable, say why."""
        if usable:
            inputs.warn_passed_over(self._unsuitable)
            self.rejected.update(f"files with {problem.reason}" for problem in self._unsuitable)
            return
        reasons = (self.rejected + self._grids.unwanted).most_common()
        if self._unsuitable and not reasons:
            raise self._unsuitable[0]
        causes = [f"{reason} ({count})" if count > 1 else reason for reason, count in reasons]
        causes += [PLACING_ADVICE[reason] for reason, _ in reasons if reason in PLACING_ADVICE]
        causes += map(str, self._unsuitable[:1])
        cause = "; ".join(causes) or "there are no values in the box"
        raise InputError(f"{inputs.summary(self._sources)}: no usable profile: {cause}")
