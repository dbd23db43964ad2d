"""Fits the parts that need no gradients: prototypes, experts and sharpness."""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor

from bearingfast.features.pipeline import Pipeline
from bearingfast.models.experts import Experts, Gaussians, consult
from bearingfast.models.prototypes import Prototypes, cepstral_basis
from bearingfast.models.scoring import SCORING
from bearingfast.models.speeds import by_angle
from bearingfast.models.whole import WholeModel
from bearingfast.training.fit_limits import fit_familiarity, fit_trust
from bearingfast.training.fit_network import Examples
from bearingfast.training.groups import Group, draw_groups
from bearingfast.training.recipes import Recipe

# Each Gaussian's own directions, and the share of their variance that is believed. Tuned.
_RANK, _RANK_SHRINKAGE = 5, 0.4
# Variances are smoothed over neighbouring lags, by this much on a log scale. Tuned.
_LAG_SMOOTHING = 0.15


def fit_spectral(
    recipe: Recipe, examples: Examples, rng: np.random.Generator, *, nearest: bool
) -> WholeModel:
    """A model that lacks only its network. The model `nearest` keeps one group a class."""
    pipeline = recipe.pipeline
    groups = draw_groups(pipeline, examples, rng, split=not nearest)
    prototypes, experts, sharpness = _fit_prototypes(groups), None, 1.0
    if recipe.experts:
        speeds = _fit_speeds(pipeline, examples, groups)
        experts = _fit_experts(pipeline, groups, prototypes, speeds)
    if recipe.experts or nearest:
        sharpness = _fit_sharpness(pipeline, groups, experts=recipe.experts)
    return WholeModel(
        prototypes=prototypes,
        experts=experts,
        familiarity=fit_familiarity(examples, groups, prototypes),
        trust=fit_trust(groups, prototypes),
        sharpness=torch.tensor(sharpness, dtype=torch.float32),
    )


def _fit_prototypes(groups: list[Group]) -> Prototypes:
    """Each group's mean log spectrum, clean and at every level of white noise."""
    means = torch.stack([group.drawn_spectra.mean(dim=1) for group in groups])
    means[:, 0] = torch.stack([group.spectra.mean(dim=0) for group in groups])
    labels = torch.tensor([group.label for group in groups])
    return Prototypes(means, torch.arange(int(labels.max()) + 1)[:, None] == labels, SCORING)


def _fit_experts(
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


def _fit_speeds(pipeline: Pipeline, examples: Examples, groups: list[Group]) -> dict[str, Tensor]:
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


def _fit_sharpness(pipeline: Pipeline, groups: list[Group], *, experts: bool) -> float:
    """The scale, at most 1, under which held-out windows are likeliest.

    Eighths of each group take turns, so that few held-out windows overlap the others.
    """
    if min(len(group.rows) for group in groups) < 4:
        return 1.0
    scores, labels = [], []
    for fold in (0, 1):
        kept = [torch.arange(n) * min(n, 8) // n % 2 == fold for n in (len(g.rows) for g in groups)]
        half = [group.only(rows) for group, rows in zip(groups, kept, strict=True)]
        prototypes = _fit_prototypes(half)
        panel = _fit_experts(pipeline, half, prototypes, {}) if experts else None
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
    apart = (position[:, None] - position) / _LAG_SMOOTHING
    return variances @ torch.softmax(-0.5 * apart**2, dim=0)
