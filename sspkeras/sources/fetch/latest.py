"""The newest SST, sea level and Argo profiles around a place, kept in a cache."""

import os
import time
import zlib
from contextlib import suppress
from math import ceil, floor
from pathlib import Path
from typing import Literal

import numpy as np
from platformdirs import user_cache_path

from sspkeras.sources.fetch.fetcher import OISST_DELAY, RECENT_DAYS, Fetcher, Tally
from sspkeras.sources.fetch.providers import (
    FIRST_OISST,
    addresses_with,
    area_name,
    named_area,
    overlap,
    square_degrees,
)
from sspkeras.sources.fetch.subsets import OISST, RECENT_OISST, SEA_LEVEL, Dataset, after_held, held
from sspkeras.sources.surface.regrid import box_around
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box, wrap_longitude
from sspkeras_edge.times import DAY_SECONDS

Product = Literal["sst", "sea_level", "argo"]

FRESH_SECONDS = 3600
MOST_DAYS = 92  # between the first time and the last
_KEPT_SECONDS = 60 * DAY_SECONDS
_SNAP_DEGREES = 5  # so that places near each other share their files
_WIDE = 60 * 60  # square degrees, past which only the newest day's fields are fetched


class LatestCache:
    """Serves some positions and times, and `margin` degrees around them.

    The fields of the 30 days before are fetched too: they say what the model would have given at
    each float, and so what the float adds.
    """

    def __init__(
        self, latitude: np.ndarray, longitude: np.ndarray, times: np.ndarray, margin: float
    ) -> None:
        self.folder = Path(os.environ.get("SSPKERAS_CACHE") or user_cache_path("sspkeras", False))
        server = os.environ.get("SSPKERAS_SERVER")
        self._fetcher = Fetcher(addresses_with(server, {}), brief=True)
        today = self._fetcher.today
        first, last = np.minimum(
            np.array([times.min(), times.max()]).astype("datetime64[D]"), today
        )
        if last < FIRST_OISST or last - first > MOST_DAYS:
            raise InputError(
                f"--latest serves up to {MOST_DAYS} days, since {FIRST_OISST}, and not {first} to "
                f"{last}; sspkeras fetch gets longer spans"
            )
        self._area = area = box_around(latitude, longitude).widened(margin)
        self._box = _snapped(area)
        self._days = np.arange(first - RECENT_DAYS, last + 1)
        self._span = f"{(today - first).astype(int)}-now" if last == today else f"{first}-{last}"
        self.wide = square_degrees(area) > _WIDE

    def files(self, product: Product) -> tuple[list[Path], list[str]]:
        """The files that may bear on the area, and what went wrong in bringing them up to date."""
        tally = Tally(product, self.folder / product)
        tally.folder.mkdir(parents=True, exist_ok=True)
        if not self._asked_lately(tally.folder):
            _prune(tally.folder)
            self._recall_refusals()
            {"sst": self._sst, "sea_level": self._sea_level, "argo": self._argo}[product](tally)
            self._store_refusals()
            if not tally.problem:
                (tally.folder / f".asked_{area_name(self._box)}_{self._span}").touch()
        # The newest first, since of two tiles of one day the first counts.
        files = sorted(tally.folder.glob("[!.]*.nc"), key=lambda path: -path.stat().st_mtime)
        near = [path for path in files if overlap(named_area(path.name), self._area)]
        return near, list(dict.fromkeys(tally.faults))

    def _asked_lately(self, folder: Path) -> bool:
        return any(
            _age(record) < FRESH_SECONDS and _holds(named_area(record.name), self._area)
            for record in folder.glob(f".asked_*_{self._span}")
        )

    def _sst(self, tally: Tally) -> None:
        days = self._days[self._days < self._fetcher.today]
        if not self.wide:
            self._fill(tally, (OISST, RECENT_OISST), days)
        lacking = after_held(RECENT_OISST, tally.folder, self._box, days)
        if (self._fetcher.today - lacking >= OISST_DELAY).any():
            newest, outcome = self._fetcher.newest_oisst_day(tally, lacking[-RECENT_DAYS:])
            stale = newest is None or (outcome == "kept" and newest < lacking[-1] - 1)
            tally.problem = tally.faults[0] if tally.faults and stale else ""

    def _sea_level(self, tally: Tally) -> None:
        if self.wide:
            self._fetcher.fill_newest(tally, SEA_LEVEL, self._box, self._days)
        else:
            self._fill(tally, SEA_LEVEL, self._days)
        there = held(SEA_LEVEL[0], tally.folder, self._box, self._days)
        tally.problem = tally.faults[0] if tally.faults and not there[-4:].any() else ""

    def _fill(self, tally: Tally, datasets: tuple[Dataset, ...], days: np.ndarray) -> None:
        for dataset in datasets:
            with tally.trying():
                self._fetcher.subsets.fill(dataset, tally.folder, self._box, days)

    def _argo(self, tally: Tally) -> None:
        with tally.trying():
            for month in np.unique(self._days.astype("datetime64[M]"))[::-1]:
                self._fetcher.floats.month(tally.folder, self._box, month)
        tally.problem = "".join(tally.faults)

    def _recall_refusals(self) -> None:
        """A server that has turned us away is left alone for the hour."""
        for record in self.folder.glob(".refused_*"):
            with suppress(OSError):
                if _age(record) < FRESH_SECONDS:
                    server, _, message = record.read_text("utf-8").partition("\n")
                    self._fetcher.downloader.refusals.setdefault(server, message)
                else:
                    record.unlink()

    def _store_refusals(self) -> None:
        for server, message in self._fetcher.downloader.refusals.items():
            if not (record := self.folder / f".refused_{zlib.crc32(server.encode())}").exists():
                record.write_text(f"{server}\n{message}", "utf-8")


def _snapped(box: Box) -> Box:
    """Outward to round numbers. Its north and east lie just inside, so no further cell is held."""
    south, west = (floor(x / _SNAP_DEGREES) * _SNAP_DEGREES for x in (box.south, box.west))
    north, east = (
        ceil(x / _SNAP_DEGREES) * _SNAP_DEGREES - 1e-6 for x in (box.north, box.west + box.width)
    )
    if east - west > 359:
        return Box(south, north, -180, 180)
    return Box(south, north, wrap_longitude(west), wrap_longitude(east))


def _holds(outer: Box, inner: Box) -> bool:
    offset = wrap_longitude(inner.west - outer.west, 0)
    across = outer.width == 360 or offset + inner.width <= outer.width
    return across and outer.south <= inner.south and inner.north <= outer.north


def _age(path: Path) -> float:
    return abs(time.time() - path.stat().st_mtime)


def _prune(folder: Path) -> None:
    """Only files with our own names, in case the cache is a folder that holds others too."""
    for pattern in ("oisst*.nc", "sla_*_daily_*.nc", "argo_*.nc", ".argo_*", ".asked_*"):
        for path in folder.glob(pattern):
            with suppress(OSError):
                if _age(path) > _KEPT_SECONDS:
                    path.unlink()
