"""Many files of casts as one stream: finding them, placing them, and counting what is left out."""

import glob
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.geo import Position
from sspkeras_edge.reading.formats import ENDINGS, read_text_casts
from sspkeras_edge.reading.measurements import Cast, Measurements
from sspkeras_edge.reading.text import ending_of
from sspkeras_edge.reading.water import checked
from sspkeras_edge.times import Time

NETCDF_ENDINGS = (".nc", ".nc4", ".cdf", ".netcdf")
PLACING_ADVICE = {
    "no position": "give one with --cast-at, or cast_position in a config",
    "no time": "give one with --cast-time, or cast_time in a config",
}
_JOINED_SAMPLES, _NAMED_WARNINGS = 30_000, 5


def may_hold_casts(path: Path) -> bool:
    """By its ending."""
    ending = ending_of(path)
    return ending in NETCDF_ENDINGS or bool(ENDINGS.fullmatch(ending))


def paths_of(path: Path, wanted: Callable[[Path], bool], kind: str) -> list[Path]:
    """A file, the `wanted` files in a folder and below, or what a pattern matches."""
    if path.is_file():
        return [path]
    if path.is_dir():
        found: list[Path] = []
        for folder, folders, names in os.walk(path):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            parent = Path(folder)
            found += filter(wanted, (parent / n for n in sorted(names) if not n.startswith(".")))
        if not found:
            raise InputError(f"{path}: the folder holds no {kind} files")
        return found
    matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207 (it may be absolute)
    if not matches:
        cause = "no files match" if glob.has_magic(str(path)) else "no such file or folder"
        raise InputError(f"{path}: {cause}")
    if any(os.path.normpath(match) == os.path.normpath(path) for match in matches):
        raise InputError(f"{path}: not an ordinary file")
    return [file for match in matches for file in paths_of(Path(match), wanted, kind)]


def warn_passed_over(problems: Sequence[object]) -> None:
    log = logging.getLogger("sspkeras")
    for problem in problems[:_NAMED_WARNINGS]:
        log.warning("Passed over %s", problem)
    if len(problems) > _NAMED_WARNINGS:
        log.warning("Passed over %d more files", len(problems) - _NAMED_WARNINGS)


class CastSources:
    """Text files. The shore adds NetCDF. `named` maps quantities to the files' own names.

    `position` and `time` serve casts that have none. With `override`, they also replace those of
    a lone file that holds one station.
    """

    noun = "cast"

    def __init__(
        self,
        sources: Sequence[Any],
        named: Mapping[str, str],
        position: Position | None,
        time: Time | None,
        override: bool = False,
    ) -> None:
        self.sources, self.named, self._given = sources, named, (position, time)
        self._override = override and len(sources) == 1
        self.unsuitable: list[InputError] = []
        self.rejected: Counter[str] = Counter()

    def read(self, source: Any) -> Iterator[Measurements]:
        """One source's casts, as it gives them."""
        if ending_of(source) in NETCDF_ENDINGS:
            raise Unsuitable(source, "NetCDF, which only the shore package reads")
        yield read_text_casts(source, self.named)

    def parts(self, *, placed: bool = True) -> Iterator[tuple[int, Measurements]]:
        """Each source's casts, with its number. Unless `placed`, they may lack a place or time."""
        for number, source in enumerate(self.sources):
            try:
                for casts in self.read(source):
                    yield number, self._placed(casts, source, needed=placed)
            except InputError as problem:
                # Notes and logs of every kind share this ending with some instruments.
                stranger = isinstance(source, Path) and ending_of(source) == ".txt"
                if not (stranger or isinstance(problem, Unsuitable)):
                    raise
                self.unsuitable.append(problem)

    def batches(self, *, placed: bool = True) -> Iterator[tuple[np.ndarray, Measurements]]:
        """Casts ready to be `checked`, and the number of each one's source."""
        for run in _runs(self.parts(placed=placed)):
            numbers = np.repeat([number for number, _ in run], [len(part.time) for _, part in run])
            yield numbers, Measurements.joined([part for _, part in run])

    def casts(self) -> list[Cast]:
        """Checked. A cast that an earlier file gave is left out."""
        found: list[Cast] = []
        first_in: dict[tuple, int] = {}
        for numbers, batch in self.batches():
            batch = checked(batch)
            self.rejected += batch.rejected()
            for number, cast in zip(numbers[batch.refusal == ""], batch.casts(), strict=True):
                values = cast.sound_speed if cast.temperature is None else cast.temperature
                place = round(cast.latitude, 2), round(cast.longitude, 2)
                key = cast.time, place, values.round(2).tobytes(), cast.depth.round().tobytes()
                if first_in.setdefault(key, number) == number:
                    found.append(cast)
        self.finish(len(found))
        return found

    def inspected(self) -> list[Measurements]:
        """Checked, with the casts that are refused."""
        batches = [checked(batch) for _, batch in self.batches(placed=False)]
        self.finish(len(batches))
        return batches

    def finish(self, usable: int) -> None:
        """Count the files that were passed over or, if nothing was usable, say why."""
        if usable:
            warn_passed_over(self.unsuitable)
            reasons = (getattr(problem, "reason", "a fault") for problem in self.unsuitable)
            self.rejected.update(f"files with {reason}" for reason in reasons)
            return
        counted = self.rejected.most_common()
        if self.unsuitable and not counted:
            raise self.unsuitable[0]
        causes = [f"{reason} ({count})" if count > 1 else reason for reason, count in counted]
        causes += [PLACING_ADVICE[reason] for reason, _ in counted if reason in PLACING_ADVICE]
        causes += map(str, self.unsuitable[:1])
        cause = "; ".join(causes) or "there are no values in the box"
        raise Unsuitable(self.summary(), f"no usable {self.noun}: {cause}")

    def summary(self) -> str:
        more = len(self.sources) - 1
        return f"{self.sources[0]}" + f" and {more} more" * bool(more)

    def _placed(self, casts: Measurements, source: Any, *, needed: bool) -> Measurements:
        if self._override and self._given != (None, None):
            casts = casts.moved(*self._given)
        casts = casts.placed(*self._given)
        lines = casts.columns.pop("line", None)
        is_text = isinstance(source, Path) and ending_of(source) not in NETCDF_ENDINGS
        for reason, advice in PLACING_ADVICE.items() if needed and is_text else ():
            if (lacking := casts.refusal == reason).any():
                some = lines is not None and not lacking.all()
                where = f", line {np.asarray(lines)[lacking[casts.cast]].min()}" if some else ""
                raise Unsuitable(f"{source}{where}", reason, advice)
        return casts


def _runs(parts: Iterable[tuple[int, Measurements]]) -> Iterator[list[tuple[int, Measurements]]]:
    """Small neighbours of one layout together."""
    run: list[tuple[int, Measurements]] = []
    layout, samples = None, 0
    for part in parts:
        if run and part[1].layout != layout:
            yield run
            run, samples = [], 0
        run.append(part)
        layout, samples = part[1].layout, samples + len(part[1].cast)
        if samples > _JOINED_SAMPLES:
            yield run
            run, samples = [], 0
    if run:
        yield run
