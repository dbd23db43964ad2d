"""Fits the parts that need no gradients: prototypes, experts, familiarity and sharpness."""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bearingfast.datasets.noise import noise_amplitude, unit_noise
from bearingfast.features.pipeline import Floats, Pipeline
from bearingfast.models.experts import Experts, Gaussians
from bearingfast.models.prototypes import (
    NOISE_LEVELS_DB,
    Prototypes,
    cepstral_basis,
    details,
    shapes,
)
from bearingfast.models.scoring import Scoring
from bearingfast.models.whole import Familiarity, class_scores

Indices = NDArray[np.intp]

_DRAWS = (16, 84)
_DRAWN_SAMPLES = 2**19
_PINK_LEVELS_DB = (12, 6, 1, -3, -7)
_RANK = 5
_RANK_SHRINKAGE = 0.4
_MOST_GROUPS_PER_CLASS = 12
_MOST_GROUPS = 128
_SMALLEST_GROUP = 8
_GROUP_GAP = 0.3
_TONE_SHARE, _TONE_BINS = 0.08, 460  # with fewer bins, each holds more by chance
_SHAPE_LIMIT = 0.48
_CORRELATION_LIMIT = 5.1


@dataclass(frozen=True)
class Group:
    """Windows of one class that look alike, drawn again at every noise level."""

    label: int
    clean: Tensor
    """Log spectra, (windows, bins)."""
    clean_bursts: Tensor
    noisy: Tensor
    """(levels, draws, bins): with white noise, then with pink."""
    noisy_bursts: Tensor
    """With white noise alone."""
    source: Tensor
    """(draws,): the row of `clean` behind each draw."""

    def only(self, kept: Tensor) -> "Group":
        draws = kept[self.source]
        return replace(
            self,
            clean=self.clean[kept],
            clean_bursts=self.clean_bursts[kept],
            noisy=self.noisy[:, draws],
            noisy_bursts=self.noisy_bursts[:, draws],
        )


def draw_groups(
    pipeline: Pipeline, windows: Floats, targets: Indices, rng: np.random.Generator, *, split: bool
) -> list[Group]:
    """One group per class or, with `split`, one per kind of spectrum within it."""
    groups, n_classes = [], int(targets.max()) + 1
    most = min(_MOST_GROUPS_PER_CLASS, _MOST_GROUPS // n_classes) if split else 1
    n_draws = int(np.clip(_DRAWN_SAMPLES // pipeline.frame_length, *_DRAWS))
    for label in range(n_classes):
        own = windows[targets == label]
        clean = _log_spectra(pipeline, own)
        for rows in _bisect(clean, most):
            source = np.arange(n_draws) * len(rows) // n_draws
            drawn = own[rows[source]]
            white = _with_noise(drawn, NOISE_LEVELS_DB, unit_noise(drawn.shape, rng, "white"))
            pink = _with_noise(drawn, _PINK_LEVELS_DB, unit_noise(drawn.shape, rng, "pink"))
            group = Group(
                label,
                clean[rows],
                torch.from_numpy(pipeline.bursts(own[rows])),
                torch.stack([_log_spectra(pipeline, noisy) for noisy in white + pink]),
                torch.stack([torch.from_numpy(pipeline.bursts(noisy)) for noisy in white]),
                torch.from_numpy(source),
            )
            groups.append(group)
    return groups


def fit_prototypes(groups: list[Group]) -> Prototypes:
    means = torch.stack([group.noisy[: len(NOISE_LEVELS_DB)].mean(dim=1) for group in groups])
    means[:, 0] = torch.stack([group.clean.mean(dim=0) for group in groups])
    labels = torch.tensor([group.label for group in groups])
    return Prototypes(means, torch.arange(int(labels.max()) + 1)[:, None] == labels, Scoring())


def fit_experts(pipeline: Pipeline, groups: list[Group], prototypes: Prototypes) -> Experts:
    """The Gaussians and the burstiness; the rest follows from the prototypes."""
    cepstra = [group.noisy @ prototypes.basis.float() for group in groups]
    centers = torch.stack([drawn.mean(dim=1) for drawn in cepstra])
    spreads = [drawn - center[:, None] for drawn, center in zip(cepstra, centers, strict=True)]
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
    return Experts(prototypes, gaussians, torch.stack([g.noisy_bursts.mean(dim=1) for g in groups]))


def fit_familiarity(
    groups: list[Group], prototypes: Prototypes, at_extremes: Floats, targets: Indices
) -> Familiarity:
    """Fixed limits, widened for a class whose own windows come near them, and learnt ones."""
    limits, peaks = [], []
    tone_share = _TONE_SHARE * math.sqrt(max(_TONE_BINS / len(prototypes.basis), 1))
    # What noise reaches by chance, at over four standard deviations.
    beyond_chance = _CORRELATION_LIMIT / math.sqrt(details(prototypes.basis, Scoring()).shape[1])
    for label in range(len(prototypes.members)):
        clean = torch.cat([group.clean for group in groups if group.label == label])
        match = prototypes(clean)
        # Lines move with the speed, so each bin allows twice what any bin near it has held.
        reach, highest = clean.shape[1] // 32 + 1, clean.log_softmax(dim=1).amax(dim=0)
        nearby = torch.max_pool1d(highest[None], 2 * reach + 1, 1, reach)[0]
        peaks.append((nearby + math.log(2)).clamp(min=math.log(tone_share)))
        distance = prototypes.per_class(match.shape)[:, label].numpy()
        correlation = -prototypes.per_class(-match.correlation)[:, label].numpy()
        # The median keeps a few spoilt windows from opening the class to noise.
        own = max(0.85 * np.quantile(correlation, 0.05), 0.65 * np.median(correlation))
        limits.append(
            [
                max(_SHAPE_LIMIT, 1.3 * np.quantile(distance, 0.95)),
                min(beyond_chance, own),
                min(3.01 * np.quantile(at_extremes[targets == label], 0.95), 0.99),
            ]
        )
    shape, likeness, clipping = torch.tensor(limits, dtype=torch.float32).T.contiguous()
    return Familiarity(shape, likeness, torch.stack(peaks), clipping)


def fit_sharpness(pipeline: Pipeline, groups: list[Group], *, experts: bool) -> float:
    """The scale, at most 1, under which held-out windows are likeliest.

    Eighths of each group take turns, so that few held-out windows overlap the others.
    """
    if min(len(group.clean) for group in groups) < 4:
        return 1.0
    scores, labels = [], []
    for fold in (0, 1):
        kept = [
            torch.arange(n) * min(n, 8) // n % 2 == fold
            for n in (len(group.clean) for group in groups)
        ]
        half = [group.only(rows) for group, rows in zip(groups, kept, strict=True)]
        prototypes = fit_prototypes(half)
        panel = fit_experts(pipeline, half, prototypes) if experts else None
        for group, rows in zip(groups, kept, strict=True):
            held_out = (~rows).nonzero()[:: math.ceil(len(rows) / 128), 0]
            match, bursts = prototypes(group.clean[held_out]), group.clean_bursts[held_out]
            scores.append(class_scores(prototypes, panel, match, {"bursts": bursts}, None))
            labels += [group.label] * len(held_out)
    scales = torch.logspace(0, -2, 21, dtype=torch.float64)
    log_probabilities = torch.log_softmax(scales[:, None, None] * torch.cat(scores), dim=2)
    likelihood = log_probabilities[:, torch.arange(len(labels)), labels].exp()
    # A few mislabelled or disturbed windows must not flatten every answer.
    return float(scales[torch.log(likelihood + 0.01).sum(dim=1).argmax()])


def _with_noise(windows: Floats, levels_db: tuple[float, ...], noise: Floats) -> list[Floats]:
    return [windows + noise_amplitude(windows, level) * noise for level in levels_db]


def _log_spectra(pipeline: Pipeline, windows: Floats) -> Tensor:
    return torch.from_numpy(pipeline.log_spectra(windows))


def _bisect(spectra: Tensor, most: int) -> list[Indices]:
    """Split along the main direction of variation while the halves lie well apart."""
    points = shapes(
        spectra.double() @ cepstral_basis(spectra.shape[1], Scoring()), Scoring()
    ).numpy()
    points /= math.sqrt(spectra.shape[1])
    pending, done = [np.arange(len(points))], list[Indices]()
    while pending:
        rows = pending.pop(0)
        if len(rows) >= 2 * _SMALLEST_GROUP and len(pending) + len(done) + 2 <= most:
            centred = points[rows] - points[rows].mean(axis=0)
            along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
            order, sizes = np.argsort(along), np.arange(1, len(rows))
            gaps = np.cumsum(along[order])[:-1] * len(rows) / (sizes * sizes[::-1])
            allowed = np.minimum(sizes, sizes[::-1]) >= _SMALLEST_GROUP
            cut = np.argmax(gaps**2 * sizes * sizes[::-1] * allowed)
            if gaps[cut] ** 2 > _GROUP_GAP:
                pending += [np.sort(rows[part]) for part in np.split(order, [cut + 1])]
                continue
        done.append(rows)
    return done


@cache
def _stationary_variance(pipeline: Pipeline) -> Tensor:
    """What chance alone gives each lag; a single training window shows no variance of its own."""
    shape = (max(2**19 // pipeline.frame_length, 64), pipeline.frame_length)
    spectra = _log_spectra(pipeline, np.random.default_rng(0).standard_normal(shape, np.float32))
    return _smooth_over_lags(
        (spectra @ cepstral_basis(pipeline.n_bins, Scoring()).float()).var(dim=0)
    )


def _smooth_over_lags(variances: Tensor) -> Tensor:
    position = torch.log(torch.arange(variances.shape[-1], dtype=variances.dtype) + 3)
    return variances @ torch.softmax(-0.5 * ((position[:, None] - position) / 0.15) ** 2, dim=0)
