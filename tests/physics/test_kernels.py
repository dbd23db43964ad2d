"""The compiled loops of envelope analysis, against plain versions."""

from itertools import product

import numpy as np
import pytest

from bearingfast import _core
from bearingfast.physics.spectra import divide_by_floor

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(("width", "factor"), [(60, 1), (150, 2), (250, 3), (650, 8)])
def test_log_envelopes(width, factor):
    white = np.exp(2j * np.pi * RNG.random(1000)).astype(np.complex64)
    out, gaps = np.empty((1, 96), np.float32), np.empty((1, 4), np.float32)
    _core.log_envelopes(white, [(70, 70 + width)], out, gaps)
    power = np.abs(np.fft.ifft(white[70 : 70 + width], 96 * factor)) ** 2
    power /= 1.01 * power.mean()
    assert out[0] == pytest.approx(np.log1p(power).reshape(96, -1).mean(axis=1), abs=1e-5)
    blocks = power.reshape(4, -1)
    assert gaps[0] == pytest.approx(np.log(blocks.mean(1)) - np.log(blocks).mean(1), abs=1e-3)


def test_add_power():
    rows, window = RNG.random((3, 50), np.float32), np.hanning(50).astype(np.float32)
    total = np.ones((3, 40), np.float32)
    _core.add_power(rows, window, 128, total)
    spectra = np.fft.rfft((rows - rows.mean(axis=1, keepdims=True)) * window, 128)
    assert total == pytest.approx(1 + np.abs(spectra[:, :40]) ** 2, rel=1e-4)


@pytest.mark.parametrize("count", [1, 5])
def test_the_floor_is_the_mean_of_the_noise_under_the_lines(count):
    slope = np.geomspace(100, 1, 40_000)
    power = (RNG.gamma(count, size=(2, 40_000)) * slope).astype(np.float32)
    power[:, ::100] *= 1e4
    floors = divide_by_floor(power, 2000, [0, 0], count)
    assert (floors / (count * slope))[:, 1000:-1000] == pytest.approx(1, abs=0.15)
    assert np.median(power[:, ::100]) > 5000


def test_a_smeared_line_has_chernoffs_height_and_a_sharp_one_next_to_none():
    heights, out = np.ones((2, 8000), np.float32), np.empty((2, 8000), np.float32)
    heights[0, 4800:5200], heights[1, 5000] = 3, 1e6
    _core.smear(heights, (0.01, 12, 1), out)
    assert out[0, 5000] == pytest.approx(100 / 4 * (3 - 1 - np.log(3)), rel=0.2)
    assert out[1].max() < 0.5


@pytest.mark.parametrize(
    ("lines", "expected"), [([20] * 5, 20), ([900, 1, 1, 1, 1], 1.2), ([5, 90, 1, 90, 1], 5.4)]
)
def test_no_line_carries_a_comb_alone(lines, expected):
    heights, out = np.ones((2, 600), np.float32), np.empty((1, 3), np.float32)
    heights[1, [100, 201, 301, 402, 502]] = lines
    _core.best_combs(heights, [2, 3, 4, 5], 1, 100, 0, out)
    assert out[0] == pytest.approx([expected, out[0, 1] if expected < 2 else 100.4, 1], abs=0.03)


def test_the_best_path_is_the_best_of_all():
    scores, costs, path = RNG.random((5, 6), np.float32), [0, 0.1, 0.4], np.empty(5, np.int64)
    _core.best_path(scores.copy(), costs, path)

    def total(path):
        return (
            scores[range(5), path].sum() - np.take([*costs, 9, 9, 9], np.abs(np.diff(path))).sum()
        )

    assert tuple(path) == max(product(range(6), repeat=5), key=total)
