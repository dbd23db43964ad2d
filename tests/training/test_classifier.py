import multiprocessing
import os
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import bearingfast as bf
from bearingfast.datasets.noise import add_noise
from bearingfast.models.table import ARCHITECTURES, Architecture
from bearingfast.training.recipes import get_recipe
from bearingfast.training.runners import _checked, _NetworkAlone, _trace


def brief(recipe="robust", model="tgcfn"):
    settings = get_recipe(recipe, model)
    return replace(settings, steps=min(settings.steps, 4), epochs=min(settings.epochs, 1))


def test_default_model_names_new_recordings(trained, windows_of):
    X, y = windows_of(30, seed=1)
    assert trained.score(X, y) > 0.95
    assert trained.score(add_noise(X, 2, np.random.default_rng(0)), y) > 0.85
    assert trained.score(add_noise(X, -4, np.random.default_rng(0), kind="pink"), y) > 0.85
    assert trained.familiar(X).mean() > 0.9


def test_the_network_learns_by_itself(trained, windows_of):
    X, y = windows_of(30, seed=1)
    with torch.no_grad():
        best = trained.network_(trained.network_inputs(X)).argmax(dim=1)
    assert np.mean(trained.classes_[best] == y) > 0.9


def test_probabilities_do_not_depend_on_the_batch(trained, windows_of):
    X = add_noise(windows_of(100, seed=2)[0], -8, np.random.default_rng(0))
    together = trained.predict_proba(X)
    assert (together.max(axis=1) < 0.9).sum() > 10
    alone = np.concatenate([trained.predict_proba(row[None]) for row in X[::7]])
    np.testing.assert_allclose(alone, together[::7], atol=1e-5)
    np.testing.assert_allclose(together.sum(axis=1), 1)


def test_a_batch_is_answered_in_order_across_its_chunks(trained, windows_of, monkeypatch):
    X = windows_of(20, seed=2)[0]
    expected = trained.predict_proba(X)
    monkeypatch.setattr("bearingfast.deploy.predictor._CHUNK_SAMPLES", 3 * 1024)
    np.testing.assert_allclose(trained.predict_proba(X), expected, atol=1e-5)


@pytest.mark.parametrize(("gain", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e6)])
def test_unit_and_offset_do_not_matter(trained, windows_of, gain, offset):
    X = windows_of(4, seed=3)[0].astype(float)
    changed = trained.predict_proba(gain * X + offset)
    np.testing.assert_allclose(changed, trained.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("recipe", ["robust", "paper"])
@pytest.mark.parametrize("model", [*ARCHITECTURES, "nearest"])
def test_every_model_fits_and_reloads(model, recipe, windows_of, tmp_path):
    X, y = windows_of(4, length=250)
    clf = bf.FaultClassifier(model, brief(recipe, model)).fit(X, y)
    clf.save(tmp_path / "m")
    before, after = clf.assess(X), bf.load(tmp_path / "m").assess(X)
    assert np.isfinite(before.probabilities).all()
    np.testing.assert_array_equal(after.probabilities, before.probabilities)
    np.testing.assert_array_equal(after.familiar, before.familiar)
    if clf.network_ is not None and recipe == "robust":
        batches = [clf.pipeline_.features(part, clf.whole_.feature_names) for part in (X[:3], X)]
        _checked(_NetworkAlone(clf.whole_), _trace, batches, clf._stored.header)


def test_the_seed_decides_the_file_and_torchs_own_stays(windows_of, tmp_path):
    state = torch.get_rng_state()
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        bf.FaultClassifier(recipe=brief(), seed=seed).fit(*windows_of(5)).save(tmp_path / name)
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b != c
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("counts", [(1, 1, 1), (200, 2, 1)])
def test_a_class_may_have_one_window_beside_many(windows_of, counts):
    X, y = windows_of(200)
    rows = np.concatenate([200 * index + np.arange(n) for index, n in enumerate(counts)])
    clf = bf.FaultClassifier(recipe=replace(brief(), steps=60)).fit(X[rows], y[rows])
    X, y = windows_of(30, seed=1)
    assert min(clf.score(X[y == label], y[y == label]) for label in set(y)) > 0.6


def test_a_class_may_hold_several_machines(windows_of):
    def both(seed):
        parts = [windows_of(20, seed=seed, machine=machine) for machine in (0, 1, 2)]
        return [np.concatenate(part) for part in zip(*parts, strict=True)]

    clf = bf.FaultClassifier(recipe=brief()).fit(*both(0))
    assert len(clf.whole_.prototypes.means) > 3
    assert clf.score(*both(1)) > 0.9


def test_classes_that_do_not_differ_get_no_confidence(signal_of):
    X = signal_of("outer", duration=14)[: 160 * 1024].reshape(160, 1024)
    clf = bf.FaultClassifier(recipe=replace(brief(), steps=100)).fit(X[:80], np.arange(80) % 2)
    assert clf.predict_proba(X[80:]).max(axis=1).mean() < 0.7


def test_foreign_input_is_unfamiliar_and_never_confident(trained, signal_of):
    rng = np.random.default_rng(0)
    white = rng.standard_normal((200, 1024))
    fault = signal_of("outer", seed=5)[:8192].reshape(8, 1024)
    hum = np.sin(2 * np.pi * 50 / 12000 * np.arange(1024)) + 0.05 * white[:20]
    tones = np.sin(np.linspace(0.1, 3, 200)[:, None] * np.arange(1024)) + 0.3 * white
    foreign = [
        tones,
        white,
        white.cumsum(axis=1),
        hum,
        np.zeros((2, 1024)),
        np.full((1, 1024), 3.0),
    ]
    found = trained.assess(np.concatenate([*foreign, np.clip(fault, -fault.std(), fault.std())]))
    assert not found.familiar.any()
    assert found.probabilities[:, trained.classes_ != "normal"].max() < 0.6


@pytest.mark.parametrize("labels", [[7, 8, 9], ["=1+1", "<b>é</b>", "1"], [0.5, 1.0, 2.5]])
def test_labels_keep_their_type_through_the_file(windows_of, tmp_path, labels):
    X, y = windows_of(8)[0], np.repeat(np.array(labels, object), 8)
    bf.FaultClassifier("nearest").fit(X, y).save(tmp_path / "m")
    predicted = bf.load(tmp_path / "m").predict(X).tolist()
    assert predicted == y.tolist()
    assert type(predicted[0]) is type(labels[0])


def test_scikit_learn_drives_it(windows_of):
    X, y = windows_of(12)
    clf = bf.FaultClassifier("nearest", sample_rate=12000)
    assert clone(clf).get_params() == clf.get_params()
    pipeline = make_pipeline(FunctionTransformer(np.negative), clf)
    scores = cross_val_score(pipeline, X, y, groups=np.arange(36) % 3, cv=GroupKFold(3))
    assert scores.min() > 0.8
    grid = {"model": ["nearest", "tgcfn"], "recipe": [brief()]}
    search = GridSearchCV(clf, grid, cv=2, error_score="raise").fit(X, y)
    assert pickle.loads(pickle.dumps(search.best_estimator_)).score(X, y) > 0.9


def test_scikit_learn_routes_the_speeds_to_the_fit_and_the_score(windows_of):
    X, y = windows_of(4)
    with config_context(enable_metadata_routing=True):
        clf = bf.FaultClassifier("nearest").set_fit_request(rpm=True).set_score_request(rpm=True)
        assert cross_val_score(clf, X, y, cv=2, params={"rpm": np.full(12, 1800)}).min() > 0.8
    with pytest.raises(bf.BearingfastError, match="rpm"):
        clf.fit(X, y).score(X, y, np.zeros(12))


def test_silent_training_windows_do_not_make_noise_familiar(windows_of):
    X, y = windows_of(20)
    X[-6:] = 0
    clf = bf.FaultClassifier("nearest").fit(X, y)
    assert not clf.familiar(np.random.default_rng(0).standard_normal((100, 1024))).any()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_predicts_the_same(trained, windows_of):
    X = windows_of(30)[0]
    expected = trained.predict_proba(X)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        found = pool.apply_async(trained.predict_proba, (X,)).get(120)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_loaded_model_has_the_settings_it_was_given(trained, model_file):
    assert bf.load(model_file).get_params() == trained.get_params()


NOISE = np.random.default_rng(0).standard_normal((4, 128))


@pytest.mark.parametrize(
    ("settings", "X", "y", "message"),
    [
        ({}, NOISE, [1, 1, 1, 1], "labels have 1"),
        ({}, NOISE, [0, 1], "one label for each of 4"),
        ({}, NOISE, [0, 1, None, 1], r"y\[2\] is None"),
        ({}, NOISE, [0, 1, np.nan, 1], r"y\[2\] is nan"),
        ({}, NOISE, ["a", "b", np.nan, "a"], r"y\[2\] is nan"),
        ({}, NOISE * [[1], [0], [1], [0]], [0, 1, 0, 1], "every window of 1 is constant"),
        ({"recipe": replace(brief(), steps=0)}, NOISE, [0, 1, 0, 1], "neither steps nor epochs"),
        ({}, NOISE[0], [0, 1], "shape"),
        ({}, NOISE[:, :10], [0, 1, 0, 1], "not 10"),
        ({}, NOISE * [[1], [np.inf], [1], [1]], [0, 1, 0, 1], "finite"),
        ({"model": "svm"}, NOISE, [0, 1, 0, 1], "unknown model"),
        ({"recipe": "best"}, NOISE, [0, 1, 0, 1], "unknown recipe"),
        ({"sample_rate": -1}, NOISE, [0, 1, 0, 1], "sample_rate"),
        ({"seed": 0.5}, NOISE, [0, 1, 0, 1], "seed"),
    ],
)
def test_bad_training_input_is_named(settings, X, y, message):
    with pytest.raises(bf.BearingfastError, match=message):
        bf.FaultClassifier(**settings).fit(X, y)


@pytest.mark.parametrize(
    ("rpm", "message"),
    [
        (0, "above 0, not 0"),
        ([900, -1, 900, 900], "above 0, not -1"),
        (np.nan, "not nan"),
        (1e300, "not inf"),
        ([900, 900], r"each of 4 windows, not the shape \(2,\)"),
        ("fast", "must be numbers"),
    ],
)
def test_an_impossible_speed_is_named(trained, rpm, message):
    with pytest.raises(bf.BearingfastError, match=message):
        bf.FaultClassifier().fit(NOISE, [0, 1, 0, 1], rpm=rpm)
    with pytest.raises(bf.BearingfastError, match=message):
        trained.predict(np.tile(NOISE, 8), rpm=rpm)


def test_too_many_classes_name_the_limit():
    with pytest.raises(bf.BearingfastError, match=r"256 classes.*257.*merge"):
        bf.FaultClassifier().fit(np.tile(NOISE[0], (257, 1)), np.arange(257))


def test_the_network_answers_alone_and_leaves_the_model_as_it_was(trained, windows_of):
    X = add_noise(windows_of(20, seed=1)[0], -10, np.random.default_rng(0))
    before = trained.predict_proba(X)
    with torch.no_grad():
        best = trained.network_(trained.network_inputs(X)).argmax(dim=1)
    np.testing.assert_array_equal(trained.only("network").predict(X), trained.classes_[best])
    assert (before.argmax(axis=1) != best.numpy()).any()
    np.testing.assert_array_equal(trained.predict_proba(X), before)


class Undecided(torch.nn.Module):
    """It ignores its input, and barely prefers the last class."""

    def __init__(self, sizes):
        super().__init__()
        self.idle = torch.nn.Parameter(torch.zeros(sizes.n_classes))

    def forward(self, inputs):
        return 0 * self.idle * inputs.series[:, 0, :1] + 1e-4 * torch.arange(self.idle.shape[0])


def test_familiarity_has_no_say_in_a_networks_own_label(windows_of, monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, "own", Architecture(Undecided, series="signal"))
    X, y = windows_of(6)
    clf = bf.FaultClassifier("own", replace(get_recipe("paper", "own"), epochs=1)).fit(X, y)
    assert set(clf.predict(X)) == {"outer"}


def test_prediction_needs_a_fit_and_its_window_length(trained):
    with pytest.raises(NotFittedError):
        bf.FaultClassifier().predict(NOISE)
    with pytest.raises(bf.BearingfastError, match=r"1024.*\(4, 128\)"):
        trained.predict(NOISE)
