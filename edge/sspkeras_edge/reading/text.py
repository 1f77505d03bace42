"""The text of a file, which may be compressed."""

import gzip
import re
import zlib
from codecs import BOM_UTF8
from pathlib import Path

from sspkeras_edge.errors import InputError

MOST_BYTES = 500_000_000
_ROW = re.compile(r"(?!#).*\d")
_ENOUGH_ROWS = 4


def read_bytes(path: Path) -> bytes:
    """With plain line ends, and without the zeros that a power cut leaves at a log's end."""
    if (size := path.stat().st_size) <= MOST_BYTES:
        content = _inflated(path) if path.suffix.lower() == ".gz" else path.read_bytes()
        size = len(content)
    if size > MOST_BYTES:
        raise InputError(f"{path}: text files over {MOST_BYTES // 10**6} MB are refused; split it")
    content = content.removeprefix(BOM_UTF8).rstrip(b"\0")
    if not content or content.isspace():
        raise InputError(f"{path}: the file is empty")
    if b"\0" in content[:4096]:
        raise InputError(f"{path}: not UTF-8 text; from a spreadsheet, save it as CSV UTF-8")
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def _inflated(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            return file.read(MOST_BYTES + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path}: not a gzip file, or cut short") from None


def ending_of(path: Path) -> str:
    """In lower case, and before any `.gz`."""
    _, dot, ending = path.name.lower().removesuffix(".gz").rpartition(".")
    return dot and dot + ending


def without_half_line(content: str) -> tuple[str, bool]:
    """A log that is still being written may stop in mid-line. Also says whether it did.

    A typed file may lack its last line end too, so the line must look shorter than those above.
    """
    if content.endswith("\n"):
        return content, False
    *above, last = content[-4096:].split("\n")[-7:]
    rows = [line for line in above if _ROW.match(line)]
    if not rows or last.startswith("#"):
        return content, False
    delimiter = next((mark for mark in "\t;|," if mark in rows[-1]), None)
    fields, whole_rows = last.split(delimiter), [row.split(delimiter) for row in rows]
    cut = len(fields) < min(map(len, whole_rows[-3:]))
    if not cut and len(rows) >= _ENOUGH_ROWS:
        wholes, decimals = zip(*(_shape(row[-1]) for row in whole_rows), strict=True)
        own_whole, own_decimals = _shape(fields[-1])
        cut = len(set(decimals)) == 1 and own_decimals < decimals[0]
        cut |= own_decimals == 0 and own_whole < min(wholes)
    return (content[: -len(last)], True) if cut else (content, False)


def _shape(number: str) -> tuple[int, int]:
    """The characters before the decimal point, and those from it on."""
    number = number.strip()
    whole = re.split("[.,]", number)[0]
    return len(whole), len(number) - len(whole)
