import numpy as np
import pytest
from scipy.signal import hilbert

from bearingfast import BearingfastError
from bearingfast.physics.measurements import Spectrum, is_stopped

RATE = 12000
TIME = np.arange(20011) / RATE
NOISE = np.random.default_rng(0).standard_normal(TIME.size)


def tone(frequency):
    return np.cos(2 * np.pi * frequency * TIME)


def envelope(x, low=2000, high=4000):
    return Spectrum.of(x, sample_rate=RATE).envelope(low, high)


def test_band_levels_are_the_rms_of_what_lies_in_each_band():
    spectrum = Spectrum.of(7 + 3 * tone(301.3) + 0.01 * tone(2500.7), sample_rate=RATE)
    levels = spectrum.band_levels([10, 1000, 2000, 3000, 7000, 9000])
    assert levels == pytest.approx(np.array([3, 0, 0.01, 0, 0]) / np.sqrt(2), rel=0.002, abs=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_envelope_line_is_the_amplitude_of_the_swelling(dtype):
    x = (2 + 0.5 * tone(107.3)) * tone(3000) + 50 * tone(30)
    found = envelope(x.astype(dtype))
    assert found.samples.mean() == pytest.approx(2, rel=0.03)
    assert found.level_at([106, 150]) == pytest.approx([0.5, 0], abs=0.03)
    assert found.floor_at([107.3]) < 0.001
    assert np.isnan(found.level_at([1e5]))


def test_an_envelope_has_the_mean_of_scipys():
    assert envelope(NOISE, 0, RATE).samples.mean() == pytest.approx(
        np.abs(hilbert(NOISE)).mean(), rel=0.03
    )


def test_sharpness_is_zero_for_noise_and_rises_with_many_impacts_but_not_with_one():
    assert envelope(NOISE).sharpness == pytest.approx(0, abs=0.15)
    assert envelope(tone(3000)).sharpness == pytest.approx(-2.51, abs=0.01)
    index = np.arange(TIME.size)
    assert envelope(NOISE + 30 * (index % 200 == 0)).sharpness > 3
    assert envelope(NOISE + 30 * (index == 9000)).sharpness < 0.4


def test_a_band_beyond_the_spectrum_is_refused():
    with pytest.raises(BearingfastError, match="ends at 6000 Hz"):
        envelope(NOISE, 7000, 8000)


def test_stopped_is_a_few_steps_of_the_converter_or_a_thousandth_of_a_g():
    assert is_stopped(np.zeros(100))
    assert is_stopped(np.round(0.5 * NOISE))
    assert is_stopped(0.0005 * NOISE, to_si=9.81)
    assert not is_stopped(0.0005 * NOISE)
    assert not is_stopped(np.round(10 * NOISE), to_si=9.81)
    assert not is_stopped(np.sign(NOISE))
