"""Noise-matched prototypes of the log spectrum, and whether a window resembles any of them.

Everything here is float64: small differences of large dot products decide the class, and they
must not depend on the size of the batch.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from bearingfast.models.scoring import Scoring

NOISE_LEVELS_DB = (math.inf, *(22 - 2.5 * step for step in range(13)))


def cepstral_basis(n_bins: int, scoring: Scoring) -> Tensor:
    """(n_bins, lags): projects a log spectrum on cosines. Lag q is a ripple of q half-periods.

    Low lags hold the spectrum's tilt, middle ones its resonances, high ones its lines.
    """
    n_lags = min(int(scoring.lag_share * n_bins), scoring.most_lags)
    lags = torch.arange(1, n_lags + 1, dtype=torch.float64)
    bins = torch.arange(n_bins, dtype=torch.float64) + 0.5
    return torch.cos(math.pi / n_bins * bins[:, None] * lags) * math.sqrt(2 / n_bins)


def shapes(cepstra: Tensor, scoring: Scoring) -> Tensor:
    """The broad shape of a spectrum, which a change of load leaves in place."""
    return _lifter(cepstra, *scoring.shape_lags)


def details(cepstra: Tensor, scoring: Scoring) -> Tensor:
    """The resonances of a spectrum, without its tilt."""
    return _lifter(cepstra, *scoring.detail_lags)


def _lifter(cepstra: Tensor, fade_below: int, drop_from: int) -> Tensor:
    kept = cepstra[..., :drop_from]
    lag = torch.arange(1, kept.shape[-1] + 1, dtype=kept.dtype) + 0.5
    return kept / torch.sqrt(1 + (fade_below / lag) ** 2)


class Centers(nn.Module):
    """Squared distances from (batch, features) to fixed points of shape (..., features)."""

    scaled: Tensor
    norms: Tensor

    def __init__(self, points: Tensor) -> None:
        super().__init__()
        self.layout = points.shape[:-1]
        flat = points.flatten(0, -2)
        self.register_buffer("scaled", (-2 * flat).T.contiguous(), persistent=False)
        self.register_buffer("norms", flat.square().sum(dim=1), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        squared = torch.addmm(self.norms, x, self.scaled) + x.square().sum(dim=1, keepdim=True)
        return squared.unflatten(1, self.layout)


class Match(NamedTuple):
    """A batch of windows beside the prototypes."""

    cepstra: Tensor
    """(batch, lags)"""
    spectrum: Tensor
    """(batch, groups, levels): mean squared difference of the log spectra."""
    shape: Tensor
    """The same for their `shapes`."""
    detail: Tensor
    """The same for their `details`."""
    correlation: Tensor
    """How well the details correlate, from -1 to 1. Noise has none."""
    peak: Tensor
    """(batch,): the log of the strongest bin's share of the power. A tone's is large."""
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

    def __init__(self, means: Tensor, members: Tensor, scoring: Scoring) -> None:
        super().__init__()
        self.scoring = scoring
        self.register_buffer("means", means)
        self.register_buffer("members", members)
        self.register_buffer("basis", cepstral_basis(means.shape[2], scoring), persistent=False)
        self.spectrum = Centers(means.double())
        self.shape = Centers(shapes(self.cepstra(), scoring))
        self.detail = Centers(details(self.cepstra(), scoring))

    def cepstra(self) -> Tensor:
        return self.means.double() @ self.basis

    def forward(self, log_spectra: Tensor) -> Match:
        spectra = log_spectra.double()
        cepstra = spectra @ self.basis
        resonances = details(cepstra, self.scoring)
        detail = self.detail(resonances)
        own = resonances.square().sum(dim=1)[:, None, None]
        theirs = self.detail.norms.view(self.detail.layout)
        correlation = (own + theirs - detail) / (2 * torch.sqrt(own * theirs)).clamp(min=1e-6)
        distances = (self.spectrum(spectra), self.shape(shapes(cepstra, self.scoring)), detail)
        spectrum, shape, detail = (d / spectra.shape[1] + 1e-6 for d in distances)
        peak, peak_bin = log_spectra.log_softmax(dim=1).max(dim=1)
        return Match(cepstra, spectrum, shape, detail, correlation, peak, peak_bin)

    def per_class(self, values: Tensor) -> Tensor:
        """The least of (batch, groups, ...) over each class's groups: (batch, classes)."""
        per_group = values.flatten(2).amin(dim=2)
        return torch.where(self.members, per_group[:, None], 1e30).amin(dim=2)
