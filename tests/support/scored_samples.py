"""Samples with chosen values, for testing the rivals and the scores."""

import numpy as np

from sspkeras.dataset.matchups import Matchups


def samples_of(speed, depth, latitude=20.5, longitude=160.5, time="2020-06-15", **others):
    speed = np.array(speed, np.float32, ndmin=2)
    columns = {
        "latitude": np.asarray(latitude, float),
        "longitude": np.asarray(longitude, float),
        "time": np.asarray(time, "datetime64[s]"),
        "surface_temperature": np.nan,
        "platform": "",
        "group": 0,
        "gridded": False,
    }
    each = {name: np.broadcast_to(x, len(speed)) for name, x in (columns | others).items()}
    depth = np.asarray(depth, float)
    return Matchups(sound_speed=speed, depth=depth, sst=None, sea_level=None, **each)
