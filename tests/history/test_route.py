"""Where recordings and their times come from."""

import os
from datetime import UTC, date, datetime

import numpy as np
import pytest

import bearingfast as bf
from bearingfast.history import indicators as at
from bearingfast.history import trend


def times(result):
    return [check.time for check in result.history]


def test_a_folder_has_a_point_per_subfolder_and_times_from_names_not_from_the_disk(
    take, write_wav, tmp_path
):
    for age, day in enumerate(["2024-03-02", "2023-12-24", "2024-01-15"]):
        for point in ("fan", "pump"):
            os.utime(write_wav(f"{point}/run {day}.wav", take().signal), (age, age))
    results = trend(tmp_path)
    assert {result.point for result in results} == {"fan", "pump"}
    assert times(results[0]) == [
        datetime(2023, 12, 24),
        datetime(2024, 1, 15),
        datetime(2024, 3, 2),
    ]
    assert results[0].history[0].path.name == "run 2023-12-24.wav"


def test_the_manifests_time_comes_first_then_the_files_and_then_the_names(tmp_path):
    samples = np.random.default_rng(0).standard_normal(500)
    rows = [f"2022-05-06 07:08:{i / 1000:06.3f},{x:.4f}" for i, x in enumerate(samples)]
    for name in ("a 2020-01-01.csv", "b 2020-01-02.csv"):
        (tmp_path / name).write_text("\n".join(["time,x", *rows]))
    np.save(tmp_path / "c 2020-01-03.npy", samples)
    (tmp_path / "route.csv").write_text(
        "path,time,sample_rate\na 2020-01-01.csv,2024-01-01,\nb 2020-01-02.csv,,\n"
        "c 2020-01-03.npy,,1000\n"
    )
    (result,) = trend(tmp_path / "route.csv")
    assert times(result) == [datetime(2020, 1, 3), datetime(2022, 5, 6, 7, 8), datetime(2024, 1, 1)]
    assert result.point == "route"


@pytest.mark.parametrize("listed", [False, True])
def test_a_day_and_month_that_could_be_swapped_get_a_question(take, write_wav, tmp_path, listed):
    days = ["01.02.2024", "03.01.2024"]
    for i, day in enumerate(days):
        write_wav(f"fan/{i if listed else day}.wav", take().signal)
    if listed:
        (tmp_path / "manifest.csv").write_text(
            f"path,point,time\nfan/0.wav,fan,{days[0]}\nfan/1.wav,fan,{days[1]}\n"
        )
    with pytest.raises(bf.BearingfastError, match=r"01 February 2024.*02 January 2024.*date_order"):
        trend(tmp_path)
    assert times(trend(tmp_path, date_order="dmy")[0])[0] == datetime(2024, 1, 3)
    assert times(trend(tmp_path, date_order="mdy")[0])[0] == datetime(2024, 1, 2)


def test_dates_in_the_files_headers_are_read_together(tmp_path):
    def write(name, day):
        rows = [f"{i / 1000},{x:.4f}" for i, x in enumerate(np.sin(np.arange(500) ** 2))]
        (tmp_path / name).write_text("\n".join([f"Date: {day} 10:30", "time (s),x", *rows]))

    write("a.csv", "01/02/2024")
    with pytest.raises(bf.BearingfastError, match="date_order"):
        trend(tmp_path)
    write("b.csv", "13/02/2024")
    assert times(trend(tmp_path)[0]) == [datetime(2024, 2, day, 10, 30) for day in (1, 13)]


def test_recordings_without_any_time_are_refused(take, write_wav, tmp_path):
    write_wav("fan/first.wav", take().signal)
    write_wav("fan/second.wav", take().signal)
    with pytest.raises(bf.BearingfastError, match=r"first\.wav: has no time"):
        trend(tmp_path)


def test_a_file_that_cannot_be_used_is_named_and_the_rest_are_finished(
    take, write_wav, tmp_path, caplog
):
    for day in range(1, 5):
        write_wav(f"fan/2024-01-0{day}.wav", take().signal)
    write_wav("fan/undated.wav", take().signal)
    (tmp_path / "fan/2024-01-02.wav").write_bytes(b"RIFF")
    (tmp_path / "pump").mkdir()
    (tmp_path / "pump/broken.wav").write_bytes(b"")
    pump, fan = trend(tmp_path)
    assert [check.status[0] for check in fan.history] == list("bsbb")
    assert "2024-01-02.wav" in fan.history[1].reason
    assert (pump.status, pump.history, len(pump.errors), len(fan.errors)) == ("skipped", [], 1, 2)
    assert all(name in caplog.text for name in ("2024-01-02.wav", "undated.wav", "broken.wav"))


def test_rows_of_one_point_and_time_are_its_axes_in_any_order(take, write_wav, tmp_path):
    rows = []
    for hour in range(8):
        for axis, db in (("h", 0), ("v", 14 + 9 * (hour > 4))):
            write_wav(f"{axis}{hour}.wav", take(db).signal)
            rows.append(f"{axis}{hour}.wav,fan,{3600 * hour}")
    rows.remove("h4.wav,fan,14400")
    np.random.default_rng(0).shuffle(rows)
    (tmp_path / "manifest.csv").write_text("\n".join(["path,point,time", *rows]))
    (result,) = trend(tmp_path, baseline=4)
    assert "".join(check.status[0] for check in result.history) == "bbbboooa"
    assert result.history[4].notes == ()
    assert result.rises[0].axis == "v"


def test_the_levels_of_known_tones_are_in_absolute_units():
    t = np.arange(24000) / 12000
    carrier = 0.5 * (1 + 0.2 * np.cos(2 * np.pi * 90 * t) + 0.2 * np.cos(2 * np.pi * 180 * t))
    x = 0.2 * np.sin(2 * np.pi * 50 * t) + carrier * np.sin(2 * np.pi * 3300 * t)
    (result,) = trend({"fan": [bf.Recording(x, 12000, unit="g", time=0)]})
    (sample,) = result.history[0].samples
    names = [indicator.name for indicator in at.INDICATORS]
    levels = dict(zip(names, sample.in_units(sample.levels), strict=True))
    assert levels["RMS"] == pytest.approx(x.std(), rel=0.01)
    assert levels["31-62 Hz"] == pytest.approx(0.2 / np.sqrt(2), rel=0.01)
    assert levels["velocity"] == pytest.approx(200 * 9.80665 / np.sqrt(2) / (100 * np.pi), rel=0.01)
    assert levels["regular impacts in 2000-5000 Hz"] == pytest.approx(0.1, rel=0.05)


def test_a_mapping_takes_dates_of_several_types_and_lists_of_axes(take):
    days = [date(2024, 1, 3), np.datetime64("2024-01-02"), datetime(2024, 1, 1)]
    (result,) = trend({7: [[take(time=day), take(time=day)] for day in days]})
    assert (result.point, times(result)) == ("7", [datetime(2024, 1, day) for day in (1, 2, 3)])


@pytest.mark.parametrize(
    ("facts", "options", "message"),
    [
        ([{}], {}, "has no time"),
        ([{"time": "today"}], {}, "give a datetime, or seconds"),
        ([{"time": 0}, {"time": datetime(2024, 1, 1)}], {}, "mix dates without a zone and seconds"),
        ([{"time": datetime(2024, 1, 1, tzinfo=z)} for z in (UTC, None)], {}, "with a zone and"),
        ([], {}, "needs a list of recordings"),
        ([{"time": 0}], {"baseline": 0}, "`baseline` must be a whole number"),
        ([{"time": 0}], {"baseline": 2.5}, "`baseline` must be a whole number"),
        ([{"time": 0}], {"bearing": "6309"}, "6309"),
        ([{"time": 0}], {"machine_class": "huge"}, "medium-rigid"),
        ([{"time": 0}], {"rpm": -3}, "rpm"),
        ([{"time": 0}], {"unit": "volt"}, "volt"),
        ([{"time": 0}], {"scale": 2}, "are for files"),
    ],
)
def test_bad_input_is_named(take, facts, options, message):
    with pytest.raises(bf.BearingfastError, match=message):
        trend({"fan": [take(**each) for each in facts]}, **options)


def test_a_manifests_cell_that_makes_no_sense_is_named_before_any_work(tmp_path):
    (tmp_path / "manifest.csv").write_text("path,point,time\na.wav,fan,morning\n")
    with pytest.raises(bf.BearingfastError, match=r"line 2.*morning"):
        trend(tmp_path)
