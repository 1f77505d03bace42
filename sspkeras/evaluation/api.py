"""`sspkeras evaluate`: scoring any model on measured profiles. No TensorFlow is imported."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sspkeras.dataset.loading import to_matchups
from sspkeras.dataset.simulation import LABEL
from sspkeras.evaluation.answers import ScoredModel
from sspkeras.evaluation.averages import Record
from sspkeras.evaluation.cases import Cases, during, is_matched
from sspkeras.evaluation.metrics import Evaluation, evaluation_of
from sspkeras.evaluation.report.page import ReportFolder, report_files
from sspkeras.evaluation.rivals import rival_estimates
from sspkeras.evaluation.rivals.seof import BLOCK, FURTHEST
from sspkeras.evaluation.scoring import scoring_depths
from sspkeras.history.atlas import built_in_atlas
from sspkeras.levels import model_levels
from sspkeras.sources import Files, SurfaceArchive, open_surface, profile_sources, read_profiles
from sspkeras.sources.inputs import Source, is_netcdf, label
from sspkeras.sources.netcdf.opening import opened
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Box, Position, check_position
from sspkeras_edge.inference import Model, Stencils
from sspkeras_edge.profile import Status
from sspkeras_edge.times import DAY, Time, parse_time

_NAMED_FILES = 12


def evaluate(
    model: str | Path | None = None,
    *,
    profiles: Files,
    sst: Files | None = None,
    sea_level: Files | None = None,
    history: Files | None = None,
    box: Box | None = None,
    locations: Sequence[Position] = (),
    position: Position | None = None,
    time: Time | None = None,
    override: bool = False,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Evaluation:
    """Score a model on measured profiles, beside the atlas and other rivals.

    The result's `metrics` is what metrics.json holds, and its `profiles` is an xarray Dataset of
    each profile's errors in m/s: `rmse(estimator, profile, band)`.

    Parameters
    ----------
    model : str or pathlib.Path, optional
        A `.tflite` file or a run's folder. By default, the built-in global model.
    profiles : files or xarray object
        The measured casts, or a grid: a file, folder or glob.
    sst, sea_level : files or xarray object, optional
        Sea-surface temperature, as fields or a CSV of stations, and absolute dynamic topography.
        The model is scored without whichever is left out.
    history : files or xarray object, optional
        Other profiles, from which the rivals sEOF-r, SITP and MEAN are fitted.
    box : Box, optional
        Score only the profiles in it.
    locations : sequence of (float, float)
        Degrees north and east. Their one-degree cells get a row each in the report.
    position : (float, float), optional
        Degrees north and east, for casts that hold no position.
    time : str, datetime.datetime or numpy.datetime64, optional
        UTC, for casts that hold no time.
    override : bool
        Let those two replace a wrong header too, in a lone file that holds one station.
    out : str or pathlib.Path, optional
        A folder for report.html and metrics.json.
    overwrite : bool
        Replace an earlier report there.

    Examples
    --------
    >>> station = {"time": "2026-02-01", "latitude": -20.3, "longitude": 80.4}
    >>> cast = {"depth": [0, 10, 20, 30], "sound_speed": [1539, 1539.2, 1539.1, 1538]}
    >>> pd.DataFrame(station | cast).to_csv("cast.csv", index=False)
    >>> pd.DataFrame(station | {"sst": [27.0]}).to_csv("sst.csv", index=False)
    >>> found = evaluate(profiles="cast.csv", sst="sst.csv")
    >>> found.metrics["methods"]["network"]["rmse"]["whole"] < 1
    True
    """
    folder = None if out is None else ReportFolder(out, overwrite)
    box = None if box is None else Box.of(box)
    for place in locations:
        check_position(*place)
    loaded, atlas = Model(model), built_in_atlas()
    if sea_level is not None:
        loaded.check_takes_sea_level()
    scored = ScoredModel.of(loaded)
    sources = profile_sources(profiles)
    fields = (
        None if sst is None else open_surface(sst, "sst"),
        None if sea_level is None else open_surface(sea_level, "sea_level", model=loaded),
    )
    defaults: Record = {"position": position, "time": None if time is None else parse_time(time)}
    defaults["override"] = override
    cases, rejected = _read(sources, scoring_depths(loaded.depth[-1]), *fields, box=box, **defaults)
    if fields[0] and sst is not None:
        _check_overlap(cases, cases.sst, fields[0], sst, "SST")
    if fields[1] and sea_level is not None:
        _check_overlap(cases, cases.sea_level, fields[1], sea_level, "sea level")

    answer = scored.answer(cases)
    available = answer["status"] != Status.UNAVAILABLE
    reached = np.isfinite(cases.matchups.sound_speed[:, : int(loaded.depth[-1]) + 1]).any(1)
    if not reached.all():
        rejected["only below the model's last level"] = int((~reached).sum())
    if not (kept := available & reached).any():
        raise InputError(
            f"{label(sources[0])}: the model answers for no profile: they are inland, below "
            f"{loaded.depth[-1]:g} m, or outside its box, {loaded.box} (S,N,W,E)"
        )
    if not kept.all():
        cases, answer = cases[kept], {name: values[kept] for name, values in answer.items()}

    levels = np.union1d(model_levels(loaded.depth[-1]), loaded.depth)
    past = None if history is None else _past(history, levels, fields, cases, box)
    estimates = scored.estimates(cases, answer) | rival_estimates(cases, past, atlas, levels)
    data = _provenance(sources, cases, answer["status"], loaded.description["training"]) | {
        "rejected": rejected,
        "unavailable": (reached & ~available).sum(),
        "history_profiles": len(past or ()),
    }
    evaluation = evaluation_of(
        cases, estimates, answer["status"],
        kind="evaluation", model=loaded.description, data=data, locations=locations,
    )  # fmt: skip
    if folder:
        folder.write(report_files(evaluation.metrics))
    return evaluation


def _read(
    files: Files,
    depth: np.ndarray,
    sst: SurfaceArchive | None,
    sea_level: SurfaceArchive | None,
    **options: Any,
) -> tuple[Cases, dict[str, int]]:
    profiles = read_profiles(files, depth=depth, water=True, **options)
    matchups = replace(to_matchups(profiles, built_in_atlas()), salinity=None)
    place = matchups.latitude, matchups.longitude, matchups.time
    fields = (
        f.stencils(*place) if f else Stencils.missing(len(matchups)) for f in (sst, sea_level)
    )
    return Cases(matchups, *fields), dict(profiles.attrs["rejected"])


def _past(
    files: Files,
    depth: np.ndarray,
    fields: tuple[SurfaceArchive | None, SurfaceArchive | None],
    scored: Cases,
    box: Box | None,
) -> Cases:
    """The history at sea, less the profiles being scored, which no rival may see."""

    def keys(cases: Cases) -> pd.MultiIndex:
        matchups = cases.matchups
        place = matchups.latitude.round(2), matchups.longitude.round(2)
        return pd.MultiIndex.from_arrays([matchups.time.astype("datetime64[m]"), *place])

    past, _ = _read(files, depth, *fields, box=box and box.widened(FURTHEST + BLOCK))
    place = past.matchups.latitude, past.matchups.longitude
    at_sea = built_in_atlas().at_sea(*place)
    past = past[at_sea & ~keys(past).isin(keys(scored))]
    if not past:
        raise InputError(f"{_name(files)}: the history holds no sea profile but those being scored")
    return past


def _check_overlap(
    cases: Cases, field: Stencils, archive: SurfaceArchive, files: Files, title: str
) -> None:
    if not is_matched(field).any():
        time = cases.matchups.time
        limits = archive.start[0], archive.end.max() - DAY, time.min(), time.max()
        start, end, first, last = np.array(limits, "datetime64[D]")
        raise InputError(
            f"{_name(files)}: the {title} ({start} to {end}) does not overlap the profiles "
            f"({first} to {last}) in time and place"
        )


def _provenance(
    sources: list[Source], cases: Cases, status: np.ndarray, training: Record
) -> Record:
    """Where the profiles came from, and whether the model may have seen them."""
    names = [Path(label(source)).name for source in sources]
    # In waters where it was not checked, a model answers `climatology` even to a good SST.
    far = (status == Status.CLIMATOLOGY) & is_matched(cases.sst)
    more = [f"{len(names) - _NAMED_FILES:,} more"] * (len(names) > _NAMED_FILES)
    return {
        "simulated": _is_simulated(sources[0]),
        "files": names[:_NAMED_FILES] + more,
        "files_trained_on": sorted(set(names) & set(training["files"])),
        "within_training": (during(training["periods"], cases.matchups.time) & ~far).sum(),
    }


def _is_simulated(source: Source) -> bool:
    if not is_netcdf(source):
        return False
    with opened(source) as dataset:
        return bool(dataset.attrs.get("title") == LABEL["title"])


def _name(files: Files) -> str:
    first = files[0] if isinstance(files, list | tuple) else files
    return str(first) if isinstance(first, str | Path) else "the dataset"
