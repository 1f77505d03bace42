"""Filling folders with OISST, sea level and Argo. What is there already isn't asked for again."""

import glob
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from sspkeras.config import Config
from sspkeras.sources.fetch import download
from sspkeras.sources.fetch.download import Downloader, DownloadError
from sspkeras.sources.fetch.floats import Floats
from sspkeras.sources.fetch.providers import (
    ADDRESSES,
    FIRST_ARGO,
    FIRST_OISST,
    PRELIMINARY,
    Providers,
    by_month,
    square_degrees,
)
from sspkeras.sources.fetch.subsets import (
    OISST,
    RECENT_OISST,
    SEA_LEVEL,
    Dataset,
    Subsets,
    after_held,
    days_in,
    held,
)
from sspkeras.sources.netcdf.periods import named_day
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import GLOBE, Box
from sspkeras_edge.inference import REACH
from sspkeras_edge.times import now

RECENT_DAYS = 30
OISST_DELAY = 2  # days, at the most, when all is well
_PRELIMINARY_DAYS = 60  # after which no preliminary file is left
_LONGEST_ODD_GAP = 7  # days of sea level missing in a month
_ARGO_EVERY_DAY = np.datetime64("2003-01-01")  # from then on, in every basin
_WIDE = square_degrees(GLOBE) / 3  # from this area, daily files are smaller than subsets

Track = Callable[[Sequence, str], Iterable]


@dataclass
class Tally:
    """How many days or files were `downloaded`, `kept`, `absent` or `failed`.

    `faults` are what the servers did wrong, even where another made up for it.
    """

    title: str
    folder: Path
    counts: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    problem: str = ""

    def __str__(self) -> str:
        words = {"kept": "already there", "absent": "with no data", "failed": "missing"}
        counts = ", ".join(f"{n} {words.get(kind, kind)}" for kind, n in (+self.counts).items())
        return f"{self.title} in {self.folder}: {counts or 'nothing to fetch'}"

    @contextmanager
    def trying(self) -> Iterator[None]:
        """Note a failure, and go on."""
        try:
            yield
        except DownloadError as error:
            self.faults.append(str(error))

    def add_days(
        self, days: np.ndarray, before: np.ndarray, after: np.ndarray, due: np.ndarray
    ) -> None:
        """By which of the days were there before and after, and which ought to be."""
        kinds = {"kept": before, "downloaded": after & ~before, "absent": ~after & ~due}
        kinds["failed"] = ~after & due
        self.counts.update({kind: int(chosen.sum()) for kind, chosen in kinds.items()})
        if kinds["failed"].any() and not self.problem:
            cause = self.faults[-1] if self.faults else "no server has them"
            self.problem = f"days are missing, from {days[kinds['failed']][0]}: {cause}"


class Fetcher:
    """`track` wraps each list of months, with its title, to show progress.

    A `brief` one gives up sooner, and always asks again for recent profiles.
    """

    def __init__(
        self,
        addresses: Mapping[str, str] = ADDRESSES,
        *,
        whole_files: bool = False,
        track: Track = lambda jobs, title: jobs,
        brief: bool = False,
    ) -> None:
        self._providers, self._whole_files, self._track = Providers(addresses), whole_files, track
        self.downloader = Downloader(download.BRIEF if brief else download.PATIENT)
        self.subsets = Subsets(self._providers, self.downloader)
        self.floats = Floats(self._providers, self.downloader, 0 if brief else 20 * 3600)
        self.today = now().astype("datetime64[D]")

    def training_data(self, config: Config) -> Iterator[Tally]:
        """Everything for the config's box and years, into the folders that it names."""
        if config.simulate or not config.box or not config.period:
            raise InputError("fetch needs a config with `box` and `years`, and no `simulate`")
        first, end = (limit.astype("datetime64[D]") for limit in config.period)
        days = np.arange(max(first, FIRST_OISST), min(end, self.today))
        if not days.size:
            raise InputError(f"OISST runs from {FIRST_OISST} to yesterday, outside these `years`")
        around = config.area.widened(REACH + 1)
        jobs = [
            ("Argo files", folder_for(config, "profiles"), self._argo_month, config.area),
            ("OISST days", folder_for(config, "sst"), self._oisst_month, around),
        ]
        if folder := sea_level_folder(config):
            jobs.append(("Sea level days", folder, self._sea_level_month, around))
        for title, folder, fill, box in jobs:
            tally = Tally(title, folder)
            folder.mkdir(parents=True, exist_ok=True)
            for month in self._track(by_month(days), title):
                fill(tally, box, month)
            if not (tally.problem or tally.counts["downloaded"] or tally.counts["kept"]):
                tally.problem = "the server has nothing for this box and these years"
            if tally.problem and fill == self._sea_level_month:
                tally.problem += " (training can do without `sea_level`)"
            yield tally

    def latest_sst(self, folder: Path) -> Tally:
        """The newest global day, and final files in place of any preliminary ones."""
        tally, days = Tally("The latest OISST", folder), self._recent_days()
        folder.mkdir(parents=True, exist_ok=True)
        day, outcome = self.newest_oisst_day(tally, days)
        if day is None:
            self._newest_subset(tally, [RECENT_OISST], GLOBE)
            return tally
        tally.title, tally.counts[outcome] = f"The latest OISST, of {day},", 1
        for old in sorted(folder.glob(_daily_name("*", PRELIMINARY))):
            if (dated := named_day(old.name)) is not None and dated < day:
                outcome = self._oisst_day(tally, dated.astype("datetime64[D]"))
                tally.counts["made final"] += outcome == "downloaded"
        return tally

    def latest_sea_level(self, folder: Path, box: Box) -> Tally:
        tally = Tally("The latest sea level", folder)
        folder.mkdir(parents=True, exist_ok=True)
        self._newest_subset(tally, SEA_LEVEL, box)
        return tally

    def newest_oisst_day(self, tally: Tally, days: np.ndarray) -> tuple[np.datetime64 | None, str]:
        """The last of the days for which there is a global file, and how it was come by."""
        for day in days[::-1]:
            if (outcome := self._oisst_day(tally, day)) != "absent":
                return day, outcome
        return None, "absent"

    def fill_newest(
        self, tally: Tally, datasets: Sequence[Dataset], box: Box, days: np.ndarray
    ) -> None:
        """Only the last of the days that any of the datasets has."""
        for dataset in datasets:
            with tally.trying():
                if (newer := after_held(dataset, tally.folder, box, days)).size:
                    newest = newer[self.subsets.extent(dataset).holds(newer)][-1:]
                    self.subsets.fill(dataset, tally.folder, box, newest)

    def _recent_days(self) -> np.ndarray:
        return np.arange(self.today - RECENT_DAYS, self.today)

    def _newest_subset(self, tally: Tally, datasets: Sequence[Dataset], box: Box) -> None:
        days = self._recent_days()
        before = days[held(datasets[0], tally.folder, box, days)]
        self.fill_newest(tally, datasets, box, days)
        if (after := days[held(datasets[0], tally.folder, box, days)]).size:
            tally.title += f", of {after[-1]},"
            tally.counts["kept" if after[-1] in before else "downloaded"] = 1
        else:
            tally.counts["failed"] = 1
            tally.problem = (tally.faults or [f"no server has any under {RECENT_DAYS} days old"])[0]

    def _argo_month(self, tally: Tally, box: Box, days: np.ndarray) -> None:
        if not (days := days[days >= FIRST_ARGO]).size:
            return
        folder, month = tally.folder, days[0].astype("datetime64[M]")
        whole_files = self._whole_files or square_degrees(box) >= _WIDE
        first_fault = len(tally.faults)
        if not (whole_files or self.floats.has_days(folder, box, days)):
            with tally.trying():
                tally.counts += self.floats.month(folder, box, month)
                return
        counts: Counter[str] = Counter()
        for day in days:
            try:
                counts += self.floats.day(folder, box, day)
            except DownloadError as error:
                counts["failed"] += 1
                tally.faults.append(str(error))
        due = (days >= _ARGO_EVERY_DAY) & (self.today - days > OISST_DELAY)
        if due.any() and set(counts) == {"absent"}:
            counts = Counter(failed=counts["absent"])
        tally.counts += counts
        if counts["failed"] and not tally.problem:
            cause = (tally.faults[first_fault:] or ["the server has no daily files"])[0]
            tally.problem = f"profiles of {month} are missing: {cause}"

    def _oisst_month(self, tally: Tally, box: Box, days: np.ndarray) -> None:
        folder = tally.folder

        def have(dataset: Dataset) -> np.ndarray:
            names = [[_daily_name(day, end) for end in {"", dataset.ending}] for day in days]
            daily = [any((folder / name).exists() for name in either) for either in names]
            return held(dataset, folder, box, days) | daily

        before = have(RECENT_OISST)
        if not self._whole_files and square_degrees(box) < _WIDE:
            with tally.trying():
                self.subsets.fill(OISST, folder, box, days[~have(OISST)])
        for day in days[~have(OISST)]:
            self._oisst_day(tally, day)
        if not self._whole_files:
            recent = self.today - days <= _PRELIMINARY_DAYS
            with tally.trying():
                self.subsets.fill(RECENT_OISST, folder, box, days[recent & ~have(RECENT_OISST)])
        tally.add_days(days, before, have(RECENT_OISST), self.today - days > OISST_DELAY)

    def _oisst_day(self, tally: Tally, day: np.datetime64) -> str:
        """A global file from either host: the final one, or else the preliminary one."""
        final, preliminary = (tally.folder / _daily_name(day, end) for end in ("", PRELIMINARY))
        had_final = final.exists()
        if had_final or self._oisst_file(tally, day, final):
            preliminary.unlink(missing_ok=True)
            return "kept" if had_final else "downloaded"
        if preliminary.exists():
            return "kept"
        recent = self.today - day <= _PRELIMINARY_DAYS
        return "downloaded" if recent and self._oisst_file(tally, day, preliminary) else "absent"

    def _oisst_file(self, tally: Tally, day: np.datetime64, target: Path) -> bool:
        for address in ("oisst-files", "oisst-mirror"):
            request = self._providers.file(address, f"{day.item():%Y%m}/{target.name}")
            with tally.trying():
                if self.downloader.download(request, target, check=partial(_other_day, day)):
                    return True
        return False

    def _sea_level_month(self, tally: Tally, box: Box, days: np.ndarray) -> None:
        """Odd days are missing at the source, and so are those before its first."""
        before, faults = held(SEA_LEVEL[0], tally.folder, box, days), len(tally.faults)
        begun = np.zeros(len(days), bool)
        for dataset in SEA_LEVEL if not before.all() else ():
            with tally.trying():
                begun |= days >= self.subsets.extent(dataset).first.astype("datetime64[D]")
                self.subsets.fill(dataset, tally.folder, box, days)
        after, failed = held(SEA_LEVEL[0], tally.folder, box, days), len(tally.faults) > faults
        due = (begun | failed) & (self.today - days > _LONGEST_ODD_GAP)
        odd = (due & ~after).sum() <= _LONGEST_ODD_GAP and (after.any() or not failed)
        tally.add_days(days, before, after, due & (not odd))


def folder_for(config: Config, key: str) -> Path:
    if folder := _folder(config, key):
        return folder
    raise InputError(f"`{key}` in the config must name a folder for fetch to fill")


def sea_level_folder(config: Config) -> Path | None:
    """None if the config names no such folder, or the user has filled it from elsewhere."""
    folder = _folder(config, "sea_level")
    others = folder.glob("[!.]*") if folder and folder.is_dir() else ()
    return folder if all(path.match("sla_*_daily_*.nc") for path in others) else None


def _folder(config: Config, key: str) -> Path | None:
    """The first of the key's paths that is a folder, or could become one."""
    for name, path in zip(getattr(config, key), config.paths(key), strict=True):
        if path.is_dir() or not (path.exists() or path.suffix or glob.has_magic(name)):
            return path
    return None


def _daily_name(day: np.datetime64 | str, ending: str) -> str:
    return f"oisst-avhrr-v02r01.{str(day).replace('-', '')}{ending}.nc"


def _other_day(day: np.datetime64, file: xr.Dataset) -> str:
    return "" if day in days_in(file) else f"another day's file for {day}"
