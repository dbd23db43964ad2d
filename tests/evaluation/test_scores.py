import numpy as np
import pytest

from bearingfast.evaluation.scores import Answers, Score, windows_table


def answers(seed, fold, truth, said, confidence=0.95):
    first = np.where(np.array(said) == 0, confidence, 1 - confidence)
    return Answers(seed, fold, np.array(truth), np.c_[first, 1 - first], np.ones(len(said), bool))


RUNS = [
    answers(0, 0, [0, 1], [0, 1]),
    answers(0, 1, [0, 1, 1, 1], [0, 0, 0, 0]),
    answers(1, 0, [0, 1], [0, 0], confidence=0.6),
    answers(1, 1, [0, 1, 1, 1], [0, 0, 0, 0]),
]


def test_seeds_and_folds_each_have_their_spread():
    score = Score.of("m", None, "held out", RUNS, pooled=False)
    assert (score.per_seed, score.per_fold) == ([0.75, 0.5], [0.75, 0.5])
    assert score.confidently_wrong == pytest.approx(6 / 12)
    assert windows_table([score], "held out") == [
        ["windows", "model", "held out", "over folds"],
        ["all", "m", "62.5 ± 17.7", "± 17.7 (50 to 75)"],
        ["-", "chance", "50.0", ""],
    ]


def test_pooled_every_answer_of_a_class_weighs_the_same():
    assert Score.of("m", None, "", RUNS, pooled=True).per_seed == [(1 + 1 / 4) / 2, 0.5]
