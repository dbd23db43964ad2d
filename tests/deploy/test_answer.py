from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import resample_poly

import bearingfast as bf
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
