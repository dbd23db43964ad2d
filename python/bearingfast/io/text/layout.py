"""Finds a table's separator, decimal mark, columns and first row from its first lines."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np

from bearingfast.errors import BearingfastError
from bearingfast.io.limits import MAX_CHANNELS, check_size
from bearingfast.io.text.cells import (
    BLANKS,
    MISSING,
    NUMBER,
    UNIT,
    decimal_mark,
    grouped,
    kind_of,
    split,
    to_number,
)

_SAMPLED_ROWS = 32
_DAMAGED = re.compile(rf"{MISSING.pattern}|[(\uff0d-]?\d+[.,\uff0e]\d+[)-]?")
_DRESSED = re.compile(  # `x: 0.12 g`, `[0.12`
    rf"(?P<before>[\[({{]?(?:[^\W\d][\w ]{{0,20}}[:=])?) ?{NUMBER.pattern}"
    rf" ?(?P<behind>(?:{UNIT.pattern})?[\])}}]?)"
)
# A serial monitor puts its own stamp or count before each line, as in `10:00:00.047 -> `.
_JOINT = (
    r"(?m)^[\[(]?(\d[-/.\dT]{5,10} )?(\d+:\d\d:\d\d(?:[.,]\d+)?(?![\d.])|\d+(?=[\])]|: | ?[-=]>))"
    r"([\])]?[ \t]*(?:[-=]?>|:|- )[ \t]*|[\])][ \t]*|[ \t]+(?![ \t,;|]|[AP]M|[-+]\d\d:))"
)


@dataclass(frozen=True)
class Layout:
    """How the rows of a table are written."""

    separator: str
    decimal: str = "."
    first_line: int = 0
    """The number of lines above the samples."""
    kinds: tuple[str, ...] = ()
    """Per column: "number", "stamp", "text" or "empty"."""
    around: Mapping[int, tuple[str, str]] = field(default_factory=dict)
    """What stands before and behind the number in each cell of a column, such as its unit."""
    joined: bool = False
    """Whether something other than the separator parts a stamp from the first value."""

    @property
    def least_cells(self) -> int:
        """The fewest cells that a whole row has."""
        return max(i for i, kind in enumerate(self.kinds) if kind in ("number", "stamp")) + 1

    def parted(self, lines: bytes) -> bytes:
        """The lines with the separator behind their stamps."""
        if not self.joined:
            return lines
        return re.sub(_JOINT.encode(), rb'"\1\2"' + self.separator.encode(), lines)

    def cells(self, line: str) -> list[str]:
        """A line's cells, without what stands around their numbers."""
        cells = split(self.parted(line.encode()).decode() if self.joined else line, self.separator)
        for i, (before, behind) in self.around.items():
            cells[i : i + 1] = [
                c.removeprefix(before).removesuffix(behind).strip() for c in cells[i : i + 1]
            ]
        return cells


def find_layout(lines: list[str], decimal: str | None) -> Layout | None:
    """The layout of the table that these lines end in, or None if they reach no numbers."""
    filled = list(filter(re.compile(r"\d").search, lines))
    body = filled[len(filled) // 2 :]
    if not (body := body[:: len(body) // _SAMPLED_ROWS + 1]):
        return None
    layout = _find_separator(body)
    if layout.separator == "," and _is_one_comma_column(lines, body, decimal):
        layout, decimal = Layout(BLANKS), ","
    rows = list(map(layout.cells, body))
    width = Counter(map(len, rows)).most_common(1)[0][0]
    check_size(width, MAX_CHANNELS, "columns")
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    kinds = list(map(_column_kind, columns))
    texts = (i for i, kind in enumerate(kinds) if kind == "text")
    around = {i: own for i in texts if (own := _around(columns[i]))}
    kinds = ["number" if i in around else kind for i, kind in enumerate(kinds)]
    layout = replace(layout, kinds=tuple(kinds), around=around)
    if "number" not in kinds or (first := _first_row(lines, layout)) is None:
        return None
    # A column that ends early is empty in the rows seen so far, but not in the first.
    early = list(map(layout.cells, lines[first : first + 16]))
    for i in (i for i, kind in enumerate(kinds) if kind == "empty"):
        if all(i < len(row) and kind_of(row[i]) == "number" for row in early):
            kinds[i] = "number"
    rows = [row for row in map(layout.cells, body) if len(row) == width] + early
    decimal = _decimal(rows, layout.separator, decimal)
    return replace(layout, decimal=decimal, first_line=first, kinds=tuple(kinds))


def _find_separator(body: list[str]) -> Layout:
    def most(test: str) -> bool:
        return sum(map(bool, map(re.compile(test).search, body))) > len(body) / 2

    joint = re.match(_JOINT, body[len(body) // 2]) if most(_JOINT) else None
    body = [re.sub(_JOINT, "", line) for line in body] if joint else body
    if mark := next((mark for mark in ";|" if most(f"[{mark}]")), None):
        separator = mark
    elif most(r",[ \t]|\.\d*,|\""):
        separator = "\t" if most(r"[^,]\t") else "," if most(",") else BLANKS
    elif most(r"\t"):
        aligned = most(r"\d +[-+.\d]+(\s|$)") or len({line.count("\t") for line in body}) > 2
        separator = BLANKS if aligned else "\t"
    else:
        # `0,1 0,2` is two numbers; `2024-05-01 12:00:00,7` is a timestamp and a number.
        spaced = most(r"\d +[-+]?\d+(,\d+)?([eE][-+]?\d+)? *$")
        separator = "," if most(",") and not spaced else BLANKS
    if joint is None or joint[3] == separator or (separator == BLANKS and joint[3].isspace()):
        return Layout("\t" if joint and joint[3] == "\t" and not most(r"\S\s+\S") else separator)
    return Layout(separator, joined=True)


def _is_one_comma_column(lines: list[str], body: list[str], decimal: str | None) -> bool:
    """Decide between one column of `1,5` and two columns of whole numbers."""
    pattern = re.compile(rf"\s*[-+]?\d+(,\d+)?([eE][-+]?\d+)?\s*({UNIT.pattern})?\s*")
    values = [line.strip() for line in body if pattern.fullmatch(line)]
    if len(values) <= len(body) / 2:
        return False
    if decimal:
        return decimal == ","
    start = next(i for i, line in enumerate(lines) if pattern.fullmatch(line))
    above = (line for line in reversed(lines[: start + 2]) if not pattern.fullmatch(line))
    header = next((line for line in above if line.strip()), None)
    fractions = any(re.search(r"^-0,|,0\d", line) for line in lines[start : start + 256])
    if header is not None and fractions != (len(split(header, ",")) == 2):
        return fractions
    example = next(value for value in values if "," in value)
    raise _two_readings(example, f"two columns, {example.replace(',', ' and ')}")


def _column_kind(cells: tuple[str, ...]) -> str:
    counts = Counter(map(kind_of, cells))
    # A column with many holes is still a signal, whose first hole is then reported.
    holes = sum(map(bool, map(MISSING.fullmatch, cells))) if counts["text"] else 0
    return "number" if counts["number"] + holes > len(cells) / 5 else counts.most_common(1)[0][0]


def _around(cells: tuple[str, ...]) -> tuple[str, str] | None:
    """The text before and behind the numbers, if most cells are numbers with such text."""
    found = [(m["before"], m["behind"]) for m in map(_DRESSED.fullmatch, cells) if m]
    usual = Counter(found).most_common(1)[0][0] if len(found) > len(cells) / 2 else ("", "")
    return usual if any(usual) else None


def _decimal(rows: list[list[str]], separator: str, given: str | None) -> str:
    numbers = [cell for row in rows for cell in row if kind_of(cell) == "number"]
    if separator == "," and "-0" in numbers and all(c.lstrip("-").isdecimal() for c in numbers):
        raise BearingfastError(
            "uses the comma both between columns and as the decimal mark; "
            "export it with semicolons or tabs"
        )
    for cells in () if given else zip_longest(*rows, fillvalue=""):
        # Such as `1.022`, where all others in its column are like it or like `346`.
        others = [cell for cell in cells if len(cell) > 4 or not re.fullmatch(r"-?\d{0,3}", cell)]
        if others and all(re.fullmatch(r"-?[1-9]\d?\.\d{3}", cell) for cell in others):  # noqa: SIM102
            if any(re.fullmatch(r"-?[1-9]\d\d", cell) for cell in cells):
                raise BearingfastError(
                    f"{others[0]!r} stands among whole numbers, so its point may part thousands; "
                    "pass `decimal` comma if it does, or else point"
                )
    if (decimal := decimal_mark(numbers, given)) is None:
        example = next(cell for cell in numbers if "," in cell)
        raise _two_readings(example, example.replace(",", ""))
    return decimal


def _two_readings(example: str, other: str) -> BearingfastError:
    return BearingfastError(
        f"{example!r} is either {example.replace(',', '.')} with a decimal comma, or {other}; "
        "say which with `decimal` comma or `decimal` point"
    )


def _first_row(lines: list[str], layout: Layout) -> int | None:
    """The first line of samples. A damaged row counts, so that it is reported and not dropped."""
    kinds = layout.kinds
    valued = [i for i, kind in enumerate(kinds) if kind in ("number", "stamp")]
    numbers = [i for i in valued if kinds[i] == "number"]
    for at, line in enumerate(lines):
        row = layout.cells(line)
        if len(row) <= valued[-1]:
            continue
        bad = [row[i] for i in valued if kind_of(row[i]) != kinds[i]]
        whole = not any(re.search(r"\d[.,:eE][-+]?\d", row[i]) for i in valued)
        if len(kinds) == 1:
            # pandas writes a missing value so, and other programs a blank row under a title.
            if line.strip() == '""' and not re.search(r"[^\W\deE]", "".join(lines[at : at + 3])):
                return at
            if any(row[1:]) or (row[0].count(",") > 1 and not re.match(grouped(","), row[0])):
                continue
        # More cells make a title, unless they are a remark beside good samples.
        extra = next(filter(None, row[len(kinds) + 1 :]), None)
        if extra and (bad or whole or kind_of(extra) != "text"):
            continue
        if any(bad) and all(not cell or _DAMAGED.fullmatch(cell) for cell in bad):
            return at
        # Settings start with their name, as in `Sensitivity,100,100`.
        fractional = [bool(re.search(r"\d[.,]\d", cell)) for cell in row]
        named = kind_of(row[0]) == "text" and not (fractional[0] and any(fractional[1:]))
        if (bad and named) or len(bad) == len(valued):
            continue
        if any(bad) and not any(kind_of(row[i]) == "number" for i in numbers):  # stamped names
            continue
        below = [cells for own in lines[at + 1 : at + 33] if any(cells := layout.cells(own))]
        # Numbers above a row of words are names or settings, if they look unlike the samples.
        words = [all(kind_of(cell) == "text" for cell in cells if cell) for cells in below[:4]]
        fractions = any(re.fullmatch(r".*\d[.,]\d+", cell) for own in below[4:] for cell in own)
        units = any(words[:1]) and any(map(UNIT.search, below[0])) and len(row) > 1
        if (any(words[:1]) and bad) or (whole and ((fractions and any(words)) or units)):
            continue
        if _is_numbered_header(row, below):
            continue
        if not (whole and _is_far_off(row[0], [cells[0] for cells in below[4:]])):
            return at
    return None


@np.errstate(all="ignore")
def _is_far_off(cell: str, below: list[str]) -> bool:
    """Whether a whole number lies far outside the fractions under it, as a count or a year does."""
    first, *values = (to_number(own.replace(",", "."), ".") for own in (cell, *below))
    if len(values) < 16 or len(set(values)) < 2 or all(map(float.is_integer, values)):
        return False
    return bool(abs(first - np.mean(values)) > 50 * np.ptp(values))


@np.errstate(over="ignore")
def _is_numbered_header(row: list[str], below: list[list[str]]) -> bool:
    """Whether this is `1,2,3`, or the `0,1,2` or `,0,1` that pandas puts above unnamed columns."""
    names = row[1:] if not row[0] else row
    if not any(names == [str(i + first) for i in range(len(names))] for first in (0, 1)):
        return False
    if not row[0]:
        return True
    below = [[cell.replace(",", ".") for cell in cells] for cells in below]
    fractions = [len(cells[-1].partition(".")[2]) for cells in below]
    if len(below) < 2 or not (any(fractions) or (len(row) > 2 and len(below) > 16)):
        return False
    if len(row) == 1:  # Whoever writes all digits, or trailing zeros, writes no sample as `0`.
        padded = any(re.fullmatch(r".*\.\d*0", cells[0]) for cells in below)
        singles = all(str(np.float32(to_number(cell, "."))) == cell for cell, *_ in below)
        return row[0] == "0" and (padded or max(fractions) >= (8 if singles else 17))
    first, second, third = (to_number(cells[0], ".") for cells in (row, *below[:2]))
    starts_axis = second > first and abs((third - first) / (second - first) - 2) < 0.3
    return not starts_axis
