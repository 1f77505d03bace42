"""Fit the built-in atlas to the World Ocean Atlas, WOA18 or WOA23. See docs/atlas.md.

apt-get install ferret-datasets && python scripts/make_atlas.py woa23_*_[ts]??_01.nc
"""

from pathlib import Path

import click
import numpy as np
import xarray as xr
from atlas_coast import coast_maps
from atlas_relief import read_relief
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import convolve1d

from sspkeras.history.atlas import BUILT_IN, DEPTH, QUANTITIES, speed_in_cells, water_of
from sspkeras.history.components import Components
from sspkeras.history.filling import Links, fill
from sspkeras.sources import read_atlas
from sspkeras_edge.errors import InputError
from sspkeras_edge.files import atomic_path

JOIN = 1500  # metres: where the monthly fields end
SPIKE, JAGGED = 0.3, 3  # Celsius beyond both neighbouring levels; spikes in a jagged profile
STEPS = {"temperature": 0.17, "salinity": 0.18}  # to which the components are rounded


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True)
@click.option("--ferret", type=Path, default="/usr/share/ferret-vis/data", help="Levitus, ETOPO5.")
@click.option("--add-temperature", default=0.0, help="Celsius, for a copy that was rounded down.")
@click.option("--add-salinity", default=0.0, help="Likewise.")
@click.option("--out", type=Path, default=BUILT_IN)
def main(
    files: tuple[str, ...], ferret: Path, add_temperature: float, add_salinity: float, out: Path
) -> None:
    if not (ferret / "etopo5.cdf").exists():
        raise click.ClickException(f"{ferret}: no etopo5.cdf; install ferret-datasets")
    try:
        water = water_of(read_atlas(list(files)))
    except InputError as error:
        raise click.ClickException(str(error)) from error
    water += np.float32([add_temperature, add_salinity])
    relief = read_relief(ferret / "etopo5.cdf", DEPTH)
    links = relief.links
    measured = np.isfinite(water).all((2, 3)) & (links.floor >= 0)
    fill(links, DEPTH, water, deep_water(read_levitus(ferret), water, links))
    smooth_jagged(water[: DEPTH.searchsorted(JOIN, "right")])

    sea, speed = np.flatnonzero(links.floor >= 0), np.full(measured.shape, np.nan)
    temperature, salinity = water.mean(2)[:, sea].T
    speed[:, sea] = speed_in_cells(sea, DEPTH, temperature=temperature, salinity=salinity).T
    write(out, water, links, *coast_maps(relief, speed, measured))


def read_levitus(folder: Path) -> xr.DataArray:
    """(depth, cell, 2): the annual water, from a level above `JOIN`, to give its slope there."""
    stored = xr.load_dataset(folder / "levitus_climatology.cdf", decode_times=False)
    stored = stored.sel(ZAXLEVITR=slice(1200, None)).roll(XAXLEVITR=-160)  # it starts at 20 E
    values = np.stack([stored.TEMP, stored.SALT], -1).reshape(len(stored.ZAXLEVITR), -1, 2)
    return xr.DataArray(values, {"depth": stored.ZAXLEVITR.values}, ("depth", "cell", "quantity"))


def deep_water(levitus: xr.DataArray, water: np.ndarray, links: Links) -> np.ndarray:
    """Levitus as a background for `fill`, in the cells where it has the same water at `JOIN`.

    Elsewhere it has let water over a sill, as into the Sulu Sea.
    """
    depth, values = levitus.depth.values, levitus.values
    ours = water[DEPTH.searchsorted(JOIN), :, :, 0].mean(1)
    alike = abs(levitus.sel(depth=JOIN).values[:, 0] - ours) < 1  # Celsius
    levels = np.isfinite(values).all(2).cumprod(0).sum(0) * alike
    deep = np.full((len(DEPTH), len(levels), 1, 2), np.nan, np.float32)
    for count in range(3, len(depth) + 1):
        curve = PchipInterpolator(depth[:count], values[:count, levels == count], extrapolate=False)
        deep[:, levels == count, 0] = curve(DEPTH)
    deep[: DEPTH.searchsorted(JOIN)] = deep[DEPTH[:, None] > links.floor] = np.nan
    return deep


def smooth_jagged(water: np.ndarray) -> None:
    """Smooth, in place, the few profiles that zigzag.

    WOA analyses each level alone, so under winter ice neighbouring levels rest on different casts.
    """
    for month in np.moveaxis(water, 2, 0):
        above, own, below = month[:-2], month[1:-1], month[2:]
        median = own.clip(np.minimum(above, below), np.maximum(above, below))
        jagged = (abs(own - median)[..., 0] > SPIKE).sum(0) >= JAGGED
        own[:, jagged] = convolve1d(median[:, jagged], [0.25, 0.5, 0.25], axis=0, mode="nearest")


def write(
    path: Path, water: np.ndarray, links: Links, coast: np.ndarray, seabed: np.ndarray
) -> None:
    unit = np.select([seabed < 200, seabed < 2000], [1, 10], 50)  # metres: ETOPO5 is no better
    variables = {
        "coast": (("y", "x"), coast),
        "seabed": (("y", "x"), ((seabed / unit).round() * unit).astype(np.int16)),
        "ends": (("end", "link"), links.ends.astype(np.int32)),
        "sill": ("link", links.sill.astype(np.int16)),
        "floor": ("cell", links.floor.astype(np.int16)),
    }
    sea, finer = np.flatnonzero(links.floor >= 0), np.interp(DEPTH, [JOIN, 2000], [1, 0.3])
    for name, values in zip(QUANTITIES, water.T, strict=True):
        variables |= Components.fit(sea, values[:, sea], STEPS[name] * finer).variables(name)
    source = "Fitted to NOAA's World Ocean Atlas, Levitus climatology and ETOPO5 (public domain)"
    atlas = xr.Dataset(variables, {"depth": DEPTH}, {"source": source})
    with atomic_path(path) as scratch:
        atlas.to_netcdf(scratch, encoding={name: {"zlib": True, "complevel": 6} for name in atlas})


if __name__ == "__main__":
    main()
