"""Whether a window resembles the training windows of the class that it was given."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from bearingfast.models.experts import Features
from bearingfast.models.prototypes import Match, Prototypes
from bearingfast.models.speeds import AtSpeed


class Likeness(NamedTuple):
    """How windows fare in the tests: (batch, 1), for the class of the answer, unless stated."""

    answer: Tensor
    familiar: Tensor
    """Whether the window passes every test."""
    unclipped: Tensor
    tone: Tensor
    """The log of the strongest line's power over its limit."""
    shape: Tensor
    """(batch, classes): the distance between the broad shapes."""
    limits: Tensor
    """The limits of that distance, which widen at another speed."""
    shortfall: Tensor
    """(batch, classes): by how much the resonances' correlation misses its limit."""


def band_bursts(bursts: Tensor) -> Tensor:
    """The mean of the pipeline's two measures of burstiness in each band: (..., bands)."""
    lulls, peaks = bursts.split(8, dim=-1)
    return (lulls + peaks) / 2


class Familiarity(nn.Module):
    """The limits of each class."""

    shape_limits: Tensor
    correlation_limits: Tensor
    peak_limits: Tensor
    """(classes, bins)"""
    clipping_limits: Tensor
    """The share of a window's samples at its extremes past which it counts as clipped."""
    burst_limits: Tensor | None
    """(classes, bands). A model of format 1 has none."""

    def __init__(
        self,
        shape_limits: Tensor,
        correlation_limits: Tensor,
        peak_limits: Tensor,
        clipping_limits: Tensor,
        burst_limits: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.register_buffer("shape_limits", shape_limits)
        self.register_buffer("correlation_limits", correlation_limits)
        self.register_buffer("peak_limits", peak_limits)
        self.register_buffer("clipping_limits", clipping_limits)
        self.register_buffer("burst_limits", burst_limits)
        self.n_bins = peak_limits.shape[1]

    def forward(
        self,
        prototypes: Prototypes,
        match: Match,
        at_speed: AtSpeed | None,
        features: Features,
        answer: Tensor,
    ) -> Likeness:
        """`answer` is (batch, 1): the index of each window's class."""
        scoring = prototypes.scoring
        shape, limits = prototypes.least(match.shape), self.shape_limits
        correlation = prototypes.most(match.correlation)
        if at_speed is not None:
            moved = at_speed.octaves > scoring.same_speed_octaves
            shape = torch.where(moved, shape.minimum(at_speed.shape), shape)
            correlation = torch.where(moved, correlation.maximum(at_speed.correlation), correlation)
            leeway = (
                torch.where(moved, at_speed.octaves.clamp(max=1), 0) * scoring.leeway_per_octave
            )
            limits = limits * (1 + leeway)
        shortfall = self.correlation_limits - correlation
        tone = match.peak - self.peak_limits.flatten()[answer * self.n_bins + match.peak_bin]
        unclipped = features["pinned"][:, None] <= self.clipping_limits[answer]
        worst = torch.maximum(torch.maximum(shape - limits, shortfall).gather(1, answer), tone)
        if self.burst_limits is not None:
            excess = band_bursts(features["bursts"]) - self.burst_limits[answer[:, 0]]
            excess = excess.amax(dim=1, keepdim=True)
            worst = worst.maximum(excess)
        return Likeness(answer, (worst <= 0) & unclipped, unclipped, tone, shape, limits, shortfall)
