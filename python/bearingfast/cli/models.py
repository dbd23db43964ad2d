"""Opens a model for the commands that use one."""

from pathlib import Path
from typing import TYPE_CHECKING

from bearingfast.cli.common import note

if TYPE_CHECKING:
    from bearingfast.deploy.predictor import TrainedModel


def open_model(path: Path) -> "TrainedModel":
    """Without torch, unless the file holds no graph."""
    from bearingfast.deploy.predictor import NeedsTorchError, Predictor

    try:
        return Predictor(path)
    except NeedsTorchError:
        from bearingfast.training.classifier import load

        note(f"note: {path} holds no graph, so it starts slowly, with torch")
        return load(path)
