"""Stopped machines, bad sensors, and changes that are no change of level."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import resample_poly

from bearingfast.datasets.simulator import simulate_tach
from bearingfast.io import Recording

WEEK = 7 * 86400
KNOWN = {"rpm": 1800, "bearing": "6205"}


def half_stuck(x):
    x[x.size // 2 :] = x[x.size // 2]
    return x


STILL = {
    "silent": ({"change": np.zeros_like}, "dead"),
    "stuck": ({"change": half_stuck}, "dead"),
    "at 0 rpm": ({"rpm": 0}, "stopped"),
    "on three converter steps": ({"change": lambda x: np.round(8 * x) / 1000}, "stopped"),
    "the sensor's noise": ({"db": -40}, "stopped"),
}


@pytest.mark.parametrize("how", STILL)
def test_a_stopped_machine_or_dead_sensor_is_skipped_and_is_no_part_of_a_baseline(
    take, follow, how
):
    options, cause = STILL[how]
    history = follow([take(**options) if i in (1, 5, 13) else take() for i in range(16)]).history
    assert "".join(check.status[0] for check in history) == "bsbbbsbbbbbbosoo"
    assert cause in history[13].reason


def test_with_a_unit_even_the_first_recording_can_be_told_to_be_stopped(take, letters):
    assert letters([take(-45 * (i < 3), unit="g") for i in range(6)]) == "sssbbb"


def test_a_point_that_stays_skipped_says_since_when_and_a_warning_outlasts_it(take, follow):
    stopped = [take(change=np.zeros_like) for _ in range(4)]
    sound = follow([take() for _ in range(11)] + stopped, gap=1)
    assert (sound.status, sound.since, sound.tone) == ("skipped", 11, "unsure")
    assert follow(stopped).status == "skipped"
    failing = [take(db) for db in [0] * 10 + [9] * 3] + stopped
    result = follow(failing, gap=1)
    assert (result.status, result.since) == ("act", 12)
    assert "skipped since 13 s" in result.reason
    assert follow([*failing, take()]).history[-1].status == "act"


def test_one_dead_axis_is_named_while_the_others_are_followed(take, follow):
    series = [
        [take(channel="x"), take(channel="y", change=np.zeros_like if i > 10 else None)]
        for i in range(13)
    ]
    result = follow(series)
    assert (result.status, result.tone) == ("ok", "unsure")
    assert "y: the sensor is dead" in result.reason


def test_a_clipped_recording_raises_and_holds_a_warning_but_never_clears_one(take, letters):
    sound = [take() for _ in range(10)]
    saturated = [take(30, change=lambda x: x.clip(-0.3, 0.3)) for _ in range(3)]
    assert letters(sound + saturated)[10:] == "ooa"
    narrow = [take(10, change=lambda x: x.clip(-0.03, 0.03)) for _ in range(8)]
    warned = [take(9) for _ in range(3)]
    assert letters(sound + warned + narrow + sound[:3])[10:] == "ooa" + "a" * 8 + "aao"
    assert letters(sound + warned[:1] + narrow[:2], WEEK)[10:] == "www"


def test_a_clipped_recording_is_never_green(take, follow):
    result = follow([take(change=lambda x: x.clip(-0.1, 0.1)) for _ in range(12)])
    assert (result.status, result.tone) == ("ok", "unsure")
    assert "clipped" in result.reason


@pytest.mark.parametrize("other", [{"rpm": 2400}, {"rpm": 1800, "condition": "full load"}])
def test_another_speed_or_condition_has_a_baseline_of_its_own(take, follow, other):
    def pair(db):
        return [take(rpm=1800), take(10 + db, **other)]

    series = [take(rpm=1800) for _ in range(5)] + [r for _ in range(6) for r in pair(0)]
    history = follow(series, baseline=4).history
    assert "".join(check.status[0] for check in history) == "bbbbo" + "ob" * 4 + "oooo"
    assert "baseline of its own" in history[6].reason

    # The warning at the one does not flicker as the other comes round.
    result = follow(series + [r for _ in range(5) for r in pair(9)] + series[:1], baseline=4)
    assert "".join(check.status[0] for check in result.history[17:]) == "ooooo" + "a" * 6
    assert "as last measured at" in result.reason


@pytest.mark.parametrize("other", [{"rpm": 1650}, {"condition": "winter"}])
@pytest.mark.parametrize(("db", "fault", "status"), [(14, (), "ok"), (0, "inner", "watch")])
def test_damage_that_comes_with_a_new_speed_or_condition_is_never_green(
    take, follow, other, db, fault, status
):
    new = {"snr_db": 9, "speed": other.get("rpm", 1800), **other}
    series = [take() for _ in range(4)] + [take(db, fault, **new) for _ in range(5)]
    result = follow(series, baseline=3, rpm=1800)
    assert (result.status, result.tone) == (status, "unsure")
    assert "the baseline" in result.notes[0]


def test_a_first_recording_at_the_wrong_gain_is_outvoted_but_not_by_noise(take, letters):
    assert letters([take(30)] + [take() for _ in range(7)], baseline=3) == "bssbbboo"
    noise = np.random.default_rng(0).normal(0, 0.002, (4, 12000))
    assert letters([take(), *(Recording(x, 12000) for x in noise)]) == "bssss"


def test_a_baseline_that_may_be_of_a_standstill_is_suspected(take, follow):
    assert "standstill" in follow([take(db) for db in (-30, -30, 0, 0, 0)]).reason


def test_speeds_within_five_percent_are_the_same(take, letters):
    series = [take(rpm=1800) for _ in range(4)]
    for rpm, expected in ((1890, "o"), (1710, "o"), (None, "o"), (1900, "b"), (1700, "b")):
        assert letters([*series, take(rpm=rpm)], baseline=4)[-1] == expected


def test_diagnose_guards_the_baseline_at_a_new_speed(take, follow):
    series = [take(rpm=1800) for _ in range(12)]
    series += [take(0, "inner", speed=1200, rpm=1200) for _ in range(4)]
    result = follow(series, bearing="6205")
    assert (result.status, result.faults) == ("watch", ["inner"])
    assert result.history[12].faults == ["inner"]


def test_a_range_of_speeds_is_sorted_by_the_speed_that_each_recording_shows(take, letters):
    series = [
        take(8 * (i % 2), speed=(1200, 1700)[i % 2], rpm_range=(1100, 1750)) for i in range(9)
    ]
    assert letters(series, baseline=3) == "bbbbbbooo"


def test_a_tachometer_gives_each_recordings_speed(take, letters):
    series = []
    for speed in [1200, 1700] * 4:
        tach = simulate_tach(speed, duration=1, sample_rate=12000, pulses_per_turn=2)
        series.append(take(8 * (speed > 1500), speed=speed, tach=tach))
    assert letters(series, baseline=3, pulses_per_turn=2) == "bbbbbboo"


def test_a_wrong_speed_names_no_wrong_part(take, follow):
    series = [take() for _ in range(10)] + [take(0, "inner", snr_db=6) for _ in range(4)]
    result = follow(series, rpm=1800 * 1.15, bearing="6205")  # puts the lines at the ball's rate
    assert result.status in ("watch", "act")
    assert result.faults == []
    assert "check the speed: 1" in result.reason


def test_a_change_of_unit_is_converted(take, letters):
    def in_unit(db, unit, factor):
        return take(db, change=lambda x: factor * x, unit=unit)

    series = [take(unit="g") for _ in range(10)]
    series += [in_unit(0, "m/s2", 9.80665) for _ in range(3)]
    series += [in_unit(db, "mg", 1000) for db in (0, 0, 0, 9, 9, 9)]
    assert letters(series)[10:] == "ooooooooa"


@pytest.mark.parametrize("unit", ["mm/s", None])
def test_a_unit_that_cannot_be_converted_is_named(take, follow, unit):
    result = follow([take(unit="g") for _ in range(11)] + [take(40, unit=unit) for _ in range(4)])
    assert "".join(check.status[0] for check in result.history[10:]) == "obbbb"
    assert f"the unit is {unit or 'not stated'}, and was g" in result.reason


@pytest.mark.parametrize(
    ("rate", "change"),
    [
        (6000, lambda x: resample_poly(x, 1, 2)),
        (3000, lambda x: x[::4]),
        (30000, lambda x: resample_poly(x, 5, 2)),
    ],
    ids=["filtered", "aliased", "higher"],
)
@pytest.mark.parametrize("first", [False, True])
def test_a_change_of_sample_rate_is_no_change_of_level(take, follow, rate, change, first):
    def other(db=0):
        return replace(take(db, change=change), sample_rate=rate)

    before, after = (other, take) if first else (take, other)
    series = [before() for _ in range(10)] + [after(db) for db in [0] * 5 + [15] * 3]
    history = follow(series).history
    assert "".join(check.status[0] for check in history[10:]) == "oooooooa"
    assert "sample rate" in history[10].reason


def test_wear_after_a_change_of_sample_rate_is_found_as_at_that_rate_all_along(take, follow):
    def slower(*args, **options):
        return replace(
            take(*args, change=lambda x: resample_poly(x, 3, 4), **options), sample_rate=9000
        )

    sound = [take() for _ in range(14)] + [slower() for _ in range(4)]
    result = follow(sound + [slower(0, "outer", snr_db=-6) for _ in range(3)], **KNOWN)
    assert (result.status, result.faults) == ("watch", ["outer"])
    assert follow(sound + [slower(7) for _ in range(3)]).status == "act"


def test_a_change_of_length_is_no_change_of_level(take, letters):
    lengths = [10] * 5 + [0.1] * 5 + [1] * 5
    for durations in (lengths, lengths[::-1]):
        series = [take(duration=duration, unit="g") for duration in durations]
        assert letters(series, WEEK, baseline=5, **KNOWN) == "b" * 5 + "o" * 10


def test_a_repair_starts_a_new_baseline(take, follow):
    series = [take(db) for db in [0] * 4 + [9] * 3]
    series += [take(3, repaired=True)] + [take(3) for _ in range(7)]
    result = follow(series, baseline=4)
    assert "".join(check.status[0] for check in result.history) == "bbbbooa" + "bbbboooo"
    assert (result.status, result.since, result.faults) == ("ok", None, [])


def test_axes_that_are_recorded_one_after_the_other_are_not_mixed(take, letters):
    series = [take(12 * (i % 2), channel=f"ch{i % 2}") for i in range(12)]
    assert letters(series, baseline=4) == "b" * 8 + "o" * 4


def test_a_second_recording_on_one_day_leaves_the_first_in_its_series(take, letters):
    assert letters([take() for _ in range(4)] + [[take(), take()], take()], baseline=3) == "bbbooo"
    assert letters([take() for _ in range(4)] + [[take(9), take(9)]], WEEK, baseline=3) == "bbbow"


def test_further_recordings_with_one_date_are_repeats_and_can_warn(take, follow):
    series = [take() for _ in range(4)] + [[take(), take(9), take(9), take(9)]]
    result = follow(series, baseline=3)
    assert (len(result.history), result.status) == (5, "act")


def test_speeds_that_are_recorded_at_one_time_or_apart_are_the_same_series(take, letters):
    series = [[take(rpm=1000), take(12, rpm=1500)] for _ in range(3)]
    assert letters([*series, take(12, rpm=1500), take(rpm=1000)], baseline=3) == "bbboo"


def test_a_serial_number_or_unit_in_a_channels_name_makes_no_new_axis(take, letters):
    names = [f"X{97 + i:03}_DE ({'g' if i % 2 else 'mg'})" for i in range(5)]
    assert letters([take(channel=name) for name in names], baseline=3) == "bbboo"


@pytest.mark.parametrize("scale", [1e-20, 1e20])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_the_scale_of_a_signal_without_a_unit_does_not_matter(take, letters, scale, kind):
    series = [take(db, change=lambda x: (scale * x).astype(kind)) for db in [0] * 5 + [9] * 3]
    assert letters(series, baseline=4) == "bbbboooa"


@pytest.mark.parametrize("rate", [100, 1000])
def test_a_slow_logger_is_followed_too(letters, rate):
    noise = np.random.default_rng(0).standard_normal((8, 512))
    series = [Recording(x * (1 + 3 * (i >= 5)), rate, unit="g") for i, x in enumerate(noise)]
    assert letters(series, baseline=4, **KNOWN) == "bbbboooa"
