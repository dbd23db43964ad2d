"""Text in any encoding and with any line ends, as its first lines and as blocks of UTF-8."""

import io
import re
from collections.abc import Iterator
from typing import IO, Any, BinaryIO

from bearingfast.io.limits import MAX_HEADER_BYTES, MAX_LOADED_BYTES, check_size
from bearingfast.io.text.cells import encoding_of

BLOCK_BYTES = 2**20


class Text:
    """A seekable file of text."""

    def __init__(self, file: BinaryIO, encoding: str | None = None) -> None:
        self._file = file
        self.size = file.seek(0, io.SEEK_END)
        file.seek(0)
        start = file.read(2**13)
        self._encoding = encoding or encoding_of(start)
        # Digits and line ends are the same bytes in most encodings, and then need no decoding.
        self._plain = b"\0" not in start and b"\n" in start and not re.search(rb"\r[^\n]", start)

    def _decode(self, raw: bytes) -> str:
        return raw.decode(self._encoding, "replace").removeprefix("\ufeff")

    def lines(self, n_bytes: int) -> list[str]:
        """The whole lines among the first bytes."""
        self._file.seek(0)
        text = self._decode(self._file.read(n_bytes))
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        return lines if n_bytes >= self.size else lines[:-1]

    def all_lines(self) -> list[str]:
        check_size(self.size, MAX_LOADED_BYTES // 8, "bytes")
        return self.lines(self.size)

    def last_line(self) -> str:
        """What follows the last line end."""
        self._file.seek(max(0, self.size - 2**12) // 4 * 4)
        return re.split("[\r\n]", self._decode(self._file.read()))[-1]

    def blocks(self, skip: int) -> Iterator[bytes]:
        """All but the first `skip` lines, a megabyte of whole lines at a time."""
        self._file.seek(0)
        file: IO[Any] = self._file
        if not self._plain:
            file = io.TextIOWrapper(self._file, self._encoding, "replace")
        try:
            for _ in range(skip):
                file.readline()
            while block := file.read(BLOCK_BYTES):
                block += (rest := file.readline(MAX_HEADER_BYTES + 1))
                check_size(len(rest), MAX_HEADER_BYTES, "bytes or more in one line")
                if isinstance(block, str):
                    yield block.removeprefix("\ufeff").encode()
                else:
                    yield block if block.isascii() else self._decode(block).encode()
        finally:
            if isinstance(file, io.TextIOWrapper) and not file.closed:
                file.detach()
