"""Finds a table's separator, decimal mark, columns and first row from its first lines."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from bearingfast.errors import BearingfastError
from bearingfast.io.limits import MAX_CHANNELS, check_size
from bearingfast.io.text.cells import (
    BLANKS,
    MISSING,
    NUMBER,
    UNIT,
    decimal_mark,
    kind_of,
    split,
)
from bearingfast.io.text.first_row import first_row

_SAMPLED_ROWS = 32
_DRESSED = re.compile(  # `x: 0.12 g`, `[0.12`
    rf"(?P<before>[\[({{]?(?:[^\W\d][\w ]{{0,20}}[:=])?) ?{NUMBER.pattern}"
    rf" ?(?P<behind>(?:[^\W\d][\w/^°]{{0,11}}|%|°\w)?[\])}}]?)"
)
# A serial monitor puts its own stamp or count before each line, as in `10:00:00.047 -> `.
_JOINT = (
    r"(?m)^[\[(]? *((?>(?:\d[-/.\d]{5,9}[ T])?\d+:\d\d(?::\d\d)?(?:[.,]\d+)?"
    r"(?: ?[AP]M|Z|\+\d\d:?\d\d)?|\d+\.\d+|\d+(?![ \t]+[-+.\d])))"
    r"([\])]?[ \t]*(?:[-=]?>|→|:(?!\d\d\b(?!\.))|\||- )[ \t]*|[\])][ \t]*"
    r"|[ \t]+(?=[-+.\d]|\w+ ?[:=]))"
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
    repeated: frozenset[bytes] = frozenset()
    """Lines of the header, which may stand again above each block of rows."""

    @property
    def least_cells(self) -> int:
        """The fewest cells that a whole row has."""
        return max(i for i, kind in enumerate(self.kinds) if kind in ("number", "stamp")) + 1

    def parted(self, lines: bytes) -> bytes:
        """The lines with the separator behind their stamps."""
        if not self.joined:
            return lines
        return re.sub(_JOINT.encode(), rb'"\1"' + self.separator.encode(), lines)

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
    if "number" not in kinds or (first := first_row(lines, layout.cells, kinds)) is None:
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
    joints = [found for line in body if (found := re.match(_JOINT, line))]
    if len(joints) > len(body) / 2:
        joint, rests = joints[0][2], [own.string[own.end() :] for own in joints]
        separator = _separator(rests)
        # Before a lone value, such as `1,5`, whatever can part columns does.
        lone = all(map(NUMBER.fullmatch, rests)) and not any(re.search(r"\..*,", r) for r in rests)
        usual = joint.isspace() if separator == BLANKS else separator in joint
        if not (usual or (lone and joint.strip() in ("", "|"))):
            return Layout(separator, joined=True)
    return Layout(_separator(body))


def _separator(body: list[str]) -> str:
    def most(test: str) -> bool:
        return sum(map(bool, map(re.compile(test).search, body))) > len(body) / 2

    if mark := next((mark for mark in ";|" if most(f"[{mark}]")), None):
        return mark
    if most(r",[ \t]|\.\d*,|\""):
        return "\t" if most(r"[^,]\t") else "," if most(",") else BLANKS
    if most(r"\t"):
        aligned = most(r"\d +[-+.\d]+(\s|$)") or len({line.count("\t") for line in body}) > 2
        return BLANKS if aligned else "\t"
    # `0,1 0,2` is two numbers; `2024-05-01 12:00:00,7` is a timestamp and a number.
    return "," if most(",") and not most(r"\d +[-+]?\d+(,\d+)?([eE][-+]?\d+)? *$") else BLANKS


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
    # `7a` in every row is a name.
    return usual if any(usual) and (len(set(cells)) > 2 or UNIT.fullmatch(usual[1])) else None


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
