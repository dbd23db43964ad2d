import numpy as np
import pytest

from bearingfast.training.augment import augment


def test_a_quarter_of_the_windows_stay_clean_and_only_those_change_speed():
    tone = np.sin(2 * np.pi * 400 * np.arange(1024) / 1024, dtype=np.float32)
    windows = augment(np.tile(tone, (200, 1)), np.random.default_rng(0))
    power = np.abs(np.fft.rfft(windows * np.hanning(1024))) ** 2
    lines = power[:, 300:].argmax(axis=1) + 300
    clean = power[:, :300].sum(axis=1) < 1e-6 * power.sum(axis=1)
    assert clean.sum() == 50
    assert set(lines[~clean]) == {400}
    assert len(set(lines[clean])) > 2
    assert np.abs(lines[clean] / 400 - 1).max() <= 0.033


@pytest.mark.parametrize("shape", [(1, 64), (2, 65), (7, 1001)])
def test_any_batch_keeps_its_shape_and_each_window_its_place(shape):
    levels = 1e3 ** np.arange(shape[0], dtype=np.float32)[:, None] / 1e9
    windows = levels * np.random.default_rng(0).standard_normal(shape, np.float32)
    result = augment(windows, np.random.default_rng(0))
    assert (result.shape, result.dtype) == (shape, np.float32)
    assert (np.abs(np.log10(result.std(axis=1) / levels[:, 0])) < 1).all()
