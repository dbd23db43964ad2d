"""Opens a model for the commands that use one."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bearingfast.cli.common import note
from bearingfast.errors import BearingfastError

if TYPE_CHECKING:
    from bearingfast.deploy.predictor import TrainedModel

Network = Annotated[
    str | None,
    typer.Option(metavar="MODULE:CLASS", help="Your own network, if the model file needs it."),
]


def open_model(path: Path, network: str | None = None) -> "TrainedModel":
    """Without torch, unless the file holds no graph. A file alone never causes an import."""
    from bearingfast.deploy.model_file import read_header
    from bearingfast.deploy.predictor import NeedsTorchError, Predictor

    try:
        return Predictor(path)
    except NeedsTorchError:
        needed = str(read_header(path).get("architecture"))
    if ":" in needed and needed != network:
        raise BearingfastError(f"{path}: {needs_network(needed)}")
    from bearingfast.evaluation.own_network import available
    from bearingfast.training.classifier import load

    note(f"note: {path} holds no graph, so it starts slowly, with torch")
    with available(needed):
        return load(path)


def needs_network(name: str) -> str:
    """What to say of a model whose network has no graph."""
    return (
        "its network cannot be exported, as when it uses len(x) for x.shape[0] or branches on the "
        f"data; `predict` and `monitor` run it with --network {name}"
    )
