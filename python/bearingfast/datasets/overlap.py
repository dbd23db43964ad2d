"""Finds recordings that share samples: copies, and files that were cut from one recording.

Of two recordings that overlap, one holds the other's start. The search is for those starts, on
signals at one common rate, so it must see through a change of unit, rounding, and the fraction of
a sample by which resampling moves two cuts apart. None of these changes the shape of the
short-time energy, whose peaks therefore serve as landmarks. Where two landmarks look alike, the
waveforms decide.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.floating]

START = 2048
"""The samples of each recording's start that are compared."""

_REACH = 16
"""Of the filters, in samples: enough to smooth away what aliases when a signal is squared."""
_TAPS = np.arange(-_REACH, _REACH + 1)
_SMOOTHING = np.hanning(len(_TAPS))
_SURROUNDINGS = np.arange(-48, 49, 8)
"""Where the energy is read around a landmark. With `_REACH`, it sets the shortest overlap."""
_LANDMARKS_PER_START = 8
"""The first finds a short overlap; the later ones lie past the ringing of a resampler's start."""
_LANDMARK_ERROR = 0.1
"""Between log energies. Copies stay near 0.01, and unrelated noise near 1."""
_COPY_ERROR = 4e-3
"""The relative RMS difference that rounding to about nine bits leaves between copies."""
_LEAST_TURNS = 16
"""Peaks and troughs, from which two waveforms no longer agree by chance."""
_MOST_MISSES = 8
"""Per block. The landmarks of a steady tone all look alike, and would all be compared."""
_BLOCK = 2**18


class Timeline:
    """Places recordings that share samples on one clock. They go by their position in `starts`.

    Args:
        starts: The first `START` samples of each recording.
    """

    def __init__(self, starts: Sequence[Samples]) -> None:
        from scipy.spatial import KDTree

        self._starts = starts
        self._parents: dict[int, tuple[int, float]] = {}
        found = [_landmarks(start, _LANDMARKS_PER_START) for start in starts]
        self._owners = np.repeat(range(len(starts)), [len(places) for places, _ in found])
        self._places, shapes = map(np.concatenate, zip(*found, strict=True))
        self._tree = KDTree(shapes)

    def search(self, index: int, samples: Samples, first: int = 0) -> Iterator[int]:
        """Link and yield the recordings that start in this part of `index`, from `first` on."""
        for begin in range(0, len(samples), _BLOCK):
            block, misses = samples[begin : begin + _BLOCK + START], 0
            for other, lag in self._candidates(block):
                if self.place(other)[0] == self.place(index)[0]:
                    continue
                if _same_waveform(block, self._starts[other], lag):
                    self.link(index, other, first + begin + lag)
                    yield other
                elif (misses := misses + 1) == _MOST_MISSES:
                    break

    def _candidates(self, samples: Samples) -> Iterator[tuple[int, float]]:
        """Recordings, likeliest first, and the sample at which each would start."""
        places, shapes = _landmarks(samples)
        # Beside a landmark itself and one copy, a third joins each to the rest of a crowd.
        # A copy is far nearer than the rest, so a rough search finds it, and stays quick on tones.
        errors, nearest = self._tree.query(shapes, 3, eps=2, distance_upper_bound=_LANDMARK_ERROR)
        rows, columns = np.nonzero(np.isfinite(errors))
        order = np.argsort(errors[rows, columns], kind="stable")
        rows, marks = rows[order], nearest[rows, columns][order]
        lags = places[rows] - self._places[marks]
        return zip(self._owners[marks].tolist(), lags.tolist(), strict=True)

    def link(self, index: int, other: int, lag: float) -> None:
        """Record that `other` begins this many samples after `index` does."""
        (root, shift), (other_root, other_shift) = self.place(index), self.place(other)
        if root != other_root:
            self._parents[other_root] = (root, shift + lag - other_shift)

    def place(self, index: int) -> tuple[int, float]:
        """The recording whose clock `index` shares, and the sample of that at which it begins."""
        root, shift = index, 0.0
        while root in self._parents:
            root, step = self._parents[root]
            shift += step
        if root != index:
            self._parents[index] = (root, shift)
        return root, shift


def _landmarks(samples: Samples, most: int | None = None) -> tuple[Samples, Samples]:
    """The places of the energy's peaks, between samples, and the log energy around each."""
    # A difference over two samples hears neither an offset nor the edge of a resampler's band.
    slope = np.subtract(samples[2:], samples[:-2], dtype=np.float64)
    energy = np.convolve(slope * slope, _SMOOTHING, "valid")
    energy = np.log(energy + 1e-300)
    rise, reach = np.diff(energy), _SURROUNDINGS[-1]
    peaks = np.flatnonzero((rise[:-1] > 0) & (rise[1:] <= 0))
    peaks = peaks[(peaks >= reach) & (peaks < len(energy) - reach - 2)][:most]
    # The first place is a landmark too, for the copies of a signal that has no peak.
    places = np.r_[reach, peaks + 0.5 + rise[peaks] / (rise[peaks] - rise[peaks + 1])]
    shapes = np.interp(places[:, None] + _SURROUNDINGS, np.arange(len(energy)), energy)
    return places, shapes - shapes.mean(axis=1, keepdims=True)


def _same_waveform(samples: Samples, start: Samples, lag: float) -> bool:
    """Whether `start` lies at about `lag` in `samples`, up to a gain and an offset."""
    whole = round(lag)
    ours, theirs = samples[max(whole, 0) :], start[max(-whole, 0) :]
    length, fraction = min(len(ours), len(theirs)), lag - whole
    # The few blips of a near-silent converter recur by chance.
    if length < 4 * _REACH or np.count_nonzero(np.diff(theirs[:length])) < 2 * _LEAST_TURNS:
        return False
    target = _between_samples(theirs[:length], 0)
    # A short smooth arc fits many others.
    if length < len(start) and np.count_nonzero(np.diff(np.diff(target) > 0)) < _LEAST_TURNS:
        return False
    # Mixing in two neighbouring delays takes up what the landmarks' places were off by.
    basis = np.stack([_between_samples(ours[:length], fraction + d) for d in (-0.1, 0, 0.1)], 1)
    error = target - basis @ np.linalg.lstsq(basis, target)[0]
    return bool(error.std() < _COPY_ERROR * target.std())


def _between_samples(samples: Samples, fraction: float) -> Samples:
    """The signal `fraction` of a sample later, without its mean and its top three tenths."""
    at = _TAPS - fraction
    taps = np.sinc(0.7 * at) * np.cos(np.pi / 2 * at / (_REACH + 1)) ** 4
    delayed = np.correlate(samples - np.float64(samples[0]), taps, "valid")
    return delayed - delayed.mean()
