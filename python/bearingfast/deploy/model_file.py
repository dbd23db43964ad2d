"""The model file: safetensors with one metadata key of sorted JSON. Nothing is unpickled."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from bearingfast._files import StrPath, write_whole
from bearingfast.errors import BearingfastError

FORMAT_VERSION = 2
MAX_FILE_BYTES = 2**30
MAX_HEADER_BYTES = 2**22

_KEY = "bearingfast"
_GRAPH = "graph.onnx"
Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class ModelFile:
    """What a model file holds. Version 1, and a network that cannot be exported, have no graph."""

    header: dict[str, Any]
    tensors: Tensors
    graph: bytes | None
    version: int = FORMAT_VERSION


def write_model(path: StrPath, model: ModelFile) -> None:
    tensors = model.tensors
    if model.graph:
        tensors = tensors | {_GRAPH: np.frombuffer(model.graph, np.uint8)}
    digest = _digest(model.header, tensors)
    header = model.header | {"format_version": model.version, "sha256": digest}
    content = save(tensors, {_KEY: json.dumps(header, sort_keys=True)})
    if len(content) > MAX_FILE_BYTES:
        raise BearingfastError(
            f"{path}: the model has {len(content):,} bytes and the limit is {MAX_FILE_BYTES:,}; "
            "use a smaller network or shorter windows"
        )
    with write_whole(path) as scratch:
        scratch.write_bytes(content)


def is_model_file(path: StrPath) -> bool:
    """Whether the file starts as safetensors does: a length, then a JSON object."""
    with Path(path).open("rb") as file:
        start = file.read(10)
    return start[4:] == b'\0\0\0\0{"'


def read_header(path: StrPath) -> dict[str, Any]:
    """A model's metadata, with its format version and whether it runs without torch."""
    model = read_model(path)
    return model.header | {"format_version": model.version, "needs_torch": not model.graph}


def read_model(path: StrPath) -> ModelFile:
    """The file's contents, checked against the digest that was saved with them."""
    _check_sizes(Path(path))
    with blaming(path):
        file = safe_open(path, framework="numpy")
    with file:
        if (text := (file.metadata() or {}).get(_KEY)) is None:
            raise _foreign(path)
        with blaming(path):
            header = json.loads(text)
            version = header.pop("format_version")
            if not version > FORMAT_VERSION:
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                return _checked(header, tensors, version)
    raise BearingfastError(
        f"{path}: model format {version} is newer than this bearingfast reads "
        f"({FORMAT_VERSION}); upgrade bearingfast"
    )


def _checked(header: dict[str, Any], tensors: Tensors, version: int) -> ModelFile:
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"there is no format {version}")
    if header.pop("sha256") != _digest(header, tensors):
        raise ValueError("its contents do not match their checksum")
    if (version == 1) != ("scoring" not in header):
        raise ValueError(f"its contents are not those of format {version}")
    graph = tensors.pop(_GRAPH).tobytes() if _GRAPH in tensors else None
    return ModelFile(header, tensors, graph, version)


@contextmanager
def blaming(path: StrPath) -> Iterator[None]:
    """Call the file damaged if the block fails. The parsers raise errors of any type."""
    try:
        yield
    except (OSError, ImportError):
        raise
    except Exception as error:
        raise _damaged(path, " ".join(str(error).split()) or type(error).__name__) from error


def _damaged(path: StrPath, cause: object) -> BearingfastError:
    return BearingfastError(
        f"{path}: the model file is damaged ({str(cause)[:200]}); copy it again or retrain"
    )


def _foreign(path: StrPath) -> BearingfastError:
    return BearingfastError(f"{path}: not a bearingfast model; make one with `bearingfast train`")


def _check_sizes(path: Path) -> None:
    if not path.is_file():
        raise BearingfastError(f"{path}: no such model file; check the path")
    if not is_model_file(path):
        raise _foreign(path)
    with path.open("rb") as file:
        header_bytes = int.from_bytes(file.read(8), "little")
    for part, size, limit in (
        ("file", path.stat().st_size, MAX_FILE_BYTES),
        ("header", header_bytes, MAX_HEADER_BYTES),
    ):
        if size > limit:
            raise _damaged(path, f"its {part} has {size:,} bytes and the limit is {limit:,}")


def _digest(header: dict[str, Any], tensors: Tensors) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{tensor.dtype}{tensor.shape}".encode())
        digest.update(np.ascontiguousarray(tensor).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
