"""What the lines above a table say of the sample rate and the time."""

import re
from itertools import pairwise, zip_longest

from bearingfast.io.rates import Rate, named_rate
from bearingfast.io.text.cells import BLANKS, NUMBER, decimal_mark, split, to_number
from bearingfast.io.times import find_stamp

_SETTING = re.compile(
    r"""\b([^\W\d][^\d=:,;\t|"]{0,60}?)["\s]*[=:,;\t|\s]["\s=:,;|]*"""
    r"(\d+(?:[ \u00a0]\d{3}\b)*(?:[.,]\d+)*(?:[eE][-+]?\d+)?)[\s,;\"]?([^\W\d][\w/]*)?"
)
_WHEN = re.compile(
    r"(?i)\W*((start(ed)?|record(ed|ing)|acqui\w+|measure\w+|trigger|date|datum|time(stamp)?"
    r"|(uhr)?zeit|at|on|and)[^\w\n]*_?)+(?=\w)"
)


def header_time(above: list[str]) -> str | None:
    """The time in lines such as `Start time: ...`, or in a line `Date` and a line `Time`."""
    values = [line[when.end() :] for line in above[:256] if (when := _WHEN.match(line[:200]))]
    values = [re.sub(r'[\t;"]+|,(?!\d{3})', " ", value).strip() for value in values]
    return next(filter(None, map(find_stamp, (*values, " ".join(values)))), None)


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
