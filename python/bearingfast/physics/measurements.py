"""Measurements of one signal in its own unit, with no verdict: they can be compared over time."""

import math
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingfast.dsp import irfft, rfft
from bearingfast.errors import BearingfastError
from bearingfast.physics.checks import Floats, one_channel, positive

SLIP = 0.02
"""How far a fault's rate lies from the geometry's, as a share: rolling elements also slide."""
MAINS = (50.0, 60.0)
"""In Hz."""
MAINS_HARMONICS = np.outer(MAINS, np.arange(1, 13)).ravel()

_STILL_STEPS = 8  # a converter's own noise covers a few of its steps; a running machine, hundreds
_STILL_RMS = 0.01  # m/s2, a thousandth of a g: near the own noise of an industrial accelerometer
_SAMPLES_TO_TELL = 4096
_FADE = 1 / 32  # of the signal at each end: enough to keep strong tones from leaking far
_SMOOTH = [n for n in range(1, 128) if 2**6 * 3**4 * 5**3 * 7 % n == 0]
_FLOOR_REACH = 0.25  # the floor is a median over this share of a frequency, to either side


def is_stopped(signal: ArrayLike, *, to_si: float | None = None) -> bool:
    """Whether a signal holds no more than a sensor's and a converter's own noise.

    Args:
        signal: 1-D, in any unit.
        to_si: for acceleration of a known unit, the factor to m/s². Then an RMS under a
            thousandth of a g also counts as stopped.

    Returns:
        True for a constant signal too. False does not prove that the machine runs.

    Examples:
        >>> is_stopped([0.0, 0.002, 0.0, -0.002] * 100)
        True
    """
    x = one_channel(signal)
    some = x[:: x.size // _SAMPLES_TO_TELL | 1]
    if to_si is not None and some.std(dtype=np.float64) * to_si < _STILL_RMS:
        return True
    # A few glitches do not make a machine run, and a clipped or square wave has few values too.
    values, counts = np.unique(some, return_counts=True)
    if values.size == 1:
        return True
    common = np.sort(counts)[-_STILL_STEPS:].sum() >= 0.99 * some.size
    return bool(common and 0 < counts.argmax() < values.size - 1) or counts.max() > 0.99 * some.size


def fast_length(n: int) -> int:
    """The longest even length up to n that has only small prime factors, and at least 2."""
    shift = max(n.bit_length() - 7, 1)
    return _SMOOTH[max(bisect_right(_SMOOTH, n >> shift), 1) - 1] << shift


@lru_cache(maxsize=8)
def hann(n: int) -> Floats:
    """A periodic Hann window in float32, read-only."""
    window = np.sin(np.arange(n, dtype=np.float32) * np.float32(np.pi / max(n, 1))) ** 2
    window.flags.writeable = False
    return window


def fade_ends(rows: Floats) -> Floats:
    """Fade rows in and out, in place, so that strong tones leak little."""
    fade = max(int(rows.shape[-1] * _FADE), 1)
    rows[..., :fade] *= hann(2 * fade)[:fade]
    rows[..., -fade:] *= hann(2 * fade)[fade:]
    return rows


@dataclass(frozen=True)
class Envelope:
    """The amplitude of one band over time, in the signal's unit.

    Attributes:
        samples: the amplitude, 1-D.
        sample_rate: of `samples` in Hz, which is at least twice the band's width.
    """

    samples: Floats = field(repr=False)
    sample_rate: float

    @property
    def sharpness(self) -> float:
        """How far the band's power gathers in bursts, in dB: 0 for Gaussian noise, -2.5 for a tone.

        It is the gap between the arithmetic and the geometric mean of the power. Unlike kurtosis,
        it takes many impacts to raise it, and a single glitch does little.
        """
        power = np.square(self.samples / (self.samples.max() or 1))
        gap = np.log(power.mean() + 1e-12) - np.log(power + 1e-12).mean()
        return float(10 / math.log(10) * (gap - np.euler_gamma))

    @property
    def step(self) -> float:
        """Hz from one value of `spectrum` to the next: half the resolution."""
        return self.sample_rate / self.samples.size / 2

    @cached_property
    def spectrum(self) -> Floats:
        """The envelope spectrum, as amplitudes in the signal's unit, from 0 Hz in `step` Hz."""
        n = self.samples.size
        padded = np.zeros(2 * n, self.samples.dtype)
        padded[:n] = (self.samples - self.samples.mean()) * hann(n)
        return np.abs(rfft(padded)) * (4 / n)

    def level_at(self, frequencies: ArrayLike, *, tolerance: float = SLIP) -> Floats:
        """The highest amplitude within a share `tolerance` of each frequency in Hz.

        The result has the shape of `frequencies`, and is NaN beyond the spectrum's end.
        """
        return self._around(frequencies, tolerance, 1, np.max)

    def floor_at(self, frequencies: ArrayLike) -> Floats:
        """The median amplitude around each frequency in Hz: what a line there stands on."""
        return self._around(frequencies, _FLOOR_REACH, 16, lambda v: np.sort(v)[v.size // 2])

    def _around(self, frequencies: ArrayLike, share: float, least: int, reduce: Any) -> Floats:
        columns = np.asarray(frequencies, float) / self.step
        levels = np.full(columns.shape, np.nan)
        for index, column in np.ndenumerate(columns):
            if 0 <= column < self.spectrum.size - 1:
                middle, reach = round(column), max(round(share * column), least)
                levels[index] = reduce(self.spectrum[max(middle - reach, 0) : middle + reach + 1])
        return levels


@dataclass(frozen=True)
class Spectrum:
    """One transform of a whole signal, from which its bands are measured.

    Attributes:
        bins: complex, from 0 Hz, scaled so that their squares add up to the signal's variance.
        step: Hz from one bin to the next.

    Examples:
        A 3 kHz tone of amplitude 2, which swells by a quarter 100 times a second:

        >>> t = np.arange(12000) / 12000
        >>> x = 2 * (1 + 0.25 * np.cos(2 * np.pi * 100 * t)) * np.sin(2 * np.pi * 3000 * t)
        >>> spectrum = Spectrum.of(x, sample_rate=12000)
        >>> spectrum.band_levels([1000, 2000, 4000]).round(2).tolist()
        [0.0, 1.44]
        >>> spectrum.envelope(2000, 4000).level_at([100]).round(1).tolist()
        [0.5]
    """

    bins: NDArray[np.complexfloating[Any, Any]] = field(repr=False)
    step: float

    @classmethod
    def of(cls, signal: ArrayLike, *, sample_rate: float) -> Self:
        """From a 1-D signal in any unit, and its sample rate in Hz.

        Up to 7% of the samples at the end are left out, for a length that transforms fast.
        """
        x = one_channel(signal)
        x = x[: fast_length(x.size)]
        x = fade_ends(x - x.mean(dtype=np.float64).astype(x.dtype))
        kept = x.size * (1 - 1.25 * _FADE)  # the mean square of a Hann window is 3/8
        step = positive("sample_rate", sample_rate) / x.size
        return cls(rfft(x) * math.sqrt(2 / (x.size * kept)), step)

    def band_levels(self, edges: ArrayLike) -> Floats:
        """The RMS between each two of the ascending `edges` in Hz; 0 beyond the spectrum's end."""
        places = np.minimum(np.ceil(np.asarray(edges) / self.step), self.bins.size).astype(np.intp)
        power = np.append(np.square(np.abs(self.bins), dtype=np.float64), 0)
        return np.sqrt(np.add.reduceat(power, places)[:-1] * (np.diff(places) > 0))

    def envelope(self, low: float, high: float) -> Envelope:
        """The envelope of the band from `low` to `high` Hz, without the faded ends.

        Raises:
            BearingfastError: if the spectrum holds less than two bins of that band.
        """
        band = self.bins[max(math.ceil(low / self.step), 1) : math.ceil(high / self.step)]
        if band.size < 2:
            raise BearingfastError(
                f"the band from {low:g} to {high:g} Hz is empty: the spectrum ends at "
                f"{self.step * (self.bins.size - 1):g} Hz, in steps of {self.step:g} Hz"
            )
        size = fast_length(band.size * 9 // 8 + 4)
        size = size if size > band.size else 2 * size
        shifted = np.zeros((2, size + 1), band.dtype)
        shifted[:, 1 : band.size + 1] = band, -1j * band  # the band and its Hilbert transform
        fade = int(2 * size * _FADE)
        samples = np.hypot(*irfft(shifted)[:, fade : 2 * size - fade]) * (size * math.sqrt(2))
        return Envelope(samples, 2 * size * self.step)
