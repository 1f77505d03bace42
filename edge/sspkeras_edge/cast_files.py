"""Measured casts in text files: CSV, Sea-Bird's .cnv, and those of survey software."""

from collections.abc import Mapping
from pathlib import Path

from sspkeras_edge.errors import Unsuitable
from sspkeras_edge.geo import Position
from sspkeras_edge.reading.cast_tables import read_cast_table
from sspkeras_edge.reading.measurements import Cast, Measurements
from sspkeras_edge.reading.seabird import SEABIRD_HEADER, read_cnv
from sspkeras_edge.reading.sonar_files import SONAR_HEADER, read_sonar_file
from sspkeras_edge.reading.table import CSV_ENDINGS, read_text
from sspkeras_edge.reading.water import checked
from sspkeras_edge.times import Time

# Each format's endings, how its text starts, and its reader. Any other file is read as CSV.
_FORMATS = (
    ((".cnv",), SEABIRD_HEADER, read_cnv),
    ((".asvp", ".svp", ".vel", ".mbsvp"), SONAR_HEADER, read_sonar_file),
)
TEXT_ENDINGS = (*CSV_ENDINGS, *(ending for endings, *_ in _FORMATS for ending in endings))
PLACING_ADVICE = {
    "no position": "give one with --cast-at, or cast_position in a config",
    "no time": "give one with --cast-time, or cast_time in a config",
}


def read_casts(
    path: str | Path, *, position: Position | None = None, time: Time | None = None
) -> list[Cast]:
    """Read every cast in a text file, as it was sampled.

    Parameters
    ----------
    path : str or pathlib.Path
        A CSV, `.cnv`, `.asvp`, `.svp`, `.vel` or `.mbsvp` file.
    position : tuple of float, optional
        Degrees north and east, for casts that have no position of their own.
    time : str, datetime.datetime or numpy.datetime64, optional
        UTC, for casts that have no time of their own.

    Returns
    -------
    list of Cast
        In the file's order. Where the file has no sound speed, it comes from temperature and
        salinity by TEOS-10.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("dive.csv").write_text("depth,temperature,salinity\\n5,28,35\\n50,24,35")
    >>> (cast,) = read_casts("dive.csv", position=(24.5, 162.5), time="2026-08-01T10:00")
    >>> print(cast.depth, cast.sound_speed.round())
    [ 5. 50.] [1541. 1533.]
    """
    measurements = checked(read_measurements(Path(path), position, time))
    if not (casts := measurements.casts()):
        raise Unsuitable(path, "no usable cast", "; ".join(measurements.rejected()))
    return casts


def read_measurements(
    path: Path, position: Position | None, time: Time | None, named: Mapping[str, str] | None = None
) -> Measurements:
    """What a text file holds, with every cast placed. `named` maps quantities to headings."""
    content = read_text(path)
    for endings, header, read in _FORMATS:
        if path.suffix.lower() in endings or header.match(content):
            measurements = read(path, content).placed(position, time)
            break
    else:
        measurements = read_cast_table(path, content, named).placed(position, time)
    for reason, advice in PLACING_ADVICE.items():
        if (lacking := measurements.refusal == reason).any():
            lines = None if lacking.all() else measurements.columns.get("line")
            where = "" if lines is None else f", line {lines[lacking[measurements.cast]].min()}"
            raise Unsuitable(f"{path}{where}", reason, advice)
    return measurements
