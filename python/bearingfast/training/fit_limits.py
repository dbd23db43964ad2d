"""Fits each class's limits: within which a window is familiar, and its answer is trusted."""

import math

import numpy as np
import torch
from torch import Tensor

from bearingfast.io.quality import at_extremes
from bearingfast.models.familiarity import Familiarity, band_bursts
from bearingfast.models.prototypes import NOISE_LEVELS_DB, Prototypes, energy
from bearingfast.models.trust import Contrast, Trust
from bearingfast.training.fit_network import Examples
from bearingfast.training.groups import Group

# A class's limits leave room for this share of its own windows, so that a knock widens none.
_MOST = 0.95

# A squared distance that most changes of load stay within on CWRU, and most other bearings pass.
_SHAPE_LIMIT = 0.48
# A load moves a spectrum by at most this share of what sets it apart from a flat one. Tuned.
_SHARE_OF_RELIEF = 0.65
# New windows lie farther from a prototype than those that it is the mean of. Tuned.
_SHAPE_ROOM = 1.3
# Times 1 / sqrt(lags): what noise reaches by chance, at over four standard deviations.
_CORRELATION_LIMIT = 5.1
# The same room for a class with weak resonances: under its 5th percentile, and under its median,
# which keeps a few spoilt windows from opening the class to noise. Tuned.
_UNDER_FEW, _UNDER_HALF = 0.85, 0.65
# What the strongest of 460 bins holds when a tone has 40% of the power. Fewer bins hold more.
_TONE_SHARE, _TONE_BINS = 0.11, 460
# Just over three times the usual share at the extremes, which a coarse converter reaches by chance.
_CLIPPING_ROOM = 3.01
# In logs, over a class's mean and over its 95th percentile. Sound bearings at other loads and
# speeds stay within the first in nine windows of ten; simulated impacts at 0 dB pass it.
_BURSTS_OVER_MEAN, _BURSTS_OVER_MOST = 1.0, 0.4
# Plain noise passes the first contrast in a few windows of a hundred, and the second in about one
# of a thousand. A class gets the most that its own windows pass under strong noise.
_CONTRAST_LIMITS = 0.05, 0.18
_STRONG_NOISE = NOISE_LEVELS_DB.index(-3)
# About three standard deviations of a class's contrast. Tuned.
_CONTRAST_SCATTER = 0.42


def fit_familiarity(examples: Examples, groups: list[Group], prototypes: Prototypes) -> Familiarity:
    """Fixed limits, widened for a class whose own windows come near them, and learnt ones."""
    limits, peaks, bursts, extremes = [], [], [], at_extremes(examples.windows)
    beyond_chance = _CORRELATION_LIMIT / math.sqrt(prototypes.details.n_lags)
    for label in range(prototypes.n_classes):
        own = [group for group in groups if group.label == label]
        spectra = torch.cat([group.spectra for group in own])
        match = prototypes(spectra)
        relief = float(energy(prototypes.shapes(match.cepstra)).median())
        scatter = np.quantile(prototypes.least(match.shape)[:, label].numpy(), _MOST)
        correlation = prototypes.most(match.correlation)[:, label].numpy()
        few, half = np.quantile(correlation, [1 - _MOST, 0.5])
        at_most = np.quantile(extremes[examples.targets == label], _MOST)
        shape = max(min(_SHAPE_LIMIT, _SHARE_OF_RELIEF * relief), _SHAPE_ROOM * scatter)
        likeness = min(beyond_chance, max(_UNDER_FEW * few, _UNDER_HALF * half))
        # Under 1, which is the share of a silent window.
        limits.append([shape, likeness, min(_CLIPPING_ROOM * at_most, 0.99)])
        peaks.append(_peak_limits(spectra))
        bursts.append(_burst_limits(own))
    shapes, likenesses, clipping = torch.tensor(limits, dtype=torch.float32).T.contiguous()
    return Familiarity(shapes, likenesses, torch.stack(peaks), clipping, torch.stack(bursts))


def fit_trust(groups: list[Group], prototypes: Prototypes) -> Trust:
    """The shapes under pink noise, and how far each class must stand out from plain noise."""
    pink = torch.stack([g.drawn_cepstra[len(NOISE_LEVELS_DB) :].mean(dim=1) for g in groups])
    contrast, limits = Contrast(prototypes, prototypes.shapes(pink)), []

    def passed(label: int, level: int) -> Tensor:
        match = prototypes(torch.cat([g.drawn_spectra[level] for g in groups if g.label == label]))
        found = contrast(prototypes, match, prototypes.least(match.shape))[:, label]
        return found.median() - _CONTRAST_SCATTER

    for label in range(prototypes.n_classes):
        # A class that is itself featureless must still be found when it is clean.
        limits.append(
            passed(label, _STRONG_NOISE).clamp(*_CONTRAST_LIMITS).minimum(passed(label, 0))
        )
    return Trust(prototypes, contrast, torch.stack(limits))


def _peak_limits(spectra: Tensor) -> Tensor:
    """Lines move with the speed, so a bin may hold twice what any within 3% of the band held."""
    n_bins = spectra.shape[1]
    reach, highest = n_bins // 32 + 1, spectra.log_softmax(dim=1).amax(dim=0)
    nearby = torch.max_pool1d(highest[None], 2 * reach + 1, 1, reach)[0]
    tone_share = _TONE_SHARE * math.sqrt(max(_TONE_BINS / n_bins, 1))
    return (nearby + math.log(2)).clamp(min=math.log(tone_share))


def _burst_limits(groups: list[Group]) -> Tensor:
    bands = [band_bursts(group.bursts) for group in groups]
    usual = torch.stack([own.mean(dim=0) for own in bands]).amax(dim=0)
    most = torch.cat(bands).quantile(_MOST, dim=0)
    return torch.maximum(usual + _BURSTS_OVER_MEAN, most + _BURSTS_OVER_MOST)
