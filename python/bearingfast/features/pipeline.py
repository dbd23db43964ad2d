"""From raw windows to what a model reads. Training, prediction and preprocessing all call it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingfast import dsp
from bearingfast.dsp.resample import PASSBAND
from bearingfast.errors import BearingfastError
from bearingfast.io.quality import at_extremes

Floats = NDArray[np.float32]
Normalization = Literal["zscore", "minmax"]

_MOST_MODES = 64
# Part of what "bursts" means to a saved model. Other values would need a feature of another name.
_DEEPEST_LULL = 1e-3  # of the band's mean power, so that one empty frame does not decide
_LEAST_UNEVENNESS = 0.05  # a steady band's measures scatter by as much


@dataclass(frozen=True)
class Pipeline:
    """The settings, and the steps that they govern. Every step treats each window alone.

    `bandwidth` is the share of the Nyquist frequency that a model may see. Below 1 it hides
    the resampler's edge, which would otherwise tell resampled recordings from the others.

    Stored settings that lack a field get its default, so the defaults never change. A recipe
    that wants another value states it in `PIPELINES`.
    """

    frame_length: int = 1024
    normalize: Normalization = "zscore"
    bandwidth: float = PASSBAND
    log_spectrum: bool = True
    n_modes: int = 4
    alpha: float = 2000.0
    tol: float = 1e-7
    taper: float = 0.1
    """The share of a window that fades in and out: enough to stop leakage, yet keep impacts."""
    smoothing: float = 1.5
    """In bins: evens out the scatter of one window's spectrum, and small changes of speed."""
    floor: float = 1e-4
    """Of the mean power. Under it a spectrum shows the converter rather than the machine."""

    def __post_init__(self) -> None:
        limits = {"n_modes": _MOST_MODES, "bandwidth": 1, "taper": 1, "smoothing": 8, "floor": 1}
        for name, most in limits.items():
            if not 0 < (value := getattr(self, name)) <= most:
                raise BearingfastError(f"{name} must be above 0 and at most {most}, not {value}")

    @property
    def n_bins(self) -> int:
        return int(self.frame_length // 2 * self.bandwidth)

    def signal(self, windows: NDArray[np.floating]) -> Floats:
        """Raw windows (n, frame_length), low-passed and normalised."""
        if self.bandwidth < 1:
            # Normalised first, so that an offset costs no digits and a constant stays exactly zero.
            bins = dsp.rfft(normalized(windows, self.normalize, self.frame_length))
            bins[:, self.n_bins :] = 0
            windows = dsp.irfft(bins, n=self.frame_length)
        return normalized(windows, self.normalize, self.frame_length)

    def modes(self, signal: Floats) -> Floats:
        """The VMD modes of `signal`'s output: (n, n_modes, frame_length)."""
        return dsp.vmd(signal, n_modes=self.n_modes, alpha=self.alpha, tol=self.tol).modes

    def spectra(self, signal: Floats) -> Floats:
        """The recipe's spectra of `signal`'s output, (n, n_bins): magnitudes, or `log_spectra`."""
        if self.log_spectrum:
            return self.log_spectra(signal)
        magnitude = dsp.spectrum(signal, frame_length=self.frame_length)
        return np.ascontiguousarray(magnitude[:, 0, : self.n_bins])

    def log_spectra(self, signal: Floats) -> Floats:
        """The log of the smoothed power spectrum, minus its own mean: (n, n_bins)."""
        magnitude = dsp.spectrum(
            signal,
            frame_length=self.frame_length,
            window=_tukey(self.frame_length, self.taper),
            normalize="zscore",
        )
        power = _smooth(np.square(magnitude[:, 0, : self.n_bins]), self.smoothing)
        log = np.log(power + (self.floor * power.mean(axis=1, keepdims=True) + 1e-30))
        log -= log.mean(axis=1, keepdims=True)
        return log

    def bursts(self, signal: Floats) -> Floats:
        """How unevenly the power of seven bands, and their sum, is spread over time: (n, 16).

        Per band, two measures that are 0 for a steady one: of its lulls, and of its peaks.
        """
        width = min(max(self.frame_length // 256, 1), 4)
        centred = signal - signal.mean(axis=1, keepdims=True)
        magnitude = dsp.spectrum(
            centred, frame_length=16 * width, hop_length=8 * width, window="hann"
        )
        power = np.square(magnitude, out=magnitude) @ _bands(width) + 1e-30
        power = np.ascontiguousarray(power.swapaxes(1, 2))
        power /= power.mean(axis=2, keepdims=True)
        lulls = -2 * np.log(power + _DEEPEST_LULL).mean(axis=2)
        peaks = np.log(np.square(power).mean(axis=2))
        return np.log(np.concatenate([lulls, peaks], axis=1) + _LEAST_UNEVENNESS)

    def rhythm(self, signal: Floats) -> Floats:
        """The envelope's autocorrelation, at up to 256 lags that are 8 samples apart: (n, lags)."""
        # The difference lifts the resonances that impacts ring above the shaft's own lines.
        steps = np.diff(signal, prepend=signal[:, :1])[:, : self.frame_length // 8 * 8]
        blocks = steps.reshape(len(signal), -1, 8)
        envelope = np.sqrt(np.einsum("nbs,nbs->nb", blocks, blocks))
        envelope -= envelope.mean(axis=1, keepdims=True)
        count = envelope.shape[1]
        power = np.square(np.abs(dsp.rfft(np.concatenate([envelope, 0 * envelope], axis=1))))
        lagged = dsp.irfft(power.astype(np.complex64), n=2 * count)[:, : min(count, 256)]
        return lagged / (lagged[:, :1] + 1e-30)

    def features(
        self, windows: NDArray[np.floating], names: Collection[str], *, rpm: ArrayLike | None = None
    ) -> dict[str, Floats]:
        """The named features of raw windows, each computed once.

        Args:
            windows: Shape `(n, frame_length)`, in any unit.
            names: Of "signal", "modes", "spectra", "log_spectra", "bursts", "rhythm", "rpm" and
                "pinned", which is the share of a window's samples at its maximum or minimum.
            rpm: The shaft speed, or one per window. Unknown speeds are NaN in the result.

        Returns:
            A float32 array for each name, with one row per window.

        Examples:
            >>> windows = np.random.default_rng(0).standard_normal((3, 1024))
            >>> Pipeline().features(windows, ["modes"])["modes"].shape
            (3, 4, 1024)
        """
        signal = self.signal(windows)
        logs = "log_spectra" in names or (self.log_spectrum and "spectra" in names)
        log_spectra = self.log_spectra(signal) if logs else signal
        steps: dict[str, Callable[[], Floats]] = {
            "signal": lambda: signal,
            "modes": lambda: self.modes(signal),
            "spectra": lambda: log_spectra if self.log_spectrum else self.spectra(signal),
            "log_spectra": lambda: log_spectra,
            "bursts": lambda: self.bursts(signal),
            "rhythm": lambda: self.rhythm(signal),
            "pinned": lambda: at_extremes(windows),
            "rpm": lambda: speeds_of(rpm, len(windows)),
        }
        return {name: steps[name]() for name in names}


PIPELINES = {
    "robust": Pipeline(),
    "paper": Pipeline(normalize="minmax", bandwidth=1.0, log_spectrum=False),
}
"""The pipeline of each recipe."""


@cache
def _tukey(length: int, taper: float) -> NDArray[np.float64]:
    edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    return np.sin(np.pi / 2 * np.minimum(edge / (taper / 2 * length), 1)) ** 2


@cache
def _bands(width: int) -> Floats:
    """(bins, 8): sums `width` bins for each of seven bands, all below the band limit, then all."""
    band = np.arange(8 * width + 1)[:, None] // width
    return np.hstack([band == np.arange(7), band < 7]).astype(np.float32)


@cache
def _bell(width: float) -> Floats:
    reach = int(3 * width)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2).astype(np.float32)
    return taps / taps.sum()


def _smooth(rows: Floats, width: float) -> Floats:
    reach, n = len(_bell(width)) // 2, rows.shape[1]
    mirrored = np.concatenate([rows[:, reach:0:-1], rows, rows[:, -2 : -2 - reach : -1]], axis=1)
    # One long convolution is far quicker than one per row; the mirrored edges keep rows apart.
    flat = np.correlate(mirrored.ravel(), _bell(width), mode="same")
    return flat.reshape(mirrored.shape)[:, reach : reach + n]


def normalized(windows: NDArray[np.floating], how: Normalization, length: int) -> Floats:
    """Each window scaled by itself, in its own precision, and then cast to float32."""
    frames = dsp.frame(windows, frame_length=length, normalize=how)
    return frames[:, 0].astype(np.float32, copy=False)


def speeds_of(rpm: ArrayLike | None, count: int, each: str = "window") -> Floats:
    """`count` checked speeds from one, from as many, or from none. NaN stands for unknown."""
    if rpm is None:
        return np.full(count, np.nan, np.float32)
    try:
        with np.errstate(over="ignore"):
            speeds = np.asarray(rpm, np.float32)
    except (TypeError, ValueError):
        raise BearingfastError(f"`rpm` must be numbers, not {rpm!r:.60}") from None
    if speeds.shape not in ((), (count,)):
        raise BearingfastError(
            f"`rpm` must be one speed, or one for each of {count} {each}s, "
            f"not the shape {speeds.shape}"
        )
    if (bad := (speeds <= 0) | np.isinf(speeds) | (np.isnan(speeds) & (speeds.ndim == 0))).any():
        raise BearingfastError(
            f"`rpm` must be a finite speed above 0, not {speeds[bad][0]:g}; "
            "leave it out where it is unknown"
        )
    return np.full(count, speeds)
