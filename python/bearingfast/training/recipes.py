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

_LEAST = {"epochs": 0, "steps": 0, "batch_size": 1, "n_neighbors": 1, "stem_pool": 1}
_LARGEST_POOL = 4
"""It leaves the shortest window two steps, the fewest that batch norm can train on."""


@dataclass(frozen=True)
class Recipe:
    """Every setting of a fit. Vary one with `dataclasses.replace(get_recipe(...), ...)`.

    Give either `epochs`, passes over the windows as they are under a cosine decay, or
    `steps`, class-balanced batches that are augmented afresh under a one-cycle schedule.
    A model file stores its recipe, and a setting that a file lacks takes the default here.

    Attributes:
        name: What reports call it.
        pipeline: How windows become features.
        epochs: Passes over the windows.
        steps: Augmented batches.
        batch_size: Windows in a batch.
        optimizer: "adam", "adagrad", "adadelta" or "muon".
        learning_rate: The schedule's highest rate.
        label_smoothing: The share of each target that is spread over all classes, from 0 to 1.
        activation: "relu", "leaky-relu", "elu", "softplus" or "selu".
        graph_widths: The widths of T-GCFN's graph layers.
        experts: Whether the spectral experts vote beside the network.
        n_neighbors: How many of the bank's windows join a window's graph.
        fuse_blocks: Whether T-GCFN reads all four temporal blocks, or only the last.
        stem_pool: How many steps of T-GCFN's first convolution are max-pooled into one, 1 to 4.

    Raises:
        BearingfastError: A setting is unknown or out of range.

    Examples:
        >>> longer = replace(get_recipe("robust", "tgcfn"), steps=1000)
        >>> longer.steps, longer.optimizer
        (1000, 'muon')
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
    n_neighbors: int = 9
    fuse_blocks: bool = False
    stem_pool: int = 1

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or value < least:
                raise BearingfastError(f"{name} must be a whole number from {least}, not {value!r}")
            object.__setattr__(self, name, int(value))
        if self.stem_pool > _LARGEST_POOL:
            raise BearingfastError(
                f"stem_pool must be at most {_LARGEST_POOL}, not {self.stem_pool}"
            )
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
    steps=240,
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
    """The settings that a recipe's name means for `model`.

    Args:
        recipe: "robust" or "paper". A `Recipe` is returned as it is.
        model: A name in `models.table.ARCHITECTURES`, or "nearest".

    Returns:
        The recipe. "paper" is that of the paper which the model comes from.

    Raises:
        BearingfastError: Either name is unknown.

    Examples:
        >>> get_recipe("paper", "tgcfn").epochs
        50
    """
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
