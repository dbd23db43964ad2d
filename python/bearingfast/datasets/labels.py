"""Gives listed recordings what training needs of them: a label each, and a usable speed or none."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from bearingfast.errors import BearingfastError
from bearingfast.io import Entry

_NAMED_COLUMNS = ("label", "condition", "bearing_id", "bearing", "rpm")


class Listed(Protocol):
    """A row of a manifest or of a preprocessed folder. Both build on `io.Facts`."""

    @property
    def name(self) -> str: ...
    @property
    def label(self) -> str | None: ...
    @property
    def rpm(self) -> float | None: ...
    @property
    def extra(self) -> Mapping[str, str]: ...


Row = TypeVar("Row", bound=Any)


def labelled(rows: Sequence[Row], label: str | None = None, rpm: float | None = None) -> list[Row]:
    """The rows with the column `label` as their label, and `rpm` where they state no speed.

    A row whose channel is "all" becomes one for each channel.
    """
    if rpm is not None and not 0 < rpm < math.inf:
        raise BearingfastError(f"`rpm` must be a finite speed above 0, not {rpm:g}")
    if label is None and rows and not any(row.label for row in rows):
        raise BearingfastError(
            f"{rows[0].name} and all other recordings have no labels; add the column label, or "
            "name another with `label`. For a history of machines that ran well, use "
            "`bearingfast trend`, which needs none"
        )
    found: list[Row] = []
    for row in rows:
        if row.rpm == 0:
            raise BearingfastError(f"{row.name}: rpm is 0; give the speed, or leave the cell empty")
        if label is not None:
            row = replace(row, label=_cell(row, label))
            if isinstance(row, Entry):  # What was wrong with the column label no longer matters.
                row = replace(row, problems={k: v for k, v in row.problems.items() if k != "label"})
        elif isinstance(row, Entry):
            row.required_label()
        row = row.filled(rpm=rpm)
        found += _channels(row) if isinstance(row, Entry) and row.channel == "all" else [row]
    return found


def _channels(entry: Entry) -> list[Any]:
    with suppress(BearingfastError):  # whoever reads the file reports that
        names = [recording.channel for recording in entry.read_channels()]
        return [replace(entry, channel=name, name=f"{entry.name} [{name}]") for name in names]
    return [entry]


def _cell(row: Listed, column: str) -> str:
    named = {name: value for name in _NAMED_COLUMNS if (value := getattr(row, name)) is not None}
    cells = {name.casefold(): value for name, value in (named | dict(row.extra)).items()}
    if (cell := cells.get(column.casefold(), "")) == "":
        filled = ", ".join(name for name, value in cells.items() if value != "")
        remedy = "fill it in" + " and run `preprocess` into a new folder" * (
            not isinstance(row, Entry)
        )
        raise BearingfastError(
            f"{row.name}: has nothing in a column {column!r}; {remedy}, or choose from {filled}"
        )
    return cell if isinstance(cell, str) else f"{cell:g}"
