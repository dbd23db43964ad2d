"""Three ways to compare a spectrum with the prototypes, and the choice between them.

Which is best depends on how the machine runs. The window shows that, and its speed where known:

- As in training: a Gaussian model of each group, together with the network.
- At another load: plain distances, which no single spectral line can sway, and how bursty it is.
- At another speed: prototypes whose fault pattern has moved while the resonances stay.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from bearingfast.models.prototypes import Centers, Match, Prototypes
from bearingfast.models.scoring import Gate
from bearingfast.models.speeds import AtSpeed, KnownSpeeds, Ladder

Features = Mapping[str, Tensor]
"""The pipeline's features by name and, for a graph, "neighbors": indices into the bank."""


class Opinion(NamedTuple):
    """What the spectrum says of a batch of windows."""

    scores: Tensor
    """(batch, classes): log-probabilities, up to a constant per window."""
    surprise: Tensor | None = None
    """(batch, classes): the Gaussians' verdict, about 0 for a typical member of the class."""
    at_speed: AtSpeed | None = None
    hunch: Tensor | None = None
    """Scores for a bearing that training never held, where training held several a class."""


class Gaussians(nn.Module):
    """Per group and added noise, white or pink, a Gaussian on the cepstrum, with heavy tails.

    Its covariance is a diagonal that all groups share, plus a few directions of its own.
    """

    centers: Tensor
    """(groups, levels, lags)"""
    precisions: Tensor
    """(levels, lags)"""
    directions: Tensor
    """(groups, levels, rank, lags): scaled so that their squared projections leave the distance."""
    volumes: Tensor
    """(groups, levels): the log determinant per lag, over that of stationary noise."""
    pulls: Tensor
    norms: Tensor
    axes: Tensor
    origins: Tensor

    def __init__(
        self, centers: Tensor, precisions: Tensor, directions: Tensor, volumes: Tensor
    ) -> None:
        super().__init__()
        self.register_buffer("centers", centers)
        self.register_buffer("precisions", precisions)
        self.register_buffer("directions", directions)
        self.register_buffer("volumes", volumes)
        self.n_groups, self.n_levels, self.rank, self.n_lags = directions.shape
        weighted, by_rank = centers * precisions, directions.movedim(2, 0)
        # The pulls and norms give |x - c|^2 - |x|^2 in the diagonal's metric.
        derived = {
            "pulls": -2 * weighted.flatten(0, 1).T,
            "norms": (weighted * centers).sum(dim=2).flatten(),
            "axes": by_rank.flatten(0, 2).T,
            "origins": -(by_rank * centers).sum(dim=3).flatten(),
        }
        for name, tensor in derived.items():
            self.register_buffer(name, tensor.contiguous(), persistent=False)

    def forward(self, cepstra: Tensor, floor: float) -> Tensor:
        """(batch, groups): the negative log-likelihood per lag, times two, at the best level."""
        along = torch.addmm(self.origins, cepstra, self.axes)
        explained = (along * along).reshape(-1, self.rank, self.n_groups * self.n_levels).sum(dim=1)
        squared = torch.addmm(self.norms, cepstra, self.pulls) - explained
        own = torch.addmm(
            torch.tensor([floor * self.n_lags]).float(), cepstra * cepstra, self.precisions.T
        )
        squared = squared.reshape(-1, self.n_groups, self.n_levels) + own[:, None]
        return (squared * (torch.exp(self.volumes / (1 + floor)) / self.n_lags)).amin(dim=2).log()


class Experts(nn.Module):
    """Class scores from a match, and from the network's log-probabilities where given."""

    burst_means: Tensor
    """(groups, levels, measures)"""

    def __init__(
        self,
        prototypes: Prototypes,
        gaussians: Gaussians,
        burst_means: Tensor,
        speeds: Mapping[str, Tensor],
    ) -> None:
        """`speeds` holds the tensors of `KnownSpeeds`, or nothing if none were known."""
        super().__init__()
        scoring = prototypes.scoring
        self.gaussians, self.bursts = gaussians, Centers(burst_means)
        self.register_buffer("burst_means", burst_means)
        self.varied = bool((prototypes.members.sum(dim=1) > 1).float().mean() > 0.5)
        self.n_levels = burst_means.shape[1]
        self.ladder = Ladder(
            prototypes, scoring.known_steps if speeds else scoring.guessed_steps[1]
        )
        self.speeds = KnownSpeeds(prototypes, self.ladder, **speeds) if speeds else None

    def forward(
        self, prototypes: Prototypes, match: Match, features: Features, network: Tensor | None
    ) -> Opinion:
        scoring = prototypes.scoring
        surprise = prototypes.least(self.gaussians(match.cepstra, scoring.tail_floor))
        distances = match.spectrum.log()
        levels = torch.arange(self.n_levels, dtype=torch.float32)
        nearness = torch.softmax(-scoring.level_sharpness * distances.amin(dim=1), dim=1)
        noisy = torch.sigmoid(nearness @ (levels[:, None] - scoring.noisy_from_level))
        # At another load a noisy prototype can fit the wrong class merely by being smoother.
        penalty = (1 - noisy) * (scoring.noise_penalty * levels.clamp(max=1))
        burstiness = scoring.burst_weight * torch.log(self.bursts(features["bursts"]) + 1)
        plain = prototypes.least(distances + burstiness + penalty[:, None])
        moved, along = self.ladder(prototypes, match)

        novel = _gate(surprise.amin(dim=1, keepdim=True), noisy, scoring.novelty_gate)
        gain = match.detail.flatten(1).amin(dim=1, keepdim=True) / moved.amin(dim=1, keepdim=True)
        guessed = novel * _gate(gain.log(), noisy, scoring.speed_gate)
        regimes, at_speed = [1 - novel, novel - guessed, guessed], None
        if self.speeds is not None:
            at_speed = self.speeds(
                prototypes, self.ladder, match, along, features["rpm"], features["rhythm"]
            )
            moved = torch.where(at_speed.known, at_speed.detail, moved)
            octaves = at_speed.octaves.amax(dim=1, keepdim=True)
            changed = (octaves / scoring.same_speed_octaves - 1).clamp(0, 1)
            novel = torch.maximum(novel, scoring.least_novelty * changed)
            guessed = torch.where(at_speed.known, 0, guessed)
            regimes = [1 - novel, novel * (1 - changed) - guessed, guessed, novel * changed]

        votes = [surprise, plain, moved.log(), *([] if network is None else [network])]
        # The first three are costs; the network's vote is a log-probability.
        table = torch.tensor(scoring.vote_weights, dtype=torch.float32) * torch.tensor(
            [-1, -1, -1, 1]
        )
        weights = torch.cat(regimes, dim=1) @ table[: len(regimes), : len(votes)]
        scores = (weights[:, :, None] * torch.stack(votes, dim=1)).sum(dim=1)
        if at_speed is not None:
            scores = scores + scoring.rhythm_weight * novel * at_speed.rhythm
        hunch = _hunch(prototypes, match, moved, at_speed) if self.varied else None
        return Opinion(scores, surprise, at_speed, hunch)


def consult(
    prototypes: Prototypes,
    experts: Experts | None,
    match: Match,
    features: Features,
    network: Tensor | None = None,
) -> Opinion:
    """The experts' opinion, with the network's vote in it; without experts, the prototypes'."""
    if experts is not None:
        return experts(prototypes, match, features, network)
    return Opinion(-prototypes.scoring.nearest_weight * prototypes.least(match.spectrum).log())


def _hunch(prototypes: Prototypes, match: Match, moved: Tensor, at_speed: AtSpeed | None) -> Tensor:
    """What carries over to another bearing: the resonances that it rings, and when it strikes."""
    alone, with_rhythm = prototypes.scoring.hunch_weights
    resonances = -torch.minimum(prototypes.least(match.detail), moved).log()
    if at_speed is None:
        return alone * resonances
    return torch.where(at_speed.known, with_rhythm, alone).float() * (resonances + at_speed.rhythm)


def _gate(value: Tensor, noisy: Tensor, gate: Gate) -> Tensor:
    when_clean, when_noisy, width = gate
    return torch.sigmoid((value - when_clean - (when_noisy - when_clean) * noisy) / width)
