"""Rebuild the map of land that keeps a cast from counting across a coast.

python scripts/make_land.py /usr/share/ferret-vis/data/etopo5.cdf
"""

import sys

import numpy as np
import xarray as xr

from sspkeras_edge.land import LAND_FILE

if __name__ == "__main__":
    height = xr.load_dataset(sys.argv[1]).ROSE.values  # every 5 minutes from 90 S, 0 E
    np.savez_compressed(LAND_FILE, land=np.packbits(height > 0, axis=1))
