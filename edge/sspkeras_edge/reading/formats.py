"""The one table of text formats. `Format` says what each field means.

The first row whose signature is in a file reads it. Otherwise its ending decides, and a file that
no row claims is a CSV table.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sspkeras_edge.errors import Unsuitable
from sspkeras_edge.profile import MARK
from sspkeras_edge.reading import makers
from sspkeras_edge.reading.cast_tables import read_cast_table
from sspkeras_edge.reading.instruments import Format, pattern_of, read_instrument
from sspkeras_edge.reading.measurements import NOT_MEASURED, WATER, Measurements, Sampling
from sspkeras_edge.reading.seabird import read_cnv
from sspkeras_edge.reading.sonar_files import SONAR_HEADER, read_sonar_file
from sspkeras_edge.reading.table import Table
from sspkeras_edge.reading.text import ending_of, read_bytes, without_half_line
from sspkeras_edge.reading.vertical import with_true_vertical

_MVP_PLACE = (
    r"^LAT \(.*\): *%N",
    r"^LON \(.*\): *%E",
    r"^Date .dd/mm/yyyy.: *%d/%m/%Y",
    r"^Time .hh.mm.ss\S*: *%T",
)
_AML_PLACE = (
    r"^GPSLatitude=%N",
    r"^GPSLongitude=%E",
    r"(?s:\[Data\.X\].*?)^Latitude=%N.*\n+Longitude=%E",
    r"^Latitude=%N",
    r"^Longitude=%E",
    r"^Date=%Y-%m-%d",
    r"^Date=%m/%d/%Y",
    r"^Time=%T",
)
_SEACAST = Format(
    "AML SeaCast",
    endings="",
    signature=r"^\[cast header\]|^\[Instrument\]",
    start=r"^(?i:\[data\]).*\n[\s,;]*(?:[A-Za-z].*\n)?",
    header=_AML_PLACE,
    columns=makers.aml_columns,
    delimiter=",",
    day_first=False,
)
_MINI = Format(
    "Valeport mini",
    endings="",
    signature=r"^Now: \d",
    start=r"^Pressure units:.*\n",
    header=(r"^Now: %d/%m/%Y %T", r"^Pressure units: *%U"),  # its latitude is only a setting
    columns=["pressure (%U)", "temperature", "sv"],
    opening=r"Now: \d",
)

FORMATS = (
    Format(
        "Sea-Bird", "cnv", r"^\* Sea-Bird|^\*END\*", opening=r"\* Sea-Bird.*File", read=read_cnv
    ),
    Format("survey", "asvp|svp|vel|mbsvp", rf"\A{SONAR_HEADER}", read=read_sonar_file),
    Format(
        "Sippican",
        endings="edf",
        signature=r"^//.*EXPORT DATA FILE|^Date of Launch",
        start=r"^(?:Depth \(.*|// Data[ \t]*)\n",
        header=(
            r"^Date of Launch *:\s*%m/%d/%Y",
            r"^Time of Launch *:\s*%T",
            r"^Latitude *:[ \t]*%N",
            r"^Longitude *:[ \t]*%E",
        ),
        columns=r"^(?:Field\d+ *:|(?=Depth \())(?P<names>.+)",
        between=r"\s+-\s+|\t",
        zero_is_blank=WATER,
        sampling=Sampling.EXPENDABLE,
        amend=makers.without_assumed_speed,
    ),
    Format(
        "AOML XBT",
        endings="",
        signature=r"^(?:Call Sign|SEAS ID) *\|",
        start=r"^\s?[ \t]*Depth\s+Temp.*\n",
        end=r"^[=A-Z]",
        header=(
            *(r"^Latitude *\| *%N", r"^Longitude *\| *%E", r"^Year *\| *%Y", r"^Month *\| *%m"),
            *(r"^Day *\| *%d", r"^Hour *\| *%H", r"^Minute *\| *%M"),
        ),
        columns=r"^[ \t]*(?P<names>Depth\s+Temp.*)",
        sampling=Sampling.EXPENDABLE,
    ),
    replace(
        _MINI,
        signature=r"^Now: \d(?=(?:.*\n){1,4}\w*CTD)",
        columns=["pressure (%U)", "temperature", "conductivity"],
    ),
    replace(_MINI, signature=r"^Now: \d(?=(?:.*\n){1,4}RapidSV:)", columns=["pressure (%U)", "sv"]),
    _MINI,
    Format(
        "Valeport MIDAS",
        endings=r"\d{3}",
        signature=r"^Previous File Location|^Model Name :",
        start=r"^Date / Time\t.*\n",
        header=(r"^Time Stamp :\s*%d/%m/%Y %T",),
        columns=r"^(?P<names>Date / Time\t.*)",
        delimiter="\t",
        day_first=True,
    ),
    Format(
        "AML",
        endings="aml",
        signature=r"^(?i:\[MeasurementMetadata\])",
        start=r"^(?i:\[MeasurementData\]).*\n",
        header=_AML_PLACE,
        columns=r"^Columns=(?P<names>.*)\n(?:(?:.*\n){0,3}?Units=(?P<units>.*))?",
        delimiter=",",
        day_first=False,
    ),
    Format(
        "Valeport",
        endings="vp2|vpd",
        signature=r"\A\s*\[HEADER\]",
        start=r"^\[DATA\].*\n.*\n.*\n",
        header=(
            r"^(?i:Dat[ae]StartTime|Time_Stamp)=%Y[/.]%m[/.]%d %T",
            r"^(?i:Latitude)=%N",
            r"^(?i:Longitude)=%E",
        ),
        columns=r"^\[DATA\].*\n(?P<names>.*)\n(?P<units>.*)",
        delimiter="\t",
        day_first=True,
    ),
    replace(
        _SEACAST,
        signature=r"^(?i:\[data\]).*\n[\s,;]*[A-Za-z]",
        columns=r"^(?i:\[data\]).*\n[\s,;]*(?P<names>[A-Za-z].*)",
        between="[,;\t]",
    ),
    _SEACAST,
    Format(
        "CastAway",
        endings="",
        signature=r"\A% Device",
        encoding="utf-8",
        start=r'\A(?:"?%.*\n)++',
        header=(
            r"Cast time \(UTC\)\W+%Y-%m-%d %H:%M:%S",
            r"File name\W+\w+_%Y%m%d_%H%M%S",  # in UTC, and safe from a spreadsheet's date style
            r"Start latitude[,;\t ]+%N",
            r"Start longitude[,;\t ]+%E",
        ),
    ),
    Format(
        "MVP",
        endings="m1",
        signature=r"^<END_OF_HEADER>|\AIndex: *\d",
        # Each block of four rows holds the minima, maxima, means and deviations of one leg.
        start=r"^<END_OF_HEADER>\s*+.*\n.*\n(?:(?: *\n)++(?: *\S.*\n){4}(?= *\n)){0,2}",
        header=_MVP_PLACE,
        columns=r"^<END_OF_HEADER>\s*+(?P<names>.*)\n(?P<units>.*)",
        delimiter=",",
    ),
    Format(
        "MVP CALC",
        endings="calc",
        signature=r"\ACALC,\d",
        start=r"^DEPTH.*VELOCITY.*\n",
        end=r"^ *0 +0 +0 *$|^\*",
        header=(*_MVP_PLACE, r"^DATE:%y%j TIME:%H%M", r"\ACALC,.*,%U"),
        columns=["depth (%U)", "sv", "temperature"],
        zero_is_blank=("temperature",),
    ),
    Format(
        "ISS",
        endings=r"v\d\d",
        signature=r"\A\$MVS\d\d(?:,\d+){8} *$",
        start=r"\A.*\n",
        header=(r"\A(?:[^,]*,){3}%H,%M,%S,%d,%m,%Y",),
        columns=["depth", "sv"],
        delimiter=",",
    ),
    Format(
        "Kongsberg S",
        endings=r"s\d\d|ssp",
        signature=r"^\$[A-Z]{2}S\d\d,",
        start=r"\$[A-Z]{2}S\d\d,(?:\d*,){6}",
        end=r"^[\d.]*,[NS],|^.*[*\\]",
        header=(
            r"S\d\d,\d*,\d*,%H%M%S,%d,%m,%Y,",
            r"^(?P<latitude>[\d.]+,[NS]),(?P<longitude>[\d.]+,[EW])",
        ),
        columns=["depth", "sv", "temperature", "salinity"],
        delimiter=",",
        zero_is_blank=WATER,
        opening=r"\$[A-Z]{2}S\d\d,",
        amend=makers.kongsberg_columns,
    ),
    Format(
        "ISS",
        endings="",
        signature=r"\A000 +[A-Z]\w* +[-+\d]",
        start=r"\A.*\n",
        header=(r"\A000 +\w+ +(?P<latitude>\S+) +(?P<longitude>\S+) +%H%M%S +%y%j",),
        columns=["depth", "sv"],
    ),
    Format(
        "ISS",
        endings=r"d\d\d",
        signature=r"\A(?:#.*\n)*+\d{4}/\d{1,3} \d\d:",
        start=r"^\d{4}/\d+ .*\n",
        header=(r"^%Y/%j %T", r"^\d{4}/\d+ \S+ +%N +%E"),
        columns=["depth", "sv"],
        delimiter=",",
    ),
    Format(
        "Sea & Sun",
        endings="tob",
        signature=r"\ASSDA|^; *Datasets",
        start=r"^; *Datasets.*\n(?:;.*\n)*",
        header=(
            *(r"\A.*\n.*\n.*? %d\. %b %Y %T", r"\A.*\n.*\n.*?%b %d, %Y %T", r"\A.*\n.*\n.* %T"),
            *(r"Dat(?:um|e) *: *%d\.%m\.%Y", r"Lat\.: *%N", r"Lon\.: *%E"),
        ),
        columns=r"^; *(?P<names>Datasets.*)",
    ),
    Format(
        "RBR",
        endings="",
        signature=r"^Model=(?:RBR|XR)|^Channel\[1\]\.name",
        start=r"Date & Time.*\n",
        columns=makers.rbr_columns,
    ),
    Format(
        "Sonardyne",
        endings="pro",
        signature=r"\A.*\n *\d\d?/\d\d?/\d+ *\n *\d\d?:\d\d?:\d\d? *\n",
        start=r"\A(?:.*\n){5}",
        header=(r"\A.*\n *%d/%m/%Y *\n *%T",),
        columns=["depth", "sv", "salinity", "temperature"],
        zero_is_blank=WATER,
        sampling=Sampling.UNKNOWN,
    ),
    Format(
        "CCHDO exchange",
        endings="",
        signature=r"\A(?:CTD|BOTTLE)(?:[,;\t] ?\d{8}|[,;\t]*$)",
        encoding="utf-8",
        start=r'\A.*\n(?:"?(?:#|\w+ *=).*\n)*+',
        end=r'^"?END_DATA',
        header=(r"^DATE *= *%Y%m%d", r"^TIME *= *%H?%M", r"^LATITUDE *= *%N", r"^LONGITUDE *= *%E"),
        sampling=Sampling.UNKNOWN,
    ),
    Format(
        "ODV",
        endings="",
        signature=r"\A//|^Cruise\tStation\t",
        encoding="utf-8",
        start=r"\A(?://.*\n)*+",
        sampling=Sampling.UNKNOWN,
    ),
)
_TABLE_ENDINGS = "csv|tsv|txt"
ENDINGS = re.compile(
    rf"\.({'|'.join(filter(None, [_TABLE_ENDINGS, *(format.endings for format in FORMATS)]))})"
)
_SIGNATURE_WITHIN = 16_384  # bytes
_SEPARATOR_HINT = re.compile(rb"sep=.\n")  # Excel's
# A table's heading and first row, which spare a folder of tables the search for signatures
_PLAIN_TABLE = re.compile(r"[a-zA-Z][\w ()/]*+[,;\t][\w ()/,;\t]++\n[-\d]")


def read_text_casts(path: Path, named: Mapping[str, str] | None = None) -> Measurements:
    """The casts in a text file of any format, not yet placed or checked."""
    raw = read_bytes(path)
    hint = _SEPARATOR_HINT.match(raw)
    start = hint.end() if hint else 0
    format = _format_of(path, raw[start:_SIGNATURE_WITHIN].decode("latin-1").replace('"', ""))
    content = (
        raw[start:].decode(format.encoding, "replace") if format else raw.decode(errors="replace")
    )
    if content.startswith(f"# {MARK}"):
        raise Unsuitable(path, NOT_MEASURED)
    cut = False
    if not (format and format.end):
        content, cut = without_half_line(content)
    if format:
        casts = read_instrument(path, content, format, named)
    else:
        casts = read_cast_table(Table(path, named, content), "CSV")
    if cut:
        casts.remark("the last line is half written, and was left out")
    return with_true_vertical(casts)


def _format_of(path: Path, head: str) -> Format | None:
    ending = ending_of(path)[1:]
    if ending == "csv" and _PLAIN_TABLE.match(head):
        return None
    for format in FORMATS:
        if pattern_of(format.signature).search(head):
            return format
    return next((f for f in FORMATS if f.endings and re.fullmatch(f.endings, ending)), None)
