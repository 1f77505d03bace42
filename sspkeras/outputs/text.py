"""Many estimates as CSV, JSON or CARIS sections, written a piece at a time."""

import json
from collections.abc import Iterable, Iterator
from enum import Enum
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import polars as pl
import xarray as xr

from sspkeras.outputs.dataset import DUCTS, LAYOUT, PLACE, provenance, unstepped
from sspkeras_edge import writers
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference import extend_to
from sspkeras_edge.profile import Status
from sspkeras_edge.writers import BY_LEVEL, BY_PROFILE, DECIMALS, VARIABLES, plain_numbers

_CSV_COLUMNS = ("profile", *PLACE, "depth", *VARIABLES)


def write_csv(pieces: Iterator[xr.Dataset], path: Path) -> None:
    """One row a level. An unavailable profile keeps its rows, with empty speeds."""
    first = next(pieces)
    heading = f"# {writers.title(*provenance(first))}\n# {writers.UNITS}\n"
    with path.open("wb", buffering=0) as file:
        file.write(f"{heading}{','.join(_CSV_COLUMNS)}\n".encode())
        for piece in chain([first], pieces):
            pl.DataFrame(list(_csv_columns(piece))).write_csv(
                file, include_header=False, quote_style="never", float_precision=DECIMALS
            )


def write_json(pieces: Iterator[xr.Dataset], path: Path) -> None:
    """One object, whose `profiles` holds one profile a line."""
    first = next(pieces)
    head = writers.json_preamble(*provenance(first)) | {"depth": plain_numbers(first.depth.values)}
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(json.dumps(head).removesuffix("}") + ', "profiles": [')
        separator = "\n"
        for piece in chain([first], pieces):
            table = _by_profile(piece, ("profile", *PLACE, *BY_PROFILE, *DUCTS, *BY_LEVEL))
            words = pl.col("reasons").str.split("; ").list.filter(pl.element() != "")
            table = table.with_columns(words)
            file.write(separator + table.write_ndjson().rstrip().replace("\n", ",\n"))
            separator = ",\n"
        file.write("\n]}\n")


def write_caris(pieces: Iterator[xr.Dataset], path: Path, bottom_depth: float | None) -> None:
    """One section a profile. The format can't say "unavailable", so those are left out."""
    first = next(pieces)
    depth, _ = unstepped(first)
    if len(depth) < 2:
        raise InputError("a section needs at least two depths")
    bottom = bottom_depth or float(depth[-1])
    if bottom > depth[-1] and "deep_sound_speed" not in first:
        raise InputError(
            f"these estimates end at {depth[-1]:g} m, above the bottom depth; "
            "to extend a profile, write it alone (--at)"
        )
    with path.open("w", encoding="ascii", newline="") as file:
        header_length = file.write(writers.caris_header(*provenance(first)))
        for piece in chain([first], pieces):
            file.writelines(_caris_sections(piece, bottom))
        if file.tell() == header_length:
            raise InputError("there is no estimate for any of the points")


def _csv_columns(piece: xr.Dataset) -> Iterator[pl.Series]:
    """What a profile's rows share is turned into text once, and joined, not once a level."""
    profile, level = np.indices(piece.sound_speed.shape, np.uint32).reshape(2, -1)
    depths = pl.Series("depth", [f"{depth:.10g}" for depth in plain_numbers(piece.depth.values)])
    for dimensions, neighbours in groupby(_CSV_COLUMNS, lambda name: piece[name].dims):
        if dimensions == ("depth",):
            yield depths.gather(level)
        elif dimensions == ("profile",):
            joined = pl.concat_str(pl.all().cast(pl.String).fill_null(""), separator=",")
            yield _by_profile(piece, neighbours).select(joined).to_series().gather(profile)
        else:
            for name in neighbours:
                yield pl.Series(name, piece[name].values.ravel(), nan_to_null=True)


def _by_profile(piece: xr.Dataset, names: Iterable[str]) -> pl.DataFrame:
    return pl.DataFrame([_plain(name, piece[name].values) for name in names])


def _plain(name: str, values: np.ndarray) -> pl.Series:
    """A variable as text holds it: rounded numbers, and an enum's words."""
    kind = LAYOUT[name].kind
    if name == "time":
        return pl.Series(name, values.astype("datetime64[ms]")).dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    if issubclass(kind, Enum):
        words = {code: str(kind(code)) for code in np.unique(values).tolist()}
        return pl.Series(name, values).replace_strict(words)
    if kind is int:
        return pl.Series(name, values.astype(np.int32))
    rounded = values.astype(float).round(6 if name in PLACE else DECIMALS)
    rounded += 0.0  # never "-0.0"
    return pl.Series(name, rounded, nan_to_null=values.ndim == 1)


def _caris_sections(piece: xr.Dataset, bottom: float) -> Iterator[str]:
    (depth, speed), status = unstepped(piece), piece.status.values
    deep_depth = np.asarray(piece.get("deep_depth", []))
    deep_speed = np.asarray(piece.get("deep_sound_speed", speed[:, :0]))
    time = piece.time.values.astype("datetime64[s]").tolist()
    latitude, longitude = piece.latitude.values.tolist(), piece.longitude.values.tolist()
    _, simulated = provenance(piece)
    for row in np.flatnonzero((status != Status.UNAVAILABLE) & np.isfinite(speed).all(1)):
        whole = extend_to(bottom, depth, speed[row], deep_depth, deep_speed[row], latitude[row])
        place = time[row], latitude[row], longitude[row]
        yield writers.caris_section(
            writers.thin(whole[0], whole[1]), *place, status[row], simulated
        )
