"""Many estimates as CSV, JSON or CARIS sections, written a piece at a time."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
import xarray as xr

from sspkeras.outputs.dataset import BY_LEVEL, DUCTS, provenance
from sspkeras_edge.errors import InputError
from sspkeras_edge.profile import Profile, Status
from sspkeras_edge.writers import (
    DECIMALS,
    UNITS,
    Estimate,
    caris_header,
    caris_section,
    json_preamble,
    plain_numbers,
    title,
)

_STATUS_WORDS = pl.Series("status", [str(status) for status in Status])
_CSV_COLUMNS = (
    "profile,time,latitude,longitude,depth,sound_speed,sound_speed_std,status,sst_age,casts_used"
)


def write_csv(pieces: Iterator[xr.Dataset], path: Path) -> None:
    """One row a level. An unavailable profile keeps its rows, with empty speeds."""
    first = next(pieces)
    levels = pl.Series([f"{depth:.10g}" for depth in plain_numbers(first.depth.values)])
    with path.open("wb", buffering=0) as file:
        file.write(f"# {title(*provenance(first))}\n# {UNITS}\n{_CSV_COLUMNS}\n".encode())
        for piece in chain([first], pieces):
            # What a profile's rows share is turned into text once, not once a level.
            shared = _profile_table(piece).select(
                before=_joined("profile", "time", "latitude", "longitude"),
                after=_joined("status", "sst_age", "casts_used"),
            )
            profile, level = np.indices(piece.sound_speed.shape, np.uint32).reshape(2, -1)
            rows = {
                "before": shared["before"].gather(profile),
                "depth": levels.gather(level),
                **{name: piece[name].values.ravel() for name in BY_LEVEL},
                "after": shared["after"].gather(profile),
            }
            pl.DataFrame(rows, nan_to_null=True).write_csv(
                file, include_header=False, quote_style="never", float_precision=DECIMALS
            )


def write_json(pieces: Iterator[xr.Dataset], path: Path) -> None:
    """One object, whose `profiles` holds one profile a line."""
    first = next(pieces)
    preamble = json_preamble(*provenance(first)) | {"depth": plain_numbers(first.depth.values)}
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(json.dumps(preamble).removesuffix("}") + ', "profiles": [')
        separator = "\n"
        for piece in chain([first], pieces):
            table = _profile_table(piece).with_columns(
                pl.Series(name, piece[name].values.astype(float).round(DECIMALS))
                for name in (*DUCTS, *BY_LEVEL)
            )
            file.write(separator + table.write_ndjson().rstrip().replace("\n", ",\n"))
            separator = ",\n"
        file.write("\n]}\n")


def write_caris(pieces: Iterator[xr.Dataset], path: Path, bottom_depth: float | None) -> None:
    """One section a profile. The format can't say "unavailable", so those are left out."""
    first = next(pieces)
    model, simulated = provenance(first)
    if bottom_depth and bottom_depth > first.depth[-1] and "deep_sound_speed" not in first:
        raise InputError(
            f"these estimates end at {first.depth.values[-1]:g} m, above the bottom depth; "
            "to extend a profile, write it alone (--at)"
        )
    sections = 0
    with path.open("w", encoding="ascii", newline="") as file:
        file.write(caris_header(model, simulated))
        for profile in chain.from_iterable(map(_available, chain([first], pieces))):
            file.write(caris_section(Estimate(profile, bottom_depth, model, simulated)))
            sections += 1
    if not sections:
        raise InputError("there is no estimate for any of the points")


def _profile_table(piece: xr.Dataset) -> pl.DataFrame:
    columns = {
        "profile": piece.profile.values,
        "time": piece.time.values.astype("datetime64[ms]"),
        "latitude": piece.latitude.values.astype(float).round(6) + 0.0,  # never "-0.0"
        "longitude": piece.longitude.values.astype(float).round(6) + 0.0,
        "status": _STATUS_WORDS.gather(piece.status.values.astype(np.uint32)),
        "sst_age": piece.sst_age.values.astype(float).round(DECIMALS),
        "casts_used": piece.casts_used.values.astype(np.int32),
    }
    table = pl.DataFrame(columns, nan_to_null=True)
    return table.with_columns(pl.col("time").dt.strftime("%Y-%m-%dT%H:%M:%SZ"))


def _joined(*names: str) -> pl.Expr:
    return pl.concat_str(pl.col(names).cast(pl.String).fill_null(""), separator=",")


def _available(piece: xr.Dataset) -> Iterator[Profile]:
    """The profiles that have an answer, with no covariance, which a section doesn't need."""
    values = {name: variable.values for name, variable in piece.variables.items()}
    depth = values["depth"]
    deep_speed = values.get("deep_sound_speed", np.empty((piece.sizes["profile"], 0)))
    for row in np.flatnonzero(values["status"] != Status.UNAVAILABLE):
        yield Profile(
            latitude=values["latitude"][row],
            longitude=values["longitude"][row],
            time=values["time"][row],
            depth=depth,
            sound_speed=values["sound_speed"][row],
            sound_speed_std=values["sound_speed_std"][row],
            status=Status(values["status"][row]),
            sst_age=plain_numbers(values["sst_age"][row]),
            casts_used=int(values["casts_used"][row]),
            levels=depth,
            factors=np.empty((len(depth), 0)),
            deep_depth=values.get("deep_depth", np.empty(0)),
            deep_sound_speed=deep_speed[row],
        )
