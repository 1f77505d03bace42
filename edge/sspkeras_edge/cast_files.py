"""Measured casts in text files: tables, and the formats of instruments and survey software."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Position
from sspkeras_edge.reading.measurements import Cast
from sspkeras_edge.reading.report import describe_casts
from sspkeras_edge.reading.sources import CastSources, may_hold_casts, paths_of
from sspkeras_edge.times import Time

Paths = str | Path | Sequence[str | Path]


def read_casts(
    path: Paths,
    *,
    position: Position | None = None,
    time: Time | None = None,
    override: bool = False,
) -> list[Cast]:
    """Read every cast in text files, as it was sampled, without its faulty samples.

    Parameters
    ----------
    path : path, glob or a list of them
        CSV, instruments' or survey files, perhaps gzipped, or folders of them, in any mix.
    position : tuple of float, optional
        Degrees north and east, for casts that have no position of their own.
    time : str, datetime.datetime or numpy.datetime64, optional
        UTC, for casts that have no time of their own.
    override : bool, optional
        Let those two replace a wrong header too, in a lone file that holds one station.

    Returns
    -------
    list of Cast
        In the files' order. Where a file has no sound speed, it comes from temperature and
        salinity by TEOS-10.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("dive.csv").write_text("depth,temperature,salinity\\n5,28,35\\n50,24,35")
    >>> (cast,) = read_casts("dive.csv", position=(24.5, 162.5), time="2026-08-01T10:00")
    >>> print(cast.depth, cast.sound_speed.round())
    [ 5. 50.] [1541. 1533.]
    """
    return CastSources(_files(path), {}, position, time, override).casts()


def inspect_casts(
    path: Paths, *, position: Position | None = None, time: Time | None = None
) -> dict[str, Any]:
    """Each cast's format, place, time, depths and dropped samples, in plain Python types."""
    return describe_casts(CastSources(_files(path), {}, position, time, True).inspected())


def _files(paths: Paths) -> list[Path]:
    named = [paths] if isinstance(paths, str | Path) else paths
    found = (paths_of(Path(path).expanduser(), may_hold_casts, "cast") for path in named)
    if not (files := list(dict.fromkeys(file for part in found for file in part))):
        raise InputError("no files were given")
    return files
