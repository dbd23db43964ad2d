"""Envelope spectra as the searches read them: the height of a sharp or smeared line anywhere."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingfast import _core
from bearingfast.physics.checks import Floats
from bearingfast.physics.envelope import Band, Demodulator
from bearingfast.physics.measurements import hann
from bearingfast.physics.speed.track import SpeedTrack

SMEAR = 0.01
"""Half the width of a line that slip has smeared, as a share of its frequency."""
STRONG_IMPACTS = 1.2
"""Sharpness in dB from which impacts are strong. Sound bearings stay under 1."""

_SMEAR_CEILING = 12.0  # no value counts for more towards a smeared line, or each sharp one would
_FLOOR_DOUBT = 1.15  # a smeared line counts from this height, since the floor is itself an estimate
_BEATING = 1.5  # dB of sharpness
_FLOOR_ORDERS, _FLOOR_COLUMNS = 2, 128  # the least that one median of the floor is taken over

# Sound bearings modulate their noise a little too, which a long or wideband recording would raise
# far above chance. So the floor gets that of a line of this depth added. A depth is an amplitude
# in the log envelope: 0.01 is a swelling of the band's power by about 2.5%.
_LEAST_DEPTH = 0.006
_LEAST_DEPTH_LEVELLED = 0.02  # tones that beat are still in these bands


@dataclass(frozen=True)
class Spectra:
    """Power over the noise floor, from 0 Hz in columns of half the resolution.

    Under noise, any value exceeds the height h with a chance of at most exp(-h).

    Attributes:
        views: (views, columns): each band's sharp lines, then the first bands' smeared ones.
        top: (columns,): the highest of all views.
        shallow: (columns,): the highest sharp line of any phase-only band, however shallow.
        direct: (columns,): the lines of the vibration itself, on any axis.
        depths: Per band, the depth of a line of height 1.
        sharpness: Per band, in dB over that of Gaussian noise, less what chance can give.
        bands: In the order of the views.
        step: Hz per column.
        nyquist: Half the sample rate.
        bandwidth: Hz, up to which the recording holds anything.
        rings: Whether it has a resonance.
        toneless: How many of the first bands are rid of tones. Where the speed moves, none fully.
    """

    views: Floats
    top: Floats
    shallow: Floats
    direct: Floats
    depths: Floats
    sharpness: Floats
    bands: list[Band]
    step: float
    nyquist: float
    bandwidth: float
    rings: bool
    toneless: int

    @classmethod
    def of(cls, source: Demodulator, track: SpeedTrack | None = None) -> Self:
        """The mean over a recording's segments; along `track`, at equal angles of the shaft."""
        bands, n, count = source.bands, source.samples, source.count
        n_bands, n_rows = len(bands), len(bands) + len(source.axes)
        n_phase = sum(not band.levelled for band in bands)
        table = np.empty((n_rows + n_phase, n), np.float32)
        power, gaps, extent, rings = table[:n_rows], [], 0.0, False
        power[:] = 0
        for segment in source.segments(track):
            _core.add_power(segment.rows, hann(n) * (4 / n), 2 * n, power)
            gaps.append(segment.sharpness)
            extent, rings = max(extent, segment.bandwidth), rings or segment.rings

        step = 0.5 / source.duration
        if track:  # frequencies hold at the mean speed of the whole, of which a little is left out
            whole = source.axes[0].size / source.sample_rate
            step *= track.mean(whole) / track.mean(count * source.duration)
        least = [1e-12] * n_bands + (1e-9 * power[n_bands:].max(axis=1) + 1e-30).tolist()
        block = max(round(_FLOOR_ORDERS * source.shaft / step), _FLOOR_COLUMNS)
        floors = divide_by_floor(power, block, least, count)[:n_bands]
        power[:, -1] = 0
        direct, shallow = power[n_bands:].max(axis=0), power[:n_phase].max(axis=0)
        views = table[: n_bands + n_phase]
        shape = SMEAR, _SMEAR_CEILING, _FLOOR_DOUBT
        _core.smear(views[:n_phase], shape, views[n_bands:])
        noise = floors[:, min(round(source.fastest / step), n - 1)] / count
        depths = np.hypot(
            np.sqrt(noise), [_LEAST_DEPTH] * n_phase + [_LEAST_DEPTH_LEVELLED] * (n_bands - n_phase)
        )
        views[:n_bands] *= (noise / depths**2).astype(np.float32)[:, None]

        nyquist = source.sample_rate / 2
        free = np.array([band.high - band.low for band in bands]) * nyquist * source.duration
        return cls(
            views=views,
            top=views.max(axis=0),
            shallow=shallow,
            direct=direct,
            depths=depths,
            sharpness=_sharpness(np.hstack(gaps), free * count),
            bands=bands,
            step=step,
            nyquist=nyquist,
            bandwidth=extent * nyquist,
            rings=rings,
            toneless=0 if track else n_phase,
        )

    @property
    def n_phase(self) -> int:
        """How many bands keep only the phase. They come first."""
        return len(self.views) - len(self.bands)

    @property
    def sharpest(self) -> float:
        """The highest sharpness of any band, less what beating tones give a levelled one."""
        phase, levelled = self.sharpness[: self.n_phase], self.sharpness[self.n_phase :]
        return float(max(phase.max(), levelled.max() - _BEATING))

    def columns(self, frequencies: ArrayLike) -> NDArray[np.intp]:
        """The column nearest each frequency; beyond the range, the last, which holds zeros."""
        nearest = (np.abs(frequencies) / self.step + 0.5).astype(np.intp)
        return np.minimum(nearest, self.top.size - 1)

    def edges(self, band: int) -> tuple[float, float]:
        """Of a band, in Hz."""
        return self.bands[band].low * self.nyquist, self.bands[band].high * self.nyquist


def divide_by_floor(power: Floats, block: int, least: list[float], count: int = 1) -> Floats:
    """Turn rows, each the sum of `count` power spectra, into heights. Returns their floors."""
    floors = np.empty_like(power)
    mean_over_median = (1 - 1 / (9 * count)) ** -3  # of a gamma variable, by Wilson and Hilferty
    _core.divide_by_floor(power, block, mean_over_median, least, floors)
    return floors


def _sharpness(gaps: Floats, free: Floats) -> Floats:
    """From each band's gaps between the two means, and its number of independent samples."""
    median = np.sort(gaps)[:, gaps.shape[1] // 2]
    # Under noise the gap is Euler's constant, and the median's spread is 1 / sqrt(free).
    return np.maximum(10 / math.log(10) * (median - np.euler_gamma - 2 / np.sqrt(free)), 0)
