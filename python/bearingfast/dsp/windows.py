"""The one way from samples to a model's windows: resample, then cut, whole or streamed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bearingfast.dsp.resample import Resampler


@dataclass(frozen=True)
class Windows:
    """Windows of a signal, or of several channels at once. They cost no memory until indexed."""

    signal: NDArray[Any]
    """(..., n): the stretch that holds them."""
    starts: NDArray[np.intp]
    """Each one's first sample, counted from the beginning of the recording or stream."""
    length: int
    first: int = 0
    """Where `signal` begins on that count."""

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Any) -> NDArray[Any]:
        """A copy of those at a slice, mask or array of places: (n_windows, ..., length)."""
        x = self.signal
        shape = (max(x.shape[-1] - self.length + 1, 0), *x.shape[:-1], self.length)
        every = np.lib.stride_tricks.as_strided(x, shape, (x.strides[-1], *x.strides))
        return every[self.starts[rows] - self.first]


def cut(signal: NDArray[Any], length: int, hop: int | None = None) -> Windows:
    """A whole signal's windows, one every `hop` samples; none if it is too short.

    Without `hop`: the fewest windows that cover it to the last sample, evenly spread.
    """
    n = signal.shape[-1]
    if hop is None and n >= length:
        return Windows(signal, np.linspace(0, n - length, -(-n // length)).astype(np.intp), length)
    return Windows(signal, np.arange(0, n - length + 1, hop), length)


class Cutter:
    """Gives the windows of `cut(resample(stream))`, however the stream is divided into chunks.

    Chunks have the shape (n,), or (n_channels, n) where `n_channels` is given.
    """

    def __init__(
        self,
        length: int,
        hop: int,
        *,
        from_rate: float,
        to_rate: float,
        n_channels: int | None = None,
    ) -> None:
        self._length, self._hop = length, hop
        self._resampler = Resampler(from_rate, to_rate, n_channels=n_channels or 1)
        self.ratio = self._resampler.ratio
        """Samples of the stream to one sample of a window."""
        empty = np.empty((n_channels, 0) if n_channels else 0, np.float32)
        self._cut = self._source = Windows(empty, np.empty(0, np.intp), length)
        self._next = 0

    @property
    def n_samples(self) -> int:
        """How many samples have come out of the resampler."""
        return self._cut.first + self._cut.signal.shape[-1]

    def feed(self, chunk: NDArray[Any], *, last: bool = False) -> Windows:
        """The windows that `chunk` completes. `last` also empties the resampler."""
        held, first = _extended(self._cut, self._resampler(chunk.T, last=last).T, self._next)
        starts = self._next + cut(held[..., self._next - first :], self._length, self._hop).starts
        self._cut = Windows(held, starts, self._length, first)
        if self.ratio != 1:
            held, first = _extended(self._source, chunk, int(self._next * self.ratio))
            # One step short, since the last resampled sample may lie past the last recorded one.
            span = int((self._length - 1) * self.ratio)
            self._source = Windows(held, (starts * self.ratio).astype(np.intp), span, first)
        self._next += len(starts) * self._hop
        return self._cut

    @property
    def as_recorded(self) -> Windows:
        """The same stretches as `feed` last gave, before resampling, which smears clipping."""
        return self._cut if self.ratio == 1 else self._source


def _extended(old: Windows, samples: NDArray[Any], needed_from: int) -> tuple[NDArray[Any], int]:
    """The samples that are still needed followed by new ones, and where they begin."""
    dropped = min(needed_from - old.first, old.signal.shape[-1])
    return np.concatenate([old.signal[..., dropped:], samples], axis=-1), old.first + dropped
