"""Argo's profiles: a month of a tile from ERDDAP, or whole basins by the day."""

import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sspkeras.sources.fetch.download import Downloader, DownloadError, SizeLimit, TooLarge
from sspkeras.sources.fetch.providers import (
    Providers,
    Request,
    area_name,
    overlap,
    square_degrees,
    tiles,
)
from sspkeras_edge.geo import Box
from sspkeras_edge.times import DAY

SETTLED_DAYS = 30  # by then the late profiles have come in
_TILE_DEGREES = 45  # keeps a month's reply near 100 MB in the best-sampled waters
_DAYS_A_DEGREE = 1.5  # a request is halved along its longest side, by this measure
_COLUMNS = [
    *("platform_number", "cycle_number", "direction", "data_mode"),
    *("time", "time_qc", "latitude", "longitude", "position_qc"),
    *(
        parameter + ending
        for parameter in ("pres", "temp", "psal")
        for ending in ("", "_qc", "_adjusted", "_adjusted_qc")
    ),
]
# Wider than Argo's own borders: a file too many costs time, a file too few loses profiles.
_BASINS = {
    "atlantic": (Box(-90, 90, -100, 45), Box(60, 90, -180, 180)),
    "indian": (Box(-90, 32, 15, 150),),
    "pacific": (Box(-90, 90, 95, -65),),
}


@dataclass(frozen=True)
class _Part:
    """A tile, for some days of a month: from `first` up to, but not including, `end`."""

    tile: Box
    first: np.datetime64
    end: np.datetime64

    @property
    def days(self) -> int:
        return int((self.end - self.first) / DAY)

    @property
    def name(self) -> str:
        month = self.first.astype("datetime64[M]")
        whole = self.first == month and self.end == month + 1
        days = "" if whole else f"_days_{self.first.item():%d}-{(self.end - 1).item():%d}"
        return f"argo_{area_name(self.tile)}_{month}{days}.nc"

    @property
    def query(self) -> str:
        return (
            f"{','.join(_COLUMNS)}&time>={self.first}T00:00:00Z&time<{self.end}T00:00:00Z"
            f"&latitude>={self.tile.south}&latitude<={self.tile.north}"
            f"&longitude>={self.tile.west}&longitude<={self.tile.east}"
        )

    def halves(self) -> list["_Part"]:
        """None, once it is a day of a few degrees."""
        south, north, west, east = vars(self.tile).values()
        if (side := max(north - south, east - west)) <= max(self.days / _DAYS_A_DEGREE, 3):
            middle = self.first + self.days // 2
            return [replace(self, end=middle), replace(self, first=middle)] if self.days > 1 else []
        low, high = ("south", "north") if side == north - south else ("west", "east")
        cut = getattr(self.tile, low) + side // 2
        return [replace(self, tile=replace(self.tile, **{edge: cut})) for edge in (high, low)]


class Floats:
    """Each method counts its files as `downloaded`, `kept` or `absent`.

    What may yet gain profiles is asked for again once it is `stale_seconds` old.
    """

    def __init__(self, providers: Providers, downloader: Downloader, stale_seconds: float) -> None:
        self._providers, self._downloader, self._stale_seconds = (
            providers,
            downloader,
            stale_seconds,
        )
        self._limit = SizeLimit(31 * _TILE_DEGREES**2)

    def month(self, folder: Path, box: Box, month: np.datetime64) -> Counter[str]:
        first, end = np.array([month, month + 1]).astype("datetime64[D]")
        try:
            parts = (_Part(tile, first, end) for tile in tiles(box, _TILE_DEGREES))
            return sum((self._part(folder, part) for part in parts), Counter())
        except DownloadError:
            self._limit.reset()  # size was not the trouble
            raise

    def day(self, folder: Path, box: Box, day: np.datetime64) -> Counter[str]:
        return Counter(
            self._file(request, folder / name, day) for request, name in self._daily(box, day)
        )

    def has_days(self, folder: Path, box: Box, days: np.ndarray) -> bool:
        """Whether every daily file is there."""
        return all((folder / name).exists() for day in days for _, name in self._daily(box, day))

    def _daily(self, box: Box, day: np.datetime64) -> list[tuple[Request, str]]:
        basins = [name for name, parts in _BASINS.items() if any(overlap(box, p) for p in parts)]
        path, name = f"{day.item():%Y/%m}", f"{day.item():%Y%m%d}_prof.nc"
        return [
            (self._providers.file("argo-files", f"{basin}_ocean/{path}/{name}"), f"{basin}_{name}")
            for basin in basins
        ]

    def _part(self, folder: Path, part: _Part) -> Counter[str]:
        """A hidden, empty file records that the part was too large, and is held as its halves."""
        target, halved, halves = folder / part.name, folder / f".{part.name}.halved", part.halves()
        size = square_degrees(part.tile) * part.days
        if not halved.exists():
            if outcome := self._known(target, part.end - 1):
                return Counter([outcome])
            if size <= self._limit.most or not halves:
                request = self._providers.subset("argo-subsets", part.query)
                try:
                    outcome = self._file(request, target, part.end - 1, divisible=bool(halves))
                    self._limit.accepted()
                    return Counter([outcome])
                except TooLarge:
                    self._limit.refused(size)
        counts = self._part(folder, halves[0])
        halved.touch()
        counts += self._part(folder, halves[1])
        target.unlink(missing_ok=True)
        return counts

    def _known(self, target: Path, last_day: np.datetime64) -> str | None:
        for record, outcome in ((target, "kept"), (_absence(target), "absent")):
            if record.exists():
                asked = record.stat().st_mtime
                settled = np.datetime64(int(asked), "s") - last_day > (SETTLED_DAYS + 1) * DAY
                if settled or abs(time.time() - asked) < self._stale_seconds:
                    return outcome
        return None

    def _file(
        self, request: Request, target: Path, last_day: np.datetime64, *, divisible: bool = False
    ) -> str:
        if outcome := self._known(target, last_day):
            return outcome
        if self._downloader.download(request, target, divisible=divisible):
            _absence(target).unlink(missing_ok=True)
            return "downloaded"
        if target.exists():
            return "kept"
        if "?" in request.url:  # a plain 404 may only be a wrong address
            _absence(target).touch()
        return "absent"


def _absence(target: Path) -> Path:
    """A hidden, empty file that records that the server had no data."""
    return target.with_name(f".{target.name}.absent")
