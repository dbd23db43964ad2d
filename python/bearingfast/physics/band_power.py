"""The power of a signal, or of its integral, in bands with sharp edges."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bearingfast.dsp import rfft
from bearingfast.dsp.windows import Windows

BLOCK = 2**17
"""Samples worked on at once, so that memory does not grow with the signal."""


def band_powers(
    x: NDArray[Any], sample_rate: float, length: int, bands: NDArray[Any], integrate: bool
) -> NDArray[Any]:
    """The mean square of the signal, or of its integral, within each (low, high) of `bands`."""
    step = sample_rate / length
    total, count = np.zeros(len(bands)), 0
    for segments in _segments(x, length):
        lines, power = _reassigned(segments, int(bands.max() / step) + 4)
        lines *= step
        if integrate:
            power /= np.square(2 * np.pi * np.maximum(lines, bands.min()))
        total += [power[(lines >= low) & (lines <= high)].sum() for low, high in bands]
        count += len(segments)
    return total / count


def _segments(x: NDArray[Any], length: int) -> Iterator[NDArray[Any]]:
    """Blocks of segments that cover `x` from end to end, and overlap by at least half."""
    starts = np.linspace(0, x.size - length, math.ceil(2 * (x.size / length - 1)) + 1).astype(int)
    segments, per_block = Windows(x, starts, length), BLOCK // length + 1
    for first in range(0, starts.size, per_block):
        yield segments[first : first + per_block]


def _reassigned(segments: NDArray[Any], n_bins: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each bin's true frequency in bins, and its share of the mean square, under Hann's window.

    A window spreads a tone over four bins. Weighing those by their own frequencies, or cutting
    between them, misreads a tone of few cycles by tens of percent; reassigning them does not.
    """
    plain = rfft(segments)[:, :n_bins].astype(np.complex128)
    plain[:, 0] = plain[:, 1].real  # takes away the mean, as the window weighs it
    below, above = plain[:, :-2], plain[:, 2:]
    windowed = 2 * plain[:, 1:-1] - below - above
    power = windowed.real**2 + windowed.imag**2
    offset = ((above - below) * windowed.conj()).real / np.maximum(power, np.finfo(float).tiny)
    lines = np.arange(1, plain.shape[1] - 1) - np.clip(offset, -3, 3)
    return lines, power / (3 * segments.shape[1] ** 2)
