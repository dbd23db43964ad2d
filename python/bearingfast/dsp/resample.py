"""Changing the sample rate, of a whole signal or of a stream, with the same result."""

from typing import Any

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray

PASSBAND = 0.9
"""The share of the lower Nyquist frequency that resampling leaves untouched."""
LARGEST_RATIO = 10_000
_RATE_TOLERANCE = 0.0025
_PART = 2**20


def same_rate(a: float, b: float) -> bool:
    """Whether two rates differ by no more than a jittery time column makes them."""
    return abs(a - b) <= _RATE_TOLERANCE * min(a, b)


class Resampler:
    """Resamples chunks of shape (n,) or (n, n_channels), however the stream is cut.

    Output sample i lies at time i / to_rate. It appears a few milliseconds of input later.
    float32 stays float32; everything else comes out as float64.
    """

    def __init__(self, from_rate: float, to_rate: float, *, n_channels: int = 1) -> None:
        same = same_rate(from_rate, to_rate)
        self.ratio = 1.0 if same else from_rate / to_rate
        self._stream = None if same else soxr.ResampleStream(from_rate, to_rate, n_channels)
        self._offset: NDArray[Any] | None = None

    def __call__(self, chunk: ArrayLike, *, last: bool = False) -> NDArray[Any]:
        samples = np.asarray(chunk)
        samples = samples if samples.dtype == np.float32 else samples.astype(np.float64, copy=False)
        if self._stream is None:
            return samples
        # The filter starts from zero and works in float32. An offset would reach it as a step,
        # which only resampled recordings have, and would cost digits.
        if self._offset is None and len(samples):
            self._offset = np.nan_to_num(samples[:1], nan=0, posinf=0, neginf=0)
        offset = 0 if self._offset is None else self._offset
        centred = np.ascontiguousarray(samples - offset, np.float32)
        return self._stream.resample_chunk(centred, last) + offset


def resample(signal: ArrayLike, *, from_rate: float, to_rate: float) -> NDArray[Any]:
    """A 1-D signal at another rate."""
    resampler, x = Resampler(from_rate, to_rate), np.asarray(signal)
    if resampler.ratio == 1:
        return resampler(x)
    # In parts, so that the resampler's copies of a long signal stay small.
    parts = [resampler(x[at : at + _PART]) for at in range(0, len(x), _PART)]
    return np.concatenate([*parts, resampler(x[:0], last=True)])
