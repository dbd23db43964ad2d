"""A small table with named columns, such as a manifest, as a person or a spreadsheet saved it."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from bearingfast.errors import BearingfastError
from bearingfast.io.channel import note
from bearingfast.io.limits import MAX_MANIFEST_BYTES, check_size
from bearingfast.io.rates import words
from bearingfast.io.reading import FORMATS
from bearingfast.io.text.cells import NUMBER, decimal_mark, encoding_of, to_number

_UNKNOWN = re.compile(r"(?i)|-|\?|n/?a|nan|nat|null|#n/a")
_MOST_TITLE_ROWS = 100
_OTHER_CODE_PAGES = ("gb18030", "cp932", "cp949", "cp1251")

_Lines = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Row:
    """One row of a table.

    Attributes:
        line: Its line in the file, or its row in the sheet, from 1.
        cells: The text of each column that was asked for and found, under the name asked for.
        written: The text of every named column, under its name as written.
    """

    line: int
    cells: Mapping[str, str]
    written: Mapping[str, str]

    def text(self, column: str) -> str | None:
        """A cell, or None if it is absent, empty or says so, as `n/a` does."""
        value = unicodedata.normalize("NFC", self.cells.get(column, "")).replace("\u00a0", " ")
        # A spreadsheet or pandas writes 6205 as 6205.0 once its column has an empty cell.
        return None if _UNKNOWN.fullmatch(value) else re.sub(r"^(\d+)[.,]0$", r"\1", value)

    def number(self, column: str, units: str = "") -> float | None:
        """A cell in which a lone comma or point is the decimal mark, and `units` may follow."""
        if (cell := self.text(column)) is None:
            return None
        bare = re.sub(
            rf"(?i)\s*({units})$|(?<=\d) (?=\d{{3}}\b)", "", unicodedata.normalize("NFKC", cell)
        )
        value = to_number(bare, decimal_mark([bare]) or ",") if NUMBER.fullmatch(bare) else math.nan
        if not math.isfinite(value):
            raise BearingfastError(f"{column} is {cell!r}; write a number, or leave it empty")
        return value


@dataclass(frozen=True)
class Table:
    """The rows under a header.

    Attributes:
        names: How the header spells each column that was asked for and found.
        rows: Those that are not blank, comments or the header again.
        separator: What parts the cells; "" in a workbook.
        repeated: The columns of `may_repeat` that the header names twice. They are not in `names`.
    """

    names: Mapping[str, str]
    rows: list[Row]
    separator: str
    repeated: Collection[str] = ()


def read_table(
    path: Path, columns: Mapping[str, str], *, key: str, may_repeat: Collection[str] = ()
) -> Table:
    """Read a table from delimited text or a workbook. Errors do not name the file.

    Args:
        path: The file.
        columns: For each column wanted, a pattern of its other names in lower-case words, or "".
            Its own name wins, in any letter case and spacing.
        key: The column that the header must have. Titles may stand above it.
        may_repeat: Columns that the header may name twice, for the caller to judge.

    Raises:
        BearingfastError: If no row names `key`, or a row has more cells than the header.
    """
    check_size(path.stat().st_size, MAX_MANIFEST_BYTES, "bytes")
    found = _find_header(raw := path.read_bytes(), columns, key)
    if found is None:
        raise BearingfastError(f"no header row names {key}; give a table with a column {key}")
    named, header, separator, rest = found
    repeated = [name for name, own in named.items() if len(own) > 1]
    if twice := [name for name in repeated if name not in may_repeat]:
        raise BearingfastError(f"has two columns named {twice[0]}; remove one")
    places = {name: own[0] for name, own in named.items() if name not in repeated}
    rows = []
    for line, cells in rest:
        remark = cells and cells[0].startswith(("#", "```")) and not any(cells[1:])
        if not any(cells) or cells == header or remark:  # Joined tables repeat their header.
            continue
        if separator and any(cells[len(header) :]):
            raise BearingfastError(
                f"line {line}: has more cells than the header; put quotes around text with "
                f"{separator!r}"
            )
        swallowed = (cell.partition("\n")[2].count(separator) for cell in cells)
        if separator and max(swallowed) >= max(len(header) - 1, 1):
            raise BearingfastError(
                f"line {line}: a cell runs over whole rows; look for a stray quote"
            )
        cells += [""] * (len(header) - len(cells))
        written = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        rows.append(Row(line, {name: cells[place] for name, place in places.items()}, written))
    _check_encoding(path, raw, rows)
    return Table({name: header[place] for name, place in places.items()}, rows, separator, repeated)


def has_header(path: Path, columns: Mapping[str, str], *, key: str) -> bool:
    """Whether a file starts as such a table does."""
    try:
        with path.open("rb") as file:
            start = file.read(2**13)
            start += file.read(MAX_MANIFEST_BYTES) if _is_workbook(start) else b""
        found = _find_header(start, columns, key)
    except Exception:  # Whoever reads the file as something else will say what is wrong with it.
        return False
    return found is not None and len(found[0]) > 1


def _find_header(
    raw: bytes, columns: Mapping[str, str], key: str
) -> tuple[dict[str, list[int]], list[str], str, _Lines] | None:
    """The row that names the most columns, with their places, its separator and the rows below."""
    candidates = []
    for separator, lines in _ways_to_split(raw):
        top = list(islice(lines, _MOST_TITLE_ROWS))
        for i, (_, header) in enumerate(top):
            if _find_columns(header, {key: columns[key]}):
                rest = chain(top[i + 1 :], lines)
                candidates.append((_find_columns(header, columns), header, separator, rest))
    return max(candidates, key=lambda found: len(found[0]), default=None)


def _find_columns(header: Sequence[str], columns: Mapping[str, str]) -> dict[str, list[int]]:
    """The places of each wanted column that a row names."""
    keys = [words(cell[:200].lower() if cell.isupper() else cell[:200]) for cell in header]
    places = {}
    for name, others in columns.items():
        found = [i for i, key in enumerate(keys) if key == words(name)]
        found = found or [i for i, key in enumerate(keys) if key and re.fullmatch(others, key)][:1]
        if found:
            places[name] = found
    return places


def _is_workbook(raw: bytes) -> bool:
    return bool(re.match(FORMATS["workbook"][0], raw[:512], re.DOTALL))


def _check_encoding(path: Path, raw: bytes, rows: list[Row]) -> None:
    """A few words are too little to be sure of a code page, so none is taken without a word."""
    used = (cell for row in rows for cell in row.cells.values())
    example = next((cell for cell in used if not cell.isascii()), None)
    if example is None or _is_workbook(raw) or encoding_of(raw) != "cp1252":
        return
    foreign = dict.fromkeys(w for w in re.split(rb'[\s,;"]', raw[: 2**20]) if not w.isascii())
    remedy = 'save it as "CSV UTF-8", or as a workbook'
    if encoding_of(b" ".join(foreign), _OTHER_CODE_PAGES) in _OTHER_CODE_PAGES:
        raise BearingfastError(
            "its encoding is neither UTF-8 nor Windows-1252, but one such as GBK, Shift-JIS or "
            f"Windows-1251, so its text would be garbled; {remedy}"
        )
    note(f"{path}: its encoding is taken as Windows-1252; if {example!r} is garbled, {remedy}")


def _ways_to_split(raw: bytes) -> Iterator[tuple[str, _Lines]]:
    if _is_workbook(raw):
        from bearingfast.io.formats.workbook import sheets

        for _, sheet in sheets(raw):
            rows = ([(cell or "").strip() for cell in row] for row in sheet.iter_rows())
            yield "", enumerate(rows, 1)
        return
    text = raw.decode(encoding_of(raw), "replace")
    for separator in ",;\t|":
        yield separator, _lines(text, separator)


def _lines(text: str, separator: str) -> _Lines:
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in rows:
            yield line, [cell.strip(" \t\n\0\u00a0") for cell in row]
            line = rows.line_num + 1
    except csv.Error:
        raise BearingfastError(f"line {line}: a cell has no end; look for a stray quote") from None
