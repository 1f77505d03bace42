"""What going through a packet adds to the profile error (mean RMSE over 5-950 m, at 1 m steps).

python benchmarks/link_profiles.py PROFILES.nc SST_FILES [--model M]

PROFILES.nc has temperature and salinity by profile and pressure.
"""

import argparse
import tempfile

import numpy as np
import xarray as xr

from sspkeras.link import fit_packet
from sspkeras.sources import open_surface
from sspkeras_edge import seawater
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import GLOBE
from sspkeras_edge.inference.estimator import Estimator
from sspkeras_edge.store.inbox import Inbox

METRES = np.arange(5.0, 951.0)
PACKETS = {"50 bytes, default side": None, "50 bytes, 10 x 10": 10}


def measured(cast: xr.Dataset) -> np.ndarray:
    place = {"pressure": cast.pressure.values, "latitude": cast.latitude.item()}
    water = {name: cast[name].values for name in ("temperature", "salinity")}
    speed = seawater.sound_speed(**water, **place, longitude=cast.longitude.item())
    return np.interp(METRES, seawater.depth_at(**place), speed, left=np.nan, right=np.nan)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profiles")
    parser.add_argument("sst")
    parser.add_argument("--model")
    args = parser.parse_args()
    casts, estimator = xr.load_dataset(args.profiles), Estimator(args.model)
    times = casts.time.values.astype("datetime64[s]")
    grid = open_surface(args.sst, "sst").grid(GLOBE, times.min(), times.max())
    errors = []
    for number, time in enumerate(times):
        cast = casts.isel(profile=number)
        place = cast.latitude.item(), cast.longitude.item(), time
        surfaces = [None, grid]
        try:
            for cells in PACKETS.values():
                with tempfile.TemporaryDirectory() as state:
                    Inbox(state).receive(fit_packet(*place, sst=grid, cells=cells).content)
                    surfaces.append(Inbox(state).surface_at(*place)[0])
            profiles = [estimator.estimate(*place, sst=surface) for surface in surfaces]
        except InputError as error:
            print(f"left out profile {number}: {error}")
            continue
        speeds = np.array([np.interp(METRES, p.depth, p.sound_speed) for p in profiles])
        errors.append(np.sqrt(np.mean((speeds - measured(cast)) ** 2, axis=1)))
    no_sst, direct, *packed = np.nanmean(errors, axis=0)
    print(f"{np.isfinite(errors).all(1).sum()} profiles, model {estimator.model.path}")
    print(f"{'no SST':24}{no_sst:.4f} m/s\n{'SST from the files':24}{direct:.4f} m/s")
    for name, error in zip(PACKETS, packed, strict=True):
        print(f"{name:24}{error:.4f} m/s ({error / direct - 1:+.2%})")


if __name__ == "__main__":
    main()
