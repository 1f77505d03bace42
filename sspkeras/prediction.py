"""Estimates from files ashore: a point, a list of points or a box. No TensorFlow is imported."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import get_ident
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

import sspkeras
from sspkeras.grid import ROWS_PER_BATCH, Grid
from sspkeras.parallel import map_chunks
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box, check_position
from sspkeras_edge.inference import Estimator, Job, Source, Stencils
from sspkeras_edge.points import Points, read_points
from sspkeras_edge.profile import Profile
from sspkeras_edge.profile import Status as Status  # for `sspkeras.Status`
from sspkeras_edge.reading import Cast
from sspkeras_edge.times import Time

if TYPE_CHECKING:  # xarray takes a second to import, which one point with a typed SST is spared
    import xarray as xr

    from sspkeras.sources import Files, SurfaceArchive

MOST_VALUES_IN_MEMORY = 500_000_000
_VALUES_PER_CHUNK = 250_000
Table = str | Path | Points | Any  # such as a DataFrame or a Dataset with the three columns


class Predictor:
    """A model with its inputs. `sst` is files, an xarray object, or degrees Celsius everywhere.

    `scheduler` is the address of a `dask.distributed` cluster, whose workers must have sspkeras
    and see the same files. Without it, this machine's cores share the work.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        sst: float | Files | None = None,
        sea_level: Files | None = None,
        casts: Files | Sequence[Cast] | None = None,
        step: float | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.estimator, self.step, self.scheduler = Estimator(model), step, scheduler
        self.depth = self.estimator.depths(step)
        self.sst, self.sea_level = self._field(sst, "sst"), self._field(sea_level, "sea_level")
        if sea_level is not None and not self.estimator.model.description["takes_sea_level"]:
            raise InputError(f"{self.estimator.model.path} was trained without sea level")
        given: Any = () if casts is None else casts
        ready = isinstance(given, list | tuple) and all(isinstance(c, Cast) for c in given)
        self.casts: Sequence[Cast] = given if ready else sspkeras.read_casts(given)

    def profile(self, latitude: float, longitude: float, time: Time) -> Profile:
        fields: dict[str, Any] = {"sst": self.sst, "sea_level": self.sea_level}
        return self.estimator.estimate(
            latitude, longitude, time, **fields, casts=self.casts, step=self.step
        )

    def point(self, latitude: float, longitude: float, time: Time) -> xr.Dataset:
        """`sound_speed(depth)` and the rest. Where there is no answer, it raises `InputError`."""
        from sspkeras.outputs import profile_dataset

        profile = self.profile(latitude, longitude, time)
        return profile_dataset(profile, **self.estimator.model.label).isel(profile=0)

    def points(self, points: Table) -> xr.Dataset:
        """`sound_speed(profile, depth)` for a CSV file, or a table with the same three columns."""
        table = as_points(points)
        return self._whole(batches_of(table), len(table.time))

    def box(self, box: Box, time: Time, **spacing: Any) -> xr.Dataset:
        """`sound_speed(time, latitude, longitude, depth)`, spaced as by `Grid.of`."""
        import xarray as xr

        from sspkeras.outputs import describe_variables

        grid = Grid.of(box, time, **spacing)
        rows, axes = self._whole(grid.batches(), len(grid)), vars(grid)
        variables = {
            name: ((*axes, *row.dims[1:]), row.values.reshape(*grid.shape, *row.shape[1:]))
            for name, row in rows.items()
        }
        depths = {"depth": rows.depth, "deep_depth": rows.deep_depth}
        return describe_variables(xr.Dataset(variables, axes | depths, self._attributes))

    def chunks(self, batches: Iterable[Points]) -> Iterator[xr.Dataset]:
        """Estimates in the points' order, a little at a time, so that memory stays flat."""
        import xarray as xr

        model, size = self.estimator.model, max(_VALUES_PER_CHUNK // len(self.depth), 1)
        path = model.path.resolve()
        for batch in batches:
            place = batch.latitude, batch.longitude, batch.time
            job = Job.of(*place, self.sst, self.sea_level, self.casts)
            tasks = (
                _Task(
                    path, model.description["graph_crc32"], job.part(first, first + size), self.step
                )
                for first in range(0, job.count, size)
            )
            for variables, coordinates in map_chunks(_Task.run, tasks, scheduler=self.scheduler):
                yield xr.Dataset(variables, coordinates, self._attributes)

    @property
    def _attributes(self) -> dict[str, Any]:
        label = self.estimator.model.label
        return label | {"simulated": int(label["simulated"])}

    def _whole(self, batches: Iterable[Points], count: int) -> xr.Dataset:
        import xarray as xr

        from sspkeras.outputs import describe_variables

        if count * len(self.depth) > MOST_VALUES_IN_MEMORY:
            raise InputError(f"{count:,} profiles are too many to hold; write them with `chunks`")
        return describe_variables(xr.concat(self.chunks(batches), "profile", data_vars="all"))

    def _field(self, source: float | Files | None, name: Literal["sst", "sea_level"]) -> Source:
        if source is None or (name == "sst" and isinstance(source, int | float | np.number)):
            return source  # type: ignore[return-value]
        from sspkeras.sources import open_surface

        return _Archive(open_surface(source, name), self.scheduler)  # type: ignore[arg-type]


def as_points(table: Table) -> Points:
    if isinstance(table, str | Path):
        return read_points(table)
    if isinstance(table, Points):
        return table
    try:
        latitude, longitude = (
            np.array(table[c], float, ndmin=1) for c in ("latitude", "longitude")
        )
        time = np.array(table["time"], "datetime64[s]", ndmin=1)
        latitude, longitude, time = np.broadcast_arrays(latitude, longitude, time)
    except (KeyError, ValueError) as error:
        raise InputError(
            f"the points need time, latitude and longitude columns ({error})"
        ) from None
    if not time.size or np.isnat(time).any():
        raise InputError("there are no points, or one has no time")
    check_position(latitude[np.argmax(abs(latitude))], longitude[np.argmax(abs(longitude))])
    return Points(latitude=latitude, longitude=longitude, time=time)


def batches_of(points: Points) -> Iterator[Points]:
    for first in range(0, len(points.time), ROWS_PER_BATCH):
        rows = slice(first, first + ROWS_PER_BATCH)
        yield Points(
            latitude=points.latitude[rows], longitude=points.longitude[rows], time=points.time[rows]
        )


@dataclass(frozen=True)
class _Archive:
    archive: SurfaceArchive
    scheduler: str | None

    def stencils(self, latitude: np.ndarray, longitude: np.ndarray, time: np.ndarray) -> Stencils:
        return self.archive.stencils(latitude, longitude, time, scheduler=self.scheduler)


@dataclass(frozen=True)
class _Task:
    model: Path
    checksum: int
    job: Job
    step: float | None

    def run(self) -> tuple[dict[str, Any], dict[str, Any]]:
        estimator, job = _estimator(self.model, self.checksum, get_ident()), self.job
        found, rows = estimator.run(job, self.step), slice(job.count)
        variables = {
            "sound_speed": (("profile", "depth"), found.sound_speed),
            "sound_speed_std": (("profile", "depth"), found.sound_speed_std),
            "deep_sound_speed": (("profile", "deep_depth"), found.deep_sound_speed),
            "status": ("profile", found.status.astype(np.int8)),
            "sst_age": ("profile", found.sst_age),
            "casts_used": ("profile", found.casts_used),
        }
        place = {"time": job.time, "latitude": job.latitude, "longitude": job.longitude}
        coordinates = {name: ("profile", values[rows]) for name, values in place.items()}
        return variables, coordinates | {
            "depth": found.depth,
            "deep_depth": estimator.model.deep_depth,
        }


@lru_cache(maxsize=64)
def _estimator(model: Path, checksum: int, thread: int) -> Estimator:
    """An interpreter serves one thread at a time, so each thread keeps its own."""
    estimator = Estimator(model)
    if estimator.model.description["graph_crc32"] != checksum:
        raise InputError(f"{model} changed during the work, or differs on a worker")
    return estimator
