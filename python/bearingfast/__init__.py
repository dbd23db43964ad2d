"""Rolling-bearing fault diagnosis from vibration.

Names load on first use, so that someone who only wants VMD never pays for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bearingfast.deploy.monitor import Monitor
    from bearingfast.deploy.predictor import Predictor
    from bearingfast.dsp import (
        VMD,
        frame,
        irfft,
        knn_graph,
        resample_angle,
        rfft,
        select_n_modes,
        spectrum,
        vmd,
    )
    from bearingfast.errors import BearingfastError
    from bearingfast.history import trend
    from bearingfast.io import Recording, read, read_manifest
    from bearingfast.physics import Bearing, diagnose
    from bearingfast.training.classifier import FaultClassifier, load

__all__ = [
    "VMD",
    "Bearing",
    "BearingfastError",
    "FaultClassifier",
    "Monitor",
    "Predictor",
    "Recording",
    "diagnose",
    "frame",
    "irfft",
    "knn_graph",
    "load",
    "read",
    "read_manifest",
    "resample_angle",
    "rfft",
    "select_n_modes",
    "spectrum",
    "trend",
    "vmd",
]

_HOMES = {
    "_core": ["__version__"],
    "errors": ["BearingfastError"],
    "dsp": [
        "VMD",
        "frame",
        "irfft",
        "knn_graph",
        "resample_angle",
        "rfft",
        "select_n_modes",
        "spectrum",
        "vmd",
    ],
    "io": ["Recording", "read", "read_manifest"],
    "physics": ["Bearing", "diagnose"],
    "history": ["trend"],
    "training.classifier": ["FaultClassifier", "load"],
    "deploy.monitor": ["Monitor"],
    "deploy.predictor": ["Predictor"],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = value = getattr(import_module(f"{__name__}.{module}"), name)
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
