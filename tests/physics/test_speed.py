import numpy as np
import pytest

from bearingfast import BearingfastError, diagnose
from bearingfast.datasets.simulator import simulate, simulate_tach

RATE = 12000
PLACES = np.linspace(-1, 1, 201)
DRIFT = 1500 * (1 + 0.09 * PLACES + 0.06 * np.sin(5 * PLACES))
RUN_UP = [1000, 2000]


def run(faults, true, *, duration=4, **options):
    x = simulate(faults, rpm=true, duration=duration, snr_db=6)
    return diagnose(x, sample_rate=RATE, bearing="6205", **options)


def track_error(result, true, duration=4):
    speeds = np.interp(result.track.times, np.linspace(0, duration, len(true)), true)
    return np.abs(result.track.rpm / speeds - 1)


@pytest.mark.parametrize("factor", [0.5, 0.8, 0.9, 1.1, 1.2, 1.5])
@pytest.mark.parametrize("faults", [[], ["inner"], ["outer"]], ids=str)
def test_a_wrong_speed_is_inconclusive_and_the_likelier_one_is_named(faults, factor):
    result = run(faults, 1430, rpm=1430 * factor)
    if factor == 0.5 and result.verdict == "no_fault_found":
        assert not faults  # a shaft's lines are also the even ones of half its speed
        return
    assert (result.verdict, result.faults) == ("inconclusive", [])
    assert result.likelier_rpm == pytest.approx(1430, rel=0.005)
    assert f"{result.likelier_rpm:.0f} rpm" in result.reason
    assert not result.rpm_measured or result.rpm == pytest.approx(1430, rel=0.005)


def test_a_louder_shaft_does_not_overrule_the_given_one():
    x = simulate("outer", rpm=1430, duration=4, snr_db=6)
    other = sum(20 * np.sin(2 * np.pi * 37.3 * k * np.arange(x.size) / RATE) for k in range(1, 6))
    assert diagnose(x + other, sample_rate=RATE, rpm=1430, bearing="6205").faults == ["outer"]


@pytest.mark.parametrize("true", [910, 1130, 1480])
@pytest.mark.parametrize("faults", [[], ["inner"], ["outer"], ["ball"]], ids=str)
def test_the_speed_is_found_in_a_range(faults, true):
    result = run(faults, true, rpm=(900, 1500))
    assert (result.faults, result.verdict == "inconclusive") == (faults, False)
    assert result.rpm_measured
    assert result.rpm == pytest.approx(true, rel=0.002)


def test_without_a_trace_of_the_shaft_a_range_cannot_tell_the_races_apart():
    x = simulate("outer", rpm=1400, duration=4, snr_db=6)
    x -= simulate(rpm=1400, duration=4)
    x += np.random.default_rng(1).standard_normal(x.size)
    result = diagnose(x, sample_rate=RATE, rpm=(900, 1500), bearing="6205")
    assert result.verdict == "inconclusive"
    assert "narrower range" in result.reason


@pytest.mark.parametrize("faults", [[], ["inner"], ["outer"], ["ball"]], ids=str)
def test_a_drifting_speed_is_followed_unasked(faults):
    result = run(faults, DRIFT, rpm=1530)
    assert (result.faults, result.verdict == "inconclusive") == (faults, False)
    assert result.rpm == pytest.approx(DRIFT.mean(), rel=0.005)
    assert np.median(track_error(result, DRIFT)) < 0.005


def test_a_drift_is_followed_across_segments_and_past_mains_hum():
    x = simulate("outer", rpm=DRIFT, duration=30, snr_db=0)
    x += sum(5 * np.sin(2 * np.pi * 50 * k * np.arange(x.size) / RATE) for k in range(1, 8))
    result = diagnose(x, sample_rate=RATE, rpm=1500, bearing="6205")
    assert result.faults == ["outer"]
    assert np.median(track_error(result, DRIFT, 30)) < 0.005


def test_a_steady_speed_and_plain_noise_get_no_track():
    assert run("inner", 1430, rpm=1430).track is None
    for seed in range(10):
        noise = np.random.default_rng(seed).standard_normal(RATE * (1 + seed % 3))
        assert diagnose(noise, sample_rate=RATE, rpm=1430, bearing="6205").track is None


@pytest.mark.parametrize(
    "flaws", [{}, {"missed": 0.15}, {"doubled": 0.15}, {"missed": 0.1, "doubled": 0.1}], ids=str
)
@pytest.mark.parametrize("pulses", [1, 6])
def test_a_tachometer_gives_the_speed_through_a_run_up(flaws, pulses):
    tach = simulate_tach(RUN_UP, duration=4, pulses_per_turn=pulses, **flaws)
    result = run("inner", RUN_UP, tach=tach, pulses_per_turn=pulses)
    assert (result.faults, result.rpm_source) == (["inner"], "from the tachometer")
    assert result.rpm == pytest.approx(1500, rel=0.01)
    assert track_error(result, RUN_UP).max() < 0.03


@pytest.mark.parametrize(
    "change",
    [
        lambda tach: 24 - tach,
        lambda tach: tach > 2.5,
        lambda tach: np.maximum(tach, np.roll(tach, 40)),  # every pulse bounces
        lambda tach: tach + 1000 * (np.arange(tach.size) == 7000),
        lambda tach: np.sin(2 * np.pi * 1430 / 60 * np.arange(tach.size) / RATE),
    ],
)
def test_the_shape_of_the_pulses_does_not_matter(change):
    result = run([], 1430, tach=change(simulate_tach(1430, duration=4)))
    assert result.rpm == pytest.approx(1430, rel=0.001)


def test_only_the_stretch_in_which_the_shaft_turns_is_judged():
    x, tach = simulate("outer", rpm=RUN_UP, duration=20), simulate_tach(RUN_UP, duration=20)
    x[: 3 * RATE], tach[: 3 * RATE] = 0, 0
    result = diagnose(x, sample_rate=RATE, tach=tach, bearing="6205")
    assert result.faults == ["outer"]
    assert track_error(result, RUN_UP, 20).max() < 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tach": np.zeros(RATE)}, "no regular pulses"),
        ({"tach": np.arange(RATE) > 100}, "no regular pulses"),
        ({"tach": np.random.default_rng(0).standard_normal(RATE)}, "no regular pulses"),
        ({"tach": simulate_tach()[1:]}, "record both together"),
        ({"tach": simulate_tach(), "pulses_per_turn": 0}, "pulses_per_turn"),
    ],
)
def test_a_useless_tachometer_is_refused(options, message):
    with pytest.raises(BearingfastError, match=message):
        run([], 1800, duration=1, **options)
