"""Taking out of a cast what is not the sea: impossible values, air, the soak and spikes."""

from dataclasses import replace

import numpy as np

from sspkeras_edge.profile import SPEED_RANGE
from sspkeras_edge.reading.measurements import WATER, Cast, Fault, Measurements

RANGES = {
    "depth": (0.0, 11_300.0),  # Kongsberg's files are padded to 12,000 m
    "pressure": (0.0, 11_300.0),
    "temperature": (-2.5, 40.0),
    "sst": (-3.0, 40.0),
    "salinity": (0.0, 42.0),
    "sound_speed": SPEED_RANGE,
}
DRY = 0.02  # the salinity below which a conductivity cell reads nothing
SOAK_DBAR, SOAK_SCANS = 10, 20
SPIKE = 1.5  # m/s from the neighbours' median, beyond what the local gradient explains
# m/s for each metre to the next sample: water turns gently, but a cast may end in a thermocline.
GENTLE, STEEP = 0.2, 1.0
SPLASH_DEPTH, SPLASH = 1.0, 10.0  # a reading this shallow (m), this far (m/s) from the next metres
_WINDOW = np.arange(-2, 3)


def within(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return (values >= limits[0]) & (values <= limits[1])


def only_possible(values: np.ndarray, quantity: str) -> np.ndarray:
    """A copy in double precision, NaN outside the quantity's range."""
    return np.where(within(values, RANGES[quantity]), values.astype(float), np.nan)


def in_air(salinity: np.ndarray) -> np.ndarray:
    return salinity < 2


def within_ranges(measurements: Measurements) -> Measurements:
    """NaN for impossible readings. A cast left with no way to a sound speed is refused."""
    result = replace(measurements, columns=dict(measurements.columns))
    columns = result.columns

    def lacking(values: np.ndarray) -> np.ndarray:
        return result.count(np.isfinite(values)) == 0

    for quantity in ("depth", "pressure"):
        if (kind := result.kind_of(quantity)) in columns:
            columns[kind] = only_possible(columns[kind], quantity)
    vertical = result["depth" if "depth" in columns else "pressure"]
    result.refuse(lacking(vertical), "no depth or pressure")
    salinity = measurements[result.kind_of("salinity")]
    dry = salinity < DRY
    result.drop(dry & (vertical < SPLASH_DEPTH), Fault.AIR)
    result.drop(dry, Fault.DEAD_CELL, "salinity")
    for quantity in WATER:
        values = result[result.kind_of(quantity)]
        result.drop(~within(values, RANGES[quantity]), Fault.IMPOSSIBLE, quantity)
    unmeasured = lacking(np.fmin(result["sound_speed"], result[result.kind_of("temperature")]))
    for quantity in ("temperature", "sound_speed"):
        given = ~lacking(measurements[result.kind_of(quantity)])
        result.refuse(unmeasured & given, f"{quantity.replace('_', ' ')} out of range")
    result.refuse(unmeasured, "no sound speed or temperature")
    return result


def downcast(pressure: np.ndarray) -> np.ndarray:
    """The scans of the last descent to the deepest point; of the ascent if that is all there is."""
    scans = np.arange(len(pressure))
    deepest = int(pressure.argmax())
    descended = np.ptp(pressure[: deepest + 1]) >= np.ptp(pressure) / 2
    scans = scans[: deepest + 1] if descended else scans[deepest:][::-1]
    shallowest_later = np.minimum.accumulate(pressure[scans][::-1])[::-1]
    scans = scans[np.diff(shallowest_later, append=np.inf) > 0]
    # What comes before a long wait near the surface was logged as the sensors went in.
    waits = np.abs(np.diff(scans)) * (pressure[scans[1:]] < min(SOAK_DBAR, pressure[deepest] / 2))
    return scans[waits.argmax() + 1 :] if waits.size and waits.max() > SOAK_SCANS else scans


def clean_samples(cast: Cast) -> tuple[np.ndarray, np.ndarray]:
    """Depths, strictly rising, and their sound speeds. Both may be empty."""
    depth, speed = np.asarray(cast.depth, float), np.asarray(cast.sound_speed, float)
    kept = within(depth, RANGES["depth"]) & within(speed, RANGES["sound_speed"])
    depth, speed = depth[kept], speed[kept]
    if len(depth) > 1 and depth[depth.argmin()] < SPLASH_DEPTH:
        below = speed[(depth >= SPLASH_DEPTH) & (depth <= 10)]
        if below.size:
            kept = (depth >= SPLASH_DEPTH) | (abs(speed - _median(below)) < SPLASH)
            depth, speed = depth[kept], speed[kept]
    if np.count_nonzero(depth[1:] <= depth[:-1]):
        depth, speed = _median_by_depth(depth, speed)
    steps = speed[1:] - speed[:-1]
    if len(depth) < len(_WINDOW) or not np.count_nonzero(abs(steps[1:] - steps[:-1]) > SPIKE / 2):
        return depth, speed
    # At either end the window stops sliding, so an end sample may differ by two steps' gradient.
    centre = np.minimum(np.maximum(np.arange(len(depth)), 2), len(depth) - 3)
    windows = speed[centre[:, None] + _WINDOW]
    gradient = np.sort(abs(windows[:, 1:] - windows[:, :-1]))[:, 1]
    gap = np.diff(depth)
    room = np.concatenate(
        [STEEP * gap[:1], GENTLE * np.minimum(gap[1:], gap[:-1]), STEEP * gap[-1:]]
    )
    kept = abs(speed - np.sort(windows)[:, 2]) <= SPIKE + 4 * gradient + room
    return depth[kept], speed[kept]


def _median(values: np.ndarray) -> float:
    return float(np.sort(values)[len(values) // 2])


def _median_by_depth(depth: np.ndarray, speed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A soak, an upcast or a yo-yo passes the same half-metre many times."""
    layer = np.rint(2 * depth)
    order = np.lexsort((speed, layer))
    _, first, count = np.unique(layer[order], return_index=True, return_counts=True)
    middle = order[first + count // 2]
    return depth[middle], speed[middle]
