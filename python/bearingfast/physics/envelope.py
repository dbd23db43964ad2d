"""The envelopes of many bands of a recording, whitened so that impacts stand out.

The signal is whitened in two ways. Keeping only its spectrum's phase removes every tone and
resonance, and leaves impacts that come with a little slip, as a bearing's do. Impacts without any
slip are themselves a row of tones, so some bands are also taken from a spectrum that is only
levelled.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bearingfast import _core
from bearingfast.dsp import irfft, rfft
from bearingfast.physics.checks import Floats
from bearingfast.physics.measurements import fade_ends, fast_length
from bearingfast.physics.speed.track import SpeedTrack

HARMONICS = 5
"""Of the fastest impacts, which the envelopes hold."""
NARROWEST = 4.5
"""A band's least width, in rates of the fastest impacts: room for four harmonics."""

_LONGEST_SEGMENT = 320  # turns: few shafts keep their speed well enough for a finer resolution
_LEAST_SHARE = 1 / 64  # of the spectrum, in one band: no resonance is sharper
# In Hz. Tones that beat, such as a sound race's waviness gives, would rule a narrower band.
_NARROWEST_LEVELLED = 1400.0
_BANDS_PER_WIDTH = 15  # the lowest ones: a resonance is the wider, the higher it lies
_CAGE_TURN = 3  # shaft turns within which even the slowest fault strikes
_ROUNDING = 1e-11  # in power, below the strongest bin: what is weaker is float32's own noise
_DYNAMIC_RANGE = 1e-8  # in power, below the strongest part of the broadband spectrum
_RESONANCE = 1.5  # in power, over the lowest part of the spectrum below it
_BLOCKS = 8  # per segment. Sharpness is their median, which no single blow moves


@dataclass(frozen=True)
class Band:
    """A part of one axis's spectrum, as shares of half the sample rate."""

    axis: int
    low: float
    high: float
    levelled: bool


@dataclass(frozen=True)
class Segment:
    """One stretch of a recording, demodulated.

    Attributes:
        rows: (bands + axes, samples): each band's log envelope, then each axis's slow vibration.
        sharpness: (bands, blocks): the logarithm of the power's arithmetic over its geometric mean.
        bandwidth: The share of the spectrum that no filter has emptied.
        rings: Whether the spectrum has a resonance, which a sensor's own noise has not.
    """

    rows: Floats
    sharpness: Floats
    bandwidth: float
    rings: bool


class Demodulator:
    """Cuts the axes of a recording into segments and bands.

    `shaft` is the rough speed and `fastest` the rate of the fastest impacts sought, both in Hz.
    """

    def __init__(
        self, axes: Sequence[Floats], *, sample_rate: float, shaft: float, fastest: float
    ) -> None:
        self.axes, self.sample_rate, self.shaft, self.fastest = axes, sample_rate, shaft, fastest
        n = axes[0].size
        self.length = fast_length(n // math.ceil(n / sample_rate * shaft / _LONGEST_SEGMENT))
        self.count = n // self.length
        self.duration = self.length / sample_rate
        wanted = 2 * (HARMONICS + 1) * fastest * self.duration
        self.samples = fast_length(min(round(wanted), self.length))
        widths = [max(NARROWEST * fastest / (sample_rate / 2), _LEAST_SHARE)]
        while widths[-1] < 2 / 3:
            widths.append(2 * widths[-1])
        widths[-1] = 1
        least = max(1.5 * widths[0], _NARROWEST_LEVELLED / (sample_rate / 2))
        wide = [width for width in widths if width >= min(least, 1)]
        self.bands = [
            Band(axis, low, low + width, levelled)
            for levelled, chosen in ((False, widths), (True, wide[:3:2]))
            for axis in range(len(axes))
            for width in chosen
            for low in _starts(width)
        ]

    def segments(self, track: SpeedTrack | None = None) -> Iterator[Segment]:
        """The recording in equal stretches, end to end: of time, or along `track` of angle."""
        if track:
            # Tones that follow the shaft stand still in angle, where whitening can remove them.
            duration = self.count * self.duration
            for times in track.equal_angles(duration, self.count, self.length):
                yield self._demodulate([_at(x, times * self.sample_rate) for x in self.axes])
            return
        yield self._first
        for start in range(self.length, self.count * self.length, self.length):
            yield self._demodulate([x[start : start + self.length] for x in self.axes])

    @cached_property
    def _first(self) -> Segment:
        """Kept, since most recordings have no other."""
        return self._demodulate([x[: self.length] for x in self.axes])

    def _demodulate(self, pieces: list[Floats]) -> Segment:
        n_bands, n_bins, shapes = len(self.bands), self.length // 2, []
        rows = np.empty((n_bands + len(self.axes), self.samples), np.float32)
        gaps = np.empty((n_bands, _BLOCKS), np.float32)
        white = np.empty((2, len(self.axes), n_bins), np.complex64)
        for axis, x in enumerate(pieces):
            both = _with_steps(x, self.sample_rate / self.shaft)
            plain, steps = rfft(fade_ends(both))[:, :-1]
            rows[n_bands + axis] = irfft(plain[: self.samples // 2], n=self.samples)
            shapes.append(_shape(plain))
            power = np.square(np.abs(steps))
            power += _ROUNDING * power.max() + 1e-30
            level = _local_mean(power, round(self.fastest * self.duration))
            for out, scale in zip(white[:, axis], (power, level), strict=True):
                np.multiply(steps, 1 / np.sqrt(scale), out=out)
        ranges = []
        for band in self.bands:
            offset = (band.levelled * len(self.axes) + band.axis) * n_bins
            ranges.append((offset + int(band.low * n_bins), offset + int(band.high * n_bins)))
        _core.log_envelopes(white.ravel(), ranges, rows[:n_bands], gaps)
        return Segment(rows, gaps, *map(max, zip(*shapes, strict=True)))


def _at(x: Floats, positions: Floats) -> Floats:
    """The signal between its samples."""
    out = np.empty(positions.size, x.dtype)
    _core.interpolate(x, positions, out, None)
    return out


def _starts(width: float) -> list[float]:
    """Of bands that cover the spectrum and overlap by about half, or a quarter if they are many."""
    steps = min(round(2 * (1 - width) / width), _BANDS_PER_WIDTH - 1)
    hop = min((1 - width) / max(steps, 1), 0.75 * width)
    return [i * hop for i in range(steps + 1)]


def _with_steps(x: Floats, turn: float) -> Floats:
    """(2, n): the samples in float32, and their steps, cut off above the peaks that recur.

    Whitening would give a few stray blows echoes at regular intervals. Steps show such blows
    even under strong slow vibration, and whitening undoes the tilt that they give the spectrum.
    """
    both = np.empty((2, x.size), np.float32)
    plain, steps = both
    high, low = float(x.max()) / 2, float(x.min()) / 2
    np.divide(x - x.dtype.type(high + low), high - low or 1, out=plain, casting="same_kind")
    plain -= plain.mean()
    steps[0] = 0
    np.subtract(plain[1:], plain[:-1], out=steps[1:])
    sizes = np.abs(steps)
    peaks = np.sort(np.maximum.reduceat(sizes, np.arange(0, x.size, round(_CAGE_TURN * turn))))
    if peaks[-1] > (limit := 1.5 * peaks[(peaks.size - 1) * 3 // 4]):
        # A machine that runs for only part of the time is no stray blow: few samples may be cut.
        some = np.sort(sizes[:: x.size // 4096 | 1])
        limit = max(limit, some[int(0.98 * some.size)])
        np.clip(steps, -limit, limit, out=steps)
    return both


def _local_mean(values: Floats, reach: int) -> Floats:
    """The mean within about `reach` places of each."""
    cell = max(reach // 16, 1)
    edges = np.arange(0, values.size, cell)
    sums = np.concatenate([[0], np.add.reduceat(values, edges)]).cumsum(dtype=np.float64)
    index, cells = np.arange(edges.size), max(reach // cell, 1)
    first, last = np.maximum(index - cells, 0), np.minimum(index + cells + 1, edges.size)
    means = (sums[last] - sums[first]) / (cell * (last - first))
    return means.astype(np.float32).repeat(cell)[: values.size]


def _shape(spectrum: Floats) -> tuple[float, bool]:
    """The share of a spectrum that a filter has not emptied, and whether it has a resonance."""
    some = np.abs(spectrum[:: max(spectrum.size // 4096, 1)])
    block = max(some.size // 32, 1)
    levels = np.sort(some[: some.size // block * block].reshape(-1, block))[:, block // 2] ** 2
    emptied = int(np.argmax(levels[::-1] >= _DYNAMIC_RANGE * levels.max()))
    # Noise is level or falls, up to where a converter may shape it; its medians vary by chance.
    levels = levels[: max((levels.size - emptied) * 4 // 5, 1)]
    rise = _RESONANCE * math.exp(7 / math.sqrt(block))
    return 1 - emptied / (some.size // block), bool(
        (levels > rise * np.minimum.accumulate(levels)).any()
    )
