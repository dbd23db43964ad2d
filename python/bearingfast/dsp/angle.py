"""Resampling from equal steps of time to equal steps of a shaft's angle."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingfast import _core
from bearingfast.dsp.checks import allocate, as_real, as_signal, number, threads
from bearingfast.errors import BearingfastError


def resample_angle(
    x: ArrayLike,
    *,
    sample_rate: float,
    rpm: ArrayLike,
    samples_per_turn: float,
    n_threads: int | None = None,
) -> NDArray[Any]:
    """Resample signals at equal angles of a shaft, so that a moving speed no longer smears lines.

    A windowed sinc interpolates, and widens where the new samples lie further apart than the old,
    so nothing aliases. Up to 0.4 of the lower of the two rates, amplitudes hold to 0.1%, except
    within 16 samples of the ends.

    Args:
        x: signals of shape `(..., n)`. float32 stays float32.
        sample_rate: of `x`, in Hz.
        rpm: the shaft's speed, above 0: one value, or values at equal steps from the first sample
            to the last, such as one per sample.
        samples_per_turn: of the result, whose spectrum ends at half as many orders.
        n_threads: by default `OMP_NUM_THREADS`, or else all cores.

    Returns:
        Shape `(..., m)`. Sample `i` lies `i / samples_per_turn` turns after the first of `x`.

    Raises:
        BearingfastError: if a value is not finite, a speed is not above 0, or the shaft turns
            too little for two samples.

    References:
        K. R. Fyfe and E. D. S. Munck, "Analysis of computed order tracking", Mechanical Systems
        and Signal Processing 11 (1997).

    Examples:
        Three cycles per turn, through a run-up from 600 to 1,200 rpm:

        >>> t = np.linspace(0, 2, 2001)
        >>> x = np.cos(2 * np.pi * 3 * (10 * t + 2.5 * t**2))
        >>> y = resample_angle(x, sample_rate=1000, rpm=[600, 1200], samples_per_turn=12)
        >>> (y[120:124].round(2) + 0).tolist()
        [1.0, 0.0, -1.0, 0.0]
    """
    x = as_signal(x, name="x")
    n, sample_rate = x.shape[-1], number(sample_rate, name="sample_rate")
    speeds = as_real(np.atleast_1d(rpm), name="rpm")
    if speeds.ndim != 1:
        raise BearingfastError(f"rpm has shape {speeds.shape}; give one speed, or a 1-D array")
    if speeds.min() <= 0:
        raise BearingfastError(f"rpm must stay above 0, but falls to {speeds.min():g}")
    samples = np.arange(n, dtype=np.float64)
    if speeds.size != n:
        speeds = np.interp(samples, np.linspace(0, n - 1, speeds.size), speeds)
    steps = np.cumsum(speeds, dtype=np.float64)
    steps -= (speeds + speeds[0]) / 2  # the trapezoidal rule
    steps *= number(samples_per_turn, name="samples_per_turn") / (60 * sample_rate)
    if not 1 <= steps[-1] < 2**53:
        raise BearingfastError(
            f"the result would have {steps[-1] + 1:.3g} samples; check `rpm` and `samples_per_turn`"
        )
    out = allocate((*x.shape[:-1], int(steps[-1] + 1e-6) + 1), x.dtype, copies=5)
    positions = np.interp(np.arange(out.shape[-1], dtype=np.float64), steps, samples)
    _core.interpolate(x, positions, out, threads(n_threads))
    return out
