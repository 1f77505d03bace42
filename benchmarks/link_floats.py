"""How much other floats' profiles add to an estimate, ashore and through a message.

python benchmarks/link_floats.py PROFILES.nc SST_FILES SEA_LEVEL_FILES

PROFILES.nc has temperature and salinity by pressure, and each profile's platform. Each Indian Ocean
profile is foreseen from other platforms' profiles of at least a day before.
"""

import sys
import tempfile

import numpy as np
import xarray as xr
from timing import row

from sspkeras.link import fit_packet
from sspkeras.link.floats import nearby_casts
from sspkeras.sources import open_surface
from sspkeras_edge import Cast, Estimator, Inbox, seawater
from sspkeras_edge.geo import Box, distance_km
from sspkeras_edge.times import DAY

INDIAN = Box(-50, 30, 30, 120)
SIZES = 50, 270


def read(path: str) -> list[Cast]:
    data = xr.load_dataset(path)
    north, east = data.latitude.values.astype(float), data.longitude.values.astype(float)
    place = {"pressure": data.pressure.values, "latitude": north[:, None]}
    water = {"temperature": data.temperature.values, "salinity": data.salinity.values}
    depth = seawater.depth_at(**place)
    speed = seawater.sound_speed(**water, **place, longitude=east[:, None])
    time, names = data.time.values.astype("datetime64[s]"), data.platform.values.astype(str)
    return [
        Cast(north[n], east[n], time[n], depth[n, ok], speed[n, ok], platform=names[n])
        for n, ok in enumerate(np.isfinite(speed))
        if INDIAN.contains(north[n], east[n])
    ]


def error(estimator: Estimator, truth: Cast, **inputs: object) -> float:
    found = estimator.estimate(truth.latitude, truth.longitude, truth.time, **inputs)
    metres = np.arange(max(truth.depth[0], 5), min(truth.depth[-1], 950))
    misses = np.interp(metres, found.depth, found.sound_speed)
    return float(
        np.sqrt(np.mean((misses - np.interp(metres, truth.depth, truth.sound_speed)) ** 2))
    )


def main(profiles: str, sst: str, sea_level: str, model: str | None = None) -> None:
    casts, estimator = read(profiles), Estimator(model)
    north, east, time, names = (
        np.array([getattr(cast, name) for cast in casts])
        for name in ("latitude", "longitude", "time", "platform")
    )
    span = INDIAN.widened(15), time.min() - 31 * DAY, time.max()
    fields = {"sst": open_surface(sst, "sst").grid(*span)}
    fields["sea_level"] = open_surface(sea_level, "sea_level").grid(*span)
    cases = []
    for truth in casts:
        age = (truth.time - time) / DAY
        near = distance_km(truth.latitude, truth.longitude, north, east) <= 300
        if (others := (near & (age >= 1) & (age <= 60) & (names != truth.platform))).any():
            cases.append((truth, [casts[n] for n in others.nonzero()[0]]))
    print(f"{len(cases)} of {len(casts)} profiles have another float within 300 km and 60 days")

    results = []
    for truth, others in cases:
        where = truth.latitude, truth.longitude, truth.time
        result = [error(estimator, truth, **fields, casts=given) for given in ([], others)]
        table = nearby_casts(others, *where)
        for size in SIZES:
            packed = fit_packet(*where, **fields, size=size, cells=5, casts=table)
            with tempfile.TemporaryDirectory() as state:
                inbox = Inbox(state)
                inbox.receive(packed.content, truth.time)
                surface = dict(zip(fields, inbox.surface_at(*where), strict=True))
                result += [error(estimator, truth, **surface, casts=inbox.casts())]
            result += [len(packed.packet.casts)]
        results.append(result)
    plain, ashore, *sent = np.mean(results, axis=0)
    row(f"{len(results)} profiles", "RMSE, m/s", "gain", "of the gain ashore", "casts sent")
    row("SST and sea level", f"{plain:.3f}", "", "", "")
    row("and floats, ashore", f"{ashore:.3f}", f"{1 - ashore / plain:.1%}", "", "")
    for size, rmse, count in zip(SIZES, sent[::2], sent[1::2], strict=True):
        kept = (plain - rmse) / (plain - ashore)
        row(
            f"all in {size} bytes",
            f"{rmse:.3f}",
            f"{1 - rmse / plain:.1%}",
            f"{kept:.0%}",
            f"{count:.1f}",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
