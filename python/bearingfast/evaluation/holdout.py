"""Training on a user's recordings, with one honest test first."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bearingfast.datasets.splits import Indices, caveat, split, strictest_split
from bearingfast.errors import BearingfastError
from bearingfast.evaluation.metrics import confusion, recalls
from bearingfast.evaluation.own_network import available, check_logits
from bearingfast.features.corpus import Corpus
from bearingfast.training.classifier import FaultClassifier
from bearingfast.training.loop import Progress
from bearingfast.training.recipes import NEAREST, Recipe, get_recipe


@dataclass(frozen=True)
class Holdout:
    """A test on held-out windows.

    Attributes:
        split: What was held out: "bearing", "recording" or "time".
        classes: The labels, in the order of the confusion matrices.
        confusions: Of the model as it is saved, then of "nearest". The true class is in rows.
        caveat: What the split does and does not show.
    """

    split: str
    classes: list[str]
    confusions: dict[str, NDArray[np.intp]]
    caveat: str

    def table(self) -> list[list[str]]:
        """A header, the accuracy per class, and their mean."""
        counts = np.stack(list(self.confusions.values()))
        accuracy, tested = recalls(counts).T, counts[0].sum(axis=1)
        rows = zip(
            [*self.classes, "balanced"],
            [*tested, tested.sum()],
            [*accuracy, np.nanmean(accuracy, axis=0)],
            strict=True,
        )
        return [
            ["class", "test windows", *self.confusions],
            *(
                [label, str(n), *(f"{a:.1%}" if n else "not tested" for a in shares)]
                for label, n, shares in rows
            ),
        ]


@dataclass(frozen=True)
class Training:
    """The result of `train`.

    Attributes:
        classifier: Fitted on all windows.
        holdout: The test before that, unless the data is too short for one.
        summary: One line on how the model was tested, or why it was not.
        notes: What the user should know about the data.
    """

    classifier: FaultClassifier
    holdout: Holdout | None
    summary: str
    notes: list[str]


def whole_name(clf: FaultClassifier) -> str:
    """A fitted model's name in a table, which says so where the experts vote beside its network."""
    return f"{clf.model_} + experts" if clf.recipe_.experts else clf.model_


def fit_corpus(
    corpus: Corpus,
    rows: Indices | slice,
    *,
    model: str,
    recipe: str | Recipe,
    seed: int,
    device: str | None = None,
    progress: Progress | None = None,
) -> FaultClassifier:
    """Fit on these rows and their speeds, behind the low-pass that resampling calls for."""
    with available(model):
        settings = get_recipe(recipe, model)
        settings = replace(settings, pipeline=corpus.framing.adapt(settings.pipeline))
        clf = FaultClassifier(model, settings, seed, corpus.framing.sample_rate, device=device)
        clf.fit(
            corpus.windows[rows],
            corpus.layout.label[rows],
            corpus.layout.rpm[rows],
            modes=None if corpus.modes is None else corpus.modes[rows],
            progress=progress,
        )
        if ":" in model:
            check_logits(clf, corpus.windows[:2])
    return clf


def train(
    corpus: Corpus,
    *,
    model: str = "tgcfn",
    recipe: str | Recipe = "robust",
    seed: int = 0,
    device: str | None = None,
    progress: Progress | None = None,
) -> Training:
    """Test a model under the strictest split that the data allows, then fit it on everything.

    Args:
        corpus: From `load_corpus`. The speeds that it knows reach the model.
        model: A name as for `FaultClassifier`, or a network of your own as "module:Class".
        recipe: "robust", "paper", or a `Recipe`.
        seed: The same seed and data give the same model.
        device: Where the network trains, such as "cpu" or "cuda:1". By default a GPU that works.
        progress: Called with the steps done and their total.

    Returns:
        The fitted classifier, and the result of its test.

    Raises:
        BearingfastError: If a setting is unknown, or there are more than 256 classes.

    Examples:
        >>> import pathlib, tempfile
        >>> from bearingfast.datasets.simulator import simulate
        >>> from bearingfast.features.corpus import load_corpus
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     for state, faults in {"normal": [], "outer": ["outer"]}.items():
        ...         pathlib.Path(folder, state).mkdir()
        ...         np.save(f"{folder}/{state}/a.npy", simulate(faults, seed=len(faults)))
        ...     result = train(load_corpus(folder, sample_rate=12000), model="nearest")
        >>> result.holdout.split, result.classifier.classes_.tolist()
        ('time', ['normal', 'outer'])
    """

    def fit(rows: Indices | slice, name: str, stage: int) -> FaultClassifier:
        moved = progress and (lambda done, total: progress(stage * total + done, 2 * total))
        settings = recipe if name == model else "robust"
        return fit_corpus(
            corpus, rows, model=name, recipe=settings, seed=seed, device=device, progress=moved
        )

    layout, by = corpus.layout, strictest_split(corpus.layout)
    try:
        fold = split(layout, by)[-1]
    except BearingfastError as error:
        summary = f"The model's accuracy is unknown: {error}."
        return Training(fit(slice(None), model, 1), None, summary, corpus.notes)
    classes, truth = np.unique(layout.label, return_inverse=True)
    confusions = {}
    for name in dict.fromkeys([model, NEAREST]):
        clf = fit(fold.train, name, 0)
        best = clf.predict_proba(corpus.windows[fold.test], layout.rpm[fold.test]).argmax(axis=1)
        confusions[whole_name(clf)] = confusion(truth[fold.test], best, len(classes))
    holdout = Holdout(by, classes.tolist(), confusions, caveat(layout, by, [fold]))
    summary = f"Accuracy on held-out windows, split by {by}:"
    return Training(fit(slice(None), model, 1), holdout, summary, corpus.notes)
