import unicodedata
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bearingfast import BearingfastError, read_manifest

CLEAN = (
    "path,label,sample_rate,rpm,bearing,operator\n"
    "côté/a 1.csv,détérioré,12000,1797.5,6205,Zoë\n"
    "b.csv,normal,48000,,,\n"
)
SPELLINGS = {
    "clean": CLEAN,
    "excel in germany": CLEAN.replace(",", ";").replace("7.5", "7,5").replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "a title": "sep=,\nPump trials, 2024\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\nb", "\n\n  \n,,,,,\nb") + ",,,,,\n",
    "names as words": CLEAN.replace("path,label,sample_rate", "File Name,LABEL ,Sample Rate (Hz)"),
    "backslashes": CLEAN.replace("/", "\\"),
    "separate accents": unicodedata.normalize("NFD", CLEAN).replace("e\u0308", "ë"),
    "thousands commas": CLEAN.replace("12000", '"12,000"').replace("1797.5", '"1,797.5"'),
    "thousands points": CLEAN.replace(",", ";").replace("1797.5", "1.797,5").replace("000", ".000"),
    "units": CLEAN.replace("12000", "12 kHz").replace("48000", "48000Hz").replace("7.5", "7.5 rpm"),
    "floats": CLEAN.replace("12000", "1.2E+04").replace("6205", "6205.0").replace(",,,", ",NaN,,"),
    "a rate in kHz by its name": CLEAN.replace(",", ";")
    .replace("sample_rate;rpm", "fs (kHz);RPM (1/min)")
    .replace("000", ",000"),
    "paths in another letter case": CLEAN.replace("côté/a 1.csv", "CÔTÉ\\A 1.CSV"),
    "copied as a path": CLEAN.replace("côté/a 1.csv", '"""côté/a 1.csv"""'),
    "two manifests joined": CLEAN.replace("\nb.csv", f"\n{CLEAN.split()[0]}\nb.csv"),
    "short rows": CLEAN.replace(",,,", ""),
}


def check(entries, folder):
    first, second = entries
    assert (first.path, first.label) == (folder / "côté" / "a 1.csv", "détérioré")
    assert (first.sample_rate, first.rpm, first.bearing) == (12000, 1797.5, "6205")
    assert first.extra == {"operator": "Zoë"}
    assert (second.sample_rate, second.rpm, second.bearing) == (48000, None, None)


@pytest.fixture
def manifest(tmp_path):
    (tmp_path / "côté").mkdir()
    (tmp_path / "côté" / "a 1.csv").write_text("1,5\n2,25\n")
    return tmp_path / "Manifest.CSV"


@pytest.mark.parametrize("case", SPELLINGS)
def test_every_spelling_gives_the_entries_of_the_clean_manifest(case, manifest):
    manifest.write_bytes(SPELLINGS[case].encode())
    check(read_manifest(manifest), manifest.parent)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_excels_encodings(encoding, manifest):
    manifest.write_text(CLEAN, encoding)
    check(read_manifest(manifest.parent), manifest.parent)


def test_options_fill_in_only_what_a_row_leaves_open(manifest):
    manifest.write_text(
        "path,label,sample_rate,channel,decimal\nx,a,100,0,point\ncôté/a 1.csv,b\n", "utf-8"
    )
    first, second = read_manifest(manifest, sample_rate=200, channel="column 1", decimal="comma")
    assert (first.sample_rate, first.channel, first.decimal) == (100, "0", "point")
    assert (second.read().sample_rate, second.read().signal.tolist()) == (200, [1.5, 2.25])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row names path"),
        ("path,rpm\na.csv,1\n", "no header row names label"),
        ("path,label\n", "lists no recordings"),
        ("path,label\na.csv,x\nb.csv,\n", "line 3: has no label"),
        ("path,label\na,b.csv,x\n", "line 2: has more cells"),
        ("path,label,label\na.csv,x,y\n", "two columns named label"),
        ("path,label,sample_rate\na.csv,x,fast\n", "line 2: sample_rate is 'fast'"),
        ("path,label,sample_rate\na.csv,x,0\n", "line 2: sample_rate"),
        ("path;label;rpm\na.csv;x;600.000\n", "decimal mark or a thousands mark"),
        ("path,label\na.csv,Inner\nb.csv,inner\n", "differ only in letter case"),
        ("path,label\na.csv,inner race\nb.csv,inner_race\n", "letter case or spacing"),
        ("path,label\na.csv,#N/A\n", "line 2: has no label"),
        ('path,label\na.csv,"x\nb.csv,y\n', "line 2: .*quote"),
    ],
)
def test_a_faulty_manifest_is_refused_with_the_cause(text, message, manifest):
    manifest.write_text(text)
    with pytest.raises(BearingfastError, match=f"Manifest.CSV: .*{message}"):
        [entry.required_label() for entry in read_manifest(manifest)]


@given(
    label=st.text("aéμ✓=+<>/,;|\"'#1. ", min_size=1).map(str.strip).filter(bool),
    separator=st.sampled_from(",;\t"),
)
def test_any_label_stays_the_text_that_it_was(label, separator, tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "list.csv"
    pl.DataFrame({"label": [label], "path": ["a.csv"]}).write_csv(path, separator=separator)
    assert [entry.label for entry in read_manifest(path)] == [label]


def test_label_folders_ignore_clutter_and_say_what_else_they_leave_out(tmp_path, caplog):
    kept = ["inner race/DATA.CSV", "inner race/day 2/b.wav", "normal/2004.02.12.10.32.39"]
    clutter = ["normal/.DS_Store", "normal/Thumbs.db", "normal/._a.csv", "__MACOSX/a.csv"]
    clutter += ["$RECYCLE.BIN/a.csv", "normal/a.csv:Zone.Identifier"]
    for name in [*kept, *clutter, "normal/README.txt", "normal/photo.jpg"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    entries = read_manifest(tmp_path, sample_rate=100)
    assert sorted((e.name, e.label) for e in entries) == [(n, n.split("/")[0]) for n in kept]
    assert caplog.text.strip().endswith(": normal/photo.jpg")


def test_a_folder_without_label_folders_says_how_to_arrange_it(tmp_path):
    (tmp_path / "a.csv").touch()
    with pytest.raises(BearingfastError, match="folder of that name"):
        read_manifest(tmp_path)


def test_the_parts_of_a_split_are_not_taken_for_labels(tmp_path):
    for name in ("train/inner", "train/normal", "test/inner"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "a.csv").touch()
    with pytest.raises(BearingfastError, match="'test' names a part of a split"):
        read_manifest(tmp_path)
    assert [entry.label for entry in read_manifest(tmp_path / "train")] == ["inner", "normal"]


@pytest.fixture
def public_set(tmp_path):
    """Two recordings of three channels, laid out as the package bearing-datasets does it."""
    signals = np.random.default_rng(0).normal(size=(6, 50)).astype(np.float32)
    ids = [f"{recording}/{channel}" for recording in "pq" for channel in ("DE", "FE", "amps")]
    (tmp_path / "signals").mkdir()
    table = pl.DataFrame({"signal_id": ids, "signal": list(signals)})
    table.write_parquet(tmp_path / "signals" / "part-float32.parquet", row_group_size=2)
    metadata = {
        "signal_id": ids,
        "recording_id": list("pppqqq"),
        "channel": ["DE", "FE", "amps"] * 2,
        "quantity": ["acceleration", "acceleration", "current"] * 2,
        "fault_type": ["normal"] * 3 + ["inner"] * 3,
        "bearing_id": ["unknown"] * 3 + ["K7"] * 3,
        "signal_file": "part-float32.parquet",
    } | {"fs": 12000.0, "speed_rpm": 1772.0, "load": 1.0, "load_unit": "hp"}
    pl.DataFrame(metadata).write_parquet(tmp_path / "metadata.parquet")
    return tmp_path, signals


def test_a_public_set_gives_one_entry_per_recording(public_set):
    folder, signals = public_set
    entries = read_manifest(folder, channel="FE")
    assert [(e.name, e.label, e.bearing_id, e.condition, e.rpm) for e in entries] == [
        ("p/FE", "normal", None, "1 hp", 1772),
        ("q/FE", "inner", "K7", "1 hp", 1772),
    ]
    np.testing.assert_array_equal([entry.read().signal for entry in entries], signals[[1, 4]])
    assert entries[0].read().sample_rate == 12000


def test_a_public_set_with_several_sensors_asks_for_one(public_set):
    with pytest.raises(BearingfastError, match=r"`channel`.*'DE' \(0\), 'FE' \(1\)$"):
        read_manifest(public_set[0])


def test_a_position_counts_the_channels_that_the_message_lists(public_set):
    folder, signals = public_set
    table = pl.read_parquet(folder / "metadata.parquet")
    table[[2, 0, 1, 5, 3, 4]].write_parquet(folder / "metadata.parquet")
    for channel, row in {0: 0, "0": 0, 1: 1, "amps": 2}.items():
        first = read_manifest(folder, channel=channel)[0]
        np.testing.assert_array_equal(first.read().signal, signals[row])


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [("gbk", "正常 内圈故障"), ("cp932", "正常 内輪損傷"), ("cp1251", "норма наружное")],
)
def test_labels_in_another_code_page_are_refused_with_the_remedy(encoding, labels, manifest):
    text = "".join(f"a.csv,{label}\n" for label in labels.split() * 20)
    manifest.write_text("path,label\n" + text, encoding)
    with pytest.raises(BearingfastError, match=r"encoding .*CSV UTF-8"):
        read_manifest(manifest)
    manifest.write_text("path,remark\n" + text, encoding)
    assert len(read_manifest(manifest)) == 40


def test_windows_1252_is_never_taken_without_a_word(manifest, caplog):
    manifest.write_text("path,label\na.csv,łożysko\n", "cp1250")
    read_manifest(manifest)
    assert "taken as Windows-1252" in caplog.text


ROUTE = {
    "path": ["a.npy", "a.npy"],
    "Point": ["DE", "NDE"],
    "asset": ["pump 7", "pump 7"],
    "time": [datetime(2024, 2, 1, 10, 30), datetime(2024, 3, 1)],
    "channel": ["all", "1"],
    "sample_rate": [20480.5, 800.0],
    "rpm": ["900-1500", "1480"],
    "unit": ["m/s²", "G"],
    "scale": [1e-10, 0.5],
    "Machine class": ["Medium rigid", None],
    "tach": [2, None],
    "repaired": [False, True],
}


@pytest.mark.parametrize("name", ["manifest.csv", "manifest.xlsx"])
def test_a_routes_columns_reach_its_recordings(name, tmp_path):
    table = pl.DataFrame(ROUTE)
    (table.write_csv if name.endswith("csv") else table.write_excel)(tmp_path / name)
    np.save(tmp_path / "a.npy", samples := np.random.default_rng(0).normal(size=(3, 100)))
    first, second = read_manifest(tmp_path)
    x, y = first.read_channels()
    np.testing.assert_array_equal([x.signal, y.signal, y.tach], samples * [[1e-10], [1e-10], [1]])
    assert x.sample_rate == 20480.5
    assert x.stated() == {
        "rpm_range": (900, 1500),
        "unit": "m/s2",
        "time": datetime(2024, 2, 1, 10, 30),
        "point": "DE",
        "asset": "pump 7",
        "machine_class": "medium-rigid",
        "repaired": False,
    }
    recording = second.read()
    assert (recording.rpm, recording.unit, recording.repaired) == (1480, "g", True)
    assert (second.label, second.extra["Point"]) == (None, "NDE")


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("time", "morning"),
        ("time", "45335.5"),
        ("time", "01/02/2024"),
        ("unit", "B2"),
        ("scale", "big"),
        ("repaired", "?!"),
    ],
)
def test_a_column_is_checked_only_by_whoever_uses_it(column, cell, tmp_path):
    (tmp_path / "manifest.csv").write_text(f"path,label,fs,{column}\na.npy,x,100,{cell}\n")
    np.save(tmp_path / "a.npy", np.ones(10))
    (entry,) = read_manifest(tmp_path)
    assert (entry.required_label(), entry.extra) == ("x", {column: cell})
    assert entry.read().signal.tolist() == [1] * 10
    with pytest.raises(BearingfastError, match=r"manifest\.csv: line 2: ") as error:
        entry.require(column)
    assert cell in str(error.value)


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("date,time\n13.02.2024,10:30", datetime(2024, 2, 13, 10, 30)),
        ("date,time\n13.02.2024,10.30", datetime(2024, 2, 13, 10, 30)),
        ("date,time\n2024-02-13,0915", datetime(2024, 2, 13, 9, 15)),
        ("date,time (s)\n2024-02-13,1030", 1030),
        ("Timestamp\n1707820200000", 1707820200),
        ("Date\n2024-02-13", datetime(2024, 2, 13)),
        ("Time (UTC)\n2024-02-13 10:30", datetime(2024, 2, 13, 10, 30, tzinfo=UTC)),
        ("date\n45335.4375", datetime(2024, 2, 13, 10, 30)),
        ("time (s)\n45335", 45335),
        ("time (h)\n1.5", 5400),
        ("Timestamp\n1707820200", 1707820200),
    ],
)
def test_the_time_may_stand_under_other_names(text, time, manifest):
    manifest.write_text("path," + text.replace("\n", "\na.csv,"))
    assert read_manifest(manifest)[0].time == time


@pytest.mark.parametrize("last", ["Total,,3000", ",Summe:,3000", "Mean,,1500"])
def test_a_last_row_that_sums_up_is_left_out_with_a_note(last, manifest, caplog):
    manifest.write_text(f"path,label,rpm\na.csv,max,1500\n{last}\n")
    assert [entry.name for entry in read_manifest(manifest)] == ["a.csv"]
    assert "line 3 is left out" in caplog.text


def test_a_label_that_sounds_like_a_summary_keeps_its_row(manifest):
    manifest.write_text("label,path\nmin,a.csv\nmax,b.csv\n")
    assert len(read_manifest(manifest)) == 2


def test_a_workbooks_fraction_is_no_thousands(tmp_path):
    pl.DataFrame({"path": ["a.csv"], "rpm": [14.375]}).write_excel(tmp_path / "manifest.xlsx")
    assert read_manifest(tmp_path)[0].rpm == 14.375


def test_a_point_in_another_letter_case_or_spacing_is_the_same_point(manifest, caplog):
    manifest.write_text("path,point\na,Pump DE\nb,PUMP\u00a0 DE.\nc,Pump NDE\n", "utf-8")
    assert [entry.point for entry in read_manifest(manifest)] == ["Pump DE", "Pump DE", "Pump NDE"]
    assert "is taken to be 'Pump DE'" in caplog.text


def test_a_comma_in_a_scale_is_a_decimal_mark_only_among_semicolons(manifest):
    manifest.write_text("path;scale\na;9,807\n")
    assert read_manifest(manifest)[0].scale == 9.807
    manifest.write_text('path,scale\na,"1,000"\n')
    with pytest.raises(BearingfastError, match="thousands comma"):
        read_manifest(manifest)[0].require("scale")


def test_two_columns_named_unit_trouble_only_whoever_uses_the_unit(manifest):
    manifest.write_text("path,label,load,unit,speed,unit\na.csv,x,1,hp,30,Hz\n")
    (entry,) = read_manifest(manifest)
    with pytest.raises(BearingfastError, match="two columns named unit"):
        entry.require("label", "unit")


def test_subfolders_may_be_points_and_a_flat_folder_is_one(tmp_path):
    for name in ("fan/2024/a.wav", "fan/b.wav", "test/a.wav"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    entries = read_manifest(tmp_path, subfolders="point")
    assert [(e.point, e.label) for e in entries] == [("fan", None), ("fan", None), ("test", None)]
    assert [e.point for e in read_manifest(tmp_path / "test", subfolders="point")] == ["test"]
