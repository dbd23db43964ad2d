import numpy as np
import pytest
from scipy.signal import hilbert, welch

from bearingfast import Bearing, BearingfastError
from bearingfast.datasets.simulator import simulate, simulate_tach


def envelope_spectrum(x, rate):
    envelope = np.abs(hilbert(x)) ** 2
    return welch(envelope, rate, nperseg=x.size // 2)


def strongest_resonance(x, rate):
    frequencies, power = welch(x, rate, nperseg=rate // 200)
    return frequencies[np.argmax(power)]


@pytest.mark.parametrize("fault", ["inner", "outer", "ball"])
@pytest.mark.parametrize("rpm", [900, 2400])
def test_the_envelope_peaks_at_the_fault_frequency(fault, rpm):
    x = simulate(fault, duration=4, rpm=rpm, snr_db=20, slip=0)
    frequencies, power = envelope_spectrum(x, 12000)
    power[np.abs(frequencies / (rpm / 60) - 5) > 1.8] = 0  # holds all three fault frequencies
    expected = Bearing.parse("6205").orders[fault] * rpm / 60
    assert frequencies[power.argmax()] == pytest.approx(expected, abs=0.6)


def test_the_load_zone_gives_an_inner_fault_sidebands():
    frequencies, power = envelope_spectrum(simulate("inner", duration=4, snr_db=20, slip=0), 12000)
    sideband = power[np.abs(frequencies - 30 * 6.4152) < 1].max()
    assert sideband > 0.1 * power[np.abs(frequencies - 30 * 5.4152) < 1].max()


def test_snr_is_the_power_that_a_fault_adds_to_unit_noise():
    added = simulate("outer", snr_db=6, seed=3) - simulate(seed=3)
    assert np.mean(added**2) == pytest.approx(10**0.6)


def test_resonances_belong_to_the_machine_not_to_seed_speed_or_rate():
    usual = strongest_resonance(simulate("outer", snr_db=20), 12000)
    other = simulate("outer", snr_db=20, seed=5, rpm=1000, sample_rate=48000)
    assert abs(strongest_resonance(other, 48000) - usual) <= 200
    assert abs(strongest_resonance(simulate("outer", snr_db=20, machine=2), 12000) - usual) > 200


def test_a_seed_fixes_the_signal():
    assert np.array_equal(simulate("ball", seed=1), simulate(["ball"], seed=1))
    assert not np.array_equal(simulate("ball", seed=1), simulate("ball", seed=2))


@pytest.mark.parametrize(
    "options",
    [{"faults": "rust"}, {"duration": 0}, {"duration": 1e9}, {"rpm": 1e6}, {"snr_db": np.nan}],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(BearingfastError):
        simulate(**options)


def test_a_moving_speed_moves_the_impacts_and_not_the_resonances():
    x = simulate("outer", duration=8, rpm=[1200, 1200, 1200, 2400, 2400, 2400], snr_db=20, slip=0)
    for part, shaft in ((x[:36000], 20), (x[-36000:], 40)):
        frequencies, power = envelope_spectrum(part, 12000)
        power[frequencies > 5 * shaft] = 0
        assert frequencies[power.argmax()] == pytest.approx(3.5848 * shaft, abs=0.7)
        assert abs(strongest_resonance(part, 12000) - 3300) <= 200


@pytest.mark.parametrize(
    ("options", "order"),
    [({"knocks": 1.3, "snr_db": 20}, 1.3), ({"gear_teeth": 31}, 1), ({"ball_pass": 1}, 3.5848)],
)
def test_other_sources_swell_at_their_own_rate(options, order):
    x = simulate(duration=4, slip=0, **options)
    frequencies, power = envelope_spectrum(np.diff(x), 12000)
    near = np.abs(frequencies / 30 - order) < 0.4
    assert frequencies[near][power[near].argmax()] == pytest.approx(30 * order, abs=0.5)
    assert power[near].max() > 30 * np.median(power[near])


@pytest.mark.parametrize(
    ("flaws", "share"), [({}, 1), ({"missed": 0.2}, 0.8), ({"doubled": 0.2}, 1.2)]
)
def test_a_tachometer_pulses_with_the_turns(flaws, share):
    tach = simulate_tach([600, 1800], duration=10, pulses_per_turn=4, **flaws)
    rises = np.diff((tach > 2.5).astype(int)) > 0
    assert rises.sum() == pytest.approx(800 * share, abs=30 if flaws else 1)
