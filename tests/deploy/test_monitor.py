import json
import signal as signals
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bearingfast as bf
from bearingfast.deploy.alarm import Alarm
from bearingfast.dsp.resample import resample


@pytest.mark.parametrize(
    ("rate", "hop"), [(12000, 1024), (12000, 300), (44100, 1024), (16000, 2500)]
)
@settings(max_examples=5)
@given(cuts=st.lists(st.integers(0, 12000), max_size=8))
def test_any_cutting_gives_the_offline_answers(trained, signal_of, rate, hop, cuts):
    stream = signal_of("inner", seed=1, sample_rate=rate)
    stream += 4 * np.random.default_rng(0).standard_normal(len(stream), np.float32)
    monitor = bf.Monitor(trained, sample_rate=rate, hop_length=hop)
    decisions = [d for chunk in np.split(stream, sorted(cuts)) for d in monitor.feed(chunk)]
    decisions += monitor.feed([], last=True)
    windows = bf.frame(resample(stream, from_rate=rate, to_rate=12000), hop_length=hop)
    assert [d.label for d in decisions] == trained.predict(windows).tolist()
    expected = trained.predict_proba(windows).max(axis=1)
    np.testing.assert_allclose([d.confidence for d in decisions], expected, atol=1e-5)
    assert decisions[2].time == pytest.approx((2 * hop + 1024) / 12000)


def test_an_alarm_needs_three_in_a_row_to_rise_and_to_clear(trained, windows_of):
    X, y = windows_of(20)
    sure = trained.familiar(X) & (trained.predict(X) == y)
    kinds = {"n": X[sure & (y == "normal")][0], "f": X[sure & (y == "outer")][0], "-": 0 * X[0]}
    states, alarms = "nffnfff---nnfnnn", "0000001111111110"
    stream = np.stack([np.concatenate([kinds[s] for s in row]) for row in ("n" * 16, states)])
    decisions = bf.Monitor(trained, n_channels=2).feed(stream)
    by_channel = ["".join(str(int(d.alarm)) for d in decisions if d.channel == c) for c in (0, 1)]
    assert by_channel == ["0" * 16, alarms]


@pytest.mark.parametrize("rate", [12000, 48000])
@pytest.mark.parametrize(("value", "problem"), [(np.nan, "nan"), (np.inf, "nan"), (0, "dropout")])
def test_a_gap_is_reported_and_survived(trained, signal_of, rate, value, problem):
    stream = signal_of("outer", seed=1, duration=3, sample_rate=rate)
    clean = bf.Monitor(trained, sample_rate=rate).feed(stream)
    stream[rate : rate + rate // 20] = value
    decisions = bf.Monitor(trained, sample_rate=rate).feed(stream)
    assert {d.problem for d in decisions} == {None, problem}
    assert not any(d.familiar for d in decisions if d.problem)
    assert decisions[-10:] == clean[-10:]


@pytest.mark.parametrize("rate", [12000, 51200])
def test_lasting_clipping_is_a_sensor_alarm_at_any_rate(trained, signal_of, rate):
    stream = signal_of("outer", seed=1, duration=2, sample_rate=rate)
    decisions = bf.Monitor(trained, sample_rate=rate).feed(stream.clip(-stream.std(), stream.std()))
    assert {(d.problem, d.familiar) for d in decisions} == {("clipped", False)}
    assert {d.reason for d in decisions if d.time < 1.5} == {None}
    assert {(d.alarm, d.reason) for d in decisions if d.time > 1.6} == {(True, "sensor")}


@pytest.mark.parametrize("hop", [128, 1024])
@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (np.zeros_like, "sensor"),
        (lambda x: x * np.nan, "sensor"),
        (lambda x: np.random.default_rng(0).standard_normal(len(x)), "unfamiliar"),
    ],
)
def test_what_lasts_raises_the_alarm_until_health_returns(trained, signal_of, spoil, reason, hop):
    stream = signal_of("normal", seed=1, duration=8)
    stream[12000:14400] = spoil(stream[12000:14400])
    stream[36000:66000] = spoil(stream[36000:66000])
    decisions = bf.Monitor(trained, hop_length=hop).feed(stream)
    assert {d.reason for d in decisions if d.time < 4 or d.time > 7} == {None}
    assert {d.reason for d in decisions if 4.5 < d.time < 5.5} == {reason}
    assert np.count_nonzero(np.diff([d.alarm for d in decisions])) == 2


def test_concerns_that_take_turns_still_raise_the_alarm():
    alarm = Alarm(n_agree=3, n_lasting=10)
    reasons = [alarm.add(c) for c in ["sensor", "fault", "sensor", "unfamiliar", None] * 4]
    assert reasons == [None] * 10 + ["sensor"] * 10


@pytest.mark.parametrize("turn", [["unfamiliar", None], ["fault", "fault", None]])
def test_a_fault_that_shows_for_a_part_of_each_turn_raises_the_alarm(turn):
    alarm = Alarm(n_agree=3, n_lasting=18)
    reasons = [alarm.add(concern) for concern in turn * 100]
    assert set(reasons[:70]) == {None}
    assert set(reasons[75:]) == {turn[0]}
    assert [alarm.add(None) for _ in range(18)][-1] is None


@pytest.mark.parametrize("n_lasting", [1, 3, 18])
def test_knocks_now_and_then_raise_no_alarm(n_lasting):
    alarm = Alarm(n_agree=1, n_lasting=n_lasting)
    assert not any(alarm.add(c) for c in ["unfamiliar", None, None, None] * 100)


def test_trained_on_small_faults_it_alarms_on_the_others_and_never_on_health(data):
    entries = bf.read_manifest(data / "cwru")
    signals = [
        resample(r.signal, from_rate=r.sample_rate, to_rate=12000)
        for r in (entry.read() for entry in entries)
    ]
    known = [e.label == "normal" or "007" in e.label for e in entries]
    taught = [
        (bf.frame(signal, hop_length=1024)[:27], entry.label)
        for entry, signal, used in zip(entries, signals, known, strict=True)
        if used and entry.condition == "1hp"
    ]
    clf = bf.FaultClassifier(sample_rate=12000).fit(
        np.concatenate([windows for windows, _ in taught]),
        np.concatenate([[label] * len(windows) for windows, label in taught]),
    )
    n_alarmed = 0
    for entry, signal in zip(entries, signals, strict=True):
        if entry.label == "normal":
            knocked = signal.copy()
            ringing = np.exp(-np.arange(2400) / 300) * np.sin(np.arange(2400) * 1.5)
            knocked[12000:14400] += 50 * signal.std() * ringing
            assert not any(d.alarm for x in (signal, knocked) for d in bf.Monitor(clf).feed(x))
        else:
            n_alarmed += any(d.alarm for d in bf.Monitor(clf).feed(signal[:24000]))
    assert n_alarmed == 60


def test_memory_does_not_grow_with_the_stream(windows_of, signal_of):
    monitor = bf.Monitor(bf.FaultClassifier("nearest", sample_rate=12000).fit(*windows_of(2)))
    chunk, held = signal_of("outer"), []
    tracemalloc.start()
    for _ in range(200):
        monitor.feed(chunk)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[20] < 5 * chunk.nbytes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_rate": 100}, "bandwidth"),
        ({"sample_rate": np.inf}, "sample_rate"),
        ({"n_channels": 0}, "n_channels"),
        ({"hop_length": 256.0}, "hop_length"),
        ({"hop_length": 0}, "hop_length"),
        ({"healthy": ["fine"]}, "no label 'fine'"),
        ({"baseline": 10}, "`baseline` applies only without a model"),
        ({"rpm": 0}, "above 0"),
        ({"rpm": [900, 900]}, "each of 1 channels"),
    ],
)
def test_bad_settings_are_named(trained, options, message):
    with pytest.raises(bf.BearingfastError, match=message):
        bf.Monitor(trained, **options)


@pytest.mark.parametrize(("end", "status"), [("eof", 0), ("closed pipe", 0), ("ctrl-c", 130)])
def test_the_command_answers_live_and_ends_cleanly(model_file, signal_of, end, status):
    window = signal_of("outer", seed=1)[:1024].astype("<f4").tobytes()
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-m", "bearingfast", "monitor", model_file, "-"]
    command += ["--sample-rate", "12000"]
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        process.stdin.write(window + window[:3])
        decision = json.loads(process.stdout.readline())
        assert (decision["label"], decision["alarm"]) == ("outer", False)
        if end == "ctrl-c":
            process.send_signal(signals.SIGINT)
        elif end == "eof":
            process.stdin.close()
        else:
            process.stdout.close()
            process.stdin.write(window[3:])
        assert process.wait() == status
        assert b"Traceback" not in process.stderr.read()


def test_the_command_needs_the_streams_rate(cli, model_file):
    done = cli("monitor", model_file, "-")
    assert done.status == 2
    assert "--sample-rate" in done.err


def test_with_no_model_the_first_seconds_are_the_baseline(signal_of):
    sound, worn = signal_of("normal", duration=15), signal_of("outer", duration=6)
    stream = np.stack(
        [np.r_[sound, worn], np.r_[sound, sound[: len(worn)]], np.r_[sound, 0 * worn]]
    )
    command = [sys.executable, "-m", "bearingfast", "monitor", "-", "--sample-rate", "12000"]
    command += ["--baseline", "10", "--channels", "3", "--rpm", "1800", "--bearing", "6205"]
    done = subprocess.run(command, input=stream.T.tobytes(), capture_output=True, check=True)
    decisions = [json.loads(line) for line in done.stdout.splitlines()]
    assert {d["status"] for d in decisions if d["time"] <= 10} == {"baseline"}
    assert not any(d["alarm"] for d in decisions if d["time"] <= 15)
    assert [(d["reason"], d["faults"]) for d in decisions[-3:]] == [
        ("fault", ["outer"]),
        (None, []),
        ("sensor", []),
    ]
