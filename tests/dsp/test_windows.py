import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bearingfast as bf
from bearingfast.dsp.resample import resample
from bearingfast.dsp.windows import Cutter, cut

STREAM = np.random.default_rng(0).standard_normal((2, 9000), np.float32)


def test_covering_windows_reach_both_ends():
    assert cut(np.arange(10), 4)[:].tolist() == [[0, 1, 2, 3], [3, 4, 5, 6], [6, 7, 8, 9]]


@pytest.mark.parametrize("hop", [None, 2])
def test_a_short_signal_has_no_windows(hop):
    assert cut(np.arange(3), 4, hop)[:].shape == (0, 4)


@pytest.mark.parametrize(("rate", "hop"), [(1000, 64), (1000, 700), (3675, 100), (2000, 999)])
@given(cuts=st.lists(st.integers(0, 9000), max_size=8))
def test_a_stream_gives_the_frames_of_the_whole_signal(rate, hop, cuts):
    cutter = Cutter(256, hop, from_rate=rate, to_rate=1000, n_channels=2)
    chunks = [*np.split(STREAM, sorted(cuts), axis=1), STREAM[:, :0]]
    found, recorded = [], []
    for index, chunk in enumerate(chunks, 1):
        found.append(cutter.feed(chunk, last=index == len(chunks))[:])
        recorded.append(cutter.as_recorded[:])
    whole = np.stack([resample(row, from_rate=rate, to_rate=1000) for row in STREAM])
    frames = bf.frame(whole, frame_length=256, hop_length=hop).swapaxes(0, 1)
    np.testing.assert_allclose(np.concatenate(found), frames, atol=1e-6)
    for index, stretch in enumerate(np.concatenate(recorded)):
        start = int(index * hop * (rate / 1000))
        np.testing.assert_array_equal(stretch, STREAM[:, start : start + stretch.shape[1]])
