"""Puts a whole model together: from labelled windows, or from the tensors of a model file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bearingfast.models.experts import Experts, Gaussians
from bearingfast.models.familiarity import Familiarity
from bearingfast.models.graph import Bank
from bearingfast.models.prototypes import Prototypes
from bearingfast.models.scoring import Scoring
from bearingfast.models.table import ARCHITECTURES
from bearingfast.models.trust import Contrast, Trust
from bearingfast.models.whole import WholeModel
from bearingfast.training.fit_network import Examples, build_network, fit_network
from bearingfast.training.fit_spectral import fit_spectral
from bearingfast.training.loop import History, Progress
from bearingfast.training.recipes import Recipe
from bearingfast.training.runtime import Device, one_thread


def fit_model(
    model: str,
    recipe: Recipe,
    examples: Examples,
    *,
    seed: int,
    validation: Examples | None,
    progress: Progress | None,
    device: Device = None,
) -> tuple[WholeModel, History]:
    """Fit the spectral parts and then the network, each from its own stream of the seed."""
    spectral_rng, network_rng = np.random.default_rng(seed).spawn(2)
    architecture, history = ARCHITECTURES.get(model), History()
    with one_thread():
        whole = fit_spectral(recipe, examples, spectral_rng, nearest=architecture is None)
    if architecture:
        network, bank, history = fit_network(
            architecture,
            recipe,
            examples,
            network_rng,
            validation=validation,
            progress=progress,
            device=device,
        )
        whole.add_network(architecture, network, bank)
    return whole.eval(), history


def restore_model(
    model: str,
    recipe: Recipe,
    state: Mapping[str, Tensor],
    scoring: Mapping[str, Any] | None = None,
) -> WholeModel:
    """The inverse of `WholeModel.state_dict` and of `asdict(WholeModel.scoring)`.

    Without `scoring`, the tensors are those of a file of format 1.
    """
    if scoring is None:
        state = {k.replace(".pinned_limits", ".clipping_limits"): v for k, v in state.items()}

    def part(prefix: str) -> dict[str, Tensor]:
        return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}

    prototypes = Prototypes(**part("prototypes."), scoring=Scoring.from_dict(scoring or {}))
    experts = None
    if recipe.experts:
        gaussians = Gaussians(**part("experts.gaussians."))
        speeds = part("experts.speeds.")
        experts = Experts(prototypes, gaussians, state["experts.burst_means"], speeds)
    trust = None
    if part("trust."):
        contrast = Contrast(prototypes, **part("trust.contrast."))
        trust = Trust(prototypes, contrast, state["trust.contrast_limits"])
    whole = WholeModel(
        prototypes=prototypes,
        experts=experts,
        familiarity=Familiarity(**part("familiarity.")),
        trust=trust,
        sharpness=state["sharpness"],
    )
    if architecture := ARCHITECTURES.get(model):
        # Ours are built without memory, so that the file's own tensors bound what loading
        # allocates. A user's may hold tensors that are in no file, such as a window function.
        build = getattr(architecture.build, "func", architecture.build)
        ours = build.__module__.startswith("bearingfast.")
        with torch.device("meta" if ours else "cpu"), torch.random.fork_rng(devices=[]):
            network = build_network(architecture, recipe, prototypes.n_classes)
        network.load_state_dict(part("network."), assign=True)
        bank = Bank(**part("bank."), n_neighbors=recipe.n_neighbors) if architecture.graph else None
        whole.add_network(architecture, network, bank)
    return whole.eval()
