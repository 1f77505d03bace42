"""Casts in text files, by way of the on-board readers and Sea-Bird's."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import xarray as xr

from sspkeras.sources.inputs import CSV_ENDINGS
from sspkeras.sources.netcdf.variables import Contents
from sspkeras.sources.profiles import argo
from sspkeras.sources.profiles.collections import read_collection
from sspkeras.sources.profiles.samples import Samples, no_refusals
from sspkeras.sources.profiles.seabird import read_cnv
from sspkeras_edge.cast_files import Position, cast_table, sonar_rows, table_rows
from sspkeras_edge.reading import Table, read_text, sonar_files

ENDINGS = (*CSV_ENDINGS, ".cnv", *sonar_files.ENDINGS)


def read(
    path: Path, named: Mapping[str, str], position: Position | None, time: np.datetime64 | None
) -> Iterator[Samples]:
    content = read_text(path)
    if path.suffix.lower() == ".cnv" or content.startswith("* Sea-Bird"):
        yield read_cnv(path, content)
        return
    if thinned := sonar_files.is_sonar_file(path, content):
        rows = sonar_rows(path, content, position, time)
    else:
        table = cast_table(path, content, named)
        if {"platform_number", "pres"} <= {heading.lower() for heading in table.headings}:
            yield from read_collection(argo.trusted_values(_argo_contents(table)))
            return
        rows = table_rows(table, position, time)
    yield Samples(
        str(path),
        rows.latitude,
        rows.longitude,
        rows.time,
        rows.platform,
        no_refusals(len(rows.time)),
        rows.cast,
        rows.values,
        chosen_levels=thinned,
    )


def _argo_contents(table: Table) -> Contents:
    """An ERDDAP table saved as CSV, as the NetCDF file that it might have been."""
    table.require("time", "latitude", "longitude")
    columns = dict(
        zip(("latitude", "longitude"), table.position(), strict=True), time=table.times()
    )
    for column, heading in enumerate(heading.lower() for heading in table.headings):
        if heading.removesuffix("_adjusted") in ("pres", "temp", "psal"):
            columns[heading] = table.numbers(column)
        elif heading not in columns:
            columns[heading] = np.array(table.cells(column))
    dataset = xr.Dataset({name: ("row", values) for name, values in columns.items()})
    dataset.encoding["source"] = str(table.path)
    return Contents(dataset)
