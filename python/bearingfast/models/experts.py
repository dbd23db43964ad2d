"""Three ways to compare a spectrum with the prototypes, and the choice between them.

Which is best depends on how the machine runs, and the window itself shows that:

- As in training: a Gaussian model of each group, together with the network.
- At another load: plain distances, which no single spectral line can sway, and how bursty it is.
- At another speed: prototypes whose fault pattern has moved while the resonances stay.

The constants were chosen on two conditions of each development set (docs/methods.md).
"""

import torch
from torch import Tensor, nn

from bearingfast.models.prototypes import Centers, Match, Prototypes, details
from bearingfast.models.scoring import Scoring


def guessed_ratios(scoring: Scoring) -> list[float]:
    """The speeds, over that of training, that are tried where the speed is not known."""
    least, most = scoring.speed_steps
    steps = (step for step in range(-most, most + 1) if abs(step) >= least)
    return [2 ** (step / scoring.steps_per_octave) for step in steps]


def warped(means: Tensor, scoring: Scoring) -> Tensor:
    """Prototypes (groups, levels, bins) at other speeds: (groups, levels, speeds, bins).

    What all groups share is the machine's response, which stays where it is. What sets a group
    apart is largely the spectrum of its impacts, which stretches with the speed.
    """
    shared = means.mean(dim=0)
    own = means - shared
    n_bins = means.shape[2]
    source = (
        torch.arange(n_bins) / torch.tensor(guessed_ratios(scoring), dtype=means.dtype)[:, None]
    )
    below = source.long().clamp(max=n_bins - 2)
    moved = torch.lerp(own[..., below], own[..., below + 1], source - below)
    moved = moved * (source <= n_bins - 1)
    return (shared + (1 - scoring.moving_share) * own)[:, :, None] + scoring.moving_share * moved


class Gaussians(nn.Module):
    """Per group and added noise, white or pink, a Gaussian on the cepstrum, with heavy tails.

    Its covariance is a diagonal that all groups share, plus a few directions of its own.
    """

    precisions: Tensor
    """(levels, lags)"""
    directions: Tensor
    """(groups, levels, rank, lags): scaled so that their squared projections leave the distance."""
    volumes: Tensor
    """(groups, levels): the log determinant per lag, over that of stationary noise."""
    centers: Tensor
    """(groups, levels, lags)"""
    weights: Tensor
    offsets: Tensor

    def __init__(
        self, centers: Tensor, precisions: Tensor, directions: Tensor, volumes: Tensor
    ) -> None:
        super().__init__()
        self.register_buffer("centers", centers)
        self.register_buffer("precisions", precisions)
        self.register_buffer("directions", directions)
        self.register_buffer("volumes", volumes)
        # The first row of each gives |x - c|^2 - |x|^2 in the diagonal's metric.
        weighted = (centers.double() * precisions)[:, :, None]
        rows = torch.cat([-2 * weighted, directions.double()], dim=2)
        offsets = -(torch.cat([-weighted, directions.double()], dim=2) * centers[:, :, None]).sum(3)
        self.register_buffer("weights", rows.movedim(2, 0).flatten(0, 2).T.contiguous(), False)
        self.register_buffer("offsets", offsets.movedim(2, 0).flatten(), False)

    def forward(self, cepstra: Tensor, floor: float) -> Tensor:
        """The negative log-likelihood per lag, times two; about 0 for a typical member."""
        terms = torch.addmm(self.offsets, cepstra, self.weights)
        terms = terms.unflatten(1, (-1, *self.volumes.shape))
        own = cepstra.square() @ self.precisions.double().T
        squared = own[:, None] + terms[:, 0] - terms[:, 1:].square().sum(dim=1)
        return torch.log(squared / cepstra.shape[1] + floor) + self.volumes / (1 + floor)


class Experts(nn.Module):
    """Class scores from a match, and from the network's log-probabilities where given."""

    burst_means: Tensor
    """(groups, levels, measures)"""

    def __init__(self, prototypes: Prototypes, gaussians: Gaussians, burst_means: Tensor) -> None:
        super().__init__()
        self.gaussians = gaussians
        self.register_buffer("burst_means", burst_means)
        self.bursts = Centers(burst_means.double())
        scoring = prototypes.scoring
        means = prototypes.means[:, list(scoring.speed_levels)].double()
        self.speeds = Centers(details(warped(means, scoring) @ prototypes.basis, scoring))

    def forward(
        self, prototypes: Prototypes, match: Match, bursts: Tensor, network: Tensor | None
    ) -> Tensor:
        scoring = prototypes.scoring
        gaussian = prototypes.per_class(self.gaussians(match.cepstra, scoring.tail_floor))
        distances = match.spectrum.log()
        levels = torch.arange(distances.shape[2], dtype=torch.float64)
        level = (
            torch.softmax(-scoring.level_sharpness * distances.amin(dim=1), dim=1) * levels
        ).sum(dim=1)
        noisy = torch.sigmoid(level - scoring.noisy_from_level)
        # At another load a noisy prototype can fit the wrong class merely by being smoother.
        penalty = scoring.noise_penalty * (1 - noisy[:, None, None]) * levels.clamp(max=1)
        rhythm = scoring.burst_weight * torch.log(self.bursts(bursts.double()) + 1)
        plain = prototypes.per_class(distances + rhythm + penalty)
        moved = prototypes.per_class(self.speeds(details(match.cepstra, scoring)))
        speed = torch.log(moved / prototypes.means.shape[2] + 1e-6)

        novel = _gate(gaussian.amin(dim=1), noisy, scoring.novelty_gate)
        gain = match.detail.flatten(1).amin(dim=1).log() - speed.amin(dim=1)
        other_speed = novel * _gate(gain, noisy, scoring.speed_gate)
        regimes = torch.stack([1 - novel, novel - other_speed, other_speed], dim=1)
        network = torch.zeros_like(plain) if network is None else network.double()
        votes = torch.stack([-gaussian, -plain, -speed, network], dim=1)
        table = scoring.as_trained_weights, scoring.other_load_weights, scoring.other_speed_weights
        weights = regimes @ torch.tensor(table, dtype=torch.float64)
        return (weights[:, :, None] * votes).sum(dim=1)


def _gate(value: Tensor, noisy: Tensor, gate: tuple[float, float, float]) -> Tensor:
    when_clean, when_noisy, width = gate
    return torch.sigmoid((value - when_clean - (when_noisy - when_clean) * noisy) / width)
