"""MATLAB files: versions 4 to 7 through scipy, and 7.3, which is HDF5, through h5py."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from bearingfast.errors import BearingfastError, import_extra
from bearingfast.io.arrays import from_arrays, is_unit_name, stated_rates
from bearingfast.io.channel import Channel
from bearingfast.io.limits import MAX_CHANNELS, MAX_LOADED_BYTES, MAX_SAMPLES, check_size
from bearingfast.io.reading import has_hdf5_signature

_MAX_DEPTH = 16
_MOST_LETTERS = 64
"""Of a text that may state a rate or a unit."""


@contextmanager
def channels(path: Path) -> Iterator[list[Channel]]:
    with path.open("rb") as file:
        header = file.read(128)
        is_hdf5 = has_hdf5_signature(file)
    if is_hdf5 or header.startswith(b"MATLAB 7.3"):
        with import_extra("h5py", extra="formats").File(path, "r", locking=False) as root:
            arrays: dict[str, Any] = {}
            _gather_hdf5("", root, arrays, set())
            yield from_arrays(arrays)
        return

    from scipy.io import loadmat

    from bearingfast.io.formats.mat5 import load_variables

    check_size(path.stat().st_size, MAX_LOADED_BYTES, "bytes")
    if order := {b"IM": "<", b"MI": ">"}.get(header[126:]):
        variables = load_variables(path, order)
    elif b"\0" in header[:4]:  # Version 4 has no signature, but starts with a small number.
        variables = loadmat(path, appendmat=False)
    else:
        raise BearingfastError("is cut short or not a MATLAB file; copy or export it again")
    named = ((name, value) for name, value in variables.items() if not name.startswith("__"))
    found = from_arrays(dict(pair for name, value in named for pair in _flatten(name, value)))
    if not found and "__function_workspace__" in variables:
        raise BearingfastError("holds a MATLAB table or object; save its columns as plain arrays")
    yield found


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The arrays inside structs and cells, under dotted names."""
    if not isinstance(value, np.ndarray) or type(value).__name__ == "MatlabOpaque":
        return
    if not (value.dtype.names or value.dtype.hasobject):
        yield name, value
        return
    items = value.ravel()
    for i, item in enumerate(items):
        own = name if len(items) == 1 else f"{name}[{i}]"
        if not value.dtype.names:
            yield from _flatten(own, item)
            continue
        for field in value.dtype.names:
            title = np.asarray(item[field])
            if field.lower() == "name" and title.dtype.kind == "U" and title.size == 1:
                own = f"{own}.{title.item()}"
        for field in value.dtype.names:
            yield from _flatten(f"{own}.{field}", item[field])


def _gather_hdf5(name: str, node: Any, arrays: dict[str, Any], seen: set[Any]) -> None:
    h5py = import_extra("h5py", extra="formats")
    if node.id in seen or name.count(".") > _MAX_DEPTH:
        return
    seen.add(node.id)
    check_size(len(seen), MAX_CHANNELS, "variables")
    for key in node.attrs:
        if stated_rates({key: 0.5}) or is_unit_name(key):
            arrays[f"{name}.{key}".lstrip(".")] = np.asarray(node.attrs[key])
    if isinstance(node, h5py.Group):
        for key in node:
            # "#refs#" is reached through the cells that point into it. Links may leave the file.
            if not key.startswith("#") and isinstance(node.get(key, getlink=True), h5py.HardLink):
                _gather_hdf5(f"{name}.{key}".lstrip("."), node[key], arrays, seen)
    elif not isinstance(node, h5py.Dataset) or node.external or node.is_virtual:
        return
    elif h5py.check_ref_dtype(node.dtype):
        check_size(node.size, MAX_CHANNELS, "cells")
        for i, reference in enumerate(node[...].ravel()):
            _gather_hdf5(f"{name}[{i}]", node.file[reference], arrays, seen)
    elif h5py.check_string_dtype(node.dtype) and node.size == 1:
        arrays[name] = np.asarray(node.asstr(errors="replace")[...], str)
    elif node.attrs.get("MATLAB_class") in (b"char", "char"):
        if node.size <= _MOST_LETTERS:
            arrays[name] = np.asarray(
                node[...].astype("<u2").tobytes().decode("utf-16-le", "replace")
            )
    elif not (
        node.attrs.get("MATLAB_class") in (b"logical", "logical")
        or "MATLAB_empty" in node.attrs
        or "MATLAB_object_decode" in node.attrs
    ):
        if node.size and not node.id.get_storage_size():
            raise BearingfastError(
                f"{name!r} declares {node.size:,} values but holds none; export it again"
            )
        check_size(math.prod(node.chunks or ()), MAX_SAMPLES // 4, "values in one chunk")
        arrays[name] = node
