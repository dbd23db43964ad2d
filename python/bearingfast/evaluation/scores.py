"""What `evaluate` finds: answers summed up as scores, and those as tables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bearingfast.datasets.splits import Indices
from bearingfast.evaluation.metrics import calibration_error, confusion, recalls

CONFIDENT = 0.9


@dataclass(frozen=True)
class Answers:
    """One model's answers on one fold, for windows or for whole recordings."""

    seed: int
    fold: int
    truth: Indices
    probabilities: NDArray[np.float64]
    familiar: NDArray[np.bool_]
    n_by_physics: int = 0


@dataclass(frozen=True)
class Score:
    """One model on one kind of test. Accuracies are balanced over classes; all shares are 0 to 1.

    Attributes:
        model: A network by itself, "NAME + experts" for the combination, or "nearest".
        windows: Training windows per class; None means all.
        test: "held out", a level of noise, "other conditions" or "per recording".
        accuracy: The mean over seeds.
        spread: The standard deviation over seeds.
        per_seed: The accuracy with each seed.
        per_fold: The accuracy on each fold, as the mean over seeds.
        fold_spread: The standard deviation of those.
        calibration_error: The expected gap between confidence and accuracy.
        confidently_wrong: The share of answers that are wrong at over 90% confidence.
        familiar: The share of answers found familiar.
        by_physics: The share that rests on the physical evidence. Only whole recordings can.
        confusion: Summed over folds and seeds, with the true class in rows.
    """

    model: str
    windows: int | None
    test: str
    accuracy: float
    spread: float
    per_seed: list[float]
    per_fold: list[float]
    fold_spread: float
    calibration_error: float
    confidently_wrong: float
    familiar: float
    by_physics: float
    confusion: list[list[int]]

    @classmethod
    def of(
        cls, model: str, windows: int | None, test: str, runs: Sequence[Answers], *, pooled: bool
    ) -> "Score":
        """Sum up all folds and seeds. `pooled` weighs a class's answers alike, not its folds."""
        n_classes = runs[0].probabilities.shape[1]
        counts = np.stack([confusion(r.truth, r.probabilities.argmax(1), n_classes) for r in runs])

        def accuracies(groups: list[int]) -> list[float]:
            own = (counts[np.equal(groups, group)] for group in sorted(set(groups)))
            return [_balanced(part.sum(axis=0, keepdims=True) if pooled else part) for part in own]

        per_seed, per_fold = accuracies([r.seed for r in runs]), accuracies([r.fold for r in runs])
        confidence = np.concatenate([r.probabilities.max(axis=1) for r in runs])
        correct = np.concatenate([r.probabilities.argmax(axis=1) == r.truth for r in runs])
        return cls(
            model,
            windows,
            test,
            accuracy=float(np.mean(per_seed)),
            spread=_spread(per_seed),
            per_seed=per_seed,
            per_fold=per_fold,
            fold_spread=_spread(per_fold),
            calibration_error=calibration_error(confidence, correct),
            confidently_wrong=float(np.mean(~correct & (confidence > CONFIDENT))),
            familiar=float(np.concatenate([r.familiar for r in runs]).mean()),
            by_physics=sum(r.n_by_physics for r in runs) / len(correct),
            confusion=counts.sum(axis=0).tolist(),
        )

    @property
    def chance(self) -> float:
        """What an even guess among the classes would score."""
        return 1 / len(self.confusion)

    def cell(self) -> str:
        """The accuracy in %, with its spread over seeds where there are several."""
        spread = f" ± {100 * self.spread:.1f}" if len(self.per_seed) > 1 else ""
        return f"{100 * self.accuracy:.1f}{spread}"

    def folds_cell(self) -> str:
        """The spread over folds in %, then the worst and the best of them."""
        low, high = 100 * min(self.per_fold), 100 * max(self.per_fold)
        return f"± {100 * self.fold_spread:.1f} ({low:.0f} to {high:.0f})"


def windows_table(scores: Sequence[Score], main_test: str) -> list[list[str]]:
    """A header, a row per training size and model with a column per test, and chance."""
    rows: dict[tuple[str, str], list[str]] = defaultdict(list)
    for score in scores:
        cells = rows[str(score.windows or "all"), score.model]
        cells.append(score.cell())
        if score.test == main_test and len(score.per_fold) > 1:
            cells.append(score.folds_cell())
    header, chance = ["windows", "model"], ["-", "chance"]
    for test in dict.fromkeys(score.test for score in scores):
        with_folds = test == main_test and len(scores[0].per_fold) > 1
        header += [test, *["over folds"] * with_folds]
        chance += [f"{100 * scores[0].chance:.1f}", *[""] * with_folds]
    return [header, *([*key, *cells] for key, cells in rows.items()), chance]


def recordings_table(scores: Sequence[Score]) -> list[list[str]]:
    """A header, then a row per training size and model for the answers on whole recordings."""
    shares = ["familiar", "by_physics", "calibration_error", "confidently_wrong"]
    return [
        ["windows", "model", "accuracy", "over folds", *(n.replace("_", " ") for n in shares)],
        *(
            [str(score.windows or "all"), score.model, score.cell(), score.folds_cell()]
            + [f"{100 * getattr(score, name):.1f}" for name in shares]
            for score in scores
        ),
    ]


def _balanced(counts: NDArray[np.intp]) -> float:
    """The mean over the tested classes of their mean accuracy in these confusion matrices."""
    shares = recalls(counts)
    return float(np.nanmean(shares[:, ~np.isnan(shares).all(axis=0)], axis=0).mean())


def _spread(values: list[float]) -> float:
    return float(np.std(values, ddof=1)) if len(values) > 1 else 0.0
