"""A trained model, whole: from a batch's features to probabilities and familiarity."""

from typing import Literal

import torch
from torch import Tensor, nn

from bearingfast.errors import BearingfastError
from bearingfast.models.blocks import Inputs
from bearingfast.models.experts import Experts, Features, consult
from bearingfast.models.familiarity import Familiarity
from bearingfast.models.graph import Bank
from bearingfast.models.prototypes import Prototypes
from bearingfast.models.scoring import Scoring
from bearingfast.models.table import Architecture
from bearingfast.models.trust import Trust, fade

__all__ = ["Features", "Voter", "WholeModel", "network_inputs"]

Voter = Literal["network", "experts"]


class WholeModel(nn.Module):
    """The network, the experts or both; with neither, the nearest prototype."""

    sharpness: Tensor
    """Scales the scores down where held-out training windows showed them to be too sure."""

    def __init__(
        self,
        *,
        prototypes: Prototypes,
        experts: Experts | None,
        familiarity: Familiarity,
        trust: Trust | None,
        sharpness: Tensor,
    ) -> None:
        super().__init__()
        self.architecture: Architecture | None = None
        self.network: nn.Module | None = None
        self.bank: Bank | None = None
        self.prototypes, self.experts, self.familiarity = prototypes, experts, familiarity
        self.trust = trust
        self.register_buffer("sharpness", sharpness)

    def add_network(
        self, architecture: Architecture, network: nn.Module, bank: Bank | None
    ) -> None:
        """Let a trained network vote."""
        self.architecture, self.network, self.bank = architecture, network.eval(), bank

    @property
    def feature_names(self) -> list[str]:
        """The features of the pipeline that `forward` reads."""
        reads = self.architecture.reads if self.architecture else []
        bursts = self.experts is not None or self.familiarity.burst_limits is not None
        speeds = ["rhythm", "rpm"] if self.experts and self.experts.speeds else []
        return [*reads, "log_spectra", *["bursts"] * bursts, "pinned", *speeds]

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
        model = WholeModel(
            prototypes=self.prototypes,
            experts=None if alone else self.experts,
            familiarity=self.familiarity,
            trust=self.trust,
            # It was measured on the experts, and says nothing of the network.
            sharpness=torch.ones_like(self.sharpness) if alone else self.sharpness,
        )
        if alone and self.architecture and self.network is not None:
            model.add_network(self.architecture, self.network, self.bank)
        return model.eval()

    def forward(self, features: Features) -> tuple[Tensor, Tensor]:
        """Class probabilities (batch, classes), and whether each window is familiar."""
        match = self.prototypes(features["log_spectra"])
        votes = None
        if self.architecture and self.network is not None:
            logits = self.network(network_inputs(self.architecture, self.bank, features))
            votes = torch.log_softmax(logits, dim=1)
        opinion = consult(self.prototypes, self.experts, match, features, votes)
        scores = votes if self.experts is None and votes is not None else opinion.scores
        answer = scores.argmax(dim=1, keepdim=True)
        likeness = self.familiarity(self.prototypes, match, opinion.at_speed, features, answer)
        if self.trust is None:
            scale = self.sharpness * fade(self.prototypes, likeness)
            return torch.softmax(scores * scale, dim=1), likeness.familiar[:, 0]
        by_scores = torch.softmax(scores * self.sharpness, dim=1)
        probabilities, familiar = self.trust(self.prototypes, match, opinion, likeness, by_scores)
        return probabilities, familiar[:, 0]


def network_inputs(architecture: Architecture, bank: Bank | None, features: Features) -> Inputs:
    """What a network of this architecture receives."""
    series = nodes = adjacency = torch.empty(0)
    if architecture.series:
        series = features[architecture.series]
        series = series[:, None] if architecture.series == "signal" else series
    if architecture.graph and bank:
        nodes, adjacency = bank(features[architecture.graph], features["neighbors"])
    return Inputs(series, nodes, adjacency)
