"""Delimited text as instruments, spreadsheets and people write it."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bearingfast import BearingfastError, read
from bearingfast.io import read_channels
from bearingfast.io.text import source

N, RATE = 600, 12000
X, Y = np.random.default_rng(0).normal(size=(2, N)).round(5)
T = np.arange(N) / RATE
START = datetime(2024, 2, 1, 23, 59, 59, 980000)


def rows(pattern, *, comma=False):
    stamps = (START + timedelta(seconds=t) for t in T)
    lines = [
        pattern.format(i=i, t=t, ms=t * 1e3, us=t * 1e6, epoch=1.7e9 + t, at=at, x=x, y=y)
        for i, (t, at, x, y) in enumerate(zip(T, stamps, X, Y, strict=True))
    ]
    return "".join(f"{line.replace('.', ',') if comma else line}\n" for line in lines)


@pytest.fixture(params=["small", "large"])
def save(request, tmp_path, monkeypatch):
    """Writes a file, which is then also read as a large one is: in blocks."""
    if request.param == "large":
        monkeypatch.setattr(source, "BLOCK_BYTES", 2000)

    def write(text, encoding="utf-8", name="data.csv"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


CLEAN = "time,x\n" + rows("{t:.8f},{x}")
STATES_ITS_RATE = {
    "clean": CLEAN,
    "semicolons and decimal commas": "Zeit [s];x\n" + rows("{t:.8f};{x}", comma=True),
    "tabs and decimal commas": "t\tx\n" + rows("{t:.8f}\t{x}", comma=True),
    "spaces and decimal commas": "t x\n" + rows("{t:.8f} {x}", comma=True),
    "bars": "time|x\n" + rows("{t:.8f}|{x}"),
    "aligned": "  Time (s)     Accel x (g)\n" + rows("  {t:12.8f} {x:12.5f}  "),
    "aligned with tabs": "time\t\tx\n" + rows("{t:.8f}\t\t{x:9.5f}"),
    "savetxt": "# time x\n" + rows("{t:.18e} {x:.18e}"),
    "fortran": rows(" {t:.8E} {x:.8E}").replace("E", "D"),
    "quoted": '"time","x"\n' + rows('"{t:.8f}","{x}"'),
    "quoted decimal commas": "time,x\n" + rows('"{t:.8f}","{x}"', comma=True),
    "padded": "time , x\n" + rows("{t:.8f} , {x:+} "),
    "comma and tab": "time,\tx\n" + rows("{t:.8f},\t{x}"),
    "trailing separators": "time,x,\n" + rows("{t:.8f},{x},") + ",,\n,,\n",
    "empty first column": ",time,x\n" + rows(",{t:.8f},{x}"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": CLEAN.replace("\n", "\n\n  \n", 5) + "\n\n",
    "titles": "Pump 7, drive end\nDate: 2024-02-01 12:00:00\nGain,10\n\n" + CLEAN,
    "a long header": "".join(f"setting {i},{i * 0.5}\n" for i in range(3000)) + CLEAN,
    "a footer": CLEAN + "End of data\n",
    "a sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "a units row": "Time,Accel\nms,m/s^2\n" + rows("{ms:.5f},{x}"),
    "settings under the names": "Time,Accel\nGain,100\nUnit,g\n" + rows("{t:.8f},{x}"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "no header": rows("{t:.8f},{x}"),
    "time last": "x,time\n" + rows("{x},{t:.8f}"),
    "time in another language": "Aika,x\n" + rows("{t:.8f},{x}"),
    "milliseconds": "time_ms,x\n" + rows("{ms:.4f},{x}"),
    "whole microseconds": "Time (µs),x\n" + rows("{us:.0f},{x}"),
    "coarse seconds": "time,x\n" + rows("{t:.4f},{x}"),
    "short digits": "time,x\n" + rows("{t:.4g},{x}"),
    "unix time": "timestamp,x\n" + rows("{epoch:.6f},{x}"),
    "iso timestamps": "when,x\n" + rows("{at:%Y-%m-%dT%H:%M:%S.%f},{x}"),
    "zoned timestamps": "when,x\n" + rows("{at:%Y-%m-%d %H:%M:%S.%f}+01:00,{x}"),
    "american timestamps": "when,x\n" + rows("{at:%m/%d/%Y %I:%M:%S.%f %p},{x}"),
    "german timestamps": "Datum;x\n" + rows("{at:%d-%m-%Y %H:%M:%S.%f};{x}", comma=True),
    "date and time apart": rows("{at:%Y-%m-%d} {at:%H:%M:%S.%f} {x}"),
    "coarse stamps beside seconds": "time,stamp,x\n" + rows("{t:.8f},{at:%H:%M:%S},{x}"),
    "pandas' index": ",time,x\n" + rows("{i},{t:.8f},{x}"),
    "pandas' numbered header": "0,1\n" + rows("{t:.8f},{x}"),
    "r's row names": '"time","x"\n' + rows('"{i}",{t:.8f},{x}'),
    "numbered columns": "1,2\n" + rows("{t:.8f},{x}"),
    "pandas' durations": ",x\n" + rows("0 days 00:00:0{t:.9f},{x}"),
    "numbers above the names": "Channels\t1\n1\t12000\n\nTime\tx\n" + rows("{t:.8f}\t{x}"),
    "an oscilloscope": "X,CH1,Increment\nSequence,Volt,8.333333e-05\n" + rows("{i},{x},"),
    "a text column": "time,x,state\n" + rows("{t:.8f},{x},running"),
    "a text column first": "machine,time,x\n" + rows("pump 7,{t:.8f},{x}"),
    "rate in a comment": "# fs = 12000 Hz\n" + rows("{x}"),
    "rate in kHz": "Sampling frequency: 12 kHz\naccel\n" + rows("{x}"),
    "rate with a unit in its name": "Sample Rate (kHz),12\nx\n" + rows("{x}"),
    "rate with thousands": "Sample rate: 12,000 Hz\n" + rows("{x}"),
    "rate with german thousands": "Abtastrate;12.000 Hz\nx;\n" + rows("{x};", comma=True),
    "rate among settings": "# rpm=1797, sample_rate=12000, gain=2\n" + rows("{x}"),
    "rate in json": '# {"rpm": 1797, "fs": 12000.0}\n' + rows("{x}"),
    "rate under its name": "rpm,fs,gain\n1797,12000,2\n\nx\n" + rows("{x}"),
    "step in the header": "Sample Interval,8.333333e-05\nindex,x\n" + rows("{i},{x}"),
    "rate as a column": "x,fs\n" + rows("{x},12000"),
    "numbered columns over decimal commas": "0;1\n" + rows("{t:.8f};{x}", comma=True),
    "settings with digits in their names": "Firmware v1.2,3\n" + rows("{t:.8f},{x}"),
    "counts under the names": f"Time\tx\ns\tg\n{N}\t{N}\n" + rows("{t:.8f}\t{x}"),
    "a remark beside the first row": "t,x\n" + rows("{t:.8f},{x}").replace("\n", ",,cold\n", 1),
    "a dotted date column": "Datum;Zeit;x\n" + rows("01.02.2024;{at:%H:%M:%S.%f};{x}"),
    "rate above one row": "fs=12000\n" + ",".join(map(str, X)),
    "signals in rows": ",".join(f"{t:.8f}" for t in T) + "\n" + ",".join(map(str, X)) + "\n",
}
STATES_NO_RATE = {
    "one column": rows("{x}"),
    "one named column": "Acceleration, g\n" + rows("{x}"),
    "one named column of decimal commas": "Beschleunigung\n" + rows("{x}", comma=True),
    "one quoted column of decimal commas": rows('"{x}"', comma=True),
    "pandas' name for one column": "0\n" + rows("{x:.6f}"),
    "counts above the name": f"{N}\n1\naccel\n" + rows("{x}"),
    "commas between lines": rows("{x:.5f},").rstrip(",\n"),
    "a full scale": "FS: 16 g\n" + rows("{x}"),
    "a blank row": rows("{x}").replace("\n", "\n\n", 1),
    "a counter": "sample,x\n" + rows("{i},{x}"),
    "a counter named time": "time,x\n" + rows("{i},{x}"),
    "pandas' series": ",0\n" + rows("{i},{x}"),
    "a signal named time": "DE_time\n" + rows("{x}"),
    "a count as title": f"{N}\n" + rows("{x}"),
    "a title that mentions spectra": "Waveform for FFT\n" + rows("{x}"),
    "a quoted blank row under a title": 'Pump 7\n""\nx\n' + rows("{x}"),
    "a date as title": "01.02.2024\n" + rows("{x}"),
    "pandas' index of every fourth row": ",x\n"
    + "".join(f"{4 * i},{x}\n" for i, x in enumerate(X)),
    "pandas' one row": f",{','.join(map(str, range(N)))}\n0,{','.join(map(str, X))}\n",
    "a shaft angle": "Angle (deg),x\n" + rows("{ms:.4f},{x}"),
    "a rate that may be in kHz": "fs = 12\n" + rows("{x}"),
    "one row": ",".join(map(str, X)),
    "one row of decimal commas": ";".join(map(str, X)).replace(".", ",") + "\r\n",
}


@pytest.mark.parametrize("case", STATES_ITS_RATE)
def test_every_spelling_gives_the_samples_and_rate_of_the_clean_file(case, save):
    recording = read(save(STATES_ITS_RATE[case]))
    np.testing.assert_allclose(recording.signal, X, rtol=1e-15)
    assert recording.sample_rate == pytest.approx(RATE, rel=1e-3 if "coarse" in case else 0)


@pytest.mark.parametrize("case", STATES_NO_RATE)
def test_a_rate_is_never_assumed(case, save):
    path = save(STATES_NO_RATE[case])
    np.testing.assert_array_equal(read(path, sample_rate=RATE).signal, X)
    with pytest.raises(BearingfastError, match="`sample_rate`"):
        read(path)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
)
def test_encodings_keep_names_and_units(encoding, save):
    text = "Größe: 20 °C\r\nZeit (µs);Côté (m/s²);y\r\n" + rows("{us:.3f};{x};{y}\r", comma=True)
    recording = read(save(text, encoding), channel="Côté")
    np.testing.assert_array_equal(recording.signal, X)
    assert (recording.channel, recording.sample_rate) == ("Côté (m/s²)", RATE)


@pytest.mark.parametrize("encoding", ["gbk", "cp1251", "cp932"])
def test_a_header_in_another_script_does_not_hide_the_samples(encoding, save):
    header = {"gbk": "时间,加速度", "cp1251": "Время,Ускорение", "cp932": "時間,加速度センサ"}
    recording = read(save(f"{header[encoding]}\n" + rows("{t:.8f},{x}"), encoding))
    np.testing.assert_array_equal(recording.signal, X)


@pytest.mark.parametrize(
    ("text", "decimal", "channel", "expected"),
    [
        ("1,5\n2,25\n1,75\n", "comma", None, [1.5, 2.25, 1.75]),
        ("1,5\n2,25\n1,75\n", "point", 1, [5, 25, 75]),
        ("x;y\n1,500;2,250\n3,125;1,000\n", "comma", "x", [1.5, 3.125]),
        ("x;y\n1,500;2,250\n3,125;1,000\n", "point", "x", [1500, 3125]),
    ],
)
def test_two_readings_are_named_and_an_option_decides(text, decimal, channel, expected, save):
    with pytest.raises(BearingfastError, match=r"either .* or .*`decimal` comma"):
        read(save(text), sample_rate=RATE, channel=channel)
    recording = read(save(text), sample_rate=RATE, channel=channel, decimal=decimal)
    assert recording.signal.tolist() == expected


def test_two_named_columns_of_whole_numbers_are_two_channels(save):
    assert read(save("x,y\n1,5\n2,25\n"), sample_rate=1, channel="y").signal.tolist() == [5, 25]


@pytest.mark.parametrize("text", ['x\n"1,234.5"\n-7.25\n', "x;\n1.234,5;\n-7,25;\n"])
def test_thousands_marks_are_dropped(text, save):
    assert read(save(text), sample_rate=RATE).signal.tolist() == [1234.5, -7.25]


def test_a_comma_in_both_roles_is_refused(save):
    with pytest.raises(BearingfastError, match="both between columns and as the decimal mark"):
        read(save(rows("{x},{y}", comma=True)), sample_rate=RATE, channel=1)


@pytest.mark.parametrize("line", [2, 3, 300, N])
@pytest.mark.parametrize("cell", ["", "n/a", "NaN", "inf", "#DIV/0!", "overload", "0.1.2", "(0.5)"])
def test_a_bad_cell_is_reported_with_its_line(cell, line, save):
    lines = ("time,x,y\n" + rows("{t:.8f},{x},{y}")).splitlines()
    time, _, y = lines[line - 1].split(",")
    lines[line - 1] = f"{time},{cell},{y}"
    path = save("\n".join(lines) + "\n")
    with pytest.raises(BearingfastError, match=f"data.csv: line {line}: column 2"):
        read(path, channel="x")
    np.testing.assert_array_equal(read(path, channel="y").signal, Y)


@pytest.mark.parametrize("title", ["", "x\n"])
@pytest.mark.parametrize("cell", ["nan", '""', "OVERLOAD"])
def test_a_missing_first_sample_is_no_title(cell, title, save):
    with pytest.raises(BearingfastError, match=f"line {1 + bool(title)}: "):
        read(save(f"{title}{cell}\n" + rows("{x}")), sample_rate=RATE)


@pytest.mark.parametrize(
    ("first", "said"), [("6205", "title"), ("0.125 (?)", "title"), ("0", "sample")]
)
def test_a_doubtful_first_line_is_mentioned_once(first, said, save, caplog):
    path = save(f"{first}\n" + rows("{x}"))
    lengths = [len(read(path, sample_rate=RATE).signal) for _ in range(2)]
    assert lengths == [N + (said == "sample")] * 2
    assert caplog.text.count(f"is taken as a {said}") == 1


@pytest.mark.parametrize("first", ["{y}", "{t}", "{at:%X.%f}"])
@pytest.mark.parametrize("cell", ["about 0.5", "\uff10\uff0e\uff15"])
def test_a_first_row_with_words_around_its_number_is_no_title(first, cell, save):
    text = "t,x\n" + rows(first + ",{x}").replace(str(X[0]), cell, 1)
    with pytest.raises(BearingfastError, match="line 2: column 2"):
        read(save(text), sample_rate=RATE, channel="x")


def test_pandas_numbers_above_single_precision_or_counts_are_no_samples(save):
    singles = (X / 3).astype(np.float32)
    path = save("0\n" + "".join(f"{x!s}\n" for x in singles))
    np.testing.assert_array_equal(read(path, sample_rate=RATE).signal.astype(np.float32), singles)
    path = save("0,1,2\n" + rows("{x:.0f},{y:.0f},7").replace("-0", "0"))
    assert read(path, sample_rate=RATE, channel=2).signal.tolist() == [7] * N


def test_thousands_points_among_whole_numbers_are_not_read_as_fractions(save):
    path = save("x;y\n" + "346;1\n-1.022;2\n1.500;3\n")
    with pytest.raises(BearingfastError, match=r"thousands.*`decimal` comma"):
        read(path, sample_rate=RATE, channel="x")
    signal = read(path, sample_rate=RATE, channel="x", decimal="comma").signal
    assert signal.tolist() == [346, -1022, 1500]


@pytest.mark.parametrize("separator", ",;")
def test_the_decimal_option_of_a_whole_folder_spares_a_file_without_doubt(separator, save):
    path = save(rows(f"{{t:.8f}}{separator}{{x}}"))
    np.testing.assert_array_equal(read(path, decimal="comma").signal, X)


def test_points_further_down_a_file_of_decimal_commas_are_reported(save):
    path = save("x;y\n" + rows("{x};{y}", comma=True) * 4 + rows("{x};{y}"))
    with pytest.raises(BearingfastError, match=f"line {4 * N + 2}: column 1"):
        read(path, sample_rate=RATE, channel="x")


def test_a_long_silence_does_not_hide_the_decimal_comma(save):
    path = save("x;y\n" + "0;0\n" * 20_000 + rows("{x};{y}", comma=True))
    np.testing.assert_array_equal(read(path, sample_rate=RATE, channel="x").signal[20_000:], X)


@pytest.mark.parametrize("turns", ["xy", "012"])
def test_channels_that_take_turns_are_not_read_as_one(turns, save):
    text = "time,axis,value\n" + rows("\n".join(f"{{t:.8f}},{turn},{{x}}" for turn in turns))
    with pytest.raises(BearingfastError, match="take turns"):
        read(save(text), channel="value")


@pytest.mark.parametrize("clock", ["{t:.2f}", "{epoch:.0f}"])
def test_an_unnamed_clock_with_few_digits_is_no_channel(clock, save):
    recording = read(save(rows(clock + "\t{x}")), sample_rate=RATE, channel=0)
    np.testing.assert_array_equal(recording.signal, X)


def test_timestamps_that_excel_cut_to_minutes(save):
    text = "".join(f"01/02/2024 10:{(i + 70) // 120:02d},{x}\n" for i, x in enumerate(X))
    assert read(save(text)).sample_rate == 2


@pytest.mark.parametrize("cell", ["nan", '""', "oops", "1,5"])
def test_a_bad_cell_in_a_lone_column_is_reported(cell, save):
    lines = rows("{x}").splitlines()
    lines[4] = cell
    with pytest.raises(BearingfastError, match="line 5: "):
        read(save("\n".join(lines)), sample_rate=RATE)


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("row", ["0.5,0.25", "0.5,0.25,1.5,2.5"])
def test_a_row_with_too_few_or_too_many_cells_is_reported(row, separator, save):
    lines = rows("{x},{y},{y}").splitlines()
    lines[99] = row
    with pytest.raises(BearingfastError, match=r"line 100: has \d cell"):
        read(save("\n".join(lines).replace(",", separator)), sample_rate=RATE, channel=0)


def test_a_column_may_end_before_the_others_and_that_is_said(save, caplog):
    lines = ("x,y\n" + rows("{x},{y}")).splitlines()
    lines[101:] = [line.split(",")[0] + "," for line in lines[101:]]
    path = save("\n".join(lines) + "\n")
    np.testing.assert_array_equal(read(path, sample_rate=RATE, channel="y").signal, Y[:100])
    assert "line 102" in caplog.text
    np.testing.assert_array_equal(read(path, sample_rate=RATE, channel="x").signal, X)


@pytest.mark.parametrize("cut", [2, 4, 9, 12])
def test_a_file_cut_inside_a_row_invents_no_sample(cut, save):
    with pytest.raises(BearingfastError, match="cut short"):
        read(save(("time,x\n" + rows("{t:.8f},{x:.5f}"))[:-cut]))


def test_a_given_rate_that_clashes_is_reported(save):
    with pytest.raises(BearingfastError, match=r"48000 Hz clashes .* 12000 Hz"):
        read(save(CLEAN), sample_rate=48000)


def test_time_without_a_unit_that_could_be_milliseconds_is_not_guessed(save):
    path = save("time,x\n" + rows("{ms:.6f},{x}"))
    with pytest.raises(BearingfastError, match=r"12 Hz .* in s or 12000 Hz .* in ms"):
        read(path)
    assert read(path, sample_rate=RATE).sample_rate == RATE


def test_a_clock_of_whole_seconds_gives_the_rate_between_its_ticks(save):
    text = "".join(f"12:00:{(i + 70) // 100:02d},{x}\n" for i, x in enumerate(X))
    assert read(save(text)).sample_rate == 100


@pytest.mark.parametrize("header", ["", "DE_time,FE_time\n"])
def test_a_slow_wave_is_not_taken_for_time(header, save):
    wave = np.sin(2 * np.pi * 5 * T)
    path = save(header + "".join(f"{w},{x}\n" for w, x in zip(wave, X, strict=True)))
    np.testing.assert_array_equal(read(path, sample_rate=RATE, channel=0).signal, wave)


def test_excels_serial_dates_are_days(save):
    text = "".join(f"{45323.5 + i / 1000 / 86400:.10f},{x}\n" for i, x in enumerate(X))
    assert read(save("Time,x\n" + text)).sample_rate == 1000


def test_each_channel_follows_its_own_time_column(save):
    text = "".join(
        f"{i / 1000},{x},{i / 500},{y}\n" for i, x, y in zip(range(N), X, Y, strict=True)
    )
    path = save("time_a,a,time_b,b\n" + text)
    assert [read(path, channel=name).sample_rate for name in "ab"] == [1000, 500]


@pytest.mark.parametrize("header", ["Frequency (Hz),Amplitude", "f,psd", "Freq\tMag"])
def test_a_spectrum_is_refused(header, save):
    text = header + "\n" + rows("{ms:.4f}" + ("," if "," in header else "\t") + "{x}")
    with pytest.raises(BearingfastError, match="spectrum"):
        read(save(text), sample_rate=RATE)


@pytest.mark.parametrize(
    "text",
    [
        "FFT amplitude\n" + rows("{x}").replace("-", ""),
        "Hz,dB\n" + "".join(f"{1.1**i},{X[i]}\n" for i in range(99)),
    ],
    ids=["by its name", "on a logarithmic axis"],
)
def test_a_spectrum_without_an_even_axis_is_refused(text, save):
    with pytest.raises(BearingfastError, match="spectrum"):
        read(save(text), sample_rate=RATE)


@pytest.mark.parametrize("text", ["time,x\n", "\n\n", "just some words\n" * 3])
def test_text_without_numbers_is_refused(text, save):
    with pytest.raises(BearingfastError, match="no rows of numbers"):
        read(save(text), sample_rate=RATE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_blocks_join_without_a_seam_and_keep_line_numbers(encoding, save):
    recording = read(save(STATES_ITS_RATE["iso timestamps"], encoding))
    np.testing.assert_array_equal(recording.signal, X)
    assert recording.sample_rate == RATE
    lines = STATES_ITS_RATE["blank rows"].split("\n")
    lines[500] = lines[500].split(",")[0] + ","
    with pytest.raises(BearingfastError, match="line 501: column 2 is empty"):
        read(save("\n".join(lines), encoding))


@given(
    values=st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=40),
    style=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    number=st.sampled_from(["{!r}", "{:.4f}", "{:.6e}", "{:+.5E}"]),
    title=st.sampled_from(["", "Rig 3\n\n", "Exported 2024-02-01, 12:00\n"]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_table_reads_back_exactly(values, style, number, title, end, tmp_path_factory):
    cells = [number.format(value) for value in values]
    lines = [f"a{style[0]}b", *(f"7.5{style[0]}{cell}".replace(".", style[1]) for cell in cells)]
    path = tmp_path_factory.mktemp("table") / "data.txt"
    path.write_bytes((title + "\n".join(lines) + "\n").replace("\n", end).encode())
    assert read(path, sample_rate=1, channel="b").signal.tolist() == list(map(float, cells))


@given(text=st.text(alphabet='0123456789.,;:-e \t\r\n"#xt', max_size=200))
def test_any_text_gives_finite_samples_or_a_considered_error(text, tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "data.csv"
    path.write_bytes(text.encode())
    try:
        outcome = read(path, sample_rate=RATE, channel=0).signal
    except BearingfastError as error:
        outcome = error
    if isinstance(outcome, BearingfastError):
        assert outcome.__cause__ is None
    else:
        assert np.isfinite(outcome).all()


TWO = rows("{t:.8f},{x},{y}")
NAMES_OVER_COLUMNS = {
    "a tag before the names": ";Headers, time,a,b\n" + TWO,
    "an unknown tag before the time": "$HDR,time,a,b\n" + TWO,
    "a tag, and a separator after each row": "Headers,time,a,b\n" + rows("{t:.8f},{x},{y},"),
    "a tag without a time, and a separator after each row": "Names:,a,b\n" + rows("{x},{y},"),
    "a tag, and a last column without a name": "Headers,time,a,b\n" + rows("{t:.8f},{x},{y},{x}"),
    "a tag among blanks": "# Columns: time a b\n" + TWO.replace(",", " "),
    "no name for the time": "a,b\n" + TWO,
    "no name for the time, among blanks": "a b\n" + TWO.replace(",", "  "),
    "no name for the counter": "time,a,b\n" + rows("{i},{t:.8f},{x},{y}"),
    "one name for date and time": "Timestamp,a,b\n" + rows("{at:%Y-%m-%d},{at:%X.%f},{x},{y}"),
    "a name for a time that is not there": "time,a,b\n" + rows("{x},{y}"),
    "a name for a remark": "a,b,Comment\n" + rows("{x},{y}"),
    "a name for a remark and none for the time": "a,b,Comment\n" + TWO,
    "a name too many behind the time": "time,a,b,Marker\n" + TWO,
    "a name too few behind the time": "time,a,b\n" + rows("{t:.8f},{x},{y},{x}"),
    "an empty last column": "a,b,c\n" + rows("{x},{y},"),
    "a separator after the names": "time,a,b,\n" + TWO,
    "a legend above settings": "Legend,a,b\nOn/Off,ON,ON\nGain,1,2\n\nTime and Data\n" + TWO,
    "a legend without a cell for the time": "Legend,time,a,b\nUnits,s,g,g\n" + TWO,
    "a separator before the names": ",a,b\n" + rows("{x},{y}"),
    "a comment's mark as a tag": "#,a,b\n" + rows("{x},{y},"),
    "commas in the names": "Time, s,a, g,b, g\n" + TWO,
    "no unit for a column of text": "a,b,state\ng,g,\n" + rows("{x},{y},OK"),
    "no unit for the time or the last": "UTC,a,b,n\n,g,g,\n" + rows("{at:%X.%f},{x},{y},{y}"),
    "letters that are no series": "k,a,b,temp\n" + rows("{i},{x},{y},20"),
    "a chart's axes": "x,y,a,b,status\n" + rows("{t:.8f},{y},{x},{y},0"),
    "a tag in the first name": "Columns: a,b\n" + rows("{x},{y}"),
    "a setting called name above": "Name,pump,north\nu,a,b\n" + rows("{y},{x},{y}"),
    "names apart from their values": rows("a: {x} b: {y}"),
    "a row of groups above": "Details,Values,\ntime,a,b\n" + TWO,
    "a serial monitor": "10:00:00.000 -> a,b\n" + rows("{at:%X.%f} -> {x},{y}"),
    "names in the cells": rows("a:{x},b:{y}"),
    "names and units in the cells": rows("a = {x} g; b = {y} g"),
    "units in the cells": "time,a,b\n" + rows("{t:.8f} s,{x} g,{y}g"),
    "units between blanks": "a b\n" + rows("{x} g {y} g"),
}


@pytest.mark.parametrize("case", NAMES_OVER_COLUMNS)
def test_names_do_not_slide_against_columns(case, save):
    a, b = read_channels(save(NAMES_OVER_COLUMNS[case]), ["a", "b"], sample_rate=RATE)
    np.testing.assert_array_equal([a.signal, b.signal], [X, Y])


@pytest.mark.parametrize(
    "text",
    [
        "Rig,a,b\n" + rows("{x},{y}"),
        "Rig,a,b\n" + rows("{x},{y},"),
        "a,b\n" + rows("{x},{y},{y}"),
        "Legend,a,b,c\n" + TWO,
        "a,b,status\n" + TWO,
        "time,a,b,status\n" + rows("{i},{t:.8f},{x},{y}"),
        "a,b,status\n" + rows("$ACC,{x},{y}"),
        "Headers,a,b\n" + rows("{x},{y},0"),
        "time,a,b\n" + rows("{t:.8f},7,{y},{x}"),
    ],
)
def test_names_that_fit_in_two_ways_are_not_used_and_that_is_said(text, save, caplog):
    with pytest.raises(BearingfastError, match="no channel 'b'"):
        read(save(text), sample_rate=RATE, channel="b")
    assert "do not fit" in caplog.text
    np.testing.assert_array_equal(read(save(text), sample_rate=RATE, channel=1).signal, Y)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("2,1\ng,g", "{x},{y}"),
        ("2,1\nmg,mg", "{x:.0f},{y:.0f}"),
        ("Time,2,1\ns,g,g", "{t:.8f},{x},{y}"),
        ("Rig,DE,NDE\nTime,2,1\n[s],[g],[g]", "{t:.8f},{x},{y}"),
        ("x-axis,2,1\nsecond,g,g", "{t:.8f},{x},{y}"),
        ("Channel,2,1\nUnit,g,g", "{t:.8f},{x},{y}"),
    ],
)
def test_digits_above_a_row_of_units_are_names(header, row, save):
    text = f"{header}\n" + rows(row).replace("-0,", "0,").replace("-0\n", "0\n")
    recording = read(save(text), sample_rate=RATE, channel="2")
    np.testing.assert_array_equal(recording.signal, X.round() if "mg" in header else X)
    assert recording.unit in ("g", "mg")


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t", " "])
@pytest.mark.parametrize(
    "stamp",
    [
        "{at:%X.%f} -> ",
        "[{at:%X.%f}] ",
        "{at:%X.%f}: ",
        "{at:%F %X.%f} ",
        "{at:%X.%f}\t",
        "{i}: ",
        "[{t:12.8f}] ",
        "{t:.8f} ",
        "{at:%FT%X.%f}Z ",
        "{at:%I:%M:%S.%f %p} | ",
    ],
)
def test_a_stamp_joined_to_the_first_value_costs_no_column(stamp, separator, save):
    recordings = read_channels(save(rows(f"{stamp}{{x}}{separator}{{y}}")), sample_rate=RATE)
    np.testing.assert_array_equal([recording.signal for recording in recordings], [X, Y])


def test_a_column_of_numbers_among_words_is_not_dropped_unsaid(save, caplog):
    with pytest.raises(BearingfastError, match="column 1 holds 'about"):
        read(save(rows("about {x} or so;{y}")), sample_rate=RATE)
    read(save(rows("{t:.8f};{y};about {x} or so")))
    assert "column 3 holds 'about" in caplog.text


def test_a_column_of_whole_numbers_among_words_is_not_dropped_unsaid(save, caplog):
    with pytest.raises(BearingfastError, match="column 1 holds 'ACC "):
        read(save(rows("ACC {x},{y}").replace("0.", "").replace(".", "")), sample_rate=RATE)
    np.testing.assert_array_equal(read(save(rows("Reading {i},{x}")), sample_rate=RATE).signal, X)
    assert "column 1 holds 'Reading" in caplog.text


def test_a_hole_in_a_lone_column_is_mentioned_despite_a_separator_after_each_row(save, caplog):
    read(save("x;\n" + rows("{x};").replace(f"\n{X[99]};", "\n;")), sample_rate=RATE)
    assert "skipped 1 blank line" in caplog.text


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        (rows("{x} g"), "g"),
        (rows("{x}m/s²"), "m/s2"),
        ("x\n" + rows("{x} mm/s", comma=True), "mm/s"),
        ("time;x\n" + rows("{ms:.5f} ms;{x} mg", comma=True), "mg"),
        ("Time,Accel\ns,m/s^2\n" + rows("{t:.8f},{x}"), "m/s2"),
        ("t_s,accel_g\n" + rows("{t:.8f},{x}"), "g"),
        ("Unit: g\n\n" + rows("{t:.8f},{x}"), "g"),
        ("x (V)\n" + rows("{x}"), None),
        ("Sensor 100 mV/g\n" + rows("{x}"), None),
        ("Range 16 g\n" + rows("{x}"), None),
        ("x_milli_g\n" + rows("{x}"), "mg"),
        ("x (LSB/g)\n" + rows("{x}"), None),
        ("x counts per g\n" + rows("{x}"), None),
        ("Sensor G\n" + rows("{x}"), None),
        ("x (g)\n" + rows("{x} mg"), None),
    ],
)
def test_the_unit_comes_from_the_header_or_the_cells(text, unit, save):
    recording = read(save(text), sample_rate=RATE)
    np.testing.assert_array_equal(recording.signal, X)
    assert recording.unit == unit


def test_another_unit_further_down_is_reported(save):
    with pytest.raises(BearingfastError, match=f"line {N + 1}: .*120 mg"):
        read(save(rows("{t:.8f},{x} g") + "0.05,120 mg\n"))


@pytest.mark.parametrize(
    ("text", "time"),
    [
        (rows("{at:%F %X.%f},{x}"), START),
        (rows("{at:%F},{at:%X.%f},{x}"), START),
        (rows("{at:%FT%X.%f}Z,{x}"), START.replace(tzinfo=UTC)),
        (rows("{epoch:.6f},{x}"), datetime.fromtimestamp(1.7e9, UTC)),
        ("Start time: 2024-02-01 23:59:59.98\n" + CLEAN, START),
        ("Date,1 Feb 2024\nTime,23:59:59.98\n\n" + CLEAN, START),
        ("Calibrated: 2020-01-01 10:00\n" + CLEAN, None),
        (rows("{at:%d/%m/%Y %X.%f},{x}"), None),
    ],
    ids=range(8),
)
def test_the_time_comes_from_the_stamps_or_the_header_where_it_has_one_meaning(text, time, save):
    assert read(save(text)).time == time


def test_a_time_with_two_meanings_is_kept_as_text(save):
    recording = read(save("Date: 01/02/2024 10:30\n" + CLEAN))
    assert (recording.time, recording.time_text) == (None, "01/02/2024 10:30")


AXES = {
    "time": "{t:.8f}",
    "t": "{t:.5f}",
    "when": "{at:%F %X.%f}",
    "Sample": "{i}",
    "": "{i}",
    "Sample,time": "{i},{t:.8f}",
}


def without(lost, name):
    lines = rows(AXES[name] + ",{x}").splitlines(keepends=True)
    return f"{name},x\n" + "".join(line for i, line in enumerate(lines) if i not in lost)


@pytest.mark.parametrize("name", AXES)
class TestGapsInTimesAndCounters:
    def test_a_rare_lost_sample_is_counted_and_leaves_the_rate_true(self, name, save, caplog):
        given = RATE if AXES[name] == "{i}" else None
        recording = read(save(without({150, 400}, name)), sample_rate=given)
        np.testing.assert_array_equal(recording.signal, np.delete(X, [150, 400]))
        assert recording.sample_rate == RATE
        assert caplog.text.count("2 sample(s) lost among 598") == 1

    @pytest.mark.parametrize("lost", [range(300, 303), range(300, 332), range(300, N, 10)])
    def test_longer_or_frequent_gaps_are_errors(self, lost, name, save):
        with pytest.raises(BearingfastError, match="gap after sample 300"):
            read(save(without(lost, name)), sample_rate=RATE)

    def test_blocks_that_start_again_are_joined_with_a_note(self, name, save, caplog):
        header, block = without(range(256, N), name).split("\n", 1)
        recording = read(save(f"{header}\n{block * 4}"), sample_rate=RATE)
        np.testing.assert_array_equal(recording.signal, np.tile(X[:256], 4))
        assert ("starts again 3 time(s)" in caplog.text) == (AXES[name] != "{i}")  # 8 bits run over

    def test_each_block_may_repeat_the_header(self, name, save, caplog):
        recording = read(save(without(range(200, N), name) * 3), sample_rate=RATE)
        np.testing.assert_array_equal(recording.signal, np.tile(X[:200], 3))
        assert "starts again 2 time(s)" in caplog.text

    def test_a_step_back_to_elsewhere_is_an_error(self, name, save):
        again = without(range(100), name).split("\n", 1)[1]
        with pytest.raises(BearingfastError, match=f"does not run forward after sample {N}"):
            read(save(without((), name) + again), sample_rate=RATE)


def test_a_counter_that_skips_is_heard_beside_even_times(save):
    text = "".join(f"{i + 32 * (i // 224)},{t:.8f},{x}\n" for i, (t, x) in enumerate(np.c_[T, X]))
    with pytest.raises(BearingfastError, match="counter 'Sample' has a gap after sample 224"):
        read(save("Sample,time,x\n" + text))


@pytest.mark.parametrize("first", ["", "Index", "Packet"])
def test_a_counter_that_skips_is_heard_beside_another(first, save):
    per = 50 if first == "Packet" else 1
    text = "".join(f"{i // per},{i + 32 * (i // 224)},{x}\n" for i, x in enumerate(X))
    with pytest.raises(BearingfastError, match="counter 'Sample' has a gap after sample 224"):
        read(save(f"{first},Sample,x\n{text}"), sample_rate=RATE)


@pytest.mark.parametrize("later", [50_000, 25_600, 65_536])
@pytest.mark.parametrize("starts_again", [False, True])
def test_a_rate_that_changes_is_refused(later, starts_again, save):
    first, second = np.arange(300) / 51_200, np.arange(300) / later
    times = np.r_[first, second + (0 if starts_again else 300 / 51_200)]
    text = "".join(f"{t:.9f},{x}\n" for t, x in zip(times, X, strict=True))
    with pytest.raises(BearingfastError, match=r"changes its step|has a gap"):
        read(save("time,x\n" + text))


def test_stamps_of_rows_that_arrive_in_uneven_bursts_have_no_gap(save):
    ends = np.cumsum([20] * 14 + [60] + [20] * 13)
    text = "".join(f"10:00:00.{ends[ends > i][0]:03d} -> {x}\n" for i, x in enumerate(X))
    assert read(save(text)).sample_rate == pytest.approx(1000, rel=1e-3)


@pytest.mark.parametrize("rate", [64_000, 102_400, 192_000, 256_000])
def test_milliseconds_without_a_unit_get_the_question_at_any_rate(rate, save):
    path = save("time,x\n" + "".join(f"{1e3 * i / rate:.8f},{x}\n" for i, x in enumerate(X)))
    with pytest.raises(BearingfastError, match=f"{rate} Hz .* in ms"):
        read(path)
    assert read(path, sample_rate=rate).sample_rate == rate


@pytest.mark.parametrize(
    "text",
    [
        rows("{x}") + f"{X.sum():.5f}\n",
        rows("{x}") + f"\n{X.sum():.2f}\n",
        CLEAN + f"Total,{X.sum()}\nMean,{X.mean()}\n",
        CLEAN + f",{X.sum()}\n",
        CLEAN + f"{T.sum()},{X.sum()}\n",
        rows("pump,{x}") + f"Total,{X.sum()}\n",
    ],
    ids=range(6),
)
def test_a_last_row_that_is_the_total_is_left_out_with_a_note(text, save, caplog):
    np.testing.assert_array_equal(read(save(text), sample_rate=RATE).signal, X)
    assert "as the total" in caplog.text or f"end before line {N + 2}" in caplog.text


def test_a_last_sample_that_closes_a_wave_is_no_total(save):
    wave = np.sin(np.linspace(0, 20 * np.pi, 601))
    assert len(read(save("\n".join(map(str, wave))), sample_rate=RATE).signal) == 601


@pytest.mark.parametrize("row", ["{y}", "{i},{y}", "{f},{y}", "{f},{y},{phase}"])
@pytest.mark.parametrize("tone", [0, 1])
def test_a_spectrum_without_a_header_is_refused(row, tone, save):
    bins = np.fft.rfft(X + tone * np.sin(3000 * T))
    text = "".join(
        row.format(i=i, f=i * 2.5, y=abs(z), phase=np.angle(z)) + "\n" for i, z in enumerate(bins)
    )
    with pytest.raises(BearingfastError, match="spectrum"):
        read(save(text), sample_rate=RATE, channel=0)


@pytest.mark.parametrize(
    "signal",
    [
        2048 + 50 * X**3,
        np.where(np.arange(N) % 60 < 2, 5, 0.1) + X / 100,
        np.ones(N),
        np.r_[9, 1 + X[1:] / 5],
    ],
    ids=["counts about an offset", "pulses", "silence", "a knock above gravity"],
)
def test_a_signal_above_zero_is_no_spectrum(signal, save):
    assert len(read(save("\n".join(map(str, signal))), sample_rate=RATE).signal) == N
