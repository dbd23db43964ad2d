"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingfast import _core
from bearingfast.dsp.checks import allocate, as_signal, integer, number, threads
from bearingfast.dsp.fourier import rfft
from bearingfast.dsp.framing import frame
from bearingfast.errors import BearingfastError

# In the order of vmdpy's codes for them.
_STARTS = ("zero", "uniform", "random")
# Within these, the product of two filters' denominators fits in float32.
_ALPHA_RANGE = (1e-15, 1e15)
# Pearson correlations, for `select_n_modes`. The first keeps the weakest tone of Dragomiretskiy and
# Zosso's tri-harmonic example (0.061 of the signal); the halves of a split tone exceed the second.
_LEAST_WITH_SIGNAL = 0.06
_MOST_WITH_STRONGER = 0.05


@dataclass(frozen=True, eq=False)
class Decomposition:
    """The result of `vmd`. Leading axes are those of the input.

    Attributes:
        modes: `(..., n_modes, n)`, in ascending order of their centre frequencies.
        center_frequencies: `(..., n_modes)`, in the unit of `sample_rate`.
        n_iter: `(...)`, the iterations run.
        converged: `(...)`, false where `max_iter` came before `tol`.
        residual: `(..., n)`, the signal minus its modes.
    """

    modes: NDArray[Any]
    center_frequencies: NDArray[Any]
    n_iter: NDArray[np.int64]
    converged: NDArray[np.bool_]
    residual: NDArray[Any]


def vmd(
    x: ArrayLike,
    *,
    n_modes: int = 4,
    alpha: float = 2000.0,
    tau: float = 0.0,
    tol: float = 1e-7,
    max_iter: int = 500,
    init: str = "uniform",
    dc: bool = False,
    seed: int = 0,
    sample_rate: float = 1.0,
    n_threads: int | None = None,
) -> Decomposition:
    """Split signals into narrow-band modes, by variational mode decomposition.

    Each signal's result is the same, bit for bit, as if it were alone.

    Args:
        x: signals, `(..., n)`. An offset takes up a mode, so remove it first.
        n_modes: how many modes, at most `n`.
        alpha: the bandwidth penalty, from 1e-15 to 1e15. A mode is filtered by
            `1 / (1 + alpha (f - f_k)^2)`, with `f` in cycles per sample, so larger values give
            narrower modes.
        tau: the step of the dual ascent. 0 leaves noise in the residual; above 0 the modes are
            driven to sum to the signal.
        tol: stop once the sum over modes of `|change|^2 / |mode|^2` is at most this. Below 1e-10
            the iteration runs on every frequency bin, which takes longer.
        max_iter: stop after this many iterations in any case.
        init: where the centre frequencies start: "uniform", "zero", or "random" (log-uniform).
        dc: hold the first mode at frequency 0.
        seed: of the random start.
        sample_rate: in Hz. It sets the unit of the centre frequencies, and nothing else.
        n_threads: the most threads to use; by default `OMP_NUM_THREADS`, or else all cores.

    Returns:
        The modes, their centre frequencies and the residual: float32 for float32 signals, and
        otherwise float64.

    Raises:
        BearingfastError: if `x` is empty, complex or not finite, an option is out of range, or
            `tau` is so large that the iteration diverges.

    References:
        K. Dragomiretskiy and D. Zosso, "Variational mode decomposition", IEEE Transactions on
        Signal Processing 62(3), 2014.

    Examples:
        >>> import numpy as np, bearingfast as bf
        >>> t = np.arange(1200) / 12_000
        >>> x = np.cos(2 * np.pi * 500 * t) + np.cos(2 * np.pi * 3000 * t)
        >>> bf.vmd(x, n_modes=2, sample_rate=12_000).center_frequencies.round(-1)
        array([ 500., 3000.])
    """
    sample_rate = number(sample_rate, name="sample_rate")
    modes, residual, centers, n_iter, converged = _decompose(
        as_signal(x, name="x"), n_modes, alpha, tau, tol, max_iter, init, dc, seed, n_threads
    )
    frequencies = (centers[..., 0, :] * sample_rate).astype(modes.dtype, copy=False)
    return Decomposition(modes, frequencies, n_iter[()], converged[()], residual)


def VMD(
    f: ArrayLike, alpha: float, tau: float, K: int, DC: bool, init: int, tol: float
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """`vmd` of one signal, with the arguments and results of vmdpy's function of this name.

    Args:
        f: the signal, `(n,)`.
        alpha: the bandwidth penalty.
        tau: the step of the dual ascent; 0 leaves noise out of the modes.
        K: the number of modes.
        DC: hold the first mode at frequency 0.
        init: where the centre frequencies start: 0 (zero), 1 (uniform) or 2 (random).
        tol: the relative change at which to stop, as in `vmd`. It stops after 500 iterations.

    Returns:
        The modes `u` `(K, n)`, their centred spectra `u_hat` `(n, K)`, and `omega`
        `(n_iter + 1, K)`: the centre frequencies in cycles per sample, from the start to the final
        ones in the last row.

    Raises:
        BearingfastError: as `vmd` does, and if `f` is not one signal.

    References:
        K. Dragomiretskiy and D. Zosso, "Variational mode decomposition", IEEE Transactions on
        Signal Processing 62(3), 2014.

    Examples:
        >>> import numpy as np, bearingfast as bf
        >>> f = np.cos(2 * np.pi * np.outer(np.arange(1000), [0.02, 0.15])).sum(axis=1)
        >>> u, u_hat, omega = bf.VMD(f, alpha=2000, tau=0, K=2, DC=False, init=1, tol=1e-7)
        >>> u.shape, omega[-1].round(2)
        ((2, 1000), array([0.02, 0.15]))
    """
    signal, max_iter = as_signal(f, name="f"), 500
    if signal.ndim != 1:
        raise BearingfastError(f"f must be one signal, not of shape {signal.shape}; vmd takes many")
    if init not in (0, 1, 2):
        raise BearingfastError(f"init must be 0 (zero), 1 (uniform) or 2 (random), not {init!r}")
    u, _, history, n_iter, _ = _decompose(
        signal, K, alpha, tau, tol, max_iter, _STARTS[int(init)], DC, 0, None, depth=max_iter + 1
    )
    omega = np.concatenate([history[:n_iter], history[-1:]])
    # The spectra run from the most negative frequency, and those mirror the positive ones.
    bins, n = rfft(u), u.shape[1]
    u_hat = np.concatenate([bins[:, n // 2 : 0 : -1].conj(), bins[:, : n - n // 2]], axis=1)
    return u, u_hat.T, omega


def select_n_modes(x: ArrayLike, *, max_modes: int = 10) -> int:
    """Count the distinct components of a signal, to choose `vmd`'s `n_modes`.

    The signal is decomposed into 2, 3, ... `max_modes` modes. A mode counts if its Pearson
    correlation with the signal and its relative amplitude are both at least 0.06, and it
    correlates by at most 0.05 with every stronger mode. The rule suits separate tones: a broad
    spectrum has no true count, and strong noise adds to it.

    Args:
        x: signals, `(..., n)`.
        max_modes: the most modes to try.

    Returns:
        The largest count of any decomposition; for several signals, the median of theirs.

    Raises:
        BearingfastError: if `x` is empty, complex or not finite, or `max_modes` is below 1.

    Examples:
        >>> import numpy as np, bearingfast as bf
        >>> tones = np.cos(2 * np.pi * np.outer(np.arange(1000), [0.04, 0.25, 0.4]))
        >>> bf.select_n_modes(tones.sum(axis=1))
        3
    """
    x = as_signal(x, name="x")
    n = x.shape[-1]
    signals = _standardize(x.reshape(-1, n))
    counts = np.ones(len(signals), np.int64)
    for n_modes in range(min(integer(max_modes, name="max_modes"), n), 1, -1):
        if counts.min() >= n_modes:
            break
        modes = vmd(signals, n_modes=n_modes).modes
        amplitudes, shapes = modes.std(axis=-1), _standardize(modes)
        with_signal = np.minimum(np.vecdot(shapes, signals[:, None]) / n, amplitudes)
        stronger = amplitudes[:, None, :] > amplitudes[:, :, None]
        with_stronger = (shapes @ shapes.mT / n).max(axis=-1, where=stronger, initial=0)
        distinct = (with_signal >= _LEAST_WITH_SIGNAL) & (with_stronger <= _MOST_WITH_STRONGER)
        counts = np.maximum(counts, distinct.sum(axis=-1))
    return int(np.quantile(counts, 0.5, method="lower"))


def _standardize(x: NDArray[Any]) -> NDArray[Any]:
    return frame(x, frame_length=x.shape[-1], normalize="zscore")[..., 0, :]


def _decompose(
    x: NDArray[Any],
    n_modes: int,
    alpha: float,
    tau: float,
    tol: float,
    max_iter: int,
    init: str,
    dc: bool,
    seed: int,
    n_threads: int | None,
    depth: int = 1,
) -> list[NDArray[Any]]:
    """The kernel's five results. It keeps the centres of the first `depth - 1` iterations too."""
    batch, n = x.shape[:-1], x.shape[-1]
    n_modes = integer(n_modes, name="n_modes")
    if n_modes > n:
        raise BearingfastError(f"n_modes is {n_modes}, more than the signal's {n} samples")
    alpha = number(alpha, name="alpha")
    if not _ALPHA_RANGE[0] <= alpha <= _ALPHA_RANGE[1]:
        raise BearingfastError(
            "alpha must lie between {:g} and {:g}, not {:g}".format(*_ALPHA_RANGE, alpha)
        )
    tau, tol = number(tau, name="tau", zero=True), number(tol, name="tol", zero=True)
    max_iter = integer(max_iter, name="max_iter")
    # A long signal's working memory is about twice its modes again.
    out = [
        allocate((*batch, n_modes, n), x.dtype, copies=3 if x.size == n else 1),
        allocate(x.shape, x.dtype, copies=n_modes + 1),
        allocate((*batch, depth, n_modes), np.float64),
        np.empty(batch, np.int64),
        np.empty(batch, np.bool_),
    ]
    start = _start(init, n_modes, n, seed)
    if dc:
        start[0] = 0.0
    try:
        _core.vmd(x, out, start, alpha, tau, tol, max_iter, bool(dc), threads(n_threads))
    except FloatingPointError:
        raise BearingfastError(f"the decomposition diverged; lower tau from {tau:g}") from None
    return out


def _start(init: str, n_modes: int, n: int, seed: int) -> list[float]:
    """The first centre frequencies, in cycles per sample."""
    if init == "uniform":
        return [0.5 * k / n_modes for k in range(n_modes)]
    if init == "zero":
        return [0.0] * n_modes
    if init == "random":
        # Log-uniform between one cycle per signal and the Nyquist frequency.
        draws = np.random.default_rng(integer(seed, name="seed", least=0)).random(n_modes)
        return sorted((0.5 * (n / 2) ** (draws - 1)).tolist())
    raise BearingfastError(f'init must be "uniform", "zero" or "random", not {init!r}')
