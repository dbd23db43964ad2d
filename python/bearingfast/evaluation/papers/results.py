"""results.json: every finished fit, with its seed, settings and versions."""

import json
import platform
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import bearingfast
from bearingfast._files import write_whole
from bearingfast.errors import BearingfastError
from bearingfast.evaluation.papers.spec import Setting

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Fit:
    """One setting under one seed, after its last epoch. Accuracies are percentages."""

    setting: str
    seed: int
    accuracy: dict[str, float]
    """By the name of the test set."""
    final_loss: float
    settled_epoch: int
    """From this epoch on, training accuracy stays within one point of its last value."""
    cpu_seconds: float
    """Of the fit, features included, summed over threads."""
    parameters: int
    extras: dict[str, Any] = field(default_factory=dict)
    """For seed 0, whatever the paper plots or counts."""


@dataclass
class Results:
    paper: str
    versions: dict[str, str]
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By name: the setting, its protocol and recipe, the classes, and the windows' SHA-256."""
    fits: list[Fit] = field(default_factory=list)
    format_version: int = FORMAT_VERSION

    def of(self, setting: Setting) -> list[Fit]:
        """The finished fits of one setting, by seed."""
        name = setting.name
        return sorted((fit for fit in self.fits if fit.setting == name), key=lambda fit: fit.seed)

    def save(self, path: Path) -> None:
        text = json.dumps(asdict(self), separators=(",", ":"))
        with write_whole(path) as scratch:
            # One record a line, for people and for diffs.
            scratch.write_text(text.replace('{"setting":', '\n{"setting":') + "\n", "utf-8")

    @classmethod
    def load(cls, path: Path) -> "Results":
        try:
            fields = json.loads(path.read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise ValueError("a newer format")
            return cls(**fields | {"fits": [Fit(**fit) for fit in fields["fits"]]})
        except (ValueError, KeyError, TypeError) as error:
            raise BearingfastError(
                f"{path}: is damaged, from a newer version or not written by `reproduce`; "
                "choose another folder or pass `overwrite`"
            ) from error


def current_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("torch", "torch-geometric", "numpy")}
    return {"bearingfast": bearingfast.__version__, "python": platform.python_version()} | libraries
