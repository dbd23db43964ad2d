"""Real FFTs with scipy.fft's arguments and conventions."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingfast import _core
from bearingfast.dsp.checks import allocate, as_floats, integer, not_finite, threads
from bearingfast.errors import BearingfastError

# The power of `n` that divides the forward transform, and multiplies the inverse to match.
_NORMS = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}


def rfft(
    x: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    n_threads: int | None = None,
) -> NDArray[Any]:
    """The discrete Fourier transform of real signals, called as `scipy.fft.rfft` is.

    Args:
        x: signals, `(..., n)`.
        n: the length of the transform. The signals are cut to it, or padded with zeros.
        axis: the axis of time.
        norm: "backward" (the default) leaves the sums unscaled, "ortho" divides them by `sqrt(n)`
            and "forward" by `n`.
        overwrite_x: has no effect; `x` is never changed.
        workers: scipy's name for `n_threads`, where -1 is all cores, -2 all but one, and so on.
        n_threads: the most threads to use; by default `OMP_NUM_THREADS`, or else all cores.

    Returns:
        The bins `(..., n // 2 + 1)`, from frequency 0 in steps of `sample_rate / n`: complex64 for
        float32 signals, and otherwise complex128.

    Raises:
        BearingfastError: if `x` is empty, complex or not finite, or an option is out of range.

    Examples:
        >>> import bearingfast as bf
        >>> abs(bf.rfft([1.0, 0.0, -1.0, 0.0]))
        array([0., 2., 0.])
        >>> bf.rfft([1.0, 0.0, -1.0, 0.0], n=16).shape
        (9,)
    """
    x = as_floats(x, name="x", strided=True)
    rows = _to_last(x, axis)
    n = rows.shape[-1] if n is None else integer(n, name="n")
    power, n_threads = _power(norm), _threads(workers, n_threads)
    out = allocate((*rows.shape[:-1], n // 2 + 1), x.dtype.char.upper())
    if not _transform(_core.rfft, rows, n, out, n_threads):
        raise not_finite(x=x)
    if power:
        out *= n**-power
    return out if axis == -1 else out.swapaxes(axis, -1)


def irfft(
    X: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    n_threads: int | None = None,
) -> NDArray[Any]:
    """The inverse of `rfft`, called as `scipy.fft.irfft` is.

    Args:
        X: bins, `(..., m)`. They are cut, or padded with zeros, to `n // 2 + 1`.
        n: the length of the signals. It defaults to `2 * (m - 1)`, so give it for an odd length.
        axis: the axis of frequency.
        norm: the one that `rfft` was given.
        overwrite_x: has no effect; `X` is never changed.
        workers: scipy's name for `n_threads`, where -1 is all cores, -2 all but one, and so on.
        n_threads: the most threads to use; by default `OMP_NUM_THREADS`, or else all cores.

    Returns:
        The signals `(..., n)`: float32 for single-precision bins, and otherwise float64.

    Raises:
        BearingfastError: if `X` is empty or not finite, or an option is out of range.

    Examples:
        >>> import bearingfast as bf
        >>> bf.irfft(bf.rfft([1.0, 2.0, 4.0]), 3).round(9)
        array([1., 2., 4.])
    """
    X = as_floats(X, name="X", strided=True, complex_values=True)
    rows = _to_last(X, axis)
    if n is None and rows.shape[-1] == 1:
        raise BearingfastError(f"X of shape {X.shape} has one bin, so n must be given")
    n = 2 * (rows.shape[-1] - 1) if n is None else integer(n, name="n")
    power, n_threads = _power(norm), _threads(workers, n_threads)
    out = allocate((*rows.shape[:-1], n), X.dtype.char.lower())
    if not _transform(_core.irfft, rows, n // 2 + 1, out, n_threads):
        raise not_finite(X=X)
    if power:
        out *= n**power
    return out if axis == -1 else out.swapaxes(axis, -1)


def _transform(
    kernel: Callable[..., None],
    rows: NDArray[Any],
    width: int,
    out: NDArray[Any],
    n_threads: int | None,
) -> bool:
    """Run `kernel` on `rows`, cut or padded to `width`. Returns whether all values were finite."""
    given = rows.shape[-1]
    if given < width:
        padded = allocate((*rows.shape[:-1], width), rows.dtype, copies=2)
        padded[..., :given], padded[..., given:] = rows, 0
        rows = padded
    elif given > width:
        if not np.isfinite(rows[..., width:]).all():
            return False
        rows = rows[..., :width]
    try:
        kernel(rows.reshape(-1, width), out, n_threads)
    except FloatingPointError:
        return False
    return True


def _to_last(x: NDArray[Any], axis: int) -> NDArray[Any]:
    try:
        return x if axis == -1 else x.swapaxes(axis, -1)
    except (TypeError, IndexError, OverflowError):
        raise BearingfastError(f"axis is {axis!r}, but the array has shape {x.shape}") from None


def _power(norm: str | None) -> float:
    try:
        return _NORMS[norm]
    except (KeyError, TypeError):
        raise BearingfastError(
            f'norm must be "backward", "ortho" or "forward", not {norm!r}'
        ) from None


def _threads(workers: int | None, n_threads: int | None) -> int | None:
    if workers is None or n_threads is not None:
        return threads(n_threads)
    cores = os.cpu_count() or 1
    count = integer(workers, name="workers", least=-cores)
    return integer(count + cores + 1 if count < 0 else count, name="workers")
