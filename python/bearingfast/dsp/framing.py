"""Overlapping frames and their magnitude spectra."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingfast import _core
from bearingfast.dsp.checks import allocate, as_real, as_signal, integer, threads
from bearingfast.errors import BearingfastError


def frame(
    x: ArrayLike,
    *,
    frame_length: int = 1024,
    hop_length: int = 256,
    window: str | ArrayLike | None = None,
    normalize: str | None = None,
) -> NDArray[Any]:
    """Cut signals into frames, which may overlap. Samples after the last whole frame are left out.

    Args:
        x: signals, `(..., n)`, of at least one frame.
        frame_length: the samples in a frame.
        hop_length: the samples from the start of one frame to that of the next.
        window: a name that `scipy.signal.get_window` knows, such as "hann" (its periodic form), or
            `frame_length` weights.
        normalize: "minmax" (to 0..1) or "zscore", for each frame, before the window. A constant
            frame becomes zeros.

    Returns:
        The frames, `(..., n_frames, frame_length)`. With neither `window` nor `normalize` they are
        a read-only view, which costs no memory.

    Raises:
        BearingfastError: if `x` is shorter than a frame, complex or not finite, an option is out of
            range, or the result would not fit in memory.

    Examples:
        >>> import bearingfast as bf
        >>> bf.frame([0, 1, 2, 3, 4, 5, 6], frame_length=4, hop_length=2)
        array([[0., 1., 2., 3.],
               [2., 3., 4., 5.]])
    """
    return _frames(x, frame_length, hop_length, window, normalize, spectra=False, n_threads=None)


def spectrum(
    x: ArrayLike,
    *,
    frame_length: int = 1024,
    hop_length: int = 256,
    window: str | ArrayLike | None = None,
    normalize: str | None = None,
    n_threads: int | None = None,
) -> NDArray[Any]:
    """The magnitude spectrum of each frame: `abs(rfft(frame(x, ...)))` in one pass.

    Args:
        x: signals, `(..., n)`, of at least one frame.
        frame_length: the samples in a frame.
        hop_length: the samples from the start of one frame to that of the next.
        window: a name that `scipy.signal.get_window` knows, such as "hann" (its periodic form), or
            `frame_length` weights.
        normalize: "minmax" (to 0..1) or "zscore", for each frame, before the window. A constant
            frame becomes zeros.
        n_threads: the most threads to use; by default `OMP_NUM_THREADS`, or else all cores.

    Returns:
        `(..., n_frames, frame_length // 2 + 1)`, unscaled: with no window, a tone of amplitude 1 on
        a bin gives `frame_length / 2`. Bin `k` lies at `k * sample_rate / frame_length`.

    Raises:
        BearingfastError: if `x` is shorter than a frame, complex or not finite, an option is out of
            range, or the result would not fit in memory.

    Examples:
        >>> import numpy as np, bearingfast as bf
        >>> spectra = bf.spectrum(np.cos(2 * np.pi * np.arange(1536) / 8), window="hann")
        >>> spectra.shape, spectra.argmax(axis=-1)
        ((3, 513), array([128, 128, 128]))
    """
    return _frames(
        x, frame_length, hop_length, window, normalize, spectra=True, n_threads=threads(n_threads)
    )


def _frames(
    x: ArrayLike,
    frame_length: int,
    hop_length: int,
    window: str | ArrayLike | None,
    normalize: str | None,
    *,
    spectra: bool,
    n_threads: int | None,
) -> NDArray[Any]:
    length = integer(frame_length, name="frame_length")
    hop = integer(hop_length, name="hop_length")
    if normalize not in (None, "minmax", "zscore"):
        raise BearingfastError(f'normalize must be "minmax", "zscore" or None, not {normalize!r}')
    x = as_signal(x, name="x")
    n = x.shape[-1]
    if n < length:
        raise BearingfastError(f"x has {n} samples, fewer than one frame of {length}")
    shape = (*x.shape[:-1], (n - length) // hop + 1)

    if window is None and normalize is None and not spectra:
        strides = (*x.strides[:-1], min(hop, n) * x.itemsize, x.itemsize)
        return np.lib.stride_tricks.as_strided(x, (*shape, length), strides, writeable=False)
    weights = None if window is None else _weights(window, length).astype(x.dtype, copy=False)
    out = allocate((*shape, length // 2 + 1 if spectra else length), x.dtype)
    _core.frame(x, out, length, hop, weights, normalize, spectra, n_threads)
    return out


def _weights(window: str | ArrayLike, length: int) -> NDArray[Any]:
    if isinstance(window, str):
        return _named_window(window, length)
    weights = as_real(window, name="window")
    if weights.shape != (length,):
        raise BearingfastError(f"window has shape {weights.shape}, but frame_length is {length}")
    return weights


@lru_cache(maxsize=4)
def _named_window(name: str, length: int) -> NDArray[Any]:
    # The common ones come from numpy, since importing scipy.signal takes most of a second.
    symmetric = {"hann": np.hanning, "hamming": np.hamming, "blackman": np.blackman}.get(name)
    if symmetric and length > 1:
        return symmetric(length + 1)[:-1]

    from scipy.signal import get_window

    try:
        return np.ascontiguousarray(get_window(name, length))
    except ValueError as error:
        raise BearingfastError(
            f'cannot make the window {name!r}; give a name such as "hann", or an array of weights'
        ) from error
