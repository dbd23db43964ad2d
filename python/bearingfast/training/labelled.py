"""Checks the labels that `fit` is given, and pairs them with their windows."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingfast.errors import BearingfastError
from bearingfast.features.pipeline import normalized
from bearingfast.training.fit_network import Examples

MOST_CLASSES = 256


def classes_of(y: ArrayLike, n_windows: int) -> NDArray[Any]:
    """The distinct labels, sorted."""
    classes = np.unique(_as_labels(y, n_windows))
    if not 2 <= len(classes) <= MOST_CLASSES:
        remedy = "merge some, or check that the labels name states and not recordings"
        if len(classes) < 2:
            remedy = "add recordings of another state, or use `trend` or `diagnose`"
        raise BearingfastError(
            f"training takes 2 to {MOST_CLASSES} classes, and the labels have {len(classes)} "
            f"({', '.join(map(str, classes[:3]))}); {remedy}"
        )
    return classes


def _as_labels(y: ArrayLike, n_windows: int) -> NDArray[Any]:
    labels = np.asarray(y, dtype=object)
    if labels.shape != (n_windows,):
        raise BearingfastError(
            f"y must hold one label for each of {n_windows} windows, not the shape {labels.shape}"
        )
    for index, label in enumerate(labels.tolist()):
        if not isinstance(label, str | Real | np.bool_) or label != label:
            raise BearingfastError(f"y[{index}] is {label!r}; a label is a text or a number")
    return np.array(labels.tolist())


def as_examples(windows: NDArray[np.floating], y: ArrayLike, classes: NDArray[Any]) -> Examples:
    """Z-scored windows, with their labels' places in `classes`."""
    labels = _as_labels(y, len(windows))
    if len(unknown := np.setdiff1d(labels, classes)):
        raise BearingfastError(f"the label {unknown[0]} is not among the training labels")
    scored = normalized(windows, "zscore", windows.shape[1])
    return Examples(scored, np.searchsorted(classes, labels))


def without_silence(examples: Examples, classes: NDArray[Any]) -> Examples:
    """A constant window says nothing of its class, and would make silence familiar."""
    live = examples.windows.any(axis=1)
    if len(silent := np.setdiff1d(examples.targets, examples.targets[live])):
        raise BearingfastError(
            f"every window of {classes[silent[0]]} is constant; remove the class"
        )
    if live.all():
        return examples
    return Examples(**{k: v[live] for k, v in vars(examples).items() if v is not None})
