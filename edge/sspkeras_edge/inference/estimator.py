"""Estimating profiles: surface fields to stencils, the model, casts, and the wanted depths."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import check_position, wrap_longitude
from sspkeras_edge.inference.assimilation import Innovation, Update, assimilate, event
from sspkeras_edge.inference.job import Field, Job, Source
from sspkeras_edge.inference.model import Model
from sspkeras_edge.inference.stencil import model_inputs
from sspkeras_edge.profile import Profile, Status, interpolation
from sspkeras_edge.reading import Cast
from sspkeras_edge.times import Time, parse_time

FINEST_STEP = 0.1  # metres


@dataclass(frozen=True)
class Estimates:
    """Profiles by row, on `depth`. Unavailable rows are NaN; so is `sst_age` with no SST."""

    depth: np.ndarray
    sound_speed: np.ndarray
    sound_speed_std: np.ndarray
    status: np.ndarray
    sst_age: np.ndarray
    casts_used: np.ndarray
    factors: np.ndarray
    deep_sound_speed: np.ndarray


class Estimator:
    """A loaded model: a `.tflite` file, a run folder, or by default the built-in global one."""

    def __init__(self, model: str | Path | None = None, *, threads: int = 1) -> None:
        self.model = Model(model, threads=threads)
        self._levels = lru_cache(maxsize=4)(self._levels_for)

    def estimate(
        self,
        latitude: float,
        longitude: float,
        time: Time,
        *,
        sst: Source = None,
        sea_level: Field | None = None,
        casts: Sequence[Cast] = (),
        step: float | None = None,
    ) -> Profile:
        """One profile. `sst` is degrees Celsius at the position, or a field."""
        check_position(latitude, longitude)
        when, longitude = (
            parse_time(time),
            longitude if abs(longitude) <= 180 else wrap_longitude(longitude),
        )
        place = np.array([latitude], float), np.array([longitude], float), np.array([when])
        found = self.estimate_many(*place, sst=sst, sea_level=sea_level, casts=casts, step=step)
        status, age = Status(int(found.status[0])), float(found.sst_age[0])
        if status == Status.UNAVAILABLE:
            inside = self.model.box.contains(latitude, longitude)
            cause = "inland, or in a sea that the atlas lacks"
            cause = cause if inside else f"outside this model's box, {self.model.box} (S,N,W,E)"
            raise InputError(f"{latitude:g},{longitude:g} is {cause}")
        return Profile(
            latitude=latitude,
            longitude=longitude,
            time=when,
            depth=found.depth,
            sound_speed=found.sound_speed[0],
            sound_speed_std=found.sound_speed_std[0],
            status=status,
            sst_age=None if np.isnan(age) else age,
            casts_used=int(found.casts_used[0]),
            levels=self.model.depth,
            factors=found.factors[0],
            deep_depth=self.model.deep_depth,
            deep_sound_speed=found.deep_sound_speed[0],
        )

    def estimate_many(
        self,
        latitude: np.ndarray,
        longitude: np.ndarray,
        time: np.ndarray,
        *,
        sst: Source = None,
        sea_level: Field | None = None,
        casts: Sequence[Cast] = (),
        step: float | None = None,
    ) -> Estimates:
        """A profile for each row of three equally long arrays; `time` is `datetime64`."""
        return self.run(Job.of(latitude, longitude, time, sst, sea_level, casts), step)

    def depths(self, step: float | None) -> np.ndarray:
        return self._levels(step)[0]

    def run(self, job: Job, step: float | None = None) -> Estimates:
        (depth, to_depth), count = self._levels(step), job.count
        output = self.model.run(
            model_inputs(job.latitude, job.longitude, job.time, job.sst, job.sea_level)
        )
        updates = self._updates(job, output) if job.casts else {}
        speed, spread = output["sound_speed"][:count], output["sound_speed_std"][:count]
        factors, casts_used = output["covariance_factors"][:count], np.zeros(count, np.int8)
        for row, update in updates.items():
            speed[row] += update.change
            spread[row], factors[row] = update.spread, update.factors
            casts_used[row] = len(update.innovations)
        if to_depth is not None:
            speed, spread = speed @ to_depth, spread @ to_depth
            for row, update in updates.items():
                update.add_fine_structure(self.model.depth, depth, speed[row])
        age = np.where(job.sst.usable, np.maximum(job.sst.age, 0), np.float32(np.nan))[:count]
        status, deep = output["status"][:count], output["deep_sound_speed"][:count]
        return Estimates(depth, speed, spread, status, age, casts_used, factors, deep)

    def _updates(self, job: Job, output: dict[str, np.ndarray]) -> dict[int, Update]:
        speed, spread = output["sound_speed"], output["sound_speed_std"]
        innovations: dict[int, Innovation | None] = {}
        updates = {}
        for row, near in job.casts.items():
            for cast, at in near:
                if id(cast) not in innovations:
                    innovations[id(cast)] = Innovation.of(
                        cast, self.model.depth, speed[at], spread[at]
                    )
            usable = [found for cast, _ in near if (found := innovations[id(cast)])]
            if usable and output["status"][row] != Status.UNAVAILABLE:
                place = event(job.latitude[row], job.longitude[row], job.time[row])
                factors = output["covariance_factors"][row]
                updates[row] = assimilate(place, spread[row], factors, usable)
        return updates

    def _levels_for(self, step: float | None) -> tuple[np.ndarray, np.ndarray | None]:
        levels = self.model.depth
        if step is None:
            return levels, None
        if not FINEST_STEP <= step <= levels[-1]:
            raise InputError(f"the step must be {FINEST_STEP:g} to {levels[-1]:g} m, not {step:g}")
        depth = (np.arange(int(levels[-1] / step + 1e-9) + 1.0) * step).round(6)
        return depth, interpolation(levels, depth)
