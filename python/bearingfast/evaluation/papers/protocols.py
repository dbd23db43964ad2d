"""How the papers cut and split their recordings. These splits flatter a model; see `CAVEATS`."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bearingfast import dsp
from bearingfast.errors import BearingfastError
from bearingfast.io import Entry

FRAME_LENGTH = 1024

_RATES = (
    "CWRU's normal recordings, sampled at 48 kHz, are read as if at 12 kHz like the others, so the "
    "sample rate alone gives that class away. Accuracy on another bearing is not tested."
)
CAVEATS = {
    "t-gcfn": "As in the paper, windows overlap by 75% and are split at random, so test windows "
    f"share samples with training windows of the same recording. {_RATES}",
    "dck-cam-tcn": "As in the paper, training and test windows are drawn at random from the same "
    f"recordings, though they share no samples. {_RATES}",
}


@dataclass(frozen=True)
class Sampling:
    """Windows per class, their hop in samples, and the percentages held out.

    Without a fixed test part, every window that does not train is a test window.
    """

    n_windows: int
    hop_length: int
    validation_percent: int = 0
    test_percent: int = 0


@dataclass(frozen=True)
class Subset:
    """Windows of shape (n, FRAME_LENGTH), and each one's class as an index."""

    windows: NDArray[np.float32]
    targets: NDArray[np.intp]


@dataclass(frozen=True)
class Split:
    training: Subset
    validation: Subset
    test: Subset


@dataclass(frozen=True)
class Pool:
    """One condition of a data set, as (classes, windows, FRAME_LENGTH)."""

    sampling: Sampling
    classes: list[str]
    frames: NDArray[np.float32]

    @cached_property
    def sha256(self) -> str:
        """The same for a publisher's file and for a copy that keeps the samples in use."""
        return hashlib.sha256(self.frames.tobytes()).hexdigest()

    def whole(self) -> Subset:
        return self._take(np.indices(self.frames.shape[:2])[1])

    def split(self, share: int, rng: np.random.Generator) -> Split:
        """A stratified random split that trains on `share` percent of what is not held out."""
        n = self.sampling.n_windows
        order = rng.permuted(np.indices(self.frames.shape[:2])[1], axis=1)
        test_start = n - n * self.sampling.test_percent // 100
        available = test_start - n * self.sampling.validation_percent // 100
        n_training = available * share // 100
        test = order[:, test_start if self.sampling.test_percent else n_training :]
        validation = order[:, available:test_start]
        return Split(*map(self._take, (order[:, :n_training], validation, test)))

    def _take(self, chosen: NDArray[np.intp]) -> Subset:
        targets = np.repeat(np.arange(len(chosen)), chosen.shape[1])
        return Subset(self.frames[targets, chosen.ravel()], targets)


def cut(entries: Sequence[Entry], sampling: Sampling) -> Pool:
    """The first windows of one recording per class, with no resampling."""
    needed = FRAME_LENGTH + (sampling.n_windows - 1) * sampling.hop_length
    signals = []
    for entry in entries:
        signal = entry.read().signal
        if len(signal) < needed:
            raise BearingfastError(
                f"{entry.path}: has {len(signal):,} samples and the paper's windows need "
                f"{needed:,}; use the publisher's file"
            )
        signals.append(signal[:needed].astype(np.float32))
    frames = dsp.frame(np.array(signals), frame_length=FRAME_LENGTH, hop_length=sampling.hop_length)
    return Pool(sampling, [entry.required_label() for entry in entries], frames)
