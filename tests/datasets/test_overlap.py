import numpy as np
import pytest

import bearingfast as bf
from bearingfast.datasets.overlap import START, Timeline
from bearingfast.dsp.resample import resample


def places(signals):
    timeline = Timeline([signal[:START] for signal in signals])
    for index, signal in enumerate(signals):
        list(timeline.search(index, signal))
    return np.array([timeline.place(index) for index in range(len(signals))]).T


@pytest.mark.parametrize("ratio", [1, 4, 51.2 / 12])
@pytest.mark.parametrize("overlap", [256, 2500])
@pytest.mark.parametrize("seed", range(3))
def test_a_cut_is_placed_through_resampling_rounding_and_another_unit(ratio, overlap, seed):
    noise, length = np.random.default_rng(seed).standard_normal(30000), int(3000 * ratio)
    begin = length - int(overlap * ratio) - seed
    cuts = [noise[:length], np.round(981 * noise[begin : begin + length]) + 9810]
    roots, shifts = places([resample(cut, from_rate=ratio, to_rate=1) for cut in cuts])
    assert roots[0] == roots[1]
    assert shifts[1] - shifts[0] == pytest.approx(begin / ratio, abs=0.2)


def test_a_crowd_of_shuffled_cuts_and_copies_shares_one_clock():
    rng = np.random.default_rng(0)
    noise, begins = rng.standard_normal(4000), np.r_[7 * rng.permutation(200), [70] * 20]
    roots, shifts = places([noise[begin:][:1024] for begin in begins])
    assert len(set(roots)) == 1
    np.testing.assert_allclose(shifts - shifts[0], begins - begins[0], atol=0.01)


def test_a_start_far_into_a_long_recording_is_found():
    noise = np.random.default_rng(0).standard_normal(600_000)
    assert places([noise, noise[524_200:][:1024]])[1].tolist() == pytest.approx([0, 524_200])


def test_copies_of_a_single_short_window_are_found():
    a, b = np.random.default_rng(0).standard_normal((2, 64))
    assert places([a, b, 3 * a])[0].tolist() == [0, 1, 0]


def test_tones_hum_and_silence_are_no_copies():
    rng, time = np.random.default_rng(0), np.arange(4096) / 12000
    tones = [np.sin(2 * np.pi * hz * time) for hz in (20, 30, 50, 900, 905)]
    hums = tones[2] + 0.02 * rng.standard_normal((10, 4096))
    late = np.pad(rng.standard_normal((3, 3096)), ((0, 0), (1000, 0)))
    blips = np.round(0.15 * rng.standard_normal((50, 2048)))
    signals = [*tones, *hums, *late, *blips, 0 * time, 0 * time]
    assert places(signals)[0].tolist() == list(range(len(signals)))


def test_no_two_real_recordings_are_taken_for_one(data):
    entries = [e for name in ("cwru", "uestc", "ims") for e in bf.read_manifest(data / name)]
    assert len(set(places([entry.read().signal for entry in entries])[0])) == len(entries)
