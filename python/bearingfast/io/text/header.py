"""What the lines above a table say: the columns' names and units, the sample rate and the time."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise, zip_longest

from bearingfast.io.channel import listing, note
from bearingfast.io.columns import names_an_axis
from bearingfast.io.rates import Rate, named_rate
from bearingfast.io.text.cells import BLANKS, NUMBER, UNIT, decimal_mark, split, to_number
from bearingfast.io.text.layout import Layout
from bearingfast.io.times import stated_time

_NO_NAME = re.compile(rf"(?i)[\[(].*[\])]|({UNIT.pattern})( ?(pk|rms))?|units?|-|on|off")
_TAG = re.compile(
    r"(?i)\W*(headers?|legend|(channel ?|column ?|signal ?)?(names?|labels|titles?)|channels?"
    r"|columns?|fields?|format|signals)\W*|.*:"
)
_REMARK = re.compile(r"(?i)(comment|remark|note|annotation|kommentar|bemerkung)s?")
_SETTING = re.compile(
    r"""\b([^\W\d][^\d=:,;\t|"]{0,60}?)["\s]*[=:,;\t|\s]["\s=:,;|]*"""
    r"(\d+(?:[ \u00a0]\d{3}\b)*(?:[.,]\d+)*(?:[eE][-+]?\d+)?)[\s,;\"]?([^\W\d][\w/]*)?"
)
_WHEN = re.compile(
    r"(?i)\W*((start(ed)?|record(ed|ing)|acqui\w+|measure\w+|trigger|date|datum|time(stamp)?"
    r"|(uhr)?zeit|at|on|and)[^\w\n]*_?)+(?=\w)"
)


def column_titles(
    above: list[str], layout: Layout, roles: Sequence[str], name: str
) -> list[list[str]]:
    """Each column's name, then whatever stands between that and the samples, such as a unit.

    `roles` says of each column whether it is an "axis", a "signal", "text" or "empty".
    """
    rows = [_cells(line, layout, roles) for line in reversed(above[-32:]) if line.strip()]
    rows = [row for row in rows if len(row) > (roles.count("signal") > 1)]
    # Past a row that does not fit, only one that says what it is can hold the names.
    tied = [_tie(row, roles) for row in rows]
    near = next((i for i, own in enumerate(tied) if own is None), len(rows))
    tagged = [i for i, row in enumerate(rows) if len(row) > 1 and _TAG.fullmatch(row[0])]
    tagged = [i for i in tagged if not rows[i][0].endswith(":") and _are_names(rows[i][1:])]
    plain = [
        i
        for i in range(near)
        if _are_names(rows[i]) or _are_numbered(rows[i], rows[i - 1] if i else [])
    ]
    chosen = next(
        (i for i in (*plain, *tagged) if names_an_axis(rows[i][0]) and len(rows[i]) > 1), None
    )
    chosen = next(iter(tagged + plain), 0) if chosen is None or plain[:1] != [chosen] else chosen
    if rows and tied[chosen] is None and len(rows[chosen]) > 1 and _are_names(rows[chosen]):
        note(
            f"{name}: the names {listing(map(repr, rows[chosen]))} do not fit its "
            f"{len(roles)} columns in one way, and are left out; give each column one name"
        )
        return [[] for _ in roles]
    kept = [own for own in tied[chosen::-1] if own]
    return [[own[i] for own in kept if own[i]] for i in range(len(roles))]


def _tie(cells: list[str], roles: Sequence[str]) -> list[str] | None:
    """A row's cell for each column, or None where the names could slide against the columns.

    A row with one cell per column ties by place. In any other, the names of signals start behind
    a tag and the names of axes, as the signals do behind the axes. Their counts must then agree,
    unless a named axis or a series such as `x, y, z` shows where they start.
    """
    places = [i for i, role in enumerate(roles) if role != "empty"]
    if len(cells) > 1 and _REMARK.fullmatch(cells[-1]) and roles[places[-1]] != "text":
        cells = cells[:-1]
    lead = roles.index("signal") if "signal" in roles else 0
    named = max(
        (i + 1 for i, cell in enumerate(cells[: lead + 2]) if names_an_axis(cell)), default=0
    )
    fits = len(cells) == places[-1] + 1
    tagged = _TAG.fullmatch(cells[0]) and roles[0] != "text" and (lead or not fits or named > 1)
    if fits and not tagged:
        return cells + [""] * (len(roles) - len(cells))
    start = max(named, bool(tagged))
    names, signals = cells[start:], [i for i in places if i >= lead]
    series = len(names) > len(signals) and not (lead or start) and _are_alike(*names[:2])
    if len(names) != len(signals) and not (named and lead) and not series:
        return None
    axes = [""] * lead + cells[bool(tagged) : start]
    by_place = dict(
        zip(signals if len(names) == len(signals) else range(lead, len(roles)), names, strict=False)
    )
    return axes[len(axes) - lead :] + [by_place.get(i, "") for i in range(lead, len(roles))]


def _are_alike(one: str, other: str) -> bool:
    return len(one) == len(other) and sum(a != b for a, b in zip(one, other, strict=True)) == 1


def _are_names(row: list[str]) -> bool:
    cells = [cell for cell in row if cell]
    others = sum(bool(_NO_NAME.fullmatch(cell) or NUMBER.fullmatch(cell)) for cell in cells)
    return others < len(cells) / 2 or (len(cells) == 2 and row[0].lower() in ("t", "time"))


def _are_numbered(row: list[str], below: list[str]) -> bool:
    """Whether these are channels' numbers above their units, and not a setting such as a gain."""
    numbers = row[1:] if not row[0] or names_an_axis(row[0]) or _TAG.fullmatch(row[0]) else row
    distinct = len(set(numbers)) == len(numbers) and all(map(str.isdecimal, numbers))
    return distinct and bool(below) and not _are_names(below)


def _cells(line: str, layout: Layout, roles: Sequence[str]) -> list[str]:
    """A line's cells up to the last that is filled. Among blanks, names may hold blanks too."""
    line = re.sub(r"^\s*(#|%|//)+ *(?=[^,;\t])", "", line)
    cells = layout.cells(line)
    if layout.joined and len(cells) > 1 and cells[0][:1].isdecimal():
        cells = cells[1:]
    elif len(roles) - roles.count("empty") == 1 and layout.separator == BLANKS:
        cells = [] if re.search(r"[:=;,]\s*\d", line) else [line.strip().strip('"')]
    elif layout.separator == BLANKS:
        ways = (
            re.findall(r'"[^"]*"|\S+(?: [\[(][^\])]*[\])])?', line),
            cells,
            re.split(r"\s*\t\s*|\s{2,}", line.strip()),
            split(line, ","),
        )
        width = len(roles) - roles.count("empty")
        cells = [cell.strip('"') for cell in min(ways, key=lambda way: abs(len(way) - width))]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def header_time(above: list[str]) -> datetime | None:
    """The time in lines such as `Start time: ...`, or in a line `Date` and a line `Time`."""
    values = [line[when.end() :] for line in above[:256] if (when := _WHEN.match(line[:200]))]
    values = [re.sub(r'[\t;"]+|,(?!\d{3})', " ", value).strip() for value in values]
    return next(filter(None, map(stated_time, (*values, " ".join(values)))), None)


def header_rates(above: list[str], separator: str, decimal: str) -> tuple[Rate, ...]:
    """The rates that the lines above a table state, beside or below a name."""
    settings = []
    for line in above:
        if separator == ",":
            line = re.sub(r"(?<=\d),(?!\d00\b)", ";", line)
        settings += _SETTING.findall(line[:1000])
    rows = (
        split(line, "," if separator == BLANKS and "," in line else separator) for line in above
    )
    for names, values in pairwise(rows):
        if len(names) > 1 and not any(map(NUMBER.fullmatch, names)):
            pairs = zip_longest(names, values, fillvalue="")
            settings += [(name, value, "") for name, value in pairs if NUMBER.fullmatch(value)]
    rates: list[Rate] = []
    for name, number, unit in settings:
        number = number.replace(" ", "")
        # Nobody samples vibration at 12.000 Hz, so there the mark parts thousands.
        if re.fullmatch(r"[1-9]\d?[.,]\d00", number) and "k" not in f"{name}{unit}".lower():
            other = named_rate(name, float(re.sub("[.,]", "", number)), unit)
            if other and other[0].hz >= 1000 and decimal not in number:
                rates += other
                continue
        rates += named_rate(name, to_number(number, decimal_mark([number]) or decimal), unit)
    return tuple(rates)
