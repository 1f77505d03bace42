"""Made-up estimates for the tests of writers and acoustics."""

from dataclasses import replace

import numpy as np
import xarray as xr

from sspkeras_edge.inference import extend_to
from sspkeras_edge.profile import Profile, Reason, Status

LEVELS = np.concatenate(
    [np.arange(0, 200, 10.0), np.arange(200, 600, 30.0), np.arange(600, 2001, 100.0)]
)
DEEP = np.array([2500.0, 3000, 3500, 4000, 5000])


def munk(depth, axis=1000.0):
    """Munk's canonical deep sound channel."""
    scaled = 2 * (np.asarray(depth) - axis) / 1300
    return 1482 * (1 + 0.00737 * (scaled - 1 + np.exp(-scaled)))


def ocean_speed(depth):
    """A 50 m mixed layer and a seasonal thermocline over a channel at 1000 m."""
    below = np.maximum(depth, 50)
    return munk(below) + 20 * np.exp(-(below - 50) / 120) + 0.016 * np.minimum(depth - 50, 0)


def sample_profile(step=None, **changes):
    depth = LEVELS if step is None else np.arange(0, 2000 + step / 2, step)
    modes = [3 * np.exp(-LEVELS / 500), 2 * np.exp(-(((LEVELS - 120) / 80) ** 2))]
    factors = np.stack(modes, 1)
    std = np.sqrt((factors**2).sum(1) + 0.3**2)
    profile = Profile(
        latitude=24.5,
        longitude=162.5,
        time=np.datetime64("2026-08-01T14:30:05"),
        depth=depth.astype(np.float32),
        sound_speed=ocean_speed(depth).astype(np.float32),
        sound_speed_std=np.interp(depth, LEVELS, std).astype(np.float32),
        status=Status.OK,
        sst_age=1.5,
        casts_used=0,
        levels=LEVELS,
        factors=factors,
        deep_depth=DEEP,
        deep_sound_speed=np.array([1499.0, 1506.8, 1515.0, 1523.7, 1541.8]),
        reasons=Reason.SST_FIELD_USED,
        seabed=None,
        salinity_depth=LEVELS,
        expected_salinity=35.2 - LEVELS / 4000,
    )
    return replace(profile, **changes)


def sample_chunk(first, count):
    """Profiles whose values tell their number. Every fourth is unavailable."""
    number = np.arange(first, first + count)
    status = (number % 4).astype(np.int8)
    offset = np.where(status == Status.UNAVAILABLE, np.nan, number % 1000 / 100)[:, None]
    return xr.Dataset(
        {
            "sound_speed": (("profile", "depth"), (ocean_speed(LEVELS) + offset).astype("f4")),
            "sound_speed_std": (("profile", "depth"), (1 + LEVELS / 1e4 + offset).astype("f4")),
            "status": ("profile", status),
            "sst_age": ("profile", np.where(status < Status.CLIMATOLOGY, status * 4.5, np.nan)),
            "casts_used": ("profile", number % 3),
            "temperature": (("profile", "depth"), (20 - LEVELS / 120 + offset).astype("f4")),
            "salinity": (("profile", "depth"), (35 + 0 * LEVELS + offset / 10).astype("f4")),
            "reasons": ("profile", np.array([256, 258, 9, 0])[status]),
            "seabed": ("profile", 4000 + 100 * offset[:, 0].round(2)),
        },
        {
            "time": ("profile", np.datetime64("2026-08-01", "s") + number * 61),
            "latitude": ("profile", number % 100 * 0.25 - 0.5),
            "longitude": ("profile", number % 100 * -1.125),
            "depth": LEVELS,
        },
        {"model": "sample", "simulated": 1},
    )


def down_to(bottom, profile):
    atlas = profile.deep_depth, profile.deep_sound_speed
    return extend_to(bottom, profile.depth, profile.sound_speed, *atlas, profile.latitude)
