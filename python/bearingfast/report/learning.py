"""The pages of `train` and `evaluate`."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bearingfast.evaluation.holdout import Training
from bearingfast.evaluation.metrics import recalls
from bearingfast.evaluation.protocols import CLEAN, CROSS, Evaluation
from bearingfast.evaluation.scores import Score
from bearingfast.report.page import Page
from bearingfast.report.plots import plot_confusion, plot_curves
from bearingfast.training.recipes import NEAREST

_NEAREST = '"nearest" is a baseline without a network: the class with the closest spectrum.'
_EXPERTS = 'A network\'s row is its own work; with "+ experts" the spectral experts vote beside it.'


def training_page(result: Training, *, title: str = "Training") -> Page:
    """The held-out test, what it does not show, and the final fit's curve."""
    page, clf = Page(title), result.classifier
    if test := result.holdout:
        counts = next(iter(test.confusions.values()))
        headline = f"{np.nanmean(recalls(counts)):.1%} balanced accuracy, split by {test.split}"
        page.add_verdict(headline, test.caveat)
    else:
        page.add_verdict("Not tested", result.summary, tone="unsure")
    rate = f" at {clf.sample_rate:,.0f} Hz" if clf.sample_rate else ""
    page.add_text(
        f"Model {clf.model_}, {clf.recipe_.name} recipe, seed {clf.seed}: {len(clf.classes_)} "
        f"classes, windows of {clf.n_features_in_:,} samples{rate}. The saved model has learnt "
        "from all the data."
    )
    _add_notes(page, result.notes)
    if test:
        header, *rows = test.table()
        baseline = _NEAREST if NEAREST in test.confusions else ""
        page.add_table(header, rows, f"Accuracy on held-out windows. {baseline}")
        _add_confusion(page, counts, test.classes, "Held-out windows, by true and predicted class.")
    if clf.history_ and clf.history_.loss:
        with page.add_plot("The network's loss on its training windows.", height=2.1) as ax:
            plot_curves({"training": clf.history_.loss}, ax=ax, ylabel="Loss")
    return page


def evaluation_page(result: Evaluation, *, title: str = "Evaluation") -> Page:
    """Every score, then accuracy against noise and training size, and the confusion matrices."""
    page, protocol = Page(title), result.protocol
    sizes = sorted({score.windows for score in result.scores}, key=lambda n: n or np.inf)
    largest = [score for score in result.scores if score.windows == sizes[-1]]
    own = {score.test: score for score in largest if score.model == protocol.models[0]}
    main = own[result.main_test]
    headline = f"{main.accuracy:.1%} balanced accuracy, split by {protocol.split}"
    page.add_verdict(headline, result.caveat)
    page.add_text(
        f"That is {main.model} by itself, under the {protocol.recipe} recipe, trained on "
        f"{sizes[-1] or 'all'} windows per class. Chance is {main.chance:.1%}. "
        f"{len(result.classes)} classes, {result.n_folds} fold(s), {protocol.seeds} seed(s)."
    )
    _add_notes(page, result.notes)
    header, *rows = result.table()
    page.add_table(
        header,
        rows,
        "Balanced accuracy in %, as mean and spread over seeds, by training windows per class. "
        f"A column in dB has noise added at that signal-to-noise ratio. {_EXPERTS} " + _NEAREST,
    )
    if result.per_recording:
        header, *rows = result.recordings_table()
        caption = "Whole recordings as predict answers them, physical evidence included; in %."
        page.add_table(header, rows, caption)

    if len(noisy := [test for test in own if test != CROSS]) > 1:
        scores = [score for score in largest if score.test != CROSS]
        _add_accuracy(page, scores, noisy, "Added noise", "Accuracy as noise is added.")
    if len(sizes) > 1:
        scores = [s for n in sizes for s in result.scores if (s.windows, s.test) == (n, CLEAN)]
        ticks, caption = (
            [str(n or "all") for n in sizes],
            "Accuracy by the size of the training set.",
        )
        _add_accuracy(page, scores, ticks, "Windows per class", caption)

    page.add_heading("Errors and confidence")
    for test in (CLEAN, CROSS):
        if test in own:
            caption = f"{main.model}, {test}: windows by class, summed over folds and seeds."
            _add_confusion(page, own[test].confusion, result.classes, caption)
    page.add_table(
        ["model", "test", "calibration error", "familiar"],
        [(s.model, s.test, f"{s.calibration_error:.1%}", f"{s.familiar:.1%}") for s in largest],
        "The mean gap between confidence and accuracy, and the share of windows found familiar.",
    )
    return page


def _add_notes(page: Page, notes: Sequence[str]) -> None:
    for note in notes:
        page.add_text(f"Note: {note}.")


def _add_confusion(page: Page, counts: ArrayLike, classes: Sequence[str], caption: str) -> None:
    side = min(2.8 + 0.25 * len(classes), 7)
    with page.add_plot(caption, width=side, height=0.85 * side) as ax:
        plot_confusion(counts, classes, ax=ax)


def _add_accuracy(
    page: Page, scores: Sequence[Score], ticks: Sequence[str], xlabel: str, caption: str
) -> None:
    curves = defaultdict(list)
    for score in scores:
        curves[score.model].append(100 * score.accuracy)
    with page.add_plot(caption) as ax:
        plot_curves(curves, ax=ax, x=range(len(ticks)), xlabel=xlabel, ylabel="Accuracy (%)")
        ax.set_ylim(min(ax.get_ylim()[0], 90), 101)  # or a trifling gap would fill the plot
        ax.set_xticks(range(len(ticks)), ticks, rotation=35 if len(ticks) > 5 else 0)
