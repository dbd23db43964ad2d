"""Bytes to text, lines to cells, and cells to numbers, for the few lines that show a layout."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable

from bearingfast import _core
from bearingfast.errors import BearingfastError

BLANKS = " "
"""The separator that stands for any run of spaces and tabs."""
THIN_SPACES = "\u00a0\u202f\u2009'\u2019"
MINUS = "\u2212"
TIME_OF_DAY = r"(?:(\d+):)?(\d\d?):(\d\d)(?:[.,:](\d+))?"

NUMBER = re.compile(
    rf"[-+{MINUS}]?(\d[\d.,{THIN_SPACES}]*|[.,]\d+)(?<!,)([eEdD][-+{MINUS}]?\d+)?", re.ASCII
)
STAMP = re.compile(
    rf"(?:[\w ,./-]*\d(?: days?)?[ T_,-]+)?{TIME_OF_DAY} ?(?:[A-Za-z]{{1,4}}|[-+][\d:]+)?"
)
DATE = re.compile(r"\d\d?\.\d\d?\.\d\d(\d\d)?")
MISSING = re.compile(
    r"(?i)[-+]?(nan|inf(inity)?|∞|n/?a|null|none|#\w[\w/]*[!?]|#n/a|#nv|1\.#\w+|err\w*"
    r"|over(load|flow|range)?|ovld?|missing|invalid)"
)
UNIT = re.compile(
    r"(?i:[mµμunk]?(s|sec\w*|g|v|volts?|pa|hz|m|in)(/s\S{0,4}?)?|[mµμk][an]|ips|rpm|°c|%|counts?|lsb)"
)
SUMMARY = re.compile(
    r"(?i)\b((grand )?totale?|sum(me|a)?|gesamt\w*|somme|mean|av(era)?ge?|mittelwert|moyenne|rms"
    r"|m(in|ax)(imum)?|st\w*dev|std|count)\b|合计|合計|总计|итого"
)
# A few accents in a table are too little to tell every code page apart.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def encoding_of(start: bytes, others: Iterable[str] = ()) -> str:
    """The encoding of a text that starts with these bytes: Unicode, Windows-1252 or `others`."""
    if start.isascii() and b"\0" not in start:  # chardet takes 70 ms to load
        return "utf-8"
    import chardet

    found = chardet.detect(
        start,
        max_bytes=len(start) + 1,
        include_encodings=[*_ENCODINGS, *others],
        compat_names=False,
    )
    if found["encoding"] is None:
        raise BearingfastError(
            "is neither text nor in a format that can be read; export it as CSV, WAV or MAT"
        )
    return found["encoding"]


def kind_of(cell: str) -> str:
    """Whether a cell is "empty", a "number", a "stamp" or "text"."""
    if not cell:
        return "empty"
    if NUMBER.fullmatch(cell) and not DATE.fullmatch(cell):
        return "number"
    return "stamp" if len(cell) < 64 and STAMP.fullmatch(cell) else "text"


def split(line: str, separator: str) -> list[str]:
    """A line's cells, without quotes and padding."""
    if separator == BLANKS:
        cells = re.findall(r'"[^"]*"|[^ \t]+', line)
    elif '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    return [cell.strip().strip('"').strip() for cell in cells]


def grouped(mark: str) -> str:
    """The pattern of a number with this mark between its thousands."""
    other = "[.]" if mark == "," else ","
    return rf"^[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+({other}\d+)?$"


def decimal_mark(numbers: Iterable[str], given: str | None = None) -> str | None:
    """The mark that these numbers show, else `given`, else None if commas may part thousands."""
    votes = Counter[str]()
    for number in numbers:
        if "," in number or "." in number:
            last = "," if number.rfind(",") > number.rfind(".") else "."
            if number.count(last) > 1:
                votes["." if last == "," else ","] += 1
            else:
                votes[f"{last}?" if re.match(grouped(last), number) else last] += 1
    if given and not {",", "."} & set(votes):
        return given
    if set(votes) == {",?"}:
        return None
    return "," if votes[","] > votes["."] else "."


def to_number(cell: str, decimal: str) -> float:
    """The value of a cell, or NaN."""
    value = _core.parse_cell(cell.strip().encode(errors="replace"), decimal == ",")
    return value if math.isfinite(value) else math.nan
