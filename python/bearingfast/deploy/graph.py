"""A model's ONNX graph, checked and then run by onnxruntime."""

import runpy
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bearingfast.features.pipeline import Floats

OUTPUTS = ["probabilities", "familiar"]


class Graph:
    """From a batch's features to its class probabilities and familiarity.

    Raises `ValueError` for a graph that could reach beyond its own bytes, or never end.
    """

    def __init__(self, content: bytes) -> None:
        import onnxruntime

        _check(_model_proto().FromString(content))
        options = onnxruntime.SessionOptions()
        # Callers share a batch among threads of their own. These would spin, and hang in a fork.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.load_model_format", "ONNX")
        self.content = content
        self._session = onnxruntime.InferenceSession(
            content, options, ["CPUExecutionProvider"], enable_fallback=False
        )
        self.feature_names = [entry.name for entry in self._session.get_inputs()]

    def __call__(self, features: Mapping[str, Floats]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        probabilities, familiar = self._session.run(OUTPUTS, features)
        return probabilities, familiar

    def __reduce__(self) -> tuple[type["Graph"], tuple[bytes]]:
        return Graph, (self.content,)


@cache
def _model_proto() -> Any:
    """ONNX's schema alone, since importing its package takes longer than a whole prediction."""
    package = find_spec("onnx")
    assert package is not None
    assert package.origin is not None
    return runpy.run_path(str(Path(package.origin).with_name("onnx_ml_pb2.py")))["ModelProto"]


def _check(message: Any) -> None:
    kind = message.DESCRIPTOR.name
    if kind == "TensorProto":
        if message.data_location or message.external_data:
            raise ValueError("its graph points at other files")
    elif kind == "NodeProto" and (message.domain or message.op_type == "Loop"):
        raise ValueError(f"its graph has a custom operator or a loop: {message.op_type}")
    elif kind != "ValueInfoProto":
        for field, value in message.ListFields():
            if field.message_type:
                for part in [value] if hasattr(value, "ListFields") else value:
                    _check(part)
