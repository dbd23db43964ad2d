import tracemalloc

import numpy as np
import pytest

from bearingfast import read_manifest
from bearingfast.dsp.resample import resample
from bearingfast.io.quality import clipped_shares, has_dropout, troubles

NOISE = np.random.default_rng(0).normal(size=20000)
TIME = np.arange(len(NOISE))


def kinds(signal):
    return [trouble.kind for trouble in troubles(signal)]


@pytest.mark.parametrize("length", [1024, len(NOISE)])
@pytest.mark.parametrize(
    "signal",
    [
        NOISE,
        NOISE * 1e-12,
        np.round(NOISE * 2),
        np.round(NOISE * 0.4),
        np.sin(TIME * 2 * np.pi / 12),
        np.sin(TIME * 2 * np.pi / 400),
        np.round(100 * np.sin(TIME * 0.0371)),
    ],
)
def test_sound_signals_have_no_trouble(signal, length):
    assert kinds(signal[:length]) == []


@pytest.mark.parametrize("value", [0, 3.3])
def test_a_constant_is_silent(value):
    assert kinds(np.full(100, value)) == ["constant"]


@pytest.mark.parametrize("limits", [(-1, 1), (-2.5, 2.5), (-9, 2), (-0.01, 0.01)])
def test_clipping_is_found_with_its_share(limits):
    (trouble,) = troubles(np.clip(NOISE, *limits))
    assert trouble.kind == "clipped"
    assert trouble.share == np.mean((limits[0] > NOISE) | (limits[1] < NOISE))


def test_clipping_is_found_on_an_eight_bit_converter():
    assert kinds(np.clip(np.round(NOISE * 64), -128, 127)) == ["clipped"]


def test_a_dropout_is_found_with_its_length():
    (trouble,) = troubles(np.where((TIME >= 500) & (TIME < 800), 0, NOISE))
    assert (trouble.kind, trouble.share) == ("dropout", 300 / len(NOISE))


def test_real_recordings_have_no_trouble(data):
    entries = [e for name in ("cwru", "uestc", "spectraquest") for e in read_manifest(data / name)]
    assert len(entries) == 101
    assert [entry.name for entry in entries if troubles(entry.read().signal)] == []


def test_windows_are_judged_as_recordings_are():
    gap = np.where((TIME >= 500) & (TIME < 564), 0, NOISE)
    rows = np.stack([NOISE, np.round(NOISE * 0.4), NOISE.clip(-1, 1), gap, 0 * NOISE])[:, :1024]
    assert has_dropout(rows).tolist() == [False, False, False, True, True]
    assert clipped_shares(rows).tolist() == [0, 0, np.mean(abs(NOISE[:1024]) > 1), 0, 0]


def test_a_dropout_is_still_found_after_resampling():
    gap = np.where((TIME >= 5000) & (TIME < 7000), 0.7, NOISE)
    rows = resample(gap, from_rate=44100, to_rate=12000)[:3072].reshape(3, 1024)
    assert has_dropout(rows, resampled=True).tolist() == [False, True, False]


def test_a_long_signal_is_judged_in_parts_and_in_less_memory_than_its_own():
    signal = np.tile(NOISE.clip(-2, 2).astype(np.float32), 1000)
    signal[2**20 - 50 : 2**20 + 50] = 0
    tracemalloc.start()
    clipped, dropout = troubles(signal)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (clipped.share, dropout.share) == (np.mean(abs(signal) == 2), 100 / len(signal))
    assert peak < signal.nbytes / 2
