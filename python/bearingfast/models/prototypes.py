"""Noise-matched prototypes of the log spectrum, and a window's distances from them.

Forward passes in this package reshape with plain numbers, never with sizes read from their
input: each such reading would be several more steps in the exported graph.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor, nn

from bearingfast.models.scoring import Lifter, Scoring

NOISE_LEVELS_DB = (math.inf, *(22 - 2.5 * step for step in range(13)))
"""Signal-to-noise ratios, from clean to where the development sets' faults drown."""
LEAST_DISTANCE = 1e-4
"""Above the rounding of float32, so that a window that equals a prototype has a steady log."""


def cepstral_basis(n_bins: int, scoring: Scoring) -> Tensor:
    """(n_bins, lags): projects a log spectrum on cosines. Lag q is a ripple of q half-periods.

    Low lags hold the spectrum's tilt, middle ones its resonances, high ones its lines.
    """
    return _cosines(n_bins, min(int(scoring.lag_share * n_bins), scoring.most_lags))


@lru_cache(maxsize=1)
def _cosines(n_bins: int, n_lags: int) -> Tensor:
    lags = torch.arange(1, n_lags + 1, dtype=torch.float64)
    bins = torch.arange(n_bins, dtype=torch.float64) + 0.5
    return (torch.cos(math.pi / n_bins * bins[:, None] * lags) * math.sqrt(2 / n_bins)).float()


class View(nn.Module):
    """A band of lags, scaled so that squared distances in it are per bin of the log spectrum."""

    gains: Tensor

    def __init__(self, lifter: Lifter, basis: Tensor) -> None:
        super().__init__()
        fade_below, drop_from = lifter
        self.n_lags = min(drop_from, basis.shape[1])
        lags = torch.arange(1, self.n_lags + 1, dtype=torch.float32) + 0.5
        gains = torch.rsqrt(len(basis) * (1 + (fade_below / lags) ** 2))
        self.register_buffer("gains", gains, persistent=False)

    def forward(self, cepstra: Tensor) -> Tensor:
        return cepstra[..., : self.n_lags] * self.gains


class Centers(nn.Module):
    """Squared distances, times `scale`, from (batch, features) to points (..., features)."""

    scaled: Tensor
    norms: Tensor

    def __init__(self, points: Tensor, scale: float = 1.0) -> None:
        super().__init__()
        self.layout, self.scale = tuple(points.shape[:-1]), scale
        flat = points.flatten(0, -2)
        self.register_buffer("scaled", (-2 * scale * flat).T.contiguous(), persistent=False)
        self.register_buffer("norms", scale * flat.square().sum(dim=1), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        own = energy(x) if self.scale == 1 else self.scale * energy(x)
        squared = torch.addmm(self.norms, x, self.scaled) + own
        return squared.clamp(min=LEAST_DISTANCE).reshape(-1, *self.layout)


def energy(x: Tensor) -> Tensor:
    """The sum of squares along the last axis, which is kept."""
    return (x * x).sum(dim=-1, keepdim=True)


class Match(NamedTuple):
    """A batch of windows beside the prototypes."""

    cepstra: Tensor
    """(batch, lags)"""
    spectrum: Tensor
    """(batch, groups, levels): the mean squared difference of the log spectra."""
    shape: Tensor
    """The same for their broad shapes, which a change of load leaves in place."""
    detail: Tensor
    """The same for their resonances, without the tilt."""
    correlation: Tensor
    """(batch, groups): how well the resonances correlate at best, from -1 to 1. Noise has none."""
    peak: Tensor
    """(batch, 1): the log of the strongest bin's share of the power. A tone's is large."""
    peak_bin: Tensor


class Prototypes(nn.Module):
    """The mean log spectrum of each group of training windows at each level of added noise.

    A class has several groups where its windows differ widely, as at several speeds.
    """

    means: Tensor
    """(groups, levels, bins)"""
    members: Tensor
    """(classes, groups): whether a group belongs to a class."""
    basis: Tensor
    rosters: Tensor
    """(classes, most groups): each class's groups, with the last repeated to fill the row."""

    def __init__(self, means: Tensor, members: Tensor, scoring: Scoring) -> None:
        super().__init__()
        self.scoring, self.n_classes = scoring, len(members)
        self.register_buffer("means", means)
        self.register_buffer("members", members)
        self.register_buffer("basis", cepstral_basis(means.shape[2], scoring), persistent=False)
        places = torch.arange(int(members.sum(dim=1).max()))
        rosters = [row.nonzero()[places.clamp(max=row.sum() - 1), 0] for row in members]
        self.register_buffer("rosters", torch.stack(rosters), persistent=False)
        self.one_group_each = self.rosters.flatten().tolist() == list(range(len(members)))
        self.shapes = View(scoring.shape_lags, self.basis)
        self.details = View(scoring.detail_lags, self.basis)
        cepstra = means @ self.basis
        self.spectrum = Centers(means, 1 / means.shape[2])
        self.shape, self.detail = Centers(self.shapes(cepstra)), Centers(self.details(cepstra))

    def forward(self, log_spectra: Tensor) -> Match:
        cepstra = log_spectra @ self.basis
        resonances = self.details(cepstra)
        detail, own = self.detail(resonances), energy(resonances)
        theirs = self.detail.norms.view(self.detail.layout) + 1e-12
        overlap = ((own[:, None] + theirs - detail) / (2 * theirs.sqrt())).amax(dim=2)
        correlation = overlap / own.sqrt().clamp(min=LEAST_DISTANCE**0.5)
        peak, peak_bin = log_spectra.log_softmax(dim=1).max(dim=1, keepdim=True)
        spectrum, shape = self.spectrum(log_spectra), self.shape(self.shapes(cepstra))
        return Match(cepstra, spectrum, shape, detail, correlation, peak, peak_bin)

    def least(self, values: Tensor) -> Tensor:
        """The least of (batch, groups) or (batch, groups, levels) in each class."""
        values = values.amin(dim=2) if values.dim() == 3 else values
        return values if self.one_group_each else values[:, self.rosters].amin(dim=2)

    def most(self, values: Tensor) -> Tensor:
        """The greatest of (batch, groups) in each class."""
        return values if self.one_group_each else values[:, self.rosters].amax(dim=2)
