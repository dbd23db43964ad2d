"""When a point is warned, and what is said then."""

import numpy as np
import pytest

from bearingfast.datasets.simulator import simulate
from bearingfast.history import trend
from bearingfast.io import Recording

HOUR, WEEK, MONTH = 3600, 7 * 86400, 30 * 86400
KNOWN = {"rpm": 1800, "bearing": "6205"}
T = np.arange(12000) / 12000


def knock(x):
    x[6000:6600] += 10 * np.exp(-np.arange(600) / 100) * np.sin(np.arange(600))
    return x


def tone(hertz, amplitude):
    return lambda x: x + amplitude * np.sin(2 * np.pi * hertz * T)


def band_gain(*bands):
    def change(x):
        spectrum = np.fft.rfft(x)
        for low, high, db in bands:
            spectrum[low:high] *= 10 ** (db / 20)
        return np.fft.irfft(spectrum)

    return change


@pytest.mark.parametrize(
    ("db", "gap", "expected"),
    [
        (1, HOUR, "ooooo"),
        (3.5, HOUR, "oowww"),
        (3.5, MONTH, "oowww"),
        (9, HOUR, "ooaaa"),
        (9, WEEK, "waaaa"),
        (-5, HOUR, "ooooo"),
    ],
)
def test_a_rise_warns_from_its_third_recording_unless_large_and_weeks_apart(
    take, letters, db, gap, expected
):
    series = [take() for _ in range(12)] + [take(db) for _ in range(5)]
    assert letters(series, gap) == "b" * 10 + "oo" + expected


def test_it_says_since_when_what_rose_by_how_much_and_how_fast(take, follow):
    result = follow([take(0.5 * max(i - 11, 0)) for i in range(36)], gap=86400)
    first = next(check for check in result.history if check.status == "watch")
    assert (result.status, result.since) == ("act", first.time)
    assert result.act_since == next(c.time for c in result.history if c.status == "act")
    rises = {rise.indicator: rise.db for rise in result.rises}
    assert rises["RMS"] == pytest.approx(12, abs=0.2)
    assert result.db_per_day == pytest.approx(0.5, abs=0.03)
    assert result.growth == f"{7 * result.db_per_day:+.2f} dB a week"
    assert "RMS +1" in result.reason
    assert result.faults == []


def test_a_rise_in_one_band_is_found_and_named(take, follow):
    louder = band_gain((2828, 4000, 5))
    result = follow([take() for _ in range(10)] + [take(change=louder) for _ in range(6)])
    assert (result.status, result.rises[0].indicator) == ("watch", "2828-4000 Hz")
    assert result.rises[0].db == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize("fault", ["inner", "outer", "ball"])
@pytest.mark.parametrize("duration", [1.0, 0.25])
def test_the_part_is_named_where_its_lines_have_grown(take, follow, fault, duration):
    """A quarter of a second is seven turns, which is too short for `diagnose`."""
    series = [take(0, (), duration=duration) for _ in range(11)]
    series += [take(0, fault, snr_db=3, duration=duration) for _ in range(4)]
    result = follow(series, **KNOWN)
    assert result.faults == [fault]
    assert [check.faults for check in result.history] == [[]] * 13 + [[fault]] * 2


def test_the_number_of_balls_names_the_race(take, follow):
    series = [take() for _ in range(10)] + [take(0, "outer") for _ in range(3)]
    assert follow(series, rpm=1800, bearing="n_balls=9").faults == ["outer"]


def test_without_speed_or_bearing_it_gives_the_rate_of_the_impacts(take, follow):
    result = follow([take() for _ in range(10)] + [take(0, "outer", snr_db=-8) for _ in range(3)])
    assert (result.status, result.faults) == ("watch", [])
    assert result.rises[0].frequency == pytest.approx(30 * 3.5848 * 0.995, abs=1)


def test_a_sound_bearings_line_that_grows_only_with_everything_else_names_nothing(take, follow):
    def shallow(x):
        return x * (1 + 0.12 * np.cos(2 * np.pi * 107.5 * T) + 0.12 * np.cos(2 * np.pi * 215 * T))

    series = [take(db, change=shallow, duration=1) for db in [0] * 10 + [15] * 4]
    short = [Recording(r.signal[:3900], 12000) for r in series]  # keeps `diagnose` out of it
    result = follow(short, **KNOWN)
    assert (result.status, result.faults) == ("act", [])


def test_an_old_line_that_drifts_to_a_faults_rate_is_no_damage(take, letters):
    def line(hertz):
        swell = 1 + 0.2 * np.cos(2 * np.pi * hertz * T) + 0.2 * np.cos(4 * np.pi * hertz * T)
        return lambda x: x * swell

    series = [take(change=line(153.5 if i < 10 else 156.5)) for i in range(15)]  # inner: 162.5
    assert letters(series, **KNOWN) == "b" * 10 + "o" * 5


def test_blows_once_per_turn_are_not_called_a_fault_whose_rate_is_a_harmonic(take, follow):
    def loose(x):
        ring = np.exp(-np.arange(40) / 8) * np.sin(1.7 * np.arange(40))
        return x + np.convolve(np.arange(x.size) % 400 == 0, ring, "same")

    series = [take() for _ in range(10)] + [take(change=loose) for _ in range(4)]
    result = follow(series, rpm=1800, bearing="6203")  # 3.05, 3.99 and 4.95 per turn
    assert result.status in ("watch", "act")
    assert result.faults == []


@pytest.mark.parametrize("gap", [HOUR, MONTH])
@pytest.mark.parametrize("place", [1, 5, 12])
def test_one_knock_raises_nothing(take, follow, gap, place):
    series = [take(change=knock if i == place else None, unit="g") for i in range(15)]
    history = follow(series, gap, **KNOWN).history
    assert "".join(check.status[0] for check in history) == "b" * 10 + "o" * 5
    assert "knock" in history[place].reason


def test_a_knock_in_every_recording_warns(take, follow):
    result = follow([take(change=knock if i >= 10 else None) for i in range(14)], WEEK)
    assert "".join(check.status[0] for check in result.history[10:]) == "ooww"
    assert result.rises[0].indicator == "knocks"


def test_a_fault_that_shows_in_every_other_recording_warns(take, letters):
    series = [take(14 * (i >= 10 and i % 2 == 0)) for i in range(18)]
    assert letters(series)[10:] == "oooowwww"
    assert letters(series, WEEK)[10:] == "wowwwwww"


def test_a_third_recording_far_over_the_first_two_is_noted_and_left_out(take, follow, letters):
    series = [take(), take(), *(take(20) for _ in range(3))]
    result = follow(series[:3], MONTH)
    assert (result.status, result.tone) == ("baseline", "unsure")
    assert "measure again" in result.reason
    assert letters(series, MONTH) == "bbbwa"


def test_a_baseline_with_impacts_is_noted_without_a_bearing(take, follow):
    result = follow([take(0, "outer", snr_db=6) for _ in range(4)], baseline=3, rpm=1800)
    assert (result.status, result.tone) == ("ok", "unsure")
    assert "sharp impacts" in result.reason


def test_a_much_quieter_point_is_noted(take, follow):
    assert "mounting" in follow([take(db) for db in (0, 0, 0, -9)], baseline=3).notes[0]


def test_one_bad_recording_raises_nothing(take, letters):
    series = [take(30, "inner") if i in (12, 16) else take() for i in range(20)]
    assert letters(series, **KNOWN) == "b" * 10 + "o" * 10


def test_a_sudden_rise_that_the_next_round_does_not_confirm_is_withdrawn(take, follow):
    history = follow([take(12 * (i == 11)) for i in range(14)], WEEK).history
    assert [check.status for check in history[10:]] == ["ok", "watch", "ok", "ok"]
    assert "measure again" in history[11].reason


@pytest.mark.parametrize("place", [0, 1, 2])
def test_one_bad_recording_among_the_first_three_does_not_blind_the_baseline(take, letters, place):
    series = [take(15 * (i == place)) for i in range(3)] + [take(), take(9), take(9)]
    assert letters(series, MONTH) == "bbbbwa"


def test_a_level_that_hovers_at_its_limit_does_not_flicker(take, letters):
    hovering = np.tile([3, 3, 3, 1.2, 1.2, 1.2, 1.2], 4)
    assert letters([take(db) for db in [0] * 10 + [*hovering]])[10:] == "oo" + "w" * 26
    assert letters([take(db) for db in [0] * 10 + [*(hovering + 4)]])[10:] == "oo" + "a" * 26


def test_a_warning_ends_with_the_third_normal_recording(take, follow):
    result = follow([take(db) for db in [0] * 10 + [9] * 4 + [0] * 4])
    assert "".join(check.status[0] for check in result.history[10:]) == "ooaaaaoo"
    assert (result.status, result.since) == ("ok", None)


def test_running_in_delays_a_warning_but_does_not_hide_it(take, follow):
    moved = band_gain((1414, 2000, -3), (4000, 5657, 5))
    series = [take() for _ in range(10)] + [take(change=moved) for _ in range(45)]
    early = follow(series[:25])
    assert (early.status, early.tone) == ("ok", "unsure")
    assert "running-in" in early.reason
    assert follow(series).status == "watch"
    assert follow(series[:18], WEEK).status == "watch"


def test_a_fall_in_one_band_does_not_delay_a_louder_machine(take, letters):
    moved = band_gain((1414, 2000, -15))
    assert (
        letters([take() for _ in range(10)] + [take(5, change=moved) for _ in range(3)])[-1] == "w"
    )


def test_a_tone_that_slips_across_the_edge_of_a_band_is_no_rise(take, letters):
    series = [take(change=tone(990 if i < 10 else 1010, 0.5)) for i in range(20)]
    assert letters(series, WEEK) == "b" * 10 + "o" * 10


def test_a_status_depends_on_no_later_recording(take, follow):
    series = [take(max(i - 12, 0), "outer" * (i > 15) or (), unit="g") for i in range(24)]
    whole = follow(series, **KNOWN).history
    for n in (1, 3, 7, 14, 18):
        assert follow(series[:n], **KNOWN).history == whole[:n]


def test_three_monthly_recordings_are_enough(take, follow, letters):
    assert follow([take() for _ in range(3)], MONTH).status == "baseline"
    assert letters([take(), take(), take(), take(10)], MONTH) == "bbbw"
    assert letters([take(), take(), take(), take(1)], MONTH, baseline=3) == "bbbo"


@pytest.mark.parametrize("size", [1, 2])
def test_a_shorter_baseline_works_too(take, letters, size):
    series = [take(), take(), take(), take(12), take(12)]
    assert letters(series, MONTH, baseline=size) == ("b" * size + "oo")[:3] + "wa"


def test_a_recording_that_warns_stays_out_of_the_baseline(take, follow):
    result = follow([take() for _ in range(4)] + [take(10) for _ in range(12)])
    assert "".join(check.status[0] for check in result.history) == "bbbbwwaaaaaaaaaa"
    assert {rise.indicator: rise.db for rise in result.rises}["RMS"] == pytest.approx(10, abs=0.2)


def test_a_baseline_that_already_shows_a_fault_says_so_and_warns_from_the_fourth(take, follow):
    series = [take(0, "outer") for _ in range(30)]
    early = follow(series[:3], **KNOWN)
    assert (early.status, early.faults, early.tone) == ("baseline", ["outer"], "unsure")
    result = follow(series, **KNOWN)
    assert "".join(check.status[0] for check in result.history) == "bbb" + "w" * 27
    assert result.faults == ["outer"]
    assert all("baseline already shows outer race" in check.reason for check in result.history)


@pytest.mark.parametrize(
    ("mm_s", "zone", "expected"), [(3.6, "C", "b" * 10 + "oo"), (6, "D", "bbbwwaaaaaaa")]
)
def test_a_baseline_in_zone_c_says_so_and_zone_d_warns(take, follow, mm_s, zone, expected):
    amplitude = mm_s / 1000 * np.sqrt(2) * 2 * np.pi * 50 / 9.80665
    series = [take(-10, change=tone(50, amplitude), unit="g") for _ in range(12)]
    result = follow(series, machine_class="medium-rigid")
    assert "".join(check.status[0] for check in result.history) == expected
    assert f"baseline is already in zone {zone}" in result.reason
    assert result.tone != "good"


def test_a_velocity_too_high_for_any_class_is_noted_without_one(take, follow):
    result = follow([take(change=tone(50, 1), unit="g") for _ in range(4)], baseline=3)  # 22 mm/s
    assert (result.status, result.tone) == ("ok", "unsure")
    assert "too high" in result.reason


def test_any_axis_can_warn_and_is_named(take, follow):
    series = [
        [take(9 * (axis == "y" and i >= 10), channel=axis) for axis in "xyz"[:: (-1) ** i]]
        for i in range(14)
    ]
    result = follow(series)
    assert (len(result.history), result.status) == (14, "act")
    assert {rise.axis for rise in result.rises} == {"y"}


def test_points_are_ranked_and_the_first_to_move_on_an_asset_is_named(take):
    def point(start, db, asset, **facts):
        return [take(db * (i >= start), time=i * HOUR, asset=asset, **facts) for i in range(20)]

    dead = [take(change=np.zeros_like if i > 12 else None, time=i * HOUR) for i in range(20)]
    plant = {
        "sound": point(99, 0, "pump"),
        "dead": dead,
        "early": point(11, 4, "pump"),
        "late": point(15, 10, "pump"),
        "alone": point(12, 3, "fan"),
    }
    results = trend(plant)
    assert [result.point for result in results] == ["late", "early", "alone", "dead", "sound"]
    assert [result.moved_first for result in results] == [("early",), ("early",), (), (), ()]
    assert "early moved first on pump" in str(results[0])


def test_sound_machines_whose_sensors_are_remounted_each_week_are_hardly_ever_warned():
    rng = np.random.default_rng(0)
    plant = {
        machine: [
            Recording(x * 10 ** (rng.normal() / 20), 12000, time=week * WEEK + rng.uniform(0, 2e5))
            for week, x in enumerate(simulate(duration=20, seed=machine).reshape(40, -1))
        ]
        for machine in range(20)
    }
    statuses = [check.status for result in trend(plant) for check in result.history]
    assert "act" not in statuses
    assert statuses.count("watch") <= 0.01 * len(statuses)
