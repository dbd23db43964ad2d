"""Changes to a raw window that leave the bearing's state as it is."""

from functools import cache

import numpy as np

from bearingfast import dsp
from bearingfast.datasets.noise import NoiseKind, add_noise
from bearingfast.features.pipeline import Floats

_EQUALISER_BANDS = 5
_EQUALISER_NEPERS = 0.1
"""The spread of each of the equaliser's ripples: 0.9 dB, too little to hide a resonance."""
_SNR_DB = (-7, 12)
"""Reaches 3 dB past the strongest noise that `evaluate` tests by default."""
_KINDS: tuple[tuple[NoiseKind, float], ...] = (("white", 0.6), ("pink", 0.1), ("impulsive", 0.05))
"""The share of windows that gets each noise. The last quarter stays clean."""


def augment(windows: Floats, rng: np.random.Generator) -> Floats:
    """A circular shift, a sign flip, a mild smooth equaliser and, on most windows, noise."""
    n, length = windows.shape
    bins = dsp.rfft(windows)
    settings = rng.standard_normal((n, _EQUALISER_BANDS), dtype=np.float32)
    bins *= np.exp(np.einsum("nb,bf->nf", settings, _equaliser(bins.shape[1])))
    bins *= rng.choice(np.array([-1, 1], np.float32), (n, 1))
    twice = np.tile(dsp.irfft(bins, n=length), 2)
    shifts = np.lib.stride_tricks.sliding_window_view(twice, length, axis=1)
    result = shifts[np.arange(n), rng.integers(length, size=n)]
    order, start = rng.permutation(n), 0
    for kind, share in _KINDS:
        rows = order[start : start + int(share * n)]
        start += len(rows)
        if len(rows):
            snr_db = rng.uniform(*_SNR_DB, len(rows))
            result[rows] = add_noise(result[rows], snr_db, rng, kind=kind)
    return result


@cache
def _equaliser(n_bins: int) -> Floats:
    ripples = np.arange(1, _EQUALISER_BANDS + 1)[:, None] * np.linspace(0, np.pi, n_bins)
    return (_EQUALISER_NEPERS * np.cos(ripples)).astype(np.float32)
