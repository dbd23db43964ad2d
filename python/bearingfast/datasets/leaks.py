"""What would make a test score too good: shared samples, and set-ups that betray the label."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bearingfast.datasets.labels import Listed
from bearingfast.datasets.overlap import Samples, Timeline
from bearingfast.errors import BearingfastError

Stretches = Iterable[tuple[int, Samples]]
"""Parts that cover a signal, each after the position of its first sample."""

_SAME_SETTING = 0.01
"""Rates measured from a time column, and a motor's speeds at one load, scatter by less."""


@dataclass(frozen=True)
class Placement:
    """Where each file lies in a recording. Files that share samples, or time, share a recording.

    Attributes:
        recording: Per file, the position of one file of its recording.
        begin: Per file, its first sample in that recording.
        span: Per file, the length of that recording.
        copies: For each file that repeats another or its start, the position of that one.
    """

    recording: NDArray[np.intp]
    begin: NDArray[np.int64]
    span: NDArray[np.int64]
    copies: dict[int, int]


def place_files(
    files: Sequence[Listed],
    paths: Sequence[Hashable],
    starts: Sequence[Samples],
    stretches: Callable[[int], Stretches],
) -> Placement:
    """Search signals at one rate for shared samples. Under two labels, those are an error.

    Args:
        files: Their names and labels.
        paths: Equal for the channels of one file, which were recorded at once.
        starts: The first `overlap.START` samples of each.
        stretches: Gives the whole signal of the file at a position.
    """
    timeline, lengths = Timeline(starts), np.zeros(len(files), np.int64)
    for index, file in enumerate(files):
        for first, samples in stretches(index):
            lengths[index] = first + len(samples)
            for other in (files[at] for at in timeline.search(index, samples, first)):
                if other.label != file.label:
                    raise BearingfastError(
                        f"{file.name} ({file.label}) and {other.name} ({other.label}) hold the "
                        "same recording under two labels; remove the wrong duplicate"
                    )

    def place(index: int) -> tuple[int, int]:
        root, shift = timeline.place(index)
        return root, round(shift)

    longest: dict[Hashable, int] = {}
    by_length = np.argsort(-lengths, kind="stable").tolist()
    originals = {index: longest.setdefault(place(index), index) for index in by_length}
    first_channel: dict[Hashable, int] = {}
    for index, (path, file) in enumerate(zip(paths, files, strict=True)):
        timeline.link(first_channel.setdefault((path, file.label), index), index, 0)
    roots, shifts = np.array([place(index) for index in range(len(files))]).T
    begins, ends = np.zeros((2, len(files)), np.int64)  # a root itself begins at 0
    np.minimum.at(begins, roots, shifts)
    np.maximum.at(ends, roots, shifts + lengths)
    copies = {copy: original for copy, original in sorted(originals.items()) if copy != original}
    return Placement(roots, shifts - begins[roots], (ends - begins)[roots], copies)


def telltale_labels(files: Sequence[Listed], settings: Sequence[float | None]) -> list[str]:
    """The labels that share their setting, such as a rate or a speed, with no other label."""
    known = [(f.label, value) for f, value in zip(files, settings, strict=True) if value]
    labels = np.array([label for label, _ in known])
    values = np.log([value for _, value in known])
    telltale = []
    for label in np.unique(labels).tolist():
        own, others = values[labels == label], np.sort(values[labels != label])
        below, above = (np.searchsorted(others, own + s * _SAME_SETTING) for s in (-1, 1))
        if len(others) and (below == above).all():
            telltale.append(label)
    return telltale
