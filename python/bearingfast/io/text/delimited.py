"""Delimited text: one column per channel, under any titles, names and units."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bearingfast.errors import BearingfastError
from bearingfast.io.channel import Channel, Part, listing, note, one_of
from bearingfast.io.columns import HEAD_LENGTH, Column, Roles, find_roles, runs_one_way
from bearingfast.io.limits import MAX_HEADER_BYTES
from bearingfast.io.rates import TimeAxis
from bearingfast.io.text import lvm
from bearingfast.io.text.cells import BLANKS, NUMBER, TIME_OF_DAY, split
from bearingfast.io.text.header import header_rates, header_time
from bearingfast.io.text.layout import Layout, find_layout
from bearingfast.io.text.names import column_titles
from bearingfast.io.text.rows import Block, Columns, parse
from bearingfast.io.text.source import Text
from bearingfast.io.times import find_stamp
from bearingfast.io.units import unit_in_title

_STAMP_PERIOD = 43_200
"""Timestamps count as seconds on a 12-hour dial, so no spelling of the date matters."""
_MOST_LYING_ROWS = 16
_VALUE_IN_TEXT = re.compile(r"\d[.,]\d|[\s:=>][-+]?\d+$|^[-+]?\d+[\s*]")
# Hours, minutes, seconds and microseconds in four unnamed columns, as FEMTO's rig writes them.
_SPLIT_CLOCK = np.array([3600, 60, 1, 1e-6])


class NoNumbersError(BearingfastError):
    """The text holds no table at all."""


@contextmanager
def channels(path: Path, decimal: str | None) -> Iterator[list[Channel]]:
    with path.open("rb") as file:
        text = Text(file)
        if "".join(text.lines(256)[:1]).startswith("LabVIEW Measurement"):
            yield lvm.channels(text, str(path))
        else:
            yield table_channels(text, decimal, str(path))


def table_channels(text: Text, decimal: str | None, name: str) -> list[Channel]:
    """The signals in a table. `name` is for notes."""
    text = _upright(text)
    lines, layout = _find_table(text, decimal)
    above, body = lines[: layout.first_line], lines[layout.first_line :]
    rows = [row for row in map(layout.cells, body[:128]) if any(row)]
    _check_last_line(text.last_line(), rows, layout)
    _check_one_instant_per_row(rows)
    _note_doubtful_start(name, lines, layout)
    _check_text_columns(name, rows, layout)
    places = [i for i, kind in enumerate(layout.kinds) if kind in ("number", "stamp")]
    heads = Block.parse("\n".join(body[:HEAD_LENGTH]).encode(), layout, places).values
    titles = column_titles(lines, layout, heads, name)
    columns = [_column(i, heads[i], rows[0][i], titles, layout) for i in places]
    if split_clock := _has_split_clock(columns):
        axis = TimeAxis("columns 1 to 4", 1.0, _STAMP_PERIOD)
        roles = Roles(list(range(4, len(columns))), {0: axis})
    else:
        roles = find_roles(columns)
    if roles.spectrum:
        raise BearingfastError(roles.spectrum)
    if roles.axes or roles.counter is not None:  # The axis will show where a new block starts.
        layout = replace(layout, repeated=frozenset(line.strip().encode() for line in above))
    clocks = {places[i]: next(iter(roles.axes_for(i)), None) for i in roles.signals}
    counter = [] if roles.counter is None else [places[roles.counter]]

    def needed(place: int) -> list[int]:
        clock = clocks[place]
        return [place, *(places[:4] if split_clock else [] if clock is None else [places[clock]])]

    def part(own: Columns) -> Part:
        signal, *times = own[: len(own) - len(counter)]
        clock = _SPLIT_CLOCK @ times if split_clock else times[0] if times else None
        return Part(signal, clock, own[-1] if counter else None)

    def together(wanted: Sequence[int]) -> Iterator[list[Part]]:
        groups = [needed(place) + counter for place in wanted]
        for block in parse(text.blocks(layout.first_line), layout, groups, name):
            yield list(map(part, block))

    shared = Channel(
        "",
        text.size * len(body) // (sum(map(len, body)) + len(body)),
        list,
        header_rates(above, layout.separator, layout.decimal) + roles.rates,
        counter=TimeAxis(columns[roles.counter].name or "column 1", None)
        if roles.counter is not None
        else None,
        estimated=True,
        time=("stamp" in layout.kinds and find_stamp(" ".join(rows[0]))) or header_time(above),
    )
    return [
        replace(
            one_of(shared, together, place),
            name=titles[place][0] if titles[place] else f"column {place + 1}",
            time_axis=None if clock is None else roles.axes[clock],
            aliases=(*titles[place][1:], " ".join(titles[place])),
            unit=unit_in_title(*titles[place]),
        )
        for place, clock in clocks.items()
    ]


def _upright(text: Text) -> Text:
    """The same table, turned if its signals run along a few long lines."""
    for n_bytes in (2**11, 2**18, 2**23):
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
    for n_bytes in (2**14, 2**18, 2 * MAX_HEADER_BYTES):
        lines = text.lines(n_bytes)
        layout = find_layout(lines, decimal)
        settled = (
            layout
            and "text" not in layout.kinds[:1]
            and len(lines) > 2 * layout.first_line + 128
            and len(set(lines[len(lines) // 2 :])) > 1  # Silence shows no decimal mark.
        )
        if settled or n_bytes >= text.size:
            break
    if layout is None:
        where = "" if n_bytes >= text.size else f" within {MAX_HEADER_BYTES:,} bytes of its start"
        raise NoNumbersError(f"holds no rows of numbers{where}; export the samples as CSV")
    return lines, layout


def _column(
    place: int, head: NDArray[np.float64], cell: str, titles: list[list[str]], layout: Layout
) -> Column:
    name = " ".join(titles[place])
    if layout.kinds[place] == "number":
        if not (place or name) and any(titles) and not np.any(head[np.isfinite(head)] % 1):
            name = "index"  # pandas and R leave it unnamed
        if not place and place in layout.around and layout.around[0][1].endswith("s"):
            name = f"time {name}" if runs_one_way(head) else name
        return Column(name, head, not place or not name)
    unit, period = 1.0, _STAMP_PERIOD
    if (stamp := re.search(TIME_OF_DAY, cell)) and not stamp[1]:
        # After a date, as Excel saves it, `12:30` is hours and minutes.
        unit, period = (60.0, 720) if stamp.start() else (1.0, 3600)
    return Column(name, head, True, TimeAxis(name or f"column {place + 1}", unit, period))


@np.errstate(all="ignore")
def _has_split_clock(columns: list[Column]) -> bool:
    if len(columns) < 5:
        return False
    clock = np.array([column.head for column in columns[:4]])
    clock = clock[:, np.isfinite(clock).all(axis=0)]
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


def _check_text_columns(name: str, rows: list[list[str]], layout: Layout) -> None:
    """Measured values among other text are no channel, and before the others would shift them."""
    for i in (i for i, kind in enumerate(layout.kinds) if kind == "text"):
        cells = {row[i] for row in rows if i < len(row) and _VALUE_IN_TEXT.search(row[i])}
        if len(cells) > max(2, len(rows) / 2):
            problem = f"column {i + 1} holds {min(cells)[:40]!r}, which is not one number"
            # A whole number may only count, as in `Reading 17`.
            measured = any(re.search(r"\d[.,]\d|(?<!\w)-\d", cell) for cell in cells)
            if measured and ("number" in layout.kinds[i:] or layout.kinds.count("number") == 1):
                raise BearingfastError(f"{problem}; give each value a cell of its own")
            note(f"{name}: {problem}, and is left out")


def _note_doubtful_start(name: str, lines: list[str], layout: Layout) -> None:
    """Say how a doubtful line at the edge of the samples was taken."""
    first = layout.first_line
    above = lines[first - 1].strip() if first else ""
    # Whole numbers other than pandas' column names, or what may be a sample with a remark.
    lead, *rest = list(filter(None, layout.cells(above))) or [""]
    marred = re.search(r"\d", lead) and rest and all(re.fullmatch(r"-?\d+[.,]\d+", c) for c in rest)
    if marred or re.fullmatch(r"(?![01]\b)\d[\d\s,;]*|[^\d:=,;\t]*\d\.\d{3,}[^\d:=,;\t]*", above):
        note(f"{name}: line {first}, {above[:40]!r}, is taken as a title and not as samples")
    elif lines[0] == "0" and not first and "0" not in lines[1:32]:
        note(f"{name}: the 0 in line 1 is taken as a sample; if it names the column, delete it")


def _check_last_line(line: str, rows: list[list[str]], layout: Layout) -> None:
    """Refuse a file that stops inside a row, where the earlier rows show what is missing."""
    cells = layout.cells(line)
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
