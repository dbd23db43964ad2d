"""Excel and OpenDocument workbooks through polars, which reads them with calamine."""

import re
from collections.abc import Iterator

SIGNATURE = rb"\xd0\xcf\x11\xe0|PK\x03\x04.*(Content_Types|xl/|docProps/|_rels/|opendocument)"


def is_workbook(start: bytes) -> bool:
    return bool(re.match(SIGNATURE, start[:512], re.DOTALL))


def text_sheets(raw: bytes) -> Iterator[list[list[str]]]:
    """Each sheet's cells as text."""
    import polars as pl

    sheets = pl.read_excel(
        raw,
        sheet_id=0,
        has_header=False,
        infer_schema_length=0,
        drop_empty_rows=False,
        raise_if_empty=False,
    )
    for sheet in sheets.values():
        yield [[(cell or "").strip() for cell in row] for row in sheet.iter_rows()]
