"""The figures of docs/trend.md, on real recordings."""

import runpy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import resample_poly

from bearingfast.history import Watcher
from bearingfast.io import read_manifest

MONTH = 30 * 86400


@pytest.fixture(scope="module")
def protocol():
    script = Path(__file__).parents[2] / "benches/trend_accuracy.py"
    return SimpleNamespace(**runpy.run_path(script))


def test_ims(data, protocol):
    failing, neighbour = protocol.load(data / "ims").values()
    history = failing.ours.history
    assert failing.first(protocol.warned(failing.ours)) == 536
    assert failing.first([check.faults == ["outer"] for check in history]) <= 538
    assert {fault for check in history for fault in check.faults} == {"outer"}
    assert failing.first([check.status == "act" for check in history]) == 654
    word = "".join(check.status[0] for check in history)
    assert word == "".join(sorted(word, key="bowas".index))  # it never goes back
    assert (failing.ours.status, history[-1].status) == ("act", "skipped")
    assert neighbour.first(protocol.warned(neighbour.ours)) >= 716


def test_femto(data, protocol):
    runs = protocol.load(data / "femto").values()
    early, warning = protocol.summary(runs, [protocol.warned(run.ours) for run in runs])
    assert early <= 0.185
    assert warning >= 583
    assert {check.status for run in runs for check in run.ours.history[-3:]} == {"act"}


@pytest.mark.parametrize("rig", ["cwru", "uestc", "spectraquest"])
@pytest.mark.parametrize(("seconds", "baseline", "gap"), [(0.1, 20, 60), (0.5, 3, MONTH)])
def test_sound_bearings_whose_load_or_speed_changes_are_never_warned(
    data, letters, rig, seconds, baseline, gap
):
    series = []
    for entry in read_manifest(data / rig):
        if entry.label == "normal":
            whole = entry.read()
            n = round(seconds * whole.sample_rate)
            starts = range(0, whole.signal.size - n + 1, n)
            series += [replace(whole, signal=whole.signal[i : i + n]) for i in starts]
    assert set(letters(series, gap, baseline=baseline)) == {"b", "o"}


@pytest.mark.parametrize(("baseline", "gap"), [(3, MONTH), (6, 60), (20, 60)])
def test_unbalanced_pumps_after_normal_ones(data, letters, baseline, gap):
    entries = [e for e in read_manifest(data / "vbl") if e.label in ("normal", "unbalance")]
    word = letters([entry.read_channels() for entry in entries], gap, baseline=baseline)
    assert "a" not in word[:6]  # some show what may be inner race damage, which is `watch`
    assert word[8:] == "aaaa"
    by_level = [replace(entry, bearing=None).read_channels() for entry in entries]
    word = letters(by_level, gap, baseline=baseline)
    assert (word[:6].strip("bo"), word[8:]) == ("", "aaaa")


@pytest.mark.parametrize("rig", ["cwru", "uestc", "spectraquest"])
def test_a_stream_that_turns_from_a_sound_bearing_to_a_damaged_one_alarms_within_two_seconds(
    data, rig
):
    entries = read_manifest(data / rig)
    sound = {entry.condition: entry.read() for entry in entries if entry.label == "normal"}
    for entry in (entry for entry in entries if entry.label != "normal"):
        before, damaged = sound[entry.condition], entry.read()
        start = resample_poly(before.signal, 1, round(before.sample_rate / damaged.sample_rate))
        stream = np.concatenate([start, damaged.signal[: round(2 * damaged.sample_rate)]])
        watcher = Watcher(sample_rate=damaged.sample_rate, baseline=1.5)
        whole = stream[: stream.size - stream.size % watcher.length]
        blocks = map(watcher.judge, whole.reshape(-1, watcher.length))
        first = next((block.time for block in blocks if block.cause), 0)
        assert first > start.size / damaged.sample_rate, entry.name
