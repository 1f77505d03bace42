"""Positions in a sheet, with their units, and minutes and hemispheres in columns of their own."""

import re

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.reading.parsing import (
    HEMISPHERES,
)
from sspkeras_edge.reading.quantities import plain
from sspkeras_edge.reading.sheet import Sheet

_COMPASS = {"N": "north", "S": "south", "E": "east", "W": "west"}
_STEMS = {"latitude": "lat(itude)?", "longitude": "(lon|long|longitude|lng)"}
_DEGREES = re.compile(
    r"(dec(imal)?)?(d+|deg(rees?)?)?(dec(imal)?)?(m+s*)?(?P<way>[nesw]|north|south|east|west|ns|ew)?"
    r"(wgs(19)?84|nad83|etrs89|gps)?"
)


def qualified_degrees(sheet: Sheet, quantity: str, values: np.ndarray) -> np.ndarray:
    beside = sheet.unit_column(quantity)
    unit = plain(sheet.units[quantity] if beside is None else sheet.first_cell(beside))
    if re.fullmatch("rad(ians?)?", unit):
        return np.degrees(values)
    if not (spelt := _DEGREES.fullmatch(unit)):
        raise InputError(f"{sheet.path}: {quantity} is in {unit!r}; give it in degrees")
    whole = not sheet.others or not (values % 1 > 0).any()
    if re.fullmatch("d+m+", unit) and re.fullmatch(
        r"-?\d{3,5}[.,]\d+", sheet.first_cell(sheet.columns[quantity])
    ):
        values = np.copysign(abs(values) // 100 + abs(values) % 100 / 60, values)
    if spelt["way"] in ("s", "w", "south", "west"):
        values = -values
    if not sheet.others:
        return values
    last, stem = sheet.columns[quantity], _STEMS[quantity]
    for power, part in enumerate(("(dec(imal)?)?min(utes?|s)?", "sec(onds?|s)?"), 1):
        column = sheet.headed(stem + part)
        column = sheet.after(last, part) if column is None else column
        if column is None or sheet.headed(f"{stem}max") is not None:
            break
        sixtieths = sheet.floats(column)
        if not whole or ((sixtieths < 0) | (sixtieths > 60)).any():
            raise InputError(
                f"{sheet.path}: {sheet.headings[column]!r} can't be added to the {quantity}; "
                "give that in one column, or as whole degrees and minutes up to 60"
            )
        values, last = values + np.copysign(sixtieths, values) / 60**power, column
    return _in_hemisphere(sheet, quantity, values, last)


def _in_hemisphere(sheet: Sheet, quantity: str, values: np.ndarray, last: int) -> np.ndarray:
    letters = HEMISPHERES[quantity]
    spellings = {w: letter for letter in letters for w in (letter.lower(), _COMPASS[letter])}
    both = f"{letters}|{letters[::-1]}|{letters[0]}or{letters[1]}|".lower()
    both += "".join(map(_COMPASS.__getitem__, letters))
    stem, word = _STEMS[quantity], "hem(i|isphere)?|dir(ection)?|ref|sign|h"
    column = sheet.headed(f"({stem})?({both})(indicator)?|{stem}({word})|({word}){stem}")
    if column is None:  # any heading will do beside the number, and a plain one anywhere
        near = [last + 1, sheet.columns[quantity] - 1]
        near += [n for n, words in sheet.others.items() if words.startswith("hemi")]
        fits = (
            n
            for n in near
            if n in sheet.others
            and sheet.first_cell(n).lower() in spellings
            and not re.search("wind|swell|current|head|course", sheet.others[n])
        )
        if (column := next(fits, None)) is None:
            _refuse_joint_hemispheres(sheet)
            return values
    words = np.strings.lower(sheet.words(column))
    said = np.array([spellings.get(cell, cell) for cell in words.tolist()])
    if (odd := ~np.isin(said, list(letters)) & ~np.isnan(values)).any():
        raise sheet.fault(int(odd.argmax()), column, f"is neither {letters[0]} nor {letters[1]}")
    if (odd := (said == letters[0]) & (values < 0)).any():
        raise sheet.fault(int(odd.argmax()), quantity, f"is negative, but marked {letters[0]}")
    return np.where(said == letters[1], -abs(values), values)


def _refuse_joint_hemispheres(sheet: Sheet) -> None:
    """Such as NW, or the WMO's number of a quadrant."""
    column = sheet.headed("hemi(spheres?)?|(wmo)?quadrant")
    if column is not None and re.fullmatch(r"(?i)[ns]\W?[ew]|[1357]", sheet.first_cell(column)):
        raise InputError(
            f"{sheet.path}: {sheet.headings[column]!r} is not read; leave it out, and make south "
            "and west negative"
        )
