"""Runs a torch model as it is, or turns it into the ONNX graph that a model file carries."""

import io
import json
import logging
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, suppress
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bearingfast.deploy.graph import OUTPUTS, Graph
from bearingfast.features.pipeline import Floats, Pipeline
from bearingfast.models.whole import Features, WholeModel, network_inputs
from bearingfast.training.featurize import as_tensors

_OPSET = 18
_ONE_AT_A_TIME = threading.Lock()
"""torch's exporters keep their state in globals."""


class TorchRunner:
    """The forward pass in torch, for a model that has no graph."""

    def __init__(self, whole: WholeModel) -> None:
        self.whole, self.feature_names = whole, whole.feature_names

    def __call__(self, features: Mapping[str, Floats]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        tensors = as_tensors(features, self.whole.architecture, self.whole.bank)
        with torch.inference_mode():
            probabilities, familiar = self.whole(tensors)
        return probabilities.numpy(), familiar.numpy()


class _Standalone(nn.Module):
    """The model with its own search of the bank, so that the graph needs nothing beside it."""

    def __init__(self, whole: WholeModel) -> None:
        super().__init__()
        self.whole = whole

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        features = dict(zip(self.whole.feature_names, inputs, strict=True))
        architecture, bank = self.whole.architecture, self.whole.bank
        if architecture and architecture.graph and bank:
            points, queries = bank.points.double(), features[architecture.graph].double()
            closeness = queries @ (2 * points.T) - points.square().sum(dim=1)
            features["neighbors"] = closeness.topk(bank.n_neighbors, dim=1).indices
        return self.answer(features)

    def answer(self, features: Features) -> tuple[Tensor, Tensor]:
        probabilities, familiar = self.whole(features)
        return probabilities.float(), familiar


class _NetworkAlone(_Standalone):
    """For a check alone: on noise the whole model is unsure, whatever its network says."""

    def answer(self, features: Features) -> tuple[Tensor, Tensor]:
        whole = self.whole
        assert whole.architecture is not None
        assert whole.network is not None
        logits = whole.network(network_inputs(whole.architecture, whole.bank, features))
        return logits, logits[:, 0] > 0


def make_graph(whole: WholeModel, header: Mapping[str, Any], *, patient: bool) -> Graph | None:
    """The model as a graph that gives torch's answers at any batch size, if one can be made.

    Tracing takes a fraction of a second. Where it fails, `patient` spends seconds on torch.export.
    """
    pipeline = Pipeline(**header["pipeline"])
    windows = np.random.default_rng(0).standard_normal((9, pipeline.frame_length))
    batches = [pipeline.features(part, whole.feature_names) for part in np.split(windows, [3, 4])]
    # The tests hold our own networks to their graphs.
    foreign = whole.network and not type(whole.network).__module__.startswith("bearingfast.")
    for exporter in [_trace, _capture] if patient else [_trace]:
        # A user's network can make an exporter or onnxruntime fail with any type of error.
        with suppress(Exception):
            if foreign:
                _checked(_NetworkAlone(whole), exporter, batches, header)
            return _checked(_Standalone(whole), exporter, batches, header)
    return None


def _checked(
    model: nn.Module,
    exporter: Callable[..., Any],
    batches: list[dict[str, Floats]],
    header: Mapping[str, Any],
) -> Graph:
    """The graph made from the first batch, if it gives the model's answers to the others."""
    with _ONE_AT_A_TIME, _hushed():
        proto = exporter(model.eval(), {k: torch.tensor(v) for k, v in batches[0].items()})
    graph = Graph(_labelled(proto, header))
    for batch in batches[1:]:
        found = graph({name: batch[name] for name in graph.feature_names})[0]
        with torch.inference_mode():
            expected = model(*map(torch.tensor, batch.values()))[0].numpy()
        if found.shape != expected.shape or not np.allclose(found, expected, 1e-3, 1e-4):
            raise ValueError("the graph differs from the model")
    return graph


def _trace(model: nn.Module, inputs: dict[str, Tensor]) -> Any:
    import onnx

    # A trace keeps one side of a branch. In our code and torch's, branches ask only for shapes.
    warnings.filterwarnings("error", category=torch.jit.TracerWarning)  # type: ignore[attr-defined]
    warnings.filterwarnings("ignore", module=r"(bearingfast|torch|torch_geometric)\.")
    torch.onnx.utils.register_custom_op_symbolic("aten::mT", _swap_last_axes, _OPSET)
    file = io.BytesIO()
    torch.onnx.export(
        model,
        tuple(inputs.values()),
        file,  # type: ignore[arg-type]
        input_names=list(inputs),
        output_names=OUTPUTS,
        dynamic_axes={name: {0: "batch"} for name in (*inputs, *OUTPUTS)},
        opset_version=_OPSET,
        dynamo=False,
    )
    return onnx.load_from_string(file.getvalue())


def _swap_last_axes(graph: Any, x: Any) -> Any:
    rank = x.type().dim()
    return graph.op("Transpose", x, perm_i=[*range(rank - 2), rank - 1, rank - 2])


def _capture(model: nn.Module, inputs: dict[str, Tensor]) -> Any:
    batch = torch.export.Dim("batch")
    # On failure it prints the graph so far.
    with redirect_stderr(io.StringIO()):
        program = torch.onnx.export(
            model,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=OUTPUTS,
            dynamic_shapes=(tuple({0: batch} for _ in inputs),),
            verbose=False,
        )
    assert program is not None
    return program.model_proto


@contextmanager
def _hushed() -> Iterator[None]:
    """The exporters report on their own internals, which users can do nothing about."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)


def _labelled(proto: Any, header: Mapping[str, Any]) -> bytes:
    for node in proto.graph.node:
        # Stack traces, with the paths of the machine that made the graph.
        node.ClearField("metadata_props")
    about = {key: header[key] for key in ("classes", "sample_rate", "pipeline")}
    proto.metadata_props.add(key="bearingfast", value=json.dumps(about, sort_keys=True))
    return proto.SerializeToString()
