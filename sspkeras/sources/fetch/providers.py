"""Where OISST, sea level and Argo's profiles are, and how to ask for a piece of them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import numpy as np

from sspkeras.sources.surface.regrid import Cells
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import GLOBE, Box

ADDRESSES = {
    "oisst-subsets": "https://coastwatch.pfeg.noaa.gov/erddap/griddap/ncdcOisst21Agg_LonPM180",
    "oisst-recent": "https://coastwatch.pfeg.noaa.gov/erddap/griddap/ncdcOisst21NrtAgg_LonPM180",
    "oisst-files": "https://www.ncei.noaa.gov/data/"
    "sea-surface-temperature-optimum-interpolation/v2.1/access/avhrr",
    "oisst-mirror": "https://noaa-cdr-sea-surface-temp-optimum-interpolation-pds.s3.amazonaws.com/"
    "data/v2.1/avhrr",
    "sea-level": "https://coastwatch.noaa.gov/erddap/griddap/noaacwBLENDEDsshDaily",
    "sea-level-mirror": "https://coastwatch.pfeg.noaa.gov/erddap/griddap/nesdisSSH1day",
    "argo-subsets": "https://erddap.ifremer.fr/erddap/tabledap/ArgoFloats",
    "argo-files": "https://data-argo.ifremer.fr/geo",
}
FIRST_OISST, FIRST_ARGO = np.datetime64("1981-09-01"), np.datetime64("1997-07-01")
PRELIMINARY = "_preliminary"

_AREA = re.compile(r"_(\d+)([NS])(\d+)([NS])(\d+)([EW])(\d+)([EW])_")


class Request(NamedTuple):
    """`address` is the name of the address that `url` starts with."""

    address: str
    url: str

    @property
    def server(self) -> str:
        """Behind one mirror, the providers' servers still count apart."""
        return f"{urlsplit(self.url).netloc} {urlsplit(ADDRESSES[self.address]).netloc}"


@dataclass(frozen=True)
class Providers:
    addresses: Mapping[str, str]

    def file(self, address: str, path: str) -> Request:
        return Request(address, f"{self.addresses[address]}/{path}")

    def subset(self, address: str, query: str) -> Request:
        return Request(address, f"{self.addresses[address]}.nc?{quote(query, safe='&=,():')}")

    def description(self, address: str) -> Request:
        """ERDDAP's table of a dataset's attributes."""
        return Request(
            address, self.addresses[address].replace("/griddap/", "/info/") + "/index.csv"
        )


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


def by_month(days: np.ndarray) -> list[np.ndarray]:
    """Rising days, split where the month changes."""
    changes = np.flatnonzero(np.diff(days.astype("datetime64[M]"))) + 1
    return np.split(days, changes) if days.size else []


def tiles(box: Box, largest: int = 360) -> Iterator[Box]:
    """Whole-degree boxes that cover `box`. None crosses the date line, as ERDDAP's can't."""
    cells = Cells.covering(box)
    north, east = cells.south + cells.height, cells.west + cells.width
    for first, last in ((cells.west, min(east, 180)), (-180, east - 360)):
        for south in range(cells.south, north, largest):
            for west in range(first, last, largest):
                yield Box(south, min(south + largest, north), west, min(west + largest, last))


def square_degrees(box: Box) -> float:
    return (box.north - box.south) * box.width


def overlap(one: Box, other: Box) -> bool:
    latitude = max(one.south, other.south)
    return any(
        one.contains(latitude, west) and other.contains(latitude, west)
        for west in (one.west, other.west)
    )


def area_name(box: Box) -> str:
    """Such as `10N14N178E180E`, for a file's name."""
    edges = zip(vars(box).values(), ("NS", "NS", "EW", "EW"), strict=True)
    return "".join(f"{abs(degrees):.0f}{signs[int(degrees < 0)]}" for degrees, signs in edges)


def named_area(name: str) -> Box:
    """The area in the name of a file that we wrote. A provider's daily file names none."""
    if not (found := _AREA.search(name)):
        return GLOBE
    edges = zip(found.groups()[::2], found.groups()[1::2], strict=True)
    return Box(*(int(degrees) * (-1 if side in "SW" else 1) for degrees, side in edges))
