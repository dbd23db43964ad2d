"""A user's own network, named as "module:Class"."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from torch import nn

from bearingfast.errors import BearingfastError
from bearingfast.features.pipeline import Floats
from bearingfast.models.table import ARCHITECTURES, Architecture
from bearingfast.training.classifier import FaultClassifier

_READS = {"series": ("signal", "modes", None), "graph": (None, "signal", "spectra")}
"""The class attributes that choose a network's inputs, and their values, the default first."""


@contextmanager
def available(model: str) -> Iterator[None]:
    """Inside the block, "module:Class" is a row of the models' table. Other names pass through."""
    if ":" not in model or model in ARCHITECTURES:
        yield
        return
    ARCHITECTURES[model] = _architecture(model)
    try:
        yield
    except BearingfastError:
        raise
    except Exception as error:
        raise BearingfastError(
            f"{model}: {_described(error, model)}; a network is built from `Sizes`, and maps "
            "`Inputs` to logits of the shape (batch, sizes.n_classes)"
        ) from error
    finally:
        del ARCHITECTURES[model]


def check_logits(clf: FaultClassifier, windows: Floats) -> None:
    """Refuse a fitted network with logits to spare, which its loss does not mind."""
    logits = clf.network_(clf.network_inputs(windows))  # type: ignore[misc]
    if logits.shape != (len(windows), len(clf.classes_)):
        raise ValueError(f"{logits.shape[1]} logits for {len(clf.classes_)} classes")


def _architecture(model: str) -> Architecture:
    module, _, name = model.rpartition(":")
    # An installed command, unlike `python`, does not look in the working folder.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        network = getattr(import_module(module.removesuffix(".py")), name)
    except Exception as error:
        raise BearingfastError(
            f"{model}: {_described(error, model)}; write module:Class, for a module that is "
            "installed or in the working folder"
        ) from error
    if not (isinstance(network, type) and issubclass(network, nn.Module)):
        raise BearingfastError(f"{model}: is no subclass of torch.nn.Module; name the network")
    reads = {key: getattr(network, key, values[0]) for key, values in _READS.items()}
    for key, values in _READS.items():
        if reads[key] not in values:
            raise BearingfastError(f"{model}: {key} must be one of {values}, not {reads[key]!r}")
    return Architecture(network, **reads)  # type: ignore[arg-type]


def _described(error: Exception, model: str) -> str:
    """The error in one line, with the last line of the user's module that led to it."""
    file = f"{model.partition(':')[0].removesuffix('.py').rpartition('.')[2]}.py"
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if Path(frame.filename).name == file]
    where = f" in line {lines[-1]}" if lines else ""
    return f"{type(error).__name__}{where}: {' '.join(str(error).split())[:200]}"
