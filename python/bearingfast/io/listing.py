"""A manifest's rows as entries. A cell that makes no sense troubles only a command that uses it."""

import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any

from bearingfast.errors import BearingfastError
from bearingfast.io.channel import note
from bearingfast.io.entry import Entry
from bearingfast.io.facts import Time
from bearingfast.io.rates import RATE_NAME, named_rate, time_unit, unix_unit, words
from bearingfast.io.table import Row, Table, read_table
from bearingfast.io.text.cells import NUMBER, SUMMARY, decimal_mark, grouped, to_number
from bearingfast.io.times import parse_times
from bearingfast.io.units import parse_unit

# A column's own name wins over the others that people give it.
COLUMNS = {
    "path": r"file ?(name|path)?",
    "label": r"labels|class",
    "sample_rate": rf"{RATE_NAME.pattern}|rate k? ?hz",
    "rpm": r"((shaft|motor|rotation\w*) )?(speed )?(in )?rpm( 1 min)?",
    "channel": "channel name",
    "bearing": "bearing model",
    "bearing_id": "bearingid",
    "condition": "operating condition",
    "decimal": "decimal mark",
    "point": r"meas\w* point",
    "asset": "",
    "time": r"(date ?(and )?)?time ?(stamp)?( (in )?(m?s|sec\w*|min\w*|h|hrs?|hours|days|utc))?",
    "date": "",
    "unit": "units",
    "scale": "scale factor",
    "machine_class": "machineclass",
    "tach": r"tacho\w*|tach\w* channel",
    "repaired": "",
}
_AS_WRITTEN = ("channel", "bearing", "bearing_id", "condition", "point", "asset", "tach")
_NOT_EXTRA = list(COLUMNS)[: list(COLUMNS).index("point")]
_SERIAL_DATES = (32_874, 54_789)
"""1990 to 2050."""
_SHORT_TIME = re.compile(r"(?i)\d{1,6}([.,:h]\d+){0,2} ?([ap]\.?m\.?|uhr)?")
_YES = re.compile(r"(?i)y(es)?|t(rue)?|1|x|✓|ja?|wahr|oui|vrai|s[iíì]|verdadero|repaired")
_NO = re.compile(r"(?i)no?|f(alse)?|0|nein|falsch|non|faux|falso")


def read_listing(path: Path, date_order: str | None) -> list[Entry]:
    table = read_table(path, COLUMNS, key="path", may_repeat=COLUMNS.keys() - _NOT_EXTRA)
    while table.rows and _is_summary(table.rows[-1], path.parent):
        note(f"{path}: line {table.rows.pop().line} is left out, as a summary of the rows above it")
    if not table.rows:
        raise BearingfastError("lists no recordings; add one row for each file")
    locate = partial(_locate, path.parent, names_in=cache(_names_in))
    taken = {table.names[name] for name in _NOT_EXTRA if name in table.names}
    entries = []
    spellings: dict[tuple[str, str], str] = {}
    for row, time in zip(table.rows, _times(table, date_order), strict=True):
        try:
            stated, problems = _facts(row, table, time)
        except BearingfastError as error:
            raise BearingfastError(f"line {row.line}: {error}") from None
        # A slip of the hand must not split one point's history, or one bearing's recordings.
        for name in filter(stated.get, ("point", "asset", "condition", "bearing_id")):
            key = " ".join(unicodedata.normalize("NFKC", stated[name]).casefold().split()).rstrip(
                "."
            )
            if (first := spellings.setdefault((name, key), stated[name])) != stated[name]:
                note(f"{path}: the {name} {stated[name]!r} is taken to be {first!r}")
                stated[name] = first
        entries.append(
            Entry(
                locate(row.cells["path"]),
                name=row.cells["path"],
                extra={name: cell for name, cell in row.written.items() if name not in taken},
                problems={name: f"{path}: {problem}" for name, problem in problems.items()},
                **stated,
            )
        )
    return entries


def _is_summary(row: Row, folder: Path) -> bool:
    """Whether a row starts with a word such as `Total`, and names no file."""
    first, path = next(filter(None, row.written.values()), ""), row.cells["path"]
    named = Path(path).suffix or os.path.isfile(folder / path)  # noqa: PTH113
    return bool(SUMMARY.fullmatch(first.rstrip(" :")) and not named)


def _times(table: Table, date_order: str | None) -> Iterable[Time | BearingfastError | None]:
    cells, name = [], table.names.get("time", "")
    for row in table.rows:
        date, time = row.text("date") or "", row.text("time") or ""
        # Beside a date, `10.30` and `1030` are a time of day too, and no seconds.
        beside = date and not time_unit(name) and _SHORT_TIME.fullmatch(time)
        if beside or re.fullmatch(r"(?i)(1899-12-3. )?\d\d?:[\d:.,]+( ?[ap]m)?|", time):
            # A workbook gives a date its midnight, and a time of day the date of its day 0.
            time = f"{date.removesuffix(' 00:00:00')} {re.sub('^1899-12-3. ', '', time)}"
        cells.append(time)
    zone = " UTC" * ("utc" in words(name))
    cells = [cell + zone * bool(re.search(r" [\d:.]+$|T[\d:.]+$", cell)) for cell in cells]
    times = parse_times(cells, date_order)
    numbers = [time for time in times if isinstance(time, float)]
    unit = time_unit(name) or unix_unit(min(numbers, default=0)) or 1.0
    serial = not time_unit(name) and all(_SERIAL_DATES[0] < n < _SERIAL_DATES[1] for n in numbers)

    def meant(number: float) -> Time | BearingfastError:
        if not serial:
            return number * unit
        date = datetime(1899, 12, 30) + timedelta(seconds=round(number * 86_400))
        question = (
            f"{number:.12g} is either seconds, or {date:%Y-%m-%d} as a spreadsheet counts days; "
            "name the column 'time (s)' or 'date'"
        )
        return BearingfastError(question) if name and "date" not in words(name) else date

    return (meant(time) if isinstance(time, float) else time for time in times)


def _facts(
    row: Row, table: Table, time: Time | BearingfastError | None
) -> tuple[dict[str, Any], dict[str, str]]:
    """What a row states, and what is wrong with the cells that not every command uses."""
    _required(row, "path")
    stated: dict[str, Any] = {name: row.text(name) for name in _AS_WRITTEN}
    stated["decimal"] = (row.text("decimal") or "").lower() or None
    stated["machine_class"] = words(row.text("machine_class") or "").replace(" ", "-") or None
    if cell := row.text("sample_rate"):
        kilo = re.search(r"\bk ?(hz|s)", words(table.names["sample_rate"]))
        written = f"{cell} kHz" if kilo and cell[-1].isdigit() else cell
        value, unit = _quantity("sample_rate", written, r"k ?|k?hz|k?s/s", table.separator)
        if not value:
            raise BearingfastError("sample_rate is 0; give the rate in Hz")
        stated["sample_rate"] = named_rate("fs", value, unit)[0].hz
    if cell := row.text("rpm"):
        ends = re.split(r"(?<=[\dm])\s*(?:[-\u2013]|\.\.+|to)\s*(?=\d)", cell, maxsplit=1)
        speeds = tuple(_quantity("rpm", end, "rpm|r/min|1/min", table.separator)[0] for end in ends)
        stated |= {"rpm": speeds[0]} if len(speeds) == 1 else {"rpm_range": speeds}

    problems = {name: f"has two columns named {name}; remove one" for name in table.repeated}
    scale = partial(_scale, separator=table.separator)
    parsers: dict[str, Callable[[Row, str], object]]
    parsers = {"label": _required, "unit": _unit, "scale": scale, "repaired": _yes_or_no}
    for name, parse in parsers.items():
        try:
            stated[name] = parse(row, name) if name in row.cells else None
        except BearingfastError as error:
            problems[name] = f"line {row.line}: {error}"
    if "label" not in row.cells:
        problems["label"] = "no header row names label; add that column, which training needs"
    if isinstance(time, BearingfastError):
        problems["time"], time = f"line {row.line}: time {time}", None
    if "scale" in problems:
        stated["unit"] = None
    return stated | {"time": time}, problems


def _required(row: Row, name: str) -> str:
    cell = row.cells[name]
    if cell in ("", "#N/A"):
        raise BearingfastError(f"has no {name}; fill it in, or delete the row")
    if "\n" in cell:
        raise BearingfastError(f"its {name} runs over several lines; look for a stray quote")
    return unicodedata.normalize("NFC", cell)


def _unit(row: Row, name: str) -> str | None:
    return parse_unit(cell).name if (cell := row.text(name)) else None


def _scale(row: Row, name: str, separator: str) -> float | None:
    if separator != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell := row.text(name) or ""):
        raise BearingfastError(
            f"scale {cell!r} has a decimal or a thousands comma; write it without"
        )
    if (scale := row.number(name)) == 0:
        raise BearingfastError("scale is 0; give the factor from the file's values to the unit")
    return scale


def _yes_or_no(row: Row, name: str) -> bool | None:
    if (cell := row.text(name)) and not (_YES.fullmatch(cell) or _NO.fullmatch(cell)):
        raise BearingfastError(f"{name} is {cell!r}; write yes or no, or leave it empty")
    return bool(_YES.fullmatch(cell)) if cell else None


def _quantity(field: str, cell: str, units: str, separator: str) -> tuple[float, str]:
    """A number that is not negative, and the unit written after it."""
    match = re.fullmatch(rf"(?is)(.*?)\s*({units})?", unicodedata.normalize("NFKC", cell))
    assert match
    number, unit = re.sub(r" (?=\d{3}\b)", "", match[1]), match[2] or ""
    mark = decimal_mark([number]) or "."
    doubt = re.fullmatch(r"([1-9]\d{0,2})([.,])\d{3}", number)
    if doubt and (
        unit.lower().startswith("k") or (not separator and (doubt[2] == "." or len(doubt[1]) > 2))
    ):
        mark = doubt[2]
    elif doubt and (separator != "," or doubt[2] == ".") and re.match(grouped(doubt[2]), number):
        # 12.000 Hz and 1,797 rpm mean thousands; 600.000 rpm and 192,000 Hz could mean either.
        if len(doubt[1]) > 2 and separator != ",":
            raise BearingfastError(
                f"{field} {cell!r} has either a decimal mark or a thousands mark; "
                "write it without one"
            )
        thousands = len(doubt[1]) <= 2 and (separator != "," or field == "sample_rate")
        mark = "," if (doubt[2] == ".") == thousands else "."
    value = to_number(number, mark) if NUMBER.fullmatch(number) else math.nan
    if not 0 <= value < math.inf:
        raise BearingfastError(f"{field} is {cell!r}; write a positive number, or leave it empty")
    return value, unit


def _locate(folder: Path, written: str, names_in: Callable[[Path], dict[str, str]]) -> Path:
    """The file that a path means on Windows or macOS, where letter case does not matter."""
    if os.path.lexists(folder / written):
        return folder / written
    slashed = os.path.expanduser(written.strip('"').replace("\\", "/"))  # noqa: PTH111
    for step in Path(slashed).parts:
        exists = os.path.lexists(folder / step)
        folder /= step if exists else names_in(folder).get(_folded(step), step)
    return folder


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _names_in(folder: Path) -> dict[str, str]:
    """A folder's names by their folded form, where only one has that form."""
    names = [path.name for path in folder.glob("*")]
    uses = Counter(map(_folded, names))
    return {_folded(name): name for name in names if uses[_folded(name)] == 1}
