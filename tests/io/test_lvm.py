import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bearingfast import BearingfastError, read

X = np.random.default_rng(1).normal(size=(40, 2)).round(6)


def lvm(values=X, *, x_columns="No", segments=1, pause=0.0, notes=False, empty=False, step=0.001):
    lines = ["LabVIEW Measurement\t", "Writer_Version\t2", "Separator\tTab"]
    lines += ["Decimal_Separator\t.", f"X_Columns\t{x_columns}", "***End_of_Header***\t", "\t"]
    length, count = len(values) // segments, 2 + empty
    between = "\t\t" if x_columns == "Multi" else "\t"
    for segment in range(segments):
        start = segment * (length * step + pause)
        lines += ["Notes\tX values guaranteed valid only for Channel 0"] * notes
        lines += [f"Channels\t{count}\t"]
        settings = {"Samples": length, "Time": "09:51:40.5", "X0": start, "Delta_X": f"{step:f}"}
        lines += [f"{key}\t" + between.join([str(v)] * count) for key, v in settings.items()]
        names = ["a", "unused", "b"] if empty else ["a", "b"]
        joint = "\tX_Value\t" if x_columns == "Multi" else "\t"
        lines += ["***End_of_Header***\t\t", f"X_Value\t{joint.join(names)}\tComment"]
        for i, (a, b) in enumerate(values[segment * length :][:length]):
            time = "" if x_columns == "No" else f"{start + i * step:f}"
            cells = [f"{a:f}", "", f"{b:f}"] if empty else [f"{a:f}", f"{b:f}"]
            row = f"{time}\t" + (f"\t{time}\t" if x_columns == "Multi" else "\t").join(cells)
            lines.append(row + "\tfirst run" * (notes and i == 0))
        lines.append("\t")
    return "\r\n".join(lines) + "\r\n"


@given(
    x_columns=st.sampled_from(["No", "One", "Multi"]),
    segments=st.sampled_from([1, 4]),
    notes=st.booleans(),
    empty=st.booleans(),
    style=st.sampled_from(["tabs", "commas", "decimal commas"]),
)
def test_every_layout_gives_the_same_samples(tmp_path_factory, style, **layout):
    text = lvm(**layout)
    if style == "commas":
        text = text.replace("\tTab", "\tComma").replace("\t", ",")
    elif style == "decimal commas":
        text = text.replace(".", ",")
    path = tmp_path_factory.mktemp("lvm") / "data.lvm"
    path.write_bytes(text.encode())
    recording = read(path, channel="b")
    np.testing.assert_array_equal(recording.signal, X[:, 1])
    assert recording.sample_rate == 1000


@pytest.mark.parametrize("x_columns", ["No", "One"])
def test_a_pause_between_segments_is_reported(x_columns, tmp_path):
    (path := tmp_path / "data.lvm").write_text(lvm(x_columns=x_columns, segments=2, pause=0.5))
    with pytest.raises(BearingfastError, match="gap"):
        read(path, channel="a")


def test_a_rounded_step_accepts_the_rate_that_it_stands_for(tmp_path):
    (path := tmp_path / "data.lvm").write_text(lvm(step=1 / 51200))
    assert read(path, channel="a", sample_rate=51200).sample_rate == 51200


def test_times_are_more_exact_than_a_rounded_step(tmp_path):
    text = lvm(np.tile(X, (100, 1)), x_columns="One", step=1 / 51200)
    (path := tmp_path / "data.lvm").write_text(text)
    assert read(path, channel="a").sample_rate == 51200


def test_a_pickle_beside_the_file_is_not_opened(tmp_path):
    (path := tmp_path / "data.lvm").write_text(lvm())
    (tmp_path / "data.lvm.pkl").write_bytes(b"not a pickle")
    assert len(read(path, channel="a").signal) == len(X)


@pytest.mark.parametrize("rate", [51200, 25600, 12000, 102400])
def test_a_step_rounded_too_far_gets_a_question(rate, tmp_path):
    (path := tmp_path / "data.lvm").write_text(lvm(step=1 / rate))
    with pytest.raises(BearingfastError, match=r"rounded step fits any from .*`sample_rate`"):
        read(path, channel="a")
    assert read(path, channel="a", sample_rate=rate).sample_rate == rate


@pytest.mark.parametrize("x_columns", ["No", "One"])
@pytest.mark.parametrize("step", [0.05, 2.0])
def test_the_step_is_in_the_unit_of_the_x_axis(x_columns, step, tmp_path):
    text = lvm(x_columns=x_columns, step=step, segments=2)
    (path := tmp_path / "data.lvm").write_text(text.replace("X0", "X_Unit_Label\tms\tms\nX0"))
    assert read(path, channel="a").sample_rate == 1000 / step


def test_segments_with_different_steps_are_refused(tmp_path):
    start, _, end = lvm(segments=2).rpartition("Delta_X\t0.001000")
    (path := tmp_path / "data.lvm").write_text(f"{start}Delta_X\t0.002000{end}")
    with pytest.raises(BearingfastError, match="changes its step Delta_X in segment 2"):
        read(path, channel="a")


def test_segments_in_different_units_are_refused(tmp_path):
    text = lvm(segments=2).replace("X0", "Y_Unit_Label\tg\tg\nX0").replace("\tg", "\tm/s^2", 1)
    (path := tmp_path / "data.lvm").write_text(text)
    with pytest.raises(BearingfastError, match="changes its unit in segment 2"):
        read(path, channel="a")


@pytest.mark.parametrize("unit", ["deg", "Revolutions"])
def test_a_step_of_angle_gives_no_rate(unit, tmp_path):
    (path := tmp_path / "data.lvm").write_text(lvm().replace("X0", f"X_Unit_Label\t{unit}\nX0"))
    with pytest.raises(BearingfastError, match="not a time signal"):
        read(path, channel="a")


@pytest.mark.parametrize(
    "opening",
    [
        "Test_Name\trun 7\n",
        "UUT_S/N\t12\nTest_Numbers\t1\n",
        "***Start_Special***\nWfm_Sclr_Meas\n1.5\t2.5\t3.5\n***End_Special***\n",
    ],
)
def test_a_segment_may_open_with_anything(opening, tmp_path):
    (path := tmp_path / "data.lvm").write_text(
        lvm(segments=4).replace("Channels", f"{opening}Channels")
    )
    np.testing.assert_array_equal(read(path, channel="b").signal, X[:, 1])


def test_words_among_the_samples_are_reported_with_their_line(tmp_path):
    lines = lvm().splitlines()
    lines[20] = "overload"
    (path := tmp_path / "data.lvm").write_text("\n".join(lines))
    with pytest.raises(BearingfastError, match="line 21: "):
        read(path, channel="a")


def test_each_channel_has_its_own_unit_and_the_time(tmp_path):
    text = lvm().replace("X0", "Y_Unit_Label\tg\t\nDate\t2024/02/01\t2024/02/01\nX0")
    (path := tmp_path / "data.lvm").write_text(text)
    a, b = (read(path, channel=name) for name in "ab")
    assert (a.unit, b.unit, str(b.time)) == ("g", None, "2024-02-01 09:51:40.500000")
