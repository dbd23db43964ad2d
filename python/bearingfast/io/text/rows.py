"""Parses a table's rows in blocks, and judges the cells that hold no number."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from bearingfast import _core
from bearingfast.errors import BearingfastError
from bearingfast.io.channel import note
from bearingfast.io.text.cells import MINUS, MISSING, SUMMARY
from bearingfast.io.text.layout import Layout

Columns = list[NDArray[np.float64]]

_SAMPLE = re.compile(
    rf"[-+.,(\d{MINUS}]*\d|[-+.]$|(?:{MISSING.pattern.removeprefix('(?i)')})$", re.I
)
_MOST_FOOTER_LINES = 256
# Past four, the one thread that reads and checks the blocks is the limit.
_THREADS = min(os.cpu_count() or 1, 4)


@dataclass(frozen=True)
class Block:
    """Some lines, and the values of those that are not blank: NaN if empty, infinite if bad."""

    text: bytes
    values: dict[int, NDArray[np.float64]]
    blank_lines: list[int]

    @classmethod
    def parse(cls, text: bytes, layout: Layout, places: Iterable[int]) -> "Block":
        places = sorted(places)
        values, blank_lines = _core.parse_rows(
            layout.parted(text),
            ord(layout.separator),
            layout.decimal == ",",
            # A remark in the last column may hold separators.
            (layout.least_cells, 2**31 if layout.kinds[-1] == "text" else len(layout.kinds)),
            [(i, layout.kinds[i] == "stamp", layout.around.get(i, ("", ""))) for i in places],
        )
        if layout.repeated and any(np.isinf(column).any() for column in values):
            lines = (b"" if line.strip() in layout.repeated else line for line in text.split(b"\n"))
            return cls.parse(b"\n".join(lines), replace(layout, repeated=frozenset()), places)
        return cls(text, dict(zip(places, values, strict=True)), blank_lines)

    @property
    def n_lines(self) -> int:
        return len(next(iter(self.values.values()))) + len(self.blank_lines)

    @cached_property
    def rows(self) -> list[tuple[int, bytes]]:
        """The lines that are not blank, each with its place in the block."""
        blank = set(self.blank_lines)
        return [row for row in enumerate(self.text.split(b"\n")) if row[0] not in blank]


def parse(
    blocks: Iterable[bytes], layout: Layout, channels: Sequence[Sequence[int]], name: str
) -> Iterator[list[Columns]]:
    """Block by block, the columns of each channel: its signal, then its times and counter."""
    followers = [_Follower(layout, places, name) for places in channels]
    line, n_blank = layout.first_line + 1, 0
    for block in _in_order(iter(blocks), layout, set(chain(*channels))):
        yield [follower.take(block, line) for follower in followers]
        line += block.n_lines
        n_rows = block.n_lines - len(block.blank_lines)
        n_blank += sum(at - i < n_rows for i, at in enumerate(block.blank_lines))
    yield [follower.finish() for follower in followers]
    is_lone = len(layout.kinds) - layout.kinds.count("empty") == 1
    if is_lone and 0 < n_blank < (line - layout.first_line) / 3:
        note(f"{name}: skipped {n_blank} blank line(s) between the samples")


def _in_order(blocks: Iterator[bytes], layout: Layout, places: set[int]) -> Iterator[Block]:
    """Parse a few blocks ahead, so that reading and checking overlap with parsing."""
    first = list(islice(blocks, 2))
    if len(first) < 2:
        yield from (Block.parse(text, layout, places) for text in first)
        return
    pending: deque[Future[Block]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for text in chain(first, blocks):
            pending.append(pool.submit(Block.parse, text, layout, places))
            if len(pending) > 2 * _THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


class _Follower:
    """Takes one channel's rows up to the first without a sample. Only a footer may follow that."""

    def __init__(self, layout: Layout, places: Sequence[int], name: str) -> None:
        self._layout, self._places, self._name = layout, places, name
        # The latest rows wait until it is known whether the last of them is a total.
        self._held: Columns = [np.empty(0) for _ in places]
        self._sum, self._earlier = 0.0, self._held[0]
        self._fault: str | None = None

    @np.errstate(all="ignore")
    def take(self, block: Block, first_line: int) -> Columns:
        columns = [block.values[place] for place in self._places]
        bad = ~np.logical_and.reduce([np.isfinite(column) for column in columns])
        end = 0 if self._fault else int(bad.argmax()) if bad.any() else len(bad)
        ready = [column[:0] for column in columns]
        if end:
            ready, self._held = self._held, [column[:end] for column in columns]
            self._sum, self._earlier = self._sum + float(self._held[0].sum()), ready[0]
        if end < len(bad):
            self._fault = self._fault or self._describe(block, end, first_line)
            filled = end + np.flatnonzero(~np.isnan(columns[0][end:]))
            if any(self._is_sample(block, row) for row in filled[:_MOST_FOOTER_LINES]) or (
                np.isfinite(columns[0][filled[_MOST_FOOTER_LINES:]]).any()
            ):
                raise BearingfastError(f"{self._fault}; correct that line, or cut the file there")
        return ready

    def finish(self) -> Columns:
        signal = self._held[0]
        if self._fault and len(signal):
            note(f"{self._name}: the samples end before {self._fault}")
        if len(signal) and _is_total(
            signal[-1], self._sum - signal[-1], [self._earlier, signal[:-1]]
        ):
            note(f"{self._name}: the last row is left out, as the total of the rows above it")
            return [column[:-1] for column in self._held]
        return self._held

    def _is_sample(self, block: Block, row: int) -> bool:
        place, line = self._places[0], block.rows[row][1].decode(errors="replace")
        value = block.values[place][row]
        if SUMMARY.search(line) or _is_total(value, self._sum, [self._earlier, self._held[0]]):
            return False
        cell = "".join(self._layout.cells(line)[place : place + 1])
        return bool(np.isfinite(value) or _SAMPLE.match(cell))

    def _describe(self, block: Block, row: int, first_line: int) -> str:
        at, line = block.rows[row]
        layout = replace(self._layout, around={})
        cells = layout.cells(line.decode(errors="replace"))
        place = next(i for i in self._places if not np.isfinite(block.values[i][row]))
        if len(cells) < layout.least_cells or (
            any(cells[len(layout.kinds) :][:1]) and layout.kinds[-1] != "text"
        ):
            problem = f"has {len(cells)} cell(s) where the other rows have {len(layout.kinds)}"
            problem += f" ({line.decode(errors='replace').strip()[:40]!r})"
        elif cells[place]:
            problem = f"column {place + 1} holds {cells[place][:40]!r}, which is not a number"
        else:
            problem = f"column {place + 1} is empty"
        return f"line {first_line + at}: {problem}"


@np.errstate(all="ignore")
def _is_total(value: float, total: float, before: Sequence[NDArray[np.float64]]) -> bool:
    """Whether a value matches the sum above it more closely than a sample would by chance."""
    if not (total and abs(value / total - 1) < 1e-2 and sum(map(len, before)) >= 8):
        return False
    peak = np.abs(np.concatenate(before)).max()
    exact = abs(value / total - 1) < 1e-6 and abs(value) > 1e-3 * peak and value % 1 != 0
    return bool(abs(value) > peak or exact)
