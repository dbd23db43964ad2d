"""LabVIEW measurement files: a table in one or more segments, each under a header."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from bearingfast.errors import BearingfastError
from bearingfast.io.channel import Channel, Part, one_of
from bearingfast.io.columns import SPECTRUM, is_other_axis
from bearingfast.io.rates import TimeAxis, rate_from_step, time_unit
from bearingfast.io.text.cells import NUMBER, TIME_OF_DAY, to_number
from bearingfast.io.text.layout import Layout
from bearingfast.io.text.rows import parse
from bearingfast.io.text.source import Text
from bearingfast.io.times import find_stamp

_Header = dict[str, list[str]]

_SPECIAL = re.compile(r"(?ms)^\*{3}Start_Special\*{3}.*?(^\*{3}End_Special\*{3}[^\n]*|\Z)")
# Lines that start with a word, and the blank ones among them.
_WORDS = re.compile(r"(?:\n(?:(?!NaN|Inf)[A-Za-z*][^\n]*|[ \t,;]*(?=\n)))++")


def channels(text: Text, name: str) -> list[Channel]:
    whole = "\n" + "\n".join(text.all_lines())
    separator = stated[1] if (stated := re.search(r"\nSeparator([,;])", whole[:4096])) else "\t"
    headers, rows = _lift_headers(whole, separator)
    first = re.search(rf"[^\s{separator}][^\n]*", rows)
    if first is None or "X_Value" not in headers[0]:
        raise BearingfastError("is cut short before its first sample; copy or export it again")
    header, names = headers[0], headers[0]["X_Value"]
    if is_other_axis(" ".join(header.get("X_Dimension", []) + header.get("X_Unit_Label", []))):
        raise BearingfastError(SPECTRUM)
    if any(other.get("X_Value", names) != names for other in headers):
        raise BearingfastError("its segments hold different channels; export one at a time")
    row = rows[rows.rfind("\n", 0, first.start()) + 1 : first.end()].split(separator)
    filled = [
        bool(NUMBER.fullmatch(c.strip())) for c in row[: len(names) - (names[-1] == "Comment")]
    ]
    commas = header.get("Decimal_Separator", [])[1:2] == [","] or "," in "".join(row[: len(filled)])
    layout = Layout(
        separator,
        "," if commas and separator != "," else ".",
        kinds=(*("number" if is_filled else "empty" for is_filled in filled), "text"),
    )
    clocks, clock = dict[int, list[int]](), list[int]()
    for place, is_filled in enumerate(filled):
        if names[place] == "X_Value":
            clock = [place] * is_filled
        elif is_filled:
            clocks[place] = clock

    def setting(segment: _Header, key: str, place: int) -> str:
        # A setting stands in its channel's column or, with one X column each, in the one before.
        cells = ["", *segment.get(key, [])[1:], *[""] * len(names)]
        return cells[place] or cells[place - 1] * (names[place - 1] == "X_Value")

    def number(segment: _Header, key: str, place: int) -> float:
        unit = (
            1.0 if key == "Samples" else time_unit(setting(segment, "X_Unit_Label", place)) or 1.0
        )
        return to_number(setting(segment, key, place), layout.decimal) * unit

    def check_segments(place: int, count: int) -> None:
        # Under one header for all segments, "Samples" is the length of the first alone.
        if count < (declared := sum(number(segment, "Samples", place) for segment in headers)):
            raise BearingfastError(
                f"is cut short: it has {count:,} of {declared:,.0f} samples; copy it again"
            )
        for at, pair in enumerate(pairwise(headers), 2):
            step, later = (number(segment, "Delta_X", place) for segment in pair)
            start, end = (_time_of_day(s) + number(s, "X0", place) for s in pair)
            long = (end - start) % 86_400 > 1.5 * number(pair[0], "Samples", place) * step
            units = {setting(segment, "Y_Unit_Label", place) for segment in pair} - {""}
            problems = {
                "changes its step Delta_X in": abs(later - step) > 1e-4 * step,
                "changes its unit in": len(units) > 1,
                "has a gap before": long and not clocks[place],
            }
            if problem := next(filter(problems.get, problems), None):
                raise BearingfastError(
                    f"{problem} segment {at}; save each unbroken stretch as its own file"
                )

    def together(places: Sequence[int]) -> Iterator[list[Part]]:
        counts = [0] * len(places)
        blocks = Text(io.BytesIO(rows.encode()), "utf-8").blocks(0)
        for block in parse(blocks, layout, [[i, *clocks[i]] for i in places], name):
            counts = [count + len(own[0]) for count, own in zip(counts, block, strict=True)]
            yield [Part(*own) for own in block]
        for place, count in zip(places, counts, strict=True):
            check_segments(place, count)

    found, n_rows = [], rows.count("\n")
    for place, clock in clocks.items():
        unit = time_unit(setting(header, "X_Unit_Label", place))
        # By default LabVIEW writes six decimals, so that 51.2 kHz becomes 0.000020.
        rounded = bool(re.fullmatch(r"0[.,]\d{6}", setting(header, "Delta_X", place)))
        step, resolution = number(header, "Delta_X", place), 1e-6 * rounded * (unit or 1.0)
        rates = rate_from_step(step, "Delta_X", resolution=resolution)
        when = " ".join(setting(header, key, place) for key in ("Date", "Time"))
        channel = Channel(names[place], n_rows, list, rates, estimated=True)
        found.append(
            replace(
                one_of(channel, together, place),
                time_axis=TimeAxis("X_Value", unit or (1.0 if rates else None)) if clock else None,
                unit=setting(header, "Y_Unit_Label", place) or None,
                time=find_stamp(when),
            )
        )
    return found


def _lift_headers(text: str, separator: str) -> tuple[list[_Header], str]:
    """Each segment's settings, and the text with their lines blank, so that no row moves."""
    headers: list[_Header] = []

    def blank(match: re.Match[str]) -> str:
        return "\n" * match[0].count("\n")

    def lift(match: re.Match[str]) -> str:
        lines = (line.rstrip(f" {separator}").split(separator) for line in match[0].split("\n"))
        header = {cells[0]: cells for cells in lines}
        if not headers or "Channels" in header:
            headers.append(header)
        elif not {"X_Value", "***End_of_Header***"} & set(header):
            return match[0]  # Words among the samples, for the parser to report.
        return blank(match)

    rows = _WORDS.sub(lift, _SPECIAL.sub(blank, text))
    return headers or [{}], rows[1:]


def _time_of_day(header: _Header) -> float:
    match = re.search(TIME_OF_DAY, " ".join(header.get("Time", [])))
    hours, minutes, seconds, fraction = match.groups("0") if match else "0000"
    return float(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}")
