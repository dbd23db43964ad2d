"""Excel and OpenDocument workbooks, through fastexcel. Each sheet is read as a table of text."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import fastexcel
import polars as pl

from bearingfast.errors import BearingfastError
from bearingfast.io.arrays import is_long
from bearingfast.io.channel import Channel
from bearingfast.io.limits import MAX_CELLS, MAX_LOADED_BYTES, check_size
from bearingfast.io.text.delimited import NoNumbersError, table_channels
from bearingfast.io.text.source import Text


@contextmanager
def channels(path: Path, decimal: str | None) -> Iterator[list[Channel]]:
    check_size(path.stat().st_size, MAX_LOADED_BYTES // 8, "bytes")
    found = {}
    for name, sheet in sheets(path.read_bytes()):
        one_line = sheet.select(pl.all().str.replace_all(r"[\r\n]+", " "))
        text = one_line.write_csv(include_header=False, separator=";", line_terminator=";\n")
        with suppress(NoNumbersError):
            found[name] = table_channels(
                Text(io.BytesIO(text.encode()), "utf-8"), decimal, str(path)
            )
    # A short sheet beside a long one holds settings or notes.
    longest = max((own[0].length for own in found.values() if own), default=0)
    found = {name: own for name, own in found.items() if own and is_long(own[0].length, longest)}
    yield [
        replace(channel, name=f"{name}/{channel.name}") if len(found) > 1 else channel
        for name, own in found.items()
        for channel in own
    ]


def sheets(raw: bytes) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each sheet that is not empty, from its first row, with every cell as text."""
    _check_unpacked_size(raw)
    try:
        book = fastexcel.read_excel(raw)
    except fastexcel.FastExcelError:
        raise BearingfastError(
            "is an office document but no workbook, or is damaged or has a password; save it again "
            "as XLSX or CSV"
        ) from None
    for name in book.sheet_names:
        text, numbers = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
            for kind in ("string", "float")
        )
        if text.height:
            yield name, pl.DataFrame(list(map(_with_all_digits, text, numbers)))


def _with_all_digits(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, fastexcel rounds a number to nine decimals."""
    rounded = text.cast(pl.Float64, strict=False) != numbers
    return numbers.cast(pl.String).zip_with(rounded.fill_null(False), text)


def _check_unpacked_size(raw: bytes) -> None:
    """A sheet is held as the whole rectangle around its cells, however few are filled."""
    if not zipfile.is_zipfile(file := io.BytesIO(raw)):
        return
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        check_size(sum(m.file_size for m in members), MAX_LOADED_BYTES, "bytes when unpacked")
        for member in members:
            with archive.open(member) as part:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                width = sum((letter - 64) * 26**i for i, letter in enumerate(corner[1][::-1]))
                check_size(width * int(corner[2]), MAX_CELLS, "cells up to a sheet's last one")
