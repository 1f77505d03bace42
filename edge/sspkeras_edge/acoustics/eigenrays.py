"""Finding the ray that joins two depths, at a given range or after a given time.

A ray is named by its Snell constant: the sine of its angle from the vertical, over the speed. That
is also d(time)/d(range), so a ray that lands near the mark gives the answer at the mark.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sspkeras_edge.acoustics.rays import Ray, cross_layers

TIME, RANGE = range(2)  # their places in a `Ray`
_CLOSE = 1e-6  # of the mark: near enough to stop
_LANDED = 0.01  # of the mark: a ray that stays further off lies at the edge of a shadow
_LEAP = 2e-6  # radians: rays closer than this are those on either side of a hump
_FAN = 16  # rays spread evenly by angle, and twice as many that turn at a level
# Times that a path crosses the water above, between and below the two depths.
_CROSSINGS = np.array([[2, 1, 0], [0, 1, 2], [2, 1, 2]], float)


class Eigenray(NamedTuple):
    snell: float
    time: float
    range: float
    depth: np.ndarray  # the middle of each layer's part of the path
    layer_time: np.ndarray  # the time spent there
    layer_speed: np.ndarray


def steady_ray(depth: np.ndarray, speed: np.ndarray, kind: int, mark: float) -> Eigenray | None:
    """The ray that never turns, by Newton's method; None if it falls short however flat it is.

    The unknown is the ray's tangent in the fastest water. Range is concave in that, so the steps
    close in from one side.
    """
    if len(depth) < 2:
        return None
    thickness, fastest, height = np.diff(depth), speed.max(), depth[-1] - depth[0]
    middle, layer_speed = depth[:-1] + thickness / 2, (speed[:-1] + speed[1:]) / 2
    sine_squared = (speed / fastest) ** 2
    across = mark if kind == RANGE else math.sqrt(max((mark * speed.min()) ** 2 - height**2, 0))
    tangent = max(across / height, 1e-9)
    while tangent < 1e8:
        secant_squared = 1 + tangent**2
        snell = tangent / math.sqrt(secant_squared) / fastest
        cosine = np.sqrt((1 - sine_squared) + sine_squared / secant_squared)
        top, bottom = cosine[:-1], cosine[1:]
        steps = cross_layers(thickness, (speed[:-1], speed[1:]), (top, bottom), snell)
        time, reach = float(steps.time.sum()), float(steps.range.sum())
        ray = Eigenray(snell, time, reach, middle, steps.time, layer_speed)
        short = (mark if kind == RANGE else range_after(ray, mark)) - reach
        if abs(short) <= _CLOSE * (reach + height):
            return ray
        tangent += short * tangent * secant_squared / (steps.range / (top * bottom)).sum()
        tangent = max(tangent, 1e-9)
    return None


def range_after(ray: Eigenray, time: float) -> float:
    """The range of a neighbouring ray, on a hyperbola that holds down to the vertical too."""
    speed_squared = ray.range / ray.snell / ray.time
    return math.sqrt(max(ray.range**2 + (time**2 - ray.time**2) * speed_squared, 0))


class TurningRays:
    """The rays between two nodes of a column that turn above them, below them, or both."""

    def __init__(self, depth: np.ndarray, speed: np.ndarray, upper: int, lower: int) -> None:
        # Each layer has a near face, which the ray enters by, and a far one.
        layer = np.arange(len(depth) - 1)
        above = layer < upper
        near, far = layer + above, layer + ~above
        self.start, self.thickness = depth[near], depth[far] - depth[near]
        self.near, self.far = speed[near], speed[far]
        self.crossings = _CROSSINGS[:, 1 - above + (layer >= lower)]
        # The fastest water that a ray must pass to get into each layer.
        self.barrier = np.zeros(len(layer))
        self.barrier[:upper] = np.maximum.accumulate(self.near[:upper][::-1])[::-1]
        self.barrier[lower:] = np.maximum.accumulate(self.near[lower:])
        self.fastest_between = speed[upper : lower + 1].max()
        up, down = speed[: upper + 1].max(), speed[lower:].max()
        self.limits = np.array([up, down, min(up, down)])  # a ray that turns faster is reflected

    def meeting(self, kind: int, mark: float, least_speed: float) -> list[Eigenray]:
        """Those that meet the mark, and turn in water faster than `least_speed`."""
        least_speed = max(least_speed, self.fastest_between)
        if self.limits.max() <= least_speed:
            return []
        angles = self._fan(least_speed)
        totals = self._trace(angles)[0][kind] @ self.crossings.T
        miss = np.where(angles[:, None] <= self._angle(self.limits), totals - mark, np.nan)
        smooth = np.diff(angles)[:, None] > _LEAP
        row, family = np.nonzero(smooth & (miss[:-1] * miss[1:] <= 0))
        if not len(row):
            return []
        ends = angles[row], miss[row, family], angles[row + 1], miss[row + 1, family]
        return self._close_in(kind, mark, self.crossings[family], *ends)

    def _close_in(
        self, kind: int, mark: float, crossings: np.ndarray, *ends: Any
    ) -> list[Eigenray]:
        """The Illinois method, on every bracket at once."""
        kept, kept_miss, angle, miss = ends
        for _ in range(8):
            trial = angle - miss * (angle - kept) / np.where(miss == kept_miss, 1, miss - kept_miss)
            steps, share = self._trace(trial)
            totals = [(step * crossings).sum(1) for step in steps]
            trial_miss = totals[kind] - mark
            if (abs(trial_miss) <= _LANDED * mark).all():
                break
            crossed = trial_miss * miss < 0
            kept, kept_miss = np.where(crossed, [angle, miss], [kept, kept_miss / 2])
            angle, miss = trial, trial_miss
        snell, middle = (
            np.cos(trial) / self.fastest_between,
            self.start + self.thickness * share / 2,
        )
        layer_speed = self.near + (self.far - self.near) * share / 2
        rays = zip(snell, *totals, middle, steps.time * crossings, layer_speed, strict=True)
        landed = abs(trial_miss) <= _LANDED * mark
        return [Eigenray(*ray) for ray, good in zip(rays, landed, strict=True) if good]

    def _angle(self, turning_speed: Any) -> Any:
        """Radians from the horizontal in the fastest water between the nodes; -1 for no ray."""
        cosine = self.fastest_between / turning_speed
        return np.where(cosine <= 1, np.arccos(np.minimum(cosine, 1)), -1)

    def _fan(self, least_speed: float) -> np.ndarray:
        """Range has a corner where the ray turns at a level, and leaps where it clears a hump."""
        corners = self.far[self.far > np.maximum(self.barrier, least_speed)]
        humps = self.barrier[(self.barrier > self.far) & (self.barrier >= least_speed)]
        speeds = np.unique(np.concatenate([corners, humps * (1 + 1e-12)]))
        # Flat rays are the most sensitive, so the slowest speeds are kept closest together.
        chosen = np.geomspace(1, len(speeds) + 1, 2 * _FAN)[:-1].astype(int) - 1
        speeds = speeds[chosen] if len(speeds) > 2 * _FAN else speeds
        angles = self._angle(np.concatenate([[least_speed], speeds, self.limits]))
        even = np.linspace(angles[0], angles.max(), _FAN)
        return np.unique(np.maximum(np.concatenate([angles, even]), angles[0]))

    def _trace(self, angles: np.ndarray) -> tuple[Ray, np.ndarray]:
        """By (ray, layer): the steps, and the share of the layer that the ray gets through."""
        snell = np.cos(angles)[:, None] / self.fastest_between
        turning_speed = (1 - 1e-14) / snell  # so that rounding takes no ray past a maximum
        near, far = np.minimum(self.near, turning_speed), np.minimum(self.far, turning_speed)
        rise = self.far - self.near
        share = np.divide(far - near, rise, out=np.ones_like(far), where=rise != 0)
        share *= self.barrier < turning_speed
        cosines = np.sqrt(1 - (snell * near) ** 2), np.sqrt(1 - (snell * far) ** 2)
        return cross_layers(abs(self.thickness) * share, (near, far), cosines, snell), share
