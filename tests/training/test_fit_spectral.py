"""What the experts, familiarity and trust promise. The network is barely trained, and left out."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import bearingfast as bf
from bearingfast.datasets.noise import add_noise
from bearingfast.datasets.simulator import simulate
from bearingfast.datasets.splits import draw_per_class, split
from bearingfast.evaluation.metrics import calibration_error
from bearingfast.features.corpus import corpus_of
from bearingfast.training.recipes import get_recipe
from bearingfast.training.runners import TorchRunner


def experts(X, y, rpm=None):
    recipe = replace(get_recipe("robust", "light-cnn"), steps=1)
    return bf.FaultClassifier("light-cnn", recipe, sample_rate=12000).fit(X, y, rpm).only("experts")


def joined(parts):
    return [np.concatenate(part) for part in zip(*parts, strict=True)]


@pytest.fixture(scope="module")
def at_1800(windows_of):
    return experts(*windows_of(20), rpm=1800)


def test_without_speeds_a_model_fitted_with_them_answers_like_any_other(at_1800, windows_of):
    X = add_noise(windows_of(20, seed=1, rpm=1300)[0], -2, np.random.default_rng(0))
    expected = experts(*windows_of(20)).assess(X)
    found = at_1800.assess(X)
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=1e-4)
    np.testing.assert_array_equal(found.familiar, expected.familiar)


def test_the_graph_follows_each_windows_speed_whatever_its_batch(windows_of):
    X, y = joined(windows_of(10, rpm=rpm) for rpm in (900, 1800))
    clf = experts(X, y, np.repeat([900, 1800], 30))
    X = add_noise(windows_of(20, seed=1, rpm=1300, machine=1)[0], 0, np.random.default_rng(0))
    rpm = np.tile([1300, np.nan, 900, 1e-3, 1e6, 2500], 10)
    together = clf.predict_proba(X, rpm)
    assert np.ptp(together - clf.predict_proba(X)) > 0.1
    alone = [clf.predict_proba(X[i : i + 1], rpm[i : i + 1])[0] for i in range(len(X))]
    np.testing.assert_allclose(alone, together, atol=1e-5)
    features = clf.pipeline_.features(X, clf.whole_.feature_names, rpm=rpm)
    np.testing.assert_allclose(TorchRunner(clf.whole_)(features)[0], together, atol=1e-4)


def test_some_windows_and_classes_may_lack_a_speed(windows_of):
    rpm = np.r_[np.full(30, np.nan), np.full(30, 1800)]
    clf = experts(*windows_of(20), rpm)
    assert clf.score(*windows_of(20, seed=1, rpm=1200), rpm=1200) > 0.95


@pytest.mark.parametrize("snr_db", [0, 6])
def test_a_fault_that_training_never_held_is_not_familiar_as_health(at_1800, snr_db):
    normal = at_1800.classes_.tolist().index("normal")
    for machine in range(1, 11):
        for fault in ("inner", "outer", "ball"):
            X = bf.frame(simulate(fault, snr_db=snr_db, machine=machine, rpm=1200, seed=machine))
            for found in (at_1800.assess(X), at_1800.assess(X, 1200)):
                assert (found.familiar & (found.probabilities.argmax(1) == normal)).mean() < 0.4


def test_with_speeds_the_rhythm_names_the_part_on_a_new_machine(windows_of):
    parts = [windows_of(16, machine=machine, seed=machine) for machine in range(5)]
    right, sure_and_wrong = [], []
    for held, (X, y) in enumerate(parts):
        clf = experts(*joined(parts[:held] + parts[held + 1 :]), rpm=1800)
        found = clf.predict_proba(X, 1800)
        right.append(clf.classes_[found.argmax(axis=1)] == y)
        sure_and_wrong.append(~right[-1] & (found.max(axis=1) > 0.9))
    assert np.mean(right) > 0.85
    assert np.mean(sure_and_wrong) <= 0.02


def test_a_class_of_plain_noise_is_answered_with_confidence(signal_of):
    noise = np.random.default_rng(0).standard_normal((60, 1024))
    fault = bf.frame(signal_of("outer", duration=3))[:20]
    found = experts(np.r_[noise[:20], fault], np.repeat([0, 1], 20)).assess(noise[20:])
    assert found.probabilities[:, 0].mean() > 0.95


@pytest.mark.parametrize("length", [64, 101, 8192])
@pytest.mark.parametrize("n", [1, 4])
def test_any_window_length_gives_finite_answers_at_any_speed(windows_of, length, n):
    X, y = windows_of(n, length=length)
    whole = (clf := experts(X, y, 1800)).whole_
    X, rpm = np.r_[X[::n], np.zeros((1, length))], [1800, 1e-30, 1e30, 900]
    found, familiar = TorchRunner(whole)(clf.pipeline_.features(X, whole.feature_names, rpm=rpm))
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-6)
    assert not familiar[-1]
    assert n > 1 or found[0].argmax() == clf.classes_.tolist().index(y[0])


def test_torchs_default_type_changes_nothing(at_1800, windows_of):
    X = add_noise(windows_of(5, seed=1, rpm=1300)[0], -4, np.random.default_rng(0))
    torch.set_default_dtype(torch.float64)
    try:
        found = experts(*windows_of(20), rpm=1800).predict_proba(X, 1300)
    finally:
        torch.set_default_dtype(torch.float32)
    np.testing.assert_allclose(found, at_1800.predict_proba(X, 1300), atol=1e-4)


def test_a_known_speed_carries_spectraquest_to_its_other_speeds(data):
    corpus = corpus_of(bf.read_manifest(data / "spectraquest/manifest.csv"))
    layout, rng, right, familiar, sure = corpus.layout, np.random.default_rng(0), [], [], []
    for fold in split(layout, "condition"):
        rows = draw_per_class(layout, fold.train, 28, rng)
        clf = experts(corpus.windows[rows], layout.label[rows], layout.rpm[rows])
        found = clf.assess(corpus.windows[fold.cross], layout.rpm[fold.cross])
        right.append(clf.classes_[found.probabilities.argmax(1)] == layout.label[fold.cross])
        familiar.append(found.familiar[layout.label[fold.cross] == "normal"])
        noisy = clf.predict_proba(add_noise(corpus.windows[fold.test], -4, rng, kind="pink"))
        sure.append((noisy.max(1), clf.classes_[noisy.argmax(1)] == layout.label[fold.test]))
    assert np.concatenate(right).mean() >= 0.95
    assert np.concatenate(familiar).mean() >= 0.9
    assert calibration_error(*joined(sure)) <= 0.05


@pytest.mark.parametrize(("with_speeds", "least_right"), [(False, 0.33), (True, 0.7)])
def test_confidence_is_honest_on_cwrus_unseen_bearings(data, with_speeds, least_right):
    entries = bf.read_manifest(data / "cwru/manifest.csv")
    corpus = corpus_of([replace(e, label=e.extra["fault"]) for e in entries if e.label != "normal"])
    layout, answers = corpus.layout, []
    rpm = layout.rpm if with_speeds else np.full(len(layout.rpm), np.nan)
    for fold in split(layout, "bearing"):
        train, test = fold.train[::16], fold.test[::8]
        clf = experts(corpus.windows[train], layout.label[train], rpm[train])
        found = clf.predict_proba(corpus.windows[test], rpm[test])
        answers.append((found.max(1), clf.classes_[found.argmax(1)] == layout.label[test]))
    confidence, right = joined(answers)
    assert right.mean() >= least_right
    assert calibration_error(confidence, right) <= 0.1
    assert (~right & (confidence > 0.9)).mean() <= 0.02


def test_the_manuals_table_is_the_saved_one():
    docs = Path(__file__).parents[2] / "docs"
    saved = json.loads((docs / "results/accuracy.json").read_text())
    expected = [
        cases[case]["tgcfn + experts"][test]["accuracy"]
        for cases in [*saved["strict"].values(), saved["one-window"]["CWRU"]]
        for case in ("with speeds", "without")
        for test in ("held out", "2 dB", "-4 dB", "other conditions")
    ]
    printed = re.findall(r"\*\*([\d.]+)\*\*", (docs / "results.md").read_text(encoding="utf-8"))
    assert [float(figure) for figure in printed] == expected
