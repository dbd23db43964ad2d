from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter, resample_poly

import bearingfast as bf
from bearingfast.deploy.evidence import weigh
from bearingfast.physics.labels import states_named
from bearingfast.training.prediction import predict_recording


def test_a_recording_of_one_window_is_predicted(trained, signal_of):
    signal = signal_of("outer", seed=1)
    result = predict_recording(trained, bf.Recording(signal[:1024], 12000))
    assert (result.label, result.n_windows) == ("outer", 1)
    with pytest.raises(bf.BearingfastError, match=r"1023 samples.*needs 1024"):
        predict_recording(trained, bf.Recording(signal[:1023], 12000))


def test_a_higher_rate_is_resampled_and_a_lower_refused(trained, signal_of):
    signal = signal_of("inner", seed=1)
    result = predict_recording(trained, bf.Recording(resample_poly(signal, 4, 1), 48000))
    assert (result.label, result.familiar) == ("inner", True)
    with pytest.raises(bf.BearingfastError, match="too little bandwidth"):
        predict_recording(trained, bf.Recording(signal, 8000))


def test_a_model_without_a_rate_refuses_files(windows_of, signal_of):
    clf = bf.FaultClassifier("nearest").fit(*windows_of(2))
    with pytest.raises(bf.BearingfastError, match="no sample rate"):
        predict_recording(clf, bf.Recording(signal_of("inner"), 12000))


def test_clipping_is_noticed_before_resampling_hides_it(trained, signal_of):
    signal = resample_poly(signal_of("outer", seed=1), 4, 1)
    limit = np.quantile(abs(signal), 0.95)
    result = predict_recording(trained, bf.Recording(signal.clip(-limit, limit), 48000))
    assert str(result).startswith("unfamiliar")
    assert result.confidence < 0.5
    assert "clipped" in result.warnings[0]


def test_a_second_state_in_the_recording_is_reported(trained, signal_of):
    signal = np.concatenate([signal_of("normal", seed=1, duration=2), signal_of("outer", seed=1)])
    result = predict_recording(trained, bf.Recording(signal, 12000))
    assert result.label == "normal"
    assert result.familiar_share < 0.7
    assert result.warnings[0].endswith("looks like outer")


def test_health_beside_an_unknown_state_comes_with_a_warning(trained, signal_of):
    sound = signal_of("normal", seed=1, duration=2)
    assert not predict_recording(trained, bf.Recording(sound, 12000)).warnings
    signal = np.r_[sound, signal_of("outer", seed=1, duration=1.5, machine=3)]
    result = predict_recording(trained, bf.Recording(signal, 12000))
    assert (result.label, result.familiar) == ("normal", True)
    assert result.warnings == [
        f"{1 - result.familiar_share:.0%} of it is unlike the training data, "
        "as a new fault would be"
    ]


def test_physical_evidence_agrees_or_is_said_to_disagree(trained, signal_of):
    recording = bf.Recording(signal_of("outer", seed=1, duration=3), 12000)
    result = predict_recording(trained, recording, rpm=1800, bearing="6205")
    assert (result.diagnosis.faults, result.disagreement) == (["outer"], None)
    for label in ("IR007", "normal"):
        assert "points to the outer race" in str(replace(result, label=label))
    assert replace(result, label="pump 3").disagreement is None


@pytest.mark.parametrize(
    ("label", "states"),
    [
        ("InnerRace", {"inner"}),
        ("OR_014@6", {"outer"}),
        ("inner+ball", {"inner", "ball"}),
        ("Healthy bearing", {"healthy"}),
        ("no_fault", {"healthy"}),
        ("not ok", set()),
        ("abnormal", set()),
        ("healthy_no_load", {"healthy"}),
        ("ball_bearing_healthy", {"healthy"}),
        ("worn_normal_load", set()),
        ("poor health", set()),
        ("good or new", set()),
        (3, set()),
    ],
)
def test_labels_name_states(label, states):
    assert states_named(label) == states


@pytest.mark.parametrize("state", ["normal", "inner", "outer"])
def test_on_another_machine_the_evidence_gives_the_label(trained, signal_of, state):
    signal = signal_of(state, seed=2, duration=4, machine=5, rpm=1200, bearing="6203")
    signal = lfilter([1], [1, -0.9], signal)  # a softer mounting
    result = predict_recording(trained, bf.Recording(signal, 12000), rpm=1200, bearing="6203")
    assert (result.label, result.familiar, result.basis) == (state, False, "physics")
    assert result.confidence == max(result.probabilities.values()) == result.probabilities[state]
    assert sum(result.probabilities.values()) == pytest.approx(1)
    assert "physical evidence" in result.headline


@pytest.mark.parametrize(
    ("classes", "verdict", "faults", "label", "confident"),
    [
        (["normal", "IR007", "IR021", "OR007"], "fault", ["inner"], "IR021", False),
        (["normal", "inner", "inner+ball"], "fault", ["inner"], "inner", True),
        (["normal", "inner+ball", "ball"], "fault", ["inner", "ball"], "inner+ball", True),
        (["outer", "normal"], "fault", ["inner"], "outer", False),
        (["good", "outer"], "no_fault_found", [], "good", True),
        (["ball", "inner", "outer"], "no_fault_found", [], "inner", False),
        (["inner", "normal"], "inconclusive", [], "inner", False),
        (["normal", "worn"], "fault", ["inner"], None, False),
    ],
)
def test_the_evidence_chooses_among_the_labels(classes, verdict, faults, label, confident):
    suspects = ["cage", "inner", "outer", "ball"]
    diagnosis = SimpleNamespace(
        verdict=verdict, faults=faults, suspects=suspects, evidence=suspects
    )
    later_is_likelier = np.arange(1.0, len(classes) + 1)
    weighed = weigh(later_is_likelier / later_is_likelier.sum(), classes, diagnosis)
    assert (None if weighed is None else classes[weighed.argmax()]) == label
    assert (weighed is not None and weighed.max() > 0.6) == confident


def test_a_contradicted_label_is_never_confident_and_never_healthy(windows_of, signal_of):
    X, y = windows_of(20)
    shifted = {"normal": "inner", "inner": "outer", "outer": "normal"}
    clf = bf.FaultClassifier("nearest", sample_rate=12000).fit(X, [shifted[state] for state in y])
    inner, outer = (
        predict_recording(
            clf, bf.Recording(signal_of(state, seed=1, duration=3), 12000), rpm=1800, bearing="6205"
        )
        for state in ("inner", "outer")
    )
    assert inner.confidence < 0.6
    assert "points to the inner race" in inner.disagreement
    assert (outer.label, outer.familiar, outer.basis) == ("outer", False, "physics")
