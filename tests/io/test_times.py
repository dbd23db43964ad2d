from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bearingfast import BearingfastError
from bearingfast.io.times import parse_times, times_in_names

MOMENTS = st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)).map(
    lambda moment: moment.replace(microsecond=0)
)
LATE = datetime(2024, 12, 31, 23, 59, 58)
"""Shows the order of day and month to the others in its column."""


@given(
    moment=MOMENTS,
    date=st.sampled_from(
        [
            "%F",
            "%Y/%m/%d",
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%d-%b-%y",
            "%a, %d %B %Y",
            "%b %d, %Y",
            "%Y年%m月%d日",
        ]
    ),
    clock=st.sampled_from([" %H:%M:%S", "T%H:%M:%S.000", ", %I:%M:%S %p", "  %H.%M.%S Uhr"]),
)
def test_any_spelling_of_a_column_reads_back(moment, date, clock):
    assert parse_times([own.strftime(date + clock) for own in (moment, LATE)]) == [moment, LATE]


@given(
    moment=MOMENTS,
    pattern=st.sampled_from(
        [
            "fan/%Y.%m.%d.%H.%M.%S",
            "fan 2/DE_1_2_%Y-%m-%d_%H-%M-%S_ch1.wav",
            "P101_%Y%m%dT%H%M%S-02.csv",
            "%Y%m%d%H%M%S_TEST.npy",
            "fan/%Y-%m-%d/%H%M%S.csv",
            "fan/%Y/%m/%d/%Hh%Mm%Ss.csv",
            "2020-01-01 trial/%d-%m-%Y %H-%M-%S.txt",
        ]
    ),
)
def test_any_spelling_in_names_reads_back(moment, pattern):
    assert times_in_names([own.strftime(pattern) for own in (moment, LATE)]) == [moment, LATE]


@pytest.mark.parametrize(
    "text",
    [
        "2024-02-01T10:30:00Z",
        "2024-02-01 16:00+05:30",
        "2024-02-01T05:30:00-0500",
        "1 Feb 2024 11:30 CET",
        "2024-02-01 12:30 UTC+2",
        "Thu Feb  1 10:30:00 UTC 2024",
        "1. Februar 2024 um 11:30 +01",
    ],
)
def test_zones_name_the_same_instant(text):
    assert parse_times([text]) == [datetime(2024, 2, 1, 10, 30, tzinfo=UTC)]


@pytest.mark.parametrize("read", [parse_times, times_in_names])
def test_a_day_and_month_that_could_be_swapped_get_a_question(read):
    texts = ["01-02-2024", "01-03-2024"]
    assert "01 February 2024 (dmy) or 02 January 2024 (mdy)" in str(read(texts)[0])
    assert read(texts, "mdy")[0] == read([*texts, "01-13-2024"])[0] == datetime(2024, 1, 2)
    assert isinstance(read([*texts, "01-13-2024", "13-01-2024"])[0], BearingfastError)


@pytest.mark.parametrize(
    "text",
    [
        "morning",
        "10:30",
        "2024-02-30",
        "2024-02-01 25:00",
        "Feb 2024",
        "2024-02-01 10:30 IST",
        "1,500",
    ],
)
def test_what_has_no_one_meaning_is_an_error_for_its_cell_alone(text):
    bad, empty, good = parse_times([text, "", "2024-02-01"])
    assert (type(bad), empty, good) == (BearingfastError, None, datetime(2024, 2, 1))


def test_numbers_are_seconds_unless_all_are_dates():
    assert parse_times(["0", "1,5", "2 000 s", "20240201"]) == [0, 1.5, 2000, 20240201]
    assert parse_times(["20240201"]) == [datetime(2024, 2, 1)]


def test_other_numbers_in_names_are_no_times():
    assert times_in_names(["acc_00001.csv", "6205_1797_12000.mat", "1_2_10.wav"]) == [None] * 3
    assert times_in_names(["fan_1706783400.wav"]) == [datetime(2024, 2, 1, 10, 30, tzinfo=UTC)]


@pytest.mark.parametrize("date", ["2025-01-15", "20250115", "15.01.2025", "15 Jan 2025"])
def test_a_serial_number_is_not_taken_for_the_date(date):
    assert times_in_names([f"SN20231104_{date}.wav"]) == [datetime(2025, 1, 15)]


def test_a_short_year_comes_first_where_the_user_says_so():
    assert parse_times(["24/02/13"], "ymd") == [datetime(2024, 2, 13)]
