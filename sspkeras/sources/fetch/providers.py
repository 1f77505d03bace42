"""Where NOAA's OISST and Argo's profiles are, and how to ask for a piece of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

import numpy as np

from sspkeras.sources.surface.regrid import Cells
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box

ADDRESSES = {
    "oisst-subsets": "https://coastwatch.pfeg.noaa.gov/erddap/griddap/ncdcOisst21Agg_LonPM180",
    "oisst-files": "https://www.ncei.noaa.gov/data/"
    "sea-surface-temperature-optimum-interpolation/v2.1/access/avhrr",
    "argo-subsets": "https://erddap.ifremer.fr/erddap/tabledap/ArgoFloats",
    "argo-files": "https://data-argo.ifremer.fr/geo",
}
FIRST_OISST, FIRST_ARGO = np.datetime64("1981-09-01"), np.datetime64("1997-07-01")
PRELIMINARY = "_preliminary"

_HALF_PIXEL = 0.125
_ARGO_TILE_DEGREES = 45  # keeps a month's reply near 100 MB in the best-sampled waters
_ARGO_COLUMNS = [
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
class Piece:
    """One file to download. Its data end on `last_day`."""

    url: str
    name: str
    last_day: np.datetime64


def addresses_with(server: str | None, replacements: Mapping[str, str]) -> dict[str, str]:
    """The addresses, with every host replaced by `server`, and then some replaced outright."""
    if unknown := replacements.keys() - ADDRESSES.keys():
        raise InputError(f"no address is called {min(unknown)!r}; try {', '.join(ADDRESSES)}")
    chosen = {
        name: server.rstrip("/") + urlsplit(url).path if server else url
        for name, url in ADDRESSES.items()
    } | {name: url.rstrip("/") for name, url in replacements.items()}
    for name, url in chosen.items():
        if not url.lower().startswith(("http://", "https://")):
            raise InputError(f"the address for {name} must start with http:// or https://")
    return chosen


@dataclass(frozen=True)
class Providers:
    addresses: Mapping[str, str]

    def oisst_day(self, day: np.datetime64, ending: str = "") -> Piece:
        name = f"oisst-avhrr-v02r01.{day.item():%Y%m%d}{ending}.nc"
        return Piece(f"{self.addresses['oisst-files']}/{day.item():%Y%m}/{name}", name, day)

    def oisst_month(self, month: np.datetime64, box: Box) -> Iterator[Piece]:
        first, last = month.astype("datetime64[D]"), _last_day(month)
        for tile in _tiles(box, 360):
            ranges = (
                (f"{first}T12:00:00Z", f"{last}T12:00:00Z"),
                (0.0, 0.0),
                (tile.south + _HALF_PIXEL, tile.north - _HALF_PIXEL),
                (tile.west + _HALF_PIXEL, tile.east - _HALF_PIXEL),
            )
            query = "sst" + "".join(f"[({low}):1:({high})]" for low, high in ranges)
            yield self._subset("oisst", query, tile, month)

    def argo_day(self, day: np.datetime64, box: Box) -> Iterator[Piece]:
        for basin, parts in _BASINS.items():
            if any(_overlap(box, part) for part in parts):
                path = f"{basin}_ocean/{day.item():%Y/%m/%Y%m%d}_prof.nc"
                name = f"{basin}_{day.item():%Y%m%d}_prof.nc"
                yield Piece(f"{self.addresses['argo-files']}/{path}", name, day)

    def argo_month(self, month: np.datetime64, box: Box) -> Iterator[Piece]:
        for tile in _tiles(box, _ARGO_TILE_DEGREES):
            limits = (
                f"time>={month}-01T00:00:00Z&time<{month + 1}-01T00:00:00Z"
                f"&latitude>={tile.south}&latitude<={tile.north}"
                f"&longitude>={tile.west}&longitude<={tile.east}"
            )
            yield self._subset("argo", f"{','.join(_ARGO_COLUMNS)}&{limits}", tile, month)

    def _subset(self, product: str, query: str, tile: Box, month: np.datetime64) -> Piece:
        url = f"{self.addresses[product + '-subsets']}.nc?{quote(query, safe='&=,():')}"
        edges = zip(vars(tile).values(), ("NS", "NS", "EW", "EW"), strict=True)
        area = "".join(f"{abs(degrees)}{signs[degrees < 0]}" for degrees, signs in edges)
        return Piece(url, f"{product}_{area}_{month}.nc", _last_day(month))


def _last_day(month: np.datetime64) -> np.datetime64:
    return (month + 1).astype("datetime64[D]") - 1


def _tiles(box: Box, largest: int) -> Iterator[Box]:
    """Whole-degree boxes that cover `box`. None crosses the date line, as ERDDAP's can't."""
    cells = Cells.covering(box)
    north, east = cells.south + cells.height, cells.west + cells.width
    for first, last in ((cells.west, min(east, 180)), (-180, east - 360)):
        for south in range(cells.south, north, largest):
            for west in range(first, last, largest):
                yield Box(south, min(south + largest, north), west, min(west + largest, last))


def _overlap(one: Box, other: Box) -> bool:
    latitude = max(one.south, other.south)
    return any(
        one.contains(latitude, west) and other.contains(latitude, west)
        for west in (one.west, other.west)
    )
