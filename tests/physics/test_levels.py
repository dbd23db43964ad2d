import csv
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, signal, stats

from bearingfast import BearingfastError
from bearingfast.physics.levels import measure_levels

G = 9.80665


def shaking(tones, *, rate=12000, seconds=2.0, phase=0.3, unit="m/s2"):
    """A signal with the velocity RMS in mm/s that `tones` gives at each frequency."""
    t = np.arange(round(rate * seconds)) / rate
    gain = {"mm/s": lambda f: 1, "m/s2": lambda f: 2e-3 * np.pi * f}[unit]
    return sum(v * 2**0.5 * gain(f) * np.sin(2 * np.pi * f * t + phase) for f, v in tones.items())


@given(st.floats(10, 1000), st.floats(3, 400), st.floats(0, 6.3), st.sampled_from(["m/s2", "mm/s"]))
def test_a_tone_of_three_cycles_or_more_reads_within_one_percent(hz, cycles, phase, unit):
    x = shaking({hz: 3.0}, seconds=cycles / hz, phase=phase, unit=unit) + G
    levels = measure_levels(x.astype("float32"), sample_rate=12000, unit=unit)
    assert levels.velocity_rms == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize(("unit", "factor"), [("g", 1 / G), ("mg", 1000 / G), ("m/s²", 1)])
def test_the_unit_is_converted(unit, factor):
    levels = measure_levels(shaking({50: 2}) * factor, sample_rate=12000, unit=unit)
    assert levels.velocity_rms == pytest.approx(2, rel=1e-4)
    assert levels.rms == pytest.approx(2e-3 * 2 * np.pi * 50 * factor, rel=1e-4)


@pytest.mark.parametrize(("rpm", "expected"), [(None, 3), (600, 3), (599, 5), (0, 3)])
def test_the_band_starts_at_2_hz_only_under_600_rpm(rpm, expected):
    x = shaking({0.5: 9, 4: 4, 200: 3, 1100: 9}, seconds=10)
    levels = measure_levels(x, sample_rate=12000, unit="m/s2", rpm=rpm)
    assert levels.velocity_rms == pytest.approx(expected, rel=0.01)


def test_noise_reads_as_the_integral_of_its_density():
    x = np.random.default_rng(0).normal(size=4000 * 400)
    expected = 1000 * np.sqrt(2 / 4000 * (1 / 10 - 1 / 1000)) / (2 * np.pi)
    levels = measure_levels(x, sample_rate=4000, unit="m/s2")
    assert levels.velocity_rms == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_the_moments_are_about_the_mean_at_any_scale(scale):
    x = np.random.default_rng(0).laplace(5, size=300_000)
    levels = measure_levels((x * scale).astype("float32"), sample_rate=1000)
    expected = x.std() * scale, np.abs(x - x.mean()).max() * scale, stats.kurtosis(x, fisher=False)
    assert (levels.rms, levels.peak, levels.kurtosis) == pytest.approx(expected, rel=1e-4, abs=0)
    assert (levels.velocity_rms, levels.zone) == (None, None)


@pytest.mark.parametrize(
    ("name", "limits"),
    [
        ("medium-rigid", (1.4, 2.8, 4.5)),
        ("Medium flexible", (2.3, 4.5, 7.1)),
        ("large-rigid", (2.3, 4.5, 7.1)),
        ("large_flexible", (3.5, 7.1, 11)),
    ],
)
def test_the_zone_changes_at_each_limit_of_the_standard(name, limits):
    options = {"sample_rate": 12000, "unit": "m/s2", "machine_class": name}
    speeds = np.outer(limits, [0.99, 1.01]).ravel()
    assert "".join(measure_levels(shaking({40: v}), **options).zone for v in speeds) == "ABBCCD"


def test_each_order_is_measured_on_its_worst_axis_and_the_strong_ones_explained():
    axes = [shaking({24.6: 6, 49.2: 1, 73.8: 0.5, 130: 1}), shaking({24.6: 1, 49.2: 4})]
    options = {"sample_rate": 12000, "unit": "m/s2", "rpm": 1500}
    levels = measure_levels(axes, **options, machine_class="medium-rigid")
    assert levels.velocity_orders == pytest.approx({1: 6, 2: 4, 3: 0.5}, rel=0.01)
    assert levels.velocity_rms == pytest.approx(38.25**0.5, rel=0.01)
    assert levels.severe
    assert "once per turn" in levels.advice
    assert "twice per turn" in levels.advice
    assert "three times" not in levels.advice


def test_a_part_of_the_band_says_so_and_clears_nothing():
    options = {"unit": "m/s2", "machine_class": "medium-rigid"}
    low = measure_levels(shaking({20: 1}, rate=100), sample_rate=100, **options)
    assert (low.band, low.zone) == ((10, 50), "A")
    assert "may be higher" in low.advice
    assert measure_levels([1.0, 2, 1], sample_rate=12000, **options).zone is None
    assert measure_levels(np.ones(9000), sample_rate=12000, **options).velocity_rms < 1e-12


@pytest.mark.parametrize("option", [{"unit": "furlong"}, {"machine_class": "huge"}])
def test_an_unknown_unit_or_class_is_refused_by_name(option):
    with pytest.raises(BearingfastError, match=next(iter(option.values()))):
        measure_levels(shaking({50: 1}), sample_rate=12000, **option)


def test_a_long_signal_is_not_copied():
    x = np.random.default_rng(0).standard_normal(2**23, "float32")
    tracemalloc.start()
    measure_levels(x, sample_rate=51200, unit="g", rpm=1500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 4


def test_real_pumps_read_as_with_a_filter_and_an_integrator(data):
    band = signal.butter(8, [10, 1000], "bandpass", fs=20000, output="sos")
    for row in csv.DictReader((data / "vbl/manifest.csv").read_text().splitlines()):
        axes = np.load(data / "vbl" / row["path"]).astype(float)
        axes = axes if len(axes) == 3 else axes.T
        velocity = integrate.cumulative_trapezoid(signal.detrend(axes) * G, dx=1 / 20000)
        expected = signal.sosfiltfilt(band, velocity)[:, 6000:-6000].std(axis=1).max()
        levels = measure_levels(axes, sample_rate=20000, unit="mg", rpm=2975)
        assert levels.velocity_rms == pytest.approx(expected, rel=0.05), row["path"]


@pytest.mark.parametrize(("velocity", "zone"), [(7, None), (7.2, "C"), (11.1, "D")])
def test_what_is_too_much_for_every_class_is_severe_without_one(velocity, zone):
    levels = measure_levels(shaking({40: velocity}), sample_rate=12000, unit="m/s2")
    assert (levels.zone, levels.least_zone, levels.severe) == (None, zone, bool(zone))
