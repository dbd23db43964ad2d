"""Fits the parts that need no gradients: prototypes, experts, familiarity and sharpness."""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor

from bearingfast.features.pipeline import Pipeline
from bearingfast.io.quality import at_extremes
from bearingfast.models.experts import Experts, Gaussians, consult
from bearingfast.models.familiarity import Familiarity, band_bursts
from bearingfast.models.prototypes import NOISE_LEVELS_DB, Prototypes, cepstral_basis, energy
from bearingfast.models.scoring import SCORING
from bearingfast.models.speeds import by_angle
from bearingfast.models.trust import Contrast, Trust
from bearingfast.training.fit_network import Examples
from bearingfast.training.groups import Group

# Each Gaussian's own directions, and the share of their variance that is believed. Tuned.
_RANK, _RANK_SHRINKAGE = 5, 0.4
# Variances are smoothed over neighbouring lags, by this much on a log scale. Tuned.
_LAG_SMOOTHING = 0.15

# A squared distance that most changes of load stay within on CWRU, and most other bearings pass.
_SHAPE_LIMIT = 0.48
# A load cannot move a spectrum by more than this share of what sets it apart from a flat one.
_SHARE_OF_RELIEF = 0.65
# Times 1 / sqrt(lags): what noise reaches by chance, at over four standard deviations.
_CORRELATION_LIMIT = 5.1
# What the strongest of 460 bins holds when a tone has 40% of the power. Fewer bins hold more.
_TONE_SHARE, _TONE_BINS = 0.11, 460
# In logs, over a class's mean and over its 95th percentile. Sound bearings at other loads and
# speeds stay within the first in nine windows of ten; simulated impacts at 0 dB pass it.
_BURSTS_OVER_MEAN, _BURSTS_OVER_MOST = 1.0, 0.4
# Plain noise passes the first contrast in a few windows of a hundred, and the second in none of
# thousands. A class gets the most that its own windows pass in noise as strong as they are.
_CONTRAST_LIMITS = 0.05, 0.18
_CONTRAST_SCATTER = 0.42
_STRONG_NOISE = NOISE_LEVELS_DB.index(-3)


def fit_prototypes(groups: list[Group]) -> Prototypes:
    """Each group's mean log spectrum, clean and at every level of white noise."""
    means = torch.stack([group.drawn_spectra.mean(dim=1) for group in groups])
    means[:, 0] = torch.stack([group.spectra.mean(dim=0) for group in groups])
    labels = torch.tensor([group.label for group in groups])
    return Prototypes(means, torch.arange(int(labels.max()) + 1)[:, None] == labels, SCORING)


def fit_experts(
    pipeline: Pipeline, groups: list[Group], prototypes: Prototypes, speeds: dict[str, Tensor]
) -> Experts:
    """The Gaussians and the burstiness; the rest follows from the prototypes."""
    centers = torch.stack([group.drawn_cepstra.mean(dim=1) for group in groups])
    spreads = [g.drawn_cepstra - center[:, None] for g, center in zip(groups, centers, strict=True)]
    stationary = _stationary_variance(pipeline)
    pooled = torch.stack([spread.square().mean(dim=1) for spread in spreads]).mean(dim=0)
    variances = torch.maximum(_smooth_over_lags(pooled), stationary)
    directions, volumes = [], []
    for spread in spreads:
        white = spread / torch.sqrt(variances * spread.shape[1])[:, None]
        power, mixtures = torch.linalg.eigh((white @ white.mT).double())
        power, mixtures = power[:, -_RANK:].clamp(min=1).float(), mixtures[..., -_RANK:].float()
        # Few windows overstate their largest variances.
        stretch = 1 + _RANK_SHRINKAGE * (power - 1)
        scale = torch.sqrt((1 - 1 / stretch) / power)[..., None] / variances.sqrt()[:, None]
        directions.append(mixtures.mT @ white * scale)
        volumes.append(stretch.log().sum(dim=1) + (variances / stationary).log().sum(dim=1))
    gaussians = Gaussians(
        centers, 1 / variances, torch.stack(directions), torch.stack(volumes) / len(stationary)
    )
    burst_means = torch.stack([group.drawn_bursts.mean(dim=1) for group in groups])
    return Experts(prototypes, gaussians, burst_means, speeds)


def fit_speeds(pipeline: Pipeline, examples: Examples, groups: list[Group]) -> dict[str, Tensor]:
    """With each group's speed and rhythm, if any window has a speed."""
    if examples.rpm is None or np.isnan(examples.rpm).all():
        return {}
    speeds = [torch.from_numpy(examples.rpm[group.rows]) for group in groups]
    rpm, rhythms = torch.stack([own.nanmedian() for own in speeds]), []
    for group, own in zip(groups, speeds, strict=True):
        [rhythm] = pipeline.features(examples.windows[group.rows], ["rhythm"]).values()
        # At a ratio of infinity no lag is heard, so a window without a speed adds nothing.
        ratios = (own / rpm.nanmedian()).nan_to_num(math.inf)
        turned, heard = by_angle(
            torch.from_numpy(rhythm), ratios[:, None], SCORING.shortest_lag, rhythm.shape[1]
        )
        rhythms.append(turned.sum(dim=0) / heard.sum(dim=0).clamp(min=1))
    return {"rpm": rpm, "rhythms": torch.stack(rhythms)}


def fit_familiarity(examples: Examples, groups: list[Group], prototypes: Prototypes) -> Familiarity:
    """Fixed limits, widened for a class whose own windows come near them, and learnt ones."""
    limits, peaks, bursts, extremes = [], [], [], at_extremes(examples.windows)
    tone_share = _TONE_SHARE * math.sqrt(max(_TONE_BINS / len(prototypes.basis), 1))
    beyond_chance = _CORRELATION_LIMIT / math.sqrt(prototypes.details.n_lags)
    for label in range(len(prototypes.members)):
        clean = torch.cat([group.spectra for group in groups if group.label == label])
        match = prototypes(clean)
        # Lines move with the speed, so each bin allows twice what any bin near it has held.
        reach, highest = clean.shape[1] // 32 + 1, clean.log_softmax(dim=1).amax(dim=0)
        nearby = torch.max_pool1d(highest[None], 2 * reach + 1, 1, reach)[0]
        peaks.append((nearby + math.log(2)).clamp(min=math.log(tone_share)))
        distance = prototypes.least(match.shape)[:, label].numpy()
        correlation = prototypes.most(match.correlation)[:, label].numpy()
        # The median keeps a few spoilt windows from opening the class to noise.
        own = max(0.85 * np.quantile(correlation, 0.05), 0.65 * np.median(correlation))
        relief = energy(prototypes.shapes(match.cepstra)).median()
        bands = [band_bursts(group.bursts) for group in groups if group.label == label]
        usual = torch.stack([b.mean(dim=0) for b in bands]).amax(dim=0)
        bursts.append(
            torch.maximum(
                usual + _BURSTS_OVER_MEAN,
                torch.cat(bands).quantile(0.95, dim=0) + _BURSTS_OVER_MOST,
            )
        )
        limits.append(
            [
                max(
                    min(_SHAPE_LIMIT, _SHARE_OF_RELIEF * float(relief)),
                    1.3 * np.quantile(distance, 0.95),
                ),
                min(beyond_chance, own),
                min(3.01 * np.quantile(extremes[examples.targets == label], 0.95), 0.99),
            ]
        )
    shape, likeness, clipping = torch.tensor(limits, dtype=torch.float32).T.contiguous()
    return Familiarity(shape, likeness, torch.stack(peaks), clipping, torch.stack(bursts))


def fit_trust(groups: list[Group], prototypes: Prototypes) -> Trust:
    """The shapes under pink noise, and how far each class must stand out from plain noise."""
    pink = torch.stack([g.drawn_cepstra[len(NOISE_LEVELS_DB) :].mean(dim=1) for g in groups])
    contrast, limits = Contrast(prototypes, prototypes.shapes(pink)), []

    def passed(spectra: list[Tensor], label: int) -> Tensor:
        match = prototypes(torch.cat(spectra))
        found = contrast(prototypes, match, prototypes.least(match.shape))[:, label]
        return found.median() - _CONTRAST_SCATTER

    for label in range(prototypes.n_classes):
        own = [group for group in groups if group.label == label]
        in_noise = passed([group.drawn_spectra[_STRONG_NOISE] for group in own], label)
        # A class that is itself featureless must still be found.
        clean = passed([group.drawn_spectra[0] for group in own], label)
        limits.append(in_noise.clamp(*_CONTRAST_LIMITS).minimum(clean))
    return Trust(prototypes, contrast, torch.stack(limits))


def fit_sharpness(pipeline: Pipeline, groups: list[Group], *, experts: bool) -> float:
    """The scale, at most 1, under which held-out windows are likeliest.

    Eighths of each group take turns, so that few held-out windows overlap the others.
    """
    if min(len(group.rows) for group in groups) < 4:
        return 1.0
    scores, labels = [], []
    for fold in (0, 1):
        kept = [torch.arange(n) * min(n, 8) // n % 2 == fold for n in (len(g.rows) for g in groups)]
        half = [group.only(rows) for group, rows in zip(groups, kept, strict=True)]
        prototypes = fit_prototypes(half)
        panel = fit_experts(pipeline, half, prototypes, {}) if experts else None
        spectra, bursts = [], []
        for group, rows in zip(groups, kept, strict=True):
            held_out = (~rows).nonzero()[:: math.ceil(len(rows) / 128), 0]
            spectra.append(group.spectra[held_out])
            bursts.append(group.bursts[held_out])
            labels += [group.label] * len(held_out)
        match = prototypes(torch.cat(spectra))
        scores.append(consult(prototypes, panel, match, {"bursts": torch.cat(bursts)}).scores)
    scales = torch.logspace(0, -2, 21, dtype=torch.float64)
    log_probabilities = torch.log_softmax(scales[:, None, None] * torch.cat(scores), dim=2)
    likelihood = log_probabilities[:, torch.arange(len(labels)), labels].exp()
    # A few mislabelled or disturbed windows must not flatten every answer.
    return float(scales[torch.log(likelihood + 0.01).sum(dim=1).argmax()])


@cache
def _stationary_variance(pipeline: Pipeline) -> Tensor:
    """What chance alone gives each lag; a single training window shows no variance of its own."""
    shape = (max(2**19 // pipeline.frame_length, 64), pipeline.frame_length)
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    spectra = torch.from_numpy(pipeline.log_spectra(noise))
    return _smooth_over_lags((spectra @ cepstral_basis(pipeline.n_bins, SCORING)).var(dim=0))


def _smooth_over_lags(variances: Tensor) -> Tensor:
    position = torch.log(torch.arange(variances.shape[-1], dtype=variances.dtype) + 3)
    return variances @ torch.softmax(
        -0.5 * ((position[:, None] - position) / _LAG_SMOOTHING) ** 2, dim=0
    )
