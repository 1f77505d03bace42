"""A simulated ocean, for trying sspkeras with no download. Its figures say nothing of a real one.

It is the seasonal atlas, lifted and lowered by a lasting pattern and by drifting eddies,
with weather in the mixed layer and noise. The files follow the layouts of GDCSM_Argo and OISST.
"""

from pathlib import Path

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter

from sspkeras.history.atlas import LATITUDES, Atlas, cell_of
from sspkeras.levels import interpolation, model_levels
from sspkeras_edge.geo import Box
from sspkeras_edge.seawater import pressure_at

EDDY_LIFT = 35.0  # metres, one standard deviation
EDDY_WARMTH = 0.012  # Celsius at the surface for each metre that the thermocline sinks
LABEL = {"title": "SIMULATED ocean made by sspkeras; not measurements", "Conventions": "CF-1.8"}


def write_simulated_ocean(
    folder: Path, atlas: Atlas, box: Box, period: tuple[np.datetime64, np.datetime64]
) -> tuple[list[Path], Path]:
    """Write a profile file for each month and one SST file, and return their paths."""
    random, wide = np.random.default_rng(0), box.widened(3)
    latitude = LATITUDES[(wide.south < LATITUDES) & (wide.north > LATITUDES)]
    longitude = np.floor(wide.west) + 0.5 + np.arange(int(wide.width))
    row, column = cell_of(latitude, longitude)
    months = np.arange(*(limit.astype("datetime64[M]") for limit in period))
    times = months.astype("datetime64[s]") + np.timedelta64(14, "D")
    depth = model_levels(2000)
    to_levels = interpolation(atlas.depth, depth)
    salinity = atlas.salinity[0][np.ix_(row, column)] @ to_levels

    def patterns(*scales: float, margin: int = 0) -> np.ndarray:
        size = len(months), len(latitude), len(longitude) + margin
        smooth = gaussian_filter(random.standard_normal(size), scales, mode="wrap")
        return smooth / smooth.std()

    eddies, weather = patterns(1.5, 1.5, 1.5, margin=len(months)), patterns(1, 5, 7)
    lasting = patterns(0, 4, 6)[0, ..., None]  # as a real ocean differs from an old atlas
    coordinates = {
        "lat": ("lat", latitude, {"units": "degrees_north"}),
        "lon": ("lon", longitude, {"units": "degrees_east"}),
    }
    pressure = pressure_at(depth=depth, latitude=latitude.mean()).round()
    files, surface = [], []
    for index, month in enumerate(months):
        temperature = atlas.temperature[month.astype(int) % 12][np.ix_(row, column)] @ to_levels
        sinking = EDDY_LIFT * (lasting + eddies[index, :, index : index + len(longitude), None])
        slope = gaussian_filter(np.gradient(temperature, depth, axis=2), 2, axes=2)
        temperature -= sinking * slope * (1 - np.exp(-depth / 120))
        warmth = EDDY_WARMTH * sinking + 0.4 * weather[index, ..., None]
        temperature += warmth * np.exp(-depth / 70)
        temperature += random.normal(0, 0.05, temperature.shape) * np.exp(-depth / 800)
        temperature = temperature.clip(-1.8, 35)
        surface.append(temperature[..., 0] + random.normal(0, 0.1, temperature.shape[:2]))
        axes = ("time", "pres", "lat", "lon")
        variables = {
            name: (axes, np.moveaxis(values, 2, 0)[None].astype(np.float32), {"units": units})
            for name, values, units in (("temp", temperature, "degC"), ("salt", salinity, "psu"))
        }
        levels = {"time": times[index : index + 1], "pres": ("pres", pressure, {"units": "dbar"})}
        files.append(folder / f"GDCSM_Argo_{str(month).replace('-', '')}.nc")
        xr.Dataset(variables, coordinates | levels, LABEL).to_netcdf(files[-1])
    sst = (("time", "lat", "lon"), np.array(surface, np.float32), {"units": "degC"})
    xr.Dataset({"sst": sst}, coordinates | {"time": times}, LABEL).to_netcdf(folder / "sst.nc")
    return files, folder / "sst.nc"
