"""Ways to hold out test windows so that no sample lies on both sides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from bearingfast.datasets.leaks import Placement
from bearingfast.errors import BearingfastError
from bearingfast.io import Facts

Indices = NDArray[np.intp]
File = TypeVar("File", bound=Facts, covariant=True)

_TRAIN_UNTIL = 0.6
_TEST_FROM = 0.65
"""Shares of a recording. The gap keeps a burst of vibration from reaching both sides."""
_MOST_FOLDS = 4

_CAVEATS = {
    "time": "The test windows are the ends of the training recordings: this does not show how "
    "the model does on another recording, load, speed or bearing.",
    "recording": "The test recordings are new, but their bearings may be those of training: this "
    "does not show how the model does on another bearing or machine.",
    "condition": "Only the other conditions are new; the rest tests the ends of the training "
    "recordings. This does not show how the model does on another bearing or machine.",
    "bearing": "The test bearings are new: this does not show how the model does on another "
    "machine, or at a load or speed that these recordings lack.",
}


@dataclass(frozen=True)
class WindowLayout(Generic[File]):
    """Where each window comes from. Every array has one value per window.

    Attributes:
        frame_length: The samples in a window.
        files: What is known of each file.
        file: A position in `files`.
        start: The window's first sample in its file.
        recording: The same number for files that share samples, and for channels of one file.
        offset: The window's first sample in its recording.
        span: The length of its recording.
    """

    frame_length: int
    files: Sequence[File]
    file: Indices
    start: NDArray[np.int64]
    recording: Indices
    offset: NDArray[np.int64]
    span: NDArray[np.int64]

    @classmethod
    def of(
        cls, files: Sequence[File], starts: Sequence[NDArray[Any]], length: int, placed: Placement
    ) -> "WindowLayout[File]":
        """From the first samples of each file's windows."""
        file = np.repeat(np.arange(len(files)), [len(own) for own in starts])
        start = np.concatenate(starts)
        offset = start + placed.begin[file]
        return cls(length, files, file, start, placed.recording[file], offset, placed.span[file])

    @cached_property
    def label(self) -> NDArray[np.str_]:
        """Each window's label."""
        return self.text("label")

    @cached_property
    def rpm(self) -> NDArray[np.float32]:
        """Each window's shaft speed, or NaN."""
        return np.array([file.rpm or np.nan for file in self.files], np.float32)[self.file]

    def text(self, fact: str) -> NDArray[np.str_]:
        """A fact such as "condition" for each window. An unknown one is the empty string."""
        return np.array([getattr(file, fact) or "" for file in self.files])[self.file]

    def spaced(self, chosen: NDArray[np.bool_], hop_length: int) -> Indices:
        """Of the chosen windows, the first in every `hop_length` samples of a recording."""
        rows = np.flatnonzero(chosen)
        slots = np.stack([self.recording[rows], self.offset[rows] // hop_length], axis=1)
        return rows[np.unique(slots, axis=0, return_index=True)[1]]

    def count_per_class(self, units: NDArray[Any]) -> dict[str, int]:
        """How many distinct units each class has."""
        return {str(c): len(np.unique(units[self.label == c])) for c in np.unique(self.label)}


@dataclass(frozen=True)
class Fold:
    """Rows to train on and to test on; by condition, also those of all other conditions."""

    train: Indices
    test: Indices
    cross: Indices | None = None


def split(layout: WindowLayout[Facts], by: str) -> list[Fold]:
    """The folds of a split by "time", "recording", "condition" or "bearing"."""
    if by not in _SPLITS:
        raise BearingfastError(f"unknown split {by!r}; choose from {', '.join(_SPLITS)}")
    folds = _SPLITS[by](layout)
    if not all(len(fold.test) for fold in folds):
        raise BearingfastError(
            "the recordings are too short to hold out their ends; that needs about three windows"
        )
    return folds


def strictest_split(layout: WindowLayout[Facts]) -> str:
    """Whole bearings or recordings where every class has several, otherwise time."""
    bearings = layout.text("bearing_id")
    if all(bearings) and min(layout.count_per_class(bearings).values()) > 1:
        return "bearing"
    return "recording" if min(layout.count_per_class(layout.recording).values()) > 1 else "time"


def caveat(layout: WindowLayout[Facts], by: str, folds: Sequence[Fold]) -> str:
    """What these folds of a split do and do not show."""
    text, weaker = _CAVEATS[by], _weaker_splits(layout) if by == "bearing" else {}
    classes = set(layout.label.tolist())
    if len(weaker) == len(classes):
        text = "No class has two bearings, so no test bearing is new."
    elif weaker:
        text = text.replace("are new", "are new in each class that has several", 1)
    for unit in ("recording", "time"):
        if names := [label for label, own in weaker.items() if own == unit]:
            text += f" Held out by {unit}, for want of a second bearing: {', '.join(names)}."
    if untested := classes - {label for fold in folds for label in layout.label[fold.test]}:
        text += f" Not tested, and not in the mean: {', '.join(sorted(untested))}."
    return text


def draw_per_class(
    layout: WindowLayout[Facts], rows: Indices, n: int, rng: np.random.Generator
) -> Indices:
    """At most `n` of `rows` from each class, in their order."""
    labels = layout.label[rows]
    drawn = [rng.permutation(rows[labels == label])[:n] for label in np.unique(labels)]
    return np.sort(np.concatenate(drawn))


def _in_time(layout: WindowLayout[Facts], among: NDArray[np.bool_]) -> tuple[Indices, Indices]:
    early = layout.offset + layout.frame_length <= _TRAIN_UNTIL * layout.span
    late = layout.offset >= _TEST_FROM * layout.span
    # A recording too short for a window on each side is only trained on.
    divisible = np.isin(layout.recording, layout.recording[late])
    test = layout.spaced(among & late, layout.frame_length // 2)
    return np.flatnonzero(among & (early | ~divisible)), test


def _by_time(layout: WindowLayout[Facts]) -> list[Fold]:
    return [Fold(*_in_time(layout, np.ones(len(layout.label), bool)))]


def _by_condition(layout: WindowLayout[Facts]) -> list[Fold]:
    condition = _required(layout, "condition")
    conditions, classes = np.unique(condition), set(layout.label)
    complete = [c for c in conditions if set(layout.label[condition == c]) == classes]
    if len(conditions) < 2 or not complete:
        raise BearingfastError(
            "a split by condition needs two conditions, and every class in one of them; "
            "add recordings or choose another split"
        )
    return [
        Fold(*_in_time(layout, own), cross=layout.spaced(~own, layout.frame_length))
        for own in (condition == chosen for chosen in complete)
    ]


def _by_recording(layout: WindowLayout[Facts]) -> list[Fold]:
    for label, count in layout.count_per_class(layout.recording).items():
        if count < 2:
            raise BearingfastError(
                f"a split by recording needs two recordings in every class, and {label!r} has "
                "one; add recordings or choose another split"
            )
    return _by_unit(layout, layout.recording, np.ones(len(layout.label), bool), "recording")


def _weaker_splits(layout: WindowLayout[Facts]) -> dict[str, str]:
    """For each class with one bearing, the strictest split that it allows."""
    recordings = layout.count_per_class(layout.recording)
    bearings = layout.count_per_class(_required(layout, "bearing_id"))
    return {c: "recording" if recordings[c] > 1 else "time" for c in bearings if bearings[c] < 2}


def _by_bearing(layout: WindowLayout[Facts]) -> list[Fold]:
    weaker = _weaker_splits(layout)
    timed = np.isin(layout.label, [label for label, unit in weaker.items() if unit == "time"])
    if timed.all():
        return _by_time(layout)
    bearings = np.unique(layout.text("bearing_id"), return_inverse=True)[1]
    units = np.where(np.isin(layout.label, list(weaker)), -1 - layout.recording, bearings)
    train, test = _in_time(layout, timed)
    return [
        Fold(np.union1d(fold.train, train), np.union1d(fold.test, test))
        for fold in _by_unit(layout, units, ~timed, "bearing")
    ]


def _by_unit(
    layout: WindowLayout[Facts], units: Indices, among: NDArray[np.bool_], name: str
) -> list[Fold]:
    """Folds of the windows `among`, whose classes have several units each."""
    unit = np.unique(units, return_inverse=True)[1]
    classes, target = np.unique(layout.label[among], return_inverse=True)
    holds = np.zeros((unit.max() + 1, len(classes)), bool)
    holds[unit[among], target] = True
    per_class = holds.sum(axis=0)
    n_folds = min(per_class.min(), _MOST_FOLDS)
    # Each unit goes to the fold with the fewest of its classes, those of several classes first.
    filled, fold_of = np.zeros((n_folds, len(classes)), int), np.empty(len(holds), int)
    for index in np.argsort(-holds.sum(axis=1), kind="stable"):
        fold_of[index] = (filled[:, holds[index]] / per_class[holds[index]]).sum(axis=1).argmin()
        filled[fold_of[index]] += holds[index]
    folds = [
        Fold(np.flatnonzero(among & ~held), layout.spaced(among & held, layout.frame_length // 2))
        for number, held in ((number, fold_of[unit] == number) for number in range(n_folds))
        if filled[number].any() and (filled[number] < per_class).all()
    ]
    if not folds:
        raise BearingfastError(
            f"the {name}s cannot be divided so that training keeps every class; add recordings"
        )
    return folds


def _required(layout: WindowLayout[Facts], column: str) -> NDArray[np.str_]:
    if not all(values := layout.text(column)):
        raise BearingfastError(f"this split needs the manifest's column {column} in every row")
    return values


_SPLITS: dict[str, Callable[[WindowLayout[Facts]], list[Fold]]] = {
    "time": _by_time,
    "recording": _by_recording,
    "condition": _by_condition,
    "bearing": _by_bearing,
}
