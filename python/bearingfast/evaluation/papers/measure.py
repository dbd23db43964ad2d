"""One fit under a paper's protocol, and what is measured of it."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from sklearn.manifold import TSNE
from sklearn.metrics import confusion_matrix
from torch.utils.flop_counter import FlopCounterMode

from bearingfast.datasets.noise import add_noise
from bearingfast.evaluation.papers.protocols import Pool, Subset
from bearingfast.evaluation.papers.results import Fit
from bearingfast.evaluation.papers.spec import Paper, Setting
from bearingfast.models.dck_cam_tcn import DCKCAMTCN
from bearingfast.training.classifier import FaultClassifier
from bearingfast.training.loop import Progress
from bearingfast.training.recipes import Recipe, get_recipe

Load = Callable[[str, str], Pool]
"""From the names of a data set and a condition to their windows."""


def recipe_of(setting: Setting) -> Recipe:
    changes = dict([setting.change]) if setting.change else {}
    return replace(get_recipe("paper", setting.model), **changes)


def measure(
    paper: Paper, setting: Setting, seed: int, load: Load, *, progress: Progress | None = None
) -> Fit:
    """Train and score. The seed draws the split, the noise and the weights.

    Under one seed, all models get the same windows and the same noise.
    """
    extras = paper.extras(setting) if seed == 0 else set()
    split = load(setting.dataset, setting.condition).split(
        setting.share, np.random.default_rng(seed)
    )
    training = _noisy(split.training, setting.snr_db, [seed, 1])
    watched = None
    if extras & {"curves", "row curves"}:
        # The second paper has no validation windows, and plots its test windows.
        part = split.validation if len(split.validation.targets) else split.test
        watched = part.windows, part.targets

    classifier = FaultClassifier(setting.model, recipe_of(setting), seed)
    start = time.process_time()
    classifier.fit(training.windows, training.targets, validation=watched, progress=progress)
    cpu_seconds = time.process_time() - start

    accuracy = {}
    for target in paper.targets(setting):
        part = load(setting.dataset, target.condition).whole() if target.condition else split.test
        part = _noisy(part, target.snr_db, [seed, 2])
        accuracy[target.name] = round(100 * float(classifier.score(part.windows, part.targets)), 3)

    history = classifier.history_
    shown: dict[str, Any] = {}
    if watched:
        shown["curves"] = {key: np.round(row, 4).tolist() for key, row in asdict(history).items()}
    if "confusion" in extras:
        predicted = classifier.predict(split.test.windows)
        shown["confusion"] = confusion_matrix(split.test.targets, predicted).tolist()
    if "stages" in extras:
        shown["stages"] = _embed_stages(classifier, split.test)
    if "cost" in extras:
        shown["flops"] = _count_flops(classifier, split.test)
    return Fit(
        setting.name,
        seed,
        accuracy,
        final_loss=round(history.loss[-1], 4),
        settled_epoch=settled_epoch(history.accuracy),
        cpu_seconds=round(cpu_seconds, 2),
        parameters=sum(weights.numel() for weights in _network(classifier).parameters()),
        extras=shown,
    )


def settled_epoch(accuracy: list[float]) -> int:
    """The first epoch, from 1, after which `accuracy` never strays 0.01 from its last value."""
    strays = np.flatnonzero(np.abs(np.subtract(accuracy, accuracy[-1])) > 0.01)
    return int(strays[-1]) + 2 if len(strays) else 1


def _noisy(part: Subset, snr_db: int | None, seed: list[int]) -> Subset:
    if snr_db is None:
        return part
    return replace(part, windows=add_noise(part.windows, snr_db, np.random.default_rng(seed)))


def _network(classifier: FaultClassifier) -> torch.nn.Module:
    assert classifier.network_ is not None
    return classifier.network_


def _count_flops(classifier: FaultClassifier, test: Subset) -> int:
    """In the network's convolutions and matrix products for one window; a multiply-add is two."""
    inputs = classifier.network_inputs(test.windows[:1])
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        _network(classifier)(inputs)
    return counter.get_total_flops()


def _embed_stages(classifier: FaultClassifier, test: Subset) -> dict[str, Any]:
    """t-SNE of the test windows, as given and after each stage of DCK-CAM-TCN."""
    network = _network(classifier)
    assert isinstance(network, DCKCAMTCN)
    series = classifier.network_inputs(test.windows).series
    with torch.no_grad():
        stages = {"input": series} | network.stages(series)
    tsne = TSNE(perplexity=min(30, len(series) / 3), random_state=0)
    points = {
        name: tsne.fit_transform(features.flatten(1).cpu().numpy()).astype(float).round(1).tolist()
        for name, features in stages.items()
    }
    return {"targets": test.targets.tolist(), "points": points}
