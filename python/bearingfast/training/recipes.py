"""How a model is trained: as its paper states, or for few windows, noise and other speeds."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal, get_args

from bearingfast.errors import BearingfastError
from bearingfast.features.pipeline import PIPELINES, Pipeline
from bearingfast.models.blocks import ACTIVATIONS
from bearingfast.models.table import ARCHITECTURES

Optimizer = Literal["adam", "adagrad", "adadelta", "muon"]

NEAREST = "nearest"


@dataclass(frozen=True)
class Recipe:
    """Every setting of a fit. Vary one with `dataclasses.replace(get_recipe(...), ...)`.

    Give either `epochs`, passes over the windows as they are under a cosine decay, or
    `steps`, class-balanced batches that are augmented afresh under a one-cycle schedule.
    """

    name: str
    pipeline: Pipeline
    epochs: int = 0
    steps: int = 0
    batch_size: int = 64
    optimizer: Optimizer = "adam"
    learning_rate: float = 1e-3
    label_smoothing: float = 0.0
    activation: str = "relu"
    graph_widths: tuple[int, ...] = (512, 256)
    experts: bool = False
    """Whether the spectral experts vote beside the network."""
    n_neighbors: int = 9
    fuse_blocks: bool = False
    stem_pool: int = 1

    def __post_init__(self) -> None:
        for name, least in (("epochs", 0), ("steps", 0), ("batch_size", 1), ("n_neighbors", 1)):
            value = getattr(self, name)
            if not isinstance(value, Integral) or value < least:
                raise BearingfastError(f"{name} must be a whole number from {least}, not {value!r}")
            object.__setattr__(self, name, int(value))
        for name, known in (("optimizer", get_args(Optimizer)), ("activation", ACTIVATIONS)):
            if getattr(self, name) not in known:
                raise BearingfastError(f"{name} must be one of {', '.join(known)}")

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Recipe":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        nested: dict[str, Any] = {
            "pipeline": Pipeline(**fields["pipeline"]),
            "graph_widths": tuple(fields["graph_widths"]),
        }
        return cls(**fields | nested)


_ROBUST = Recipe(
    "robust",
    PIPELINES["robust"],
    steps=200,
    optimizer="muon",
    learning_rate=0.012,
    label_smoothing=0.1,
    graph_widths=(64, 64),
    experts=True,
    stem_pool=4,
)
_PAPERS = {
    "t-gcfn": Recipe("paper", PIPELINES["paper"], epochs=50, n_neighbors=10, fuse_blocks=True),
    "dck-cam-tcn": Recipe(
        "paper",
        replace(PIPELINES["paper"], normalize="zscore"),
        epochs=100,
        batch_size=32,
        # Not stated, but the paper's loss ends at 0.52, and this smoothing puts the floor at 0.50.
        label_smoothing=0.1,
        activation="selu",
    ),
}


def get_recipe(recipe: str | Recipe, model: str) -> Recipe:
    """The settings that a recipe's name means for `model`."""
    if model not in (models := [*ARCHITECTURES, NEAREST]):
        raise BearingfastError(f"unknown model {model!r}; choose from {', '.join(models)}")
    if isinstance(recipe, Recipe):
        return recipe
    if recipe not in PIPELINES:
        raise BearingfastError(f"unknown recipe {recipe!r}; choose from {', '.join(PIPELINES)}")
    if model == NEAREST:  # it has no network, and so nothing that the recipes differ in
        return Recipe("robust", PIPELINES["robust"])
    paper = _PAPERS[ARCHITECTURES[model].paper]
    return paper if recipe == "paper" else replace(_ROBUST, activation=paper.activation)
