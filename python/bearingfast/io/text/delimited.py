"""Delimited text: one column per channel, under any titles, names and units."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bearingfast.errors import BearingfastError
from bearingfast.io.channel import Channel, Part, listing, note
from bearingfast.io.columns import Column, Roles, find_roles
from bearingfast.io.limits import MAX_HEADER_BYTES
from bearingfast.io.rates import TimeAxis
from bearingfast.io.text import lvm, source
from bearingfast.io.text.cells import BLANKS, NUMBER, TIME_OF_DAY, split, to_number
from bearingfast.io.text.clean import STAMP_PERIOD, parse_file
from bearingfast.io.text.header import header_rates
from bearingfast.io.text.layout import Layout, find_layout
from bearingfast.io.text.rows import parse
from bearingfast.io.text.source import Text
from bearingfast.io.units import unit_in_title

_HEAD_ROWS = 256
_MOST_LYING_ROWS = 16
# Hours, minutes, seconds and microseconds in four unnamed columns, as FEMTO's rig writes them.
_SPLIT_CLOCK = np.array([3600, 60, 1, 1e-6])


@contextmanager
def channels(path: Path, decimal: str | None) -> Iterator[list[Channel]]:
    with path.open("rb") as file:
        text = Text(file)
        if "".join(text.lines(256)[:1]).startswith("LabVIEW Measurement"):
            yield lvm.channels(text, str(path))
        else:
            table = _upright(text)
            mapped = table is text and text.plain and text.size > source.BLOCK_BYTES
            yield _channels(table, decimal, path, mapped=mapped)


def _upright(text: Text) -> Text:
    """The same table, turned if its signals run along a few long lines."""
    for n_bytes in (2**13, 2**18, 2**23):
        if sum(bool(line.strip()) for line in text.lines(n_bytes)) > _MOST_LYING_ROWS:
            return text
    lines = [line for line in text.all_lines() if line.strip()]
    separator = next((mark for mark in ";\t," if mark in "".join(lines[-1:])), BLANKS)
    rows = [row for line in lines if len(row := split(line, separator)) > 4 * len(lines) + 8]
    if not rows or len(lines) > _MOST_LYING_ROWS or not all(NUMBER.fullmatch(r[1]) for r in rows):
        return text
    if not rows[0][0]:  # pandas' column numbers, over rows that start with their own number
        rows = [[f"row {row[0]}".strip(), *row[1:]] for row in rows]
    turned = (";".join(cells) + ";\n" for cells in zip_longest(*rows, fillvalue=""))
    titles = [f"{line}\n" for line in lines[: len(lines) - len(rows)]]
    return Text(io.BytesIO("".join([*titles, *turned]).encode()))


def _find_table(text: Text, decimal: str | None) -> tuple[list[str], Layout]:
    """Look further down until the rows far outnumber the lines above them."""
    for n_bytes in (2**15, 2**18, 2 * MAX_HEADER_BYTES):
        lines = text.lines(n_bytes)
        layout = find_layout(lines, decimal)
        settled = (
            layout
            and "text" not in layout.kinds[:1]
            and len(lines) > 2 * layout.first_line + 64
            and len(set(lines[len(lines) // 2 :])) > 1  # Silence shows no decimal mark.
        )
        if settled or n_bytes >= text.size:
            break
    if layout is None:
        where = "" if n_bytes >= text.size else f" within {MAX_HEADER_BYTES:,} bytes of its start"
        raise BearingfastError(f"holds no rows of numbers{where}; export the samples as CSV")
    return lines, layout


def _channels(text: Text, decimal: str | None, path: Path, *, mapped: bool) -> list[Channel]:
    lines, layout = _find_table(text, decimal)
    body = lines[layout.first_line :]
    rows = [split(line, layout.separator) for line in body[:_HEAD_ROWS]]
    rows = [row for row in rows if any(row)]
    _check_last_line(text.last_line(), rows, layout)
    _check_one_instant_per_row(rows)
    _note_doubtful_start(path, lines, layout.first_line)
    places = [i for i, kind in enumerate(layout.kinds) if kind in ("number", "stamp")]
    columns = [_column(i, [row[i] for row in rows if i < len(row)], layout) for i in places]
    if split_clock := _has_split_clock(columns):
        axis = TimeAxis("columns 1 to 4", 1.0, STAMP_PERIOD)
        roles = Roles(list(range(4, len(columns))), {0: axis})
    else:
        roles = find_roles(columns)
    if roles.spectrum:
        raise BearingfastError(roles.spectrum)

    def parts(wanted: list[int], *, quick: bool = False) -> Iterator[Part]:
        if quick:
            chunks = parse_file(path, layout, wanted)
        else:
            chunks = parse(text.blocks(layout.first_line), layout, wanted, str(path))
        for signal, *times in chunks:
            yield Part(signal, _SPLIT_CLOCK @ times if split_clock else times[0] if times else None)

    rates = header_rates(lines[: layout.first_line], layout.separator, layout.decimal) + roles.rates
    length = text.size * len(body) // sum(len(line) + 1 for line in body)
    found = []
    for i in roles.signals:
        place, clock = places[i], next(iter(roles.axes_for(i)), None)
        times = places[:4] if split_clock else [] if clock is None else [places[clock]]
        title = layout.titles[place]
        found.append(
            Channel(
                title[0] if title else f"column {place + 1}",
                length,
                partial(parts, [place, *times]),
                rates,
                None if clock is None else roles.axes[clock],
                aliases=(*title[1:], " ".join(title)),
                column=place,
                estimated=True,
                quick_parts=partial(parts, [place, *times], quick=True) if mapped else None,
                unit=unit_in_title(*title),
            )
        )
    return found


def _column(place: int, cells: list[str], layout: Layout) -> Column:
    name = " ".join(layout.titles[place])
    if layout.kinds[place] == "number":
        try:
            swap = str.maketrans(",.", ".,") if layout.decimal == "," else {}
            head = np.array(" ".join(cells).translate(swap).split(" "), np.float64)
        except ValueError:
            head = np.array([to_number(cell, layout.decimal) for cell in cells])
        if not (place or name) and any(layout.titles):
            name = "index"  # pandas and R leave it unnamed
        return Column(name, head, not place or not name)
    stamps = [match for cell in cells if (match := re.search(TIME_OF_DAY, cell))]
    head = np.array([float(f"{match[3]}.{match[4] or 0}") for match in stamps])
    unit, period = 1.0, STAMP_PERIOD
    if not any(match[1] for match in stamps):
        # After a date, as Excel saves it, `12:30` is hours and minutes.
        unit, period = (60.0, 720) if any(match.start() for match in stamps) else (1.0, 3600)
    return Column(name, head, True, TimeAxis(name or f"column {place + 1}", unit, period))


def _has_split_clock(columns: list[Column]) -> bool:
    if len(columns) < 5 or len({len(column.head) for column in columns[:4]}) > 1:
        return False
    clock: NDArray[np.float64] = np.array([column.head for column in columns[:4]])
    in_range = (clock >= 0) & (clock <= [[24], [60], [60], [1e6]]) & (clock == np.round(clock))
    steps = np.diff(_SPLIT_CLOCK @ clock)
    return bool(in_range.all() and len(steps) > 3 and np.mean((steps > 0) & (steps < 0.1)) > 0.9)


def _check_one_instant_per_row(rows: list[list[str]]) -> None:
    """Refuse the long form, `time, axis, value`, whose value column mixes several signals."""
    columns = list(zip(*rows, strict=False))[:8]
    for turns in columns:
        n = len(set(turns))
        if (
            not 1 < n <= len(turns) / 8
            or turns[n:] != turns[:-n]
            or re.search(r"\d[.,]\d", turns[1])
        ):
            continue
        for times in columns:
            if len(set(times)) == len(set(times[::n])) == len(times[::n]):
                raise BearingfastError(
                    f"its rows take turns between {listing(turns[:n])}; "
                    "save each channel as its own column"
                )


def _note_doubtful_start(path: Path, lines: list[str], first: int) -> None:
    """Say how a doubtful line at the edge of the samples was taken."""
    above = lines[first - 1].strip() if first else ""
    # Whole numbers other than pandas' column names, or what may be a sample with a remark.
    if re.fullmatch(r"(?![01]\b)\d[\d\s,;]*|[^\d:=,;\t]*\d\.\d{3,}[^\d:=,;\t]*", above):
        note(f"{path}: line {first}, {above[:40]!r}, is taken as a title and not as samples")
    elif lines[0] == "0" and not first and "0" not in lines[1:32]:
        note(f"{path}: the 0 in line 1 is taken as a sample; if it names the column, delete it")


def _check_last_line(line: str, rows: list[list[str]], layout: Layout) -> None:
    """Refuse a file that stops inside a row, where the earlier rows show what is missing."""
    cells = split(line, layout.separator)
    if not cells or not re.match(r"[-+.\d]", cells[0]) or len(rows) < 16:
        return
    place = len(cells) - 1
    cut = len(cells) < min(layout.least_cells, *map(len, rows[:-1]))
    if not cut and place < len(layout.kinds) and layout.kinds[place] == "number":
        shapes = {_fraction_shape(row[place]) for row in rows[:-1] if place < len(row)}
        cut = len(shapes) == 1 and len(_fraction_shape(cells[-1])) < len(shapes.pop())
    if cut:
        raise BearingfastError(
            f"is cut short inside its last row, {line[-60:]!r}; copy it again, or delete that row"
        )


def _fraction_shape(cell: str) -> str:
    return re.sub(r"\d", "0", cell.lstrip("+-0123456789")).replace("-", "+")
