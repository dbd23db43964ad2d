import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter, resample_poly

from bearingfast import Bearing, BearingfastError, diagnose
from bearingfast.datasets.simulator import simulate
from bearingfast.physics import FAINT, FAULTS

RATE, RPM = 12000, 1770
SHAFT = RPM / 60
TIME = np.arange(3 * RATE) / RATE


def run(x, *, rpm=RPM, rate=RATE, bearing="6205", **options):
    return diagnose(x, sample_rate=rate, rpm=rpm, bearing=bearing, **options)


def machine(faults=(), **options):
    return simulate(faults, **{"duration": 3, "rpm": RPM, "snr_db": 5, **options})


def ringing(blows):
    x = lfilter([1], [1, 0, 0.85], blows)  # a resonance at a quarter of the sample rate
    return x / x.std()


def blows(frequency, rng, *, jitter=0.0, wander=0.0):
    turns = frequency * np.cumsum(1 + wander * np.sin(2 * TIME)) / RATE
    count = np.arange(1, int(turns[-1]))
    train = np.zeros(TIME.size)
    train[np.searchsorted(turns, count + jitter * rng.standard_normal(count.size))] = 1
    return ringing(train)


def tone(frequency, phase=0.0):
    return np.sin(2 * np.pi * frequency * TIME + phase)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    ("bearing", "rpm", "rate"),
    [
        ("6205", 1770, 12000),
        ("6205", 420, 51200),
        ("6203", 2150, 25600),
        ("n_balls=12,ball_diameter=7.12,pitch_diameter=48", 1130, 20000),
    ],
)
def test_each_fault_is_named_alone(fault, bearing, rpm, rate):
    x = machine(fault, duration=5, bearing=bearing, rpm=rpm, sample_rate=rate, machine=rate)
    result = run(x, rpm=rpm, rate=rate, bearing=bearing)
    assert (result.verdict, result.faults) == ("fault", [fault])
    assert max(result.scores, key=result.scores.get) == fault


@pytest.mark.parametrize("faults", list(combinations(FAULTS, 2)))
def test_two_faults_are_both_named_strongest_first(faults):
    result = run(machine(faults, duration=6, snr_db=10))
    assert set(result.faults) == set(faults)
    assert result.scores[result.faults[0]] >= result.scores[result.faults[1]]


@pytest.mark.parametrize("error", [-0.03, 0.012, 0.03])
@pytest.mark.parametrize("faults", [[], ["inner"], ["outer"]])
def test_a_nameplate_speed_is_refined(faults, error):
    result = run(machine(faults), rpm=RPM * (1 + error))
    assert result.verdict == ("fault" if faults else "no_fault_found")
    assert result.faults == faults
    assert result.rpm_measured
    assert result.rpm == pytest.approx(RPM, rel=0.001)


@pytest.mark.parametrize(
    "options", [{}, {"jitter": 0.02}, {"jitter": 0.01, "wander": 0.008}], ids=str
)
def test_impacts_are_found_with_any_slip_and_without_a_trace_of_the_shaft(options):
    rng = np.random.default_rng(0)
    x = blows(3.5848 * SHAFT, rng, **options) + rng.standard_normal(TIME.size)
    assert run(x, rpm=RPM * 1.025).faults == ["outer"]


def test_a_fault_is_found_under_stray_blows_and_in_part_of_a_recording():
    x = machine("inner", duration=6, snr_db=15)
    struck = x.copy()
    struck[[5000, 21000, 50001]] = 1e4
    assert run(struck).faults == ["inner"]
    x[: x.size * 6 // 10] *= 1e-3
    assert run(x).faults == ["inner"]


def test_a_long_recording_is_taken_in_segments():
    assert run(machine("ball", duration=40, snr_db=0)).faults == ["ball"]


def test_evidence_gives_the_harmonics_and_the_sidebands():
    best = run(machine("inner", slip=0, snr_db=0)).evidence[0]
    assert best.frequency == pytest.approx(5.4152 * SHAFT, rel=0.002)
    assert best.harmonics[:2] == pytest.approx([best.frequency, 2 * best.frequency])
    assert best.sidebands[:2] == pytest.approx(best.frequency + SHAFT * np.array([-1, 1]), abs=0.3)


def test_evidence_gives_the_band_that_the_impacts_ring():
    rng = np.random.default_rng(0)
    x = 0.5 * blows(3.5848 * SHAFT, rng, jitter=0.01) + rng.standard_normal(TIME.size)
    low, high = run(x).evidence[0].band
    assert 1000 < low < RATE / 4 < high < 5000


NUISANCES = {
    "noise": lambda rng: 0,
    "heavy tails": lambda rng: rng.standard_t(1.2, TIME.size),
    "a few blows": lambda rng: 50 * ringing(np.bincount(rng.integers(0, 36000, 4), None, 36000)),
    "many blows": lambda rng: 5 * ringing(rng.random(TIME.size) < 0.005),
    "hum": lambda rng: 30 * sum(tone(60 * h, rng.normal()) / h for h in range(1, 30)),
    "rectifier": lambda rng: 3 * blows(120, rng) + 3 * blows(100, rng),
    "gear mesh": lambda rng: 20 * (1 + 0.6 * tone(SHAFT)) * tone(31 * SHAFT, tone(SHAFT)),
    "knock": lambda rng: 4 * blows(SHAFT, rng, jitter=0.003 * rng.integers(2)),
    "wandering knock": lambda rng: 4 * blows(SHAFT, rng, wander=0.01),
    "slightly wandering knock": lambda rng: 4 * blows(SHAFT, rng, wander=0.006),
    "three blades": lambda rng: 4 * blows(3 * SHAFT, rng) + tone(SHAFT),
}


@pytest.mark.parametrize("bearing", ["6205", "6203"])
@pytest.mark.parametrize("name", NUISANCES)
def test_other_sources_are_never_a_fault(name, bearing):
    for seed, error in enumerate([-0.03, -0.015, 0, 0.015, 0.03]):
        rng = np.random.default_rng(seed)
        x = rng.standard_normal(TIME.size) + NUISANCES[name](rng)
        assert run(x, rpm=RPM * (1 + error), bearing=bearing).faults == []


def test_rounding_errors_of_pure_tones_are_no_fault():
    rng = np.random.default_rng(0)
    for _ in range(20):
        assert run(sum(map(tone, rng.uniform(20, 5000, 3))), rpm=1797).faults == []


@given(st.integers(0, 2**32), st.integers(10, 100), st.floats(300, 3600))
def test_noise_scores_stay_under_the_stated_bound(seed, turns, rpm):
    x = np.random.default_rng(seed).standard_normal(int(turns * 60 / rpm * 8000) + 1)
    assert max(run(x, rpm=rpm, rate=8000).scores.values()) < FAINT


@pytest.mark.parametrize(
    ("x", "options", "reason"),
    [
        (machine("outer")[:1024], {}, "too short"),
        (machine()[:6000], {}, "too short to clear"),
        ([1.0, 2.0], {}, "too short"),
        (np.clip(machine("outer"), -2, 2), {}, "clipped"),
        (np.zeros(RATE), {}, "stopped"),
        (machine("outer"), {"rpm": 0}, "stopped"),
        (np.random.default_rng(0).standard_normal(RATE), {}, "may be stopped"),
        (machine(), {"rpm": 0.85 * RPM}, "another speed"),
        (machine(sample_rate=800), {"rate": 800}, "bandwidth"),
        (machine(sample_rate=2000), {"rate": 2000}, "bandwidth"),
        (resample_poly(machine(sample_rate=1500), 8, 1, window=("kaiser", 14)), {}, "bandwidth"),
        (machine(), {"unit": "mm/s"}, "1 kHz"),
        (machine() + 3 * blows(4.2 * SHAFT, np.random.default_rng(0)), {}, "4.20 times per turn"),
        (machine() + 2 * ringing(np.random.default_rng(0).random(36000) < 0.003), {}, "strong"),
        (machine(duration=10, ball_pass=0.35), {}, "shallow"),
        (np.r_[machine(), np.zeros(2 * RATE)], {}, "dropout"),
        (machine("outer"), {"bearing": Bearing(5.3, 3.7, 4.9, 0.41)}, "geometry"),
        (machine("outer", rpm=1674, slip=0), {"rpm": 1674}, "50 Hz mains"),
    ],
)
def test_what_cannot_be_known_is_inconclusive_with_its_reason(x, options, reason):
    result = run(x, **options)
    assert (result.verdict, result.faults) == ("inconclusive", [])
    assert reason in result.reason
    assert list(json.loads(json.dumps(result.to_dict(), allow_nan=False))["scores"]) == list(FAULTS)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 1e-300,
        lambda x: x * 1e300,
        lambda x: (x * 1e30).astype(np.float32),
        lambda x: x + 1e6,
        lambda x: (x * 1000).astype(np.int16),
        lambda x: x.tolist(),
    ],
)
def test_unit_offset_and_type_change_nothing(change):
    x = machine("inner", duration=1)
    assert run(change(x)).scores == pytest.approx(run(x).scores, abs=0.1)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([0.0, np.nan], {}, r"\[1\]"),
        (np.ones((RATE, 2)), {}, "shape"),
        ([], {}, "empty"),
        (TIME, {"rpm": -5}, "rpm"),
        (TIME, {"rpm": np.nan}, "rpm"),
        (TIME, {"rate": None}, "sample_rate"),
        (TIME, {"rpm": None}, "pass `rpm`"),
        (TIME, {"rpm": (1500, 900)}, "lowest speed first"),
        (TIME, {"rpm": (10, 9000)}, "at most 5 times"),
        (TIME, {"rpm": (0, 900)}, "above 0"),
        (TIME, {"rpm": (1, 2, 3)}, "lowest, highest"),
        (TIME, {"unit": "furlong"}, "furlong"),
        (TIME, {"machine_class": "huge"}, "medium-rigid"),
        (TIME, {"bearing": 6309}, "n_balls"),
    ],
)
def test_bad_input_is_refused(x, options, message):
    with pytest.raises(BearingfastError, match=message):
        run(x, **options)


def test_a_sound_compressors_knocks_are_described_and_never_a_fault():
    for seed, crank in enumerate(np.linspace(0.25, 0.9, 30)):
        result = run(machine(knocks=2 * crank, snr_db=10, seed=seed))
        assert (result.verdict, result.faults) == ("inconclusive", []), crank


def test_a_gear_hides_no_fault_and_is_none():
    assert run(machine(gear_teeth=37)).verdict == "no_fault_found"
    assert run(machine("inner", gear_teeth=37)).faults == ["inner"]


@pytest.mark.parametrize("fault", ["outer", "ball"])
def test_sidebands_tell_a_ball_from_a_race_of_the_same_frequency(fault):
    bearing = "n_balls=12,ball_diameter=0.198,pitch_diameter=1"  # both near 4.83 per turn
    assert run(machine(fault, bearing=bearing, snr_db=10), bearing=bearing).faults == [fault]


def test_a_stopped_machine_and_a_smooth_one_get_different_answers():
    noise = np.random.default_rng(0).standard_normal(TIME.size)
    stopped = run(np.round(0.4 * noise + 0.5 * tone(108)))
    assert (stopped.verdict, stopped.stopped, stopped.headline) == ("inconclusive", True, "stopped")
    smooth = run(ringing(noise))  # a resonance, and no trace of the shaft
    assert (smooth.verdict, smooth.stopped, smooth.rpm_measured) == ("no_fault_found", False, False)


def test_without_a_bearing_the_rate_of_the_impacts_is_given():
    result = run(machine("inner", slip=0), bearing=None)
    assert (result.verdict, result.evidence) == ("inconclusive", [])
    assert result.impact_orders == pytest.approx([5.4152], rel=0.002)
    assert run(machine(), bearing=None).verdict == "no_fault_found"


@pytest.mark.parametrize(("order", "expected"), [(3, []), (3.05, [3.05]), (4.1, [4.1]), (7, [])])
def test_impact_orders_leave_out_whole_multiples_only(order, expected):
    x = machine() + 2 * blows(order * SHAFT, np.random.default_rng(0), jitter=0.01)
    result = run(x, bearing=None)
    assert result.impact_orders == pytest.approx(expected, rel=0.002)
    assert result.verdict == "inconclusive"


@pytest.mark.parametrize("bearing", ["n_balls=9", "inner=5.415,outer=3.585"])
def test_part_of_a_geometry_names_a_race_but_never_clears_a_ball(bearing):
    for fault in ("inner", "outer"):
        assert run(machine(fault), bearing=bearing).faults == [fault]
    assert run(machine("ball"), bearing=bearing).verdict == "inconclusive"


def test_axes_get_one_verdict_from_the_one_that_shows_most():
    sound, dead = machine(seed=1), np.zeros(TIME.size)
    result = run([dead, sound, machine("outer")])
    assert (result.faults, result.axis) == (["outer"], 2)
    result = run([sound, dead])
    assert (result.verdict, "Axis 1 shows no" in result.reason) == ("no_fault_found", True)
    assert run([sound.clip(-1, 1), machine("outer")]).faults == ["outer"]
    assert "Axis 1 is clipped" in run([sound, sound.clip(-1, 1)]).reason


def test_velocity_still_shows_a_fault():
    velocity = lfilter([1], [1, -0.999], machine("outer"))
    assert run(velocity, unit="mm/s").faults == ["outer"]


@pytest.mark.parametrize(
    ("scale", "zone", "tone"), [(0.03, "A", "good"), (0.12, "C", "unsure"), (1, "D", "bad")]
)
def test_a_sound_bearing_is_green_only_in_the_zones_a_and_b(scale, zone, tone):
    result = run(scale * machine(), unit="g", machine_class="medium-rigid")
    assert (result.verdict, result.levels.zone, result.tone) == ("no_fault_found", zone, tone)
    assert (f"zone {zone}" in result.headline) == (tone != "good")


def test_a_ball_at_the_usual_rate_of_an_inner_race_is_not_taken_for_one():
    x = machine("ball", bearing="n_balls=10,ball_diameter=0.165,pitch_diameter=1", snr_db=10)
    result = run(x, bearing="n_balls=10")
    assert (result.verdict, result.impact_orders[0]) == ("inconclusive", pytest.approx(5.87, 0.01))


def test_impacts_without_slip_on_a_harmonic_of_the_shaft_are_never_cleared():
    bearing = "inner=10,outer=8"
    x = machine() + 0.7 * blows(8 * SHAFT, np.random.default_rng(0))
    assert "whole multiple" in run(x, bearing=bearing).reason


def test_dense_irregular_impacts_are_strong_ones():
    x = machine() + 1.5 * ringing(np.random.default_rng(0).random(TIME.size) < 0.012)
    assert "strong impacts" in run(x).reason
