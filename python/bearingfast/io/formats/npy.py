"""NumPy's NPY and NPZ. Nothing is unpickled."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from bearingfast.errors import BearingfastError
from bearingfast.io.arrays import from_arrays
from bearingfast.io.channel import Channel
from bearingfast.io.limits import MAX_LOADED_BYTES, check_size

_MOST_UNMAPPED_BYTES = 2**22


class _Mapped:
    """An array on disk, mapped anew for each slice so that pages once read are let go."""

    def __init__(self, whole: "np.memmap[Any, Any]", field: str | None) -> None:
        self._whole, self._field = whole, field
        view = whole[field] if field else whole
        self.shape, self.dtype, self.size = view.shape, view.dtype, view.size

    def __getitem__(self, index: Any) -> NDArray[Any]:
        whole = self._whole
        order: Any = "C" if whole.flags.c_contiguous else "F"
        fresh = np.memmap(str(whole.filename), whole.dtype, "r", whole.offset, whole.shape, order)
        return np.array((fresh[self._field] if self._field else fresh)[index])


@contextmanager
def channels(path: Path) -> Iterator[list[Channel]]:
    with path.open("rb") as file:
        if file.read(2) == b"PK":
            yield from_arrays(dict(_unzip(path)))
            return
        file.seek(0)
        shape, dtype = _header(file)
        needed = file.tell() + math.prod(shape) * dtype.itemsize
    if dtype.hasobject:
        raise BearingfastError("holds pickled objects, which are unsafe to open; save numbers")
    _check_complete(path.stat().st_size, needed)
    if needed <= _MOST_UNMAPPED_BYTES:
        array = np.load(path)
        yield from_arrays({f or "data": array[f or ...] for f in array.dtype.names or (None,)})
    else:
        whole = npy.open_memmap(path, "r")
        yield from_arrays({f or "data": _Mapped(whole, f) for f in whole.dtype.names or (None,)})


def _header(file: Any) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """Version 3 differs from 2 in the encoding of its fields' names, which this gets wrong."""
    old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    return shape, dtype


def _check_complete(size: int, needed: int) -> None:
    if size < needed:
        raise BearingfastError(
            f"is cut short: it has {size:,} of the {needed:,} bytes that it declares; copy it again"
        )


def _unzip(path: Path) -> Iterator[tuple[str, NDArray[Any]]]:
    import zipfile

    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if m.filename.endswith(".npy")]
        check_size(sum(m.file_size for m in members), MAX_LOADED_BYTES, "bytes when unpacked")
        for member in members:
            with archive.open(member) as file:
                shape, dtype = _header(file)
                if dtype.hasobject:
                    continue
                _check_complete(member.file_size, math.prod(shape) * dtype.itemsize)
                file.seek(0)
                array, name = npy.read_array(file), member.filename.removesuffix(".npy")
            if dtype.names:
                yield from ((f"{name}.{field}", array[field]) for field in dtype.names)
            else:
                yield name, array
