"""Many estimates as a table, one line a profile."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import xarray as xr

from sspkeras.outputs.dataset import DUCTS, PLACE, pieces, provenance
from sspkeras_edge.profile import Reason, Status
from sspkeras_edge.writers import title

_SHOWN_DEPTHS = np.array([0, 100, 200, 500, 1000])


def print_estimates(chunks: Iterable[xr.Dataset], *, bottom_depth: float | None = None) -> None:
    """Print each chunk as it comes, at the levels nearest a few round depths and at the last."""
    stream = pieces(chunks, bottom_depth)
    first = next(stream)
    depth = first.depth.values
    shown = np.union1d(np.abs(depth - _SHOWN_DEPTHS[:, None]).argmin(1), [len(depth) - 1])
    print(title(*provenance(first)))
    print("Sound speed in m/s; sonic layer depth, channel axis and coarse seabed in m.")
    print("--out keeps every level, with temperature and salinity.\n")
    depths = "".join(f"{f'{level:g} m':>8}" for level in depth[shown])
    place = f"{'time (UTC)':<16} latitude longitude"
    print(f"{place}  {'status':<11} layer  axis{depths} seabed  reasons")
    for piece in chain([first], stream):
        columns = [piece[name].values for name in (*PLACE, "status", *DUCTS, "seabed", "reasons")]
        for time, latitude, longitude, status, layer, axis, seabed, reasons, speeds in zip(
            *columns, piece.sound_speed.values[:, shown].tolist(), strict=True
        ):
            numbers = f"{layer:6.0f}{axis:6.0f}" + "".join(f"{speed:8.1f}" for speed in speeds)
            numbers += f"{seabed:7.0f}"
            print(
                f"{np.datetime_as_string(time, 'm')}{latitude:z9.3f}{longitude:z10.3f}  "
                f"{Status(status)!s:<11}{numbers.replace('nan', '  -')}  {Reason(int(reasons))!s}"
            )
