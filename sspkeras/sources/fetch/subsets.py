"""Daily fields cut out by an ERDDAP server. What counts is the days that arrive."""

import csv
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import xarray as xr

from sspkeras.sources.fetch.download import Downloader, DownloadError, SizeLimit, TooLarge
from sspkeras.sources.fetch.providers import (
    PRELIMINARY,
    Providers,
    area_name,
    by_month,
    square_degrees,
    tiles,
)
from sspkeras.sources.netcdf.opening import opened
from sspkeras.sources.netcdf.periods import decode_times
from sspkeras_edge.errors import InputError
from sspkeras_edge.files import atomic_path, scratch_folder
from sspkeras_edge.geo import Box

_HALF_PIXEL = 0.125
_LARGEST_REQUEST = 1_000_000  # square degrees times days: 64 MB


@dataclass(frozen=True)
class Dataset:
    """`prefix` and `ending` go into our files' names. `levels` selects its length-one axes."""

    address: str
    prefix: str
    variable: str
    hour: int
    levels: str = ""
    ending: str = ""


OISST = Dataset("oisst-subsets", "oisst", "sst", 12, "[(0.0):1:(0.0)]")
RECENT_OISST = Dataset("oisst-recent", "oisst", "sst", 12, "[(0.0):1:(0.0)]", PRELIMINARY)
SEA_LEVEL = Dataset("sea-level", "sla", "sla", 0), Dataset("sea-level-mirror", "sla", "sla", 0)


@dataclass(frozen=True)
class Extent:
    """A dataset's first and last stamps and latitudes. A bound beyond them fails the request."""

    first: np.datetime64
    last: np.datetime64
    south: float = -90.0
    north: float = 90.0

    def holds(self, days: np.ndarray) -> np.ndarray:
        first, last = np.array([self.first, self.last]).astype("datetime64[D]")
        return (days >= first) & (days <= last)

    def stamp(self, day: np.datetime64) -> np.datetime64:
        hour = self.last - self.last.astype("datetime64[D]")
        return max(day + hour, self.first)


def days_in(dataset: xr.Dataset) -> np.ndarray:
    if "time" not in dataset.variables:
        return np.array([], "datetime64[D]")
    return decode_times(dataset.variables["time"]).astype("datetime64[D]").ravel()


def held(dataset: Dataset, folder: Path, box: Box, days: np.ndarray) -> np.ndarray:
    """For which days the folder has subsets of the whole box. A final day serves any dataset."""
    return np.all([_held(dataset, folder, tile, days) for tile in tiles(box)], axis=0)


def after_held(dataset: Dataset, folder: Path, box: Box, days: np.ndarray) -> np.ndarray:
    """The days after the last that is held."""
    there = days[held(dataset, folder, box, days)]
    return days[days > there[-1]] if there.size else days


def _held(dataset: Dataset, folder: Path, tile: Box, days: np.ndarray) -> np.ndarray:
    found = np.zeros(len(days), bool)
    for month in np.unique(days.astype("datetime64[M]")):
        for path in folder.glob(f"{dataset.prefix}_{area_name(tile)}_{month}*.nc"):
            if dataset.ending or PRELIMINARY not in path.name:
                try:
                    with opened(path) as file:
                        found |= np.isin(days, days_in(file))
                except InputError:
                    path.unlink()  # damaged since it came, so it is fetched again
    return found


class Subsets:
    def __init__(self, providers: Providers, downloader: Downloader) -> None:
        self._providers, self._downloader = providers, downloader
        self.extent = cache(self._extent)
        self._limits: dict[Dataset, SizeLimit] = {}

    def fill(self, dataset: Dataset, folder: Path, box: Box, days: np.ndarray) -> None:
        """Fetch those of the days that the folder lacks and the dataset has."""
        limit = self._limits.setdefault(dataset, SizeLimit(_LARGEST_REQUEST))
        for tile in tiles(box):
            if not (lacking := days[~_held(dataset, folder, tile, days)]).size:
                continue
            for month in by_month(lacking[self.extent(dataset).holds(lacking)]):
                for run in np.split(month, np.flatnonzero(np.diff(month).astype(int) > 1) + 1):
                    try:
                        self._fetch(dataset, folder, tile, run, limit)
                    except DownloadError:
                        limit.reset()  # size was not the trouble
                        raise

    def _fetch(
        self, dataset: Dataset, folder: Path, tile: Box, days: np.ndarray, limit: SizeLimit
    ) -> None:
        size = square_degrees(tile) * len(days)
        if len(days) == 1 or size <= limit.most:
            try:
                self._download(dataset, folder, tile, days)
                limit.accepted()
                return
            except TooLarge:
                limit.refused(size)
        for half in np.array_split(days, 2):
            self._fetch(dataset, folder, tile, half, limit)

    def _download(self, dataset: Dataset, folder: Path, tile: Box, days: np.ndarray) -> None:
        extent = self.extent(dataset)
        latitudes = tile.south + _HALF_PIXEL, tile.north - _HALF_PIXEL
        query = (
            dataset.variable
            + _range(*(f"{extent.stamp(day)}Z" for day in days[[0, -1]]))
            + dataset.levels
            + _range(*np.clip(latitudes, extent.south, extent.north))
            + _range(tile.west + _HALF_PIXEL, tile.east - _HALF_PIXEL)
        )
        request = self._providers.subset(dataset.address, query)
        check = partial(_lacks, dataset.variable)
        with scratch_folder(folder, "reply") as scratch:
            reply = scratch / "reply.nc"
            if self._downloader.download(request, reply, divisible=len(days) > 1, check=check):
                with opened(reply) as file:
                    # A bound in a gap snaps to the nearest stamp, so other days may have come.
                    wanted = file.isel(time=np.isin(days_in(file), days)).load()
                if wanted.sizes["time"]:
                    _store(wanted, dataset, folder, tile)

    def _extent(self, dataset: Dataset) -> Extent:
        table = self._downloader.text(self._providers.description(dataset.address)) or ""
        said = {tuple(row[1:3]): row[-1] for row in csv.reader(table.splitlines()) if row}
        try:
            if seconds := said.get(("time", "actual_range")):
                times = _numbers(seconds).astype(np.int64).astype("datetime64[s]")
            else:
                ends = (said["NC_GLOBAL", f"time_coverage_{end}"] for end in ("start", "end"))
                times = np.array([end.removesuffix("Z") for end in ends], "datetime64[s]")
            south, north = _numbers(said.get(("latitude", "actual_range"), "-90,90"))
            return Extent(times.min(), times.max(), south, north)
        except (KeyError, ValueError):  # a mirror may serve only the subsets
            hour = np.timedelta64(3600 * dataset.hour, "s")
            return Extent(np.datetime64("1900-01-01") + hour, np.datetime64("2200-01-01") + hour)


def _numbers(text: str) -> np.ndarray:
    return np.sort(np.array(text.split(","), float))


def _range(*ends: object) -> str:
    return "[({}):1:({})]".format(*ends)


def _lacks(variable: str, reply: xr.Dataset) -> str:
    whole = variable in reply and reply[variable].dims[:1] == ("time",) and days_in(reply).size
    return "" if whole else f"a file with no {variable} by time"


def _store(fields: xr.Dataset, dataset: Dataset, folder: Path, tile: Box) -> None:
    """Compressed by the day, as ERDDAP's replies are not, and as the reader is quickest with."""
    first, last = days_in(fields)[[0, -1]].tolist()
    # No whole date: a run of files that are named by one is taken to hold a day each.
    days = f"{first:%Y-%m}_daily_{first:%d}-{last:%d}"
    name = f"{dataset.prefix}_{area_name(tile)}_{days}{dataset.ending}.nc"
    storage = {"zlib": True, "complevel": 2, "chunksizes": (1, *fields[dataset.variable].shape[1:])}
    with atomic_path(folder / name) as scratch:
        fields.drop_encoding().to_netcdf(scratch, encoding={dataset.variable: storage})
