"""Estimating profiles: surface fields to stencils, the model, casts, and the wanted depths."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import as_position, as_rows, wrap_longitude
from sspkeras_edge.inference.assimilation.assimilator import Assimilator
from sspkeras_edge.inference.assimilation.cast_filter import CastFilter
from sspkeras_edge.inference.job import Job, SurfaceInput
from sspkeras_edge.inference.model import Model
from sspkeras_edge.inference.sst_reading import SHIFTED_PERIOD
from sspkeras_edge.inference.stencil import Arrays, Field, Stencils
from sspkeras_edge.profile import Estimates, Profile, Reason, Resampler, Status
from sspkeras_edge.reading import Cast
from sspkeras_edge.times import Time, parse_time

FINEST_STEP = 0.1  # metres
SHALLOWEST_SEABED = 5.0  # metres: by the coast, the coarse map may have land where there is water
# What was used, by a stencil's period: none for a reading, a moment for a field shifted to one.
_PERIODS = np.array([0, SHIFTED_PERIOD], np.float32)
_SST_USED = np.array(
    [
        Reason.SST_READING_USED,
        Reason.SST_READING_USED | Reason.SST_FIELD_USED,
        Reason.SST_FIELD_USED,
    ],
    np.int32,
)


class Estimator:
    """A loaded model, which estimates profiles. Several threads may share one.

    Parameters
    ----------
    model : str or pathlib.Path, optional
        A `.tflite` file or a run's folder. By default, the built-in global model.
    threads : int
        How many the interpreter may use.

    Examples
    --------
    >>> profile = Estimator().estimate(-20.3, 80.4, "2026-02-01T06:00", sst=27.0)
    >>> print(profile.status, round(profile.speed_at(0)))
    ok 1539
    """

    def __init__(self, model: str | Path | None = None, *, threads: int = 1) -> None:
        self.model = Model(model, threads=threads)
        self._levels = lru_cache(maxsize=4)(self._levels_for)

    def estimate(
        self,
        latitude: float,
        longitude: float,
        time: Time,
        *,
        sst: SurfaceInput = None,
        sea_level: Field | None = None,
        casts: Sequence[Cast] | CastFilter = (),
        hindsight: bool = False,
        step: float | None = None,
    ) -> Profile:
        """One profile. On land, or outside the model's box, it raises `InputError`.

        Parameters
        ----------
        latitude, longitude : float
            Degrees north and east. Longitudes may run from -360 to 360.
        time : str, datetime.datetime or numpy.datetime64
            UTC, unless it names a zone. Text is ISO 8601, such as `2026-08-01T14:30`.
        sst : float, SstReading or SurfaceGrid, optional
            Sea-surface temperature in degrees Celsius: a reading here and now, one of another time
            or place, or a field.
        sea_level : SurfaceGrid, optional
            Absolute dynamic topography, in metres.
        casts : sequence of Cast, or CastFilter
            Measurements that correct the estimate. For many calls, a `CastFilter` is quicker.
        hindsight : bool
            Whether samples later than `time` count too. By default they never do.
        step : float, optional
            Metres between depths, 0.1 at the finest. By default, the model's own levels, and
            the depths at which casts add detail.

        Examples
        --------
        >>> from sspkeras_edge import Cast
        >>> when = np.datetime64("2026-02-01T06:00:00")
        >>> dive = Cast(-20.3, 80.4, when, np.array([10.0, 50.0]), np.array([1538.0, 1533.0]))
        >>> profile = Estimator().estimate(-20.3, 80.4, when, sst=27.0, casts=[dive])
        >>> profile.casts_used, round(profile.speed_at(50))
        (1, 1533)
        """
        latitude, longitude = as_position(latitude, longitude)
        longitude = longitude if abs(longitude) <= 180 else wrap_longitude(longitude)
        place = np.array([latitude], float), np.array([longitude], float)
        job = Job.of(*place, np.array([parse_time(time)]), sst, sea_level, casts, hindsight)
        profile = self._run(job, step, None).profile(0)
        if profile.status == Status.UNAVAILABLE:
            cause = self.why_unavailable(latitude, longitude)
            raise InputError(f"{latitude:g},{longitude:g} is {cause}")
        return profile

    def estimate_many(
        self,
        latitude: np.ndarray,
        longitude: np.ndarray,
        time: np.ndarray,
        *,
        sst: SurfaceInput = None,
        sea_level: Field | None = None,
        casts: Sequence[Cast] | CastFilter = (),
        hindsight: bool = False,
        step: float | None = None,
    ) -> Estimates:
        """A profile for each row of three equally long arrays. One with no answer is NaN.

        Parameters
        ----------
        latitude, longitude : numpy.ndarray
            Degrees north and east.
        time : numpy.ndarray
            UTC, as `datetime64`.
        sst, sea_level, casts, hindsight, step
            As for `estimate`. `sst` may also be an array of each row's reading, NaN for none.

        Examples
        --------
        >>> time = np.array(["2026-02-01", "2026-02-01"], "datetime64[s]")
        >>> found = Estimator().estimate_many(np.array([-20, 23]), np.array([80, 10]), time, sst=27)
        >>> [str(found.profile(row).status) for row in (0, 1)]  # the second is in the Sahara
        ['ok', 'unavailable']
        """
        rows = as_rows(latitude, longitude, time)
        return self.run(Job.of(*rows, sst, sea_level, casts, hindsight), step)

    def why_unavailable(self, latitude: float, longitude: float) -> str:
        if self.model.box.contains(latitude, longitude):
            return "inland, or in a sea that the atlas lacks"
        return f"outside this model's box, {self.model.box} (S,N,W,E)"

    def depths(self, step: float | None, casts: CastFilter | None = None) -> np.ndarray:
        """Those of many estimates."""
        if casts and step is None:
            return self.assimilator.depths(casts)
        return self._levels(step)[0].copy()

    @cached_property
    def assimilator(self) -> Assimilator:
        return Assimilator(self.model)

    def run(self, job: Job, step: float | None = None) -> Estimates:
        return self._run(job, step, self.depths(None, job.casts))

    def _run(self, job: Job, step: float | None, unstepped: np.ndarray | None) -> Estimates:
        depth, to_depth = self._levels(step)
        output = self.model.answer(job.latitude, job.longitude, job.time, job.sst, job.sea_level)
        found = self._without_casts(job, output)
        if job.casts:
            stepped = None if step is None else depth
            self.assimilator.correct(found, job.casts, job.hindsight, unstepped, stepped)
        elif to_depth is not None:
            found.put_on(depth.copy(), to_depth)
        if job.casts is not None and job.casts.refused_some:
            found.reasons[found.status != Status.UNAVAILABLE] |= Reason.CASTS_UNUSED
        return found

    def _without_casts(self, job: Job, output: Arrays) -> Estimates:
        levels = self.model.depth
        reasons = output["reasons"] | _used(output["reasons"], job.sst, job.sea_level)
        seabed = np.rint(np.maximum(output["seabed"], SHALLOWEST_SEABED))
        if Status.UNAVAILABLE in output["status"].tolist():
            nowhere = output["status"] == Status.UNAVAILABLE
            reasons[nowhere], seabed[nowhere], output["salinity"][nowhere] = 0, np.nan, np.nan
        return Estimates(
            latitude=job.latitude,
            longitude=job.longitude,
            time=job.time,
            depth=levels.copy(),  # each is the caller's to change
            sound_speed=output["sound_speed"],
            sound_speed_std=output["sound_speed_std"],
            status=output["status"],
            sst_age=np.where(job.sst.usable, np.maximum(job.sst.age, 0), np.float32(np.nan)),
            casts_used=np.zeros(job.count, np.int32),
            levels=levels.copy(),
            factors=output["covariance_factors"],
            deep_depth=self.model.deep_depth.copy(),
            deep_sound_speed=output["deep_sound_speed"],
            reasons=reasons,
            seabed=seabed,
            salinity_depth=levels.copy(),
            expected_salinity=output["salinity"],
        )

    def _levels_for(self, step: float | None) -> tuple[np.ndarray, Resampler | None]:
        levels = self.model.depth
        if step is None:
            return levels, None
        if not FINEST_STEP <= step <= levels[-1]:
            raise InputError(f"the step must be {FINEST_STEP:g} to {levels[-1]:g} m, not {step:g}")
        depth = (np.arange(int(levels[-1] / step + 1e-9) + 1.0) * step).round(6)
        return depth, Resampler(levels, depth)


def _used(said: np.ndarray, sst: Stencils, sea_level: Stencils | None) -> np.ndarray:
    """The reasons that name the surface inputs, less those that the graph `said` it did without."""
    used = _SST_USED[_PERIODS.searchsorted(sst.period)] * (said & int(Reason.NO_SST) == 0)
    if sea_level is not None:
        believed = said & Reason.SEA_LEVEL_IGNORED == 0
        used[sea_level.usable & believed] |= int(Reason.SEA_LEVEL_USED)
    return used
