"""Changes to a raw window that leave the bearing's state as it is."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from bearingfast import dsp
from bearingfast.datasets.noise import NoiseKind, add_noise
from bearingfast.features.pipeline import Floats

_EQUALISER_BANDS = 5
_EQUALISER_NEPERS = 0.1
"""The spread of each of the equaliser's ripples: 0.9 dB, too little to hide a resonance."""
_SNR_DB = (-7, 12)
"""Reaches 3 dB past the strongest noise that `evaluate` tests by default."""
_NOISE_SHARES: dict[NoiseKind, float] = {"white": 0.6, "pink": 0.1, "impulsive": 0.05}
"""The last quarter of the windows stays clean."""
_SPEED_CHANGE = 0.03
"""About an induction motor's slip, from no load to full load."""
_SPEEDS_PER_CALL = 4


def augment(windows: Floats, rng: np.random.Generator) -> Floats:
    """New windows of the same states, (n, length).

    All get a circular shift, a random sign and a mild smooth equaliser. Most then get noise. The
    others are played a little faster or slower: not the noisy ones, since in strong noise the
    exact place of a spectral line is what still tells the classes apart.
    """
    n, length = windows.shape
    bins = dsp.rfft(windows)
    settings = rng.standard_normal((n, _EQUALISER_BANDS), dtype=np.float32)
    bins *= np.exp(np.einsum("nb,bf->nf", settings, _equaliser(bins.shape[1])))
    bins *= rng.choice(np.array([-1, 1], np.float32), (n, 1))
    ends = np.cumsum([int(share * n) for share in _NOISE_SHARES.values()])
    *noisy, clean = np.split(rng.permutation(n), ends)
    result = np.empty_like(windows)
    for kind, rows in zip(_NOISE_SHARES, noisy, strict=True):
        if len(rows):
            shifted = _played(bins[rows], length, length, rng)
            result[rows] = add_noise(shifted, rng.uniform(*_SNR_DB, len(rows)), rng, kind=kind)
    for rows in np.array_split(clean, min(_SPEEDS_PER_CALL, len(clean))):
        period = round(length * (1 + rng.uniform(-_SPEED_CHANGE, _SPEED_CHANGE)))
        result[rows] = _played(bins[rows], period, length, rng)
    return result


def _played(
    bins: NDArray[np.complexfloating], period: int, length: int, rng: np.random.Generator
) -> Floats:
    """`length` samples from a random place in each spectrum's loop of `period` samples."""
    loops = np.pad(dsp.irfft(bins, n=period), ((0, 0), (0, length)), mode="wrap")
    starts = np.lib.stride_tricks.sliding_window_view(loops, length, axis=1)
    return starts[np.arange(len(bins)), rng.integers(period, size=len(bins))]


@cache
def _equaliser(n_bins: int) -> Floats:
    ripples = np.arange(1, _EQUALISER_BANDS + 1)[:, None] * np.linspace(0, np.pi, n_bins)
    return (_EQUALISER_NEPERS * np.cos(ripples)).astype(np.float32)
