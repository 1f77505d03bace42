"""Estimates from files ashore: a point, a list of points or a box. No TensorFlow is imported."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from threading import get_ident
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

import sspkeras
from sspkeras import outputs, sections
from sspkeras.parallel import map_chunks
from sspkeras.places import Grid, as_points, batches_of
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box
from sspkeras_edge.inference import CastFilter, Estimator, Job, SurfaceInput
from sspkeras_edge.inference import SstReading as SstReading
from sspkeras_edge.points import Points
from sspkeras_edge.profile import Profile
from sspkeras_edge.profile import Reason as Reason
from sspkeras_edge.profile import Status as Status  # for `sspkeras.Status`
from sspkeras_edge.reading import Cast
from sspkeras_edge.times import Time

if TYPE_CHECKING:  # xarray takes a second to import, which one point with a typed SST is spared
    import xarray as xr

    from sspkeras.sections import Section
    from sspkeras.sources import Files

MOST_VALUES_IN_MEMORY = 500_000_000
_VALUES_PER_CHUNK = 250_000


class Predictor:
    """A model with its inputs, which answers for points and boxes in xarray.

    Parameters
    ----------
    model : str or pathlib.Path, optional
        A `.tflite` file or a run's folder. By default, the built-in global model.
    sst : float, SstReading, files or xarray object, optional
        Sea-surface temperature: a file, folder or glob, or one value in Celsius for everywhere. A
        `SstReading` gives that value a time.
    sea_level : files or xarray object, optional
        Absolute dynamic topography, or its anomaly.
    casts : files or sequence of Cast, optional
        Measurements that correct the estimates near them.
    hindsight : bool
        Whether samples later than an estimate count too, as when a survey is reprocessed.
    step : float, optional
        Metres between depths, 0.1 at the finest. By default, the model's own levels, and the
        depths of any casts.
    scheduler : str, optional
        The address of a `dask.distributed` cluster, whose workers must have sspkeras and see the
        same files. Without it, this machine's cores share the work.

    Examples
    --------
    >>> point = Predictor(sst=27.0, step=10).point(-20.3, 80.4, "2026-02-01")
    >>> round(float(point.sound_speed.sel(depth=0))), point.sizes["depth"]
    (1539, 201)
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        sst: float | SstReading | Files | None = None,
        sea_level: Files | None = None,
        casts: Files | Sequence[Cast] | None = None,
        hindsight: bool = False,
        step: float | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.estimator, self.step, self.scheduler = Estimator(model), step, scheduler
        self.sst, self.sea_level = self._field(sst, "sst"), self._field(sea_level, "sea_level")
        if sea_level is not None:
            self.estimator.model.check_takes_sea_level()
        given: Any = () if casts is None else casts
        ready = isinstance(given, list | tuple) and all(isinstance(c, Cast) for c in given)
        self.casts = CastFilter(given if ready else sspkeras.read_casts(given))
        self.hindsight, self.depth = hindsight, self.estimator.depths(step, self.casts)

    def profile(self, latitude: float, longitude: float, time: Time) -> Profile:
        """One estimate in NumPy, as the writers and the acoustics take it.

        Parameters
        ----------
        latitude, longitude, time
            As for `point`.
        """
        inputs = {"sst": self.sst, "sea_level": self.sea_level, "casts": self.casts}
        inputs["hindsight"] = self.hindsight
        return self.estimator.estimate(latitude, longitude, time, **inputs, step=self.step)

    def point(self, latitude: float, longitude: float, time: Time) -> xr.Dataset:
        """`sound_speed(depth)` and the rest. Where there is no answer, it raises `InputError`.

        Parameters
        ----------
        latitude, longitude : float
            Degrees north and east.
        time : str, datetime.datetime or numpy.datetime64
            UTC, unless it names a zone.
        """
        profile = self.profile(latitude, longitude, time)
        return outputs.as_dataset(profile, **self.estimator.model.label).isel(profile=0)

    def points(self, points: Any) -> xr.Dataset:
        """`sound_speed(profile, depth)` and the rest, in the input's order; NaN where unavailable.

        Parameters
        ----------
        points : str, pathlib.Path, pandas.DataFrame, xarray.Dataset or dict
            A CSV file or a table, with `time` (UTC), `latitude` and `longitude` (degrees). An
            `sst` column is each row's own reading in Celsius, and `sst_time` may date it.

        Examples
        --------
        >>> track = {"time": "2026-02-01", "latitude": [-20, -21, -22], "longitude": 80}
        >>> Predictor(step=100).points(track).sound_speed.shape
        (3, 21)
        """
        return self._whole(as_points(points))

    def box(self, box: Box | Sequence[float], time: Time, **spacing: Any) -> xr.Dataset:
        """`sound_speed(time, latitude, longitude, depth)` and the rest, at the cells' centres.

        Parameters
        ----------
        box : Box or sequence of float
            The area: south, north, west and east, in degrees.
        time : str, datetime.datetime or numpy.datetime64
            The first time, UTC.
        **spacing
            `until` is the last time, `every` the days between times (1), and `resolution` the
            cells' size in degrees (1).

        Examples
        --------
        >>> box = Box(-22, -20, 80, 83)
        >>> Predictor(step=100).box(box, "2026-02-01", until="2026-02-04").sound_speed.shape
        (4, 2, 3, 21)
        """
        grid = Grid.of(box, time, **spacing)
        return outputs.as_grid(self._whole(grid), vars(grid))

    def section(
        self,
        track: Any,
        time: Time | None = None,
        *,
        spacing: float | None = None,
        bathymetry: Files | None = None,
        bottom_depth: float | None = None,
    ) -> Section:
        """Estimates along great circles through a track's waypoints, down to the seabed.

        Parameters
        ----------
        track : sequence of (float, float), or a table as for `points`
            Two or more waypoints, in degrees north and east. A table's `time` and `sst` columns
            are optional, and are interpolated along the way.
        time : str, datetime.datetime or numpy.datetime64, optional
            UTC. By default the table's times, or else now.
        spacing : float, optional
            The most kilometres between profiles. By default 5, or a twentieth of a short section.
        bathymetry : files or xarray object, optional
            A NetCDF grid such as GEBCO or ETOPO, or tiles of one. By default, the coarse seabed.
        bottom_depth : float, optional
            Metres to a flat seabed, in place of `bathymetry`.

        Examples
        --------
        >>> ends = [(-20, 80), (-21, 80)]
        >>> section = Predictor(step=100).section(ends, "2026-02-01", spacing=10, bottom_depth=3000)
        >>> section.to_dataset().sound_speed.sizes
        Frozen({'range': 13, 'depth': 31})
        """
        route = sections.Route.of(track, time)
        ranges = route.ranges(None if spacing is None else spacing * 1000)
        seabed = sections.seabed_along(route, self.estimator, bathymetry, bottom_depth)
        found = self.estimator.run(self._job(route.at(ranges)))
        sections.check_at_sea(route, ranges, found, self.estimator)
        return sections.Section.of(found, ranges, seabed, self.step, **self.estimator.model.label)

    def chunks(self, batches: Iterable[Points]) -> Iterator[xr.Dataset]:
        """Estimates in the points' order, a little at a time, so that memory stays flat.

        With a `step`, each also holds `unstepped_sound_speed`, from which the writers take the
        ducts and a .svp file's rows.

        Parameters
        ----------
        batches : iterable of Points
            Each as `sspkeras_edge.points.read_points` gives. Files are read once for each.

        Examples
        --------
        >>> day = np.array(["2026-02-01"], "datetime64[s]")
        >>> days = (Points(np.array([-20.3]), np.array([80.4]), day + 86400 * n) for n in range(3))
        >>> outputs.write_estimates(Predictor().chunks(days), "days.csv")
        """
        model, unstepped = self.estimator.model, self.estimator.depths(None, self.casts)
        size = max(_VALUES_PER_CHUNK // max(len(self.depth), len(unstepped)), 1)
        task = partial(_chunk, model.path.resolve(), model.description["graph_crc32"], self.step)
        for batch in batches:
            job = self._job(batch)
            parts = (job.part(first, first + size) for first in range(0, job.count, size))
            yield from map_chunks(task, parts, scheduler=self.scheduler)

    def _whole(self, places: Points | Grid) -> xr.Dataset:
        import xarray as xr

        if (count := len(places)) * len(self.depth) > MOST_VALUES_IN_MEMORY:
            raise InputError(f"{count:,} profiles are too many to hold; write them with `chunks`")
        # The caller may change the speeds, and a hidden copy would then be written in their place.
        chunks = self.chunks(batches_of(places))
        listed = (chunk.drop_dims("unstepped_depth", errors="ignore") for chunk in chunks)
        return xr.concat(listed, "profile", data_vars="all")

    def _job(self, points: Points) -> Job:
        place = points.latitude, points.longitude, points.time
        return Job.of(*place, self._sst_for(points), self.sea_level, self.casts, self.hindsight)

    def _sst_for(self, points: Points) -> SurfaceInput:
        """Each row's own reading, and this predictor's SST wherever that is blank."""
        if points.sst is None:
            return self.sst
        own = SstReading(points.sst, points.sst_time)
        typed = self.sst if isinstance(self.sst, SstReading) else None
        if isinstance(self.sst, int | float | np.number):
            typed = SstReading(self.sst)
        if typed is None:
            return replace(own, field=self.sst)
        place, blank = (points.latitude, points.longitude, points.time), np.isnan(points.sst)
        usual, rows = typed.placed(*place).columns, own.placed(*place).columns
        return replace(typed, **{name: np.where(blank, usual[name], rows[name]) for name in rows})

    def _field(self, source: Any, name: Literal["sst", "sea_level"]) -> Any:
        if source is None or (
            name == "sst" and isinstance(source, int | float | np.number | SstReading)
        ):
            return source
        from sspkeras.sources import open_surface

        archive = open_surface(source, name, model=self.estimator.model)
        return SimpleNamespace(stencils=partial(archive.stencils, scheduler=self.scheduler))


def _chunk(model: Path, checksum: int, step: float | None, job: Job) -> xr.Dataset:
    estimator = _estimator(model, checksum, get_ident())
    found = estimator.run(job, step)
    deep = ("profile", "deep_depth"), found.deep_sound_speed
    chunk = outputs.with_unstepped(outputs.as_dataset(found, **estimator.model.label), found)
    return chunk.assign(deep_sound_speed=deep, deep_depth=found.deep_depth)


@lru_cache(maxsize=64)
def _estimator(model: Path, checksum: int, thread: int) -> Estimator:
    """An interpreter serves one thread at a time, so each thread keeps its own."""
    estimator = Estimator(model)
    if estimator.model.description["graph_crc32"] != checksum:
        raise InputError(f"{model} changed during the work, or differs on a worker")
    return estimator
