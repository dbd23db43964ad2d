"""The one rule that ties the names above a table to its columns."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from bearingfast.io.channel import listing, note
from bearingfast.io.columns import names_an_axis, runs_one_way
from bearingfast.io.text.cells import BLANKS, NUMBER, UNIT, split
from bearingfast.io.text.layout import Layout
from bearingfast.io.units import find_unit

_NO_NAME = re.compile(rf"(?i)[\[(].*[\])]|({UNIT.pattern})( ?(pk|rms))?|units?|eu|-|on|off")
_TAG_WORD = (
    r"\W*(?i:headers?|legend|(channel ?|column ?|signal ?)?(names?|labels|titles?)|channels?"
    r"|columns?|fields?|format|signals)"
)
_TAG = re.compile(rf"{_TAG_WORD}\W*|.*:")
# A column may well be named `label` or `channel`, but not so.
_ONLY_A_TAG = re.compile(r"(?i)\W*(headers?|legend|columns|fields|names)\W*")
_REMARK = re.compile(r"(?i)(comment|remark|note|annotation|kommentar|bemerkung)s?")


def column_titles(
    lines: list[str], layout: Layout, heads: Mapping[int, NDArray[np.float64]], name: str
) -> list[list[str]]:
    """Each column's name, then whatever else is said of it, such as its unit.

    `heads` has the first values of the columns that hold any; `name` is for notes.
    """
    roles = [{"number": "signal", "stamp": "axis"}.get(kind, kind) for kind in layout.kinds]
    cells = dict(enumerate(layout.cells(lines[layout.first_line])))
    own = {}
    for i in heads:
        if layout.kinds.count("number") > 1 and runs_one_way(heads[i]):
            roles[i] = "axis"
        before, behind = layout.around.get(i, ("", ""))
        # Among blanks, a cell's own name and unit stand apart from it, as in `x: 0.12 g`.
        if layout.separator == BLANKS and cells.get(i - 1, "").endswith((":", "=")):
            roles[i - 1], before = "empty", cells[i - 1]
        if layout.separator == BLANKS and UNIT.fullmatch(cells.get(i + 1, "")) and roles[i + 1 :]:
            roles[i + 1], behind = "empty", cells[i + 1]
        own[i] = before.strip("[({:= "), behind.strip("])} ")
    # A constant before the signals, such as a device's number, may be what has no name.
    first = heads[roles.index("signal")] if "signal" in roles else np.empty(0)
    may_differ = layout.separator != BLANKS and (roles.count("signal") < 2 or len(set(first)) > 1)
    titles = _from_header(lines[: layout.first_line], layout, roles, name, may_differ=may_differ)
    for i, (before, unit) in own.items():
        if before or unit:
            titles[i] = [*(titles[i] or [before or f"column {i + 1}"]), *[unit] * bool(unit)]
    return titles


def _from_header(
    above: list[str], layout: Layout, roles: list[str], name: str, *, may_differ: bool
) -> list[list[str]]:
    """The row of names, and the rows between it and the samples, by column."""
    rows = [_cells(line, layout, roles) for line in reversed(above[-32:]) if line.strip()]
    rows = [row for row in rows if len(row) > (roles.count("signal") > 1)]
    tied = [_tie(row, roles, may_differ) or _tie_units(row, roles) for row in rows]

    def rank(i: int) -> tuple[bool, bool, bool, int]:
        """The nearest row of names wins, unless it may hold settings under a row with a tag."""
        row, own = rows[i], tied[i] or []
        is_near, starts_axis = all(tied[:i]), len(row) > 1 and names_an_axis(row[0])
        tagged = len(row) > 2 and re.fullmatch(rf"{_TAG_WORD}\W*", row[0]) and row[0] not in own
        names = _are_names(row[bool(tagged) :]) or _are_numbered(row, rows[i - 1] if i else [])
        counts = names and (is_near or tagged or (starts_axis and len(row) > 2 and own))
        first = starts_axis and not any(map(_are_names, rows[:i]))
        return bool(counts), bool(counts and first), bool(counts and tagged), -i

    if not rows:
        return [[] for _ in roles]
    at = max(range(len(rows)), key=rank)
    names, own = listing(map(repr, rows[at])), tied[at]
    if own is None and len(rows[at]) > 1 and rank(at)[0]:
        note(f"{name}: the names {names} do not fit its columns in one way, and are left out")
        return [[] for _ in roles]
    unnamed = any(
        role == "signal" and not cell for role, cell in zip(roles, own or (), strict=False)
    )
    if own and rank(at)[0] and (unnamed or not (rows[at][-1] in own or "empty" in roles)):
        note(f"{name}: the names {names} are not one per column, and are taken from the left")
    kept = [own for own in tied[at::-1] if own]
    return [[own[i] for own in kept if own[i]] for i in range(len(roles))]


def _tie(cells: list[str], roles: Sequence[str], may_differ: bool) -> list[str] | None:
    """A row's cell for each column, or None where the names could slide against the columns.

    A row with one cell per column ties by place, unless that gives an axis a signal's name. In any
    other, the names of signals start behind a tag and the names of axes, as the signals do behind
    the axes. Their counts must then agree, unless a named axis or a series such as `x, y, z` shows
    where they start.
    """
    places = [i for i, role in enumerate(roles) if role != "empty"]
    if len(cells) > 1 and _REMARK.fullmatch(cells[-1]) and roles[places[-1]] != "text":
        cells = cells[:-1]
    lead = roles.index("signal") if "signal" in roles else 0
    axes = [i for i, cell in enumerate(cells[: lead + 2]) if names_an_axis(cell)]
    fits = len(cells) == places[-1] + 1
    tag = _TAG.fullmatch(cells[0]) or not (cells[0].strip("#%;/*$!") or fits)
    sure = lead or not fits or any(axes) or _ONLY_A_TAG.fullmatch(cells[0])
    tagged = bool(tag and roles[0] != "text" and sure)
    if fits and not tagged:
        slides = lead and roles[places[-1]] == "signal" and _ends_early(cells[lead - 1 :])
        return None if slides else cells + [""] * (len(roles) - len(cells))
    start = axes[-1] + 1 if axes else tagged
    names, signals = cells[start:], [i for i in places if i >= lead]
    if len(names) != len(signals):
        series = len(names) > len(signals) and not (lead or start) and _are_alike(*names[:2])
        if not (may_differ and ((axes and lead) or series)):
            return None
        signals = list(range(lead, len(roles)))
    by_place = dict(zip(signals, names, strict=False))
    by_place.update(zip(reversed(range(lead)), reversed(cells[tagged:start]), strict=False))
    return [by_place.get(i, "") for i in range(len(roles))]


def _tie_units(cells: list[str], roles: Sequence[str]) -> list[str] | None:
    """Units that stop short of columns without one tie by place, if they leave the axes alone."""
    units = all(not cell or _NO_NAME.fullmatch(cell) for cell in cells)
    slide = any(find_unit(c) and role != "signal" for c, role in zip(cells, roles, strict=False))
    spare = len(roles) - len(cells)
    return cells + [""] * spare if units and spare > 0 and not slide else None


def _are_alike(one: str, other: str) -> bool:
    return len(one) == len(other) and sum(a != b for a, b in zip(one, other, strict=True)) == 1


def _ends_early(cells: list[str]) -> bool:
    """Whether a series starts above an axis and stops short of the end, as `x, y, z, status`."""
    if len(cells) < 3 or names_an_axis(cells[0]) or not _are_names(cells):
        return False
    plain = [cell.lower() for cell in cells[:3]]
    on_a_chart = plain[:2] == ["x", "y"] and plain[2] != "z"
    follows = _are_alike(*cells[:2]) and sum(map(ord, cells[1])) == sum(map(ord, cells[0])) + 1
    return follows and not (on_a_chart or _are_alike(*cells[-2:]))


def _are_names(row: list[str]) -> bool:
    cells = [cell for cell in row if cell]
    others = sum(bool(_NO_NAME.fullmatch(cell) or NUMBER.fullmatch(cell)) for cell in cells)
    return others < len(cells) / 2 or (len(cells) == 2 and row[0].lower() in ("t", "time"))


def _are_numbered(row: list[str], below: list[str]) -> bool:
    """Whether these are channels' numbers above their units, and not a setting such as a gain."""
    leads = row[0].lower() in ("", "x", "x-axis") or names_an_axis(row[0]) or _TAG.fullmatch(row[0])
    numbers = row[1:] if leads else row
    distinct = len(set(numbers)) == len(numbers) and all(map(str.isdecimal, numbers))
    return distinct and bool(below) and not _are_names(below)


def _cells(line: str, layout: Layout, roles: Sequence[str]) -> list[str]:
    """A line's cells up to the last that is filled. Among blanks, names may hold blanks too."""
    line = re.sub(r"^\s*(#|%|//)+ *(?=[^,;\t])", "", line)
    cells = layout.cells(line := re.sub(rf"^{_TAG_WORD}: +(?=\w)", "", line))
    if layout.joined and len(cells) > 1 and cells[0][:1].isdecimal():
        cells = cells[1:]
    elif len(roles) - roles.count("empty") == 1 and layout.separator == BLANKS:
        cells = [line.strip().strip('"')]
    elif layout.separator == BLANKS:
        ways = (
            re.findall(r'"[^"]*"|\S+(?: [\[(][^\])]*[\])])?', line),
            cells,
            re.split(r"\s*\t\s*|\s{2,}", line.strip()),
            split(line, ","),
        )
        width = len(roles) - roles.count("empty")
        cells = [cell.strip('"') for cell in min(ways, key=lambda way: abs(len(way) - width))]
    elif layout.separator == "," and len(cells) > len(roles) and '"' not in line:
        whole = [cell.strip() for cell in re.split(",(?! )", line)]  # `Time,Acc X, g,Acc Y, g`
        tagged = _TAG.fullmatch(cells[0])
        cells = whole if len(whole) == len(roles) > 1 and not tagged else cells
    while cells and not cells[-1]:
        cells.pop()
    return [] if len(cells) == 1 and re.search(r"[:=;,]\s*\d", cells[0]) else cells
