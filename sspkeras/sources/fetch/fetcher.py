"""Filling folders with OISST and Argo files. What is there already isn't asked for again."""

import glob
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from sspkeras.config import Config
from sspkeras.sources.fetch.download import Downloader, DownloadError
from sspkeras.sources.fetch.providers import (
    ADDRESSES,
    FIRST_ARGO,
    FIRST_OISST,
    PRELIMINARY,
    Piece,
    Providers,
)
from sspkeras.sources.netcdf.periods import named_day
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box
from sspkeras_edge.inference import REACH
from sspkeras_edge.times import now

SETTLED_DAYS = 30  # by then OISST is final, and Argo's late profiles have come in
LATEST_WITHIN_DAYS = 30
_FAILURES_IN_A_ROW = 3

Track = Callable[[Sequence, str], Iterable]


@dataclass
class Tally:
    """How many of a folder's files were `downloaded`, `kept`, `absent` or `failed`."""

    title: str
    folder: Path
    counts: Counter[str] = field(default_factory=Counter)
    problem: str = ""

    def __str__(self) -> str:
        words = {"kept": "already there", "absent": "with no data"}
        counts = ", ".join(f"{n} {words.get(kind, kind)}" for kind, n in self.counts.items())
        return f"{self.title} in {self.folder}: {counts or 'nothing to fetch'}"


class Fetcher:
    """`track` wraps each list of jobs, with its title, to show progress."""

    def __init__(
        self,
        addresses: Mapping[str, str] = ADDRESSES,
        *,
        whole_files: bool = False,
        track: Track = lambda jobs, title: jobs,
    ) -> None:
        self._providers, self._downloader = Providers(addresses), Downloader()
        self._whole_files, self._track = whole_files, track
        self._today = now().astype("datetime64[D]")

    def training_data(self, config: Config) -> Iterable[Tally]:
        """Argo and OISST for the config's box and years, into the folders that it names."""
        if config.simulate or not config.box or not config.period:
            raise InputError("fetch needs a config with `box` and `years`, and no `simulate`")
        first, end = (limit.astype("datetime64[D]") for limit in config.period)
        days = np.arange(max(first, FIRST_OISST), min(end, self._today))
        if not days.size:
            raise InputError(f"OISST runs from {FIRST_OISST} to yesterday, outside these `years`")
        argo, sst = (
            Tally("Argo", folder_for(config, "profiles")),
            Tally("OISST", folder_for(config)),
        )
        yield self._argo(argo, config.area, days[days >= FIRST_ARGO])
        yield self._oisst(sst, config.area.widened(REACH + 1), days)

    def latest_sst(self, folder: Path) -> Tally:
        """The newest global day, and final files in place of any preliminary ones."""
        tally = Tally("The latest OISST", folder)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            for day in self._today - np.arange(1, LATEST_WITHIN_DAYS + 1):
                if (outcome := self._oisst_day(folder, day)) != "absent":
                    tally.title, tally.counts[outcome] = f"The latest OISST, of {day},", 1
                    break
            else:
                tally.problem = f"the server has no OISST for the last {LATEST_WITHIN_DAYS} days"
            for old in sorted(folder.glob(f"oisst-avhrr-v02r01.*{PRELIMINARY}.nc")):
                if (dated := named_day(old.name)) is not None and dated < day:
                    outcome = self._oisst_day(folder, dated.astype("datetime64[D]"))
                    tally.counts += Counter({"made final": outcome == "downloaded"})
        except DownloadError as error:
            tally.counts["failed"], tally.problem = 1, str(error)
        return tally

    def _argo(self, tally: Tally, box: Box, days: np.ndarray) -> Tally:
        if self._whole_files:
            pieces = [piece for day in days for piece in self._providers.argo_day(day, box)]
        else:
            pieces = [p for month in _months(days) for p in self._providers.argo_month(month, box)]
        return self._run(tally, [partial(self._cached, tally.folder, p) for p in pieces])

    def _oisst(self, tally: Tally, box: Box, days: np.ndarray) -> Tally:
        jobs = []
        for month in _months(days):
            pieces = list(self._providers.oisst_month(month, box))
            # The subset service lags, and refuses a month that it doesn't yet hold in full.
            if self._whole_files or self._today - pieces[0].last_day <= SETTLED_DAYS:
                wanted = days[days.astype("datetime64[M]") == month]
                jobs += [partial(self._oisst_day, tally.folder, day) for day in wanted]
            else:
                jobs += [partial(self._cached, tally.folder, p, always_there=True) for p in pieces]
        return self._run(tally, jobs)

    def _run(self, tally: Tally, jobs: Sequence[Callable[[], str]]) -> Tally:
        tally.folder.mkdir(parents=True, exist_ok=True)
        failures = 0
        for job in self._track(jobs, tally.title):
            try:
                outcome = job()
            except DownloadError as error:
                outcome, tally.problem = "failed", str(error)
            tally.counts[outcome] += 1
            failures = failures + 1 if outcome == "failed" else 0
            if failures == _FAILURES_IN_A_ROW:
                break
        if not (tally.problem or tally.counts["downloaded"] or tally.counts["kept"]):
            tally.problem = "the server has nothing for this box and these years"
        return tally

    def _cached(self, folder: Path, piece: Piece, *, always_there: bool = False) -> str:
        """A hidden, empty file records that the server had no data."""
        target, absence = folder / piece.name, folder / f".{piece.name}.absent"
        for record, outcome in ((target, "kept"), (absence, "absent")):
            if record.exists():
                asked = np.datetime64(int(record.stat().st_mtime), "s").astype("datetime64[D]")
                if asked >= self._today or asked - piece.last_day > SETTLED_DAYS:
                    return outcome
        if self._download(folder, piece):
            absence.unlink(missing_ok=True)
            return "downloaded"
        if target.exists():
            return "kept"
        if "?" in piece.url and not always_there:  # a plain 404 may only be a wrong address
            absence.touch()
        return "absent"

    def _oisst_day(self, folder: Path, day: np.datetime64) -> str:
        final, preliminary = (self._providers.oisst_day(day, end) for end in ("", PRELIMINARY))
        had_final = (folder / final.name).exists()
        if had_final or self._download(folder, final):
            (folder / preliminary.name).unlink(missing_ok=True)
            return "kept" if had_final else "downloaded"
        if (folder / preliminary.name).exists():
            return "kept"
        return "downloaded" if self._download(folder, preliminary) else "absent"

    def _download(self, folder: Path, piece: Piece) -> bool:
        for leftover in folder.glob(f".{Path(piece.name).stem}.*.partial.nc"):
            leftover.unlink(missing_ok=True)  # from a run that was killed
        return self._downloader.download(piece.url, folder / piece.name)


def folder_for(config: Config, key: str = "sst") -> Path:
    """The first of the key's paths that is a folder, or could become one."""
    for name, path in zip(getattr(config, key), config.paths(key), strict=True):
        if path.is_dir() or not (path.exists() or path.suffix or glob.has_magic(name)):
            return path
    raise InputError(f"`{key}` in the config must name a folder for fetch to fill")


def _months(days: np.ndarray) -> np.ndarray:
    return np.unique(days.astype("datetime64[M]"))
