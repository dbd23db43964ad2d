"""Fits a network and its bank."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from bearingfast import dsp
from bearingfast.errors import BearingfastError
from bearingfast.features.pipeline import Floats
from bearingfast.models.blocks import Inputs, Sizes
from bearingfast.models.graph import N_NEIGHBORS, Bank
from bearingfast.models.table import Architecture
from bearingfast.models.whole import Features, network_inputs
from bearingfast.training.augment import augment
from bearingfast.training.featurize import as_tensors
from bearingfast.training.fit_spectral import Indices
from bearingfast.training.loop import Batch, History, Progress, train_network
from bearingfast.training.recipes import Recipe

BANK_SIZE = 1024
_STEPS_PER_EPOCH = 25


@dataclass(frozen=True)
class Examples:
    """Z-scored windows, their class indices and, where they were stored, their VMD modes."""

    windows: Floats
    targets: Indices
    modes: Floats | None = None
    rpm: Floats | None = None
    """The shaft speed of each window, NaN where it is unknown."""


def build_network(architecture: Architecture, recipe: Recipe, n_classes: int) -> nn.Module:
    pipeline = recipe.pipeline
    n_channels = {None: 0, "signal": 1, "modes": pipeline.n_modes}[architecture.series]
    n_features = {None: 0, "signal": pipeline.frame_length, "spectra": pipeline.n_bins}
    return architecture.build(
        Sizes(
            n_classes,
            n_channels,
            n_features[architecture.graph],
            recipe.activation,
            recipe.graph_widths,
        )
    )


def fit_network(
    architecture: Architecture,
    recipe: Recipe,
    examples: Examples,
    rng: np.random.Generator,
    *,
    validation: Examples | None,
    progress: Progress | None,
) -> tuple[nn.Module, Bank | None, History]:
    """Train on CUDA where there is one. The results are on the CPU."""
    if not (recipe.steps or recipe.epochs):
        raise BearingfastError("the recipe has neither steps nor epochs; give one of them")
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    counts = np.bincount(examples.targets)
    bank, own_index = _fill_bank(architecture, recipe, examples, rng)

    def featurize(given: Examples, own_index: Indices | None = None) -> Features:
        stored = {} if given.modes is None else {"modes": given.modes}
        arrays = recipe.pipeline.features(given.windows, set(architecture.reads) - set(stored))
        return as_tensors(arrays | stored, architecture, bank, own_index=own_index)

    def batch(features: Features, targets: Indices) -> Batch:
        inputs = network_inputs(architecture, bank, features)
        return Inputs(*(part.to(device) for part in inputs)), torch.from_numpy(targets).to(device)

    def augmented(n_steps: int) -> Iterator[Batch]:
        chance = 1 / counts[examples.targets] / len(counts)
        for rows in rng.choice(len(chance), (n_steps, recipe.batch_size), p=chance):
            drawn = Examples(augment(examples.windows[rows], rng), examples.targets[rows])
            yield batch(featurize(drawn), drawn.targets)

    def shuffled(features: Features) -> Iterator[Batch]:
        order = rng.permutation(len(examples.targets))
        for rows in np.split(order, range(recipe.batch_size, len(order), recipe.batch_size)):
            chosen = {name: values[rows] for name, values in features.items()}
            yield batch(chosen, examples.targets[rows])

    if recipe.steps:
        n_steps, class_weights = recipe.steps, None
        starts = range(0, n_steps, _STEPS_PER_EPOCH)
        epochs = (augmented(min(_STEPS_PER_EPOCH, n_steps - start)) for start in starts)
    else:
        n_steps = recipe.epochs * math.ceil(len(examples.targets) / recipe.batch_size)
        class_weights = torch.tensor(counts.mean() / counts, dtype=torch.float32, device=device)
        features = featurize(examples, own_index)
        epochs = (shuffled(features) for _ in range(recipe.epochs))

    with (
        torch.random.fork_rng([device] if device.type == "cuda" else []),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
        torch.enable_grad(),
    ):
        torch.manual_seed(rng.integers(2**31))
        network = build_network(architecture, recipe, len(counts)).to(device, torch.float32)
        history = train_network(
            network,
            epochs,
            recipe,
            n_steps=n_steps,
            class_weights=class_weights,
            validation=batch(featurize(validation), validation.targets) if validation else None,
            progress=progress,
        )
    if not all(parameter.isfinite().all() for parameter in network.state_dict().values()):
        raise BearingfastError("training diverged; lower the recipe's learning rate")
    return network.cpu(), bank, history


def _fill_bank(
    architecture: Architecture, recipe: Recipe, examples: Examples, rng: np.random.Generator
) -> tuple[Bank | None, Indices]:
    """A bank to which the classes contribute in turn, and each window's place in it or -1."""
    own_index = np.full(len(examples.targets), -1)
    if not architecture.graph:
        return None, own_index
    turn = np.empty_like(own_index)
    for label, count in enumerate(np.bincount(examples.targets)):
        turn[examples.targets == label] = rng.permutation(count)
    kept = np.sort(np.argsort(turn, kind="stable")[:BANK_SIZE])
    own_index[kept] = np.arange(len(kept))
    [points] = recipe.pipeline.features(examples.windows[kept], [architecture.graph]).values()
    bandwidth = dsp.knn_graph(points, n_neighbors=min(N_NEIGHBORS, len(kept) - 1)).bandwidth
    return Bank(torch.from_numpy(points), torch.tensor(bandwidth, dtype=torch.float32)), own_index
