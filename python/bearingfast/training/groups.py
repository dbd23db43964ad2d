"""Groups of training windows that look alike, each drawn again at every level of added noise."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bearingfast.datasets.noise import NoiseKind, noise_amplitude, unit_noise
from bearingfast.features.pipeline import Floats, Pipeline
from bearingfast.models.prototypes import NOISE_LEVELS_DB, View, cepstral_basis
from bearingfast.models.scoring import SCORING
from bearingfast.training.fit_network import Examples

Rows = NDArray[np.intp]

# Draws per group: at most three for each of the strict protocol's 28 windows, and fewer of long
# windows, which scatter less, so that the work stays near this many samples a level.
_FEWEST_DRAWS, _MOST_DRAWS = 16, 84
_DRAWN_SAMPLES = 2**19
# Only the Gaussians and the confidence use pink noise, and they bear coarser steps.
_LEVELS_DB: dict[NoiseKind, tuple[float, ...]] = {
    "white": NOISE_LEVELS_DB,
    "pink": (12, 6, 1, -3, -7),
}
# These bound the time that a prediction takes.
_MOST_GROUPS_PER_CLASS, _MOST_GROUPS = 12, 128
# The mean of fewer windows is too rough to gain from a split.
_SMALLEST_GROUP = 8
# A squared distance between shapes: on the development sets, windows of one recording lie mostly
# within it, and other bearings beyond.
_SHAPE_GAP = 0.3


@dataclass(frozen=True)
class Group:
    """Windows of one class that look alike. "Levels" are those of white noise, then of pink."""

    label: int
    rows: Rows
    """Its windows among the examples."""
    spectra: Tensor
    """Their log spectra, (windows, bins)."""
    bursts: Tensor
    sources: Tensor
    """(draws,): the row of `spectra` behind each draw."""
    drawn_spectra: Tensor
    """(white levels, draws, bins)"""
    drawn_bursts: Tensor
    """(white levels, draws, measures)"""
    drawn_cepstra: Tensor
    """(levels, draws, lags)"""

    def only(self, kept: Tensor) -> "Group":
        """The group without the windows that `kept` leaves out, and without their draws."""
        draws = kept[self.sources].nonzero()[:, 0]
        return replace(
            self,
            rows=self.rows[kept.numpy()],
            spectra=self.spectra[kept],
            bursts=self.bursts[kept],
            sources=(kept.cumsum(0) - 1)[self.sources[draws]],
            drawn_spectra=self.drawn_spectra.index_select(1, draws),
            drawn_bursts=self.drawn_bursts.index_select(1, draws),
            drawn_cepstra=self.drawn_cepstra.index_select(1, draws),
        )


def draw_groups(
    pipeline: Pipeline, examples: Examples, rng: np.random.Generator, *, split: bool
) -> list[Group]:
    """One group per class or, with `split`, one per kind of spectrum and speed within it."""
    groups, n_classes = [], int(examples.targets.max()) + 1
    most = min(_MOST_GROUPS_PER_CLASS, _MOST_GROUPS // n_classes) if split else 1
    n_draws = int(np.clip(_DRAWN_SAMPLES // pipeline.frame_length, _FEWEST_DRAWS, _MOST_DRAWS))
    basis = cepstral_basis(pipeline.n_bins, SCORING)
    shapes = View(SCORING.shape_lags, basis)
    for label in range(n_classes):
        members = np.flatnonzero(examples.targets == label)
        windows = examples.windows[members]
        spectra = torch.from_numpy(pipeline.log_spectra(windows))
        points = shapes(spectra @ basis).double().numpy()
        octaves = None if examples.rpm is None else np.log2(examples.rpm[members])
        for rows in _bisect(points, octaves, most):
            sources = np.arange(n_draws) * len(rows) // n_draws
            drawn_spectra, drawn_bursts = _with_noise(pipeline, windows[rows[sources]], rng)
            group = Group(
                label,
                members[rows],
                spectra[rows],
                torch.from_numpy(pipeline.bursts(windows[rows])),
                torch.from_numpy(sources),
                drawn_spectra[: len(NOISE_LEVELS_DB)],
                drawn_bursts,
                drawn_spectra @ basis,
            )
            groups.append(group)
    return groups


def _with_noise(
    pipeline: Pipeline, windows: Floats, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """The log spectra at every level, and the burstiness at those of white noise."""
    spectra, bursts = [], []
    for kind, levels in _LEVELS_DB.items():
        noise = noise_amplitude(windows, 0) * unit_noise(windows.shape, rng, kind)
        for level in levels:
            noisy = np.add(windows, 10 ** (-level / 20) * noise, dtype=np.float32)
            spectra.append(pipeline.log_spectra(noisy))
            if kind == "white":
                bursts.append(pipeline.bursts(noisy))
    return torch.from_numpy(np.stack(spectra)), torch.from_numpy(np.stack(bursts))


def _bisect(points: NDArray[np.float64], octaves: Floats | None, most: int) -> list[Rows]:
    """Halve while the halves lie well apart, in the main direction of their shapes or in speed."""
    pending, done = [np.arange(len(points))], list[Rows]()
    while pending:
        rows, halves = pending.pop(0), []
        if len(rows) >= 2 * _SMALLEST_GROUP and len(pending) + len(done) + 2 <= most:
            centred = points[rows] - points[rows].mean(axis=0)
            along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
            halves = _halves(rows, along, math.sqrt(_SHAPE_GAP))
            if not halves and octaves is not None and not np.isnan(octaves[rows]).any():
                halves = _halves(rows, octaves[rows], SCORING.same_speed_octaves)
        pending += halves
        done += [] if halves else [rows]
    return done


def _halves(rows: Rows, values: NDArray[np.floating], least_gap: float) -> list[Rows]:
    """`rows` cut where their values part best, or nothing if the halves' means lie too close."""
    order, sizes = np.argsort(values), np.arange(1, len(rows))
    gaps = np.cumsum(values[order] - values.mean())[:-1] * len(rows) / (sizes * sizes[::-1])
    allowed = np.minimum(sizes, sizes[::-1]) >= _SMALLEST_GROUP
    cut = np.argmax(gaps**2 * sizes * sizes[::-1] * allowed)
    if abs(gaps[cut]) <= least_gap:
        return []
    return [np.sort(rows[part]) for part in np.split(order, [cut + 1])]
