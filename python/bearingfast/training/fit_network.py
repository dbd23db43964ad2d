"""Fits a network and its bank."""

import math
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from bearingfast import dsp
from bearingfast.errors import BearingfastError
from bearingfast.features.pipeline import Floats
from bearingfast.models.blocks import Inputs, Sizes
from bearingfast.models.graph import Bank
from bearingfast.models.table import Architecture
from bearingfast.models.whole import Features, network_inputs
from bearingfast.training.augment import augment
from bearingfast.training.featurize import as_tensors
from bearingfast.training.loop import Batch, History, Progress, train_network
from bearingfast.training.recipes import Recipe
from bearingfast.training.runtime import Device, choose_device, one_thread, reproducible

BANK_SIZE = 1024
"""Bounds the model file, and the search that every prediction makes."""
_STEPS_PER_EPOCH = 25
"""A recipe of steps has no epochs; its history has an entry for this many."""
_SAMPLES_AHEAD = 2**17
"""Prepared in one go: enough that the two threads seldom meet, few enough to stay in the cache."""
_SMALL_NETWORK = 10**6
"""Parameters. Up to here a second torch thread gains little; it covers every network of ours."""


@dataclass(frozen=True)
class Examples:
    """Labelled windows to fit on.

    Attributes:
        windows: Z-scored, (n, length).
        targets: The index of each window's class, (n,).
        modes: Their VMD modes, (n, n_modes, length), where they were stored.
        rpm: The shaft speed of each window, (n,), NaN where it is unknown.
    """

    windows: Floats
    targets: NDArray[np.intp]
    modes: Floats | None = None
    rpm: Floats | None = None


def build_network(architecture: Architecture, recipe: Recipe, n_classes: int) -> nn.Module:
    """An untrained network, sized for the recipe's features."""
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
            recipe.fuse_blocks,
            recipe.stem_pool,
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
    device: Device = None,
) -> tuple[nn.Module, Bank | None, History]:
    """Train on `device`, as `choose_device` reads it. The results are on the CPU."""
    if not (recipe.steps or recipe.epochs):
        raise BearingfastError("the recipe has neither steps nor epochs; give one of them")
    device = choose_device(device)
    counts = np.bincount(examples.targets)
    bank, own_index = _fill_bank(architecture, recipe, examples, rng)
    feed = _Feed(architecture, recipe, bank, device)
    if recipe.steps:
        n_steps, steps_per_epoch, class_weights = recipe.steps, _STEPS_PER_EPOCH, None
        batches = feed.augmented(examples, rng)
    else:
        steps_per_epoch = math.ceil(len(examples.targets) / recipe.batch_size)
        n_steps = recipe.epochs * steps_per_epoch
        class_weights = torch.tensor(counts.mean() / counts, dtype=torch.float32, device=device)
        batches = feed.shuffled(examples, own_index, rng)

    with reproducible(int(rng.integers(2**31)), device), torch.enable_grad(), closing(batches):
        network = build_network(architecture, recipe, len(counts)).to(device, torch.float32)
        small = sum(weights.numel() for weights in network.parameters()) <= _SMALL_NETWORK
        with one_thread() if small else nullcontext():
            history = train_network(
                network,
                batches,
                recipe,
                n_steps=n_steps,
                steps_per_epoch=steps_per_epoch,
                class_weights=class_weights,
                validation=feed.whole(validation) if validation else None,
                progress=progress,
            )
    if not all(parameter.isfinite().all() for parameter in network.state_dict().values()):
        raise BearingfastError("training diverged; lower the recipe's learning rate")
    return network.cpu(), bank, history


@dataclass(frozen=True)
class _Feed:
    """Turns examples into the batches that one network trains on."""

    architecture: Architecture
    recipe: Recipe
    bank: Bank | None
    device: torch.device

    def whole(self, examples: Examples) -> Batch:
        return self._batch(self._features(examples), examples.targets)

    def shuffled(
        self, examples: Examples, own_index: NDArray[np.intp], rng: np.random.Generator
    ) -> Generator[Batch]:
        """The windows as they are, in a new order each epoch."""
        features, size = self._features(examples, own_index), self.recipe.batch_size
        for _ in range(self.recipe.epochs):
            order = rng.permutation(len(examples.targets))
            for rows in np.split(order, range(size, len(order), size)):
                chosen = {name: values[rows] for name, values in features.items()}
                yield self._batch(chosen, examples.targets[rows])

    def augmented(self, examples: Examples, rng: np.random.Generator) -> Generator[Batch]:
        """Class-balanced draws, which a second thread augments while the first one trains."""
        counts, size = np.bincount(examples.targets), self.recipe.batch_size
        chance = 1 / counts[examples.targets] / len(counts)
        drawn = rng.choice(len(chance), self.recipe.steps * size, p=chance)
        stride = size * math.ceil(_SAMPLES_AHEAD / (size * examples.windows.shape[1]))

        def prepare(start: int) -> Iterator[Batch]:
            rows = drawn[start : start + stride]
            fresh = Examples(augment(examples.windows[rows], rng), examples.targets[rows])
            inputs, targets = self.whole(fresh)
            return (
                (Inputs(*(part[at : at + size] for part in inputs)), targets[at : at + size])
                for at in range(0, len(rows), size)
            )

        with ThreadPoolExecutor(1) as helper:
            ready = prepare(0)
            for start in range(stride, len(drawn), stride):
                coming = helper.submit(prepare, start)
                yield from ready
                ready = coming.result()
            yield from ready

    def _features(self, examples: Examples, own_index: NDArray[np.intp] | None = None) -> Features:
        stored = {} if examples.modes is None else {"modes": examples.modes}
        missing = set(self.architecture.reads) - set(stored)
        arrays = self.recipe.pipeline.features(examples.windows, missing) | stored
        return as_tensors(arrays, self.architecture, self.bank, own_index=own_index)

    def _batch(self, features: Features, targets: NDArray[np.intp]) -> Batch:
        inputs = network_inputs(self.architecture, self.bank, features)
        labels = torch.from_numpy(targets).to(self.device)
        return Inputs(*(part.to(self.device) for part in inputs)), labels


def _fill_bank(
    architecture: Architecture, recipe: Recipe, examples: Examples, rng: np.random.Generator
) -> tuple[Bank | None, NDArray[np.intp]]:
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
    graph = dsp.knn_graph(points, n_neighbors=min(recipe.n_neighbors, len(kept) - 1))
    bandwidth = torch.tensor(graph.bandwidth, dtype=torch.float32)
    return Bank(torch.from_numpy(points), bandwidth, recipe.n_neighbors), own_index
