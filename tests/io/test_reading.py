"""The contract that every format keeps, and what is particular to the binary ones."""

import contextlib
import struct
import subprocess
import sys
import zlib
from datetime import UTC, datetime

import h5py
import nptdms
import numpy as np
import polars as pl
import pytest
import pyuff
import soundfile
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from bearingfast import BearingfastError, read
from bearingfast.io import channel, read_channels, reading
from bearingfast.io.formats import parquet
from bearingfast.io.formats.parquet_sizes import most_values

RATE = 20000
# Multiples of 2**-7, which every format holds exactly.
A, B = np.random.default_rng(0).integers(-100, 100, size=(2, 3000)) / 128
T = np.arange(len(A)) / RATE


def save_mat73(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            file[name] = np.atleast_2d(value).T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def save_tdms(path, signals):
    step = {"wf_increment": 1 / RATE}
    with nptdms.TdmsWriter(path) as file:
        file.write_segment([nptdms.ChannelObject("rig", n, x, step) for n, x in signals.items()])


def save_uff(path, signals, binary=0, **header):
    common = {"type": 58, "binary": binary, "func_type": 1, "abscissa_spacing": 1, "x": T}
    common |= {"rsp_node": 1, "rsp_dir": 1, "ref_node": 1, "ref_dir": 1}
    common |= {f"{axis}_spec_data_type": 0 for axis in ("abscissa", "ordinate", "orddenom")}
    sets = [common | header | {"id1": name, "data": x} for name, x in signals.items()]
    pyuff.UFF(str(path)).write_sets(sets, mode="add")


def save_lvm(path, signals):
    header = f"LabVIEW Measurement\nSeparator\tTab\nChannels\t2\nSamples\t{len(T)}\t{len(T)}\n"
    header += "Delta_X\t5E-5\t5E-5\n***End_of_Header***\nX_Value\t" + "\t".join(signals)
    np.savetxt(path, np.c_[T, *signals.values()], "%.7f", "\t", header=header, comments="")


def save_workbook(path, signals):
    pl.DataFrame({"Time (s)": T} | signals).write_excel(path)


def columns(signals):
    return np.c_[T, *signals.values()]


WRITERS = {
    "text.csv": lambda p, s: np.savetxt(p, columns(s), "%.7f", ",", header=",".join(["t", *s])),
    "lvm.lvm": save_lvm,
    "mat.mat": lambda p, s: savemat(p, s | {"fs": RATE}),
    "mat-packed.mat": lambda p, s: savemat(p, s | {"fs": RATE}, do_compression=True),
    "mat-4.mat": lambda p, s: savemat(p, {"fs": RATE} | s, format="4"),
    "mat-7.3.mat": lambda p, s: save_mat73(p, s | {"fs": RATE}),
    "audio.wav": lambda p, s: soundfile.write(p, columns(s)[:, 1:], RATE),
    "audio.flac": lambda p, s: soundfile.write(p, columns(s)[:, 1:], RATE),
    "npy.npy": lambda p, s: np.save(p, columns(s)),
    "npy.npz": lambda p, s: np.savez_compressed(p, **s, sample_rate=RATE),
    "parquet.parquet": lambda p, s: pl.DataFrame({"time": T} | s).write_parquet(p),
    "workbook.xlsx": save_workbook,
    "tdms.tdms": save_tdms,
    "uff.uff": save_uff,
    "uff-binary.uff": lambda p, s: save_uff(p, s, binary=1),
}


def test_the_contract_covers_every_format():
    assert {name.split(".")[0] for name in WRITERS} >= set(reading.FORMATS)


@pytest.mark.parametrize("name", WRITERS)
class TestEveryFormat:
    @pytest.fixture
    def path(self, name, tmp_path):
        folder = tmp_path / "mesures d'été [1]"
        folder.mkdir()
        WRITERS[name](folder / name, {"a": A, "b": B})
        return (folder / name).rename(folder / name.upper())

    def test_one_channel_needs_no_options(self, name, tmp_path):
        WRITERS[name](tmp_path / name, {"a": A})
        recording = read(tmp_path / name)
        np.testing.assert_array_equal(recording.signal, A)
        assert recording.sample_rate == RATE
        assert recording.signal.flags.writeable

    def test_a_channel_is_chosen_by_position_or_name(self, path, monkeypatch):
        monkeypatch.setattr(channel, "PART_LENGTH", 700)
        for wanted in (1, "1", read(path, channel=1).channel):
            np.testing.assert_array_equal(read(path, channel=wanted).signal, B)

    def test_all_channels_are_read_together_and_scaled(self, path, monkeypatch):
        monkeypatch.setattr(channel, "PART_LENGTH", 700)
        recordings = read_channels(path, unit="mm/sec", scale=4)
        np.testing.assert_array_equal([own.signal for own in recordings], [4 * A, 4 * B])
        assert {(own.unit, own.sample_rate) for own in recordings} == {("mm/s", RATE)}

    def test_a_tachometer_comes_along_unscaled(self, path):
        (recording,) = read_channels(path, tach=0, scale=4)
        np.testing.assert_array_equal([recording.tach, recording.signal], [A, 4 * B])

    def test_no_unit_is_assumed(self, path):
        assert read(path, channel=0).unit is None

    def test_several_channels_are_listed(self, path):
        first, second = (read(path, channel=i).channel for i in (0, 1))
        for wanted in (None, "c", 5, -1):
            with pytest.raises(BearingfastError, match="`channel`") as error:
                read(path, channel=wanted)
            assert f"{first!r} (0), {second!r} (1)" in str(error.value)

    def test_a_clashing_rate_is_refused(self, path):
        assert read(path, channel=0, sample_rate=RATE).sample_rate == RATE
        with pytest.raises(BearingfastError, match="clashes"):
            read(path, channel=0, sample_rate=12800)

    @pytest.mark.parametrize("share", [0, 0.001, 0.3, 0.9])
    def test_a_file_cut_short_is_refused_by_name(self, path, share):
        whole = path.read_bytes()
        path.write_bytes(whole[: int(share * len(whole))].rstrip(b"\n")[:-3])
        with pytest.raises(BearingfastError, match=path.name):
            read(path, channel=1)

    def test_a_web_page_is_refused(self, path):
        path.write_text("\n<!DOCTYPE html><title>404</title>\n1\n2\n3\n")
        with pytest.raises(BearingfastError, match="web page"):
            read(path, sample_rate=RATE)

    def test_noise_is_refused(self, path):
        path.write_bytes(np.random.default_rng(0).bytes(5000))
        with pytest.raises(BearingfastError, match=path.name):
            read(path, sample_rate=RATE)


MAT_CONTENTS = {
    "a row": {"x": A[None], "Fs": RATE},
    "a column": {"x": A[:, None], "SampleFrequency": np.uint16(RATE)},
    "a struct": {"bearing": {"gs": A, "sr": RATE, "rate": 25, "load": "270"}},
    "nested structs": {"run": {"data": {"x": A}, "setup": {"sampling_rate": RATE}}},
    "a cell": {"data": np.array([A, "note"], dtype=object), "fs": RATE},
    "stray variables": {
        "x": A,
        "fs": RATE,
        "rpm": 1797,
        "who": "me",
        "date": [2024, 2, 1],
        "e": [],
    },
    "a time vector": {"t": T, "x": A},
    "a time column": {"data": np.c_[T, A]},
    "a time row": {"data": np.c_[T, A].T},
    "a shaft frequency": {"x": A, "fs": 29.95, "sample_rate": RATE},
    "a counter before the times": {"data": np.c_[np.arange(len(A)), T, A]},
    "its spectrum beside it": {"x": A, "fs": RATE, "f": T[:1500] * 1e5, "P": np.abs(B[:1500])},
    "a step": {"x": A, "dt": 1 / RATE},
    "a rate in kHz": {"x": A, "fs_kHz": 20},
    "a rate as text": {"header": {"SampleFrequency": "20000.0", "Channels": "1"}, "x": A},
    "a rate as text with a decimal comma": {"fs": "2,0000E+04", "x": A},
    "a rate as text with its unit": {"fs": "20 kHz", "x": A},
    "a step as text in a cell": {"dt": np.array(["5e-05"], dtype=object), "x": A},
}


@pytest.mark.parametrize("case", MAT_CONTENTS)
def test_mat_variables_in_any_arrangement(case, tmp_path):
    savemat(tmp_path / "a.mat", MAT_CONTENTS[case])
    recording = read(tmp_path / "a.mat")
    np.testing.assert_array_equal(recording.signal, A)
    assert recording.sample_rate == RATE


def test_mat73_struct_with_text_beside_the_signal(tmp_path):
    save_mat73(path := tmp_path / "a.mat", {"run/x": A, "run/fs": RATE, "note": [65] * 500})
    with h5py.File(path, "r+") as file:
        file["note"].attrs["MATLAB_class"] = np.bytes_("char")
    recording = read(path)
    np.testing.assert_array_equal(recording.signal, A)
    assert (recording.channel, recording.sample_rate) == ("run.x", RATE)


def test_each_struct_keeps_its_rate_and_a_bare_name_must_be_unique(tmp_path):
    savemat(
        path := tmp_path / "a.mat", {"p": {"x": A, "fs": 1e3}, "q": {"x": A, "y": B, "fs": 2e3}}
    )
    assert [read(path, channel=name).sample_rate for name in ("p.x", "q.x", "y")] == [1e3, 2e3, 2e3]
    with pytest.raises(BearingfastError, match="more than one channel 'x'"):
        read(path, channel="x")


TWO_RATES = {
    "structs with times": {"p": {"x": A, "t": T}, "q": {"y": B, "t": 2 * T}},
    "numbered times": {"t1": T, "t2": 2 * T, "x1": A, "y2": B},
    "times behind their signals": {"x": A, "t": T, "y": B, "t_y": 2 * T},
    "rates named after signals": {"x": A, "y": B, "fsX": RATE, "fs": RATE / 2},
    "numbered rates": {"x1": A, "y2": B, "fs1": RATE, "fs2": RATE / 2},
    "own times beside a rate": {"x": A, "fs": RATE, "y": B, "t_y": 2 * T},
    "shorter times beside a rate": {"x": A, "fs": RATE, "y": B[:999], "time": 2 * T[:999]},
    "times in a struct beside a rate": {"x": A, "fs": RATE, "slow": {"y": B, "t": 2 * T}},
    "steps in a sister struct": {
        "p": {"axis": {"increment": 1 / RATE}, "values": {"x": A}},
        "q": {"axis": {"increment": 2 / RATE}, "values": {"y": B}},
    },
}


@pytest.mark.parametrize("case", TWO_RATES)
def test_each_signal_gets_its_own_rate(case, tmp_path):
    savemat(path := tmp_path / "a.mat", TWO_RATES[case])
    assert [read(path, channel=i).sample_rate for i in (0, 1)] == [RATE, RATE / 2]


def test_an_hdf5_attribute_holds_for_its_own_group_or_signal(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["run/x"], file["run/y"], file["z"] = A, B, B
        file["run"].attrs["sample_rate"], file["run/y"].attrs["fs"] = RATE, 100
    assert [read(path, channel=name).sample_rate for name in "xy"] == [RATE, 100]
    with pytest.raises(BearingfastError, match="states no sample rate"):
        read(path, channel="z")


def test_each_tdms_group_follows_its_own_times(tmp_path):
    columns = [("p", "x", A), ("p", "Time", T), ("q", "y", B), ("q", "Time", 2 * T)]
    with nptdms.TdmsWriter(path := tmp_path / "a.tdms") as file:
        file.write_segment([nptdms.ChannelObject(*column) for column in columns])
    assert [read(path, channel=name).sample_rate for name in "xy"] == [RATE, RATE / 2]


def test_labels_beside_a_block_of_windows_are_not_the_signal(tmp_path):
    savemat(path := tmp_path / "a.mat", {"X": np.zeros((300, 2, 400)), "y": np.arange(300) % 4})
    with pytest.raises(BearingfastError, match=r"shape \(300, 2, 400\)"):
        read(path, sample_rate=RATE)


def test_a_list_of_times_in_parquet_is_no_channel(tmp_path):
    pl.DataFrame({"t": [T], "x": [A]}).write_parquet(path := tmp_path / "a.parquet")
    np.testing.assert_array_equal(read(path, sample_rate=RATE).signal, A)


def test_a_given_rate_settles_doubt_between_candidates(tmp_path):
    savemat(path := tmp_path / "a.mat", {"x": A, "fs": 12000, "SampleFrequency": 48000})
    with pytest.raises(BearingfastError, match=r"12000 Hz .* or 48000 Hz"):
        read(path)
    assert read(path, sample_rate=48000).sample_rate == 48000


@given(place=st.integers(120, 480), value=st.sampled_from([0, 1, 8, 14, 15, 127, 255]))
@settings(max_examples=300)
def test_a_damaged_tag_in_a_mat_file_never_crashes_the_interpreter(place, value, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "damaged.mat"
    savemat(path, {"s": {"fs": 100.0, "c": np.array([[1.0, 2], "ab"], dtype=object), "x": A}})
    whole = path.read_bytes()
    path.write_bytes(whole[:place] + bytes([value]) + whole[place + 1 :])
    with contextlib.suppress(BearingfastError):
        np.testing.assert_array_equal(read(path).signal, A)


def test_matlab_ascii_export_is_read_as_text(tmp_path):
    np.savetxt(path := tmp_path / "a.mat", A, "%16.7e")
    np.testing.assert_array_equal(read(path, sample_rate=RATE).signal, A)


@pytest.mark.parametrize("contents", [{"X": np.fft.fft(A)}, {"f": T * 1e4, "P": np.abs(A)}])
def test_a_spectrum_in_arrays_is_refused(contents, tmp_path):
    savemat(tmp_path / "a.mat", contents)
    with pytest.raises(BearingfastError, match="spectrum"):
        read(tmp_path / "a.mat", sample_rate=RATE)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_wav_has_one_amplitude_at_every_depth(subtype, tmp_path):
    soundfile.write(tmp_path / "a.wav", A, RATE, subtype)
    np.testing.assert_array_equal(read(tmp_path / "a.wav").signal, A)


def test_wav_from_a_pipe_has_no_length_in_its_header(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", A, RATE, "PCM_16")
    whole = path.read_bytes()
    path.write_bytes(whole[:4] + b"\xff" * 4 + whole[8:40] + b"\xff" * 4 + whole[44:])
    np.testing.assert_array_equal(read(path).signal, A)


@pytest.mark.parametrize("dtype", [">f8", "<f4", "<f2", "<i2"])
@pytest.mark.parametrize("shape", [(-1,), (-1, 1), (1, -1), (1, 1, -1)])
def test_npy_of_any_type_and_orientation(dtype, shape, tmp_path):
    np.save(tmp_path / "a.npy", (A * 128).astype(dtype).reshape(shape))
    signal = read(tmp_path / "a.npy", sample_rate=RATE).signal
    np.testing.assert_array_equal(signal, A * 128)
    assert signal.dtype == (np.float32 if dtype in ("<f4", "<f2") else np.float64)


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"x": 1}]))
    with pytest.raises(BearingfastError, match="pickled"):
        read(tmp_path / "a.npy", sample_rate=RATE)
    np.savez(tmp_path / "a.npz", x=A, about={"x": 1})
    np.testing.assert_array_equal(read(tmp_path / "a.npz", sample_rate=RATE).signal, A)


def test_a_missing_value_is_reported_with_its_index(tmp_path):
    np.save(tmp_path / "a.npy", np.where(np.arange(len(A)) == 77, np.nan, A))
    with pytest.raises(BearingfastError, match=r"sample 77 .* nan"):
        read(tmp_path / "a.npy", sample_rate=RATE)


@pytest.mark.parametrize("kind", [pl.Datetime("us"), pl.Datetime("ns", "UTC"), pl.Duration("ns")])
def test_parquet_timestamps_give_the_rate(kind, tmp_path):
    per_second = 10**6 if kind.time_unit == "us" else 10**9
    ticks = pl.Series(1_700_000_000 * per_second + np.arange(len(A)) * (per_second // RATE))
    table = pl.DataFrame({"x": A, "at": ticks.cast(kind), "state": "on"})
    table.write_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet").sample_rate == RATE


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_binary_uff_with_a_newline_after_the_data(end, tmp_path):
    save_uff(path := tmp_path / "a.uff", {"a": A}, binary=1)
    data, tag, rest = path.read_bytes().rpartition(b"    -1")
    path.write_bytes(data + end + tag + rest)
    np.testing.assert_array_equal(read(path).signal, A)


def test_declared_sizes_are_refused_before_memory_is_spent(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
        np.lib.format.write_array_header_1_0(file, header)
    with (tmp_path / "sparse.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header | {"descr": "|i1", "shape": (2**29,)})
        file.truncate(file.tell() + 2**29)
    packed = zlib.compress(struct.pack("<II", 14, 2**32 - 8) + bytes(64))
    start = b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM"
    (tmp_path / "a.mat").write_bytes(start + struct.pack("<II", 15, len(packed)) + packed)
    with h5py.File(tmp_path / "b.mat", "w") as file:
        file.create_dataset("x", (1, 10**12), "f8", chunks=(1, 1000))[0, :5] = 1
    (tmp_path / "a.csv").write_text("a title without end, " * 200_000 + "\n1.5\n2.5\n")
    for path in tmp_path.iterdir():
        with pytest.raises(BearingfastError, match=r"too large|declares|within [\d,]+ bytes"):
            read(path, sample_rate=RATE)


@pytest.mark.parametrize("rate", [0, -1, float("nan"), float("inf"), "12k"])
def test_an_impossible_rate_is_refused(rate, tmp_path):
    np.save(tmp_path / "a.npy", A)
    with pytest.raises(BearingfastError, match="positive number"):
        read(tmp_path / "a.npy", sample_rate=rate)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(BearingfastError, match=r"gone\.csv: no such file"):
        read(tmp_path / "gone.csv")
    with pytest.raises(BearingfastError, match="is a folder"):
        read(tmp_path)


def test_a_missing_extra_names_the_command_that_installs_it(tmp_path, monkeypatch):
    save_tdms(tmp_path / "a.tdms", {"a": A})
    monkeypatch.setitem(sys.modules, "nptdms", None)
    with pytest.raises(BearingfastError, match=r"bearingfast\[formats\]"):
        read(tmp_path / "a.tdms")


def test_no_format_library_loads_before_it_is_needed():
    heavy = "{'polars', 'scipy', 'h5py', 'soundfile', 'torch'}"
    code = f"import sys, bearingfast.io; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("name", "wanted", "length", "rate", "first"),
    [
        ("uff58_binary.uff", None, 79292, 1 / 1.52588e-5, -0.01475526),
        ("uff58_catman.uff", None, 13, 20000, -3.81956),
        ("decimal_comma.lvm", 0, 10, 25600, 0.914018),
        ("multi_channel.lvm", "m_1", 16384, 1 / 0.000977, 0.234571),
        ("raw1.tdms", "First Channel", 2000, 50000, -0.18402661),
        ("femto_commas.csv", 0, 2560, 25600, 0.552),
        ("femto_commas.csv", 5, 2560, 25600, -0.146),
        ("femto_semicolons.csv", 0, 2560, 25600, 0.065),
        ("phyphox.csv", "Acceleration y", 2048, 100.27, 3.552562408),
    ],
)
def test_files_from_real_instruments(name, wanted, length, rate, first, data):
    recording = read(data / "formats" / name, channel=wanted)
    assert len(recording.signal) == length
    assert recording.sample_rate == pytest.approx(rate, rel=1e-5)
    assert recording.signal[0] == pytest.approx(first)


def test_a_real_power_spectrum_is_refused(data):
    with pytest.raises(BearingfastError, match="spectrum, not a time signal"):
        read(data / "formats" / "uff58_psd.uff")


def test_cwru_channels_are_found_whatever_their_number(data):
    recording = read(data / "formats" / "cwru_174.mat", sample_rate=48000, channel="DE")
    assert (recording.channel, len(recording.signal)) == ("X173_DE_time", 63788)


@pytest.mark.parametrize(
    ("name", "wanted", "rate", "first", "said"),
    [
        ("names.CSV", "Ax", 512, 173, ""),
        ("lost.CSV", "Ax", 512, 173, "1 sample(s) lost"),
        ("monitor.txt", 0, 1000, 0.3456, ""),
        ("legend.txt", "X", 25600, 0.8216, ""),
        ("blocks.xls", "X", 25600, 0.8216, "starts again 3 time(s)"),
        ("bk.mat", 1, 65536, 0.8216, ""),
    ],
)
def test_the_layouts_of_real_instruments(name, wanted, rate, first, said, data, caplog):
    recording = read(data / "exports" / name, channel=wanted)
    assert (recording.sample_rate, recording.signal[0]) == (rate, first)
    assert said in caplog.text


def test_times_that_contradict_the_rate_of_the_only_signal_get_a_question(tmp_path):
    savemat(path := tmp_path / "a.mat", {"x": A, "t": 2 * T, "fs": RATE})
    with pytest.raises(BearingfastError, match="say which"):
        read(path)


def test_a_rate_as_text_in_hdf5(tmp_path):
    save_mat73(tmp_path / "a.mat", {"x": A, "fs": np.frombuffer(b"20000", np.uint8).astype("u2")})
    with h5py.File(tmp_path / "a.mat", "r+") as file:
        file["fs"].attrs["MATLAB_class"] = np.bytes_("char")
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file["x"], file["fs"] = A, "20 kHz"
    with h5py.File(tmp_path / "c.h5", "w") as file:
        file["x"], file.attrs["fs"] = A, "20000"
    assert [read(path).sample_rate for path in tmp_path.iterdir()] == [RATE] * 3


@pytest.mark.parametrize(("name", "size"), [("a.h5", 512), ("a.mat", 4096), ("a.bin", 1024)])
def test_hdf5_behind_a_user_block(name, size, tmp_path):
    with h5py.File(tmp_path / name, "w", userblock_size=size) as file:
        file["x"], file["fs"] = A, RATE
    with (tmp_path / name).open("r+b") as file:
        file.write(b"<?xml version='1.0'?><rig/>")
    np.testing.assert_array_equal(read(tmp_path / name).signal, A)


@pytest.mark.parametrize("repeats", [1, 100])
def test_npy_version_3(repeats, tmp_path):
    table = np.rec.fromarrays(np.tile([A, B], repeats), names=["加速度", "轴向"])
    with pytest.warns(UserWarning, match="format 3.0"):
        np.save(tmp_path / "a.npy", table)
    recording = read(tmp_path / "a.npy", sample_rate=RATE, channel="轴向")
    np.testing.assert_array_equal(recording.signal[: len(B)], B)


@pytest.mark.parametrize("kind", ["WAV", "WAVEX", "RF64"])
def test_every_kind_of_wav_is_refused_when_cut_short(kind, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", A, RATE, "PCM_16", format=kind)
    np.testing.assert_array_equal(read(path).signal, A)
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(BearingfastError, match="cut short"):
        read(path)


@pytest.mark.parametrize(
    "axis",
    [
        {"abscissa_spec_data_type": 20},
        {"abscissa_spec_data_type": 19},
        {"abscissa_axis_lab": "Order"},
        {"abscissa_axis_units_lab": "rpm"},
    ],
)
def test_uff_along_orders_or_speeds_is_refused(axis, tmp_path):
    save_uff(tmp_path / "a.uff", {"a": A}, **axis)
    with pytest.raises(BearingfastError, match="not a time signal"):
        read(tmp_path / "a.uff")


def test_a_list_column_is_refused_by_the_count_in_its_footer(tmp_path, monkeypatch):
    table = pl.DataFrame({"id": list("abcd"), "x": [A, A, B, np.tile(B, 2)]})
    table.write_parquet(path := tmp_path / "a.parquet", row_group_size=2)
    assert most_values(path) == 3 * len(A)
    monkeypatch.setattr(parquet, "MAX_ROW_GROUP_VALUES", 3 * len(A) - 1)
    with pytest.raises(BearingfastError, match="too large: 9,000 values in one row group"):
        read(path, sample_rate=RATE, channel="a")


def test_a_workbook_keeps_every_digit_under_titles_and_beside_notes(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        book.add_worksheet("Notes").write_column(0, 0, ["Pump 7", 1480, 6205])
        sheet = book.add_worksheet("Run")
        sheet.write_row(0, 1, ["Sample rate (Hz)", RATE])
        sheet.write_row(2, 1, ["Radial\n(m/s²)", "Axial"])
        sheet.write_column(3, 1, A / 3e6)
        sheet.write_column(3, 2, B)
    recording = read(path, channel="radial")
    np.testing.assert_allclose(recording.signal, A / 3e6, rtol=1e-15)
    assert (recording.sample_rate, recording.unit) == (RATE, "m/s2")


def test_a_workbooks_sheets_name_their_channels(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        for name, signal in {"DE": A, "NDE": B}.items():
            book.add_worksheet(name).write_column(0, 0, ["x", *signal])
    np.testing.assert_array_equal(read(path, sample_rate=RATE, channel="NDE/x").signal, B)


def test_a_stray_cell_in_a_sheets_far_corner_does_not_fill_the_memory(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, A)
        sheet.write(1_048_575, 16_383, "x")
    with pytest.raises(BearingfastError, match="too large"):
        read(path, sample_rate=RATE)


def test_text_wav_and_npy_need_neither_polars_nor_scipy(tmp_path):
    for name in (names := ["text.csv", "audio.wav", "npy.npy", "lvm.lvm"]):
        WRITERS[name](tmp_path / name, {"a": A})
    code = (
        f"import sys, bearingfast as bf; [bf.read(name) for name in {names}]; "
        "assert not {'polars', 'scipy', 'chardet'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)


TAKEN = datetime(2024, 2, 1, 10, 30, 5)


def test_tdms_states_its_unit_and_time(tmp_path):
    stated = {
        "wf_increment": 1 / RATE,
        "unit_string": "m/s^2",
        "wf_start_time": np.datetime64(TAKEN),
    }
    volts = stated | {"unit_string": "Volts", "wf_start_time": np.datetime64("1904-01-01T00:00:00")}
    with nptdms.TdmsWriter(path := tmp_path / "a.tdms") as file:
        file.write_segment(
            [nptdms.ChannelObject("rig", *own) for own in [("a", A, stated), ("b", B, volts)]]
        )
    assert [own.stated() for own in read_channels(path, ["a", "b"])] == [
        {"unit": "m/s2", "time": TAKEN.replace(tzinfo=UTC)},
        {},
    ]
    assert [own.channel for own in read_channels(path)] == ["rig/a"]


def test_uff_states_its_unit_and_time(tmp_path):
    save_uff(tmp_path / "a.uff", {"a": A}, id3="01-Feb-24 10:30:05", ordinate_axis_units_lab="g")
    assert read(tmp_path / "a.uff").stated() == {"unit": "g", "time": TAKEN}


def test_parquet_states_its_unit_and_time(tmp_path):
    times = np.datetime64(TAKEN, "us") + 50 * np.arange(len(A))
    pl.DataFrame({"at": times, "x [mg]": A}).write_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet").stated() == {"unit": "mg", "time": TAKEN}


@pytest.mark.parametrize(
    ("variables", "units"),
    [
        ({"x": A, "y": B, "unit": "g", "time_unit": "s"}, ["g", "g"]),
        ({"x": A, "y": B, "y_unit": "mm/s"}, [None, "mm/s"]),
        ({"x": A, "z": B, "range_unit": "g"}, [None, None]),
        ({"p": {"x": A, "unit": "V"}, "q": {"x": B, "unit": "m/s^2"}}, [None, "m/s2"]),
        ({"Ch_1_Data": A, "Ch_2_Data": B, "Ch_2_Header": {"Unit": "g"}}, [None, "g"]),
    ],
)
def test_a_unit_among_variables_holds_for_the_signals_nearest_to_it(variables, units, tmp_path):
    savemat(path := tmp_path / "a.mat", variables | {"fs": RATE})
    assert [read(path, channel=i).unit for i in (0, 1)] == units


def add_chunk(path, name, content):
    whole = path.read_bytes() + name + struct.pack("<I", len(content)) + content
    path.write_bytes(whole[:4] + struct.pack("<I", len(whole) - 8) + whole[8:])


def test_a_usb_accelerometers_wav_is_calibrated_per_track(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.c_[A, B], RATE, "PCM_24")
    add_chunk(path, b"CAL1", b"333D01  10012343300065000240201\0")
    for recording, signal, counts in zip(read_channels(path), (A, B), (33000, 65000), strict=True):
        assert recording.unit == "g"
        np.testing.assert_allclose(recording.signal * 9.80665 * counts, signal * 2**23, rtol=1e-6)


@pytest.mark.parametrize(
    ("comment", "factor", "unit"),
    [
        ("Full scale: 50 m/s^2", 50, "m/s2"),
        ("Channel-1: Accel-X\nScale-1: 8", 8, "g"),
        ("0dBFS = 129.4 dBSPL", 1, None),
    ],
)
def test_a_wavs_comment_may_state_its_full_scale(comment, factor, unit, tmp_path):
    with soundfile.SoundFile(path := tmp_path / "a.wav", "w", RATE, 1) as sound:
        sound.comment, sound.date = comment, "2024-02-01 10:30:05.000"
        sound.write(A)
    recording = read(path)
    np.testing.assert_array_equal(recording.signal, factor * A)
    assert (recording.unit, recording.time) == (unit, TAKEN)


def test_a_broadcast_wav_states_its_time(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", A, RATE)
    add_chunk(path, b"bext", (bytes(320) + b"2024-02-0110:30:05").ljust(602, b"\0"))
    assert read(path).time == TAKEN


def test_a_given_unit_must_agree_with_the_files_unless_a_scale_leads_to_it(tmp_path):
    WRITERS["text.csv"](path := tmp_path / "a.csv", {"x (g)": A})
    assert [read(path, unit=unit).unit for unit in (None, "G")] == ["g", "g"]
    assert read(path, unit="mg", scale=1000).unit == "mg"
    assert read(path, scale=1000).unit is None
    with pytest.raises(BearingfastError, match="mg clashes with the file's, g"):
        read(path, unit="mg")


@pytest.mark.parametrize("scale", [0, float("nan"), float("inf"), "2"])
def test_an_impossible_scale_is_refused(scale, tmp_path):
    np.save(tmp_path / "a.npy", A)
    with pytest.raises(BearingfastError, match="`scale` must be a number"):
        read(tmp_path / "a.npy", sample_rate=RATE, scale=scale)


def test_all_leaves_out_what_is_no_vibration_and_says_so(tmp_path, caplog):
    signals = {"x (g)": A, "Tacho": B, "Oil (°C)": B, "High speed shaft": B}
    WRITERS["text.csv"](path := tmp_path / "a.csv", signals)
    assert [recording.channel for recording in read_channels(path)] == ["x (g)", "High speed shaft"]
    assert "'Tacho', 'Oil (°C)'" in caplog.text


def test_a_tachometer_of_another_length_is_refused(tmp_path):
    savemat(path := tmp_path / "a.mat", {"x": A, "pulses": B[:1000], "fs": RATE})
    with pytest.raises(BearingfastError, match="another length or rate"):
        read_channels(path, "x", tach="pulses")


PULSES = T * 40 % 1 < 0.2


@pytest.mark.parametrize("name", ["text.csv", "npy.npy", "npy.npz", "mat.mat", "parquet.parquet"])
@pytest.mark.parametrize("order", [1, -1])
def test_clean_pulses_are_no_time_axis(name, order, tmp_path):
    WRITERS[name](tmp_path / name, dict([("x", A), ("key", 5.0 * PULSES)][::order]))
    (recording,) = read_channels(tmp_path / name, tach=int(order > 0))
    np.testing.assert_array_equal([recording.signal, recording.tach], [A, 5 * PULSES])


@pytest.mark.parametrize("name", ["npy.npz", "parquet.parquet", "tdms.tdms"])
def test_a_line_of_true_and_false_is_read_only_when_asked_for(name, tmp_path):
    WRITERS[name](path := tmp_path / name, {"key": PULSES, "x": A})
    np.testing.assert_array_equal([read(path).signal, read(path, channel=0).signal], [A, A])
    np.testing.assert_array_equal(read_channels(path, tach="key")[0].tach, PULSES)
