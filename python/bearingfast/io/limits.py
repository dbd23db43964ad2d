"""The sizes past which a file is refused before memory is spent on it."""

from bearingfast.errors import BearingfastError

MAX_SAMPLES = 2**28
"""Of one channel held in memory: 87 minutes at 51.2 kHz."""
MAX_STREAMED_SAMPLES = 2**34
"""Of one channel read in parts."""
MAX_LOADED_BYTES = 2**31
"""Of a file that cannot be read in parts, packed or unpacked."""
MAX_HEADER_BYTES = 2**20
"""Of the text above the samples, and of one row."""
MAX_ROW_GROUP_VALUES = 2**27
"""Of one list column in one row group of Parquet, which is unpacked whole."""
MAX_CELLS = 2**25
"""Of one sheet of a workbook."""
MAX_CHANNELS = 100_000
MAX_MANIFEST_BYTES = 2**27


def check_size(size: int, limit: int, what: str) -> None:
    """Refuse a size past its limit. `what` is the unit, such as "bytes"."""
    if size > limit:
        raise BearingfastError(
            f"is too large: {size:,} {what}, and the limit is {limit:,}; split it up"
        )
