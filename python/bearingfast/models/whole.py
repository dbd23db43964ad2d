"""A trained model, whole: from a batch's features to probabilities and familiarity."""

from collections.abc import Mapping
from typing import Literal

import torch
from torch import Tensor, nn

from bearingfast.errors import BearingfastError
from bearingfast.models.blocks import Inputs
from bearingfast.models.experts import Experts
from bearingfast.models.graph import Bank
from bearingfast.models.prototypes import Match, Prototypes
from bearingfast.models.scoring import Scoring
from bearingfast.models.table import Architecture

Features = Mapping[str, Tensor]
"""The pipeline's features by name and, for a graph, "neighbors": indices into the bank."""

Voter = Literal["network", "experts"]


class Familiarity(nn.Module):
    """Whether a window resembles the training windows of a class."""

    shape_limits: Tensor
    correlation_limits: Tensor
    peak_limits: Tensor
    clipping_limits: Tensor

    def __init__(
        self,
        shape_limits: Tensor,
        correlation_limits: Tensor,
        peak_limits: Tensor,
        clipping_limits: Tensor,
    ) -> None:
        """Each holds one limit per class; `peak_limits` one per class and bin."""
        super().__init__()
        self.register_buffer("shape_limits", shape_limits)
        self.register_buffer("correlation_limits", correlation_limits)
        self.register_buffer("peak_limits", peak_limits)
        self.register_buffer("clipping_limits", clipping_limits)

    @property
    def pinned_limits(self) -> Tensor:
        return self.clipping_limits

    def forward(
        self, prototypes: Prototypes, match: Match, at_extremes: Tensor, answer: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Per window: whether it is like class `answer`, and a trust that fades with distance."""
        scoring = prototypes.scoring
        distance = prototypes.per_class(match.shape) / self.shape_limits
        shortfall = prototypes.per_class(-match.correlation) + self.correlation_limits
        no_tone = match.peak <= self.peak_limits[answer, match.peak_bin]
        sound = no_tone & (at_extremes <= self.clipping_limits[answer])
        familiar = ((distance <= 1) & (shortfall <= 0)).gather(1, answer[:, None])[:, 0] & sound
        # From the best class rather than the answer, so that a close call makes no jump.
        near = 1 / (1 + (distance.amin(dim=1) / scoring.fade_at) ** scoring.fade_power)
        structured = torch.sigmoid(
            scoring.correlation_slack - shortfall.amin(dim=1) / scoring.correlation_width
        )
        return familiar, (near * structured * sound.double()).clamp(min=scoring.least_trust)


class WholeModel(nn.Module):
    """The network, the experts or both; with neither, the nearest prototype."""

    sharpness: Tensor
    """Scales the scores down where held-out training windows showed them to be too sure."""
    group_rpm: Tensor | None

    def __init__(
        self,
        architecture: Architecture | None,
        *,
        network: nn.Module | None,
        bank: Bank | None,
        prototypes: Prototypes,
        experts: Experts | None,
        familiarity: Familiarity,
        sharpness: Tensor,
        group_rpm: Tensor | None,
    ) -> None:
        super().__init__()
        self.architecture, self.network, self.bank = architecture, network, bank
        self.prototypes, self.experts, self.familiarity = prototypes, experts, familiarity
        self.register_buffer("sharpness", sharpness)
        self.register_buffer("group_rpm", group_rpm)

    @property
    def feature_names(self) -> list[str]:
        reads = self.architecture.reads if self.architecture else []
        speed = [] if self.group_rpm is None else ["rpm"]
        return [*reads, "log_spectra", *(["bursts"] if self.experts else []), "pinned", *speed]

    @property
    def scoring(self) -> Scoring:
        """The constants that the answers depend on, beside `state_dict`."""
        return self.prototypes.scoring

    @property
    def voters(self) -> list[Voter]:
        """Who votes. With both, the answer is their combination."""
        parts: dict[Voter, nn.Module | None] = {"network": self.network, "experts": self.experts}
        return [name for name, part in parts.items() if part is not None]

    def only(self, voter: Voter) -> "WholeModel":
        """A model in which `voter` answers alone. It shares this one's tensors."""
        if voter not in self.voters:
            raise BearingfastError(f"this model has no {voter}; it has {self.voters}")
        alone = voter == "network"
        return WholeModel(
            self.architecture if alone else None,
            network=self.network if alone else None,
            bank=self.bank if alone else None,
            prototypes=self.prototypes,
            experts=None if alone else self.experts,
            familiarity=self.familiarity,
            # It was measured on the experts, and says nothing of the network.
            sharpness=torch.ones(()) if alone else self.sharpness,
            group_rpm=self.group_rpm,
        ).eval()

    def forward(self, features: Features) -> tuple[Tensor, Tensor]:
        """Class probabilities (batch, classes), and whether each window is familiar."""
        match = self.prototypes(features["log_spectra"])
        votes = None
        if self.architecture and self.network:
            logits = self.network(network_inputs(self.architecture, self.bank, features))
            votes = torch.log_softmax(logits, dim=1)
        scores = class_scores(self.prototypes, self.experts, match, features, votes)
        familiar, trust = self.familiarity(
            self.prototypes, match, features["pinned"], scores.argmax(dim=1)
        )
        return torch.softmax(scores * self.sharpness * trust[:, None], dim=1), familiar


def class_scores(
    prototypes: Prototypes,
    experts: Experts | None,
    match: Match,
    features: Features,
    network: Tensor | None,
) -> Tensor:
    """Log-probabilities, up to a constant per window."""
    if experts is not None:
        return experts(prototypes, match, features["bursts"], network)
    if network is not None:
        return network.double()
    return -prototypes.scoring.nearest_weight * prototypes.per_class(match.spectrum).log()


def network_inputs(architecture: Architecture, bank: Bank | None, features: Features) -> Inputs:
    series = nodes = adjacency = torch.empty(0)
    if architecture.series:
        series = features[architecture.series]
        series = series[:, None] if architecture.series == "signal" else series
    if architecture.graph and bank:
        nodes, adjacency = bank(features[architecture.graph], features["neighbors"])
    return Inputs(series, nodes, adjacency)
