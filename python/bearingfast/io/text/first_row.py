"""Where a table's titles, settings and names end, and its samples start."""

import re
from collections.abc import Callable

import numpy as np

from bearingfast.io.text.cells import MISSING, UNIT, grouped, kind_of, to_number

_DAMAGED = re.compile(rf"{MISSING.pattern}|[(\uff0d-]?\d+[.,\uff0e]\d+[)-]?")


def first_row(
    lines: list[str], cells_of: Callable[[str], list[str]], kinds: list[str]
) -> int | None:
    """The first line of samples. A damaged row counts, so that it is reported and not dropped."""
    valued = [i for i, kind in enumerate(kinds) if kind in ("number", "stamp")]
    for at, line in enumerate(lines):
        row = cells_of(line)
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
        if 1 < len(bad) == kinds.count("number") and all(bad) and not any(fractional[1:]):
            continue  # names behind a serial monitor's stamp
        below = [cells for own in lines[at + 1 : at + 33] if any(cells := cells_of(own))]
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
    fine = len(below) > 16 and all(re.search(r"\d[.,]\d\d", own[-1]) for own in below)
    if fine and len(set(row)) == len(row) > 1 and all(re.fullmatch(r"[1-9]\d*", c) for c in row):
        return not any(own[0].isdecimal() for own in below)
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
