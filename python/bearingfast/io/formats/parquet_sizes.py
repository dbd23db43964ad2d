"""The counts in a Parquet file's footer, which polars does not show. It is Thrift, compact."""

import io
from pathlib import Path
from typing import Any, BinaryIO

from bearingfast.io.limits import MAX_MANIFEST_BYTES, check_size

# Field numbers in parquet.thrift
_ROW_GROUPS, _COLUMNS, _META_DATA, _NUM_VALUES = 4, 1, 3, 5


def most_values(path: Path) -> int:
    """The most values that one column has in one row group, those inside lists included."""
    with path.open("rb") as file:
        file.seek(-8, io.SEEK_END)
        length = int.from_bytes(file.read(4), "little")
        check_size(length, MAX_MANIFEST_BYTES, "bytes in its footer")
        file.seek(-8 - length, io.SEEK_END)
        footer = _struct(io.BytesIO(file.read(length)))
    columns = (column for group in footer[_ROW_GROUPS] for column in group[_COLUMNS])
    return max((column[_META_DATA][_NUM_VALUES] for column in columns), default=0)


def _struct(file: BinaryIO) -> dict[int, Any]:
    fields, number = {}, 0
    while head := file.read(1)[0]:
        number = number + (head >> 4) if head >> 4 else _varint(file) >> 1
        # A field that is true or false says so in its type.
        fields[number] = _value(file, head & 15) if head & 15 > 2 else head & 15 == 1
    return fields


def _value(file: BinaryIO, kind: int) -> Any:
    match kind:
        case 4 | 5 | 6:  # integers, with the sign in the lowest bit
            return _varint(file) >> 1
        case 8:
            return file.read(_varint(file))
        case 9 | 10:
            head = file.read(1)[0]
            count = head >> 4 if head >> 4 < 15 else _varint(file)
            return [_value(file, head & 15) for _ in range(count)]
        case 12:
            return _struct(file)
    return file.read(8 if kind == 7 else 1)[0]


def _varint(file: BinaryIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        value |= ((byte := file.read(1)[0]) & 127) << shift
        if byte < 128:
            break
    return value
