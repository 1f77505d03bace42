"""Quality flags: each scheme's own "good", and which columns of a table hold them."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.reading.measurements import VERTICALS, WATER
from sspkeras_edge.reading.parsing import BLANKS
from sspkeras_edge.reading.quantities import meaning, plain, table_headings
from sspkeras_edge.reading.sheet import Sheet

# What a flag's name or conventions say, and the codes to keep. A sample that nobody has checked is
# kept. The last scheme is that of Argo, OceanSITES, IMOS, GTSPP and SeaDataNet.
_SCHEMES = (
    ("woce|whp|flagw$", {1, 2, 6, 7}),
    ("qartod|qcagg|iode", {1, 2}),
    ("wod", {0}),
    ("odv|^qf$", {0, 1}),
    ("", {0, 1, 2, 5, 8}),
)
_BAD_WORDS = re.compile(
    r"(?<!not_)(?<!no_)(bad|fail|suspect|suspicious|questionable|doubtful|dubious|correctable|"
    r"reject|erroneous|error|invalid|spike|out_of_range|missing|inconsistent)|not_(good|reported)",
    re.I,
)
_MARK = "(quality_?control|quality_?flag|quality|qual|qartod|qc|qf|qv|wodflag|flags?|(?<=_)q)"
# Headings of columns that say yes or no
_SAYS_GOOD = re.compile("(is|qc|data)?(valid|good|ok|pass(ed)?|accepted)")
_SAYS_BAD = re.compile("(is|qc|data)?(invalid|bad|fail(ed)?|flagged|rejected|suspect|outlier)")
_YES, _NO = ("1", "1.0", "true", "t", "yes", "y"), ("0", "0.0", "false", "f", "no", "n")
_INITIALS = {"t": "temperature", "s": "salinity", "p": "pressure", "c": "conductivity"}
_AFTER = re.compile(rf"(.+?)[\W_]*{_MARK}(?:[\W_].*)?", re.I)
_BEFORE = re.compile(rf"{_MARK}[\W_]+(.+?)(?:[\W_](?:primary|agg\w*|flag).*)?", re.I)
_MISSING = 9
_JUDGED = (
    "",
    *WATER,
    *VERTICALS,
    "conductivity",
    "position",
    "latitude",
    "longitude",
    "time",
    "date",
)
_KNOWN = (
    table_headings({}) | _INITIALS | {"position": "position", "pos": "position", "juld": "time"}
)


def is_flag_name(name: str) -> bool:
    return bool(re.search("qc|flag|quality|qartod", name, re.I))


def good_by_scheme(flags: np.ndarray, said: str, quantity: str) -> np.ndarray:
    """Which of these flags, as text, are good. `said` is what the file says of their scheme."""
    codes = next(codes for pattern, codes in _SCHEMES if re.search(pattern, plain(said)))
    codes = codes if _is_water(quantity) else codes | {_MISSING}
    distinct, index = np.unique(flags, return_inverse=True)
    good = [_is_good(flag.strip(), codes) for flag in distinct.tolist()]
    return np.array(good, bool)[index].reshape(flags.shape)


def bad_meanings(meanings: Sequence[str], quantity: str) -> np.ndarray:
    """Which of CF's `flag_meanings` speak against a sample."""
    if not _is_water(quantity):
        meanings = [words.lower().replace("missing", "") for words in meanings]
    return np.array([bool(_BAD_WORDS.search(words)) for words in meanings], bool)


def _is_water(quantity: str) -> bool:
    """Anything else may be flagged as missing and do no harm, as a position is under water."""
    return quantity.endswith((*WATER, "conductivity"))


def _is_good(flag: str, codes: set[int]) -> bool:
    if number := re.fullmatch(r"(?:b')?([0-9]{1,9})(?:[.,]0*)?'?", flag):
        return int(number[1]) in codes
    return flag.lower() in BLANKS or not _BAD_WORDS.search(flag)


def flags_in(sheet: Sheet) -> Iterator[tuple[str, np.ndarray]]:
    """For each column of flags, the quantity that it judges ("" for all) and the good rows."""
    for column, words in sheet.others.items():
        heading = sheet.headings[column]
        if words == "qualt1":
            yield from _woce_word(sheet, column)
        elif _SAYS_GOOD.fullmatch(words) or _SAYS_BAD.fullmatch(words):
            against = _NO if _SAYS_GOOD.fullmatch(words) else _YES
            yield "", ~np.isin(np.strings.lower(sheet.words(column)), against)
        elif re.fullmatch("(data|sample|temp(erature)?)?status", words):
            yield "", ~np.isin(np.strings.lower(sheet.words(column)), ("bad", "suspect", "invalid"))
        elif (quantity := _judged(sheet, column)) is not None and quantity in _JUDGED:
            flags = sheet.words(column)
            if not quantity and (np.strings.isdigit(flags) & (np.strings.str_len(flags) > 1)).any():
                continue  # a score, such as a signal's strength
            _refuse_unclear(sheet, column, sorted(set(flags.tolist()) - {""}))
            yield quantity, good_by_scheme(flags, heading, quantity)


def _refuse_unclear(sheet: Sheet, column: int, held: list[str]) -> None:
    """No scheme says which of these is bad: plain 0 and 1, true and false, or letters."""
    words = sheet.others[column]
    unnamed = words.endswith(("flag", "flags")) and not re.search("q|wod", words)
    unknown = [flag for flag in held if re.fullmatch("(?i)[a-z]|true|false|yes|no", flag)]
    if (unnamed and held == ["0", "1"]) or (unknown and len(held) > 1 and words[:2] != "qv"):
        raise InputError(
            f"{sheet.path}: {sheet.headings[column]!r} holds {held[0]} and {held[-1]}, either of "
            "which may mean bad; write good and bad, or Argo's 1 and 4"
        )


def _judged(sheet: Sheet, column: int) -> str | None:
    heading = sheet.headings[column][:200]
    used = {number: quantity for quantity, number in sheet.columns.items()}
    if re.match("QV:|QF$", heading):  # Ocean Data View's follow their variable, or name it
        name = heading.split(":", 2)[2:]
        if not name:
            return used.get(column - 1)
        if name[0].upper() == "SAMPLE":
            return ""
    elif re.fullmatch(rf"{_MARK}([\W_]*{_MARK})?", heading, re.I):
        repeated = sheet.headings.count(sheet.headings[column]) > 1
        return used.get(column - 1) if repeated else ""
    else:
        before, after = _BEFORE.fullmatch(heading), _AFTER.fullmatch(heading)
        name = [before[2]] if before else [after[1]] if after else []
    if not name:
        return None
    for number, quantity in used.items():
        if plain(name[0]) == plain(re.split(r"[(\[]", sheet.headings[number])[0]):
            return quantity
    if plain(name[0]) in map(plain, sheet.headings):
        return None  # of a column that is not used
    quantity = meaning(name[0], _KNOWN)[0]
    return quantity if quantity in (*sheet.columns, "position", "time") else None


def _woce_word(sheet: Sheet, column: int) -> Iterator[tuple[str, np.ndarray]]:
    """WOCE's older files have one word a row, with a digit for each column from pressure on."""
    words = sheet.words(column).tolist()
    for digit, quantity in enumerate(("pressure", "temperature", "salinity")):
        if sheet.columns.get(quantity) == sheet.columns.get("pressure", -9) + digit:
            flags = np.array([word[digit : digit + 1] for word in words])
            yield quantity, good_by_scheme(flags, "WOCE", quantity)
